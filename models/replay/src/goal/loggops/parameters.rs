//! Takes the parameters of the LogGOPS engine from a job.

use collsim_mpi::{Job, fabric::LogGops};
use collsim_sim_core::{Bytes, Rate, Time};

/// LogGOPS parameters with none left out. Those for each byte are in picoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parameters {
    pub(super) latency: Time,
    pub(super) overhead: Time,
    pub(super) gap: Time,
    pub(super) gap_per_byte: f64,
    pub(super) overhead_per_byte: f64,
    pub(super) eager_limit: Bytes,
}

impl Parameters {
    /// What is not `given` comes from the fabric: the costs of a message from its smallest, through one
    /// switch, and those of a byte from its largest.
    pub(super) fn complete(given: LogGops, Job { fabric, library, .. }: &Job) -> Self {
        let (link, steps) = (fabric.link, &fabric.network.steps);
        let (small, large) = (steps[0], steps[steps.len() - 1]);
        let per_byte = |rate: Rate| 1e12 / rate.bytes_per_sec().max(1) as f64;
        let stream = large.stream.into_iter().fold(link.node_rate(), Rate::min);
        let eager_limit = given.eager_limit.or(fabric.network.eager_limit);
        Self {
            latency: given.latency.unwrap_or(link.latency + link.hop_latency + small.delay),
            overhead: given.overhead.unwrap_or((small.send + small.receive) / 2),
            gap: given.gap.unwrap_or(link.message_gap),
            gap_per_byte: given.gap_per_byte.map_or(per_byte(stream), |ns| ns * 1e3),
            overhead_per_byte: (given.overhead_per_byte)
                .map_or(large.send_copy.map_or(0.0, per_byte), |ns| ns * 1e3),
            eager_limit: eager_limit.unwrap_or(library.network_eager_limit(link.kind)),
        }
    }

    pub(super) fn as_written(self) -> LogGops {
        let nanoseconds = |ps: f64| Some((ps * 1e3).round() / 1e6);
        LogGops {
            latency: Some(self.latency),
            overhead: Some(self.overhead),
            gap: Some(self.gap),
            gap_per_byte: nanoseconds(self.gap_per_byte),
            overhead_per_byte: nanoseconds(self.overhead_per_byte),
            eager_limit: Some(self.eager_limit),
        }
    }
}
