//! A CSV file as spreadsheets save it.

use std::path::Path;

use collsim_sim_core::{InputError, input::read_text};

/// The cells of a table whose columns are parted by commas, semicolons or tabs. Empty rows are skipped.
pub(super) struct Sheet {
    header: Vec<String>,
    rows: Vec<csv::StringRecord>,
    skipped_lines: usize,
}

impl Sheet {
    /// Reads a table with at least one row. Its header is the first line with a cell that `is_key`, if any is.
    pub(super) fn read(path: &Path, is_key: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        let text = read_text(path)?;
        let is_header = |line: &str| line.split([',', ';', '\t']).any(&is_key);
        let skipped = text.lines().position(is_header).unwrap_or(0);
        let preamble: Vec<&str> = text.split_inclusive('\n').take(skipped).collect();
        let text = &text[preamble.iter().map(|line| line.len()).sum()..];
        let first = text.lines().next().unwrap_or_default().as_bytes();
        let delimiter = [b'\t', b';'].into_iter().find(|mark| first.contains(mark)).unwrap_or(b',');
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).flexible(true).has_headers(false).trim(csv::Trim::All);
        let records: Result<Vec<_>, _> = builder.from_reader(text.as_bytes()).into_records().collect();
        let mut rows = records.map_err(|error| InputError::new(error.to_string()).at(path.display()))?;
        rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        if rows.len() < 2 {
            return Err(InputError::new("there is no table with a header and a row").at(path.display()));
        }
        let header = rows.remove(0).iter().map(str::to_owned).collect();
        let sheet = Self { header, rows, skipped_lines: preamble.len() };
        let is_long =
            |row: &csv::StringRecord| row.iter().skip(sheet.header.len()).any(|cell| !cell.is_empty());
        match sheet.rows.iter().position(is_long) {
            Some(row) => Err(InputError::new("this row has more cells than the header")
                .at_line(path.display(), sheet.line(row))
                .fix("write decimals with a point, and quote text that holds a comma")),
            None => Ok(sheet),
        }
    }

    /// The names of the columns.
    pub(super) fn header(&self) -> &[String] {
        &self.header
    }

    /// The numbers of its rows.
    pub(super) fn rows(&self) -> std::ops::Range<usize> {
        0..self.rows.len()
    }

    /// A cell; empty where a row ends early.
    pub(super) fn cell(&self, row: usize, column: usize) -> &str {
        self.rows[row].get(column).unwrap_or_default()
    }

    /// The line of the file on which a row starts.
    pub(super) fn line(&self, row: usize) -> usize {
        self.skipped_lines + self.rows[row].position().map_or(0, |position| position.line() as usize)
    }
}
