//! Makes rules of the gains that a cluster has measured.

use std::path::Path;

use collsim_models::{AlgorithmSpec, Library, selection::CallKind};
use collsim_sim_core::InputError;

use super::{
    contest::{Contest, contests},
    plan::{Call, Plan, PlannedCall},
    verdict::{Confirmation, LEAST_GAIN, Timed, judge},
};
use crate::{
    cluster_job::{Manifest, Purpose, Records},
    compare::{Case, Observer},
    deploy,
    measure::processor_of,
    tune::{
        between::probes,
        cover::{Region, cover, place},
        field::Field,
        result::Tuning,
        search::{Search, TOLERATED_LOSS},
    },
};

/// As [`tune`](crate::tune::tune), but by the results in the `folder` that [`shortlist`](crate::tune::shortlist) wrote for
/// the same arguments.
pub fn tune_measured(
    cases: &[Case],
    algorithms: &[AlgorithmSpec],
    absent: &[CallKind],
    folder: &Path,
    observer: Observer,
) -> Result<Tuning, InputError> {
    let mut search = Search::new(cases, algorithms, absent, observer)?;
    let Manifest { id, details: plan, .. } = Manifest::<Plan>::read(folder, Purpose::Confirm)?;
    let records = Records::read(folder, &id, &plan.steps)?;
    let here = |error: InputError| error.at(folder.display());
    check_origin(&plan, &records, &cases[0], &search.safety.absent).map_err(here)?;
    check_settings(&plan, &records).map_err(here)?;
    let fields = search.fields(cases, algorithms)?;
    check_calls(&plan, &fields).map_err(here)?;

    let (mut points, mut code, mut searched) = (judge(&plan, &records), Vec::new(), Vec::new());
    for field in fields {
        let first = points.iter().position(|point| point.collective == field.collective).unwrap_or(0);
        let own = &mut points[first..][..field.draws.iter().filter(|case| !case.is_redrawn).count()];
        let (contests, decided) = (contests(&search, &field), search.overrides.len());
        let found: Result<Vec<_>, _> = contests
            .iter()
            .map(|contest| {
                search.rules(&contest.points, &contest.candidates, &ratios(contest, &field, own), 1.0)
            })
            .collect();
        search.overrides.extend(found?.concat());
        search.check_callers(&field, decided)?;
        let between = search.check_between(&field, decided)?;
        contests.iter().for_each(|contest| mark_written(&search, contest, &field, own));
        code.extend(code_rules(&search, &field, own)?);
        drop(contests);
        searched.push((field, between));
    }
    points.retain(|point| !point.trials.is_empty());
    let runs = |count: &dyn Fn(&PlannedCall) -> usize| {
        plan.calls.iter().map(count).filter(|&count| count > 0).map(|count| (count + 1) * plan.repeats).sum()
    };
    let confirmation = Confirmation {
        release: records.start.library(),
        processor: records.start.processor().to_owned(),
        points,
        runs: runs(&|call| call.contenders.len()),
        runs_without_simulator: runs(&|call| call.candidates),
        unfinished: records.unfinished,
        code,
    };
    Tuning::new(&search, &searched, Some(confirmation))
}

/// Under a site's own tuning, the launch without rules does not time the library's choice, and one with rules may not follow them.
fn check_settings(plan: &Plan, records: &Records) -> Result<(), InputError> {
    let steers = |setting: &&String| {
        let name = setting.split('=').next().unwrap_or_default().to_lowercase();
        let is_of = |planned: &PlannedCall| {
            let collective = planned.call.collective;
            name.contains(&format!("_{collective}_")) && name.ends_with("_algorithm")
                || name == format!("i_mpi_adjust_{collective}")
        };
        name.ends_with("rules_filename") || name.ends_with("json_file") || plan.calls.iter().any(is_of)
    };
    records.settings.iter().find(steers).map_or(Ok(()), |setting| {
        let error = InputError::new(format!("the job ran under {}, which chooses algorithms too", setting));
        Err(error.fix("remove that setting and the folder `results`, and run the job again"))
    })
}

