//! A collective as a program calls it: buffers are filled, an algorithm runs, and the result is checked.

use std::rc::Rc;

use collsim_sim_core::{Bytes, Task, cache::Address};

use super::{Call, Collective, Meeting, Meetings, Problem, Steps, planner::Asker, tampering, verify};
use crate::{
    Comm, ErrorClass, Layout, MemoryCause, Request, Span,
    data::{BufferId, Content, Exchange, Hearsay, Kind, Stamp},
    mpi::Context,
};

/// The tag of the first collective. Programs have no negative tags, and -1 is the wildcard.
const FIRST_TAG: i32 = -10;

/// With the steps that it awaits, it fills three cache lines.
struct Invocation {
    call: Call,
    /// `None` if a fault has made the rank leave the call out.
    meeting: Option<Rc<Meeting>>,
    /// The program's buffers, which `send` and `recv` lie in. One that it lacks is `UNTRACKED`.
    buffers: [BufferId; 2],
    memory: Bytes,
}

impl Comm {
    /// Runs a collective on buffers of its own, and checks what they hold afterwards. The layout must have a
    /// block for each rank. In an alltoallv every rank is taken to pass the same send counts.
    pub fn collective(&self, problem: Problem) -> impl Future<Output = ()> + use<> {
        self.collective_with(problem, None)
    }

    /// The same, where `recv_layout` may give the blocks that this rank gets in an alltoallv.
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
    pub(crate) fn hidden_collective(&self, problem: Problem) -> impl Future<Output = ()> + use<> {
        let mut invocation = Invocation::new(self, problem);
        invocation.prepare(None, false, false);
        invocation.complete::<true>()
    }
}

impl Invocation {
    #[inline(always)]
    fn new(comm: &Comm, problem: Problem) -> Self {
        let comm = comm.with_tag(FIRST_TAG - problem.collective as i32);
        let (send, recv, recv_layout) = (Span::EMPTY, Span::EMPTY, Layout::even(0, Bytes::ZERO));
        let call = Call { comm, problem, send, recv, recv_layout, chosen: None };
        Self { call, meeting: None, buffers: [BufferId::UNTRACKED; 2], memory: Bytes::ZERO }
    }

    /// A call that the program makes.
    #[inline(never)]
    fn begin(&mut self, recv_layout: Option<Layout>, nonblocking: bool) {
        let (collective, me) = (self.call.collective, self.call.comm.world_rank());
        let name = if nonblocking { collective.nonblocking_mpi_name() } else { collective.mpi_name() };
        let mut world = self.call.comm.world();
        let has_faults = world.faults.is_some();
        if has_faults && world.skips_call(me, name) {
            return;
        }
        world.enter_call(me, name);
        drop(world);
        self.prepare(recv_layout, nonblocking, has_faults);
    }

    #[inline(always)]
    fn prepare(&mut self, recv_layout: Option<Layout>, nonblocking: bool, open_to_faults: bool) {
        let Call { comm, problem, .. } = &mut self.call;
        let (id, sequence) = (comm.shared.id, comm.shared.next_sequence(comm.rank()));
        comm.context = if nonblocking { Context::nonblocking(id, sequence) } else { Context::collective(id) };
        problem.nodes = comm.nodes();
        if open_to_faults {
            tampering::change_arguments(comm, problem);
        }
        self.call.recv_layout = recv_layout.unwrap_or_else(|| match problem.collective {
            Collective::Alltoallv => Layout::even(comm.size(), problem.layout.size(comm.rank())),
            _ => problem.layout.clone(),
        });
        self.meeting = Meetings::follow_precedent(&mut self.call, sequence);
        match self.meeting {
            Some(_) => self.fill_buffers(Stamp::of_call(sequence)),
            None => self.prepare_alone(sequence, open_to_faults),
        }
    }

    #[inline(never)]
    fn prepare_alone(&mut self, sequence: u32, open_to_faults: bool) {
        if self.arguments_hold() && self.call.choose(Asker::Program) {
            self.fill_buffers(Stamp::of_call(sequence));
            if open_to_faults {
                tampering::apply_defects(&mut self.call);
            }
        }
        let Call { comm, chosen, .. } = &self.call;
        comm.world().ranks[comm.world_rank()].activity.algorithm = chosen.as_ref().map(|chosen| chosen.index);
        self.meeting = Some(Meetings::enter(&self.call, sequence));
    }

