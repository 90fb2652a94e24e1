//! The calls that begin and end the epochs of a window.

use std::ops::Range;

use collsim_protocol::{Answer, Asserts, Call, Stretch, WindowCall};

use super::{stores::Epoch, window::Window};
use crate::{
    communicators::Group,
    error::Result,
    handles::{self, Handle},
    pointers::Pointer,
    process::channel,
};

const LOCK_EXCLUSIVE: i32 = 234;
const LOCK_SHARED: i32 = 235;
/// `MPI_MODE_NOCHECK`, which the other flags follow.
const FIRST_FLAG: i32 = 1024;

fn asserts_of(flags: i32) -> Result<Asserts> {
    ensure!(flags & !(31 * FIRST_FLAG) == 0, ASSERT, "{flags} is no sum of the MPI_MODE_ flags of windows");
    let [no_check, no_store, no_put, no_precede, no_succeed] =
        std::array::from_fn(|bit| flags & FIRST_FLAG << bit != 0);
    Ok(Asserts { no_check, no_store, no_put, no_precede, no_succeed })
}

impl Window {
    fn positions(&self, group: Handle) -> Result<Vec<u32>> {
        let (group, ranks) = (handles::get::<Group>(group)?, self.group.ranks());
        let positions = group.members().map(|member| ranks.get(&member).copied());
        positions
            .collect::<Option<_>>()
            .ok_or_else(|| error!(GROUP, "the group has ranks that the window lacks"))
    }

    fn watch(&self, epoch: Option<Epoch>) {
        self.memory.stores.borrow_mut().watch(epoch);
    }

    /// Makes a call that begins an access epoch of another kind than a fence does. Under a shared lock on its own
    /// window, which it `exposes`, the rank's stores are watched.
    fn begin_access(&self, call: WindowCall, exposes: bool) -> Result {
        self.ask(call)?;
        if self.memory.stores.borrow().epoch() != Some(Epoch::Post) {
            self.watch(exposes.then(lock_epoch));
        }
        Ok(())
    }

    /// Tells the simulator what the rank has stored, if `epoch` is being watched.
    fn tell_stores(&self, epoch: Epoch) {
        // Accesses through another window on the same memory would look like stores.
        let is_own = || self.memory.loan.borrow().as_ref().is_some_and(|loan| !loan.is_shared());
        if self.memory.stores.borrow().epoch() != Some(epoch) || !is_own() {
            return;
        }
        let stored = self.memory.stores.borrow_mut().take();
        let stretch =
            |range: Range<usize>| Stretch { offset: range.start as i64, length: range.len() as u64 };
        if !stored.is_empty() {
            let call = WindowCall::Stored { stretches: stored.into_iter().map(stretch).collect() };
            channel::queue(Call::Window { window: self.number, call });
        }
    }

    fn unlock(&self, target: Option<u32>) -> Result {
        self.tell_stores(lock_epoch());
        if self.memory.stores.borrow().epoch() != Some(Epoch::Post) {
            self.watch(None);
        }
        self.complete(target, WindowCall::Unlock { target })
    }
}

fn lock_epoch() -> Epoch {
    Epoch::Lock { calls: channel::backlog().1 }
}

fn flush(window: Handle, rank: Option<i32>, is_local: bool) -> Result {
    let window = Window::get(window)?;
    match rank.map(|rank| window.group.peer(rank)).transpose()? {
        Some(None) => Ok(()),
        target => window.complete(target.flatten(), WindowCall::Flush { target: target.flatten(), is_local }),
    }
}

mpi! {
    fn MPI_Win_fence(flags: i32, window: Handle) {
        let window = Window::get(window)?;
        let asserts = asserts_of(flags)?;
        window.tell_stores(Epoch::Fence);
        window.complete(None, WindowCall::Fence { asserts })?;
        window.watch((!asserts.no_succeed).then_some(Epoch::Fence));
        Ok(())
    }

    fn MPI_Win_post(group: Handle, flags: i32, window: Handle) {
        let window = Window::get(window)?;
        window.ask(WindowCall::Post { group: window.positions(group)?, asserts: asserts_of(flags)? })?;
        window.watch(Some(Epoch::Post));
        Ok(())
    }

    fn MPI_Win_start(group: Handle, flags: i32, window: Handle) {
        let window = Window::get(window)?;
        window.begin_access(WindowCall::Start { group: window.positions(group)?, asserts: asserts_of(flags)? }, false)
    }

    fn MPI_Win_complete(window: Handle) {
        Window::get(window)?.complete(None, WindowCall::Complete)
    }

    fn MPI_Win_wait(window: Handle) {
        let window = Window::get(window)?;
        window.tell_stores(Epoch::Post);
        window.ask(WindowCall::Wait).map(|_| window.watch(None))
    }

    fn MPI_Win_test(window: Handle, flag: Pointer<i32>) {
        let window = Window::get(window)?;
        window.tell_stores(Epoch::Post);
        let has_ended = matches!(window.ask(WindowCall::Test)?, Answer::Found { .. });
        if has_ended {
            window.watch(None);
        }
        flag.set(has_ended)
    }

    fn MPI_Win_lock(kind: i32, rank: i32, flags: i32, window: Handle) {
        let window = Window::get(window)?;
        ensure!(matches!(kind, LOCK_EXCLUSIVE | LOCK_SHARED), LOCKTYPE, "{kind} is neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED");
        let (is_exclusive, asserts) = (kind == LOCK_EXCLUSIVE, asserts_of(flags)?);
        let Some(target) = window.group.peer(rank)? else { return Ok(()) };
        let exposes = !is_exclusive && window.group.my_rank() == Some(target);
        window.begin_access(WindowCall::Lock { target, is_exclusive, asserts }, exposes)
    }

    fn MPI_Win_lock_all(flags: i32, window: Handle) {
        Window::get(window)?.begin_access(WindowCall::LockAll { asserts: asserts_of(flags)? }, true)
    }

    fn MPI_Win_unlock(rank: i32, window: Handle) {
        let window = Window::get(window)?;
        let target = window.group.peer(rank)?;
        target.map_or(Ok(()), |_| window.unlock(target))
    }

    fn MPI_Win_unlock_all(window: Handle) {
        Window::get(window)?.unlock(None)
    }

    fn MPI_Win_flush(rank: i32, window: Handle) {
        flush(window, Some(rank), false)
    }

    fn MPI_Win_flush_all(window: Handle) {
        flush(window, None, false)
    }

    fn MPI_Win_flush_local(rank: i32, window: Handle) {
        flush(window, Some(rank), true)
    }

    fn MPI_Win_flush_local_all(window: Handle) {
        flush(window, None, true)
    }

    fn MPI_Win_sync(window: Handle) {
        let window = Window::get(window)?;
        let before = window.shared_flags();
        window.ask(WindowCall::Sync)?;
        if window.shared_flags() != before {
            window.ask(WindowCall::SeeStore)?;
        }
        Ok(())
    }
}
