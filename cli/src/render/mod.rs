//! Results as text for a terminal.

mod failure;
mod summary;
mod sweep;
mod table;

pub(crate) use summary::outcome;
pub(crate) use sweep::sweep;
pub(crate) use table::Table;

/// The width that running text is folded to.
const WIDTH: usize = 108;

/// `text` folded beside `label`, with a line end. The label may have colours.
pub(crate) fn hanging(label: &str, text: &str) -> String {
    let indent = " ".repeat(visible_width(label));
    let options = textwrap::Options::new(WIDTH - indent.len().min(WIDTH / 2))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    format!("{label}{}\n", textwrap::wrap(text, options).join(&format!("\n{indent}")))
}

fn visible_width(text: &str) -> usize {
    textwrap::core::display_width(text)
}

/// `1 rank`, `4,096 ranks`.
pub(crate) fn count(number: impl Into<u64>, thing: &str) -> String {
    let number = number.into();
    format!("{} {thing}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `4,096`.
pub(crate) fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}
