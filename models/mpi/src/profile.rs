//! Defines a row of the profile, which says where a program's time in MPI goes.

use collsim_sim_core::Time;
use collsim_spec::nanoseconds;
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
    /// Its arguments.
    pub problem: Problem,
    /// The number of nodes that its ranks are on.
    pub nodes: u32,
    /// Whether it is the blocking form.
    pub is_blocking: bool,
    /// How many calls it stands for.
    pub calls: u64,
}

impl CollectiveSample {
    /// Calls of one shape can stand for each other. Their sizes lie within a factor of √2, as far as a tuned rule reaches,
    /// and their largest blocks exceed the mean by about as much.
    pub fn shape(&self) -> (Option<u32>, Option<u32>) {
        let Problem { layout, collective, .. } = &self.problem;
        let ranks = self.problem.ranks();
        // Of an exchange between all pairs, the sample has the counts of only one rank.
        let is_even = layout.is_even() || collective.counts_by_pair();
        let largest = (0..ranks).take_while(|_| !is_even).map(|rank| layout.size(rank).0).max();
        let skew = largest.and_then(|size| size.saturating_mul(ranks.into()).checked_div(layout.total().0));
        (u128::from(self.problem.size().0).pow(2).checked_ilog2(), skew.and_then(u64::checked_ilog2))
    }
}
