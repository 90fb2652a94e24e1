//! The event queue, the ranks' clocks and their tasks. A rank has one task for its program, and one for each
//! nonblocking collective.

use std::{collections::VecDeque, ops::Range, task::Poll};

use collsim_sim_core::{Bytes, EventKey, EventQueue, Lookup, Slab, Task, Time, cache::Lines};
use collsim_spec::{Node, Rank, Table};
use collsim_topologies::RankMap;

use super::{
    partition::{Partition, RemoteEvents},
    process::{Activity, Process, Received},
};
use crate::{
    event::Event,
    message::{MaybeTask, RequestId, TaskId},
};

/// What the owner of the tasks must do next.
pub enum Turn {
    /// Make the program of this rank, and run it.
    Begin(Rank, TaskId),
    /// Keep a task that a rank has spawned.
    Adopt(TaskId, Task),
    Resume(TaskId),
}

pub struct Scheduler {
    /// The time of the event that is being handled.
    now: Time,
    queue: EventQueue<Event>,
    handled: u64,
    own_ranks: Range<u32>,
    own_nodes: Range<u32>,
    processes: Table<Rank, Process>,
    running: MaybeTask,
    /// The first task that can run, and those after it. Mostly an event wakes just one.
    next: MaybeTask,
    runnable: VecDeque<TaskId>,
    spawned: Vec<(TaskId, Task)>,
    /// The tasks beside the programs: the rank of each, and the request that ends with it.
    side_tasks: Slab<(Rank, RequestId)>,
    /// How many of those each rank has, if any.
    side_task_counts: Lookup<Rank, u32>,
    /// Whether any rank may be watching, halted or away, which spares most runs a look at the rank.
    any_watching: bool,
    any_halted: bool,
    any_away: bool,
    quiescences: u64,
    nodes_a_partition: u32,
    remote: Vec<RemoteEvents>,
    earliest_remote: Time,
}

impl Scheduler {
    pub(crate) fn new(map: &RankMap, partition: Partition, lookahead: Time) -> Self {
        let (own_ranks, own_nodes) = partition.members(map);
        Self {
            now: Time::ZERO,
            queue: EventQueue::new(lookahead),
            handled: 0,
            processes: Table::new(own_ranks.clone(), |rank| Process::new(Node(map.node_of(rank)))),
            own_ranks,
            own_nodes,
            running: MaybeTask::NONE,
            next: MaybeTask::NONE,
            runnable: VecDeque::new(),
            spawned: Vec::new(),
            side_tasks: Slab::default(),
            side_task_counts: Lookup::default(),
            any_watching: false,
            any_halted: false,
            any_away: false,
            quiescences: 0,
            nodes_a_partition: map.nodes().div_ceil(partition.count),
            remote: (0..partition.count).map(|_| RemoteEvents::default()).collect(),
            earliest_remote: Time::NEVER,
        }
    }

    // Events.

    #[inline(always)]
    pub fn now(&self) -> Time {
        self.now
    }

    /// The ranks of this partition.
    pub fn ranks(&self) -> impl ExactSizeIterator<Item = Rank> + use<> {
        self.own_ranks.clone().map(Rank)
    }

    #[inline]
    pub fn owns(&self, rank: Rank) -> bool {
        self.own_ranks.contains(&rank.0)
    }

    pub fn events_handled(&self) -> u64 {
        self.handled
    }

    /// The start of the next lookahead round that holds an event.
    pub fn next_round(&self) -> Option<Time> {
        self.queue.next_round()
    }

    /// Opens the lookahead round that holds `time`, and gives its end.
    pub fn open_round(&mut self, time: Time) -> Time {
        self.queue.open(time)
    }

    /// The end of the open round. No event for another node may lie before it.
    #[inline]
    pub(crate) fn round_end(&self) -> Time {
        self.queue.open_until()
    }

    /// Takes the next event of the open round.
    #[inline(always)]
    pub(crate) fn next_event(&mut self) -> Option<(EventKey, Event)> {
        self.running = MaybeTask::NONE;
        let due = self.queue.pop()?;
        (self.now, self.handled) = (due.0.time, self.handled.wrapping_add(1));
        Some(due)
    }

    /// The number of events that the open round began with.
    #[inline]
    pub(crate) fn events_of_round(&self) -> usize {
        self.queue.opened_with()
    }

