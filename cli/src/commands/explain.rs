//! `collsim explain` sets algorithms or scenarios side by side, and says where their times differ.

use std::{path::Path, process::ExitCode};

use collsim_experiments::{
    Scenario,
    explain::{Explanation, explain},
    sweep::Experiment,
};
use collsim_models::{AlgorithmSpec, Verdict};
use collsim_plots::{
    Size,
    run::{Kind, Rival},
};
use collsim_sim_core::InputError;

use super::Context;
use crate::{
    failure::{Failure, exit_status},
    files::{self, FileKind, admit_outputs},
    options::{FigureFile, ScenarioOptions},
    output::{Versioned, warn},
    progress, render,
};

const MOST_RUNS: usize = 6;

const EXAMPLES: &str = "\
It compares two scenarios, the algorithms of --algorithm, or one scenario with and without
--against. A single algorithm is compared with the library's own choice.

Examples:
  collsim explain allreduce --ranks 64 --size 1MiB \\
      --algorithm ring,rabenseifner --figure steps.pdf
  collsim explain alltoall --ranks 32 --size 64KiB \\
      --against 'topology=FatTree(hosts_per_leaf: 8, uplinks: 2)'";

/// Say why one algorithm or scenario is faster than another
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A workload as for `collsim run`
    workload: String,
    /// A second workload to compare with, under the same options
    other: Option<String>,
    /// Compare with a second run that changes this setting, such as fabric=hdr; repeatable, to change several
    /// at once
    #[arg(long, value_name = "SETTING=VALUE", conflicts_with = "other")]
    against: Vec<String>,
    #[command(flatten)]
    options: ScenarioOptions,
    /// What to call the runs, in their order; repeatable
    #[arg(long = "name", value_name = "TEXT", help_heading = "Output")]
    names: Vec<String>,
    /// Draw steps, causes or load as .svg, .png or .pdf; repeatable
    #[arg(long, value_name = "KIND=FILE", value_parser = figure_of_several_runs, help_heading = "Output")]
    figure: Vec<FigureFile>,
    /// one-column, two-column, slide, or inches such as 3.33x2in [default: two-column]
    #[arg(long, value_name = "SIZE", requires = "figure", help_heading = "Output")]
    figure_size: Option<Size>,
    /// Draw figures without titles and footnotes
    #[arg(long, requires = "figure", help_heading = "Output")]
    bare: bool,
}

fn figure_of_several_runs(text: &str) -> Result<FigureFile, InputError> {
    let figure: FigureFile = text.parse()?;
    if matches!(figure.kind, Kind::Steps | Kind::Causes | Kind::Load) {
        return Ok(figure);
    }
    let error = InputError::new(format!("`{}` is a figure of one run", figure.kind.name()));
    Err(error.fix("draw steps, causes or load, or use `collsim run`"))
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let mut scenarios = scenarios(&args)?;
    if scenarios.len() > MOST_RUNS || args.names.len() > scenarios.len() {
        let cause = format!("there are {} runs and {} names", scenarios.len(), args.names.len());
        let fix =
            format!("give up to {MOST_RUNS} runs, and at most a name for each; `collsim compare` ranks more");
        return Err(InputError::new(cause).fix(fix).into());
    }
    scenarios.iter_mut().zip(&args.names).for_each(|((name, _), given)| name.clone_from(given));
    if !args.figure.is_empty() {
        let inputs: Vec<_> = scenarios.iter().flat_map(|(_, scenario)| scenario.files()).collect();
        admit_outputs(args.figure.iter().map(|figure| (&figure.path, FileKind::Figure)), &inputs)?;
    }
    let keeps_load = args.figure.iter().any(|figure| figure.kind == Kind::Load);
    let explanation =
        progress::observe(|observer| explain(&scenarios, &context.registry, keeps_load, observer))?;
    draw(&args, &explanation)?;
    context.print(&Versioned::new(&explanation), || render::explanation(&explanation))?;
    let failed = explanation.runs.iter().find(|run| run.outcome.verdict != Verdict::Completed);
    Ok(failed.map_or(ExitCode::SUCCESS, |run| exit_status(&run.outcome, false)))
}

/// The runs, each with a name that tells it from the others.
fn scenarios(args: &Args) -> Result<Vec<(String, Scenario)>, InputError> {
    let mut options = args.options.clone();
    let mut algorithms = options.take_algorithms()?;
    if args.other.is_none() && args.against.is_empty() && !algorithms.is_empty() {
        algorithms.extend((algorithms.len() == 1 && !algorithms[0].is_native()).then(AlgorithmSpec::default));
        let with = |algorithm: &AlgorithmSpec| {
            let options = ScenarioOptions { algorithm: Some(algorithm.to_string()), ..options.clone() };
            Ok((algorithm.to_string(), options.scenario(&args.workload)?))
        };
        return algorithms.iter().map(with).collect::<Result<_, _>>().map(without_folders);
    }
    if algorithms.len() > 1 {
        let error = InputError::new("both the algorithm and something else would differ between the runs");
        return Err(error.fix("give one algorithm, and add --against algorithm=NAME for the other"));
    }
    options.algorithm = algorithms.first().map(ToString::to_string);
    let first = options.scenario(&args.workload)?;
    if args.against.is_empty() {
        let named = |workload: &String| {
            options
                .scenario(workload)
                .map(|scenario| (scenario.title.clone().unwrap_or(workload.clone()), scenario))
        };
        return [&args.workload]
            .into_iter()
            .chain(&args.other)
            .map(named)
            .collect::<Result<_, _>>()
            .map(without_folders);
    }
    let (mut second, mut before, mut after) = (first.clone(), Vec::new(), Vec::new());
    for change in &args.against {
        let (name, value) = change.split_once('=').ok_or_else(|| {
            InputError::new(format!("`{change}` has no value")).at("against").fix("write it like fabric=hdr")
        })?;
        let name = Experiment::setting_called(name.trim().trim_start_matches('-'));
        second.set(&name, value)?;
        let old = first.entries().into_iter().find(|entry| entry.0 == name);
        before.push(old.map_or(format!("default {name}"), |(_, old)| format!("{name}={old}")));
        after.push(format!("{name}={value}"));
    }
    before.dedup();
    Ok(vec![(before.join(", "), first), (after.join(", "), second)])
}

/// Calls files by their own names, if those tell them apart.
fn without_folders(mut runs: Vec<(String, Scenario)>) -> Vec<(String, Scenario)> {
    let short = |(name, scenario): &(String, Scenario)| match Path::new(name).file_name() {
        Some(file) if scenario.title.as_ref() != Some(name) => file.display().to_string(),
        _ => name.clone(),
    };
    let names: Vec<_> = runs.iter().map(short).collect();
    if collsim_input::each_once(&names).is_ok() {
        runs.iter_mut().zip(names).for_each(|((name, _), short)| *name = short);
    }
    runs
}

fn draw(args: &Args, explanation: &Explanation) -> Result<(), Failure> {
    let rivals: Vec<_> = (explanation.runs.iter())
        .map(|run| Rival::new(&run.name, &run.outcome).with_bound(run.bound.map(|bound| bound.time())))
        .collect();
    for FigureFile { kind, path, .. } in &args.figure {
        match kind.draw_rivals(&rivals, args.figure_size.unwrap_or_default(), args.bare) {
            Ok(figure) => files::save_figure(Some(path), || figure).map(|()| files::announce(&[path]))?,
            Err(reason) => warn(format!("{} is not written: {reason}", path.display())),
        }
    }
    Ok(())
}
