//! Names what a member of a window can wait for.

use std::ops::RangeInclusive;

/// Whom a call is about.
#[derive(Clone, Copy, Debug)]
pub(super) enum Targets {
    One(u32),
    All,
}

impl Targets {
    pub(super) fn positions(self) -> RangeInclusive<u32> {
        match self {
            Self::One(target) => target..=target,
            Self::All => 0..=u32::MAX,
        }
    }

    /// The keys of the requests to them.
    pub(super) fn requests(self) -> RangeInclusive<(u32, u64)> {
        let (first, last) = self.positions().into_inner();
        (first, 0)..=(last, u64::MAX)
    }
}

/// What a member can wait for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Awaited {
    /// The posts or the locks of these targets.
    Admission(Targets),
    WindowLock,
    /// A free post slot at this origin.
    Slot(u32),
    Completions,
    Answers,
}