/// Refuses results that are not of the library, the machine and the placement that are being tuned.
fn check_origin(plan: &Plan, records: &Records, case: &Case, absent: &[CallKind]) -> Result<(), InputError> {
    let (job, release, processor) = (&case.native.job, records.start.library(), records.start.processor());
    let again = "remove its results, and run the job again";
    if (plan.library, plan.assumed_absent.as_slice()) != (job.library, absent) {
        let cause = format!("this is another job: it is for {}, or for another --assume-no", plan.library);
        return Err(InputError::new(cause).fix("repeat the options that it was written with"));
    } else if Library::standing_for(&release) != Some(plan.library) {
        let cause = format!("the results are from another library: {release}, and not {}", plan.library);
        return Err(InputError::new(cause).fix(format!("{again} with that library loaded")));
    }
    let measured = processor_of(&job.fabric).filter(|_| job.fabric.node_classes.is_empty());
    if let Some(measured) = measured.filter(|&measured| measured != processor) {
        let cause = format!(
            "the results are from another machine: {processor}, but the fabric was measured on {measured}"
        );
        return Err(InputError::new(cause).fix(format!("{again} on those nodes")));
    }
    for planned in &plan.calls {
        let (call, variants) = (&planned.call, planned.contenders.iter().map(|one| one.variant).chain([0]));
        let steps =
            variants.flat_map(|variant| (0..plan.repeats).map(move |repeat| call.step(variant, repeat)));
        for start in steps.filter_map(|step| records.of(&step)).map(|record| &record.start) {
            if (start.ranks, start.nodes.len() as u32) != (call.ranks, call.nodes) {
                let (ranks, nodes) = (start.ranks, start.nodes.len());
                let cause = format!(
                    "the results are from another machine: {ranks} ranks had {nodes} of the {} nodes that were simulated",
                    call.nodes
                );
                return Err(
                    InputError::new(cause).fix(format!("{again}, with a launcher that reaches the nodes"))
                );
            }
        }
    }
    Ok(())
}

fn check_calls(plan: &Plan, fields: &[Field]) -> Result<(), InputError> {
    let own = fields.iter().flat_map(Field::runs).filter(|(case, _)| !case.is_redrawn);
    let asked: Vec<Call> = own.map(|(case, run)| Call::new(case, run)).collect::<Result<_, _>>()?;
    let planned: Vec<Call> = plan.calls.iter().map(|planned| planned.call.clone()).collect();
    let cause = match (
        asked.iter().find(|call| !planned.contains(call)),
        planned.iter().find(|call| !asked.contains(call)),
    ) {
        _ if asked == planned => return Ok(()),
        (Some(call), _) => format!("it does not time this {call}"),
        (None, Some(call)) => format!("it also times {call}"),
        (None, None) => "it has the calls in another order".to_owned(),
    };
    Err(InputError::new(format!("this is another job: {cause}"))
        .fix("repeat the options that it was written with"))
}

/// Each draw of the `field`, with the number of its point.
fn numbered(field: &Field) -> impl Iterator<Item = (usize, &Case)> {
    let points = field.draws.chunk_by(|_, next| next.is_redrawn).enumerate();
    points.flat_map(|(number, draws)| draws.iter().map(move |case| (number, case)))
}

/// The measured times over that of the library's choice, as [`Search::rules`] takes them. Only one change was timed at
/// once, so a point takes part only in the contest of its best contender.
fn ratios(contest: &Contest, field: &Field, points: &[Timed]) -> Vec<Vec<Option<f64>>> {
    let names: Vec<String> = (0..contest.candidates.len()).map(|candidate| contest.name(candidate)).collect();
    let of_draw = |(number, case): (usize, &Case)| {
        let (place, point) = (contest.place_of(case)?, &points[number]);
        let takes_part = point.best_rule().is_none_or(|(best, _)| names.contains(&best.name));
        let ratio = |name: &String| {
            let trial =
                point.trials.iter().find(|trial| trial.name == *name && !trial.is_code && takes_part)?;
            // A rule for all sizes may be worth its gain at some, if it does no harm at the others.
            let tie = (trial.is_tie() && contest.share_a_rule(place, place)).then_some(1.0);
            trial.gain().map(f64::recip).or(tie)
        };
        Some(names.iter().map(ratio).collect())
    };
    numbered(field).filter_map(of_draw).collect()
}

