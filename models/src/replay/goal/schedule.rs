//! A schedule in flat arrays.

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

#[derive(Clone, Debug)]
pub(super) struct Operation {
    /// Bytes, or the nanoseconds of a calc.
    pub amount: u64,
    pub peer: u32,
    pub tag: u32,
    /// Its part of [`Schedule::dependants`].
    pub dependants: Range<u32>,
    pub line: u32,
    pub kind: Kind,
    pub cpu: u8,
    pub nic: u8,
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
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dependant(u32);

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
    /// For each operation, the number of its dependencies.
    pub needs: Vec<u32>,
    /// Those of one operation are in the order of their lines.
    pub dependants: Vec<Dependant>,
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

    #[inline(always)]
    pub(super) fn operation(&self, id: u32) -> &Operation {
        &self.operations[id as usize]
    }

    #[inline(always)]
    pub(super) fn dependants_of(&self, id: u32) -> &[Dependant] {
        let Range { start, end } = self.operation(id).dependants;
        &self.dependants[start as usize..end as usize]
    }

    /// The operations that wait for `id` to reach `stage`.
    #[inline(always)]
    pub(super) fn awaiting(&self, id: u32, stage: Stage) -> impl Iterator<Item = u32> {
        let waiters = self.dependants_of(id).iter().filter(move |dependant| dependant.awaits(stage));
        waiters.map(|dependant| dependant.operation())
    }

    /// The rank whose operation `id` is.
    pub(super) fn owner_of(&self, id: u32) -> u32 {
        self.order[self.order.partition_point(|&rank| self.blocks[rank as usize].end <= id)]
    }

    /// The operations of `rank` that wait for nothing.
    pub(super) fn roots(&self, rank: u32) -> impl Iterator<Item = u32> {
        self.blocks[rank as usize].clone().filter(|&id| self.needs[id as usize] == 0)
    }
}
