//! Finds the settings that a user gave and that have no effect on the run.

use collsim_models::{Collective, Finding, Job, LibraryFamily, NetworkModel, Outcome};
use collsim_sim_core::RangeSet;
use collsim_topologies::{Placement, Routing, TopologySpec};

use super::{
    Scenario,
    workload::{self, Built},
};

/// The settings that matter only between nodes.
const NETWORK: &[&str] = &["topology", "routing", "routes", "model", "loggops", "cold", "connections"];
const ONE_NODE: &str = "all ranks are on one node";

/// What is known of a scenario's settings before it runs.
#[derive(Clone)]
pub(super) struct Audit {
    /// Those that have no effect, and why.
    pub idle: Vec<(&'static str, String)>,
    /// The others, of which the run may yet show that.
    open: Vec<&'static str>,
    /// Those that have an effect only if one of these collectives is called.
    forcings: Vec<(&'static str, Vec<Collective>)>,
    /// Whether the seed may decide anything.
    pub is_random: bool,
}

impl Audit {
    pub(super) fn of(scenario: &Scenario, built: &Built, job: &Job) -> Self {
        let mut names: Vec<_> = scenario.entries().into_iter().map(|(name, _)| name).collect();
        names.dedup();
        let (forcings, is_random) = (forcings(scenario, built, job), is_random(scenario, job));
        let mut audit = Self { idle: Vec::new(), open: Vec::new(), forcings, is_random };
        for name in names {
            match why_idle(name, scenario, built, job) {
                Some(why) => audit.idle.push((name, why)),
                None => audit.open.push(name),
            }
        }
        audit
    }

    pub(super) fn warnings_before(&self) -> impl Iterator<Item = Finding> {
        self.idle.iter().map(|(name, why)| no_effect(name, why))
    }

    /// Those that only the run has shown.
    pub(super) fn warnings_after(&self, outcome: &Outcome) -> Vec<Finding> {
        let has_completed = outcome.time.is_some();
        let why_idle = |name: &str| match name {
            _ if NETWORK.contains(&name) && outcome.machine.nodes == 1 && outcome.ranks > 1 => Some(ONE_NODE),
            "tuning" if has_completed && !outcome.tuned => {
                Some("none of its rules chose an algorithm in this run")
            }
            _ => None,
        };
        let mut warnings: Vec<_> =
            self.open.iter().filter_map(|name| Some(no_effect(name, why_idle(name)?))).collect();
        for (name, collectives) in self.forcings.iter().filter(|_| has_completed) {
            if !outcome.algorithms.iter().any(|used| !used.inner && collectives.contains(&used.collective)) {
                let names: Vec<_> = collectives.iter().map(|collective| collective.name()).collect();
                warnings.push(no_effect(name, &format!("the workload calls no {}", names.join(" or "))));
            }
        }
        warnings
    }
}

fn why_idle(name: &str, scenario: &Scenario, built: &Built, job: &Job) -> Option<String> {
    let workload = scenario.workload.as_deref().unwrap_or_default();
    // A hostfile or a placement may spread ranks that would fit on one node.
    let is_on_one_node = job.placement == Placement::Block
        && !matches!(job.topology, TopologySpec::File(_))
        && job.ranks > 1
        && job.ranks_per_node >= Some(job.ranks);
    let is_placed_by_rule = matches!(job.placement, Placement::Block | Placement::Cyclic | Placement::Random)
        && !matches!(job.topology, TopologySpec::File(_));
    Some(match name {
        "size"
            if !built.takes.contains(&name)
                && built.takes.contains(&"counts")
                && scenario.counts.is_some() =>
        {
            format!("{workload} does not take it beside a list of counts")
        }
        _ if workload::OWN_SETTINGS.contains(&name) && !built.takes.contains(&name) => {
            format!("{workload} does not take it")
        }
        "algorithm" | "force" | "tuning" if !built.calls_collectives => {
            format!("{workload} calls no collective")
        }
        "algorithm" if scenario.collective().is_some_and(|own| scenario.force.contains_key(&own)) => {
            "`force` names the same collective".to_owned()
        }
        _ if NETWORK.contains(&name) && is_on_one_node => ONE_NODE.to_owned(),
        "map_by" if job.ranks_per_node.unwrap_or(1) == 1 && is_placed_by_rule => {
            "each node has one rank".to_owned()
        }
        "connections" if job.fabric.connections.connectionless_above.is_none() => {
            format!("{} has one kind of connection", job.fabric.name)
        }
        "transport" if job.library.profile().family != LibraryFamily::OpenMpi => {
            format!("it chooses among the layers of Open MPI, and the library is {}", job.library)
        }
        "seed" if !is_random(scenario, job) => "nothing in this run is random".to_owned(),
        _ => return None,
    })
}

fn forcings(scenario: &Scenario, built: &Built, job: &Job) -> Vec<(&'static str, Vec<Collective>)> {
    let by_algorithm =
        job.algorithms.iter().map(|forced| forced.0).filter(|own| !scenario.force.contains_key(own));
    let mut forcings = vec![("algorithm", by_algorithm.collect::<Vec<_>>())];
    let forced = scenario.force.keys().filter(|_| built.calls_collectives);
    forcings.extend(forced.map(|&collective| ("force", vec![collective])));
    forcings
        .retain(|(_, all)| !all.is_empty() && scenario.collective().is_none_or(|own| !all.contains(&own)));
    forcings
}

/// It errs towards yes: a script, a fault or a distribution of counts need not draw.
fn is_random(scenario: &Scenario, job: &Job) -> bool {
    let has_script = scenario.workload.as_deref().is_some_and(workload::is_lua)
        || job.algorithms.iter().any(|(_, spec)| spec.is_script());
    has_script
        || (job.shuffle || !job.faults.is_empty() || !job.noise.is_empty())
        || (job.placement == Placement::Random
            || matches!(job.routing, Some(Routing::Ecmp | Routing::Adaptive)))
        || job.fabric.link.stalls.are_possible()
        || (job.model == NetworkModel::Packet && !job.fabric.link.kind.has_rdma())
        || scenario.counts.as_ref().is_some_and(|counts| counts.uses_size())
}

fn no_effect(setting: &str, why: &str) -> Finding {
    Finding::new("no_effect", RangeSet::default(), format!("`{setting}` has no effect: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The settings that a run warns of, with those given beside an allreduce on 8 ranks.
    fn idle(settings: &[(&str, &str)]) -> Vec<String> {
        let mut scenario = Scenario::open("allreduce").unwrap();
        let all = [("ranks", "8"), ("size", "64KiB")].iter().chain(settings);
        all.for_each(|(name, text)| scenario.set(name, text).unwrap());
        let warnings = scenario.prepare(&Default::default()).unwrap().simulate().unwrap().warnings;
        warnings.iter().map(|warning| warning.text.split('`').nth(1).unwrap().to_owned()).collect()
    }

    #[test]
    fn the_network_is_idle_on_one_node_however_the_ranks_got_there() {
        assert_eq!(idle(&[("ranks_per_node", "8"), ("cold", "true")]), ["cold"]);
        assert_eq!(idle(&[("ranks_per_node", "8"), ("placement", "cyclic"), ("model", "packet")]), ["model"]);
        assert!(idle(&[("ranks_per_node", "4"), ("cold", "true"), ("model", "packet")]).is_empty());
    }

    #[test]
    fn the_seed_is_idle_unless_something_draws() {
        assert_eq!(idle(&[("seed", "3")]), ["seed"]);
        assert!(idle(&[("seed", "3"), ("noise", "Jitter(up_to: \"1us\")")]).is_empty());
        assert!(idle(&[("seed", "3"), ("fabric", "tcp-cloud")]).is_empty());
        assert_eq!(idle(&[("seed", "3"), ("fabric", "tcp")]), ["seed"]);
    }

    #[test]
    fn a_tuning_file_is_idle_unless_one_of_its_rules_chooses() {
        let file = tempfile::NamedTempFile::new().unwrap();
        // One rule, for allreduce: the ring.
        std::fs::write(&file, "1\n2\n1\n1\n1\n0 4 0 0\n").unwrap();
        let tuning = ("tuning", file.path().to_str().unwrap());
        assert!(idle(&[tuning]).is_empty());
        assert_eq!(idle(&[tuning, ("algorithm", "ring")]), ["tuning"]);
        assert_eq!(idle(&[tuning, ("workload", "bcast")]), ["tuning"]);
    }

    #[test]
    fn an_idle_component_for_windows_is_named_once() {
        assert_eq!(idle(&[("one_sided", "pt2pt")]), ["one_sided"]);
    }
}
