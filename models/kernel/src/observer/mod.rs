//! The part that notes what happens: counts, memory, timelines, findings, and the failure that ends a job.

mod accounts;
mod history;
mod state;
mod timeline;
mod trace;

pub use history::MemorySample;
pub use state::{Failure, FailureKind, Measurements, Observer, Recording};
pub use timeline::{CallSpan, MessageSpan, Timeline};
pub use trace::TraceEvent;
