//! The processes of the ranks, on the machine that simulates them.

mod folder;
mod janitor;
mod limits;
mod output;
mod process;
mod processor;
mod starter;
mod watchdog;

pub(crate) use janitor::{ProcessGroup, Scratch, turn_to_spawn};
pub(crate) use limits::admit;
pub(crate) use output::Output;
pub(crate) use process::{Loss, Process};
pub(crate) use starter::Starter;
