mod algorithms;
mod calls;
mod polling;
mod sandbox;
mod verdicts;

use super::LuaProgram;
use crate::{Job, Outcome, Verdict, simulate};

fn run_on(job: &Job, text: &str) -> Outcome {
    simulate(job, &LuaProgram::from_text("test.lua", text, [].into()).unwrap()).unwrap()
}

fn run(ranks: u32, text: &str) -> Outcome {
    run_on(&Job::new(ranks), text)
}

/// Runs a correct program, whose own assertions must hold.
#[track_caller]
fn passes(ranks: u32, text: &str) -> Outcome {
    let outcome = run(ranks, text);
    assert_eq!((outcome.verdict, &outcome.warnings), (Verdict::Completed, &vec![]), "{:?}", outcome.causes);
    outcome
}

fn printed(outcome: &Outcome) -> Vec<&str> {
    outcome.printed.iter().map(|line| line.text.as_str()).collect()
}
