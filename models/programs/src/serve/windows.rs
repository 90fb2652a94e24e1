//! Serves the calls on windows. The simulation keeps their epochs and locks, and each rank's process its memory.

use std::rc::Rc;

use collsim_mpi::rma::{self, Asserts, Effect, LockKind, Payload, Started, Window};
use collsim_protocol::{self as protocol, Access, Action, Answer, Operator, Order, Stretch, WindowCall};
use collsim_sim_core::Bytes;

use super::{
    Session,
    ending::Ending,
    peer::Target,
    session::{Open, Purpose, State, Subject},
    spin::{Fetch, Move, integer},
};
use crate::working_set::Region;

/// The buffer of a smaller get makes no difference to the cache, and a program may have very many of those open.
const LEAST_HELD: Bytes = Bytes::kib(4);

fn asserts_of(given: protocol::Asserts) -> Asserts {
    let flags = [
        (given.no_check, Asserts::NO_CHECK),
        (given.no_store, Asserts::NO_STORE),
        (given.no_put, Asserts::NO_PUT),
        (given.no_precede, Asserts::NO_PRECEDE),
        (given.no_succeed, Asserts::NO_SUCCEED),
    ];
    flags.into_iter().filter(|flag| flag.0).fold(Asserts::NONE, |all, flag| all | flag.1)
}

fn effect_of(action: &Action, fetches: bool) -> Effect {
    match action {
        Action::Put => Effect::Write,
        Action::Get => Effect::Read,
        Action::Accumulate { .. } if !fetches => Effect::Combine,
        Action::Accumulate { operator: Operator::NoOp, .. } => Effect::ReadAtomically,
        Action::Accumulate { .. } => Effect::ReadAndCombine,
        Action::CompareAndSwap => Effect::Swap,
    }
}

pub(super) fn lock_kind(is_exclusive: bool) -> LockKind {
    if is_exclusive { LockKind::Exclusive } else { LockKind::Shared }
}

impl Session {
    pub(super) async fn use_window(&mut self, number: u32, call: WindowCall) -> Result<(), Ending> {
        if matches!(
            call,
            WindowCall::Create { .. } | WindowCall::Fence { .. } | WindowCall::Complete | WindowCall::Wait
        ) {
            self.peer.borrow_mut().process.note_progress();
        }
        let before = self.world.errors_return();
        self.world.set_errors_return(self.errors_return);
        let result = match (self.windows.get(&number).cloned(), call) {
            (None, WindowCall::Create { comm, size, unit }) => {
                let comm = self.communicators.get(comm).ok_or_else(|| self.peer.borrow().nonsense())?;
                self.run.recording.borrow_mut().omits_windows = true;
                // The ranks of a shared window have exchanged addresses in this call.
                self.visit.iter_mut().for_each(|visit| visit.bytes = Bytes(size.unwrap_or(0)));
                let target = Target { peer: Rc::downgrade(&self.peer), window: number, unit };
                let expose = |shared| _ = self.targets.borrow_mut().insert((shared, comm.rank()), target);
                let window = comm.win_create(self.site.function, size.map(Bytes), expose).await;
                window.map(|window| _ = self.windows.insert(number, window))
            }
            (Some(_), call) if self.spin.as_ref().is_some_and(|spin| spin.is_idle) => {
                self.skip(&call);
                Ok(())
            }
            (Some(window), call) => self.call_on(number, &window, call).await,
            (None, _) => return Err(self.peer.borrow().nonsense()),
        };
        self.world.set_errors_return(before);
        if let Err(rma::Error { class, text, .. }) = result {
            self.spin = None;
            self.reply.answer = Answer::Failed { error: protocol::Error { class: class.0.into(), text } };
        }
        self.end_move().await;
        Ok(())
    }

    /// What `call` would be in a spin, if it can be in one.
    pub(super) fn move_of(&self, number: u32, call: &WindowCall) -> Option<Move> {
        use WindowCall::{Flush, Lock, LockAll, Sync, Unlock};
        match call {
            WindowCall::Access { target, displacement, access, callback: Some(_), request: None, .. } => {
                let (_, offset) = self.locate(self.windows.get(&number)?, *target, *displacement);
                Fetch::of(number, *target, offset, access).map(Move::Fetch)
            }
            Lock { .. } | LockAll { .. } | Unlock { .. } | Flush { .. } | Sync => {
                Some(Move::Call(call.clone()))
            }
            _ => None,
        }
    }

    /// Answers a call of a round that is not sent.
    fn skip(&self, call: &WindowCall) {
        if let (Some(spin), &WindowCall::Access { callback: Some(callback), .. }) = (&self.spin, call) {
            let left = spin.fetch().map(|fetch| fetch.bytes_of(spin.finding())).unwrap_or_default();
            self.peer
                .borrow_mut()
                .access(&Order::Combine { callback, left, right: Vec::new() }, self.clock());
        }
    }

    /// The member at `position`, if there is one, and the offset that `displacement` stands for there.
    fn locate(&self, window: &Window, position: u32, displacement: i64) -> (Option<Target>, i64) {
        let target = self.targets.borrow().get(&(window.number(), position)).cloned();
        let unit = target.as_ref().map_or(1, |target| target.unit.into());
        (target, displacement.saturating_mul(unit))
    }

