//! The finish times in `goal/expected.json` were recorded from LogGOPSim (commit 76451de), and the traces in
//! `simgrid/` were written by SimGrid 3.32.

mod export;
mod naive;
mod schedules;
mod traces;

use std::path::PathBuf;

use collsim_mpi::{Job, NetworkModel, Outcome, simulate};
use collsim_sim_core::random::Stream;

use super::{Goal, Rules};

const LOGGOPS: &str = "L=2500,o=1500,g=1000,G=6,O=0,S=65535";

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src/tests").join(name)
}

fn job(ranks: u32, model: NetworkModel) -> Job {
    let mut job = Job::new(ranks);
    (job.model, job.detail.ranks, job.detail.traffic) = (model, true, true);
    job
}

/// Runs a schedule by LogGOPSim's rules under loggp, and as calls of MPI under flow.
fn run_goal(text: &str, loggops: &str, model: NetworkModel) -> Outcome {
    let mut goal = Goal::read(text.as_bytes(), "test.goal").unwrap();
    goal.loggops = loggops.parse().unwrap();
    let mut job = job(goal.ranks(), model);
    goal.loggops.apply_to(&mut job.fabric);
    simulate(&job, &goal).unwrap()
}

fn finish_ns(outcome: &Outcome) -> Vec<u64> {
    outcome.finish.iter().flatten().flatten().map(|time| time.as_ps() / 1000).collect()
}

/// `text` with a word replaced, a line dropped or doubled, or its end cut off.
fn mutated(text: &str, round: u64) -> String {
    const WORDS: [&str; 16] = [
        "",
        "0",
        "1",
        "2",
        "-1",
        "-333",
        "255",
        "4294967295",
        "99999999999999999999",
        "1e300",
        "nan",
        "}",
        "/*",
        "\r",
        "é",
        "1125899906842624",
    ];
    let draws = Stream::new(7, "mutation");
    let pick = |bound: usize, which| draws.below(bound as u64, round, which) as usize;
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let at = pick(lines.len(), 0);
    match pick(8, 1) {
        0 => return text[..pick(text.len(), 2)].to_owned(),
        1 => drop(lines.remove(at)),
        2 => lines.insert(at, lines[at].clone()),
        _ => {
            let mut words: Vec<_> = lines[at].split(' ').collect();
            let place = pick(words.len(), 2);
            words[place] = WORDS[pick(WORDS.len(), 3)];
            lines[at] = words.join(" ");
        }
    }
    lines.join("\n")
}
