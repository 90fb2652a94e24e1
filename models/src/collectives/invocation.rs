//! A collective as a program calls it: buffers are filled, an algorithm runs, and the result is checked.

use std::rc::Rc;

use collsim_sim_core::{Bytes, cache::Address};

use super::{Call, Collective, Meetings, Planner, Problem, Steps, planner::Asker, tampering, verify};
use crate::{
    Comm, ErrorClass, Layout, MemoryCause, Request, Span,
    data::{BufferId, Content, Exchange, Kind, Stamp},
    mpi::Context,
};

/// The tag of the first collective. Programs have no negative tags, and -1 is the wildcard.
const FIRST_TAG: i32 = -10;

struct Invocation {
    call: Call,
    planner: Rc<Planner>,
    meetings: Rc<Meetings>,
    /// The program's buffers, which `send` and `recv` lie in. One that it lacks is `UNTRACKED`.
    buffers: [BufferId; 2],
    memory: Bytes,
    sequence: u32,
}

impl Comm {
    /// Runs a collective on buffers of its own, and checks what they hold afterwards. The layout must have a
    /// block for each rank. In an alltoallv every rank is taken to pass the same send counts.
    pub fn collective(&self, problem: Problem) -> impl Future<Output = ()> + use<> {
        self.collective_with(problem, None)
    }

    /// The same, where `recv_layout` may give the blocks that this rank gets in an alltoallv.
    pub fn collective_with(
        &self,
        problem: Problem,
        recv_layout: Option<Layout>,
    ) -> impl Future<Output = ()> + use<> {
        Invocation::complete(Invocation::begin(self, problem, recv_layout, false))
    }

    /// The nonblocking form of [`Self::collective_with`].
    pub fn start_collective(&self, problem: Problem, recv_layout: Option<Layout>) -> Request {
        self.spawn(Invocation::complete(Invocation::begin(self, problem, recv_layout, true)))
    }

    /// A collective that another call of MPI makes for itself, which keeps its name in reports.
    pub(crate) fn hidden_collective(&self, problem: Problem) -> impl Future<Output = ()> + use<> {
        Invocation::complete(Some(Invocation::prepare(self, problem, None, false, false)))
    }
}

impl Invocation {
    /// `None` if a fault makes the rank leave the call out.
    fn begin(comm: &Comm, problem: Problem, recv_layout: Option<Layout>, nonblocking: bool) -> Option<Self> {
        let name = if nonblocking {
            problem.collective.nonblocking_mpi_name()
        } else {
            problem.collective.mpi_name()
        };
        let has_faults = comm.world().faults.is_some();
        if has_faults && comm.world().skips_call(comm.world_rank(), name) {
            return None;
        }
        comm.enter(name);
        Some(Self::prepare(comm, problem, recv_layout, nonblocking, has_faults))
    }

    fn prepare(
        comm: &Comm,
        mut problem: Problem,
        recv_layout: Option<Layout>,
        nonblocking: bool,
        open_to_faults: bool,
    ) -> Self {
        let (id, sequence) = (comm.shared.id, comm.shared.next_sequence(comm.rank()));
        let mut comm = comm.with_tag(FIRST_TAG - problem.collective as i32);
        comm.context = if nonblocking { Context::nonblocking(id, sequence) } else { Context::collective(id) };
        problem.nodes = comm.nodes();
        if open_to_faults {
            tampering::change_arguments(&mut comm, &mut problem);
        }
        let recv_layout = recv_layout.unwrap_or_else(|| match problem.collective {
            Collective::Alltoallv => Layout::even(comm.size(), problem.layout.size(comm.rank())),
            _ => problem.layout.clone(),
        });
        let call = Call { comm, problem, send: Span::EMPTY, recv: Span::EMPTY, recv_layout, chosen: None };
        let mut this = Self {
            planner: call.planner(),
            meetings: Meetings::of(&call.comm),
            call,
            buffers: [BufferId::UNTRACKED; 2],
            memory: Bytes::ZERO,
            sequence,
        };
        if this.arguments_hold() && this.call.choose(&this.planner, Asker::Program) {
            this.fill_buffers();
            if let Some(chosen) = this.call.chosen.as_ref().filter(|_| open_to_faults) {
                let name = this.planner.name_of(chosen.index as u16);
                tampering::apply_defects(&mut this.call, name);
            }
        }
        let Call { comm, problem, chosen, .. } = &this.call;
        let algorithm = chosen.as_ref().map(|chosen| chosen.index as u16);
        comm.world().activities[comm.world_rank()].algorithm = algorithm;
        this.meetings.enter(comm, sequence, problem);
        this
    }

    /// Keeps the invocation in place: an `async fn` would hold it twice, as argument and as local.
    #[expect(clippy::manual_async_fn)]
    fn complete(invocation: Option<Self>) -> impl Future<Output = ()> {
        async move {
            if let Some(all_have_entered) =
                invocation.as_ref().and_then(|this| Meetings::roll_call(&this.call))
            {
                all_have_entered.await;
            }
            if let Some(steps) = invocation.as_ref().and_then(Self::steps) {
                steps.await;
            }
            let Some(this) = &invocation else { return };
            this.call.comm.wait(Request::ENDED).await;
            invocation.iter().for_each(Self::finish);
        }
    }

