//! Records all that a sweep's results depend on, as `manifest.json`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use collsim_input::{UniqueKeys, read_text};
use collsim_models::{Job, MODEL_VERSION};
use collsim_sim_core::{InputError, check_format};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Experiment, Scaling, Sweep, experiment::points, inputs::hash_file, plan::seed_of, row};
use crate::{
    Scenario,
    results::{
        FigureOptions, Origin,
        columns::{self, TOTAL_SIZE, column_of},
    },
};

const FORMAT: u32 = 1;
/// The settings that a figure's title gives, and those that do not change a result. A reader would miss any other.
const NO_CONDITIONS: [&str; 14] = [
    "format",
    "title",
    "workload",
    "algorithm",
    "ranks",
    "ranks_per_node",
    "size",
    "fabric",
    "library",
    "seed",
    "inputs",
    "max_compute",
    "max_messages",
    "max_time",
];

/// All that a sweep's results depend on. `manifest.json` is this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the folder's format.
    pub format: u32,
    /// The version of collsim that made it.
    pub version: String,
    /// The version of the model that its runs follow. Manifests of the first do not say it.
    #[serde(default = "first_model", skip_serializing_if = "is_first_model")]
    pub model_version: u32,
    /// The settings that were given, as options would give them.
    pub settings: Vec<(String, String)>,
    /// The values of each setting that varies.
    pub vary: BTreeMap<String, Vec<String>>,
    /// The defaults that the other settings took.
    pub defaults: BTreeMap<String, String>,
    /// What the size means.
    pub scaling: Scaling,
    /// The seed of each repeat, unless the seed is varied.
    pub seeds: Vec<u64>,
    /// The number of runs.
    pub runs: usize,
    /// The columns of `results.csv`.
    pub columns: Vec<String>,
    /// The SHA-256 of each input file.
    pub inputs: BTreeMap<String, String>,
    /// Where relative paths start, if there are any. No result depends on this field or those after it.
    pub directory: Option<PathBuf>,
    /// What all figures call a value or a setting.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    /// The figures that the experiment asks for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, FigureOptions>,
}

fn first_model() -> u32 {
    1
}

fn is_first_model(version: &u32) -> bool {
    *version == first_model()
}

impl Manifest {
    /// Its name in a sweep's folder.
    pub const FILE_NAME: &str = "manifest.json";

    fn new(sweep: &Sweep) -> Result<Self, InputError> {
        let vary: BTreeMap<_, _> =
            sweep.axes.iter().map(|axis| (axis.name.clone(), axis.values.clone())).collect();
        let is_fixed = |name: &str| !vary.contains_key(name) || matches!(name, "faults" | "noise");
        let entries = sweep.experiment.scenario.entries().into_iter().filter(|(name, _)| is_fixed(name));
        let settings: Vec<_> = entries.map(|(name, text)| (name.to_owned(), text)).collect();
        let mut defaults = defaults();
        defaults
            .retain(|name, _| !vary.contains_key(name) && settings.iter().all(|setting| setting.0 != *name));
        let mut inputs = BTreeMap::new();
        for file in sweep.points.iter().flat_map(|point| &point.files).collect::<BTreeSet<_>>() {
            inputs.insert(file.display().to_string(), hash_file(file)?);
        }
        let overlays = sweep.experiment.figures.values().filter_map(|figure| figure.overlay.as_ref());
        let has_relative_paths = inputs.keys().chain(overlays).any(|file| Path::new(file).is_relative());
        let directory = std::env::current_dir().ok().filter(|_| has_relative_paths);
        let (version, scaling) = (env!("CARGO_PKG_VERSION").to_owned(), sweep.experiment.scaling);
        let (runs, columns) =
            (sweep.runs(), row::settings(&sweep.axes, scaling).chain(columns::results()).collect());
        let seed = sweep.experiment.scenario.seed.unwrap_or(0);
        Ok(Self {
            format: FORMAT,
            version,
            model_version: MODEL_VERSION,
            settings,
            vary,
            defaults,
            scaling,
            seeds: (0..sweep.experiment.repeats).map(|repeat| seed_of(seed, repeat)).collect(),
            runs,
            columns,
            inputs,
            directory,
            names: sweep.experiment.names.clone(),
            figures: sweep.experiment.figures.clone(),
        })
    }

