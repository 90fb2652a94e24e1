//! `collsim tune` finds a library's fastest algorithms, and writes the tuning file that makes it use them.

use std::{
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    compare::ProgramGain,
    split_list,
    tune::{Request, Tuning, calls_of_program, shortlist, tune, tune_measured},
    write_whole,
};
use collsim_models::selection::{CallKind, TuningFormat, with_ending};
use serde::Serialize;

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind, of_kind},
    options::{Grid, ScenarioOptions, Surveys},
    output::{self, Versioned},
    progress,
    render::{self, Written},
};

const EXAMPLES: &str = "\
--ranks and --size take lists (16,48,64) and doubling ranges (8B..1MiB, the default size). --algorithm limits
the search to a list. Calls beyond the grid keep the library's own choice. The file keeps every legal MPI call
right, unless --assume-no rules some out.

Examples:
  collsim tune allgatherv allreduce --library openmpi-4.1 --ranks 8,16 \\
      --fabric opa --out rules.conf
  collsim tune reduce --ranks 8 --assume-no noncommutative --out rules.conf
  collsim tune alltoall --library mpich-4.0 --ranks 16 --ranks-per-node 4 \\
      --out selection.json
  collsim tune allgatherv --ranks 8 --size 1KiB --with-code --confirm job";

const CLUSTER: &str = "Confirming on the cluster";

/// Find a library's fastest algorithms, and write the tuning file that makes it use them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("job").args(["confirm", "measured"]))]
pub(crate) struct Args {
    /// Collectives, scenarios (.ron) of one each, or one MPI program, whose own calls are then tuned
    #[arg(required = true, value_name = "COLLECTIVE")]
    collectives: Vec<String>,
    #[command(flatten)]
    options: ScenarioOptions,
    /// Allow rules that break calls which the job never makes: noncommutative, ignored-arguments, mixed-datatypes
    #[arg(long, value_name = "KINDS", value_delimiter = ',', help_heading = "Library")]
    assume_no: Vec<String>,
    /// Where to write Open MPI's rules file, MPICH's selection file or Intel MPI's settings
    #[arg(long, value_name = "FILE", required_unless_present = "confirm", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Write no rules yet, but a job for the cluster that times the library's choice and the simulator's favourites
    #[arg(long, value_name = "DIR", conflicts_with_all = ["out", "measured"], help_heading = CLUSTER)]
    confirm: Option<PathBuf>,
    /// Write rules only for the gains that this job has measured; the other options must be those of --confirm
    #[arg(long, value_name = "DIR", help_heading = CLUSTER)]
    measured: Option<PathBuf>,
    /// The most candidates to time at a point [default: 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..), requires = "job", help_heading = CLUSTER)]
    favourites: Option<u8>,
    /// How often to launch each [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(3..=100), requires = "job", help_heading = CLUSTER)]
    repeats: Option<u8>,
    /// Also time the best algorithms that the library lacks and `collsim deploy` can write in C (allgather and allgatherv only)
    #[arg(long, requires = "job", help_heading = CLUSTER)]
    with_code: bool,
}

/// A tuning that has been written.
#[derive(Serialize)]
struct Deployment {
    #[serde(flatten)]
    tuning: Tuning,
    #[serde(flatten)]
    written: Written,
    /// What the file does for all the calls of a program, on each number of ranks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    program: Vec<ProgramGain>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    files::admit_outputs(of_kind(FileKind::Tuning, &args.out), [])?;
    let workloads: Vec<_> = args.collectives.iter().flat_map(|list| split_list(list)).collect();
    let absent: Result<Vec<CallKind>, _> = args.assume_no.iter().map(|kind| kind.parse()).collect();
    let absent = absent.map_err(|error| error.at("assume-no"))?;
    let (Grid { cases, algorithms }, surveys) = match Surveys::new(&workloads, &args.options, context)? {
        Some(Surveys { runs, algorithms }) => (Grid { cases: calls_of_program(&runs)?, algorithms }, runs),
        None => (Grid::new(&workloads, args.options, context)?, Vec::new()),
    };
    let Some(out) = &args.out else {
        let (folder, mut request) = (args.confirm.expect("clap asks for one of the two"), Request::default());
        request.favourites = args.favourites.map_or(request.favourites, usize::from);
        (request.repeats, request.with_code) =
            (args.repeats.map_or(request.repeats, usize::from), args.with_code);
        let job = progress::observe(|observer| shortlist(&cases, &algorithms, &absent, request, observer))?;
        files::hand_out(&folder, &job.files)?;
        return context.print(&Versioned::new(&job), || render::cluster::shortlist(&job, &folder));
    };
    let tuning = progress::observe(|observer| match &args.measured {
        Some(folder) => tune_measured(&cases, &algorithms, &absent, folder, observer),
        None => tune(&cases, &algorithms, &absent, observer),
    })?;
    let tuning = tuning.for_program(&surveys)?;
    if tuning.assumed_absent.is_empty() && !absent.is_empty() {
        output::note(format_args!(
            "--assume-no has no effect: the rules of {} test each call",
            tuning.library
        ));
    }
    let written = write(&tuning, out)?;
    let gains = surveys.iter().filter_map(|survey| survey.gain_under(out).transpose());
    let deployment = Deployment { tuning, written, program: gains.collect::<Result<_, _>>()? };
    let Deployment { tuning, written, program } = &deployment;
    context.print(&deployment, || render::tuning(tuning, written) + &render::program_gains(program))
}

/// Writes the tuning file as `out`, and any others beside it.
fn write(tuning: &Tuning, out: &Path) -> Result<Written, Failure> {
    // The ranks may start in another folder, where Open MPI would silently miss a relative path.
    let (file, format) = (path::absolute(out)?, TuningFormat::of(tuning.library));
    let form = format.split().filter(|_| tuning.split_text.is_some());
    let split_file = form.map(|form| with_ending(&file, form.ending()));
    let code_file = tuning.code_text.as_ref().map(|_| with_ending(&file, ".c"));
    files::admit_outputs(
        of_kind(FileKind::Tuning, &split_file).chain(of_kind(FileKind::Code, &code_file)),
        [],
    )?;
    let further = split_file.iter().zip(&tuning.split_text).chain(code_file.iter().zip(&tuning.code_text));
    for (path, text) in further {
        write_whole(path, text.as_bytes())?;
    }
    write_whole(out, tuning.text.as_bytes())?;
    let shown = |path: PathBuf| path.display().to_string();
    let (file, split_file, code_file) = (shown(file), split_file.map(shown), code_file.map(shown));
    let placement = tuning.launch_arguments.iter().map(String::as_str);
    let options = format.mpirun_arguments(&file, &tuning.text);
    let of_split = form.iter().zip(&split_file).flat_map(|(form, path)| form.mpirun_arguments(path));
    let words = ["mpirun"].into_iter().chain(placement).chain(options).chain(of_split).chain(["./program"]);
    let mpirun = shlex::try_join(words).map_err(|error| Failure::cannot("quote the path", error))?;
    Ok(Written { file, split_file, code_file, mpirun })
}
