//! Finds accesses to the same bytes that nothing puts in order.
//!
//! Each target has a log of the accesses of its current epoch. Between fences, or a post and its wait, any two of them are
//! unordered. Under locks an access is in order with a later one once its origin has seen it complete, provided that the
//! rank of the later one [can know](super::order) of it.

use std::{collections::BTreeMap, ops::Range};

use collsim_sim_core::{Bytes, Lookup, Time};

use super::order::LogicalTime;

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

    fn conflicts_with(self) -> &'static [Self] {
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
pub(super) struct MemoryAccess {
    pub origin: u32,
    pub call: &'static str,
    /// The line of the rank program, or 0.
    pub line: u32,
    /// When its call was made.
    pub time: Time,
    pub usage: Use,
    pub range: Range<Bytes>,
    pub began: LogicalTime,
    /// Whether it brings something back, and so has been carried out once that is there.
    pub fetches: bool,
    /// Whether it is a load or a store of the target itself, which is complete at once.
    pub is_local: bool,
}

/// The accesses to one target. It takes no memory before the first.
#[derive(Default)]
pub(super) struct AccessLog(Option<Box<Epoch>>);

#[derive(Default)]
struct Epoch {
    scope: Scope,
    /// When its last access began.
    last: LogicalTime,
    /// For each use: disjoint ranges by their starts, each with the last access to it.
    layers: [BTreeMap<Bytes, MemoryAccess>; 4],
    /// For an origin, and for its accesses that fetch or do not: up to when they are complete.
    retired: Lookup<(u32, bool), LogicalTime>,
}

impl AccessLog {
    /// Adds an access, and gives one that it conflicts with. Its rank knows of none that began after `last_news`.
    pub(super) fn add(
        &mut self,
        scope: Scope,
        access: MemoryAccess,
        last_news: LogicalTime,
    ) -> Option<MemoryAccess> {
        let epoch = self.0.get_or_insert_default();
        if epoch.scope != scope || epoch.layers[access.usage as usize].len() >= MOST_RANGES {
            **epoch = Epoch { scope, ..Epoch::default() };
        }
        let conflict = epoch.conflict_with(&access, last_news);
        epoch.insert(access);
        conflict
    }

    /// All accesses of `origin` so far are complete.
    pub(super) fn retire(&mut self, origin: u32) {
        self.retire_some(origin, false);
        self.retire_some(origin, true);
    }

    /// The accesses of `origin` so far that fetch are complete.
    pub(super) fn retire_reads(&mut self, origin: u32) {
        self.retire_some(origin, true);
    }

    fn retire_some(&mut self, origin: u32, fetches: bool) {
        // Between fences, or a post and its wait, only the end of the epoch puts accesses in order.
        if let Some(epoch) = self.0.as_mut().filter(|epoch| epoch.scope == Scope::Locks) {
            epoch.retired.insert((origin, fetches), epoch.last);
        }
    }
}

impl Epoch {
    /// Drops the complete accesses that it meets, so that each is looked at once.
    fn conflict_with(&mut self, access: &MemoryAccess, last_news: LogicalTime) -> Option<MemoryAccess> {
        let under_locks = self.scope == Scope::Locks;
        for &usage in access.usage.conflicts_with() {
            let (layer, mut rest) = (&mut self.layers[usage as usize], access.range.clone());
            while let Some(other) = last_overlap(layer, &rest) {
                let retired = self.retired.get(&(other.origin, other.fetches));
                let is_complete = other.is_local || retired.is_some_and(|&retired| other.began <= retired);
                let is_known = other.origin == access.origin || under_locks && other.began < last_news;
                // Under locks a rank may publish a flag by a store, and others may watch it.
                let is_watching = under_locks
                    && (access.is_local || other.is_local)
                    && [access.usage, usage].contains(&Use::AtomicRead);
                if !(is_watching || is_complete && is_known) {
                    return Some(other.clone());
                }
                rest.end = other.range.start;
                if !other.is_local && !is_watching {
                    layer.remove(&rest.end);
                }
            }
        }
        None
    }

    fn insert(&mut self, access: MemoryAccess) {
        let (layer, Range { start, end }) = (&mut self.layers[access.usage as usize], access.range);
        while let Some(key) = last_overlap(layer, &(start..end)).map(|older| older.range.start) {
            let older = layer.remove(&key).expect("it was just found");
            for range in [older.range.start..start, end..older.range.end] {
                if !range.is_empty() {
                    layer.insert(range.start, MemoryAccess { range, ..older.clone() });
                }
            }
        }
        self.last = access.began;
        layer.insert(start, MemoryAccess { range: start..end, ..access });
    }
}

fn last_overlap<'a>(
    layer: &'a BTreeMap<Bytes, MemoryAccess>,
    range: &Range<Bytes>,
) -> Option<&'a MemoryAccess> {
    let (_, last) = layer.range(..range.end).next_back()?;
    (last.range.end > range.start && !range.is_empty()).then_some(last)
}
