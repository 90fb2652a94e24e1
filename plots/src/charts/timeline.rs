//! What each rank did when, with the messages between ranks and the chain that set the end.

use collsim_models::Cause;

use super::annotations::{Annotations, Moment};
use super::path::colour_of;
use crate::{
    Figure, Size, Unit,
    draw::{
        Canvas, Key, Panel, Plot, Rect, Ruler, Sheet, Spot,
        marker::{Glyph, Marker},
        style::{ALARM, ALARM_SHADE, INK, PAPER, Pen, area_colour, tint},
        text::Font,
    },
};

const MESSAGE: Pen = Pen::solid(INK, 0.35);
const LOST: Pen = Pen::solid(ALARM, 0.6).dashed();
const SHORT: Pen = Pen::solid(INK, 0.6).dashed();
const CRITICAL: Pen = Pen::solid(plotters::style::RGBColor(0xd5, 0x5e, 0x00), 1.4);
const WITHIN_ROW: plotters::style::RGBColor = plotters::style::RGBColor(0x00, 0x44, 0x88);
/// The share of a row that its bars fill.
const BAR: f64 = 0.66;

#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) row: usize,
    /// An index into the timeline's activities.
    pub(crate) activity: usize,
    pub(crate) start: f64,
    /// None for the rest of time, in a rank that never finishes.
    pub(crate) end: Option<f64>,
}

