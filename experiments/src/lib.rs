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
//!
//! | To | Use |
//! |---|---|
//! | run a grid into a folder that can be resumed, and read it back | [`sweep`], [`results`] |
//! | rank the algorithms of a collective, or write a library's tuning file | [`compare`], [`tune`] |
//! | measure a real cluster, or give a real program an algorithm that its library lacks | [`measure`], [`deploy`] |
//! | say where the time of two runs differs, or try an algorithm on all small calls | [`explain`], [`verify`] |
//! | know how far a time or a lead can be trusted | [`confidence`] |
//! | find a seed that fails, or the smallest job that does | [`explore`], [`bisect`] |
//! | read benchmark output, fit a fabric to it, and measure the error | [`measured`], [`calibrate`], [`validate`] |
//! | mark a class's programs | [`grade`] |
//! | get the built-in files | [`lessons`], [`examples`] |
//!
//! Bad input is an [`InputError`](collsim_sim_core::InputError). A hang or an abort is no error: it is the
//! verdict of an [`Outcome`](collsim_models::Outcome).
//!
//! Runs share the rayon pool that they are called in, and no result depends on its size. The argument of
//! [`Scenario::prepare`] is the [`Registry`](collsim_models::Registry), which may hold algorithms of your own.

mod admission;
pub mod bisect;
pub mod calibrate;
pub mod cluster_job;
pub mod compare;
pub mod confidence;
pub mod deploy;
mod elements;
pub mod examples;
pub mod explain;
pub mod explore;
mod file;
pub mod grade;
mod host;
pub mod lessons;
mod lists;
pub mod measure;
pub mod measured;
mod refusal;
pub mod results;
mod scenario;
pub mod sweep;
pub mod tune;
pub mod validate;
pub mod verify;

pub use file::write_whole;
pub use lists::{algorithm_list, rank_list, size_list, split_list};
pub use scenario::{Hosting, Nodes, Run, Scenario};
