//! Makes and frees a window, and holds what all calls on it share.

use std::{
    cell::{Cell, RefCell, RefMut},
    rc::Rc,
};

use collsim_kernel::{
    FailureKind, RequestId, failure, memory,
    protocol::{self, Agent},
};
use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, ErrorClass, Finding, MemoryCause};

use super::{
    Asserts, Component, Error, Result,
    awaited::Awaited,
    component::Profile,
    conflicts::Scope,
    message::Message,
    state::{Member, Reply, Shared, Windows},
};
use crate::{
    Comm, Problem, Request,
    comm::{Communicator, Context, Group},
};

/// What a library keeps beside a window's memory: 32 post slots, and eight counters and locks.
const STATE: Bytes = Bytes((32 + 8) * 8);

/// One rank's handle on a window. Peers are positions in the communicator that it was made on.
#[derive(Clone)]
pub struct Window {
    pub(super) shared: Rc<Shared>,
    pub(super) comm: Comm,
}

impl Windows {
    fn join(&self, comm: &Comm) -> Rc<Shared> {
        let (key, mut forming) = (comm.shared.key(), self.forming.borrow_mut());
        let (number, joined) = forming.remove(&key).unwrap_or_else(|| (self.make(comm), 0));
        if joined + 1 < comm.size() {
            forming.insert(key, (number, joined + 1));
        }
        self.alive.borrow()[&number].clone()
    }

    fn make(&self, comm: &Comm) -> u32 {
        let (runtime, number) = (&comm.runtime, self.made.replace(self.made.get() + 1));
        comm.kernel().nodes.let_nics_answer();
        let (wish, one_node) = (runtime.one_sided, comm.nodes() == 1);
        let id = Context::IDS - 1 - number % (Context::IDS / 2);
        let group = Group::new(comm.shared.group.members().collect());
        let shared = Shared {
            number,
            everyone: group.members().map(u32::from).collect(),
            communicator: Communicator::new(comm.shared.cluster.clone(), id, group),
            profile: Profile::choose(wish, &comm.kernel(), one_node),
            members: (0..comm.size()).map(|_| RefCell::default()).collect(),
            fences: RefCell::default(),
            checks_conflicts: Cell::new(true),
            order: self.order.clone(),
            joined: Cell::default(),
            sites: comm.runtime.source.get().filter(|source| source.has_sites()).cloned(),
            freed: Cell::new(0),
            idle_spins: Cell::new(0),
            payloads: RefCell::default(),
            in_order: RefCell::default(),
        };
        self.alive.borrow_mut().insert(number, Rc::new(shared));
        number
    }
}

impl Comm {
    /// `MPI_Win_allocate`. All members call it, each with a size of its own. The memory holds zeros.
    pub async fn win_allocate(&self, size: Bytes) -> Result<Window> {
        self.win_create("MPI_Win_allocate", Some(size), drop).await
    }

    /// The same under the name of any `call` that makes a window. A dynamic one has no size. Other ranks may reach the
    /// window before this returns, so `expose` is told its number before they can.
    pub async fn win_create(
        &self,
        call: &'static str,
        size: Option<Bytes>,
        expose: impl FnOnce(u32),
    ) -> Result<Window> {
        self.enter(call);
        let (is_dynamic, size) = (size.is_none(), size.unwrap_or_default());
        if size > Problem::MOST_DATA {
            let text = format!("a window of {size} is above the limit of {}", Problem::MOST_DATA);
            return self.raise(Err(Error::argument(ErrorClass::NO_MEM, text, "use a smaller window"))).await;
        }
        if let Err(text) = self.take_context_id() {
            // MPICH fails an assertion here, so the error is never returned.
            return self.abort(ErrorClass::INTERN, text).await;
        }
        let shared = self.runtime.windows.join(self);
        let window = Window {
            comm: Comm::new(self.runtime.clone(), shared.communicator.clone(), self.rank()),
            shared,
        };
        window.shared.joined.set(window.shared.order.now());
        window.me().size = size;
        window.me().is_dynamic = is_dynamic;
        expose(window.number());
        // The libraries agree on the window's parameters, and then wait until all have set it up.
        window.collective(Collective::Allreduce, Bytes(8)).await;
        window.barrier().await;
        window.shared.order.hear_up_to(self.world_rank(), window.shared.joined.get());
        if window.shared.profile.component == Component::Sm && self.nodes() > 1 {
            let text = format!("the component sm cannot serve a window on {} nodes", self.nodes());
            let fix = "put the ranks on one node, or choose another one-sided component";
            return self.raise(Err(Error::argument(ErrorClass::WIN, text, fix))).await;
        }
        memory::hold(&mut self.kernel(), self.world_rank(), MemoryCause::Windows, size + STATE);
        Ok(window)
    }
}

impl Window {
    /// `MPI_Win_free`, which waits for all members.
    pub async fn free(&self) -> Result<()> {
        self.enter("MPI_Win_free", |_| Ok(())).await?;
        self.me().freed = true;
        self.barrier().await;
        self.comm.return_context_id();
        let size = self.me().size;
        memory::release(&mut self.comm.kernel(), self.comm.world_rank(), MemoryCause::Windows, size + STATE);
        if self.shared.open_epoch(self.position()).is_none() {
            self.shared.freed.set(self.shared.freed.get() + 1);
        }
        if self.shared.freed.get() == self.shared.size() {
            let windows = &self.comm.runtime.windows;
            windows.alive.borrow_mut().remove(&self.shared.number);
        }
        Ok(())
    }

    /// What tells it from the other windows of the run.
    pub fn number(&self) -> u32 {
        self.shared.number
    }

    pub(super) fn position(&self) -> u32 {
        self.comm.rank()
    }

