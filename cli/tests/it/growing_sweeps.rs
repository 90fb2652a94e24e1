//! Tests that a sweep's folder grows, is drawn before it is whole, marks what cannot run, and keeps its figures.

use std::fs;

use super::Desk;

const NOISY: &str = "sweep allgather --size 8B --noise 'Periodic(every: \"10us\", length: \"2us\")'";

/// What the command says on standard error.
fn notes(desk: &Desk, line: &str) -> String {
    let output = desk.run(line);
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{line}: {notes}");
    notes
}

fn files(desk: &Desk, folder: &str) -> Vec<(String, String)> {
    let names = fs::read_dir(desk.path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut files: Vec<_> = names.map(|name| (desk.read(&format!("{folder}/{name}")), name)).collect();
    files.sort();
    files
}

#[test]
fn a_folder_grows_in_every_direction_to_what_a_fresh_sweep_gives() {
    let desk = Desk::new();
    desk.succeed(&format!("{NOISY} --ranks 4 --out grown"));
    let wide = "--ranks 2..8 --repeats 2 --algorithm ring,native";
    for (step, (options, kept)) in [
        ("--ranks 2..8".to_owned(), "1 of 3"),
        ("--ranks 2..8 --repeats 2".to_owned(), "3 of 6"),
        (wide.to_owned(), "6 of 12"),
        (format!("{wide} --vary noise.length=1us,2us --seed 3,0"), "12 of 48"),
        (
            format!("{wide} --vary noise.length=1us,2us --seed 3,0 --model loggp,flow --ranks-per-node 1,2"),
            "48 of 192",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let said = notes(&desk, &format!("{NOISY} {options} --out grown"));
        assert!(said.contains(&format!("{kept} runs are done")), "{options}: {said}");
        desk.succeed(&format!("{NOISY} {options} --out fresh{step}"));
        assert!(files(&desk, "grown") == files(&desk, &format!("fresh{step}")), "{options}");
    }
}

#[test]
fn runs_that_are_done_are_not_made_again_and_are_never_dropped() {
    let desk = Desk::new();
    desk.succeed(&format!("{NOISY} --ranks 2,4 --repeats 2 --out study"));
    desk.write("study/results.csv", desk.read("study/results.csv").replace(",exact,", ",marked,"));
    let before = files(&desk, "study");
    for line in
        ["sweep study --ranks 2..8".to_owned(), format!("{NOISY} --ranks 2..8 --repeats 2 --out study")]
    {
        assert!(notes(&desk, &format!("{line} --dry-run")).contains("study holds 4 finished runs"), "{line}");
        let (rest, new) = (format!("{line} --dry-run"), format!("{NOISY} --ranks 8 --repeats 2 --dry-run"));
        let (rest, new) = (desk.json(&rest), desk.json(&new));
        assert!(rest["runs"] == 2 && rest["points"] == 1 && rest["messages"] == new["messages"], "{rest}");
    }
    assert!(desk.succeed("sweep study --out study --dry-run").contains("no run is left"));
    assert_eq!(desk.json("sweep study --dry-run")["runs"], 4);
    desk.assert_refused(&format!("{NOISY} --ranks 4,8 --repeats 2 --out study"), "runs with ranks 2");
    desk.assert_refused(&format!("{NOISY} --ranks 2..8 --out study"), "it has 2 repeats");
    assert!(files(&desk, "study") == before);
    desk.succeed(&format!("{NOISY} --ranks 2..8 --repeats 2 --shard 1/2 --out study"));
    desk.succeed("sweep study --ranks 2..16 --out study");
    assert_eq!(desk.read("study/results.csv").matches(",marked,").count(), 4);
}

#[test]
fn ranges_merge_if_they_fill_a_grid() {
    let desk = Desk::new();
    for (folder, options) in [("a", "2,4"), ("b", "8"), ("c", "16,32 --repeats 2"), ("all", "2..8")] {
        desk.succeed(&format!("{NOISY} --ranks {options} --out {folder}"));
    }
    let before = files(&desk, "a");
    desk.assert_refused("merge a c", "2 of 8 runs are missing, such as one with ranks 2");
    assert!(files(&desk, "a") == before);
    desk.succeed("merge a all --out covered");
    desk.succeed("merge a b");
    assert!(files(&desk, "a") == files(&desk, "all") && files(&desk, "covered") == files(&desk, "all"));
}

#[test]
fn a_stopped_sweep_is_drawn_and_says_so() {
    let desk = Desk::new();
    desk.succeed(&format!("{NOISY} --ranks 2..16 --algorithm ring,bruck --shard 1/1 --out study"));
    let journal = desk.read("study/shard-1-of-1.jsonl");
    let done =
        journal.lines().filter(|line| line.contains(r#""ring","2""#) || line.contains(r#""bruck","16""#));
    desk.write("study/shard-1-of-1.jsonl", done.map(|line| format!("{line}\n")).collect::<String>());
    for source in ["study", "study/results.csv"] {
        assert!(notes(&desk, &format!("plot {source} --out part.svg")).contains("with 2 of its 8 runs"));
    }
    // The two runs must not pass for one line.
    assert!(["\nring\n", "\nbruck\n", "unfinished"].iter().all(|text| desk.read("part.svg").contains(text)));
    desk.write("study/shard-1-of-1.jsonl", "");
    desk.assert_refused("plot study --out part.svg", "none of the sweep's 8 runs is done yet");
}

#[test]
fn a_point_that_an_algorithm_cannot_run_is_a_marked_row() {
    let (desk, sweep) = (Desk::new(), "sweep barrier --algorithm native,openmpi:two_proc");
    let text = desk.succeed(&format!("{sweep} --ranks 2,4 --out study --report study.html"));
    assert!(text.contains("cannot run  ") && text.contains("two_proc cannot run this barrier"), "{text}");
    assert!(
        desk.read("study/results.csv")
            .contains("barrier,openmpi:two_proc,4,1,0,openmpi-4.1,edr,flow,0,0,cannot_run,")
    );
    assert!(
        desk.read("study/scaling.svg").contains("cannot run")
            && desk.read("study.html").contains("1 could not run")
    );
    assert!(notes(&desk, &format!("{sweep} --ranks 2..8 --out study")).contains("4 of 6 runs are done"));
    desk.assert_refused("sweep barrier --algorithm openmpi:two_proc --ranks 4,8 --out none", "cannot run");
    desk.assert_refused("sweep barrier --algorithm native,two_prok --ranks 2,4 --out none", "unknown");
    desk.assert_refused(&format!("{sweep} --ranks 2,64 --max-messages 10 --out none"), "the limit");
}

const PAPER: &str = r#"(
    scenario: (workload: "allgather", size: 8),
    vary: {"ranks": "2..8", "algorithm": "native,ring_allgather.lua"},
    names: {"ring_allgather.lua": "Our ring"},
    figures: {"paper.svg": (kind: "speedup", title: "", names: ["native=It's MPI"], slopes: ["-1"], y_limits: "..4")},
)"#;

#[test]
fn an_experiment_draws_its_figures_and_the_page_has_the_commands_that_do_the_same() {
    let desk = Desk::new();
    desk.succeed("examples work");
    desk.write("work/paper.ron", PAPER);
    let table = desk.succeed("sweep work/paper.ron --out study --report study.html");
    assert!(table.lines().any(|line| line.starts_with("ranks") && line.contains("Our ring")), "{table}");
    let (before, page) =
        (files(&desk, "study"), desk.read("study.html").replace("&apos;", "'").replace("&quot;", "\""));
    assert!(
        desk.read("study/paper.svg").contains("Our ring")
            && desk.read("study/scaling.svg").contains("EDR InfiniBand")
    );
    assert!(["What native ran", "study/summary.csv"].iter().all(|text| page.contains(text)));
    before
        .iter()
        .filter(|file| file.1.ends_with(".svg"))
        .for_each(|file| desk.write(&format!("study/{}", file.1), ""));
    for command in page.split("<pre>collsim ").skip(1) {
        desk.succeed(command.split("</pre>").next().unwrap());
    }
    assert!(files(&desk, "study") == before);

    desk.write("work/paper.ron", PAPER.replace("Our ring", "Theirs"));
    desk.succeed("plot study --from work/paper.ron");
    assert!(desk.read("study/paper.svg").contains("Theirs"));
    desk.succeed("plot study");
    assert!(files(&desk, "study") == before);
    assert!(notes(&desk, "sweep work/paper.ron --out study").contains("6 of 6 runs are done"));
    assert!(desk.read("study/scaling.svg").contains("Theirs"));
}

#[test]
fn a_bad_figure_is_refused_before_any_run_and_replaces_no_file_of_the_users() {
    let desk = Desk::new();
    desk.succeed("examples .");
    for (old, new, words) in
        [("paper.svg", "../paper.svg", "without a folder"), ("speedup", "speedop", "`speedup`")]
    {
        desk.write("paper.ron", PAPER.replace(old, new));
        desk.assert_refused("sweep paper.ron --out study", words);
    }
    assert!(!desk.path("study").exists());
    desk.write("paper.ron", PAPER.replace("paper.svg", "paper.pdf"));
    desk.write("study/paper.pdf", "%PDF the article itself");
    desk.assert_refused("sweep paper.ron --out study", "is no figure by collsim");
}

#[test]
fn a_sweep_stops_if_an_input_changes_and_keeps_only_the_runs_from_before() {
    let desk = Desk::with_program(
        r#"if (size == 3 && getenv("EDIT") && !rank) fclose(fopen(getenv("EDIT"), "w"));"#,
    );
    desk.write("notes.txt", "first");
    let sweep = "sweep t.c --ranks 2,3 --input notes.txt --threads 1 --out out";
    let output = desk.command(sweep).env("EDIT", desk.path("notes.txt")).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("notes.txt: the file has changed"),
        "{output:?}"
    );
    desk.write("notes.txt", "first");
    assert!(notes(&desk, sweep).contains("1 of 2 runs are done"));
}

/// The cells of a column of `results.csv`.
fn column(desk: &Desk, folder: &str, name: &str) -> Vec<String> {
    let results = collsim_experiments::results::Results::read(&desk.path(folder)).unwrap();
    results.rows().map(|row| row.text(name).to_owned()).collect()
}

#[test]
fn a_programs_output_stays_with_its_row_when_sweeps_grow_and_merge() {
    let desk =
        Desk::with_program(r#"if (!rank) { printf("size %d\n", size); symlink("nowhere", "latest"); }"#);
    for (ranks, folder) in [("3,4", "grown"), ("2,3,4", "grown"), ("5", "five"), ("6", "six")] {
        desk.succeed(&format!("sweep t.c --ranks {ranks} --out {folder}"));
    }
    desk.succeed("merge five six grown --out all");
    for (folder, runs) in [("grown", 3), ("five", 1), ("all", 5)] {
        assert_eq!(fs::read_dir(desk.path(&format!("{folder}/runs"))).unwrap().count(), runs);
        for (row, ranks) in (1..).zip(column(&desk, folder, "ranks")) {
            assert!(
                desk.read(&format!("{folder}/runs/{row}/printed.txt")).contains(&format!("size {ranks}"))
            );
        }
    }
}

#[test]
fn a_changed_header_is_another_program() {
    let desk = Desk::with_program("\n#include \"n.h\"\n");
    desk.write("n.h", "usleep(1);");
    desk.succeed("sweep t.c --ranks 2,3 --out out");
    desk.write("n.h", "usleep(2);");
    desk.assert_refused("sweep t.c --ranks 2,3,4 --out out", "n.h has changed");
}

#[test]
fn a_file_that_changes_comes_or_goes_is_another_input() {
    let desk = Desk::with_program("");
    let refuse =
        |text: &str| desk.assert_refused("sweep t.c --ranks 2,3 --input deck --out out -- late", text);
    desk.write("deck/mesh/a", "1");
    desk.succeed("sweep t.c --ranks 2 --input deck --out out -- late");
    for file in ["deck/b", "late"] {
        desk.write(file, "1");
        refuse(&format!("{file}, which its runs may read, has appeared"));
        desk.assert_refused("sweep out --allow-programs --out again", "has appeared");
        fs::remove_file(desk.path(file)).unwrap();
    }
    desk.write("deck/__pycache__/a.pyc", "1");
    desk.succeed("sweep t.c --ranks 2 --input deck --out out -- late");
    desk.write("deck/mesh/a", "2");
    refuse("deck/mesh/a has changed");
    fs::remove_file(desk.path("deck/mesh/a")).unwrap();
    refuse("deck/mesh/a has gone");
}

#[test]
fn an_experiments_arguments_find_the_files_beside_it() {
    let desk = Desk::with_program(
        r#"if (!rank) { printf("%s has %c\n", argv[1], fgetc(fopen(argv[1], "r"))); fopen(argv[1], "w"); }"#,
    );
    desk.write("study/x", "X");
    desk.write("study/y", "Y");
    desk.write("study/e.ron", r#"(scenario: (workload: "../t.c", ranks: 2), vary: {"arguments": "x,y"})"#);
    desk.succeed(&format!("sweep {} --allow-programs --out out", desk.path("study/e.ron").display()));
    assert!(desk.read("out/runs/2/printed.txt").contains("y has Y") && desk.read("study/y") == "Y");
}

#[test]
fn a_folder_keeps_its_runs_when_a_setting_that_it_left_alone_is_varied() {
    let desk = Desk::new();
    let lists = "root=0,1 commutative=true,false in_place=false,true mixed_datatypes=false,true connections=auto,ud \
        transport=auto,ob1 cold=false,true map_by=core,socket placement=block,cyclic";
    for (step, list) in lists.split(' ').enumerate() {
        let job = "sweep reduce --ranks 8 --ranks-per-node 4 --size 1KiB";
        desk.succeed(&format!("{job} --out grown{step}"));
        assert!(notes(&desk, &format!("{job} --vary {list} --out grown{step}")).contains("1 of 2"), "{list}");
        desk.succeed(&format!("{job} --vary {list} --out fresh{step}"));
        let times = |folder| column(&desk, &format!("{folder}{step}"), "time_max_ns");
        assert_eq!(times("grown"), times("fresh"), "{list}");
    }
}

#[test]
fn a_varied_fault_counts_once_beside_those_that_all_runs_have() {
    let (desk, job) = (Desk::new(), "barrier --ranks 4");
    let [first, second] = [0, 1].map(|rank| format!("SlowCores(ranks: {rank}, factor: 9.0)"));
    let alone = |faults: &[&String]| {
        let options: String = faults.iter().map(|fault| format!(" --fault '{fault}'")).collect();
        desk.json(&format!("run {job}{options}"))["time_ns"]["max"].as_f64().unwrap().to_string()
    };
    desk.succeed(&format!("sweep {job} --fault '{first}' --vary 'faults=none,{first},{second}' --out own"));
    assert_eq!(column(&desk, "own", "time_max_ns"), [alone(&[]), alone(&[&first]), alone(&[&second])]);
    desk.succeed(&format!("sweep {job} --fault '{first}' --vary 'faults=none,{second}' --out beside"));
    assert_eq!(column(&desk, "beside", "time_max_ns"), [alone(&[&first]), alone(&[&first, &second])]);
    let named = |folder: &str| {
        let results = collsim_experiments::sweep::read_results(&desk.path(folder)).unwrap();
        results.origin().describe_conditions()
    };
    desk.succeed(&format!("sweep {job} --fault '{first}' --vary faults.factor=2,3 --out field"));
    assert_eq!(named("own"), None);
    assert_eq!(named("beside").unwrap(), r#"fault SlowCores(ranks: "0", factor: 9.0)"#);
    assert_eq!(named("field").unwrap(), r#"fault SlowCores(ranks: "0")"#);
}

#[test]
fn an_experiments_fields_find_their_files_and_give_way_to_options() {
    let desk = Desk::new();
    fs::create_dir(desk.path("x")).unwrap();
    desk.write("x/p.lua", "mpi.compute(params.n) mpi.bcast(0, 8)");
    desk.write("x/b.lua", "function run(call) mpi.native('bcast', call.recv, call.recv) end");
    desk.write("x/n.csv", "start,length\n0us,1us\n100us,1us");
    desk.write(
        "x/e.ron",
        r#"(scenario: (workload: "p.lua", ranks: 2, noise: [Trace(file: "n.csv")]),
            vary: {"params.n": "1,2", "force.bcast": "linear,b.lua", "noise.file": "n.csv"})"#,
    );
    desk.succeed("sweep x/e.ron --param n=0 --out out");
    let times = column(&desk, "out", "time_max_ns");
    assert!(times.len() == 2 && times.iter().all(|time| time.parse::<f64>().unwrap() < 1e6), "{times:?}");
}
