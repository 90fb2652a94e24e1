//! The words and numbers of GOAL text. Nothing here allocates, but for an error.

use collsim_sim_core::InputError;

use crate::replay::lines::shown;

const IN_WORDS: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

/// A place in whole lines of text. It rests on a word, a sign or the end of a line, and never on a blank.
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    /// Whether a `/*` is still open.
    pub in_comment: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(lines: &'a [u8], in_comment: bool) -> Self {
        Self { rest: lines, in_comment }
    }

    /// Moves to the first word of a line. False if there is no line left.
    #[inline(always)]
    pub(super) fn begin_line(&mut self) -> bool {
        if self.in_comment {
            self.skip_comments();
        }
        self.advance(0);
        !self.rest.is_empty()
    }

    /// Moves past the end of the line, if it is there.
    #[inline(always)]
    pub(super) fn end_line(&mut self) -> bool {
        let ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..]) = self.rest else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Moves over `count` bytes and the blanks and comments after them.
    #[inline(always)]
    fn advance(&mut self, count: usize) {
        let mut rest = &self.rest[count..];
        while let [b' ' | b'\t', after @ ..] = rest {
            rest = after;
        }
        self.rest = rest;
        if let [b'/', ..] = rest {
            self.skip_comments();
        }
    }

    /// Stops at the end of the line at the latest.
    #[cold]
    fn skip_comments(&mut self) {
        let mut to_line_end = false;
        loop {
            (self.rest, self.in_comment, to_line_end) = match (self.rest, self.in_comment, to_line_end) {
                ([] | [b'\n' | b'\r', ..], ..) => return,
                ([b'*', b'/', rest @ ..], true, _) | ([b' ' | b'\t', rest @ ..], false, false) => {
                    (rest, false, false)
                }
                ([b'/', b'*', rest @ ..], false, false) => (rest, true, false),
                ([b'/', b'/', rest @ ..], false, false) => (rest, false, true),
                (_, false, false) => return,
                ([_, rest @ ..], ..) => (rest, self.in_comment, to_line_end),
            };
        }
    }

    /// Takes `text`, if it is next.
    #[inline(always)]
    pub(super) fn takes<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let is_next = self.rest.first_chunk() == Some(text);
        if is_next {
            self.advance(N);
        }
        is_next
    }

    /// Takes `word`, if it is next and is not the start of a longer one.
    #[inline(always)]
    pub(super) fn takes_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        self.rest.get(N).is_some_and(|&after| !IN_WORDS[usize::from(after)]) && self.takes(word)
    }

    /// The letters, digits and underscores that are next, which may be none.
    #[inline(always)]
    pub(super) fn word(&mut self) -> &'a [u8] {
        let length = self.rest.iter().position(|&byte| !IN_WORDS[usize::from(byte)]);
        let word = &self.rest[..length.unwrap_or(0)];
        self.advance(word.len());
        word
    }

    /// A number up to `most`. `what` names it in errors.
    #[inline(always)]
    pub(super) fn number(&mut self, what: &str, most: u64) -> Result<u64, InputError> {
        let (mut value, mut rest) = (0u64, self.rest);
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            (value, rest) = (value.saturating_mul(10).saturating_add(u64::from(digit - b'0')), after);
        }
        let digits = self.rest.len() - rest.len();
        if digits == 0 || value > most {
            return Err(self.expected(&format!("{what} from 0 to {most}")));
        }
        self.advance(digits);
        Ok(value)
    }

    /// The error of finding something else than `what` here.
    #[cold]
    pub(super) fn expected(&self, what: &str) -> InputError {
        match self.rest.split(u8::is_ascii_whitespace).next().unwrap_or_default() {
            [] => InputError::new(format!("expected {what}, but the line ends")),
            found => InputError::new(format!("expected {what}, not `{}`", shown(found))),
        }
    }
}
