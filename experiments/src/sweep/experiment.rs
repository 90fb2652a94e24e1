//! Describes an experiment: a scenario, and the settings that a sweep varies.

use std::{collections::BTreeMap, path::Path, str::FromStr};

use collsim_input::{each_once, from_ron_file, unique_map};
use collsim_sim_core::{Bytes, InputError, check_format};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{
    Scenario, algorithm_list, rank_list, results::FigureOptions, scenario::Value, size_list, split_list,
};

const FORMAT: u32 = 1;

/// What stays the same as the ranks grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Scaling {
    /// The size of each rank.
    #[default]
    Weak,
    /// The size of all ranks together, which is then what `size` gives.
    Strong,
}

impl FromStr for Scaling {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.to_lowercase().as_str() {
            "weak" => Ok(Self::Weak),
            "strong" => Ok(Self::Strong),
            _ => Err(InputError::unknown("scaling", text, ["weak", "strong"])),
        }
    }
}

/// A scenario and the settings of it to vary. An experiment file is this in RON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Experiment {
    /// The version of the file format.
    #[serde(default = "one")]
    pub format: u32,
    /// What all runs have in common.
    pub scenario: Scenario,
    /// A list of values for each setting that varies. `faults.probability` is a field of the first fault,
    /// `faults.2.at` one of the second, and likewise for `noise`; `params.n` is a parameter of a program.
    #[serde(default, deserialize_with = "unique_map")]
    pub vary: BTreeMap<String, String>,
    /// The runs of each point, which differ in their seeds.
    #[serde(default = "one")]
    pub repeats: u32,
    /// What `size` means.
    #[serde(default)]
    pub scaling: Scaling,
    /// What all figures call a value or a setting, as in `{"native": "Open MPI"}`.
    #[serde(default, deserialize_with = "unique_map", skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    /// Figures to draw into the sweep's folder, by the names of their files.
    #[serde(default, deserialize_with = "unique_map", skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, FigureOptions>,
}

fn one() -> u32 {
    1
}

/// A setting and its values.
pub(super) struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

/// The number of points in a grid.
pub(super) fn points(axes: &[Axis]) -> u64 {
    axes.iter().fold(1, |points, axis| points.saturating_mul(axis.values.len() as u64))
}

/// The value of each axis at `point`. The last changes fastest.
pub(super) fn coordinates(axes: &[Axis], point: usize) -> impl Iterator<Item = (&str, &str)> {
    axes.iter().enumerate().map(move |(index, axis)| {
        let stride = points(&axes[index + 1..]) as usize;
        (axis.name.as_str(), axis.values[point / stride % axis.values.len()].as_str())
    })
}

/// Such as `with ranks 16, size 8B`; `None` if nothing varies.
pub(super) fn describe(axes: &[Axis], point: usize) -> Option<String> {
    let values: Vec<_> = coordinates(axes, point).map(|(name, value)| format!("{name} {value}")).collect();
    (!values.is_empty()).then(|| format!("with {}", values.join(", ")))
}

impl Experiment {
    /// One run of `scenario`.
    pub fn new(scenario: Scenario) -> Self {
        let (vary, names, figures) = Default::default();
        Self { format: FORMAT, scenario, vary, repeats: 1, scaling: Scaling::Weak, names, figures }
    }

