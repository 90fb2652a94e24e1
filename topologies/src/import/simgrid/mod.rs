//! SimGrid platforms made of clusters, hosts and routers.

mod cluster;
mod routes;

use cluster::Cluster;
use collsim_sim_core::InputError;

use super::xml::Element;
use crate::{
    graph::Draft,
    host_list::MAX_NAMED_HOSTS,
    source::Source,
    words::{counted, too_many},
};

pub(super) fn read(platform: &Element, origin: &str) -> Result<Source, InputError> {
    let title = format!("{origin} (SimGrid platform)");
    let elements = platform.descendants("cluster");
    let has_points = ["host", "router"].iter().any(|kind| !platform.descendants(kind).is_empty());
    if elements.is_empty() && !has_points {
        return Err(InputError::new("the platform has no <cluster> and no <host>")
            .at_line(origin, platform.line)
            .fix("describe the hosts as either, or write a RON graph"));
    }
    let mut draft = Draft { assumptions: unused(platform, &elements), ..Draft::default() };
    let (mut gateways, mut named) = (Vec::new(), 0);
    for element in &elements {
        let here = |error: InputError| error.at_line(origin, element.line);
        let cluster = Cluster::read(element, &mut draft.assumptions).map_err(here)?;
        named += cluster.named;
        if named > MAX_NAMED_HOSTS {
            return Err(here(too_many(MAX_NAMED_HOSTS, "hosts")));
        }
        if let (Some(shape), 1, false) = (cluster.generated(), elements.len(), has_points) {
            let mut topology = crate::Topology::of_shape(shape.clone(), title);
            cluster.hosts.into_iter().for_each(|name| topology.names.push_host(name));
            (topology.rate, topology.assumptions) = (Some(cluster.rate), draft.assumptions);
            return Ok(Source::Built(Box::new(topology)));
        }
        gateways.push(cluster.add_to(&mut draft).map_err(here)?);
    }
    routes::join(platform, &gateways, &mut draft, origin)?;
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
    for name in ["peer", "cabinet"] {
        let count = platform.descendants(name).len() as u64;
        notes.extend((count > 0).then(|| {
            format!("left out {} outside any <cluster>", counted(count, &format!("<{name}> element")))
        }));
    }
    notes
}
