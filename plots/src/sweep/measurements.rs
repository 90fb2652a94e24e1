//! A user's table of measurements, with its columns matched to those of a sweep.

use std::path::Path;

use collsim_experiments::measured;
use collsim_input::{Header, Notation, Row, Sheet, read_text};
use collsim_sim_core::{Bytes, InputError, Time, excerpt};

use super::{
    setting::{Setting, means, read_value, split_unit},
    table::Measure,
};
use crate::Unit;

const MOST_ROWS: usize = 100_000;
const OTHER_NAMES: [(&str, &str); 6] = [
    ("bytes", "size"),
    ("message_size", "size"),
    ("np", "ranks"),
    ("procs", "ranks"),
    ("processes", "ranks"),
    ("ppn", "ranks_per_node"),
];

/// A column, and the unit of its bare numbers.
#[derive(Clone)]
pub(super) struct Column {
    index: usize,
    /// In lower case and underscores: `Time (µs)` is `time_us`.
    name: String,
    unit: String,
}

impl Column {
    fn all(header: &Header) -> impl Iterator<Item = Self> {
        header.names.iter().enumerate().map(|(index, name)| {
            let name = name.to_lowercase().replace(['µ', 'μ'], "u");
            let words: Vec<_> = name
                .split(|c: char| !c.is_alphanumeric() && c != '.')
                .filter(|word| !word.is_empty())
                .collect();
            let unit = header.unit::<Time>(index).or(header.unit::<Bytes>(index));
            let unit = unit.filter(|&unit| words.len() > 1 && !unit.eq_ignore_ascii_case("min"));
            Self { index, name: words.join("_"), unit: unit.unwrap_or_default().to_owned() }
        })
    }

    /// Its name without the unit.
    fn stem(&self) -> &str {
        let stem =
            self.name.rsplit_once('_').filter(|_| !self.unit.is_empty()).map_or(&*self.name, |parts| parts.0);
        OTHER_NAMES.iter().find(|names| names.0 == stem).map_or(stem, |names| names.1)
    }

    /// This column, if it is that of `setting`. Under the setting's own name, its numbers are as the sweep's.
    fn of(&self, setting: &Setting) -> Option<Self> {
        if means(&self.name, &setting.name) {
            return Some(Self { unit: String::new(), ..self.clone() });
        }
        means(self.stem(), &setting.name).then(|| self.clone())
    }
}

pub(super) struct Measurements {
    origin: String,
    /// Whether the file is a benchmark's output, whose lines are not those of the rows.
    is_log: bool,
    columns: Vec<Column>,
    notation: Notation,
    pub(super) rows: Vec<Row>,
    /// The lines of a benchmark's output that could not be used.
    pub(super) remarks: Vec<String>,
}

impl Measurements {
    /// The table whose header names `x`, or else a time; or those of a benchmark.
    pub(super) fn read(path: &Path, x: &Setting) -> Result<Self, InputError> {
        let (text, origin) = (read_text(path)?, path.display().to_string());
        let log = measured::log_as_csv(&text, &origin)?;
        let remarks = match log {
            Some(_) => measured::left_out(&measured::parse(&text, &origin)?),
            None => Vec::new(),
        };
        let sheet_of = |text| {
            let with = |is_key: &dyn Fn(Column) -> bool| {
                Sheet::with_header(text, &origin, |header| {
                    header.names.len() > 1 && Column::all(header).any(is_key)
                })
            };
            with(&|column| column.of(x).is_some())?
                .map_or_else(|| with(&|column| is_time(&column)), |sheet| Ok(Some(sheet)))
        };
        let Some(sheet) = sheet_of(log.as_deref().unwrap_or(&text))? else {
            let error = InputError::new(format!("no header names the column `{}`", x.name)).at(&origin);
            return Err(
                error.fix("give a table with a header, or the output of an OSU or Intel MPI benchmark")
            );
        };
        let rows: Vec<_> = sheet.rows().take(MOST_ROWS + 1).collect::<Result<_, _>>()?;
        if !(1..=MOST_ROWS).contains(&rows.len()) {
            return Err(
                InputError::new(format!("the table must have from 1 to {MOST_ROWS} rows")).at(&origin)
            );
        }
        let is_filled = |column: &Column| rows.iter().any(|row| !row.cell(column.index).is_empty());
        let columns: Vec<_> = Column::all(sheet.header()).filter(is_filled).collect();
        let quantities = columns.iter().filter(|column| is_time(column) || !column.unit.is_empty());
        let notation = sheet.notation(&quantities.map(|column| column.index).collect::<Vec<_>>());
        Ok(Self { is_log: log.is_some(), columns, notation, rows, origin, remarks })
    }

