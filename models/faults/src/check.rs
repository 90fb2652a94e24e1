//! Refuses faults that name nothing in the job, or that have impossible values.

use collsim_sim_core::{InputError, RangeSet, Time};
use collsim_spec::refuse;
use collsim_topologies::{Cluster, Device, LinkId, Topology};

use super::{Spec, catalogue::When};

pub(super) fn check(spec: &Spec, cluster: &Cluster) -> Result<(), InputError> {
    use Spec::*;
    let ranks = |field, set: Option<&RangeSet>| members(field, "rank", set, cluster.ranks.ranks());
    let nodes = |field, set: Option<&RangeSet>| members(field, "node", set, cluster.ranks.nodes());
    check_when(spec)?;
    match spec {
        DropRoute { from, to, .. }
        | LoseMessage { from, to, .. }
        | DelayMessage { from, to, .. }
        | DuplicateMessage { from, to, .. }
        | CorruptMessage { from, to, .. } => ranks("from", from.as_ref()).and(ranks("to", to.as_ref())),
        DropNodeRoute { from, to, .. } => nodes("from", from.as_ref()).and(nodes("to", to.as_ref())),
        LinkFlap { every, down, .. } if *down == Time::ZERO || down >= every => {
            refuse("down", "the link is never up, or never down", "give a time above 0 and below `every`")
        }
        SlowLink { factor, .. } => check_factor(*factor),
        SlowCores { ranks: set, factor, .. } => ranks("ranks", Some(set)).and(check_factor(*factor)),
        WrongTag { tag: ..0, .. } => refuse("tag", "a tag cannot be negative", "give 0 or more"),
        WrongEpochGroup { ranks: set, group, .. } if !group.is_empty() => {
            ranks("ranks", Some(set)).and(ranks("group", Some(group)))
        }
        CrashRank { ranks: set, .. }
        | SkipCall { ranks: set, .. }
        | WrongBarrierId { ranks: set, .. }
        | WrongTag { ranks: set, .. }
        | WrongRoot { ranks: set, .. }
        | WrongCount { ranks: set, .. }
        | WrongCommunicator { ranks: set, .. }
        | WrongEpochGroup { ranks: set, .. }
        | UseAlgorithm { ranks: set, .. } => ranks("ranks", Some(set)),
        StalePostResult { ranks: set, .. } => ranks("ranks", set.as_ref()),
        CoreCount { cores: 0, .. } => refuse("cores", "a node needs a core", "give 1 or more"),
        CoreCount { time_slice: Some(Time::ZERO), .. } => refuse("time_slice", "it is empty", "try \"3ms\""),
        CrashNode { nodes: set, .. } | UseLibrary { nodes: set, .. } => nodes("nodes", Some(set)),
        CoreCount { nodes: set, .. }
        | WeakMemory { nodes: set, .. }
        | SlowSharedMemorySetup { nodes: set, .. } => nodes("nodes", set.as_ref()),
        _ => Ok(()),
    }
}

/// `set` must name some of the first `count` ranks or nodes, and no others.
pub(super) fn members(field: &str, noun: &str, set: Option<&RangeSet>, count: u32) -> Result<(), InputError> {
    let cause = match set.map(RangeSet::last) {
        Some(None) => format!("it names no {noun}"),
        Some(Some(last)) if last >= count => format!("the job has no {noun} {last}"),
        _ => return Ok(()),
    };
    refuse(field, cause, format!("name {noun}s from 0 to {}", count - 1))
}

fn check_factor(factor: f64) -> Result<(), InputError> {
    if (1e-3..=1e9).contains(&factor) {
        return Ok(());
    }
    refuse(
        "factor",
        format!("{factor} is out of range"),
        "give a factor from 0.001 to 1e9; 2.0 is half speed",
    )
}

fn check_when(spec: &Spec) -> Result<(), InputError> {
    let When { at, until, probability } = spec.when();
    let holds_from_start = matches!(
        spec,
        Spec::CapContexts { .. } | Spec::SlowSharedMemorySetup { .. } | Spec::CoreCount { .. }
    );
    let (field, cause, fix) = if probability.is_some_and(|probability| !(0.0..=1.0).contains(&probability)) {
        ("probability", "it is out of range", "give a number from 0 to 1")
    } else if until <= at {
        ("until", "the fault would end before it begins", "give a time after `at`")
    } else if until != Time::NEVER && matches!(spec, Spec::CrashRank { .. } | Spec::CrashNode { .. }) {
        ("until", "what has crashed does not come back", "leave it out")
    } else if holds_from_start && (at, until) != (Time::ZERO, Time::NEVER) {
        let field = if at == Time::ZERO { "until" } else { "at" };
        (field, "this fault holds for the whole run", "leave `at` and `until` out")
    } else {
        return Ok(());
    };
    refuse(field, cause, fix)
}

/// Both directions of the cables that a fault names, sorted.
pub(super) fn links_of(spec: &Spec, topology: &Topology) -> Result<Vec<LinkId>, InputError> {
    let (from, to, cable) = match spec {
        Spec::LinkDown { from, to, cable, .. }
        | Spec::LinkFlap { from, to, cable, .. }
        | Spec::SlowLink { from, to, cable, .. } => (from, to.as_ref(), *cable),
        Spec::SwitchDown { switch, .. } => (switch, None, None),
        _ => return Ok(Vec::new()),
    };
    let device = topology.find_device(from)?;
    if matches!((spec, device), (Spec::SwitchDown { .. }, Device::Host(_))) {
        return refuse("switch", format!("{from} is a host"), "use LinkDown or CrashNode");
    }
    let mut cables = match to {
        Some(to) => topology.links_between(device, topology.find_device(to)?),
        None => topology
            .links_of(device)
            .into_iter()
            .filter(|&link| topology.link_ends(link).0 == device)
            .collect(),
    };
    if cables.is_empty() {
        let error =
            InputError::new(format!("no cable joins {from} and {}", to.map_or("anything", String::as_str)));
        return Err(error.fix("`collsim topology route` gives the devices along a path"));
    }
    if let Some(cable) = cable {
        let missing = InputError::new(format!("there is no cable {cable}"))
            .at("cable")
            .fix(format!("give 0 to {}", cables.len() - 1));
        cables = vec![*cables.get(cable as usize).ok_or(missing)?];
    }
    let mut links: Vec<_> = cables.into_iter().flat_map(|link| [link, link.reverse()]).collect();
    links.sort_unstable();
    Ok(links)
}
