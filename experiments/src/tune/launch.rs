//! The options of `mpirun` that put the ranks where they were simulated.

use collsim_models::{Job, LibraryFamily};
use collsim_sim_core::InputError;
use collsim_topologies::{Cluster, Launcher, ListedHosts, MapBy, Placement};

/// The number of ranks, and their placement.
pub(super) fn arguments(job: &Job) -> Result<Vec<String>, InputError> {
    Ok([vec!["-n".to_owned(), job.ranks.to_string()], placement_arguments(job)?].concat())
}

fn is_dealt(job: &Job) -> bool {
    job.placement == Placement::Cyclic || job.map_by == Some(MapBy::Node)
}

/// Whether the launcher would deal the ranks to all nodes that it has, however many were simulated.
pub(super) fn takes_every_node(job: &Job) -> Result<bool, InputError> {
    let is_listed = job.placement.listed_hosts(&job.topology, &job.needs())?.is_some();
    Ok(is_dealt(job) && job.ranks_per_node > Some(1) && !is_listed)
}

/// A random placement has no such options, and gets those of a block.
fn placement_arguments(job: &Job) -> Result<Vec<String>, InputError> {
    let needs = job.needs();
    let launcher = needs.launcher.unwrap_or(Launcher::OpenMpi);
    let (mut per_node, mut words) = (job.ranks_per_node, Vec::new());
    let release = job.library.profile().open_mpi;
    // Open MPI 5 spreads ranks over the parts of a node only if it maps by those. The slots must then limit their number.
    let spreads_over = job
        .map_by
        .filter(|level| !matches!(level, MapBy::Core | MapBy::Node))
        .filter(|_| release.is_some_and(|release| release.ranks_by_fill));
    match job.placement.listed_hosts(&job.topology, &needs)? {
        None => per_node = per_node.or(Some(1)),
        Some(ListedHosts { rankfile: Some(file), .. }) if launcher == Launcher::OpenMpi => {
            return Ok(vec!["--rankfile".into(), file.display().to_string()]);
        }
        Some(hosts) => {
            let given = job.ranks_per_node.filter(|_| hosts.rankfile.is_none());
            // Open MPI would give a bare name a slot for each core.
            let has_one_each = hosts.slots.iter().all(|&(_, slots)| slots == 1);
            per_node = given.or(has_one_each.then_some(1));
            let needs_other_slots = spreads_over.is_some() && job.ranks_per_node > Some(1);
            words.extend(
                match (hosts.file_for(launcher, per_node).filter(|_| !needs_other_slots), launcher) {
                    (Some(file), Launcher::OpenMpi) => ["--hostfile".into(), file.display().to_string()],
                    (Some(file), Launcher::Hydra) => ["-f".into(), file.display().to_string()],
                    (None, Launcher::OpenMpi) => ["--host".into(), hosts.list(given)],
                    (None, Launcher::Hydra) => ["-hosts".into(), hosts.list(given)],
                },
            );
        }
    }
    let is_dealt = is_dealt(job);
    if let Some(level) = spreads_over.filter(|_| per_node != Some(1)) {
        words.extend(["--map-by".into(), level.to_string()]);
        words.extend(["--rank-by", "node"].map(String::from).into_iter().filter(|_| is_dealt));
        words.extend(["--bind-to".into(), level.to_string()]);
        return Ok(words);
    }
    if is_dealt || per_node.is_some() {
        let (per_node, is_cyclic) = (per_node.unwrap_or(1), is_dealt && per_node != Some(1));
        words.extend(match (launcher, is_cyclic) {
            (Launcher::OpenMpi, false) => ["--map-by".into(), format!("ppr:{per_node}:node")],
            (Launcher::OpenMpi, true) => ["--map-by".into(), "node".into()],
            (Launcher::Hydra, false) => ["-ppn".into(), per_node.to_string()],
            (Launcher::Hydra, true) => ["-ppn".into(), "1".into()],
        });
    } else if launcher == Launcher::OpenMpi {
        words.extend(["--map-by".into(), "slot".into()]);
    }
    words.extend(binding_arguments(job, launcher)?);
    Ok(words)
}

/// Left alone, Open MPI 4 deals the ranks to the NUMA domains, and MPICH binds nothing. Intel MPI pins them by itself.
fn binding_arguments(job: &Job, launcher: Launcher) -> Result<Vec<String>, InputError> {
    let Cluster { ranks, map_by, .. } = job.cluster()?;
    let is_given = job.map_by.is_some_and(|level| level != MapBy::Node);
    if !is_given
        && (ranks.max_ranks_per_node() == 1 || job.library.profile().family == LibraryFamily::IntelMpi)
    {
        return Ok(Vec::new());
    }
    let words = match (launcher, map_by) {
        (Launcher::OpenMpi, MapBy::Core) => "--bind-to core:overload-allowed".to_owned(),
        // Version 4 binds each rank to the part of that level which has the fewest so far.
        (Launcher::OpenMpi, MapBy::Node) => "--bind-to numa".to_owned(),
        (Launcher::OpenMpi, level) => format!("--bind-to {level}"),
        (Launcher::Hydra, MapBy::Core) => "-bind-to core".to_owned(),
        (Launcher::Hydra, MapBy::Node) => "-bind-to core -map-by numa".to_owned(),
        (Launcher::Hydra, level) => format!("-bind-to core -map-by {level}"),
    };
    Ok(words.split_whitespace().map(String::from).collect())
}

/// As [`placement_arguments`], but none if the ranks simply fill the nodes, which any launcher can be told.
pub(super) fn special_placement(job: &Job) -> Result<Vec<String>, InputError> {
    let is_plain = matches!(job.placement, Placement::Block | Placement::Random)
        && job.map_by.is_none_or(|level| level == MapBy::Core)
        && job.placement.listed_hosts(&job.topology, &job.needs())?.is_none();
    if is_plain { Ok(Vec::new()) } else { placement_arguments(job) }
}
