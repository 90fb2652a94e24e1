//! Writes the folder that times a shortlist.
//!
//! Times vary more between launches than within one, so a repeat is a launch. Each repeat runs all variants in turn,
//! beginning with another one, and with the next draw of any random counts.

use std::path::Path;

use collsim_input::read_text;
use collsim_models::{
    Library, Outcome,
    selection::{CallKind, Override, TuningFormat},
};
use collsim_sim_core::InputError;

use super::plan::{Call, Contender, Plan, PlannedCall};
use crate::{
    cluster_job::{Draft, Files, Purpose, plan_line, quoted},
    compare::Case,
    deploy,
    tune::launch::{special_placement, takes_every_node},
};

/// What a launch is assumed to take, for the time that Slurm is asked for.
const LAUNCHES_A_MINUTE: usize = 3;

/// A point of the grid, and what is to be timed there.
pub(super) struct Entry<'a> {
    pub call: Call,
    /// With the run of each under the library's own choice.
    pub draws: Vec<(&'a Case, &'a Outcome)>,
    pub candidates: usize,
    pub picks: Vec<Pick>,
}

pub(super) struct Pick {
    pub name: String,
    pub predicted: f64,
    pub forcing: Forcing,
}

#[derive(PartialEq)]
pub(super) enum Forcing {
    Rules(Vec<Override>),
    Code(deploy::Rule),
}

/// Gives the files, and the number of launches.
pub(super) fn write(
    library: Library,
    absent: &[CallKind],
    repeats: usize,
    entries: &[Entry],
) -> Result<(Files, usize), InputError> {
    let (mut draft, mut variants, mut calls) = (Draft::default(), Vec::<&Forcing>::new(), Vec::new());
    for Entry { call, candidates, picks, .. } in entries {
        let mut contenders = Vec::new();
        for Pick { name, predicted, forcing } in picks {
            if !variants.contains(&forcing) {
                variants.push(forcing);
                add_variant(&mut draft, library, variants.len(), name, forcing)?;
            }
            let variant = 1 + variants.iter().position(|&known| known == forcing).expect("it has been added");
            let is_code = matches!(forcing, Forcing::Code(_));
            contenders.push(Contender { name: name.clone(), is_code, predicted: *predicted, variant });
        }
        contenders.sort_by(|a, b| b.predicted.total_cmp(&a.predicted));
        calls.push(PlannedCall { call: call.clone(), candidates: *candidates, contenders });
    }
    let mut plan = Plan { library, assumed_absent: absent.to_vec(), repeats, calls, steps: Vec::new() };
    let mut groups = std::collections::BTreeMap::<_, Vec<usize>>::new();
    for (number, Entry { call, .. }) in
        entries.iter().enumerate().filter(|(_, entry)| !entry.picks.is_empty())
    {
        groups.entry((call.collective, call.ranks, call.nodes)).or_default().push(number);
    }
    let nodes = groups.keys().map(|&(_, _, nodes)| nodes).max().unwrap_or(1);
    let placed = |numbers: &Vec<usize>| placement(&mut draft, &entries[numbers[0]], nodes);
    let placements: Vec<_> = groups.values().map(placed).collect::<Result<_, _>>()?;
    // A job that is cut short then has some repeats of everything.
    for repeat in 0..repeats {
        for (numbers, placement) in groups.values().zip(&placements) {
            add_repeat(&mut draft, &mut plan, entries, &variants, (numbers, placement, repeat))?;
        }
    }
    let launches = plan.steps.len();
    Ok((draft.finish(Purpose::Confirm, &plan, nodes, 10 + launches / LAUNCHES_A_MINUTE), launches))
}

/// The options that place the ranks of `entry` in a job of so many `nodes`. A file that they name goes into the folder.
fn placement(
    draft: &mut Draft,
    Entry { call, draws, .. }: &Entry,
    nodes: u32,
) -> Result<Vec<String>, InputError> {
    let job = &draws[0].0.native.job;
    if call.nodes < nodes && takes_every_node(job)? {
        let cause = format!(
            "{} ranks in cyclic placement would spread over all {nodes} nodes of the job",
            call.ranks
        );
        return Err(InputError::new(cause).fix("write a job for each number of nodes"));
    }
    let mut words = special_placement(job)?;
    if let [option, path, ..] = &mut words[..]
        && ["--hostfile", "--rankfile", "-f"].contains(&option.as_str())
    {
        let copy = format!("settings/{}.hosts", call.group());
        draft.file(copy.clone(), read_text(Path::new(path))?);
        *path = copy;
    }
    Ok(words)
}