    #[inline(always)]
    pub(crate) fn needs_preview(&self) -> bool {
        self.queue.needs_preview()
    }

    #[inline]
    pub(crate) fn advance_preview(&mut self, count: usize) {
        self.queue.advance_preview(count);
    }

    #[inline(always)]
    pub(crate) fn preview(&self) -> impl Iterator<Item = (Rank, Event)> {
        self.queue.preview().map(|(source, event)| (Rank(source), event))
    }

    #[inline(always)]
    pub(crate) fn preview_next_round(&self) -> impl Iterator<Item = Event> {
        self.queue.preview_next_round()
    }

    /// Adds an event at any node.
    #[inline(always)]
    pub(crate) fn post(&mut self, key: EventKey, event: Event) {
        if self.owns_node(Node(key.owner)) {
            self.queue.push(key, event)
        } else {
            self.post_remote(key, event)
        }
    }

    /// Adds an event at a node of this partition.
    #[inline(always)]
    pub(crate) fn post_here(&mut self, key: EventKey, event: Event) {
        self.queue.push(key, event);
    }

    #[inline(always)]
    pub(crate) fn owns_node(&self, node: Node) -> bool {
        node.0.wrapping_sub(self.own_nodes.start) < self.own_nodes.end.wrapping_sub(self.own_nodes.start)
    }

    #[inline(never)]
    fn post_remote(&mut self, key: EventKey, event: Event) {
        self.earliest_remote = self.earliest_remote.min(key.time);
        self.remote[(key.owner / self.nodes_a_partition) as usize].events.push((key, event));
    }

    /// What goes to the partition of `node`, unless that is this one.
    #[inline(always)]
    pub(crate) fn remote_for(&mut self, node: Node) -> Option<&mut RemoteEvents> {
        (!self.owns_node(node)).then(|| &mut self.remote[(node.0 / self.nodes_a_partition) as usize])
    }

    /// What this partition has caused for each, and the time of the earliest such event.
    pub fn take_remote(&mut self) -> (Vec<RemoteEvents>, Option<Time>) {
        let earliest = std::mem::replace(&mut self.earliest_remote, Time::NEVER);
        (self.remote.iter_mut().map(std::mem::take).collect(), (earliest != Time::NEVER).then_some(earliest))
    }

    /// The key of the next thing that `rank` causes at its own node. Its counter also numbers a message.
    #[inline(always)]
    pub(crate) fn next_key(&mut self, rank: Rank, time: Time) -> EventKey {
        self.processes[rank].next_key(rank, time)
    }

    /// The same at the time of its clock, unless the rank has failed.
    #[inline(always)]
    pub(crate) fn next_key_if_alive(&mut self, rank: Rank) -> Option<EventKey> {
        let process = &mut self.processes[rank];
        (!process.halted).then(|| process.next_key(rank, process.clock))
    }

    /// Adds an event that `rank` causes at its own node.
    #[inline]
    pub(crate) fn schedule(&mut self, rank: Rank, time: Time, event: Event) {
        let key = self.next_key(rank, time);
        self.queue.push(key, event);
    }

    // Clocks, and the state of each rank.

    #[inline(always)]
    pub(crate) fn prefetch_process(&self, rank: Rank) {
        self.processes.prefetch(rank);
    }

    #[inline(always)]
    pub(crate) fn algorithm_state(&self, rank: Rank) -> Lines {
        self.processes[rank].algorithm_state
    }

    /// Notes where the algorithm that `rank` now runs keeps its state, so that it can be prefetched.
    #[inline(always)]
    pub fn set_algorithm_state(&mut self, rank: Rank, lines: Lines) {
        self.processes[rank].algorithm_state = lines;
    }

    /// When the CPU of `rank` is next free.
    #[inline(always)]
    pub fn clock(&self, rank: Rank) -> Time {
        self.processes[rank].clock
    }

    #[inline(always)]
    pub(crate) fn clock_mut(&mut self, rank: Rank) -> &mut Time {
        &mut self.processes[rank].clock
    }

    #[inline(always)]
    pub(crate) fn idle_until(&mut self, rank: Rank, time: Time) {
        let clock = &mut self.processes[rank].clock;
        *clock = time.max(*clock);
    }

