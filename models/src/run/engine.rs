//! The main loop: windows of events, the tasks that they wake, and the network model behind them.

use std::{rc::Rc, sync::Arc};

use collsim_sim_core::{Bytes, InputError, Tasks, Time};
use collsim_topologies::Cluster;

use super::tally::Spread;
use crate::{
    Comm, Growth, HostMemory, Job, Planner, Progress, Rank, Workload,
    collectives::{Dissenters, Meetings},
    mpi::{Communicator, Group, Runtime},
    network::Backbone,
    rma,
    transport::{FailureKind, Part, Presence, TaskId, Turn, Upper, World},
};

/// So many tasks run between two looks at the tables. Each may post a request for every rank.
const POLLS_UNWATCHED: u32 = 7;
/// The host is asked at every so many looks, and whenever a table has grown by this much.
const LOOKS_UNASKED: u32 = 8;
const GROWTH_UNASKED: Bytes = Bytes::mib(1);

pub(super) struct Engine {
    pub runtime: Rc<Runtime>,
    pub backbone: Backbone,
    pub everyone: Rc<Communicator>,
    pub tasks: Tasks,
    pub initiator: Option<Rank>,
    /// When the ranks that have retired finished. `None` if none may retire.
    pub retired: Option<Spread>,
    /// The ranks whose programs have not begun.
    pub unstarted: usize,
    pub time_limit: Time,
    progress: Progress,
    host: HostMemory,
    polls_unwatched: u32,
    looks_unasked: u32,
    /// The size of the largest table when the host was last asked.
    table_asked_for: Bytes,
    /// Whether events were left when the time limit came, or the host's memory ran short.
    pub out_of_time: bool,
}

impl Engine {
    pub(super) fn new(job: &Job, cluster: &Arc<Cluster>, part: Part) -> Result<Self, InputError> {
        // Ranks that sleep write none of their state.
        let written = Bytes(if part.initiator.is_some() { 64 } else { 384 });
        job.host.admit(job.ranks, Growth { reserved: Bytes(640), written, pieces: 4 })?;
        let ranks_per_node = cluster.ranks.max_ranks_per_node();
        let (planner, dissenters) =
            (Planner::new(job, ranks_per_node)?, Dissenters::new(job, ranks_per_node)?);
        let mut backbone = Backbone::new(job, cluster.clone());
        let mut world = World::new(job, cluster.clone(), backbone.bypass_limit(), part)?;
        world.buffers.draw_sample(job.seed);
        world.record.until = job.limits.time;
        backbone.plan(world.faults.as_ref().map(|faults| faults.link_changes()).unwrap_or_default());
        let tasks = Tasks::with_capacity(world.own_ranks.len());
        let runtime = Runtime::new(world);
        // The states that each collective looks for come first.
        runtime.state_or(|| planner);
        runtime.state_or(Meetings::default);
        runtime.state_or(|| dissenters);
        runtime.state_or(|| rma::Settings { component: job.one_sided });
        runtime.state_or(|| job.host.clone());
        let everyone =
            Communicator::new(runtime.clone(), 0, Group::Stride { first: 0, step: 1, size: job.ranks });
        // Clocks saturate near twice this, and a saturated one would no longer keep the lookahead.
        let time_limit = job.limits.time.min(crate::Limits::default().time);
        Ok(Self {
            runtime,
            backbone,
            everyone,
            tasks,
            initiator: part.initiator,
            retired: (part.initiator.is_some() && !job.detail.ranks).then_some(Spread::NONE),
            unstarted: 0,
            time_limit,
            progress: job.progress.clone(),
            host: job.host.clone(),
            polls_unwatched: 0,
            looks_unasked: 0,
            table_asked_for: Bytes::ZERO,
            out_of_time: false,
        })
    }

    pub(super) fn first_comm(&self) -> Comm {
        Comm::new(self.everyone.clone(), 0)
    }

    /// Runs a job that is not cut into parts.
    pub(super) fn run(&mut self, workload: &dyn Workload) {
        self.start(workload);
        self.run_network(Time::ZERO);
        while let Some(time) = self.next_time() {
            let end = self.run_window(workload, time);
            self.run_network(end);
        }
    }

