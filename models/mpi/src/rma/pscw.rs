//! Implements active-target synchronisation between groups: post, start, complete and wait.
//!
//! Under osc/rdma each member has a post counter, 32 post slots and a completion counter. A post draws a
//! ticket from each origin's counter and claims the slot of that ticket. Only the origin empties its slots.

use collsim_faults::Injector;
use collsim_kernel::{Awaiting, EpochKind, faults};
use collsim_sim_core::{RangeSet, Time};
use collsim_spec::ErrorClass;

use super::{
    Asserts, Component, Error, Result, Window,
    awaited::{Awaited, Targets},
    conflicts::Scope,
    message::{Message, Signal},
    state::{AccessEpoch, Exposure, Member, SLOTS},
    window::check_asserts,
};

/// How long osc/rdma sleeps when a slot is taken.
const RETRY: Time = Time::from_us(100);

impl Window {
    /// `MPI_Win_post`: lets the members of `group` reach this rank's memory.
    pub async fn post(&self, group: &[u32], asserts: Asserts) -> Result<()> {
        let announced = !asserts.has(Asserts::NO_CHECK);
        let (group, number) = self
            .enter("MPI_Win_post", |me| {
                check_asserts(asserts, Asserts::NO_CHECK | Asserts::NO_STORE | Asserts::NO_PUT)?;
                let group = self.group(group)?;
                if me.exposure.is_some() {
                    let text = "the epoch of its last MPI_Win_post is still open";
                    return Err(Error::sync(text, "call MPI_Win_wait between two posts"));
                }
                me.exposure = Some(Exposure { group: group.clone(), announced, failed: false });
                me.exposures += 1;
                me.completions.clear();
                Ok((group, me.exposures))
            })
            .await?;
        self.note_opened(EpochKind::Exposure);
        self.begin_exposure(asserts, Scope::Exposure(number));
        self.shared.warn_if_locked(&mut self.comm.kernel(), self.position());
        if !announced || group.is_empty() {
            return Ok(());
        }
        self.comm.raise(self.test_stale_result()).await?;
        for origin in group.iter() {
            if self.shared.profile.component == Component::Rdma {
                self.claim_slot(origin).await;
            } else {
                self.send(origin, Message::Post);
            }
        }
        Ok(())
    }

    /// The defect of osc/rdma in Open MPI 3.0.0, if the job has it.
    fn test_stale_result(&self) -> Result<()> {
        let is_rdma = self.shared.profile.component == Component::Rdma;
        let is_stale = |(faults, caller): (&Injector, _)| faults.stale_post_result(caller);
        if !(is_rdma && faults::on_call(&self.comm.kernel(), self.comm.world_rank()).is_some_and(is_stale)) {
            return Ok(());
        }
        self.me().exposure.iter_mut().for_each(|post| post.failed = true);
        let text = "osc/rdma reports OMPI_ERR_OUT_OF_RESOURCE, though nothing is exhausted: it tests a result \
                    that it never set";
        let fix = "use Open MPI 3.0.1 or later, or synchronise with fences";
        Err(Error::new(ErrorClass::INTERN, "library_defect", text.to_owned(), fix))
    }

    async fn claim_slot(&self, origin: u32) {
        let slot = self.ask(origin, |id| Message::TakeTicket { id }).await as u32 % SLOTS;
        loop {
            self.me().outstanding.slot_freed = false;
            if self.ask(origin, |id| Message::ClaimSlot { id, slot }).await == 1 {
                return;
            }
            self.sit_out_retries(origin).await;
        }
    }

    /// Skips the retries that would fail, so that a hung run comes to rest. The library empties its own slots
    /// before each, and that goes on.
    async fn sit_out_retries(&self, origin: u32) {
        let since = self.comm.now();
        loop {
            self.empty_slots();
            self.until(Awaited::Slot(origin), |me| me.outstanding.slot_freed || !me.posts.slots.is_empty())
                .await;
            let retries = (self.comm.now() - since).as_ps() / RETRY.as_ps() + 1;
            self.comm.sleep_until(since + RETRY * retries).await;
            if self.me().outstanding.slot_freed {
                return;
            }
        }
    }

    fn empty_slots(&self) {
        self.shared.empty_slots(&mut self.comm.kernel(), self.position());
    }

