//! Compiled and Python programs print what they print under MPICH, and the line of a mistake is named.
//!
//! The tests that need more than a C compiler are ignored here; `.ci/programs` runs them.

mod injected;
mod intercommunicators;
mod library;
mod matched_probes;
mod own_collectives;
mod surveys;
mod timing;
mod toolchains;
mod waiting;

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::Stdio,
    thread::sleep,
    time::Duration,
};

use serde_json::Value;

use super::{Desk, in_crate};

/// The line of a program on which its `body` begins.
const FIRST_LINE: usize = 7;

impl Desk {
    /// Writes `t.c`, in which `body` has `rank`, `size` and `W`, the world.
    pub(super) fn with_program(body: &str) -> Self {
        let desk = Self::new();
        let headers =
            ["mpi", "stdio", "stdlib", "unistd"].map(|name| format!("#include <{name}.h>\n")).concat();
        let begin =
            "int rank, size; MPI_Init(&argc, &argv); MPI_Comm_rank(W, &rank); MPI_Comm_size(W, &size);";
        let main = format!(
            "#define W MPI_COMM_WORLD\nint main(int argc, char **argv) {{ {begin}\n{body}\nMPI_Finalize(); }}\n"
        );
        desk.write("t.c", headers + &main);
        desk
    }

    /// The result of a run, whatever its verdict.
    #[track_caller]
    fn outcome(&self, line: &str) -> Value {
        let output = self.run(&format!("--json {line}"));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"))
    }
}

fn texts<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().map(|entry| entry[field].as_str().unwrap()).collect()
}

fn printed(outcome: &Value) -> Vec<&str> {
    texts(&outcome["printed"], "text")
}

/// `line` counts from 0 within the body.
#[track_caller]
fn assert_cause(outcome: &Value, verdict: &str, kind: &str, line: usize) {
    let (cause, place) = (&outcome["causes"][0], format!("t.c:{}", FIRST_LINE + line));
    assert!(
        outcome["verdict"] == verdict && cause["kind"] == kind && cause.to_string().contains(&place),
        "{outcome}"
    );
}

