//! Finds the runs of one sweep in a wider one, so that a folder can grow and folders can be joined.

use std::collections::BTreeMap;

use collsim_models::NetworkModel;
use collsim_sim_core::InputError;
use collsim_topologies::Placement;

use super::{
    Manifest,
    experiment::{Axis, coordinates, points},
    manifest::defaults,
    plan::count_runs,
    row,
};
use crate::{
    Scenario,
    results::{
        REPEAT,
        columns::{self, column_of},
    },
};

/// All that is set at a point, with the defaults spelt out, so that it does not matter what was varied.
type Settings = Vec<(String, String)>;

/// The defaults that a manifest does not record.
const UNLISTED_DEFAULTS: [(&str, &str); 9] = [
    ("root", "0"),
    ("commutative", "true"),
    ("in_place", "false"),
    ("root_only", "false"),
    ("mixed_datatypes", "false"),
    ("nocheck", "false"),
    ("connections", "auto"),
    ("transport", "auto"),
    ("cold", "false"),
];

fn settings_of(scenario: &Scenario, defaults: &BTreeMap<String, String>) -> Settings {
    let entries = scenario.entries().into_iter().filter(|(name, _)| !["title", "format"].contains(name));
    let mut settings: Settings = entries.map(|(name, text)| (name.to_owned(), text)).collect();
    let mut implied = Vec::from_iter(defaults.clone());
    implied.extend(UNLISTED_DEFAULTS.map(|(name, value)| (name.into(), value.into())));
    // Other workloads and placements have defaults of their own.
    if matches!(scenario.placement, None | Some(Placement::Block)) {
        implied.push(("map_by".into(), "core".into()));
    }
    if scenario.collective().is_some() {
        implied.push(("model".into(), NetworkModel::default().name().into()));
    }
    if scenario.hostfile.is_none() && scenario.placement.is_none() && scenario.node.is_none() {
        implied.push(("ranks_per_node".into(), "1".into()));
    }
    implied.retain(|(name, _)| settings.iter().all(|given| given.0 != *name));
    settings.extend(implied);
    settings.sort_by(|a, b| a.0.cmp(&b.0));
    settings
}

/// The axes of a manifest, and the settings at each of its points.
fn grid(manifest: &Manifest) -> Result<(Vec<Axis>, Vec<Settings>), InputError> {
    let (experiment, defaults) = (manifest.experiment()?, defaults());
    let axes = experiment.axes()?;
    if count_runs(&axes, manifest.seeds.len() as u64)? != manifest.runs {
        return Err(InputError::new("its manifest contradicts itself"));
    }
    let at = |point| Ok(settings_of(&experiment.at(&axes, point)?, &defaults));
    let settings = (0..points(&axes) as usize).map(at).collect::<Result<_, InputError>>()?;
    Ok((axes, settings))
}

/// Where the runs of a sweep lie in a wider one.
pub(super) struct Embedding<'a> {
    narrow: &'a Manifest,
    wide: &'a Manifest,
    axes: Vec<Axis>,
    /// The wide sweep's point for each of the narrow one's; none if both are the same sweep.
    points: Option<Vec<usize>>,
}

impl<'a> Embedding<'a> {
    /// Fails, and says why in words, unless every run of `narrow` is one of `wide`.
    pub(super) fn new(narrow: &'a Manifest, wide: &'a Manifest) -> Result<Self, String> {
        if narrow.identity() == wide.identity() {
            return Ok(Self { narrow, wide, axes: Vec::new(), points: None });
        }
        if let Some(maker) = wide.other_maker(narrow) {
            return Err(format!("{maker} made it"));
        }
        if let Some(change) = narrow.change_of_inputs(wide) {
            return Err(change);
        }
        if narrow.scaling != wide.scaling || narrow.result_columns() != wide.result_columns() {
            return Err("its scaling or its columns differ".to_owned());
        }
        let read = |manifest| grid(manifest).map_err(|error| error.to_string());
        let ((_, own), (axes, all)) = (read(narrow)?, read(wide)?);
        let places: BTreeMap<&Settings, usize> = all.iter().zip(0..).collect();
        let place = |settings| places.get(settings).copied().ok_or_else(|| absence(settings, &all, narrow));
        let points = Some(own.iter().map(place).collect::<Result<_, _>>()?);
        if let Some(input) = narrow.inputs.keys().find(|input| !wide.inputs.contains_key(*input)) {
            return Err(format!("{input} has gone"));
        }
        if narrow.seeds.len() > wide.seeds.len() {
            return Err(format!(
                "it has {} repeats, and this sweep only {}",
                narrow.seeds.len(),
                wide.seeds.len()
            ));
        }
        Ok(Self { narrow, wide, axes, points })
    }