    /// The experiment in a `.ron` file, or one run of what [`Scenario::open`] makes of `workload`.
    pub fn open(workload: &str) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        #[serde(rename = "Experiment")]
        struct Glance {
            scenario: Option<IgnoredAny>,
            vary: Option<IgnoredAny>,
        }
        let path = Path::new(workload);
        let is_experiment = |glance: Glance| glance.scenario.is_some() || glance.vary.is_some();
        if !workload.to_lowercase().ends_with(".ron") || !from_ron_file(path).is_ok_and(is_experiment) {
            return Scenario::open(workload).map(Self::new);
        }
        let mut experiment: Self = from_ron_file(path)?;
        check_format(experiment.format, FORMAT).map_err(|error| error.at(workload))?;
        experiment.rebase(path.parent().unwrap_or(Path::new("")));
        Ok(experiment)
    }

    fn rebase(&mut self, folder: &Path) {
        self.scenario.rebase(folder);
        let varied = self.vary.get("arguments").into_iter().flat_map(|list| split_list(list));
        for arguments in self.scenario.arguments.clone().as_deref().into_iter().chain(varied) {
            self.scenario.add_named_inputs(arguments.trim_matches('"'), folder);
        }
        for overlay in self.figures.values_mut().filter_map(|figure| figure.overlay.as_mut()) {
            *overlay = folder.join(&*overlay).display().to_string();
        }
        for (name, list) in &mut self.vary {
            let rebased = |value: &str| {
                let name = Self::setting_called(name);
                if name.ends_with(".file") && !name.starts_with("params.") {
                    return Some(folder.join(value.trim_matches('"')).display().to_string());
                }
                let mut alone = Scenario::default();
                alone
                    .set(if name.starts_with("force.") { "algorithm" } else { &name }, value)
                    .ok()
                    .filter(|()| !alone.files().is_empty())?;
                alone.rebase(folder);
                Some(alone.entries().pop()?.1)
            };
            if is_algorithm_list(name, list)
                && let Ok(each) = values(name, list)
            {
                *list = each.join(",");
            }
            *list = split_list(list)
                .into_iter()
                .map(|value| rebased(value).unwrap_or(value.to_owned()))
                .collect::<Vec<_>>()
                .join(",");
        }
    }

    /// Takes an option: a setting with one value, or with a list of them to vary.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), InputError> {
        const HOLD_COMMAS: [&str; 7] = ["counts", "loggops", "params", "force", "faults", "noise", "inputs"];
        if HOLD_COMMAS.contains(&name)
            || split_list(text).len() < 2 && !is_range(name, text) && !is_algorithm_list(name, text)
        {
            self.vary.remove(name);
            return self.scenario.set(name, text);
        }
        self.vary.insert(name.to_owned(), text.to_owned());
        Ok(())
    }

    /// Stops varying the setting or field of that name, in any spelling.
    pub fn fix(&mut self, name: &str) {
        let setting = Self::setting_called(name);
        self.vary.retain(|varied, _| Self::setting_called(varied) != setting);
    }

    /// The one spelling of a name in [`Self::vary`], which may also be that of an option.
    pub fn setting_called(name: &str) -> String {
        let (setting, field) = name.trim().split_at(name.trim().find('.').unwrap_or(name.trim().len()));
        match setting.replace('-', "_").as_str() {
            singular @ ("fault" | "param") => format!("{singular}s{field}"),
            setting => format!("{setting}{field}"),
        }
    }

    /// In the order of the settings, however they were given.
    pub(super) fn axes(&self) -> Result<Vec<Axis>, InputError> {
        let mut axes = Vec::new();
        for (name, list) in &self.vary {
            let name = Self::setting_called(name);
            let values = values(&name, list).map_err(|error| error.at(&name))?;
            axes.push(Axis { name, values });
        }
        let setting = |axis: &Axis| {
            Scenario::SETTINGS.iter().position(|&setting| axis.name.split('.').next() == Some(setting))
        };
        axes.sort_by_key(setting);
        // `faults.at` and `faults.1.at` are one field.
        each_once(axes.iter().map(|axis| axis.name.replacen(".1.", ".", 1)))
            .map_err(|error| error.at("vary"))?;
        Ok(axes)
    }

    /// The scenario without the faults and noise that are values of an axis, so that none of them counts twice.
    pub(super) fn common(&self, axes: &[Axis]) -> Scenario {
        fn leave_out<T: Value + PartialEq>(list: &mut Vec<T>, values: &[String]) {
            list.retain(|item| !values.iter().any(|value| T::parse(value).is_ok_and(|value| value == *item)));
        }
        let mut scenario = self.scenario.clone();
        for Axis { name, values } in axes {
            match name.as_str() {
                "faults" => leave_out(&mut scenario.faults, values),
                "noise" => leave_out(&mut scenario.noise, values),
                _ => {}
            }
        }
        scenario
    }

    /// The settings that all points share. A fault or a noise comes without its fields that vary.
    pub(super) fn shared_settings(&self) -> Result<Vec<(String, String)>, InputError> {
        let axes = self.axes()?;
        let varies = |name: &str| axes.iter().any(|axis| axis.name.replacen(".1.", ".", 1) == name);
        let entries = self.common(&axes).entries();
        let shared = |(index, (name, text)): (usize, &(&str, String))| match *name {
            "faults" | "noise" => {
                let number = entries[..=index].iter().filter(|entry| entry.0 == *name).count();
                let prefix = if number == 1 { (*name).to_owned() } else { format!("{name}.{number}") };
                let (kind, fields) = fields_except(text, |field| varies(&format!("{prefix}.{field}")));
                let text = if fields.is_empty() {
                    kind.to_owned()
                } else {
                    format!("{kind}({})", fields.join(", "))
                };
                Some(((*name).to_owned(), text))
            }
            _ => {
                let key = text.split('=').next().unwrap_or_default();
                (!varies(name) && !varies(&format!("{name}.{key}")))
                    .then(|| ((*name).to_owned(), text.clone()))
            }
        };
        Ok(entries.iter().enumerate().filter_map(shared).collect())
    }

    /// The scenario at a point of the grid, as it was asked for.
    pub(super) fn at(&self, axes: &[Axis], point: usize) -> Result<Scenario, InputError> {
        let mut scenario = self.common(axes);
        coordinates(axes, point).try_for_each(|(name, value)| assign(&mut scenario, name, value))?;
        Ok(scenario)
    }

    /// Takes the sizes below one element off their axis, and says so. The grid stays full: a size that one
    /// of several workloads cannot have goes for all.
    pub(super) fn keep_whole_elements(&self, axes: &mut [Axis]) -> Result<Vec<String>, InputError> {
        let find = |name| axes.iter().position(|axis| axis.name == name);
        let Some(size) = find("size").filter(|_| self.scaling == Scaling::Weak && find("element").is_none())
        else {
            return Ok(Vec::new());
        };
        let mut sizes = size_list(&axes[size].values.join(","))?;
        let mut notes = Vec::new();
        let mut scenario = self.scenario.clone();
        let workloads =
            find("workload").map_or(Vec::from_iter(scenario.workload.take()), |at| axes[at].values.clone());
        for workload in workloads {
            scenario.workload = Some(workload);
            notes.extend(scenario.keep_whole_elements(&mut sizes));
        }
        axes[size].values = sizes.into_iter().map(Bytes::exact).collect();
        Ok(notes)
    }
}

