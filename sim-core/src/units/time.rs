//! Defines `Time`, a simulated instant or duration in whole picoseconds.

use std::{fmt, str::FromStr};

use super::number;
use crate::InputError;

const UNITS: [(&str, u64); 5] =
    [("ps", 1), ("ns", 1_000), ("us", 1_000_000), ("ms", 1_000_000_000), ("s", 1_000_000_000_000)];

/// A simulated instant or duration in whole picoseconds. The range is 213 days; sums saturate there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub(super) u64);

impl Time {
    /// The start of a run, or no time at all.
    pub const ZERO: Self = Self(0);
    /// Later than anything that happens.
    pub const NEVER: Self = Self(u64::MAX);

    /// From picoseconds.
    pub const fn from_ps(ps: u64) -> Self {
        Self(ps)
    }

    /// From nanoseconds.
    pub const fn from_ns(ns: u64) -> Self {
        Self(ns.saturating_mul(1_000))
    }

    /// From microseconds.
    pub const fn from_us(us: u64) -> Self {
        Self(us.saturating_mul(1_000_000))
    }

    /// From milliseconds.
    pub const fn from_ms(ms: u64) -> Self {
        Self(ms.saturating_mul(1_000_000_000))
    }

    /// From seconds, to the nearest picosecond. A negative value gives zero.
    #[inline]
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self(1_000_000_000_000).scaled(seconds)
    }

    /// From picoseconds, to the nearest. A negative count gives zero.
    #[inline]
    pub fn from_ps_f64(count: f64) -> Self {
        // Floats of this size are whole numbers, so the sum's last bits are the rounded count. That is much faster than `as`.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        if count < WHOLE {
            return Self(
                (if count > 0.0 { count } else { 0.0 } + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits()),
            );
        }
        std::hint::cold_path();
        Self(count as u64)
    }

    /// In picoseconds, up to 106 days: the processor converts only signed numbers, which reach beyond every time limit.
    #[inline]
    pub fn as_ps_f64(self) -> f64 {
        self.0.min(i64::MAX as u64).cast_signed() as f64
    }

    /// In picoseconds.
    pub const fn as_ps(self) -> u64 {
        self.0
    }

    /// In nanoseconds.
    pub fn as_ns_f64(self) -> f64 {
        self.0 as f64 / 1e3
    }

    /// In seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e12
    }

    /// `factor` times as long, to the nearest picosecond.
    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        // `f64::round` is a call on processors without SSE 4.1. This adds the largest number below a half.
        Self((self.0 as f64 * factor + 0.5_f64.next_down()) as u64)
    }

    /// Text that parses back to the same value, such as `1.25us`.
    pub fn exact(self) -> String {
        if self.0 == 0 { "0ns".into() } else { number::exact_decimal(self.0, &UNITS) }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&number::rounded(self.0, &UNITS[1..]).replace("us", "µs"))
    }
}

impl FromStr for Time {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (value, unit) = number::split(text, "10us")?;
        let picoseconds = match unit.to_lowercase().replace(['µ', 'μ'], "u").as_str() {
            "ps" => 1,
            "ns" | "nsec" | "nanoseconds" => 1_000,
            "us" | "usec" | "microseconds" => 1_000_000,
            "ms" | "msec" | "milliseconds" => 1_000_000_000,
            "s" | "sec" | "seconds" => 1_000_000_000_000,
            "min" => 60_000_000_000_000,
            "h" => 3_600_000_000_000_000,
            "" if value.times(1) == Some((0, true)) => 1,
            "" => {
                return Err(InputError::new(format!("the time `{}` has no unit", text.trim()))
                    .fix("add ns, us, ms or s"));
            }
            _ => {
                return Err(InputError::unknown(
                    "unit of time",
                    unit,
                    ["ps", "ns", "us", "ms", "s", "min", "h"],
                ));
            }
        };
        value.times(picoseconds).map(|(ps, _)| Self(ps)).ok_or_else(|| number::too_large(text))
    }
}

crate::serde_as_text!(Time, "a time such as \"10us\"", |time| time.exact());
