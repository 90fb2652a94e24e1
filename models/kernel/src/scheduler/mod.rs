//! The part that decides what runs when: the event queue, each rank's clock, and the tasks.

mod partition;
mod process;
mod state;

pub use partition::{Partition, RemoteEvents};
pub use process::Activity;
pub use state::{Scheduler, Turn};
