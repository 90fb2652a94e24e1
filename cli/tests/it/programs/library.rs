//! The library in a rank's process: its ABI, its checks of arguments, and its warnings.

use std::{fs, process::Command};

use super::{Desk, FIRST_LINE, assert_cause, in_crate, printed};

const WINDOW: &str =
    "int a[4] = {0}, b[4] = {0}; MPI_Win w; MPI_Win_create(a, sizeof a, 4, MPI_INFO_NULL, W, &w);";

#[test]
fn a_program_finds_the_standard_kept_and_gets_no_warning() {
    for options in ["", "--ranks-per-node 3 --library mpich-4.0"] {
        let outcome =
            Desk::new().outcome(&format!("run {} --ranks 6 {options}", in_crate("tests/programs/library.c")));
        assert!(
            printed(&outcome) == ["all hold"] && outcome["warnings"] == serde_json::json!([]),
            "{outcome}"
        );
    }
}

#[test]
fn a_wrong_argument_gives_its_class_and_its_line() {
    let cases = [
        ("BUFFER", "MPI_Send(NULL, 1, MPI_INT, 0, 0, W);"),
        ("BUFFER", "MPI_Allreduce(b, b, 1, MPI_INT, MPI_SUM, W);"),
        ("BUFFER", "MPI_Bsend(b, 1, MPI_INT, 0, 0, W);"),
        ("COUNT", "MPI_Bcast(b, -1, MPI_INT, 0, W);"),
        ("TYPE", "MPI_Datatype t; MPI_Type_contiguous(2, MPI_INT, &t); MPI_Send(b, 1, t, 0, 0, W);"),
        ("TAG", "MPI_Send(b, 1, MPI_INT, 0, MPI_ANY_TAG, W);"),
        ("COMM", "MPI_Comm c, d; MPI_Comm_dup(W, &c); d = c; MPI_Comm_free(&c); MPI_Barrier(d);"),
        ("RANK", "MPI_Recv(b, 1, MPI_INT, size, 0, W, MPI_STATUS_IGNORE);"),
        ("ROOT", "MPI_Bcast(b, 1, MPI_INT, size, W);"),
        ("OP", "MPI_Allreduce(MPI_IN_PLACE, b, 1, MPI_FLOAT, MPI_BAND, W);"),
        (
            "REQUEST",
            "MPI_Request r, s; MPI_Ibarrier(W, &r); s = r; MPI_Waitall(2, (int[]){r, s}, MPI_STATUSES_IGNORE);",
        ),
        ("ARG", "MPI_Comm_rank(W, NULL);"),
        ("OTHER", "MPI_Init(NULL, NULL);"),
        ("RMA_SYNC", "MPI_Put(b, 1, MPI_INT, 0, 0, 1, MPI_INT, w); MPI_Barrier(W);"),
        (
            "RMA_RANGE",
            "MPI_Win_fence(0, w); MPI_Put(b, 2, MPI_INT, 0, 3, 2, MPI_INT, w); MPI_Win_fence(0, w);",
        ),
    ];
    for (class, call) in cases {
        let outcome = Desk::with_program(&format!("{WINDOW}\n{call}")).outcome("run t.c --ranks 2");
        let has_line = outcome.to_string().contains(&format!("t.c:{}", FIRST_LINE + 1));
        assert!(outcome["error"]["class"] == format!("MPI_ERR_{class}") && has_line, "{call}\n{outcome}");
    }
}

/// Declares structs in the array `s` and at `p`, and the datatype `t`, which has their second member at `offset`.
fn pair(offset: u32) -> String {
    format!(
        "struct pair {{ int i; double d; }} s[2] = {{0}}, *p = calloc(2, sizeof *p); MPI_Datatype t; \
         MPI_Type_create_struct(2, (int[]){{1, 1}}, (MPI_Aint[]){{0, {offset}}}, (MPI_Datatype[]){{MPI_INT, MPI_DOUBLE}}, &t); \
         MPI_Type_commit(&t);"
    )
}

#[test]
fn memory_that_is_used_as_declared_gets_no_warning() {
    let body = format!(
        "{} MPI_Bcast(s, 2, t, 0, W); MPI_Bcast(p, 2, t, 0, W); MPI_Type_free(&t); free(p);
         char raw[16] = {{0}}; MPI_Bcast(raw, 2, MPI_DOUBLE, 0, W);
         double *work = calloc(1, 8); work = realloc(work, 16); MPI_Bcast(work, 2, MPI_DOUBLE, 0, W);
         MPI_Bcast((int *)work, 4, MPI_INT, 0, W); free(work);
         MPI_Send(raw, 1, MPI_CHAR, MPI_PROC_NULL, 0, W);
         static int near[1], far[1]; int in[2], *ones = (int[]){{1, 1}}; MPI_Datatype types[] = {{MPI_INT, MPI_INT}};
         int *low = near < far ? near : far, apart = abs((char *)far - (char *)near);
         MPI_Alltoallw(low, ones, (int[]){{0, apart}}, types, in, ones, (int[]){{0, 4}}, types, W);
         {WINDOW} MPI_Win_lock_all(0, w); if (rank) a[0]++; MPI_Win_sync(w); MPI_Barrier(W);
         MPI_Get(b, 1, MPI_INT, 1, 0, 1, MPI_INT, w); MPI_Win_unlock_all(w); MPI_Win_free(&w);",
        pair(8)
    );
    Desk::with_program(&body).succeed("run t.c --ranks 2 --strict");
}

