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

use collsim_mpi::{
    Comm, ConnectionKind, Demand, Fabric, Finding, Job, Launch, Library, NetworkModel, Outcome, Planner,
    Verification, Workload, fabric::LogGops, simulate,
};
use collsim_sim_core::{InputError, RangeSet, Task};
use collsim_spec::named_enum;
use collsim_topologies::{Placement, TopologySpec};
pub use export::Export;
use schedule::Schedule;

use crate::places::name_places;

named_enum! {
    /// How the operations of a schedule take time.
    Rules, "set of rules" {
        /// As in LogGOPSim, on its ideal network.
        LogGopSim = "loggopsim",
        /// As calls of MPI, with the library's protocols.
        Mpi = "mpi",
    }
}

/// A GOAL schedule.
///
/// It follows LogGOPSim's timing rules, unless its `rules` say otherwise or the job describes a network: another model
/// than loggp, a topology, routes, a placement or several ranks a node. Then its operations are calls of MPI. So they
/// are under faults or noise, which LogGOPSim's rules do not know, but only if those change the run.
///
/// ```
/// use collsim_replay::Goal;
/// use collsim_mpi::{Job, NetworkModel, simulate};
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
    /// The rules to follow, where the job's network is not to decide.
    pub rules: Option<Rules>,
}

impl Goal {
    /// Reads a schedule from UTF-8 text. `origin` names it in errors.
    pub fn read(text: impl Read, origin: &str) -> Result<Self, InputError> {
        Self::read_sized(text, 0, origin)
    }

    /// `size` is about the length of the text, or 0 if that is not known.
    pub(super) fn read_sized(text: impl Read, size: u64, origin: &str) -> Result<Self, InputError> {
        Ok(Self {
            schedule: Arc::new(read::schedule(text, size, origin)?),
            loggops: LogGops::default(),
            rules: None,
        })
    }

    /// The number of ranks that it is for.
    pub fn ranks(&self) -> u32 {
        self.schedule.blocks.len() as u32
    }

    fn rules_on(&self, job: &Job) -> Rules {
        self.rules.unwrap_or(if network_setting(job).or(mpi_setting(job)).is_some() {
            Rules::Mpi
        } else {
            Rules::LogGopSim
        })
    }

    /// Runs a job that only a `setting` such as a fault takes off LogGOPSim's rules, and the same job without that.
    fn run_disturbed(&self, job: &Job, setting: &str) -> Result<Outcome, InputError> {
        let (faults, noise, connections) = Default::default();
        let plain =
            Job { faults, noise, shuffle: false, connections, cold: false, node_memory: None, ..job.clone() };
        let over_mpi = Self { rules: Some(Rules::Mpi), ..self.clone() };
        let (mut disturbed, undisturbed) = (simulate(job, &over_mpi)?, simulate(&plain, &over_mpi)?);
        let result =
            |outcome: &Outcome| (outcome.verdict, outcome.time, outcome.end, outcome.memory.peak_node);
        if result(&disturbed) == result(&undisturbed) {
            let mut outcome = simulate(&plain, self)?;
            outcome
                .warnings
                .extend(disturbed.warnings.into_iter().filter(|warning| warning.kind == "fault_never_fired"));
            return Ok(outcome);
        }
        disturbed.machine.assumptions.push(format!(
            "LogGOPSim's rules cannot express {setting}; without that and under --param rules=mpi the run ends at {}",
            undisturbed.end
        ));
        Ok(disturbed)
    }

    fn check(&self, job: &Job) -> Result<(), InputError> {
        if job.ranks != self.ranks() {
            let cause = format!("the schedule is for {} ranks, not {}", self.ranks(), job.ranks);
            return Err(InputError::new(cause).at(&self.schedule.origin));
        }
        let unknown =
            network_setting(job).or(mpi_setting(job)).filter(|_| self.rules_on(job) == Rules::LogGopSim);
        let Some(setting) = unknown else { return Ok(()) };
        let cause = format!("the schedule follows LogGOPSim's rules, which cannot express {setting}");
        Err(InputError::new(cause).at(&self.schedule.origin).fix(
            "give --param rules=mpi to run it as calls of MPI; that has other times, so give it to the runs that you \
             compare with, too",
        ))
    }
}

/// A setting with which `job` describes more than a rank a node on an ideal network.
fn network_setting(job: &Job) -> Option<&'static str> {
    first_given([
        (job.model != NetworkModel::LogGp, "another model than loggp"),
        (job.topology != TopologySpec::default(), "a topology"),
        (job.routing.is_some() || job.routes.is_some(), "routes"),
        (job.placement != Placement::Block, "a placement"),
        (job.ranks_per_node.is_some_and(|ranks| ranks > 1), "several ranks a node"),
    ])
}

/// A setting of `job` that acts through MPI. It may well change nothing.
fn mpi_setting(job: &Job) -> Option<&'static str> {
    first_given([
        (!job.faults.is_empty(), "faults"),
        (!job.noise.is_empty(), "noise"),
        (job.shuffle, "the delays of --shuffle and --explore"),
        (job.connections != ConnectionKind::default() || job.cold, "connections"),
        (job.node_memory.is_some(), "a limit on memory"),
    ])
}

fn first_given(settings: [(bool, &'static str); 5]) -> Option<&'static str> {
    settings.into_iter().find_map(|(is_given, name)| is_given.then_some(name))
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
        Ok(Demand { messages: self.schedule.messages, bytes: self.schedule.bytes, ..Demand::default() })
    }

    fn by_own_rules(&self, job: &Job) -> Option<Result<Outcome, InputError>> {
        if let (None, None, Some(setting)) = (self.rules, network_setting(job), mpi_setting(job)) {
            return Some(self.run_disturbed(job, setting));
        }
        // A run over the budget is left to the refusal that all workloads share.
        (self.rules_on(job) == Rules::LogGopSim && self.schedule.messages <= job.limits.messages).then(|| {
            self.check(job)?;
            let mut outcome = loggops::simulate(&self.schedule, self.loggops, job)?;
            outcome.warnings.extend(idle_settings(job, self.loggops));
            outcome.verification = Verification::Unchecked;
            Ok(outcome)
        })
    }

    fn may_run_twice(&self) -> bool {
        true
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        Box::new(self)
    }
}

impl Launch for Goal {
    fn start(&self, world: Comm) -> Task {
        Box::pin(over_mpi::run(self.schedule.clone(), world))
    }

    fn conclude(&self, _world: &Comm, outcome: &mut Outcome) -> Result<(), InputError> {
        outcome.verification = Verification::Unchecked;
        let assumptions = &mut outcome.machine.assumptions;
        assumptions.push("the schedule runs as calls of MPI, and not by LogGOPSim's timing rules".into());
        if self.schedule.cpus > 1 || self.schedule.nics > 1 {
            assumptions.push("all messages use the rank's one core and its node's NIC".into());
        }
        name_places(outcome, |_| &self.schedule.origin);
        Ok(())
    }
}
