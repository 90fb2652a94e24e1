//! The table of a sweep: one row for each run.

pub(crate) mod columns;
mod figure_options;
mod origin;
mod read;
mod remarks;
mod standing;
mod statistics;
mod summary;

use std::collections::BTreeMap;

use collsim_models::Verdict;
pub use figure_options::FigureOptions;
pub use origin::Origin;
pub use remarks::{algorithms_run, checks, fallback, native_choice, stand_in};
pub use standing::{Lead, fastest, pairs};
pub(crate) use statistics::geometric_mean;
pub use statistics::{Interval, mean, median, share};
pub use summary::Summary;

/// The name of the table in a sweep's folder.
pub const FILE_NAME: &str = "results.csv";
/// The first column that is no setting.
pub(crate) const REPEAT: &str = "repeat";
/// Stands in place of a verdict where the algorithm cannot run the call.
pub(crate) const CANNOT_RUN: &str = "cannot_run";

/// Rows of text under named columns. The columns before `repeat` are settings, and the others results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Results {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
    origin: Origin,
}

/// One run.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    columns: &'a [String],
    cells: &'a [String],
}

impl<'a> Row<'a> {
    /// The cell in that column; empty if there is none.
    pub fn text(self, column: &str) -> &'a str {
        self.columns.iter().position(|name| name == column).map_or("", |index| &self.cells[index])
    }

    /// The cell as a number, if it is one.
    pub fn number(self, column: &str) -> Option<f64> {
        self.text(column).parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// What orders the repeats of a point, so that those of two points can be paired.
    fn pairing(self) -> (&'a str, &'a str) {
        (self.text(REPEAT), self.text("seed"))
    }

    /// How the run ended; `None` if its algorithm cannot run the call.
    pub fn verdict(self) -> Option<Verdict> {
        verdict_named(self.text("verdict"))
    }

    /// Whether every rank finished with the right data.
    pub fn has_completed(self) -> bool {
        self.verdict() == Some(Verdict::Completed)
    }
}

fn verdict_named(name: &str) -> Option<Verdict> {
    Verdict::ALL.iter().copied().find(|verdict| verdict.name().eq_ignore_ascii_case(name))
}

impl Results {
    pub(crate) fn new(columns: Vec<String>, rows: Vec<Vec<String>>) -> Self {
        Self { columns, rows, origin: Origin::default() }
    }

    pub(crate) fn of(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// What its sweep's folder says about it. That is nothing for a table from a CSV file alone.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// With the names and the figures of another experiment.
    pub fn with_figures(
        mut self,
        names: BTreeMap<String, String>,
        figures: BTreeMap<String, FigureOptions>,
    ) -> Self {
        (self.origin.names, self.origin.figures) = (names, figures);
        self
    }

    /// The names of all columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The names of the columns that are settings.
    pub fn settings(&self) -> &[String] {
        &self.columns[..self.columns.iter().position(|name| name == REPEAT).unwrap_or(0)]
    }

    /// The settings that differ between rows.
    pub fn varied(&self) -> Vec<&str> {
        let differs =
            |&(index, _): &(usize, &String)| self.rows.iter().any(|row| row[index] != self.rows[0][index]);
        self.settings().iter().enumerate().filter(differs).map(|(_, name)| name.as_str()).collect()
    }

    /// The runs.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.rows.iter().map(|cells| Row { columns: &self.columns, cells })
    }

    pub(crate) fn into_rows(self) -> Vec<Vec<String>> {
        self.rows
    }

    /// The table as a CSV file.
    pub fn to_csv(&self) -> String {
        to_csv(&self.columns, &self.rows)
    }
}

/// Whether a spreadsheet would calculate with the cell, or a reader take it for a comment.
fn is_formula(cell: &str) -> bool {
    cell.starts_with(['=', '+', '-', '@', '#', '\t', '\r']) && cell.parse::<f64>().is_err()
}

pub(crate) fn to_csv(columns: &[String], rows: &[Vec<String>]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [columns].into_iter().chain(rows.iter().map(Vec::as_slice)) {
        let as_text = |cell: &String| if is_formula(cell) { format!("'{cell}") } else { cell.clone() };
        writer.write_record(row.iter().map(as_text)).expect("rows are of one length");
    }
    String::from_utf8(writer.into_inner().expect("memory takes all")).expect("cells are text")
}
