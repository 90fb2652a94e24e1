//! The table of a sweep: one row for each run.

mod statistics;
mod summary;

use std::path::{Path, PathBuf};

use collsim_models::Verdict;
use collsim_sim_core::{InputError, input};
pub use statistics::{Interval, mean, median, share};
pub use summary::Summary;

/// The name of the table in a sweep's folder.
pub const FILE_NAME: &str = "results.csv";
/// The first column that is no setting.
const REPEAT: &str = "repeat";
const REQUIRED: [&str; 3] = ["ranks", REPEAT, "verdict"];

/// Rows of text under named columns. The columns before `repeat` are settings, and the others results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Results {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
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

    /// How the run ended.
    pub fn verdict(self) -> Verdict {
        verdict_named(self.text("verdict")).expect("verdicts are checked when they are read")
    }
}

fn verdict_named(name: &str) -> Option<Verdict> {
    serde_json::from_value(name.to_lowercase().into()).ok()
}

impl Results {
    pub(crate) fn new(columns: Vec<String>, rows: Vec<Vec<String>>) -> Self {
        Self { columns, rows }
    }

    /// The table in a sweep's folder, or in a CSV file, also as a spreadsheet has saved it again.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let file: PathBuf = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
        let text = input::read_text(&file)?;
        let is_header = |line: &str| REQUIRED.iter().all(|name| line.to_lowercase().contains(name));
        let Some(skipped) = text.lines().position(is_header) else {
            let error = InputError::new(format!("no line names the columns {}", REQUIRED.join(", ")))
                .at(file.display());
            return Err(error.fix("give the folder or the results.csv that `collsim sweep` wrote"));
        };
        let table: String = text.split_inclusive('\n').skip(skipped).collect();
        Self::parse(&table).map_err(|(line, error)| error.at_line(file.display(), skipped + line))
    }

    /// An error comes with its line.
    fn parse(text: &str) -> Result<Self, (usize, InputError)> {
        let header = text.lines().next().unwrap_or_default();
        let delimiter = [b'|', b'\t', b';', b',']
            .into_iter()
            .max_by_key(|&mark| header.bytes().filter(|&byte| byte == mark).count());
        let delimiter = delimiter.unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut results = Self::new(Vec::new(), Vec::new());
        for record in reader.into_records() {
            let record = record.map_err(|error| (1, InputError::new(error.to_string())))?;
            let line = record.position().map_or(1, |position| position.line() as usize);
            if results.columns.is_empty() {
                let name = |cell: &str| {
                    if cell.contains('.') { cell.to_owned() } else { cell.to_lowercase().replace(' ', "_") }
                };
                results.columns = record.iter().map(name).collect();
            } else if record.iter().any(|cell| !cell.is_empty()) {
                let row = results.read_row(&record).map_err(|error| (line, error))?;
                results.rows.push(row);
            }
        }
        if results.rows.is_empty() {
            return Err((1, InputError::new("the table has no rows").fix("run the sweep to its end first")));
        }
        Ok(results)
    }

    fn read_row(&self, record: &csv::StringRecord) -> Result<Vec<String>, InputError> {
        if record.len() != self.columns.len() {
            let cause = format!("the row has {} cells under {} columns", record.len(), self.columns.len());
            return Err(InputError::new(cause).fix("run the sweep again to restore the file"));
        }
        let cell = |(column, cell): (&String, &str)| {
            let is_number = ["_ns", "bytes", "ranks", "messages"].iter().any(|end| column.ends_with(end))
                && !column.contains('.');
            let text = cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell);
            if column == "verdict" && verdict_named(text).is_none() {
                return Err(InputError::unknown(
                    "verdict",
                    text,
                    ["completed", "hang", "abort", "wrong_data", "budget_exceeded"],
                ));
            }
            if !is_number || text.is_empty() || text.parse::<f64>().is_ok_and(f64::is_finite) {
                return Ok(text.to_owned());
            }
            // Times have up to three decimals and counts none, which tells what a lone comma means.
            let with_point = text.replacen(',', ".", 1);
            match with_point.parse::<f64>() {
                Ok(number) if number.is_finite() && column.ends_with("_ns") => Ok(with_point),
                _ => Err(InputError::new(format!("`{text}` is no number"))
                    .at(column)
                    .fix("write it without separators or units")),
            }
        };
        let row = self.columns.iter().zip(record).map(cell).collect::<Result<Vec<_>, _>>()?;
        match REQUIRED.iter().find(|name| !self.columns.iter().any(|column| column == *name)) {
            Some(name) => Err(InputError::new(format!("there is no column `{name}`"))
                .fix("keep the header that `collsim sweep` wrote")),
            None => Ok(row),
        }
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

/// Whether a spreadsheet would calculate with the cell.
fn is_formula(cell: &str) -> bool {
    cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err()
}

fn to_csv(columns: &[String], rows: &[Vec<String>]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [columns].into_iter().chain(rows.iter().map(Vec::as_slice)) {
        let as_text = |cell: &String| if is_formula(cell) { format!("'{cell}") } else { cell.clone() };
        writer.write_record(row.iter().map(as_text)).expect("rows are of one length");
    }
    String::from_utf8(writer.into_inner().expect("memory takes all")).expect("cells are text")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(algorithm: &str) -> Results {
        let texts = |cells: &[&str]| cells.iter().map(|&cell| cell.to_owned()).collect::<Vec<_>>();
        Results::new(
            texts(&["algorithm", "ranks", "repeat", "verdict", "time_max_ns"]),
            vec![texts(&[algorithm, "4", "0", "hang", "1.5"])],
        )
    }

    #[test]
    fn user_text_is_never_a_formula_and_reads_back_whole() {
        let results = table("=cmd(\"a,b\").lua");
        assert!(results.to_csv().contains("\"'=cmd("));
        assert_eq!(Results::parse(&results.to_csv()).unwrap(), results);
    }

    #[test]
    fn a_table_that_a_spreadsheet_saved_reads_the_same() {
        let saved = "Algorithm;Ranks;Repeat;Verdict;time_max_ns\n;;;;\nring ; 4;0;hang;1,5\n";
        assert_eq!(Results::parse(saved).unwrap(), table("ring"));
        let (line, error) = Results::parse("ranks,repeat,verdict\n4,0,completed\n4,1,hnag\n").unwrap_err();
        assert!(line == 3 && error.to_string().contains("did you mean `hang`"));
    }
}
