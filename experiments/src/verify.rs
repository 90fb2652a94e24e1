//! Tries an algorithm on all small calls, and finds the smallest that it gets wrong.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use collsim_models::{
    AlgorithmSpec, Collective, Layout, NetworkModel, Outcome, Problem, Registry, Verdict, small_calls,
};
use collsim_sim_core::{Bytes, InputError};
use collsim_topologies::Placement;
use serde::Serialize;

use crate::{
    Scenario,
    compare::{Observer, Runner},
    refusal,
};

/// Above the eager limits, and with one more element no multiple of a usual segment.
const LARGE: Bytes = Bytes::kib(66);
/// On more ranks, that size is tried only in a plain call.
const MOST_RANKS_OF_LARGE_VARIANTS: u32 = 8;
/// On more ranks, a large call may make too many segments to be quick, and every call on every kind of node is too many.
const MOST_RANKS_OF_DEAR_CALLS: u32 = 17;
/// Ranks a node: a power of two, a number that leaves the last node part empty where that one does not, and ranks that
/// are not consecutive.
const NODES: [(u32, Option<Placement>); 3] = [(3, None), (4, None), (3, Some(Placement::Cyclic))];

/// The calls to try.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cases {
    /// The rank counts; at first 1 to 65.
    pub ranks: Vec<u32>,
    /// Sizes to try on each of them, beside the usual ones.
    pub sizes: Vec<Bytes>,
}

impl Default for Cases {
    fn default() -> Self {
        Self { ranks: (1..=65).collect(), sizes: Vec::new() }
    }
}

/// What one algorithm has done with the calls of one collective, up to the first that it got wrong.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The algorithm.
    pub algorithm: AlgorithmSpec,
    /// The collective.
    pub collective: Collective,
    /// The calls that it got right.
    pub passed: u32,
    /// The largest size among them, or 0 for a barrier.
    pub largest_size_bytes: u64,
    /// How many calls it has declined, for each reason.
    pub declined: BTreeMap<String, u32>,
    /// The smallest call that it got wrong.
    pub failure: Option<Counterexample>,
    /// The first call in which it sent another number of messages than it declares.
    pub miscount: Option<Miscount>,
}

/// A call that an algorithm gets wrong.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// What runs it again.
    pub scenario: Scenario,
    /// How it ended: with another verdict than `completed`, or with warnings.
    pub outcome: Outcome,
}

/// A call whose messages an algorithm counts wrongly.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Miscount {
    /// The call.
    pub scenario: Scenario,
    /// The messages that were sent.
    pub sent: u64,
    /// Those that it declares.
    pub declared: u64,
}

enum Finding {
    Passed(Bytes, Option<Box<Miscount>>),
    Declined(String),
    Failed(Box<Counterexample>),
}

/// Runs `algorithm` with even, uneven and zero counts, other roots, in place, with an operation that is not commutative,
/// and with several ranks a node. Each run must complete with the right data, keep MPI's rules on buffers, need no eager
/// buffering and leave no message unreceived.
pub fn verify(
    collective: Collective,
    algorithm: &AlgorithmSpec,
    cases: &Cases,
    registry: &Arc<Registry>,
    observer: Observer,
) -> Result<Trial, InputError> {
    let base = Scenario {
        workload: Some(collective.to_string()),
        algorithm: Some(algorithm.clone()),
        model: Some(NetworkModel::LogGp),
        ..Scenario::default()
    };
    let mut ranks = cases.ranks.clone();
    ranks.sort_unstable();
    let (runner, fewest_failing) = (Runner::new(observer), AtomicU32::new(u32::MAX));
    let findings = runner.each(&ranks, |&ranks| {
        let mut findings = Vec::new();
        // What is left out here comes after a failure, so the result does not depend on the threads.
        for scenario in calls(&base, collective, ranks, &cases.sizes)? {
            if fewest_failing.load(Relaxed) <= ranks {
                break;
            }
            if matches!(findings.push_mut(try_call(scenario, registry, &runner)?), Finding::Failed(_)) {
                fewest_failing.fetch_min(ranks, Relaxed);
            }
        }
        Ok::<_, InputError>(findings)
    });
    let (algorithm, declined) = (algorithm.clone(), BTreeMap::new());
    let mut trial = Trial {
        algorithm,
        collective,
        passed: 0,
        largest_size_bytes: 0,
        declined,
        failure: None,
        miscount: None,
    };
    for findings in findings {
        for finding in findings? {
            match finding {
                Finding::Passed(size, miscount) => {
                    trial.largest_size_bytes = trial.largest_size_bytes.max(size.0);
                    trial.passed += 1;
                    trial.miscount = trial.miscount.or(miscount.map(|miscount| *miscount));
                }
                Finding::Declined(reason) => *trial.declined.entry(reason).or_default() += 1,
                Finding::Failed(failure) => return Ok(Trial { failure: Some(*failure), ..trial }),
            }
        }
    }
    Ok(trial)
}