/// Runs the recorded cases whose files end in one of `extensions`, from their source or as `build` makes them.
fn check_cases(extensions: &[&str], build: impl Fn(&Desk, &str) -> String) {
    let cases = include_str!("../programs/cases.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    for case in
        cases.filter(|case| extensions.iter().any(|end| case["file"].as_str().unwrap().ends_with(end)))
    {
        let (desk, file, ranks) = (Desk::new(), case["file"].as_str().unwrap(), &case["ranks"]);
        let words: Vec<_> =
            case["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        let program = build(&desk, &in_crate(&format!("tests/programs/{file}")));
        let outcome = desk.outcome(&format!(
            "run {program} --ranks {ranks} --ranks-per-node {ranks} -- {}",
            words.join(" ")
        ));
        let mut lines = printed(&outcome);
        lines.sort_unstable();
        let found = format!("{}{}", outcome["causes"], outcome["warnings"]);
        let warnings = texts(&outcome["warnings"], "kind");
        let holds = outcome["verdict"] == case["verdict"]
            && case.get("stdout").is_none_or(|expected| *expected == Value::from(lines.clone()))
            && case["stdout_includes"][0].as_str().is_none_or(|line| lines.contains(&line))
            && case.get("kind").is_none_or(|kind| outcome["causes"][0]["kind"] == *kind)
            && (case.get("kind").is_some() || warnings == Vec::from_iter(case["warning"].as_str()))
            && case.get("line").is_none_or(|line| found.contains(&format!("{file}:{line}")));
        assert!(holds, "{case}\n{outcome}");
    }
}

#[test]
fn c_programs_do_what_they_do_under_mpich() {
    check_cases(&[".c"], |_, source| source.to_owned());
}

#[test]
#[ignore = "needs a C++ compiler, gfortran, MPICH and mpi4py"]
fn so_do_those_in_the_other_languages() {
    check_cases(&[".cpp", ".f90", ".py"], |_, source| source.to_owned());
}

fn built_by(compiler: &str, desk: &Desk, source: &str) -> String {
    let mut shell = std::process::Command::new("sh");
    let line = format!("{compiler} -g -O1 -w {source} -o program");
    assert!(shell.args(["-c", &line]).current_dir(desk.path("")).status().unwrap().success(), "{line}");
    "./program".into()
}

#[test]
#[ignore = "needs MPICH's and Open MPI's compilers"]
fn executables_for_mpich_run_and_those_for_open_mpi_are_refused() {
    for (extension, compiler) in [(".c", "mpicc.mpich"), (".cpp", "mpicxx.mpich"), (".f90", "mpif90.mpich")] {
        check_cases(&[extension], |desk, source| built_by(compiler, desk, source));
    }
    let desk = Desk::with_program("");
    built_by("mpicc.openmpi", &desk, "t.c");
    desk.assert_refused("run ./program --ranks 2", "built for Open MPI");
}

#[test]
fn the_algorithm_decides_the_order_of_a_sum_and_a_wrong_one_spoils_the_output() {
    // In pairs the large terms swallow both small ones, and from left to right only the first.
    let desk = Desk::with_program(
        r#"double terms[] = {1e16, 1, -1e16, 1}, sum; int all[4] = {0}, own = rank + 1;
           MPI_Allreduce(&terms[rank], &sum, 1, MPI_DOUBLE, MPI_SUM, W);
           MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, W);
           if (rank == 0) printf("%g %d\n", sum, all[0] + all[1] + all[2] + all[3]);"#,
    );
    desk.succeed("examples");
    desk.write(
        "chain.lua",
        "function run(call)
           mpi.copy(call.send, call.recv)
           local got = mpi.scratch(call.bytes)
           if rank > 0 then mpi.recv(rank - 1, got) mpi.reduce_local(got, call.recv) end
           if rank < size - 1 then mpi.send(rank + 1, call.recv) mpi.recv(rank + 1, call.recv) end
           if rank > 0 then mpi.send(rank - 1, call.recv) end
         end",
    );
    let run = |options: &str| desk.outcome(&format!("run t.c --ranks 4 {options}"));
    assert_eq!(printed(&run("--force allreduce=recursive_doubling")), ["0 10"]);
    assert_eq!(printed(&run("--force allreduce=chain.lua")), ["1 10"]);
    let wrong = run("--force allgather=examples/ring_allgather_off_by_one.lua");
    assert!(wrong["verdict"] == "wrong_data" && !printed(&wrong)[0].ends_with(" 10"), "{wrong}");
}

#[test]
fn a_program_measures_what_the_benchmark_does() {
    let desk = Desk::with_program(
        r#"static double in[512], out[512]; double sum = 0, mean;
           for (int i = 0; i <= 10; i++) {
             MPI_Barrier(W);
             double start = MPI_Wtime();
             MPI_Allreduce(in, out, 512, MPI_DOUBLE, MPI_SUM, W);
             if (i > 0) sum += (MPI_Wtime() - start) / 10 / size;
           }
           MPI_Reduce(&sum, &mean, 1, MPI_DOUBLE, MPI_SUM, 0, W);
           if (rank == 0) printf("%f\n", 1e9 * mean);"#,
    );
    let program = desk.outcome("run t.c --ranks 12 --ranks-per-node 4");
    let benchmark = desk.json("run allreduce --size 4KiB --iterations 10 --ranks 12 --ranks-per-node 4");
    let ratio = printed(&program)[0].parse::<f64>().unwrap() / benchmark["time_ns"]["mean"].as_f64().unwrap();
    assert!((ratio - 1.0).abs() < 0.02, "{ratio}");
    let row =
        program["profile"].as_array().unwrap().iter().find(|row| row["call"] == "MPI_Allreduce").unwrap();
    let expected = (format!("t.c:{}", FIRST_LINE + 4).into(), 4096.into(), (11 * 12).into());
    assert_eq!((row["place"].clone(), row["size_bytes"].clone(), row["calls"].clone()), expected);
}

#[test]
fn a_send_after_a_nonblocking_receive_is_a_call_of_its_own() {
    let desk = Desk::with_program(
        "int in, out = 0; MPI_Request request;
         MPI_Irecv(&in, 1, MPI_INT, 1 - rank, 0, W, &request);
         MPI_Send(&out, 1, MPI_INT, 1 - rank, 0, W);
         MPI_Wait(&request, MPI_STATUS_IGNORE);
         MPI_Sendrecv(&out, 1, MPI_INT, 1 - rank, 0, &in, 1, MPI_INT, 1 - rank, 0, W, MPI_STATUS_IGNORE);",
    );
    let outcome = desk.outcome("run t.c --ranks 2");
    for call in ["MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Sendrecv"] {
        let row = outcome["profile"].as_array().unwrap().iter().find(|row| row["call"] == call);
        assert_eq!(row.map(|row| row["calls"].clone()), Some(2.into()), "{call}");
    }
}

#[test]
fn each_way_to_fail_names_its_line_and_keeps_the_output() {
    for (mistake, verdict, kind) in [
        (
            "if (rank) MPI_Recv(a, 1, MPI_INT, 0, 0, W, MPI_STATUS_IGNORE); else MPI_Send(a, 2, MPI_INT, 1, 0, W);",
            "abort",
            "size_mismatch",
        ),
        ("if (rank) abort();", "abort", "crash"),
        ("if (rank) exit(0);", "abort", "missing_finalize"),
        ("if (rank) MPI_Abort(W, 3);", "abort", "error"),
        ("if (rank) MPI_Send(a, 1, MPI_INT, 2, 0, W);", "abort", "error"),
        ("if (rank) MPI_Open_port(MPI_INFO_NULL, (char *)a);", "abort", "unsupported"),
        ("for (volatile int spins = rank; spins;) {}", "budget_exceeded", "budget"),
        ("if (rank) pause();", "budget_exceeded", "budget"),
        ("MPI_Recv(a, 1, MPI_INT, 1 - rank, 0, W, MPI_STATUS_IGNORE);", "hang", "cycle"),
    ] {
        let desk = Desk::with_program(&format!("int a[2] = {{0}}; if (rank) printf(\"so far\");\n{mistake}"));
        let limit = if kind == "budget" { "--max-compute 200ms" } else { "" };
        let outcome = desk.outcome(&format!("run t.c --ranks 2 {limit}"));
        assert_cause(&outcome, verdict, kind, 1);
        assert_eq!(printed(&outcome), ["so far"], "{mistake}");
    }
}

#[test]
fn the_compilers_warnings_are_shown_only_with_an_abort() {
    let desk = Desk::with_program("#warning doubtful\nif (rank) abort();");
    let crashed = desk.outcome("run t.c --ranks 2");
    assert_eq!(texts(&crashed["warnings"], "kind"), ["compiler_warning"]);
    let text = texts(&crashed["warnings"], "text")[0];
    assert!(text.contains(&format!("t.c:{FIRST_LINE}:")) && text.contains("doubtful"), "{text}");
    assert_eq!(texts(&desk.json("run t.c --ranks 1")["warnings"], "kind"), [""; 0]);
}

#[test]
fn a_failure_after_finalize_or_in_a_reduction_fails_the_job() {
    let late =
        Desk::with_program("MPI_Finalize(); puts(\"done\"); return rank;").outcome("run t.c --ranks 2");
    assert!(late["causes"][0]["kind"] == "exit_status" && printed(&late) == ["done", "done"], "{late}");
    let desk = Desk::with_program(
        "MPI_Op op; MPI_Op_create((MPI_User_function *)abort, 1, &op);\nMPI_Allreduce(&rank, &size, 1, MPI_INT, op, W);",
    );
    assert_cause(&desk.outcome("run t.c --ranks 2"), "abort", "crash", 1);
}

#[test]
fn faults_strike_at_the_programs_own_line() {
    let desk = Desk::with_program("\nMPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, W);");
    let run =
        |mode| desk.outcome(&format!("run t.c --ranks 2 --fault 'DropRoute(from: 0, to: 1, mode: {mode})'"));
    assert_cause(&run("Silent"), "hang", "lost_message", 1);
    let reported = run("Reported");
    assert_cause(&reported, "abort", reported["causes"][0]["kind"].as_str().unwrap(), 1);
}

#[test]
fn a_program_runs_once_and_its_calls_are_replayed() {
    let desk = Desk::with_program(
        r#"FILE *log = fopen("log", "a"); fputc('x', log); fclose(log);
           MPI_Send(&size, 1, MPI_INT, 1 - rank, 0, W); MPI_Recv(&size, 1, MPI_INT, 1 - rank, 0, W, MPI_STATUS_IGNORE);"#,
    );
    let outcome = desk.outcome("run t.c --ranks 2 --detail memory --explore 3");
    assert_eq!((texts(&outcome["warnings"], "kind"), &*desk.read("log")), (vec!["eager_dependent"], "xx"));
    assert!(outcome["memory"]["rank_history"].is_array(), "{outcome}");
}

#[test]
fn a_wildcard_that_could_have_matched_otherwise_is_no_reliance_on_buffering() {
    // Rank 0 hears from 1 first. Without buffering it would hear from 2 first, and all would still end.
    let desk = Desk::with_program(
        "int x = 0;
         if (rank == 0) for (int i = 0; i < 2; i++) MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, W, MPI_STATUS_IGNORE);
         if (rank == 1) { MPI_Send(&x, 1, MPI_INT, 2, 0, W); MPI_Send(&x, 1, MPI_INT, 0, 0, W); }
         if (rank == 2) { usleep(100); MPI_Send(&x, 1, MPI_INT, 0, 0, W); MPI_Recv(&x, 1, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE); }",
    );
    assert_eq!(texts(&desk.json("run t.c --ranks 3")["warnings"], "kind"), [""; 0]);
}

