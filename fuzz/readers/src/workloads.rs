//! Reads fuzzer input as a program or a recording, and then runs it.

use std::sync::Arc;

use collsim_input::decode;
use collsim_models::{
    Benchmark, Collective, Job, NetworkModel, Outcome, Workload,
    program::{LuaAlgorithm, LuaProgram},
    replay::Recording,
    simulate,
};
use collsim_sim_core::{Bytes, Time};

use crate::{FORM_FEED, files::Files};

/// Larger jobs are only read, so that the time goes into the readers.
pub(crate) const MOST_RANKS: u32 = 64;
pub(crate) const MOST_MESSAGES: u64 = 2000;

pub(crate) fn digest(outcome: &Outcome) -> String {
    format!("{} at {} with {} messages", outcome.verdict, outcome.end.exact(), outcome.messages)
}

fn run(mut job: Job, workload: &dyn Workload) -> Option<String> {
    job.limits.messages = MOST_MESSAGES;
    (job.ranks <= MOST_RANKS).then(|| simulate(&job, workload).ok())?.as_ref().map(digest)
}

/// A script as a program and as an algorithm, then its parameters `text` and `pattern`.
pub fn lua(input: &[u8]) -> Option<String> {
    let mut parts = input.split(|&byte| byte == FORM_FEED).map_while(|part| decode(part).ok());
    let script = parts.next()?;
    let parameters = ["text", "pattern"].map(String::from).into_iter().zip(parts);
    let parameters = parameters.chain([("size".into(), "64".into())]).collect();
    let mut job = Job::new(4);
    if cfg!(fuzzing) {
        job.limits.script_budget = 1;
    }
    let limits = job.limits;
    if !cfg!(fuzzing) {
        // Only a fuzzer's scripts have a small budget, and a long loop would take minutes to use up the full one.
        job.limits.time = Time::from_ms(3000);
    }
    let as_program = run(job, &LuaProgram::from_text("input.lua", &script, parameters).ok()?);
    let as_algorithm = || {
        let algorithm = LuaAlgorithm::from_text_within("input.lua", &script, limits).ok()?;
        let collective = algorithm.collectives().first().copied().unwrap_or(Collective::Allgather);
        let mut job = Job::new(4);
        job.limits = limits;
        Arc::make_mut(&mut job.registry).add(collective, "mine", algorithm);
        job.force(collective, "mine".parse().expect("it is a name"));
        run(job, &Benchmark::even(collective, 4, Bytes(64)))
    };
    script.contains("run").then(as_algorithm).flatten().or(as_program)
}

/// A GOAL schedule, under LogGOPSim's rules and as calls of MPI.
pub fn goal(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["input.goal"]);
    let Recording::Goal(goal) = open(&files, "input.goal")? else { return None };
    let mut job = Job::new(goal.ranks());
    let over_mpi = run(job.clone(), &goal);
    job.model = NetworkModel::LogGp;
    Some(format!("{over_mpi:?}, {}", run(job, &goal)?))
}

/// A SimGrid trace in one file, or its index and the files `a` and `b`.
pub fn trace(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["trace.txt", "a", "b"]);
    let Recording::Trace(trace) = open(&files, "trace.txt")? else { return None };
    run(Job::new(trace.ranks()), &trace)
}

fn open(files: &Files, name: &str) -> Option<Recording> {
    let path = files.path(name);
    files.hold(&Recording::further_files(&path)).then(|| Recording::open(&path).ok())?
}
