//! Holds the actions of each rank, as they were read from a trace.

use collsim_mpi::Finding;

use super::action::Action;

pub(super) struct Programs {
    pub(super) files: Vec<String>,
    pub(super) ranks: Vec<Program>,
    /// Where the trace says less than its replay needs.
    pub(super) warnings: Vec<Finding>,
}

#[derive(Default)]
pub(super) struct Program {
    /// Its place among the files.
    pub(super) file: usize,
    /// With their lines.
    pub(super) actions: Vec<(u32, Action)>,
}
