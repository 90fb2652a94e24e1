//! Blanks out the comments of GOAL text before any word is read.

use memchr::{memchr, memchr2, memmem};

#[derive(Default)]
pub(super) struct Comments {
    /// Whether a `/*` of earlier lines is still open.
    is_open: bool,
}

impl Comments {
    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// Turns the comments of the next whole lines into blanks. Line ends stay.
    pub(super) fn blank_out(&mut self, mut lines: &mut [u8]) {
        if self.is_open {
            lines = self.blank_to_close(lines, 0);
        }
        while let Some(slash) = memchr(b'/', lines) {
            let rest = &mut lines[slash..];
            lines = match rest {
                [_, b'*', ..] => self.blank_to_close(rest, 2),
                [_, b'/', ..] => blank(rest, memchr2(b'\n', b'\r', rest)),
                _ => &mut rest[1..],
            };
        }
    }

    /// Blanks `text` up to and with the first `*/` after `skipped` bytes, and gives what follows.
    fn blank_to_close<'a>(&mut self, text: &'a mut [u8], skipped: usize) -> &'a mut [u8] {
        let end = memmem::find(&text[skipped..], b"*/").map(|close| skipped + close + 2);
        self.is_open = end.is_none();
        blank(text, end)
    }
}

/// Blanks `text` up to `end`, or else all of it, and gives what follows.
fn blank(text: &mut [u8], end: Option<usize>) -> &mut [u8] {
    let (comment, rest) = text.split_at_mut(end.unwrap_or(text.len()));
    for byte in comment {
        *byte = if matches!(*byte, b'\n' | b'\r') { *byte } else { b' ' };
    }
    rest
}
