//! Lua's patterns (reference manual, section 6.4.1), matched within a number of steps.

use std::ops::Range;

const MOST_CAPTURES: usize = 32;
const DEEPEST: usize = 200;

/// Where a match may begin, and whether the pattern is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Anywhere,
    Here,
    Plain,
}

#[derive(Clone)]
pub(super) enum Capture {
    Open(usize),
    Text(Range<usize>),
    Position(usize),
}

pub(super) enum Trouble {
    Malformed(&'static str),
    OutOfSteps,
}

/// Where the rest of the pattern ends in the text, if it matches.
type Matched = Result<Option<usize>, Trouble>;

pub(super) struct Matcher<'a> {
    text: &'a [u8],
    pub captures: Vec<Capture>,
    pub steps_left: u64,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(text: &'a [u8], steps_left: u64) -> Self {
        Self { text, captures: Vec::new(), steps_left }
    }

    /// The first match that begins at `from` or later.
    pub(super) fn find(
        &mut self,
        pattern: &[u8],
        from: usize,
        mode: Mode,
    ) -> Result<Option<Range<usize>>, Trouble> {
        let last = if mode == Mode::Here { from.min(self.text.len()) } else { self.text.len() };
        for start in from..=last {
            let end =
                if mode == Mode::Plain { self.literal(start, pattern) } else { self.rest(start, pattern, 0) };
            if let Some(end) = end? {
                if self.captures.iter().any(|capture| matches!(capture, Capture::Open(_))) {
                    return Err(Trouble::Malformed("unfinished capture"));
                }
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    fn step(&mut self, steps: usize) -> Result<(), Trouble> {
        self.steps_left = self.steps_left.checked_sub(steps as u64).ok_or(Trouble::OutOfSteps)?;
        Ok(())
    }

    fn literal(&mut self, at: usize, wanted: &[u8]) -> Matched {
        let alike = self.text[at..].iter().zip(wanted).take_while(|(a, b)| a == b).count();
        self.step(alike + 1)?;
        Ok((alike == wanted.len()).then_some(at + alike))
    }

    fn rest(&mut self, mut at: usize, mut pattern: &[u8], depth: usize) -> Matched {
        if depth > DEEPEST {
            return Err(Trouble::Malformed("pattern too complex"));
        }
        loop {
            self.step(1)?;
            let (end, rest) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.text.len()).then_some(at)),
                [b'(', b')', rest @ ..] => return self.open(Capture::Position(at), at, rest, depth),
                [b'(', rest @ ..] => return self.open(Capture::Open(at), at, rest, depth),
                [b')', rest @ ..] => return self.close(at, rest, depth),
                [b'%', b'b', open, close, rest @ ..] => (self.balanced(at, *open, *close)?, rest),
                [b'%', b'b', ..] => {
                    return Err(Trouble::Malformed("malformed pattern (missing arguments to '%b')"));
                }
                [b'%', b'f', rest @ ..] => self.frontier(at, rest)?,
                [b'%', digit @ b'0'..=b'9', rest @ ..] => (self.repetition(at, *digit)?, rest),
                _ => match split_class(pattern)? {
                    (class, [times @ (b'*' | b'+' | b'-' | b'?'), rest @ ..]) => {
                        return self.repeated(at, class, *times, rest, depth);
                    }
                    (class, rest) => (self.is_at(at, class)?.then_some(at + 1), rest),
                },
            };
            let Some(end) = end else { return Ok(None) };
            (at, pattern) = (end, rest);
        }
    }

    fn is_at(&mut self, at: usize, class: &[u8]) -> Result<bool, Trouble> {
        self.step(class.len())?;
        Ok(self.text.get(at).is_some_and(|&byte| holds(class, byte)))
    }

