//! `collsim sweep` runs a grid of simulations, and writes their table and figures.

use std::{
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::sweep::{Admission, Experiment, Folder, Manifest, Scaling, Shard, Sweep, slurm};
use collsim_sim_core::{Bytes, InputError};
use serde_json::json;

use super::Context;
use crate::{
    failure::Failure,
    options::{Products, ScenarioOptions},
    output::{self, Versioned},
    progress,
    render::{self, count},
    stored_figures,
};

const EXAMPLES: &str = "\
Most options take a list, and numeric ones also a doubling range such as 16..256. To reproduce an
earlier sweep, give its folder as the workload.

Examples:
  collsim sweep allgatherv --ranks 16..128 --size 8B,64KiB \\
      --algorithm native,hypercube --out results
  collsim sweep barrier --ranks 16 --fault 'DropRoute(mode: Silent)' \\
      --vary faults.probability=1e-4,1e-3,1e-2 --repeats 50 --out hangs
  collsim sweep results --out again";

/// Run a grid of simulations, and write results.csv and figures
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A workload as for `run`, an experiment file (.ron), or the folder of an earlier sweep
    workload: String,
    /// The folder for the results. Finished runs in it are reused when you resume a sweep, widen its ranges
    /// or add repeats
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Vary any setting, or a field such as faults.probability, noise.length or params.n; repeatable
    #[arg(long, value_name = "NAME=LIST")]
    vary: Vec<String>,
    /// The runs of each point, with different seeds [default: 1]
    #[arg(long, value_name = "N")]
    repeats: Option<u32>,
    /// weak: --size is each rank's size; strong: --size is the total of all ranks [default: weak]
    #[arg(long, value_name = "KIND")]
    scaling: Option<Scaling>,
    /// Say how many runs there are and what they will cost, and stop
    #[arg(long)]
    dry_run: bool,
    /// The most memory for all runs at once [default: 80% of what is free]
    #[arg(long, value_name = "SIZE")]
    host_memory: Option<Bytes>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    options: ScenarioOptions,
    #[command(flatten)]
    products: Products,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Several machines")]
struct ClusterOptions {
    /// Do only this part of the runs; `collsim merge` joins the parts
    #[arg(long, value_name = "I/N", conflicts_with_all = ["slurm", "report"])]
    shard: Option<Shard>,
    /// Submit the runs that are missing as a Slurm job array, with a merge after it
    #[arg(long, conflicts_with = "report")]
    slurm: bool,
    /// The most tasks of the array
    #[arg(long, value_name = "N", default_value_t = 16, requires = "slurm", value_parser = clap::value_parser!(u32).range(1..))]
    tasks: u32,
    /// The cores of each task
    #[arg(long, value_name = "N", default_value_t = 1, requires = "slurm")]
    cpus_per_task: usize,
    /// Passed to sbatch
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// Passed to sbatch
    #[arg(long, value_name = "LIMIT", requires = "slurm")]
    time: Option<String>,
    /// Passed to sbatch
    #[arg(long, value_name = "SIZE", requires = "slurm")]
    mem: Option<String>,
}

pub(super) fn run(mut args: Args, context: &Context) -> Result<ExitCode, Failure> {
    args.out.iter().try_for_each(|out| args.products.check(out))?;
    // Reading the manifest may change the working directory.
    let source = path::absolute(&args.workload).ok().filter(|path| path.join(Manifest::FILE_NAME).is_file());
    let earlier = earlier_manifest(&mut args)?;
    let experiment = experiment(&args, earlier.as_ref())?;
    stored_figures::check(&experiment.figures, args.out.as_deref())?;
    let sweep = Sweep::plan(experiment, &context.registry)?;
    let manifest = sweep.manifest()?;
    if let Some(change) = earlier.as_ref().and_then(|earlier| earlier.change_of_inputs(&manifest)) {
        let error = InputError::new(format!("{change} since the sweep was made")).at(&args.workload);
        return Err(error.fix("put it as it was, or start a new sweep from options").into());
    }
    if let Some(maker) = earlier.and_then(|earlier| manifest.other_maker(&earlier)) {
        output::warn(format_args!("{maker} made that sweep, so these results may differ"));
    }
    sweep.notes().iter().for_each(output::note);
    match args.out.as_deref().filter(|_| !args.dry_run) {
        None => {
            sweep.warnings().iter().for_each(output::warn);
            let forecast = sweep.timed_forecast(&runs_to_do(&sweep, manifest, &args, source)?);
            context.print(&Versioned::new(forecast), || render::forecast(&forecast))
        }
        Some(out) if args.cluster.slurm => submit(&Folder::open(out, manifest)?, args.cluster, context),
        Some(out) => fill(&sweep, Folder::open(out, manifest)?, &args, context),
    }
}

/// The runs that the folder of `--out` lacks. Without one, those that would widen the earlier sweep in `source`, or else all.
fn runs_to_do(
    sweep: &Sweep,
    manifest: Manifest,
    args: &Args,
    source: Option<PathBuf>,
) -> Result<Vec<usize>, Failure> {
    let missing = match &args.out {
        Some(out) => Some(Folder::missing_at(out, manifest)?),
        None => source
            .and_then(|source| Folder::missing_at(&source, manifest).ok())
            .filter(|runs| !runs.is_empty()),
    };
    let runs = missing.unwrap_or_else(|| (0..sweep.runs()).collect());
    if runs.len() < sweep.runs() {
        let folder = args.out.as_deref().unwrap_or(args.workload.as_ref()).display();
        let finished = count((sweep.runs() - runs.len()) as u64, "finished run");
        output::note(format_args!("{folder} holds {finished}, which the estimate leaves out"));
    }
    Ok(runs)
}

/// The manifest that the workload names, if it names one. Unless its inputs are here, we work where it was made.
fn earlier_manifest(args: &mut Args) -> Result<Option<Manifest>, Failure> {
    let path = Path::new(&args.workload);
    let is_folder = path.join(Manifest::FILE_NAME).is_file()
        && !collsim_experiments::Scenario::is_builtin(&args.workload);
    if !is_folder && path.extension().is_none_or(|extension| extension != "json") {
        return Ok(None);
    }
    let manifest = Manifest::read(path)?;
    if let Some(directory) =
        manifest.directory.as_ref().filter(|directory| directory.is_dir() && !manifest.finds_its_inputs())
    {
        if *directory != std::env::current_dir()? {
            refuse_relative_files(args, directory)?;
        }
        for path in args.out.iter_mut().chain(&mut args.products.report) {
            *path = path::absolute(&path)?;
        }
        std::env::set_current_dir(directory)?;
    }
    Ok(Some(manifest))
}

/// From `directory`, the same name could mean another file.
fn refuse_relative_files(args: &Args, directory: &Path) -> Result<(), InputError> {
    let varied = args.vary.iter().filter_map(|entry| Some(entry.split_once('=')?.1));
    let lists = args.options.entries().into_iter().map(|(_, list)| list).chain(varied);
    let is_local =
        |item: &&str| item.contains(['.', '/']) && Path::new(item).is_relative() && Path::new(item).exists();
    lists.flat_map(collsim_experiments::split_list).find(is_local).map_or(Ok(()), |file| {
        let error = InputError::new(format!("that sweep finds its files from {}", directory.display()));
        Err(error.at(file).fix("give an absolute path, or run the command there"))
    })
}

fn experiment(args: &Args, earlier: Option<&Manifest>) -> Result<Experiment, InputError> {
    let mut experiment = earlier.map_or_else(|| Experiment::open(&args.workload), Manifest::experiment)?;
    args.options.check(&args.workload)?;
    args.options.make_room(&mut experiment.scenario)?;
    let mut given: Vec<_> =
        args.options.names()?.into_iter().filter(|name| name != "faults" && name != "noise").collect();
    given.extend(args.options.has_arguments().then(|| "arguments".to_owned()));
    given.iter().for_each(|name| experiment.fix(name));
    args.options.entries().into_iter().try_for_each(|(name, text)| experiment.set(name, text))?;
    for entry in &args.vary {
        let malformed = || {
            InputError::new(format!("`{entry}` has no `=`"))
                .at("--vary")
                .fix("write it like model=loggp,flow")
        };
        let (name, list) = entry.split_once('=').ok_or_else(malformed)?;
        let setting = Experiment::setting_called(name);
        if given.contains(&setting) {
            return Err(InputError::twice(name)
                .at("--vary")
                .fix("give one list, as an option or with --vary"));
        }
        given.push(setting);
        experiment.fix(name);
        experiment.vary.insert(name.to_owned(), list.to_owned());
    }
    experiment.repeats = args.repeats.unwrap_or(experiment.repeats);
    experiment.scaling = args.scaling.unwrap_or(experiment.scaling);
    Ok(experiment)
}

fn fill(sweep: &Sweep, mut folder: Folder, args: &Args, context: &Context) -> Result<ExitCode, Failure> {
    let shard = args.cluster.shard.unwrap_or(Shard::WHOLE);
    let missing = folder.missing(shard);
    if shard == Shard::WHOLE && missing.len() < sweep.runs() {
        output::note(format_args!(
            "{} of {} are done already",
            sweep.runs() - missing.len(),
            count(sweep.runs() as u64, "run")
        ));
    }
    let bar =
        progress::bar(missing.iter().map(|&run| sweep.weight(run)).sum(), count(missing.len() as u64, "run"));
    folder.fill(sweep, shard, &Admission::new(args.host_memory), |run| bar.inc(sweep.weight(run)))?;
    drop(bar);
    if args.cluster.shard.is_none() {
        return args.products.deliver(&folder, context);
    }
    context.print(
        &Versioned::new(json!({ "shard": shard.to_string(), "folder": folder.path().display().to_string() })),
        || {
            format!(
                "shard {shard} is done; when all are, run: collsim merge {}",
                render::shell_word(folder.path())
            )
        },
    )
}

fn submit(folder: &Folder, options: ClusterOptions, context: &Context) -> Result<ExitCode, Failure> {
    let mut request = slurm::Request::default();
    (request.tasks, request.threads) = (options.tasks, options.cpus_per_task);
    (request.partition, request.time, request.memory) = (options.partition, options.time, options.mem);
    let submission = slurm::submit(folder, &std::env::current_exe()?, &request)?;
    let array = submission
        .array
        .as_ref()
        .map_or(String::new(), |array| format!("job {array} with {}, and ", count(submission.tasks, "task")));
    context.print(&Versioned::new(&submission), || format!(
        "submitted {array}job {} to merge into {}\nif a task fails, the same command submits what is missing",
        submission.merge,
        folder.path().display()
    ))
}