#[test]
fn a_buffer_in_a_function_that_has_returned_is_named() {
    let desk = Desk::with_program(
        "MPI_Request r; start(&r); MPI_Recv(&size, 1, MPI_INT, 0, 0, W, MPI_STATUS_IGNORE); MPI_Wait(&r, MPI_STATUS_IGNORE);",
    );
    let start = "__attribute__((noinline)) void start(MPI_Request *r) { int x = 0; MPI_Isend(&x, 1, MPI_INT, 0, 0, W, r); }";
    desk.write("t.c", desk.read("t.c").replace("int main", &format!("{start} int main")));
    assert_eq!(desk.json("run t.c --ranks 1")["warnings"][0]["kind"], "buffer_freed");
}

#[test]
fn exploring_finds_the_match_that_aborts_and_its_command_replays_it() {
    let desk = Desk::with_program(
        "MPI_Status s; if (rank == 2) sleep(1); if (rank) MPI_Send(&rank, 1, MPI_INT, 0, 0, W);
         if (!rank) for (int i = 1; i < 3; i++) { MPI_Recv(&size, 1, MPI_INT, MPI_ANY_SOURCE, 0, W, &s); if (size != i) abort(); }",
    );
    let found = desk.outcome("run t.c --ranks 3 --explore 2");
    assert_eq!(found["explore"]["replay"], "collsim --json run t.c --ranks 3 --matches 2", "{found}");
    assert_cause(&desk.outcome("run t.c --ranks 3 --matches 2"), "abort", "crash", 1);
    assert!(
        found["causes"][1]["text"].as_str().unwrap().contains(&format!("t.c:{}", FIRST_LINE + 1)),
        "{found}"
    );
}

