//! Says which figure of a sweep the user wants, and of which columns.

use std::{path::PathBuf, str::FromStr};

use collsim_sim_core::InputError;

use crate::Size;

/// A figure of a sweep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A result against a setting.
    #[default]
    Scaling,
    /// How many times faster than a baseline.
    Speedup,
    /// The size divided by the time.
    Bandwidth,
    /// The fastest rival, over two settings.
    Best,
    /// A rank's memory, stacked by cause.
    Memory,
    /// The share of runs that fail.
    Hangs,
}

impl Kind {
    pub(super) const ALL: [Self; 6] =
        [Self::Scaling, Self::Speedup, Self::Bandwidth, Self::Best, Self::Memory, Self::Hangs];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scaling => "scaling",
            Self::Speedup => "speedup",
            Self::Bandwidth => "bandwidth",
            Self::Best => "best",
            Self::Memory => "memory",
            Self::Hangs => "hangs",
        }
    }
}

impl FromStr for Kind {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == text);
        found.ok_or_else(|| InputError::unknown("kind of figure", text, Self::ALL.map(Self::name)))
    }
}

/// What to draw. Settings and results go by their columns; whatever is left open follows from what varies.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Choice {
    /// The kind of figure.
    pub kind: Kind,
    /// Where it will stand.
    pub size: Size,
    /// The setting along the x axis.
    pub x: Option<String>,
    /// The result to draw. For [`Kind::Best`] it is the second setting, and for [`Kind::Hangs`] a verdict.
    pub y: Option<String>,
    /// The settings that tell lines, or rivals, apart.
    pub series: Vec<String>,
    /// The settings that tell panels apart.
    pub panels: Vec<String>,
    /// Conditions such as `fabric=edr` on the runs to draw.
    pub only: Vec<String>,
    /// For [`Kind::Speedup`], such as `algorithm=native` or `ranks=16`.
    pub baseline: Option<String>,
    /// A file of measured points: a table, or the output of a benchmark.
    pub overlay: Option<PathBuf>,
    /// In place of the settings that all runs share; empty for none.
    pub title: Option<String>,
    /// Whether the x axis must be linear.
    pub linear_x: bool,
    /// Whether the y axis must be linear.
    pub linear_y: bool,
}

impl Choice {
    pub(super) fn check(&self) -> Result<(), InputError> {
        let kind = self.kind;
        let has_lines = !matches!(kind, Kind::Best | Kind::Memory);
        let without_effect = [
            ("baseline", self.baseline.is_some() && kind != Kind::Speedup),
            ("overlay", self.overlay.is_some() && !matches!(kind, Kind::Scaling | Kind::Bandwidth)),
            ("y", self.y.is_some() && kind == Kind::Memory),
            ("series", !self.series.is_empty() && kind == Kind::Memory),
            ("linear", (self.linear_x || self.linear_y) && !has_lines),
        ];
        without_effect.into_iter().find(|option| option.1).map_or(Ok(()), |(option, _)| {
            let error = InputError::new(format!("this has no effect on a `{}` figure", kind.name()));
            Err(error.at(option).fix("leave it out, or choose another kind"))
        })
    }
}
