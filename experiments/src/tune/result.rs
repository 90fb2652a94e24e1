//! Puts together the files that a search has found, and what they do when they are read back.

use collsim_models::{AlgorithmSpec, Collective, Finding, Library, Machine, Outcome, selection::CallKind};
use collsim_sim_core::InputError;
use serde::Serialize;

use super::{
    between::Between, confirm::verdict::Confirmation, field::Field, launch, safety::Restraint, search::Search,
};
use crate::{
    compare::{Case, Measurement, distinct_assumptions, distinct_warnings, slowdown, time_of},
    confidence, deploy,
    results::geometric_mean,
};

/// The result of [`tune`](super::tune).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The version of the JSON form.
    pub format: u32,
    /// Whose file it is.
    pub library: Library,
    /// The text of the file.
    #[serde(skip)]
    pub text: String,
    /// The text of a second file, which governs the split by node, if the search changed that.
    #[serde(skip)]
    pub split_text: Option<String>,
    /// The text of a C file, if one of its algorithms was measured to win.
    #[serde(skip)]
    pub code_text: Option<String>,
    /// Whether the tuning file changes anything.
    pub has_rules: bool,
    /// What a cluster measured, if the rules come from that. The other figures are simulated in any case.
    pub measured: Option<Confirmation>,
    /// How to see whether another component has taken the collectives, which no rule then reaches.
    pub rivals: Option<&'static str>,
    /// What the last case with the most ranks ran on.
    pub machine: Machine,
    /// The number of ranks in that case, and the options of `mpirun` that put them where they were simulated.
    #[serde(skip)]
    pub launch_arguments: Vec<String>,
    /// The kinds of call that the job is assumed not to make, and that the rules may break.
    pub assumed_absent: Vec<CallKind>,
    /// What the runs assumed where the input is silent, and what they approximated.
    pub assumptions: Vec<String>,
    /// The geometric mean of the speedups at all points.
    pub speedup: f64,
    /// The simulated speedup that a rule needs; see [`confidence::trusted_lead`].
    pub least_lead: f64,
    /// The gains for each collective.
    pub collectives: Vec<Gains>,
    /// The first warning of each kind that the runs gave.
    pub warnings: Vec<Finding>,
}

/// What the file does for one collective.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Gains {
    /// The operation.
    pub collective: Collective,
    /// How many combinations of algorithm and parameters were searched.
    pub candidates: usize,
    /// What was not searched, so that legal calls stay right.
    pub restraints: Vec<Restraint>,
    /// The geometric mean of the speedups at its points.
    pub speedup: f64,
    /// What a program has to mind under the file's rules for it.
    pub caution: Option<&'static str>,
    /// One for each of its cases, in their order.
    pub points: Vec<Gain>,
    /// The same cases with `MPI_IN_PLACE`, if the library gives those a rule of their own.
    pub in_place: Vec<Gain>,
    /// What was simulated between the rank counts of the cases.
    pub between: Between,
}

/// What the file does in one [`Case`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The number of ranks.
    pub ranks: u32,
    /// The size of the call; of uneven counts their mean.
    pub size_bytes: u64,
    /// The run without the file.
    pub before: Measurement,
    /// The run with it.
    pub after: Measurement,
    /// The time before over the time after; of several draws, the geometric mean.
    pub speedup: f64,
    /// The share of pairs on real machines in which a simulated lead of that size held; `None` without a lead.
    pub held: Option<f64>,
    /// The speedup under each seed, from the case's own on. There are several if anything in it is random.
    pub draws: Vec<f64>,
}

