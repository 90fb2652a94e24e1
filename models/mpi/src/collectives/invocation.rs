//! A collective as a program calls it: buffers are filled, an algorithm runs, and the result is checked.

use std::{
    future::poll_fn,
    rc::Rc,
    task::{Poll, ready},
};

use collsim_kernel::{call, failure, faults, memory};
use collsim_payloads::{BufferId, Content, DependencySet, Exchange, Kind, Layout, Span, Stamp};
use collsim_sim_core::{Bytes, Task, cache::Lines};
use collsim_spec::{Collective, ErrorClass, MemoryCause};

use super::{Call, Instance, Instances, Problem, Steps, planner::Asker, signature::Turn, tampering, verify};
use crate::{Comm, Request, comm::Context};

/// One rank's way through one collective.
pub(super) struct Invocation {
    pub call: Call,
    /// `None` if a fault has made the rank leave the call out.
    pub instance: Option<Rc<Instance>>,
    /// The program's buffers, which `send` and `recv` lie in. One that it lacks is `UNTRACKED`.
    buffers: [BufferId; 2],
    memory: Bytes,
    stamp: Stamp,
    /// Whether its front end has asked the faults for the root already.
    pub keeps_root: bool,
}

impl Comm {
    /// Runs a collective on buffers of its own, and checks what they hold afterwards. The layout must have a
    /// block for each rank. In an alltoallv or alltoallw every rank is taken to pass the same send counts.
    pub fn collective(&self, problem: Problem) -> impl Future<Output = ()> + use<> {
        self.collective_with(problem, None)
    }

    /// The same, where `recv_layout` may give the blocks that this rank gets in an alltoallv or alltoallw.
    #[inline]
    pub fn collective_with(
        &self,
        problem: Problem,
        recv_layout: Option<Layout>,
    ) -> impl Future<Output = ()> + use<> {
        let mut invocation = Invocation::new(self, problem);
        invocation.begin(recv_layout, false);
        invocation.complete::<true>()
    }

    /// [`Self::collective`] as a whole program. It begins when it is first polled, and so is never moved after that.
    #[inline(always)]
    pub(crate) fn collective_task(&self, problem: &Problem) -> Task {
        Box::pin(Invocation::new(self, problem.clone()).complete::<false>())
    }

    /// The nonblocking form of [`Self::collective_with`].
    pub fn start_collective(&self, problem: Problem, recv_layout: Option<Layout>) -> Request {
        let mut invocation = Invocation::new(self, problem);
        invocation.begin(recv_layout, true);
        self.spawn(invocation.complete::<true>())
    }

    /// A collective that another call of MPI makes for itself, which keeps its name in reports.
    pub fn hidden_collective(
        &self,
        problem: Problem,
        recv_layout: Option<Layout>,
    ) -> impl Future<Output = ()> + use<> {
        let mut invocation = Invocation::new(self, problem);
        invocation.begin_hidden(recv_layout);
        invocation.complete::<true>()
    }
}

impl Invocation {
    #[inline(always)]
    pub(super) fn new(comm: &Comm, problem: Problem) -> Self {
        let comm = comm.with_tag(problem.collective.tag());
        let (send, recv, recv_layout) = (Span::EMPTY, Span::EMPTY, Layout::even(0, Bytes::ZERO));
        let call = Call { comm, problem, send, recv, recv_layout, chosen: None };
        Self {
            call,
            instance: None,
            buffers: [BufferId::UNTRACKED; 2],
            memory: Bytes::ZERO,
            stamp: Stamp::default(),
            keeps_root: false,
        }
    }

    /// A call that the program makes.
    #[inline(never)]
    pub(super) fn begin(&mut self, recv_layout: Option<Layout>, nonblocking: bool) {
        let (collective, me) = (self.call.collective, self.call.comm.world_rank());
        let name = if nonblocking { collective.nonblocking_mpi_name() } else { collective.mpi_name() };
        let mut kernel = self.call.comm.kernel();
        let has_faults = kernel.faults.injector().is_some();
        if has_faults && faults::skips_call(&kernel, me, name) {
            return;
        }
        call::enter(&mut kernel, me, name);
        drop(kernel);
        self.prepare(recv_layout, nonblocking, has_faults);
    }