#[test]
fn what_a_real_library_lets_pass_is_a_warning_with_its_line() {
    let (send, wait) = ("MPI_Send(b + 3, 1, MPI_INT, 1 - rank, 0, W);", "MPI_Wait(&r, MPI_STATUS_IGNORE);");
    let receive = "MPI_Irecv(b, 1, MPI_INT, 1 - rank, 0, W, &r);";
    let put = "MPI_Win_fence(0, w); MPI_Put(b, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, w);";
    let cases = [
        ("buffer_changed", format!("{receive}\nb[0] = 9; {send} {wait}")),
        ("buffer_changed", format!("{put}\nb[0] = 9; MPI_Win_fence(0, w);")),
        ("buffer_overlap", format!("{receive} MPI_Send(b, 1, MPI_INT, 1 - rank, 0, W);\n{wait}")),
        ("rma_conflict", format!("{put} a[0] = 9; MPI_Win_fence(0, w);")),
        ("rma_conflict", "MPI_Win_lock_all(0, w); if (rank) a[0]++; else MPI_Get(b, 1, MPI_INT, 1, 0, 1, MPI_INT, w); MPI_Win_unlock_all(w);".into()),
        ("buffer_freed", format!("int *p = malloc(4); MPI_Isend(p, 1, MPI_INT, rank, 0, W, &r);\nfree(p); {}", "MPI_Recv(b, 1, MPI_INT, rank, 0, W, MPI_STATUS_IGNORE); MPI_Wait(&r, MPI_STATUS_IGNORE);")),
        ("buffer_freed", "MPI_Win v; int *p = malloc(4); MPI_Win_create(p, 4, 4, MPI_INFO_NULL, W, &v);\nfree(p); MPI_Win_fence(0, v); MPI_Get(b, 1, MPI_INT, rank, 0, 1, MPI_INT, v); MPI_Win_fence(0, v); MPI_Win_free(&v);".into()),
        ("buffer_overrun", "MPI_Bcast(calloc(3, 4), 4, MPI_INT, 0, W);".into()),
        ("buffer_overrun", "MPI_Scatterv(calloc(3, 4), (int[]){2, 2}, (int[]){0, 2}, MPI_INT, b, 2, MPI_INT, 0, W);".into()),
        ("buffer_overrun", "int *n = (int[]){2, 2}, *at = (int[]){0, 2}; MPI_Alltoallv(b, n, at, MPI_INT, calloc(3, 4), n, at, MPI_INT, W);".into()),
        ("buffer_overrun", "MPI_Comm c; MPI_Cart_create(W, 1, &size, &size, 0, &c); MPI_Neighbor_allgather(b, 2, MPI_INT, calloc(3, 4), 2, MPI_INT, c); MPI_Comm_free(&c);".into()),
        ("buffer_overrun", "MPI_Win v; MPI_Win_create(calloc(3, 4), 16, 4, MPI_INFO_NULL, W, &v); MPI_Win_free(&v);".into()),
        ("invalid_argument", "MPI_Sendrecv(b, 1, MPI_INT, rank - 1, 0, b + 1, 1, MPI_INT, rank ? -1 : 1, 0, W, MPI_STATUS_IGNORE);".into()),
        ("buffer_freed", "int *p = malloc(64); MPI_Send_init(p, 1, MPI_INT, MPI_PROC_NULL, 0, W, &r);\nfree(p); MPI_Start(&r); MPI_Wait(&r, MPI_STATUS_IGNORE); MPI_Request_free(&r);".into()),
        ("type_mismatch", "static double *p; MPI_Bcast(&p, 1, MPI_DOUBLE, 0, W);".into()),
        ("type_mismatch", "float *p = calloc(3, 4); MPI_Bcast(p, 3, MPI_INT, 0, W); free(p);".into()),
        ("type_mismatch", format!("{} MPI_Bcast(s, 1, t, 0, W); MPI_Type_free(&t);", pair(4))),
        ("type_mismatch", format!("{} MPI_Bcast(p, 1, t, 0, W); MPI_Type_free(&t); free(p);", pair(4))),
        ("buffer_overlap", "MPI_Datatype t; MPI_Type_indexed(2, (int[]){2, 2}, (int[]){0, 1}, MPI_INT, &t); MPI_Type_commit(&t); MPI_Bcast(b, 1, t, 0, W); MPI_Type_free(&t);".into()),
        ("leaked_handle", "MPI_Comm c; MPI_Comm_dup(W, &c);".into()),
        ("invalid_argument", "MPI_Comm c; MPI_Comm_split(W, -5, 0, &c); MPI_Comm_free(&c);".into()),
    ];
    for (kind, calls) in cases {
        let program = format!("{WINDOW} MPI_Request r;\n{calls}\nMPI_Win_free(&w);");
        let outcome = Desk::with_program(&program).outcome("run t.c --ranks 2");
        let warning = &outcome["warnings"][0];
        let has_line = warning.to_string().contains(&format!("t.c:{}", FIRST_LINE + 1));
        assert!(
            outcome["verdict"] == "completed" && warning["kind"] == kind && has_line,
            "{calls}\n{outcome}"
        );
    }
}

