//! Computes how long work takes on cores that are slow, shared or interrupted.

use std::{ops::Range, rc::Rc, sync::Arc};

use collsim_sim_core::{InputError, Lookup, RangeSet, Time, random::Stream};
use collsim_spec::Rank;
use collsim_topologies::Cluster;

use super::{
    Spec, check,
    conditions::Conditions,
    detours::Detours,
    pauses::{self, Pauses},
    rule::{Rule, within},
};
use crate::cycle::Cycle;

/// Assumed: the order of Linux's time slice under load.
const TIME_SLICE: Time = Time::from_ms(3);
/// Assumed: what it takes to get the core back from a rank that yields.
const HAND_OVER: Time = Time::from_us(10);

pub struct Cores {
    cluster: Arc<Cluster>,
    rules: Vec<Rc<Rule>>,
    noise: Vec<(Detours, Option<RangeSet>, Stream)>,
    /// For each rank, picoseconds from and until which nothing disturbs it. Most work falls into such a stretch. Empty
    /// if faults concern the cores.
    quiet: Vec<[u64; 2]>,
    /// A rank's turns on a core, by the number of ranks on it and the time slice.
    turns: Lookup<(u32, Time), Cycle>,
    /// When each rank that yields last gave its core up.
    yielded: Lookup<Rank, Time>,
}

impl Cores {
    /// `None` if nothing disturbs any core.
    pub(super) fn build(job: &Conditions, rules: &[Rc<Rule>]) -> Result<Option<Self>, InputError> {
        let cluster = job.cluster;
        let mut noise = Vec::new();
        for source in job.noise.iter().map(|noise| &noise.0) {
            let detours = check::members("ranks", "rank", source.ranks().as_ref(), cluster.ranks.ranks())
                .and_then(|()| Detours::of(source));
            let draws = Stream::new(job.seed, &format!("noise {}", noise.len()));
            let detours = detours.map_err(|error| error.at("noise"))?;
            noise.extend(detours.map(|detours| (detours, source.ranks().clone(), draws)));
        }
        let concerns_cores =
            |rule: &&Rc<Rule>| matches!(rule.spec(), Spec::SlowCores { .. } | Spec::CoreCount { .. });
        let rules: Vec<_> = rules.iter().filter(concerns_cores).cloned().collect();
        let is_quiet = rules.is_empty() && noise.is_empty();
        Ok((!is_quiet).then(|| Self {
            cluster: cluster.clone(),
            quiet: vec![[0; 2]; if rules.is_empty() { cluster.ranks.ranks() as usize } else { 0 }],
            rules,
            noise,
            turns: Lookup::default(),
            yielded: Lookup::default(),
        }))
    }

    /// When `rank` is done with `work` that it begins at `start`.
    #[inline]
    pub fn finish(&mut self, rank: Rank, start: Time, work: Time) -> Time {
        if self.is_quiet(rank, start..start + work) {
            start + work
        } else {
            self.finish_disturbed(rank, start, work)
        }
    }

    /// Whether it is known that nothing disturbs `rank` in that time.
    #[inline(always)]
    pub fn is_quiet(&self, rank: Rank, time: Range<Time>) -> bool {
        self.quiet
            .get(rank.0 as usize)
            .is_some_and(|&[from, until]| from <= time.start.as_ps() && time.end.as_ps() <= until)
    }

    #[inline(never)]
    fn finish_disturbed(&mut self, rank: Rank, start: Time, mut work: Time) -> Time {
        if work == Time::ZERO {
            return start;
        }
        work = match &self.noise[..] {
            [(detours, ranks, draws)] if self.rules.is_empty() && within(ranks, rank.0) => {
                detours.stretch(*draws, rank, start, work)
            }
            _ => self.finish_among_pauses(rank, start, work) - start,
        };
        let noise = self.noise.iter().filter(|(_, ranks, _)| within(ranks, rank.0));
        if let Some(quiet) = self.quiet.get_mut(rank.0 as usize) {
            let end = start + work;
            let time = noise.map(|(detours, _, draws)| detours.quiet_time(*draws, rank, end)).min();
            *quiet = [end, end + time.unwrap_or(Time::NEVER)].map(Time::as_ps);
        }
        if !self.yielded.is_empty()
            && let Some(yielded) = self.yielded.get_mut(&rank)
        {
            *yielded = start + work;
        }
        start + work
    }

