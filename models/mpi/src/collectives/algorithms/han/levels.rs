//! Gives a rank the two communicators on which `han` runs the steps of a call.

use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{Buffer, Call, Comm, collectives::algorithms::shared::members};

/// A communicator, and the root of the steps on it.
pub(super) struct Level {
    pub(super) comm: Comm,
    pub(super) root: u32,
}

pub(super) struct Levels {
    /// The ranks on this rank's node.
    pub(super) node: Level,
    /// The leaders, if this rank is one. They stand on their nodes where the root stands on its own.
    pub(super) leaders: Option<Level>,
}

impl Levels {
    /// Boxed, since all ranks hold it throughout the call.
    pub(super) fn of(call: &Call) -> Box<Self> {
        // Steps that overlap need the tags of their own collectives, whatever tag the caller has set.
        let comm = call.comm.with_tag(call.collective.tag());
        let node = Level { comm: comm.on_my_node(), root: comm.place_of(call.root).1 };
        let leaders = (node.comm.rank() == node.root)
            .then(|| comm.across_nodes())
            .map(|leaders| Level { root: translate(call.root, &comm, &leaders), comm: leaders });
        Box::new(Self { node, leaders })
    }
}

/// The position in `to` of the rank that has `position` in `from`.
fn translate(position: u32, from: &Comm, to: &Comm) -> u32 {
    from.shared.group.member(position).and_then(|rank| to.position_of(rank)).expect("the rank is in both")
}

impl Level {
    /// The step of `call` that is this `collective` on blocks of `size`.
    pub(super) fn step(
        &self,
        call: &Call,
        collective: Collective,
        size: Bytes,
        send: Span,
        recv: Span,
    ) -> Call {
        let mut step = call.inner(&self.comm, collective, Layout::even(self.comm.size(), size), send, recv);
        step.problem.root = self.root;
        step.problem.root_only &= self.comm.rank() != self.root;
        step
    }

    /// The `blocks` of all ranks node by node, in the order of these leaders. `None` if that is rank order.
    pub(super) fn by_node(&self, call: &Call, blocks: Span) -> Option<Buffer> {
        let comm = &call.comm;
        let nodes = (0..self.comm.size()).map(|leader| comm.place_of(translate(leader, &self.comm, comm)).0);
        let ranks = nodes.flat_map(|node| members(comm, node));
        (!comm.nodes_are_consecutive()).then(|| comm.view(ranks.map(|rank| blocks.block(&call.layout, rank))))
    }
}
