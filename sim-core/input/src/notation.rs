//! Numbers as spreadsheets write them: `1,234.5`, `1.234,5`, `1 234,5`.

use std::borrow::Cow;

use collsim_sim_core::InputError;

const MARKS: [char; 2] = ['.', ','];
const GAPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// What the numbers of a table show of its decimal mark, which decides what `1,234` and `1.234` are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notation {
    point: bool,
    comma: bool,
    /// Spreadsheets part cells by semicolons where the comma is the decimal mark.
    semicolons: bool,
}

/// A number cut at its last point or comma.
struct Marked<'a> {
    before: &'a str,
    mark: char,
    after: &'a str,
}

impl<'a> Marked<'a> {
    fn new(number: &'a str) -> Option<Self> {
        let (before, rest) = number.split_at(number.rfind(MARKS)?);
        Some(Self { before, mark: rest.chars().next()?, after: &rest[1..] })
    }

    /// Whether the mark is the decimal one, if the number itself tells.
    fn is_decimal(&self) -> Option<bool> {
        if self.before.contains(self.mark) {
            return Some(false);
        }
        let may_group = self.after.len() == 3 && is_first_group(self.before);
        (!may_group).then_some(true)
    }
}

fn are_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_first_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && are_digits(text) && !text.starts_with('0')
}

/// The digits of a whole number that may be written in groups of three.
fn ungrouped(text: &str) -> Option<String> {
    let groups: Vec<_> = text.split(|c| MARKS.contains(&c) || GAPS.contains(&c)).collect();
    let is_regular = is_first_group(groups[0]) && groups[1..].iter().all(|group| group.len() == 3);
    (groups.len() == 1 || is_regular).then(|| groups.concat())
}

/// The digits and marks that a cell begins with, and its exponent or unit.
pub(super) fn split(cell: &str) -> (&str, &str) {
    let is_other = |c: char| !c.is_ascii_digit() && !MARKS.contains(&c) && !GAPS.contains(&c);
    let number = cell[..cell.find(is_other).unwrap_or(cell.len())].trim_end_matches(GAPS);
    cell.split_at(number.len())
}

/// Refuses an item of a list between commas that is likelier the end of a number, as `024` is in `1,024`.
pub fn check_item(item: &str) -> Result<(), InputError> {
    let digits = split(item).0;
    if digits.len() == 3 && digits.starts_with('0') && are_digits(digits) {
        let cause = format!("`{digits}` looks like the end of a number with a thousands separator");
        return Err(InputError::new(cause).fix("write numbers without one"));
    }
    Ok(())
}

impl Notation {
    pub(super) fn new(separator: Option<char>) -> Self {
        Self { semicolons: separator == Some(';'), ..Self::default() }
    }

    pub(super) fn observe(&mut self, cell: &str) {
        let Some(number) = Marked::new(split(cell).0) else { return };
        if let Some(is_decimal) = number.is_decimal() {
            *if is_decimal == (number.mark == '.') { &mut self.point } else { &mut self.comma } = true;
        }
    }

    /// The cell with a decimal point and no groups. Its unit stays, and so does all that is no number.
    pub fn plain(self, cell: &str) -> Result<Cow<'_, str>, InputError> {
        self.read(cell, false)
    }

    /// The same for a count of things such as bytes, which has no fraction unless it has a unit.
    pub fn whole(self, cell: &str) -> Result<Cow<'_, str>, InputError> {
        self.read(cell, true)
    }

    fn read(self, cell: &str, is_count: bool) -> Result<Cow<'_, str>, InputError> {
        let (number, unit) = split(cell);
        if are_digits(number) {
            return Ok(cell.into());
        }
        let plain = match Marked::new(number) {
            Some(number) if self.is_decimal(&number, is_count && unit.is_empty())? => {
                ungrouped(number.before).map(|whole| format!("{whole}.{}{unit}", number.after))
            }
            _ => ungrouped(number).map(|whole| whole + unit),
        };
        Ok(plain.map_or(cell.into(), Cow::Owned))
    }

    fn is_decimal(self, number: &Marked, is_count: bool) -> Result<bool, InputError> {
        let Marked { before, mark, after } = *number;
        let by_table = || match (self.point, self.comma) {
            (true, true) => None,
            (false, false) if is_count => (after != "000").then_some(false),
            (false, false) => (mark == '.' || self.semicolons).then_some(true),
            (point, _) => Some(point == (mark == '.')),
        };
        number.is_decimal().or_else(by_table).ok_or_else(|| {
            let decimal = format!("{before}.{after}0");
            InputError::new(format!("the `{mark}` in `{before}{mark}{after}` may mark thousands or decimals"))
                .fix(format!("write {before}{after} or {decimal}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notation(separator: char, cells: &[&str]) -> Notation {
        let mut notation = Notation::new(Some(separator));
        cells.iter().for_each(|cell| notation.observe(cell));
        notation
    }

    #[test]
    fn a_number_that_is_clear_reads_the_same_in_any_table() {
        for (cell, plain) in [
            ("1,234.5", "1234.5"),
            ("1.234,5 us", "1234.5 us"),
            ("1\u{a0}048\u{a0}576", "1048576"),
            ("1'024 KiB", "1024 KiB"),
            ("1,048,576", "1048576"),
            ("0,125", "0.125"),
            ("1900,245", "1900.245"),
            ("1,5E+03", "1.5E+03"),
            ("0,8,16", "0,8,16"),
            ("4 8", "4 8"),
            ("ring", "ring"),
        ] {
            for others in [&[][..], &["1.5"], &["1,5"]] {
                assert_eq!(notation(',', others).plain(cell).unwrap(), plain);
            }
        }
    }

    #[test]
    fn the_rest_of_the_table_settles_three_digits_after_a_mark() {
        let read =
            |notation: Notation| ["1,234", "1.234"].map(|cell| notation.plain(cell).unwrap_or("?".into()));
        assert_eq!(read(notation('\t', &["2.5"])), ["1234", "1.234"]);
        assert_eq!(read(notation('\t', &["2,5"])), ["1.234", "1234"]);
        assert_eq!(read(notation('\t', &["2.500.000"])), ["1.234", "1234"]);
        assert_eq!(read(notation('\t', &[])), ["?", "1.234"]);
        assert_eq!(read(notation(';', &[])), ["1.234", "1.234"]);
        assert_eq!(read(notation(';', &["2.5", "2,5"])), ["?", "?"]);
        let count =
            |others| ["1.024", "8.000"].map(|cell| notation(';', others).whole(cell).unwrap_or("?".into()));
        assert_eq!(count(&[]), ["1024", "?"]);
        assert_eq!(count(&["1024.000"]), ["1.024", "8.000"]);
    }
}
