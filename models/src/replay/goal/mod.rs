//! GOAL schedules (Hoefler, Siebert and Lumsdaine, 2009): for each rank a graph of sends, receives and work.

mod block;
mod comments;
mod cursor;
mod export;
mod labels;
mod loggops;
mod over_mpi;
mod read;
mod schedule;

use std::{io::Read, sync::Arc};

use collsim_sim_core::{InputError, RangeSet, Task};
use collsim_topologies::{Placement, TopologySpec};
pub use export::Export;
use schedule::Schedule;

use crate::{
    Comm, ConnectionKind, Demand, Fabric, Finding, Job, Library, NetworkModel, Outcome, Planner,
    Verification, Workload, fabric::LogGops,
};

/// A GOAL schedule.
///
/// Under the loggp model, with nothing that LogGOPS cannot express, it follows LogGOPSim's timing rules. On any
/// other job its operations are calls of MPI.
///
/// ```
/// use collsim_models::{Job, NetworkModel, replay::Goal, simulate};
/// use collsim_sim_core::Time;
///
/// let text = "num_ranks 2\n rank 0 {\n send 8b to 1\n }\n rank 1 {\n recv 8b from 0\n }";
/// let mut goal = Goal::read(text.as_bytes(), "ping")?;
/// goal.loggops = "L=2500,o=1500,G=6,O=0".parse()?;
/// let mut job = Job::new(goal.ranks());
/// job.model = NetworkModel::LogGp;
/// assert_eq!(simulate(&job, &goal)?.end, Time::from_ns(2 * 1500 + 2500 + 7 * 6));
/// # Ok::<(), collsim_sim_core::InputError>(())
/// ```
#[derive(Clone)]
pub struct Goal {
    schedule: Arc<Schedule>,
    /// The parameters under LogGOPSim's rules. Those left out come from the job's fabric.
    pub loggops: LogGops,
}

impl Goal {
    /// Reads a schedule from UTF-8 text. `origin` names it in errors.
    pub fn read(text: impl Read, origin: &str) -> Result<Self, InputError> {
        Self::read_sized(text, 0, origin)
    }

    /// `size` is about the length of the text, or 0 if that is not known.
    pub(super) fn read_sized(text: impl Read, size: u64, origin: &str) -> Result<Self, InputError> {
        Ok(Self { schedule: Arc::new(read::schedule(text, size, origin)?), loggops: LogGops::default() })
    }

    /// The number of ranks that it is for.
    pub fn ranks(&self) -> u32 {
        self.schedule.blocks.len() as u32
    }

    fn check(&self, job: &Job) -> Result<(), InputError> {
        if job.ranks == self.ranks() {
            return Ok(());
        }
        let cause = format!("the schedule is for {} ranks, not {}", self.ranks(), job.ranks);
        Err(InputError::new(cause).at(&self.schedule.origin))
    }
}

/// Whether `job` asks for nothing beyond a rank a node on an ideal network.
fn fits_loggops(job: &Job) -> bool {
    job.model == NetworkModel::LogGp
        && job.topology == TopologySpec::default()
        && (job.routing.is_none() && job.routes.is_none())
        && (job.placement == Placement::Block && job.ranks_per_node.is_none_or(|ranks| ranks == 1))
        && (job.faults.is_empty() && job.noise.is_empty() && !job.shuffle)
        && (job.connections == ConnectionKind::default() && !job.cold && job.node_memory.is_none())
}

/// What `job` sets and LogGOPSim's rules, with the `given` parameters, take no notice of.
fn idle_settings(job: &Job, given: LogGops) -> impl Iterator<Item = Finding> {
    let has_eager_limit = given.eager_limit.or(job.fabric.network.eager_limit).is_some();
    let remarks = [
        (
            !job.algorithms.is_empty() || job.selection.is_some(),
            "the choice of algorithms has no effect: a GOAL schedule calls no collective",
        ),
        (
            given.is_complete() && job.fabric.name != Fabric::default().name,
            "`fabric` has no effect: `loggops` gives all six parameters",
        ),
        (
            has_eager_limit && job.library != Library::default(),
            "`library` has no effect: only its eager limit would count, and `loggops` or the fabric gives that",
        ),
    ];
    let idle = remarks.into_iter().filter(|remark| remark.0);
    idle.map(|(_, text)| Finding::new("no_effect", RangeSet::default(), text))
}

impl Workload for Goal {
    fn demand(&self, job: &Job, _nodes: u32, _planner: &Planner) -> Result<Demand, InputError> {
        self.check(job)?;
        Ok(Demand { messages: self.schedule.messages, bytes: self.schedule.bytes, cost: None })
    }

    fn by_own_rules(&self, job: &Job) -> Option<Result<Outcome, InputError>> {
        // A run over the budget is left to the refusal that all workloads share.
        (fits_loggops(job) && self.schedule.messages <= job.limits.messages).then(|| {
            self.check(job)?;
            let mut outcome = loggops::simulate(&self.schedule, self.loggops, job)?;
            outcome.warnings.extend(idle_settings(job, self.loggops));
            outcome.verification = Verification::Unchecked;
            Ok(outcome)
        })
    }

    fn start(&self, world: Comm) -> Task {
        Box::pin(over_mpi::run(self.schedule.clone(), world))
    }

    fn conclude(&self, _world: &Comm, outcome: &mut Outcome) -> Result<(), InputError> {
        outcome.verification = Verification::Unchecked;
        let assumptions = &mut outcome.machine.assumptions;
        assumptions.push("the schedule runs as calls of MPI, and not by LogGOPSim's timing rules, which know only loggp, a rank a node and the default topology and placement".into());
        if self.schedule.cpus > 1 || self.schedule.nics > 1 {
            assumptions.push("all messages use the rank's one core and its node's adapter".into());
        }
        super::name_places(outcome, |_| &self.schedule.origin);
        Ok(())
    }
}