/// The calls on that many ranks, the plainest first.
fn calls(
    base: &Scenario,
    collective: Collective,
    ranks: u32,
    sizes: &[Bytes],
) -> Result<Vec<Scenario>, InputError> {
    collsim_models::Job::check_ranks(ranks)?;
    let (mut problems, is_small) = (small_calls(collective, ranks), ranks <= MOST_RANKS_OF_DEAR_CALLS);
    let mut on_nodes =
        if is_small { problems.clone() } else { vec![problems[problems.len().min(3) - 1].clone()] };
    if collective != Collective::Barrier {
        let large = is_small.then(|| (LARGE + problems[0].element, ranks <= MOST_RANKS_OF_LARGE_VARIANTS));
        for (size, is_varied) in large.into_iter().chain(sizes.iter().map(|&size| (size, true))) {
            let plain = Problem::new(collective, Layout::even(ranks, size));
            problems.push(plain.clone());
            if is_varied {
                problems.extend(variants(&plain));
                on_nodes.push(plain);
            }
        }
    }
    let mut calls =
        problems.iter().map(|problem| scenario_of(base, problem)).collect::<Result<Vec<_>, _>>()?;
    for problem in &on_nodes {
        let nodes = NODES
            .into_iter()
            .filter(|(most, placement)| ranks + 1 >= *most && (is_small || placement.is_none()));
        for (most, placement) in nodes {
            calls.push(Scenario { ranks_per_node: Some(most), placement, ..scenario_of(base, problem)? });
        }
    }
    Ok(calls)
}

/// A call with even counts, changed in one way at a time. An algorithm often has another path for long messages.
fn variants(plain: &Problem) -> Vec<Problem> {
    let (collective, ranks, element) = (plain.collective, plain.ranks(), plain.element.0);
    let mut variants = Vec::new();
    let mut vary = |applies: bool, change: &dyn Fn(&mut Problem)| {
        if applies {
            change(variants.push_mut(plain.clone()));
        }
    };
    let block = |rank: u32| Bytes(plain.size().0 / element / 3 * u64::from(rank * 5 % 7) * element);
    vary(collective.has_root() && ranks > 1, &|call| call.root = ranks / 2);
    vary(collective.takes_counts() && ranks > 1, &|call| {
        call.layout = Layout::from_sizes(&Vec::from_iter((0..ranks).map(block)))
    });
    vary(collective.allows_in_place(), &|call| call.in_place = true);
    vary(collective.reduces(), &|call| call.commutative = false);
    variants
}

fn scenario_of(base: &Scenario, call: &Problem) -> Result<Scenario, InputError> {
    let mut scenario = Scenario {
        ranks: Some(call.ranks()),
        root: Some(call.root).filter(|&root| root != 0),
        in_place: call.in_place.then_some(true),
        commutative: (!call.commutative).then_some(false),
        ..base.clone()
    };
    if !call.layout.is_even() {
        let counts: Vec<_> = (0..call.ranks()).map(|rank| call.layout.size(rank).0.to_string()).collect();
        scenario.set("counts", &counts.join(","))?;
    } else if call.collective != Collective::Barrier {
        scenario.size = Some(call.size());
    }
    Ok(scenario)
}

fn try_call(scenario: Scenario, registry: &Arc<Registry>, runner: &Runner) -> Result<Finding, InputError> {
    let run = scenario.prepare(registry)?;
    run.check_names()?;
    let declared = match run.estimate() {
        Ok(demand) => demand.messages,
        Err(error) => return restriction(&error, &scenario).map(Finding::Declined).ok_or(error),
    };
    let outcome = runner.simulate(&run)?;
    let stand_in = outcome.algorithms.iter().find(|used| !used.inner).and_then(|used| used.fallbacks.first());
    if let Some(reason) =
        stand_in.filter(|_| scenario.algorithm.as_ref().is_some_and(|asked| !asked.is_native()))
    {
        return Ok(Finding::Declined(
            reason.split_once(", since ").map_or(&**reason, |parts| parts.1).to_owned(),
        ));
    }
    if outcome.verdict != Verdict::Completed
        || outcome.warnings.iter().any(|warning| warning.kind != "no_effect")
    {
        return Ok(Finding::Failed(Box::new(Counterexample { scenario, outcome })));
    }
    // The estimate goes by the counts of one rank, and an algorithm may leave its messages undeclared.
    let is_comparable =
        declared > 0 && scenario.collective().is_some_and(|collective| !collective.counts_by_pair());
    let is_miscounted = is_comparable && outcome.messages != declared;
    Ok(Finding::Passed(
        scenario.size.unwrap_or_default(),
        is_miscounted.then(|| Box::new(Miscount { scenario, sent: outcome.messages, declared })),
    ))
}

/// The reason, if `error` is that the algorithm cannot run the call.
fn restriction(error: &InputError, scenario: &Scenario) -> Option<String> {
    let words = format!(" cannot run this {}: ", scenario.collective()?);
    Some(refusal::reason(error).split_once(&words)?.1.to_owned())
}
