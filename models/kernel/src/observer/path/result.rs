//! Defines the critical path of a run as plain data.

use std::{
    cmp::Reverse,
    ops::{AddAssign, Index},
    sync::Arc,
};

use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Rank, byte_count, named_enum, nanoseconds};
use serde::{Serialize, Serializer};

use super::{
    stretch::{Part, Parts, Stretch},
    trail::Path,
};

named_enum! {
    /// What the time of a path is spent on.
    #[derive(PartialOrd, Ord)]
    Cause, "cause" {
        /// The CPU time of MPI that does not grow with the bytes.
        Overhead = "overhead",
        /// A CPU copies bytes: within a rank, through shared memory, or to and from the network.
        Copy = "copy",
        /// A CPU combines bytes.
        Reduce = "reduce",
        /// The program works outside MPI.
        Compute = "compute",
        /// A message or an answer crosses an idle path.
        Latency = "latency",
        /// What the bytes would take on the wire alone.
        Transfer = "transfer",
        /// What they take beyond that, since others use the same links, NICs or memory.
        Contention = "contention",
        /// What noise, stalls and faults add.
        Noise = "noise",
    }
}

/// A time for each cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByCause([Time; Cause::ALL.len()]);

impl ByCause {
    fn of(parts: &Parts) -> Self {
        let [overhead, copy, reduce, compute, latency, transfer, noise, links, nics, memory] = *parts;
        Self([overhead, copy, reduce, compute, latency, transfer, links + nics + memory, noise])
    }

    /// Each cause with its time.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = (Cause, Time)> {
        Cause::ALL.iter().copied().zip(self.0)
    }

    /// The causes that have any time, the largest first.
    pub fn ranked(self) -> Vec<(Cause, Time)> {
        let mut causes: Vec<_> = self.iter().filter(|&(_, time)| time > Time::ZERO).collect();
        causes.sort_by_key(|&(_, time)| Reverse(time));
        causes
    }

    /// The sum.
    pub fn total(self) -> Time {
        self.0.into_iter().sum()
    }
}

impl Index<Cause> for ByCause {
    type Output = Time;

    fn index(&self, cause: Cause) -> &Time {
        &self.0[cause as usize]
    }
}

impl AddAssign for ByCause {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(time, more)| *time += more);
    }
}

impl Serialize for ByCause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(cause, time)| (cause.name(), time.as_ns_f64())))
    }
}

/// The chain of work and messages that set the time of the slowest rank.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CriticalPath {
    /// Its length. The causes add up to it, as do the steps and the phases.
    #[serde(rename = "time_ns", serialize_with = "nanoseconds")]
    pub time: Time,
    /// What it was spent on.
    #[serde(rename = "by_cause_ns")]
    pub by_cause: ByCause,
    /// The greatest of those.
    pub largest: Cause,
    /// Where the contention was met.
    #[serde(rename = "contention_ns")]
    pub contention: Contention,
    /// A few of the links, NICs and memories that it waited for, the worst first.
    pub held_up_by: Vec<Holdup>,
    /// Its steps in their order. The later steps of a long path come in groups.
    pub steps: Vec<Step>,
    /// Those added up by their phases.
    pub phases: Vec<Phase>,
    /// Where it ends, and who else is slow.
    #[serde(flatten)]
    pub slowest: Slowest,
}

/// The time that a path has waited for what it shares with others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Contention {
    /// For links.
    #[serde(serialize_with = "nanoseconds")]
    pub links: Time,
    /// In the queues of NICs.
    #[serde(serialize_with = "nanoseconds")]
    pub nics: Time,
    /// For the memory of nodes.
    #[serde(serialize_with = "nanoseconds")]
    pub memory: Time,
}

/// Something shared that a path has waited for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Holdup {
    /// `link`, `nic` or `memory`.
    pub kind: &'static str,
    /// The two ends of the link, or the host.
    pub name: String,
    /// It has waited this long, or longer.
    #[serde(rename = "at_least_ns", serialize_with = "nanoseconds")]
    pub time: Time,
}