    fn repeated(&mut self, at: usize, class: &[u8], times: u8, rest: &[u8], depth: usize) -> Matched {
        let mut stop = at;
        if times == b'-' {
            loop {
                let end = self.rest(stop, rest, depth + 1)?;
                if end.is_some() || !self.is_at(stop, class)? {
                    return Ok(end);
                }
                stop += 1;
            }
        }
        while (times != b'?' || stop == at) && self.is_at(stop, class)? {
            stop += 1;
        }
        for from in (at + usize::from(times == b'+')..=stop).rev() {
            if let Some(end) = self.rest(from, rest, depth + 1)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn open(&mut self, capture: Capture, at: usize, rest: &[u8], depth: usize) -> Matched {
        if self.captures.len() == MOST_CAPTURES {
            return Err(Trouble::Malformed("too many captures"));
        }
        self.captures.push(capture);
        let end = self.rest(at, rest, depth + 1)?;
        if end.is_none() {
            self.captures.pop();
        }
        Ok(end)
    }

    fn close(&mut self, at: usize, rest: &[u8], depth: usize) -> Matched {
        let innermost = self.captures.iter().enumerate().rev().find_map(|(index, capture)| match capture {
            Capture::Open(start) => Some((index, *start)),
            _ => None,
        });
        let (index, start) = innermost.ok_or(Trouble::Malformed("invalid pattern capture"))?;
        self.captures[index] = Capture::Text(start..at);
        let end = self.rest(at, rest, depth + 1)?;
        if end.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(end)
    }

    fn balanced(&mut self, at: usize, open: u8, close: u8) -> Matched {
        if self.text.get(at) != Some(&open) {
            return Ok(None);
        }
        let mut unclosed = 1usize;
        for (place, &byte) in self.text.iter().enumerate().skip(at + 1) {
            self.step(1)?;
            unclosed = if byte == close { unclosed - 1 } else { unclosed + usize::from(byte == open) };
            if unclosed == 0 {
                return Ok(Some(place + 1));
            }
        }
        Ok(None)
    }

    fn frontier<'p>(&mut self, at: usize, pattern: &'p [u8]) -> Result<(Option<usize>, &'p [u8]), Trouble> {
        if pattern.first() != Some(&b'[') {
            return Err(Trouble::Malformed("missing '[' after '%f' in pattern"));
        }
        let (set, rest) = split_class(pattern)?;
        self.step(set.len())?;
        let is_in = |place: usize| holds(set, self.text.get(place).copied().unwrap_or(0));
        Ok(((!is_in(at.wrapping_sub(1)) && is_in(at)).then_some(at), rest))
    }

    fn repetition(&mut self, at: usize, digit: u8) -> Matched {
        match self.captures.get(usize::from(digit.wrapping_sub(b'1'))).cloned() {
            Some(Capture::Text(earlier)) => self.literal(at, &self.text[earlier]),
            Some(Capture::Position(_)) => Ok(None),
            _ => Err(Trouble::Malformed("invalid capture index in pattern")),
        }
    }
}

/// The character class that a pattern begins with, and what follows it.
fn split_class(pattern: &[u8]) -> Result<(&[u8], &[u8]), Trouble> {
    let len = match pattern {
        [b'%'] => return Err(Trouble::Malformed("malformed pattern (ends with '%')")),
        [b'%', ..] => 2,
        [b'[', ..] => {
            let first = 1 + usize::from(pattern.get(1) == Some(&b'^'));
            let mut at = first;
            loop {
                match pattern.get(at) {
                    None => return Err(Trouble::Malformed("malformed pattern (missing ']')")),
                    Some(b']') if at > first => break at + 1,
                    Some(b'%') => at += 2,
                    Some(_) => at += 1,
                }
            }
        }
        _ => 1,
    };
    Ok(pattern.split_at(len))
}

fn holds(class: &[u8], byte: u8) -> bool {
    match class {
        [b'.'] => true,
        [b'%', letter] => escape_holds(*letter, byte),
        [b'[', b'^', set @ .., b']'] => !set_holds(set, byte),
        [b'[', set @ .., b']'] => set_holds(set, byte),
        _ => class == [byte],
    }
}

fn set_holds(mut set: &[u8], byte: u8) -> bool {
    loop {
        let (found, rest) = match set {
            [] => return false,
            [b'%', letter, rest @ ..] => (escape_holds(*letter, byte), rest),
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [single, rest @ ..] => (*single == byte, rest),
        };
        if found {
            return true;
        }
        set = rest;
    }
}

fn escape_holds(letter: u8, byte: u8) -> bool {
    let is_member = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        _ => return letter == byte,
    };
    is_member == letter.is_ascii_lowercase()
}
