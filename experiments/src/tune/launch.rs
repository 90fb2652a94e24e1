//! The options of `mpirun` that put the ranks where they were simulated.

use collsim_models::Job;
use collsim_sim_core::InputError;
use collsim_topologies::{Launcher, ListedHosts, MapBy, Placement};

/// The number of ranks, and their placement.
pub(super) fn arguments(job: &Job) -> Result<Vec<String>, InputError> {
    Ok([vec!["-n".to_owned(), job.ranks.to_string()], placement_arguments(job)?].concat())
}

/// A random placement has no such options, and gets those of a block.
fn placement_arguments(job: &Job) -> Result<Vec<String>, InputError> {
    let needs = job.needs();
    let launcher = needs.launcher.unwrap_or(Launcher::OpenMpi);
    let (mut per_node, mut words) = (job.ranks_per_node, Vec::new());
    match job.placement.listed_hosts(&job.topology, &needs)? {
        None => per_node = per_node.or(Some(1)),
        Some(ListedHosts { rankfile: Some(file), .. })
            if launcher == Launcher::OpenMpi && per_node.is_none() =>
        {
            return Ok(vec!["--rankfile".into(), file.display().to_string()]);
        }
        Some(hosts) => {
            // Open MPI would give a bare name a slot for each core.
            let has_one_each = hosts.slots.iter().all(|&(_, slots)| slots == 1);
            per_node = per_node.or(has_one_each.then_some(1));
            words.extend(match (hosts.file_for(launcher, per_node), launcher) {
                (Some(file), Launcher::OpenMpi) => ["--hostfile".into(), file.display().to_string()],
                (Some(file), Launcher::Hydra) => ["-f".into(), file.display().to_string()],
                (None, Launcher::OpenMpi) => ["--host".into(), hosts.list(job.ranks_per_node)],
                (None, Launcher::Hydra) => ["-hosts".into(), hosts.list(job.ranks_per_node)],
            });
        }
    }
    let is_dealt = job.placement == Placement::Cyclic || job.map_by == Some(MapBy::Node);
    if is_dealt || per_node.is_some() {
        let (per_node, is_cyclic) = (per_node.unwrap_or(1), is_dealt && per_node != Some(1));
        words.extend(match (launcher, is_cyclic) {
            (Launcher::OpenMpi, false) => ["--map-by".into(), format!("ppr:{per_node}:node")],
            (Launcher::OpenMpi, true) => ["--map-by".into(), "node".into()],
            (Launcher::Hydra, false) => ["-ppn".into(), per_node.to_string()],
            (Launcher::Hydra, true) => ["-ppn".into(), "1".into()],
        });
    }
    if let Some(level) = job.map_by.filter(|&level| level != MapBy::Node) {
        // Open MPI binds each rank to the part of that level which has the fewest so far.
        words.extend(match launcher {
            Launcher::OpenMpi => vec!["--bind-to".into(), level.to_string()],
            Launcher::Hydra => vec!["-bind-to".into(), "core".into(), "-map-by".into(), level.to_string()],
        });
    }
    Ok(words)
}

/// As [`placement_arguments`], but none if the ranks simply fill the nodes, which any launcher can be told.
pub(super) fn special_placement(job: &Job) -> Result<Vec<String>, InputError> {
    let is_plain = matches!(job.placement, Placement::Block | Placement::Random)
        && job.map_by.is_none_or(|level| level == MapBy::Core)
        && job.placement.listed_hosts(&job.topology, &job.needs())?.is_none();
    if is_plain { Ok(Vec::new()) } else { placement_arguments(job) }
}