/// One step of a path, or several in a row. A step begins when a rank posts a send or a receive after it has waited,
/// and with each call and phase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The number of the first, from 1.
    pub first: u32,
    /// That of the last.
    pub last: u32,
    /// The phase that the algorithm has named, or else the call.
    pub phase: String,
    /// The largest message on the path.
    #[serde(serialize_with = "byte_count")]
    pub bytes: Bytes,
    /// The time of them all.
    #[serde(rename = "time_ns", serialize_with = "nanoseconds")]
    pub time: Time,
    /// What it was spent on.
    #[serde(rename = "by_cause_ns")]
    pub by_cause: ByCause,
}

impl Step {
    /// How many steps it stands for.
    pub fn count(&self) -> u32 {
        self.last - self.first + 1
    }
}

/// All steps of a path that have one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Phase {
    /// That name.
    pub name: String,
    /// Their number.
    pub steps: u32,
    /// Their time.
    #[serde(rename = "time_ns", serialize_with = "nanoseconds")]
    pub time: Time,
    /// What it was spent on.
    #[serde(rename = "by_cause_ns")]
    pub by_cause: ByCause,
}

/// A rank and its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RankTime {
    /// The rank.
    pub rank: Rank,
    /// Its time.
    #[serde(rename = "time_ns", serialize_with = "nanoseconds")]
    pub time: Time,
}

/// The ranks that took the longest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Slowest {
    /// A few of them, the slowest first, and of equals the lowest.
    #[serde(rename = "slowest_ranks")]
    pub ranks: Vec<RankTime>,
    /// How many took as long as the first.
    #[serde(rename = "equally_slow_ranks")]
    pub equally_slow: u32,
}

impl Slowest {
    const MOST: usize = 5;

    /// Adds a rank, and tells whether it is the first now.
    pub fn add(&mut self, rank: Rank, time: Time) -> bool {
        match self.ranks.first().map(|first| first.time) {
            Some(longest) if time <= longest => self.equally_slow += u32::from(time == longest),
            _ => self.equally_slow = 1,
        }
        let place =
            self.ranks.partition_point(|known| (Reverse(known.time), known.rank) < (Reverse(time), rank));
        self.ranks.insert(place, RankTime { rank, time });
        self.ranks.truncate(Self::MOST);
        place == 0
    }
}

impl CriticalPath {
    /// That of a whole `path` without phases, which ends at the first of the `slowest` ranks.
    #[doc(hidden)]
    pub fn of(path: &Path, slowest: Slowest) -> Self {
        let stretches = path.within(Time::ZERO..path.end());
        Self::new(&stretches, &[], Vec::new(), slowest)
    }

    pub(super) fn new(
        stretches: &[Stretch],
        names: &[Arc<str>],
        held_up_by: Vec<Holdup>,
        slowest: Slowest,
    ) -> Self {
        let (mut steps, mut phases) = (Vec::<Step>::new(), Vec::<Phase>::new());
        let mut whole = Stretch::default();
        for stretch in stretches {
            let before = steps.last().map_or(0, |step| step.last);
            let (time, by_cause) = (stretch.time(), ByCause::of(&stretch.parts));
            let name = names.get(stretch.label.0 as usize).map(|name| name.to_string()).unwrap_or_default();
            match phases.iter_mut().find(|phase| phase.name == name) {
                Some(phase) => {
                    (phase.steps, phase.time) = (phase.steps + stretch.steps, phase.time + time);
                    phase.by_cause += by_cause;
                }
                None => phases.push(Phase { name: name.clone(), steps: stretch.steps, time, by_cause }),
            }
            let (first, last) = (before + 1, before + stretch.steps);
            steps.push(Step { first, last, phase: name, bytes: stretch.bytes, time, by_cause });
            whole.add(stretch);
        }
        let by_cause = ByCause::of(&whole.parts);
        let [links, nics, memory] =
            [Part::Links, Part::Nics, Part::Memory].map(|part| whole.parts[part as usize]);
        Self {
            time: whole.time(),
            by_cause,
            largest: by_cause.ranked().first().map_or(Cause::Overhead, |largest| largest.0),
            contention: Contention { links, nics, memory },
            held_up_by,
            steps,
            phases,
            slowest,
        }
    }

    /// The number of its steps.
    pub fn step_count(&self) -> u32 {
        self.steps.last().map_or(0, |step| step.last)
    }
}
