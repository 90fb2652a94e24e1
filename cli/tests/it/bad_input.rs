//! Tests that the command refuses bad input with its place and a fix, and reads a file however it was saved.

use super::Desk;

#[test]
fn a_refusal_names_the_place_the_cause_and_the_nearest_spelling() {
    let desk = Desk::new();
    desk.write("typo.ron", "(\n  workload: \"barrier\",\n  rnaks: 4,\n)");
    desk.write("unit.ron", "(\n  size: \"4 parsecs\",\n)");
    desk.write("deep.ron", "(".repeat(200_000));
    desk.write("future.ron", "(format: 2)");
    for (arguments, words) in [
        ("allgaterv --ranks 4 --size 8", "did you mean `allgatherv`"),
        ("allgatherv --ranks 4 --size 8 --algorithm hypercub", "did you mean `hypercube`"),
        ("allgatherv --ranks 4 --size 8 --algorithm 'ring(radix: 3)'", "no parameter `radix`"),
        ("allgatherv --ranks 4 --size 1,024", "thousands or decimals"),
        ("allgatherv --ranks 4 --counts 1,2,3", "3 counts for 4 ranks"),
        ("allgatherv --ranks 4", "--size"),
        ("allgatherv --ranks 1048576 --size 8 --algorithm ring", "closed form"),
        ("allreduce --ranks 4 --size 12", "no whole number of elements"),
        ("barrier --ranks 0", "cannot have 0 ranks"),
        ("barrier --ranks 4 --fault 'DropRoot(from: 1)'", "did you mean `DropRoute`"),
        ("barrier --ranks 4 --noise 'Periodic(every: 1, length: \"1us\")'", "has no unit"),
        ("typo.ron", "typo.ron:3"),
        ("typo.ron", "did you mean `ranks`"),
        ("unit.ron", "unit.ron:2: size: unknown unit of size `parsecs`"),
        ("deep.ron", "deep.ron"),
        ("future.ron", "format 2"),
    ] {
        desk.assert_refused(&format!("run {arguments}"), words);
    }
}

