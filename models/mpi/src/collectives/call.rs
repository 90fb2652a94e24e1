//! Gives an algorithm one rank's arguments and buffers, and lets it call other collectives.

use std::{any::Any, ops::Deref, rc::Rc};

use collsim_kernel::{failure, record::Note};
use collsim_payloads::{Layout, Span};
use collsim_spec::{Collective, ErrorClass, Parameters};

use super::{
    Instances, Planner, Problem,
    planner::{Asker, Chosen},
};
use crate::Comm;

/// One rank's call of a collective. It dereferences to its [`Problem`].
///
/// | Collective | `send` | `recv` |
/// |---|---|---|
/// | allgather(v) | its block | all blocks |
/// | gather(v) | its block | all blocks, at the root |
/// | scatter(v) | all blocks, at the root | its block |
/// | alltoall(v, w) | a block for each rank, cut by `layout` | a block from each, cut by `recv_layout` |
/// | bcast | the vector | the same span |
/// | reduce | the vector | the result, at the root |
/// | allreduce, scan | the vector | the result |
/// | exscan | the vector | the result, except on rank 0 |
/// | reduce_scatter(_block) | all blocks | its block of the result |
///
/// A span that a rank does not have is empty. In place, `send` and `recv` overlap as MPI says, and copying the
/// one to the other is free, so that most algorithms need no special case. Otherwise `send` is only to be read.
#[non_exhaustive]
pub struct Call {
    /// The communicator, with the tag of the collective.
    pub comm: Comm,
    /// The arguments.
    pub problem: Problem,
    /// What the rank gives.
    pub send: Span,
    /// Where its result goes.
    pub recv: Span,
    /// How `recv` is cut. It differs from `layout` only in an alltoallv or alltoallw.
    pub recv_layout: Layout,
    pub(super) chosen: Option<Rc<Chosen>>,
}

impl Deref for Call {
    type Target = Problem;

    fn deref(&self) -> &Problem {
        &self.problem
    }
}

impl Call {
    /// A value for each parameter that the algorithm has.
    pub fn parameters(&self) -> Parameters {
        self.chosen.as_ref().map(|chosen| chosen.parameters).unwrap_or_default()
    }

    /// What the algorithm keeps for the whole run, such as an interpreter. `make` makes it in the first call. It must
    /// not hold a [`Comm`], or the run is never freed.
    pub fn state_of_run<T: Any>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        let index = self.chosen.as_ref().expect("only an algorithm has a call").index;
        let mut states = self.comm.runtime.planner.algorithm_states.borrow_mut();
        let state = states.entry(index).or_insert_with(|| Rc::new(make())).clone();
        state.downcast().expect("an algorithm keeps one kind of state")
    }

    /// Whether this rank is the root.
    pub fn is_root(&self) -> bool {
        self.comm.rank() == self.root
    }

    /// The block of `send` that is meant for `rank`.
    #[inline]
    pub fn send_block(&self, rank: u32) -> Span {
        self.send.block(&self.layout, rank)
    }

    /// The block of `recv` that comes from `rank`.
    #[inline]
    pub fn recv_block(&self, rank: u32) -> Span {
        self.recv.block(&self.recv_layout, rank)
    }

    /// A collective within this one, on `comm` or a part of it. It has root 0, is not in place, and has this
    /// call's elements, operation and parameters, until they are changed. As in the libraries, its messages have the
    /// tag of the inner collective, unless `comm` has been given a tag.
    pub fn inner(&self, comm: &Comm, collective: Collective, layout: Layout, send: Span, recv: Span) -> Self {
        let (recv_layout, (nodes, uneven_nodes)) = (layout.clone(), comm.shared.spread());
        let among_leaders = nodes > 1 && nodes == comm.size() && nodes < self.comm.size();
        let problem = Problem {
            collective,
            layout,
            root: 0,
            nodes,
            in_place: false,
            among_leaders,
            is_step: true,
            uneven_nodes,
            stays_flat: false,
            ..self.problem
        };
        let tag = match comm.tag {
            own @ 0.. => own,
            // A receive from any rank on the node must not take a leader's message.
            ..Comm::PART_TAGS if among_leaders => collective.tag() + 2 * Comm::PART_TAGS,
            ..Comm::PART_TAGS => collective.tag() + Comm::PART_TAGS,
            _ => collective.tag(),
        };
        Self { comm: comm.with_tag(tag), problem, send, recv, recv_layout, chosen: self.chosen.clone() }
    }

    /// Runs an [inner](Self::inner) call with the library's own choice of algorithm.
    pub fn run_native(&mut self) -> impl Future<Output = ()> {
        self.run(Asker::Algorithm(None))
    }

    /// The same as if a program had made the call, which some libraries serve otherwise than a step of their own.
    pub fn run_as_program(&mut self) -> impl Future<Output = ()> {
        // A reduce_scatter that is no step may take a short cut, which needs the buffers of a whole call.
        self.problem.is_step = self.nonblocking || self.collective.scatters_result();
        self.run_native()
    }

    /// Runs an [inner](Self::inner) call with the algorithm of that name and its default parameters.
    pub fn run_named(&mut self, name: &'static str) -> impl Future<Output = ()> {
        self.run(Asker::Algorithm(Some(name)))
    }

    async fn run(&mut self, asker: Asker) {
        if self.choose(asker) {
            if self.comm.kernel().faults.injector().is_some() {
                Instances::note_inner_call(self);
            }
            self.comm.note(Note::EnterInner(self.collective.name()));
            self.steps().await;
            self.comm.note(Note::LeaveInner);
        }
    }

    #[inline(always)]
    fn planner(&self) -> Rc<Planner> {
        let has_faults = self.comm.kernel().faults.injector().is_some();
        let own = has_faults.then(|| super::Overrides::planner_of(&self.comm, self.collective)).flatten();
        own.unwrap_or_else(|| self.comm.runtime.planner.clone())
    }

    /// False if there is nothing to run.
    pub(super) fn choose(&mut self, asker: Asker) -> bool {
        self.chosen = self.planner().choose(&self.problem, asker).unwrap_or_else(|error| {
            failure::abort(
                &mut self.comm.kernel(),
                self.comm.world_rank(),
                ErrorClass::UNSUPPORTED_OPERATION,
                error.to_string(),
            );
            None
        });
        self.chosen.is_some()
    }

    /// Those of the chosen algorithm, if there is one.
    #[inline]
    pub(super) fn steps(&self) -> super::Steps<'_> {
        match &self.chosen {
            Some(chosen) => chosen.entry.algorithm().run(self),
            None => Box::pin(async {}),
        }
    }
}
