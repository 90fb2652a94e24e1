//! The runs of a sweep, column by column.

use std::collections::{BTreeMap, BTreeSet};

use collsim_experiments::results::{Results, Row, fallback};
use collsim_models::{MemoryCause, Verdict};
use collsim_sim_core::InputError;

use super::setting::{Setting, label_of, means, split_unit};
use crate::{Unit, charts::Failure};

/// The settings that a title names if they are the same in all runs.
const TITLED: [&str; 8] = [
    "collective",
    "algorithm",
    "ranks",
    "ranks_per_node",
    "size_bytes",
    "total_size_bytes",
    "fabric",
    "library",
];

/// Runs that differ only in this are repeats, unless it is given a place in the figure.
const SEED: &str = "base_seed";

pub(crate) struct Table<'a> {
    results: &'a Results,
    rows: Vec<Row<'a>>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) failures: Vec<Option<Failure>>,
}

/// One result of every run, in the units of an axis.
pub(crate) struct Measure {
    pub(super) name: String,
    pub(super) unit: Unit,
    pub(super) values: Vec<Option<f64>>,
}

impl Measure {
    pub(crate) fn of(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter().filter_map(|&row| self.values[row]).collect()
    }

    pub(super) fn label(&self) -> String {
        match split_unit(&self.name).0 {
            "time_mean" => "Time, mean over ranks".into(),
            "time_max" => "Time of the slowest rank".into(),
            "time_min" => "Time of the fastest rank".into(),
            "peak_rank" => "Peak memory per rank".into(),
            "peak_node" => "Peak memory per node".into(),
            _ => label_of(&self.name),
        }
    }
}

impl<'a> Table<'a> {
    pub(super) fn of_rows(results: &'a Results, rows: Vec<Row<'a>>) -> Self {
        let setting = |name: &String| Setting::new(name, rows.iter().map(|row| row.text(name)));
        let failure = |row: &Row| match row.verdict() {
            Some(Verdict::Completed) => None,
            Some(Verdict::Hang) => Some(Failure::Hang),
            Some(Verdict::Abort) => Some(Failure::Abort),
            Some(Verdict::WrongData) => Some(Failure::WrongData),
            Some(_) => Some(Failure::NoResult),
            None => Some(Failure::CannotRun),
        };
        let settings = results.settings().iter().map(setting).collect();
        Self { results, settings, failures: rows.iter().map(failure).collect(), rows }
    }

    /// The runs that meet every condition `setting=value`. Conditions on one setting are alternatives.
    pub(super) fn only(self, conditions: &[String]) -> Result<Self, InputError> {
        let wanted = conditions.iter().map(|text| self.find_level(text)).collect::<Result<Vec<_>, _>>()?;
        let meets = |row: usize, setting: &Setting| {
            wanted.iter().any(|(other, level)| other.name == setting.name && setting.of_row[row] == *level)
        };
        let kept = (0..self.len()).filter(|&row| wanted.iter().all(|(setting, _)| meets(row, setting)));
        let rows: Vec<Row> = kept.map(|row| self.rows[row]).collect();
        if rows.is_empty() {
            return Err(InputError::new("no run meets all the conditions"));
        }
        Ok(Self::of_rows(self.results, rows))
    }

    /// Whether the run was made and did not complete.
    pub(crate) fn has_failed(&self, row: usize) -> bool {
        self.failures[row].is_some_and(|failure| failure != Failure::CannotRun)
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn runs(&self, rows: &[usize]) -> Vec<Row<'a>> {
        rows.iter().map(|&row| self.rows[row]).collect()
    }

    /// A sentence for each algorithm that ran in place of another.
    pub(super) fn fallbacks(&self) -> Vec<String> {
        let mut counts = BTreeMap::<_, usize>::new();
        for (run, ran) in self.rows.iter().filter_map(|&run| Some((run, fallback(run)?))) {
            *counts.entry((run.text("algorithm"), ran)).or_default() += 1;
        }
        let sentence = |((asked, ran), count)| {
            let all = self.rows.iter().filter(|run| run.text("algorithm") == asked).count();
            format!("{asked} ran as {ran} in {count} of {all} runs.")
        };
        counts.into_iter().map(sentence).collect()
    }

    pub(crate) fn text(&self, row: usize, column: &str) -> &str {
        self.rows[row].text(column)
    }

    pub(super) fn setting(&self, name: &str) -> Result<&Setting, InputError> {
        let names = || self.settings.iter().map(|setting| split_unit(&setting.name).0);
        self.settings
            .iter()
            .find(|setting| means(name, &setting.name))
            .ok_or_else(|| InputError::unknown("setting", name, names()))
    }

    /// The setting and level that `setting=value` names. A value that only one setting has needs no name.
    pub(super) fn find_level(&self, text: &str) -> Result<(&Setting, usize), InputError> {
        let Some((name, value)) = text.split_once('=') else {
            let found: Vec<_> =
                self.settings.iter().filter_map(|s| Some((s, s.level_named(text)?))).collect();
            let varied = self.settings.iter().filter(|setting| setting.varies());
            let values =
                varied.flat_map(|setting| (0..setting.levels.len()).map(|level| setting.typed(level)));
            return match found[..] {
                [only] => Ok(only),
                [] => Err(InputError::unknown("value", text, values)),
                [(first, _), ..] => Err(InputError::new(format!("`{text}` is a value of several settings"))
                    .fix(format!("write it like {}={text}", split_unit(&first.name).0))),
            };
        };
        let setting = self.setting(name)?;
        let values = (0..setting.levels.len()).map(|level| setting.typed(level));
        let level = setting.level_named(value).ok_or_else(|| InputError::unknown(name, value, values))?;
        Ok((setting, level))
    }

