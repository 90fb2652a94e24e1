//! Defines a row of the profile, which says where a program's time in MPI goes.

use collsim_sim_core::Time;
use collsim_spec::{Rank, nanoseconds};
use serde::Serialize;

use crate::Problem;

/// The calls from one place of a program, on communicators of one size, whose sizes lie within a factor of two.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProfileRow {
    /// Such as `MPI_Allreduce`.
    pub call: &'static str,
    /// Its file and line, and those of its caller.
    pub place: String,
    /// For a collective, the size of its communicator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<u32>,
    /// The mean size of a call. That of a collective is counted as `--size` counts it.
    pub size_bytes: u64,
    /// The calls of all ranks together.
    pub calls: u64,
    /// The time that all ranks together spent in them, waiting included.
    #[serde(rename = "time_ns", serialize_with = "nanoseconds")]
    pub time: Time,
    /// For a collective, the largest call of each [shape](CollectiveSample::shape), as its root made it.
    #[serde(skip)]
    pub samples: Vec<CollectiveSample>,
}

/// One call of a collective that a program has made.
#[derive(Clone, Debug, PartialEq)]
pub struct CollectiveSample {
    /// Its arguments. An exchange between all pairs has even blocks of the mean size.
    pub problem: Problem,
    /// The number of nodes that its ranks are on.
    pub nodes: u32,
    /// Its ranks in the job, unless they are all.
    pub members: Vec<Rank>,
    /// Whether it is the blocking form.
    pub is_blocking: bool,
    /// How many calls it stands for.
    pub calls: u64,
}

/// Calls of one collective on as many ranks can stand for each other if they have one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallShape {
    nodes: u32,
    /// Sizes of one class lie within a factor of √2, as far as a tuned rule reaches.
    size: Option<u32>,
    /// By about how much the largest block exceeds the mean.
    skew: Option<u32>,
    commutative: bool,
    in_place: bool,
}

impl CollectiveSample {
    /// What tells it from other calls.
    pub fn shape(&self) -> CallShape {
        let problem @ &Problem { ref layout, commutative, in_place, .. } = &self.problem;
        let largest = (!layout.is_even()).then(|| layout.largest().0.saturating_mul(problem.ranks().into()));
        let skew = largest.and_then(|largest| largest.checked_div(layout.total().0)?.checked_ilog2());
        let size = u128::from(problem.size().0).pow(2).checked_ilog2();
        CallShape { nodes: self.nodes, size, skew, commutative, in_place }
    }
}
