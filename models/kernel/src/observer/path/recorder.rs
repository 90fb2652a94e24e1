//! Keeps the path of each rank and of each message under way, and that of the slowest rank so far.

use std::{cmp::Reverse, collections::VecDeque, ops::Range, sync::Arc};

use collsim_sim_core::{Bytes, Lookup, Time};
use collsim_spec::{Node, Rank, Table};
use collsim_topologies::{Cluster, Device, RankMap};

use super::{
    result::{Cause, CriticalPath, Holdup, Slowest},
    stretch::{Label, Part, Place, Stretch, in_ratio, rescale},
    trail::{Holdups, Path, Trails},
};
use crate::{
    message::MessageName,
    observer::spans::{Spans, StepSpan, WorkSpan},
};

/// The path of a message that has not been taken in.
pub(crate) struct Flight {
    pub path: Path,
    pub progress: Progress,
}

/// How far the path of a message between nodes has been followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// To its sender's CPU, or for a rendezvous to the last answer.
    Sent,
    /// Through its sender's NIC.
    Started,
    /// To its receiver's NIC.
    Carried,
    /// All the way, but for what faults and stalls add.
    Delivered,
}

/// One rank.
struct Walker {
    path: Path,
    node: Node,
    /// The paths of what has happened or will happen to the rank, by their ends. One of them may end a wait.
    news: VecDeque<Path>,
    /// What it does when its clock moves on without work or news.
    meanwhile: Part,
    /// What is left of a copy that it has begun.
    copy_left: Time,
    call: Label,
    phase: Label,
    /// How many inner collectives it is in, and at which depth one of them has named the phase.
    depth: (u16, u16),
    has_waited: bool,
    is_in_collective: bool,
    /// Its own count of the steps of its call, and when the last began.
    step: (u32, Time),
    /// The place in the timeline of a copy or reduction that may still have to wait for memory.
    last_work: Option<u32>,
    timed: Option<Box<Timed>>,
}

/// The sum of the paths through some windows of time.
#[derive(Default)]
struct Timed {
    since: Time,
    stretches: Vec<Stretch>,
    holdups: Holdups,
    /// What of the first stretch's noise is the wait for a rank that began later.
    lateness: Time,
}

impl Timed {
    fn add(&mut self, path: &Path, end: Time) {
        self.lateness += path.lateness(self.since..end);
        for (place, stretch) in path.within(self.since..end).into_iter().enumerate() {
            match self.stretches.get_mut(place) {
                Some(known) => known.add(&stretch),
                None => self.stretches.push(stretch),
            }
        }
        path.holdups.0.iter().flatten().for_each(|&(place, time)| self.holdups.add(place, time));
    }
}

pub(crate) struct Recorder {
    walkers: Table<Rank, Walker>,
    pub flights: Lookup<MessageName, Box<Flight>>,
    trails: Trails,
    names: Vec<Arc<str>>,
    labels: Lookup<Arc<str>, Label>,
    /// By the length of their programs, and by the times that they have reported.
    finished: (Slowest, Timed),
    reported: (Slowest, Option<Timed>),
    pub(in crate::observer) spans: Option<Spans>,
}

impl Recorder {
    pub(crate) fn new(map: &RankMap, ranks: Range<u32>, keeps_spans: bool) -> Self {
        let walker = |rank| Walker {
            path: Path::beginning(Time::ZERO, Label::NONE),
            node: Node(map.node_of(rank)),
            news: VecDeque::new(),
            meanwhile: Part::Overhead,
            copy_left: Time::ZERO,
            call: Label::NONE,
            phase: Label::NONE,
            depth: (0, 0),
            has_waited: false,
            is_in_collective: false,
            step: (1, Time::ZERO),
            last_work: None,
            timed: None,
        };
        Self {
            walkers: Table::new(ranks, walker),
            flights: Lookup::default(),
            trails: Trails::new(map.ranks()),
            names: vec!["".into(), "several".into()],
            labels: Lookup::default(),
            finished: Default::default(),
            reported: Default::default(),
            spans: keeps_spans.then(Spans::default),
        }
    }

    // The time of a rank.

    #[inline]
    pub(crate) fn path(&mut self, rank: Rank) -> &mut Path {
        &mut self.walkers[rank].path
    }

    /// Says what `rank` does from now on when its clock moves without work or news.
    pub(crate) fn set_meanwhile(&mut self, rank: Rank, part: Part) {
        self.walkers[rank].meanwhile = part;
    }

    /// `rank` has that much left to do of a copy.
    pub(crate) fn set_copy_left(&mut self, rank: Rank, time: Time) {
        self.walkers[rank].copy_left = time;
    }

