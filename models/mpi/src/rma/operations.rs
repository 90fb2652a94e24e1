//! Implements put, get and the atomics, and a rank's loads and stores in its own window.

use std::{future::poll_fn, ops::Range};

use collsim_kernel::{
    CallAt,
    protocol::Agent,
    shared_memory::{self, LocalWork},
};
use collsim_sim_core::Bytes;
use collsim_spec::ErrorClass;

use super::{
    Error, Op, Payload, Place, Result, Window,
    awaited::Awaited,
    conflicts::{MemoryAccess, Use},
    message::Message,
    state::{AccessEpoch, Member, Reply},
    transfer::{Action, INTEGER, Transfer},
};
use crate::Request;

/// An integer that an operation brings back. [`Window::value_of`] gives it.
#[derive(Clone, Debug)]
pub struct Fetched {
    target: u32,
    reply: Reply,
}

/// An operation with real bytes that has begun.
#[derive(Debug)]
pub struct Started {
    target: u32,
    id: u64,
    fetches: bool,
}

impl Window {
    /// `MPI_Put`. The bytes are zeros, apart from `value` at their start.
    pub async fn put(&self, at: Place, bytes: Bytes, value: Option<i64>) -> Result<()> {
        self.issue(at, bytes, Action::Put(value.unwrap_or(0)), None, None).await.map(drop)
    }

    /// `MPI_Get`.
    pub async fn get(&self, at: Place, bytes: Bytes) -> Result<Fetched> {
        self.fetch(at, bytes, Action::Get).await
    }

    /// `MPI_Accumulate`. All of `bytes` take time, and the integer at their start changes.
    pub async fn accumulate(&self, at: Place, bytes: Bytes, op: Op, operand: i64) -> Result<()> {
        self.issue(at, bytes, Action::Accumulate(op, operand), None, None).await.map(drop)
    }

    /// `MPI_Fetch_and_op` on an integer of 8 bytes.
    pub async fn fetch_and_op(&self, at: Place, op: Op, operand: i64) -> Result<Fetched> {
        self.fetch(at, INTEGER, Action::FetchAndOp(op, operand)).await
    }

    /// `MPI_Compare_and_swap` on an integer of 8 bytes.
    pub async fn compare_and_swap(&self, at: Place, expected: i64, new: i64) -> Result<Fetched> {
        self.fetch(at, INTEGER, Action::CompareAndSwap { expected, new }).await
    }

    /// Starts an operation with real bytes.
    pub async fn transfer(&self, target: u32, payload: Payload) -> Result<Started> {
        let action = payload.effect.action();
        let bytes = payload.ranges.iter().map(|range| range.end - range.start).sum();
        let id = self.issue(Place::new(target, Bytes::ZERO), bytes, action, None, Some(payload)).await?;
        Ok(Started { target, id, fetches: action.fetches() })
    }

    /// A request that ends when the buffers of such an operation are free, as that of `MPI_Rput` or `MPI_Rget` does.
    pub fn request_of(&self, &Started { target, id, .. }: &Started) -> Request {
        if !self.me().outstanding.borrowing.contains_key(&(target, id)) {
            return Request::ENDED;
        }
        let request = self.open_wait(Awaited::Answers);
        self.me().outstanding.borrowing.insert((target, id), Some(request));
        Request::of(request)
    }

    /// The program has learnt that this request has ended, so what the operation has read is in its past.
    pub fn note_end(&self, Started { target, fetches, .. }: Started) {
        if fetches {
            self.shared.member(target).log.retire_reads(self.position());
        }
    }

    /// The integer that an operation on this window found at its target. If no flush or end of an epoch has
    /// completed the operation, this waits for it, as `MPI_Wait` does after `MPI_Rget`.
    pub async fn value_of(&self, fetched: &Fetched) -> i64 {
        let value = self.await_reply(&fetched.reply).await;
        self.shared.member(fetched.target).log.retire_reads(self.position());
        value
    }

    /// Reads an integer of this rank's own memory, after `MPI_Win_sync`.
    pub async fn load(&self, offset: Bytes) -> Result<i64> {
        self.enter_own("MPI_Win_sync", offset).await?;
        self.access_own("load", Use::Read, offset..offset + INTEGER, false);
        self.comm.make_progress().await;
        Ok(self.me().integer(offset))
    }

    /// Writes an integer of this rank's own memory.
    pub async fn store(&self, offset: Bytes, value: i64) -> Result<()> {
        self.enter_own("store", offset).await?;
        self.access_own("store", Use::Write, offset..offset + INTEGER, false);
        self.me().set_integer(offset, value);
        self.shared.note_write(&mut self.comm.kernel(), self.position());
        Ok(())
    }

    /// A front end that keeps the memory has found that its rank stored to `range` before the call that it is about to make.
    pub fn note_store(&self, range: Range<Bytes>) {
        self.access_own("own store before its call", Use::Write, range, true);
    }

    /// The operation that the rank is about to make takes its data from `range` of the rank's own memory.
    pub fn note_origin_buffer(&self, range: Range<Bytes>) {
        self.access_own("origin buffer", Use::Read, range, false);
    }

