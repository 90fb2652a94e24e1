//! Loops that poll. Polls are simulated one by one for as long as that is cheap. After that the rank sleeps until
//! something happens to it, so that a long wait costs nothing and a hung job comes to a standstill.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::poll_fn,
    rc::Rc,
    task::Poll,
};

use collsim_sim_core::Time;

use super::Comm;

/// The tests go past every count, and should not take seconds to get there.
const SCALE: u64 = if cfg!(test) { 1 } else { 200 };
/// A loop that has failed this often in a row, while nothing else could move, is taken to be endless.
const ENDLESS: u64 = 10_000 * SCALE;
/// The failed polls of a whole run that are simulated without question.
const EXACT_IN_A_RUN: u64 = 10_000 * SCALE;
/// Polls that fail after the last news before a rank sleeps. They keep the slow progress of one that computes.
const BEFORE_SLEEP: u64 = 32;
/// What the ranks share of further polls at a standstill, apart from the one for each line that goes all the way.
const LAST_CHANCES: u64 = 1000 * SCALE;
/// A loop that reads the clock needs no count to end: its steps may grow instead, to this part of its age.
const NAP_SHARE: u64 = 200;
const EXACT_WITH_CLOCK: u64 = 10_000;
const LONGEST_TIMEOUT: Time = Time::from_ms(86_400_000);

/// What is known of the loop around a poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loop {
    /// It repeats the same until the poll succeeds.
    Idle,
    /// It ends by itself.
    Finite,
    Unknown,
}

/// What the ranks have found out about the loop on one line.
#[derive(Default)]
struct Site {
    /// The most failures after which a rank has left it without success.
    given_up_after: u64,
    /// The standstill at which a rank last set out to run it to its end.
    scouted_at: u64,
    /// Whether a rank has left it with polls skipped.
    skipped: bool,
}

#[derive(Default)]
pub(crate) struct Pollers {
    failures: Cell<u64>,
    /// The standstill at or after which a sleeper last went on with its program.
    last_stirred: Cell<u64>,
    sites: RefCell<BTreeMap<u32, Site>>,
}

impl Pollers {
    pub(crate) fn of(comm: &Comm) -> Rc<Self> {
        comm.shared.runtime.state_or(Self::default)
    }

    /// The lines whose loops went round less often than they would have.
    pub(crate) fn shortened_lines(&self) -> Vec<u32> {
        self.sites.borrow().iter().filter(|(_, site)| site.skipped).map(|(&line, _)| line).collect()
    }

    /// Sleeps until there is news, or until `may_go_on` allows it at a standstill. False if neither can happen:
    /// at a whole standstill no sleeper has stirred.
    pub(super) async fn sleep(&self, comm: &Comm, mut may_go_on: impl FnMut(u64) -> bool) -> bool {
        self.last_stirred.set(comm.world().standstills);
        loop {
            let has_news = comm.next_news().await;
            let standstill = comm.world().standstills;
            if has_news || may_go_on(standstill) {
                self.last_stirred.set(standstill);
                return true;
            }
            if standstill >= self.last_stirred.get() + 2 {
                return false;
            }
        }
    }
}

/// One rank's failed polls since it last did anything but poll, compute or read the clock. A subject is what a
/// poll asks about.
pub(crate) struct Streak<Subject> {
    comm: Comm,
    pollers: Rc<Pollers>,
    began: Time,
    line: u32,
    failures: u64,
    /// Up to this many failures it does not sleep.
    granted: u64,
    /// What its line's `given_up_after` was when it got its last chance.
    last_chance: Option<u64>,
    /// The failures since the last news, and the time of the latest for each subject.
    quiet: (u64, BTreeMap<Subject, Time>),
    /// Time that it has slept and should have spent in its loop. It catches up by not spending it again.
    credit: Time,
    pub reads_clock: bool,
    pub computes: bool,
    /// Whether some poll has succeeded, so that its end says nothing of a bound.
    pub succeeded: bool,
    skips: bool,
}

impl<Subject: Ord> Streak<Subject> {
    pub(crate) fn new(comm: &Comm) -> Self {
        Self {
            comm: comm.clone(),
            pollers: Pollers::of(comm),
            began: comm.now(),
            line: 0,
            failures: 0,
            granted: 0,
            last_chance: None,
            quiet: (0, BTreeMap::new()),
            credit: Time::ZERO,
            reads_clock: false,
            computes: false,
            succeeded: false,
            skips: false,
        }
    }

