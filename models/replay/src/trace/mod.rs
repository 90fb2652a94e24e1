//! Time-independent traces of SimGrid: each rank's calls of MPI, with its work between them in flops.

mod action;
mod infer;
mod play;
mod program;
mod read;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use action::Action;
use collsim_input::read_text;
use collsim_mpi::{Comm, Demand, Finding, Job, Launch, Outcome, Planner, Verdict, Workload};
use collsim_sim_core::{InputError, RangeSet, Task};
use program::Programs;
pub(crate) use read::is_remark;

use crate::places::name_places;

/// A time-independent trace. Its collectives are run by the job's library.
#[derive(Clone)]
pub struct Trace {
    programs: Arc<Programs>,
    flops: Option<f64>,
}

impl Trace {
    /// Assumed.
    const DEFAULT_FLOPS: f64 = 1e9;

    pub(super) fn read(files: &[PathBuf]) -> Result<Self, InputError> {
        Ok(Self { programs: Arc::new(read::programs(files)?), flops: None })
    }

    /// The number of ranks that it is for.
    pub fn ranks(&self) -> u32 {
        self.programs.ranks.len() as u32
    }

    /// Sets the flops that a rank does in a second, written as `2.5e9` or as SimGrid's `2.5Gf`. At first it is 1e9.
    pub fn set_speed(&mut self, text: &str) -> Result<(), InputError> {
        let lower = text.trim().to_lowercase();
        let number =
            ["flop/s", "flops", "f"].iter().find_map(|unit| lower.strip_suffix(unit)).unwrap_or(&lower);
        let scaled = |(prefix, factor)| Some((number.strip_suffix(prefix)?, factor));
        let prefixes = [('k', 1e3), ('m', 1e6), ('g', 1e9), ('t', 1e12), ('p', 1e15)];
        let (digits, factor) = prefixes.into_iter().find_map(scaled).unwrap_or((number, 1.0));
        let speed = digits.trim().parse().ok().map(|speed: f64| speed * factor);
        let refusal = || {
            InputError::new(format!("`{text}` is no speed of 1 flop a second or more"))
                .fix("write 2.5e9 or 2.5Gf")
        };
        self.flops = Some(speed.filter(|speed| speed.is_finite() && *speed >= 1.0).ok_or_else(refusal)?);
        Ok(())
    }
}

impl Workload for Trace {
    fn demand(&self, job: &Job, _nodes: u32, _planner: &Planner) -> Result<Demand, InputError> {
        if job.ranks == self.ranks() {
            return Ok(Demand::default());
        }
        Err(InputError::new(format!("the trace is for {} ranks, not {}", self.ranks(), job.ranks)))
    }

    fn may_run_twice(&self) -> bool {
        true
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        Box::new(self)
    }
}

impl Launch for Trace {
    fn start(&self, world: Comm) -> Task {
        Box::pin(play::run(self.programs.clone(), self.flops.unwrap_or(Self::DEFAULT_FLOPS), world))
    }

    fn conclude(&self, _world: &Comm, outcome: &mut Outcome) -> Result<(), InputError> {
        let Programs { files, ranks, warnings } = &*self.programs;
        if self.flops.is_none() {
            outcome
                .machine
                .assumptions
                .push("a rank does 1e9 flops a second; --param flops sets that".into());
        }
        let has_sendrecv = || {
            ranks
                .iter()
                .flat_map(|rank| &rank.actions)
                .any(|(_, action)| matches!(action, Action::SendRecv(_)))
        };
        if outcome.verdict == Verdict::Hang && has_sendrecv() {
            let text = "the hang may be the trace's, since SimGrid leaves out an MPI_Sendrecv with MPI_PROC_NULL on one side";
            let finding = Finding::new("trace", RangeSet::default(), text);
            outcome.warnings.push(finding.fix("if the program has such calls, run it with collsim itself"));
        }
        outcome.warnings.extend(warnings.iter().cloned());
        name_places(outcome, |rank| &files[ranks[rank as usize].file]);
        Ok(())
    }
}

/// The file that `index` means by `name`. SimGrid writes paths from where it ran, and traces get moved, so the
/// folder of that name beside the index goes first.
pub(super) fn locate(index: &Path, name: &str) -> Option<PathBuf> {
    let (folder, name) = (index.parent().unwrap_or(Path::new("")), Path::new(name));
    let beside = name.parent().and_then(Path::file_name).zip(name.file_name());
    let beside = beside.map(|(inner, file)| folder.join(inner).join(file));
    let written = folder.join(name);
    let places = if name.is_absolute() { [beside, Some(written)] } else { [Some(written), beside] };
    places.into_iter().flatten().chain([name.to_owned()]).find(|path| path.is_file())
}

/// The files that an index lists, each once.
pub(super) fn listed_files(index: &Path) -> Result<Vec<PathBuf>, InputError> {
    let (text, mut seen) = (read_text(index)?, BTreeSet::new());
    let names =
        text.lines().map(str::trim).zip(1..).filter(|&(name, _)| !is_remark(name) && seen.insert(name));
    let find = |(name, line): (&str, _)| {
        locate(index, name).ok_or_else(|| {
            let name: String = name.escape_debug().take(200).collect();
            let error = InputError::new(format!("there is no file {name}")).at_line(index.display(), line);
            error.fix("keep the folder of the ranks' files beside the index")
        })
    };
    names.map(find).collect()
}