    #[inline(never)]
    fn finish_among_pauses(&mut self, rank: Rank, start: Time, work: Time) -> Time {
        let SharedCore { factor, hand_over, turns } = self.share_core(rank, start);
        let turns = turns.and_then(|(key, shift)| Some(Pauses::Turns(self.turns.get(&key)?, shift)));
        let noise = self.noise.iter().filter(|(_, ranks, _)| within(ranks, rank.0));
        let all =
            turns.into_iter().chain(noise.map(|(detours, _, draws)| Pauses::Noise(detours, *draws, rank)));
        pauses::finish(all, |now| self.slowness(rank, now), start + hand_over, work * factor)
    }

    /// The factor by which faults slow `rank` at `now`, and when that may change.
    fn slowness(&self, rank: Rank, now: Time) -> (f64, Time) {
        let (mut product, mut change) = (1.0, Time::NEVER);
        for rule in &self.rules {
            if let Spec::SlowCores { ranks, factor, .. } = rule.spec()
                && ranks.contains(rank.0)
            {
                product *= if rule.hits(now, rank.0.into()) { *factor } else { 1.0 };
                change = [rule.when.at, rule.when.until]
                    .into_iter()
                    .filter(|&time| time > now)
                    .fold(change, Time::min);
            }
        }
        (product, change)
    }

    /// What the other ranks on its core mean for work that `rank` begins at `start`.
    fn share_core(&mut self, rank: Rank, start: Time) -> SharedCore {
        let (map, node) = (&self.cluster.ranks, self.cluster.ranks.node_of(rank.0));
        let Some(rule) = core_count(&self.rules, node) else { return SharedCore::OWN };
        let Spec::CoreCount { cores, yields, time_slice, .. } = *rule.spec() else { return SharedCore::OWN };
        // Ranks are dealt to the cores in turn.
        let slot = map.slot_of(rank.0);
        let sharing = (map.ranks_on(node) - slot % cores).div_ceil(cores);
        if sharing == 1 {
            return SharedCore::OWN;
        }
        rule.fire();
        if yields == Some(true) {
            let has_waited = *self.yielded.entry(rank).or_default() < start;
            let hand_over = if has_waited { HAND_OVER * (sharing - 1).into() } else { Time::ZERO };
            return SharedCore { factor: sharing.into(), hand_over, turns: None };
        }
        // A round of all turns must fit the clock.
        let slice = time_slice.unwrap_or(TIME_SLICE).min(Time::NEVER / 2 / sharing.into());
        let others = slice * (sharing - 1).into();
        let turns = self
            .turns
            .entry((sharing, slice))
            .or_insert_with(|| Cycle::new(slice + others, [(slice, others)]));
        let own_turn = (slice * (slot / cores).into()).as_ps();
        SharedCore { turns: Some(((sharing, slice), turns.period - own_turn)), ..SharedCore::OWN }
    }
}

struct SharedCore {
    /// Among ranks that yield: how many times as long work takes, and the wait before it.
    factor: u64,
    hand_over: Time,
    /// Among those that do not: the key of their cycle, and the rank's place in it at time 0.
    turns: Option<((u32, Time), u64)>,
}

impl SharedCore {
    const OWN: Self = Self { factor: 1, hand_over: Time::ZERO, turns: None };
}

/// The last `CoreCount` that holds for `node`.
pub(super) fn core_count(rules: &[Rc<Rule>], node: u32) -> Option<&Rule> {
    rules.iter().map(|rule| &**rule).rfind(|rule| {
        matches!(rule.spec(), Spec::CoreCount { nodes, .. } if within(nodes, node)) && rule.picks(node.into())
    })
}
