//! Decides which algorithm a library runs for a call, by default or under a tuning file.

mod call_kind;
mod choice;
mod condition;
mod finder;
mod intel;
mod library_file;
mod mpich;
mod openmpi;
mod plan;
mod source;
mod split_file;
mod table;
#[cfg(test)]
mod tests;
mod tunable;

use std::{fs::File, io::Read, path::Path, sync::Arc};

use collsim_input::read_text;
use collsim_sim_core::{Bytes, InputError};
use collsim_spec::{Library, LibraryFamily};

pub use call_kind::CallKind;
pub use choice::Choice;
pub use collsim_spec::TreeKind;
use finder::Finder;
pub use finder::with_ending;
pub use intel::by_number;
pub use plan::TuningFormat;
pub(super) use plan::blocking_algorithms;
use source::Source;
pub use split_file::SplitFormat;
use table::{default_choice, split_by_node, table_for};
pub use tunable::{Lookup, Override, Tunable};

use super::Problem;

/// The largest tuning file that is read. MPICH's whole tree is about 30 KiB.
const MAX_TUNING_FILE: Bytes = Bytes::mib(16);

/// A library's way of choosing algorithms. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Selection {
    library: Library,
    tuning: Option<Arc<Tuning>>,
}

#[derive(Debug)]
struct Tuning {
    rules: Rules,
    source: Source,
}

#[derive(Debug)]
enum Rules {
    OpenMpi(openmpi::Settings),
    Mpich(mpich::Tree, Option<mpich::device::Device>),
    Intel(intel::Settings),
}

impl Selection {
    /// The library's default choice.
    pub fn of(library: Library) -> Self {
        Self { library, tuning: None }
    }

    /// The library's choice under Open MPI's rules file or `mca-params.conf`, or MPICH's selection file. A file that the library
    /// would drop or abort on is an error that names the line.
    pub fn with_tuning(library: Library, file: &Path) -> Result<Self, InputError> {
        let mut source = Source::new(file.display().to_string());
        let text = read_text(file)?;
        if has_byte_order_mark(file) {
            source.warn(1, "save the file as plain ASCII before deploying it: it has a byte-order mark");
        }
        if is_mca_parameters(&text) && std::fs::read(file).is_ok_and(|bytes| bytes.contains(&b'\r')) {
            source.warn(
                1,
                "save the file with Unix line ends before deploying it: Open MPI would reject its values",
            );
        }
        Self::read(library, &text, Finder::Beside(file), source)
    }

    fn read(library: Library, text: &str, finder: Finder, mut source: Source) -> Result<Self, InputError> {
        if text.len() as u64 > MAX_TUNING_FILE.0 {
            return Err(
                InputError::new(format!("a tuning file may have at most {MAX_TUNING_FILE}")).at(source.name)
            );
        }
        check_kind(library, text, &source)?;
        let rules = match library.profile().family {
            LibraryFamily::Mpich => {
                let tree = mpich::Tree::read(library, text, &mut source)?;
                let second = finder.split_file(text, mpich::device::ENDING, &source)?;
                let device = second.map(|found| mpich::device::Device::read(library, found, &mut source));
                Rules::Mpich(tree, device.transpose()?)
            }
            LibraryFamily::IntelMpi => Rules::Intel(intel::Settings::read(library, text, &mut source)?),
            LibraryFamily::OpenMpi => {
                Rules::OpenMpi(openmpi::Settings::read(library, text, finder, &mut source)?)
            }
        };
        Ok(Self { library, tuning: Some(Arc::new(Tuning { rules, source })) })
    }

    /// What the library runs for `problem`. Where [`Self::check`] fails, this is its default choice.
    pub fn choose(&self, problem: &Problem) -> Choice {
        self.split(problem)
            .or_else(|| self.tuned(problem).ok().flatten())
            .unwrap_or_else(|| default_choice(self.library, problem))
    }

    /// Whether the library runs an algorithm for such a call even if it moves no data.
    pub(super) fn runs_when_empty(&self, problem: &Problem) -> bool {
        table_for(self.library, problem.collective, problem.nonblocking).1.runs_when_empty
    }

    /// The algorithm by which the library splits the call by node, if it does. That comes before the rules.
    fn split(&self, problem: &Problem) -> Option<Choice> {
        self.checked_split(problem).unwrap_or_else(|_| split_by_node(self.library, problem))
    }

