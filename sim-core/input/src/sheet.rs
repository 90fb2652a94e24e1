//! Reads a table as spreadsheets and scripts save it, or as people type it.

use collsim_sim_core::{Bytes, InputError};

use super::{
    Header, Notation,
    cells::{bare, csv_reader, is_number, is_remark, is_unit},
};

/// A table begins within this many lines, not counting blank ones.
const LONGEST_PREAMBLE: usize = 1000;
const LONGEST_LINE: Bytes = Bytes::mib(1);

/// The rows of a text, under a header or without one.
///
/// Cells are parted by commas, semicolons, tabs, bars or blanks. A title, empty rows, comments, a repeated
/// header and the rules and fences of Markdown are passed over, and a row of units joins the header.
#[derive(Clone, Debug)]
pub struct Sheet<'a> {
    header: Header,
    /// The names as they were before any units joined them.
    written: Vec<String>,
    body: &'a str,
    first_line: usize,
    origin: &'a str,
}

/// A row of a [`Sheet`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The line of the file on which it starts.
    pub line: usize,
    /// Without blanks around them.
    pub cells: Vec<String>,
}

impl Row {
    /// Empty where the row ends early.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// A line that holds more than punctuation.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
    /// The file from its start on.
    rest: &'a str,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let lines = text.split_inclusive('\n').zip(1..).scan(text, |rest, (line, number)| {
        let from_here = std::mem::replace(rest, &rest[line.len()..]);
        Some(Line { number, text: line.trim_end_matches('\n'), rest: from_here })
    });
    lines.filter(|line| says_something(line.text) && line.text.len() as u64 <= LONGEST_LINE.0)
}

fn says_something(text: &str) -> bool {
    text.contains(char::is_alphanumeric) && !text.starts_with("```")
}

fn preamble(text: &str) -> impl Iterator<Item = Line<'_>> {
    lines(text).take(LONGEST_PREAMBLE).filter(|line| !is_remark(line.text.trim_start()))
}

impl<'a> Sheet<'a> {
    /// The table under a line that `is_header`, which may be a comment. `origin` names the file in errors.
    pub fn with_header(
        text: &'a str,
        origin: &'a str,
        is_header: impl Fn(&Header) -> bool,
    ) -> Result<Option<Self>, InputError> {
        let candidates = lines(text).take(LONGEST_PREAMBLE).filter_map(|line| {
            let header = Header::new(line.text.trim_start_matches(['#', ' ']));
            if header.names.iter().any(|name| is_number(name)) || !is_header(&header) {
                return None;
            }
            let sheet = Self::under(header, line, origin);
            let (fits, is_remark) = (sheet.fits_first_row(), is_remark(line.text.trim_start()));
            // A title may hold the same words as the header.
            let doubt = (!fits, is_remark, sheet.header.separator.is_none());
            let may_be_prose = !fits && (is_remark || sheet.header.separator.is_none());
            (!may_be_prose).then_some((doubt, line, sheet))
        });
        let Some((_, line, sheet)) = candidates.min_by_key(|candidate| candidate.0) else { return Ok(None) };
        // What has become of a `µ` must not leave a unit of seconds.
        if sheet.header.names.iter().any(|name| name.contains("\u{fffd}s")) {
            let error = InputError::new("the header is not in UTF-8").at_line(origin, line.number);
            return Err(error.fix("save the file as UTF-8, or write µs as us"));
        }
        if sheet.header.separator.is_some() {
            let names =
                sheet.header.names.iter().filter(|name| !name.is_empty()).map(|name| name.to_lowercase());
            let fix = "give each column a name of its own, and put tables one below the other";
            super::each_once(names).map_err(|error| error.at_line(origin, line.number).fix(fix))?;
        }
        check_lines(text, origin).map(|()| Some(sheet))
    }

    /// The table from the first line that begins with a number.
    pub fn without_header(text: &'a str, origin: &'a str) -> Result<Self, InputError> {
        check_lines(text, origin)?;
        let sheet = |header, body, first_line| Self { header, written: Vec::new(), body, first_line, origin };
        let found = preamble(text).find_map(|line| {
            let header = Header::for_numbers(line.text);
            let begins = header
                .split(line.text)
                .iter()
                .find(|cell| !cell.is_empty())
                .is_some_and(|cell| is_number(cell));
            begins.then(|| sheet(header, line.rest, line.number))
        });
        Ok(found.unwrap_or_else(|| sheet(Header::default(), "", 1)))
    }

    fn under(mut header: Header, line: Line<'a>, origin: &'a str) -> Self {
        let written = header.names.clone();
        let below = |line: Line<'a>| line.rest.split_once('\n').map_or("", |parts| parts.1);
        let (mut body, mut first_line) = (below(line), line.number + 1);
        if let Some(next) = lines(body).next() {
            let cells = header.split(next.text);
            let units: Vec<_> =
                cells.iter().map(|cell| cell.trim_matches(['(', ')', '[', ']', '-'])).collect();
            if units.len() == written.len() && units.iter().all(|unit| unit.is_empty() || is_unit(unit)) {
                let named = header.names.iter_mut().zip(units).filter(|(_, unit)| !unit.is_empty());
                named.for_each(|(name, unit)| *name += &format!("({unit})"));
                (body, first_line) = (below(next), first_line + next.number);
            }
        }
        if header.separator.is_none() && header.names.len() > 1 {
            // Names may stand between blanks above rows that have a separator.
            let is_otherwise = |row: &Line| {
                let cells = header.split(row.text);
                cells.len() != written.len() || cells.iter().any(|cell| cell.ends_with([',', ';']))
            };
            let first = preamble(body).next().filter(is_otherwise);
            header.separator = first.and_then(|row| Header::for_numbers(row.text).separator);
        }
        Self { header, written, body, first_line, origin }
    }

