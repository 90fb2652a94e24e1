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
fn puts_through_a_large_array_miss_the_cache_too() {
    let own = "static MPI_Win w; if (!round) MPI_Win_create(b, size * n * 8, 8, MPI_INFO_NULL, W, &w); MPI_Win_fence(0, w);
               for (int to = 0; to < size; to++) MPI_Put(a + to * n, n, MPI_DOUBLE, (rank + to) % size, rank * n, n, MPI_DOUBLE, w);
               MPI_Win_fence(0, w);";
    let ratio = ratio(own, "MPI_Alltoall(a, n, MPI_DOUBLE, b, n, MPI_DOUBLE, W);", "");
    assert!((0.7..1.15).contains(&ratio), "{ratio}");
}

/// An exchange between neighbours of `sent`, a count and a datatype, into room for so many doubles.
fn exchange(sent: &str, room: &str) -> String {
    format!("MPI_Sendrecv(a, {sent}, rank ^ 1, 0, b, {room}, MPI_DOUBLE, rank ^ 1, 0, W, MPI_STATUS_IGNORE);")
}

#[test]
fn room_that_a_message_leaves_empty_costs_nothing() {
    let ratio = ratio(&exchange("n, MPI_DOUBLE", "size * n"), &exchange("n, MPI_DOUBLE", "n"), "");
    assert!((0.98..1.02).contains(&ratio), "{ratio}");
}

#[test]
fn a_receive_that_stays_open_slows_no_other_message() {
    let warm = exchange("n, MPI_DOUBLE", "n").repeat(20);
    let idle = format!(
        "for (int i = 1; i < size && !round; i++) MPI_Sendrecv(a + i * n, n, MPI_DOUBLE, rank, 0, b + i * n, n, MPI_DOUBLE, rank, 0, W, MPI_STATUS_IGNORE);
         static char note[2][2048]; MPI_Request r; MPI_Irecv(note[round], 2048, MPI_CHAR, 0, 7, W, &r);
         {warm} MPI_Cancel(&r); MPI_Wait(&r, MPI_STATUS_IGNORE);"
    );
    let ratio = ratio(&idle, &warm, "");
    assert!(ratio < 1.15, "{ratio}");
}

#[test]
fn a_datatype_with_gaps_is_packed() {
    let of_stride = |stride: u32| {
        let datatype =
            format!("MPI_Datatype t; MPI_Type_vector(n, 1, {stride}, MPI_DOUBLE, &t); MPI_Type_commit(&t);");
        ratio(&(datatype + &exchange("1, t", "n")), &exchange("n, MPI_DOUBLE", "n"), "")
    };
    let (dense, scattered) = (of_stride(1), of_stride(2));
    assert!((0.98..1.02).contains(&dense) && scattered > 1.2, "{dense} {scattered}");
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
