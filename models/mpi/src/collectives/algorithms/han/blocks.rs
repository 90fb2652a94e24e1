//! `han`'s collectives without segments: barrier, and those that move a block for each rank. A leader holds the blocks of
//! its node. If the nodes do not hold consecutive ranks, a copy puts all blocks in order.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::{
    levels::{Level, Levels},
    steps::estimate,
};
use crate::{
    Buffer, Call, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Area, Inner, Parts},
};

pub(super) struct Blocks(pub(super) Collective);

impl Parts for Blocks {
    fn summary(&self) -> &'static str {
        match self.0 {
            Collective::Barrier => {
                "a barrier on each node, one among their leaders, and another on each node"
            }
            Collective::Scatter => "a scatter among the nodes' leaders, and one on each node",
            Collective::Gather => "a gather on each node, and one among their leaders",
            _ => "a gather on each node, an allgather among their leaders, and a bcast on each node",
        }
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        estimate(plan, false)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        match self.0 {
            Collective::Barrier => Box::pin(barrier(call, Levels::of(call))),
            Collective::Scatter => Box::pin(scatter(call, Levels::of(call))),
            _ => Box::pin(gather(call, Levels::of(call))),
        }
    }
}

fn run(
    call: &Call,
    level: &Level,
    collective: Collective,
    size: Bytes,
    send: Span,
    recv: Span,
) -> Steps<'static> {
    Inner::Native.run(level.step(call, collective, size, send, recv))
}

/// Room for the blocks of a node on its leader, and none on the other ranks.
fn blocks_of_node(call: &Call, levels: &Levels) -> Area {
    let size = call.size() * levels.node.comm.size().into();
    Area::given_or_scratch(&call.comm, levels.leaders.is_none(), Span::EMPTY, size)
}

/// Where the leaders' step finds or leaves all `blocks`, and the view that a copy has to go through if that is elsewhere.
fn staging(call: &Call, leaders: &Level, blocks: Span) -> (Area, Option<Buffer>) {
    let view = (!blocks.is_empty()).then(|| leaders.by_node(call, blocks)).flatten();
    (Area::given_or_scratch(&call.comm, view.is_none(), blocks, blocks.len()), view)
}

async fn barrier(call: &Call, levels: Box<Levels>) {
    for level in [Some(&levels.node), levels.leaders.as_ref(), Some(&levels.node)].into_iter().flatten() {
        run(call, level, Collective::Barrier, Bytes::ZERO, call.send, call.recv).await;
    }
}

/// A gather or an allgather.
async fn gather(call: &Call, levels: Box<Levels>) {
    let own = blocks_of_node(call, &levels);
    run(call, &levels.node, Collective::Gather, call.size(), call.send, *own).await;
    if let Some(leaders) = &levels.leaders {
        let (all, view) = staging(call, leaders, call.recv);
        run(call, leaders, call.collective, own.len(), *own, *all).await;
        drop(own);
        if let Some(view) = view {
            call.comm.copy(*all, *view).await;
        }
    }
    if call.collective == Collective::Allgather {
        Inner::Native.bcast(call, &levels.node.comm, call.recv, levels.node.root).await;
    }
}

async fn scatter(call: &Call, levels: Box<Levels>) {
    let own = blocks_of_node(call, &levels);
    if let Some(leaders) = &levels.leaders {
        let (all, view) = staging(call, leaders, call.send);
        if let Some(view) = view {
            call.comm.copy(*view, *all).await;
        }
        run(call, leaders, Collective::Scatter, own.len(), *all, *own).await;
    }
    let stays = call.in_place && call.is_root();
    let recv = if stays { own.slice(call.size() * levels.node.root.into(), call.size()) } else { call.recv };
    run(call, &levels.node, Collective::Scatter, call.size(), *own, recv).await;
}
