//! `han`'s bcast, reduce and allreduce. The vector is cut into segments, each of which passes through a series of stages.
//! All stages work at once on neighbouring segments: those among the leaders are started as nonblocking collectives,
//! those on the node block, and then the former are waited for.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, Parameters};

use super::{
    levels::Levels,
    steps::{Stage, estimate, stages},
};
use crate::{
    About, Algorithm, Call, Comm, Cost, Plan, Request, Steps,
    collectives::algorithms::shared::{Area, Inner, Segments, bcast_step, part, reduce_step},
};

/// The default of `coll_han_bcast_segsize` and its like.
const SEGMENT: Bytes = Bytes::kib(64);

pub(super) struct Pipeline {
    pub(super) collective: Collective,
    pub(super) simple: bool,
}

impl Algorithm for Pipeline {
    fn about(&self) -> About {
        let summary = match (self.collective, self.simple) {
            (Collective::Bcast, false) => "in segments among the nodes' leaders, and then on each node",
            (Collective::Bcast, true) => "among the nodes' leaders, and then on each node",
            (Collective::Reduce, false) => "in segments on each node, and then among their leaders",
            (Collective::Reduce, true) => "on each node, and then among their leaders",
            (_, false) => "in segments: a reduce on each node and among their leaders, and a bcast back",
            (_, true) => "a reduce on each node, an allreduce among their leaders, and a bcast on each node",
        };
        About::new(summary).messages("those of its parts").cost("at most the sum of its parts")
    }

    fn defaults(&self) -> Parameters {
        Parameters { segment: (!self.simple).then_some(SEGMENT), ..Parameters::default() }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        estimate(plan, self.simple).messages
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        estimate(plan, self.simple).cost
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            let flow = Flow::new(call);
            let stages = stages(self.collective, self.simple);
            for turn in 0..flow.segments.count() + stages.len() as u64 - 1 {
                // The stage that is furthest on has the oldest segment.
                let due =
                    || (0..stages.len()).filter_map(|at| Some((stages[at], turn.checked_sub(at as u64)?)));
                let mut started = Vec::new();
                let among_leaders = due().rev().filter(|(stage, _)| stage.among_leaders);
                let on_node = due().filter(|(stage, _)| !stage.among_leaders);
                for (nonblocking, steps) in among_leaders.chain(on_node).filter_map(|due| flow.step(due)) {
                    if nonblocking {
                        started.push(start(&call.comm, steps).await);
                    } else {
                        steps.await;
                    }
                }
                call.comm.wait_all(started).await;
            }
        })
    }
}

/// Begins a nonblocking step, and lets it start its first messages before the rank goes on.
async fn start(comm: &Comm, steps: Steps<'static>) -> Request {
    let request = comm.spawn(steps);
    comm.let_tasks_begin().await;
    request
}

/// What one rank needs to take part in each stage.
struct Flow<'a> {
    call: &'a Call,
    levels: Box<Levels>,
    segments: Segments,
    /// Where the sums of a node go. A leader that gets no result has room for two segments.
    sums: Area,
}

impl<'a> Flow<'a> {
    fn new(call: &'a Call) -> Self {
        let (levels, segments) = (Levels::of(call), Segments::of(call, call.parameters()));
        let has_room = levels.leaders.is_none() || !call.recv.is_empty();
        let room = segments.piece() * segments.count().min(2);
        Self { call, segments, sums: Area::given_or_scratch(&call.comm, has_room, call.recv, room), levels }
    }

    fn sum(&self, index: u64) -> Span {
        let bytes = self.segments.at(index);
        match &self.sums {
            Area::Given(vector) if vector.is_empty() => Span::EMPTY,
            Area::Given(vector) => part(*vector, bytes),
            Area::Own(two) => two.slice(self.segments.piece() * (index % 2), bytes.end - bytes.start),
        }
    }

    /// This rank's part in a stage of the segment at `index`, if it has one, and whether that is nonblocking.
    fn step(&self, (stage, index): (Stage, u64)) -> Option<(bool, Steps<'static>)> {
        let level = if stage.among_leaders { self.levels.leaders.as_ref()? } else { &self.levels.node };
        let (call, sum) = (self.call, (index < self.segments.count()).then(|| self.sum(index))?);
        let (comm, root) = (&level.comm, level.root);
        let mut step = match stage.collective {
            Collective::Bcast => bcast_step(call, comm, sum, root),
            Collective::Reduce if stage.among_leaders => reduce_step(call, comm, sum, sum, root),
            Collective::Reduce => {
                reduce_step(call, comm, part(call.send, self.segments.at(index)), sum, root)
            }
            collective => {
                let mut step = level.step(call, collective, sum.len(), sum, sum);
                step.problem.in_place = true;
                step
            }
        };
        step.problem.nonblocking = stage.is_nonblocking(index);
        Some((step.nonblocking, Inner::Native.run(step)))
    }
}
