//! SimGrid platforms made of `<cluster>` elements.

mod cluster;

use std::collections::{BTreeMap, BTreeSet};

use cluster::{Cluster, Gateway, bandwidth};
use collsim_sim_core::{InputError, Rate};

use super::xml::Element;
use crate::{graph::Draft, host_list::MAX_NAMED_HOSTS, source::Source, words::counted};

pub(super) fn read(platform: &Element, origin: &str) -> Result<Source, InputError> {
    let title = format!("{origin} (SimGrid platform)");
    let elements = platform.descendants("cluster");
    if elements.is_empty() {
        return Err(InputError::new("the platform has no <cluster>, and only clusters are read")
            .at_line(origin, platform.line)
            .fix("describe the hosts as a <cluster>, or write a RON graph"));
    }
    let mut draft = Draft { assumptions: unused(platform, &elements), ..Draft::default() };
    let (mut gateways, mut named) = (Vec::new(), 0);
    for element in &elements {
        let here = |error: InputError| error.at_line(origin, element.line);
        let cluster = Cluster::read(element, &mut draft.assumptions).map_err(here)?;
        named += cluster.named;
        if named > MAX_NAMED_HOSTS {
            return Err(here(InputError::new(format!(
                "there are over {MAX_NAMED_HOSTS} hosts, which is the limit"
            ))));
        }
        if let (Some(shape), 1) = (cluster.generated(), elements.len()) {
            let mut topology = crate::Topology::of_shape(shape.clone(), title);
            cluster.hosts.into_iter().for_each(|name| topology.names.push_host(name));
            (topology.rate, topology.assumptions) = (Some(cluster.rate), draft.assumptions);
            return Ok(Source::Built(Box::new(topology)));
        }
        gateways.push(cluster.add_to(&mut draft).map_err(here)?);
    }
    join(platform, &gateways, &mut draft, origin)?;
    draft.assumptions.dedup();
    Ok(Source::Graph { draft, title })
}

/// Says what the platform holds that has no effect here.
fn unused(platform: &Element, clusters: &[&Element]) -> Vec<String> {
    const UNUSED: [&str; 9] = [
        "speed",
        "core",
        "lat",
        "bb_lat",
        "loopback_bw",
        "loopback_lat",
        "limiter_link",
        "sharing_policy",
        "bb_sharing_policy",
    ];
    let given: Vec<_> =
        UNUSED.into_iter().filter(|name| clusters.iter().any(|c| c.attribute(name).is_some())).collect();
    let mut notes = Vec::new();
    if !given.is_empty() {
        notes.push(format!(
            "only cables and their rates are read, and the fabric gives the rest; not used: {}",
            given.join(", ")
        ));
    }
    for name in ["host", "peer", "cabinet"] {
        let count = platform.descendants(name).len() as u64;
        notes.extend((count > 0).then(|| {
            format!("left out {} outside any <cluster>", counted(count, &format!("<{name}> element")))
        }));
    }
    notes
}

/// Makes each route between two clusters one cable, as fast as the slowest of its links.
fn join(platform: &Element, gateways: &[Gateway], draft: &mut Draft, origin: &str) -> Result<(), InputError> {
    let links = platform.descendants("link").into_iter().rev();
    let links: BTreeMap<_, _> = links.filter_map(|link| Some((link.attribute("id")?, link))).collect();
    let rate_of = |used: &Element| {
        let id = used.attribute("id").unwrap_or_default();
        let link = links.get(id).ok_or_else(|| InputError::unknown("link", id, links.keys()))?;
        bandwidth(link.attribute("bandwidth").unwrap_or_default())
    };
    let by_id: BTreeMap<_, _> = gateways.iter().rev().map(|gateway| (gateway.id.as_str(), gateway)).collect();
    let by_router: BTreeMap<_, _> =
        gateways.iter().rev().map(|gateway| (gateway.router.as_str(), gateway)).collect();
    let (mut joined, mut notes) = (BTreeSet::new(), BTreeSet::new());
    for route in platform.descendants("zoneRoute").into_iter().chain(platform.descendants("ASroute")) {
        let gateway = |zone, router| {
            let named = route.attribute(zone).and_then(|id| by_id.get(id));
            named.or_else(|| by_router.get(route.attribute(router)?))
        };
        let (Some(from), Some(to)) = (gateway("src", "gw_src"), gateway("dst", "gw_dst")) else {
            notes.insert("routes that do not join two clusters directly are left out");
            continue;
        };
        let here = |error: InputError| error.at_line(origin, route.line);
        let rates: Vec<Rate> =
            route.children("link_ctn").map(rate_of).collect::<Result<_, _>>().map_err(here)?;
        if !joined.contains(&(to.end.device, from.end.device)) {
            joined.insert((from.end.device, to.end.device));
            draft.connect(from.end.clone(), to.end.clone(), rates.into_iter().min()).map_err(here)?;
        }
        notes.insert("a route between two clusters is one cable of its own, as fast as its slowest link");
    }
    draft.assumptions.extend(notes.into_iter().map(String::from));
    Ok(())
}
