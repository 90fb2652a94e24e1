//! `compare` and `tune` take a program's calls, and tell them apart as the library does.

use serde_json::Value;

use super::{Desk, texts};

/// The points of the program's first collective.
fn points(desk: &Desk, job: &str) -> Vec<Value> {
    let comparison = desk.json(&format!("compare t.c {job}"));
    comparison["runs"][0]["collectives"][0]["points"].as_array().unwrap().clone()
}

#[test]
fn compare_and_tune_take_the_calls_that_a_program_makes() {
    let desk = Desk::with_program(
        "static double in[4096], out[4096]; MPI_Comm half; MPI_Comm_split(W, rank % 2, 0, &half);
         for (int i = 0; i < 3; i++) MPI_Allreduce(in, out, 4096, MPI_DOUBLE, MPI_SUM, half);
         MPI_Gatherv(in, 1, MPI_CHAR, out, (int[]){1,1,1,1,1,1,1,1}, (int[]){0,1,2,3,4,5,6,7}, MPI_CHAR, 0, W);",
    );
    let comparison = desk.json("compare t.c --ranks 8 --algorithm ring,recursive_doubling");
    let allreduce = &comparison["runs"][0]["collectives"][0];
    let point = &allreduce["points"][0];
    assert_eq!([&point["ranks"], &point["size_bytes"], &point["calls"]], [4, 32768, 6]);
    for replay in allreduce["replays"].as_array().unwrap() {
        let run = desk.json(&format!("run t.c --ranks 8 --force allreduce={}", replay["algorithm"]));
        assert_eq!(replay["time_ns"], run["time_ns"]["max"], "{replay}");
    }
    let tuning = desk.json("tune t.c --ranks 8 --out rules.conf");
    assert_eq!(texts(&tuning["collectives"], "collective"), ["allreduce"]);
    let tuned = desk.json("run t.c --ranks 8 --tuning rules.conf");
    assert_eq!(tuning["program"][0]["after_ns"], tuned["time_ns"]["max"]);
}

#[test]
fn one_odd_call_does_not_decide_the_rule_for_the_many_beside_it() {
    let desk = Desk::with_program(
        "static char out[1 << 20], in[1 << 20]; int counts[16], starts[16];
         for (int call = 0; call < 20; call++) {
           for (int i = 0, end = 0; i < size; end += counts[i++])
             starts[i] = end, counts[i] = call ? 6000 : i == 3 ? 100000 : 16;
           MPI_Allgatherv(out, counts[rank], MPI_BYTE, in, counts, starts, MPI_BYTE, W);
           MPI_Bcast(out, call ? 264000 : 520000, MPI_BYTE, 0, W);
         }",
    );
    let gain = &desk.json("tune t.c --ranks 16 --ranks-per-node 4 --out rules.conf")["program"][0];
    assert!(gain["before_ns"].as_f64().unwrap() > 1.3 * gain["after_ns"].as_f64().unwrap(), "{gain}");
}

#[test]
fn one_call_in_place_does_not_stand_for_the_others() {
    let desk = Desk::with_program(
        "static char out[4096], in[4096];
         for (int i = 0; i < 21; i++) MPI_Alltoall(i ? out : MPI_IN_PLACE, 64, MPI_BYTE, in, 64, MPI_BYTE, W);",
    );
    let calls: Vec<_> = points(&desk, "--ranks 8").iter().map(|point| point["calls"].clone()).collect();
    assert_eq!(calls, [20, 1]);
    let gain = &desk.json("tune t.c --ranks 32 --ranks-per-node 8 --out rules.conf")["program"][0];
    assert!(gain["before_ns"].as_f64().unwrap() > 2.0 * gain["after_ns"].as_f64().unwrap(), "{gain}");
}

#[test]
fn rows_and_columns_of_one_site_stay_apart_and_keep_the_classes_of_their_nodes() {
    let desk = Desk::with_program(
        "static double in[4096], out[4096]; MPI_Comm part[2];
         MPI_Comm_split(W, rank / 4, 0, part); MPI_Comm_split(W, rank % 4, 0, part + 1);
         for (int i = 0; i < 2; i++) MPI_Allreduce(in, out, 4096, MPI_DOUBLE, MPI_SUM, part[i]);",
    );
    let times = |nodes: &str| {
        let points =
            points(&desk, &format!("--ranks 16 --ranks-per-node 4 --placement 'n[1-4]' --node '{nodes}'"));
        Vec::from_iter(points.iter().map(|point| point["algorithms"][0]["time_ns"]["max"].as_f64().unwrap()))
    };
    let slow = times("Node(cores: 32, speed: 0.25)");
    assert_eq!(slow.len(), 2);
    assert_eq!(times(r#"[Node(cores: 32), Node(hosts: "n[1-4]", cores: 32, speed: 0.25)]"#), slow);
}

#[test]
fn an_alltoallv_has_the_mean_size_of_all_pairs() {
    let desk = Desk::with_program(
        "static char out[1 << 16], in[1 << 16]; int counts[4], starts[4];
         for (int i = 0; i < 4; i++) counts[i] = rank && i ? 16000 : 0, starts[i] = 16000 * i;
         MPI_Alltoallv(out, counts, starts, MPI_BYTE, in, counts, starts, MPI_BYTE, W);",
    );
    let [point] = &points(&desk, "--ranks 4")[..] else { panic!("there is one call") };
    assert_eq!([&point["size_bytes"], &point["calls"]], [9000, 1]);
}

#[test]
fn a_program_with_a_window_promises_no_gain_of_a_replay_without_it() {
    let desk = Desk::with_program(
        "int value = 0, sum; MPI_Win window; MPI_Win_create(&value, 4, 4, MPI_INFO_NULL, W, &window);
         MPI_Win_free(&window); MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, W);",
    );
    assert!(desk.succeed("compare t.c --ranks 4").contains("the program uses windows"));
}
