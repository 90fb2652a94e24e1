//! Implements passive-target synchronisation: lock, flush and unlock.

use std::collections::BTreeMap;

use collsim_kernel::{EpochKind, protocol::Agent};

use super::{
    Asserts, Error, LockKind, Result, Window,
    awaited::{Awaited, Targets},
    lock_queue::{LEADER, Level},
    message::{Message, Signal},
    state::{AccessEpoch, Held, Member},
    window::check_asserts,
};

impl Window {
    /// `MPI_Win_lock`.
    pub async fn lock(&self, target: u32, kind: LockKind, asserts: Asserts) -> Result<()> {
        let held = Held { kind, requested: !asserts.has(Asserts::NO_CHECK) };
        self.enter("MPI_Win_lock", |me| {
            check_asserts(asserts, Asserts::NO_CHECK)?;
            self.check_peer(target)?;
            let AccessEpoch::Locks(locks) = &mut me.access else {
                me.access.check_closed()?;
                me.access = AccessEpoch::Locks(BTreeMap::from([(target, held)]));
                return Ok(());
            };
            if locks.contains_key(&target) {
                let text = format!("it has locked rank {} already", self.shared.rank(target));
                return Err(Error::sync(text, "unlock a rank before locking it again"));
            }
            locks.insert(target, held);
            Ok(())
        })
        .await?;
        self.shared.order.has_exclusive_locks.update(|any| any || kind == LockKind::Exclusive);
        if !held.requested {
            self.verify_unopposed(target, kind);
            self.note_opened(self.epoch_of_lock(target, kind));
            return Ok(());
        }
        if self.needs_window_lock(held) {
            if self.me().exclusive_locks == 0 {
                self.lock_window(kind).await;
            }
            self.me().exclusive_locks += 1;
        }
        self.request_lock(target, kind);
        // A lock on the own memory also guards loads and stores, so no library puts it off.
        if self.shared.profile.opening_blocks() || target == self.position() {
            self.await_admission(Targets::One(target)).await;
        }
        self.note_opened(self.epoch_of_lock(target, kind));
        Ok(())
    }

    /// `MPI_Win_lock_all`: a shared lock on every member. It is not collective.
    pub async fn lock_all(&self, asserts: Asserts) -> Result<()> {
        let held = Held { kind: LockKind::Shared, requested: !asserts.has(Asserts::NO_CHECK) };
        self.enter("MPI_Win_lock_all", |me| {
            check_asserts(asserts, Asserts::NO_CHECK)?;
            me.access.check_closed()?;
            me.access = AccessEpoch::LockAll(held);
            Ok(())
        })
        .await?;
        let profile = self.shared.profile;
        if held.requested && profile.has_global_lock() {
            self.lock_window(held.kind).await;
        } else if held.requested {
            (0..self.shared.size()).for_each(|target| self.request_lock(target, held.kind));
            let awaited = if profile.opening_blocks() { Targets::All } else { Targets::One(self.position()) };
            self.await_admission(awaited).await;
        }
        self.note_opened(EpochKind::LockAll);
        Ok(())
    }

    /// Whether a lock of this `kind` on `target`, or else on all, would have to wait.
    pub fn is_locked_against(&self, target: Option<u32>, kind: LockKind) -> bool {
        let refuses = |member, level| !self.shared.member(member).lock_queue(level).admits(level, kind);
        let mut targets = target.map_or(0..self.shared.size(), |target| target..target + 1);
        refuses(LEADER, Level::Window) || targets.any(|target| refuses(target, Level::Member))
    }

    fn needs_window_lock(&self, held: Held) -> bool {
        held.requested && held.kind == LockKind::Exclusive && self.shared.profile.has_global_lock()
    }

    async fn lock_window(&self, kind: LockKind) {
        self.me().outstanding.wants_window = Some(kind);
        self.send(LEADER, Message::Lock(Level::Window, kind));
        self.until(Awaited::WindowLock, |me| me.outstanding.wants_window.is_none()).await;
    }

    fn request_lock(&self, target: u32, kind: LockKind) {
        self.me().outstanding.deferred.insert(target, Vec::new());
        self.send(target, Message::Lock(Level::Member, kind));
    }

    /// Under `MPI_MODE_NOCHECK`, nobody may hold a lock that this one would have to wait for.
    fn verify_unopposed(&self, target: u32, kind: LockKind) {
        let holder = {
            let mut target = self.shared.member(target);
            let lock_queue = target.lock_queue(Level::Member);
            lock_queue.holders.first().copied().filter(|_| !lock_queue.admits(Level::Member, kind))
        };
        // The release of a lock may still be on its way when its holder has gone on.
        let holds = |&holder: &u32| {
            holder != self.position() && self.shared.member(holder).access.lock_on(target).is_some()
        };
        let conflicts = |&other: &u32| {
            let held = self.shared.member(other).access.lock_on(target);
            held.is_some_and(|held| [held.kind, kind].contains(&LockKind::Exclusive))
        };
        let unannounced = self.shared.member(target).unannounced_locker.replace(self.position());
        if let Some(holder) = holder.into_iter().chain(unannounced.filter(conflicts)).find(holds) {
            self.warn_of_assertion(Asserts::NO_CHECK, || {
                format!("rank {} holds that lock", self.shared.rank(holder))
            });
        }
    }

