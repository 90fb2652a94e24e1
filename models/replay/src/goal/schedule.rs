//! Stores the operations of a schedule and their dependencies in flat arrays.

use std::ops::Range;

use collsim_sim_core::Bytes;

/// As the source or the tag of a receive: any.
pub(super) const ANY: u32 = u32::MAX;

/// In the order in which operations that become ready together are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Send,
    Receive,
    Calc,
}

impl Kind {
    /// Its name in reports.
    pub(super) const fn call(self) -> &'static str {
        match self {
            Self::Send => "MPI_Send",
            Self::Receive => "MPI_Recv",
            Self::Calc => "compute",
        }
    }
}

/// All that a run needs of most operations, in half a cache line.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    /// Bytes, or the nanoseconds of a calc.
    pub amount: u64,
    pub peer: u32,
    pub tag: u32,
    /// The number of its dependencies.
    pub needs: u32,
    /// Its dependants, in the order of their lines. If they do not fit, their range in [`Schedule::dependants`].
    pub dependants: [u32; 2],
    /// How many they are, or [`Self::MANY`].
    pub fan_out: u8,
    pub kind: Kind,
    pub cpu: u8,
    pub nic: u8,
}

impl Operation {
    pub(super) const MANY: u8 = 3;
}

/// What of an operation another one waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// `irequires`.
    Start,
    /// `requires`.
    End,
}

/// An operation that waits, and the stage that it waits for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dependant(pub u32);

impl Dependant {
    pub(super) fn new(operation: u32, stage: Stage) -> Self {
        Self(operation << 1 | stage as u32)
    }

    pub(super) fn operation(self) -> u32 {
        self.0 >> 1
    }

    fn awaits(self, stage: Stage) -> bool {
        self.0 & 1 == stage as u32
    }
}

/// A schedule without cycles. Operations are numbered through the whole file.
#[derive(Debug, Default)]
pub(super) struct Schedule {
    /// The file's name.
    pub origin: String,
    /// The operations of each rank.
    pub blocks: Vec<Range<u32>>,
    /// The ranks in the order of their blocks in the file.
    pub order: Vec<u32>,
    pub operations: Vec<Operation>,
    /// The line of each operation.
    pub lines: Vec<u32>,
    /// The dependants of the operations that have many.
    pub dependants: Vec<u32>,
    /// The most CPUs of any rank.
    pub cpus: usize,
    /// The most NICs of any rank.
    pub nics: usize,
    /// The sends between different ranks.
    pub messages: u64,
    /// Their payload.
    pub bytes: Bytes,
}

impl Schedule {
    /// The most operations, and the most dependencies.
    pub(super) const MOST: usize = 1 << 30;

    /// An empty one, with room for what `size` bytes of text usually hold. Room that stays unused costs nothing,
    /// whereas an array that grows is copied into fresh pages each time.
    pub(super) fn for_text(size: u64, origin: &str) -> Self {
        const SHORT_LINE: u64 = 16;
        let lines = (size / SHORT_LINE).min(Self::MOST as u64) as usize;
        Self {
            origin: origin.to_owned(),
            operations: room_for(lines),
            lines: room_for(lines),
            dependants: room_for(lines),
            cpus: 1,
            nics: 1,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(super) fn operation(&self, id: u32) -> &Operation {
        &self.operations[id as usize]
    }

    pub(super) fn line_of(&self, id: u32) -> u32 {
        self.lines[id as usize]
    }

    #[inline(always)]
    pub(super) fn dependants_of<'a>(
        &'a self,
        operation: &'a Operation,
    ) -> impl Iterator<Item = Dependant> + 'a {
        let Operation { dependants, fan_out, .. } = operation;
        let listed = || &self.dependants[dependants[0] as usize..dependants[1] as usize];
        dependants.get(..usize::from(*fan_out)).unwrap_or_else(listed).iter().copied().map(Dependant)
    }

    /// The operations that wait for `operation` to reach `stage`.
    #[inline(always)]
    pub(super) fn awaiting<'a>(
        &'a self,
        operation: &'a Operation,
        stage: Stage,
    ) -> impl Iterator<Item = u32> + 'a {
        self.dependants_of(operation)
            .filter(move |dependant| dependant.awaits(stage))
            .map(Dependant::operation)
    }

    /// The rank whose operation `id` is.
    pub(super) fn owner_of(&self, id: u32) -> u32 {
        self.order[self.order.partition_point(|&rank| self.blocks[rank as usize].end <= id)]
    }

    /// The operations of `rank` that wait for nothing.
    pub(super) fn roots(&self, rank: u32) -> impl Iterator<Item = u32> {
        self.blocks[rank as usize].clone().filter(|&id| self.operation(id).needs == 0)
    }
}

/// Without the room if the machine does not grant it.
fn room_for<T>(count: usize) -> Vec<T> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).ok();
    items
}
