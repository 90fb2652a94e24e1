//! SimGrid platforms made of `<cluster>` elements.

mod cluster;

use cluster::{Cluster, Gateway, bandwidth};
use collsim_sim_core::{InputError, Rate};

use super::xml::Element;
use crate::{build::Source, generate::counted, graph::Draft};

pub(super) fn read(platform: &Element, origin: &str) -> Result<Source, InputError> {
    let title = format!("{origin} (SimGrid platform)");
    let elements = platform.descendants("cluster");
    if elements.is_empty() {
        return Err(InputError::new("the platform has no <cluster>, and only clusters are read")
            .at_line(origin, platform.line)
            .fix("describe the hosts as a <cluster>, or write a RON graph"));
    }
    let mut draft = Draft { assumptions: unused(platform, &elements), ..Draft::default() };
    let mut gateways = Vec::new();
    for element in &elements {
        let here = |error: InputError| error.at_line(origin, element.line);
        let cluster = Cluster::read(element, &mut draft.assumptions).map_err(here)?;
        if let (Some(shape), 1) = (cluster.generated(), elements.len()) {
            let mut topology = crate::Topology::of_shape(shape.clone(), title);
            cluster.hosts.into_iter().for_each(|name| topology.names.push_host(name));
            (topology.rate, topology.assumptions) = (Some(cluster.rate), draft.assumptions);
            return Ok(Source::Built(Box::new(topology)));
        }
        gateways.push(cluster.add_to(&mut draft).map_err(here)?);
    }
    for route in platform.descendants("zoneRoute").into_iter().chain(platform.descendants("ASroute")) {
        join(platform, route, &gateways, &mut draft).map_err(|error| error.at_line(origin, route.line))?;
    }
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

/// Makes a route between two clusters one cable, as fast as the slowest of its links.
fn join(
    platform: &Element,
    route: &Element,
    gateways: &[Gateway],
    draft: &mut Draft,
) -> Result<(), InputError> {
    let gateway = |zone: &str, router: &str| {
        gateways.iter().find(|gateway| {
            route.attribute(zone) == Some(&gateway.id) || route.attribute(router) == Some(&gateway.router)
        })
    };
    let (Some(from), Some(to)) = (gateway("src", "gw_src"), gateway("dst", "gw_dst")) else {
        draft.assumptions.push("routes that do not join two clusters directly are left out".into());
        return Ok(());
    };
    let links = platform.descendants("link");
    let rate_of = |used: &Element| {
        let id = used.attribute("id").unwrap_or_default();
        let link = links.iter().find(|link| link.attribute("id") == Some(id));
        let link = link.ok_or_else(|| {
            InputError::unknown("link", id, links.iter().filter_map(|link| link.attribute("id")))
        })?;
        bandwidth(link.attribute("bandwidth").unwrap_or_default())
    };
    let rates: Vec<Rate> = route.children("link_ctn").map(rate_of).collect::<Result<_, _>>()?;
    let (a, b) = (from.end.device, to.end.device);
    if !draft.cables.iter().rev().any(|cable| cable.ends[0].device == b && cable.ends[1].device == a) {
        draft.connect(from.end.clone(), to.end.clone(), rates.into_iter().min())?;
    }
    draft
        .assumptions
        .push("a route between two clusters is one cable of its own, as fast as its slowest link".into());
    Ok(())
}
