//! Choosing ticks: the densest round values whose labels do not touch.

use plotters::coord::{ranged1d::Ranged, types::RangedCoordf64};

use super::{
    ruler::{Ruler, Spacing},
    text::Font,
};
use crate::Unit;

const FONT: Font = Font::TICK;
/// The room for a name that has to stand upright.
const UPRIGHT_LENGTH: f64 = 80.0;

/// A fraction of the ruler's length, and its label.
pub(super) type Tick = (f64, String);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Across,
    Up,
}

impl Ruler {
    pub(super) fn ticks(&self, length: f64, direction: Direction) -> Vec<Tick> {
        let candidates = match &self.spacing {
            Spacing::Slots { names, ordered } => return self.slot_ticks(names, *ordered, length, direction),
            Spacing::Linear => [self.at_stops(), self.linear()].concat(),
            Spacing::Log { .. } => [self.at_stops(), self.logarithmic(), self.linear()].concat(),
        };
        let (across, up) = if self.spacing == Spacing::Linear { (12.0, 18.0) } else { (6.0, 13.0) };
        let gap = if direction == Direction::Across { across } else { up - FONT.size };
        let enough = if self.stops.is_empty() { 3 } else { self.stops.len().min(2) };
        // A factor above 1 is what a reader looks for, and a regular ladder may have no rung there.
        if self.unit == Unit::Ratio
            && self.spacing == (Spacing::Log { zero: None })
            && self.high - self.low > 0.5
        {
            return self.outwards_from_one(|ticks| apart(ticks, length, direction, gap));
        }
        let fitting = candidates.into_iter().filter(|ticks| apart(ticks, length, direction, gap));
        fitting.min_by_key(|ticks| enough.saturating_sub(ticks.len())).unwrap_or_default()
    }