/// What happens in a row for some time, within its calls.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inlay {
    pub(crate) row: usize,
    pub(crate) start: f64,
    pub(crate) end: f64,
    pub(crate) kind: InlayKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InlayKind {
    /// The step of this number, in the phase that is this activity.
    Step { number: u32, activity: usize },
    /// A copy or a reduction.
    Work(Cause),
    /// Messages from other ranks of the row are under way.
    WithinRow,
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
    pub(crate) note: String,
    pub(crate) rows: Vec<String>,
    pub(crate) activities: Vec<String>,
    /// The word for a span without an end.
    pub(crate) fate: &'static str,
    /// Whether the run was stopped while messages could still move.
    pub(crate) is_cut_off: bool,
    pub(crate) spans: Vec<Span>,
    /// The call that a row never leaves.
    pub(crate) last_calls: Vec<(usize, &'static str)>,
    /// Later ones are drawn over earlier ones.
    pub(crate) inlays: Vec<Inlay>,
    pub(crate) arrows: Vec<Arrow>,
    pub(crate) critical_path: Vec<Moment>,
    pub(crate) annotations: Annotations,
    /// The time at the right edge.
    pub(crate) end: f64,
}

impl Timeline {
    /// Light, so that arrows stay visible on it. Grey comes last, since it reads as idle time.
    pub(crate) fn colour_of(activity: usize) -> plotters::style::RGBColor {
        tint(area_colour([0, 1, 8, 2, 5, 7, 6, 3, 4, 9][activity % 10]), 0.6)
    }

    pub(crate) fn draw(&self, size: Size) -> Figure {
        Sheet::compose(size, "Timeline", &self.note, |sheet| {
            sheet.legend(&self.legend());
            let rows = Ruler::slots(self.rows.clone(), true).reversed();
            let mut panel = Panel::new("", Ruler::spanning(Unit::Seconds, 0.0, self.end), rows);
            let count = self.rows.len() as f64;
            panel.headroom = if self.inlays.iter().any(|inlay| matches!(inlay.kind, InlayKind::Step { .. })) {
                4.0
            } else {
                0.0
            };
            panel.height = Some((count * 15.0).clamp(45.0, 170.0).max(count * 8.0).min(260.0));
            let plot = &sheet.panels(vec![panel], "Time", "Rank")[0];
            self.spans.iter().for_each(|span| self.draw_span(&mut sheet.canvas, plot, span));
            self.inlays.iter().for_each(|inlay| Self::draw_inlay(&mut sheet.canvas, plot, inlay));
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
            self.annotations.draw(&mut sheet.canvas, plot, self.end);
        })
    }

    /// False for a collective that its phases cover everywhere.
    fn shows(&self, activity: usize) -> bool {
        let steps = self.inlays.iter().filter_map(|inlay| match inlay.kind {
            InlayKind::Step { activity, .. } => Some((inlay, activity)),
            _ => None,
        });
        let is_bare = |span: &Span| {
            let ends_it = |(step, _): (&Inlay, _)| step.row == span.row && Some(step.end) == span.end;
            span.end.is_some() && span.activity == activity && !steps.clone().any(ends_it)
        };
        steps.clone().any(|(_, own)| own == activity) || self.spans.iter().any(is_bare)
    }

    fn legend(&self) -> Vec<(Key, String)> {
        let activity = |(index, name): (usize, &String)| (Key::Area(Self::colour_of(index)), name.clone());
        let mut entries: Vec<_> = self
            .activities
            .iter()
            .enumerate()
            .filter(|(index, _)| self.shows(*index))
            .map(activity)
            .collect();
        let has = |ending| self.arrows.iter().any(|arrow| arrow.ending == ending);
        let (unclaimed, short) = match self.is_cut_off {
            true => ("not yet received", "not yet arrived"),
            false => ("never received", "never arrives"),
        };
        let has_inlay = |kind| self.inlays.iter().any(|inlay| inlay.kind == kind);
        // A phase may be called `reduce` too.
        let work =
            |cause, name| (has_inlay(InlayKind::Work(cause)), Key::Area(Self::colour_of_work(cause)), name);
        let others = [
            work(Cause::Copy, "CPU copies"),
            work(Cause::Reduce, "CPU reduces"),
            (
                has_inlay(InlayKind::WithinRow),
                Key::Line(Pen::solid(WITHIN_ROW, 1.2), None),
                "messages within the row",
            ),
            (
                self.spans.iter().any(|span| span.end.is_none()),
                Key::Hatched(ALARM_SHADE, Pen::solid(ALARM, 0.5)),
                self.fate,
            ),
            (has(Ending::Received), Key::Arrow(MESSAGE), "message"),
            (has(Ending::Unclaimed), Key::Line(LOST, None), unclaimed),
            (has(Ending::Short), Key::Line(SHORT, None), short),
            (self.critical_path.len() > 1, Key::Line(CRITICAL, None), "critical path"),
        ];
        entries
            .extend(others.into_iter().filter(|other| other.0).map(|(_, key, name)| (key, name.to_owned())));
        entries.extend(self.annotations.legend());
        entries
    }

    /// Dark, so that it stands out from every call.
    fn colour_of_work(cause: Cause) -> plotters::style::RGBColor {
        if cause == Cause::Reduce { area_colour(7) } else { colour_of(cause) }
    }

    fn draw_inlay(canvas: &mut Canvas, plot: &Plot, &Inlay { row, start, end, kind }: &Inlay) {
        let band = |top: f64, bottom: f64| {
            let band = Rect::between(plot.at(start, row as f64 + top), plot.at(end, row as f64 + bottom));
            Rect { right: band.right.max(band.left + 0.3), ..band }
        };
        match kind {
            InlayKind::Step { number, activity } => {
                let bar = band(-BAR / 2.0, BAR / 2.0);
                canvas.block(bar, Self::colour_of(activity));
                if number > 1 && bar.width() > 1.5 {
                    canvas.block(Rect { right: bar.left + 0.6, ..bar }, PAPER);
                }
                // Above the plot there is room for the numbers of the first row's steps.
                let label = number.to_string();
                if row == 0 && Font::NOTE.width(&label) + 1.0 < bar.width() {
                    canvas.text_centred((bar.centre().0, plot.area.top - 3.0), &label, Font::NOTE);
                }
            }
            InlayKind::Work(cause) => canvas.block(band(-BAR / 5.0, BAR / 5.0), Self::colour_of_work(cause)),
            InlayKind::WithinRow => canvas.block(band(BAR / 2.0, BAR / 2.0 + 0.13), WITHIN_ROW),
        }
    }

    /// Writes it at the end of the bar of a rank that never finishes, if there is room.
    fn name_last_call(&self, canvas: &mut Canvas, bar: Rect, row: usize) {
        let Some((_, call)) = self.last_calls.iter().rfind(|last| last.0 == row) else { return };
        let label = format!("in {call}");
        let room = Rect { left: bar.right - Font::NOTE.width(&label) - 6.0, ..bar };
        if room.left > bar.left + 4.0 && bar.bottom - bar.top >= Font::NOTE.size {
            canvas.block(room, ALARM_SHADE);
            canvas.text_centred(room.centre(), &label, Font::NOTE);
        }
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
            self.name_last_call(canvas, bar, span.row);
        }
    }
}
