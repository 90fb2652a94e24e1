//! Defines `Rate`, in bytes per second, and `Pace`, which is its inverse for hot loops.

use std::{fmt, str::FromStr};

use super::{Bytes, Time, number};
use crate::InputError;

const PS_PER_SECOND: u128 = 1_000_000_000_000;
const BYTE_UNITS: [(&str, u64); 5] =
    [("B/s", 1), ("kB/s", 1_000), ("MB/s", 1_000_000), ("GB/s", 1_000_000_000), ("TB/s", 1_000_000_000_000)];
const BIT_UNITS: [(&str, u64); 4] =
    [("b/s", 1), ("kb/s", 1_000), ("Mb/s", 1_000_000), ("Gb/s", 1_000_000_000)];

/// Bytes per second, never zero. In text `Gb/s` is bits and `GB/s` is bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rate(u64);

impl Rate {
    /// From bytes per second; zero counts as one.
    pub const fn from_bytes_per_sec(rate: u64) -> Self {
        Self(if rate == 0 { 1 } else { rate })
    }

    /// From gigabits per second.
    pub fn from_gbit_per_sec(rate: f64) -> Self {
        Self::from_bytes_per_sec((rate * 125e6).round() as u64)
    }

    /// In bytes per second.
    pub const fn bytes_per_sec(self) -> u64 {
        self.0
    }

    /// `factor` times as fast.
    pub fn scaled(self, factor: f64) -> Self {
        Self::from_bytes_per_sec((self.0 as f64 * factor).round() as u64)
    }

    /// How long `bytes` take, rounded up. A loop should use [`Rate::pace`], which needs no division.
    pub fn time_for(self, bytes: Bytes) -> Time {
        let ps = (u128::from(bytes.0) * PS_PER_SECOND).div_ceil(self.0.into());
        Time(ps.try_into().unwrap_or(u64::MAX))
    }

    /// The same speed as time per byte.
    pub fn pace(self) -> Pace {
        Pace(((PS_PER_SECOND << Pace::FRACTION_BITS) / u128::from(self.0)) as u64)
    }

    /// In bits, as links are sold: `100 Gb/s`.
    pub fn in_bits(self) -> String {
        number::rounded(self.0.saturating_mul(8), &BIT_UNITS)
    }

    /// Text that parses back to the same value, such as `12.5GB/s`.
    pub fn exact(self) -> String {
        number::exact_decimal(self.0, &BYTE_UNITS)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&number::rounded(self.0, &BYTE_UNITS))
    }
}

impl FromStr for Rate {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (value, unit) = number::split(text, "100Gb/s")?;
        let bits = bits_in(unit).ok_or_else(|| {
            InputError::unknown("unit of rate", unit, ["Gb/s", "GB/s", "Mb/s", "MB/s", "GiB/s"])
        })?;
        match value.times(bits) {
            Some((..8, _)) => Err(InputError::new(format!("the rate `{}` moves nothing", text.trim()))
                .fix("give a rate above zero, such as 100Gb/s")),
            Some((rate, _)) => Ok(Self(rate / 8)),
            None => Err(number::too_large(text)),
        }
    }
}

fn bits_in(unit: &str) -> Option<u64> {
    let unit = ["/s", "/sec", "ps"].iter().find_map(|per_second| unit.strip_suffix(per_second))?;
    let (prefix, bits) = [("bit", 1), ("b", 1), ("Byte", 8), ("byte", 8), ("B", 8)]
        .iter()
        .find_map(|&(name, bits)| Some((unit.strip_suffix(name)?, bits)))?;
    let multiple: u64 = match prefix.to_lowercase().as_str() {
        "" => 1,
        "k" => 1_000,
        "m" => 1_000_000,
        "g" => 1_000_000_000,
        "t" => 1_000_000_000_000,
        "ki" => 1 << 10,
        "mi" => 1 << 20,
        "gi" => 1 << 30,
        "ti" => 1 << 40,
        _ => return None,
    };
    Some(multiple * bits)
}

crate::serde_as_text!(Rate, "a rate such as \"100Gb/s\"", |rate| rate.exact());

/// Time per byte in fixed point: a [`Rate`] made ready for a hot loop. The default costs nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pace(u64);

impl Pace {
    /// The most that still holds a second per byte.
    const FRACTION_BITS: u32 = 24;

    /// How long `bytes` take, rounded up.
    #[inline]
    pub fn time_for(self, bytes: Bytes) -> Time {
        const ROUND_UP: u64 = (1 << Pace::FRACTION_BITS) - 1;
        match bytes.0.checked_mul(self.0).and_then(|product| product.checked_add(ROUND_UP)) {
            Some(product) => Time(product >> Self::FRACTION_BITS),
            None => self.time_for_many(bytes),
        }
    }

    #[cold]
    fn time_for_many(self, bytes: Bytes) -> Time {
        let ps = (u128::from(bytes.0) * u128::from(self.0)).div_ceil(1 << Self::FRACTION_BITS);
        Time(ps.try_into().unwrap_or(u64::MAX))
    }
}