    /// Adds to `placed` and returns the settings that tell more runs apart. One that follows from others, as
    /// the nodes do from the ranks, is left out.
    pub(crate) fn independent<'s>(&'s self, placed: &mut Vec<&'s Setting>) -> Vec<&'s Setting> {
        let groups = |settings: &[&Setting]| {
            let levels = |row: usize| settings.iter().map(|setting| setting.of_row[row]).collect::<Vec<_>>();
            (0..self.len()).map(levels).collect::<BTreeSet<_>>().len()
        };
        let given = placed.len();
        placed.extend(self.settings.iter().filter(|setting| setting.varies() && setting.name != SEED));
        let all = groups(placed);
        // Of settings that imply each other, the one with the fewest values and the earliest column stays.
        let mut candidates: Vec<&Setting> = placed[given..].to_vec();
        // Among the first runs of a sweep, one axis may follow from another by chance.
        candidates.retain(|setting| self.missing() == 0 || !self.is_axis(setting));
        candidates.sort_by_key(|setting| if setting.name == "ranks" { 0 } else { setting.levels.len() });
        for candidate in candidates.into_iter().rev() {
            let mut rest = placed.clone();
            rest.remove(rest.iter().rposition(|setting| setting.name == candidate.name).unwrap_or(given));
            if groups(&rest) == all {
                *placed = rest;
            }
        }
        placed[given..].to_vec()
    }

    pub(crate) fn measure(&self, name: &str) -> Result<Measure, InputError> {
        let name = if name == "time" { TIME } else { name };
        let is_numeric =
            |name: &&String| name.ends_with("_ns") || self.rows.iter().any(|row| row.number(name).is_some());
        let measures = || self.results.columns()[self.results.settings().len()..].iter().filter(is_numeric);
        let column = measures().find(|column| means(name, column));
        let column = column
            .ok_or_else(|| InputError::unknown("result", name, measures().map(|name| split_unit(name).0)))?;
        let bare = if column == "bytes" { Unit::Bytes } else { Unit::Count };
        let (unit, size) = split_unit(column).1.unwrap_or((bare, 1.0));
        // The figures of a run that failed are not those of the collective, but when it ended is a result.
        let counts = |row: &Row| column == "end_ns" || row.verdict() == Some(Verdict::Completed);
        let values =
            self.rows.iter().map(|row| Some(row.number(column).filter(|_| counts(row))? * size)).collect();
        Ok(Measure { name: column.to_owned(), unit, values })
    }

    pub(super) fn memory(&self, cause: MemoryCause) -> Result<Measure, InputError> {
        self.measure(&format!("memory_{}_bytes", cause.name()))
    }

    /// The sizes that `time` gives a bandwidth for.
    pub(super) fn sizes(&self, time: &Measure) -> Result<&Setting, InputError> {
        let has_bytes =
            |size: &&Setting| size.unit.is_some() && size.levels.iter().any(|level| level.place > 0.0);
        let size = self.setting("size").ok().filter(has_bytes).filter(|_| time.unit == Unit::Seconds);
        size.ok_or_else(|| InputError::new("a bandwidth needs runs with a size above zero, and a time as y"))
    }

    /// The number of runs that a stopped sweep has yet to do.
    pub(super) fn missing(&self) -> usize {
        self.results.origin().missing
    }

    /// A sentence that says so, if there are any.
    pub(super) fn unfinished(&self) -> Option<String> {
        let (done, missing) = (self.results.rows().len(), self.missing());
        (missing > 0)
            .then(|| format!("The sweep is unfinished, with {done} of its {} runs done.", done + missing))
    }

    /// A sentence with the further settings that all runs were given.
    pub(super) fn conditions(&self) -> Option<String> {
        Some(format!("Settings: {}.", self.results.origin().describe_conditions()?))
    }

    fn is_axis(&self, setting: &Setting) -> bool {
        self.results.origin().axes.contains(&setting.name)
    }

    /// What all its runs have in common: the sweep's own title or else the main settings, and any other that the
    /// sweep varies.
    pub(crate) fn title(&self) -> String {
        let own = self.results.origin().title.clone().filter(|title| !title.is_empty());
        let main = TITLED.iter().filter(|_| own.is_none()).filter_map(|name| self.setting(name).ok());
        let main = main.filter(|setting| {
            let unsaid = if setting.name == "ranks_per_node" { "1" } else { "0" };
            setting.levels.first().is_some_and(|level| !["", unsaid].contains(&level.text.as_str()))
        });
        let mut named: Vec<&Setting> = main.collect();
        for setting in self.settings.iter().filter(|setting| self.is_axis(setting)) {
            named.extend(named.iter().all(|other| other.name != setting.name).then_some(setting));
        }
        let constants = named.into_iter().filter(|setting| setting.levels.len() == 1);
        own.into_iter().chain(constants.map(|setting| setting.phrase(0))).collect::<Vec<_>>().join(", ")
    }
}

/// The result that is drawn unless another is chosen.
pub(crate) const TIME: &str = "time_max_ns";
