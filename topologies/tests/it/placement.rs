//! Tests the placement of ranks on hosts.

use std::collections::BTreeSet;

use collsim_topologies::{Cluster, Placement};

use super::*;

fn place(spec: &str, placement: &str, ranks: u32, per_node: Option<u32>) -> Result<Cluster, InputError> {
    let placement: Placement = placement.parse()?;
    assert_eq!(placement.to_string().parse().as_ref(), Ok(&placement));
    Cluster::build(&spec.parse()?, &Needs::default(), &placement, ranks, per_node)
}

fn with_hostfile(text: &str, ranks: u32, per_node: Option<u32>) -> Result<Cluster, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    place("Star", file.path().to_str().unwrap(), ranks, per_node)
}

/// The host of each rank, after checking that the map agrees with itself.
fn hosts(cluster: Result<Cluster, InputError>) -> String {
    let Cluster { topology, ranks: map, .. } = cluster.unwrap();
    let mut is_block = true;
    for node in 0..map.nodes() {
        let ranks: Vec<u32> = (0..map.ranks()).filter(|&rank| map.node_of(rank) == node).collect();
        assert_eq!(ranks, (0..map.ranks_on(node)).map(|slot| map.rank_at(node, slot)).collect::<Vec<_>>());
        assert!((0..).zip(&ranks).all(|(slot, &rank)| map.slot_of(rank) == slot));
        is_block &= ranks.iter().all(|rank| rank / map.max_ranks_per_node() == node);
    }
    assert_eq!(Some(map.max_ranks_per_node()), (0..map.nodes()).map(|node| map.ranks_on(node)).max());
    assert_eq!(map.is_block(), is_block);
    let name = |rank| topology.device_name(Device::Host(map.host_of(map.node_of(rank))));
    (0..map.ranks()).map(name).collect::<Vec<_>>().join(" ")
}

#[test]
fn block_fills_and_cyclic_deals() {
    assert_eq!(hosts(place("Star", "block", 5, Some(2))), "host0 host0 host1 host1 host2");
    assert_eq!(hosts(place("Star", "cyclic", 5, Some(2))), "host0 host1 host2 host0 host1");
    assert_eq!(hosts(place("Star", "cyclic", 2, Some(u32::MAX))), "host0 host0");
}

#[test]
fn random_draws_distinct_hosts_from_the_whole_topology_by_seed() {
    let draw = |seed, ranks| {
        let mut needs = Needs::default();
        needs.seed = seed;
        hosts(Cluster::build(
            &"Torus(dims: [4, 4])".parse().unwrap(),
            &needs,
            &Placement::Random,
            ranks,
            None,
        ))
    };
    assert_eq!(draw(1, 16).split(' ').collect::<BTreeSet<_>>().len(), 16);
    assert!(draw(1, 4) == draw(1, 4) && draw(1, 4) != draw(2, 4));
    assert_eq!((0..200).map(|seed| draw(seed, 1)).collect::<BTreeSet<_>>().len(), 16);
}

#[test]
fn hostfiles_fill_slots_as_their_library_does() {
    assert_eq!(hosts(with_hostfile("a:1\nb:2\na:1", 4, None)), "a b b a");
    assert_eq!(hosts(with_hostfile("a slots=1\nb slots=2\na slots=1", 4, None)), "a a b b");
    assert_eq!(hosts(with_hostfile("head slots=0\na\na\nb slots = 3", 3, None)), "a a b");
    assert_eq!(hosts(with_hostfile("a:1\nb:3", 4, Some(2))), "a a b b");
    assert!(
        with_hostfile("a:1\nb:3", 4, Some(2)).unwrap().topology.assumptions().join("").contains("replace")
    );
    assert_refused(with_hostfile("a:1\nb:3", 5, None), &["4 slots", "--ranks-per-node 3"]);
    assert_eq!(
        hosts(place(fixture("hostfile.txt").to_str().unwrap(), "block", 5, None)),
        "big1 big1 big1 big1 big2"
    );
}

#[test]
fn host_lists_choose_hosts_by_name() {
    let racks = fixture("tapered72/ibnetdiscover.txt");
    let racks = racks.to_str().unwrap();
    assert_eq!(hosts(place(racks, "block", 3, None)), "cn001 cn002 cn003");
    assert_eq!(hosts(place(racks, "cn[025,011-012].example.org", 3, None)), "cn025 cn011 cn012");
    assert_refused(place(racks, "cn[072-073]", 2, None), &["cn073"]);
    assert_refused(place(racks, "cn001,CN001", 2, None), &["same host"]);
    assert_refused(place(racks, "block", 73, None), &["73 hosts", "has 72"]);
    let spread = place("FatTree(hosts_per_leaf: 4)", "host[0,9]", 2, None).unwrap();
    assert_eq!((spread.topology.hosts(), spread.ranks.host_of(1)), (10, HostId(9)));
    assert_eq!(hosts(place("Star", "node[007-008]", 4, Some(2))), "node007 node007 node008 node008");
}

