//! Decides which setting of a sweep goes where in a figure. Every setting that varies gets a place, so only repeats are
//! ever pooled.

use std::collections::{BTreeMap, BTreeSet};

use collsim_experiments::sweep::RIVALS;
use collsim_sim_core::InputError;

use super::{Choice, Kind, setting::Setting, table::Table};
use crate::Unit;

const MOST_PANELS: usize = 24;
const MOST_SERIES: usize = 40;

pub(super) struct Arrangement<'a> {
    pub(super) table: &'a Table<'a>,
    pub(super) x: &'a Setting,
    /// The second setting of a map.
    pub(super) y: Option<&'a Setting>,
    pub(super) series: Vec<&'a Setting>,
    pub(super) panels: Vec<&'a Setting>,
}

/// A level of each of several settings.
pub(super) type Levels = Vec<usize>;

/// Where a run's result is drawn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) panel: Levels,
    pub(super) x: usize,
    pub(super) y: usize,
    pub(super) series: Levels,
}

/// The rows at each place, and what had to be left out.
pub(super) struct Cells {
    pub(super) rows: BTreeMap<Place, Vec<usize>>,
    pub(super) caveats: Vec<String>,
}

impl<'a> Arrangement<'a> {
    pub(super) fn new(table: &'a Table, choice: &Choice) -> Result<Self, InputError> {
        let named = |names: &[String], option: &str| -> Result<Vec<&Setting>, InputError> {
            names.iter().map(|name| table.setting(name).map_err(|error| error.at(option))).collect()
        };
        let y = if choice.kind == Kind::Best { choice.options.y.as_slice() } else { &[] };
        let (x, y) = (named(choice.options.x.as_slice(), "x")?, named(y, "y")?);
        let (mut series, mut panels) = (named(&choice.series, "series")?, named(&choice.panels, "panels")?);
        let mut placed: Vec<&Setting> = [&x, &y, &series, &panels].into_iter().flatten().copied().collect();
        if let Some(twice) =
            (1..placed.len()).find(|&i| placed[..i].iter().any(|other| other.name == placed[i].name))
        {
            let error =
                InputError::new(format!("`{}` is given two places in the figure", placed[twice].name));
            return Err(error.fix("name it once"));
        }
        let mut free = table.independent(&mut placed);
        let wants_series = series.is_empty() && choice.kind != Kind::Memory;
        let rival = |setting: &Setting| RIVALS.iter().position(|name| setting.name == *name);
        if wants_series && (choice.kind == Kind::Best || free.len() + x.len() > 1) {
            series
                .extend(take_best(&mut free, |s| s.unit.is_none().then(|| rival(s).unwrap_or(RIVALS.len()))));
        }
        let x = x
            .first()
            .copied()
            .or_else(|| take_axis(&mut free, choice.kind))
            .map_or_else(|| table.setting("ranks"), Ok)?;
        let mut y = y.first().copied();
        if choice.kind == Kind::Best && y.is_none() {
            y = take_axis(&mut free, Kind::Bandwidth).or(table.setting("size").ok());
        }
        if wants_series && series.is_empty() {
            series.extend(take_best(&mut free, |setting| Some(std::cmp::Reverse(setting.levels.len()))));
        }
        // With panels chosen, whatever is left tells series apart.
        if panels.is_empty() || choice.kind == Kind::Memory { &mut panels } else { &mut series }.extend(free);
        Ok(Self { table, x, y, series, panels })
    }

    pub(super) fn place_of(&self, row: usize) -> Place {
        let levels = |settings: &[&Setting]| settings.iter().map(|setting| setting.of_row[row]).collect();
        let y = self.y.map_or(0, |setting| setting.of_row[row]);
        Place { panel: levels(&self.panels), x: self.x.of_row[row], y, series: levels(&self.series) }
    }

    /// `place`, but at this level of `setting`.
    pub(super) fn moved(&self, place: &Place, setting: &Setting, level: usize) -> Place {
        let pick = |other: &Setting, own: usize| if other.name == setting.name { level } else { own };
        let all = |settings: &[&Setting], own: &Levels| {
            settings.iter().zip(own).map(|(s, &own)| pick(s, own)).collect()
        };
        let (panel, series) = (all(&self.panels, &place.panel), all(&self.series, &place.series));
        Place { panel, series, x: pick(self.x, place.x), y: place.y }
    }

    pub(super) fn cells(&self) -> Cells {
        let mut rows: BTreeMap<Place, Vec<usize>> = BTreeMap::new();
        (0..self.table.len()).for_each(|row| rows.entry(self.place_of(row)).or_default().push(row));
        let mut caveats = Vec::new();
        let mut thin = |what: &str, most: usize, part: fn(&Place) -> &Levels| {
            let all: Vec<Levels> =
                rows.keys().map(part).cloned().collect::<BTreeSet<_>>().into_iter().collect();
            if all.len() > most {
                caveats.push(format!("Only {most} of {} {what} are shown.", all.len()));
                let kept: Vec<&Levels> =
                    (0..most).map(|index| &all[index * (all.len() - 1) / (most - 1)]).collect();
                rows.retain(|place, _| kept.contains(&part(place)));
            }
        };
        thin("panels", MOST_PANELS, |place| &place.panel);
        if self.y.is_none() {
            thin("series", MOST_SERIES, |place| &place.series);
        }
        Cells { rows, caveats }
    }
}

/// The levels in words, such as `64 KiB, edr`.
pub(crate) fn describe(settings: &[&Setting], levels: &[usize]) -> String {
    settings.iter().zip(levels).map(|(setting, &level)| setting.phrase(level)).collect::<Vec<_>>().join(", ")
}

/// Takes out the setting with the least key; those without one are not taken.
fn take_best<'a, K: Ord>(
    free: &mut Vec<&'a Setting>,
    key: impl Fn(&Setting) -> Option<K>,
) -> Option<&'a Setting> {
    let (_, index) =
        free.iter().enumerate().filter_map(|(index, setting)| Some((key(setting)?, index))).min()?;
    Some(free.remove(index))
}

/// The setting that this kind is usually drawn against, or else the number with the most values.
fn take_axis<'a>(free: &mut Vec<&'a Setting>, kind: Kind) -> Option<&'a Setting> {
    take_best(free, |setting| {
        let usual = match kind {
            Kind::Bandwidth => setting.unit == Some(Unit::Bytes),
            Kind::Hangs => setting.unit == Some(Unit::Number),
            _ => setting.name == "ranks" && (setting.levels.len() > 2 || kind != Kind::Scaling),
        };
        Some((!usual, setting.unit.is_none(), std::cmp::Reverse(setting.levels.len())))
    })
}
