//! Tries an algorithm on many small calls, for the tests of whoever wrote it.

use std::{fmt, sync::Arc};

use collsim_network::NetworkModel;
use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{Algorithm, Benchmark, Job, Outcome, Plan, Planner, Problem, Verdict, simulate};

const NAME: &str = "on_trial";
const MOST_RANKS: u32 = 65;
/// On more ranks, only one shape of the counts is tried with the other settings, to keep it quick.
const MOST_RANKS_OF_ALL_SHAPES: u32 = 17;

/// The smallest call that an algorithm gets wrong.
#[derive(Clone)]
#[non_exhaustive]
pub struct Counterexample {
    /// The call.
    pub problem: Problem,
    /// How its run ended.
    pub outcome: Outcome,
    /// What is wrong.
    pub text: String,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Problem { collective, layout, root, commutative, in_place, .. } = &self.problem;
        write!(f, "{collective} fails with --ranks {}", layout.blocks())?;
        if !layout.is_even() {
            let counts: Vec<_> = (0..layout.blocks()).map(|block| layout.size(block).0.to_string()).collect();
            write!(f, " --counts {}", counts.join(","))?;
        } else if *collective != Collective::Barrier {
            write!(f, " --size {}", layout.mean().0)?;
        }
        let options = [
            (*root != 0, format!(" --root {root}")),
            (*in_place, " --in-place".into()),
            (!commutative, " --commutative false".into()),
        ];
        options.iter().filter(|option| option.0).try_for_each(|option| f.write_str(&option.1))?;
        write!(f, ": {}", self.text)
    }
}

/// As [`fmt::Display`], so that `unwrap` prints what to run.
impl fmt::Debug for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Counterexample {}

/// Runs `algorithm` on every rank count from 1 to 65, with even, uneven and zero counts, other roots, in place and with
/// an operation that is not commutative, except where its restrictions exclude the call. Each run must complete with
/// the right data, keep MPI's rules on buffers, need no eager buffering, leave no message unreceived, and send the
/// messages that the algorithm declares.
pub fn try_algorithm(
    collective: Collective,
    algorithm: impl Algorithm + 'static,
) -> Result<(), Box<Counterexample>> {
    let mut job = Job { model: NetworkModel::LogGp, ..Job::new(1) };
    Arc::make_mut(&mut job.registry).add(collective, NAME, algorithm);
    job.force(collective, NAME.parse().expect("it is a plain name"));
    for problem in (1..=MOST_RANKS).flat_map(|ranks| small_calls(collective, ranks)) {
        job.ranks = problem.ranks();
        let planner = Planner::new(&job, 1).expect("the algorithm is registered");
        let entry = job.registry.find(collective, NAME).expect("the algorithm is registered");
        let plan = Plan { problem: &problem, parameters: entry.defaults(), planner: &planner };
        if entry.algorithm().unmet_restriction(&plan).is_some() {
            continue;
        }
        let declared = entry.algorithm().messages(&plan);
        job.limits.messages = job.limits.messages.max(declared);
        let outcome = simulate(&job, &Benchmark::new(problem.clone())).expect("the calls are valid");
        let text = match (outcome.verdict, outcome.causes.iter().chain(&outcome.warnings).next()) {
            (Verdict::Completed, None) if outcome.messages == declared => continue,
            (Verdict::Completed, None) => {
                format!("it sends {} messages and declares {declared}", outcome.messages)
            }
            (verdict, finding) => format!("{verdict}: {}", finding.map_or("", |finding| &finding.text)),
        };
        return Err(Box::new(Counterexample { problem, outcome, text }));
    }
    Ok(())
}

/// The calls on that many ranks that [`try_algorithm`] makes, the plainest first.
pub fn small_calls(collective: Collective, ranks: u32) -> Vec<Problem> {
    let even = |size| Problem::new(collective, Layout::even(ranks, Bytes(size)));
    if collective == Collective::Barrier {
        return vec![even(0)];
    }
    // Enough elements to share among all ranks, and not evenly.
    let element = even(0).element;
    let long = even(element.0 * (2 * u64::from(ranks) + 1));
    let mut problems = vec![even(element.0), even(0), long];
    if collective.takes_counts() {
        let shapes: [fn(u32, u32) -> u32; 3] =
            [|rank, _| rank * 5 % 7, |rank, _| rank % 2, |rank, ranks| u32::from(rank == ranks / 2)];
        let sizes = |shape: fn(u32, u32) -> u32| {
            (0..ranks).map(|rank| element * shape(rank, ranks).into()).collect::<Vec<_>>()
        };
        problems.extend(shapes.map(|shape| Problem::new(collective, Layout::from_sizes(&sizes(shape)))));
    }
    // Mistakes hide where two of these meet, as in a tree that is turned to its root and so reorders the operands.
    let shapes = if ranks <= MOST_RANKS_OF_ALL_SHAPES { 2 } else { problems.len() - 1 };
    let mut hardest = problems[shapes..].to_vec();
    let mut vary = |applies: bool, change: &dyn Fn(&mut Problem)| {
        let changed = hardest.clone().into_iter().filter(|_| applies);
        hardest.extend(changed.map(|mut problem| {
            change(&mut problem);
            problem
        }));
    };
    vary(collective.has_root(), &|problem| problem.root = ranks / 2);
    vary(collective.allows_in_place(), &|problem| problem.in_place = true);
    vary(collective.reduces(), &|problem| problem.commutative = false);
    hardest.extend(collective.has_root().then(|| Problem { root: ranks - 1, ..hardest[0].clone() }));
    for problem in hardest {
        // In place, a rank must get from each peer as much as it sends there.
        let is_legal = !(problem.in_place && collective.counts_by_pair()) || problem.layout.is_even();
        if is_legal && !problems.contains(&problem) {
            problems.push(problem);
        }
    }
    problems
}
