//! Loads and runs the lessons, each of which replays a real MPI failure.
//!
//! A lesson is a folder of ordinary scenarios and programs under `lessons/`, with its text in `lesson.ron`.
//! Each variant is the scenario of its name. What a variant is said to end in is text for the reader: a run
//! sees only the scenario.

mod catalogue;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, fs, io};

use catalogue::{CATALOGUE, Folder};
use collsim_input::from_ron;
use collsim_models::{Outcome, Verdict};
use collsim_sim_core::InputError;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Scenario;

/// The story of one failure, and the runs that show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Lesson {
    /// Its name on the command line.
    #[serde(skip_deserializing)]
    pub name: &'static str,
    /// What it is about, in a line.
    pub title: String,
    /// What happened.
    #[serde(deserialize_with = "running_text")]
    pub story: String,
    /// Where that was reported.
    pub sources: Vec<String>,
    /// Why the first variant fails.
    #[serde(deserialize_with = "running_text")]
    pub explanation: String,
    /// Whether the cause of the real failure is known to be the one that is shown.
    pub proven: bool,
    /// What the sources establish, and what is assumed here.
    #[serde(deserialize_with = "running_text")]
    pub evidence: String,
    /// The failure comes first.
    pub variants: Vec<Variant>,
    #[serde(skip)]
    files: &'static [(&'static str, &'static str)],
}

/// One run of a lesson.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Variant {
    /// Its name on the command line.
    pub name: String,
    /// What the reader is told to expect.
    pub verdict: Verdict,
    /// What sets it apart.
    #[serde(deserialize_with = "running_text")]
    pub about: String,
    /// Why the lesson runs it after the failure, if it does.
    #[serde(default, skip_serializing)]
    pub role: Option<Role>,
    /// Where chance decides, the number of seeds over which the lesson counts the failures.
    #[serde(default, skip_serializing)]
    pub seeds: Option<u32>,
}

/// Why a lesson runs a variant after its failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// It mends the failure.
    Fix,
    /// It lacks what brings the failure about.
    Control,
}

impl Role {
    /// What the lesson calls it.
    pub const fn heading(self) -> &'static str {
        match self {
            Self::Fix => "The fix",
            Self::Control => "For comparison",
        }
    }
}

/// A lesson's files in a temporary folder, which goes when this is dropped.
pub struct Unpacked(tempfile::TempDir);

fn running_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(String::deserialize(deserializer)?.split_whitespace().collect::<Vec<_>>().join(" "))
}

impl Lesson {
    /// Every lesson, the incidents first.
    pub fn all() -> Vec<Self> {
        CATALOGUE.iter().map(Self::read).collect()
    }

    /// The lesson of that name.
    pub fn find(name: &str) -> Result<Self, InputError> {
        let folder = CATALOGUE.iter().find(|folder| folder.name == name);
        let unknown = || InputError::unknown("lesson", name, CATALOGUE.iter().map(|folder| folder.name));
        folder.map(Self::read).ok_or_else(unknown)
    }

    fn read(&Folder { name, text, files }: &Folder) -> Self {
        Self { name, files, ..from_ron(text, name).expect("the built-in lessons are well formed") }
    }

    /// Its variant of that name.
    pub fn variant(&self, name: &str) -> Result<&Variant, InputError> {
        let unknown =
            || InputError::unknown("variant", name, self.variants.iter().map(|variant| &variant.name));
        self.variants.iter().find(|variant| variant.name == name).ok_or_else(unknown)
    }

    /// Says plainly whether the real cause is proven, and on what evidence.
    pub fn certainty(&self) -> String {
        let claim = match self.proven {
            true => "The cause is proven.",
            false => "The real cause is not proven: this is one mechanism that fits.",
        };
        format!("{claim} {}", self.evidence)
    }

    /// The names and texts of its scenarios, of what those read, and of a `README.md` with its story.
    pub fn files(&self) -> Vec<(&'static str, Cow<'static, str>)> {
        let files = self.files.iter().map(|&(name, text)| (name, text.into()));
        std::iter::once(("README.md", self.readme().into())).chain(files).collect()
    }

    /// Writes its files where runs can read them.
    pub fn unpack(&self) -> io::Result<Unpacked> {
        let folder = tempfile::tempdir()?;
        self.files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        Ok(Unpacked(folder))
    }

    fn readme(&self) -> String {
        let Self { title, story, explanation, .. } = self;
        let sources: String = self.sources.iter().map(|source| format!("- {source}\n")).collect();
        let row = |variant: &Variant| {
            format!("| `collsim run {}` | {} | {} |\n", variant.file(), variant.verdict, variant.about)
        };
        let rows: String = self.variants.iter().map(row).collect();
        format!(
            "# {title}\n\n{story}\n\n## Runs\n\n| Command | Expect | What it shows |\n|---|---|---|\n{rows}\n\
             ## Why\n\n{explanation}\n\n## How sure this is\n\n{}\n\n## Sources\n\n{sources}",
            self.certainty()
        )
    }
}

impl Variant {
    /// The name of its scenario among the lesson's files.
    pub fn file(&self) -> String {
        format!("{}.ron", self.name)
    }
}

impl Unpacked {
    /// The scenario of one of the lesson's variants, read as any other is.
    pub fn scenario(&self, variant: &Variant) -> Result<Scenario, InputError> {
        Scenario::open(&self.0.path().join(variant.file()).to_string_lossy())
    }

    /// Takes the name of the folder, which differs each time, out of a run's outcome and out of a copy of its
    /// scenario. They then read as they would within an exported lesson.
    pub fn hide_folder(&self, scenario: &Scenario, outcome: &mut Outcome) -> Result<Scenario, InputError> {
        let folder = self.0.path().join("").display().to_string();
        let (quoted, machine) = (folder.escape_debug().to_string(), &mut outcome.machine);
        let bare = |text: &str| text.replace(&folder, "").replace(&quoted, "");
        let findings =
            outcome.causes.iter_mut().chain(&mut outcome.warnings).map(|finding| &mut finding.text);
        let texts = findings.chain(&mut outcome.faults).chain(&mut machine.assumptions);
        texts.chain([&mut machine.topology]).for_each(|text| *text = bare(text));
        let mut shown = Scenario::default();
        scenario.entries().into_iter().try_for_each(|(name, text)| shown.set(name, &bare(&text)))?;
        Ok(shown)
    }
}