    /// Whether the run may go on. If the host's memory is short it ends at once, within its window.
    #[inline(always)]
    pub(super) fn has_room(&mut self) -> bool {
        match self.polls_unwatched.checked_sub(1) {
            Some(left) => self.polls_unwatched = left,
            None => return self.look_at_memory(),
        }
        true
    }

    #[cold]
    fn look_at_memory(&mut self) -> bool {
        let mut world = self.runtime.world.borrow_mut();
        let table = world.largest_table();
        let is_due = self.looks_unasked == 0 || table > self.table_asked_for + GROWTH_UNASKED;
        if is_due {
            (self.looks_unasked, self.table_asked_for) = (LOOKS_UNASKED, table);
        }
        if !self.out_of_time && (!is_due || self.host.allows(Growth::doubling(table))) {
            (self.polls_unwatched, self.looks_unasked) = (POLLS_UNWATCHED, self.looks_unasked - 1);
            return true;
        }
        if world.failure.is_none() {
            world.give_up();
            world.failure.iter_mut().for_each(|failure| failure.cause = Some(HostMemory::shortage()));
        }
        self.out_of_time = true;
        false
    }

    #[inline(always)]
    pub(super) fn poll(&mut self, task: TaskId) {
        if self.tasks.poll(task.0).is_ready() {
            self.task_ended(task);
        }
    }

    #[inline(never)]
    fn task_ended(&mut self, task: TaskId) {
        let mut world = self.runtime.world.borrow_mut();
        if let Some(rank) = world.task_ended(task)
            && let Some(retired) = &mut self.retired
            && let Some(finished) = world.retire(rank)
        {
            *retired = retired.and(finished);
        }
    }

    /// Runs the nodes through the window that holds `time`, and gives its end.
    pub(super) fn run_window(&mut self, workload: &dyn Workload, time: Time) -> Time {
        let end = self.runtime.world.borrow_mut().open_window(time);
        self.run_tasks(workload);
        end
    }

    /// When the run goes on, if it does.
    fn next_time(&mut self) -> Option<Time> {
        if !self.has_room() {
            return None;
        }
        let mut world = self.runtime.world.borrow_mut();
        self.progress.set(world.sends);
        let mut next = world.queue.next_window().into_iter().chain(self.backbone.next_event()).min();
        if next.is_none() && world.failure.is_none() && world.rouse_watchers() {
            next = world.queue.next_window();
        }
        let next = next.filter(|&next| world.failure.as_ref().is_none_or(|failure| next <= failure.time))?;
        self.out_of_time = next > self.time_limit;
        (!self.out_of_time).then_some(next)
    }

    /// Runs the open window to its end.
    fn run_tasks(&mut self, workload: &dyn Workload) {
        while self.has_room() {
            let turn = self.runtime.world.borrow_mut().next_turn(self);
            let task = match turn {
                Some(Turn::Received(task)) => task,
                Some(Turn::Runnable(task)) => {
                    if self.unstarted > 0 || !self.runtime.world.borrow().spawned.is_empty() {
                        self.place_new_tasks(workload, task);
                    }
                    task
                }
                Some(Turn::Sleeper(due)) => {
                    self.wake_for(workload, due);
                    continue;
                }
                None => return,
            };
            self.poll(task);
        }
    }

    /// Gives the network model the bodies of the last window, and runs it to the end of that.
    pub(super) fn run_network(&mut self, end: Time) {
        if self.out_of_time {
            return;
        }
        let mut world = self.runtime.world.borrow_mut();
        let refused =
            world.bodies.drain(..).find_map(|body| Some((body.sender, self.backbone.submit(body).err()?)));
        if let Some((sender, cause)) = refused {
            if world.own_ranks.contains(&sender.0) && world.ranks.presence(sender) == Presence::Awake {
                world.fail(sender, FailureKind::BudgetExceeded, cause.text.clone(), Some(*cause));
            } else {
                world.give_up();
            }
        }
        self.backbone.run(end, |body, at| world.body_delivered(body, at));
    }
}

impl Upper for Engine {
    #[inline(always)]
    fn prefetch_entries(&self, rank: Rank, program: TaskId) {
        self.tasks.prefetch_slot(program.0);
        self.everyone.prefetch_sequence(rank.0);
    }

    #[inline(always)]
    fn prefetch_task(&self, program: TaskId) {
        self.tasks.prefetch(program.0);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.runtime.shut_down();
        }
    }
}
