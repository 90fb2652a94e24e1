//! A teacher runs a lesson of their own, and grades a class.

use serde_json::Value;

use super::Desk;

const SWAP_IN_C: &str =
    "#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {
    int rank, got, bytes = atoi(argv[1]); MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *out = calloc(bytes, 1), *in = malloc(bytes); out[0] = rank;
    BODY
    printf(\"got = %f\\n\", (double)in[0]); MPI_Finalize(); }\n";
const SENDRECV: &str = "MPI_Sendrecv(out, bytes, MPI_CHAR, 1 - rank, 0, in, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);";
const SWAP: &str =
    "print('got=' .. mpi.sendrecv(1 - rank, params.size, 1 - rank, params.size, { value = rank }).value)";

/// The kind of each submission's first failure.
fn failures(result: &Value) -> Vec<(&str, &str)> {
    let submissions = result["submissions"].as_array().unwrap().iter();
    let kinds = submissions.map(|marks| {
        let kind =
            marks["cases"].as_array().unwrap().iter().find_map(|case| case["failure"]["kind"].as_str());
        (marks["submission"].as_str().unwrap(), kind.unwrap_or("passed"))
    });
    kinds.collect()
}

/// Each submission is named after the way in which it must fail.
fn assert_named_after_failures(result: &Value) {
    for (name, kind) in failures(result) {
        assert_eq!(name.split('-').next(), Some(kind), "{name}: {result}");
    }
}

#[test]
fn each_bad_submission_in_lua_fails_alone_and_for_its_own_reason() {
    let desk = Desk::new();
    desk.write("solution.lua", SWAP);
    desk.write(
        "swap.ron",
        r#"(solution: "solution.lua", forbidden_calls: ["allgather"], scenario: (max_messages: 1000), cases: [
            (name: "small", ranks: [2], sizes: ["8B"], seeds: 8, max_messages: "2x", max_time: "1ms", points: 0.5)])"#,
    );
    let race = "if rank == 0 then mpi.compute('1us') end local early = mpi.wtime() < 2e-6";
    let class = [
        ("passed", format!("mpi.barrier() {SWAP}")),
        ("abort", "error('oops')".into()),
        ("budget_exceeded-loop", "mpi.raise_budget(1000) while true do end".into()),
        ("budget_exceeded-messages", "while true do mpi.barrier() end".into()),
        ("does_not_compile", "if rank = 0 then end".into()),
        (
            "erroneous",
            "mpi.send(1 - rank, 8, { value = rank }) print('got=' .. mpi.recv(1 - rank, 8).value)".into(),
        ),
        ("flood", "for i = 1, 6000 do print(i) end".into()),
        ("forbidden_call", "print('got=' .. mpi.allgather(8, { value = rank }).values[2 - rank])".into()),
        ("hang", "mpi.recv(1 - rank, 8)".into()),
        ("hang-only-when-shuffled", format!("{race} if early then {SWAP} else mpi.recv(1 - rank, 8) end")),
        ("no_messages", "print('got=' .. 1 - rank)".into()),
        ("no_messages-but-a-barrier", "mpi.barrier() print('got=' .. 1 - rank)".into()),
        ("no_program-empty", " \n".into()),
        ("too_many_messages", format!("mpi.count_messages(false) mpi.barrier() mpi.barrier() {SWAP}")),
        ("too_slow", format!("mpi.report_time(0) mpi.compute('2ms') {SWAP}")),
        ("wrong_output", SWAP.replace("value = rank", "value = 7")),
    ];
    class.iter().for_each(|(name, text)| desk.write(&format!("class/{name}.lua"), text));
    desk.write("class/passed-in a folder/src/mine.lua", SWAP);
    desk.write("class/no_program-essay.pdf", "%PDF");
    desk.write("class/.DS_Store", "");
    std::os::unix::fs::symlink("../solution.lua", desk.path("class/no_program-link.lua")).unwrap();
    let result = desk.json("grade swap.ron class --out class/marks");
    assert_named_after_failures(&result);
    assert_eq!(failures(&result).len(), class.len() + 3);
    let table = desk.read("class/marks/grades.csv");
    assert!(
        table.contains("\npassed,0.5,0.5,0.5,,\n")
            && table.contains("\nhang,0,0.5,0,hang,\"on 2 ranks, 8 B: "),
        "{table}"
    );
    assert!(desk.read("class/marks/pages/wrong_output.html").contains("should be `got=1`"));
    assert!(desk.read("class/marks/index.html").contains("href=\"pages/passed-in%20a%20folder.html\""));
}

