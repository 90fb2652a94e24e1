//! Tests routing by forwarding tables against what real tools saw.

use collsim_topologies::RouteFaultKind;

use super::*;

fn tapered(tables: &str) -> Result<Topology, InputError> {
    load(fixture_text("tapered72/ibnetdiscover.txt"), Some(tables))
}

/// The tables of `tapered72`, with the entry of one switch for `cn040` changed or taken out.
fn with_entry(switch: &str, port: Option<&str>) -> String {
    let mut inside = false;
    let edit = |line: &str| {
        inside = if line.starts_with("Unicast") { line.contains(switch) } else { inside };
        match port {
            _ if !(inside && line.contains("'cn040 ")) => format!("{line}\n"),
            Some(port) => format!("{} {port}\n", &line[..6]),
            None => String::new(),
        }
    };
    fixture_text("tapered72/lfts.dump").lines().map(edit).collect()
}

#[test]
fn routes_leave_by_the_ports_that_ibtracert_saw() {
    for (folder, tables) in [("fattree32", "dump_fts.txt"), ("tapered72", "lfts.dump")] {
        let file = |name: &str| fixture_text(&format!("{folder}/{name}"));
        let fabric = load(file("ibnetdiscover.txt"), Some(&file(tables))).unwrap();
        assert!(!fabric.has_broken_routes());
        let traces = file("ibtracert.txt");
        let traces: Vec<Vec<&str>> =
            traces.trim().split("\n\n").map(|trace| trace.lines().collect()).collect();
        assert_eq!(traces.len(), 60);
        for trace in traces {
            let described = |line: &str| line.split('"').nth(1).unwrap().to_owned();
            let names = link_names(&fabric, &described(trace[0]), &described(trace[trace.len() - 1]));
            assert_eq!(names.len(), trace.len() - 2);
            for (name, lines) in names[1..].iter().zip(trace[1..].windows(2)) {
                let port = lines[1].split(' ').next().unwrap();
                assert!(name.starts_with(&format!("{}{port} -> ", described(lines[0]))), "{name}: {lines:?}");
            }
        }
    }
}

#[test]
fn min_hop_finds_the_very_routes_of_opensm() {
    let real = tapered(&fixture_text("tapered72/lfts.dump")).unwrap();
    let ours = load(fixture_text("tapered72/ibnetdiscover.txt"), None).unwrap();
    assert_eq!(
        pairs(&real).filter(|&(from, to)| route(&real, from, to) == route(&ours, from, to)).count(),
        72 * 71
    );
}

#[test]
fn loops_gaps_and_wrong_ports_are_found_and_named() {
    for (port, kind, words) in [
        (None, RouteFaultKind::MissingEntry, "ends at rack4 leaf switch, whose table has no entry for cn040"),
        (Some("025"), RouteFaultKind::Loop, "rack4 leaf switch -> MF0;ib-spine1"),
        (Some("001"), RouteFaultKind::WrongPort, "ends at rack4 leaf switch"),
        (Some("035"), RouteFaultKind::WrongPort, "ends at rack4 leaf switch"),
    ] {
        let fabric = tapered(&with_entry("rack4 leaf", port)).unwrap();
        let broken = fabric.summary().broken_routes;
        let lost: Vec<_> =
            pairs(&fabric).filter(|&(from, to)| fabric.route(from, to, &mut Vec::new()).is_err()).collect();
        assert!(
            fabric.has_broken_routes() && lost.iter().all(|&(_, to)| Ok(to) == fabric.find_host("cn040"))
        );
        assert_eq!((lost.len(), broken.iter().map(|(_, routes)| routes).sum::<u64>()), (71, 71));
        assert!(broken.iter().all(|(fault, _)| fault.kind == kind));
        assert!(broken.iter().any(|(fault, _)| fault.to_string().contains(words)), "{broken:?}");
        assert!(fabric.assumptions().iter().any(|note| note.contains("break 71 routes")));
    }
}

#[test]
fn a_detour_in_the_tables_is_followed_and_counted() {
    // Spine 1 sends the traffic down to rack 1, which then sends it up to spine 3.
    let mut tables = with_entry("ib-spine1", Some("001"));
    let rack1 = tables.find("('rack1 leaf").unwrap();
    let entry = rack1 + tables[rack1..].find("\n0x0034 ").unwrap() + 8;
    tables.replace_range(entry..entry + 3, "030");
    let fabric = tapered(&tables).unwrap();
    assert_eq!(link_names(&fabric, "cn025", "cn040").len(), 6);
    assert!(
        pairs(&fabric)
            .all(|(from, to)| fabric.switch_hops(from, to) as usize + 1 == route(&fabric, from, to).len())
    );
}

#[test]
fn a_folder_holds_a_file_for_each_switch() {
    let folder = tempfile::tempdir().unwrap();
    let tables = fixture_text("fattree32/dump_fts.txt");
    for (index, table) in tables.split("Unicast").enumerate().skip(1) {
        std::fs::write(
            folder.path().join(format!("{index}.txt")),
            format!("Unicast{table}").replace('\n', "\r\n"),
        )
        .unwrap();
    }
    let mut needs = Needs::default();
    needs.routes = Some(folder.path().into());
    assert_eq!(needs.files().len(), 8);
    let spec = TopologySpec::File(fixture("fattree32/ibnetdiscover.txt"));
    let whole = load(fixture_text("fattree32/ibnetdiscover.txt"), Some(&tables)).unwrap();
    let split = Topology::build(&spec, &needs).unwrap();
    assert!(pairs(&whole).all(|(from, to)| route(&whole, from, to) == route(&split, from, to)));

    std::fs::remove_file(folder.path().join("1.txt")).unwrap();
    let lacking = Topology::build(&spec, &needs).unwrap();
    assert!(
        lacking.has_broken_routes() && lacking.assumptions()[0].contains("no table was given for 1 switch")
    );
}

#[test]
fn tables_that_are_cut_contradictory_or_foreign_are_refused() {
    let tables = fixture_text("tapered72/lfts.dump");
    let cut: String = tables.lines().take(100).flat_map(|line| [line, "\n"]).collect();
    assert_refused(tapered(&cut), &["tables:100", "ends inside"]);
    assert_refused(
        tapered(&(tables.clone() + &with_entry("rack4 leaf", Some("025")))),
        &["port 25 here", "port 4 earlier"],
    );
    assert_refused(tapered(tables.split_once('\n').unwrap().1), &["tables:1", "follows no"]);
    assert_refused(tapered(&tables.replace('\n', "\r")), &["bare CR"]);
    assert!(!tapered(&tables.replace(' ', "\u{a0}")).unwrap().has_broken_routes());
    assert_refused(tapered("nothing"), &["no unicast forwarding table"]);
    assert_refused(load(fixture_text("slurm-linkspeed.conf"), Some(&tables)), &["none of these tables"]);
    assert_refused(load(&tables, None), &["--routes"]);
}
