//! Says which figure of a sweep the user wants, and of which columns.

use std::{path::PathBuf, str::FromStr};

use collsim_experiments::{results::FigureOptions, split_list};
use collsim_sim_core::{InputError, named_enum};

use crate::{
    Size,
    charts::{Intervals, Slope},
};

named_enum! {
    /// A figure of a sweep.
    #[derive(Default)]
    #[non_exhaustive]
    Kind, "kind of figure" {
        /// A result against a setting.
        #[default]
        Scaling = "scaling",
        /// How many times faster than a baseline.
        Speedup = "speedup",
        /// The size divided by the time.
        Bandwidth = "bandwidth",
        /// The fastest rival, over two settings.
        Best = "best",
        /// A rank's memory, stacked by cause.
        Memory = "memory",
        /// The share of runs that fail.
        Hangs = "hangs",
    }
}

/// What to draw: the options of a figure, once they are read and checked. Whatever they leave open follows from what varies.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// The kind of figure.
    pub kind: Kind,
    /// A file of measured points: a table, or the output of a benchmark.
    pub overlay: Option<PathBuf>,
    pub(super) size: Size,
    pub(super) series: Vec<String>,
    pub(super) panels: Vec<String>,
    pub(super) linear_x: bool,
    pub(super) linear_y: bool,
    pub(super) intervals: Intervals,
    pub(super) slopes: Vec<Slope>,
    /// For those that need no reading, or that only the results give a meaning.
    pub(super) options: FigureOptions,
}

fn parsed<T: FromStr<Err = InputError> + Default>(
    text: &Option<String>,
    option: &str,
) -> Result<T, InputError> {
    text.as_deref().map_or(Ok(T::default()), str::parse).map_err(|error| error.at(option))
}

impl Choice {
    /// Reads the options of `collsim plot`, or those of a figure in an experiment.
    pub fn new(options: &FigureOptions) -> Result<Self, InputError> {
        let list = |texts: &[String]| -> Vec<String> {
            texts.iter().flat_map(|text| split_list(text)).map(String::from).collect()
        };
        let linear = list(&options.linear);
        if let Some(other) = linear.iter().find(|axis| !["x", "y"].contains(&axis.as_str())) {
            return Err(InputError::unknown("axis", other, ["x", "y"]).at("linear"));
        }
        let slopes: Result<_, InputError> = options.slopes.iter().map(|slope| slope.parse()).collect();
        let choice = Self {
            kind: parsed(&options.kind, "kind")?,
            size: parsed(&options.size, "size")?,
            series: list(&options.series),
            panels: list(&options.panels),
            overlay: options.overlay.as_ref().map(PathBuf::from),
            linear_x: linear.iter().any(|axis| axis == "x"),
            linear_y: linear.iter().any(|axis| axis == "y"),
            intervals: parsed(&options.intervals, "intervals")?,
            slopes: slopes.map_err(|error| error.at("slope"))?,
            options: options.clone(),
        };
        choice.check().map(|()| choice)
    }

    pub(super) fn check(&self) -> Result<(), InputError> {
        let kind = self.kind;
        let has_lines = !matches!(kind, Kind::Best | Kind::Memory);
        let without_effect = [
            ("baseline", self.options.baseline.is_some() && kind != Kind::Speedup),
            ("overlay", self.overlay.is_some() && !matches!(kind, Kind::Scaling | Kind::Bandwidth)),
            ("y", self.options.y.is_some() && kind == Kind::Memory),
            ("series", !self.series.is_empty() && kind == Kind::Memory),
            ("linear", (self.linear_x || self.linear_y) && !has_lines),
            ("x-limits", self.options.x_limits.is_some() && !has_lines),
            ("y-limits", self.options.y_limits.is_some() && !has_lines),
            ("intervals", self.intervals != Intervals::Auto && !has_lines),
            ("slope", !self.slopes.is_empty() && !has_lines),
        ];
        without_effect.into_iter().find(|option| option.1).map_or(Ok(()), |(option, _)| {
            let error = InputError::new(format!("this has no effect on a `{}` figure", kind.name()));
            Err(error.at(option).fix("leave it out, or choose another kind"))
        })
    }
}
