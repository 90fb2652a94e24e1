//! Explains what a blocked member of a window waits for, and why it waits in vain.

use collsim_kernel::Awaiting;
use collsim_sim_core::RangeSet;
use collsim_spec::Finding;

use super::{
    LockKind,
    awaited::{Awaited, Targets},
    lock_queue::{LEADER, Level},
    state::{AccessEpoch, SLOTS, Shared},
};

/// How far a chain of blocked members is followed before it is taken for a ring.
const LONGEST_CHAIN: usize = 64;
const MIRROR: &str = "make the groups mirror each other: a rank posts to exactly those that start on it";

impl Shared {
    pub(super) fn describe(&self, me: u32, awaited: Awaited) -> Awaiting {
        match awaited {
            Awaited::Admission(targets) => self.describe_admission(me, targets),
            Awaited::WindowLock => self.describe_window_lock(me),
            Awaited::Slot(origin) => self.awaiting(
                [origin],
                format!("to call MPI_Win_start, which empties its {SLOTS} post slots"),
                None,
            ),
            Awaited::Completions => {
                let origins = self.incomplete(me);
                let cause = origins.iter().find_map(|&origin| self.why_no_completion(me, origin));
                self.awaiting(origins, "to call MPI_Win_complete", cause)
            }
            Awaited::Answers if !self.member(me).outstanding.deferred.is_empty() => {
                self.describe_admission(me, Targets::All)
            }
            Awaited::Answers => {
                let targets: Vec<_> =
                    self.member(me).outstanding.unanswered.keys().map(|key| key.0).collect();
                self.awaiting(targets, "to answer a one-sided operation", None)
            }
        }
    }

    fn awaiting(
        &self,
        members: impl IntoIterator<Item = u32>,
        what: impl Into<String>,
        cause: Option<Finding>,
    ) -> Awaiting {
        Awaiting { ranks: self.ranks(members), any: false, what: what.into(), cause }
    }

    fn cause(&self, kind: &'static str, members: [u32; 2], text: String, fix: &str) -> Option<Finding> {
        Some(Finding::new(kind, self.ranks(members), text).fix(fix))
    }

    fn describe_admission(&self, me: u32, targets: Targets) -> Awaiting {
        let deferred: Vec<_> = self
            .member(me)
            .outstanding
            .deferred
            .range(targets.positions())
            .map(|(&target, _)| target)
            .collect();
        if matches!(self.member(me).access, AccessEpoch::Start { .. }) {
            let cause = deferred.iter().find_map(|&target| self.why_no_post(me, target));
            return self.awaiting(deferred, "to call MPI_Win_post", cause);
        }
        let held = deferred.iter().find_map(|&target| self.describe_lock(me, target));
        held.unwrap_or_else(|| self.awaiting(deferred, "to answer a request for its lock", None))
    }

    fn is_blocked_in(&self, position: u32, call: &str) -> bool {
        let member = self.member(position);
        member.call == call && member.waiter.is_some()
    }

    fn why_no_post(&self, me: u32, target: u32) -> Option<Finding> {
        let (origin, peer) = (self.rank(me), self.rank(target));
        let member = self.member(target);
        let (flaw, fix) = match &member.exposure {
            Some(post) if !post.group.contains(me) => {
                (format!("has posted to {}, and not to rank {origin}", self.name(post.group.iter())), MIRROR)
            }
            Some(post) if post.failed => (
                "has had an error from MPI_Win_post before it sent any notice".to_owned(),
                "end the job when MPI_Win_post returns an error",
            ),
            Some(post) if !post.announced => (
                "has posted with MPI_MODE_NOCHECK, which sends no notice".to_owned(),
                "assert MPI_MODE_NOCHECK in both MPI_Win_post and MPI_Win_start, or in neither",
            ),
            None if member.freed => ("has gone on to MPI_Win_free without posting to it".to_owned(), MIRROR),
            Some(_) => return None,
            None => {
                drop(member);
                let text = format!(
                    "rank {origin} waits for a post of rank {peer}, which waits for a post too before it makes its own"
                );
                let next = |position| {
                    let member = self.member(position);
                    let waits = matches!(member.access, AccessEpoch::Start { .. }) && member.waiter.is_some();
                    member
                        .outstanding
                        .deferred
                        .keys()
                        .next()
                        .copied()
                        .filter(|_| waits && member.exposure.is_none())
                };
                let fix = "call MPI_Win_post before MPI_Win_start";
                return self.cause("epoch_order", [me, target], text, fix).filter(|_| is_ring(me, next));
            }
        };
        let text = format!("rank {origin} has started an epoch on rank {peer}, which {flaw}");
        self.cause("epoch_group", [me, target], text, fix)
    }

