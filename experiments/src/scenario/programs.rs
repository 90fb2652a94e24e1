//! Turns a scenario whose workload is a compiled or Python program into that program, if it may be started.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use collsim_models::compiled::{Computing, Echo, Executable, MpiProgram, RecordedCalls, WorkingFolder};
use collsim_sim_core::InputError;
use walkdir::{DirEntry, WalkDir};

use super::Scenario;

/// The settings that only such a program takes.
pub(super) const SETTINGS: [&str; 6] =
    ["one_sided", "arguments", "inputs", "compute", "compute_scale", "max_compute"];

/// Whether and where a scenario may start a program. No file can say this, since a program has the user's rights.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Hosting {
    /// Whether it may.
    pub allows_programs: bool,
    /// Where the program runs.
    pub folder: WorkingFolder,
    /// Where to write how long it has computed.
    pub record_compute: Option<PathBuf>,
    /// Who gets its output while it runs.
    pub echo: Option<Echo>,
    /// Where to leave its calls.
    pub(crate) calls: Option<RecordedCalls>,
    /// The copies of a scenario share these, so that a source is compiled once.
    built: Arc<Mutex<BTreeMap<PathBuf, Arc<Executable>>>>,
}

/// It is no part of what a scenario describes.
impl PartialEq for Hosting {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Hosting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hosting").field("allows_programs", &self.allows_programs).finish_non_exhaustive()
    }
}

impl Hosting {
    fn executable(&self, path: &Path) -> Result<Arc<Executable>, InputError> {
        if !self.allows_programs {
            let error = InputError::new(
                "this program would run with your rights, and the command line does not name it",
            );
            return Err(error.at(path.display()).fix("if you trust it, add --allow-programs"));
        }
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if !built.contains_key(path) {
            built.insert(path.to_owned(), Arc::new(Executable::open(path)?));
        }
        Ok(built[path].clone())
    }
}

impl Scenario {
    /// Whether its workload is a compiled or Python program.
    pub fn starts_a_program(&self) -> bool {
        self.workload
            .as_deref()
            .is_some_and(|name| !Self::is_builtin(name) && Executable::is_one(name.as_ref()))
    }

    /// Gives the program these words as its arguments.
    pub fn set_arguments(&mut self, words: &[String]) -> Result<(), InputError> {
        let line = shlex::try_join(words.iter().map(String::as_str));
        self.arguments = Some(line.map_err(|error| InputError::new(error.to_string()).at("arguments"))?);
        Ok(())
    }

    /// The same without the settings that only a program takes.
    pub(crate) fn without_program(&self) -> Self {
        let (arguments, inputs, compute, compute_scale, max_compute) = Default::default();
        Self { arguments, inputs, compute, compute_scale, max_compute, ..self.clone() }
    }

    fn argument_words(&self) -> Result<Vec<String>, InputError> {
        shlex::split(self.arguments.as_deref().unwrap_or_default()).ok_or_else(|| {
            InputError::new("a quote is not closed").at("arguments").fix("write them as you would in a shell")
        })
    }

    /// The file of recorded compute times, if it names one.
    pub(super) fn compute_file(&mut self) -> Option<&mut String> {
        self.compute.as_mut().filter(|name| !["none", "measured"].contains(&name.as_str()))
    }

    /// The files that the program is known to read.
    pub(super) fn files_of_program(&self) -> Vec<PathBuf> {
        let named = self.argument_words().unwrap_or_default().into_iter().map(PathBuf::from);
        let included = self.workload.iter().flat_map(|source| Executable::included_files(source.as_ref()));
        // Python writes its caches while the runs go on.
        let walk = |input| {
            WalkDir::new(input)
                .follow_links(true)
                .into_iter()
                .filter_entry(|entry| entry.file_name() != "__pycache__")
        };
        let given = self.inputs.iter().flat_map(walk).flatten();
        given.map(DirEntry::into_path).chain(named).filter(|path| path.is_file()).chain(included).collect()
    }

    /// Adds the files in `folder` that a word of `arguments` names to the inputs. The word may also mean something else, or
    /// an output, so it stays as it is, and the program gets only a copy.
    pub(crate) fn add_named_inputs(&mut self, arguments: &str, folder: &Path) {
        for word in shlex::split(arguments).unwrap_or_default() {
            let (here, there) = (Path::new(&word), folder.join(&word));
            let is_elsewhere = there.is_file() && there.canonicalize().ok() != here.canonicalize().ok();
            let is_known = self.inputs.iter().any(|input| input.file_name() == here.file_name());
            if is_elsewhere && !is_known && !word.contains('/') {
                self.inputs.push(there);
            }
        }
    }

    /// The arguments that lead out of a run's own folder, so that the program itself may write to those files.
    pub(crate) fn files_open_to_program(&self) -> Vec<PathBuf> {
        let named = self.argument_words().unwrap_or_default().into_iter().map(PathBuf::from);
        named.filter(|path| path.is_absolute() || path.iter().any(|part| part == "..")).collect()
    }

    /// Refuses `inputs` that are not there.
    pub(crate) fn check_inputs(&self) -> Result<(), InputError> {
        let missing = self.inputs.iter().find(|input| !input.exists() || input.file_name().is_none());
        missing.map_or(Ok(()), |input| {
            let error = InputError::new("there is no file or folder of this name").at(input.display());
            Err(error.at("inputs").fix("name each file or folder that the program reads"))
        })
    }

    pub(super) fn mpi_program(&self, path: &Path) -> Result<MpiProgram, InputError> {
        let (arguments, computing) = (self.argument_words()?, self.computing()?);
        self.check_inputs()?;
        let mut program = MpiProgram::new(self.hosting.executable(path)?);
        (program.arguments, program.computing, program.inputs) = (arguments, computing, self.inputs.clone());
        (program.folder, program.calls) = (self.hosting.folder.clone(), self.hosting.calls.clone());
        program.echo = self.hosting.echo.clone();
        program.patience =
            self.max_compute.map_or(program.patience, |time| Duration::from_nanos(time.as_ps() / 1000));
        Ok(program)
    }

    fn computing(&self) -> Result<Computing, InputError> {
        let (scale, record) = (self.compute_scale.unwrap_or(1.0), self.hosting.record_compute.clone());
        if !(0.0..=1e6).contains(&scale) {
            let error = InputError::new(format!("the times cannot be scaled by {scale}")).at("compute_scale");
            return Err(
                error.fix("give a factor from 0 to a million, such as 0.5 for cores that are twice as fast")
            );
        }
        let asks_for_times = self.compute_scale.is_some() || record.is_some();
        match self.compute.as_deref().unwrap_or(if asks_for_times { "measured" } else { "none" }) {
            "measured" => Ok(Computing::measured(scale, record)),
            "none" if !asks_for_times => Ok(Computing::default()),
            file if file != "none" && record.is_none() => match Path::new(file).exists() {
                true => Computing::recorded(scale, file.as_ref()),
                false => Err(InputError::new(format!("there is no file `{file}`"))
                    .at("compute")
                    .fix("give none, measured, or a file that --record-compute has written")),
            },
            _ => Err(InputError::new("nothing is measured, so there is nothing to scale or record")
                .at("compute")
                .fix("give --compute measured")),
        }
    }
}
