//! Tests that sweeps repeat exactly, resume after an interruption, and merge from shards.

use std::fs;

use collsim_experiments::results::Results;

use super::Desk;

const GRID: &str = "sweep allgatherv --ranks 4..16 --size 8B,4KiB --algorithm native,hypercube --repeats 3 \
    --noise 'Periodic(every: \"10us\", length: \"2us\")'";

fn with_whole_sweep() -> (Desk, String) {
    let desk = Desk::new();
    desk.succeed(&format!("{GRID} --threads 1 --out whole"));
    let table = desk.read("whole/results.csv");
    (desk, table)
}

#[test]
fn threads_and_the_manifest_give_the_same_bytes() {
    let (desk, table) = with_whole_sweep();
    let text = desk.succeed(&format!("{GRID} --threads 3 --out threads"));
    desk.succeed("sweep whole --out again");
    assert_eq!(table.lines().count(), 1 + 3 * 2 * 2 * 3);
    assert_eq!([desk.read("threads/results.csv"), desk.read("again/results.csv")], [table.clone(), table]);
    assert!(text.contains("hypercube") && text.contains("4 KiB") && text.contains(".svg"), "{text}");
}

#[test]
fn a_sweep_resumes_after_a_torn_line() {
    let (desk, table) = with_whole_sweep();
    desk.succeed(&format!("{GRID} --shard 1/1 --out torn"));
    let journal = desk.read("torn/shard-1-of-1.jsonl");
    desk.write("torn/shard-1-of-1.jsonl", &journal[..journal.len() / 2]);
    desk.succeed(&format!("{GRID} --out torn"));
    assert_eq!(desk.read("torn/results.csv"), table);
    assert_eq!(
        fs::read_dir(desk.path("torn")).unwrap().count(),
        fs::read_dir(desk.path("whole")).unwrap().count()
    );
}

#[test]
fn shards_merge_and_missing_or_foreign_ones_are_named() {
    let (desk, table) = with_whole_sweep();
    desk.succeed(&format!("{GRID} --shard 1/3 --out a"));
    desk.succeed(&format!("{GRID} --shard 0/3 --out b"));
    desk.assert_refused("merge a b", "from shard 2 of 3");
    desk.succeed(&format!("{GRID} --seed 1 --shard 2/3 --out foreign"));
    desk.assert_refused(
        "merge a b foreign",
        "foreign: this is a shard of another experiment: its `seed` differs",
    );
    desk.succeed(&format!("{GRID} --shard 2/3 --out a"));
    desk.succeed("merge a b --out merged");
    assert_eq!(desk.read("merged/results.csv"), table);
}

#[test]
fn a_folder_of_another_experiment_or_with_a_changed_input_is_refused() {
    let (desk, table) = with_whole_sweep();
    desk.assert_refused(&format!("{GRID} --fabric opa --out whole"), "its `fabric` differs");
    assert_eq!(desk.read("whole/results.csv"), table);
    desk.write("=sum.lua", "mpi.barrier()");
    desk.succeed("sweep =sum.lua --ranks 2,3 --out program");
    assert!(desk.read("program/results.csv").contains("\n'=sum.lua,"));
    desk.write("=sum.lua", "mpi.barrier() mpi.barrier()");
    desk.assert_refused("sweep program --out again", "=sum.lua has changed");
}

#[test]
fn a_faults_field_varies_and_hangs_are_counted() {
    let desk = Desk::new();
    desk.succeed("sweep barrier --ranks 4 --fault 'DropRoute(mode: Silent)' --vary fault.probability=0,0.1,1 --repeats 40 --out hangs");
    let results = Results::read(&desk.path("hangs")).unwrap();
    let shares: Vec<_> =
        results.summaries().iter().map(|point| point.share_of(collsim_models::Verdict::Hang)).collect();
    assert_eq!((results.varied(), shares[0].value, shares[2].value), (vec!["faults.probability"], 0.0, 1.0));
    let routes = results.rows().next().unwrap().number("messages").unwrap();
    assert!((shares[1].low..shares[1].high).contains(&(1.0 - 0.9f64.powf(routes))), "{shares:?}");
}