    /// Tells `rank` of something that may end a wait. Of what is past at `now`, only the last can.
    pub(crate) fn tell(&mut self, rank: Rank, path: Path, now: Time) {
        let news = &mut self.walkers[rank].news;
        let Err(place) = news.binary_search_by_key(&path.end(), Path::end) else { return };
        // Most ranks never have more than one.
        if place == 1 && news.len() == 1 && path.end() <= now {
            news[0] = path;
            return;
        }
        news.reserve_exact(usize::from(news.len() < 2));
        news.insert(place, path);
        while news.get(1).is_some_and(|second| second.end() <= now) {
            news.pop_front();
        }
    }

    /// The longest path that has come to `rank` by `time`, whether to its CPU or to its NIC.
    pub(crate) fn latest(&self, rank: Rank, time: Time) -> Option<&Path> {
        let Walker { path, news, .. } = &self.walkers[rank];
        let last = news.partition_point(|news| news.end() <= time).checked_sub(1).map(|last| &news[last]);
        last.into_iter().chain([path]).filter(|path| path.end() <= time).max_by_key(|path| path.end())
    }

    /// The clock of `rank` has come to `time`. If its path has not, the last news has ended a wait.
    #[inline]
    pub(crate) fn catch_up(&mut self, rank: Rank, time: Time) {
        if self.walkers[rank].path.end() < time {
            self.end_wait(rank, time);
        }
    }

    fn end_wait(&mut self, rank: Rank, time: Time) {
        let end = self.walkers[rank].path.end();
        if let Some(news) = self.latest(rank, time).filter(|news| news.end() > end).cloned() {
            let walker = &mut self.walkers[rank];
            walker.path = news;
            if walker.copy_left == Time::ZERO {
                walker.meanwhile = Part::Overhead;
            }
        }
        self.stay_busy(rank, time);
    }

    /// The clock of `rank`, which has been busy, has come to `time`.
    #[inline]
    pub(crate) fn stay_busy(&mut self, rank: Rank, time: Time) {
        let walker = &mut self.walkers[rank];
        if time <= walker.path.end() {
            return;
        }
        let copied = walker.copy_left.min(time - walker.path.end());
        walker.copy_left -= copied;
        walker.path.spend(copied, Part::Copy, time);
        match walker.meanwhile {
            Part::Memory => walker.path.wait_until(time, Place::Memory(walker.node)),
            part => walker.path.spend_until(time, part),
        }
    }

    /// Puts a copy or a reduction into the timeline.
    pub(crate) fn begin_work(
        &mut self,
        rank: Rank,
        cause: Cause,
        bytes: Bytes,
        Range { start, end }: Range<Time>,
    ) {
        if let Some(spans) = &mut self.spans {
            let work = (start < end).then_some(WorkSpan { rank, cause, bytes, start, end });
            self.walkers[rank].last_work = work.and_then(|work| spans.add_work(work));
        }
    }

    /// The last of those has lasted until `time`.
    pub(crate) fn end_work(&mut self, rank: Rank, time: Time) {
        self.stay_busy(rank, time);
        if let (Some(spans), Some(place)) = (&mut self.spans, self.walkers[rank].last_work.take()) {
            spans.work[place as usize].end = time;
        }
    }

    /// That has ended when it was due to.
    pub(crate) fn forget_work(&mut self, rank: Rank) {
        self.walkers[rank].last_work = None;
    }

    // Steps.

    fn label(&mut self, name: &str) -> Label {
        self.labels.get(name).copied().unwrap_or_else(|| {
            let (label, name) = (Label(self.names.len() as u32), Arc::<str>::from(name));
            self.names.push(name.clone());
            self.labels.insert(name, label);
            label
        })
    }

    pub(crate) fn note_collective(&mut self, rank: Rank, is_in_one: bool) {
        self.walkers[rank].is_in_collective = is_in_one;
    }

    /// A wait of `rank` has returned at `time`.
    pub(crate) fn waited(&mut self, rank: Rank, time: Time) {
        self.catch_up(rank, time);
        self.walkers[rank].has_waited = true;
    }

    /// `rank` posts a send or a receive at `time`.
    pub(crate) fn post(&mut self, rank: Rank, time: Time) {
        self.catch_up(rank, time);
        if self.walkers[rank].has_waited {
            self.end_step(rank, time);
            self.begin_step(rank);
        }
    }

    fn end_step(&mut self, rank: Rank, end: Time) {
        self.catch_up(rank, end);
        let walker = &mut self.walkers[rank];
        let (number, start) = walker.step;
        if start < end {
            walker.step = (number.saturating_add(1), end);
            if let Some(spans) = self.spans.as_mut().filter(|_| walker.is_in_collective) {
                let phase =
                    (walker.phase != Label::NONE).then(|| self.names[walker.phase.0 as usize].clone());
                spans.add_step(StepSpan { rank, number, phase, start, end });
            }
        }
    }

    fn begin_step(&mut self, rank: Rank) {
        let walker = &mut self.walkers[rank];
        let label = if walker.phase == Label::NONE { walker.call } else { walker.phase };
        walker.path.begin_step(label, &mut self.trails);
        walker.has_waited = false;
    }