    /// One that another call makes for itself.
    pub(super) fn begin_hidden(&mut self, recv_layout: Option<Layout>) {
        let comm = &self.call.comm;
        if comm.kernel().scheduler.activity(comm.world_rank()).algorithm.is_some() {
            comm.shared.continue_call(comm.rank());
        }
        self.prepare(recv_layout, false, false);
    }

    #[inline(always)]
    fn prepare(&mut self, recv_layout: Option<Layout>, nonblocking: bool, open_to_faults: bool) {
        let Call { comm, problem, .. } = &mut self.call;
        ((problem.nodes, problem.uneven_nodes), problem.nonblocking) = (comm.shared.spread(), nonblocking);
        let is_foreign = open_to_faults && tampering::change_arguments(comm, problem, self.keeps_root);
        let (id, turn) = (comm.shared.id, Turn::take(comm, problem, nonblocking));
        comm.context = match (is_foreign, nonblocking) {
            (true, _) => Context::collective(Context::FOREIGN_ID),
            (_, true) => Context::nonblocking(id, turn.ordinal),
            _ => Context::collective(id),
        };
        self.stamp = Stamp::of_call(turn.ordinal);
        self.call.recv_layout = recv_layout.unwrap_or_else(|| match problem.collective {
            Collective::Alltoallv | Collective::Alltoallw => {
                Layout::even(comm.size(), problem.layout.size(comm.rank()))
            }
            _ => problem.layout.clone(),
        });
        self.instance = Instances::enter_with_cached_selection(&mut self.call, turn);
        match self.instance {
            Some(_) => self.fill_buffers(self.stamp),
            None => self.prepare_alone(turn, open_to_faults),
        }
        self.instance.iter().for_each(|instance| instance.note_entry(&self.call.comm));
    }

    #[inline(never)]
    fn prepare_alone(&mut self, turn: Turn, open_to_faults: bool) {
        if self.arguments_hold() && self.call.choose(Asker::Program) {
            self.fill_buffers(self.stamp);
            if open_to_faults {
                tampering::apply_defects(&mut self.call);
            }
        }
        let Call { comm, chosen, .. } = &self.call;
        comm.kernel().scheduler.activity_mut(comm.world_rank()).algorithm =
            chosen.as_ref().map(|chosen| chosen.index);
        self.instance = Some(Instances::enter(&self.call, turn));
    }

    /// Keeps the invocation in place: an `async fn` would hold it twice, as argument and as local.
    #[expect(clippy::manual_async_fn)]
    #[inline(always)]
    fn complete<const HAS_BEGUN: bool>(mut self) -> impl Future<Output = ()> {
        async move {
            if !HAS_BEGUN {
                self.begin(None, false);
            }
            self.run().await;
        }
    }

    /// Runs the algorithm of a call that has begun, and checks its result.
    #[inline(always)]
    pub(super) fn run(&self) -> impl Future<Output = ()> {
        let mut steps = self.instance.is_some().then(|| self.steps());
        // Every wake-up of the rank comes through here, and an `async fn` would be one more call.
        poll_fn(move |context| {
            if let Some(running) = &mut steps {
                ready!(running.as_mut().poll(context));
            }
            self.finish(&mut steps)
        })
    }