/// Adds one launch for each variant of the calls with those `numbers`, which are of one group.
fn add_repeat(
    draft: &mut Draft,
    plan: &mut Plan,
    entries: &[Entry],
    variants: &[&Forcing],
    (numbers, placement, repeat): (&[usize], &[String], usize),
) -> Result<(), InputError> {
    let call = &entries[numbers[0]].call;
    let contenders = numbers.iter().flat_map(|&number| &plan.calls[number].contenders);
    let mut used: Vec<usize> = contenders.map(|contender| contender.variant).chain([0]).collect();
    used.sort_unstable();
    used.dedup();
    let turn = repeat % used.len();
    used.rotate_left(turn);
    let draw = repeat % numbers.iter().map(|&number| entries[number].draws.len()).max().unwrap_or(1);
    for variant in used {
        let is_timed = |&&number: &&usize| {
            variant == 0 || plan.calls[number].contenders.iter().any(|one| one.variant == variant)
        };
        let line = |&number: &usize| {
            let draws = &entries[number].draws;
            plan_line(number, draws[draw % draws.len()].0.problem())
        };
        let lines: String = numbers.iter().filter(is_timed).map(line).collect::<Result<_, _>>()?;
        let (step, name) =
            (call.step(variant, repeat), format!("{}-variant-{variant}-draw-{}", call.group(), draw + 1));
        draft.plan(&name, lines);
        let own = format!("variant-{variant}");
        let (program, settings) = match variant.checked_sub(1).map(|at| variants[at]) {
            None => ("benchmark", "none"),
            Some(Forcing::Rules(_)) => ("benchmark", own.as_str()),
            Some(Forcing::Code(_)) => (own.as_str(), "none"),
        };
        let (ranks, per_node) = (call.ranks.to_string(), call.ranks_per_node.to_string());
        let words = ["step", &step, &name, program, settings, &ranks, &per_node];
        draft.command(words.into_iter().chain(placement.iter().map(String::as_str)))?;
        plan.steps.push(step);
    }
    Ok(())
}

/// Adds the files by which the variant with that `number` forces the contender of that `name`.
fn add_variant(
    draft: &mut Draft,
    library: Library,
    number: usize,
    name: &str,
    forcing: &Forcing,
) -> Result<(), InputError> {
    let (format, stem) = (TuningFormat::of(library), format!("settings/variant-{number}"));
    let overrides = match forcing {
        Forcing::Rules(overrides) => overrides,
        Forcing::Code(rule) => {
            draft.file(format!("{stem}.c"), deploy::source(std::slice::from_ref(rule)));
            draft.script(format!("build variant-{number} {stem}.c"));
            return Ok(());
        }
    };
    let (path, text) = (format!("{stem}.rules"), format.write(overrides));
    let split = format
        .split()
        .and_then(|form| Some((form, format!("{path}{}", form.ending()), form.write(overrides)?)));
    let mut arguments = format.mpirun_arguments(&path, &text);
    arguments.extend(split.iter().flat_map(|(form, path, _)| form.mpirun_arguments(path)));
    // Every launcher passes on these variables, while each has its own options.
    let mut script = format!("# {name}\n");
    for &[option, variable, value] in arguments.as_chunks::<3>().0 {
        let prefix = if option == "--mca" { "OMPI_MCA_" } else { "" };
        let folder = if value.starts_with(&path) { "\"$PWD\"/" } else { "" };
        script += &format!("export {prefix}{variable}={folder}{}\n", quoted([value])?);
    }
    draft.file(format!("{stem}.sh"), script);
    split.into_iter().for_each(|(_, path, text)| draft.file(path, text));
    draft.file(path, text);
    Ok(())
}
