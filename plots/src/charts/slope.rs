//! A reference curve that shows how fast a result would grow under some law.

use std::str::FromStr;

use collsim_sim_core::{InputError, excerpt};

use crate::{
    axis::{in_a_sentence, superscript},
    draw::{
        Plot, Spot,
        style::{MUTED, Pen, tint},
    },
};

/// A power of x, or its logarithm. It is written `1`, `-0.5` or `log`, and `1=ideal` gives it a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Slope {
    /// None for the logarithm.
    power: Option<f64>,
    name: Option<String>,
}

impl FromStr for Slope {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (law, name) =
            text.split_once('=').map_or((text, None), |(law, name)| (law, Some(name.trim().into())));
        match law.trim().parse::<f64>() {
            Ok(power) if power.abs() <= 10.0 => Ok(Self { power: Some(power), name }),
            _ if law.trim().eq_ignore_ascii_case("log") => Ok(Self { power: None, name }),
            _ => Err(InputError::new(format!("`{}` is no slope", excerpt(law)))
                .fix("give a power from -10 to 10, or log; 1=ideal also names it")),
        }
    }
}

impl Slope {
    /// Its entry in the legend of a chart with that label on its x axis.
    pub(super) fn name(&self, x_label: &str) -> String {
        let x = if x_label.is_empty() { "x".to_owned() } else { in_a_sentence(x_label) };
        self.name.clone().unwrap_or_else(|| match self.power {
            None => format!("∝ log {x}"),
            Some(0.0) => "constant".to_owned(),
            Some(1.0) => format!("∝ {x}"),
            Some(0.5) => format!("∝ √{x}"),
            Some(power) if power.fract() == 0.0 => {
                format!("∝ {x}{}", power.to_string().chars().map(superscript).collect::<String>())
            }
            Some(power) => format!("∝ {x}^{power}"),
        })
    }

    /// Thin and grey, so that it is not taken for a series.
    pub(super) fn pen(index: usize) -> Pen {
        const DASHES: [Option<(f64, f64)>; 3] = [None, Some((3.0, 1.5)), Some((0.8, 1.2))];
        Pen { dash: DASHES[index % DASHES.len()], ..Pen::solid(tint(MUTED, 0.8), 0.6) }
    }

    fn law(&self, x: f64) -> f64 {
        self.power.map_or_else(|| libm::log(x), |power| libm::pow(x, power))
    }

    /// The curve through the first of `points` that it can pass through, from the least to the greatest x among those.
    pub(super) fn through(&self, points: &[(f64, f64)], plot: &Plot) -> Vec<Spot> {
        const STEPS: u32 = 48;
        let passable = || points.iter().filter(|&&(x, y)| x > 0.0 && y > 0.0 && self.law(x) > 0.0);
        let Some(&(anchor, value)) = passable().next() else { return Vec::new() };
        let start = passable().map(|point| point.0).fold(anchor, f64::min);
        let end = points.iter().map(|point| point.0).fold(anchor, f64::max);
        let at = |step: u32| {
            let x = start * libm::pow(end / start, f64::from(step) / f64::from(STEPS));
            plot.at_any_height(x, value * self.law(x) / self.law(anchor))
        };
        (0..=STEPS).map(at).collect()
    }
}
