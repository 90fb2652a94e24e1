//! Splits one line of a table into its cells.

use std::str::FromStr;

use collsim_sim_core::{Bytes, InputError, Rate, Time, excerpt};

use super::notation;

/// The values on a line of a table, whatever separates them. A unit may stand apart from its number, and `#`
/// begins a comment.
pub fn cells(line: &str) -> Vec<String> {
    let content = line.split('#').next().unwrap_or_default();
    let mut cells: Vec<String> = Vec::new();
    for word in
        content.split(|c: char| c.is_whitespace() || "[];\"|,".contains(c)).filter(|word| !word.is_empty())
    {
        match cells.last_mut() {
            Some(number) if word.starts_with(char::is_alphabetic) => number.push_str(word),
            _ => cells.push(word.to_owned()),
        }
    }
    cells
}

fn is_unit_of<T: FromStr>(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && format!("1{word}").parse::<T>().is_ok()
}

pub(super) fn is_unit(word: &str) -> bool {
    word.len() <= "microseconds".len()
        && (is_unit_of::<Time>(word) || is_unit_of::<Bytes>(word) || is_unit_of::<Rate>(word))
}

/// Whether a cell is meant as a number, be it one that is missing or that a spreadsheet failed to work out.
pub(super) fn is_number(cell: &str) -> bool {
    let (number, rest) = notation::split(cell.trim_start_matches(['-', '+']));
    let has_digits = number.contains(|c: char| c.is_ascii_digit());
    has_digits && (rest.is_empty() || is_unit(rest.trim()) || cell.replace(',', ".").parse::<f64>().is_ok())
        || ["nan", "na", "n/a", "inf", "infinity"].iter().any(|word| cell.eq_ignore_ascii_case(word))
        || is_failed_formula(cell)
}

fn is_failed_formula(text: &str) -> bool {
    ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"].iter().any(|error| text.starts_with(error))
}

pub(super) fn is_remark(text: &str) -> bool {
    text.starts_with('#') && !is_failed_formula(text)
}

/// The text without the comments that follow the numbers on a line.
pub fn without_remarks(text: &str) -> String {
    let cut = |line: &'_ str| {
        let follows_number =
            |&at: &usize| is_remark(&line[at..]) && line[..at].contains(|c: char| c.is_ascii_digit());
        line.find('#').filter(follows_number).unwrap_or(line.len())
    };
    text.lines().flat_map(|line| [&line[..cut(line)], "\n"]).collect()
}

/// What parts the cells of a line, unless that is blanks.
fn separator_of(line: &str) -> Option<char> {
    let unquoted: String = line.trim().split('"').step_by(2).collect();
    let unquoted = unquoted.replace(",\t", ",").replace(";\t", ";");
    ['\t', ';', '|', ','].into_iter().find(|&mark| unquoted.contains(mark))
}

/// The header of a table: the names of its columns, and what separates them.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// In the order of the columns.
    pub names: Vec<String>,
    /// `None` if that is blanks.
    pub separator: Option<char>,
}

impl Header {
    /// The header that `line` is.
    pub fn new(line: &str) -> Self {
        let mut header = Self { names: Vec::new(), separator: separator_of(line) };
        header.names = header.split(&line.replace(" (", "(").replace(" [", "["));
        header
    }

    /// One without names, for rows of numbers like `line`. Between blanks, a comma may be a decimal one.
    pub(super) fn for_numbers(line: &str) -> Self {
        let blanks = Self::default();
        let are_apart = |words: Vec<String>| {
            words.len() > 1 && words.iter().all(|word| is_number(word) && word == word.trim_matches(','))
        };
        let separator = separator_of(line).filter(|&mark| mark != ',' || !are_apart(blanks.split(line)));
        Self { separator, ..blanks }
    }

    /// The cells of a row under it, empty ones included.
    pub fn split(&self, line: &str) -> Vec<String> {
        match self.separator {
            Some(separator) => {
                let mut reader = csv_reader(separator);
                let record =
                    reader.buffer_capacity(line.len() + 1).from_reader(line.as_bytes()).into_records().next();
                record.and_then(Result::ok).iter().flatten().map(|cell| bare(cell).to_owned()).collect()
            }
            None => {
                let mut words = line.split_whitespace().map(bare).peekable();
                let mut cells = Vec::new();
                while let Some(word) = words.next() {
                    let unit =
                        words.next_if(|next| word.ends_with(|c: char| c.is_ascii_digit()) && is_unit(next));
                    cells.push([word, unit.unwrap_or_default()].concat());
                }
                cells
            }
        }
    }

    /// The unit that the name of a column ends in, as in `size (KiB)` or `start_us`, if it is one of a `T`.
    pub fn unit<T: FromStr>(&self, column: usize) -> Option<&str> {
        let word =
            self.names.get(column)?.split(|c: char| !c.is_alphabetic()).rfind(|word| !word.is_empty())?;
        is_unit_of::<T>(word).then_some(word)
    }

    /// That unit, or `usual` for a name without one. Anything else in brackets, as in `start (cycles)`, is refused.
    pub fn unit_or<'a, T: FromStr>(&'a self, column: usize, usual: &'a str) -> Result<&'a str, InputError> {
        match (self.unit::<T>(column), self.names.get(column)) {
            (None, Some(name)) if name.ends_with([')', ']']) => {
                Err(InputError::new(format!("the column `{}` is in no known unit", excerpt(name)))
                    .fix(format!("give its values in one such as {usual}")))
            }
            (unit, _) => Ok(unit.unwrap_or(usual)),
        }
    }
}

pub(super) fn csv_reader(separator: char) -> csv::ReaderBuilder {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator as u8).has_headers(false).flexible(true);
    reader
}

/// Without blanks, and without the quotes that a blank before them has kept from being read as such.
pub(super) fn bare(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

/// The value in a cell, which is in `unit` unless it has one of its own.
pub fn in_unit<T: FromStr>(cell: &str, unit: &str) -> Result<T, T::Err> {
    if cell.ends_with(char::is_alphabetic) { cell.parse() } else { format!("{cell}{unit}").parse() }
}