    fn fits_first_row(&self) -> bool {
        let width = |cells: &[String]| cells.iter().rposition(|cell| !cell.is_empty());
        preamble(self.body).next().map(|row| self.header.split(row.text)).is_some_and(|cells| {
            let is_as_wide = cells.len() == self.written.len() || width(&cells) == width(&self.written);
            is_as_wide && cells.iter().any(|cell| is_number(cell))
        })
    }

    /// It has no names if the table has none.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The rows in order. One that has more cells than the header is an error.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row, InputError>> {
        let is_data = |row: &Row| {
            let is_empty = !row.cells.iter().any(|cell| says_something(cell));
            !is_empty && !is_remark(row.cell(0)) && row.cells != self.written
        };
        self.all_rows().filter(is_data).map(|row| self.check(&row).map(|()| row))
    }

    fn all_rows(&self) -> Box<dyn Iterator<Item = Row> + '_> {
        let Some(separator) = self.header.separator else {
            let row = |line: Line| Row {
                line: self.first_line + line.number - 1,
                cells: self.header.split(line.text),
            };
            return Box::new(lines(self.body).map(row));
        };
        let records = csv_reader(separator).from_reader(self.body.as_bytes()).into_records();
        Box::new(records.flatten().map(|record| {
            let (line, byte) =
                record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
            // The position is that of any blank lines before the record.
            let blank = self.body.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count();
            let cells = record.iter().map(|cell| bare(cell).to_owned()).collect();
            Row { line: self.first_line + line + blank - 1, cells }
        }))
    }

    fn check(&self, row: &Row) -> Result<(), InputError> {
        let width = self.written.len();
        let error = if row.cells.last().is_some_and(|cell| cell.contains('\n')) && row.cells.len() < width {
            InputError::new("a quote is left open").fix("close it, or take it out")
        } else if width > 0 && row.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            InputError::new("this row has more cells than the header")
                .fix("write numbers like 1024.5, and quote text that holds a separator")
        } else {
            return Ok(());
        };
        Err(self.place(row, error))
    }

    /// How the numbers in these columns are written.
    pub fn notation(&self, columns: &[usize]) -> Notation {
        let mut notation = Notation::new(self.header.separator);
        for row in self.rows().flatten() {
            columns.iter().for_each(|&column| notation.observe(row.cell(column)));
        }
        notation
    }

    /// Adds the file and the line of `row` to an error.
    pub fn place(&self, row: &Row, error: InputError) -> InputError {
        error.at_line(self.origin, row.line)
    }
}

fn check_lines(text: &str, origin: &str) -> Result<(), InputError> {
    text.lines().position(|line| line.len() as u64 > LONGEST_LINE.0).map_or(Ok(()), |index| {
        Err(InputError::new(format!("the line is over the limit of {LONGEST_LINE}"))
            .at_line(origin, index + 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sheet(text: &str) -> Result<Sheet<'_>, InputError> {
        let names_a_size =
            |header: &Header| header.names.iter().any(|name| name.to_lowercase().contains("size"));
        Sheet::with_header(text, "f", names_a_size)?.map_or_else(|| Sheet::without_header(text, "f"), Ok)
    }

    fn cells(text: &str) -> Result<String, InputError> {
        let rows = sheet(text)?.rows().collect::<Result<Vec<_>, _>>()?;
        Ok(rows.iter().map(|row| row.cells.join(" ").trim().replace(" K", "K")).collect::<Vec<_>>().join("/"))
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        for text in [
            "size,time\n8,1\n4K,2",
            "Time by size\n\nsize time\n8 1\n\n4 K  2\n",
            "Time by size, in May\nof run 7\nsize;time;\n;;\n\"8\"; \"1\";\n# warm\nsize;time;\n4 K;2;\n",
            "sep=,\nsize,\ttime\t\n8,\t1\n4K,\t2\n",
            "```csv\n| size | time |\n|---:|---|\n| 8 | 1 |\n| 4K | 2 |\n```\n",
            "# size time\n8,1\n4K,2\n",
            "\"size, each\"\ttime\nB\t(us)\n8\t1\n4K\t2\n",
            "Run 7\n8 1\n4 K 2\n",
            "# by size, as measured, in May\n8;1\n4K;2\n",
        ] {
            assert_eq!(cells(text).unwrap(), "8 1/4K 2", "{text}");
        }
        assert_eq!(cells("1,5 2,5\n").unwrap(), "1,5 2,5");
        assert_eq!(cells("#DIV/0!,1\nn/a,2\n").unwrap(), "#DIV/0! 1/n/a 2");
        assert_eq!(sheet("size;time\nKiB;µs\n8;1\n").unwrap().header().names, ["size(KiB)", "time(µs)"]);
    }

    #[test]
    fn damage_is_refused_with_its_line() {
        for (text, expected) in [
            ("Title\nsize,time\n8,1\n\n\n16,1,5\n", "f:6: this row has more cells"),
            ("size,name,time\n8,a,1\n16,\"b,2\n32,c,3\n", "f:3: a quote is left open"),
            ("size,time (\u{fffd}s)\n8,1\n", "f:1: the header is not in UTF-8"),
            (&format!("size\n{}", "8,".repeat(1 << 20)), "f:2: the line is over the limit"),
        ] {
            let error = cells(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
