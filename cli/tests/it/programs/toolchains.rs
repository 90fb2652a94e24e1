//! What build systems, newer bindings and Python do around a program does not change its result.

use std::process::Command;

use super::{Desk, printed};

#[test]
fn time_before_mpi_init_moves_the_clock_but_is_not_the_jobs() {
    let desk = Desk::new();
    desk.write(
        "t.c",
        r#"#include <mpi.h>
           #include <stdio.h>
           #include <unistd.h>
           int main(void) {
               while (MPI_Wtime() < 3);
               MPI_Init(0, 0); usleep(500000); printf("%.1f", MPI_Wtime()); MPI_Finalize();
           }"#,
    );
    let outcome = desk.json("run t.c --ranks 1");
    assert!(
        printed(&outcome) == ["3.5"] && outcome["time_ns"]["max"].as_f64().unwrap() < 0.51e9,
        "{outcome}"
    );
}

#[test]
fn a_link_named_mpicc_is_the_compiler() {
    let desk = Desk::with_program(r#"printf("%d", size);"#);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_collsim"), desk.path("mpicc")).unwrap();
    let mut compiler = Command::new(desk.path("mpicc"));
    compiler.args(["t.c", "-o", "t"]).current_dir(desk.path("")).env("XDG_CACHE_HOME", desk.path("cache"));
    assert!(compiler.status().unwrap().success());
    assert_eq!(printed(&desk.json("run ./t --ranks 1")), ["1"]);
}

#[test]
fn callbacks_with_state_get_it_and_release_it_as_in_mpich_5() {
    let desk = Desk::with_program(
        r#"MPI_Op op; MPI_Errhandler handler; int sum, factor = 10, code = 0;
           MPIX_Op_create_x(add, release, 1, &factor, &op); MPI_Allreduce(&size, &sum, 1, MPI_INT, op, W); MPI_Op_free(&op);
           MPIX_Comm_create_errhandler_x(note, 0, &code, &handler); MPI_Comm_set_errhandler(W, handler);
           MPI_Errhandler_free(&handler); MPI_Send(&sum, 1, MPI_INT, 7, 0, W);
           if (!rank) printf("%d %d %d", sum, factor, code);"#,
    );
    let callbacks = "int MPIX_Op_create_x(void *, void *, int, void *, MPI_Op *);
        int MPIX_Comm_create_errhandler_x(void *, void *, void *, MPI_Errhandler *);
        void add(int *from, int *into, MPI_Count count, MPI_Datatype type, int *factor) { *into += *from * *factor * count; }
        void release(int *factor) { *factor = -1; }
        void note(MPI_Comm comm, int code, int *place) { MPI_Error_class(code, place); *place = *place == MPI_ERR_RANK; }
        int main";
    desk.write("t.c", std::fs::read_to_string(desk.path("t.c")).unwrap().replace("int main", callbacks));
    assert_eq!(printed(&desk.json("run t.c --ranks 2")), ["22 -1 1"]);
}

#[test]
fn the_status_of_several_requests_is_told_without_closing_them() {
    let desk = Desk::with_program(
        r#"int MPI_Request_get_status_all(int, MPI_Request *, int *, MPI_Status *), got, done = 0; MPI_Request r[2]; MPI_Status s[2];
           MPI_Irecv(&got, 1, MPI_INT, 0, 5, W, r); MPI_Isend(&size, 1, MPI_INT, 0, 5, W, r + 1);
           while (!done) MPI_Request_get_status_all(2, r, &done, s);
           printf("%d %d %d", got, s[0].MPI_TAG, r[0] != MPI_REQUEST_NULL); MPI_Waitall(2, r, s);"#,
    );
    assert_eq!(printed(&desk.json("run t.c --ranks 1")), ["1 5 1"]);
}

#[test]
#[ignore = "needs mpi4py"]
fn an_uncaught_exception_is_named_with_its_line_also_in_a_folder_called_mpi4py() {
    let desk = Desk::new();
    let script = "from mpi4py import MPI\ndef share(n):\n    return 1 / n\nshare(MPI.COMM_WORLD.rank)\nMPI.COMM_WORLD.barrier()";
    std::fs::create_dir(desk.path("mpi4py")).unwrap();
    desk.write("mpi4py/t.py", script);
    let outcome = desk.outcome("run mpi4py/t.py --ranks 2");
    let cause = outcome["causes"][0]["text"].to_string();
    assert!(
        outcome["verdict"] == "hang" && cause.contains("t.py:3") && cause.contains("ZeroDivisionError"),
        "{outcome}"
    );
}

#[test]
#[ignore = "needs mpi4py"]
fn a_submission_in_python_is_graded_by_the_methods_that_it_calls() {
    let desk = Desk::new();
    let calls = r#"required_calls: ["MPI_Recv|MPI_Sendrecv"], forbidden_calls: ["MPI_Reduce", "MPI_Bcast"]"#;
    desk.write("e.ron", format!(r#"({calls}, cases: [(name: "a", ranks: [2])])"#));
    for (name, line) in [
        ("a", "c.recv() if c.rank else c.send(1, 1)"),
        (
            "b",
            "c.sendrecv(1, 1 - c.rank)\nimport functools as f\nr = c.irecv()\nc.send(1, 1 - c.rank)\nf.reduce(max, map(MPI.Request.wait, [r]))",
        ),
        ("c", "c.reduce(1)"),
        ("d", "c.allreduce(1)"),
    ] {
        desk.write(
            &format!("class/{name}.py"),
            format!("from mpi4py import MPI\nc = MPI.COMM_WORLD\n{line}\n"),
        );
    }
    let result = desk.json("grade e.ron class --out marks --allow-programs");
    let kinds = [0, 1, 2, 3].map(|row| result["submissions"][row]["cases"][0]["failure"]["kind"].as_str());
    assert_eq!(kinds, [None, None, Some("forbidden_call"), Some("missing_call")], "{result}");
}
