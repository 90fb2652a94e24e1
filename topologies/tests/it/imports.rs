//! Tests the readers of the files that describe real clusters.

use collsim_sim_core::Rate;

use super::*;

/// Hosts, switches and cables.
pub(crate) const FIXTURES: [(&str, [u32; 3]); 18] = [
    ("quirks-plain.txt", [6, 6, 16]),
    ("quirks-grouped.txt", [6, 6, 16]),
    ("quirks-full.txt", [6, 6, 16]),
    ("quirks-ports.txt", [6, 6, 16]),
    ("quirks-pasted.txt", [6, 6, 16]),
    ("quirks-ibdiagnet-style.txt", [6, 6, 16]),
    ("opa-links.txt", [25, 5, 38]),
    ("opa-topology.xml", [25, 5, 38]),
    ("slurm-linkspeed.conf", [20, 5, 26]),
    ("two-clusters.xml", [10, 6, 16]),
    ("clusters-at-a-router.xml", [5, 3, 7]),
    ("hosts-at-a-router.xml", [4, 1, 4]),
    ("iblinkinfo.txt", [4, 2, 6]),
    ("slurm.yaml", [10, 4, 13]),
    ("graph.ron", [8, 4, 16]),
    ("hostfile.txt", [3, 1, 3]),
    ("fattree32/ibnetdiscover.txt", [32, 8, 64]),
    ("tapered72/ibnetdiscover.txt", [72, 9, 107]),
];

fn counts(topology: &Topology) -> [u32; 3] {
    [topology.hosts(), topology.switches(), topology.summary().cables]
}

fn open(name: &str) -> Topology {
    load(fixture_text(name), None).unwrap()
}

