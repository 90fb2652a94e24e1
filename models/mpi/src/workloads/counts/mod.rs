//! Gives the block sizes of a v-collective, from a list or a distribution.

mod list;

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_input::{from_ron, read_text, to_ron};
use collsim_sim_core::{Bytes, InputError, random::Stream};
use rand_distr::{Distribution, StandardNormal};
use serde::{Deserialize, Serialize};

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
            Source::File(ref path) => list::read(&read_text(path)?, &path.display().to_string())?,
            Source::Drawn(Shape::LogNormal { sigma }) => {
                let stream = Stream::new(seed, "counts");
                let normal =
                    |rank: u32| -> f64 { StandardNormal.sample(&mut stream.generator(rank.into(), 0)) };
                (0..ranks)
                    .map(|rank| in_elements(libm::exp(sigma * normal(rank) - sigma * sigma / 2.0)))
                    .collect()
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
