//! Tests the command's main job: running collectives and reporting their times and verdicts.

use std::process::Stdio;

use super::Desk;

fn longest(desk: &Desk, arguments: &str) -> f64 {
    desk.json(&format!("run {arguments}"))["time_ns"]["max"].as_f64().unwrap()
}

#[test]
fn a_large_ring_runs_near_the_link_rate_and_never_above() {
    for (fabric, bytes_a_ns, least) in [("edr", 12.5, 0.65), ("opa", 12.5, 0.65), ("tcp", 1.25, 0.45)] {
        let time = longest(
            &Desk::new(),
            &format!("allgatherv --ranks 8 --size 16MiB --algorithm ring --fabric {fabric}"),
        );
        let share = f64::from(7 << 24) / bytes_a_ns / time;
        assert!((least..=1.0).contains(&share), "{fabric} runs at {share} of its rate");
    }
}

#[test]
fn a_taper_slows_the_hypercube_under_flow_and_not_under_loggp() {
    let slowdown = |model: &str| {
        let exchange =
            format!("allgatherv --ranks 64 --size 1MiB --algorithm hypercube --model {model} --topology");
        let time = |uplinks| {
            longest(&Desk::new(), &format!("{exchange} 'FatTree(hosts_per_leaf: 16, uplinks: {uplinks})'"))
        };
        time(4) / time(16)
    };
    assert!((2.5..4.1).contains(&slowdown("flow")) && slowdown("loggp") == 1.0);
}

#[test]
fn the_summary_names_the_algorithm_its_fallback_and_idle_settings() {
    let text =
        Desk::new().succeed("run allgatherv --ranks 7 --size 4K --algorithm openmpi:neighbor --root 3");
    for words in [
        "allgatherv of 4 KiB on 7 ranks: completed in",
        "openmpi:ring; silently in place of openmpi:neighbor",
        "`root` has no effect",
    ] {
        assert!(text.contains(words), "{text}");
    }
    assert!(text.lines().count() <= 24 && !text.contains('\x1b'));
}

#[test]
fn the_exit_status_is_the_verdict() {
    let status = |more: &str| {
        Desk::new().run(&format!("run allgather --ranks 4 --size 8 --algorithm ring {more}")).status.code()
    };
    let options = [
        "--fault 'SkipCall(ranks: 2)'",
        "--node-memory 1KiB",
        "--fault 'CorruptMessage(from: 1)'",
        "--max-time 1us",
    ];
    assert_eq!(options.map(status), [3, 4, 5, 6].map(Some));
}

#[test]
fn iterations_time_and_count_one_call() {
    let desk = Desk::new();
    let [once, timed] = ["", "--iterations 5"].map(|more| {
        desk.json(&format!("run allgatherv --ranks 8 --size 8 --algorithm ring --detail traffic {more}"))
    });
    assert_eq!((&once["messages"], &once["traffic"]), (&timed["messages"], &timed["traffic"]));
    assert!(
        (timed["time_ns"]["max"].as_f64().unwrap() / once["time_ns"]["max"].as_f64().unwrap() - 1.0).abs()
            < 0.05
    );
}

#[test]
fn counts_come_from_a_list_a_file_or_a_distribution() {
    let desk = Desk::new();
    desk.write("study/counts.csv", "Counts of run 7\r\nrank;bytes\r\n0;0\r\n1;1 KiB\r\n\r\n2;24\r\n");
    desk.write(
        "study/run.ron",
        "(workload: \"allgatherv\", ranks: 9, counts: \"counts.csv\", algorithm: \"hypercube\")",
    );
    let bytes = |arguments: &str| desk.json(&format!("run {arguments} --ranks 3"))["bytes"].as_u64().unwrap();
    assert_eq!(["study/run.ron", "study/run.ron --counts 0,1K,24"].map(bytes), [2 * 1048; 2]);
    assert_eq!(bytes("study/run.ron --size 1100 --counts 'Zipf(exponent: 1.0)'"), 2 * (1800 + 900 + 600));
    assert_eq!(bytes("study/run.ron --size 8 --counts 'OneHeavy(rank: 1, size: 100)'"), 2 * 116);
    let drawn =
        |seed| bytes(&format!("study/run.ron --size 1KiB --counts 'LogNormal(sigma: 1.0)' --seed {seed}"));
    assert!(drawn(1) == drawn(1) && drawn(1) != drawn(2));
}

#[test]
fn a_reader_that_leaves_is_no_failure() {
    let desk = Desk::new();
    let mut command = desk.command("run alltoall --ranks 96 --size 8 --detail traffic");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn there_are_a_manual_page_and_completions() {
    let desk = Desk::new();
    assert!(
        desk.succeed("man").contains("COLLSIM LESSON RUN")
            && desk.succeed("completions bash").contains("--ranks-per-node")
    );
}

#[test]
fn traffic_gathered_by_blocks_draws_as_that_of_every_pair() {
    let desk = Desk::new();
    let run = "run allgather --ranks 300 --size 8 --algorithm bruck";
    assert!(desk.json(&format!("{run} --figure traffic=blocks.svg"))["traffic"].is_null());
    let pairs = desk.json(&format!("{run} --figure traffic=pairs.svg --detail traffic"));
    assert_eq!(pairs["traffic"].as_array().unwrap().len(), 300 * 9);
    assert_eq!(desk.read("blocks.svg"), desk.read("pairs.svg"));
}
