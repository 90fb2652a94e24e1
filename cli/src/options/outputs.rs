//! Defines the options for what a run gives beside its summary: further tables, a page, a trace and figures.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use collsim_experiments::{Scenario, write_whole};
use collsim_input::to_ron;
use collsim_models::{Detail, Outcome, compiled::WorkingFolder};
use collsim_plots::{
    Format, Size,
    report::About,
    run::{Kind, trace, traffic_block},
};
use collsim_sim_core::{InputError, RangeSet};

use crate::{
    context::Context,
    failure::Failure,
    files::{FileKind, admit_outputs, of_kind, page_path, path_ending_in},
    output::{self, warn},
    render::{count, printed_line},
    simulation::Simulation,
};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct Outputs {
    /// Add to the result
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    detail: Vec<Part>,
    /// Write a page with the verdict, its causes, the figures and a timeline to step through
    #[arg(long, value_name = "FILE.html", value_parser = page_path)]
    report: Option<PathBuf>,
    /// Write a trace for Perfetto
    #[arg(long, value_name = "FILE.json", value_parser = |text: &str| path_ending_in(text, &["json"]))]
    trace: Option<PathBuf>,
    /// The ranks to trace, such as 0-3,7 [default: the first 1024, and those that the verdict names]
    #[arg(long, value_name = "RANKS", requires = "trace")]
    trace_ranks: Option<RangeSet>,
    /// Draw timeline, causes, steps, load, traffic, links, memory or waits as .svg, .png or .pdf (waits also as .dot); repeatable
    #[arg(long, value_name = "KIND=FILE")]
    figure: Vec<FigureFile>,
    /// one-column, two-column, slide, or inches such as 3.33x2in [default: two-column]
    #[arg(long, value_name = "SIZE", requires = "figure")]
    figure_size: Option<Size>,
    /// Measure how long a compiled or Python program computes, and write that for --compute to replay
    #[arg(long, value_name = "FILE")]
    record_compute: Option<PathBuf>,
    /// Exit with status 7 if the program completes with a warning that it is erroneous
    #[arg(long)]
    pub strict: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    /// When each rank finished
    Ranks,
    /// Messages and bytes for each pair of ranks
    Traffic,
    /// The critical path: its causes and steps, what held it up, and the slowest ranks
    Path,
    /// The load of every link
    Links,
    /// The memory of the fullest rank and node over time
    Memory,
    /// A compiled or Python program's time in MPI, by call site and size
    Profile,
}

#[derive(Clone, Debug)]
pub(crate) struct FigureFile {
    pub kind: Kind,
    pub path: PathBuf,
    /// None for the wait-for graph in Graphviz's language.
    pub format: Option<Format>,
}

impl FromStr for FigureFile {
    type Err = InputError;

    /// A file that is named after its kind, such as `traffic.pdf`, needs no `KIND=`.
    fn from_str(text: &str) -> Result<Self, InputError> {
        let stem = Path::new(text).file_stem().unwrap_or_default().to_string_lossy();
        let (kind, path) = match text.split_once('=') {
            Some((kind, path)) => (kind.parse()?, path),
            None => {
                (stem.parse().map_err(|error: InputError| error.fix("write it like timeline=run.pdf"))?, text)
            }
        };
        let is_dot = kind == Kind::Waits && path_ending_in(path, &["dot", "gv"]).is_ok();
        let format = if is_dot { None } else { Some(Format::of_path(path.as_ref())?) };
        Ok(Self { kind, path: path.into(), format })
    }
}

impl Outputs {
    /// Refuses files that cannot be written, before the work that would fill them.
    pub(crate) fn check(&self, scenario: &Scenario) -> Result<(), InputError> {
        let kind = |figure: &FigureFile| figure.format.map_or(FileKind::Graphviz, |_| FileKind::Figure);
        let figures = self.figure.iter().map(|figure| (&figure.path, kind(figure)));
        let paths: Vec<_> = of_kind(FileKind::Page, &self.report)
            .chain(of_kind(FileKind::Trace, &self.trace))
            .chain(of_kind(FileKind::ComputeTimes, &self.record_compute))
            .chain(figures)
            .collect();
        // Finding a scenario's files may mean reading them.
        if paths.is_empty() { Ok(()) } else { admit_outputs(paths, &scenario.files()) }
    }

    pub(crate) fn has_report(&self) -> bool {
        self.report.is_some()
    }

    /// What goes into the result itself.
    fn shown(&self) -> Detail {
        let mut detail = Detail::default();
        detail.ranks = self.detail.contains(&Part::Ranks);
        detail.traffic = self.detail.contains(&Part::Traffic);
        detail.path = self.detail.contains(&Part::Path);
        detail.links = self.detail.contains(&Part::Links);
        detail.memory = self.detail.contains(&Part::Memory);
        detail
    }

