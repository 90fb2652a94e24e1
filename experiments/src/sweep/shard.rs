//! Names one share of a sweep's runs, such as `2/8`, so that several machines can divide them.

use std::{fmt, str::FromStr};

use collsim_sim_core::InputError;

/// One of the parts of a sweep, written `2/8`. They count from 1, and `0/8` is `8/8`, so that a scheduler may
/// count either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    count: u32,
    number: u32,
}

impl Shard {
    /// All runs.
    pub const WHOLE: Self = Self { count: 1, number: 1 };

    /// The shard of `count` that does `run`. Runs are dealt in turn, so that shards get alike work.
    pub(super) fn of(run: usize, count: u32) -> Self {
        Self { count, number: (run % count as usize) as u32 + 1 }
    }

    pub(super) fn has(self, run: usize) -> bool {
        Self::of(run, self.count) == self
    }

    pub(super) fn number(self) -> u32 {
        self.number
    }

    pub(super) fn count(self) -> u32 {
        self.count
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.split_once('/').map(|(number, count)| (number.trim().parse(), count.trim().parse())) {
            Some((Ok(0), Ok(count @ 1..))) => Ok(Self { count, number: count }),
            Some((Ok(number), Ok(count @ 1..))) if number <= count => Ok(Self { count, number }),
            _ => Err(InputError::new(format!("`{text}` is no shard"))
                .fix("write I/N with I from 1 to N, such as 2/8")),
        }
    }
}
