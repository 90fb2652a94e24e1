//! The main loop: lookahead rounds of events, the tasks that they wake, and the network model behind them.

use std::{cell::RefMut, rc::Rc, sync::Arc};

use collsim_faults::Injector;
use collsim_kernel::{
    FailureKind, Kernel, Partition, Recording, Setup, TaskId, Turn, dispatch, failure,
    protocol::{
        self,
        steering::{self, Steering},
    },
    record,
};
use collsim_network::{LinkWatch, NetworkDriver, News, PayloadTransfer};
use collsim_sim_core::{Bytes, InputError, Tasks, Time};
use collsim_topologies::Cluster;

use super::host_watch::HostWatch;
use crate::{
    Comm, Growth, HostMemory, Job, Launch, Limits, Outcome, Progress, Workload,
    comm::{Communicator, Group, Runtime},
};

/// Owns a run, or one partition of it. The tasks hold the runtime and not the other way round, so all is freed with it.
pub(super) struct Engine<'a> {
    pub launch: Box<dyn Launch + 'a>,
    pub runtime: Rc<Runtime>,
    pub network: NetworkDriver,
    /// In a run that records.
    pub links: Option<Box<LinkWatch>>,
    everyone: Rc<Communicator>,
    tasks: Tasks,
    pub time_limit: Time,
    progress: Progress,
    host: HostWatch,
    /// Whether events were left when the time limit came, or the host's memory ran short.
    pub out_of_time: bool,
}

impl<'a> Engine<'a> {
    pub(super) fn new(
        job: &Job,
        cluster: &Arc<Cluster>,
        workload: &'a dyn Workload,
        partition: Partition,
    ) -> Result<Self, InputError> {
        job.host.admit(job.ranks, Growth { reserved: Bytes(768), written: Bytes(384), pieces: 4 })?;
        let (injector, cores) = Injector::build(&job.conditions(cluster))?;
        let mut network =
            NetworkDriver::new(job.model, cluster.clone(), job.fabric.link, job.seed, job.limits.messages);
        let recording = Recording {
            traffic: job.detail.traffic.then_some(job.detail.traffic_block),
            timeline: job.detail.timeline,
            path: job.detail.path || job.detail.load,
            until: job.limits.time,
        };
        let changes = injector.as_ref().map(Injector::link_changes).unwrap_or_default();
        let watch =
            || LinkWatch::new(job.model, cluster.clone(), job.fabric.link, changes.clone(), job.detail.load);
        let links = recording.follows_paths().then(watch).map(Box::new);
        network.plan(changes);
        let mut kernel = Kernel::new(Setup {
            cluster: cluster.clone(),
            fabric: &job.fabric,
            library: job.library,
            transport: job.transport,
            connections: job.connections,
            model: job.model,
            eager_path: network.eager_path(),
            node_memory: job.node_memory,
            most_messages: job.limits.messages,
            most_open: Limits::OPEN_AT_ONCE + 2 * job.ranks as usize,
            seed: job.seed,
            recording,
            partition,
            injector,
            cores,
        });
        kernel.steering = job.matches.clone().map(|picks| Box::new(Steering::new(picks)));
        let tasks = Tasks::with_capacity(kernel.scheduler.ranks().len());
        Ok(Self {
            launch: workload.launch(),
            runtime: Runtime::new(job, kernel)?,
            network,
            links,
            everyone: Communicator::new(
                cluster.clone(),
                0,
                Group::Stride { first: 0, step: 1, size: job.ranks },
            ),
            tasks,
            // Clocks saturate near twice this, and a saturated one would no longer keep the lookahead.
            time_limit: job.limits.time.min(Limits::default().time),
            progress: job.progress.clone(),
            host: HostWatch::new(job.host.clone(), job.ranks),
            out_of_time: false,
        })
    }

