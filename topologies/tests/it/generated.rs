//! Tests the generated shapes, and their routes against a breadth-first search.

use std::collections::BTreeSet;

use collsim_topologies::{LinkMask, MAX_HOSTS, SwitchId, Trip};
use petgraph::{algo, graph::DiGraph};

use super::*;

const SHAPES: [(&str, u32); 15] = [
    ("Star", 5),
    ("FatTree", 40),
    ("FatTree(hosts_per_leaf: 4, uplinks: 2)", 14),
    ("FatTree(hosts_per_leaf: 3, uplinks: 4, spines: 2)", 12),
    ("FatTree(radix: 4)", 16),
    ("FatTree(hosts_per_leaf: 3, uplinks: 4, spines: 2, leaves_per_pod: 2, spine_uplinks: 3)", 20),
    ("Torus(dims: [5, 4])", 1),
    ("Torus(dims: [2, 1, 3], hosts_per_switch: 2)", 1),
    ("Torus(dimensions: 1)", 8),
    ("Mesh", 20),
    ("Hypercube(hosts_per_switch: 2)", 16),
    ("Dragonfly", 6),
    ("Dragonfly", 30),
    ("Dragonfly(hosts_per_router: 1, routers_per_group: 3, global_links: 2, groups: 7)", 1),
    ("Dragonfly(hosts_per_router: 2, routers_per_group: 3, global_links: 3, groups: 3)", 1),
];

fn links(topology: &Topology) -> impl Iterator<Item = LinkId> + use<> {
    (0..topology.link_count()).map(LinkId)
}

#[test]
fn routes_are_the_shortest_paths_that_a_search_finds() {
    for (spec, hosts) in SHAPES {
        for routing in [None, Some(Routing::Ecmp), Some(Routing::MinHop)] {
            let topology = try_generate(spec, hosts, routing).unwrap();
            let all: Vec<_> = links(&topology).collect();
            let reached: Vec<_> =
                (0..topology.hosts()).map(|host| distances(&topology, &all, HostId(host))).collect();
            let mut longest = 0;
            for (from, to) in pairs(&topology) {
                let path = route(&topology, from, to);
                assert_joins(&topology, &path, from, to);
                assert_eq!(topology.switch_hops(from, to) as usize + 1, path.len(), "{spec}");
                let shortest = reached[from.0 as usize][&Device::Host(to)];
                // A dragonfly takes one global link even where two would be shorter.
                assert!(
                    path.len() == shortest || (spec.starts_with("Dragonfly") && path.len() <= 5),
                    "{spec}"
                );
                longest = longest.max(path.len());
            }
            assert!(
                routing == Some(Routing::Ecmp) || topology.summary().diameter as usize == longest,
                "{spec}"
            );
        }
    }
}

#[test]
fn hop_by_hop_choices_start_with_the_static_route_and_all_arrive() {
    for (spec, hosts) in SHAPES {
        let topology = generate(spec, hosts);
        let (mut choices, none) = (Vec::new(), LinkMask::new());
        for (from, to) in pairs(&topology) {
            let trip = Trip { from, to, rail: 0 };
            for link in route(&topology, from, to) {
                topology.next_links(topology.link_ends(link).0, trip, &none, &mut choices);
                assert_eq!(choices[0], link, "{spec}");
            }
            let (mut at, mut path) = (Device::Host(from), Vec::new());
            while at != Device::Host(to) {
                topology.next_links(at, trip, &none, &mut choices);
                path.push(*choices.last().unwrap());
                at = topology.link_ends(path[path.len() - 1]).1;
                assert!(path.len() <= 10, "{spec}");
            }
            assert_joins(&topology, &path, from, to);
        }
    }
}

#[test]
fn devices_and_links_have_their_own_names_and_know_each_other() {
    for (spec, hosts) in SHAPES {
        let topology = generate(spec, hosts);
        let hosts = (0..topology.hosts()).map(|host| Device::Host(HostId(host)));
        for device in hosts.chain((0..topology.switches()).map(|switch| Device::Switch(SwitchId(switch)))) {
            assert_eq!(topology.find_device(&topology.device_name(device)), Ok(device));
            let touches = |&link: &LinkId| <[Device; 2]>::from(topology.link_ends(link)).contains(&device);
            assert_eq!(
                topology.links_of(device),
                links(&topology).filter(touches).collect::<Vec<_>>(),
                "{spec}"
            );
        }
        let names: BTreeSet<_> = links(&topology).map(|link| topology.link_name(link)).collect();
        assert_eq!(names.len(), topology.link_count() as usize, "{spec}");
        let spec: TopologySpec = spec.parse().unwrap();
        assert_eq!(spec.to_string().parse(), Ok(spec));
    }
}

