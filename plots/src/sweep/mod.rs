//! Figures of a sweep's results.

mod arrangement;
mod choice;
mod drawing;
mod limits;
mod measurements;
mod overlay;
mod presets;
pub(crate) mod setting;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod wording;

use std::{
    io,
    path::{Path, PathBuf},
};

pub(crate) use arrangement::describe;
pub use choice::{Choice, Kind};
use collsim_experiments::results::{FigureOptions, Results};
pub(crate) use drawing::FEWEST_FOR_INTERVAL;
pub(crate) use table::TIME;
use table::Table;

use crate::{Figure, Format};

/// The figures that a sweep's settings call for, each with the name of its file. One whose name the experiment has
/// taken for a figure of its own is left out.
pub(crate) fn usual_figures(results: &Results) -> Vec<(String, FigureOptions)> {
    let table = Table::new(results);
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
        (Kind::Hangs, None, (has_repeats || has_rate) && (0..table.len()).any(|row| table.has_failed(row))),
    ];
    let named = |(kind, x, _): (Kind, Option<&str>, bool)| {
        let mut options = FigureOptions::default();
        options.kind = (kind != Kind::default()).then(|| kind.name().to_owned());
        options.x = x.map(String::from);
        (format!("{}{}.svg", kind.name(), x.map(|x| format!("-by-{x}")).unwrap_or_default()), options)
    };
    let figures = wanted.into_iter().filter(|figure| figure.2).map(named);
    figures.filter(|(file, _)| !results.origin().figures.contains_key(file)).collect()
}

/// The figure of `options`, if these results have what it needs.
pub(crate) fn try_to_draw(options: &FigureOptions, results: &Results) -> Option<Figure> {
    Some(Choice::new(options).ok()?.draw(results).ok()?.0)
}

/// The names of all files that [`write_figures`] may write.
pub fn figure_names() -> impl Iterator<Item = String> {
    Kind::ALL.iter().map(|kind| kind.name()).chain(["scaling-by-size"]).map(|name| format!("{name}.svg"))
}

/// Writes `scaling.svg` into `folder`, and the other kinds that the sweep's settings call for.
pub fn write_figures(results: &Results, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let write = |(file, options): (String, FigureOptions)| {
        let path = folder.join(file);
        Some(try_to_draw(&options, results)?.save(&path, Format::Svg).map(|()| path))
    };
    usual_figures(results).into_iter().filter_map(write).collect()
}
