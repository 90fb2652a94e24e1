//! Measured points from a user's table.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use collsim_sim_core::{InputError, Time};

use super::{
    arrangement::{Arrangement, Place, describe},
    setting::{Setting, means, read_value, split_unit},
    sheet::Sheet,
    table::Measure,
};
use crate::Unit;

const MOST_POINTS: usize = 20_000;

pub(super) struct MeasuredPoint {
    pub(super) panel: String,
    pub(super) series: String,
    /// Its message size, if that is known.
    pub(super) size: Option<f64>,
    pub(super) x: f64,
    pub(super) value: f64,
}

/// A column's name in lower case and underscores: `Time (µs)` is `time_us`.
fn plain(name: &str) -> String {
    let name = name.to_lowercase().replace(['µ', 'μ'], "u");
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '.').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

struct Header {
    names: Vec<String>,
}

impl Header {
    fn column_of(&self, setting: &Setting) -> Option<usize> {
        self.names.iter().position(|name| means(name, &setting.name))
    }

    fn require(&self, setting: &Setting) -> Result<usize, InputError> {
        self.column_of(setting).ok_or_else(|| {
            InputError::new(format!(
                "there is no column `{}`, and the figure needs it to place a point",
                setting.name
            ))
            .fix(format!("add it to the header, which now has {}", self.names.join(", ")))
        })
    }

    /// A misspelt number must not pass for a value that the sweep merely lacks.
    fn check_numbers(&self, sheet: &Sheet, row: usize, settings: &[Setting]) -> Result<(), InputError> {
        for setting in settings.iter().filter(|setting| setting.unit.is_some()) {
            let text = self.column_of(setting).map(|column| sheet.cell(row, column));
            if let Some(text) = text.filter(|text| setting.read(text).is_none()) {
                let error = InputError::new(format!("`{text}` is no value of {}", setting.name));
                return Err(error.fix("write a number without separators, or one with a unit such as 64KiB"));
            }
        }
        Ok(())
    }

    fn value_column(&self, measure: &Measure) -> Result<usize, InputError> {
        let stem = |column: &usize| split_unit(&self.names[*column]).0;
        if let Some(own) = (0..self.names.len()).find(|column| stem(column) == split_unit(&measure.name).0) {
            return Ok(own);
        }
        let is_time =
            |column: &usize| stem(column).split('_').any(|word| word == "time" || word == "latency");
        let times: Vec<usize> =
            (0..self.names.len()).filter(|_| measure.unit == Unit::Seconds).filter(is_time).collect();
        let cause = match times[..] {
            [only] => return Ok(only),
            [] => "no column holds the measured values",
            _ => "several columns may hold the measured values",
        };
        let name = if measure.unit == Unit::Seconds {
            format!("{}_us", split_unit(&measure.name).0)
        } else {
            measure.name.clone()
        };
        Err(InputError::new(cause).fix(format!("name the one to draw `{name}`")))
    }
}

/// A number, also with a decimal comma, or a quantity with its unit.
fn read_measurement(cell: &str, column: &str, unit: Unit) -> Result<f64, InputError> {
    let named = split_unit(column).1.filter(|named| named.0 == unit);
    let value = match (named, unit) {
        (Some(_), Unit::Seconds) => {
            let symbol = column.rsplit('_').next().unwrap_or_default();
            let bare = cell.ends_with(|c: char| c.is_ascii_digit() || c == '.');
            let text = if bare { format!("{cell}{symbol}") } else { cell.to_owned() };
            return Ok(text.parse::<Time>()?.as_secs_f64());
        }
        (None, Unit::Seconds) => read_value(cell, unit, None),
        _ => read_value(cell, unit, Some(1.0)),
    };
    value.ok_or_else(|| {
        InputError::new(format!("cannot read `{cell}` in column `{column}`"))
            .fix("write a number, with its unit in the cell (12us) or in the header (time_us)")
    })
}

/// The points of the file at `path` that belong in the figure. Others are counted in `caveats`.
pub(super) fn read(
    path: &Path,
    layout: &Arrangement,
    measure: &Measure,
    cells: &BTreeMap<Place, Vec<usize>>,
    caveats: &mut Vec<String>,
) -> Result<Vec<MeasuredPoint>, InputError> {
    let in_file = |error: InputError| error.at(path.display());
    let sheet = Sheet::read(path, |name| means(&plain(name), &layout.x.name))?;
    let header = Header { names: sheet.header().iter().map(|name| plain(name)).collect() };
    let all = sheet.rows().len();
    if all > MOST_POINTS {
        return Err(in_file(InputError::new(format!("there are more than {MOST_POINTS} measured points"))));
    }
    let x_column = header.require(layout.x).map_err(in_file)?;
    let value_column = header.value_column(measure).map_err(in_file)?;
    for setting in layout.panels.iter().filter(|setting| setting.varies()) {
        header.require(setting).map_err(in_file)?;
    }
    let constants: Vec<&Setting> =
        layout.table.settings.iter().filter(|s| !s.varies() && s.name != layout.x.name).collect();
    let panels: BTreeSet<_> = cells.keys().map(|place| &place.panel).collect();
    let size = layout.table.setting("size").ok();
    let mut points = Vec::new();
    for row in sheet.rows() {
        let at_line = |error: InputError| error.at_line(path.display(), sheet.line(row));
        let cell = |column: usize| sheet.cell(row, column);
        if ["", "na", "n/a", "nan"].contains(&cell(value_column).to_lowercase().as_str()) {
            continue;
        }
        header.check_numbers(&sheet, row, &layout.table.settings).map_err(at_line)?;
        let text = |setting: &Setting| header.column_of(setting).map(cell);
        let level = |setting: &&Setting| {
            text(setting).map_or((!setting.varies()).then_some(0), |text| setting.level_named(text))
        };
        let panel: Option<Vec<usize>> = layout.panels.iter().map(level).collect();
        let series: Option<Vec<usize>> = layout.series.iter().map(level).collect();
        let belongs = constants.iter().all(|setting| level(setting).is_some());
        let x =
            layout.x.read(cell(x_column)).or(layout.x.level_named(cell(x_column)).map(|level| level as f64));
        let Some(panel) = panel.filter(|panel| belongs && panels.contains(panel)) else { continue };
        let x = x.ok_or_else(|| {
            at_line(InputError::new(format!("`{}` is no value of {}", cell(x_column), layout.x.name)))
        })?;
        let own_name =
            || layout.series.iter().filter_map(|setting| text(setting)).collect::<Vec<_>>().join(", ");
        points.push(MeasuredPoint {
            panel: describe(&layout.panels, &panel),
            series: series.map_or_else(own_name, |levels| describe(&layout.series, &levels)),
            size: size.and_then(|size| {
                text(size).map_or_else(|| Some(size.levels[level(&size)?].place), |text| size.read(text))
            }),
            x,
            value: read_measurement(cell(value_column), &header.names[value_column], measure.unit)
                .map_err(at_line)?,
        });
    }
    if points.len() < all {
        let rest = all - points.len();
        caveats.push(format!(
            "{rest} of {all} measured points are empty or have other settings, and are not shown."
        ));
    }
    Ok(points)
}
