//! Turns results into text for a terminal.

pub(crate) mod accuracy;
mod bisection;
pub(crate) mod catalogue;
pub(crate) mod cluster;
mod comparison;
mod confidence;
mod confirmation;
mod exploration;
mod failure;
mod grades;
pub(crate) mod lesson;
mod libraries;
mod path;
mod profile;
mod program_comparison;
mod summary;
mod sweep;
mod table;
pub(crate) mod topology;
mod trials;
mod tuning;
mod words;

pub(crate) use bisection::bisection;
pub(crate) use comparison::comparison;
pub(crate) use exploration::exploration;
pub(crate) use grades::grades;
pub(crate) use libraries::library_comparison;
pub(crate) use path::explanation;
pub(crate) use program_comparison::{program_comparison, program_gains};
pub(crate) use summary::{printed_line, simulation};
pub(crate) use sweep::{forecast, sweep};
use table::Table;
use textwrap::core::display_width;
pub(crate) use trials::trials;
pub(crate) use tuning::{Written, tuning};
use words::grouped;
pub(crate) use words::{count, shell_word};

/// The width that running text is folded to.
const WIDTH: usize = 108;
/// The width of the margin in which a fact has its label.
const MARGIN: usize = 11;

/// `text` folded beside `label`, with a line end. The label may have colours.
pub(crate) fn hanging(label: &str, text: &str) -> String {
    let indent = " ".repeat(display_width(label));
    let options = textwrap::Options::new(WIDTH - indent.len().min(WIDTH / 2))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    format!("{label}{}\n", textwrap::wrap(text, options).join(&format!("\n{indent}")))
}

/// A paragraph under a label in the margin.
fn fact(label: &str, text: &str) -> String {
    facts(label, [text])
}

/// Several paragraphs under one label, or nothing if there are none.
fn facts(label: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    beside(MARGIN, label, texts)
}

/// As [`facts`], with a margin of that `width`.
fn beside(width: usize, label: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let padded = |label| format!("{label}{}", " ".repeat(width.saturating_sub(display_width(label))));
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(texts).map(|(label, text)| hanging(&padded(label), text.as_ref())).collect()
}
