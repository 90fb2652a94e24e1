//! A user's mistake, with its place and a fix.

use std::{fmt, io};

/// Bad input: where it is, what is wrong, and what would mend it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    place: Option<String>,
    cause: String,
    fix: Option<String>,
}

impl InputError {
    /// An error with its cause alone.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { place: None, cause: cause.into(), fix: None }
    }

    /// `name` is no known `kind` of thing. The fix offers the nearest spelling, or else the choices.
    pub fn unknown(kind: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        const MOST_LISTED: usize = 24;
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let error = Self::new(format!("unknown {kind} `{}`", excerpt(name)));
        match nearest(name, known.iter().map(String::as_str)) {
            Some(spelling) => error.fix(format!("did you mean `{spelling}`?")),
            None if known.is_empty() => error,
            None if known.len() > MOST_LISTED => {
                error.fix(format!("use one of {}, ...", known[..MOST_LISTED].join(", ")))
            }
            None => error.fix(format!("use one of {}", known.join(", "))),
        }
    }

    /// `name` takes one value, and has been given another.
    pub fn twice(name: &str) -> Self {
        Self::new(format!("`{}` is given twice", excerpt(name))).fix("keep one of the two")
    }

    /// The system's refusal to read a file.
    pub fn unreadable(error: &io::Error) -> Self {
        Self::new(format!("cannot read the file: {error}")).fix("check the path")
    }

    /// Adds what would mend the input.
    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    /// Adds a place: a file, an option or a field. A place added later encloses the earlier ones.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        let outer = place.to_string();
        self.place = Some(match self.place {
            Some(inner) if inner.split(": ").next() == Some(&outer) => inner,
            Some(inner) => format!("{outer}: {inner}"),
            None => outer,
        });
        self
    }

    /// Adds a place in a file; lines count from 1.
    pub fn at_line(self, file: impl fmt::Display, line: usize) -> Self {
        self.at(format_args!("{file}:{line}"))
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.cause)?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}

impl std::error::Error for InputError {}

/// The error for a `field` whose value cannot be taken.
pub fn refuse<T>(field: &str, cause: impl Into<String>, fix: impl Into<String>) -> Result<T, InputError> {
    Err(InputError::new(cause).at(field).fix(fix))
}

/// The start of a user's text, on one line, to quote in a message.
pub fn excerpt(text: &str) -> String {
    text.chars().take(80).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Refuses a file whose format number is not among those up to `newest`.
pub fn check_format(format: u32, newest: u32) -> Result<(), InputError> {
    if (1..=newest).contains(&format) {
        return Ok(());
    }
    Err(InputError::new(format!("format {format} is not known to this version"))
        .fix(format!("update collsim; it reads format {newest}")))
}

/// The known name that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(80).flat_map(char::to_lowercase).collect();
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, candidate)| 3 * distance <= candidate.len().max(name.len()))
        // A missing letter is likelier than a wrong one.
        .min_by_key(|&(distance, candidate)| (distance, candidate.len() <= name.len()))
        .map(|(_, candidate)| candidate)
}