    /// `MPI_Win_start`: opens an epoch in which this rank may reach the members of `group`.
    pub async fn start(&self, group: &[u32], asserts: Asserts) -> Result<()> {
        let group = self
            .enter("MPI_Win_start", |me| {
                check_asserts(asserts, Asserts::NO_CHECK)?;
                me.access.check_closed()?;
                let group = self.group(group)?;
                me.access = AccessEpoch::Start { group: group.clone() };
                Ok(group)
            })
            .await?;
        if asserts.has(Asserts::NO_CHECK) {
            group.iter().for_each(|target| self.verify_nocheck_post(target));
            self.note_opened(EpochKind::Access);
            return Ok(());
        }
        group.iter().for_each(|target| self.me().await_post(target));
        while self.shared.profile.opening_blocks() && !self.me().outstanding.deferred.is_empty() {
            self.until(Awaited::Admission(Targets::All), |me| {
                me.outstanding.deferred.is_empty() || !me.posts.slots.is_empty()
            })
            .await;
            self.empty_slots();
        }
        self.note_opened(EpochKind::Access);
        Ok(())
    }

    /// A start that asserts `MPI_MODE_NOCHECK` must follow a post that does.
    fn verify_nocheck_post(&self, target: u32) {
        let flaw = match &self.shared.member(target).exposure {
            Some(post) if post.group.contains(self.position()) && !post.announced => return,
            Some(post) if post.group.contains(self.position()) => "has posted without it",
            _ => "has not yet posted to it",
        };
        self.warn_of_assertion(Asserts::NO_CHECK, || format!("rank {} {flaw}", self.shared.rank(target)));
    }

    /// `MPI_Win_complete`: finishes this rank's operations, and tells each target.
    pub async fn complete(&self) -> Result<()> {
        let group = self
            .enter("MPI_Win_complete", |me| match &me.access {
                AccessEpoch::Start { group } => Ok(group.clone()),
                _ => {
                    Err(Error::sync("no MPI_Win_start is open", "call MPI_Win_start before MPI_Win_complete"))
                }
            })
            .await?;
        self.await_admission(Targets::All).await;
        self.await_answers(Targets::All).await;
        for target in group.iter() {
            self.signal(target, Signal::Complete);
        }
        self.me().access = AccessEpoch::None;
        self.note_closed(EpochKind::Access);
        Ok(())
    }

    /// `MPI_Win_wait`: waits until every member of the posted group has completed.
    pub async fn wait(&self) -> Result<()> {
        self.enter("MPI_Win_wait", check_posted).await?;
        self.until(Awaited::Completions, Member::all_completed).await;
        self.me().end_exposure();
        self.note_closed(EpochKind::Exposure);
        Ok(())
    }

    /// `MPI_Win_test`: acts as [`Self::wait`] if that would not block, and says whether it did.
    pub async fn test(&self) -> Result<bool> {
        self.enter("MPI_Win_test", check_posted).await?;
        self.comm.make_progress().await;
        let mut me = self.me();
        let done = me.all_completed();
        if done {
            me.end_exposure();
            self.note_closed(EpochKind::Exposure);
        }
        Ok(done)
    }

    /// Whether it has posted, and some origin has yet to complete.
    pub fn is_exposed(&self) -> bool {
        let me = self.me();
        me.exposure.is_some() && !me.all_completed()
    }

    /// What a loop round [`Self::test`] waits for.
    pub fn exposure_awaiting(&self) -> Awaiting {
        self.shared.describe(self.position(), Awaited::Completions)
    }

    fn group(&self, members: &[u32]) -> Result<RangeSet> {
        let wrong = |(faults, caller): (&Injector, _)| Some(faults.epoch_group(caller)?.iter().collect());
        let wrong = faults::on_call(&self.comm.kernel(), self.comm.world_rank()).and_then(wrong);
        let members = wrong.unwrap_or_else(|| members.to_vec());
        let group: RangeSet = members.iter().copied().collect();
        group.last().map_or(Ok(()), |last| self.check_peer(last))?;
        if group.len() < members.len() as u64 {
            return Err(Error::argument(
                ErrorClass::RANK,
                "the group names a rank twice",
                "name each rank once",
            ));
        }
        Ok(group)
    }
}

fn check_posted(me: &mut Member) -> Result<()> {
    let unposted =
        || Error::sync("no MPI_Win_post is open", "call MPI_Win_post once before each MPI_Win_wait");
    me.exposure.as_ref().map(drop).ok_or_else(unposted)
}

impl Member {
    /// Uses up a post of `target` that has come early, or else defers the operations to it until one comes.
    fn await_post(&mut self, target: u32) {
        match self.posts.unmatched.remove(&target) {
            None => drop(self.outstanding.deferred.insert(target, Vec::new())),
            Some(1) => {}
            Some(count) => drop(self.posts.unmatched.insert(target, count - 1)),
        }
    }

    fn all_completed(&self) -> bool {
        self.exposure.as_ref().is_none_or(|post| self.completions.len() as u64 >= post.group.len())
    }

    fn end_exposure(&mut self) {
        (self.exposure, self.stored) = (None, false);
    }
}