#[test]
fn a_put_reaches_a_rank_that_has_not_yet_returned_from_making_the_window() {
    let desk = Desk::with_program(&format!(
        "{WINDOW} int left = (rank + size - 1) % size; MPI_Win_lock(MPI_LOCK_EXCLUSIVE, left, 0, w);
         MPI_Put(&size, 1, MPI_INT, left, 2, 1, MPI_INT, w); MPI_Win_unlock(left, w); MPI_Win_free(&w);
         printf(\"%d\", a[2]);"
    ));
    for options in ["--ranks-per-node 2", "--fabric tcp"] {
        assert_eq!(printed(&desk.json(&format!("run t.c --ranks 3 {options}"))), ["3"; 3], "{options}");
    }
}

#[test]
fn calls_through_one_wrapper_keep_their_own_lines() {
    let desk = Desk::with_program("meet(W);\nmeet(W);\nif (rank == 0) meet(W);");
    let source = fs::read_to_string(desk.path("t.c")).unwrap();
    let wrapper =
        "__attribute__((noinline)) void meet(MPI_Comm comm) { MPI_Barrier(comm); fflush(stdout); } int main";
    desk.write("t.c", source.replace("int main", wrapper));
    let outcome = desk.outcome("run t.c --ranks 2");
    let names = |line| outcome["causes"].to_string().contains(&format!("t.c:{}", FIRST_LINE + line));
    assert!(outcome["verdict"] == "hang" && names(2) && !names(0), "{outcome}");
}

#[test]
fn a_stack_overflow_and_a_bad_buffer_are_crashes_with_a_line() {
    for call in
        ["volatile char deep[1L << 30 + rank]; deep[0] = 1;", "MPI_Send((void *)64, 1, MPI_INT, 0, 0, W);"]
    {
        assert_cause(&Desk::with_program(call).outcome("run t.c --ranks 1"), "abort", "crash", 0);
    }
}

fn header() -> String {
    fs::read_to_string(in_crate("../models/programs/libmpi/include/mpi.h")).unwrap()
}

/// A program that prints the value of each constant of `mpi.h`.
fn census() -> String {
    let header = header();
    let constants = header.lines().filter_map(|line| line.strip_prefix("#define MPI_")?.split_once(' '));
    let constants = constants.filter(|(name, _)| !name.contains('(') && !name.ends_with("DUP_FN"));
    let values: String =
        constants.map(|(name, _)| format!("printf(\"{name} %ld\\n\", (long)MPI_{name});\n")).collect();
    format!("printf(\"%zu\\n\", sizeof(MPI_Status));\n{values}")
}

#[test]
fn the_library_has_every_function_of_its_header() {
    let header = header();
    let functions = header.lines().filter(|line| line.starts_with("COLLSIM_FUNCTION"));
    let names = functions.filter_map(|line| line.split(", ").nth(1));
    let addresses: String = names.map(|name| format!("{name}, P{name},\n")).collect();
    let program = format!("void *volatile all[] = {{{addresses}}}; {}", census());
    let outcome = Desk::with_program(&program).outcome("run t.c --ranks 1");
    assert!(outcome["verdict"] == "completed" && printed(&outcome).len() > 250, "{outcome}");
}

#[test]
#[ignore = "needs MPICH"]
fn the_header_has_the_values_of_mpich() {
    let desk = Desk::with_program(&census());
    let built = Command::new("mpicc.mpich")
        .arg("-w")
        .arg(desk.path("t.c"))
        .arg("-o")
        .arg(desk.path("theirs"))
        .status();
    assert!(built.unwrap().success());
    let [ours, theirs] = ["t.c", "./theirs"].map(|program| desk.outcome(&format!("run {program} --ranks 1")));
    assert_eq!(printed(&ours), printed(&theirs));
}

#[test]
fn a_rank_that_garbles_its_channel_gets_a_verdict() {
    let desk = Desk::new();
    desk.succeed(&format!("cc {} -o garbled", in_crate("tests/programs/garbled.c")));
    let status =
        |seed| desk.run(&format!("run ./garbled --ranks 3 --max-compute 1s -- {seed}")).status.code();
    let statuses: Vec<_> = (0..60).map(status).collect();
    assert!(statuses.iter().all(|status| matches!(status, Some(0 | 3..=6))), "{statuses:?}");
    assert!(statuses.contains(&Some(4)) && statuses.contains(&Some(0)));
}

#[test]
fn faults_change_the_real_bytes_of_sends_and_puts() {
    let send = r#"int a[4] = {1, 2, 3, 4}, got[4] = {0};
        if (rank) MPI_Send(a, 4, MPI_INT, 0, 0, W); else MPI_Recv(got, 4, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE), printf("%d %d", got[1], got[2]);"#;
    let with_size = |size| {
        Desk::with_program(send)
            .outcome(&format!("run t.c --ranks 2 --fault WrongCount(ranks:1,size:{size})"))
    };
    assert_eq!(printed(&with_size(8)), ["2 0"]);
    assert_eq!(with_size(64)["error"]["class"], "MPI_ERR_TRUNCATE");
    let put = r#"int own = 0, six = 6; MPI_Win w; MPI_Win_create(&own, 4, 4, MPI_INFO_NULL, W, &w); MPI_Win_fence(0, w);
        if (rank) MPI_Put(&six, 1, MPI_INT, 0, 0, 1, MPI_INT, w);
        MPI_Win_fence(0, w); if (!rank) printf("%d", own); MPI_Win_free(&w);"#;
    let outcome = Desk::with_program(put).outcome("run t.c --ranks 2 --fault CorruptMessage(from:1,tag:1)");
    assert!(outcome["verdict"] == "wrong_data" && printed(&outcome) == ["7"], "{outcome}");
}

#[test]
fn one_status_for_several_requests_is_an_overrun() {
    let desk = Desk::with_program(
        "static struct { MPI_Status one; } s; static MPI_Status after[2]; MPI_Request r[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
         MPI_Waitall(2, r, after); MPI_Waitall(2, r, &s.one);",
    );
    let outcome = desk.outcome("run t.c --ranks 1");
    assert!(
        outcome["warnings"][0]["text"].as_str().unwrap().contains("40 B of `s`, which has 20 B"),
        "{outcome}"
    );
}

#[test]
fn a_wild_pointer_is_not_taken_for_a_null_one() {
    let outcome = Desk::with_program("*(volatile int *)0x3ff8000000000000 = 1;").outcome("run t.c --ranks 1");
    assert!(
        outcome["causes"][0]["text"].as_str().unwrap().contains("memory that is not its own"),
        "{outcome}"
    );
}
