//! Joins the clusters, routers and single hosts of a platform. Each route is one cable, as fast as its slowest link.

use std::collections::{BTreeMap, BTreeSet};

use collsim_sim_core::{InputError, Rate};

use super::cluster::{Gateway, bandwidth};
use crate::{
    graph::{Draft, End},
    import::xml::Element,
    words::counted,
};

/// A cable between two clusters, routers or hosts, by their ids.
struct Route<'a> {
    ends: [&'a str; 2],
    rate: Option<Rate>,
    line: usize,
}

pub(super) fn join(
    platform: &Element,
    gateways: &[Gateway],
    draft: &mut Draft,
    origin: &str,
) -> Result<(), InputError> {
    let mut plugs: BTreeMap<&str, End> =
        gateways.iter().rev().map(|gateway| (gateway.id.as_str(), gateway.end.clone())).collect();
    let routes = routes(platform, gateways, draft, origin)?;
    let mut routes_at = BTreeMap::<&str, Vec<&Route>>::new();
    for route in &routes {
        route.ends.iter().for_each(|end| routes_at.entry(end).or_default().push(route));
    }
    for router in platform.descendants("router") {
        let switch =
            draft.add_named_switch(id(router)).map_err(|error| error.at_line(origin, router.line))?;
        plugs.insert(id(router), switch.into());
    }
    let (switches, mut unreached): (BTreeSet<&str>, u64) = (plugs.keys().copied().collect(), 0);
    for host in platform.descendants("host") {
        let (name, here) = (id(host), |error: InputError| error.at_line(origin, host.line));
        let Some(own) = routes_at.get(name) else {
            unreached += 1;
            continue;
        };
        let mut plug = draft.declare_host(name.to_owned()).map_err(here)?;
        // Here a host does not forward, and has no cable to another.
        if own.len() > 1 || !own[0].ends.iter().any(|end| switches.contains(end)) {
            let switch = draft.add_named_switch(&format!("{name}-switch")).map_err(here)?;
            draft.connect(plug, switch, own.iter().filter_map(|route| route.rate).max()).map_err(here)?;
            let note = "a host with several routes, or one to another host, gets a switch, as fast as the best of them";
            draft.assumptions.push(note.to_owned());
            plug = switch;
        }
        plugs.insert(name, plug.into());
    }
    for Route { ends, rate, line } in &routes {
        let [from, to] = ends.map(|end| plugs[end].clone());
        draft.connect(from, to, *rate).map_err(|error| error.at_line(origin, *line))?;
    }
    let lost = (unreached > 0).then(|| format!("left out {} without a route", counted(unreached, "host")));
    let cables = "each route is one cable of its own, as fast as its slowest link";
    draft.assumptions.extend(lost.into_iter().chain((!routes.is_empty()).then(|| cables.to_owned())));
    Ok(())
}

fn id(element: &Element) -> &str {
    element.attribute("id").unwrap_or_default()
}

/// One for each pair that the platform joins.
fn routes<'a>(
    platform: &'a Element,
    gateways: &'a [Gateway],
    draft: &mut Draft,
    origin: &str,
) -> Result<Vec<Route<'a>>, InputError> {
    let links: BTreeMap<_, _> =
        platform.descendants("link").into_iter().rev().map(|link| (id(link), link)).collect();
    let rate_of = |used: &Element| {
        let link = links.get(id(used)).ok_or_else(|| InputError::unknown("link", id(used), links.keys()))?;
        bandwidth(link.attribute("bandwidth").unwrap_or_default())
    };
    let points = ["host", "router"].into_iter().flat_map(|kind| platform.descendants(kind));
    let mut meant: BTreeMap<&str, &str> = points.map(|point| (id(point), id(point))).collect();
    for Gateway { id, router, .. } in gateways.iter().rev() {
        meant.extend([(router.as_str(), id.as_str()), (id.as_str(), id.as_str())]);
    }
    let (mut routes, mut joined) = (Vec::new(), BTreeSet::new());
    for route in ["route", "zoneRoute", "ASroute"].into_iter().flat_map(|kind| platform.descendants(kind)) {
        let end = |names: [&str; 2]| names.iter().find_map(|name| meant.get(route.attribute(name)?)).copied();
        let (Some(from), Some(to)) = (end(["src", "gw_src"]), end(["dst", "gw_dst"])) else {
            draft.assumptions.push("routes whose ends are no cluster, router or host are left out".into());
            continue;
        };
        let rates: Result<Vec<Rate>, _> = route.children("link_ctn").map(rate_of).collect();
        let rate = rates.map_err(|error| error.at_line(origin, route.line))?.into_iter().min();
        if from != to && joined.insert((from.min(to), from.max(to))) {
            routes.push(Route { ends: [from, to], rate, line: route.line });
        }
    }
    Ok(routes)
}
