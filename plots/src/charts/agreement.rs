//! Draws simulated against measured times, point by point.

use super::Names;
use crate::{
    Axis, Figure, Size, Unit,
    draw::{
        Key, Panel, Ruler, Sheet, Spot, drawable,
        marker::Marker,
        style::{MUTED, Pen, tint},
    },
};

/// A scatter of predictions around the diagonal on which they would be exact, with the band within a factor of 2.
pub(crate) struct Agreement {
    title: String,
    series: Names,
    points: Vec<(usize, Spot)>,
}

impl Agreement {
    pub(crate) fn new(title: String) -> Self {
        Self { title, series: Names::default(), points: Vec::new() }
    }

    /// Adds a point. Both times are seconds, and must be above zero to be drawn.
    pub(crate) fn add(&mut self, series: &str, measured: f64, simulated: f64) {
        if [measured, simulated].iter().all(|&value| drawable(value) && value > 0.0) {
            self.points.push((self.series.index(series), (measured, simulated)));
        }
    }

    pub(crate) fn draw(&self, size: Size) -> Figure {
        let exact = Pen::solid(MUTED, 0.6);
        let named = self.series.list.iter().enumerate().filter(|(_, name)| !name.is_empty());
        let legend: Vec<_> =
            named.map(|(series, name)| (Key::Marker(Marker::of_series(series)), name.clone())).collect();
        let signs =
            [(Key::Line(exact, None), "exact".into()), (Key::Area(tint(MUTED, 0.15)), "within 2×".into())];
        let values = self.points.iter().flat_map(|&(_, (measured, simulated))| [measured, simulated]);
        let ruler = Ruler::for_results(&Axis::log("", Unit::Seconds), values);
        Sheet::compose(size, &self.title, "", |sheet| {
            sheet.legend_with_signs(&legend, &signs);
            let mut panel = Panel::new("", ruler.clone(), ruler.clone());
            panel.square = true;
            let plot = &sheet.panels(vec![panel], "Measured time", "Simulated time")[0];
            let (low, high) = ruler.ends();
            let band = [
                (low, low),
                (2.0 * low, low),
                (high, high / 2.0),
                (high, high),
                (high / 2.0, high),
                (low, 2.0 * low),
            ];
            sheet.canvas.polygon(band.map(|(x, y)| plot.at(x, y)).into(), MUTED, 0.15);
            sheet.canvas.line([plot.at(low, low), plot.at(high, high)], exact);
            let radius = if self.points.len() > 60 { 1.5 } else { 2.0 };
            for &(series, (x, y)) in &self.points {
                Marker { radius, ..Marker::of_series(series) }.draw(&mut sheet.canvas, plot.at(x, y));
            }
        })
    }
}