    /// The number and the row that a run of the narrow sweep has in the wide one.
    pub(super) fn carry(&self, run: usize, row: Vec<String>) -> (usize, Vec<String>) {
        let Some(points) = &self.points else { return (run, row) };
        let repeats = self.narrow.seeds.len();
        let point = points[run / repeats];
        let cell = |column: &String| {
            let varied = coordinates(&self.axes, point).find(|(axis, _)| column_of(axis) == column);
            let varied = varied.filter(|(axis, _)| columns::is_further(axis)).map(|(_, value)| value);
            let kept = || Some(&*row[self.narrow.columns.iter().position(|own| own == column)?]);
            varied.or_else(kept).unwrap_or_default().to_owned()
        };
        (point * self.wide.seeds.len() + run % repeats, self.wide.columns.iter().map(cell).collect())
    }
}

/// Why no point among `all` has the `settings` of a point of `narrow`.
fn absence(settings: &Settings, all: &[Settings], narrow: &Manifest) -> String {
    let differing = |other: &Settings| {
        let own = settings.iter().filter(|entry| !other.contains(entry));
        own.chain(other.iter().filter(|entry| !settings.contains(entry))).cloned().collect::<Vec<_>>()
    };
    match all.iter().map(differing).min_by_key(Vec::len).unwrap_or_default().first() {
        Some((name, value)) if narrow.vary.contains_key(name) => {
            format!("it has runs with {name} {value}, which this sweep leaves out")
        }
        Some((name, _)) => format!("its `{name}` differs"),
        None => "its faults or its noise are in another order".to_owned(),
    }
}

impl Manifest {
    /// The sweep that has the repeats of both, and the values of both for each setting that either varies, and for ranks and size.
    pub(super) fn joined(self, other: Self) -> Result<Self, InputError> {
        if Embedding::new(&other, &self).is_ok() || self.other_maker(&other).is_some() {
            return Ok(self);
        }
        if Embedding::new(&self, &other).is_ok() {
            return Ok(other);
        }
        let mut joint = self.clone();
        // A range may have just one value.
        let single = ["ranks", "size"].map(String::from);
        let single = single.iter().filter(|name| self.values_of(name) != other.values_of(name));
        for name in self.vary.keys().chain(other.vary.keys()).chain(single) {
            let mut values = self.values_of(name);
            let further: Vec<_> =
                other.values_of(name).into_iter().filter(|value| !values.contains(value)).collect();
            values.extend(further);
            joint.vary.insert(name.clone(), values);
            joint.settings.retain(|(fixed, _)| fixed != name || matches!(&**name, "faults" | "noise"));
            joint.defaults.remove(name);
        }
        if other.seeds.len() > joint.seeds.len() {
            joint.seeds = other.seeds;
        }
        for (file, hash) in other.inputs {
            joint.inputs.entry(file).or_insert(hash);
        }
        joint.directory = joint.directory.or(other.directory);
        let axes = joint.experiment()?.axes()?;
        joint.runs = count_runs(&axes, joint.seeds.len() as u64)?;
        joint.columns = row::settings(&axes, joint.scaling).chain(self.result_columns().to_vec()).collect();
        Ok(joint)
    }

    fn values_of(&self, name: &str) -> Vec<String> {
        let given = self.settings.iter().find(|(fixed, _)| fixed == name).map(|(_, value)| value);
        let fixed = || Vec::from_iter(given.or(self.defaults.get(name)).cloned());
        self.vary.get(name).cloned().unwrap_or_else(fixed)
    }

    fn result_columns(&self) -> &[String] {
        &self.columns[self.columns.iter().position(|name| name == REPEAT).unwrap_or(0)..]
    }
}
