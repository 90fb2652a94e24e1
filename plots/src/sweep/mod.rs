//! Figures of a sweep's results.

mod arrangement;
mod drawing;
mod measurements;
mod overlay;
pub(crate) mod setting;
pub(crate) mod table;
#[cfg(test)]
mod tests;

use std::{
    io,
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_experiments::results::Results;
use collsim_sim_core::InputError;
use drawing::Drawing;
pub(crate) use drawing::{FEWEST_FOR_INTERVAL, TIME};
use table::Table;

use crate::{Figure, Format, Size};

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
    const ALL: [Self; 6] =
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
    /// The figure, and sentences on what it leaves out.
    pub fn draw(&self, results: &Results) -> Result<(Figure, Vec<String>), InputError> {
        self.check()?;
        let table = Table::new(results).only(&self.only).map_err(|error| error.at("where"))?;
        let mut drawing = Drawing::new(&table, self)?;
        Ok((drawing.draw()?, [drawing.caveats, drawing.remarks].concat()))
    }

    fn check(&self) -> Result<(), InputError> {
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

/// The figures that a sweep's settings call for, each with a name for its file.
pub(crate) fn usual_figures(table: &Table, title: Option<&str>) -> Vec<(String, Figure)> {
    let varied = table.independent(&mut Vec::new());
    let count =
        |name: &str| varied.iter().find(|s| setting::means(name, &s.name)).map_or(1, |s| s.levels.len());
    let has_rivals = varied.iter().any(|setting| setting.unit.is_none());
    let has_repeats =
        table.len() > varied.iter().fold(1, |runs: usize, s| runs.saturating_mul(s.levels.len()));
    let has_rate = varied.iter().any(|setting| setting.unit == Some(crate::Unit::Number));
    let wanted = [
        (Kind::Scaling, None, true),
        (Kind::Scaling, Some("size"), count("ranks") > 2 && count("size") > 2),
        (Kind::Speedup, None, has_rivals && varied.len() > 1),
        (Kind::Bandwidth, None, count("size") > 2),
        (
            Kind::Best,
            None,
            count("algorithm") > 1 && count("ranks") > 1 && count("size").max(count("total_size")) > 1,
        ),
        (Kind::Memory, None, count("ranks") > 1),
        (Kind::Hangs, None, (has_repeats || has_rate) && table.failures.iter().any(Option::is_some)),
    ];
    let draw = |(kind, x, _): (Kind, Option<&str>, bool)| {
        let choice =
            Choice { kind, x: x.map(String::from), title: title.map(String::from), ..Choice::default() };
        let name = format!("{}{}", kind.name(), x.map(|x| format!("-by-{x}")).unwrap_or_default());
        Some((name, Drawing::new(table, &choice).and_then(|mut drawing| drawing.draw()).ok()?))
    };
    wanted.into_iter().filter(|figure| figure.2).filter_map(draw).collect()
}

/// The names of all files that [`write_figures`] may write.
pub fn figure_names() -> impl Iterator<Item = String> {
    Kind::ALL.into_iter().map(Kind::name).chain(["scaling-by-size"]).map(|name| format!("{name}.svg"))
}

/// Writes `scaling.svg` into `folder`, and the other kinds that the sweep's settings call for.
pub fn write_figures(results: &Results, title: Option<&str>, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let write = |(name, figure): (String, Figure)| {
        let path = folder.join(format!("{name}.svg"));
        figure.save(&path, Format::Svg).map(|()| path)
    };
    usual_figures(&Table::new(results), title).into_iter().map(write).collect()
}
