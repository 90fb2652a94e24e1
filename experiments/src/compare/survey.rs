//! Runs a compiled program once, and makes cases of the collectives that it calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use collsim_models::{
    Collective, CollectiveSample, Job, Outcome, ProfileRow, Rank, Registry, Verdict, compiled::RecordedCalls,
};
use collsim_sim_core::{Bytes, InputError, Time};
use collsim_topologies::{Cluster, Device, Placement};

use super::{Case, time_of};
use crate::{Run, Scenario};

/// The calls of one collective on communicators of one shape, whose sizes and counts are alike.
#[derive(Clone)]
#[non_exhaustive]
pub struct CallGroup {
    /// The largest of them, on its own.
    pub case: Case,
    /// How many there are. One call of all members counts once.
    pub calls: u64,
    /// The time that all ranks together spent in them, waiting included.
    pub time: Time,
    /// Where the program makes them, the longest first.
    pub places: Vec<String>,
}

/// The time of a replay of all calls of a program.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct ProgramGain {
    /// The number of ranks.
    pub ranks: u32,
    /// Without a tuning file.
    pub before_ns: f64,
    /// With it.
    pub after_ns: f64,
}

/// What one run of a program has shown of its calls.
pub struct Survey {
    scenario: Scenario,
    registry: Arc<Registry>,
    recorded: RecordedCalls,
    pub(crate) job: Job,
    /// That run.
    pub outcome: Outcome,
    /// Its blocking collectives among several ranks. A library's rules reach no others.
    pub groups: Vec<CallGroup>,
}

impl Survey {
    /// Runs the program of `scenario`, which must complete.
    pub fn of(scenario: &Scenario, registry: &Arc<Registry>) -> Result<Self, InputError> {
        let (mut scenario, recorded) =
            (Scenario { algorithm: None, ..scenario.clone() }, RecordedCalls::default());
        scenario.hosting.calls = Some(recorded.clone());
        let run = scenario.prepare(registry)?;
        let outcome = run.simulate()?;
        let name = scenario.workload.clone().unwrap_or_default();
        if outcome.verdict != Verdict::Completed {
            let cause = outcome.causes.first().map(|cause| format!(": {}", cause.text)).unwrap_or_default();
            let error =
                InputError::new(format!("on {} ranks it ends as {}{cause}", outcome.ranks, outcome.verdict));
            return Err(error
                .at(name)
                .fix("see why with `collsim run`; name the files that it reads with --input"));
        }
        let mut by_kind = BTreeMap::<_, Vec<(&ProfileRow, &CollectiveSample)>>::new();
        let samples =
            outcome.profile.iter().flat_map(|row| row.samples.iter().map(move |sample| (row, sample)));
        for (row, sample) in samples {
            let call = &sample.problem;
            let has_work =
                call.ranks() > 1 && (call.collective == Collective::Barrier || call.size() > Bytes::ZERO);
            if sample.is_blocking && has_work && !scenario.force.contains_key(&call.collective) {
                let kind = (call.collective, call.ranks(), sample.shape());
                by_kind.entry(kind).or_default().push((row, sample));
            }
        }
        let cluster = cluster_if_hosts_matter(&run.job)?;
        let group = |rows: Vec<(&ProfileRow, &CollectiveSample)>| {
            let largest = rows
                .iter()
                .map(|row| row.1)
                .max_by_key(|sample| sample.problem.size())
                .expect("it has a row");
            Ok(CallGroup {
                case: Case::new(&on_its_own(&scenario, cluster.as_ref(), largest)?, registry)?,
                calls: rows.iter().map(|row| row.1.calls).sum(),
                time: rows.iter().map(|&(row, sample)| share_of_time(&outcome.profile, row, sample)).sum(),
                places: rows.iter().map(|row| row.0.place.clone()).collect(),
            })
        };
        let groups = by_kind.into_values().map(group).collect::<Result<Vec<_>, InputError>>()?;
        if groups.is_empty() {
            let error =
                InputError::new("it calls no blocking collective among several ranks, so there is no choice");
            return Err(error.at(name).fix("see where its time goes with `collsim run --detail profile`"));
        }
        Ok(Self { scenario, registry: registry.clone(), recorded, job: run.job, outcome, groups })
    }

