//! Gives the block sizes of a v-collective, from a list or a distribution.

mod list;
mod pairs;

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_input::{from_ron, read_text, to_ron};
use collsim_sim_core::{Bytes, InputError, random::Stream};
use collsim_spec::Collective;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

/// The bytes of each rank: a list such as `0,8,4KiB`, a distribution, or a file that holds a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts(Source);

#[derive(Clone, Debug, PartialEq)]
enum Source {
    List(Vec<Bytes>),
    File(PathBuf),
    Drawn(Shape),
}

/// Each is scaled by the run's size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Shape {
    /// With the size as its mean.
    LogNormal { sigma: f64 },
    /// Rank r in proportion to 1 / (r + 1)^exponent, with the size as the mean.
    Zipf { exponent: f64 },
    /// One rank has `size`, and the others the run's size.
    OneHeavy {
        #[serde(default)]
        rank: u32,
        size: Bytes,
    },
}

impl Counts {
    /// Whether the sizes scale with the run's size, as those of a distribution do.
    pub fn uses_size(&self) -> bool {
        matches!(self.0, Source::Drawn(_))
    }

    /// Whether another seed gives other sizes.
    pub fn is_random(&self) -> bool {
        matches!(self.0, Source::Drawn(Shape::LogNormal { sigma }) if sigma > 0.0)
    }

    /// The file that holds the list, if there is one.
    pub fn file(&self) -> Option<&Path> {
        if let Source::File(path) = &self.0 { Some(path) } else { None }
    }

    /// Makes a relative file start from `folder`.
    pub fn rebase(&mut self, folder: &Path) {
        if let Source::File(path) = &mut self.0 {
            *path = folder.join(&*path);
        }
    }

    /// [`Self::sizes`] for a call of `collective`. If that has a count for each pair of ranks, a file may list those pairs.
    pub fn sizes_in(
        &self,
        collective: Collective,
        ranks: u32,
        size: Bytes,
        element: Bytes,
        seed: u64,
    ) -> Result<Vec<Bytes>, InputError> {
        match self.file().filter(|_| collective.counts_by_pair()) {
            Some(path) => list::read(&read_text(path)?, &path.display().to_string(), Some(ranks)),
            None => self.sizes(ranks, size, element, seed),
        }
    }

    /// The sizes as listed, or one drawn for each rank in whole elements.
    pub fn sizes(
        &self,
        ranks: u32,
        size: Bytes,
        element: Bytes,
        seed: u64,
    ) -> Result<Vec<Bytes>, InputError> {
        let in_elements = |share: f64| element * (share * size.0 as f64 / element.0 as f64).round() as u64;
        Ok(match self.0 {
            Source::List(ref sizes) => sizes.clone(),
            Source::File(ref path) => list::read(&read_text(path)?, &path.display().to_string(), None)?,
            Source::Drawn(Shape::LogNormal { sigma }) => {
                let share = |normal: f64| libm::exp(sigma * normal - sigma * sigma / 2.0);
                stratified_normals(ranks, seed).into_iter().map(share).map(in_elements).collect()
            }
            Source::Drawn(Shape::Zipf { exponent }) => {
                let weights = (1..=ranks).map(|place| libm::pow(place.into(), -exponent));
                let mean = weights.clone().sum::<f64>() / f64::from(ranks);
                weights.map(|weight| in_elements(weight / mean)).collect()
            }
            Source::Drawn(Shape::OneHeavy { rank, .. }) if rank >= ranks => {
                let error = InputError::new(format!("there is no rank {rank} in a job of {ranks}"));
                return Err(error.fix(format!("give a heavy rank from 0 to {}", ranks - 1)));
            }
            Source::Drawn(Shape::OneHeavy { rank: heavy, size: much }) => {
                (0..ranks).map(|rank| if rank == heavy { much } else { size }).collect()
            }
        })
    }
}

/// One draw from each of `count` equally likely ranges, in random order, which is stratified sampling. Among
/// independent draws one outlier would decide a job's time, from the rank count on that includes it.
fn stratified_normals(count: u32, seed: u64) -> Vec<f64> {
    let stream = Stream::new(seed, "counts");
    let mut ranks: Vec<u32> = (0..count).collect();
    ranks.sort_by_cached_key(|&rank| stream.bits(rank.into(), 0));
    let mut normals = vec![0.0; ranks.len()];
    // The ranges count from the top, so that the largest blocks grow smoothly with the job.
    for (range, rank) in (0u32..).zip(ranks) {
        let above = (f64::from(range) + stream.fraction(range.into(), 1)) / f64::from(count);
        normals[rank as usize] = -Normal::standard().inverse_cdf(above.max(f64::EPSILON));
    }
    normals
}

impl FromStr for Counts {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        if text.ends_with(')') {
            let shape = from_ron(text, "distribution")?;
            if let Shape::LogNormal { sigma: value } | Shape::Zipf { exponent: value } = shape
                && !(0.0..=10.0).contains(&value)
            {
                return Err(InputError::new(format!("{value} is out of range in `{text}`"))
                    .fix("give a value from 0 to 10"));
            }
            return Ok(Self(Source::Drawn(shape)));
        }
        match list::row(text, "") {
            Ok(sizes) => Ok(Self(Source::List(sizes))),
            Err(error) if text.contains(',') && !Path::new(text).exists() => Err(error),
            Err(_) => Ok(Self(Source::File(text.into()))),
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::List(sizes) => {
                f.write_str(&sizes.iter().map(|size| size.0.to_string()).collect::<Vec<_>>().join(","))
            }
            Source::File(path) => path.display().fmt(f),
            Source::Drawn(shape) => f.write_str(&to_ron(shape)),
        }
    }
}

collsim_sim_core::serde_as_text!(
    Counts,
    "counts in quotes, such as \"0,8,16\" or \"Zipf(exponent: 1.0)\"",
    |counts| counts
);

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(ranks: u32, seed: u64) -> Vec<u64> {
        let counts: Counts = "LogNormal(sigma: 1.0)".parse().unwrap();
        counts.sizes(ranks, Bytes(1_000_000), Bytes(1), seed).unwrap().iter().map(|size| size.0).collect()
    }

    #[test]
    fn log_normal_counts_have_the_mean_and_the_median_of_their_distribution() {
        for seed in 0..10 {
            let mut sizes = drawn(1001, seed);
            assert!(!sizes.is_sorted() && sizes != drawn(1001, seed + 1));
            sizes.sort_unstable();
            let (mean, median) = (sizes.iter().sum::<u64>() as f64 / 1001e6, sizes[500] as f64 / 1e6);
            assert!((mean - 1.0).abs() < 0.1 && (median - libm::exp(-0.5)).abs() < 0.001, "{mean} {median}");
        }
    }

    #[test]
    fn one_more_rank_makes_no_leap_in_the_largest_block() {
        let largest: Vec<_> = (16..200).map(|ranks| drawn(ranks, 0).into_iter().max().unwrap()).collect();
        assert!(largest.is_sorted_by(|fewer, more| fewer < more && *more < fewer + fewer / 20));
    }
}
