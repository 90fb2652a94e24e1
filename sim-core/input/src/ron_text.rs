//! Reads and writes RON, and places its errors.

use std::path::Path;

use collsim_sim_core::{InputError, excerpt};
use ron::{Error, Options, error::SpannedError, extensions::Extensions};
use serde::{Serialize, de::DeserializeOwned};

use super::{read_text, respell};

const DEEPEST: usize = 64;
/// Each respelt value costs a pass over the text, so a long text must be exact.
const MOST_PARSED_AGAIN: usize = 1 << 22;

fn options() -> Options {
    Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
        .with_recursion_limit(DEEPEST)
}

/// Why and where the parser stopped.
struct Stop {
    error: SpannedError,
    field: String,
    /// The length of the text after it.
    left: usize,
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Box<Stop>> {
    let stop = |error, field, left| Box::new(Stop { error, field, left });
    let mut reader = ron::Deserializer::from_str_with_options(text, &options())
        .map_err(|error| stop(error, String::new(), text.len()))?;
    let (error, field) = match serde_path_to_error::deserialize(&mut reader) {
        Ok(value) => match reader.end() {
            Ok(()) => return Ok(value),
            Err(error) => (error, String::new()),
        },
        Err(error) => {
            let field = error.path().to_string().trim_end_matches(['.', '?']).to_owned();
            (error.into_inner(), field)
        }
    };
    Err(stop(reader.span_error(error), field, reader.remainder().len()))
}

/// Goes on for as long as another spelling takes the parser further.
fn parse_as_typed<T: DeserializeOwned>(text: &str) -> Result<T, Box<Stop>> {
    let mut text = respell::tidied(text);
    let mut stop = match parse(&text) {
        Ok(value) => return Ok(value),
        Err(stop) => stop,
    };
    for _ in 0..MOST_PARSED_AGAIN / text.len() {
        let left = stop.left;
        for respelt in respell::respellings(&text, text.len() - left) {
            match parse(&respelt) {
                Ok(value) => return Ok(value),
                Err(later) if later.left < stop.left => (text, stop) = (respelt, later),
                Err(_) => {}
            }
        }
        if stop.left == left {
            break;
        }
    }
    Err(stop)
}

/// A value written in RON, such as that of an option. `origin` names it in errors.
///
/// Quotes may be left off a value or put around it where that leaves no doubt, as in `size: 4 KiB`.
pub fn from_ron<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T, InputError> {
    if text.trim().is_empty() {
        return Err(InputError::new("it is empty").at(origin).fix("write a value such as (name: value)"));
    }
    parse(text).or_else(|_| parse_as_typed(text)).map_err(|stop| {
        let error = describe(&stop.error.code);
        let error = if stop.field.is_empty() { error } else { error.at(&stop.field) };
        if text.contains('\n') { error.at_line(origin, stop.error.span.end.line) } else { error.at(origin) }
    })
}

/// The value in a RON file.
pub fn from_ron_file<T: DeserializeOwned>(path: &Path) -> Result<T, InputError> {
    from_ron(&(read_text(path)? + "\n"), &path.display().to_string())
}

/// One line of RON that [`from_ron`] reads back.
pub fn to_ron(value: &impl Serialize) -> String {
    let one_line = ron::ser::PrettyConfig::new().depth_limit(0);
    options().to_string_pretty(value, one_line).expect("settings are plain data")
}

fn describe(error: &Error) -> InputError {
    match error {
        Error::NoSuchStructField { expected, found, .. } => InputError::unknown("field", found, *expected),
        Error::NoSuchEnumVariant { expected, found, .. } => InputError::unknown("name", found, *expected),
        Error::MissingStructField { field, .. } => {
            InputError::new(format!("the field `{field}` is missing")).fix(format!("add `{field}: ...`"))
        }
        Error::SuggestRawIdentifier(word) => {
            InputError::new(format!("`{}` stands where a name should", excerpt(word)))
                .fix("write numbers like 1024.5, and put a list such as \"0-3,7\" in quotes")
        }
        Error::ExceededRecursionLimit => InputError::new("it is nested too deeply"),
        other => syntax_fix(other).into_iter().fold(InputError::new(other.to_string()), InputError::fix),
    }
}

fn syntax_fix(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::ExpectedString | Error::InvalidValueForType { .. } => "put text in straight double quotes",
        Error::ExpectedComma => "end each value with a comma, and put one that has a unit in quotes",
        Error::ExpectedMapColon => "write each field as `name: value`",
        Error::ExpectedInteger | Error::InvalidIntegerDigit { .. } => "write a whole number in digits",
        Error::InvalidEscape(_) => "write a path with / between its folders",
        Error::ExpectedDifferentStructName { .. } | Error::ExpectedNamedStructLike(_) => {
            "put the fields between ( and ), and begin a comment or a title with //"
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use collsim_sim_core::{Bytes, RangeSet, Time};
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    enum Shape {
        Star,
        Tree { at: Option<Time> },
        File(String),
    }

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Job {
        name: String,
        ranks: u32,
        size: Bytes,
        slow: RangeSet,
        shapes: Vec<Shape>,
        params: BTreeMap<String, String>,
    }

    fn read(text: &str) -> Result<Job, String> {
        from_ron(text, "f").map_err(|error| error.to_string())
    }

    #[test]
    fn quotes_may_be_left_off_or_added() {
        let exact = r#"(name: "mpich:ring", ranks: 4, size: "4KiB", slow: "0-3", params: {"n": "3"},
            shapes: [Star, Tree(at: "10us"), Tree(at: "1ms"), Tree(), File("a/b.txt")])"#;
        let typed = "# mine\n(name: mpich:ring, ranks: \"4\", size:\u{a0}4 KiB // each\n, slow: 0-3, params: {\"n\": 3},
            shapes: [\"Star\", Tree(at: 10 µs), \"Tree(at: \\\"1ms\\\")\", Tree, \"a/b.txt\"])";
        assert_eq!(read(typed), Ok(read(exact).unwrap()));
    }

    #[test]
    fn what_is_in_doubt_is_refused_with_its_line_and_a_fix() {
        for (field, expected) in [
            ("size: 1,024", "write numbers like 1024.5"),
            ("slow: 0-3,7", "in quotes"),
            ("size: 4 parsecs", "unknown unit of size `parsecs`"),
            ("name: a ranks: 4", "double quotes"),
            ("name: “a”", "straight double quotes"),
            ("ranks: \"4, size: 8\"", "whole number"),
            ("ranks = 4", "`name: value`"),
            ("shapes: [\"star\"]", "did you mean `Star`"),
            ("name: \"C:\\Users\"", "with /"),
        ] {
            let error = read(&format!("(\n{field})")).unwrap_err();
            assert!(error.starts_with("f:2: ") && error.contains(expected), "{field}: {error}");
        }
    }
}