fn most_routes_on_a_link(topology: &Topology, partner: impl Fn(u32) -> u32) -> u32 {
    let mut routes = BTreeMap::<LinkId, u32>::new();
    for link in (0..topology.hosts()).flat_map(|host| route(topology, HostId(host), HostId(partner(host)))) {
        *routes.entry(link).or_default() += 1;
    }
    routes.into_values().max().unwrap()
}

#[test]
fn d_mod_k_collides_no_more_than_the_taper_forces() {
    for (uplinks, sharing) in [(16, 1), (4, 4)] {
        let tree = generate(&format!("FatTree(hosts_per_leaf: 16, uplinks: {uplinks})"), 64);
        assert_eq!((1..64).map(|step| most_routes_on_a_link(&tree, |host| host ^ step)).max(), Some(sharing));
        assert_eq!(tree.summary().oversubscription.unwrap().ratio, f64::from(sharing));
    }
    let three_levels = generate("FatTree(radix: 8)", 128);
    assert!((1..128).all(|shift| most_routes_on_a_link(&three_levels, |host| (host + shift) % 128) == 1));
    let hashed = try_generate("FatTree(radix: 8)", 128, Some(Routing::Ecmp)).unwrap();
    assert!(most_routes_on_a_link(&hashed, |host| (host + 64) % 128) > 1);
}

fn has_credit_loop(topology: &Topology, use_lanes: bool) -> bool {
    let mut waits = BTreeSet::new();
    for path in pairs(topology).map(|(from, to)| route(topology, from, to)) {
        let channel = |hop: usize| (path[hop], if use_lanes { topology.virtual_lane(&path, hop) } else { 0 });
        for hop in 1..path.len() {
            assert!(channel(hop).1 < topology.virtual_lanes());
            waits.insert([hop - 1, hop].map(channel).map(|(link, lane)| 2 * link.0 + u32::from(lane)));
        }
    }
    algo::is_cyclic_directed(&DiGraph::<(), ()>::from_edges(waits.into_iter().map(|[a, b]| (a, b))))
}

#[test]
fn virtual_lanes_break_the_credit_loops_of_torus_and_dragonfly() {
    assert!(SHAPES.iter().all(|&(spec, hosts)| !has_credit_loop(&generate(spec, hosts), true)));
    assert!(has_credit_loop(&generate("Torus(dims: [5, 4])", 1), false));
    assert!(has_credit_loop(&generate("Dragonfly", 72), false));
}

#[test]
fn the_default_tree_gains_levels_and_then_ports() {
    for (hosts, hops, grown) in [
        (36, 1, false),
        (37, 3, false),
        (648, 3, false),
        (649, 5, false),
        (11_664, 5, false),
        (11_665, 5, true),
    ] {
        let tree = generate("FatTree", hosts);
        assert_eq!(tree.switch_hops(HostId(0), HostId(hosts - 1)), hops);
        assert_eq!(tree.description().contains("radix grown from 36 to 38"), grown);
    }
}

#[test]
fn every_shape_routes_at_the_largest_size() {
    for spec in [
        "Star",
        "FatTree",
        "FatTree(hosts_per_leaf: 16, uplinks: 4)",
        "Torus",
        "Mesh",
        "Hypercube",
        "Dragonfly",
    ] {
        let topology = generate(spec, MAX_HOSTS);
        let (from, to) = (HostId(12_345), HostId(MAX_HOSTS - 1));
        let path = route(&topology, from, to);
        assert_joins(&topology, &path, from, to);
        assert_eq!(topology.switch_hops(from, to) as usize + 1, path.len());
    }
}

#[test]
fn bad_sizes_are_refused_by_name() {
    for (spec, word) in [
        ("FatTree(hosts_per_leaf: 0, uplinks: 1)", "hosts_per_leaf"),
        ("FatTree(uplink: 4)", "`uplinks`"),
        ("FatTre", "`FatTree`"),
        ("FatTree(levels: 4)", "levels"),
        ("FatTree(radix: 4)", "radix"),
        ("FatTree(uplinks: 5, spines: 2)", "spines"),
        ("FatTree(hosts_per_leaf: 60000, leaves: 60000)", "limit"),
        ("Torus(dims: [4000000000, 4000000000, 4000000000])", "limit"),
        ("Mesh(dims: [])", "dims"),
        ("Dragonfly(routers_per_group: 2, global_links: 1, groups: 9)", "global_links"),
    ] {
        assert_refused(try_generate(spec, 64, None), &[word]);
    }
    assert_refused(try_generate("Torus", 8, Some(Routing::DModK)), &["dimension-order"]);
    assert_refused(try_generate("Star", MAX_HOSTS + 1, None), &["limit"]);
}
