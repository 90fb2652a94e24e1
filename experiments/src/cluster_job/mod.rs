//! A folder that runs collsim's own benchmark on a real cluster, and what it brings back.
//!
//! The folder needs only `mpicc`, a launcher and bash. Its script makes one launch for each step, and each launch writes
//! a file of its own, so a job that is cut short loses only the step that was under way.

mod call;
mod records;

use std::path::Path;

pub(crate) use call::plan_line;
use collsim_input::read_text;
use collsim_sim_core::{InputError, check_format};
pub(crate) use records::{Adapter, Layout, Line, Records};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

const MANIFEST: &str = "job.json";
const FORMAT: u32 = 1;

/// The files of a job, each with its path within the folder.
pub type Files = Vec<(String, String)>;

/// What a job is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Measure,
    Confirm,
}

impl Purpose {
    fn written_by(self) -> &'static str {
        match self {
            Self::Measure => "collsim measure",
            Self::Confirm => "collsim tune --confirm",
        }
    }
}

/// What collsim needs to know again when it reads the results.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest<T> {
    format: u32,
    /// A hash of all that the job does. Every result repeats it.
    pub id: String,
    purpose: Purpose,
    pub details: T,
}

impl<T: DeserializeOwned> Manifest<T> {
    pub(crate) fn read(folder: &Path, purpose: Purpose) -> Result<Self, InputError> {
        let (path, fix) = (folder.join(MANIFEST), format!("give a folder from `{}`", purpose.written_by()));
        if !path.is_file() {
            return Err(InputError::new(format!("there is no {MANIFEST} in it"))
                .at(folder.display())
                .fix(fix));
        }
        let damaged = |error: serde_json::Error| {
            InputError::new(format!("the file is damaged: {error}")).at(path.display()).fix(&fix)
        };
        let found: Manifest<serde_json::Value> = serde_json::from_str(&read_text(&path)?).map_err(damaged)?;
        check_format(found.format, FORMAT).map_err(|error| error.at(path.display()))?;
        if found.purpose != purpose {
            let cause = format!("this folder is from `{}`", found.purpose.written_by());
            return Err(InputError::new(cause).at(folder.display()).fix(fix));
        }
        let details = serde_json::from_value(found.details).map_err(damaged)?;
        Ok(Self { format: found.format, id: found.id, purpose, details })
    }
}

/// A job while it is being put together.
#[derive(Default)]
pub(crate) struct Draft {
    plans: Files,
    files: Files,
    commands: Vec<String>,
}

impl Draft {
    /// Adds what the benchmark is to do in one launch, unless a plan of that name is there.
    pub(crate) fn plan(&mut self, name: &str, lines: String) {
        let path = format!("plans/{name}");
        if self.plans.iter().all(|(known, _)| *known != path) {
            self.plans.push((path, lines));
        }
    }

    pub(crate) fn file(&mut self, path: String, text: String) {
        self.files.push((path, text));
    }

    /// Adds a line of the script, which holds no text from the user.
    pub(crate) fn script(&mut self, line: impl Into<String>) {
        self.commands.push(line.into());
    }

    /// Adds a line of the script in which each of the `words` stays text.
    pub(crate) fn command<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) -> Result<(), InputError> {
        self.commands.push(quoted(words)?);
        Ok(())
    }

    /// `minutes` is what the script asks Slurm for.
    pub(crate) fn finish(
        self,
        purpose: Purpose,
        details: &impl Serialize,
        nodes: u32,
        minutes: usize,
    ) -> Files {
        let Self { plans, mut files, commands } = self;
        let json = |value: serde_json::Result<String>| value.expect("it is plain data") + "\n";
        let id = format!(
            "{:.16x}",
            Sha256::digest(json(serde_json::to_string(&(details, &plans, &files, &commands))))
        );
        let script = include_str!("run.sh")
            .replace("@NODES@", &nodes.to_string())
            .replace("@MINUTES@", &minutes.to_string())
            .replace("@JOB@", &id)
            .replace("@STEPS@", &commands.join("\n"));
        files.extend(plans.into_iter().map(|(path, lines)| (path, format!("{id}\n{lines}"))));
        let manifest = Manifest { format: FORMAT, id, purpose, details };
        let fixed = [
            (MANIFEST, json(serde_json::to_string_pretty(&manifest))),
            ("run.sh", script),
            ("benchmark.c", include_str!("benchmark.c").to_owned()),
        ];
        fixed.into_iter().map(|(path, text)| (path.to_owned(), text)).chain(files).collect()
    }
}

/// The `words` as a shell must get them.
pub(crate) fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String, InputError> {
    shlex::try_join(words).map_err(|_| InputError::new("a job script cannot hold a name with a zero byte"))
}
