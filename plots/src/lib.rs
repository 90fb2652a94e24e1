//! Figures and report pages for collsim.
//!
//! A chart in [`charts`] is plain data. Drawing it at a [`Size`] gives a [`Figure`], which becomes SVG, PNG or
//! PDF with the same bytes every time and no help from the system.
//!
//! ```
//! use collsim_plots::{Axis, Format, Size, Unit, charts::{Lines, Point}};
//!
//! let mut chart = Lines::new("Barrier", Axis::log("Ranks", Unit::Count), Axis::log("Time", Unit::Seconds));
//! chart.add("", "dissemination", Point::new(16.0, 4e-6));
//! chart.add("", "dissemination", Point::new(256.0, 9e-6));
//! assert!(chart.draw(Size::OneColumn).render(Format::Pdf).starts_with(b"%PDF"));
//! ```
//!
//! Values are in seconds and bytes. Most figures need no chart of your own:
//!
//! | Of | Use |
//! |---|---|
//! | one run | [`run::Kind`], and [`run::trace()`] for Perfetto |
//! | a sweep | [`sweep::Choice`], or [`sweep::write_figures`] for the usual ones |
//! | a calibration or a validation | [`accuracy`] |
//! | a run or a sweep, as one HTML file that uses no network | [`report`] |
//!
//! A run records only what it is asked to, so call [`run::Kind::request`] before it starts:
//!
//! ```
//! use collsim_plots::{Size, run::Kind};
//!
//! let mut scenario = collsim_experiments::Scenario::open("barrier")?;
//! scenario.set("ranks", "8")?;
//! let mut run = scenario.prepare(&Default::default())?;
//! Kind::Timeline.request(&mut run.job.detail);
//! assert!(Kind::Timeline.draw(&run.simulate()?, Size::OneColumn).is_ok());
//! # Ok::<(), collsim_sim_core::InputError>(())
//! ```
//!
//! Titles and names are plain text, and are escaped where they are written.

pub mod accuracy;
mod axis;
pub mod charts;
mod draw;
mod figure;
pub mod report;
pub mod run;
pub mod sweep;

pub use axis::{Axis, Unit};
pub use figure::{Figure, Format, Size};
