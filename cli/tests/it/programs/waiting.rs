//! Programs that wait in a loop of their own, or with a timeout of the C library.

use serde_json::Value;

use super::{Desk, printed};

#[test]
fn endless_polling_is_a_hang_even_if_its_polls_outlast_the_watchdog() {
    let desk =
        Desk::with_program("for (int found = rank; !found;) MPI_Iprobe(1, 0, W, &found, MPI_STATUS_IGNORE);");
    assert_eq!(desk.outcome("run t.c --ranks 2 --max-compute 500ms")["verdict"], "hang");
}

/// Rank 1 spins on a lock in the window of rank 0, which holds it and does `owner`.
fn spin_on_a_lock(owner: &str) -> Value {
    let desk = Desk::with_program(&format!(
        "int *lock, held = 1, unheld = 0, old; MPI_Win w;
         MPI_Win_allocate(4, 4, MPI_INFO_NULL, W, &lock, &w); *lock = held; MPI_Barrier(W); MPI_Win_lock_all(0, w);
         if (!rank) {{ {owner} }}
         else do {{ MPI_Fetch_and_op(&held, &old, MPI_INT, 0, 0, MPI_REPLACE, w); MPI_Win_flush(0, w); }} while (old);
         if (rank) printf(\"%.0f\", MPI_Wtime());
         MPI_Win_unlock_all(w); MPI_Win_free(&w);"
    ));
    desk.outcome("run t.c --ranks 2")
}

#[test]
fn a_spin_on_a_lock_that_is_never_released_is_a_hang() {
    let outcome = spin_on_a_lock("");
    assert_eq!(outcome["verdict"], "hang", "{outcome}");
    assert!(
        outcome["blocked"].to_string().contains("to change the 1 at offset 0 of rank 0's window"),
        "{outcome}"
    );
}

#[test]
fn a_long_spin_ends_when_the_lock_is_released() {
    let release = "MPI_Fetch_and_op(&unheld, &old, MPI_INT, 0, 0, MPI_REPLACE, w); MPI_Win_flush(0, w);";
    let outcome = spin_on_a_lock(&format!("sleep(3600); {release} sleep(3600);"));
    assert!(outcome["verdict"] == "completed" && printed(&outcome) == ["3600"], "{outcome}");
}

#[test]
fn a_long_search_hears_its_stop_message_when_it_is_sent() {
    let desk = Desk::with_program(
        r#"int told = 0, tried;
           for (tried = 0; tried < 1000000 && !told && (rank != 1 || tried < 900000); tried++)
             MPI_Iprobe(1, 0, W, &told, MPI_STATUS_IGNORE);
           if (rank == 1) for (int to = 0; to < size; to++) MPI_Send(0, 0, MPI_INT, to, 0, W);
           MPI_Recv(0, 0, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);
           printf("%d\n", tried / 10000);"#,
    );
    assert_eq!(printed(&desk.json("run t.c --ranks 4")), ["90"; 4]);
}

/// Rank 1 makes `round` until `seen` is set. Rank 0 does `writer`. The window is shared, and rank 1 has its `flag`.
fn wait_for_a_flag(round: &str, writer: &str) -> Value {
    let desk = Desk::with_program(&format!(
        "volatile int *flag; int seen = 0, one = 1, unit; MPI_Aint length; MPI_Win w;
         MPI_Win_allocate_shared(4 * rank, 4, MPI_INFO_NULL, W, &flag, &w); MPI_Win_shared_query(w, 1, &length, &unit, &flag);
         if (rank) {{ while (!seen) {{ {round} }} printf(\"%.0f\", MPI_Wtime()); }} else {{ {writer} }}
         MPI_Win_free(&w);"
    ));
    desk.outcome("run t.c --ranks 2 --ranks-per-node 2")
}

#[test]
fn a_loop_that_reads_a_window_ends_with_the_write_and_hangs_without_it() {
    let locked = |calls| format!("MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, w); {calls} MPI_Win_unlock(1, w);");
    let put = locked("MPI_Put(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, w);");
    for (round, write) in [
        ("MPI_Win_sync(w); seen = *flag;".into(), "*flag = 1;"),
        (locked("seen = *flag;"), &put),
        ("if (one) MPI_Win_lock_all(0, w); one = 0; MPI_Win_flush(0, w); if ((seen = *flag)) MPI_Win_unlock_all(w);".into(), "*flag = 1;"),
        (locked("MPI_Get(&seen, 1, MPI_INT, 1, 0, 1, MPI_INT, w);"), &put),
    ] {
        let outcome = wait_for_a_flag(&round, &format!("sleep(60); {write} sleep(3600);"));
        assert!(outcome["verdict"] == "completed" && printed(&outcome) == ["60"], "{round}\n{outcome}");
        let outcome = wait_for_a_flag(&round, "");
        let is_explained = outcome["blocked"].to_string().contains("to change the");
        assert!(outcome["verdict"] == "hang" && is_explained, "{round}\n{outcome}");
    }
}

#[test]
fn a_loop_that_reads_under_a_lock_never_sees_half_of_a_change() {
    let [lock, unlock] = ["MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, w);", "MPI_Win_unlock(1, w);"];
    let round = format!("{lock} seen = *flag; {unlock} if (seen == 1) abort();");
    let outcome =
        wait_for_a_flag(&round, &format!("sleep(2); {lock} *flag = 1; sleep(1); *flag = 2; {unlock}"));
    assert!(outcome["verdict"] == "completed" && printed(&outcome) == ["3"], "{outcome}");
}

#[test]
fn sleeps_beside_threads_and_children_behave_as_on_linux() {
    let desk = Desk::with_program(
        r#"pthread_t helper; pthread_create(&helper, 0, doze, 0); usleep(1000); usleep(1000);
           pthread_cancel(helper); pthread_join(helper, 0);
           pthread_create(&helper, 0, park, 0); for (int i = 0; i < 50; i++) sleep(1);
           struct timeval left = {0, 1000}; errno = EDOM; select(0, 0, 0, 0, &left);
           printf("%d %ld\n", errno == EDOM, left.tv_usec);
           sem_t never; sem_init(&never, 0, 0); sem_timedwait(&never, &(struct timespec){0, 1000000000});
           printf("%d\n", errno == EINVAL);
           signal(SIGCHLD, ignore); if (!fork()) usleep(100000), _exit(0);
           for (int i = 0; i < 2; i++) for (struct timespec time = {100, 0}; nanosleep(&time, &time););
           printf("%.0f\n", MPI_Wtime());"#,
    );
    let helpers = "#include <errno.h>\n#include <pthread.h>\n#include <semaphore.h>\n#include <signal.h>\n#include <time.h>
        void *doze(void *none) { for (;;) select(0, 0, 0, 0, &(struct timeval){0, 10000}); }
        void *park(void *none) { for (;;) pause(); }\nvoid ignore(int number) {}\nint main";
    desk.write("t.c", desk.read("t.c").replace("int main", helpers));
    assert_eq!(printed(&desk.json("run t.c --ranks 1 --max-compute 6s")), ["1 0", "1", "250"]);
}

#[test]
fn a_loop_that_counts_its_calls_on_a_window_makes_them_all() {
    let time = |counter: &str, rounds| {
        let round = format!(
            "static int *heap, global; if (!heap) heap = calloc(1, 4); MPI_Win_sync(w); seen = ++{counter} > {rounds};"
        );
        let outcome = wait_for_a_flag(&round, "");
        assert!(!outcome["machine"]["assumptions"].to_string().contains("not sent"), "{outcome}");
        outcome["time_ns"]["max"].as_f64().unwrap()
    };
    for counter in ["one", "global", "*heap"] {
        let [short, long] = [200, 20_100].map(|rounds| time(counter, rounds) - time(counter, 100));
        assert!((long / short - 200.0).abs() < 1e-6, "{counter}: {short} {long}");
    }
}

#[test]
fn a_loop_that_another_thread_ends_is_no_hang_and_meets_no_timeout() {
    let poll = "MPI_Iprobe(0, 0, W, &size, MPI_STATUS_IGNORE);";
    for (pause, round) in [(3_000_000, poll), (100_000, "usleep(10000); if (MPI_Wtime() > 60) abort();")] {
        let desk = Desk::with_program(&format!(
            "pthread_t helper; pthread_create(&helper, 0, work, 0); while (!done) {{ {round} }}"
        ));
        let helper = format!(
            "#include <pthread.h>\nvolatile int done; void *work(void *none) {{ usleep({pause}); done = 1; return none; }}\nint main"
        );
        desk.write("t.c", desk.read("t.c").replace("int main", &helper));
        desk.succeed("run t.c --ranks 1 --max-compute 59s");
    }
}

#[test]
fn the_request_of_a_put_ends_when_a_local_flush_would() {
    let desk = Desk::with_program(
        r#"static char out[1 << 22]; char *in; MPI_Win w; MPI_Request r;
           MPI_Win_allocate(sizeof out, 1, MPI_INFO_NULL, W, &in, &w); MPI_Win_lock_all(0, w);
           for (int has_request = 0; rank && has_request < 2; has_request++) {
             double start = MPI_Wtime();
             if (has_request) MPI_Rput(out, sizeof out, MPI_CHAR, 0, 0, sizeof out, MPI_CHAR, w, &r), MPI_Wait(&r, MPI_STATUS_IGNORE);
             else MPI_Put(out, sizeof out, MPI_CHAR, 0, 0, sizeof out, MPI_CHAR, w), MPI_Win_flush_local(0, w);
             printf("%.5f\n", MPI_Wtime() - start); MPI_Win_flush(0, w);
           }
           MPI_Win_unlock_all(w); MPI_Win_free(&w);"#,
    );
    let outcome = desk.json("run t.c --ranks 2");
    assert!(printed(&outcome)[0] == printed(&outcome)[1] && printed(&outcome)[0] > "0.0003", "{outcome}");
}

#[test]
fn a_timeout_is_reckoned_by_the_simulated_clock() {
    let desk = Desk::with_program(
        r#"sem_t done; pthread_t helper; struct timespec end; sem_init(&done, 0, 0);
           pthread_create(&helper, 0, post_soon, &done);
           clock_gettime(CLOCK_REALTIME, &end); end.tv_sec += 20;
           int result = sem_timedwait(&done, &end); printf("%d %.2f\n", result, MPI_Wtime());
           clock_gettime(CLOCK_REALTIME, &end); end.tv_nsec += 50000000;
           result = sem_timedwait(&done, &end); printf("%d %.2f\n", result, MPI_Wtime());
           select(0, 0, 0, 0, &(struct timeval){3600, 0}); printf("%.2f\n", MPI_Wtime());"#,
    );
    let helper = "#include <pthread.h>\n#include <semaphore.h>\n#include <time.h>
        void *post_soon(void *done) { usleep(50000); sem_post(done); return 0; }\nint main";
    desk.write("t.c", desk.read("t.c").replace("int main", helper));
    assert_eq!(printed(&desk.json("run t.c --ranks 1")), ["0 0.00", "-1 0.05", "3600.05"]);
}

#[test]
#[ignore = "needs mpi4py"]
fn python_has_threads_pools_and_timeouts() {
    let desk = Desk::new();
    desk.write(
        "t.py",
        "from mpi4py import MPI
import asyncio, concurrent.futures, multiprocessing, subprocess, threading
with concurrent.futures.ThreadPoolExecutor(2) as pool:
    print(sum(pool.map(lambda n: sum(range(n)), [300000] * 4)))
with multiprocessing.get_context('fork').Pool(2) as pool:
    print(pool.map(abs, [-1, 2]))
threading.Event().wait(0.1)
asyncio.run(asyncio.sleep(0.1))
print(round(MPI.Wtime(), 1))
subprocess.run(['sleep', '0.2'], timeout=60)",
    );
    assert_eq!(printed(&desk.json("run t.py --ranks 1")), ["179999400000", "[1, 2]", "0.2"]);
}

#[test]
fn a_program_s_clock_keeps_to_the_simulated_time_after_rounds_were_skipped() {
    let desk = Desk::with_program(
        "static char out[1 << 20], in[1 << 20]; MPI_Request q[64]; int n = 16384;
         for (int round = 0; round < 2; round++) {
           for (int i = 0; i < size; i++) MPI_Irecv(in + n * i, n, MPI_BYTE, (rank + size - i) % size, 0, W, q + i);
           for (int i = 0; i < size; i++) MPI_Isend(out + n * i, n, MPI_BYTE, (rank + i) % size, 0, W, q + size + i);
           for (int i = 0; i < 2 * size; i++) for (int done = 0; !done;) MPI_Test(q + i, &done, MPI_STATUS_IGNORE);
           MPI_Barrier(W);
         }
         printf(\"%.0f\", 1e9 * MPI_Wtime());",
    );
    let outcome = desk.outcome("run t.c --ranks 32 --ranks-per-node 16 --fabric tcp");
    let latest = printed(&outcome).iter().map(|time| time.parse().unwrap()).fold(0.0, f64::max);
    assert!((latest / outcome["end_ns"].as_f64().unwrap() - 1.0).abs() < 0.001, "{latest} ns");
}

#[test]
fn replacing_a_buffer_takes_longer_than_an_exchange_between_two() {
    let end = |call: &str| {
        let desk =
            Desk::with_program(&format!("static char a[1 << 20], b[1 << 20]; int peer = rank ^ 1; {call};"));
        desk.outcome("run t.c --ranks 16 --ranks-per-node 16")["end_ns"].as_f64().unwrap()
    };
    let plain = end(
        "MPI_Sendrecv(a, 1 << 20, MPI_BYTE, peer, 0, b, 1 << 20, MPI_BYTE, peer, 0, W, MPI_STATUS_IGNORE)",
    );
    assert!(
        end("MPI_Sendrecv_replace(a, 1 << 20, MPI_BYTE, peer, 0, peer, 0, W, MPI_STATUS_IGNORE)")
            > 1.2 * plain
    );
}

#[test]
fn an_endless_loop_of_gets_with_requests_is_stopped() {
    let desk = Desk::with_program(
        "int *flag, seen = 0; MPI_Win w; MPI_Request r; MPI_Win_allocate(4, 4, MPI_INFO_NULL, W, &flag, &w); *flag = 0;
         MPI_Barrier(W); MPI_Win_lock_all(0, w);
         while (!rank && !seen) { MPI_Rget(&seen, 1, MPI_INT, 1, 0, 1, MPI_INT, w, &r); MPI_Wait(&r, MPI_STATUS_IGNORE); }
         MPI_Barrier(W);",
    );
    assert_eq!(desk.outcome("run t.c --ranks 2 --max-compute 100ms")["verdict"], "budget_exceeded");
}
