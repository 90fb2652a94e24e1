//! Helps to build an algorithm from calls of other collectives.

use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{About, Algorithm, Call, Comm, Cost, Estimate, Plan, Problem, Steps};

/// An algorithm whose formulas are those of the collectives that it calls.
pub(crate) trait Parts: Send + Sync {
    fn summary(&self) -> &'static str;

    fn estimate(&self, plan: &Plan) -> Estimate;

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a>;
}

#[derive(Clone, Copy)]
pub(crate) struct Composed<P>(pub(crate) P);

impl<P: Parts> Algorithm for Composed<P> {
    fn about(&self) -> About {
        About::new(self.0.summary()).messages("those of its parts").cost("the sum of its parts")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        self.0.estimate(plan).messages
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        self.0.estimate(plan).cost
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        self.0.run(call)
    }
}

/// Who chooses the algorithm of a collective within another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inner {
    Native,
    /// The library, as for a nonblocking collective.
    Scheduled,
    Named(&'static str),
}

impl Inner {
    /// Boxed, so that a rank holds the state of one inner call only while it is in it.
    pub(crate) fn run(self, call: Call) -> Steps<'static> {
        let mut call = Box::new(call);
        Box::pin(async move {
            match self {
                Self::Native => call.run_native().await,
                Self::Scheduled => {
                    call.problem.nonblocking = true;
                    call.run_native().await;
                }
                Self::Named(name) => call.run_named(name).await,
            }
        })
    }

    /// Broadcasts `vector` over `comm`.
    pub(crate) fn bcast(self, call: &Call, comm: &Comm, vector: Span, root: u32) -> Steps<'static> {
        self.run(bcast_step(call, comm, vector, root))
    }

    /// Reduces `send` over `comm` into `recv` at the root, in place if they are the same.
    pub(crate) fn reduce(
        self,
        call: &Call,
        comm: &Comm,
        send: Span,
        recv: Span,
        root: u32,
    ) -> Steps<'static> {
        self.run(reduce_step(call, comm, send, recv, root))
    }

    pub(crate) fn estimate(self, plan: &Plan, problem: &Problem) -> Estimate {
        let problem = &Problem { is_step: true, ..problem.clone() };
        match self {
            Self::Native => plan.planner.native(problem),
            Self::Scheduled => plan.planner.native(&Problem { nonblocking: true, ..problem.clone() }),
            Self::Named(name) => plan.planner.named(name, problem),
        }
    }
}

/// The call that [`Inner::bcast`] runs.
pub(crate) fn bcast_step(call: &Call, comm: &Comm, vector: Span, root: u32) -> Call {
    let mut step =
        call.inner(comm, Collective::Bcast, Layout::even(comm.size(), vector.len()), vector, vector);
    step.problem.root = root;
    step
}

/// The call that [`Inner::reduce`] runs.
pub(crate) fn reduce_step(call: &Call, comm: &Comm, send: Span, recv: Span, root: u32) -> Call {
    let recv = if comm.rank() == root { recv } else { Span::EMPTY };
    let mut step = call.inner(comm, Collective::Reduce, Layout::even(comm.size(), send.len()), send, recv);
    (step.problem.root, step.problem.in_place) = (root, send == recv);
    step
}

/// The ranks on `node`.
pub(crate) fn members(comm: &Comm, node: u32) -> impl Iterator<Item = u32> {
    (0..comm.size_of_node(node)).map(move |slot| comm.member_at(node, slot))
}

/// A collective on `size` bytes over all the ranks of `plan`, with root 0.
pub(crate) fn part_of(plan: &Plan, collective: Collective, size: Bytes) -> Problem {
    Problem {
        collective,
        layout: Layout::even(plan.ranks(), size),
        root: 0,
        in_place: false,
        ..*plan.problem
    }
}

/// Phases of which each begins when the one before has ended.
pub(crate) fn then(phases: impl IntoIterator<Item = Estimate>) -> Estimate {
    let nothing = Estimate { messages: 0, cost: Some(Cost::default()) };
    phases.into_iter().fold(nothing, |sum, phase| Estimate {
        messages: sum.messages.saturating_add(phase.messages),
        cost: sum.cost.zip(phase.cost).map(|(before, cost)| before + cost),
    })
}

/// How the ranks of a plan lie on nodes, as far as it tells: all nodes are equally full but the last. That is
/// exact where nodes fill in rank order.
#[derive(Clone, Copy)]
pub(crate) struct Nodes<'a> {
    plan: &'a Plan<'a>,
    inner: Inner,
    /// The ranks on a full node.
    pub(crate) full: u32,
}

impl<'a> Nodes<'a> {
    pub(crate) fn new(plan: &'a Plan<'a>, inner: Inner) -> Self {
        let (ranks, nodes) = (plan.ranks(), plan.nodes);
        let fullest = if nodes == 1 { ranks } else { (ranks - 1) / (nodes - 1) };
        Self { plan, inner, full: plan.planner.ranks_per_node().min(fullest) }
    }

    /// A collective on every node at once.
    pub(crate) fn within(self, collective: Collective, size: Bytes) -> Estimate {
        let others = self.plan.nodes - 1;
        let (full, last) = (
            self.on_full_node(collective, size),
            self.on(self.plan.ranks() - others * self.full, 1, collective, size),
        );
        Estimate {
            messages: full.messages.saturating_mul(others.into()).saturating_add(last.messages),
            cost: full.cost,
        }
    }

    pub(crate) fn on_full_node(self, collective: Collective, size: Bytes) -> Estimate {
        self.on(self.full, 1, collective, size)
    }

    /// A collective among the nodes' leaders.
    pub(crate) fn between(self, collective: Collective, size: Bytes) -> Estimate {
        self.on(self.plan.nodes, self.plan.nodes, collective, size)
    }

    /// How many more messages a collective takes, on the root's node and among the leaders, towards the plan's root than
    /// towards rank 0.
    pub(crate) fn detours_to_root(self, collective: Collective, size: Bytes) -> u64 {
        let (node, slot) = (self.plan.root / self.full, self.plan.root % self.full);
        let node = node.min(self.plan.nodes - 1);
        let ranks = self.full.min(self.plan.ranks() - node * self.full);
        let detour = |ranks, nodes, root: u32| {
            let messages = |root| self.towards(root, ranks, nodes, collective, size).messages;
            messages(root.min(ranks - 1)).saturating_sub(messages(0))
        };
        detour(ranks, 1, slot) + detour(self.plan.nodes, self.plan.nodes, node)
    }

    fn on(self, ranks: u32, nodes: u32, collective: Collective, size: Bytes) -> Estimate {
        self.towards(0, ranks, nodes, collective, size)
    }

    fn towards(self, root: u32, ranks: u32, nodes: u32, collective: Collective, size: Bytes) -> Estimate {
        let among_leaders = nodes > 1 && ranks < self.plan.ranks();
        let problem = Problem {
            layout: Layout::even(ranks, size),
            nodes,
            among_leaders,
            root,
            ..part_of(self.plan, collective, size)
        };
        self.inner.estimate(self.plan, &problem)
    }
}
