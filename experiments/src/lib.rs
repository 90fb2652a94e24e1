//! Scenarios, sweeps, tuning and calibration for collsim.
//!
//! A [`Scenario`] holds what a user has said, in a file or in options. [`Scenario::prepare`] reads the files
//! that it names and gives a [`Run`]. Everything else here is made of many runs, and none of it draws.
//!
//! ```
//! use collsim_experiments::Scenario;
//!
//! let mut scenario = Scenario::open("barrier")?;
//! scenario.set("ranks", "16")?;
//! scenario.set("algorithm", "dissemination")?;
//! assert_eq!(scenario.prepare(&Default::default())?.simulate()?.messages, 64);
//! # Ok::<(), collsim_sim_core::InputError>(())
//! ```

mod admission;
pub mod bisect;
pub mod calibrate;
pub mod compare;
mod elements;
pub mod examples;
pub mod explore;
mod file;
pub mod lessons;
mod lists;
pub mod measured;
pub mod results;
mod scenario;
pub mod sweep;
pub mod tune;
pub mod validate;

pub use file::write_whole;
pub use lists::{rank_list, size_list, split_list};
pub use scenario::{Run, Scenario};