#[test]
fn an_exercise_can_let_some_kinds_of_warning_pass() {
    let desk = Desk::new();
    desk.write("e.ron", r#"(allowed_warnings: ["eager_dependent"], cases: [(name: "two", ranks: [2])])"#);
    desk.write("class/passed.lua", "mpi.send(1 - rank, 8) mpi.recv(1 - rank, 8)");
    desk.write("class/erroneous.lua", "mpi.send(1 - rank, 8)");
    assert_named_after_failures(&desk.json("grade e.ron class --out marks"));
}

#[test]
fn the_example_exercise_takes_any_receive_and_no_answer_worked_out_alone() {
    let desk = Desk::new();
    desk.succeed("examples");
    let ring = "mpi.sendrecv((rank + 1) % size, 8, (rank - 1) % size, 8)";
    desk.write("class/passed.lua", desk.read("examples/lab/solution.lua"));
    desk.write("class/missing_call.lua", "mpi.barrier() print(size * (size + 1) // 2)");
    desk.write("class/wrong_output.lua", format!("{ring} print(size * (size + 1) // 2)"));
    assert_named_after_failures(&desk.json("grade examples/lab/exercise.ron class --out marks"));
    assert!(desk.read("marks/grades.csv").contains("never calls MPI_Recv or MPI_Irecv or MPI_Sendrecv"));
}

#[test]
fn compiled_submissions_need_leave_and_fail_alone() {
    let desk = Desk::new();
    desk.write(
        "swap.ron",
        r#"(scenario: (max_compute: "300ms"), cases: [(name: "large", ranks: [2], sizes: [1MiB], output: ["got = 1", "got = 0"])])"#,
    );
    for (name, body) in [
        ("passed", SENDRECV),
        ("abort", "*(volatile int *)0 = 1;"),
        ("budget_exceeded", "for (;;);"),
        ("does_not_compile", "MPI_Send(;"),
        ("flood", "for (;;) puts(\"again and again\");"),
        ("hang", "MPI_Send(out, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);"),
    ] {
        desk.write(&format!("class/{name}.c"), SWAP_IN_C.replace("BODY", body));
    }
    desk.write("class/passed-too.lua", SWAP);
    desk.assert_refused("grade swap.ron class --out marks", "with your rights");
    assert!(!desk.path("marks").exists());
    assert_named_after_failures(&desk.json("grade swap.ron class --out marks --allow-programs"));
    assert!(desk.read("marks/pages/hang.html").contains("MPI_Send(out, bytes"));
    let mut without_compiler = desk.command("grade swap.ron class --out marks --allow-programs");
    assert_eq!(
        without_compiler.env("PATH", "").env_remove("COLLSIM_CC").output().unwrap().status.code(),
        Some(2)
    );
}

#[test]
fn calls_that_send_nothing_can_be_required_and_forbidden() {
    let desk = Desk::new();
    let calls = r#"required_calls: ["MPI_Type_size"], forbidden_calls: ["MPI_Comm_size"]"#;
    desk.write("swap.ron", format!(r#"({calls}, cases: [(name: "a", ranks: [2], sizes: [8B])])"#));
    for (name, more) in [
        ("passed", "MPI_Type_size(MPI_INT, &got);"),
        ("missing_call", ""),
        ("forbidden_call", "if (rank) MPI_Comm_size(MPI_COMM_WORLD, &got);"),
    ] {
        desk.write(&format!("class/{name}.c"), SWAP_IN_C.replace("BODY", &format!("{SENDRECV} {more}")));
    }
    assert_named_after_failures(&desk.json("grade swap.ron class --out marks --allow-programs"));
}

#[test]
fn a_fault_of_the_exercise_is_refused_and_marks_nobody() {
    let desk = Desk::new();
    desk.write("class/one.lua", "mpi.barrier()");
    desk.write("stuck.lua", "mpi.recv(rank, 8)");
    desk.write("sum.lua", "mpi.barrier() print('sum = 6')");
    let case = "cases: [(name: \"a\", ranks: [2])]";
    for (exercise, words) in [
        (format!("(solution: \"sum.lua\", graded_lines: \"Sum\", {case})"), "any output would pass"),
        (format!("(solution: \"stuck.lua\", {case})"), "the solution fails on 2 ranks"),
        (format!("(scenario: (fabric: \"edrr\"), {case})"), "edr"),
        (format!("(scenario: (ranks: 4), {case})"), "`ranks` cannot be set here"),
        (format!("(forbidden_calls: [\"MPI_Alreduce\"], {case})"), "did you mean `MPI_Allreduce`"),
        ("(cases: [(name: \"a\", ranks: [2], max_time: \"2x\")])".into(), "no solution"),
        ("(cases: [(name: \"a\", ranks: [2], seeds: 4000000000)])".into(), "fewer seeds"),
        ("(title: \"a\")".into(), "there are none"),
    ] {
        desk.write("exercise.ron", exercise);
        desk.assert_refused("grade exercise.ron class --out marks", words);
    }
    desk.write("exercise.ron", format!("({case})"));
    desk.write("marks/grades.csv", "name,mark\n");
    desk.assert_refused("grade exercise.ron class --out marks", "is no table of grades");
}

#[test]
fn an_exported_lesson_runs_as_the_built_in_one_and_takes_edits() {
    let desk = Desk::new();
    desk.succeed("lesson export lock-order mine");
    let told = |name: &str| desk.run(&format!("lesson run {name}"));
    let [built_in, exported] =
        ["lock-order", "mine"].map(|name| String::from_utf8(told(name).stdout).unwrap());
    assert_eq!(exported.replace("mine/", ""), built_in);
    desk.assert_refused("lesson run mine --language c", "--allow-programs");
    assert_eq!(told("mine --language c --allow-programs").status.code(), Some(3));
    // Not every export has a `lesson.ron`.
    std::fs::remove_file(desk.path("mine/lesson.ron")).unwrap();
    desk.write("mine/locks.lua", "print(params.first)");
    assert!(desk.succeed("lesson run mine").contains("an edit has changed how this ends"));
}

#[test]
fn a_caption_says_when_options_have_changed_its_run() {
    let desk = Desk::new();
    let line = "lesson run eager-limit --variant at-the-limit";
    assert!(!desk.succeed(&format!("{line} --ranks 2")).contains("Your options"));
    assert!(desk.succeed(&format!("{line} --size 8 --report page.html")).contains("Your options"));
    assert!(desk.read("page.html").contains("Your options"));
}

#[test]
fn a_lesson_of_ones_own_needs_only_a_title_and_a_variant() {
    let desk = Desk::new();
    desk.write("own/bug.lua", "if rank == 0 then mpi.bcast(0, 8) else\nmpi.barrier() end");
    desk.write("own/mended.lua", "mpi.bcast(0, 8)");
    for name in ["bug", "mended"] {
        desk.write(&format!("own/{name}.ron"), format!("(workload: \"{name}.lua\", ranks: 2)"));
    }
    desk.assert_refused("lesson run own", "write a lesson.ron");
    let lesson = |fix: &str| {
        let variants =
            format!("(name: \"bug\", verdict: hang), (name: \"{fix}\", verdict: completed, role: Fix)");
        desk.write(
            "own/lesson.ron",
            format!("(title: \"<Mine>\", sources: [\"javascript:1\"], variants: [{variants}])"),
        );
    };
    lesson("../own/mended");
    desk.assert_refused("lesson run own", "has no scenario");
    lesson("mended");
    assert_eq!(desk.run("lesson run own --report own.html").status.code(), Some(3));
    let page = desk.read("own.html");
    assert!(
        page.contains("<h1>&lt;Mine&gt;")
            && page.contains("<ins>+ mpi.bcast(0, 8)")
            && !page.contains("href=")
    );
    desk.succeed("lesson run own/lesson.ron --variant mended --report fix.html");
    assert!(desk.read("fix.html").contains("<h1>The fix (mended)"));
}

#[test]
fn a_lesson_in_c_names_its_lines_and_not_its_temporary_folder() {
    let desk = Desk::new();
    let told =
        || desk.command("lesson run eager-limit --language c").env("TMPDIR", desk.path("")).output().unwrap();
    let (first, second) = (told(), told());
    assert_eq!((first.status.code(), &first.stdout), (Some(3), &second.stdout));
    assert!(String::from_utf8_lossy(&first.stdout).contains(" send-first.c:12: MPI_Send("), "{first:?}");
    desk.assert_refused("lesson run slow-link --language c", "no version in C");
}
