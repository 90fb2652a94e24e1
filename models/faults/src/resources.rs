//! Models resources that run out, and trouble in starting and ending a job.

use collsim_sim_core::Time;
use collsim_spec::{Node, Rank};

use super::{
    Caller, Injector, Spec, WhenFull,
    rule::{Rule, WHOLE_RUN, within},
};

/// A resource that has run out.
pub struct Shortage {
    pub when_full: WhenFull,
    pub text: String,
    pub fix: &'static str,
}

impl Injector {
    /// Whether the rank, with `open` requests counting a new one, has too many.
    pub fn request_shortage(&self, caller: Caller, open: u64) -> Option<Shortage> {
        self.rules().find_map(|(rule, spec)| {
            let Spec::CapRequests { most, when_full, .. } = *spec else { return None };
            (open > most.into() && rule.hits(caller.time, WHOLE_RUN)).then(|| Shortage {
                when_full: when_full.unwrap_or_default(),
                text: format!("all {most} requests that the library has for a rank are open"),
                fix: "use an algorithm that keeps fewer requests open, such as pairwise or hypercube",
            })
        })
    }

    /// Counts a new connection of the rank's node, and says whether that is one too many.
    pub fn queue_pair_shortage(&mut self, caller: Caller) -> Option<Shortage> {
        self.rules().find(|(_, spec)| matches!(spec, Spec::CapQueuePairs { .. }))?;
        let count = self.queue_pairs.entry(Node(self.node_of(caller.rank))).or_default();
        *count += 1;
        let count = *count;
        self.rules().find_map(|(rule, spec)| {
            let Spec::CapQueuePairs { most, when_full, .. } = *spec else { return None };
            (count > most.into() && rule.hits(caller.time, WHOLE_RUN)).then(|| Shortage {
                when_full: when_full.unwrap_or_default(),
                text: format!("all {most} queue pairs of a node are in use"),
                fix: "use a connectionless transport, fewer ranks a node, or an algorithm with fewer peers",
            })
        })
    }

    /// Whether the ranks before one on its NIC have left it no hardware context. `place` counts it among them from 1.
    pub fn context_shortage(&self, place: impl Fn() -> u32) -> Option<Shortage> {
        self.rules().find_map(|(rule, spec)| {
            let Spec::CapContexts { most, per_rank, .. } = *spec else { return None };
            let (ranks, per_rank) = (place(), per_rank.unwrap_or(1));
            (u64::from(ranks) * u64::from(per_rank) > most.into() && rule.picks(WHOLE_RUN) && rule.fire())
                .then(|| Shortage {
                    when_full: WhenFull::Abort,
                    text: format!(
                        "the NIC has {most} hardware contexts, and {ranks} ranks open {per_rank} each"
                    ),
                    fix: "run fewer ranks a node, or let each open one context",
                })
        })
    }

    /// The most communicators that the rank may have, if it already has that many.
    pub fn communicator_shortage(&self, caller: Caller, held: u32) -> Option<u32> {
        self.rules().find_map(|(rule, spec)| {
            let Spec::CapCommunicators { most, .. } = *spec else { return None };
            (held >= most && rule.hits(caller.time, WHOLE_RUN)).then_some(most)
        })
    }

    /// How long the rank is in `MPI_Init`.
    pub fn start_up_time(&self, rank: Rank) -> Time {
        let node = self.node_of(rank);
        let peers = self.cluster.ranks.ranks_on(node) - 1;
        let time = |(rule, spec): (&Rule, &Spec)| match spec {
            Spec::SlowSharedMemorySetup { per_peer, nodes, .. }
                if peers > 0 && within(nodes, node) && rule.picks(node.into()) && rule.fire() =>
            {
                *per_peer * peers.into()
            }
            _ => Time::ZERO,
        };
        self.rules().map(time).sum()
    }

    /// Whether `MPI_Finalize` fails on a rank that still holds something of the network.
    pub fn finalize_fails_if_busy(&self, caller: Caller) -> bool {
        self.rules().any(|(rule, spec)| {
            matches!(spec, Spec::BusyDomainFinalize { .. }) && rule.strikes(caller.rank, caller.time, None)
        })
    }
}
