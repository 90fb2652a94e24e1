//! Holds the algorithms of one case in the order of their times, and those that could not run it.

use collsim_models::{AlgorithmSpec, Machine};
use collsim_sim_core::{Bytes, InputError};
use serde::Serialize;

use super::{
    case::{Case, Measurement, slowdown},
    race::Entrants,
};
use crate::{confidence, refusal::reason};

/// An algorithm that takes at most this many times as long as the fastest counts as its equal.
pub(super) const TIE: f64 = 1.01;

/// The algorithms in one [`Case`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The number of ranks.
    pub ranks: u32,
    /// The size of the call; of uneven counts their mean.
    pub size_bytes: u64,
    /// Whether the blocks of the call differ in size.
    pub uneven: bool,
    /// What it ran on, if anything ran.
    pub machine: Option<Machine>,
    /// Fastest first, by the mean if there are several draws; those that did not complete come last.
    pub algorithms: Vec<Measurement>,
    /// Those that could not be run.
    pub refused: Vec<Refusal>,
    /// How many times as long as the fastest the library's own choice takes, if it completed.
    pub native_slowdown: Option<f64>,
    /// Of the fastest over the next algorithm that is not the same.
    pub lead: Option<Lead>,
    /// Of the fastest over the library's own choice, unless they are the same.
    pub lead_over_native: Option<Lead>,
    /// The draws and the misestimates of the fabric under which the fastest is beaten.
    pub upsets: Vec<Upset>,
    /// The same point under further seeds, if anything in it is random.
    pub draws: Vec<Draw>,
}

/// By how much the fastest algorithm leads another, and what that has been worth.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lead {
    /// The other.
    pub over: AlgorithmSpec,
    /// How many times as long it takes.
    pub factor: f64,
    /// The share of pairs on real machines in which a simulated lead of this size held.
    pub held: f64,
}

/// An algorithm that could not be run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// What was asked for.
    pub algorithm: AlgorithmSpec,
    /// Why not.
    pub reason: String,
}

impl Ranking {
    pub(super) fn new(case: &Case, entrants: &Entrants) -> Result<Self, InputError> {
        let any_run = entrants.iter().find_map(|entrant| entrant.1.as_ref().ok());
        let (mut algorithms, mut refused) = (Vec::new(), Vec::new());
        for (spec, outcome) in entrants {
            match outcome {
                Ok(outcome) => algorithms.push(Measurement::new(case, spec, outcome)),
                Err(error) if any_run.is_none() => return Err(error.clone().at(case)),
                Err(error) => refused.push(Refusal { algorithm: spec.clone(), reason: reason(error) }),
            }
        }
        let mut ranking = Self {
            ranks: case.problem().ranks(),
            size_bytes: case.size().0,
            uneven: !case.problem().layout.is_even(),
            machine: any_run.map(|outcome| outcome.machine.clone()),
            algorithms,
            refused,
            native_slowdown: None,
            lead: None,
            lead_over_native: None,
            upsets: Vec::new(),
            draws: Vec::new(),
        };
        ranking.rank();
        Ok(ranking)
    }

    /// Sorts the algorithms, and finds what follows from their order.
    pub(super) fn rank(&mut self) {
        // Of equals, one that ran as asked comes before one that fell back to it.
        self.algorithms.sort_by_key(|m| {
            (m.time().is_none(), m.over_seeds.is_none(), m.time(), m.ran.name != m.algorithm.name)
        });
        self.native_slowdown = self.slowdown_of(&AlgorithmSpec::default());
        let lead_over = |rival: &Measurement| {
            let factor = rival.against(self.winner().filter(|winner| !winner.equals(rival))?)?;
            Some(Lead { over: rival.algorithm.clone(), factor, held: confidence::held(factor) })
        };
        (self.lead, self.lead_over_native) =
            (self.algorithms.iter().find_map(lead_over), self.native().and_then(lead_over));
    }

    /// How many times as long as the fastest of each draw the library's own choice takes.
    pub fn native_slowdowns(&self) -> impl Iterator<Item = f64> + Clone {
        let further = self.draws.iter().filter_map(|draw| draw.native_slowdown);
        native_slowdown(&self.algorithms).into_iter().chain(further)
    }

    /// Whether the fastest leads by enough to be believed, and under every seed.
    pub fn is_settled(&self) -> bool {
        self.lead.as_ref().is_none_or(|lead| lead.factor > confidence::trusted_lead())
            && self.upsets.is_empty()
    }

    /// The size of the call.
    pub fn size(&self) -> Bytes {
        Bytes(self.size_bytes)
    }

    /// The fastest, if any completed.
    pub fn winner(&self) -> Option<&Measurement> {
        self.algorithms.first().filter(|first| first.time().is_some())
    }

    /// The library's own choice, if it could be run.
    pub fn native(&self) -> Option<&Measurement> {
        find(&self.algorithms, &AlgorithmSpec::default())
    }

    /// How many times as long as the fastest `algorithm` takes, if it completed.
    pub fn slowdown_of(&self, algorithm: &AlgorithmSpec) -> Option<f64> {
        find(&self.algorithms, algorithm)?.against(self.winner()?)
    }
}

pub(super) fn find<'a>(all: &'a [Measurement], algorithm: &AlgorithmSpec) -> Option<&'a Measurement> {
    all.iter().find(|measurement| measurement.algorithm == *algorithm)
}

/// How many times as long as the fastest of `all` the library's own choice takes, under the seed of their runs.
pub(super) fn native_slowdown(all: &[Measurement]) -> Option<f64> {
    let least = all.iter().filter_map(Measurement::first_time).min()?;
    Some(slowdown(find(all, &AlgorithmSpec::default())?.first_time()?, least))
}

/// A point of the grid under a further seed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Draw {
    /// With it, `collsim run` repeats this draw.
    pub seed: u64,
    /// Each algorithm under one of its names, and the library's own choice, as far as they could be run.
    pub algorithms: Vec<Measurement>,
    /// How many times as long as the fastest of those the library's own choice takes, if it completed.
    pub native_slowdown: Option<f64>,
}

/// A misestimate of the fabric, or a draw, under which another algorithm wins.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Upset {
    /// The factor on every time that a message costs whatever its size.
    pub latency_factor: f64,
    /// The factor on every rate at which a message moves.
    pub bandwidth_factor: f64,
    /// The seed, if it is a draw. Both factors are then 1.
    pub seed: Option<u64>,
    /// The fastest there.
    pub winner: AlgorithmSpec,
    /// How many times as long the former winner then takes; `None` if it does not complete.
    pub slowdown: Option<f64>,
}