fn is_range(name: &str, text: &str) -> bool {
    text.contains("..")
        && ["ranks", "ranks_per_node", "size", "iterations", "operations", "node_memory", "seed"]
            .contains(&name)
}

/// Whether an algorithm in `text` has a list of values for a parameter.
fn is_algorithm_list(name: &str, text: &str) -> bool {
    (name == "algorithm" || name.starts_with("force.")) && text.contains('[')
}

fn values(name: &str, list: &str) -> Result<Vec<String>, InputError> {
    let texts = |items: Vec<&str>| items.into_iter().map(str::to_owned).collect();
    let mut values: Vec<String> = match name {
        "size" | "node_memory" => size_list(list)?.into_iter().map(Bytes::exact).collect(),
        "seed" if is_range(name, list) => {
            return Err(InputError::new("a range doubles in each step, which does not suit seeds")
                .fix("list the seeds, or use --repeats"));
        }
        _ if is_range(name, list) || name == "ranks" => rank_list(list)?.iter().map(u32::text).collect(),
        _ if is_algorithm_list(name, list) => algorithm_list(list)?.iter().map(ToString::to_string).collect(),
        _ => texts(split_list(list).into_iter().map(|value| value.trim_matches('"')).collect()),
    };
    let mut seen = std::collections::BTreeSet::new();
    values.retain(|value| seen.insert(value.clone()));
    if values.is_empty() {
        Err(InputError::new("the list is empty").fix("give values between commas"))
    } else {
        Ok(values)
    }
}

/// Gives the setting or the field that `name` stands for one of its values.
fn assign(scenario: &mut Scenario, name: &str, value: &str) -> Result<(), InputError> {
    match name.split_once('.') {
        Some(("faults", field)) => {
            set_field(&mut scenario.faults, field, value).map_err(|error| error.at(name))
        }
        Some(("noise", field)) => {
            set_field(&mut scenario.noise, field, value).map_err(|error| error.at(name))
        }
        Some((table @ ("params" | "force"), key)) => scenario.set(table, &format!("{key}={value}")),
        None if matches!(name, "faults" | "noise") && value.eq_ignore_ascii_case("none") => Ok(()),
        _ => scenario.set(name, value),
    }
}

fn set_field<T: Value>(list: &mut [T], field: &str, value: &str) -> Result<(), InputError> {
    let (number, field) = field
        .split_once('.')
        .map_or(Ok((1, field)), |(number, field)| u32::parse(number).map(|number| (number, field)))?;
    let missing = || {
        InputError::new(format!("the scenario has no entry {number} there"))
            .fix("give the fault or the noise too; they count from 1")
    };
    let item = list.get_mut((number as usize).wrapping_sub(1)).ok_or_else(missing)?;
    let text = item.text();
    let (kind, others) = fields_except(&text, |other| other == field);
    let others: String = others.iter().map(|other| format!("{other}, ")).collect();
    let with = |value: &str| T::parse(&format!("{kind}({others}{field}: {value})"));
    *item = with(value).or_else(|_| with(&format!("{value:?}")))?;
    Ok(())
}

/// The kind of the fault or noise in `text`, and its other fields with their values.
fn fields_except(text: &str, is_left_out: impl Fn(&str) -> bool) -> (&str, Vec<&str>) {
    let (kind, fields) = text.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((text, ""));
    let mut fields = split_list(fields);
    fields.retain(|field| !field.split(':').next().is_some_and(&is_left_out));
    (kind, fields)
}
