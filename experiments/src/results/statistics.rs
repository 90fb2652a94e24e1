//! Computes estimates over repeated runs, each with its 95% interval.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal quantile at 97.5%.
const Z: f64 = 1.959_963_985;

/// An estimate and its 95% confidence interval. From a single value, both bounds are that value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// How many times as long the `slower` times are on average. The two lists are paired repeats, which met the same
/// noise. `None` for a tie: the 95% interval of their relative differences comes within 0.5% of none.
pub(super) fn lead(faster: &[f64], slower: &[f64]) -> Option<f64> {
    let gap = |(fast, slow): (&f64, &f64)| (slow - 1.005 * fast) / (slow + fast).max(f64::MIN_POSITIVE);
    let gaps: Vec<_> = faster.iter().zip(slower).map(gap).collect();
    (mean(&gaps)?.low > 0.0).then_some(mean(slower)?.value / mean(faster)?.value)
}

/// The mean, with Student's interval. `None` of no values.
pub fn mean(values: &[f64]) -> Option<Interval> {
    let (first, count) = (*values.first()?, values.len() as f64);
    // Equal values then give exactly their own mean.
    let value = first + values.iter().map(|value| value - first).sum::<f64>() / count;
    let variance =
        values.iter().map(|each| (each - value) * (each - value)).sum::<f64>() / (count - 1.0).max(1.0);
    let margin = student(values.len().max(2) - 1) * (variance / count).sqrt();
    Some(Interval { value, low: value - margin, high: value + margin })
}

pub(crate) fn geometric_mean(values: &[f64]) -> f64 {
    libm::exp(values.iter().map(|&value| libm::log(value)).sum::<f64>() / values.len() as f64)
}

/// The median, with the interval between order statistics, which assumes no distribution. Below six values
/// that is their whole range, and covers less than 95%. `None` of no values.
pub fn median(values: &[f64]) -> Option<Interval> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1)?;
    let count = sorted.len() as f64;
    let chance_of = |below: f64| {
        libm::exp(
            libm::lgamma(count + 1.0)
                - libm::lgamma(below + 1.0)
                - libm::lgamma(count - below + 1.0)
                - count * std::f64::consts::LN_2,
        )
    };
    let tails = (0..last).scan(0.0, |tail, below| {
        *tail += chance_of(below as f64);
        Some(*tail)
    });
    let outside = tails.take_while(|&tail| tail <= 0.025).count().saturating_sub(1);
    Some(Interval {
        value: f64::midpoint(sorted[last / 2], sorted[last.div_ceil(2)]),
        low: sorted[outside],
        high: sorted[last - outside],
    })
}

/// The share of `hits` in `trials`, with Wilson's interval.
pub fn share(hits: usize, trials: usize) -> Interval {
    let (count, value) = (trials.max(1) as f64, hits as f64 / trials.max(1) as f64);
    let centre = (value + Z * Z / (2.0 * count)) / (1.0 + Z * Z / count);
    let margin =
        Z * (value * (1.0 - value) / count + Z * Z / (4.0 * count * count)).sqrt() / (1.0 + Z * Z / count);
    let low = if hits == 0 { 0.0 } else { centre - margin };
    Interval { value, low, high: if hits >= trials { 1.0 } else { centre + margin } }
}

/// Student's quantile at 97.5%.
fn student(freedom: usize) -> f64 {
    StudentsT::new(0.0, 1.0, freedom as f64).expect("there is a degree of freedom").inverse_cdf(0.975)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lead_goes_by_pairs_of_repeats() {
        assert_eq!(lead(&[1.0], &[2.0]), Some(2.0));
        assert_eq!(lead(&[1.0], &[1.004]), None);
        assert_eq!(lead(&[0.0], &[0.0]), None);
        assert_eq!(lead(&[1.0, 1.1], &[1.2, 3.0]), None);
        // The noise that both meet is far larger than the 4% between them.
        let noisy = [100.0, 150.0, 120.0, 200.0, 90.0, 170.0];
        assert!((lead(&noisy, &noisy.map(|time| time * 1.04)).unwrap() - 1.04).abs() < 1e-9);
    }

    #[test]
    fn intervals_match_the_textbook_values() {
        let values: Vec<f64> = (1..=20).map(f64::from).collect();
        // t(19) = 2.093 and s = 5.916; the 6th and the 15th of 20 bound the median.
        assert!((mean(&values).unwrap().high - 13.269).abs() < 0.002);
        assert_eq!(median(&values), Some(Interval { value: 10.5, low: 6.0, high: 15.0 }));
        let three_of_ten = share(3, 10);
        assert!((three_of_ten.low - 0.1078).abs() < 1e-4 && (three_of_ten.high - 0.6032).abs() < 1e-4);
        assert_eq!(mean(&[0.1; 3]), Some(Interval { value: 0.1, low: 0.1, high: 0.1 }));
    }
}
