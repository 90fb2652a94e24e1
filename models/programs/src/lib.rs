//! Runs MPI programs in C, C++, Fortran and Python as they are. `docs/mpi-programs.md` is the manual.
//!
//! Each rank is a process on collsim's own MPI library, and only one runs at a time. It hands its calls over in the
//! terms of `collsim-protocol`, and a task of the simulation makes them on the rank's `Comm`. Such a program is not
//! sandboxed.
//!
//! | Folder or file | Job |
//! |---|---|
//! | `executable.rs`, `compiler.rs` | find out what a file is, and build it |
//! | `host/` | start, watch and end the processes, and collect their output |
//! | `serve/` | make a rank's calls in the simulation |
//! | `communicators.rs` | a rank's communicators, in its run and in the replay |
//! | `sites.rs`, `symbols.rs`, `variables.rs`, `shapes.rs` | turn addresses into files, lines, variables and their types |
//! | `recording.rs`, `replay.rs` | keep the calls, and repeat them where another workload would be run twice |
//! | `working_set.rs` | what the addresses of a rank's buffers tell of its cache |
//! | `computing.rs`, `profile.rs` | the time between the calls, and the time in them |

mod communicators;
mod compiler;
mod computing;
mod executable;
mod host;
mod names;
mod profile;
mod program;
mod recording;
mod replay;
mod run;
mod serve;
mod shapes;
mod sites;
mod sources;
mod symbols;
mod variables;
mod working_set;
mod workload;

pub use compiler::{Language, compiler_for_makefiles, mpi_functions};
pub use computing::{Computing, TIMES_HEADING};
pub use executable::Executable;
pub use program::{Echo, MpiProgram, WorkingFolder};
pub use replay::RecordedCalls;