    /// No borrow may last over an `await`, nor over the sending of an operation.
    pub(super) fn me(&self) -> RefMut<'_, Member> {
        self.shared.member(self.position())
    }

    pub(super) fn agent(&self, peer: u32) -> Agent {
        self.shared.agent(&self.comm.kernel(), self.position(), peer)
    }

    /// Begins a call: catches up with the other ranks, and raises the error of `check`, if it has one.
    pub(super) async fn enter<T>(
        &self,
        call: &'static str,
        check: impl FnOnce(&mut Member) -> Result<T>,
    ) -> Result<T> {
        let me = self.comm.world_rank();
        self.shared.order.go_on(me, self.comm.kernel().scheduler.activity(me).call);
        self.comm.enter(call);
        self.catch_up().await;
        let checked = match &mut *self.me() {
            Member { freed: true, .. } => Err(Error::argument(
                ErrorClass::WIN,
                "the window has been freed",
                "free it after its last use",
            )),
            member => {
                member.call = call;
                check(member)
            }
        };
        self.comm.raise(checked).await
    }

    async fn catch_up(&self) {
        protocol::progress(&mut self.comm.kernel(), self.comm.world_rank());
        self.comm.sleep_until(self.comm.now()).await;
    }

    pub(super) fn check_peer(&self, position: u32) -> Result<()> {
        if position < self.shared.size() {
            return Ok(());
        }
        let text = format!("there is no rank {position} in a window of {}", self.shared.size());
        Err(Error::argument(ErrorClass::RANK, text, "name a rank from 0 to the size less one"))
    }

    pub(super) fn barrier(&self) -> impl Future<Output = ()> {
        self.collective(Collective::Barrier, Bytes::ZERO)
    }

    fn collective(&self, collective: Collective, size: Bytes) -> impl Future<Output = ()> {
        let problem = Problem::new(collective, Layout::even(self.comm.size(), size));
        Box::pin(self.comm.hidden_collective(problem, None))
    }

    /// Waits inside MPI until `is_met`, which only the window's messages can bring about.
    pub(super) async fn until(&self, awaited: Awaited, is_met: impl Fn(&Member) -> bool) {
        self.catch_up().await;
        if is_met(&self.me()) {
            return;
        }
        while !is_met(&self.me()) {
            let request = self.open_wait(awaited);
            self.me().waiter = Some(request);
            self.comm.wait(Request::of(request)).await;
        }
        self.comm.make_progress().await;
    }

    /// A request that shows a hang report what is `awaited`.
    pub(super) fn open_wait(&self, awaited: Awaited) -> RequestId {
        let (shared, position) = (self.shared.clone(), self.position());
        let describe = move || shared.describe(position, awaited);
        protocol::open_wait(&mut self.comm.kernel(), self.comm.world_rank(), describe)
    }

    pub(super) fn send(&self, to: u32, message: Message) {
        self.shared.send(&mut self.comm.kernel(), self.position(), to, message);
    }

    /// The id for a request to `target`, which stays open until it is answered.
    pub(super) fn expect_answer(&self, target: u32, reply: Option<Reply>) -> u64 {
        let outstanding = &mut self.me().outstanding;
        outstanding.last_id += 1;
        outstanding.unanswered.insert((target, outstanding.last_id), reply);
        outstanding.last_id
    }

    /// A round trip.
    pub(super) async fn ask(&self, target: u32, request: impl FnOnce(u64) -> Message) -> i64 {
        let reply = Reply::default();
        self.send(target, request(self.expect_answer(target, Some(reply.clone()))));
        self.await_reply(&reply).await
    }

    pub(super) async fn await_reply(&self, reply: &Reply) -> i64 {
        self.until(Awaited::Answers, |_| reply.get().is_some()).await;
        reply.get().expect("the reply has come")
    }

    /// Warns of a promise that the program has broken.
    pub(super) fn warn_of_assertion(&self, flag: Asserts, but: impl FnOnce() -> String) {
        self.shared.warn_of_assertion(&mut self.comm.kernel(), self.position(), flag, but);
    }

    /// Takes in what a fence or a post asserts about this rank's own memory.
    pub(super) fn begin_exposure(&self, asserts: Asserts, epoch: Scope) {
        self.me().forbids_puts = asserts.has(Asserts::NO_PUT).then_some(epoch);
        if std::mem::take(&mut self.me().stored) && asserts.has(Asserts::NO_STORE) {
            self.warn_of_assertion(Asserts::NO_STORE, || "it has stored into its window".to_owned());
        }
    }
}

pub(super) fn check_asserts(given: Asserts, allowed: Asserts) -> Result<()> {
    match given.without(allowed) {
        Asserts::NONE => Ok(()),
        alien => Err(Error::argument(
            ErrorClass::ASSERT,
            format!("this call takes {allowed}, but not {alien}"),
            "leave that assertion out",
        )),
    }
}

impl Comm {
    /// Passes `result` through this rank's error handler.
    pub(crate) async fn raise<T>(&self, result: Result<T>) -> Result<T> {
        match result {
            Err(error) if !self.errors_return() => error.abort(self).await,
            result => result,
        }
    }
}

impl Error {
    /// Ends the job, whatever the rank has asked for.
    pub(crate) fn abort<T>(self, comm: &Comm) -> std::future::Pending<T> {
        let (me, mut kernel) = (comm.world_rank(), comm.kernel());
        let text = format!("rank {me} is in {}, and {}", kernel.scheduler.activity(me).call, self.text);
        let cause = Finding::new(self.kind, [me.0].into_iter().collect(), text).fix(self.fix);
        failure::fail(&mut kernel, me, FailureKind::Abort(self.class), self.text, Some(cause));
        std::future::pending()
    }
}
