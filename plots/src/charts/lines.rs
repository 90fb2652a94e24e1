//! A result against a setting: a line for each series, in one panel or several.

use std::collections::{BTreeMap, BTreeSet};

use collsim_sim_core::named_enum;

use super::{Names, Slope};
use crate::{
    Axis, Figure, Size,
    axis::Scale,
    draw::{
        Canvas, Key, Panel, Plot, Rect, Ruler, Sheet, Spot, drawable,
        marker::{Glyph, Marker},
        style::{INK, MUTED, Pen, SHADE},
    },
};

const LANE_HEIGHT: f64 = 6.5;
const MOST_LANES: usize = 8;

/// How a run ended, if not well.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Failure {
    /// Some rank could never finish.
    Hang,
    /// An error ended the job.
    Abort,
    /// Some buffer was wrong.
    WrongData,
    /// The run was refused, or stopped at a limit.
    NoResult,
    /// The algorithm cannot run the call.
    CannotRun,
}

impl Failure {
    fn look(self) -> (Glyph, &'static str) {
        match self {
            Self::Hang => (Glyph::Cross, "hang"),
            Self::Abort => (Glyph::Plus, "abort"),
            Self::WrongData => (Glyph::Asterisk, "wrong data"),
            Self::NoResult => (Glyph::Bars, "no result"),
            Self::CannotRun => (Glyph::Barred, "cannot run"),
        }
    }
}

named_enum! {
    /// How the intervals of points are drawn.
    #[derive(Default)]
    #[non_exhaustive]
    Intervals, "way to draw intervals" {
        /// As bands, or as bars if bands would overlap.
        #[default]
        Auto = "auto",
        /// As an error bar at each point.
        Bars = "bars",
        /// As a band around the line.
        Bands = "bands",
        /// Not at all.
        None = "none",
    }
}

/// One value of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    x: f64,
    y: Option<f64>,
    interval: Option<(f64, f64)>,
    failure: Option<Failure>,
}

impl Point {
    /// The result `y` at the setting `x`.
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y: drawable(y).then_some(y), interval: None, failure: None }
    }

    /// A setting without a result, for which a mark above the plot gives the reason. The line breaks there, unless
    /// that is [`Failure::CannotRun`].
    pub fn failed(x: f64, failure: Failure) -> Self {
        Self { x, y: None, interval: None, failure: Some(failure) }
    }

    /// With an interval, which is drawn as a band or a bar.
    pub fn within(self, low: f64, high: f64) -> Self {
        Self { interval: (drawable(low) && drawable(high)).then_some((low, high)), ..self }
    }

    /// With a mark that some of its repeats failed.
    pub fn partly(self, failure: Failure) -> Self {
        Self { failure: Some(failure), ..self }
    }
}

/// A line chart: scaling, bandwidth, the chance of a hang, or a fitted curve among its measurements.
#[derive(Clone, Debug)]
pub struct Lines {
    title: String,
    note: String,
    x: Axis,
    y: Axis,
    panels: Names,
    series: Names,
    /// By panel and series.
    curves: BTreeMap<(usize, usize), Curve>,
    intervals: Intervals,
    slopes: Vec<Slope>,
    /// Where they pass, if not through the first point.
    anchor: Option<Spot>,
}

#[derive(Clone, Debug, Default)]
struct Curve {
    /// Ascending in x.
    points: Vec<Point>,
    measured: Vec<Spot>,
}

impl Curve {
    fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(|point| point.y).chain(self.measured.iter().map(|spot| spot.1))
    }
}

