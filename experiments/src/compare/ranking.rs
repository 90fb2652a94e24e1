//! Holds the algorithms of one case in the order of their times, and those that could not run it.

use collsim_models::{AlgorithmSpec, Machine, Outcome};
use collsim_sim_core::{Bytes, InputError};
use serde::Serialize;

use super::case::{Case, Measurement, slowdown};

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
    /// Fastest first; those that did not complete come last.
    pub algorithms: Vec<Measurement>,
    /// Those that could not be run.
    pub refused: Vec<Refusal>,
    /// How many times as long as the fastest the library's own choice takes, if it completed.
    pub native_slowdown: Option<f64>,
    /// The misestimates of the fabric and the further draws under which the fastest is beaten. Empty if its lead
    /// is safe.
    pub upsets: Vec<Upset>,
    /// The same point under further seeds, if anything in it is random.
    pub draws: Vec<Draw>,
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
    pub(super) fn new(
        case: &Case,
        field: &[AlgorithmSpec],
        outcomes: &[Result<Outcome, InputError>],
    ) -> Result<Self, InputError> {
        let (mut algorithms, mut refused) = (Vec::new(), Vec::new());
        for (spec, outcome) in field.iter().zip(outcomes) {
            match outcome {
                Ok(outcome) => algorithms.push(Measurement::new(case, spec, outcome)),
                Err(error) if outcomes.iter().all(Result::is_err) => return Err(error.clone().at(case)),
                Err(error) => {
                    let reason = error.to_string().lines().next().unwrap_or_default().to_owned();
                    refused.push(Refusal { algorithm: spec.clone(), reason });
                }
            }
        }
        // Of equals, one that ran as asked comes before one that fell back to it.
        algorithms.sort_by_key(|m| (m.time().is_none(), m.time(), m.ran.name != m.algorithm.name));
        let mut ranking = Self {
            ranks: case.problem().ranks(),
            size_bytes: case.size().0,
            uneven: !case.problem().layout.is_even(),
            machine: outcomes.iter().flatten().next().map(|outcome| outcome.machine.clone()),
            algorithms,
            refused,
            native_slowdown: None,
            upsets: Vec::new(),
            draws: Vec::new(),
        };
        ranking.native_slowdown = ranking.slowdown_of(&AlgorithmSpec::default());
        Ok(ranking)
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
        self.algorithms.iter().find(|measurement| measurement.algorithm.is_native())
    }

    /// How many times as long as the fastest `algorithm` takes, if it completed.
    pub fn slowdown_of(&self, algorithm: &AlgorithmSpec) -> Option<f64> {
        let measurement = self.algorithms.iter().find(|measurement| measurement.algorithm == *algorithm)?;
        Some(slowdown(measurement.time()?, self.winner()?.time()?))
    }
}

/// A point of the grid under a further seed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Draw {
    /// With it, `collsim run` repeats this draw.
    pub seed: u64,
    /// The winner of the first draw, its rivals, and the library's own choice, as far as they could be run.
    pub algorithms: Vec<Measurement>,
    /// How many times as long as the fastest of those the library's own choice takes, if it completed.
    pub native_slowdown: Option<f64>,
}

/// A misestimate of the fabric, or a further draw, under which another algorithm wins.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Upset {
    /// The factor on every time that a message costs whatever its size.
    pub latency_factor: f64,
    /// The factor on every rate at which a message moves.
    pub bandwidth_factor: f64,
    /// The seed, if it is a further draw. Both factors are then 1.
    pub seed: Option<u64>,
    /// The fastest there.
    pub winner: AlgorithmSpec,
    /// How many times as long the former winner then takes; `None` if it does not complete.
    pub slowdown: Option<f64>,
}