impl Tuning {
    pub(super) fn new(
        search: &Search,
        searched: &[(Field, Between)],
        measured: Option<Confirmation>,
    ) -> Result<Self, InputError> {
        let (format, absent) = (search.safety.format, &search.safety.absent);
        let (tuned, mut all_gains, mut tuned_runs) = (search.selection()?, Vec::new(), Vec::new());
        for (field, between) in searched {
            let (collective, after) = (field.collective, search.run_under(&field.draws, &tuned)?);
            let runs: Vec<_> =
                field.runs().zip(&after).map(|((case, before), after)| (case, before, after)).collect();
            let [points, in_place]: [Vec<_>; 2] = <[_; 2]>::from(runs.split_at(field.first_twin))
                .map(|runs| runs.chunk_by(|_, next| next.0.is_redrawn).map(Gain::new).collect());
            let has_rules = search.overrides.iter().any(|change| change.collective == collective);
            all_gains.push(Gains {
                collective,
                candidates: field.ways.len() + field.flat.len(),
                restraints: field.restraints.clone(),
                speedup: mean_speedup(&points),
                caution: format
                    .caution(collective)
                    .filter(|_| has_rules)
                    .or(field.split.and_then(|split| split.caution(collective))),
                points,
                in_place,
                between: between.clone(),
            });
            tuned_runs.extend(after);
        }
        search.runner.check_memory()?;
        let stock = || searched.iter().flat_map(|(field, _)| field.runs());
        let (largest, outcome) =
            stock().max_by_key(|(case, _)| case.problem().ranks()).expect("there is a case");
        let assumptions = distinct_assumptions(stock().map(|(_, outcome)| outcome).chain(&tuned_runs));
        let origin = measured.iter().map(|Confirmation { release, processor, .. }| {
            format!("The gains of these rules were measured under {release} on {processor}.")
        });
        let remarks: Vec<_> = origin.chain(header(absent, &assumptions)).collect();
        let code = measured.as_ref().map(|measured| &measured.code).filter(|rules| !rules.is_empty());
        Ok(Self {
            format: 1,
            library: search.library,
            text: format.write_with(&remarks, &search.overrides),
            split_text: format.split().and_then(|split| split.write(&search.overrides)),
            code_text: code.map(|rules| deploy::source(rules)),
            has_rules: !search.overrides.is_empty(),
            measured,
            rivals: format.rivals(),
            machine: outcome.machine.clone(),
            launch_arguments: launch::arguments(&largest.native.job)?,
            assumed_absent: absent.to_vec(),
            assumptions,
            speedup: mean_speedup(all_gains.iter().flat_map(|gains| &gains.points)),
            least_lead: confidence::trusted_lead(),
            collectives: all_gains,
            warnings: distinct_warnings(stock().map(|(_, outcome)| outcome)),
        })
    }
}

/// What whoever finds the file later has to know.
fn header(absent: &[CallKind], assumptions: &[String]) -> Vec<String> {
    let of_job = absent.iter().map(|kind| {
        format!(
            "Assumed (--assume-no {kind}): the job makes no {}. These rules can break them.",
            kind.describe()
        )
    });
    of_job.chain(assumptions.iter().map(|text| format!("Assumed in the simulation: {text}"))).collect()
}

impl Gain {
    /// From each draw of a case, with its runs before and after.
    fn new(runs: &[(&Case, &Outcome, &Outcome)]) -> Self {
        let speedup = |&(_, before, after): &(&Case, &Outcome, &Outcome)| {
            time_of(before).zip(time_of(after)).map_or(1.0, |(before, after)| slowdown(before, after))
        };
        let (draws, (case, before, after)): (Vec<_>, _) = (runs.iter().map(speedup).collect(), runs[0]);
        let [before, after] =
            [before, after].map(|outcome| Measurement::new(case, &AlgorithmSpec::default(), outcome));
        let (ranks, size_bytes) = (case.problem().ranks(), case.size().0);
        let speedup = geometric_mean(&draws);
        let held = (speedup > 1.0).then(|| confidence::held(speedup));
        Self { ranks, size_bytes, before, after, speedup, held, draws }
    }
}

fn mean_speedup<'a>(points: impl IntoIterator<Item = &'a Gain>) -> f64 {
    geometric_mean(&points.into_iter().map(|point| point.speedup).collect::<Vec<_>>())
}
