//! Draws which ranks wait for which in a hang. Boxes stand in a column and arrows run in lanes beside it, so nothing is
//! ever covered.

use crate::{
    Figure, Size,
    draw::{
        Canvas, Key, Rect, Sheet,
        style::{ALARM, ALARM_SHADE, INK, MUTED, Pen, SHADE},
        text::Font,
    },
};

const MOST_BOXES: usize = 16;
const PADDING: f64 = 3.5;
const GAP: f64 = 12.0;
const HEAD: f64 = 4.0;
const ALL: Pen = Pen::solid(INK, 0.7);

/// Ranks that are in the same state.
#[derive(Clone, Debug)]
pub(crate) struct Waiter {
    pub(crate) name: String,
    pub(crate) state: String,
    /// What they wait for, in words.
    pub(crate) need: String,
    pub(crate) is_cause: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wait {
    pub(crate) from: usize,
    pub(crate) to: usize,
    /// Whether any one of the waiter's arrows would release it.
    pub(crate) any: bool,
}

pub(crate) struct WaitGraph {
    pub(crate) waiters: Vec<Waiter>,
    pub(crate) waits: Vec<Wait>,
}

impl WaitGraph {
    pub(crate) fn draw(&self, size: Size) -> Figure {
        let order = self.order();
        let row_of = |waiter: usize| order.iter().position(|&shown| shown == waiter);
        let waits: Vec<Wait> = (self.waits.iter())
            .filter_map(|wait| Some(Wait { from: row_of(wait.from)?, to: row_of(wait.to)?, any: wait.any }))
            .collect();
        let note = match self.waiters.len() - order.len() {
            0 => String::new(),
            rest => format!("{rest} more groups of ranks are not shown."),
        };
        let mut legend = vec![(Key::Arrow(ALL), "waits for".to_owned())];
        if waits.iter().any(|wait| wait.any) {
            legend.push((Key::Arrow(ALL.dashed()), "waits for any of".into()));
        }
        if self.waiters.iter().any(|waiter| waiter.is_cause) {
            legend.push((Key::Area(ALARM_SHADE), "root cause (bold frame)".into()));
        }
        Sheet::compose_magnified(size, 1.8, "Who waits for whom", &note, |sheet| {
            sheet.legend(&legend);
            sheet.cursor += 3.0;
            let needed = |&index: &usize| {
                let waiter: &Waiter = &self.waiters[index];
                let lines = Font::TICK.width(&waiter.state).max(Font::NOTE.width(&waiter.need));
                Font::STRONG.width(&waiter.name).max(lines) + 2.0 * PADDING + 1.0
            };
            let width = order.iter().map(needed).fold(90.0, f64::max).min(0.68 * sheet.width());
            let boxes: Vec<Rect> =
                order.iter().map(|&index| draw_box(sheet, &self.waiters[index], width)).collect();
            sheet.cursor -= if boxes.is_empty() { 0.0 } else { GAP - 3.0 };
            let side = (sheet.width() - width) / 2.0;
            draw_waits(&mut sheet.canvas, &boxes, &waits, side);
        })
    }

    /// The waiters to show, from the causes back along the waits, so that most arrows point at the box above.
    fn order(&self) -> Vec<usize> {
        let (causes, others): (Vec<usize>, Vec<usize>) =
            (0..self.waiters.len()).partition(|&i| self.waiters[i].is_cause);
        let shown = self.nearest_to(causes, others);
        let mut pending: Vec<usize> = shown.iter().copied().rev().collect();
        let mut order = Vec::new();
        while let Some(next) = pending.pop() {
            if shown.contains(&next) && !order.contains(&next) {
                order.push(next);
                let mut behind: Vec<usize> =
                    self.waits.iter().filter(|wait| wait.to == next).map(|wait| wait.from).collect();
                behind.sort_by_key(|&waiter| (self.waiters[waiter].is_cause, std::cmp::Reverse(waiter)));
                pending.extend(behind);
            }
        }
        order
    }

