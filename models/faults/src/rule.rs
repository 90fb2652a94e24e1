//! Keeps the state of one fault during a run, and decides whether it strikes.

use std::cell::{Cell, RefCell};

use collsim_sim_core::{Lookup, RangeSet, Time, random::Stream};
use collsim_spec::Rank;
use collsim_topologies::LinkId;

use super::{Fault, Spec, catalogue::When, naming::SeenNames};

/// The entity of a fault whose probability is drawn once for the whole run.
pub(super) const WHOLE_RUN: u64 = 0;

pub(super) struct Rule {
    pub fault: Fault,
    pub when: When,
    pub draws: Stream,
    /// For a fault of cables: both directions of each, sorted.
    pub links: Vec<LinkId>,
    /// For a fault that selects calls or algorithms by name: those that it has met.
    pub seen_names: SeenNames,
    /// Whether it strikes the call that each rank is in, where that has several parts.
    pub current_calls: RefCell<Lookup<Rank, bool>>,
    fired: Cell<bool>,
    /// How many chances it has had at each rank.
    chances: RefCell<Lookup<Rank, u32>>,
}

impl Rule {
    /// `earlier` faults of the same kind come before it. No other fault changes its draws.
    pub(super) fn new(fault: Fault, earlier: usize, seed: u64, links: Vec<LinkId>) -> Self {
        let draws = Stream::new(seed, &format!("{} {earlier}", fault.0.name()));
        Self {
            when: fault.0.when(),
            fault,
            draws,
            links,
            seen_names: SeenNames::default(),
            current_calls: RefCell::default(),
            fired: Cell::new(false),
            chances: RefCell::default(),
        }
    }

    pub(super) fn spec(&self) -> &Spec {
        &self.fault.0
    }

    pub(super) fn is_on(&self, time: Time) -> bool {
        (self.when.at..self.when.until).contains(&time)
    }

    /// Whether its probability lets it strike `entity`. The answer never changes within a run.
    pub(super) fn picks(&self, entity: u64) -> bool {
        self.when.probability.is_none_or(|probability| self.draws.chance(probability, entity, 0))
    }

    /// Whether it is in force at `time`, and picks `entity`.
    pub(super) fn holds(&self, time: Time, entity: u64) -> bool {
        self.is_on(time) && self.picks(entity)
    }

    /// The same, and if so it has had its effect.
    pub(super) fn hits(&self, time: Time, entity: u64) -> bool {
        self.holds(time, entity) && self.fire()
    }

    pub(super) fn has_link(&self, link: LinkId) -> bool {
        self.links.binary_search(&link).is_ok()
    }

    /// Counts a chance at `rank`, and says whether the fault takes it. Each has its own draw, where `hits` has one for an
    /// entity.
    pub(super) fn strikes(&self, rank: Rank, time: Time, numbers: Option<&RangeSet>) -> bool {
        if !self.is_on(time) {
            return false;
        }
        let mut chances = self.chances.borrow_mut();
        let number = chances.entry(rank).or_default();
        *number = number.saturating_add(1);
        let drawn = |probability| self.draws.chance(probability, rank.0.into(), (*number).into());
        numbers.is_none_or(|numbers| numbers.contains(*number))
            && self.when.probability.is_none_or(drawn)
            && self.fire()
    }

    /// Notes that it has had an effect. Always true, so that it can end a condition.
    pub(super) fn fire(&self) -> bool {
        self.fired.set(true);
        true
    }

    pub(super) fn has_fired(&self) -> bool {
        self.fired.get()
    }
}

/// A set that was left out holds everything.
pub(super) fn within(set: &Option<RangeSet>, member: u32) -> bool {
    set.as_ref().is_none_or(|set| set.contains(member))
}

/// The entity for a pair of ranks or nodes.
pub(super) fn pair(from: u32, to: u32) -> u64 {
    u64::from(from) << 32 | u64::from(to)
}
