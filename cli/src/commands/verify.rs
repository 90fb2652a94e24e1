//! `collsim verify` tries algorithms on all small calls.

use std::process::ExitCode;

use collsim_experiments::{
    algorithm_list, rank_list, size_list,
    verify::{Cases, verify},
};
use collsim_models::{AlgorithmSpec, Collective, Verdict, program::LuaAlgorithm};
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{
    failure::{Failure, exit_status},
    output::Versioned,
    progress, render,
};

const EXAMPLES: &str = "\
It runs every rank count from 1 to 65, with even, uneven and zero counts, other roots, in place, with an
operation that is not commutative, and with several ranks a node. Its largest size is 66 KiB, on up to 17
ranks; add larger ones with --size. The exit status is that of the smallest call that fails.

Examples:
  collsim examples
  collsim verify examples/ring_allgather.lua --max-ranks 9
  collsim verify bcast --algorithm 'openmpi:knomial(radix: [2, 3])'";

/// Try an algorithm on all small calls, and give the smallest that fails
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A Lua algorithm that names its collectives, such as 'mine.lua(radix: [2, 4])', or a collective
    #[arg(value_name = "ALGORITHM|COLLECTIVE")]
    subject: String,
    /// The algorithms to try on that collective
    #[arg(long, value_name = "LIST")]
    algorithm: Option<String>,
    /// Try every rank count up to this one [default: 65]
    #[arg(long, value_name = "N", conflicts_with = "ranks", value_parser = clap::value_parser!(u32).range(1..=4096))]
    max_ranks: Option<u32>,
    /// Try only these rank counts, such as 100,128..1024
    #[arg(long, value_name = "LIST")]
    ranks: Option<String>,
    /// Further sizes to try, such as 1MiB
    #[arg(long, value_name = "LIST")]
    size: Option<String>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let mut cases = Cases::default();
    if let Some(most) = args.max_ranks {
        cases.ranks = (1..=most).collect();
    }
    if let Some(list) = &args.ranks {
        cases.ranks = rank_list(list).map_err(|error| error.at("ranks"))?;
    }
    if let Some(list) = &args.size {
        cases.sizes = size_list(list).map_err(|error| error.at("size"))?;
    }
    let mut trials = Vec::new();
    for (collective, algorithm) in subjects(&args)? {
        trials.push(progress::observe(|observer| {
            verify(collective, &algorithm, &cases, &context.registry, observer)
        })?);
    }
    context.print(&Versioned::new(json!({ "trials": trials })), || render::trials(&trials))?;
    match trials.iter().find_map(|trial| trial.failure.as_ref()) {
        Some(failure) if failure.outcome.verdict == Verdict::Completed => Ok(ExitCode::from(7)),
        Some(failure) => Ok(exit_status(&failure.outcome, true)),
        None if trials.iter().all(|trial| trial.passed > 0) => Ok(ExitCode::SUCCESS),
        None => Err(InputError::new("an algorithm has declined every call, so nothing of it is verified")
            .fix("give --ranks or --size that meet its restrictions")
            .into()),
    }
}

fn subjects(Args { subject, algorithm, .. }: &Args) -> Result<Vec<(Collective, AlgorithmSpec)>, InputError> {
    if let Some(list) = algorithm {
        let (collective, algorithms) =
            (subject.parse()?, algorithm_list(list).map_err(|error| error.at("algorithm"))?);
        return at_least_one(algorithms.into_iter().map(|algorithm| (collective, algorithm)).collect());
    }
    let mut subjects = Vec::new();
    for algorithm in algorithm_list(subject)? {
        let script = algorithm.is_script().then(|| LuaAlgorithm::from_spec(&algorithm)).transpose()?;
        let collectives = script.as_ref().map_or(&[][..], LuaAlgorithm::collectives);
        if collectives.is_empty() {
            let (cause, fix) = match subject.parse::<Collective>() {
                Ok(_) => ("no algorithm is named", format!("write it like {subject} --algorithm mine.lua")),
                Err(_) => (
                    "its collective is not named",
                    format!("write it like allgather --algorithm '{algorithm}'"),
                ),
            };
            return Err(InputError::new(cause).at(subject).fix(fix));
        }
        subjects.extend(collectives.iter().map(|&collective| (collective, algorithm.clone())));
    }
    at_least_one(subjects)
}

fn at_least_one<T>(subjects: Vec<T>) -> Result<Vec<T>, InputError> {
    let error = || InputError::new("no algorithm is named").fix("name a Lua file");
    if subjects.is_empty() { Err(error()) } else { Ok(subjects) }
}
