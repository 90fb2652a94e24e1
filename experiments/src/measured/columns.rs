//! Works out from their headings what the columns of a table of measurements mean.

use collsim_sim_core::{Bytes, InputError};

use super::Row;

const LARGEST: f64 = (1u64 << 40) as f64;
pub(super) const MICROSECOND: f64 = 1e-6;
pub(super) const MEGABYTE: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    Size,
    Time,
    Rate,
}

/// A column's place, and its unit in bytes, seconds or bytes a second.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub index: usize,
    pub quantity: Quantity,
    pub unit: f64,
}

/// The best column of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Columns {
    pub size: Option<Column>,
    pub mean: Option<Column>,
    pub max: Option<Column>,
    pub rate: Option<Column>,
    /// The place of a column that is as likely to hold the values as the one that is taken.
    pub rival: Option<usize>,
}

impl Columns {
    /// Bytes and microseconds.
    pub(super) const BARE: Self = Self {
        size: Some(Column { index: 0, quantity: Quantity::Size, unit: 1.0 }),
        mean: Some(Column { index: 1, quantity: Quantity::Time, unit: MICROSECOND }),
        max: None,
        rate: None,
        rival: None,
    };

    pub(super) fn new(headings: &[impl AsRef<str>]) -> Self {
        let headings: Vec<_> = headings.iter().map(|text| Heading::new(text.as_ref())).collect();
        let of = |quantity, is_max| {
            let read = headings.iter().enumerate().filter(|(_, heading)| heading.is_max() == is_max);
            let read = read.filter_map(|(index, heading)| Some((heading.doubt(), heading.column(index)?)));
            let mut found: Vec<_> = read.filter(|(_, column)| column.quantity == quantity).collect();
            found.sort_by_key(|&(doubt, _)| doubt);
            found
        };
        let [sizes, means, rates] =
            [Quantity::Size, Quantity::Time, Quantity::Rate].map(|kind| of(kind, false));
        let first = |found: &[(u8, Column)]| found.first().map(|&(_, column)| column);
        let rival = match if means.is_empty() { &rates[..] } else { &means[..] } {
            [(least, _), (next, other), ..] if least == next => Some(other.index),
            _ => None,
        };
        let [size, max, rate] =
            [Quantity::Size, Quantity::Time, Quantity::Rate].map(|kind| first(&of(kind, true)));
        Self { size: first(&sizes).or(size), mean: first(&means), max, rate: first(&rates).or(rate), rival }
    }

    pub(super) fn has_times(&self) -> bool {
        self.mean.or(self.max).is_some()
    }

    pub(super) fn has_values(&self) -> bool {
        self.has_times() || self.rate.is_some()
    }

    /// A rate counts only where there is no time.
    pub(super) fn used(&self) -> impl Iterator<Item = Column> {
        [self.size, self.mean, self.max, self.rate.filter(|_| !self.has_times())].into_iter().flatten()
    }

    /// The row whose cells `cell` gives, in bytes, seconds or bytes a second, unless it has measured nothing.
    pub(super) fn row(
        &self,
        cell: impl Fn(Column) -> Result<Option<f64>, InputError>,
    ) -> Result<Option<Row>, InputError> {
        let value = |column: Option<Column>| column.map_or(Ok(None), &cell);
        let size = value(self.size)?.unwrap_or(0.0);
        if !(0.0..=LARGEST).contains(&size) || (size - size.round()).abs() > 1e-3 {
            return Err(
                InputError::new(format!("{size:?} is no message size")).fix("give whole bytes, up to 1 TiB")
            );
        }
        let from_rate = value(self.rate.filter(|_| !self.has_times()))?
            .filter(|&rate| rate != 0.0)
            .map(|rate| size / rate);
        // The benchmarks print zero for what is too short to show.
        let [mean, max] =
            [value(self.mean)?.or(from_rate), value(self.max)?].map(|time| time.filter(|&time| time != 0.0));
        if let Some(time) = mean.into_iter().chain(max).find(|time| !(1e-12..=1e3).contains(time)) {
            let error = InputError::new(format!("the row gives a time of {time:e} s"));
            return Err(error.fix("check its value and the column's unit, or delete the row"));
        }
        Ok(mean.or(max).map(|_| Row { bytes: Bytes(size.round() as u64), mean, max }))
    }
}

