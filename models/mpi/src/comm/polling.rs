//! Recognises a rank that polls by what it does, and backs off so that a long wait is cheap and an endless one is a hang.
//!
//! A *streak* is a rank's failed polls with nothing between them but local work. Once it has asked the same thing twice
//! with no news in between, every further poll must fail too until there is news. The rank then backs off: it sleeps for
//! a small part of the streak's age, or until news, and afterwards *replays* the polls of that time, which fail without
//! any simulation. So the program counts every round, and a loop that ends by itself ends at most one such step late.
//!
//! Replaying has a limit. Past it the rank sleeps until news and skips the rounds. When nothing else can move, it runs
//! on to see whether its loop ends; one that fails too often for that is endless.

use std::{
    cell::RefMut,
    collections::{BTreeMap, BTreeSet},
    future::poll_fn,
    rc::Rc,
    task::Poll,
};

use collsim_kernel::protocol;
use collsim_sim_core::Time;

use super::{
    Comm,
    pollers::{Pollers, Site},
};
use crate::{Outcome, Verdict};

/// A step of the back-off is this part of the streak's age.
const STEP_SHARE: u64 = 1000;
/// The same for a loop that reads the clock and skips its rounds.
const CLOCK_STEP_SHARE: u64 = 200;
/// A loop that reads the clock is taken to have no timeout after this long.
const LONGEST_TIMEOUT: Time = Time::from_ms(86_400_000);
/// A loop is endless after this long, well before the clock runs out.
const LONGEST_LOOP: Time = Time::from_ms(25 * 86_400_000);
/// Polls that fail after the last news before a rank skips rounds. They keep the slow progress of one that computes.
const BEFORE_SLEEP: u64 = 32;
/// What a call costs beside one that the program [repeats](Repeats) by itself.
const EFFORT_OF_A_CALL: u64 = 4;
/// A loop that may end by itself is replayed for so many times longer, since to skip its rounds can change what it does.
const PATIENCE_WITH_COUNTERS: u64 = 20;
/// After so many failures a loop is asked for the hash of its variables, so many times.
const BEFORE_STATES: u64 = 5000;
const MOST_STATES: usize = 12;
/// The most rounds that a program repeats by itself before it asks again.
const MOST_REPEATS: u64 = 4096;

impl Pollers {
    /// Those of the run of `comm`.
    pub fn of(comm: &Comm) -> Rc<Self> {
        comm.runtime.pollers.clone()
    }

    /// Tells in `outcome` what became of the loops. `place` names a site, and `remedy` says how to follow a loop for
    /// longer.
    pub fn conclude(&self, comm: &Comm, outcome: &mut Outcome, place: impl Fn(u32) -> String, remedy: &str) {
        let assumptions = &mut outcome.machine.assumptions;
        let places: BTreeSet<_> = self.shortened_sites().into_iter().map(place).collect();
        assumptions.extend(places.into_iter().map(|place| {
            format!(
                "the loop at {place} was too long to follow, and slept through some of its polls: a count of them is \
                 wrong, and an end after so many comes late{remedy}"
            )
        }));
        if outcome.verdict != Verdict::Hang {
            return;
        }
        if self.has_endless_loop() {
            let polls = self.limits().endless;
            assumptions.push(format!("a loop is endless after {polls} failed polls in a row{remedy}"));
        }
        if let Some(end) = self.time_of_hang(comm) {
            outcome.end = end;
            outcome.timeline.iter_mut().for_each(|timeline| timeline.cut_at(end));
        }
    }

    /// If a rank polls for ever: when the job came to rest, apart from the polls that it took to find that out.
    fn time_of_hang(&self, comm: &Comm) -> Option<Time> {
        let (kernel, stuck) = (comm.kernel(), self.stuck.borrow());
        let rest = |rank| stuck.get(&rank).copied().unwrap_or(kernel.scheduler.last_time(rank));
        let rests = kernel.scheduler.ranks().map(rest);
        rests.max().filter(|_| !stuck.is_empty())
    }

    /// Sleeps until there is news, or until `may_go_on` allows it at quiescence. False if neither can happen:
    /// at a whole quiescence no waiting rank has stirred.
    pub(super) async fn sleep(&self, comm: &Comm, mut may_go_on: impl FnMut(u64) -> bool) -> bool {
        let since = comm.now();
        self.last_stirred.set(comm.kernel().scheduler.quiescences());
        loop {
            let has_news = comm.next_news().await;
            let quiescence = comm.kernel().scheduler.quiescences();
            if has_news || may_go_on(quiescence) {
                self.last_stirred.set(quiescence);
                return true;
            }
            if quiescence >= self.last_stirred.get() + 2 {
                self.stuck.borrow_mut().insert(comm.world_rank(), since);
                return false;
            }
        }
    }
}