#[test]
fn the_warnings_of_runs_are_printed_once() {
    let text = Desk::new()
        .succeed("sweep barrier --ranks 8,16 --fault 'SkipCall(ranks: 2, call: \"bcast\")' --out results");
    assert_eq!(text.matches("in 2 of 2 runs: SkipCall").count(), 1, "{text}");
}

#[test]
fn strong_scaling_shares_the_size_out() {
    let desk = Desk::new();
    desk.succeed("sweep allreduce --ranks 2,3 --size 80 --scaling strong --out strong");
    let results = Results::read(&desk.path("strong")).unwrap();
    assert_eq!(results.rows().map(|row| row.text("size_bytes")).collect::<Vec<_>>(), ["40", "32"]);
    desk.succeed("sweep alltoall --ranks 4,8 --size 6400 --scaling strong --out pairs");
    let results = Results::read(&desk.path("pairs")).unwrap();
    assert_eq!(results.rows().map(|row| row.text("size_bytes")).collect::<Vec<_>>(), ["400", "100"]);
}

#[test]
fn a_sweep_names_its_conditions_its_single_seed_and_the_winner_that_ran() {
    let desk = Desk::new();
    let output = desk.run(
        "sweep allreduce --ranks 16,32 --size 8,16 --algorithm linear,openmpi:ring --topology Torus --placement random --out s",
    );
    let [table, notes] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(table.contains("recursive_doubling by") && table.contains("topology Torus"), "{table}");
    assert!(notes.contains("add --repeats"), "{notes}");
    let map = std::fs::read_to_string(desk.path("s/best.svg")).unwrap();
    assert!(map.contains("openmpi:ring as openmpi:recursive_doubling") && map.contains("placement random"));
}

#[test]
fn a_bisection_finds_the_eager_limit() {
    let desk = Desk::new();
    desk.write("both.lua", "mpi.send(1 - rank, params.size) mpi.recv(1 - rank, params.size)");
    assert_eq!(
        desk.json("bisect both.lua --ranks 2 --ranks-per-node 2 --size 1..1MiB")["smallest_failing"],
        4041
    );
}

#[test]
fn the_ready_experiments_run() {
    let files = collsim_experiments::examples::FILES.iter().map(|file| file.0);
    for file in files.filter(|file| file.starts_with("ready/")) {
        let desk = Desk::new();
        desk.succeed("examples .");
        assert!(desk.json(&format!("sweep {file} --dry-run"))["runs"].as_u64().unwrap() > 10);
        let small = if file.contains("epochs") { "--size 8,16" } else { "--ranks 4,8" };
        assert!(desk.succeed(&format!("sweep {file} {small} --repeats 1 --out results")).contains(".svg"));
    }
}

#[test]
fn a_dry_run_tries_the_algorithm_that_the_library_takes_at_full_size() {
    let (desk, sweep) = (Desk::new(), "sweep alltoallv --ranks 1024 --size 64KiB --model loggp --dry-run");
    let [native, chosen] = ["native", "openmpi:basic_linear"]
        .map(|name| desk.json(&format!("{sweep} --algorithm {name}"))["largest_run_bytes"].as_f64().unwrap());
    assert!((0.5..2.0).contains(&(native / chosen)), "{native} {chosen}");
}

#[test]
fn sizes_below_one_element_are_left_out() {
    let desk = Desk::new();
    let output = desk.run("sweep allreduce --ranks 2 --size 1..32 --out small");
    assert!(String::from_utf8_lossy(&output.stderr).contains("below one element of 8 B"));
    let results = Results::read(&desk.path("small")).unwrap();
    assert_eq!(results.rows().map(|row| row.text("size_bytes")).collect::<Vec<_>>(), ["8", "16", "32"]);
    desk.assert_refused("sweep allreduce --ranks 2 --size 1..4 --out none", "no whole number of elements");
}

