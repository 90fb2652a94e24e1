//! Figures of a sweep's results.

mod arrangement;
mod choice;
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
};

pub use choice::{Choice, Kind};
use collsim_experiments::results::Results;
use drawing::Drawing;
pub(crate) use drawing::FEWEST_FOR_INTERVAL;
pub(crate) use table::TIME;
use table::Table;

use crate::{Figure, Format};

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
