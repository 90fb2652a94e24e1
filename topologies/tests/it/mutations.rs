//! No input may panic: damaged files and absurd sizes are refused, or give a topology that works.

use collsim_topologies::LinkMask;
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

use super::{imports::FIXTURES, *};

const SCRAPS: [&str; 20] = [
    "",
    "0",
    "1",
    "255",
    "65536",
    "4294967295",
    "99999999999999999999",
    "-",
    "[",
    "]",
    "\"",
    "'",
    "#",
    "=",
    "\n",
    " ",
    "<",
    "é",
    "[1-9]",
    "0x",
];

/// What to do, where, where from, and with what.
type Edit = (u8, Index, Index, &'static str);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    prop::collection::vec((0..6u8, any::<Index>(), any::<Index>(), select(&SCRAPS[..])), 1..4)
}

fn mutate(text: &str, edits: &[Edit]) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for (kind, here, there, scrap) in edits {
        let (line, other) = (here.index(lines.len()), there.index(lines.len()));
        let column = lines[line].floor_char_boundary(there.index(lines[line].len() + 1));
        match kind {
            0 => lines[line].clear(),
            1 => lines.swap(line, other),
            2 => lines.insert(line, lines[other].clone()),
            3 => lines[line].truncate(column),
            _ => {
                let word = lines[line][column..].bytes().take_while(u8::is_ascii_alphanumeric).count();
                lines[line].replace_range(column..column + word, scrap);
            }
        }
    }
    lines.join("\n")
}

fn exercise(topology: &Topology) {
    let (mut path, last) = (Vec::new(), topology.hosts() - 1);
    for (from, to) in
        [(0, last), (last, 0), (last / 2, last / 3)].map(|(from, to)| (HostId(from), HostId(to)))
    {
        let hops = topology.switch_hops(from, to);
        // A ring can be millions of switches long.
        if hops < 1000 && topology.route(from, to, &mut path).is_ok() && from != to {
            assert_joins(topology, &path, from, to);
            assert_eq!(hops as usize + 1, path.len());
            if topology.link_count() < 1000 {
                let dead = LinkMask::from_iter([path[path.len() / 2]]);
                let rerouted = topology.route_avoiding(from, to, &dead, &mut path);
                assert!(rerouted.is_err() || path.iter().all(|&link| !dead.contains(link)));
            }
        }
    }
    if topology.link_count() < 1000 {
        assert!(topology.summary().parts > 0 && topology.to_dot().is_ok());
    }
}

fn sizes(name: &'static str, fields: &'static [&str]) -> impl Strategy<Value = String> {
    let value = prop_oneof![4 => 1..9u32, 1 => select(&[0, 24, 4096, 65_536, 1 << 24, u32::MAX][..])];
    prop::collection::vec(prop::option::weighted(0.4, value), fields.len()).prop_map(move |values| {
        let given = fields
            .iter()
            .zip(values)
            .filter_map(|(field, value)| Some(field.replace('N', &value?.to_string())));
        format!("{name}({})", given.collect::<Vec<_>>().join(", "))
    })
}

fn specs() -> impl Strategy<Value = String> {
    const GRID: &[&str] = &["dims: [N, 3, N]", "dimensions: N", "hosts_per_switch: N"];
    const TREE: &[&str] = &[
        "hosts_per_leaf: N",
        "uplinks: N",
        "leaves: N",
        "spines: N",
        "leaves_per_pod: N",
        "spine_uplinks: N",
        "radix: N",
    ];
    prop_oneof![
        3 => sizes("FatTree", TREE),
        1 => sizes("Torus", GRID),
        1 => sizes("Mesh", GRID),
        1 => sizes("Hypercube", &GRID[1..]),
        2 => sizes("Dragonfly", &["hosts_per_router: N", "routers_per_group: N", "global_links: N", "groups: N"]),
    ]
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn damaged_descriptions(fixture in select(&FIXTURES[..]), edits in edits()) {
        match load(mutate(&fixture_text(fixture.0), &edits), None) {
            Ok(topology) => exercise(&topology),
            Err(error) => prop_assert!(error.to_string().contains("cluster") || error.to_string().starts_with("topology")),
        }
    }

    #[test]
    fn absurd_sizes(spec in specs(), hosts in select(&[1, 2, 7, 100, 5000, 1 << 24][..])) {
        if let Ok(topology) = try_generate(&spec, hosts, None) {
            exercise(&topology);
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn damaged_tables_lose_as_many_routes_as_are_reported(edits in edits()) {
        let tables = mutate(&fixture_text("fattree32/dump_fts.txt"), &edits);
        if let Ok(fabric) = load(fixture_text("fattree32/ibnetdiscover.txt"), Some(&tables)) {
            exercise(&fabric);
            let lost = pairs(&fabric).filter(|&(from, to)| fabric.route(from, to, &mut Vec::new()).is_err()).count();
            prop_assert_eq!(lost as u64, fabric.summary().broken_routes.iter().map(|(_, routes)| routes).sum::<u64>());
        }
    }
}
