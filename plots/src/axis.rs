//! What an axis measures, and how its values are written.

/// The unit of the values on an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Whole things, such as ranks.
    Count,
    /// Bytes, written `4 KiB`.
    Bytes,
    /// Seconds, written `10 µs`.
    Seconds,
    /// Bytes a second, written `12 GB/s`.
    BytesPerSecond,
    /// A factor, written `2×`.
    Ratio,
    /// A share of the whole from 0 to 1, written `25%`.
    Share,
    /// A bare number.
    Number,
}

impl Unit {
    fn multiples(self) -> &'static [(f64, &'static str)] {
        const K: f64 = 1024.0;
        match self {
            Self::Count | Self::Number => &[(1.0, "")],
            Self::Bytes => {
                &[(1.0, " B"), (K, " KiB"), (K * K, " MiB"), (K * K * K, " GiB"), (K * K * K * K, " TiB")]
            }
            Self::Seconds => &[(1e-12, " ps"), (1e-9, " ns"), (1e-6, " µs"), (1e-3, " ms"), (1.0, " s")],
            Self::BytesPerSecond => {
                &[(1.0, " B/s"), (1e3, " kB/s"), (1e6, " MB/s"), (1e9, " GB/s"), (1e12, " TB/s")]
            }
            Self::Ratio => &[(1.0, "×")],
            Self::Share => &[(0.01, "%")],
        }
    }

    /// The multiple of the unit that suits `value`, and its symbol.
    pub(crate) fn multiple_for(self, value: f64) -> (f64, &'static str) {
        let multiples = self.multiples();
        *multiples.iter().rfind(|(size, _)| *size <= value.abs() * (1.0 + 1e-9)).unwrap_or(&multiples[0])
    }

    /// `value` to three significant digits, with its unit.
    pub(crate) fn write(self, value: f64) -> String {
        self.write_like(value, value, 3)
    }

    /// `value` in the multiple that suits `reference`.
    pub(crate) fn write_like(self, value: f64, reference: f64, digits: i32) -> String {
        if value == 0.0 && self != Self::Share {
            return "0".into();
        }
        let (size, symbol) = self.multiple_for(reference);
        // Small rates are all written as powers of ten, so that the labels of one axis look alike.
        if self == Self::Number && reference.abs() < 0.000_999 && value.abs() < 1.0 {
            return scientific(value);
        }
        format!("{}{symbol}", number(value / size, digits))
    }
}

fn number(value: f64, digits: i32) -> String {
    let magnitude = value.abs();
    if magnitude == 0.0 {
        return "0".into();
    }
    if !(0.000_999..1e10).contains(&magnitude) {
        return scientific(value);
    }
    let decimals = (digits - 1 - libm::log10(magnitude).floor() as i32).max(0) as usize;
    let text = format!("{magnitude:.decimals$}");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let mut written = String::from(if value < 0.0 { "−" } else { "" });
    for (index, digit) in whole.chars().enumerate() {
        if whole.len() > 4 && index > 0 && (whole.len() - index).is_multiple_of(3) {
            written.push(',');
        }
        written.push(digit);
    }
    match fraction.trim_end_matches('0') {
        "" => written,
        fraction => format!("{written}.{fraction}"),
    }
}

fn scientific(value: f64) -> String {
    let text = format!("{value:.2e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let raised: String = exponent.chars().map(superscript).collect();
    match mantissa.trim_end_matches('0').trim_end_matches('.') {
        "1" => format!("10{raised}"),
        mantissa => format!("{mantissa}·10{raised}"),
    }
}

pub(crate) fn superscript(character: char) -> char {
    character.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
}

pub(crate) fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

/// A label without its leading capital, unless it is a symbol or an abbreviation such as `P` or `MPI ranks`.
pub(crate) fn in_a_sentence(label: &str) -> String {
    let mut letters = label.chars();
    match letters.next().filter(|_| letters.as_str().starts_with(char::is_lowercase)) {
        Some(first) => first.to_lowercase().chain(letters).collect(),
        None => label.to_owned(),
    }
}

/// An axis of a chart. Its ticks follow from the data, and so does its range unless it is limited.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(crate) label: String,
    pub(crate) unit: Unit,
    pub(crate) scale: Scale,
    pub(crate) limits: [Option<f64>; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Log,
    Names(Vec<String>),
}

impl Axis {
    /// A logarithmic axis. Zero gets a place of its own before the least value.
    pub fn log(label: impl Into<String>, unit: Unit) -> Self {
        Self { label: label.into(), unit, scale: Scale::Log, limits: [None; 2] }
    }

    /// A linear axis.
    pub fn linear(label: impl Into<String>, unit: Unit) -> Self {
        Self { label: label.into(), unit, scale: Scale::Linear, limits: [None; 2] }
    }

    /// An axis of names, whose values are indices into `names`.
    pub fn names(label: impl Into<String>, names: Vec<String>) -> Self {
        Self { label: label.into(), unit: Unit::Count, scale: Scale::Names(names), limits: [None; 2] }
    }

    /// From `low` to `high` exactly; an end that is not given follows from the data. A line chart leaves out what
    /// lies beyond.
    pub fn limited(self, low: Option<f64>, high: Option<f64>) -> Self {
        Self { limits: [low, high], ..self }
    }

    /// Whether `value` lies within the limits.
    pub(crate) fn admits(&self, value: f64) -> bool {
        // A time that was read from a table and a limit of the same time may differ in the last digit.
        let ([low, high], slack) = (self.limits, 1e-12 * value.abs());
        low.is_none_or(|low| value + slack >= low) && high.is_none_or(|high| value - slack <= high)
    }

    /// A value as its tick would read.
    pub(crate) fn write(&self, value: f64) -> String {
        match &self.scale {
            Scale::Names(names) => names.get(value as usize).cloned().unwrap_or_default(),
            _ => self.unit.write_like(value, value, 4),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Unit;

    #[test]
    fn values_read_as_people_write_them() {
        for (unit, value, text) in [
            (Unit::Bytes, 4096.0, "4 KiB"),
            (Unit::Seconds, 1e-5, "10 µs"),
            (Unit::Seconds, 0.001, "1 ms"),
            (Unit::Seconds, 1.2345e-7, "123 ns"),
            (Unit::BytesPerSecond, 12.5e9, "12.5 GB/s"),
            (Unit::Count, 4096.0, "4096"),
            (Unit::Count, 1_048_576.0, "1,048,576"),
            (Unit::Share, 0.25, "25%"),
            (Unit::Number, 1e-6, "10⁻⁶"),
            (Unit::Number, 2.5e-5, "2.5·10⁻⁵"),
        ] {
            assert_eq!(unit.write(value), text);
        }
    }
}