#[test]
fn a_job_across_unconnected_parts_is_refused_naming_two_hosts() {
    let halls = r#"Graph(hosts: ["n[1-4]"], switches: ["a", "b"], cables: [(from: "n[1-2]", to: "a"), (from: "n[3-4]", to: "b")])"#;
    assert_eq!(place(halls, "n[3-4]", 2, None).unwrap().topology.summary().parts, 2);
    assert_refused(place(halls, "block", 3, None), &["`n1` cannot reach `n3`"]);
}

#[test]
fn the_one_slot_of_a_bare_name_is_a_stated_assumption() {
    for (text, per_node, is_stated) in [
        ("a\nb", None, true),
        ("a\nb", Some(1), false),
        ("a slots=1\nb slots=1", None, false),
        ("a\na", None, false),
    ] {
        let assumed = with_hostfile(text, 2, per_node).unwrap().topology.assumptions().join("");
        assert_eq!(assumed.contains("bare name"), is_stated, "{text}");
    }
}

#[test]
fn mapping_by_node_deals_to_all_listed_hosts_while_they_have_room() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a slots=3\nb slots=1\nc slots=2\n").unwrap();
    let dealt = |ranks, per_node| {
        let (mut needs, listed) = (Needs::default(), Placement::Hostfile(file.path().into()));
        needs.map_by = "node".parse().ok();
        hosts(Cluster::build(&"Star".parse().unwrap(), &needs, &listed, ranks, per_node))
    };
    assert_eq!(dealt(6, None), "a b c a c a");
    assert_eq!(dealt(3, None), "a b c");
    assert_eq!(dealt(5, Some(4)), "a b c a b");
}

#[test]
fn a_hostfile_is_read_as_its_launcher_reads_it() {
    use collsim_topologies::Launcher::{Hydra, OpenMpi};
    let file = tempfile::NamedTempFile::new().unwrap();
    let placed = |text: &str, launcher, cores, ranks| {
        std::fs::write(&file, text).unwrap();
        let mut needs = Needs::default();
        (needs.launcher, needs.cores) = (Some(launcher), cores);
        Cluster::build(&TopologySpec::Star, &needs, &Placement::Hostfile(file.path().into()), ranks, None)
    };
    for (text, launcher, cores, expected) in [
        ("a\nb\na\nb", OpenMpi, Some(8), "a a b b"),
        ("a\nb\na\nb", Hydra, Some(8), "a b a b"),
        ("a\nb slots=1\nc", OpenMpi, Some(2), "a a b c"),
        ("a:2\nb", Hydra, None, "a a b a a"),
        ("a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,1", OpenMpi, None, "a a b"),
        ("rank 2=a slot=1\nrank 0 = a slot=0:0\nrank 1=b slot=0-3", OpenMpi, Some(8), "a b a"),
    ] {
        assert_eq!(
            hosts(placed(text, launcher, cores, expected.split(' ').count() as u32)),
            expected,
            "{text}"
        );
    }
    assert_refused(placed("rank 0=a slot=0\nrank 2=a slot=1", OpenMpi, None, 2), &[":2", "rank 1"]);
    assert_refused(placed("rank 0=a slot=0", Hydra, None, 2), &["do not fit"]);
}

#[test]
fn two_spellings_of_a_host_are_not_two_nodes_of_a_generated_topology() {
    for text in ["a.cluster.org\na\nb", "a\na.cluster.org\nb", "a\nA\nb"] {
        assert_refused(with_hostfile(text, 3, None), &["same host"]);
    }
    assert_eq!(with_hostfile("a.east.org\na.west.org", 2, None).unwrap().ranks.nodes(), 2);
}

#[test]
fn a_rankfile_is_not_mapped_by_node() {
    let (file, mut needs) = (tempfile::NamedTempFile::new().unwrap(), Needs::default());
    std::fs::write(&file, "rank 0=a slot=0\nrank 1=a slot=1\nrank 2=b slot=0").unwrap();
    needs.map_by = Some(collsim_topologies::MapBy::Node);
    let placement = Placement::Hostfile(file.path().into());
    assert_refused(Cluster::build(&"Star".parse().unwrap(), &needs, &placement, 3, None), &["rankfile"]);
}

#[test]
fn a_rankfile_holds_beside_a_number_of_ranks_a_node() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "rank 0=a slot=0\nrank 1=b slot=0\nrank 2=a slot=1\nrank 3=b slot=1").unwrap();
    let placement = Placement::Hostfile(file.path().into());
    let build =
        |per_node| Cluster::build(&"Star".parse().unwrap(), &Needs::default(), &placement, 4, Some(per_node));
    assert_eq!(build(2).unwrap().ranks.node_of(1), 1);
    assert_refused(build(3), &["up to 2 ranks"]);
}
