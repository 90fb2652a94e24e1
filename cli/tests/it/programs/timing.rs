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
fn a_thread_calls_mpi_at_the_time_of_its_own_clock() {
    let desk = Desk::new();
    desk.write(
        "t.c",
        "#include <mpi.h>\n#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>
         void *work(void *none) { usleep(20000); MPI_Barrier(MPI_COMM_WORLD); return none; }
         int main() { int level; pthread_t thread; MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &level);
             pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); printf(\"%.2f\", MPI_Wtime()); MPI_Finalize(); }",
    );
    assert_eq!(printed(&desk.json("run t.c --ranks 2")), ["0.02", "0.02"]);
}