    /// `MPI_Win_unlock`: completes the operations at both ends, and gives the lock up.
    pub async fn unlock(&self, target: u32) -> Result<()> {
        let held = self
            .enter("MPI_Win_unlock", |me| match me.access {
                AccessEpoch::LockAll(_) => {
                    Err(Error::sync("its lock is that of MPI_Win_lock_all", "call MPI_Win_unlock_all"))
                }
                _ => self.check_locked(me, Targets::One(target)),
            })
            .await?;
        self.release(Targets::One(target), held.requested).await;
        if self.needs_window_lock(held) {
            self.me().exclusive_locks -= 1;
            if self.me().exclusive_locks == 0 {
                self.unlock_window();
            }
        }
        self.note_closed(self.epoch_of_lock(target, held.kind));
        let mut me = self.me();
        if let AccessEpoch::Locks(locks) = &mut me.access {
            locks.remove(&target);
            if locks.is_empty() {
                me.access = AccessEpoch::None;
            }
        }
        Ok(())
    }

    /// `MPI_Win_unlock_all`.
    pub async fn unlock_all(&self) -> Result<()> {
        let held = self
            .enter("MPI_Win_unlock_all", |me| match me.access {
                AccessEpoch::LockAll(held) => Ok(held),
                _ => Err(Error::sync("no MPI_Win_lock_all is open", "call MPI_Win_lock_all first")),
            })
            .await?;
        let is_global = self.shared.profile.has_global_lock();
        self.release(Targets::All, held.requested && !is_global).await;
        if held.requested && is_global {
            self.unlock_window();
        }
        self.me().access = AccessEpoch::None;
        self.note_closed(EpochKind::LockAll);
        Ok(())
    }

    fn unlock_window(&self) {
        self.send(LEADER, Message::After(0, Signal::Unlock { level: Level::Window, id: None }));
    }

    /// Completes the operations to `targets`, and gives up the locks there if they were asked for.
    async fn release(&self, targets: Targets, requested: bool) {
        self.me().stored = false;
        if !requested {
            return self.finish_transfers(targets).await;
        }
        self.await_admission(targets).await;
        self.await_answers(targets).await;
        for target in targets.positions().take_while(|&target| target < self.shared.size()) {
            // A CPU must confirm the writes. A NIC has done so, and nobody waits for the release.
            let id = (self.agent(target) == Agent::Cpu).then(|| self.expect_answer(target, None));
            if id.is_none() {
                self.shared.member(target).log.retire(self.position());
            }
            self.signal(target, Signal::Unlock { level: Level::Member, id });
        }
        self.await_answers(targets).await;
    }

    /// `MPI_Win_flush`: completes the operations to `target` at both ends. The epoch stays open.
    pub async fn flush(&self, target: u32) -> Result<()> {
        self.flush_to("MPI_Win_flush", Targets::One(target)).await
    }

    /// `MPI_Win_flush_all`.
    pub async fn flush_all(&self) -> Result<()> {
        self.flush_to("MPI_Win_flush_all", Targets::All).await
    }

    /// `MPI_Win_flush_local`: completes the operations to `target` at this end only.
    pub async fn flush_local(&self, target: u32) -> Result<()> {
        self.flush_here("MPI_Win_flush_local", Targets::One(target)).await
    }

    /// `MPI_Win_flush_local_all`.
    pub async fn flush_local_all(&self) -> Result<()> {
        self.flush_here("MPI_Win_flush_local_all", Targets::All).await
    }

    async fn flush_to(&self, call: &'static str, targets: Targets) -> Result<()> {
        self.enter(call, |me| self.check_locked(me, targets)).await?;
        self.finish_transfers(targets).await;
        Ok(())
    }

    async fn flush_here(&self, call: &'static str, targets: Targets) -> Result<()> {
        self.enter(call, |me| self.check_locked(me, targets)).await?;
        self.until(Awaited::Answers, |me| {
            me.outstanding.borrowing.range(targets.requests()).next().is_none()
        })
        .await;
        let read: Vec<_> = self.me().outstanding.reading.extract_if(targets.positions(), |_| true).collect();
        for target in read {
            self.shared.member(target).log.retire_reads(self.position());
        }
        Ok(())
    }

    fn check_locked(&self, me: &Member, targets: Targets) -> Result<Held> {
        let (held, on) = match (targets, &me.access) {
            (Targets::One(target), access) => {
                self.check_peer(target)?;
                (access.lock_on(target), Some(target))
            }
            (Targets::All, AccessEpoch::Locks(locks)) => (locks.values().next().copied(), None),
            (Targets::All, access) => (access.lock_on(LEADER), None),
        };
        held.ok_or_else(|| {
            let whom = on.map_or("any rank".to_owned(), |target| self.shared.name([target]));
            Error::sync(
                format!("it holds no lock on {whom}"),
                "call MPI_Win_lock first, and unlock only once",
            )
        })
    }
}