    /// The members of the posted group whose completion has not come.
    fn incomplete(&self, me: u32) -> Vec<u32> {
        let member = self.member(me);
        let done: RangeSet = member.completions.iter().copied().collect();
        member
            .exposure
            .iter()
            .flat_map(|post| post.group.iter())
            .filter(|&origin| !done.contains(origin))
            .collect()
    }

    fn why_no_completion(&self, me: u32, origin: u32) -> Option<Finding> {
        let (target, peer) = (self.rank(me), self.rank(origin));
        let waits_first = self.is_blocked_in(origin, "MPI_Win_wait");
        let member = self.member(origin);
        let has_my_post = member.posts.unmatched.contains_key(&me)
            || member.posts.slots.values().any(|slot| slot.poster == me);
        let flaw = match &member.access {
            AccessEpoch::Start { group } if !group.contains(me) => {
                format!("has started on {}, and not on rank {target}", self.name(group.iter()))
            }
            AccessEpoch::Start { .. } if member.freed => {
                let text = format!(
                    "rank {peer} has gone on to MPI_Win_free without completing its epoch on rank {target}"
                );
                return self.cause(
                    "epoch_order",
                    [me, origin],
                    text,
                    "call MPI_Win_complete after each MPI_Win_start",
                );
            }
            AccessEpoch::Start { .. } if waits_first => {
                let text = format!(
                    "rank {target} waits for the MPI_Win_complete of rank {peer}, which calls MPI_Win_wait before it"
                );
                return self.cause(
                    "epoch_order",
                    [me, origin],
                    text,
                    "call MPI_Win_complete before MPI_Win_wait",
                );
            }
            _ if member.freed && has_my_post => {
                "has gone on to MPI_Win_free without starting on it".to_owned()
            }
            _ => return None,
        };
        self.cause(
            "epoch_group",
            [me, origin],
            format!("rank {target} has posted to rank {peer}, which {flaw}"),
            MIRROR,
        )
    }

    fn describe_lock(&self, me: u32, target: u32) -> Option<Awaiting> {
        let wanted = self.member(me).access.lock_on(target)?.kind;
        let (holders, held) = self.holders_against(target, Level::Member, wanted)?;
        let text = format!(
            "rank {} wants {} on rank {}'s window, while {} is held there by {}",
            self.rank(me),
            a_lock(wanted),
            self.rank(target),
            a_lock(held),
            self.name(holders.iter().copied()),
        );
        Some(self.held_lock(holders, format!("to unlock rank {}", self.rank(target)), text))
    }

    fn describe_window_lock(&self, me: u32) -> Awaiting {
        let wanted = self.member(me).outstanding.wants_window;
        let Some((holders, held)) = wanted.and_then(|kind| self.holders_against(LEADER, Level::Window, kind))
        else {
            return self.awaiting([LEADER], "to answer a request for the window's lock", None);
        };
        let (all, one) = ("a shared lock on every rank (MPI_Win_lock_all)", a_lock(LockKind::Exclusive));
        let (mine, theirs, what) = match held {
            LockKind::Shared => (one, all, "to call MPI_Win_unlock_all"),
            LockKind::Exclusive => (all, one, "to call MPI_Win_unlock"),
        };
        let names = self.name(holders.iter().copied());
        let text = format!("rank {} wants {mine}, while {theirs} is held by {names}", self.rank(me));
        self.held_lock(holders, what.to_owned(), text)
    }

    /// Those who keep a lock of the `wanted` kind out, and how they hold theirs.
    fn holders_against(&self, target: u32, level: Level, wanted: LockKind) -> Option<(Vec<u32>, LockKind)> {
        let mut target = self.member(target);
        let lock_queue = target.lock_queue(level);
        let held = lock_queue.held_as.filter(|_| !lock_queue.admits(level, wanted))?;
        Some((lock_queue.holders.iter().copied().collect(), held))
    }

    fn held_lock(&self, holders: Vec<u32>, what: String, text: String) -> Awaiting {
        let holder = self.member(holders[0]);
        let wants_more = holder.outstanding.wants_window.is_some() || !holder.outstanding.deferred.is_empty();
        let fix = if holder.waiter.is_some() && wants_more {
            "take the locks in the same order on every rank, or hold one at a time"
        } else {
            "unlock before any call that waits for other ranks, and before the end"
        };
        let cause = Finding::new("held_lock", self.ranks(holders.iter().copied()), text).fix(fix);
        self.awaiting(holders, what, Some(cause))
    }
}

fn a_lock(kind: LockKind) -> &'static str {
    match kind {
        LockKind::Shared => "a shared lock",
        LockKind::Exclusive => "an exclusive lock",
    }
}

/// Whether the chain of members that begins at `first` has no end.
fn is_ring(first: u32, next: impl Fn(u32) -> Option<u32>) -> bool {
    std::iter::successors(Some(first), |&position| next(position)).nth(LONGEST_CHAIN).is_some()
}
