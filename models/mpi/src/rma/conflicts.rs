//! Finds accesses to the same bytes that nothing puts in order.
//!
//! Each target has a log of the accesses of its current epoch. An access stays in it until its origin has seen
//! it complete under a lock, or else to the end of the epoch. The simulator runs a cause before its effect, so
//! two accesses that meet in the log are truly unordered.

use std::{collections::BTreeMap, ops::Range};

use collsim_sim_core::{Bytes, Lookup};

/// A log that has grown to this many ranges starts afresh.
const MOST_RANGES: usize = 1 << 20;

/// An epoch of a target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Scope {
    /// After that many fences.
    Fence(u64),
    /// After that many posts.
    Exposure(u64),
    #[default]
    Locks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    AtomicRead,
    AtomicWrite,
    Write,
}

impl Use {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    fn rivals(self) -> &'static [Self] {
        match self {
            Self::Read => &[Self::Write, Self::AtomicWrite],
            Self::AtomicRead => &[Self::Write],
            Self::AtomicWrite => &[Self::Write, Self::Read],
            Self::Write => &[Self::Write, Self::AtomicWrite, Self::Read, Self::AtomicRead],
        }
    }
}

/// One access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Touch {
    pub origin: u32,
    pub call: &'static str,
    /// The line of the rank program, or 0.
    pub line: u32,
    pub usage: Use,
    pub range: Range<Bytes>,
}

/// The accesses to one target. It takes no memory before the first.
#[derive(Default)]
pub(super) struct AccessLog(Option<Box<Epoch>>);

#[derive(Default)]
struct Epoch {
    scope: Scope,
    count: u64,
    /// For each use: disjoint ranges by their starts, each with the number of the last access to it.
    layers: [BTreeMap<Bytes, (u64, Touch)>; 4],
    /// For an origin, and for its reads or writes: the number up to which they are complete.
    retired: Lookup<(u32, bool), u64>,
}

impl AccessLog {
    /// Adds an access, and gives one that it conflicts with.
    pub(super) fn add(&mut self, scope: Scope, touch: Touch) -> Option<Touch> {
        let epoch = self.0.get_or_insert_default();
        if epoch.scope != scope || epoch.layers[touch.usage as usize].len() >= MOST_RANGES {
            **epoch = Epoch { scope, ..Epoch::default() };
        }
        let rival = epoch.rival_of(&touch);
        epoch.insert(touch);
        rival
    }

    /// An access in `scope` that `touch` conflicts with.
    pub(super) fn rival_of(&mut self, scope: Scope, touch: &Touch) -> Option<Touch> {
        self.0.as_mut().filter(|epoch| epoch.scope == scope)?.rival_of(touch)
    }

    /// All accesses of `origin` so far are complete.
    pub(super) fn retire(&mut self, origin: u32) {
        self.retire_some(origin, false);
        self.retire_some(origin, true);
    }

    /// The reads of `origin` so far are complete.
    pub(super) fn retire_reads(&mut self, origin: u32) {
        self.retire_some(origin, false);
    }

    fn retire_some(&mut self, origin: u32, writes: bool) {
        // Between fences, or a post and its wait, only the end of the epoch puts accesses in order.
        if let Some(epoch) = self.0.as_mut().filter(|epoch| epoch.scope == Scope::Locks) {
            epoch.retired.insert((origin, writes), epoch.count);
        }
    }
}

impl Epoch {
    /// Drops the complete accesses that it meets, so that each is looked at once.
    fn rival_of(&mut self, touch: &Touch) -> Option<Touch> {
        for &usage in touch.usage.rivals() {
            let layer = &mut self.layers[usage as usize];
            while let Some((&start, (number, other))) = last_overlap(layer, &touch.range) {
                if self.retired.get(&(other.origin, usage.writes())).is_none_or(|retired| number > retired) {
                    return Some(other.clone());
                }
                layer.remove(&start);
            }
        }
        None
    }

    fn insert(&mut self, touch: Touch) {
        let (layer, Range { start, end }) = (&mut self.layers[touch.usage as usize], touch.range);
        while let Some((&key, _)) = last_overlap(layer, &(start..end)) {
            let (number, older) = layer.remove(&key).expect("it was just found");
            for range in [older.range.start..start, end..older.range.end] {
                if !range.is_empty() {
                    layer.insert(range.start, (number, Touch { range, ..older.clone() }));
                }
            }
        }
        self.count += 1;
        layer.insert(start, (self.count, Touch { range: start..end, ..touch }));
    }
}

fn last_overlap<'a>(
    layer: &'a BTreeMap<Bytes, (u64, Touch)>,
    range: &Range<Bytes>,
) -> Option<(&'a Bytes, &'a (u64, Touch))> {
    layer.range(..range.end).next_back().filter(|(_, (_, touch))| touch.range.end > range.start)
}
