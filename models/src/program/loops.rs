//! What the text of a script proves about its polling loops.

use std::{cmp::Ordering, collections::BTreeMap};

use crate::mpi::Loop;

/// The calls that say whether they have succeeded.
const POLLS: &[&str] = &["test", "testall", "testany", "iprobe", "barrier_try"];
/// The methods of a window that give an integer. Only the loop knows whether that is the one that it waits for.
const FETCHES: &[&str] = &["load", "read", "fetch_and_op", "compare_and_swap"];
/// The calls that change nothing of what a loop does next.
const NEUTRAL: &[&str] = &["compute", "flush", "flush_all", "flush_local", "flush_local_all"];

/// Loops that do the same until a poll succeeds. `POLL` and `FETCH` are such calls, `DONE` is a variable, and
/// `TEST` compares with one token. Neutral calls and the word `local` may stand anywhere.
const IDLE_SHAPES: &[&str] = &[
    "while FETCH TEST do end",
    "while true do if FETCH TEST then break end end",
    "while true do DONE = FETCH if DONE TEST then break end end",
    "repeat until FETCH TEST",
    "repeat DONE = FETCH until DONE TEST",
    "while not POLL do end",
    "while POLL == false do end",
    "while not DONE do DONE = POLL end",
    "while not DONE do DONE = POLL if not DONE then end end",
    "while true do if POLL then break end end",
    "while true do DONE = POLL if DONE then break end end",
    "repeat until POLL",
    "repeat DONE = POLL until DONE",
    "repeat DONE = POLL if not DONE then end until DONE",
];

/// What is known of the loop around the poll on one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    pub shape: Loop,
    exit: Option<Exit>,
}

/// How an idle loop decides by the integer that it has fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Exit {
    /// What it compares the integer with, unless that is a variable.
    bound: Option<i64>,
    order: Ordering,
    /// Whether the loop ends if the two are in that order, or else if they are not.
    ends_in_order: bool,
}

impl Site {
    pub(super) const UNKNOWN: Self = Self { shape: Loop::Unknown, exit: None };

    /// Whether the loop is known to end when it fetches `value`.
    pub(super) fn ends_with(self, value: i64) -> bool {
        let ends = |exit: Exit| Some((value.cmp(&exit.bound?) == exit.order) == exit.ends_in_order);
        self.exit.and_then(ends).unwrap_or(false)
    }

    /// Whether only a second fetch shows that the loop has gone on. That proves nothing if it may have begun anew.
    fn has_hidden_exit(self) -> bool {
        self.exit.is_some_and(|exit| exit.bound.is_none())
    }
}

/// A block that is open.
#[derive(Clone, Copy, Default)]
struct Block {
    /// Whether it is a loop or a function.
    recurs: bool,
    may_be_endless: bool,
    /// Whether its `do` is still to come.
    in_header: bool,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: u32,
}

/// The loops that are known, by the line of their poll.
pub(super) fn classify(source: &str) -> BTreeMap<u32, Site> {
    const FUNCTION: Block = Block { recurs: true, may_be_endless: true, in_header: false };
    let tokens = tokens(source);
    let jumps = tokens.iter().any(|token| token.text == "goto");
    let (mut lines, mut blocks) = (BTreeMap::new(), Vec::<Block>::new());
    // The end of the last idle loop, and what is known of it.
    let mut idle = (0, Site::UNKNOWN);
    for (at, token) in tokens.iter().enumerate() {
        let is_fetch = FETCHES.contains(&token.text) && at > 0 && matches!(tokens[at - 1].text, ":" | ".");
        match (token.text, blocks.last_mut()) {
            ("while" | "repeat", _) => {
                let may_begin_anew = || jumps || blocks.iter().any(|block| block.recurs);
                if let Some((len, site)) = IDLE_SHAPES.iter().find_map(|shape| fits(shape, &tokens[at..])) {
                    idle = (
                        at + len,
                        if site.has_hidden_exit() && may_begin_anew() { Site::UNKNOWN } else { site },
                    );
                }
                blocks.push(Block { in_header: token.text == "while", ..FUNCTION });
            }
            ("for", _) => blocks.push(Block { recurs: true, may_be_endless: false, in_header: true }),
            ("huge" | "maxinteger", Some(block)) if block.in_header => block.may_be_endless = true,
            ("do", Some(block)) if block.in_header => block.in_header = false,
            ("do" | "if", _) => blocks.push(Block::default()),
            ("function", _) => blocks.push(FUNCTION),
            ("end" | "until", _) => drop(blocks.pop()),
            (name, _) if POLLS.contains(&name) || is_fetch => {
                let ends_repeat = tokens[..at].iter().rev().take(8).any(|earlier| earlier.text == "until");
                let site = if at < idle.0 {
                    idle.1
                } else if jumps || ends_repeat || blocks.iter().any(|block| block.may_be_endless) {
                    Site::UNKNOWN
                } else {
                    Site { shape: Loop::Finite, exit: None }
                };
                let merge = |known: &mut Site| {
                    if *known != site || site.has_hidden_exit() {
                        *known = Site::UNKNOWN;
                    }
                };
                lines.entry(token.line).and_modify(merge).or_insert(site);
            }
            _ => {}
        }
    }
    lines
}