    fn access_own(&self, call: &'static str, usage: Use, range: Range<Bytes>, is_found_late: bool) {
        let (origin, began) = (self.position(), self.shared.order.now());
        let CallAt { line, time, .. } = self.comm.current_call();
        let access =
            MemoryAccess { origin, call, line, time, usage, range, began, fetches: false, is_local: true };
        self.shared.check_local(&mut self.comm.kernel(), &access, is_found_late);
        self.me().stored |= usage.writes();
    }

    async fn enter_own(&self, call: &'static str, offset: Bytes) -> Result<()> {
        self.enter(call, |me| self.check_range(Place::new(self.position(), offset), INTEGER, me.size)).await
    }

    async fn fetch(&self, at: Place, bytes: Bytes, action: Action) -> Result<Fetched> {
        let reply = Reply::default();
        self.issue(at, bytes, action, Some(reply.clone()), None).await?;
        Ok(Fetched { target: at.target, reply })
    }

    /// Gives the id of the operation.
    async fn issue(
        &self,
        at: Place,
        bytes: Bytes,
        action: Action,
        reply: Option<Reply>,
        payload: Option<Payload>,
    ) -> Result<u64> {
        let Place { target, offset } = at;
        self.enter(payload.as_ref().map_or(action.call(), |payload| payload.call), |me| {
            self.check_peer(target)?;
            self.check_epoch(me, target)?;
            let size = if target == self.position() { me.size } else { self.shared.member(target).size };
            match &payload {
                None => self.check_range(at, bytes, size)?,
                Some(_) if me.is_dynamic => {}
                Some(payload) => payload.ranges.iter().try_for_each(|range| {
                    self.check_range(Place::new(target, range.start), range.end - range.start, size)
                })?,
            }
            if let AccessEpoch::Fence { used } = &mut me.access {
                *used = true;
            }
            Ok(())
        })
        .await?;
        self.note_use_of_fence();
        let CallAt { line, time, .. } = self.comm.current_call();
        let mut transfer =
            Transfer { id: 0, offset, bytes, action, line, time, is_corrupted: false, has_fetched: false };
        transfer.has_fetched = self.prepare(target, transfer).await;
        transfer.id = self.expect_answer(target, reply);
        self.shared
            .payloads
            .borrow_mut()
            .extend(payload.map(|payload| ((self.position(), transfer.id), payload)));
        let mut me = self.me();
        me.outstanding.borrowing.insert((target, transfer.id), None);
        if let Some(deferred) = me.outstanding.deferred.get_mut(&target) {
            deferred.push(transfer);
        } else {
            drop(me);
            self.shared.launch(&mut self.comm.kernel(), self.position(), target, transfer);
        }
        Ok(transfer.id)
    }

    /// What the origin must do before it sends an operation. True if that has fetched the target's data.
    async fn prepare(&self, target: u32, transfer: Transfer) -> bool {
        let Transfer { bytes, action, .. } = transfer;
        // No NIC reduces a vector: the origin fetches it, reduces, and writes the result back.
        let reduces = bytes > INTEGER && action.usage() == Use::AtomicWrite;
        if self.agent(target) == Agent::Cpu || transfer.is_atomic() && bytes <= INTEGER {
            return false;
        }
        let me = self.comm.world_rank();
        let work = |work| poll_fn(move |_| shared_memory::poll_local_work(&mut self.comm.kernel(), me, work));
        let is_near = self.shared.share_a_node(&self.comm.kernel(), self.position(), target);
        if is_near {
            work(LocalWork::Copy(bytes)).await;
        } else if reduces {
            self.ask(target, |id| Message::Transfer(Transfer { id, action: Action::Get, ..transfer })).await;
        }
        if reduces {
            work(LocalWork::Reduce(bytes)).await;
        }
        reduces && !is_near
    }

    fn check_epoch(&self, me: &Member, target: u32) -> Result<()> {
        let name = || self.shared.name([target]);
        Err(match &me.access {
            AccessEpoch::None => Error::sync(
                format!("no epoch is open in which it may reach {}", name()),
                "call MPI_Win_fence, MPI_Win_start or MPI_Win_lock before the operation",
            ),
            AccessEpoch::Start { group } if !group.contains(target) => Error::sync(
                format!("its MPI_Win_start names {}, and not {}", self.shared.name(group.iter()), name()),
                "add the target to the group of MPI_Win_start",
            ),
            AccessEpoch::Locks(locks) if !locks.contains_key(&target) => Error::sync(
                format!("it has locked {}, and not {}", self.shared.name(locks.keys().copied()), name()),
                "lock the target of the operation",
            ),
            _ => return Ok(()),
        })
    }

    fn check_range(&self, Place { target, offset }: Place, bytes: Bytes, size: Bytes) -> Result<()> {
        if bytes == Bytes::ZERO || offset + bytes <= size {
            return Ok(());
        }
        let (owner, size) = (self.shared.rank(target), size.0);
        let text = format!(
            "{} B at offset {} do not fit into the {size} B of rank {owner}'s window",
            bytes.0, offset.0
        );
        Err(Error::argument(
            ErrorClass::RMA_RANGE,
            text,
            "make the window larger, or keep offset plus size within it",
        ))
    }
}
