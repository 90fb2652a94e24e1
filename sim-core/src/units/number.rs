//! Reading and writing a number that carries a unit.

use crate::{InputError, excerpt};

/// A non-negative decimal number, held exactly as `digits / 10^decimals`.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    digits: u128,
    decimals: i32,
}

impl Decimal {
    /// The number times `unit` to the nearest integer and whether that is exact, or `None` if it is too large.
    pub(super) fn times(self, unit: u64) -> Option<(u64, bool)> {
        let scaled = self.digits.checked_mul(unit.into())?;
        let power = 10u128.checked_pow(self.decimals.unsigned_abs())?;
        if self.decimals <= 0 {
            return Some((scaled.checked_mul(power)?.try_into().ok()?, true));
        }
        Some(((scaled.checked_add(power / 2)? / power).try_into().ok()?, scaled % power == 0))
    }
}

/// Splits `1.5 us`, `1,5us` or `2e3 ns` into the number and the unit.
pub(super) fn split<'a>(text: &'a str, example: &str) -> Result<(Decimal, &'a str), InputError> {
    let text = text.trim();
    let malformed = || {
        InputError::new(format!("`{}` is not a number of zero or more with a unit", excerpt(text)))
            .fix(format!("write it like {example}"))
    };
    if text.contains("\u{fffd}s") {
        return Err(InputError::new(format!("`{}` is not in UTF-8", excerpt(text)))
            .fix("save the file as UTF-8, or write µs as us"));
    }
    let end = text.find(|c: char| !matches!(c, '0'..='9' | '.' | ',' | '_')).unwrap_or(text.len());
    let number = text[..end].replace('_', "");
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((&number, ""));
    if number.contains(',') && fraction.len() == 3 && !whole.trim_start_matches('0').is_empty() {
        return Err(InputError::new(format!("the comma in `{text}` may mark thousands or decimals"))
            .fix(format!("write {whole}{fraction} or {whole}.{fraction}")));
    }
    let digits = format!("{whole}{fraction}").parse().map_err(|_| malformed())?;
    let (exponent, unit) = split_exponent(&text[end..]);
    let decimals = i16::try_from(fraction.len()).map_err(|_| malformed())?;
    Ok((Decimal { digits, decimals: i32::from(decimals) - i32::from(exponent) }, unit.trim()))
}

fn split_exponent(text: &str) -> (i8, &str) {
    let Some(rest) = text.strip_prefix(['e', 'E']) else { return (0, text) };
    let end = rest.find(|c: char| !matches!(c, '0'..='9' | '+' | '-')).unwrap_or(rest.len());
    rest[..end].parse().map_or((0, text), |exponent| (exponent, &rest[end..]))
}

pub(super) fn too_large(text: &str) -> InputError {
    InputError::new(format!("`{}` is out of range", text.trim())).fix("use a smaller value")
}

/// The largest of the ascending `units` that `value` fills.
fn fitting_unit<'a>(value: u64, units: &[(&'a str, u64)]) -> (&'a str, u64) {
    *units.iter().rfind(|&&(_, size)| size <= value).unwrap_or(&units[0])
}

/// Three significant digits, for people.
pub(super) fn rounded(value: u64, units: &[(&str, u64)]) -> String {
    let (name, size) = fitting_unit(value, units);
    let number = value as f64 / size as f64;
    let decimals = match number {
        _ if value.is_multiple_of(size) => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{number:.decimals$} {name}")
}

/// Every digit, for files, in units that are powers of ten.
pub(super) fn exact_decimal(value: u64, units: &[(&str, u64)]) -> String {
    let (name, size) = fitting_unit(value, units);
    let number = format!("{}.{:02$}", value / size, value % size, size.ilog10() as usize);
    format!("{}{name}", number.trim_end_matches('0').trim_end_matches('.'))
}