    #[inline(never)]
    fn steps(&self) -> Steps<'_> {
        let call = &self.call;
        if call.comm.kernel().protocol.is_unbuffered() && call.collective != Collective::Barrier {
            return Box::pin(async {
                Instances::entry_barrier(&call.comm).await;
                call.steps().await;
            });
        }
        let steps = call.steps();
        call.comm.kernel().scheduler.set_algorithm_state(call.comm.world_rank(), Lines::of(&*steps));
        steps
    }

    #[inline(never)]
    fn finish(&self, steps: &mut Option<Steps>) -> Poll<()> {
        let was_running = steps.take().is_some();
        let Some(instance) = self.instance.as_ref().filter(|_| was_running) else {
            return Poll::Ready(());
        };
        ready!(self.call.comm.poll_request(&Request::ENDED));
        if self.call.chosen.is_some() {
            let known = self.call.comm.kernel().observer.wrong_data_notes();
            verify::check(&self.call, self.stamp);
            instance
                .is_spoiled
                .update(|is| is || self.call.comm.kernel().observer.wrong_data_notes() > known);
        }
        instance.leave(&self.call.comm);
        Poll::Ready(())
    }

    fn arguments_hold(&self) -> bool {
        let Call { comm, problem, recv_layout, .. } = &self.call;
        let (class, text) = if problem.root >= comm.size() {
            (ErrorClass::ROOT, format!("the root is {} in a communicator of {}", problem.root, comm.size()))
        } else if let Some(layout) =
            [&problem.layout, recv_layout].iter().find(|layout| layout.blocks() != comm.size())
        {
            (ErrorClass::COUNT, format!("there are {} counts for {} ranks", layout.blocks(), comm.size()))
        } else if problem.element == Bytes::ZERO
            || problem.layout.total().max(recv_layout.total()) > Problem::MOST_DATA
        {
            (ErrorClass::COUNT, format!("the elements are empty, or the data is over {}", Problem::MOST_DATA))
        } else if problem.in_place && problem.collective.counts_by_pair() && problem.layout != *recv_layout {
            (ErrorClass::ARG, "in place, a rank must get from each peer as much as it sends there".to_owned())
        } else {
            return true;
        };
        failure::abort(&mut comm.kernel(), comm.world_rank(), class, text);
        false
    }

    #[inline(always)]
    fn allocate(&mut self, len: Bytes, content: Content, exchange: Option<Rc<Exchange>>) -> Span {
        let span = self.call.comm.kernel().payloads.allocate(len, content, exchange);
        self.buffers[usize::from(self.buffers[0] != BufferId::UNTRACKED)] = span.buffer;
        self.memory += len;
        span
    }

    fn blank(&mut self, len: Bytes) -> Span {
        self.allocate(len, Content::UNWRITTEN, None)
    }

    fn fill_buffers(&mut self, stamp: Stamp) {
        use Collective::*;
        (self.call.send, self.call.recv) = match self.call.collective {
            Barrier => self.barrier_buffers(stamp),
            Bcast => self.bcast_buffers(stamp),
            Allgather | Allgatherv => self.gather_buffers(stamp, true),
            Gather => self.gather_buffers(stamp, self.call.is_root()),
            Gatherv => self.gatherv_buffers(stamp),
            Scatter => self.scatter_buffers(Content::of_root(stamp, self.call.root, Bytes::ZERO), None),
            Scatterv => {
                let nothing = Layout::even(self.call.ranks(), Bytes::ZERO);
                let exchange = self.exchange_of_root(stamp, self.call.layout.clone(), nothing);
                self.scatter_buffers(Content::plain(Kind::Outgoing), exchange)
            }
            Alltoall | Alltoallv | Alltoallw => self.alltoall_buffers(stamp),
            Allreduce | Exscan | Reduce | ReduceScatter | ReduceScatterBlock | Scan => {
                self.reduction_buffers(stamp)
            }
        };
        let comm = &self.call.comm;
        memory::hold(&mut comm.kernel(), comm.world_rank(), MemoryCause::Buffers, self.memory);
        if self.call.chosen.as_ref().is_some_and(|chosen| !chosen.entry.is_built_in()) {
            comm.audit_algorithm(self.constant_buffer(), self.call.recv);
        }
    }

    /// The send buffer, unless the call works in it. In a scatter in place, the root's result is a part of it.
    fn constant_buffer(&self) -> Option<BufferId> {
        let Call { send, recv, .. } = self.call;
        let only_gives = match self.call.collective {
            Collective::Scatter | Collective::Scatterv => true,
            Collective::Reduce => !self.call.is_root(),
            _ => false,
        };
        Some(send.buffer)
            .filter(|&buffer| buffer != BufferId::UNTRACKED && (only_gives || buffer != recv.buffer))
    }

    fn barrier_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let comm = &self.call.comm;
        let span = comm.kernel().payloads.add_dependency_set(DependencySet::of_itself(
            comm.rank(),
            comm.size(),
            stamp,
        ));
        (self.buffers[0], self.call.comm.dependencies) = (span.buffer, span.buffer);
        (span, span)
    }

    fn bcast_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let given = Content::of_root(stamp, self.call.root, Bytes::ZERO);
        let content = if self.call.is_root() { given } else { Content::UNWRITTEN };
        let vector = self.allocate(self.call.size(), content, None);
        (vector, vector)
    }

    fn gather_buffers(&mut self, stamp: Stamp, gets_all: bool) -> (Span, Span) {
        let mine = Content::moved(stamp, self.call.layout.offset(self.call.comm.rank()));
        let recv = gets_all.then(|| self.blank(self.call.layout.total()));
        self.give_block(mine, recv)
    }

    /// The buffers of a rank whose block holds `mine`, and that may get all blocks in `recv`.
    fn give_block(&mut self, mine: Content, recv: Option<Span>) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        let Some(recv) = recv.filter(|_| self.call.in_place) else {
            return (self.allocate(layout.size(me), mine, None), recv.unwrap_or(Span::EMPTY));
        };
        let send = recv.block(&layout, me);
        let written = self.call.comm.kernel().payloads.write(send, &collsim_payloads::Payload::Uniform(mine));
        written.expect("a rank's block lies in its buffer");
        (send, recv)
    }

    /// Only the root of a gatherv or scatterv knows where the blocks lie. So they are known by their sender and their
    /// receiver, as in an alltoall.
    fn exchange_of_root(&self, stamp: Stamp, sends: Layout, receives: Layout) -> Option<Rc<Exchange>> {
        self.call.is_root().then(|| Rc::new(Exchange { rank: self.call.root, stamp, sends, receives }))
    }

    fn gatherv_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        let exchange =
            self.exchange_of_root(stamp, Layout::even(layout.blocks(), Bytes::ZERO), layout.clone());
        let recv = exchange.map(|exchange| self.allocate(layout.total(), Content::UNWRITTEN, Some(exchange)));
        self.give_block(Exchange::block(stamp, me, self.call.root), recv)
    }

    fn scatter_buffers(&mut self, content: Content, exchange: Option<Rc<Exchange>>) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        if !self.call.is_root() {
            return (Span::EMPTY, self.blank(layout.size(me)));
        }
        let send = self.allocate(layout.total(), content, exchange);
        (send, if self.call.in_place { send.block(&layout, me) } else { self.blank(layout.size(me)) })
    }

    fn alltoall_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let (sends, receives) = (self.call.layout.clone(), self.call.recv_layout.clone());
        let exchange = Rc::new(Exchange { rank: self.call.comm.rank(), stamp, sends, receives });
        let send =
            self.allocate(exchange.sends.total(), Content::plain(Kind::Outgoing), Some(exchange.clone()));
        if self.call.in_place {
            return (send, send);
        }
        (send, self.allocate(exchange.receives.total(), Content::UNWRITTEN, Some(exchange)))
    }

    fn reduction_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let Call { comm, problem, .. } = &self.call;
        let mine = Content::reduced(stamp, Bytes::ZERO, comm.rank(), 1, comm.size(), problem.commutative);
        let (given, result) = match problem.collective {
            Collective::ReduceScatter | Collective::ReduceScatterBlock => {
                (problem.layout.total(), problem.layout.size(comm.rank()))
            }
            Collective::Reduce if !self.call.is_root() => (problem.size(), Bytes::ZERO),
            Collective::Exscan if comm.rank() == 0 => (problem.size(), Bytes::ZERO),
            _ => (problem.size(), problem.size()),
        };
        let send = self.allocate(given, mine, None);
        (send, if self.call.in_place { send.take(result) } else { self.blank(result) })
    }
}

impl Drop for Invocation {
    fn drop(&mut self) {
        if self.call.chosen.is_none() {
            return;
        }
        let comm = &self.call.comm;
        let mut kernel = comm.kernel();
        for buffer in self.buffers.into_iter().filter(|&buffer| buffer != BufferId::UNTRACKED) {
            comm.runtime.free(&mut kernel, comm.world_rank(), buffer);
        }
        memory::release(&mut kernel, comm.world_rank(), MemoryCause::Buffers, self.memory);
    }
}