/// The number of tokens that have this shape, and the idle loop that they are.
fn fits(shape: &str, tokens: &[Token]) -> Option<(usize, Site)> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let (mut at, mut done, mut exit) = (0, None, None);
    for word in shape.split(' ') {
        while let Some(len) =
            call(NEUTRAL, tokens.get(at..)?).or(matches!(text(at), "local" | ";").then_some(1))
        {
            at += len;
        }
        at += match word {
            "POLL" => call(POLLS, &tokens[at..])?,
            "FETCH" => call(FETCHES, &tokens[at..])?,
            "TEST" => {
                let (order, holds_in_order) = comparison(text(at))?;
                let ends_in_order = holds_in_order != shape.starts_with("while FETCH");
                exit = Some(Exit { bound: text(at + 1).parse().ok(), order, ends_in_order });
                2
            }
            "DONE" if *done.get_or_insert(text(at)) != text(at) => return None,
            "DONE" if text(at + 1) == "," => 3,
            "DONE" => 1,
            _ => (text(at) == word).then_some(1)?,
        };
    }
    let condition_goes_on =
        matches!(text(at), "or" | "and") || text(at).starts_with(|sign| "=~<>.:[(+-*/%^&|".contains(sign));
    (!condition_goes_on).then_some((at, Site { shape: Loop::Idle, exit }))
}

/// The order that an operator asks about, and whether it is true of operands in that order.
fn comparison(operator: &str) -> Option<(Ordering, bool)> {
    Some(match operator {
        "==" => (Ordering::Equal, true),
        "~=" => (Ordering::Equal, false),
        "<" => (Ordering::Less, true),
        ">=" => (Ordering::Less, false),
        ">" => (Ordering::Greater, true),
        "<=" => (Ordering::Greater, false),
        _ => return None,
    })
}

/// The number of tokens in a call of one of these methods, if its arguments call nothing.
fn call(names: &[&str], tokens: &[Token]) -> Option<usize> {
    let [_, dot, name, open, rest @ ..] = tokens else { return None };
    if !matches!(dot.text, "." | ":") || !names.contains(&name.text) || open.text != "(" {
        return None;
    }
    let (mut depth, mut previous) = (1, "(");
    for (at, token) in rest.iter().enumerate() {
        match token.text {
            "(" if previous.ends_with(|last: char| is_word(last) || ")]".contains(last)) => return None,
            "(" => depth += 1,
            ")" if depth == 1 => return Some(at + 5),
            ")" => depth -= 1,
            _ => {}
        }
        previous = token.text;
    }
    None
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The words, strings and signs of a script that compiles.
fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest, mut line) = (Vec::new(), source, 1);
    while let Some(first) = rest.chars().next() {
        let is_comment = rest.starts_with("--") || first == '#' && rest.len() == source.len();
        let len = if is_comment {
            rest.get(2..).and_then(long_bracket).map(|len| len + 2).or_else(|| rest.find('\n'))
        } else if is_word(first) {
            rest.find(|letter| !is_word(letter))
        } else if first == '"' || first == '\'' {
            let mut escaped = false;
            let ends = |letter| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = letter == '\\';
                    letter == first
                }
            };
            rest[1..].find(ends).map(|len| len + 2)
        } else if ["==", "~=", "<=", ">="].iter().any(|sign| rest.starts_with(sign)) {
            Some(2)
        } else {
            long_bracket(rest).or(Some(first.len_utf8()))
        };
        let text;
        (text, rest) = rest.split_at(len.unwrap_or(rest.len()));
        if !is_comment && !first.is_whitespace() {
            tokens.push(Token { text, line });
        }
        line += text.matches('\n').count() as u32;
    }
    tokens
}

/// The length of the `[==[ ... ]==]` that `text` begins with.
fn long_bracket(text: &str) -> Option<usize> {
    let inner = text.strip_prefix('[')?;
    let level = inner.find(|letter| letter != '=').filter(|&level| inner[level..].starts_with('['))?;
    Some(text.find(&format!("]{}]", "=".repeat(level)))? + level + 2)
}
