//! What each rank did when, with the messages between ranks and the chain that set the end.

use crate::{
    Figure, Size, Unit,
    draw::{
        Canvas, Key, Panel, Plot, Rect, Ruler, Sheet, Spot,
        marker::{Glyph, Marker},
        style::{ALARM, ALARM_SHADE, INK, PAPER, Pen, area_colour, tint},
    },
};

const MESSAGE: Pen = Pen::solid(INK, 0.35);
const LOST: Pen = Pen::solid(ALARM, 0.6).dashed();
const SHORT: Pen = Pen::solid(INK, 0.6).dashed();
const CRITICAL: Pen = Pen::solid(plotters::style::RGBColor(0xd5, 0x5e, 0x00), 1.4);
/// The share of a row that its bars fill.
const BAR: f64 = 0.66;

/// A row, and a time in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    pub(crate) row: usize,
    pub(crate) time: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) row: usize,
    /// An index into the timeline's activities.
    pub(crate) activity: usize,
    pub(crate) start: f64,
    /// None for the rest of time, in a rank that never finishes.
    pub(crate) end: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Arrow {
    pub(crate) from: Moment,
    pub(crate) to: Moment,
    pub(crate) ending: Ending,
}

/// How far a message has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Received,
    /// It has reached its receiver, who has not taken it.
    Unclaimed,
    /// It has not reached its receiver, and ends half a row before it.
    Short,
}

pub(crate) struct Timeline {
    pub(crate) title: String,
    pub(crate) note: String,
    pub(crate) rows: Vec<String>,
    pub(crate) activities: Vec<String>,
    /// The word for a span without an end.
    pub(crate) fate: &'static str,
    /// Whether the run was stopped while messages could still move.
    pub(crate) is_cut_off: bool,
    pub(crate) spans: Vec<Span>,
    pub(crate) arrows: Vec<Arrow>,
    pub(crate) critical_path: Vec<Moment>,
    /// The time at the right edge.
    pub(crate) end: f64,
}

impl Timeline {
    /// Light, so that arrows stay visible on it.
    pub(crate) fn colour_of(activity: usize) -> plotters::style::RGBColor {
        tint(area_colour([0, 1, 8, 9, 2, 5, 6, 3, 7, 4][activity % 10]), 0.6)
    }

    pub(crate) fn draw(&self, size: Size) -> Figure {
        Sheet::compose(size, &self.title, &self.note, |sheet| {
            sheet.legend(&self.legend());
            let rows = Ruler::slots(self.rows.clone(), true).reversed();
            let mut panel = Panel::new("", Ruler::spanning(Unit::Seconds, 0.0, self.end), rows);
            let count = self.rows.len() as f64;
            panel.height = Some((count * 15.0).clamp(45.0, 170.0).max(count * 8.0).min(260.0));
            let plot = &sheet.panels(vec![panel], "Time", "Rank")[0];
            self.spans.iter().for_each(|span| self.draw_span(&mut sheet.canvas, plot, span));
            let place = |moment: &Moment| plot.at(moment.time, moment.row as f64);
            let head = if self.arrows.len() > 150 { 2.0 } else { 3.0 };
            for arrow in &self.arrows {
                let (from, to) = (place(&arrow.from), place(&arrow.to));
                match arrow.ending {
                    Ending::Received => sheet.canvas.arrow([from, to], MESSAGE, head),
                    Ending::Unclaimed => {
                        sheet.canvas.line([from, to], LOST);
                        Marker::new(Glyph::Cross, ALARM).draw(&mut sheet.canvas, to);
                    }
                    Ending::Short => {
                        let share = 1.0 - 0.5 / arrow.from.row.abs_diff(arrow.to.row).max(1) as f64;
                        let tip = (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
                        sheet.canvas.line([from, tip], SHORT);
                    }
                }
            }
            if self.critical_path.len() > 1 {
                let path: Vec<Spot> = self.critical_path.iter().map(place).collect();
                sheet.canvas.line(path.clone(), Pen::solid(PAPER, CRITICAL.width + 0.8));
                sheet.canvas.line(path, CRITICAL);
            }
        })
    }

    fn legend(&self) -> Vec<(Key, String)> {
        let activity = |(index, name): (usize, &String)| (Key::Area(Self::colour_of(index)), name.clone());
        let mut entries: Vec<_> = self.activities.iter().enumerate().map(activity).collect();
        let has = |ending| self.arrows.iter().any(|arrow| arrow.ending == ending);
        let (unclaimed, short) = match self.is_cut_off {
            true => ("not yet received", "not yet arrived"),
            false => ("never received", "never arrives"),
        };
        let others = [
            (self.spans.iter().any(|span| span.end.is_none()), Key::Hatched, self.fate),
            (has(Ending::Received), Key::Arrow(MESSAGE), "message"),
            (has(Ending::Unclaimed), Key::Line(LOST, None), unclaimed),
            (has(Ending::Short), Key::Line(SHORT, None), short),
            (self.critical_path.len() > 1, Key::Line(CRITICAL, None), "critical path"),
        ];
        entries
            .extend(others.into_iter().filter(|other| other.0).map(|(_, key, name)| (key, name.to_owned())));
        entries
    }

    fn draw_span(&self, canvas: &mut Canvas, plot: &Plot, span: &Span) {
        let (row, end) = (span.row as f64, span.end.unwrap_or(self.end));
        let bar = Rect::between(plot.at(span.start, row - BAR / 2.0), plot.at(end, row + BAR / 2.0));
        // A sliver of white parts one call from the next, and the shortest call still shows.
        let bar = Rect { right: (bar.right - 0.3).max(bar.left + 0.3), ..bar };
        if span.end.is_some() {
            canvas.block(bar, Self::colour_of(span.activity));
        } else {
            canvas.block(bar, ALARM_SHADE);
            canvas.hatch(bar, Pen::solid(tint(ALARM, 0.6), 0.4));
        }
    }
}
