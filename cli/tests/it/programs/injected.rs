//! A mistake that a fault injects must end as it does when it is written into the program.

use super::{Desk, printed};

/// Makes `call` with the root, count and skipping rank that its three arguments give.
fn desk_with(call: &str) -> Desk {
    Desk::with_program(&format!(
        r#"int root = atoi(argv[1]), n = atoi(argv[2]), x[8], y[8]; MPI_Request r;
           for (int i = 0; i < 8; i++) {{ x[i] = 100 * rank + i + 1; y[i] = -1; }}
           if (rank != atoi(argv[3])) {{ {call} }}
           for (int i = 0; i < 8; i++) printf("%d: %d %d\n", rank, x[i], y[i]);"#
    ))
}

#[test]
fn a_collective_leaves_the_same_data_either_way() {
    let skip = (r#"SkipCall(ranks: "0-3")"#, "0 0 9");
    let count = (r#"WrongCount(ranks: "0-3", size: 4)"#, "0 1 9");
    let root = (r#"WrongRoot(ranks: "0-3", root: 1)"#, "1 2 9");
    let leaf_skips = (r#"SkipCall(ranks: "3")"#, "0 2 3");
    for (call, mistakes) in [
        ("MPI_Bcast(x, n, MPI_INT, root, W);", &[skip, count, root, leaf_skips][..]),
        (
            "MPI_Ireduce(x, y, n, MPI_INT, MPI_SUM, root, W, &r); MPI_Wait(&r, MPI_STATUS_IGNORE);",
            &[skip, count, root],
        ),
        ("MPI_Gather(x, n, MPI_INT, y, n, MPI_INT, root, W);", &[count, root]),
        ("MPI_Scatter(x, n, MPI_INT, y, n, MPI_INT, root, W);", &[count, root]),
        ("MPI_Alltoall(x, n, MPI_INT, y, n, MPI_INT, W);", &[skip, count]),
    ] {
        let desk = desk_with(call);
        let data = |options: String| {
            let outcome = desk.outcome(&format!("run t.c --ranks 4 {options}"));
            let mut lines: Vec<_> = printed(&outcome).iter().map(ToString::to_string).collect();
            lines.sort();
            (outcome["verdict"].clone(), lines)
        };
        for (fault, written) in mistakes {
            assert_eq!(
                data(format!("--fault '{fault}' -- 0 2 9")),
                data(format!("-- {written}")),
                "{call} {fault}"
            );
        }
    }
}

#[test]
fn a_count_that_is_too_large_truncates_at_the_receiver() {
    let bsend = "static char room[999]; MPI_Buffer_attach(room, 999);
        if (rank) MPI_Bsend(x, n, MPI_INT, 0, 0, W); else MPI_Recv(y, n, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);";
    for call in ["MPI_Allreduce(x, y, n, MPI_INT, MPI_SUM, W);", bsend] {
        let outcome = desk_with(call)
            .outcome(r#"run t.c --ranks 2 --fault 'WrongCount(ranks: "1", size: 32)' -- 0 2 9"#);
        assert!(
            outcome["error"]["class"] == "MPI_ERR_TRUNCATE" && outcome["error"]["rank"] == 0,
            "{outcome}"
        );
    }
}

#[test]
fn a_stale_message_is_the_first_cause_of_what_follows() {
    let desk = Desk::with_program(
        "for (int i = 1, got; i < 9; i++) { if (rank) MPI_Send(&i, 1, MPI_INT, 0, 0, W);
             else MPI_Recv(&got, 1, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);
             usleep(10); }",
    );
    let fault = r#"--ranks-per-node 2 --fault 'WeakMemory(probability: 0.5, at: "5us")'"#;
    let failures = (0..8).flat_map(|seed| {
        ["t.c", "allreduce --size 8 --iterations 20"]
            .map(|workload| desk.outcome(&format!("run {workload} --ranks 2 --seed {seed} {fault}")))
    });
    let failures: Vec<_> = failures.filter(|outcome| outcome["verdict"] != "completed").collect();
    assert!(
        failures.len() > 10 && failures.iter().all(|outcome| outcome["causes"][0]["kind"] == "weak_memory")
    );
}