    fn steps(&self) -> Option<Steps<'_>> {
        let comm = &self.call.comm;
        let steps = self.call.chosen.is_some().then(|| self.call.steps(&self.planner))?;
        comm.world().ranks[comm.world_rank()].algorithm_state = Address::of(&*steps);
        Some(steps)
    }

    fn finish(&self) {
        if self.call.chosen.is_some() {
            verify::check(&self.call, self.stamp());
        }
        self.meetings.leave(&self.call.comm, self.sequence);
    }

    fn stamp(&self) -> Stamp {
        Stamp(self.sequence as u16)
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

    fn allocate(&mut self, len: Bytes, content: Content, exchange: Option<Rc<Exchange>>) -> Span {
        let span = self.call.comm.world().buffers.allocate(len, content, exchange);
        self.buffers[usize::from(self.buffers[0] != BufferId::UNTRACKED)] = span.buffer;
        self.memory += len;
        span
    }

    fn blank(&mut self, len: Bytes) -> Span {
        self.allocate(len, Content::UNWRITTEN, None)
    }

    fn fill_buffers(&mut self) {
        use Collective::*;
        (self.call.send, self.call.recv) = match self.call.collective {
            Barrier => self.barrier_buffers(),
            Bcast => self.bcast_buffers(),
            Allgather | Allgatherv => self.gather_buffers(true),
            Gather | Gatherv => self.gather_buffers(self.call.is_root()),
            Scatter | Scatterv => self.scatter_buffers(),
            Alltoall | Alltoallv => self.alltoall_buffers(),
            Allreduce | Reduce | ReduceScatter | Scan => self.reduction_buffers(),
        };
        let comm = &self.call.comm;
        comm.world().hold_memory(comm.world_rank(), MemoryCause::Buffers, self.memory);
    }

    fn barrier_buffers(&mut self) -> (Span, Span) {
        let comm = &self.call.comm;
        let mark = verify::witness_bit(comm.rank(), comm.size());
        let span = comm.world().buffers.hearsay(Content {
            mark,
            stamp: self.stamp(),
            ..Content::plain(Kind::Heard)
        });
        (self.buffers[0], self.call.comm.hearsay) = (span.buffer, span.buffer);
        (span, span)
    }

    fn bcast_buffers(&mut self) -> (Span, Span) {
        let content =
            if self.call.is_root() { Content::moved(self.stamp(), Bytes::ZERO) } else { Content::UNWRITTEN };
        let vector = self.allocate(self.call.size(), content, None);
        (vector, vector)
    }

    fn gather_buffers(&mut self, gets_all: bool) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        let mine = Content::moved(self.stamp(), layout.offset(me));
        let recv = if gets_all { self.blank(layout.total()) } else { Span::EMPTY };
        if !(gets_all && self.call.in_place) {
            return (self.allocate(layout.size(me), mine, None), recv);
        }
        let send = recv.block(&layout, me);
        let written = self.call.comm.world().buffers.write(send, &crate::data::Payload::Uniform(mine));
        written.expect("a rank's block lies in its buffer");
        (send, recv)
    }

    fn scatter_buffers(&mut self) -> (Span, Span) {
        let (layout, me) = (self.call.layout.clone(), self.call.comm.rank());
        if !self.call.is_root() {
            return (Span::EMPTY, self.blank(layout.size(me)));
        }
        let send = self.allocate(layout.total(), Content::moved(self.stamp(), Bytes::ZERO), None);
        (send, if self.call.in_place { send.block(&layout, me) } else { self.blank(layout.size(me)) })
    }

    fn alltoall_buffers(&mut self) -> (Span, Span) {
        let (sends, receives) = (self.call.layout.clone(), self.call.recv_layout.clone());
        let exchange =
            Rc::new(Exchange { rank: self.call.comm.rank(), stamp: self.stamp(), sends, receives });
        let send =
            self.allocate(exchange.sends.total(), Content::plain(Kind::Outgoing), Some(exchange.clone()));
        if self.call.in_place {
            return (send, send);
        }
        (send, self.allocate(exchange.receives.total(), Content::UNWRITTEN, Some(exchange)))
    }

    fn reduction_buffers(&mut self) -> (Span, Span) {
        let Call { comm, problem, .. } = &self.call;
        let mine =
            Content::reduced(self.stamp(), Bytes::ZERO, comm.rank(), 1, comm.size(), problem.commutative);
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
        let comm = &self.call.comm;
        let mut world = comm.world();
        for buffer in self.buffers.into_iter().filter(|&buffer| buffer != BufferId::UNTRACKED) {
            world.buffers.free(buffer);
        }
        world.release_memory(comm.world_rank(), MemoryCause::Buffers, self.memory);
    }
}