#[test]
fn strict_fails_an_erroneous_program_that_completes() {
    let exchange = |first, then| {
        format!(
            "if (rank) {{ {first} MPI_Rsend(&size, 1, MPI_INT, 0, 0, W); }} else {{ MPI_Request r; usleep(9);
                 MPI_Irecv(&size, 1, MPI_INT, 1, 0, W, &r); {then} MPI_Wait(&r, MPI_STATUS_IGNORE); }}"
        )
    };
    let right = Desk::with_program(&exchange("MPI_Barrier(W);", "MPI_Barrier(W);"));
    right.succeed("run t.c --ranks 2 --strict");
    for (body, kind) in [
        (&*exchange("", ""), "early_ready_send"),
        ("MPI_Allreduce(&rank, &size, 1, MPI_INT, rank ? MPI_SUM : MPI_MAX, W);", "operation_mismatch"),
        (
            "MPI_Comm c; MPI_Cart_create(W, 2, (int[]){1 + rank, 2 - rank}, (int[]){0, 0}, 0, &c); MPI_Comm_free(&c);",
            "invalid_argument",
        ),
        (
            "MPI_Comm c; MPI_Graph_create(W, 2, (int[]){1, 2}, (int[]){1, rank}, 0, &c); MPI_Comm_free(&c);",
            "invalid_argument",
        ),
        (
            "MPI_Comm c; MPI_Group all, g; MPI_Comm_group(W, &all); MPI_Group_incl(all, 2, (int[]){rank, !rank}, &g);
             MPI_Comm_create(W, g, &c); MPI_Comm_free(&c); MPI_Group_free(&g); MPI_Group_free(&all);",
            "invalid_argument",
        ),
        (
            "MPI_Comm c; int a[2] = {0}, b[2]; MPI_Cart_create(W, 1, &size, (int[]){1}, 0, &c);
             (rank ? MPI_Neighbor_alltoall : MPI_Neighbor_allgather)(a, 1, MPI_INT, b, 1, MPI_INT, c); MPI_Comm_free(&c);",
            "collective_mismatch",
        ),
        ("MPI_Bcast(malloc(4), 1, rank ? MPI_FLOAT : MPI_INT, 0, W);", "type_mismatch"),
        ("MPI_Bcast(&size, 1, MPI_FLOAT, 0, W);", "type_mismatch"),
        ("static int a[2][3], b[9]; MPI_Allreduce(a[1], b, 4, MPI_INT, MPI_SUM, W);", "buffer_overrun"),
        ("int a[3] = {0}, b[9]; MPI_Allreduce(a, b, 4, MPI_INT, MPI_SUM, W);", "buffer_overrun"),
    ] {
        let desk = Desk::with_program(body);
        assert_eq!(texts(&desk.json("run t.c --ranks 2")["warnings"], "kind"), [kind]);
        assert_eq!(desk.run("run t.c --ranks 2 --strict").status.code(), Some(7));
    }
}

