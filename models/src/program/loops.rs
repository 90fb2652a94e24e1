//! What the text of a script proves about its polling loops.

use std::collections::BTreeMap;

use crate::mpi::Loop;

const POLLS: [&str; 6] = ["test", "testall", "testany", "iprobe", "barrier_try", "load"];

/// Loops that do the same until a poll succeeds. `POLL` is a poll, `LOAD` a load from a window, `DONE` a
/// variable and `ANY` one token. Calls of `compute` and the word `local` may stand anywhere.
const IDLE_SHAPES: [&str; 13] = [
    "while LOAD == ANY do end",
    "while LOAD ~= ANY do end",
    "while LOAD < ANY do end",
    "repeat until LOAD == ANY",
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

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: u32,
}

/// The loops that are known, by the line of their poll.
pub(super) fn classify(source: &str) -> BTreeMap<u32, Loop> {
    let tokens = tokens(source);
    let jumps = tokens.iter().any(|token| token.text == "goto");
    let mut lines = BTreeMap::new();
    // For each open block: whether it can run without end, and whether its `do` is still to come.
    let (mut blocks, mut idle_until) = (Vec::<(bool, bool)>::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        match (token.text, blocks.last_mut()) {
            ("while" | "repeat", _) => {
                blocks.push((true, token.text == "while"));
                let len = IDLE_SHAPES.iter().find_map(|shape| fits(shape, &tokens[at..]));
                idle_until = idle_until.max(at + len.unwrap_or(0));
            }
            ("for", _) => blocks.push((false, true)),
            ("huge" | "maxinteger", Some((endless, true))) => *endless = true,
            ("do", Some((_, header @ true))) => *header = false,
            ("do" | "if" | "function", _) => blocks.push((token.text == "function", false)),
            ("end" | "until", _) => drop(blocks.pop()),
            (name, _) if POLLS.contains(&name) => {
                let ends_repeat = tokens[..at].iter().rev().take(8).any(|earlier| earlier.text == "until");
                let shape = if at < idle_until {
                    Loop::Idle
                } else if jumps || ends_repeat || blocks.iter().any(|block| block.0) {
                    Loop::Unknown
                } else {
                    Loop::Finite
                };
                let known = lines.entry(token.line).or_insert(shape);
                *known = if *known == shape { shape } else { Loop::Unknown };
            }
            _ => {}
        }
    }
    lines
}

/// The number of tokens that have this shape.
fn fits(shape: &str, tokens: &[Token]) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let (mut at, mut done) = (0, None);
    for word in shape.split(' ') {
        while let Some(len) =
            call(&["compute"], tokens.get(at..)?).or(matches!(text(at), "local" | ";").then_some(1))
        {
            at += len;
        }
        at += match word {
            "POLL" => call(&POLLS, &tokens[at..])?,
            "LOAD" => call(&["load"], &tokens[at..])?,
            "DONE" if *done.get_or_insert(text(at)) != text(at) => return None,
            "DONE" if text(at + 1) == "," => 3,
            "DONE" | "ANY" => 1,
            _ => (text(at) == word).then_some(1)?,
        };
    }
    (!matches!(text(at), "or" | "and" | "==" | "~=" | "." | "[" | "(" | "<" | ">")).then_some(at)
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
        } else if rest.starts_with("==") || rest.starts_with("~=") {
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
