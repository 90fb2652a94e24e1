//! Defines the errors of one-sided calls, which a program may ask to have returned.

use std::fmt;

use collsim_spec::ErrorClass;

/// It is `Err` only on a rank that has asked for errors to be returned. On any other, the error ends the job.
pub type Result<T> = std::result::Result<T, Error>;

/// An error of a call on a window or a named barrier.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Its class.
    pub class: ErrorClass,
    /// What went wrong.
    pub text: String,
    pub(super) kind: &'static str,
    pub(super) fix: &'static str,
}

impl Error {
    /// `kind` is that of the cause which the outcome gives.
    pub(crate) fn new(class: ErrorClass, kind: &'static str, text: String, fix: &'static str) -> Self {
        Self { class, text, kind, fix }
    }

    pub(super) fn sync(text: impl Into<String>, fix: &'static str) -> Self {
        Self::new(ErrorClass::RMA_SYNC, "epoch_rule", text.into(), fix)
    }

    pub(super) fn argument(class: ErrorClass, text: impl Into<String>, fix: &'static str) -> Self {
        Self::new(class, "window_argument", text.into(), fix)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.class, self.text)
    }
}

impl std::error::Error for Error {}