    /// What the result and the files need together.
    fn needed(&self, ranks: u32) -> Detail {
        let mut detail = self.shown();
        if !detail.traffic {
            detail.traffic_block = traffic_block(ranks);
        }
        let for_report = Kind::ALL.iter().copied().filter(|_| self.report.is_some());
        let for_trace = self.trace.as_ref().map(|_| Kind::Timeline);
        let for_figures = self.figure.iter().map(|figure| figure.kind);
        for_report.chain(for_trace).chain(for_figures).for_each(|kind| kind.request(&mut detail));
        detail
    }

    /// Runs `scenario`, gathering what the outputs need.
    pub(crate) fn simulate(
        &self,
        mut scenario: Scenario,
        context: &Context,
    ) -> Result<Simulation, InputError> {
        if scenario.starts_a_program() && !context.json {
            // If that fails, so does the summary after it.
            scenario.hosting.echo = Some(Arc::new(|line| drop(output::print(printed_line(line)))));
        }
        self.record(scenario, context)
    }

    /// The same, where a program's output waits for the summary.
    pub(crate) fn record(&self, mut scenario: Scenario, context: &Context) -> Result<Simulation, InputError> {
        (scenario.hosting.folder, scenario.hosting.record_compute) =
            (WorkingFolder::Current, self.record_compute.clone());
        let mut simulation = Simulation::recording(scenario, |ranks| self.needed(ranks), context)?;
        simulation.is_strict = self.strict;
        Ok(simulation)
    }

    /// Writes the files and gives their paths, and drops what only they needed. `page` makes the report.
    pub(crate) fn write(
        &self,
        simulation: &mut Simulation,
        page: impl FnOnce(&About, &Outcome) -> String,
    ) -> Result<Vec<&Path>, Failure> {
        simulation.lists_links = self.shown().links;
        simulation.lists_profile = self.detail.contains(&Part::Profile);
        let Simulation { scenario, outcome, lists_profile, .. } = simulation;
        if (*lists_profile || self.record_compute.is_some()) && !scenario.starts_a_program() {
            warn("only a compiled or Python program has a profile, or compute times to record");
        }
        if self.shown().links && outcome.network.links.is_empty() {
            warn("--detail links shows nothing: the network model loaded no link");
        }
        if self.shown().path && outcome.critical_path.is_none() {
            warn("--detail path shows nothing: only a run in which all ranks finish has a critical path");
        }
        if self.shown().memory && outcome.memory.rank_history.is_empty() {
            warn("--detail memory shows nothing: no use of memory was recorded");
        }
        let mut written =
            Vec::from_iter(self.record_compute.as_deref().filter(|_| scenario.starts_a_program()));
        let mut save = |path, bytes: &[u8]| write_whole(path, bytes).map(|()| written.push(path));
        if let Some(path) = &self.report {
            let about = About::new(title(scenario, outcome.ranks), to_ron(scenario));
            save(path, page(&about, outcome).as_bytes())?;
        }
        if let Some(path) = &self.trace {
            let last = self.trace_ranks.as_ref().and_then(RangeSet::last);
            if let Some(absent) = last.filter(|&last| last >= outcome.ranks) {
                warn(format!("--trace-ranks names rank {absent}, and the last is {}", outcome.ranks - 1));
            }
            let trace = trace(outcome, self.trace_ranks.as_ref());
            save(path, trace.json.as_bytes())?;
            trace
                .caveats
                .iter()
                .for_each(|caveat| warn(format!("{caveat}; choose ranks with --trace-ranks")));
        }
        for FigureFile { kind, path, format } in &self.figure {
            let content =
                kind.draw(outcome, self.figure_size.unwrap_or_default()).map(|figure| match format {
                    Some(format) => figure.render(*format),
                    None => outcome.wait_graph.iter().flat_map(|graph| graph.to_dot().into_bytes()).collect(),
                });
            match content {
                Ok(content) => save(path, &content)?,
                Err(reason) => warn(format!("{} is not written: {reason}", path.display())),
            }
        }
        outcome.keep_only(self.shown());
        Ok(written)
    }
}

fn title(scenario: &Scenario, ranks: u32) -> String {
    let workload = Path::new(scenario.workload.as_deref().unwrap_or_default());
    let name = workload.file_name().unwrap_or_default().to_string_lossy();
    scenario.title.clone().unwrap_or_else(|| format!("{name} on {}", count(ranks, "rank")))
}
