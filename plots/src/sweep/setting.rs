//! A setting of a sweep: its values, and how they read in a figure.

use std::collections::BTreeMap;

use collsim_sim_core::{Bytes, Time};

use super::presets::proper_name;
use crate::{Axis, Unit, axis::capitalised, charts::Names, draw::distinct};

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    /// Its column.
    pub(crate) name: String,
    /// None if its values are names.
    pub(super) unit: Option<Unit>,
    /// What the user calls it.
    pub(super) own_label: Option<String>,
    /// Those that the user has put first; then ascending, or else in the order of the rows.
    pub(crate) levels: Vec<Level>,
    /// The level of each row.
    pub(crate) of_row: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub(super) text: String,
    /// As it is typed in an option.
    typed: String,
    /// Its place on an axis.
    pub(super) place: f64,
    /// What the user calls it.
    pub(super) own_name: Option<String>,
}

/// A column's name without its unit, and that unit with its size in the units of an axis.
pub(super) fn split_unit(column: &str) -> (&str, Option<(Unit, f64)>) {
    let Some((stem, suffix)) = column.rsplit_once('_') else { return (column, None) };
    let unit = match suffix {
        "bytes" => (Unit::Bytes, 1.0),
        "ns" => (Unit::Seconds, 1e-9),
        "us" | "usec" => (Unit::Seconds, 1e-6),
        "ms" => (Unit::Seconds, 1e-3),
        "s" => (Unit::Seconds, 1.0),
        _ => return (column, None),
    };
    (stem, Some(unit))
}

/// Whether what a user typed means `column`: the unit may be left off, and dashes do for underscores.
pub(super) fn means(typed: &str, column: &str) -> bool {
    let typed = typed.trim().replace('-', "_");
    [column, split_unit(column).0].iter().any(|name| name.replace('-', "_").eq_ignore_ascii_case(&typed))
}

/// A column's name as an axis label.
pub(super) fn label_of(column: &str) -> String {
    capitalised(
        &split_unit(column).0.replace("faults.", "fault.").replace("params.", "").replace(['_', '.'], " "),
    )
}

/// A value in `unit`. A bare number counts multiples of `bare`, if that is known.
pub(super) fn read_value(text: &str, unit: Unit, bare: Option<f64>) -> Option<f64> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    match (number.zip(bare), unit) {
        (Some((number, size)), _) => Some(number * size),
        (None, Unit::Seconds) => text.parse::<Time>().ok().map(Time::as_secs_f64),
        (None, Unit::Bytes) => text.parse::<Bytes>().ok().map(|bytes| bytes.0 as f64),
        (None, _) => None,
    }
}

/// Whether `cell` is one of collsim's own names, and no file or text of the user's.
fn ignores_case(column: &str, cell: &str) -> bool {
    let is_file = cell.contains('/') || cell.ends_with(".lua") || cell.ends_with(".ron");
    ["collective", "algorithm", "library", "fabric", "model"].contains(&column) && !is_file
}

fn rounded(text: &str, place: f64, unit: Option<Unit>) -> String {
    match unit {
        Some(Unit::Bytes) if place == 0.0 => "0 B".into(),
        Some(unit @ (Unit::Bytes | Unit::Seconds)) => unit.write_like(place, place, 5),
        _ if text.is_empty() => "none".into(),
        _ => text.to_owned(),
    }
}

/// Spells out the levels that round alike, such as the sizes on both sides of a limit. They would be drawn as one.
fn tell_apart(levels: &mut [Level], unit: Option<Unit>) {
    let mut counts = BTreeMap::<String, usize>::new();
    levels.iter().for_each(|level| *counts.entry(level.typed.clone()).or_default() += 1);
    for level in levels.iter_mut().filter(|level| counts[&level.typed] > 1) {
        level.typed = match unit {
            Some(Unit::Bytes) => format!("{} B", level.place),
            Some(Unit::Seconds) => Unit::Seconds.write_like(level.place, level.place, 12),
            _ => continue,
        };
    }
}