/// The name of a column, also in lower case.
struct Heading<'a> {
    text: &'a str,
    lower: String,
}

impl<'a> Heading<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, lower: text.to_lowercase().replace(['µ', 'μ'], "u") }
    }

    fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.lower.split(|c: char| !c.is_alphanumeric())
    }

    fn has(&self, names: &[&str]) -> bool {
        self.words().any(|word| names.contains(&word))
    }

    fn is_max(&self) -> bool {
        self.lower.starts_with("max") || self.has(&["max"])
    }

    /// Whether it is no size of a message, and no usual time or rate of one.
    fn is_other(&self) -> bool {
        let spread =
            ["sd", "dev", "deviation", "var", "variance", "err", "error", "ci", "sem", "iqr", "jitter"];
        self.has(&["messages", "msg"]) && self.has(&["s", "sec"])
            || self.lower.starts_with("min")
            || self.has(&["min"])
            || self.has(&spread)
            || self.has(&["percent", "pct", "start", "timestamp"])
            || self.words().any(|word| word.starts_with("std"))
            || self.lower.contains("size") && self.has(&["comm", "world", "window"])
    }

    /// Of several columns of one kind, the one with the least is taken.
    fn doubt(&self) -> u8 {
        let is_percentile =
            |word: &str| word != "p50" && word.strip_prefix('p').is_some_and(|n| n.parse::<u16>().is_ok());
        if self.has(&["avg", "mean", "overall"]) && !self.names_a_time() && !self.names_a_rate() {
            5
        } else if self.has(&["total", "sum", "tail"]) || self.words().any(is_percentile) {
            4
        } else if self.has(&["avg", "average", "mean", "overall"]) {
            0
        } else if self.has(&["median", "p50"]) {
            1
        } else if self.has(&["lat"]) || self.lower.contains("latency") {
            2
        } else {
            3
        }
    }

    /// The unit of time that it names, in seconds.
    fn seconds(&self) -> Option<f64> {
        let units = [
            (&["ns", "nsec", "nanoseconds"][..], 1e-9),
            (&["ms", "msec", "milliseconds"], 1e-3),
            (&["s", "sec", "seconds"], 1.0),
            (&["us", "usec", "microseconds"], MICROSECOND),
        ];
        units.iter().find(|unit| self.has(unit.0)).map(|unit| unit.1)
    }

    fn names_a_time(&self) -> bool {
        self.has(&["t", "time", "lat"]) || self.lower.contains("latency") || self.seconds().is_some()
    }

    fn names_a_rate(&self) -> bool {
        self.has(&["bandwidth", "bw", "mbytes", "throughput"]) || self.lower.contains("/s")
    }

    fn column(&self, index: usize) -> Option<Column> {
        let (quantity, unit) = if self.is_other() {
            return None;
        } else if self.names_a_rate() {
            (Quantity::Rate, rate_unit(self.text))
        } else if self.lower.contains("size") || self.lower.contains("byte") || self.has(&["length"]) {
            let mut units = self.words().rev().filter(|word| word.starts_with(char::is_alphabetic));
            let named = units.find_map(|word| format!("1{word}").parse().ok());
            (Quantity::Size, named.map_or(1.0, |size: Bytes| size.0 as f64))
        } else if self.names_a_time() || self.has(&["avg", "mean", "overall"]) {
            (Quantity::Time, self.seconds().unwrap_or(MICROSECOND))
        } else {
            return None;
        };
        Some(Column { index, quantity, unit })
    }
}

/// Case tells bits from bytes.
fn rate_unit(heading: &str) -> f64 {
    let units = [
        ("GiB", 1_073_741_824.0),
        ("MiB", 1_048_576.0),
        ("GB", 1e9),
        ("Gbyte", 1e9),
        ("Gb", 125e6),
        ("Mbit", 125e3),
        ("Mb/s", 125e3),
        ("Mbps", 125e3),
        ("MB", MEGABYTE),
        ("kB", 1e3),
        ("KB", 1e3),
        ("B/s", 1.0),
    ];
    units.iter().find(|unit| heading.contains(unit.0)).map_or(MEGABYTE, |unit| unit.1)
}