    /// The program's calls once more, under changed settings. `None` if they were not kept.
    pub(super) fn replay(&self, change: impl FnOnce(&mut Scenario)) -> Option<Result<Run, InputError>> {
        let (workload, mut scenario) = (self.recorded.workload()?, self.scenario.clone());
        change(&mut scenario);
        Some(scenario.prepare(&self.registry).map(|mut run| {
            run.workload = workload;
            run
        }))
    }

    /// The time of all its calls without a tuning file and with `file`, if they were kept and complete.
    pub fn gain_under(&self, file: &Path) -> Result<Option<ProgramGain>, InputError> {
        let time = |tuning: Option<&Path>| {
            let run = self.replay(|scenario| scenario.tuning = tuning.map(Path::to_owned)).transpose()?;
            Ok::<_, InputError>(run.map(|run| run.simulate()).transpose()?.as_ref().and_then(time_of))
        };
        let gain = |(before, after): (Time, Time)| ProgramGain {
            ranks: self.outcome.ranks,
            before_ns: before.as_ns_f64(),
            after_ns: after.as_ns_f64(),
        };
        Ok(time(None)?.zip(time(Some(file))?).map(gain))
    }
}

/// The calls of a row are taken to last equally long. Ranks whose own size puts them into a row of the same place without
/// samples have taken part in those calls too.
fn share_of_time(profile: &[ProfileRow], row: &ProfileRow, sample: &CollectiveSample) -> Time {
    let of_place = profile
        .iter()
        .filter(|other| (other.call, &other.place, other.ranks) == (row.call, &row.place, row.ranks));
    let all: Time = of_place.clone().map(|row| row.time).sum();
    let sampled: Time = of_place.filter(|row| !row.samples.is_empty()).map(|row| row.time).sum();
    let calls: u64 = row.samples.iter().map(|sample| sample.calls).sum();
    let of_row = if row.time == sampled { 1.0 } else { row.time.as_ps_f64() / sampled.as_ps_f64() };
    all.scaled(of_row * sample.calls as f64 / calls as f64)
}

/// Classes of node name hosts, and a topology that is a hostfile would place other ranks than a communicator's.
fn cluster_if_hosts_matter(job: &Job) -> Result<Option<Cluster>, InputError> {
    let is_hostfile = Placement::Block.listed_hosts(&job.topology, &job.needs())?.is_some();
    (is_hostfile || !job.fabric.node_classes.is_empty()).then(|| job.cluster()).transpose()
}

fn hosts_of(cluster: &Cluster, ranks: &[Rank]) -> Placement {
    let nodes: BTreeSet<_> = ranks.iter().map(|rank| cluster.ranks.node_of(rank.0)).collect();
    let name = |node| cluster.topology.device_name(Device::Host(cluster.ranks.host_of(node)));
    Placement::Hosts(nodes.into_iter().map(name).collect::<Vec<_>>().join(","))
}

/// The scenario of one call of `program`, on the same machine. A part of the job keeps its hosts in `cluster`, if that is given.
fn on_its_own(
    program: &Scenario,
    cluster: Option<&Cluster>,
    sample: &CollectiveSample,
) -> Result<Scenario, InputError> {
    let (call, mut scenario) = (&sample.problem, program.without_program());
    let (collective, ranks) = (call.collective, call.ranks());
    scenario.workload = Some(collective.to_string());
    if scenario.ranks.replace(ranks) != Some(ranks) {
        // These speak of the ranks of the whole job.
        (scenario.hostfile, scenario.faults, scenario.noise) = Default::default();
        scenario.ranks_per_node = Some(ranks.div_ceil(sample.nodes));
        scenario.placement = cluster.map(|cluster| hosts_of(cluster, &sample.members));
    }
    if collective == Collective::Barrier {
        return Ok(scenario);
    }
    scenario.element = Some(call.element);
    scenario.root = collective.has_root().then_some(call.root);
    scenario.in_place = call.in_place.then_some(true);
    scenario.commutative = (!call.commutative).then_some(false);
    if call.layout.is_even() {
        scenario.size = Some(call.element * call.size().0.div_ceil(call.element.0));
    } else {
        let counts: Vec<_> = (0..ranks).map(|rank| call.layout.size(rank).0.to_string()).collect();
        scenario.set("counts", &counts.join(","))?;
    }
    Ok(scenario)
}