/// A poll that has found nothing new.
pub struct FailedPoll<Subject> {
    /// What it asked about.
    pub subject: Subject,
    /// The integer that it gave, if it gives one.
    pub answer: i64,
    /// Whether it asked another rank, so that the reply is no news.
    pub is_remote: bool,
}

/// The last failure of the polls for one subject.
struct Seen {
    answer: i64,
    cost: Time,
    lull: u64,
    /// When it was, unless rounds have been replayed or skipped since.
    at: Option<Time>,
}

/// Leave for a program to answer calls by itself. It may repeat a call that it was [given](Self::last) in the same
/// lull, with the same arguments and the same result, for as long as their costs fit into `time`.
#[derive(Clone, Copy)]
pub struct Repeats {
    /// Numbers the times without news of all ranks.
    pub lull: u64,
    /// What the repeats may cost together.
    pub time: Time,
    /// If the call that now returns is such a call: its cost, and whether it is a poll.
    pub last: Option<(Time, bool)>,
}

/// One rank's failed polls since it last did anything but poll, compute or read the clock.
pub struct Streak<Subject> {
    comm: Comm,
    pollers: Rc<Pollers>,
    site: u32,
    began: Time,
    failures: u64,
    /// Up to this many failures it replays, whatever that costs.
    granted: u64,
    /// What its site's `given_up_after` was when it got its last chance.
    last_chance: Option<u64>,
    seen: BTreeMap<Subject, Seen>,
    /// The number of the time since the last news, and the polls that were simulated in it.
    lull: u64,
    quiet_polls: u64,
    /// When it last had news, or asked about something else.
    last_change: Time,
    /// Whether it woke only because nothing else could move.
    was_roused: bool,
    has_local_polls: bool,
    /// The time of one round of the loop.
    period: Time,
    /// Time that it has slept and that its program has yet to spend. What it does in that time takes no more.
    credit: Time,
    /// Time that it has slept and does not replay.
    skipped: Time,
    poll_began: Time,
    /// The last work between polls, and the time that this took.
    work: (Time, Time),
    repeatable: Option<(Time, bool)>,
    /// The places at which it has told of its variables, and their hashes.
    states: Vec<(u32, u64)>,
    reads_clock: bool,
    has_succeeded: bool,
}

impl<Subject: Ord> Streak<Subject> {
    /// `site` tells the places in the program apart, as a line does.
    pub fn new(comm: &Comm, site: u32) -> Self {
        let now = comm.now();
        Self {
            comm: comm.clone(),
            pollers: Pollers::of(comm),
            site,
            began: now,
            failures: 0,
            granted: 0,
            last_chance: None,
            seen: BTreeMap::new(),
            lull: 0,
            quiet_polls: 0,
            last_change: now,
            was_roused: false,
            has_local_polls: false,
            period: Time::ZERO,
            credit: Time::ZERO,
            skipped: Time::ZERO,
            poll_began: now,
            work: (Time::ZERO, Time::ZERO),
            repeatable: None,
            states: Vec::new(),
            reads_clock: false,
            has_succeeded: false,
        }
    }