impl Setting {
    pub(super) fn new<'a>(name: &str, cells: impl Iterator<Item = &'a str>) -> Self {
        let (mut texts, mut spellings) = (Names::default(), BTreeMap::new());
        let first_spelling = |cell: &'a str| match ignores_case(name, cell) {
            true => *spellings.entry(cell.to_ascii_lowercase()).or_insert(cell),
            false => cell,
        };
        let of_row: Vec<usize> = cells.map(first_spelling).map(|cell| texts.index(cell)).collect();
        let mut setting =
            Self { name: name.to_owned(), unit: None, own_label: None, levels: Vec::new(), of_row };
        let whole = texts.list.iter().all(|text| text.parse::<u64>().is_ok());
        let guesses = [if whole { Unit::Count } else { Unit::Number }, Unit::Seconds, Unit::Bytes];
        let units = split_unit(name).1.map_or(guesses.into(), |(unit, _)| vec![unit]);
        setting.unit = units
            .into_iter()
            .find(|&unit| texts.list.iter().all(|text| setting.read_as(text, unit).is_some()));
        let level = |text: &String| {
            let place = setting.read(text).unwrap_or(0.0);
            Level { text: text.clone(), typed: rounded(text, place, setting.unit), place, own_name: None }
        };
        let mut levels: Vec<_> = texts.list.iter().map(level).collect();
        tell_apart(&mut levels, setting.unit);
        let places: Vec<_> = levels.iter().map(|level| level.place).collect();
        setting.levels = levels;
        // The bits of numbers that are not negative sort as the numbers do.
        setting.sort_levels(|level| places[level].abs().to_bits());
        setting
    }

    /// Puts the levels in the order of their keys. Names have their places on an axis from that order.
    pub(super) fn sort_levels<K: Ord>(&mut self, key: impl Fn(usize) -> K) {
        let mut order: Vec<usize> = (0..self.levels.len()).collect();
        order.sort_by_key(|&level| key(level));
        let mut moved_to = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| moved_to[old] = new);
        self.of_row.iter_mut().for_each(|level| *level = moved_to[*level]);
        self.levels = order.iter().map(|&old| self.levels[old].clone()).collect();
        if self.unit.is_none() {
            self.levels.iter_mut().enumerate().for_each(|(index, level)| level.place = index as f64);
        }
    }

    fn read_as(&self, text: &str, unit: Unit) -> Option<f64> {
        let bare = split_unit(&self.name).1.map(|(_, size)| size);
        read_value(text, unit, bare.or((unit != Unit::Seconds).then_some(1.0)))
    }

    /// The number that `text` is as a value of this setting.
    pub(super) fn read(&self, text: &str) -> Option<f64> {
        self.read_as(text, self.unit?)
    }

    /// The level that `text` names, however it is spelt: `64KiB` finds 65536.
    pub(super) fn level_named(&self, text: &str) -> Option<usize> {
        let close = |level: &Level| {
            self.read(text).is_some_and(|number| (number - level.place).abs() <= 1e-12 * number)
        };
        let same = |level: &Level| level.text == text.trim();
        let alike = |level: &Level| close(level) || level.text.eq_ignore_ascii_case(text.trim());
        // The paths in an experiment start from its own folder, and those in the table from the working one.
        let same_file = |level: &Level| level.text.ends_with(&format!("/{}", text.trim()));
        let called = |&level: &usize| self.value(level) == text.trim();
        let position = |test: &dyn Fn(&Level) -> bool| self.levels.iter().position(test);
        position(&same)
            .or_else(|| position(&alike))
            .or_else(|| position(&same_file))
            .or_else(|| (0..self.levels.len()).find(called))
    }

    /// The least level, or the name in the first row, whatever order the user has chosen.
    pub(super) fn natural_first(&self) -> usize {
        let least =
            (0..self.levels.len()).min_by(|&a, &b| self.levels[a].place.total_cmp(&self.levels[b].place));
        least.filter(|_| self.unit.is_some()).or(self.of_row.first().copied()).unwrap_or(0)
    }

    pub(crate) fn varies(&self) -> bool {
        self.levels.len() > 1
    }

    pub(crate) fn label(&self) -> String {
        self.own_label.clone().unwrap_or_else(|| label_of(&self.name))
    }

    /// Logarithmic if the values spread widely.
    pub(super) fn axis(&self, force_linear: bool) -> Axis {
        let Some(unit) = self.unit else {
            return Axis::names(
                self.label(),
                (0..self.levels.len()).map(|level| self.value(level)).collect(),
            );
        };
        let places = distinct(self.levels.iter().map(|level| level.place));
        let steps: Vec<f64> = places.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let even = steps.len() > 1 && steps.iter().all(|step| (0.5..1.5).contains(&(step / steps[0])));
        if force_linear || even { Axis::linear(self.label(), unit) } else { Axis::log(self.label(), unit) }
    }

    /// A level on its own.
    pub(crate) fn value(&self, level: usize) -> String {
        let Level { text, own_name, .. } = &self.levels[level];
        own_name.clone().or_else(|| proper_name(&self.name, text)).unwrap_or_else(|| self.typed(level))
    }

    /// A level as it is typed in an option.
    pub(super) fn typed(&self, level: usize) -> String {
        self.levels[level].typed.clone()
    }

    /// A level among those of other settings, so with the setting's name unless it speaks for itself.
    pub(crate) fn phrase(&self, level: usize) -> String {
        let (value, name) = (self.value(level), self.label().to_lowercase());
        match name.as_str() {
            _ if self.levels[level].own_name.is_some() => value,
            _ if self.own_label.is_some() && self.unit.is_some() => format!("{} = {value}", self.label()),
            "size" => value,
            "ranks" | "nodes" | "ranks per node" if value == "1" => {
                format!("1 {}", name.replacen('s', "", 1))
            }
            "ranks" | "nodes" | "ranks per node" => format!("{value} {name}"),
            _ if self.unit.is_some() || ["none", "true", "false"].contains(&value.as_str()) => {
                format!("{name} {value}")
            }
            _ => value,
        }
    }
}
