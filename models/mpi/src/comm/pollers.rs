//! Keeps what the ranks of a run have found out about their polling loops.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
};

use collsim_sim_core::{Lookup, Time};
use collsim_spec::Rank;

/// What the ranks have found out about the streaks that begin at one place in the program.
#[derive(Default)]
pub(super) struct Site {
    /// The most failures after which a rank has left one without success.
    pub(super) given_up_after: u64,
    /// The rank that replays for all, and the effort of all that have.
    pub(super) scout: Option<Rank>,
    pub(super) effort: u64,
    /// The quiescence at which a rank last set out to run its loop to the end.
    pub(super) scouted_at: u64,
    /// The ranks that skip rounds here.
    pub(super) waiters: BTreeSet<Rank>,
    /// Whether the program's variables change from round to round, so that its loop may end by itself.
    pub(super) counts: bool,
    /// Whether a rank has left one with rounds skipped.
    pub(super) skipped: bool,
}

/// What the ranks that poll have in common.
#[derive(Default)]
pub struct Pollers {
    given_limits: PollLimits,
    raised_by: Cell<u64>,
    lowered_by: Cell<u64>,
    pub(super) effort: Cell<u64>,
    pub(super) lulls: Cell<u64>,
    pub(super) has_endless_loop: Cell<bool>,
    /// The quiescence at or after which a waiting rank last went on with its program.
    pub(super) last_stirred: Cell<u64>,
    pub(super) sites: RefCell<BTreeMap<u32, Site>>,
    /// The ranks that wait for ever, and since when nothing has happened to them.
    pub(super) stuck: RefCell<Lookup<Rank, Time>>,
}

impl Pollers {
    pub(crate) fn new(limits: PollLimits) -> Self {
        Self { given_limits: limits, ..Self::default() }
    }

    /// The limits in force.
    pub fn limits(&self) -> PollLimits {
        let (PollLimits { replayed, endless, spins }, factor) =
            (self.given_limits, self.raised_by.get().max(1));
        let scaled = |limit: u64| limit * factor / self.lowered_by.get().max(1);
        PollLimits { replayed: scaled(replayed), endless: scaled(endless), spins: scaled(spins) }
    }

    /// Multiplies the limits that it was given.
    pub fn raise_limits(&self, factor: u64) {
        self.raised_by.update(|old| old.max(factor));
    }

    /// Divides them, for a program whose polls are slow.
    pub fn lower_limits(&self, divisor: u64) {
        self.lowered_by.set(divisor);
    }

    /// The sites whose loops went round less often than they would have.
    pub fn shortened_sites(&self) -> Vec<u32> {
        self.sites.borrow().iter().filter(|(_, site)| site.skipped).map(|(&site, _)| site).collect()
    }

    /// Whether a loop was taken to be endless.
    pub fn has_endless_loop(&self) -> bool {
        self.has_endless_loop.get()
    }
}

/// How long loops are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PollLimits {
    /// The failed polls of a run that are all made, and those of one rank at a time for each site.
    pub replayed: u64,
    /// A loop that fails this often in a row, the last time while nothing else can move, is endless.
    pub endless: u64,
    /// The operations on a window that may fetch in vain, after its last change, before they count as failed polls.
    pub spins: u64,
}

impl Default for PollLimits {
    fn default() -> Self {
        Self { replayed: 3_000_000, endless: 10_000_000, spins: 1_000_000 }
    }
}
