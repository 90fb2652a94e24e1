//! The main loop: windows of events, the tasks that they wake, and the network model behind them.

use std::{rc::Rc, sync::Arc};

use collsim_sim_core::{InputError, Tasks, Time};
use collsim_topologies::Cluster;

use crate::{
    Comm, Job, Planner, Progress, Rank, Workload,
    collectives::{Dissenters, Meetings},
    mpi::{Communicator, Group, Runtime},
    network::Backbone,
    rma,
    transport::{FailureKind, Part, TaskId, Turn, World},
};

pub(super) struct Engine {
    pub runtime: Rc<Runtime>,
    pub backbone: Backbone,
    everyone: Rc<Communicator>,
    tasks: Tasks,
    /// The ranks whose programs have not begun.
    unstarted: usize,
    pub time_limit: Time,
    progress: Progress,
    /// Whether events were left when the time limit came.
    pub out_of_time: bool,
}

impl Engine {
    pub(super) fn new(job: &Job, cluster: &Arc<Cluster>, part: Part) -> Result<Self, InputError> {
        let ranks_per_node = cluster.ranks.max_ranks_per_node();
        let (planner, dissenters) =
            (Planner::new(job, ranks_per_node)?, Dissenters::new(job, ranks_per_node)?);
        let mut backbone = Backbone::new(job, cluster.clone());
        let world = World::new(job, cluster.clone(), backbone.bypass_limit(), part)?;
        backbone.plan(world.faults.as_ref().map(|faults| faults.link_changes()).unwrap_or_default());
        let tasks = Tasks::with_capacity(world.own_ranks.len());
        let runtime = Runtime::new(world);
        // The states that each collective looks for come first.
        runtime.state_or(|| planner);
        runtime.state_or(Meetings::default);
        runtime.state_or(|| dissenters);
        runtime.state_or(|| rma::Settings { component: job.one_sided });
        let everyone =
            Communicator::new(runtime.clone(), 0, Group::Stride { first: 0, step: 1, size: job.ranks });
        // Clocks saturate near twice this, and a saturated one would no longer keep the lookahead.
        let time_limit = job.limits.time.min(crate::Limits::default().time);
        Ok(Self {
            runtime,
            backbone,
            everyone,
            tasks,
            unstarted: 0,
            time_limit,
            progress: job.progress.clone(),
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

    /// Runs each program up to its first wait.
    pub(super) fn start(&mut self, workload: &dyn Workload) {
        self.runtime.world.borrow_mut().choose_way();
        let own_ranks = self.runtime.world.borrow().own_ranks.clone();
        self.unstarted = own_ranks.len();
        for rank in own_ranks.map(Rank) {
            let mut world = self.runtime.world.borrow_mut();
            if world.start_up(rank) && !world.ranks[rank].halted {
                let program = world.program_of(rank);
                world.running = Some(program);
                drop(world);
                self.begin_program(workload, rank, program);
                self.poll(program);
                if self.runtime.world.borrow().has_runnable() {
                    self.run_tasks(workload);
                }
            }
        }
        self.runtime.world.borrow_mut().running = None;
    }

    #[inline(always)]
    fn begin_program(&mut self, workload: &dyn Workload, rank: Rank, task: TaskId) {
        self.unstarted -= 1;
        self.tasks.place(task.0, workload.start(Comm::new(self.everyone.clone(), rank.0)));
    }

    #[inline(always)]
    fn poll(&mut self, task: TaskId) {
        if self.tasks.poll(task.0).is_ready() {
            self.runtime.world.borrow_mut().task_ended(task);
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
        loop {
            let mut world = self.runtime.world.borrow_mut();
            let Some(Turn { task, may_be_new }) = world.next_turn(&self.tasks) else { return };
            let may_be_new = may_be_new && (self.unstarted > 0 || !world.spawned.is_empty());
            drop(world);
            if may_be_new {
                self.place_new_tasks(workload, task);
            }
            self.poll(task);
        }
    }

    /// Takes over the tasks that were spawned, and makes `task` if it is a program that has not begun.
    #[inline(never)]
    fn place_new_tasks(&mut self, workload: &dyn Workload, task: TaskId) {
        let mut world = self.runtime.world.borrow_mut();
        while let Some((id, spawned)) = world.spawned.pop() {
            self.tasks.place(id.0, spawned);
        }
        let is_new = |&rank: &Rank| !self.tasks.has(task.0) && !world.ranks[rank].has_finished();
        let starter = if self.unstarted > 0 { world.rank_of(task).filter(is_new) } else { None };
        drop(world);
        if let Some(rank) = starter {
            self.begin_program(workload, rank, task);
        }
    }

    /// Gives the network model the bodies of the last window, and runs it to the end of that.
    pub(super) fn run_network(&mut self, end: Time) {
        let mut world = self.runtime.world.borrow_mut();
        let refused =
            world.bodies.drain(..).find_map(|body| Some((body.sender, self.backbone.submit(body).err()?)));
        if let Some((sender, cause)) = refused {
            world.fail(sender, FailureKind::BudgetExceeded, cause.text.clone(), Some(*cause));
        }
        self.backbone.run(end, |body, at| world.body_delivered(body, at));
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.runtime.shut_down();
        }
    }
}
