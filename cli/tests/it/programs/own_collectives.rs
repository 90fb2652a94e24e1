//! A collective that a program writes itself takes about as long as the library's with the same messages.

use super::{Desk, printed};

/// The time of `own` over that of `library` in their second round, on one node whose cache is far smaller than `a` and `b`.
fn ratio(own: &str, library: &str, options: &str) -> f64 {
    let desk = Desk::with_program(&format!(
        "int n = 32768; double *a = calloc(size * n, 8), *b = calloc(size * n, 8), own, began;
         for (int round = 0; round < 2; round++) {{
           MPI_Barrier(W); began = MPI_Wtime(); {own} MPI_Barrier(W); own = MPI_Wtime() - began;
           began = MPI_Wtime(); {library} MPI_Barrier(W);
         }}
         if (!rank) printf(\"%f\", own / (MPI_Wtime() - began));"
    ));
    let node = "--ranks 16 --ranks-per-node 16 --node Node(cores:16,cache:8000000)";
    printed(&desk.json(&format!("run t.c {node} {options}")))[0].parse().unwrap()
}

#[test]
fn a_ring_through_a_large_array_misses_the_cache_as_the_library_does() {
    let own = "for (int step = 0; step < size - 1; step++) { MPI_Request r[2];
                 MPI_Irecv(a + (rank - step - 1 + size) % size * n, n, MPI_DOUBLE, (rank + size - 1) % size, 0, W, r);
                 MPI_Isend(a + (rank - step + size) % size * n, n, MPI_DOUBLE, (rank + 1) % size, 0, W, r + 1);
                 MPI_Waitall(2, r, MPI_STATUSES_IGNORE); }";
    let library = "MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, a, n, MPI_DOUBLE, W);";
    let ratio = ratio(own, library, "--force allgather=ring");
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
}

#[test]
fn a_local_reduction_takes_its_time_but_not_again_inside_an_operation() {
    let desk = Desk::with_program(
        r#"void add(void *from, void *into, int *n, MPI_Datatype *type) { MPI_Reduce_local(from, into, *n, *type, MPI_SUM); }
           static double a[12500], b[12500]; MPI_Op op; MPI_Op_create(add, 1, &op); a[0] = 2;
           double began = MPI_Wtime(); MPI_Reduce_local(a, b, 12500, MPI_DOUBLE, op); double took = MPI_Wtime() - began;
           MPI_Allreduce(a, b, 1, MPI_DOUBLE, op, W); MPI_Op_free(&op);
           printf("%.0f us, %.0f", took * 1e6, b[0]);"#,
    );
    let outcome = desk.json("run t.c --ranks 2 --node Node(reduce_rate:\"1GB/s\")");
    assert_eq!(printed(&outcome), ["100 us, 4"; 2]);
}

#[test]
fn a_buffer_that_goes_to_all_counts_once() {
    let desk = Desk::with_program(
        "static char a[1 << 20]; MPI_Request r[8];
         for (int to = 1; to < size && !rank; to++) MPI_Isend(a, sizeof a, MPI_CHAR, to, 0, W, r + to - 1);
         if (rank) MPI_Recv(a, sizeof a, MPI_CHAR, 0, 0, W, MPI_STATUS_IGNORE); else MPI_Waitall(size - 1, r, MPI_STATUSES_IGNORE);",
    );
    assert_eq!(desk.json("run t.c --ranks 8")["memory"]["by_cause"]["buffers"], 1 << 20);
}