    async fn call_on(&mut self, number: u32, window: &Window, call: WindowCall) -> rma::Result<()> {
        use WindowCall::{Complete, Fence, Flush, Unlock};
        let completes = matches!(call, Fence { .. } | Complete | Unlock { .. } | Flush { .. });
        match call {
            WindowCall::Create { .. } => {}
            WindowCall::Free => {
                window.free().await?;
                self.windows.remove(&number);
            }
            WindowCall::Fence { asserts } => window.fence(asserts_of(asserts)).await?,
            WindowCall::Post { group, asserts } => window.post(&group, asserts_of(asserts)).await?,
            WindowCall::Start { group, asserts } => window.start(&group, asserts_of(asserts)).await?,
            WindowCall::Complete => window.complete().await?,
            WindowCall::Wait => window.wait().await?,
            WindowCall::Test => {
                let look = |_: &Self| (!window.is_exposed()).then_some(());
                if self.poll(Subject::Exposure(number), true, look).await.is_some() && window.test().await? {
                    self.reply.answer = Answer::Found { status: protocol::Status::default() };
                }
            }
            WindowCall::Lock { target, is_exclusive, asserts } => {
                window.lock(target, lock_kind(is_exclusive), asserts_of(asserts)).await?;
            }
            WindowCall::LockAll { asserts } => window.lock_all(asserts_of(asserts)).await?,
            WindowCall::Unlock { target: Some(target) } => window.unlock(target).await?,
            WindowCall::Unlock { target: None } => window.unlock_all().await?,
            WindowCall::Flush { target, is_local } => {
                let began = self.world.now();
                match (target, is_local) {
                    (Some(target), false) => window.flush(target).await?,
                    (Some(target), true) => window.flush_local(target).await?,
                    (None, false) => window.flush_all().await?,
                    (None, true) => window.flush_local_all().await?,
                }
                // Programs also flush in a loop, just to make progress.
                if self.world.now() == began {
                    self.world.make_progress().await;
                }
            }
            WindowCall::Sync => {
                window.note_unseen_store();
                self.world.make_progress().await;
            }
            WindowCall::SeeStore => self.world.see_store().await,
            WindowCall::Stored { stretches } => {
                window.note_unseen_store();
                ranges_of(stretches).for_each(|range| window.note_store(range));
            }
            WindowCall::Operand { stretches } => {
                ranges_of(stretches).for_each(|range| window.note_origin_buffer(range))
            }
            WindowCall::Access { target, displacement, origin, access, callback, request } => {
                let len =
                    access.stretches.iter().fold(Bytes::ZERO, |sum, stretch| sum + Bytes(stretch.length));
                let memory = self.working_set.read(Region { address: origin, len });
                let started = self.access((number, window), (target, displacement), access, callback).await?;
                if let Some(request) = request {
                    // Unlike a message, an access is no progress to the watchdog, since a loop of gets may be endless.
                    let state =
                        State::Running(window.request_of(&started), Purpose::Access(window.clone(), started));
                    self.open
                        .insert(request, Open { site: self.site, bytes: len, state, memory: Some(memory) });
                } else if callback.is_some() && len >= LEAST_HELD {
                    self.fetching.push(memory);
                }
            }
        }
        if completes {
            self.fetching.clear();
        }
        Ok(())
    }

    async fn access(
        &mut self,
        (number, window): (u32, &Window),
        (position, displacement): (u32, i64),
        mut access: Access,
        callback: Option<u32>,
    ) -> rma::Result<Started> {
        const FAR_AWAY: u64 = 1 << 60;
        let (target, offset) = self.locate(window, position, displacement);
        let ranges = access.stretches.iter().filter(|stretch| stretch.length > 0).map(|stretch| {
            let start =
                u64::try_from(offset.saturating_add(stretch.offset)).unwrap_or(FAR_AWAY).min(FAR_AWAY);
            Bytes(start)..Bytes(start + stretch.length.min(1 << 40))
        });
        let (ranges, fetches): (Vec<_>, _) = (ranges.collect(), callback.is_some());
        self.count_bytes(ranges.iter().map(|range| range.end - range.start).sum());
        let fetch = Fetch::of(number, position, offset, &access).filter(|_| fetches);
        let (effect, origin, now) =
            (effect_of(&access.action, fetches), Rc::downgrade(&self.peer), self.clock());
        // The result goes to the origin's process at once. Here the results of a long epoch would pile up.
        let arrive = Box::new(move |is_corrupted| {
            access.data.iter_mut().take(1).for_each(|byte| *byte ^= u8::from(is_corrupted));
            let Some((Target { window, peer, .. }, origin)) = target.zip(origin.upgrade()) else {
                return false;
            };
            let order = Order::Access { window, offset, access, fetches };
            let left = peer.upgrade().map(|peer| peer.borrow_mut().access(&order, now)).unwrap_or_default();
            origin.borrow_mut().note_fetched(&left);
            let is_kept = fetch.is_some_and(|fetch| fetch.keeps(integer(&left)));
            if let Some(callback) = callback {
                origin.borrow_mut().access(&Order::Combine { callback, left, right: Vec::new() }, now);
            }
            !is_kept
        });
        window.transfer(position, Payload { call: self.site.function, effect, ranges, arrive }).await
    }
}

fn ranges_of(stretches: Vec<Stretch>) -> impl Iterator<Item = std::ops::Range<Bytes>> {
    let range = |Stretch { offset, length }| {
        Bytes(offset.unsigned_abs())..Bytes(offset.unsigned_abs().saturating_add(length))
    };
    stretches.into_iter().filter(|stretch| stretch.length > 0).map(range)
}