#[test]
fn strict_also_fails_lua_and_a_conflict_in_a_window_names_its_line() {
    let desk = Desk::with_program(
        "int cell = 0; MPI_Win w; MPI_Win_create(&cell, 4, 4, MPI_INFO_NULL, W, &w); MPI_Win_fence(0, w);
         MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, w);
         MPI_Win_fence(0, w); MPI_Win_free(&w);",
    );
    let warnings = desk.json("run t.c --ranks 2")["warnings"].to_string();
    assert!(warnings.contains(&format!("rank 1's MPI_Put (t.c:{})", FIRST_LINE + 1)), "{warnings}");
    let epoch =
        |steps| format!("local w = mpi.win_allocate(8) w:fence() w:put(1 - rank, 8, 0) {steps} w:free()");
    for (script, status) in [
        (epoch("w:fence() w:load(0)"), 0),
        (epoch("w:load(0) w:fence()"), 7),
        ("mpi.allreduce(8, { element = 4 + 4 * rank })".into(), 7),
    ] {
        desk.write("t.lua", &script);
        assert_eq!(desk.run("run t.lua --ranks 2 --strict").status.code(), Some(status), "{script}");
    }
}

#[test]
fn output_comes_in_the_order_of_simulated_time_while_the_program_runs() {
    let desk = Desk::with_program(
        r#"usleep(1000 - 100 * rank); printf("%d\n", rank); sleep(1); MPI_Barrier(W); if (rank == 0) getchar();"#,
    );
    let mut command = desk.command("run t.c --ranks 3");
    let mut collsim = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(collsim.stdout.take().unwrap()).lines().map(Result::unwrap);
    let ranks: String = lines.by_ref().take(3).filter_map(|mut line| line.pop()).collect();
    drop(collsim.stdin.take());
    assert!(
        ranks == "210" && lines.next().unwrap().contains("completed") && collsim.wait().unwrap().success()
    );
}

