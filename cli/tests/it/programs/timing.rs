//! The times that a program sees, held against physical bounds.

use super::{Desk, printed};

/// The numbers that `body` prints, one on a line.
fn numbers(body: &str, options: &str) -> Vec<f64> {
    let outcome = Desk::with_program(body).json(&format!("run t.c {options}"));
    printed(&outcome).iter().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn tests_between_computations_hide_no_copy_within_a_node() {
    let in_mpi = numbers(
        r#"int n = 1 << 22, done; char *out = calloc(n, 1), *in = calloc(n, 1); MPI_Request r[2];
           for (int way = 0; way < 4; way++) {
               MPI_Barrier(W); double time = MPI_Wtime();
               MPI_Isend(out, n, MPI_BYTE, (rank + 1) % size, 0, W, r);
               if (way == 3) usleep(50000);
               MPI_Irecv(in, n, MPI_BYTE, (rank + size - 1) % size, 0, W, r + 1);
               if (way < 3) usleep(50000);
               if (way == 2) MPI_Testall(2, r, &done, MPI_STATUSES_IGNORE);
               usleep(50000); MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
               if (!rank && way) printf("%f\n", MPI_Wtime() - time - 0.1);
           }"#,
        "--ranks 16 --ranks-per-node 16",
    );
    assert!(in_mpi.iter().all(|time| (0.8..1.25).contains(&(time / in_mpi[0]))), "{in_mpi:?}");
}

#[test]
fn a_flag_in_a_shared_window_takes_the_latency_of_the_node() {
    let hop = numbers(
        r#"volatile int *flag; MPI_Win w; MPI_Win_allocate_shared(rank ? 0 : 4, 4, MPI_INFO_NULL, W, &flag, &w);
           MPI_Aint bytes; int unit; MPI_Win_shared_query(w, 0, &bytes, &unit, &flag);
           MPI_Win_lock_all(MPI_MODE_NOCHECK, w); MPI_Barrier(W); double time = MPI_Wtime();
           for (int turn = rank; turn < 200; turn += 2) { while (*flag != turn) MPI_Win_sync(w); ++*flag; MPI_Win_sync(w); }
           if (rank) printf("%f\n", (MPI_Wtime() - time) / 200 * 1e9);
           MPI_Win_unlock_all(w); MPI_Win_free(&w);"#,
        "--ranks 2 --ranks-per-node 2",
    );
    assert!((195.0..300.0).contains(&hop[0]), "{hop:?}");
}

#[test]
fn only_accumulates_on_one_location_take_turns() {
    let round = |count: u32, offset: &str, options: &str| {
        let body = format!(
            r#"int n = {count}; double *base, *zeros = calloc(n, 8); MPI_Win w;
               MPI_Win_allocate(8 * n * size, 8, MPI_INFO_NULL, W, &base, &w); MPI_Win_fence(0, w); double time = MPI_Wtime();
               for (int i = 0; i < 10; i++) MPI_Accumulate(zeros, n, MPI_DOUBLE, 0, {offset}, n, MPI_DOUBLE, MPI_SUM, w);
               MPI_Win_fence(0, w); if (!rank) printf("%f\n", (MPI_Wtime() - time) * 1e5); MPI_Win_free(&w);"#
        );
        numbers(&body, options)[0]
    };
    // In µs: 400 ns for each atomic from another node, and 64 KiB at 19 GB/s for each vector.
    assert!(round(1, "0", "--ranks 33") > 32.0 * 0.4 && round(1, "rank", "--ranks 33") < 32.0 * 0.2);
    assert!(round(8192, "0", "--ranks 32 --ranks-per-node 32") > 32.0 * 3.4);
}

#[test]
fn the_sleep_of_a_thread_counts_only_if_the_main_one_waits_for_it() {
    for (meanwhile, time) in [("", "0.2"), ("while (!is_done);", "0.0")] {
        let desk = Desk::new();
        let program = "#include <mpi.h>\n#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>
            _Atomic int is_done; void *work(void *none) { usleep(200000); is_done = 1; MPI_Barrier(MPI_COMM_WORLD); return none; }
            int main() { int level; pthread_t thread; MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &level);
                pthread_create(&thread, 0, work, 0); MEANWHILE pthread_join(thread, 0); printf(\"%.1f\", MPI_Wtime()); MPI_Finalize(); }";
        desk.write("t.c", program.replace("MEANWHILE", meanwhile));
        assert_eq!(printed(&desk.json("run t.c --ranks 2")), [time; 2]);
    }
}

#[test]
fn work_after_a_nonblocking_collective_hides_none_of_its_copies() {
    for options in ["--ranks 4", "--ranks 4 --ranks-per-node 4"] {
        let times = numbers(
            r#"int n = 1 << 20; double *x = calloc(n, 8), *y = calloc(n, 8); MPI_Request r;
               for (int work = 0; work < 3; work++) {
                   MPI_Barrier(W); double time = MPI_Wtime();
                   MPI_Iallreduce(x, y, n, MPI_DOUBLE, MPI_SUM, W, &r);
                   if (work == 2) usleep(1000);
                   MPI_Wait(&r, MPI_STATUS_IGNORE); MPI_Barrier(W);
                   if (!rank && work) printf("%f\n", (MPI_Wtime() - time) * 1e6);
               }"#,
            options,
        );
        assert!(times[1] > times[0] + 900.0, "{options}: {times:?}");
    }
}

#[test]
fn polling_a_collective_is_no_faster_than_waiting_for_it() {
    let times = numbers(
        r#"int n = 1 << 15; double *x = calloc(n, 8), *y = calloc(n, 8); MPI_Request r;
           for (int way = 0; way < 3; way++) {
               MPI_Barrier(W); double time = MPI_Wtime(); MPI_Iscan(x, y, n, MPI_DOUBLE, MPI_SUM, W, &r);
               for (int done = way < 2; !done;) MPI_Test(&r, &done, MPI_STATUS_IGNORE);
               MPI_Wait(&r, MPI_STATUS_IGNORE);
               if (rank == size - 1 && way) printf("%f\n", MPI_Wtime() - time);
           }"#,
        "--ranks 8 --ranks-per-node 8",
    );
    assert!(times[1] > 0.98 * times[0], "{times:?}");
}

/// What rank 0 prints in an epoch on 8 MiB of each rank, with as many at `x`.
fn in_an_epoch(steps: &str, options: &str) -> Vec<f64> {
    let body = format!(
        r#"int n = 1 << 23, i; char *base, *x = calloc(n + 8, 1); MPI_Win w; MPI_Request r[2];
           MPI_Win_allocate(n, 1, MPI_INFO_NULL, W, &base, &w); MPI_Win_lock_all(0, w); MPI_Barrier(W); double time = MPI_Wtime();
           if (!rank) {{ {steps} }}
           MPI_Barrier(W); MPI_Win_unlock_all(w); MPI_Win_free(&w);"#
    );
    numbers(&body, &format!("--strict {options}"))
}

#[test]
fn the_request_of_a_get_ends_when_its_data_is_in() {
    let steps = r#"MPI_Rget(x, n, MPI_CHAR, 1, 0, n, MPI_CHAR, w, r); MPI_Rget(x + n, 8, MPI_CHAR, 2, 0, 8, MPI_CHAR, w, r + 1);
        MPI_Test(r, &i, MPI_STATUS_IGNORE); printf("%d\n", i); MPI_Waitany(2, r, &i, MPI_STATUS_IGNORE); printf("%d\n", i);
        MPI_Win_flush(1, w); MPI_Put(x, 8, MPI_CHAR, 1, 0, 8, MPI_CHAR, w); MPI_Win_flush(1, w); MPI_Wait(r, MPI_STATUS_IGNORE);"#;
    assert_eq!(in_an_epoch(steps, "--ranks 3"), [0.0, 1.0]);
}

#[test]
fn fetching_makes_an_accumulate_no_faster_and_a_put_over_tcp_fills_the_link() {
    let time = |steps: &str, options| {
        in_an_epoch(&format!(r#"{steps} MPI_Win_flush(1, w); printf("%.9f", MPI_Wtime() - time);"#), options)
            [0]
    };
    let plain = time(
        "for (i = 0; i < 32; i++) MPI_Accumulate(x, 4, MPI_INT, 1, 0, 4, MPI_INT, MPI_SUM, w);",
        "--ranks 2",
    );
    let fetching = "for (i = 1; i < 33; i++) MPI_Get_accumulate(x, 4, MPI_INT, x + 16 * i, 4, MPI_INT, 1, 0, 4, MPI_INT, MPI_SUM, w);";
    assert!(time(fetching, "--ranks 2") >= plain);
    let wire = f64::from(1 << 23) / 1.25e9;
    for call in ["MPI_Put", "MPI_Get"] {
        let share =
            wire / time(&format!("{call}(x, n, MPI_CHAR, 1, 0, n, MPI_CHAR, w);"), "--ranks 2 --fabric tcp");
        assert!((0.9..1.0).contains(&share), "{call} {share}");
    }
}