    /// As many waiters as may be shown: the causes, then those that are the fewest waits away from them.
    fn nearest_to(&self, mut causes: Vec<usize>, others: Vec<usize>) -> Vec<usize> {
        // Of many causes some are left out, so that their effects show too.
        let more_causes = causes.split_off(causes.len().min(MOST_BOXES * 2 / 3));
        let mut shown = causes;
        while shown.len() < MOST_BOXES {
            let behind =
                |&to: &usize| self.waits.iter().filter(move |wait| wait.to == to).map(|wait| wait.from);
            let rest = more_causes.iter().chain(&others).copied();
            let Some(next) = shown.iter().flat_map(behind).chain(rest).find(|next| !shown.contains(next))
            else {
                break;
            };
            shown.push(next);
        }
        shown
    }
}

fn draw_box(sheet: &mut Sheet, waiter: &Waiter, width: f64) -> Rect {
    let inner = width - 2.0 * PADDING;
    let wrapped =
        |text: &str, font: Font, most| font.wrap(text, inner, most).into_iter().map(move |line| (line, font));
    let state: Vec<_> =
        wrapped(&waiter.state, Font::TICK, 3).chain(wrapped(&waiter.need, Font::NOTE, 2)).collect();
    let height = 2.0 * PADDING + Font::STRONG.leading() + state.len() as f64 * Font::TICK.leading() - 1.0;
    let rect = Rect::sized((sheet.left + (sheet.width() - width) / 2.0, sheet.cursor), width, height);
    let (fill, pen) =
        if waiter.is_cause { (ALARM_SHADE, Pen::solid(ALARM, 1.3)) } else { (SHADE, Pen::solid(MUTED, 0.4)) };
    sheet.canvas.block(rect, fill);
    sheet.canvas.outline(rect.corners(), pen);
    let (x, y) = (rect.centre().0, rect.top + PADDING + Font::STRONG.size / 2.0);
    sheet.canvas.text_centred((x, y), &Font::STRONG.shorten(&waiter.name, inner), Font::STRONG);
    for (index, (line, font)) in state.iter().enumerate() {
        sheet.canvas.text_centred((x, y + (index + 1) as f64 * Font::TICK.leading()), line, *font);
    }
    sheet.cursor = rect.bottom + GAP;
    rect
}

/// Arrows that go up run on the left and the others on the right. Those to one box share a lane.
fn draw_waits(canvas: &mut Canvas, boxes: &[Rect], waits: &[Wait], side: f64) {
    let pen = |wait: &Wait| if wait.any { ALL.dashed() } else { ALL };
    let (near, far): (Vec<Wait>, Vec<Wait>) = waits.iter().partition(|wait| wait.from.abs_diff(wait.to) == 1);
    for wait in &near {
        let (from, to) = (boxes[wait.from], boxes[wait.to]);
        let mutual = near.iter().any(|other| (other.from, other.to) == (wait.to, wait.from));
        let (shift, start, end) = if wait.to < wait.from {
            (-8.0, from.top, to.bottom + 0.5)
        } else {
            (8.0, from.bottom, to.top - 0.5)
        };
        let x = from.centre().0 + if mutual { shift } else { 0.0 };
        canvas.arrow([(x, start), (x, end)], pen(wait), HEAD);
    }
    for upwards in [true, false] {
        let mut waits: Vec<&Wait> = far.iter().filter(|wait| (wait.to < wait.from) == upwards).collect();
        waits.sort_by_key(|wait| std::cmp::Reverse(wait.from.abs_diff(wait.to)));
        let mut lanes: Vec<usize> = Vec::new();
        for wait in &waits {
            if !lanes.contains(&wait.to) {
                lanes.push(wait.to);
            }
        }
        lanes.reverse();
        let pitch = ((side - 9.0) / lanes.len() as f64).min(7.0);
        for wait in waits {
            let (from, to) = (boxes[wait.from], boxes[wait.to]);
            let reach = 9.0 + pitch * lanes.iter().position(|&lane| lane == wait.to).unwrap_or(0) as f64;
            // Arrows leave on the side of a box's middle that faces their target, and arrive on the other.
            let (edge, x, offset) = if upwards {
                (from.left, from.left - reach, -3.5)
            } else {
                (from.right, from.right + reach, 3.5)
            };
            let (start, end) = (from.centre().1 + offset, to.centre().1 - offset);
            canvas.arrow([(edge, start), (x, start), (x, end), (edge, end)], pen(wait), HEAD);
        }
    }
}