    /// The unlabelled marks that show a decimal axis to be logarithmic.
    pub(super) fn minor_ticks(&self, length: f64) -> Vec<f64> {
        let decimal = matches!(self.spacing, Spacing::Log { .. }) && !self.is_binary();
        if !decimal || length / (self.high - self.low) < 14.0 {
            return Vec::new();
        }
        let values = self.decades(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0], 1);
        values.into_iter().map(|value| self.fraction(value)).collect()
    }

    /// Whether names are too wide for their slots, and must stand upright.
    pub(super) fn needs_upright(&self, length: f64) -> bool {
        matches!(&self.spacing, Spacing::Slots { names, ordered: false }
            if FONT.widest(names) + 3.0 > length / names.len() as f64)
    }

    fn slot_ticks(&self, names: &[String], ordered: bool, length: f64, direction: Direction) -> Vec<Tick> {
        let upright = direction == Direction::Across && self.needs_upright(length);
        let (direction, gap) =
            if upright || direction == Direction::Up { (Direction::Up, 1.0) } else { (direction, 3.0) };
        let every = |step: usize| -> Vec<Tick> {
            let label = |name| {
                FONT.shorten(
                    name,
                    if ordered || direction == Direction::Up { UPRIGHT_LENGTH } else { length },
                )
            };
            names
                .iter()
                .enumerate()
                .step_by(step)
                .map(|(i, name)| (self.fraction(i as f64), label(name)))
                .collect()
        };
        let densest = (names.len() as f64 * FONT.size / length) as usize;
        let steps =
            (densest.max(1)..=names.len()).filter(|&step| step.is_power_of_two() || step == names.len());
        steps.map(every).find(|ticks| apart(ticks, length, direction, gap)).unwrap_or_default()
    }

    /// Sizes, and settings of which most values are powers of two, have their ticks at those.
    fn is_binary(&self) -> bool {
        let power_of_two =
            |&value: &f64| value == 0.0 || (value.fract() == 0.0 && (value as u64).is_power_of_two());
        self.unit == Unit::Bytes
            || 3 * self.stops.iter().filter(|stop| power_of_two(stop)).count() > 2 * self.stops.len()
    }

    fn labelled(&self, values: impl IntoIterator<Item = f64>) -> Vec<Tick> {
        let reference = |value| if self.unit == Unit::Number { self.ends().0 } else { value };
        let tick = |value| (self.fraction(value), self.unit.write_like(value, reference(value), 4));
        values.into_iter().map(tick).collect()
    }

    fn at_stops(&self) -> Vec<Vec<Tick>> {
        if (1..=16).contains(&self.stops.len()) {
            vec![self.labelled(self.stops.clone())]
        } else {
            Vec::new()
        }
    }

    /// Whether a round value may have a tick: it is in range, and clear of the place kept for zero.
    fn holds(&self, value: f64) -> bool {
        let (low, high) = self.ends();
        let clear = match self.spacing {
            Spacing::Log { zero: Some(zero) } => {
                libm::log10(value) >= zero + (0.1 * (self.high - zero)).max(0.25)
            }
            _ => true,
        };
        let whole = value.fract() == 0.0 || !matches!(self.unit, Unit::Count | Unit::Bytes);
        let slack = 1e-9 * (high - low).min(value.abs());
        clear && whole && (low - slack..=high + slack).contains(&value)
    }

    fn decades(&self, mantissas: &[f64], step: i32) -> Vec<f64> {
        let exponents =
            (self.low.floor() as i32..=self.high.ceil() as i32).filter(|exponent| exponent % step == 0);
        let values = exponents
            .flat_map(|exponent| mantissas.iter().map(move |m| m * libm::pow(10.0, exponent.into())));
        values.filter(|&value| self.holds(value)).collect()
    }

    fn logarithmic(&self) -> Vec<Vec<Tick>> {
        let ladders: Vec<Vec<f64>> = if self.is_binary() {
            let first = self.stops.iter().find(|&&stop| stop >= 1.0).map_or(0, |&stop| (stop as u64).ilog2());
            let powers = |step: u32| {
                let exponents = (0..64).filter(|exponent| exponent % step == first % step);
                exponents
                    .map(|exponent| (1u64 << exponent) as f64)
                    .filter(|&value| self.holds(value))
                    .collect()
            };
            [1, 2, 3, 4, 5, 6, 8, 10, 20].map(powers).into()
        } else {
            let sparse = [1, 2, 3, 6, 12].map(|step| self.decades(&[1.0], step));
            let dense = [&[1.0, 2.0, 5.0][..], &[1.0, 3.0]].map(|mantissas| self.decades(mantissas, 1));
            // Three decades or more read best with nothing between them.
            dense.into_iter().filter(|_| sparse[0].len() < 3).chain(sparse.clone()).collect()
        };
        let zero = matches!(self.spacing, Spacing::Log { zero: Some(_) }).then_some(0.0);
        ladders.into_iter().map(|values| self.labelled(zero.into_iter().chain(values))).collect()
    }

    /// 1×, and then each round factor that still `fits`: the roundest first, and of those the nearest to 1.
    fn outwards_from_one(&self, fits: impl Fn(&[Tick]) -> bool) -> Vec<Tick> {
        let mut ticks: Vec<Tick> = Vec::new();
        for mantissa in [1.0, 2.0, 5.0, 3.0, 1.5, 7.0] {
            let mut values = self.decades(&[mantissa], 1);
            values.sort_by(|&a, &b| libm::log(a).abs().total_cmp(&libm::log(b).abs()));
            for tick in self.labelled(values) {
                let place = ticks.partition_point(|other| other.0 < tick.0);
                ticks.insert(place, tick);
                if !fits(&ticks) {
                    ticks.remove(place);
                }
            }
        }
        ticks
    }

    fn linear(&self) -> Vec<Vec<Tick>> {
        let (low, high) = self.ends();
        let reference = low.abs().max(high.abs());
        let (multiple, _) = self.unit.multiple_for(reference);
        let range = RangedCoordf64::from(low / multiple..high / multiple);
        let ticks = |most: usize| -> Vec<Tick> {
            let values = range.key_points(most).into_iter().map(|value| value * multiple);
            let values = values.map(|value| if value.abs() < 1e-9 * (high - low) { 0.0 } else { value });
            let fractional_size = self.unit == Unit::Bytes && multiple > 1.0;
            values
                .filter(|&value| fractional_size || self.holds(value))
                .map(|value| (self.fraction(value), self.unit.write_like(value, reference, 10)))
                .collect()
        };
        if high - low > 1e-9 * reference { [10, 7, 5, 4, 3, 2].map(ticks).into() } else { Vec::new() }
    }
}

/// Whether neighbouring labels keep `gap` between them.
fn apart(ticks: &[Tick], length: f64, direction: Direction, gap: f64) -> bool {
    let extent = |label: &str| if direction == Direction::Across { FONT.width(label) } else { FONT.size };
    ticks.windows(2).all(|pair| {
        let needed = (extent(&pair[0].1) + extent(&pair[1].1)) / 2.0 + gap;
        (pair[1].0 - pair[0].0).abs() * length >= needed
    })
}
