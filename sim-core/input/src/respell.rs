//! Rewrites values that people type loosely into strict RON. Where the parser stops, the value there is tried with and
//! without quotes.

use std::ops::Range;

/// The texts that the writer may have meant, given that the parser stopped at `stop`. Lines keep their numbers.
pub(super) fn respellings(text: &str, stop: usize) -> Vec<String> {
    let Some(place) = value_at(text, stop) else { return Vec::new() };
    let with = |value: String| [&text[..place.start], &value, &text[place.end..]].concat();
    spellings(&text[place.clone()]).into_iter().map(with).collect()
}

/// With plain spaces, and `//` before the lines that `#` makes comments in other formats.
pub(super) fn tidied(text: &str) -> String {
    let is_remark =
        |line: &str| line.trim_start().strip_prefix('#').is_some_and(|rest| !rest.starts_with('!'));
    let lines = text.split_inclusive('\n').flat_map(|line| [if is_remark(line) { "//" } else { "" }, line]);
    lines.collect::<String>().replace('\u{a0}', " ")
}

/// Where the string, or the text up to the next punctuation, stands that `stop` is in or next to.
fn value_at(text: &str, stop: usize) -> Option<Range<usize>> {
    let after_mark = text[..stop].rfind([':', ',', '[', '('])? + 1;
    let rest = text[after_mark..].trim_start();
    let line = rest.lines().next()?;
    let length = match line.strip_prefix('"') {
        Some(inner) => {
            let mut escaped = false;
            let closes = |c| {
                let closes = c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
                closes
            };
            inner.find(closes)? + 2
        }
        None => line.split([',', ')', ']', '}']).next()?.split("//").next()?.trim_end().len(),
    };
    let start = text.len() - rest.len();
    (length > 0 && text[stop.min(start + length)..stop].trim().is_empty()).then_some(start..start + length)
}

fn spellings(value: &str) -> Vec<String> {
    let Some(inner) = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        let is_one_value =
            !value.contains(['"', '\'', '“', '”', '(', '[', '{', '\\', '#']) && !value.contains(": ");
        return if is_one_value { vec![format!("\"{value}\""), format!("{value}()")] } else { Vec::new() };
    };
    match inner {
        _ if inner.ends_with(')') => vec![inner.replace("\\\"", "\"")],
        _ if inner.parse::<f64>().is_ok() => vec![inner.to_owned()],
        _ if inner.contains(['.', '/']) => vec![format!("File({value})")],
        _ if inner.starts_with(char::is_alphabetic) && inner.chars().all(char::is_alphanumeric) => {
            vec![inner.to_owned(), format!("{inner}()")]
        }
        _ => Vec::new(),
    }
}
