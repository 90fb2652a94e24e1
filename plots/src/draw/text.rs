//! Measures text, and makes it fit its space.

use std::sync::Once;

use plotters::style::{FontDesc, FontFamily, FontStyle, RGBColor, register_font};

use super::style::{INK, MUTED};

/// The fallbacks are for editors that ignore an embedded font; neither is wider by much.
pub(crate) const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

/// The regular and the bold face.
pub(crate) fn font_files() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Font {
    pub(crate) size: f64,
    pub(crate) bold: bool,
    pub(crate) colour: RGBColor,
}

impl Font {
    pub(crate) const TITLE: Self = Self { size: 7.5, bold: true, colour: INK };
    pub(crate) const LABEL: Self = Self { size: 7.0, bold: false, colour: INK };
    pub(crate) const STRONG: Self = Self { bold: true, ..Self::LABEL };
    pub(crate) const TICK: Self = Self { size: 6.5, ..Self::LABEL };
    pub(crate) const NOTE: Self = Self { size: 6.0, bold: false, colour: MUTED };

    pub(crate) fn coloured(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    /// The distance between lines.
    pub(crate) fn leading(self) -> f64 {
        self.size * 1.3
    }

    pub(crate) fn described(self, size: f64) -> FontDesc<'static> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            for (style, file) in [FontStyle::Normal, FontStyle::Bold].into_iter().zip(font_files()) {
                assert!(register_font(FAMILY, style, file).is_ok(), "the built-in font is valid");
            }
        });
        let style = if self.bold { FontStyle::Bold } else { FontStyle::Normal };
        FontDesc::new(FontFamily::Name(FAMILY), size, style)
    }

    pub(crate) fn width(self, text: &str) -> f64 {
        // plotters measures in whole units, at a size that means ascent plus descent: 1.164 em in DejaVu.
        let (thousandths, _) = self.described(1164.0).box_size(&printable(text)).unwrap_or_default();
        f64::from(thousandths) * self.size / 1000.0
    }

    pub(crate) fn widest<'a>(self, texts: impl IntoIterator<Item = &'a String>) -> f64 {
        texts.into_iter().map(|text| self.width(text)).fold(0.0, f64::max)
    }

    /// `text` within `width`. It loses its middle, since names that are alike tend to differ at an end.
    pub(crate) fn shorten(self, text: &str, width: f64) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let characters: Vec<char> = text.chars().collect();
        let keeping = |kept: usize| -> String {
            let (head, tail) = (&characters[..kept.div_ceil(2)], &characters[characters.len() - kept / 2..]);
            head.iter().chain(&['…']).chain(tail).collect()
        };
        let counts: Vec<usize> = (0..characters.len().min(400)).collect();
        keeping(counts.partition_point(|&kept| self.width(&keeping(kept)) <= width).saturating_sub(1))
    }

    /// `text` broken at spaces into at most `most` lines within `width`.
    pub(crate) fn wrap(self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            let last_allowed = lines.len() >= most;
            match lines.last_mut() {
                Some(line) if last_allowed || self.width(&format!("{line} {word}")) <= width => {
                    line.push(' ');
                    line.push_str(word);
                }
                _ => lines.push(word.to_owned()),
            }
        }
        lines.iter().map(|line| self.shorten(line, width)).collect()
    }
}

/// Without the characters that XML forbids or that would reorder the text around them.
pub(crate) fn printable(text: &str) -> String {
    let hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    text.chars().map(|c| if hidden(c) { ' ' } else { c }).collect()
}

/// The first `most` characters of `text`, and an ellipsis if it has more.
pub(crate) fn abridged(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// `text` as the content of an element or a quoted attribute, in SVG or HTML.
pub(crate) fn escape(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}