#[test]
fn a_scenario_reads_the_same_however_it_was_saved() {
    let (desk, text) =
        (Desk::new(), "(\n  workload: \"bcast\",\n  ranks: 5,\n  size: \"1,5 KiB\", // µ\n)\n");
    desk.write("windows.ron", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    desk.write(
        "wide.ron",
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let plain = desk.json("run bcast --ranks 5 --size 1536");
    assert_eq!([desk.json("run windows.ron"), desk.json("run wide.ron")], [plain.clone(), plain]);
}

#[test]
fn a_file_of_another_kind_is_neither_overwritten_nor_run() {
    let desk = Desk::new();
    desk.write("mine.lua", "function run(call) end");
    desk.assert_refused("tune bcast --ranks 4 --size 8 --out mine.lua", "is no tuning file");
    desk.assert_refused("export bcast --ranks 4 --size 8 --out mine.lua", "is no GOAL schedule");
    desk.assert_refused("run mine.lua --ranks 4", "give this file to --algorithm");
}

#[test]
fn a_program_may_call_a_helper_run_and_prints_no_control_codes() {
    let desk = Desk::new();
    desk.write("mine.lua", r#"local function run(text) print(text) end run("a\27[2Jb\nc")"#);
    assert!(desk.succeed("run mine.lua --ranks 1").contains("rank 0: a [2Jb c\n"));
}

#[test]
fn an_empty_program_is_reported() {
    let desk = Desk::new();
    desk.write("mine.lua", "\n");
    assert!(desk.succeed("run mine.lua --ranks 2").contains("mine.lua is empty"));
}

#[test]
fn routes_and_places_that_change_nothing_are_reported() {
    for (options, words) in [
        ("--topology Star --routing adaptive", "one path between any two hosts"),
        ("--placement random", "changes nothing on one switch"),
        ("--topology 'FatTree(hosts_per_leaf: 4, uplinks: 1)' --model loggp", "no link limits"),
        ("--shuffle", "late by up to 16 ms"),
    ] {
        let text = Desk::new().succeed(&format!("run barrier --ranks 8 {options}"));
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn an_algorithm_that_never_runs_and_a_slow_link_that_cannot_act_are_reported() {
    let text = Desk::new().succeed("run bcast --ranks 4 --size 1MiB --force scan=linear --model loggp --fault 'SlowLink(from: \"host1\", factor: 9)'");
    assert!(
        text.contains("`force` has no effect: the workload calls no scan")
            && text.contains("use --model flow"),
        "{text}"
    );
}

#[test]
fn a_sweep_with_one_bad_point_writes_nothing() {
    let desk = Desk::new();
    desk.assert_refused(
        "sweep bcast --ranks 8,4 --root 5 --size 8 --algorithm binomial --out results",
        "with ranks 4",
    );
    assert!(!desk.path("results").exists());
}

#[test]
fn no_output_takes_the_place_of_an_input_or_of_an_edited_example() {
    let desk = Desk::new();
    desk.succeed("examples .");
    desk.write("send_first.lua", "-- mine");
    desk.write("ring.ron", "(workload: \"barrier\", ranks: 4)");
    for (line, words) in [
        ("examples .", "send_first.lua: this file exists and differs"),
        ("list fabrics edr --out send_first.lua", "exists and differs"),
        ("export ring.ron --out ring.ron", "would overwrite an input"),
        ("calibrate --base edr --latency cluster/latency.out --out ./cluster/latency.out", "an input"),
        ("run ring.ron --figure traffic=a.svg --figure links=./a.svg", "another output"),
        ("tune bcast --ranks 4 --size 8 --out new/", "this is a folder"),
    ] {
        desk.assert_refused(line, words);
    }
    assert_eq!(desk.read("send_first.lua"), "-- mine");
}

#[test]
fn a_choice_of_algorithms_for_a_schedule_is_reported_once() {
    let desk = Desk::new();
    desk.succeed("export barrier --ranks 4 --out barrier.goal");
    desk.succeed("tune bcast --ranks 4 --size 8 --out rules.conf");
    for model in ["loggp", "flow"] {
        for choice in
            ["--algorithm ring", "--algorithm native", "--force bcast=linear", "--tuning rules.conf"]
        {
            let outcome = desk.json(&format!("run barrier.goal --model {model} {choice}"));
            assert_eq!(outcome["warnings"].as_array().unwrap().len(), 1, "{model} {choice}: {outcome}");
        }
    }
}

#[test]
fn settings_of_the_network_are_reported_on_one_node() {
    let warnings = |ranks_per_node: u32| {
        let network = "--model packet --topology Star --loggops L=900";
        let outcome =
            Desk::new().json(&format!("run barrier --ranks 4 --ranks-per-node {ranks_per_node} {network}"));
        outcome["warnings"].as_array().unwrap().len()
    };
    assert_eq!([4, 2].map(warnings), [3, 0]);
}

#[test]
fn every_output_replaces_its_own_kind_and_no_other() {
    let desk = Desk::new();
    desk.succeed("examples .");
    desk.succeed("sweep barrier --ranks 2,4 --out study");
    let commands = [
        ("calibrate --base edr --link-rate 200Gb/s --out", "ron"),
        ("topology show Star --ron", "ron"),
        ("topology show Star --dot", "dot"),
        ("export bcast --ranks 4 --size 8 --out", "goal"),
        ("tune bcast --ranks 4 --size 8 --out", "conf"),
        ("tune bcast --library mpich-4.0 --ranks 4 --size 8 --out", "json"),
        ("run barrier --ranks 4 --trace", "json"),
        ("run barrier --ranks 4 --report", "html"),
        ("merge study --report", "html"),
        ("plot study --out", "svg"),
        ("plot study --out", "png"),
        ("plot study --size slide --out", "png"),
        ("plot study --out", "pdf"),
    ];
    let (experiment, manifest) = (desk.read("ready/epochs.ron"), desk.read("study/manifest.json"));
    let own_rules =
        ["1\n2\n1\n1\n1\n0 4 0 0\n", r#"{"collective=bcast": {"algorithm=MPIR_Bcast_intra_binomial": {}}}"#];
    let others = [
        &experiment,
        &manifest,
        own_rules[0],
        own_rules[1],
        "# notes\n",
        "0 8 16\n",
        "%PDF-1.5\n",
        "<svg />",
        "<!DOCTYPE html>\n",
    ];
    for (number, (command, extension)) in commands.into_iter().enumerate() {
        let name = format!("{number}.{extension}");
        let line = format!("{command} {name}");
        desk.succeed(&line);
        desk.succeed(&line);
        for other in others {
            desk.write(&name, other);
            desk.assert_refused(&line, "this file exists and is no");
            assert_eq!(desk.read(&name), other);
        }
    }
    desk.write("study/scaling.svg", "<svg />");
    desk.assert_refused("merge study", "scaling.svg: this file exists");
}

#[test]
fn two_values_for_one_thing_are_refused() {
    let desk = Desk::new();
    desk.write(
        "force.ron",
        r#"(workload: "barrier", ranks: 4, force: {"bcast": "linear", "bcast": "binomial"})"#,
    );
    desk.write("params.ron", r#"(workload: "barrier", ranks: 4, params: {"n": "1", "n": "2"})"#);
    desk.write("vary.ron", r#"(scenario: (workload: "barrier"), vary: {"ranks": "2,4", "ranks": "8"})"#);
    desk.write("hosts", "a slots=2 slots=4\n");
    desk.write("times.csv", "bytes,time_us,time_us\n8,1,2\n");
    desk.write("old/manifest.json", r#"{"runs": 1, "runs": 2}"#);
    for line in [
        "run bcast --ranks 8 --size 8 --force bcast=linear --force bcast=binomial",
        "run barrier --ranks 8 --param n=1 --param n=2",
        "run barrier --ranks 8 --loggops L=1,o=2,L=2",
        "run bcast --ranks 8 --size 8 --algorithm 'openmpi:chain(fanout: 2, fanout: 4)'",
        "run barrier --ranks 2 --hostfile hosts",
        "validate times.csv --fabric edr",
        "run force.ron",
        "run params.ron",
        "sweep vary.ron --dry-run",
        "sweep barrier --vary ranks=2,4 --vary ranks=8 --dry-run",
        "sweep barrier --ranks 2 --vary ranks=8 --dry-run",
        "sweep barrier --ranks 2 --param n=1 --vary param.n=2,3 --dry-run",
        "merge old",
    ] {
        desk.assert_refused(line, "is given twice");
    }
    desk.assert_refused(
        "run bcast --ranks 8 --size 8 --algorithm linear --force bcast=binomial",
        "both give",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_outgrows_its_address_space_ends_with_a_verdict() {
    let desk = Desk::new();
    desk.write("big.lua", "local text = string.rep('x', 240 << 20)");
    let capped = |line: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            &format!("ulimit -v 400000 && exec \"$0\" {line} --threads 2"),
            env!("CARGO_BIN_EXE_collsim"),
        ]);
        shell.current_dir(desk.path("")).output().unwrap().status.code()
    };
    let alltoall = "alltoall --ranks-per-node 32 --size 64KiB --algorithm linear";
    assert_eq!(capped(&format!("run {alltoall} --ranks 4096")), Some(6));
    assert_eq!(capped("run big.lua --ranks 2"), Some(6));
    assert_eq!(capped("run barrier --ranks 4000000"), Some(2));
    assert_eq!(capped(&format!("sweep {alltoall} --ranks 64,2048,4096 --out study")), Some(0));
    let results = collsim_experiments::results::Results::read(&desk.path("study")).unwrap();
    assert_eq!(
        results.rows().map(|row| row.text("cause")).collect::<Vec<_>>(),
        ["", "host_memory", "host_memory"]
    );
}
