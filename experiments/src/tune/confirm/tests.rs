//! Tests the confirming job against a cluster whose times each test decides.

use std::fs;

use collsim_models::{Library, selection::Selection};
use collsim_sim_core::InputError;

use super::{
    plan::{Contender, Plan, PlannedCall},
    rules::tune_measured,
    shortlist::{Request, shortlist},
    verdict::TrialVerdict,
};
use crate::{
    cluster_job::{Manifest, Purpose},
    compare::Case,
    tune::{
        result::Tuning,
        tests::{case, read_back},
    },
    write_whole,
};

struct Cluster {
    folder: tempfile::TempDir,
    cases: Vec<Case>,
    id: String,
    plan: Plan,
}

impl Cluster {
    /// With the job for the calls of these `settings`.
    fn new(settings: &[String], with_code: bool) -> Self {
        let (folder, cases) =
            (tempfile::tempdir().unwrap(), settings.iter().map(|text| case(text)).collect::<Vec<_>>());
        let job = shortlist(&cases, &[], &[], Request { with_code, ..Request::default() }, &|_| {}).unwrap();
        for (name, text) in &job.files {
            write_whole(&folder.path().join(name), text.as_bytes()).unwrap();
        }
        let Manifest { id, details: plan, .. } = Manifest::read(folder.path(), Purpose::Confirm).unwrap();
        Self { folder, cases, id, plan }
    }

    /// Writes the results. `speedup` is that of a contender in a repeat, and is negative if its data is wrong.
    fn run(&self, library: &str, speedup: impl Fn(&PlannedCall, &Contender, usize) -> f64) {
        let mut files = std::collections::BTreeMap::<String, String>::new();
        for (number, planned @ PlannedCall { call, contenders, .. }) in self.plan.calls.iter().enumerate() {
            let nodes = vec![serde_json::json!({ "host": "n", "processor": "Chip 9" }); call.nodes as usize];
            let start = serde_json::json!({ "job": self.id, "library": library, "ranks": call.ranks, "ranks_per_node": call.ranks_per_node, "nodes": nodes });
            for repeat in 0..self.plan.repeats {
                let speedups = contenders.iter().map(|one| (one.variant, speedup(planned, one, repeat)));
                for (variant, speedup) in speedups.chain([(0, 1.0)]) {
                    // The machine drifts by far more than most gains, which the pairs of a repeat cancel.
                    let (seconds, is_right) = ((1 + repeat) as f64 * 1e-4 / speedup.abs(), speedup > 0.0);
                    *files.entry(call.step(variant, repeat)).or_insert(format!("{{\"start\":{start}}}\n")) +=
                        &format!(
                            "{{\"call\":{{\"number\":{number},\"seconds\":{seconds},\"is_right\":{is_right}}}}}\n"
                        );
                }
            }
        }
        for (step, text) in files {
            write_whole(
                &self.folder.path().join(format!("results/{step}.jsonl")),
                (text + "\"end\"\n").as_bytes(),
            )
            .unwrap();
        }
    }

    fn tune(&self) -> Result<Tuning, InputError> {
        tune_measured(&self.cases, &[], &[], self.folder.path(), &|_| {})
    }
}

const OPEN_MPI: &str = "Open MPI v4.1.6, package: Debian";

