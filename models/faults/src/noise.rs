//! Defines the kinds of noise as users write them, and draws the delays that they cause.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_input::{from_ron, to_ron};
use collsim_sim_core::{InputError, RangeSet, Time, random::Stream};
use collsim_spec::Rank;
use serde::{Deserialize, Serialize};

use super::{FaultKind, rule::within};

macro_rules! noise {
    ($(
        $summary:literal $example:literal
        $name:ident($($required:ident: $required_type:ty),* $(; $optional:ident: $optional_type:ty)?)
    )*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, rename = "Noise")]
        pub(super) enum Source {$(
            $name {
                $($required: $required_type,)*
                $(#[serde(default)] $optional: $optional_type,)?
                #[serde(default, skip_serializing_if = "Option::is_none")]
                ranks: Option<RangeSet>,
            },
        )*}

        impl Source {
            pub(super) fn ranks(&self) -> &Option<RangeSet> {
                match self { $(Self::$name { ranks, .. })|* => ranks }
            }
        }

        impl Noise {
            /// Every kind of noise.
            pub const KINDS: &[FaultKind] = &[$(FaultKind {
                group: "noise",
                name: stringify!($name),
                summary: $summary,
                example: concat!(stringify!($name), $example),
                required: &[$(stringify!($required)),*],
                optional: &[$(stringify!($optional),)? "ranks"],
            },)*];
        }
    };
}

noise! {
    "each rank loses its core at a fixed beat, in a phase of its own"
    "(every: \"1ms\", length: \"25us\")"
    Periodic(every: Time, length: Time)
    "each rank loses its core once in every period, at a random place and for a random time"
    "(every: \"1ms\", mean: \"25us\")"
    Exponential(every: Time, mean: Time)
    "each rank loses its core once in every period, for a log-normal time"
    "(every: \"1ms\", median: \"10us\", sigma: 1.0)"
    LogNormal(every: Time, median: Time, sigma: f64)
    "each rank loses its core once in every period, for a time with a heavy tail"
    "(every: \"1ms\", least: \"5us\", shape: 1.5)"
    Pareto(every: Time, least: Time, shape: f64)
    "each rank replays recorded detours, in a loop that starts at a random place"
    "(file: \"detours.txt\")"
    Trace(file: PathBuf)
    "ranks come late to the program or the timed call: Random, Fixed, Ascending or Descending"
    "(by: \"100us\", pattern: Ascending)"
    LateArrival(by: Time; pattern: Pattern)
    "each message is late by a uniformly random time, and none overtakes another"
    "(up_to: \"500ns\")"
    Jitter(up_to: Time)
}

/// Which ranks come how late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Pattern {
    /// Each by a uniformly random time.
    #[default]
    Random,
    /// All by the whole time.
    Fixed,
    /// In proportion to the rank.
    Ascending,
    Descending,
}

/// Noise, written like `Periodic(every: "1ms", length: "25us")`. [`Noise::KINDS`] lists the kinds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Noise(pub(super) Source);

impl Noise {
    /// The file that it names, if any.
    pub fn file(&self) -> Option<&Path> {
        if let Source::Trace { file, .. } = &self.0 { Some(file) } else { None }
    }

    /// Makes a relative file start from `folder`.
    pub fn rebase(&mut self, folder: &Path) {
        if let Source::Trace { file, .. } = &mut self.0 {
            *file = folder.join(&*file);
        }
    }
}

impl FromStr for Noise {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        from_ron(text, text.split('(').next().unwrap_or_default().trim())
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_ron(self))
    }
}

/// The noise that makes ranks and messages late, and leaves cores alone.
pub(super) struct Delays {
    sources: Vec<Source>,
    draws: Stream,
    ranks: u32,
}

impl Delays {
    /// With `shuffle` the seed also picks a scale from 1 us to 16 ms, by which every rank and message may be late.
    pub(super) fn new(noise: &[Noise], shuffle: bool, draws: Stream, ranks: u32) -> Self {
        let is_delay = |source: &Source| matches!(source, Source::LateArrival { .. } | Source::Jitter { .. });
        let mut sources: Vec<_> = noise.iter().map(|noise| noise.0.clone()).filter(is_delay).collect();
        if shuffle {
            let scale = Time::from_us(1 << draws.below(15, u64::MAX, 0));
            sources.push(Source::LateArrival { by: scale, pattern: Pattern::Random, ranks: None });
            sources.push(Source::Jitter { up_to: scale, ranks: None });
        }
        Self { sources, draws, ranks }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// The sum of `delay` over the sources that concern `rank`. It is given a draw of a time up to a bound.
    fn sum(&self, rank: Rank, counter: u32, delay: impl Fn(&Source, &dyn Fn(Time) -> Time) -> Time) -> Time {
        let sources = self.sources.iter().zip(0u64..).filter(|(source, _)| within(source.ranks(), rank.0));
        let draw = |index: u64, most: Time| {
            Time::from_ps(self.draws.below(most.as_ps(), index << 32 | u64::from(rank.0), counter.into()))
        };
        sources.map(|(source, index)| delay(source, &|most| draw(index, most))).sum()
    }

    pub(super) fn lateness(&self, rank: Rank, call: u32) -> Time {
        let place = f64::from(rank.0) / f64::from((self.ranks - 1).max(1));
        self.sum(rank, call, |source, draw| match *source {
            Source::LateArrival { by, pattern: Pattern::Random, .. } => draw(by),
            Source::LateArrival { by, pattern: Pattern::Fixed, .. } => by,
            Source::LateArrival { by, pattern: Pattern::Ascending, .. } => by.scaled(place),
            Source::LateArrival { by, pattern: Pattern::Descending, .. } => by.scaled(1.0 - place),
            _ => Time::ZERO,
        })
    }

    pub(super) fn jitter(&self, from: Rank, counter: u32) -> Time {
        self.sum(from, counter, |source, draw| {
            if let Source::Jitter { up_to, .. } = *source { draw(up_to) } else { Time::ZERO }
        })
    }
}