fn mark_written(search: &Search, contest: &Contest, field: &Field, points: &mut [Timed]) {
    for (number, case) in numbered(field) {
        let Some(point) = contest.place_of(case).map(|place| &contest.points[place]) else { continue };
        let rule = search.overrides.iter().find(|change| change.covers(point.collective, point.lookup));
        let candidate =
            rule.and_then(|rule| contest.candidates.iter().position(|choice| *choice == rule.choice));
        let name = candidate.map(|candidate| contest.name(candidate));
        for trial in points[number].trials.iter_mut().filter(|trial| !trial.is_code) {
            trial.written |= name.as_ref() == Some(&trial.name);
        }
    }
}

/// The rules of the C file, which is for the calls at which it also beats the tuning file.
fn code_rules(search: &Search, field: &Field, points: &mut [Timed]) -> Result<Vec<deploy::Rule>, InputError> {
    let algorithms = deploy::algorithms(field.collective);
    let everywhere: Vec<_> =
        algorithms.iter().filter_map(|one| deploy::Rule::new(field.collective, one).ok()).collect();
    let lookup = |case: &Case| {
        let mut lookup = search.safety.format.lookup(case.problem());
        (lookup.ranks, lookup.size) = (case.problem().ranks(), Some(case.problem().size().0));
        lookup
    };
    let own = || field.draws[..field.first_twin].chunk_by(|_, next| next.is_redrawn);
    let sample = |(draws, point): (&[Case], &Timed)| {
        let tuned =
            point.trials.iter().filter(|trial| trial.written).find_map(|trial| trial.gain()).unwrap_or(1.0);
        let ratio = |rule: &deploy::Rule| {
            let trial = point.trials.iter().find(|trial| trial.is_code && trial.name == rule.algorithm)?;
            trial.gain().filter(|&gain| gain > LEAST_GAIN * tuned).map(f64::recip)
        };
        (draws.iter().map(lookup).collect(), everywhere.iter().map(ratio).collect())
    };
    let mut regions = cover(&place(own().zip(&*points).map(sample).collect()), 1.0);
    let probes = probes(field);
    let covers = |region: &Region, case: &Case| {
        region.ranks.contains(&case.problem().ranks()) && region.sizes.contains(&case.problem().size().0)
    };
    let tuned = search.selection()?;
    regions.retain(|region| {
        let ratio = |case: &&Case| {
            let without = search.run(case, &tuned).ok()?;
            search.ratio_of(case.with(&algorithms[region.candidate]).ok()?, &without)
        };
        let between: Vec<_> = probes.iter().filter(|case| covers(region, case)).collect();
        search
            .runner
            .each(&between, ratio)
            .iter()
            .all(|ratio| ratio.is_some_and(|ratio| ratio <= TOLERATED_LOSS))
    });
    for (draws, point) in own().zip(points) {
        let region = regions.iter().find(|region| covers(region, median_draw(draws)));
        let name = region.map(|region| everywhere[region.candidate].algorithm);
        point.trials.iter_mut().for_each(|trial| trial.written |= trial.is_code && name == Some(&trial.name));
    }
    let rule = |region: Region| {
        let mut rule = everywhere[region.candidate].clone();
        (rule.ranks, rule.sizes) = (region.ranks, region.sizes);
        rule
    };
    Ok(regions.into_iter().map(rule).collect())
}

/// The draw at which a case stands among the sizes.
fn median_draw(draws: &[Case]) -> &Case {
    let mut sorted: Vec<_> = draws.iter().collect();
    sorted.sort_by_key(|case| case.problem().size());
    sorted[sorted.len() / 2]
}
