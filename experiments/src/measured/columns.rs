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

/// The first column of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Columns {
    pub size: Option<Column>,
    pub mean: Option<Column>,
    pub max: Option<Column>,
    pub rate: Option<Column>,
}

impl Columns {
    /// Bytes and microseconds.
    pub(super) const BARE: Self = Self {
        size: Some(Column { index: 0, quantity: Quantity::Size, unit: 1.0 }),
        mean: Some(Column { index: 1, quantity: Quantity::Time, unit: MICROSECOND }),
        max: None,
        rate: None,
    };

    pub(super) fn new(headings: &[impl AsRef<str>]) -> Self {
        let mut columns = Self::default();
        for (index, heading) in headings.iter().map(AsRef::as_ref).enumerate() {
            let lower = heading.to_lowercase().replace(['µ', 'μ'], "u");
            let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).collect();
            let has = |names: &[&str]| words.iter().any(|word| names.contains(word));
            let seconds = [
                (&["ns", "nsec", "nanoseconds"][..], 1e-9),
                (&["ms", "msec", "milliseconds"], 1e-3),
                (&["s", "sec", "seconds"], 1.0),
            ];
            let is_time = has(&["t", "time", "lat", "avg", "mean", "overall", "us", "usec", "microseconds"])
                || lower.contains("latency")
                || seconds.iter().any(|unit| has(unit.0));
            let (slot, quantity, unit) = if has(&["messages", "msg"]) && has(&["s", "sec"])
                || lower.starts_with("min")
                || has(&["min"])
            {
                continue;
            } else if has(&["bandwidth", "bw", "mbytes", "throughput"]) || lower.contains("/s") {
                (&mut columns.rate, Quantity::Rate, rate_unit(heading))
            } else if lower.contains("size") || lower.contains("byte") || has(&["length"]) {
                let named = words.iter().rev().find_map(|word| {
                    format!("1{word}").parse().ok().filter(|_| word.starts_with(char::is_alphabetic))
                });
                (&mut columns.size, Quantity::Size, named.map_or(1.0, |size: Bytes| size.0 as f64))
            } else if is_time {
                let slot = if lower.starts_with("max") || has(&["max"]) {
                    &mut columns.max
                } else {
                    &mut columns.mean
                };
                (
                    slot,
                    Quantity::Time,
                    seconds.iter().find(|unit| has(unit.0)).map_or(MICROSECOND, |unit| unit.1),
                )
            } else {
                continue;
            };
            slot.get_or_insert(Column { index, quantity, unit });
        }
        columns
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