    /// When the program of `rank` ended, if it has.
    #[inline]
    pub fn finish_time(&self, rank: Rank) -> Option<Time> {
        Some(self.processes[rank].finished).filter(|&time| time != Time::NEVER)
    }

    /// When the program of `rank` ended, or else how far it has come.
    #[inline]
    pub fn last_time(&self, rank: Rank) -> Time {
        self.processes[rank].finished.min(self.processes[rank].clock)
    }

    /// Whether `rank` has failed, and never runs again.
    #[inline(always)]
    pub fn is_halted(&self, rank: Rank) -> bool {
        self.any_halted && self.processes[rank].halted
    }

    /// Stops `rank` for good. False if it was stopped already.
    pub(crate) fn halt(&mut self, rank: Rank) -> bool {
        self.any_halted = true;
        !std::mem::replace(&mut self.processes[rank].halted, true)
    }

    /// Takes back what `rank` has done after `time`. Its clock may have run ahead even to the end of its program.
    pub(crate) fn rewind(&mut self, rank: Rank, time: Time) {
        let process = &mut self.processes[rank];
        (process.clock, process.finished) = (time, Time::NEVER);
    }

    /// Whether `rank` is outside MPI.
    #[inline(always)]
    pub(crate) fn is_away(&self, rank: Rank) -> bool {
        self.any_away && self.processes[rank].away
    }

    #[inline]
    pub fn set_away(&mut self, rank: Rank, away: bool) {
        (self.processes[rank].away, self.any_away) = (away, true);
    }

    /// Whether `rank` is inside MPI and alive, and so can move its messages along.
    #[inline(always)]
    pub(crate) fn is_attentive(&self, rank: Rank) -> bool {
        !self.is_away(rank) && !self.is_halted(rank)
    }

    #[inline(always)]
    pub fn activity(&self, rank: Rank) -> Activity {
        self.processes[rank].activity
    }

    #[inline(always)]
    pub fn activity_mut(&mut self, rank: Rank) -> &mut Activity {
        &mut self.processes[rank].activity
    }

    /// `rank` enters `call`, on the line that it is on.
    #[inline(always)]
    pub(crate) fn enter(&mut self, rank: Rank, call: &'static str) {
        // A nonblocking collective still passes on what it has received during earlier calls.
        let has_side_task = !self.side_task_counts.is_empty() && self.side_task_counts.get(&rank).is_some();
        let process = &mut self.processes[rank];
        (process.activity.call, process.activity.algorithm) = (call, None);
        process.received = if has_side_task { process.received.only_data() } else { Received::default() };
    }

    /// The receives that `rank` has ended in its current call.
    #[inline(always)]
    pub(crate) fn received(&self, rank: Rank) -> Received {
        self.processes[rank].received
    }

    #[inline(always)]
    pub(crate) fn count_receive(&mut self, rank: Rank, bytes: Bytes) {
        self.processes[rank].received.add(bytes);
    }

    // Tasks.

    #[inline(always)]
    pub fn running(&self) -> Option<TaskId> {
        self.running.get()
    }

    #[inline(always)]
    pub(crate) fn maybe_running(&self) -> MaybeTask {
        self.running
    }

    #[inline]
    pub fn program_of(&self, rank: Rank) -> TaskId {
        TaskId(rank.0.wrapping_sub(self.own_ranks.start))
    }

    /// For a task beside a program: its rank, and the request that ends with it.
    #[inline]
    pub(crate) fn side_task(&self, task: TaskId) -> Option<(Rank, RequestId)> {
        self.side_tasks.get(task.0.checked_sub(self.own_ranks.len() as u32)?).copied()
    }

    /// Runs `task` beside the program of `rank`. `request` is to end with it.
    pub(crate) fn spawn(&mut self, rank: Rank, request: RequestId, task: Task) {
        let id = TaskId(self.own_ranks.len() as u32 + self.side_tasks.insert((rank, request)));
        self.spawned.push((id, task));
        *self.side_task_counts.entry(rank).or_default() += 1;
        self.make_runnable(id);
    }

    #[inline(always)]
    pub fn make_runnable(&mut self, task: TaskId) {
        match self.next.get() {
            None => self.next = MaybeTask::of(task),
            Some(_) => self.runnable.push_back(task),
        }
    }

