//! MPICH's node-aware scan: a scan on each node, and one of the nodes' totals among their leaders. Each leader
//! hands its result to the next, which broadcasts it for its node to add. Where nodes do not hold consecutive
//! ranks, it is the flat scan.

use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{
    Call, Comm, Cost, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Area, Inner, Nodes, Parts, then},
};

const FLAG: Bytes = Bytes(4);
const SCAN: Inner = Inner::Named("mpich:recursive_doubling");

/// The `Inner` chooses the bcasts on the nodes.
pub(super) struct Smp(pub(super) Inner);

impl Smp {
    /// Whether a leader first tells its node if there is anything to add. A schedule knows that beforehand.
    fn sends_flag(&self) -> bool {
        self.0 != Inner::Scheduled
    }
}

impl Parts for Smp {
    fn summary(&self) -> &'static str {
        "a scan on each node, one among their leaders, and a bcast of each node's prefix"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let (size, scans, bcasts) = (plan.size(), Nodes::new(plan, SCAN), Nodes::new(plan, self.0));
        let handovers =
            |messages: u32| Estimate { messages: messages.into(), cost: Some(Cost::message(size)) };
        let flags = if self.sends_flag() { bcasts.within(Collective::Bcast, FLAG) } else { then([]) };
        if plan.nodes == 1 {
            return then([scans.within(Collective::Scan, size), handovers(1), flags]);
        }
        let lonely = u32::from(plan.ranks() == (plan.nodes - 1) * scans.full + 1);
        let mut prefixes = bcasts.within(Collective::Bcast, size);
        prefixes.messages -= bcasts.on_full_node(Collective::Bcast, size).messages;
        then([
            scans.within(Collective::Scan, size),
            handovers(plan.nodes - lonely),
            scans.between(Collective::Scan, size),
            handovers(plan.nodes - 1),
            flags,
            prefixes,
            Estimate { messages: 0, cost: Some(Cost::reduction(size)) },
        ])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        if !comm.nodes_are_consecutive() {
            return scan(call, comm, call.send, call.recv);
        }
        Box::pin(async move {
            let (node, prefix) = (comm.on_my_node(), comm.scratch(call.size()));
            scan(call, &node, call.send, call.recv).await;
            if node.rank() == 0 {
                Box::pin(lead(call, &node, *prefix)).await;
            } else if node.ahead(1) == 0 {
                node.send(call.recv, 0).await;
            }
            if self.sends_flag() {
                self.0.bcast(call, &node, Span::untracked(FLAG), 0).await;
            }
            if comm.place_of(comm.rank()).0 > 0 {
                self.0.bcast(call, &node, *prefix, 0).await;
                comm.reduce(*prefix, call.recv).await;
            }
        })
    }
}

fn scan(call: &Call, comm: &Comm, send: Span, recv: Span) -> Steps<'static> {
    SCAN.run(call.inner(comm, Collective::Scan, Layout::even(comm.size(), call.size()), send, recv))
}

/// Gets the total of all earlier nodes into `prefix`.
async fn lead(call: &Call, node: &Comm, prefix: Span) {
    let Some(leaders) = call.comm.among_leaders() else { return };
    let total = Area::given_or_scratch(node, node.size() == 1, call.recv, call.size());
    let running_total = node.scratch(call.size());
    if node.size() > 1 {
        node.recv(*total, node.behind(1)).await;
    }
    scan(call, &leaders, *total, *running_total).await;
    if leaders.ahead(1) > 0 {
        leaders.send(*running_total, leaders.ahead(1)).await;
    }
    if leaders.rank() > 0 {
        leaders.recv(prefix, leaders.behind(1)).await;
    }
}
