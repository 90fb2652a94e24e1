//! Which task runs when. Each rank has one for its program, and one for each nonblocking collective.

use std::task::Poll;

use collsim_sim_core::{Due, EventKey, Task, Time};

use super::{Awaiting, RequestId, World, event::Event, progress::Work};
use crate::Rank;

/// The programs come first, in rank order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TaskId(pub u32);

/// What the engine must do next.
pub(crate) enum Turn {
    /// Run a task that was blocked.
    Received(TaskId),
    /// Run a task, which may be yet to begin.
    Runnable(TaskId),
    /// This event is for a node that is not awake.
    Sleeper(Due),
}

impl World {
    #[inline]
    pub(crate) fn program_of(&self, rank: Rank) -> TaskId {
        TaskId(rank.0.wrapping_sub(self.own_ranks.start))
    }

    /// For a task beside a program: its rank, and the request that ends with it.
    #[inline]
    pub(crate) fn side_task(&self, task: TaskId) -> Option<(Rank, RequestId)> {
        self.side_tasks.get(task.0.checked_sub(self.own_ranks.len() as u32)?).copied()
    }

    /// The rank that `task` runs on, unless it was a side task and has ended.
    #[inline]
    pub(crate) fn rank_of(&self, task: TaskId) -> Option<Rank> {
        let is_program = (task.0 as usize) < self.own_ranks.len();
        if is_program { Some(Rank(self.own_ranks.start + task.0)) } else { Some(self.side_task(task)?.0) }
    }

    /// Runs `task` beside the program of `rank`. The request ends with it.
    pub(crate) fn spawn(&mut self, rank: Rank, task: Task) -> RequestId {
        let request = self.open_wait(rank, Awaiting::default);
        let id = TaskId(self.own_ranks.len() as u32 + self.side_tasks.insert((rank, request)));
        self.spawned.push((id, task));
        self.runnable.push_back(id);
        request
    }

    pub(crate) fn make_runnable(&mut self, task: TaskId) {
        self.runnable.push_back(task);
    }

    #[inline(always)]
    pub(crate) fn has_runnable(&self) -> bool {
        !self.runnable.is_empty()
    }

    /// Makes the first task that is runnable, and whose rank may run, the running one.
    #[inline(never)]
    pub(crate) fn next_runnable(&mut self) -> Option<TaskId> {
        loop {
            let task = self.runnable.pop_front()?;
            if let Some(rank) = self.rank_of(task).filter(|&rank| !self.ranks[rank].halted) {
                self.idle_until(rank, self.now);
                self.running = Some(task);
                return Some(task);
            }
        }
    }

    /// Gives the rank whose program has finished by that, if any.
    #[inline(always)]
    pub(crate) fn task_ended(&mut self, task: TaskId) -> Option<Rank> {
        self.running = None;
        if let Some((_, request)) = self.side_task(task) {
            self.side_tasks.remove(task.0 - self.own_ranks.len() as u32);
            self.complete(request);
            return None;
        }
        let rank = self.rank_of(task)?;
        let state = Some(&mut self.ranks[rank]).filter(|state| !state.halted)?;
        state.finished = state.clock;
        let has_work = state.parked.is_open() || !state.work.is_empty();
        self.leave_call(rank);
        if has_work {
            self.unpark(rank);
            self.progress(rank);
        }
        if self.faults.is_some() {
            self.check_finalize(rank);
        }
        Some(rank)
    }

    #[inline(always)]
    pub(super) fn wake(&mut self, rank: Rank, task: TaskId) {
        if self.ranks[rank].away {
            self.work.push(&mut self.ranks[rank].work, Work::Resume(task));
        } else if self.running != Some(task) {
            self.runnable.push_back(task);
        }
    }

    /// An event that `rank` causes at its own node.
    pub(super) fn schedule(&mut self, rank: Rank, time: Time, event: Event) {
        if self.is_waking() {
            return self.give_up();
        }
        let state = &mut self.ranks[rank];
        self.queue.push(
            EventKey { time, owner: state.node.0, source: rank.0, counter: state.next_counter() },
            event,
        );
    }

    /// Suspends the running task until the queue has reached `time`. `armed` starts false.
    pub(crate) fn poll_until(&mut self, rank: Rank, time: Time, armed: &mut bool) -> Poll<()> {
        if self.ranks[rank].halted {
            return Poll::Pending;
        }
        if self.now >= time {
            return Poll::Ready(());
        }
        if !std::mem::replace(armed, true) {
            self.schedule(rank, time, Event::Resume(self.running.expect("a task is running")));
        }
        Poll::Pending
    }

    /// Has the program of `rank` woken when anything happens to the rank, or when nothing else can move.
    pub(crate) fn watch(&mut self, rank: Rank) {
        self.ranks[rank].watching = true;
        self.any_watching = true;
    }

    pub(crate) fn is_watching(&self, rank: Rank) -> bool {
        self.ranks[rank].watching
    }

    /// Something has happened to `rank`.
    #[inline(always)]
    pub(crate) fn notice(&mut self, rank: Rank) {
        if self.any_watching && std::mem::take(&mut self.ranks[rank].watching) {
            self.wake(rank, self.program_of(rank));
        }
    }

    /// Nothing can move: wakes the programs that watch. False if there are none.
    pub(crate) fn rouse_watchers(&mut self) -> bool {
        if !std::mem::take(&mut self.any_watching) {
            return false;
        }
        self.standstills += 1;
        for rank in self.own_ranks.clone().map(Rank) {
            if std::mem::take(&mut self.ranks[rank].watching) {
                let time = self.ranks[rank].clock.max(self.queue.open_until());
                self.schedule(rank, time, Event::Resume(self.program_of(rank)));
            }
        }
        !self.queue.is_empty()
    }
}