    fn checked_split(&self, problem: &Problem) -> Result<Option<Choice>, InputError> {
        let default = split_by_node(self.library, problem);
        Ok(match self.tuning.as_ref().map(|tuning| &tuning.rules) {
            Some(Rules::OpenMpi(settings)) => {
                default.and_then(|default| settings.han.split(problem, default))
            }
            Some(Rules::Mpich(_, Some(device))) => device.split(problem, default)?,
            Some(Rules::Intel(_)) if !matches!(self.tuned(problem), Ok(None)) => None,
            Some(Rules::Intel(_) | Rules::Mpich(_, None)) | None => default,
        })
    }

    /// Whether it is a rule of the tuning file that [`Self::choose`] follows.
    pub(super) fn has_rule_for(&self, problem: &Problem) -> bool {
        let split = self.split(problem);
        split != split_by_node(self.library, problem)
            || split.is_none() && matches!(self.tuned(problem), Ok(Some(_)))
    }

    /// Fails, naming the line, if the tuning file would end the real job at this call.
    pub fn check(&self, problem: &Problem) -> Result<(), InputError> {
        if self.checked_split(problem)?.is_some() { Ok(()) } else { self.tuned(problem).map(drop) }
    }

    /// The parts of the tuning file that have no effect, or not the one that they seem to have.
    pub fn warnings(&self) -> &[String] {
        self.tuning.as_ref().map_or(&[], |tuning| &tuning.source.warnings)
    }

    fn tuned(&self, problem: &Problem) -> Result<Option<Choice>, InputError> {
        let Some(tuning) = &self.tuning else { return Ok(None) };
        match &tuning.rules {
            Rules::Intel(settings) => settings.choose(problem, &tuning.source),
            Rules::OpenMpi(file) => file.choose(problem, &tuning.source),
            Rules::Mpich(tree, _) => tree.choose(problem, &tuning.source),
        }
    }
}

/// Whether `text` is an `mca-params.conf`, which may hold much that has nothing to do with tuning.
fn is_mca_parameters(text: &str) -> bool {
    openmpi::holds_parameters(text) && intel::assignments(text).next().is_none()
}

/// Refuses a file that is meant for another library.
fn check_kind(library: Library, text: &str, source: &Source) -> Result<(), InputError> {
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//");
    let first = text.lines().map(str::trim).zip(1..).find(|(line, _)| is_content(line));
    if library.profile().family == LibraryFamily::IntelMpi {
        return Ok(());
    } else if intel::assignments(text).next().is_some() {
        let error = source.error(
            first.map_or(1, |(_, line)| line),
            format!("these are settings of Intel MPI, which {library} does not read"),
        );
        return Err(error.fix("use `--library intel-mpi`"));
    }
    let Some((start, line)) = first else {
        return Err(source.error(1, "the file has no rules").fix("write one with `collsim tune`"));
    };
    if is_mca_parameters(text) {
        let error =
            source.error(line, format!("these are parameters of Open MPI, which {library} does not read"));
        return if library.profile().family == LibraryFamily::OpenMpi {
            Ok(())
        } else {
            Err(error.fix("use `--library openmpi-4.1`"))
        };
    }
    let is_json = start.starts_with(['{', '[']) || start.starts_with("/*");
    let (cause, fix) = match library.profile().family {
        LibraryFamily::Mpich
            if start.starts_with(|c: char| c.is_ascii_digit()) || start.starts_with("rule-file") =>
        {
            (
                "this is a rules file of Open MPI, on which MPICH would crash",
                "use `--library openmpi-4.1`, or a selection file of MPICH",
            )
        }
        LibraryFamily::Mpich | LibraryFamily::IntelMpi => return Ok(()),
        LibraryFamily::OpenMpi if is_json && text.contains("collective=") => (
            "this is a selection file of MPICH, which Open MPI cannot read",
            "use `--library mpich-4.0`, or a rules file of Open MPI",
        ),
        LibraryFamily::OpenMpi if is_json => (
            "Open MPI 4 and 5 cannot read rules in JSON",
            "write them as plain numbers, as `collsim tune` does",
        ),
        LibraryFamily::OpenMpi => return Ok(()),
    };
    Err(source.error(line, cause).fix(fix))
}

/// collsim reads past such a mark, but the libraries do not know of it.
fn has_byte_order_mark(file: &Path) -> bool {
    let mut first = [0];
    file.is_file()
        && File::open(file).and_then(|mut file| file.read_exact(&mut first)).is_ok()
        && first[0] >= 0xef
}
