//! The legend has rows of its own above the data, so it never covers any.

use plotters::style::RGBColor;

use super::{
    Canvas, Rect, Sheet, Spot,
    marker::Marker,
    style::{Pen, ink_on},
    text::Font,
};

const MOST_ENTRIES: usize = 40;
const KEY_WIDTH: f64 = 17.0;
const KEY_GAP: f64 = 3.0;
const COLUMN_GAP: f64 = 9.0;
const FONT: Font = Font::TICK;

/// The sample that stands before a name.
#[derive(Clone, Debug)]
pub(crate) enum Key {
    Line(Pen, Option<Marker>),
    Marker(Marker),
    Arrow(Pen),
    Area(RGBColor),
    Lettered(RGBColor, String),
    Hatched(RGBColor, Pen),
}

impl Key {
    fn width(&self) -> f64 {
        if matches!(self, Self::Line(..) | Self::Arrow(_)) { KEY_WIDTH } else { 10.0 }
    }

    fn draw(&self, canvas: &mut Canvas, (x, y): Spot) {
        let ends = [(x - KEY_WIDTH / 2.0, y), (x + KEY_WIDTH / 2.0, y)];
        let swatch = Rect::around((x, y), 10.0, 7.0);
        match self {
            Self::Line(pen, marker) => {
                canvas.line(ends, *pen);
                marker.iter().for_each(|marker| marker.draw(canvas, (x, y)));
            }
            Self::Marker(marker) => marker.draw(canvas, (x, y)),
            Self::Arrow(pen) => canvas.arrow(ends, *pen, 3.5),
            Self::Area(colour) => canvas.block(swatch, *colour),
            Self::Lettered(colour, letter) => {
                canvas.block(swatch, *colour);
                canvas.text_centred((x, y), letter, Font::NOTE.coloured(ink_on(*colour)));
            }
            Self::Hatched(ground, pen) => {
                canvas.block(swatch, *ground);
                canvas.hatch(swatch, *pen);
            }
        }
    }
}

impl Sheet {
    /// The `signs` follow the `series` if all fit in one row, and have rows of their own if not.
    pub(crate) fn legend_with_signs(&mut self, series: &[(Key, String)], signs: &[(Key, String)]) {
        let all = [series, signs].concat();
        let width = |(_, name): &(Key, String)| KEY_WIDTH + KEY_GAP + FONT.width(name) + COLUMN_GAP;
        if all.iter().map(width).sum::<f64>() <= self.width() {
            return self.legend(&all);
        }
        self.legend(series);
        self.cursor -= if series.is_empty() || signs.is_empty() { 0.0 } else { 2.0 };
        self.legend(signs);
    }

    /// Sets the entries in as many aligned columns as fit.
    pub(crate) fn legend(&mut self, entries: &[(Key, String)]) {
        let (shown, left_out) = entries.split_at(entries.len().min(MOST_ENTRIES));
        if shown.is_empty() {
            return;
        }
        let key_width = shown.iter().map(|(key, _)| key.width()).fold(0.0, f64::max);
        let indent = key_width + KEY_GAP;
        let widths: Vec<f64> = shown.iter().map(|(_, name)| indent + FONT.width(name) + COLUMN_GAP).collect();
        let column_widths = |columns: usize| -> Vec<f64> {
            let widest = |column| widths.iter().skip(column).step_by(columns).copied().fold(0.0, f64::max);
            (0..columns).map(widest).collect()
        };
        let fits = |columns: &Vec<f64>| columns.iter().sum::<f64>() <= self.width() + COLUMN_GAP;
        let columns = (2..=shown.len()).rev().map(column_widths).find(fits).unwrap_or_else(|| vec![0.0]);
        for row in shown.chunks(columns.len()) {
            let (mut x, mut lines_used) = (self.left, 1);
            let y = self.cursor + FONT.leading() / 2.0;
            for ((key, name), width) in row.iter().zip(&columns) {
                key.draw(&mut self.canvas, (x + key_width / 2.0, y));
                let lines = FONT.wrap(name, self.right - x - indent + 0.01, 2);
                for (index, line) in lines.iter().enumerate() {
                    self.canvas.text_from((x + indent, y + index as f64 * FONT.leading()), line, FONT);
                }
                lines_used = lines_used.max(lines.len());
                x += width;
            }
            self.cursor += lines_used as f64 * FONT.leading() + 0.6;
        }
        if !left_out.is_empty() {
            self.paragraph(&[format!("and {} more", left_out.len())], Font::NOTE);
        }
        self.cursor += 2.0;
    }
}
