//! A figure being laid out from the top down: title, legend, body, note.

use super::{Canvas, text::Font};
use crate::{Figure, Size};

pub(crate) struct Sheet {
    pub(crate) canvas: Canvas,
    /// Where the next part starts.
    pub(crate) cursor: f64,
    pub(crate) left: f64,
    pub(crate) right: f64,
    /// Where the body should end, if the figure's height is fixed.
    floor: Option<f64>,
}

impl Sheet {
    /// On paper a figure is as tall as its content, which fits a given height if it can. A slide has a fixed shape, so its content shrinks to fit.
    pub(crate) fn compose(size: Size, title: &str, note: &str, body: impl Fn(&mut Self)) -> Figure {
        Self::compose_magnified(size, 1.0, title, note, body)
    }

    /// For content that cannot stretch: on a slide it is up to `most` times as large as usual, if that fits.
    pub(crate) fn compose_magnified(
        size: Size,
        most: f64,
        title: &str,
        note: &str,
        body: impl Fn(&mut Self),
    ) -> Figure {
        let lay_out = |width, height| Self::lay_out(size, width, height, (title, note), &body);
        let canvas = if size == Size::Slide {
            let mut width = size.width() / 2.0 / most;
            loop {
                let height = width * 9.0 / 16.0;
                let canvas = lay_out(width, Some(height));
                if canvas.height <= height + 0.01 {
                    break Canvas { height, ..canvas };
                }
                width *= 1.125;
            }
        } else {
            let asked = if let Size::Exactly(_, height) = size { Some(f64::from(height)) } else { None };
            let canvas = lay_out(size.width(), asked);
            let height = asked.filter(|asked| canvas.height <= asked + 0.01).unwrap_or(canvas.height.ceil());
            Canvas { height, ..canvas }
        };
        Figure { canvas, title: title.to_owned(), size }
    }

    fn lay_out(
        size: Size,
        width: f64,
        height: Option<f64>,
        (title, note): (&str, &str),
        body: impl Fn(&mut Self),
    ) -> Canvas {
        let (margin, title_font) =
            if size == Size::Slide { (12.0, Font { size: 10.0, ..Font::TITLE }) } else { (2.0, Font::TITLE) };
        let note = Font::NOTE.wrap(note, width - 2.0 * margin, 5);
        let note_height = if note.is_empty() { 0.0 } else { 2.0 + note.len() as f64 * Font::NOTE.leading() };
        let mut sheet = Self {
            canvas: Canvas { width, height: 0.0, shapes: Vec::new() },
            cursor: margin,
            left: margin,
            right: width - margin,
            floor: height.map(|height| height - margin - note_height),
        };
        sheet.paragraph(&title_font.wrap(title, sheet.width(), 3), title_font);
        sheet.cursor += 2.0;
        body(&mut sheet);
        sheet.cursor += if note.is_empty() { 0.0 } else { 2.0 };
        sheet.paragraph(&note, Font::NOTE);
        Canvas { height: sheet.cursor + margin, ..sheet.canvas }
    }

    pub(crate) fn width(&self) -> f64 {
        self.right - self.left
    }

    /// The height that is left for the body, if the figure's height is fixed.
    pub(crate) fn room(&self) -> Option<f64> {
        self.floor.map(|floor| floor - self.cursor)
    }

    /// Runs `part` as if the figure ended `height` earlier.
    pub(crate) fn leaving(&mut self, height: f64, part: impl FnOnce(&mut Self)) {
        let floor = self.floor;
        self.floor = floor.map(|floor| floor - height);
        part(self);
        self.floor = floor;
    }

    pub(crate) fn paragraph(&mut self, lines: &[String], font: Font) {
        for line in lines {
            self.canvas.text_from((self.left, self.cursor + font.leading() / 2.0), line, font);
            self.cursor += font.leading();
        }
    }
}
