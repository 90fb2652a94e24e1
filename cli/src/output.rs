//! Results go to standard output and everything else to standard error. Colour is dropped where the reader is
//! no terminal, or under `NO_COLOR`.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::failure::Failure;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Prints `text` and ends its last line. A reader that has left, as `head` does, is no failure.
pub(crate) fn print(text: impl Display) -> Result<(), Failure> {
    let text = format!("{}\n", text.to_string().trim_end_matches('\n'));
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::cannot("write the output", error))
        }
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print(serde_json::to_string(value).map_err(|error| Failure::cannot("write JSON", error))?)
}

/// A line on standard error. There is nobody to tell if that fails.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub(crate) fn warn(text: impl Display) {
    note(format_args!("{WARN}warning:{WARN:#} {text}"));
}

/// A result with the version of its JSON.
#[derive(Serialize)]
pub(crate) struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    result: T,
}

impl<T> Versioned<T> {
    pub(crate) fn new(result: T) -> Self {
        Self { format: 1, result }
    }
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        let (text, status) = match self {
            Self::Input(error) => (error.to_string(), 2),
            Self::Tool(text) => (text, 1),
        };
        note(format_args!("{BAD}error:{BAD:#} {text}"));
        ExitCode::from(status)
    }
}
