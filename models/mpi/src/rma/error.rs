//! Errors that a program may ask to have returned.

use std::fmt;

use collsim_kernel::{FailureKind, failure};
use collsim_spec::{ErrorClass, Finding};

use crate::Comm;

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
    kind: &'static str,
    fix: &'static str,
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

    /// Ends the job, whatever the rank has asked for.
    pub(crate) fn abort<T>(self, comm: &Comm) -> std::future::Pending<T> {
        let (me, mut kernel) = (comm.world_rank(), comm.kernel());
        let text = format!("rank {me} is in {}, and {}", kernel.scheduler.activity(me).call, self.text);
        let cause = Finding::new(self.kind, [me.0].into_iter().collect(), text).fix(self.fix);
        failure::fail(&mut kernel, me, FailureKind::Abort(self.class), self.text, Some(cause));
        std::future::pending()
    }
}

impl Comm {
    /// Passes `result` through this rank's error handler.
    pub(crate) async fn raise<T>(&self, result: Result<T>) -> Result<T> {
        let errors_return = self.kernel().protocol.errors_return(self.world_rank());
        match result {
            Err(error) if !errors_return => error.abort(self).await,
            result => result,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.class, self.text)
    }
}

impl std::error::Error for Error {}