#[test]
fn a_sweep_finds_its_inputs_here_or_where_it_was_made() {
    let desk = Desk::new();
    desk.succeed("list fabrics opa --out old/mine.ron");
    let made = desk
        .command("sweep barrier --ranks 2,4 --fabric mine.ron --out study")
        .current_dir(desk.path("old"))
        .output();
    assert!(made.unwrap().status.success());
    desk.succeed("list fabrics tcp --out mine.ron");
    desk.assert_refused("sweep old/study --fabric mine.ron --out other", "finds its files from");
    desk.succeed("sweep old/study --out there");
    std::fs::rename(desk.path("old/mine.ron"), desk.path("mine.ron")).unwrap();
    desk.succeed("sweep old/study --out here");
    assert_eq!(
        ["there", "here"].map(|copy| desk.read(&format!("{copy}/results.csv"))),
        [(); 2].map(|()| desk.read("old/study/results.csv"))
    );
}

#[test]
fn idle_settings_show_in_a_dry_run_and_on_the_page() {
    let (desk, sweep) = (Desk::new(), "sweep barrier --ranks 2,4 --root 1 --repeats 2");
    let said = String::from_utf8(desk.run(&format!("{sweep} --dry-run")).stderr).unwrap();
    assert!(said.contains("`root` has no effect") && said.contains("`repeats` has no effect"), "{said}");
    assert!(!desk.succeed(&format!("{sweep} --out study --report study.html")).contains("`seed`"));
    assert!(desk.read("study.html").contains("In 4 of 4 runs"));
}

#[test]
fn tables_pages_and_files_say_what_ran_how_it_was_checked_and_what_was_assumed() {
    let desk = Desk::new();
    let job = "allreduce --ranks 4 --size 8 --placement random";
    let run = desk.json(&format!("run {job} --algorithm openmpi:ring"));
    let [ran, level, assumed] =
        [&run["algorithms"][0]["name"], &run["verification"], &run["machine"]["assumptions"][0]]
            .map(|text| text.as_str().unwrap());
    assert_ne!(ran, "openmpi:ring");
    let table =
        desk.succeed(&format!("sweep {job} --algorithm native,openmpi:ring --out study --report study.html"));
    assert!(table.contains(&format!("(ran {ran})")), "{table}");
    let files = ["study/results.csv", "study/summary.csv", "study.html"].map(|file| desk.read(file));
    for text in files.iter().chain([&table]) {
        assert!([ran, level, &assumed[..20]].iter().all(|words| text.contains(words)), "{text}");
    }
}

#[test]
fn a_table_names_every_choice_of_the_library_and_one_run_has_no_interval() {
    let desk = Desk::new();
    desk.succeed("sweep barrier --ranks 4 --repeats 6 --out study");
    let table = desk.read("study/results.csv");
    let ran =
        Results::read(&desk.path("study")).unwrap().rows().next().unwrap().text("algorithm_run").to_owned();
    desk.write("study/results.csv", table.replacen(&ran, "other", 2).replacen("completed", "hang", 5));
    let text = desk.succeed("merge study --report study.html");
    assert!(text.contains(&format!("{ran} in 4, other in 2")), "{text}");
    assert!(desk.read("study.html").contains("none, from one run"));
}

#[test]
fn a_table_with_a_column_of_ones_own_is_not_written_over_and_a_damaged_row_is_named() {
    let (desk, table) = with_whole_sweep();
    let noted: String = table.lines().map(|line| format!("{line},note\n")).collect();
    desk.write("whole/results.csv", &noted);
    desk.assert_refused(&format!("{GRID} --out whole"), "columns that the sweep would not write");
    assert_eq!(desk.read("whole/results.csv"), noted);
    desk.write("whole/results.csv", table.replacen("completed", "complete", 1));
    desk.assert_refused("merge whole", "results.csv:2");
}
