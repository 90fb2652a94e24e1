//! A new algorithm on its way through `verify`, `compare`, `sweep` and `explain`.

use serde_json::Value;

use super::Desk;

const RADIX: &str = "examples/radix_allreduce.lua";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.succeed("examples");
    desk
}

fn sum(times: &Value) -> f64 {
    times.as_object().unwrap().values().map(|time| time.as_f64().unwrap()).sum()
}

#[test]
fn every_kind_of_workload_has_a_path_that_adds_up() {
    let desk = desk();
    desk.succeed("export allreduce --ranks 6 --size 256KiB --out schedule.goal");
    for workload in [
        "allreduce --ranks 12 --ranks-per-node 4 --size 64KiB --iterations 2",
        "examples/halo_exchange.lua --ranks 9 --size 64KiB",
        "examples/shared_counter.lua --ranks 4",
        "examples/ring.c --ranks 4",
        "examples/trace.txt",
        "schedule.goal --model loggp",
        "schedule.goal --model flow",
    ] {
        let result = desk.json(&format!("run {workload} --detail path"));
        let parts = sum(&result["critical_path"]["by_cause_ns"]);
        assert!((parts - result["time_ns"]["max"].as_f64().unwrap()).abs() < 1e-4, "{workload}");
    }
}

#[test]
fn verify_gives_a_command_that_fails_in_the_same_way() {
    let desk = desk();
    assert!(desk.succeed(&format!("verify '{RADIX}(radix: 3)' --max-ranks 9")).contains("not a power of 3"));
    let larger = desk.succeed("verify bcast --algorithm binomial --max-ranks 2 --size 1MiB");
    assert!(larger.contains("calls of up to 1 MiB"), "{larger}");
    let (radix, ring) = (desk.read(RADIX), desk.read("examples/ring_allgather.lua"));
    let only_one_a_node = "function run(call)\n if mpi.node() ~= rank then return end";
    let turned_to_the_root = "collectives = 'reduce' function run(call)
        if rank ~= call.root then return mpi.send(call.root, call.send) end
        local other = mpi.scratch(call.bytes) mpi.copy(call.send, call.recv)
        for step = 1, size - 1 do mpi.recv((rank + step) % size, other) mpi.reduce_after(other, call.recv) end end";
    let consecutive = "function run(call)\n if rank > 0 and mpi.node() < mpi.node(rank - 1) then return end";
    let gives_up = |when: &str| {
        ring.replace("function run(call)", &format!("function run(call)\n if {when} then mpi.abort() end"))
    };
    for (broken, status, setting) in [
        (gives_up("call.bytes % 2 == 1"), 4, "--size 1"),
        (gives_up("call.bytes == 0 and mpi.node() ~= rank"), 4, "--ranks-per-node 3"),
        (gives_up("call.bytes > 4096 and mpi.node() ~= rank"), 4, "--ranks-per-node 3"),
        (gives_up("call.bytes > 4096 and call.in_place"), 4, "--in-place"),
        (turned_to_the_root.into(), 5, "--root 1"),
        (ring.replace("function run(call)", consecutive), 3, "--placement cyclic"),
        (radix.replace("requires = { \"commutative\" }", ""), 5, "--commutative=false"),
        (radix.replace("local rest = size", "local rest = size > 3 and size.odd or size"), 4, "--ranks 4"),
        (ring.replace("function run(call)", only_one_a_node), 3, "--ranks-per-node 3"),
        (
            ring.replace(
                "mpi.sendrecv(right, call.recv:block(outgoing), ",
                "mpi.send(right, call.recv:block(outgoing)) mpi.recv(",
            ),
            3,
            "--ranks 2",
        ),
    ] {
        desk.write("broken.lua", broken);
        let output = desk.run("verify broken.lua --max-ranks 5");
        let text = String::from_utf8_lossy(&output.stdout);
        let again = text.lines().find_map(|line| line.split_once("collsim ")).unwrap().1;
        assert!(output.status.code() == Some(status) && again.contains(setting), "{text}");
        assert_eq!(desk.run(again).status.code(), Some(status), "{again}");
    }
    desk.assert_refused(&format!("verify {RADIX} --ranks 5,6"), "declined every call");
}

#[test]
fn parameters_are_varied_and_checked() {
    let desk = desk();
    let call = format!("allreduce --ranks 8 --size 4KiB --algorithm '{RADIX}");
    let point = &desk.json(&format!("compare {call}(radix: [2..8])'"))["points"][0];
    let messages = |radix: u32| {
        let is_it = |run: &&Value| run["algorithm"] == format!("{RADIX}(radix: {radix})");
        point["algorithms"].as_array().unwrap().iter().find(is_it).unwrap()["messages"].as_u64()
    };
    assert_eq!([2, 8].map(messages), [Some(8 * 2 * 3), Some(8 * 2 * 7)]);
    assert!(point["refused"][0]["reason"].as_str().unwrap().contains("not a power of 4"));
    desk.succeed(&format!("sweep {call}(radix: [2, 8])' --out study"));
    assert!(
        desk.read("study/results.csv").contains("(radix: 8)")
            && desk.read("study/manifest.json").contains(RADIX)
    );
    for (arguments, words) in [
        ("radx: 2", "radix"),
        ("radix: many", "whole number"),
        ("radix: 1", "2 or more"),
        ("radix: [2]", "list"),
    ] {
        desk.assert_refused(&format!("run {call}({arguments})'"), words);
    }
}

#[test]
fn explain_takes_algorithms_scenarios_or_a_change() {
    let desk = desk();
    let names = |line: &str| {
        let runs = desk.json(&format!("explain {line}"))["runs"].as_array().unwrap().clone();
        runs.iter().map(|run| run["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let call = "allreduce --ranks 16 --size 64KiB";
    let figures = "--figure steps.pdf --figure causes.svg --figure load=links.png";
    assert_eq!(names(&format!("{call} --algorithm {RADIX} {figures}")), ["radix_allreduce.lua", "native"]);
    assert!(
        desk.read("causes.svg").contains("lower bound")
            && desk.path("steps.pdf").exists()
            && desk.path("links.png").exists()
    );
    assert_eq!(names(&format!("{call} --fabric opa --against fabric=hdr")), ["fabric=opa", "fabric=hdr"]);
    desk.write("a.ron", "(workload: \"barrier\", ranks: 4)");
    desk.write("b.ron", "(workload: \"barrier\", ranks: 8, title: \"eight\")");
    assert_eq!(names("a.ron b.ron"), ["a.ron", "eight"]);
    desk.assert_refused(&format!("explain {call} --figure timeline.pdf"), "one run");
    let wrong =
        desk.run("explain allgather --ranks 4 --size 8 --algorithm examples/ring_allgather_off_by_one.lua");
    assert_eq!(wrong.status.code(), Some(5));
}
