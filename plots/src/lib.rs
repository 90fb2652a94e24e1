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
