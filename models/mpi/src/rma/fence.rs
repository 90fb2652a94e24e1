//! Fence: every member finishes its own operations, and then all meet in a barrier.

use collsim_kernel::faults;

use super::{
    Asserts, Error, Result, Window,
    awaited::Targets,
    conflicts::Scope,
    state::{AccessEpoch, OpenFence},
    window::check_asserts,
};

impl Window {
    /// `MPI_Win_fence`: closes the epoch of the last fence, and opens the next.
    pub async fn fence(&self, asserts: Asserts) -> Result<()> {
        if faults::skips_call(&self.comm.kernel(), self.comm.world_rank(), "MPI_Win_fence") {
            return Ok(());
        }
        let local = Asserts::NO_STORE | Asserts::NO_PUT;
        let (number, was_used) = self
            .enter("MPI_Win_fence", |me| {
                check_asserts(asserts, local | Asserts::NO_PRECEDE | Asserts::NO_SUCCEED)?;
                if me.exposure.is_some() {
                    return Err(Error::sync(
                        "the epoch of its MPI_Win_post is still open",
                        "call MPI_Win_wait first",
                    ));
                }
                let was_used = matches!(me.access, AccessEpoch::Fence { used: true });
                if !was_used {
                    me.access.check_closed()?;
                }
                me.fences += 1;
                Ok((me.fences, was_used))
            })
            .await?;
        self.note_use_of_fence();
        if was_used && asserts.has(Asserts::NO_PRECEDE) {
            self.warn_of_assertion(Asserts::NO_PRECEDE, || "it has operations to complete".to_owned());
        }
        self.compare_asserts(number, asserts.without(local));
        self.finish_transfers(Targets::All).await;
        self.begin_exposure(asserts, Scope::Fence(number));
        self.barrier().await;
        let opens = !asserts.has(Asserts::NO_SUCCEED);
        self.me().access = if opens { AccessEpoch::Fence { used: false } } else { AccessEpoch::None };
        self.note_fence(opens);
        Ok(())
    }

    /// All members must agree on whether a fence closes an epoch, and whether it opens one.
    fn compare_asserts(&self, number: u64, mine: Asserts) {
        let mut fences = self.shared.fences.borrow_mut();
        let fence =
            fences.entry(number).or_insert(OpenFence { first: self.position(), asserts: mine, entered: 0 });
        fence.entered += 1;
        let OpenFence { first, asserts: theirs, entered } = *fence;
        if entered == self.shared.size() {
            fences.remove(&number);
        }
        if theirs != mine {
            let (me, first) = (self.comm.world_rank(), self.shared.rank(first));
            self.comm.kernel().observer.warn("fence_assertion", me, || {
                let text =
                    format!("in fence number {number}, rank {me} asserts {mine} and rank {first} {theirs}");
                (text, "give MPI_MODE_NOPRECEDE and MPI_MODE_NOSUCCEED on all ranks or on none".to_owned())
            });
        }
    }
}