#[test]
fn every_format_loads_however_it_was_saved() {
    for (name, expected) in FIXTURES {
        let text = fixture_text(name);
        let forms = [
            text.clone().into_bytes(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("\n\n{}", text.replace('\n', "  \n").trim_end()).into_bytes(),
            format!("(base) me@login:~$ cat file\n{text}[root@admin ~]# \n").into_bytes(),
        ];
        for form in forms {
            assert_eq!(counts(&load(form, None).unwrap()), expected, "{name}");
        }
        let fabric = open(name);
        for (from, to) in pairs(&fabric) {
            let path = route(&fabric, from, to);
            assert_joins(&fabric, &path, from, to);
            assert_eq!(fabric.switch_hops(from, to) as usize + 1, path.len(), "{name}");
        }
    }
}

#[test]
fn rates_follow_width_and_speed_and_slow_cables_are_named() {
    for name in ["quirks-plain.txt", "quirks-ports.txt"] {
        let summary = open(name).summary();
        let rates: Vec<_> = summary
            .rates
            .iter()
            .map(|&(rate, count)| (rate.unwrap().bytes_per_sec() / 125_000_000, count))
            .collect();
        assert_eq!((rates, summary.cables_left_out), (vec![(200, 2), (100, 10), (54, 1), (2, 1)], 2));
        assert!(open(name).link_name(summary.slow_links[0].link).ends_with("L02/U1[3] -> old2"));
    }
    for name in ["opa-links.txt", "opa-topology.xml"] {
        let slow = open(name).summary().slow_links;
        assert_eq!(slow.iter().map(|slow| slow.rate).collect::<Vec<_>>(), [Rate::from_gbit_per_sec(75.0)]);
    }
}

#[test]
fn the_rack_with_a_missing_cable_is_the_narrowest_place() {
    let narrowest = open("tapered72/ibnetdiscover.txt").summary().oversubscription.unwrap();
    assert_eq!((narrowest.ratio, narrowest.place.as_str()), (12.0 / 5.0, "at rack3 leaf switch"));
    let deep = "SwitchName=a Nodes=a[1-2]\nSwitchName=b Nodes=b[1-2]\nSwitchName=m Switches=a,b\nSwitchName=top Switches=m";
    let narrowest = load(deep, None).unwrap().summary().oversubscription.unwrap();
    assert_eq!((narrowest.ratio, narrowest.place.as_str()), (4.0, "at m"));
}

#[test]
fn nics_become_rails_and_shared_names_are_told_apart() {
    let fabric = open("quirks-plain.txt");
    let [dual, gpu] = ["dual", "GPU1"].map(|name| fabric.find_host(name).unwrap());
    let mut path = Vec::new();
    for (rail, nic) in [(0, "gpu1 mlx5_0[1]"), (1, "gpu1 mlx5_1[1]"), (2, "gpu1 mlx5_0[1]")] {
        fabric.route_on_rail(dual, gpu, rail, &mut path).unwrap();
        assert!(path.len() == 2 && fabric.link_name(path[1]).ends_with(nic));
    }
    assert_refused(fabric.find_device("Quantum Mellanox Technologies"), &["several", "(S-0200c0ff00017400)"]);
    assert!(matches!(fabric.find_device("0x200c0ff00017400"), Ok(Device::Switch(_))));
    assert_refused(fabric.find_device("gpu11"), &["`gpu1`"]);
}

#[test]
fn two_hosts_need_no_switch() {
    let pair = load(r#"(hosts: ["a", "b"], cables: [(from: "a", to: "b")])"#, None).unwrap();
    assert_eq!(
        (link_names(&pair, "b", "a"), pair.switch_hops(HostId(0), HostId(1))),
        (vec!["b -> a".into()], 0)
    );
}

#[test]
fn simgrid_clusters_have_the_cables_of_their_parameters() {
    let cluster = |rest: &str| {
        let text =
            format!(r#"<platform><cluster id="c" prefix="n" suffix="" bw="125MBps" {rest}/></platform>"#);
        load(text, None)
    };
    for (rest, expected) in [
        (r#"radical="0-9""#, [10, 1, 10]),
        (
            r#"radical="0-23" topology="FAT_TREE" topo_parameters="3;2,3,4;1,2,2;1,2,1""#,
            [24, 12 + 8 + 4, 24 + 48 + 16],
        ),
        (r#"radical="0-11" topology="TORUS" topo_parameters="3,2,2""#, [12, 12, 12 + 36]),
        (
            r#"radical="0-119" topology="DRAGONFLY" topo_parameters="3,4;4,3;5,1;2""#,
            [120, 60, 120 + 120 + 90 + 3],
        ),
    ] {
        let fabric = cluster(rest).unwrap();
        assert_eq!((counts(&fabric), fabric.summary().parts), (expected, 1));
        assert_eq!(fabric.link_rate(LinkId(0)), Some(Rate::from_gbit_per_sec(1.0)));
    }
    assert_refused(
        cluster(r#"radical="0-3" topology="TORUS" topo_parameters="3,2""#),
        &["cluster:1", "radical"],
    );
    assert_refused(
        cluster(r#"radical="0-3" topology="FAT_TREE" topo_parameters="2;2,2""#),
        &["topo_parameters"],
    );
    let backbone = cluster(r#"radical="0-9" bb_bw="250MBps""#).unwrap();
    assert_eq!(backbone.summary().oversubscription.unwrap().ratio, 5.0);
    let site = open("two-clusters.xml");
    assert_eq!(
        link_names(&site, "e7", "e1"),
        ["e7.site -> east-in", "east-in -> east-out", "east-out -> e1.site"]
    );
}

#[test]
fn a_file_that_is_cut_short_is_refused_with_a_line() {
    for name in
        ["quirks-plain.txt", "tapered72/ibnetdiscover.txt", "opa-links.txt", "opa-topology.xml", "graph.ron"]
    {
        let text = fixture_text(name);
        let lines: Vec<&str> = text.trim_end_matches(['-', '\n']).lines().collect();
        for kept in (8..lines.len()).rev().step_by(lines.len() / 40 + 1) {
            let error = load(lines[..kept].join("\n"), None).map(drop).unwrap_err().to_string();
            let (_, after_name) = error.split_once("cluster:").unwrap();
            assert!(after_name.starts_with(|c: char| c.is_ascii_digit()), "{error}");
        }
    }
}

#[test]
fn mistakes_are_refused_with_place_and_cause() {
    let moved = fixture_text("quirks-plain.txt").replacen(
        r#""S-0200c0ff00078fa0"[1]"#,
        r#""S-0200c0ff00078fa0"[7]"#,
        1,
    );
    assert_refused(load(moved, None), &["is cabled to", "on line 13"]);
    for (text, words) in [
        ("SwitchName=s Nodes=n[1-99999999999]", ["cluster:1", "limit"]),
        ("SwitchName=a Nodes=n1\nSwitchName=top Switches=a,b", ["cluster:2", "`b`"]),
        ("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", ["cluster:2", "line 1"]),
        ("SwitchName=a Node=n1", ["cluster:1", "`Nodes`"]),
        ("BlockName=b1 Nodes=n[1-4]", ["cluster:1", "no switches"]),
        ("n1 slots=2\nn2 slots=many", ["cluster:2", "`many`"]),
        ("n1 slot=2", ["cluster:1", "`slots`"]),
        ("Dear colleague, here is the file", ["cluster:1", "no known format"]),
        ("# nothing", ["cluster", "empty"]),
        (r#"Graph(hosts: ["node1"], cables: [(from: "node1", to: "nod1")])"#, ["cables[0]", "`node1`"]),
    ] {
        assert_refused(load(text, None), &words);
    }
}

#[test]
fn slurm_lines_may_be_continued_quoted_and_mutual() {
    let text = "SwitchName = a Nodes=\"n[9-10], \\\n  n_1\" Switches=b\nswitchname=b nodes=n10 switches=a";
    let fabric = load(text, None).unwrap();
    assert_eq!((counts(&fabric), fabric.find_host("n10")), ([3, 2, 5], Ok(HostId(1))));
    assert!(fabric.assumptions()[0].contains("no cable counts"));
}

#[test]
fn a_slurm_tree_gets_uplinks_for_a_given_oversubscription() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "SwitchName=top Switches=m[1-2]\nSwitchName=m1 Switches=a,b\nSwitchName=m2 Switches=a,b\n\
                SwitchName=a Nodes=a[1-12]\nSwitchName=b Nodes=b[1-12]";
    std::fs::write(&file, text).unwrap();
    for (ratio, cables) in [(1, 24 + 24 + 24), (3, 24 + 8 + 8)] {
        let summary =
            generate(&format!("Slurm(file: {:?}, oversubscription: {ratio})", file.path()), 1).summary();
        assert_eq!((summary.cables, summary.oversubscription.unwrap().ratio), (cables, ratio.into()));
    }
    assert_refused(try_generate(r#"Slurm(file: "x", oversubscription: 0)"#, 1, None), &["oversubscription"]);
}

#[test]
fn uplinks_are_spread_over_spines_that_do_not_divide_them() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let spines: String = (0..6).map(|spine| format!("SwitchName=s{spine} Switches=a,b\n")).collect();
    std::fs::write(&file, spines + "SwitchName=a Nodes=a[1-16]\nSwitchName=b Nodes=b[1-16]").unwrap();
    for (ratio, uplinks, words) in
        [(1, 16, "for 1:1, and"), (2, 8, "for 2:1, and"), (4, 6, "for 2.67:1 and not 4:1")]
    {
        let topology = generate(&format!("Slurm(file: {:?}, oversubscription: {ratio})", file.path()), 1);
        assert_eq!(topology.summary().cables, 32 + 2 * uplinks);
        assert!(topology.assumptions().iter().any(|text| text.contains(words)), "{words}");
    }
}

#[test]
fn scontrol_lists_the_hosts_of_a_leaf_again_at_every_level() {
    let text = "SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=s1 Level=0 LinkSpeed=1 Nodes=n3\n\
                SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=s[0-1]";
    assert_eq!(counts(&load(text, None).unwrap()), [3, 3, 5]);
}

#[test]
fn hosts_that_are_named_and_then_left_out_count_towards_the_limit() {
    let cluster = |id| {
        format!(
            r#"<cluster id="{id}" prefix="{id}" radical="1-524289" bw="1" topology="TORUS" topo_parameters="2"/>"#
        )
    };
    assert_refused(load(format!("<platform>{}{}</platform>", cluster("a"), cluster("b")), None), &["limit"]);
}

#[test]
fn tables_do_not_end_silently_at_a_damaged_line() {
    let tables = fixture_text("fattree32/dump_fts.txt").replacen("\nUnicast", "\n\0Unicast", 1);
    assert_refused(load(fixture_text("fattree32/ibnetdiscover.txt"), Some(&tables)), &["tables:", "damaged"]);
}

#[test]
fn exports_keep_the_cables_and_quote_the_names() {
    let fabric = open("quirks-plain.txt");
    let copy = load(fabric.to_ron_graph().unwrap(), None).unwrap();
    assert_eq!(copy.to_dot(), fabric.to_dot());
    let dot =
        load(r#"(hosts: ["a\"];"], switches: ["s"], cables: [(from: "a\"];", to: "s", count: 2)])"#, None)
            .unwrap()
            .to_dot()
            .unwrap();
    assert!(dot.contains(r#"label = "a\"];""#) && dot.contains(r#"0 -- 1 [ label = "2 x" ]"#), "{dot}");
}

#[test]
fn iblinkinfo_is_read_without_the_nics_and_by_lines_and_refused_if_cut_short() {
    let text = fixture_text("iblinkinfo.txt");
    assert_eq!(counts(&load(&text[text.find("Switch:").unwrap()..], None).unwrap()), [4, 2, 6]);
    assert_refused(
        load(&text[..text.rfind("Switch:").unwrap()], None),
        &["cluster:6", "LID 12", "cut short"],
    );
    let link = "==( 4X 53.125 Gbps Active/ LinkUp)==>";
    let by_lines = [1, 2].map(|n| {
        let (host, switch) = (format!("0xb{n} {n} 1[  ]"), format!("0xa0 9 {n}[  ]"));
        format!("0xb{n} \" n{n} mlx5_0\" {n} 1[  ] {link} {switch} \"edge\" ( )\n0xa0 \" edge\" 9 {n}[  ] {link} {host} \"n{n} mlx5_0\" ( )\n")
    });
    let fabric = load(by_lines.concat(), None).unwrap();
    assert_eq!((counts(&fabric), link_names(&fabric, "n1", "n2").len()), ([2, 1, 2], 2));
}

#[test]
fn slurm_s_included_files_are_read_and_named_in_errors() {
    let folder = tempfile::tempdir().unwrap();
    let with_leaves = |leaves: &str| {
        std::fs::write(folder.path().join("top"), "include /etc/nowhere/leaves\nSwitchName=top Switches=a\n")
            .unwrap();
        std::fs::write(folder.path().join("leaves"), leaves).unwrap();
        Topology::build(&TopologySpec::File(folder.path().join("top")), &Needs::default())
    };
    assert_eq!(counts(&with_leaves("SwitchName=a Nodes=n[1-3]").unwrap()), [3, 2, 4]);
    assert_eq!(TopologySpec::File(folder.path().join("top")).files().len(), 2);
    assert_refused(with_leaves("\nSwitchName=a Switches=b"), &["leaves:2", "`b`"]);
    assert_refused(with_leaves("Include leaves"), &["includes itself"]);
    assert_refused(load("- topology: t\n  flat: true\n", None), &["no topology here is a tree"]);
}

#[test]
fn simgrid_hosts_with_routes_to_each_other_are_joined() {
    let route = |to| format!(r#"<host id="{to}"/><route src="a" dst="{to}"><link_ctn id="l"/></route>"#);
    let text = format!(
        r#"<platform><host id="a"/><link id="l" bandwidth="1GBps"/>{}{}</platform>"#,
        route("b"),
        route("c")
    );
    assert_eq!(link_names(&load(text, None).unwrap(), "b", "c").len(), 4);
}