impl Lines {
    /// A chart without data. An empty title takes no room.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let (note, panels, series, curves, intervals, slopes) = Default::default();
        Self { title: title.into(), note, x, y, panels, series, curves, intervals, slopes, anchor: None }
    }

    /// Sets the small print under the chart.
    pub fn note(&mut self, note: impl Into<String>) {
        self.note = note.into();
    }

    /// Sets how intervals are drawn.
    pub fn intervals(&mut self, intervals: Intervals) {
        self.intervals = intervals;
    }

    /// Adds a reference curve. In each panel it starts at the first point of the first series.
    pub fn add_slope(&mut self, slope: Slope) {
        self.slopes.push(slope);
    }

    pub(crate) fn anchor_slopes(&mut self, anchor: Spot) {
        self.anchor = Some(anchor);
    }

    /// Gives a series its place in the legend, and so its look, before it has a point.
    pub(crate) fn list_series(&mut self, series: &str) {
        self.series.index(series);
    }

    /// The number of points that lie above or below the limits of the y axis.
    pub(crate) fn cut_off(&self) -> usize {
        self.curves.values().flat_map(Curve::values).filter(|&value| !self.y.admits(value)).count()
    }

    /// Adds a simulated point, in any order.
    pub fn add(&mut self, panel: &str, series: &str, point: Point) {
        if drawable(point.x) && self.x.admits(point.x) {
            let points = &mut self.curve(panel, series).points;
            points.insert(points.partition_point(|other| other.x <= point.x), point);
        }
    }

    /// Adds a measured point: a hollow marker, in the look of the series of that name.
    pub fn add_measured(&mut self, panel: &str, series: &str, x: f64, y: f64) {
        if drawable(x) && drawable(y) && self.x.admits(x) {
            self.curve(panel, series).measured.push((x, y));
        }
    }

    fn curve(&mut self, panel: &str, series: &str) -> &mut Curve {
        self.curves.entry((self.panels.index(panel), self.series.index(series))).or_default()
    }

    /// Lays the chart out.
    pub fn draw(&self, size: Size) -> Figure {
        let intervals = match self.intervals {
            Intervals::Auto if self.bands_overlap() => Intervals::Bars,
            chosen => chosen,
        };
        Sheet::compose(size, &self.title, &self.note, |sheet| {
            sheet.legend_with_signs(&self.series_keys(), &self.signs());
            let plots = sheet.panels(self.frames(), &self.x.label, &self.y.label);
            for (panel, plot) in plots.iter().enumerate() {
                self.draw_failures(&mut sheet.canvas, plot, panel);
                self.draw_slopes(&mut sheet.canvas, plot, panel);
                for (series, curve) in self.curves_of(panel).filter(|_| intervals != Intervals::None) {
                    for stretch in self.stretches(curve) {
                        if stretch.len() == 1 || intervals == Intervals::Bars {
                            self.draw_bars(&mut sheet.canvas, plot, series, &stretch);
                        } else {
                            self.draw_band(&mut sheet.canvas, plot, series, &stretch);
                        }
                    }
                }
                for (series, curve) in self.curves_of(panel) {
                    self.draw_curve(&mut sheet.canvas, plot, series, curve);
                }
            }
        })
    }

    fn curves_of(&self, panel: usize) -> impl Iterator<Item = (usize, &Curve)> {
        self.curves.range((panel, 0)..(panel + 1, 0)).map(|(&(_, series), curve)| (series, curve))
    }

    fn failing_in(&self, panel: usize) -> impl Iterator<Item = (usize, &Curve)> {
        self.curves_of(panel).filter(|(_, curve)| curve.points.iter().any(|point| point.failure.is_some()))
    }

    /// Whether the intervals of two series share a value somewhere. Their bands would mix to grey there.
    fn bands_overlap(&self) -> bool {
        let mut intervals = Vec::new();
        for (&(panel, _), curve) in &self.curves {
            intervals.extend(curve.points.iter().filter_map(|point| Some((panel, point.x, point.interval?))));
        }
        intervals.sort_by(|a, b| a.partial_cmp(b).expect("all of them are drawable"));
        intervals
            .windows(2)
            .any(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1) && pair[1].2.0 < pair[0].2.1)
    }

    /// Names have no order, so no line joins them.
    fn is_joined(&self) -> bool {
        !matches!(self.x.scale, Scale::Names(_))
    }

    fn series_keys(&self) -> Vec<(Key, String)> {
        let simulated: BTreeSet<usize> =
            self.curves.iter().filter(|(_, curve)| !curve.points.is_empty()).map(|(key, _)| key.1).collect();
        let named = self.series.list.iter().enumerate().filter(|(_, name)| !name.is_empty());
        named
            .map(|(series, name)| {
                let marker = Marker::of_series(series);
                let key = match simulated.contains(&series) {
                    true if self.is_joined() => Key::Line(Pen::of_series(series), Some(marker)),
                    true => Key::Marker(marker),
                    false => Key::Marker(marker.hollow()),
                };
                (key, name.clone())
            })
            .collect()
    }

    fn signs(&self) -> Vec<(Key, String)> {
        let slope =
            |(index, slope): (usize, &Slope)| (Key::Line(Slope::pen(index), None), slope.name(&self.x.label));
        let mut entries: Vec<_> = self.slopes.iter().enumerate().map(slope).collect();
        if self.curves.values().any(|curve| !curve.measured.is_empty()) {
            entries.push((Key::Line(Pen::solid(MUTED, 1.0), None), "simulated".into()));
            entries.push((Key::Marker(Marker::new(Glyph::Circle, MUTED).hollow()), "measured".into()));
        }
        let points = self.curves.values().flat_map(|curve| &curve.points);
        let failures: BTreeSet<_> = points.filter_map(|point| point.failure).collect();
        if !failures.is_empty() {
            entries.push((Key::Area(SHADE), "runs without a result, of the series at left".into()));
        }
        for failure in failures {
            let (glyph, name) = failure.look();
            entries.push((Key::Marker(Marker::new(glyph, INK)), name.into()));
        }
        entries
    }

    /// Panels share the y axis unless that would flatten one of them.
    fn frames(&self) -> Vec<Panel> {
        let settings = self.curves.values().flat_map(|curve| {
            curve.points.iter().map(|point| point.x).chain(curve.measured.iter().map(|spot| spot.0))
        });
        let x = Ruler::for_settings(&self.x, settings);
        let titles = self.panels.or_unnamed();
        let results = |panel| self.curves_of(panel).flat_map(|(_, curve)| self.results_of(curve));
        let common = Ruler::for_results(&self.y, (0..titles.len()).flat_map(results));
        let own: Vec<Ruler> = (0..titles.len())
            .map(|panel| match results(panel).next() {
                Some(_) => Ruler::for_results(&self.y, results(panel)),
                None => common.clone(),
            })
            .collect();
        let share = own.iter().all(|ruler| ruler.share_of(&common) > 0.45);
        let lanes = (0..titles.len()).map(|panel| self.failing_in(panel).count()).max().unwrap_or(0);
        let frame = |(title, own): (&str, Ruler)| {
            let mut panel = Panel::new(title, x.clone(), if share { common.clone() } else { own });
            panel.headroom = if lanes > 0 { lanes.min(MOST_LANES) as f64 * LANE_HEIGHT + 3.0 } else { 0.0 };
            panel
        };
        titles.into_iter().zip(own).map(frame).collect()
    }

    /// Each series that failed somewhere has a lane above the plot, headed by its marker.
    fn draw_failures(&self, canvas: &mut Canvas, plot: &Plot, panel: usize) {
        for (index, (series, curve)) in self.failing_in(panel).enumerate() {
            let top = plot.area.top - 3.0 - (index % MOST_LANES + 1) as f64 * LANE_HEIGHT;
            let lane = Rect::sized((plot.area.left, top), plot.area.width(), LANE_HEIGHT - 0.5);
            let marker = Marker::of_series(series);
            if index < MOST_LANES {
                canvas.block(lane, SHADE);
                marker.draw(canvas, (lane.left - 3.5, lane.centre().1));
            }
            for point in &curve.points {
                if let Some(failure) = point.failure {
                    let spot = (self.place(plot, series, point.x, 0.0).0, lane.centre().1);
                    Marker { radius: 1.8, ..Marker::new(failure.look().0, marker.colour) }.draw(canvas, spot);
                }
            }
        }
    }

    /// Over a name, the series stand side by side.
    fn place(&self, plot: &Plot, series: usize, x: f64, y: f64) -> Spot {
        let count = self.series.list.len() as f64;
        let spread =
            if self.is_joined() { 0.0 } else { plot.cell((x, y), (0.7, 0.0)).width().min(7.0 * count) };
        let (across, down) = plot.at_any_height(x, y);
        (across + spread * ((series as f64 + 0.5) / count - 0.5), down)
    }

    /// The stretches of results that one line joins. It passes over a setting that is not for its algorithm, such as
    /// every second power of two for a radix of 4.
    fn stretches(&self, curve: &Curve) -> Vec<Vec<Point>> {
        let breaks =
            |point: &Point| point.y.is_none() && point.failure.is_some_and(|why| why != Failure::CannotRun);
        let stretches = curve.points.chunk_by(|a, b| self.is_joined() && !breaks(a) && !breaks(b));
        stretches.map(|stretch| stretch.iter().copied().filter(|point| point.y.is_some()).collect()).collect()
    }

    fn draw_slopes(&self, canvas: &mut Canvas, plot: &Plot, panel: usize) {
        let points = self.curves_of(panel).flat_map(|(_, curve)| &curve.points);
        let points = points.filter_map(|point| Some((point.x, point.y?)));
        let points: Vec<_> = self.anchor.into_iter().chain(points).collect();
        for (index, slope) in self.slopes.iter().enumerate() {
            draw_within(canvas, plot, &slope.through(&points, plot), Slope::pen(index));
        }
    }

    fn draw_band(&self, canvas: &mut Canvas, plot: &Plot, series: usize, stretch: &[Point]) {
        let edge = |side: fn(Spot) -> f64| {
            stretch.iter().filter_map(move |point| {
                Some(self.place(plot, series, point.x, point.interval.map(side).or(point.y)?))
            })
        };
        let outline: Vec<Spot> = edge(|bounds| bounds.0).chain(edge(|bounds| bounds.1).rev()).collect();
        let outline = plot.area.clip_area(&outline);
        if outline.len() > 2 && stretch.iter().any(|point| point.interval.is_some()) {
            canvas.polygon(outline, Pen::of_series(series).colour, 0.2);
        }
    }

    /// A bar that the axis cuts off has no cap at that end.
    fn draw_bars(&self, canvas: &mut Canvas, plot: &Plot, series: usize, stretch: &[Point]) {
        const HALF_CAP: f64 = 1.8;
        let pen = Pen::solid(Pen::of_series(series).colour, 0.5);
        for (x, (low, high)) in stretch.iter().filter_map(|point| Some((point.x, point.interval?))) {
            let ends = [low, high].map(|y| self.place(plot, series, x, y));
            draw_within(canvas, plot, &ends, pen);
            for (across, down) in ends {
                draw_within(canvas, plot, &[(across - HALF_CAP, down), (across + HALF_CAP, down)], pen);
            }
        }
    }

    fn draw_curve(&self, canvas: &mut Canvas, plot: &Plot, series: usize, curve: &Curve) {
        let marker = Marker::of_series(series);
        let pitch = plot.area.width() / curve.points.len().max(1) as f64;
        let marker = Marker { radius: marker.radius * (pitch / 12.0).clamp(0.7, 1.0), ..marker };
        // Markers thin out on a dense line, and give way to the measured ones.
        let every = (5.0 / pitch).ceil() as usize;
        for stretch in self.stretches(curve) {
            let spots: Vec<Spot> = stretch
                .iter()
                .filter_map(|point| Some(self.place(plot, series, point.x, point.y?)))
                .collect();
            if spots.len() > 1 {
                draw_within(canvas, plot, &spots, Pen::of_series(series));
            }
            if spots.len() == 1 || curve.measured.len() < curve.points.len() {
                let marked = stretch.iter().zip(spots).step_by(every.max(1));
                let shown = marked.filter(|(point, _)| point.y.is_some_and(|y| self.y.admits(y)));
                shown.for_each(|(_, spot)| marker.draw(canvas, spot));
            }
        }
        for &(x, y) in curve.measured.iter().filter(|spot| self.y.admits(spot.1)) {
            marker.hollow().draw(canvas, self.place(plot, series, x, y));
        }
    }

    /// The values that the y axis must hold. An interval that reaches zero is cut off by a log axis.
    fn results_of(&self, curve: &Curve) -> Vec<f64> {
        let intervals = curve.points.iter().filter_map(|point| point.interval);
        let bounds =
            intervals.filter(|_| self.intervals != Intervals::None).flat_map(|(low, high)| [low, high]);
        curve.values().chain(bounds.filter(|&bound| bound > 0.0)).collect()
    }
}

fn draw_within(canvas: &mut Canvas, plot: &Plot, through: &[Spot], pen: Pen) {
    plot.area.clip_line(through).into_iter().for_each(|part| canvas.line(part, pen));
}
