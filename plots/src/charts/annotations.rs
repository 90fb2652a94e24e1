//! What a timeline shows beside calls and messages: epochs, one-sided operations, and the calls that findings are about.

use collsim_models::{EpochKind, Purpose};
use plotters::style::RGBColor;

use crate::draw::{
    Canvas, Key, Plot,
    marker::{Glyph, Marker},
    style::{ALARM, INK, PAPER, Pen},
};

/// How far from the middle of its row an epoch's line runs, and where its ticks end, in rows.
const EPOCH_REACH: (f64, f64) = (0.44, 0.25);

/// A row, and a time in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    pub(crate) row: usize,
    pub(crate) time: f64,
}

/// What is wrong with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flaw {
    Conflict,
    Mismatch,
    Other,
}

impl Flaw {
    /// By the kind of a cause or a warning.
    pub(crate) fn of(kind: &str) -> Self {
        let is_unmatched = ["near_miss", "skipped_collective", "fence_count", "epoch_group"].contains(&kind);
        match kind {
            _ if kind.ends_with("_conflict") => Self::Conflict,
            _ if kind.ends_with("_mismatch") || is_unmatched => Self::Mismatch,
            _ => Self::Other,
        }
    }

    pub(crate) fn style(self) -> (&'static str, Glyph) {
        match self {
            Self::Conflict => ("Conflicting access", Glyph::Diamond),
            Self::Mismatch => ("Mismatched call", Glyph::Triangle),
            Self::Other => ("Call at fault", Glyph::Circle),
        }
    }
}

/// How one sort of epoch is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EpochStyle {
    pub(crate) name: &'static str,
    pub(crate) colour: RGBColor,
    /// A rank may be exposed while it accesses others, so the two need their own sides of the row.
    pub(crate) is_above: bool,
}

impl EpochStyle {
    pub(crate) fn of(kind: EpochKind) -> Self {
        let (name, colour) = match kind {
            EpochKind::Fence => ("fence epoch", RGBColor(0x00, 0x44, 0x88)),
            EpochKind::Exposure => ("exposure epoch", RGBColor(0x99, 0x44, 0x99)),
            EpochKind::Access => ("access epoch", RGBColor(0x22, 0x55, 0x22)),
            _ => ("lock epoch", RGBColor(0x99, 0x77, 0x00)),
        };
        Self { name, colour, is_above: kind == EpochKind::Exposure }
    }
}

/// How the messages of one purpose are drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PurposeStyle {
    pub(crate) name: &'static str,
    pub(crate) pen: Pen,
    /// Where it sets out.
    pub(crate) glyph: Option<Glyph>,
}

impl PurposeStyle {
    pub(crate) fn of(purpose: Purpose) -> Self {
        const GREEN: RGBColor = RGBColor(0x00, 0x8a, 0x64);
        let (name, colour, width, glyph) = match purpose {
            Purpose::Message => ("message", INK, 0.4, None),
            Purpose::Put => ("put", RGBColor(0x00, 0x72, 0xb2), 0.9, Some(Glyph::Square)),
            Purpose::Get => ("get", GREEN, 0.4, Some(Glyph::Circle)),
            Purpose::Fetched => ("fetched data", GREEN, 0.9, None),
            Purpose::Atomic => ("atomic", RGBColor(0xaa, 0x44, 0x99), 0.9, Some(Glyph::Pentagon)),
            Purpose::Synchronisation => ("synchronisation", RGBColor(0x99, 0x99, 0x99), 0.4, None),
        };
        Self { name, pen: Pen::solid(colour, width), glyph }
    }

    fn marker(self) -> Option<Marker> {
        self.glyph.map(|glyph| Marker { radius: 1.5, ..Marker::new(glyph, self.pen.colour) })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Annotations {
    /// Each with its end, if it has one.
    pub(crate) epochs: Vec<(EpochStyle, Moment, Option<f64>)>,
    /// The messages of windows that have arrived: from where, and to where.
    pub(crate) operations: Vec<(Purpose, Moment, Moment)>,
    pub(crate) flaws: Vec<(Flaw, Moment)>,
    /// From when on the run was not recorded.
    pub(crate) unrecorded: Option<f64>,
}

impl Annotations {
    /// `end` is the time at the right edge.
    pub(crate) fn draw(&self, canvas: &mut Canvas, plot: &Plot, end: f64) {
        let spot = |Moment { row, time }| plot.at(time, row as f64);
        for &(style, Moment { row, time: start }, close) in &self.epochs {
            let side = if style.is_above { -1.0 } else { 1.0 };
            let at = |time, reach: f64| plot.at(time, row as f64 + side * reach);
            let (line, tick) = EPOCH_REACH;
            let corners = [at(start, tick), at(start, line), at(close.unwrap_or(end), line)];
            let corners: Vec<_> = corners.into_iter().chain(close.map(|close| at(close, tick))).collect();
            canvas.line(corners, Pen::solid(style.colour, 0.7));
        }
        for &(purpose, from, to) in &self.operations {
            let style = PurposeStyle::of(purpose);
            canvas.arrow([spot(from), spot(to)], style.pen, 3.5);
            style.marker().iter().for_each(|marker| marker.draw(canvas, spot(from)));
        }
        if let Some(start) = self.unrecorded {
            let left = plot.at(start, 0.0).0;
            canvas.hatch(crate::draw::Rect { left, ..plot.area }, UNRECORDED);
        }
        for &(flaw, place) in &self.flaws {
            let marker = Marker { radius: 2.3, ..Marker::new(flaw.style().1, ALARM) };
            Marker { radius: 3.1, colour: PAPER, ..marker }.draw(canvas, spot(place));
            marker.draw(canvas, spot(place));
        }
    }

    pub(crate) fn legend(&self) -> Vec<(Key, String)> {
        let operation = |&(purpose, ..): &(Purpose, _, _)| {
            let style = PurposeStyle::of(purpose);
            let key =
                style.marker().map_or(Key::Arrow(style.pen), |marker| Key::Line(style.pen, Some(marker)));
            (key, style.name.to_owned())
        };
        let epoch = |(style, ..): &(EpochStyle, _, _)| {
            (Key::Line(Pen::solid(style.colour, 0.7), None), style.name.into())
        };
        let flaw = |(flaw, _): &(Flaw, _)| {
            (Key::Marker(Marker::new(flaw.style().1, ALARM)), flaw.style().0.to_lowercase())
        };
        let unrecorded =
            self.unrecorded.map(|_| (Key::Hatched(PAPER, UNRECORDED), "not recorded".to_owned()));
        let all = (self.operations.iter().map(operation).chain(self.epochs.iter().map(epoch)))
            .chain(self.flaws.iter().map(flaw))
            .chain(unrecorded);
        let mut entries: Vec<(Key, String)> = Vec::new();
        for entry in all {
            if entries.iter().all(|known| known.1 != entry.1) {
                entries.push(entry);
            }
        }
        entries
    }
}

const UNRECORDED: Pen = Pen::solid(RGBColor(0x99, 0x99, 0x99), 0.3);
