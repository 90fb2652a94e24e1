//! Splits GOAL text into words and numbers. Nothing here allocates, but for an error.

use collsim_sim_core::InputError;

use crate::lines::shown;

/// The bytes that a cursor can always see. A short word, a blank and one more fit, so that they need one check
/// of the bounds between them.
const AHEAD: usize = 16;
/// The most bytes of a short word or number.
const SHORT: usize = size_of::<u64>();

const IN_WORDS: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

/// Letters, digits and underscores.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub text: &'a [u8],
    /// Its bytes as one number, if they fit.
    pub packed: Option<u64>,
}

/// A place in whole lines without comments. It rests on a word, a sign or the end of a line, and never on a blank.
///
/// What is not inlined takes it by value, which lets it stay in registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// With the padding.
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// Pads `lines`, and begins at their first word.
    pub(super) fn new(lines: &'a mut Vec<u8>) -> Self {
        lines.extend([0; AHEAD]);
        Self { rest: after_blanks(lines) }
    }

    #[inline(always)]
    fn ahead(self) -> &'a [u8; AHEAD] {
        self.rest.first_chunk().expect("nothing moves into the padding")
    }

    #[inline(always)]
    pub(super) fn is_at_end(self) -> bool {
        self.rest.len() == AHEAD
    }

    #[inline(always)]
    pub(super) fn is_at_line_end(self) -> bool {
        matches!(self.ahead(), [b'\n' | b'\r', ..])
    }

    #[inline(always)]
    pub(super) fn is_at_word(self) -> bool {
        is_in_words(self.ahead()[0])
    }

    /// Moves over `count` bytes, which leave two of those ahead, and over the blanks after them.
    #[inline(always)]
    fn advance(&mut self, count: usize) {
        let ahead = self.ahead();
        self.rest = if ahead[count] > b' ' || ahead[count] == b'\n' {
            &self.rest[count..]
        } else if ahead[count] == b' ' && ahead[count + 1] > b' ' {
            &self.rest[count + 1..]
        } else {
            after_blanks(&self.rest[count..])
        };
    }

    /// Moves to the next line, if this one ends here.
    #[inline(always)]
    pub(super) fn end_line(&mut self) -> bool {
        self.takes(b"\n") || self.takes(b"\r\n") || self.takes(b"\r")
    }

    /// Takes `text`, if it is next.
    #[inline(always)]
    pub(super) fn takes<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let is_next = self.ahead().starts_with(text);
        if is_next {
            self.advance(N);
        }
        is_next
    }

    /// Takes `word`, if it is next and is not the start of a longer one.
    #[inline(always)]
    pub(super) fn takes_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let after = self.ahead()[N];
        self.ahead().starts_with(word) && (after == b' ' || !is_in_words(after)) && self.takes(word)
    }

    /// The word that is next, which may be empty.
    #[inline(always)]
    pub(super) fn word(&mut self) -> Word<'a> {
        let ahead = self.ahead();
        let mut packed = 0;
        for (length, &byte) in ahead[..=SHORT].iter().enumerate() {
            if !is_in_words(byte) {
                self.advance(length);
                return Word { text: &ahead[..length], packed: Some(packed) };
            }
            packed = packed << 8 | u64::from(byte);
        }
        let (text, rest) =
            self.rest.split_at(self.rest.iter().take_while(|&&byte| is_in_words(byte)).count());
        self.rest = after_blanks(rest);
        Word { text, packed: None }
    }

    /// A number up to `most`. `what` names it in errors.
    #[inline(always)]
    pub(super) fn number(&mut self, what: &str, most: u64) -> Result<u64, InputError> {
        match leading_number(&self.ahead()[..=SHORT]) {
            Some((value, digits @ 1..)) if value <= most => {
                self.advance(digits);
                Ok(value)
            }
            _ => {
                let (value, rest) = self.long_number(most).ok_or_else(|| self.expected_number(what, most))?;
                self.rest = rest;
                Ok(value)
            }
        }
    }

    #[cold]
    fn long_number(self, most: u64) -> Option<(u64, &'a [u8])> {
        let (value, digits) = leading_number(self.rest)?;
        (digits > 0 && value <= most).then(|| (value, after_blanks(&self.rest[digits..])))
    }

    #[cold]
    fn expected_number(self, what: &str, most: u64) -> InputError {
        self.expected(&format!("{what} from 0 to {most}"))
    }

    /// The error of finding something else than `what` here.
    #[cold]
    pub(super) fn expected(self, what: &str) -> InputError {
        match self.rest.split(u8::is_ascii_whitespace).next().unwrap_or_default() {
            [] => InputError::new(format!("expected {what}, but the line ends")),
            found => InputError::new(format!("expected {what}, not `{}`", shown(found))),
        }
    }
}

#[inline(always)]
fn is_in_words(byte: u8) -> bool {
    IN_WORDS[usize::from(byte)]
}

fn after_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

/// The value and the count of the digits that `text` begins with. `None` if they overflow or do not end in it.
#[inline(always)]
fn leading_number(text: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0_u64;
    for (digits, byte) in text.iter().enumerate() {
        let digit @ 0..=9 = byte.wrapping_sub(b'0') else { return Some((value, digits)) };
        value = value.checked_mul(10)?.checked_add(digit.into())?;
    }
    None
}
