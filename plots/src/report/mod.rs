//! Report pages: each is one HTML file that uses no network.

mod grade;
mod html;
mod lesson;
mod player;
mod rivals;
mod run;
mod sweep;

pub use grade::{class_page, submission_page};
pub use lesson::{Study, lesson_page};
pub use run::run_page;
pub use sweep::sweep_page;

/// What a page says beyond the results. All of it is plain text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct About {
    /// The heading.
    pub title: String,
    /// The scenario or experiment, as its file would hold it.
    pub settings: String,
}

impl About {
    /// From its two texts.
    pub fn new(title: impl Into<String>, settings: impl Into<String>) -> Self {
        Self { title: title.into(), settings: settings.into() }
    }
}