    /// What is left of `work` after the time that was slept.
    pub(crate) fn unpaid(&mut self, work: Time) -> Time {
        let paid = work.min(self.credit);
        self.credit -= paid;
        work - paid
    }

    /// What the loop has asked about since the last news.
    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.quiet.1.keys()
    }

    /// Notes a failed poll, and may sleep. False if the loop can never end.
    pub(crate) async fn goes_on(&mut self, subject: Subject, line: u32, shape: Loop) -> bool {
        (self.line, self.failures) = (line, self.failures + 1);
        if shape != Loop::Idle && self.is_cheap() {
            return true;
        }
        let Some(period) = self.quiet_period(subject, shape) else { return true };
        let (comm, pollers, since) = (self.comm.clone(), self.pollers.clone(), self.comm.now());
        if self.reads_clock && shape != Loop::Idle && since - self.began < LONGEST_TIMEOUT {
            self.skips = true;
            comm.nap(since + (since - self.began) / NAP_SHARE).await;
            return true;
        }
        if !pollers.sleep(&comm, |standstill| self.takes_chance(shape, standstill)).await {
            return false;
        }
        let slept = comm.now() - since;
        if shape == Loop::Idle {
            self.credit = Time::from_ps(slept.as_ps().checked_rem(period.as_ps()).unwrap_or(0));
        } else {
            (self.credit, self.skips) = (self.credit + slept, true);
        }
        true
    }

    fn is_cheap(&self) -> bool {
        if self.failures <= self.granted {
            return true;
        }
        if self.reads_clock && self.failures > EXACT_WITH_CLOCK {
            return false;
        }
        self.pollers.failures.update(|failures| failures + 1);
        self.pollers.failures.get() <= EXACT_IN_A_RUN || self.failures <= 2 * self.given_up_after()
    }

    fn given_up_after(&self) -> u64 {
        self.pollers.sites.borrow().get(&self.line).map_or(0, |site| site.given_up_after)
    }

    /// The time of one round of the loop, once it has gone round without news and would only do so again.
    fn quiet_period(&mut self, subject: Subject, shape: Loop) -> Option<Time> {
        let (me, now) = (self.comm.world_rank(), self.comm.now());
        if !self.comm.world().is_watching(me) {
            self.comm.world().watch(me);
            self.quiet = (0, BTreeMap::new());
        }
        self.quiet.0 += 1;
        let before = self.quiet.1.insert(subject, now)?;
        (self.quiet.0 >= BEFORE_SLEEP || shape == Loop::Idle && !self.computes).then(|| now - before)
    }

    /// Whether, with nothing else moving, it runs on to see if its loop ends.
    fn takes_chance(&mut self, shape: Loop, standstill: u64) -> bool {
        let mut sites = self.pollers.sites.borrow_mut();
        let site = sites.entry(self.line).or_default();
        if shape == Loop::Idle || self.last_chance.replace(site.given_up_after) == Some(site.given_up_after) {
            return false;
        }
        self.granted = self.failures + BEFORE_SLEEP.max(LAST_CHANCES / u64::from(self.comm.size()));
        if shape == Loop::Finite {
            self.granted = u64::MAX;
        } else if std::mem::replace(&mut site.scouted_at, standstill) != standstill && !self.reads_clock {
            self.granted = self.granted.max(ENDLESS);
        }
        true
    }

    /// The rank has left its loop.
    pub(crate) fn end(self) {
        // The rank is running, so this only makes it stop watching.
        self.comm.world().notice(self.comm.world_rank());
        let mut sites = self.pollers.sites.borrow_mut();
        let site = sites.entry(self.line).or_default();
        if !self.succeeded && !self.reads_clock {
            site.given_up_after = site.given_up_after.max(self.failures);
        }
        site.skipped |=
            self.skips && (self.reads_clock || self.credit > (self.comm.now() - self.began) / NAP_SHARE);
    }
}

impl Comm {
    /// Sleeps inside MPI until `time`, or until the rank, which is watching, has news.
    async fn nap(&self, time: Time) {
        let (me, mut armed) = (self.world_rank(), false);
        poll_fn(|_| {
            let mut world = self.world();
            if world.is_watching(me) { world.poll_until(me, time, &mut armed) } else { Poll::Ready(()) }
        })
        .await;
    }
}