#[test]
fn a_receive_can_be_cancelled_until_it_is_matched() {
    let desk = Desk::with_program(
        r#"MPI_Request r[2]; MPI_Status s[2]; int in[2] = {0}, gone[2];
           for (int i = 0; i < 2; i++) MPI_Irecv(in + i, 1, MPI_INT, 0, 0, W, r + i);
           MPI_Cancel(r); MPI_Ssend(&size, 1, MPI_INT, 0, 0, W); MPI_Cancel(r + 1); MPI_Waitall(2, r, s);
           for (int i = 0; i < 2; i++) MPI_Test_cancelled(s + i, gone + i);
           printf("%d %d %d %d\n", gone[0], gone[1], in[0], in[1]);"#,
    );
    assert_eq!(printed(&desk.json("run t.c --ranks 1")), ["1 0 0 1"]);
}

#[test]
fn the_same_seed_gives_the_same_bytes_and_recorded_times_repeat_a_run() {
    let desk = Desk::with_program(
        r#"for (volatile int i = 0; i < 1000000; i++) {}
           MPI_Barrier(W); printf("%s %.9f\n", argv[0], MPI_Wtime());"#,
    );
    let noisy = "run t.c --ranks 3 --noise 'Jitter(up_to: \"5us\")' --json --seed";
    assert_eq!(desk.succeed(&format!("{noisy} 1")), desk.succeed(&format!("{noisy} 1")));
    assert_ne!(desk.succeed(&format!("{noisy} 1")), desk.succeed(&format!("{noisy} 2")));
    let time = |outcome: &Value| outcome["time_ns"]["max"].as_f64().unwrap();
    let plain = desk.json("run t.c --ranks 3");
    assert!(plain["machine"]["assumptions"].to_string().contains("communication only"));
    let measured = desk.json("run t.c --ranks 3 --record-compute times.txt");
    let replayed = desk.json("run t.c --ranks 3 --compute times.txt");
    assert_eq!((time(&measured), &measured["printed"]), (time(&replayed), &replayed["printed"]));
    assert!(time(&measured) > time(&plain));
    assert_eq!(time(&desk.json("run t.c --ranks 3 --compute times.txt --compute-scale 0")), time(&plain));
    desk.assert_refused("run t.c --ranks 4 --compute times.txt", "those of 3 ranks");
}

#[test]
fn the_first_rank_reads_standard_input() {
    let desk =
        Desk::with_program(r#"int n = -1; if (scanf("%d", &n) == 1) printf("%d read %d\n", rank, n);"#);
    let mut command = desk.command("run t.c --ranks 2 --json");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"42\n").unwrap();
    let outcome = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(printed(&outcome), ["0 read 42"]);
}

#[test]
fn what_is_no_mpi_program_is_refused_with_the_fix() {
    let desk = Desk::with_program("");
    desk.write("serial.c", "#include <stdio.h>\nint main(void) { puts(\"usage: serial N\"); return 1; }");
    desk.write("broken.c", "int main(void) { return undeclared; }");
    desk.assert_refused("run serial.c --ranks 2", "never called MPI_Init; it printed:\nusage: serial N");
    desk.assert_refused("run broken.c --ranks 2", "broken.c:1");
    desk.assert_refused("run missing.c --ranks 2", "cannot read the file");
    desk.assert_refused("run t.c --ranks 16000000", "each of 16000000 ranks is a process");
}