    /// The manifest in a sweep's folder, or in that file.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let file = if path.is_dir() { path.join(Self::FILE_NAME) } else { path.to_owned() };
        let damaged = |error: serde_json::Error| {
            InputError::new(format!("this is no manifest of a sweep: {error}"))
                .at(file.display())
                .fix("give the folder that `collsim sweep` wrote")
        };
        let text = read_text(&file)?;
        serde_json::from_str::<UniqueKeys>(&text).map_err(damaged)?;
        let json: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
        let format = json["format"].as_u64().map_or(FORMAT, |format| format.try_into().unwrap_or(u32::MAX));
        check_format(format, FORMAT).map_err(|error| error.at(file.display()))?;
        serde_json::from_value(json).map_err(damaged)
    }

    /// The experiment that it records.
    pub fn experiment(&self) -> Result<Experiment, InputError> {
        let mut experiment = Experiment::new(Scenario::default());
        self.settings.iter().try_for_each(|(name, text)| experiment.scenario.set(name, text))?;
        let quoted = |value: &String| {
            if crate::split_list(value).len() > 1 { format!("\"{value}\"") } else { value.clone() }
        };
        let list = |values: &[String]| values.iter().map(quoted).collect::<Vec<_>>().join(",");
        experiment.vary = self.vary.iter().map(|(name, values)| (name.clone(), list(values))).collect();
        (experiment.repeats, experiment.scaling) =
            (self.seeds.len().try_into().unwrap_or(u32::MAX), self.scaling);
        (experiment.names, experiment.figures) = (self.names.clone(), self.figures.clone());
        Ok(experiment)
    }

    /// Whether its runs start a compiled or Python program.
    pub(super) fn starts_programs(&self) -> bool {
        let given = self.settings.iter().filter(|(name, _)| name == "workload").map(|(_, workload)| workload);
        given.chain(self.vary.get("workload").into_iter().flatten()).any(|workload| {
            Scenario { workload: Some(workload.clone()), ..Scenario::default() }.starts_a_program()
        })
    }

    /// Whether each input, by its path from the working directory, has the contents that it had.
    pub fn finds_its_inputs(&self) -> bool {
        self.inputs.iter().all(|(file, hash)| hash_file(file.as_ref()).is_ok_and(|found| found == *hash))
    }

    /// An input that both have, with other contents.
    pub fn changed_input(&self, other: &Self) -> Option<&str> {
        let differs =
            |(name, hash): &(&String, &String)| other.inputs.get(*name).is_some_and(|theirs| theirs != *hash);
        self.inputs.iter().find(differs).map(|(name, _)| name.as_str())
    }

    /// Says which input of its runs has changed, come or gone by the time of `later`, if one has.
    pub fn change_of_inputs(&self, later: &Self) -> Option<String> {
        let is_same_job = (&self.settings, &self.vary) == (&later.settings, &later.vary);
        let gone = || self.inputs.keys().find(|name| is_same_job && !later.inputs.contains_key(*name));
        (self.changed_input(later).map(|name| format!("{name} has changed")))
            .or_else(|| gone().map(|name| format!("{name} has gone")))
            .or_else(|| {
                self.new_input(later).map(|name| format!("{name}, which its runs may read, has appeared"))
            })
    }

    /// A file of `later` that its own runs would read today, and that was not there for them.
    fn new_input<'a>(&self, later: &'a Self) -> Option<&'a str> {
        let mut unknown = later.inputs.keys().filter(|name| !self.inputs.contains_key(*name)).peekable();
        // Another release may record other files.
        unknown.peek().filter(|_| self.other_maker(later).is_none())?;
        let experiment = self.experiment().ok()?;
        let axes = experiment.axes().ok()?;
        let scenarios = (0..points(&axes) as usize).filter_map(|point| experiment.at(&axes, point).ok());
        let read: BTreeSet<_> = scenarios.flat_map(|scenario| scenario.files_only_read()).collect();
        unknown.map(String::as_str).find(|name| read.contains(Path::new(name)))
    }

    /// What made `other`, if that is another model or release than made this one.
    pub fn other_maker(&self, other: &Self) -> Option<String> {
        if self.model_version != other.model_version {
            return Some(format!(
                "version {} of the model, not version {},",
                other.model_version, self.model_version
            ));
        }
        (self.version != other.version).then(|| format!("collsim {}", other.version))
    }

    /// What a table of its runs in `folder` should know, with `missing` of them still to do.
    pub(super) fn origin(&self, folder: &Path, missing: usize) -> Origin {
        let column = |axis: &String| match axis.as_str() {
            "size" if self.scaling == Scaling::Strong => TOTAL_SIZE.to_owned(),
            axis => column_of(axis).to_owned(),
        };
        let mut conditions = self.experiment().and_then(|own| own.shared_settings()).unwrap_or_default();
        conditions.retain(|(name, _)| !NO_CONDITIONS.contains(&name.as_str()));
        let mut figures = self.figures.clone();
        for overlay in figures.values_mut().filter_map(|figure| figure.overlay.as_mut()) {
            if let Some(directory) = self.directory.as_ref().filter(|_| !Path::new(overlay).exists()) {
                *overlay = directory.join(&*overlay).display().to_string();
            }
        }
        Origin {
            folder: folder.to_owned(),
            title: self.settings.iter().find(|(name, _)| name == "title").map(|(_, title)| title.clone()),
            names: self.names.clone(),
            figures,
            missing,
            axes: self.vary.keys().map(column).collect(),
            conditions,
        }
    }

    /// A short hash that journals carry.
    pub(super) fn identity(&self) -> String {
        let (directory, names, figures) = Default::default();
        format!("{:.16x}", Sha256::digest(Self { directory, names, figures, ..self.clone() }.to_json()))
    }

    pub(super) fn to_json(&self) -> String {
        let printable =
            Self { directory: self.directory.clone().filter(|path| path.to_str().is_some()), ..self.clone() };
        serde_json::to_string_pretty(&printable).expect("a manifest is plain data") + "\n"
    }
}

pub(super) fn defaults() -> BTreeMap<String, String> {
    let job = Job::new(1);
    let values = [
        ("algorithm", "native".to_owned()),
        ("library", job.library.to_string()),
        ("fabric", job.fabric.name),
        ("topology", job.topology.to_string()),
        ("placement", job.placement.to_string()),
        ("seed", job.seed.to_string()),
    ];
    values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl Sweep {
    /// What identifies and reproduces it. This reads its input files.
    pub fn manifest(&self) -> Result<Manifest, InputError> {
        Manifest::new(self)
    }
}