    #[inline(always)]
    pub(super) fn kernel(&self) -> RefMut<'_, Kernel> {
        self.runtime.kernel.borrow_mut()
    }

    /// `MPI_COMM_WORLD` as `rank` has it.
    fn world_of(&self, rank: u32) -> Comm {
        Comm::new(self.runtime.clone(), self.everyone.clone(), rank)
    }

    /// Lets the workload have the last word on `outcome`.
    pub(super) fn conclude_workload(&self, outcome: &mut Outcome) -> Result<(), InputError> {
        self.launch.conclude(&self.world_of(0), outcome)
    }

    /// Runs a job that is not divided.
    pub(super) fn run(&mut self) {
        self.start();
        self.run_network(Time::ZERO, &[]);
        while let Some(time) = self.next_time() {
            let end = self.run_round(time);
            self.run_network(end, &[]);
        }
        self.progress.note_open(dispatch::most_open(&self.kernel()));
    }

    /// Runs each program up to its first wait.
    pub(super) fn start(&mut self) {
        dispatch::open_transports(&mut self.kernel());
        let ranks = self.kernel().scheduler.ranks();
        for rank in ranks {
            if self.out_of_time {
                return;
            }
            dispatch::start_rank(&mut self.kernel(), rank);
            self.run_tasks();
        }
    }

    /// Runs the nodes through the lookahead round that holds `time`, and gives its end.
    pub(super) fn run_round(&mut self, time: Time) -> Time {
        let end = self.kernel().scheduler.open_round(time);
        self.run_tasks();
        end
    }

    /// Runs tasks and events until the open round has no more.
    fn run_tasks(&mut self) {
        loop {
            let turn = dispatch::next_turn(&mut self.kernel(), &self.tasks);
            let task = match turn {
                Some(Turn::Resume(task)) => task,
                Some(Turn::Begin(rank, task)) => {
                    self.tasks.place(task.0, self.launch.start(self.world_of(rank.0)));
                    task
                }
                Some(Turn::Adopt(id, task)) => {
                    self.tasks.place(id.0, task);
                    continue;
                }
                None => return,
            };
            if !self.has_room() {
                return;
            }
            self.poll(task);
        }
    }

    #[inline(always)]
    fn poll(&mut self, task: TaskId) {
        if self.tasks.poll(task.0).is_ready() {
            dispatch::end_task(&mut self.kernel(), task);
        }
    }

    /// When the run goes on, if it does.
    fn next_time(&mut self) -> Option<Time> {
        if !self.has_room() {
            return None;
        }
        let mut kernel = self.runtime.kernel.borrow_mut();
        self.progress.set(kernel.protocol.sends());
        let mut next = kernel.scheduler.next_round().into_iter().chain(self.network.next_event()).min();
        if kernel.steering.is_some() && kernel.observer.failure().is_none() {
            if steering::steer(&mut kernel, next.is_none()) {
                next = kernel.scheduler.next_round().into_iter().chain(next).min();
            } else if next.is_none()
                && kernel.steering.as_ref().is_some_and(|steering| steering.has_declined())
            {
                // The run is a dead end, so its polling loops need not be followed to theirs.
                return None;
            }
        }
        if next.is_none() && kernel.observer.failure().is_none() {
            kernel.scheduler.announce_quiescence();
            next = kernel.scheduler.next_round();
        }
        let next =
            next.filter(|&next| kernel.observer.failure().is_none_or(|failure| next <= failure.time))?;
        self.out_of_time = next > self.time_limit;
        (!self.out_of_time).then_some(next)
    }

    /// Gives the network model the payloads of the last round, with the `others` of other partitions, and runs it to the
    /// `end` of that round.
    pub(super) fn run_network(&mut self, end: Time, others: &[Vec<PayloadTransfer>]) {
        if self.out_of_time {
            return;
        }
        let kernel = &mut *self.runtime.kernel.borrow_mut();
        if let Some(links) = &mut self.links {
            links.before_round(&self.network, end);
            record::transfers_begin(kernel, |transfer| links.begin(transfer));
        }
        let mut submit =
            |transfer: &PayloadTransfer| Some((transfer.sender, self.network.submit(transfer).err()?));
        let own = kernel.protocol.transfers().iter().find_map(&mut submit);
        let refused = own.or_else(|| others.iter().flatten().find_map(submit));
        kernel.protocol.forget_transfers();
        match refused {
            Some((sender, cause)) if kernel.scheduler.owns(sender) => {
                failure::fail(kernel, sender, FailureKind::BudgetExceeded, cause.text.clone(), Some(*cause));
            }
            Some((_, cause)) => failure::give_up(kernel, *cause),
            None => {}
        }
        match &mut self.links {
            None => {
                self.network.run(end, |transfer, news| protocol::hear_from_network(kernel, transfer, news))
            }
            Some(links) => {
                self.network.run(end, |transfer, news| hear_and_record(kernel, links, transfer, news))
            }
        }
    }

    /// Whether the run may go on. If the host's memory is short it ends at once, within its round.
    #[inline(always)]
    fn has_room(&mut self) -> bool {
        if !self.out_of_time && !self.host.has_room(|| dispatch::largest_table(&self.runtime.kernel.borrow()))
        {
            failure::give_up(&mut self.kernel(), HostMemory::shortage());
            self.out_of_time = true;
        }
        !self.out_of_time
    }
}

#[inline(never)]
fn hear_and_record(kernel: &mut Kernel, links: &mut LinkWatch, transfer: &PayloadTransfer, news: News) {
    record::transfer_ends(kernel, transfer, news, |end| links.bottleneck(transfer, end));
    protocol::hear_from_network(kernel, transfer, news);
}