    fn site(&self) -> RefMut<'_, Site> {
        RefMut::map(self.pollers.sites.borrow_mut(), |sites| sites.entry(self.site).or_default())
    }

    /// The time that the program has got to.
    pub fn clock(&self) -> Time {
        self.comm.now() - self.credit
    }

    /// The same without the skipped rounds that it may yet replay, so that it never goes back.
    pub fn settled_clock(&self) -> Time {
        self.clock() - if self.may_go_back() { self.skipped } else { Time::ZERO }
    }

    fn may_go_back(&self) -> bool {
        !self.reads_clock && !self.has_succeeded
    }

    /// The same, for the program to see.
    pub fn read_clock(&mut self) -> Time {
        self.reads_clock = true;
        self.count(0, EFFORT_OF_A_CALL);
        self.clock()
    }

    /// What is left of `work` after the time that was slept.
    pub fn unpaid(&mut self, work: Time) -> Time {
        let paid = work.min(self.credit);
        self.credit -= paid;
        work - paid
    }

    /// Computes between two polls.
    pub async fn compute(&mut self, work: Time) {
        let (before, cost) = (self.clock(), if work == self.work.0 { self.work.1 } else { work });
        if self.credit > Time::ZERO && self.credit >= cost {
            self.credit -= cost;
            self.repeatable = Some((cost, false));
            return;
        }
        let (credit, share) = (self.credit, self.credit.as_secs_f64() / cost.as_secs_f64());
        self.credit = Time::ZERO;
        if credit == Time::ZERO {
            self.comm.compute(work).await;
            self.work = (work, self.clock() - before);
        } else if cost == work {
            self.comm.compute(work - credit).await;
        } else {
            self.comm.compute(Time::from_secs_f64(work.as_secs_f64() * (1.0 - share))).await;
        }
    }

    /// The call that now returns has done nothing, and would do nothing again.
    pub fn note_idle_call(&mut self) {
        self.repeatable = Some((Time::ZERO, false));
    }

    /// What the loop has asked about since the last news, and the answers.
    pub fn subjects(&self) -> impl Iterator<Item = (&Subject, i64)> {
        self.seen
            .iter()
            .filter(|(_, seen)| seen.lull == self.lull)
            .map(|(subject, seen)| (subject, seen.answer))
    }

    /// Begins a poll. If it falls into time that the rank has slept through, it fails, and this is its answer.
    pub fn replay(&mut self, subject: &Subject) -> Option<i64> {
        self.poll_began = self.clock();
        let seen = self.seen.get(subject).filter(|seen| seen.lull == self.lull)?;
        let (answer, cost) = Some((seen.answer, seen.cost))
            .filter(|_| (Time::from_ps(1)..=self.credit).contains(&seen.cost))?;
        self.credit -= cost;
        self.repeatable = Some((cost, true));
        self.count(1, EFFORT_OF_A_CALL);
        Some(answer)
    }

    /// What the program may do by itself before its next call. It must be asked after each one.
    pub fn repeats(&mut self) -> Option<Repeats> {
        if self.credit >= self.period && !self.may_replay() {
            self.skip_whole_rounds();
        }
        let (last, time) = (self.repeatable.take(), self.credit.min(self.period * MOST_REPEATS));
        (time > Time::ZERO).then_some(Repeats { lull: self.lull, time, last })
    }

    /// The program has repeated calls for `time`, with that many polls among them.
    pub fn note_repeats(&mut self, time: Time, polls: u64) {
        self.credit -= time;
        self.count(polls, polls);
    }

    /// Whether [`Self::note_state`] could tell it anything new. A time that it has read is no counter.
    pub fn asks_for_state(&self) -> bool {
        !self.reads_clock
            && self.failures > BEFORE_STATES
            && self.states.len() < MOST_STATES
            && !self.site().counts
    }

    /// Notes a hash of the program's variables in the poll at `site`.
    pub fn note_state(&mut self, site: u32, fingerprint: u64) {
        self.site().counts |= self.states.iter().any(|&(place, other)| place == site && other != fingerprint);
        self.states.push((site, fingerprint));
    }

    /// Whether it goes on only because nothing else can move, and may soon be found endless.
    pub fn is_on_last_chance(&self) -> bool {
        self.last_chance.is_some()
    }

    /// Whether the loop is not known to end by itself, so that following it may be all in vain.
    pub fn is_on_trial(&self) -> bool {
        self.failures > 2 * self.site().given_up_after
    }

    /// Notes a poll that has found something. True if that is what the rank had been polling for.
    pub fn succeeded(&mut self, subject: &Subject) -> bool {
        self.has_succeeded = true;
        self.seen.contains_key(subject)
    }

    /// Whether an earlier poll for `subject` gave another answer.
    pub fn has_changed(&self, subject: &Subject, answer: i64) -> bool {
        self.seen.get(subject).is_some_and(|seen| seen.answer != answer)
    }

    /// Notes a failed poll, and may sleep. False if the loop can never end.
    pub async fn goes_on(&mut self, poll: FailedPoll<Subject>) -> bool {
        self.count(1, EFFORT_OF_A_CALL);
        if !self.ends_quiet_round(poll) {
            return true;
        }
        let (comm, since) = (self.comm.clone(), self.comm.now());
        let age = since - self.began;
        if self.may_replay() {
            if self.may_go_back() {
                self.credit += std::mem::take(&mut self.skipped);
            }
            if self.credit < self.period {
                if age / STEP_SHARE < self.period {
                    return true;
                }
                comm.nap(since + age / STEP_SHARE).await;
                self.credit += comm.now() - since;
            }
        } else if self.quiet_polls < BEFORE_SLEEP {
            return true;
        } else if self.reads_clock && age < LONGEST_TIMEOUT {
            comm.nap(since + age / CLOCK_STEP_SHARE).await;
            self.skipped += comm.now() - since;
        } else if self.sleep().await {
            self.credit += comm.now() - since;
            self.skip_whole_rounds();
        } else {
            self.pollers.has_endless_loop.set(true);
            self.pollers.stuck.borrow_mut().insert(comm.world_rank(), self.last_change);
            return false;
        }
        self.seen.values_mut().for_each(|seen| seen.at = None);
        true
    }

    fn count(&mut self, failures: u64, effort: u64) {
        self.failures += failures;
        self.pollers.effort.update(|all| all + effort);
        let (me, mut site) = (self.comm.world_rank(), self.site());
        if *site.scout.get_or_insert(me) == me {
            site.effort += effort;
        }
    }

    fn may_replay(&self) -> bool {
        let (most, site) = (self.pollers.limits().replayed, self.site());
        let is_cheap = self.pollers.effort.get()
            <= most * if site.counts { PATIENCE_WITH_COUNTERS } else { 1 }
            || site.scout == Some(self.comm.world_rank()) && site.effort <= most;
        (is_cheap || self.failures < self.granted || self.failures <= 2 * site.given_up_after)
            && self.comm.now() - self.began < LONGEST_LOOP
    }

    /// Keeps only the part of a round, so that the next poll comes when it would have.
    fn skip_whole_rounds(&mut self) {
        let part = Time::from_ps(self.credit.as_ps().checked_rem(self.period.as_ps()).unwrap_or(0));
        self.skipped += std::mem::replace(&mut self.credit, part) - part;
    }

    /// Whether the loop has gone round once without news, and would only do so again.
    fn ends_quiet_round(&mut self, FailedPoll { subject, answer, is_remote }: FailedPoll<Subject>) -> bool {
        let (me, now) = (self.comm.world_rank(), self.clock());
        self.has_local_polls |= !is_remote;
        let has_news = !self.comm.kernel().scheduler.is_watching(me);
        self.comm.kernel().scheduler.watch(me);
        if has_news && self.has_local_polls || self.lull == 0 {
            self.pollers.lulls.update(|lulls| lulls + 1);
            (self.lull, self.quiet_polls) = (self.pollers.lulls.get(), 0);
            if !std::mem::take(&mut self.was_roused) {
                self.last_change = self.comm.now();
            }
        }
        if !self.seen.contains_key(&subject) {
            self.last_change = self.comm.now();
        }
        self.quiet_polls += 1;
        let (lull, cost) = (self.lull, now.saturating_sub(self.poll_began));
        let before = self.seen.insert(subject, Seen { answer, cost, lull, at: Some(now) });
        let Some(last) = before.filter(|seen| seen.lull == lull).and_then(|seen| seen.at) else {
            return false;
        };
        self.period = now.saturating_sub(last).max(Time::from_ps(1));
        true
    }

    /// Sleeps until there is news, the loop is found to have an end, or nothing else can move. False if it is endless.
    async fn sleep(&mut self) -> bool {
        let (comm, pollers) = (self.comm.clone(), self.pollers.clone());
        self.site().waiters.insert(comm.world_rank());
        let goes_on = pollers.sleep(&comm, |quiescence| self.takes_chance(quiescence)).await;
        self.site().waiters.remove(&comm.world_rank());
        goes_on
    }

    /// Whether, with nothing else moving, it runs on to see if its loop ends. For each site one rank goes all the way,
    /// and the others share a tenth of that.
    fn takes_chance(&mut self, quiescence: u64) -> bool {
        let bound = self.site().given_up_after;
        if self.last_chance.replace(bound) == Some(bound) {
            return false;
        }
        let endless = self.pollers.limits().endless;
        self.granted = self.failures + BEFORE_SLEEP.max(endless / 10 / u64::from(self.comm.size()));
        if std::mem::replace(&mut self.site().scouted_at, quiescence) != quiescence && !self.reads_clock {
            self.granted = self.granted.max(endless.saturating_add(1));
        }
        self.was_roused = true;
        true
    }

    /// The rank has left its loop.
    pub fn end(self) {
        let (me, age) = (self.comm.world_rank(), self.comm.now() - self.began);
        let (mut kernel, mut site) = (self.comm.kernel(), self.site());
        // The rank is running, so this only makes it stop watching.
        protocol::notice(&mut kernel, me);
        site.scout.take_if(|scout| *scout == me);
        site.skipped |= self.skipped + self.credit > age / CLOCK_STEP_SHARE + self.period;
        if !self.has_succeeded && !self.reads_clock && self.failures > site.given_up_after {
            site.given_up_after = self.failures;
            // Those in the same loop have slept past its end.
            let time = kernel.scheduler.clock(me);
            for waiter in std::mem::take(&mut site.waiters) {
                kernel.scheduler.remind(waiter, time);
            }
        }
    }
}

impl Comm {
    /// Sleeps inside MPI until `time`, or until the rank, which is watching, has news.
    async fn nap(&self, time: Time) {
        let (me, mut armed) = (self.world_rank(), false);
        poll_fn(|_| {
            let mut kernel = self.kernel();
            if kernel.scheduler.is_watching(me) {
                kernel.scheduler.poll_until(me, time, &mut armed)
            } else {
                Poll::Ready(())
            }
        })
        .await;
    }
}