    pub(crate) fn enter_call(&mut self, rank: Rank, name: &str, time: Time) {
        self.end_step(rank, time);
        let (call, walker) = (self.label(name), &mut self.walkers[rank]);
        (walker.call, walker.phase, walker.step, walker.is_in_collective) =
            (call, Label::NONE, (1, time), false);
        self.begin_step(rank);
    }

    pub(crate) fn enter_phase(&mut self, rank: Rank, name: Option<&str>, time: Time) {
        let phase = name.map_or(Label::NONE, |name| self.label(name));
        if phase != self.walkers[rank].phase {
            self.end_step(rank, time);
            self.walkers[rank].phase = phase;
            self.begin_step(rank);
        }
    }

    /// A collective within another is a phase of it, unless that has named one.
    pub(crate) fn enter_inner(&mut self, rank: Rank, name: &str, time: Time) {
        let Walker { depth: (depth, naming), phase, .. } = &mut self.walkers[rank];
        *depth = depth.saturating_add(1);
        if *phase == Label::NONE {
            *naming = *depth;
            self.enter_phase(rank, Some(name), time);
        }
    }

    pub(crate) fn leave_inner(&mut self, rank: Rank, time: Time) {
        let (depth, naming) = &mut self.walkers[rank].depth;
        let has_named = std::mem::replace(depth, depth.saturating_sub(1)) == *naming;
        if has_named {
            *naming = 0;
            self.enter_phase(rank, None, time);
        }
    }

    // The result.

    /// What `rank` does from `time` on owes nothing to what it did before.
    pub(crate) fn begin_anew(&mut self, rank: Rank, time: Time) {
        let walker = &mut self.walkers[rank];
        (walker.path, walker.has_waited) = (Path::beginning(time, walker.call), false);
    }

    pub(crate) fn begin_timing(&mut self, rank: Rank, time: Time) {
        self.begin_anew(rank, time);
        self.walkers[rank].timed.get_or_insert_default().since = time;
    }

    pub(crate) fn end_timing(&mut self, rank: Rank, time: Time) {
        self.catch_up(rank, time);
        let Walker { path, timed, .. } = &mut self.walkers[rank];
        timed.iter_mut().for_each(|timed| timed.add(path, time));
    }

    /// `time` stands for all that `rank` has timed.
    pub(crate) fn report(&mut self, rank: Rank, time: Time) {
        let timed = self.walkers[rank].timed.take();
        if self.reported.0.add(rank, time) {
            self.reported.1 = timed.map(|timed| *timed);
        }
    }

    /// The program of `rank` has ended. Its time counts from the start of `window`.
    pub(crate) fn finish(&mut self, rank: Rank, window: Range<Time>) {
        self.end_step(rank, window.end);
        if self.finished.0.add(rank, window.end.saturating_sub(window.start)) {
            self.finished.1 = Timed { since: window.start, ..Timed::default() };
            self.finished.1.add(&self.walkers[rank].path, window.end);
        }
    }

    /// The path of a run whose ranks have all finished.
    pub(crate) fn conclude(&mut self, cluster: &Cluster, was_disturbed: bool) -> CriticalPath {
        let (slowest, mut timed, reported) = match std::mem::take(&mut self.reported) {
            (slowest, Some(timed)) => {
                let reported = slowest.ranks.first().map(|first| first.time);
                (slowest, timed, reported)
            }
            _ => (std::mem::take(&mut self.finished.0), std::mem::take(&mut self.finished.1), None),
        };
        // Without noise, ranks enter a timed call apart only because the barrier's last messages are still on their way.
        if let Some(first) = timed.stretches.first_mut().filter(|_| !was_disturbed) {
            first.parts[Part::Noise as usize] -= timed.lateness;
            first.parts[Part::Latency as usize] += timed.lateness;
        }
        let sum = timed.stretches.iter().map(Stretch::time).sum();
        // A rank reports the mean over its windows.
        let time = reported.unwrap_or(sum);
        rescale(&mut timed.stretches, time);
        let host = |node: Node| cluster.topology.device_name(Device::Host(cluster.ranks.host_of(node.0)));
        let holdup = |&(place, waited): &(Place, Time)| {
            let (kind, name) = match place {
                Place::Link(link) => ("link", cluster.topology.link_name(link)),
                Place::Nic(node) => ("nic", host(node)),
                Place::Memory(node) => ("memory", host(node)),
            };
            // A part of the wait may lie before the window.
            let most = timed.stretches.iter().map(|stretch| stretch.parts[place.part() as usize]).sum();
            Holdup { kind, name, time: in_ratio(waited, time, sum).min(most) }
        };
        let mut holdups: Vec<_> = timed.holdups.0.iter().flatten().map(holdup).collect();
        holdups.retain(|holdup| holdup.time > Time::ZERO);
        holdups.sort_by_key(|holdup| Reverse(holdup.time));
        CriticalPath::new(&timed.stretches, &self.names, holdups, slowest)
    }
}