    pub(super) fn place(&self, row: &Row, error: InputError) -> InputError {
        if self.is_log { error.at(&self.origin) } else { error.at_line(&self.origin, row.line) }
    }

    pub(super) fn column_of(&self, setting: &Setting) -> Option<Column> {
        self.columns.iter().find_map(|column| column.of(setting))
    }

    pub(super) fn missing(&self, setting: &Setting) -> InputError {
        let error = InputError::new(format!(
            "there is no column `{}`, and the figure needs it to place a point",
            setting.name
        ));
        let names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
        error.at(&self.origin).fix(if self.is_log {
            "keep the line `mpirun -np 16 ...` above each table, or narrow the figure with --where".to_owned()
        } else {
            format!("add it to the header, which now has {}", excerpt(&names.join(", ")))
        })
    }

    /// The column of that result, or else the only time. In the second case `caveats` may say that they differ.
    pub(super) fn value_column(
        &self,
        measure: &Measure,
        caveats: &mut Vec<String>,
    ) -> Result<&Column, InputError> {
        let wanted = split_unit(&measure.name).0;
        if let Some(own) = self.columns.iter().find(|column| column.stem() == wanted) {
            return Ok(own);
        }
        let times: Vec<_> =
            self.columns.iter().filter(|column| measure.unit == Unit::Seconds && is_time(column)).collect();
        let cause = match times[..] {
            [only] => {
                if let other @ ("time_min" | "time_mean" | "time_max") = only.stem() {
                    caveats.push(format!("The measured points are {other}, and the lines {wanted}; --y {other} draws like with like."));
                }
                return Ok(only);
            }
            [] => "no column holds the measured values",
            _ => "several columns may hold the measured values",
        };
        let name = if measure.unit == Unit::Seconds { format!("{wanted}_us") } else { measure.name.clone() };
        Err(InputError::new(cause).at(&self.origin).fix(format!("name the one to draw `{name}`")))
    }

    /// A number with a decimal point, and with the unit of its column unless it has its own.
    fn quantity(&self, row: &Row, column: &Column, unit: Unit) -> Result<String, InputError> {
        let cell = row.cell(column.index);
        let is_count =
            matches!(unit, Unit::Count | Unit::Bytes) && matches!(column.unit.as_str(), "" | "B" | "bytes");
        let text = if is_count { self.notation.whole(cell) } else { self.notation.plain(cell) }?;
        Ok(if text.ends_with(char::is_alphabetic) {
            text.into_owned()
        } else {
            format!("{text}{}", column.unit)
        })
    }

    /// What the row says of a setting, if anything. A misspelt number must not pass for a value that the
    /// sweep merely lacks.
    pub(super) fn setting(
        &self,
        row: &Row,
        column: &Column,
        setting: &Setting,
    ) -> Result<Option<String>, InputError> {
        let cell = row.cell(column.index);
        let Some(unit) = setting.unit.filter(|_| !cell.is_empty()) else {
            return Ok((!cell.is_empty() || setting.level_named("").is_some()).then(|| cell.to_owned()));
        };
        let text = Some(self.quantity(row, column, unit)?).filter(|text| setting.read(text).is_some());
        text.map(Some).ok_or_else(|| {
            InputError::new(format!("`{}` is no value of {}", excerpt(cell), setting.name))
                .fix("write a number, or one with a unit such as 64KiB")
        })
    }

    /// The measured value, unless the row has none.
    pub(super) fn value(&self, row: &Row, column: &Column, unit: Unit) -> Result<Option<f64>, InputError> {
        let cell = row.cell(column.index);
        if ["", "na", "n/a", "nan"].contains(&cell.to_lowercase().as_str()) {
            return Ok(None);
        }
        let bare = (unit != Unit::Seconds).then_some(1.0);
        read_value(&self.quantity(row, column, unit)?, unit, bare).map(Some).ok_or_else(|| {
            InputError::new(format!("cannot read `{}` in column `{}`", excerpt(cell), column.name))
                .fix("write a number, with its unit in the cell (12us) or in the header (time_us)")
        })
    }
}

fn is_time(column: &Column) -> bool {
    column.name.split('_').any(|word| word == "time" || word == "latency")
}