#[test]
fn a_file_starts_a_program_only_with_leave_and_each_run_has_its_own_folder() {
    let desk = Desk::with_program(
        r#"if (rank == 0) { FILE *f = fopen(argv[1], "a"); fprintf(f, "%d", size); fclose(f); puts(argv[2]); }"#,
    );
    desk.write("notes.txt", "ranks: ");
    desk.write("s.ron", "(workload: \"t.c\", ranks: 2, arguments: \"notes.txt x\")");
    desk.assert_refused("run s.ron", "--allow-programs");
    desk.succeed("sweep t.c --ranks 2,3 --dry-run -- notes.txt x");
    desk.succeed("sweep t.c --ranks 2,3 --out study -- notes.txt 'two, words'");
    desk.assert_refused("sweep study --out again", "--allow-programs");
    desk.succeed("sweep study --out again --allow-programs");
    let files = ["notes.txt", "study/runs/1/notes.txt", "again/runs/2/notes.txt", "again/runs/2/printed.txt"];
    assert_eq!(files.map(|file| desk.read(file)), ["ranks: ", "ranks: 2", "ranks: 3", "two, words\n"]);
    desk.succeed("run s.ron --allow-programs");
    assert_eq!(desk.read("notes.txt"), "ranks: 2");
}

#[test]
fn cc_builds_a_program_of_several_files() {
    let desk = Desk::with_program("void exchange(void);\nexchange();");
    desk.write("wait.c", "#include <mpi.h>\nvoid exchange(void) {\nMPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }");
    for line in ["cc -O2 -c wait.c", "cc t.c wait.o -o program"] {
        assert!(desk.command(line).env("XDG_CACHE_HOME", desk.path("cache")).status().unwrap().success());
    }
    let causes = desk.outcome("run program --ranks 1")["causes"].to_string();
    assert!(causes.contains(&format!("wait.c:3, from t.c:{}", FIRST_LINE + 1)), "{causes}");
}

fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..6000).any(|_| holds() || (sleep(Duration::from_millis(10)), false).1)
}

#[test]
fn nothing_outlives_a_killed_collsim() {
    let desk = Desk::with_program(
        r#"if (rank == 1) fork();
           FILE *f = fopen("pids", "a"); fprintf(f, "%d\n", getpid()); fclose(f);
           if (rank == 1) for (;;) pause();"#,
    );
    fs::create_dir(desk.path("tmp")).unwrap();
    let mut collsim = desk.command("run t.c --ranks 2").env("TMPDIR", desk.path("tmp")).spawn().unwrap();
    let pids = || fs::read_to_string(desk.path("pids")).unwrap_or_default();
    let files = || fs::read_dir(desk.path("tmp")).unwrap().count();
    let has_started = eventually(|| pids().lines().count() == 3) && files() > 0;
    collsim.kill().and_then(|()| collsim.wait()).unwrap();
    // A process that has ended has no executable, even before its parent asks for it.
    let lives = |pid: &str| Path::new("/proc").join(pid).join("exe").read_link().is_ok();
    assert!(has_started && eventually(|| files() == 0 && !pids().lines().any(lives)));
}

#[test]
fn a_put_may_take_its_data_from_the_window_only_where_no_other_writes() {
    for (from, status) in [(0, 7), (1, 0)] {
        let desk = Desk::with_program(&format!(
            "int *cells; MPI_Win w; MPI_Win_allocate(8, 4, MPI_INFO_NULL, W, &cells, &w); MPI_Win_fence(0, w);
             MPI_Put(cells + {from}, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, w); MPI_Win_fence(0, w); MPI_Win_free(&w);"
        ));
        assert_eq!(desk.run("run t.c --ranks 3 --strict").status.code(), Some(status));
    }
}

#[test]
fn under_strict_a_seed_that_shows_an_erroneous_program_fails_the_search() {
    let desk = Desk::new();
    desk.write(
        "race.lua",
        "if rank > 0 then mpi.send(0, 8) elseif mpi.recv(mpi.ANY_SOURCE, 8).source == 1 then mpi.recv(2, 8) end",
    );
    desk.succeed("run race.lua --ranks 3 --strict");
    assert!(desk.succeed("run race.lua --ranks 3 --explore 20").contains("--strict"));
    let found = desk.run("run race.lua --ranks 3 --explore 20 --strict");
    assert!(
        found.status.code() == Some(7) && String::from_utf8_lossy(&found.stdout).contains("--shuffle --seed")
    );
}
