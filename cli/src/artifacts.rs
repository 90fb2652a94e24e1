//! The files that a run can write beside its result.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_experiments::Scenario;
use collsim_experiments::write_whole;
use collsim_models::{Detail, Outcome};
use collsim_plots::{
    Format, Size,
    report::{About, run_page},
    run::{Kind, trace},
};
use collsim_sim_core::{InputError, RangeSet, input::to_ron};

use crate::{
    failure::Failure,
    output::{self, WARN},
    render,
};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct Artifacts {
    /// Write a page with the verdict, its causes, the figures and a timeline to step through
    #[arg(long, value_name = "FILE.html", value_parser = page_path)]
    report: Option<PathBuf>,
    /// Write a trace for Perfetto
    #[arg(long, value_name = "FILE.json", value_parser = |text: &str| path_ending_in(text, &["json"]))]
    trace: Option<PathBuf>,
    /// The ranks to trace, such as 0-3,7 [default: the first 1024, and those that the verdict names]
    #[arg(long, value_name = "RANKS", requires = "trace")]
    trace_ranks: Option<RangeSet>,
    /// Draw timeline, traffic, links, memory or waits as .svg, .png or .pdf (waits also as .dot); repeatable
    #[arg(long, value_name = "KIND=FILE")]
    figure: Vec<FigureFile>,
    /// one-column, two-column or slide [default: two-column]
    #[arg(long, value_name = "SIZE", requires = "figure")]
    figure_size: Option<Size>,
}

#[derive(Clone, Debug)]
struct FigureFile {
    kind: Kind,
    path: PathBuf,
    /// None for the wait-for graph in Graphviz's language.
    format: Option<Format>,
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

/// The value of `--report`.
pub(crate) fn page_path(text: &str) -> Result<PathBuf, InputError> {
    path_ending_in(text, &["html", "htm"])
}

/// Insisting on the extension keeps a slip on the command line from overwriting a program or a scenario.
fn path_ending_in(text: &str, extensions: &[&str]) -> Result<PathBuf, InputError> {
    let path = PathBuf::from(text);
    let extension = path.extension().unwrap_or_default();
    if extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Ok(path);
    }
    Err(InputError::new(format!("the file's name must end in .{}", extensions[0])))
}

/// Refuses a place where no file can be, before the work that would fill it.
pub(crate) fn check_writable(path: &Path) -> Result<(), InputError> {
    let cause = match path.ancestors().skip(1).find(|folder| folder.is_file()) {
        Some(file) => format!("{} is a file and not a folder", file.display()),
        None if path.is_dir() => "this is a folder".into(),
        None => return Ok(()),
    };
    Err(InputError::new(cause).at(path.display()).fix("choose another path"))
}

impl Artifacts {
    pub(crate) fn check(&self) -> Result<(), Failure> {
        let figures = self.figure.iter().map(|figure| &figure.path);
        let paths: Vec<&PathBuf> = self.report.iter().chain(&self.trace).chain(figures).collect();
        for (index, path) in paths.iter().enumerate() {
            check_writable(path)?;
            if paths[..index].contains(path) {
                let error = InputError::new("two figures would go into this file").at(path.display());
                return Err(error.fix("give each its own").into());
            }
        }
        Ok(())
    }

    pub(crate) fn request(&self, detail: &mut Detail) {
        let for_report = Kind::ALL.iter().copied().filter(|_| self.report.is_some());
        let for_trace = self.trace.as_ref().map(|_| Kind::Timeline);
        let for_figures = self.figure.iter().map(|figure| figure.kind);
        for_report.chain(for_trace).chain(for_figures).for_each(|kind| kind.request(detail));
    }

    pub(crate) fn write(
        &self,
        scenario: &Scenario,
        outcome: &Outcome,
        story: Option<&str>,
    ) -> Result<(), Failure> {
        if let Some(absent) =
            self.trace_ranks.as_ref().and_then(RangeSet::last).filter(|&last| last >= outcome.ranks)
        {
            warn(format!("--trace-ranks names rank {absent}, and the last is {}", outcome.ranks - 1));
        }
        if let Some(path) = &self.report {
            let workload = Path::new(scenario.workload.as_deref().unwrap_or_default());
            let name = workload.file_name().unwrap_or_default().to_string_lossy();
            let plain = || format!("{name} on {}", render::count(outcome.ranks, "rank"));
            let title = scenario.title.clone().unwrap_or_else(plain);
            let mut about = About::new(title, to_ron(scenario));
            about.story = story.unwrap_or_default().to_owned();
            save(path, run_page(&about, outcome).as_bytes())?;
        }
        if let Some(path) = &self.trace {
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
        Ok(())
    }
}

/// Writes a file and says so.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_whole(path, bytes)?;
    output::note(format_args!("wrote {}", path.display()));
    Ok(())
}

pub(crate) fn warn(text: String) {
    output::note(format_args!("{WARN}warning:{WARN:#} {text}"));
}