    /// Keeps the invocation in place: an `async fn` would hold it twice, as argument and as local.
    #[expect(clippy::manual_async_fn)]
    #[inline(always)]
    fn complete<const HAS_BEGUN: bool>(mut self) -> impl Future<Output = ()> {
        async move {
            if !HAS_BEGUN {
                self.begin(None, false);
            }
            if self.meeting.is_some() {
                self.steps().await;
                self.call.comm.wait(Request::ENDED).await;
                self.finish();
            }
        }
    }

    #[inline(never)]
    fn steps(&self) -> Steps<'_> {
        let call = &self.call;
        if call.comm.world().unbuffered && call.collective != Collective::Barrier {
            return Box::pin(async {
                Meetings::roll_call(&call.comm).await;
                call.steps().await;
            });
        }
        let steps = call.steps();
        call.comm.world().ranks[call.comm.world_rank()].algorithm_state = Address::of(&*steps);
        steps
    }

    #[inline(never)]
    fn finish(&self) {
        let Some(meeting) = &self.meeting else { return };
        if self.call.chosen.is_some() {
            verify::check(&self.call, Stamp::of_call(meeting.sequence));
        }
        meeting.leave(&self.call.comm);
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
        } else if problem.in_place
            && problem.collective == Collective::Alltoallv
            && problem.layout != *recv_layout
        {
            (ErrorClass::ARG, "in place, a rank must get from each peer as much as it sends there".to_owned())
        } else {
            return true;
        };
        comm.world().abort(comm.world_rank(), class, text);
        false
    }

    #[inline(always)]
    fn allocate(&mut self, len: Bytes, content: Content, exchange: Option<Rc<Exchange>>) -> Span {
        let span = self.call.comm.world().buffers.allocate(len, content, exchange);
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
            Gather | Gatherv => self.gather_buffers(stamp, self.call.is_root()),
            Scatter | Scatterv => self.scatter_buffers(stamp),
            Alltoall | Alltoallv => self.alltoall_buffers(stamp),
            Allreduce | Reduce | ReduceScatter | Scan => self.reduction_buffers(stamp),
        };
        let comm = &self.call.comm;
        comm.world().hold_memory(comm.world_rank(), MemoryCause::Buffers, self.memory);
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
        let span = comm.world().buffers.hearsay(Hearsay::of_itself(comm.rank(), comm.size(), stamp));
        (self.buffers[0], self.call.comm.hearsay) = (span.buffer, span.buffer);
        (span, span)
    }

    fn bcast_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let content =
            if self.call.is_root() { Content::moved(stamp, Bytes::ZERO) } else { Content::UNWRITTEN };
        let vector = self.allocate(self.call.size(), content, None);
        (vector, vector)
    }

    fn gather_buffers(&mut self, stamp: Stamp, gets_all: bool) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        let mine = Content::moved(stamp, layout.offset(me));
        let recv = if gets_all { self.blank(layout.total()) } else { Span::EMPTY };
        if !(gets_all && self.call.in_place) {
            return (self.allocate(layout.size(me), mine, None), recv);
        }
        let send = recv.block(&layout, me);
        let written = self.call.comm.world().buffers.write(send, &crate::data::Payload::Uniform(mine));
        written.expect("a rank's block lies in its buffer");
        (send, recv)
    }

    fn scatter_buffers(&mut self, stamp: Stamp) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        if !self.call.is_root() {
            return (Span::EMPTY, self.blank(layout.size(me)));
        }
        let send = self.allocate(layout.total(), Content::moved(stamp, Bytes::ZERO), None);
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
            Collective::ReduceScatter => (problem.layout.total(), problem.layout.size(comm.rank())),
            Collective::Reduce if !self.call.is_root() => (problem.size(), Bytes::ZERO),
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
        let mut world = comm.world();
        for buffer in self.buffers.into_iter().filter(|&buffer| buffer != BufferId::UNTRACKED) {
            comm.shared.runtime.free(&mut world, comm.world_rank(), buffer);
        }
        world.release_memory(comm.world_rank(), MemoryCause::Buffers, self.memory);
    }
}