fn allreduces() -> Cluster {
    Cluster::new(
        &[8, 4096, 1 << 18]
            .map(|size| format!(r#"workload: "allreduce", library: "mpich-4.0", ranks: 6, size: {size}"#)),
        false,
    )
}

fn allgathervs(with_code: bool) -> Cluster {
    Cluster::new(
        &[64, 4096]
            .map(|size| format!(r#"workload: "allgatherv", ranks: 12, ranks_per_node: 4, size: {size}"#)),
        with_code,
    )
}

#[test]
fn the_measured_winner_gets_the_rule_though_the_simulator_put_it_last() {
    let cluster = allgathervs(false);
    let last = |call: &PlannedCall| call.contenders.last().unwrap().name.clone();
    cluster
        .run(OPEN_MPI, |call, one, _| if one.name == last(call) && !call.call.in_place { 1.1 } else { 0.9 });
    let tuning = cluster.tune().unwrap();
    assert!(cluster.plan.calls.iter().any(|call| !call.call.in_place && call.contenders.len() == 2));
    for (case, call) in
        cluster.cases.iter().zip(&cluster.plan.calls).filter(|(_, call)| !call.contenders.is_empty())
    {
        assert_eq!(read_back(&tuning).choose(&case.problem().on_nodes(3, 4)).algorithm, last(call));
    }
    let measured = tuning.measured.unwrap();
    assert!(measured.runs < measured.runs_without_simulator && measured.unfinished.is_empty());
    assert!(
        measured
            .points
            .iter()
            .flat_map(|point| &point.trials)
            .all(|trial| trial.written == (trial.measured > Some(1.0)))
    );
}

#[test]
fn no_rule_comes_of_noise_or_of_an_algorithm_with_wrong_data() {
    let cluster = allreduces();
    let verdicts = |speedup: &dyn Fn(usize) -> f64| {
        cluster.run("MPICH Version: 4.0.2 MPICH Release date", |_, _, repeat| speedup(repeat));
        let tuning = cluster.tune().unwrap();
        let mut verdicts: Vec<_> = tuning
            .measured
            .unwrap()
            .points
            .iter()
            .flat_map(|point| &point.trials)
            .map(|trial| trial.verdict)
            .collect();
        verdicts.dedup();
        (verdicts, tuning.has_rules)
    };
    assert_eq!(verdicts(&|_| 1.3), (vec![TrialVerdict::Faster], true));
    assert_eq!(
        verdicts(&|repeat| [2.0, 0.8, 1.9, 0.9, 1.5][repeat]),
        (vec![TrialVerdict::WithinNoise], false)
    );
    assert_eq!(verdicts(&|_| 1.01), (vec![TrialVerdict::WithinNoise], false));
    assert_eq!(verdicts(&|_| 0.7), (vec![TrialVerdict::Slower], false));
    assert_eq!(
        verdicts(&|repeat| if repeat == 3 { -2.0 } else { 2.0 }),
        (vec![TrialVerdict::WrongData], false)
    );
}

#[test]
fn a_job_that_was_cut_short_gives_rules_from_three_repeats_on() {
    let cluster = allgathervs(false);
    cluster.run(OPEN_MPI, |_, _, _| 1.5);
    for (repeat, has_rules) in [(5, true), (4, true), (3, false)] {
        let lost = || cluster.plan.steps.iter().filter(|step| step.ends_with(&format!("repeat-{repeat}")));
        lost().for_each(|step| {
            fs::remove_file(cluster.folder.path().join(format!("results/{step}.jsonl"))).unwrap()
        });
        let tuning = cluster.tune().unwrap();
        assert_eq!(tuning.has_rules, has_rules);
        assert!(lost().all(|step| tuning.measured.as_ref().unwrap().unfinished.contains(step)));
    }
}

#[test]
fn code_is_written_where_it_also_beats_the_rules() {
    let cluster = allgathervs(true);
    cluster.run(OPEN_MPI, |call, one, _| if one.is_code && call.call.size_bytes == 64 { 2.0 } else { 1.5 });
    let tuning = cluster.tune().unwrap();
    let code = tuning.measured.unwrap().code;
    assert!(
        !code.is_empty() && code.iter().all(|rule| rule.ranks == (12..=12) && !rule.sizes.contains(&4096)),
        "{code:?}"
    );
    assert!(code[0].sizes.contains(&64) && tuning.code_text.unwrap().contains("{ALLGATHERV, 12, 12, "));
}

#[test]
fn under_han_each_variant_forces_its_contender_and_a_flat_winner_turns_han_off() {
    let settings =
        r#"workload: "allreduce", library: "openmpi-5.0", ranks: 16, ranks_per_node: 2, size: 262144"#;
    let cluster = Cluster::new(&[settings.to_owned()], false);
    let call = cluster.cases[0].problem().on_nodes(8, 2);
    for contender in cluster.plan.calls[0].contenders.iter().filter(|one| !one.name.contains(" in its ")) {
        let file = cluster.folder.path().join(format!("settings/variant-{}.rules", contender.variant));
        assert_eq!(
            Selection::with_tuning(Library::OpenMpi50, &file).unwrap().choose(&call).algorithm,
            contender.name
        );
        cluster.run("Open MPI v5.0.3", |_, one, _| if one.name == contender.name { 1.2 } else { 1.1 });
        assert_eq!(read_back(&cluster.tune().unwrap()).choose(&call).algorithm, contender.name);
    }
    assert!(cluster.tune().unwrap().split_text.is_some());
}

#[test]
fn results_of_another_job_machine_or_library_are_refused() {
    let mut cluster = allgathervs(false);
    let assert_refused = |cluster: &Cluster, cause: &str| {
        let error = cluster.tune().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    assert_refused(&cluster, "no results");
    cluster.run("Open MPI v5.0.3", |_, _, _| 2.0);
    assert_refused(&cluster, "another library");
    cluster.run(OPEN_MPI, |_, _, _| 2.0);
    let settings = cluster.folder.path().join("results/settings.txt");
    fs::write(&settings, "OMPI_MCA_coll_tuned_allgatherv_algorithm=3\n").unwrap();
    assert_refused(&cluster, "chooses algorithms too");
    fs::write(&settings, "OMPI_MCA_coll=^hcoll\nOMPI_MCA_coll_tuned_bcast_algorithm=3\n").unwrap();
    cluster.tune().unwrap();
    cluster.cases[0].native.job.fabric.summary += ", measured on Chip 7";
    assert_refused(&cluster, "another machine: Chip 9");
    cluster.cases.remove(0);
    assert_refused(&cluster, "another job: it also times allgatherv of 64 B");
    cluster.plan.calls.iter_mut().for_each(|planned| planned.call.ranks_per_node = 0);
    cluster.run(OPEN_MPI, |_, _, _| 2.0);
    assert_refused(&cluster, "is no result");
}

#[test]
fn a_hostfile_goes_into_the_folder_and_its_name_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let hosts = folder.path().join("my $(hosts) '; x");
    fs::write(&hosts, "a slots=4\nb slots=2\n").unwrap();
    let cluster =
        Cluster::new(&[format!(r#"workload: "allgatherv", ranks: 6, size: 64, hostfile: {hosts:?}"#)], false);
    let script = fs::read_to_string(cluster.folder.path().join("run.sh")).unwrap();
    let words =
        shlex::split(script.lines().find(|line| line.starts_with("step allgatherv")).unwrap()).unwrap();
    let copy = &words[words.iter().position(|word| word == "--hostfile").unwrap() + 1];
    assert_eq!(fs::read(cluster.folder.path().join(copy)).unwrap(), fs::read(hosts).unwrap());
    assert!(!script.contains("$(hosts)"));
}

#[test]
fn one_job_cannot_deal_ranks_to_different_numbers_of_nodes() {
    let dealt = |ranks| {
        case(&format!(
            r#"workload: "allgatherv", ranks: {ranks}, ranks_per_node: 4, size: 256, placement: "cyclic""#
        ))
    };
    let job = |cases: &[Case]| {
        shortlist(cases, &[], &[], Request { with_code: true, ..Request::default() }, &|_| {}).map(drop)
    };
    job(&[dealt(16)]).unwrap();
    assert!(job(&[dealt(8), dealt(16)]).unwrap_err().to_string().contains("all 4 nodes"));
}