    /// Hands over the tasks that were spawned. Then it makes the first runnable task of a living rank the running one.
    #[inline(always)]
    pub fn next_turn(&mut self) -> Option<Turn> {
        loop {
            let task = self.next.get()?;
            if let Some((id, task)) = self.spawned.pop() {
                return Some(Turn::Adopt(id, task));
            }
            self.next = self.runnable.pop_front().map_or(MaybeTask::NONE, MaybeTask::of);
            let (rank, process) = match self.processes.at_mut(task.0) {
                Some(program) => program,
                None => {
                    let Some((rank, _)) = self.side_task(task) else { continue };
                    (rank, &mut self.processes[rank])
                }
            };
            if !process.halted {
                (process.clock, self.running) = (process.clock.max(self.now), MaybeTask::of(task));
                let has_begun = std::mem::replace(&mut process.has_begun, true);
                return Some(if has_begun { Turn::Resume(task) } else { Turn::Begin(rank, task) });
            }
        }
    }

    /// The running task has ended. Gives its rank, and for a side task the request that ends with it. A rank that has
    /// failed does not finish.
    #[inline]
    pub(crate) fn end_task(&mut self, task: TaskId) -> Option<(Rank, Option<RequestId>)> {
        self.running = MaybeTask::NONE;
        if let Some((rank, request)) = self.side_task(task) {
            self.side_tasks.remove(task.0 - self.own_ranks.len() as u32);
            if let Some(count @ 2..) = self.side_task_counts.remove(&rank) {
                self.side_task_counts.insert(rank, count - 1);
            }
            return Some((rank, Some(request)));
        }
        let (rank, process) = self.processes.at_mut(task.0).filter(|(_, process)| !process.halted)?;
        process.finished = process.clock;
        Some((rank, None))
    }

    /// Suspends the running task until the queue has reached `time`. `armed` starts false.
    pub fn poll_until(&mut self, rank: Rank, time: Time, armed: &mut bool) -> Poll<()> {
        if self.is_halted(rank) {
            return Poll::Pending;
        }
        if self.now >= time {
            return Poll::Ready(());
        }
        if !std::mem::replace(armed, true) {
            self.resume_at(rank, time);
        }
        Poll::Pending
    }

    /// The same, and until all else that `rank` has put off to that time is done.
    pub fn poll_until_last(&mut self, rank: Rank, time: Time, armed: &mut bool) -> Poll<()> {
        if self.now < time && !self.is_halted(rank) && !std::mem::replace(armed, true) {
            let key = EventKey { counter: u32::MAX, ..self.next_key(rank, time) };
            self.queue.push(key, Event::Resume(self.running().expect("a task is running")));
        }
        self.poll_until(rank, time, armed)
    }

    /// Has the running task, which is of `rank`, resumed at `time`.
    pub(crate) fn resume_at(&mut self, rank: Rank, time: Time) {
        self.schedule(rank, time, Event::Resume(self.running().expect("a task is running")));
    }

    /// Has the program of `rank` woken when anything happens to the rank, or at quiescence.
    pub fn watch(&mut self, rank: Rank) {
        (self.processes[rank].watching, self.any_watching) = (true, true);
    }

    /// Has `rank`, which may be on any node, woken from its watch at `time`, or as soon after as the lookahead allows.
    pub fn remind(&mut self, rank: Rank, time: Time) {
        self.schedule(rank, time.max(self.round_end()), Event::Notice);
    }

    pub fn is_watching(&self, rank: Rank) -> bool {
        self.processes[rank].watching
    }

    /// Ends the watch of `rank`. False if it had none.
    #[inline(always)]
    pub(crate) fn end_watch(&mut self, rank: Rank) -> bool {
        self.any_watching && std::mem::take(&mut self.processes[rank].watching)
    }

    /// How often nothing could move but programs that watch.
    pub fn quiescences(&self) -> u64 {
        self.quiescences
    }

    /// Nothing can move: resumes the programs that watch, if there are any.
    pub fn announce_quiescence(&mut self) {
        if !std::mem::take(&mut self.any_watching) {
            return;
        }
        self.quiescences += 1;
        for rank in self.ranks() {
            if std::mem::take(&mut self.processes[rank].watching) {
                let time = self.clock(rank).max(self.round_end());
                self.schedule(rank, time, Event::Resume(self.program_of(rank)));
            }
        }
    }
}
