//! The block sizes of a v-collective.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_sim_core::{
    Bytes, InputError,
    input::{self, Header},
    random::Stream,
};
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
            Source::File(ref path) => read_table(&input::read_text(path)?, path)?,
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

/// Sizes between commas, semicolons or blanks. A unit may stand apart from its number.
fn read_row(row: &str, unit: &str) -> Result<Vec<Bytes>, InputError> {
    let cells = input::cells(row, true);
    if let Some(cell) = cells
        .iter()
        .find(|cell| cell.len() == 3 && cell.starts_with('0') && !cell.contains(['.', 'B', 'K', 'M']))
    {
        return Err(InputError::new(format!(
            "`{cell}` looks like the end of a number with a thousands separator"
        ))
        .fix("write sizes without one"));
    }
    cells.iter().map(|cell| input::in_unit(cell, unit)).collect()
}

/// The sizes in a file. Comments and a title are passed over; a header may name the column and its unit.
fn read_table(text: &str, path: &Path) -> Result<Vec<Bytes>, InputError> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default()).zip(1..);
    let mut lines = lines.filter(|(line, _)| line.contains(char::is_alphanumeric)).peekable();
    let is_words = |(line, _): &(&str, usize)| {
        line.trim_start_matches([' ', '\t', '"', ',', ';']).starts_with(char::is_alphabetic)
    };
    let header = std::iter::from_fn(|| lines.next_if(is_words))
        .last()
        .map(|(line, _)| Header::new(line))
        .unwrap_or_default();
    let is_named = |column: &usize, words: &[&str]| {
        words.iter().any(|word| header.names[*column].to_lowercase().contains(word))
    };
    let holds_sizes = |column: &usize| {
        is_named(column, &["count", "size", "block"]) || header.unit::<Bytes>(*column).is_some()
    };
    let sizes: Vec<_> = (0..header.names.len()).filter(holds_sizes).collect();
    let ranks = (0..header.names.len())
        .find(|column| header.names[*column].to_lowercase().starts_with("rank") && !holds_sizes(column));
    let row_of = |line: &str| match sizes[..] {
        [column] if header.separator.is_some() || ranks.is_some() => {
            let cells = header.split(line);
            let cell = |column: usize| {
                cells.get(column).filter(|cell| !cell.is_empty() && cells.len() == header.names.len())
            };
            let missing = || {
                InputError::new("the row does not fill the columns of the header")
                    .fix("give each rank its size")
            };
            let size = input::in_unit(
                cell(column).ok_or_else(missing)?,
                header.unit::<Bytes>(column).unwrap_or(""),
            )?;
            ranks
                .map(|column| cell(column).ok_or_else(missing)?.parse())
                .into_iter()
                .chain([Ok(size)])
                .collect()
        }
        _ => read_row(
            line,
            sizes
                .iter()
                .find_map(|&column| header.unit::<Bytes>(column))
                .filter(|_| ranks.is_none())
                .unwrap_or(""),
        ),
    };
    let rows = lines.map(|(line, number)| {
        row_of(line).map(|row| (number, row)).map_err(|error| error.at_line(path.display(), number))
    });
    let rows: Vec<(usize, Vec<Bytes>)> = rows.collect::<Result<_, _>>()?;
    let unnumbered = rows.iter().zip(0..).find(|((_, row), rank)| row.len() < 2 || row[0].0 != *rank);
    let looks_numbered = rows.len() > 2 && unnumbered.is_none() && rows.iter().all(|(_, row)| row.len() == 2);
    if let Some(((number, _), rank)) = unnumbered.filter(|_| ranks.is_some()) {
        let error =
            InputError::new(format!("expected rank {rank} and its size")).at_line(path.display(), *number);
        return Err(error.fix("list the ranks in order, from 0"));
    }
    let skipped = usize::from(ranks.is_some() || looks_numbered);
    Ok(rows.into_iter().flat_map(|(_, row)| row.into_iter().skip(skipped)).collect())
}

impl FromStr for Counts {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        if text.ends_with(')') {
            let shape = input::from_ron(text, "distribution")?;
            if let Shape::LogNormal { sigma: value } | Shape::Zipf { exponent: value } = shape
                && !(0.0..=10.0).contains(&value)
            {
                return Err(InputError::new(format!("{value} is out of range in `{text}`"))
                    .fix("give a value from 0 to 10"));
            }
            return Ok(Self(Source::Drawn(shape)));
        }
        match read_row(text, "") {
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
            Source::Drawn(shape) => f.write_str(&input::to_ron(shape)),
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

    #[test]
    fn a_header_names_the_column_and_its_unit() {
        let read = |text| read_table(text, Path::new("counts.csv"));
        for text in [
            "1024 0 2K",
            "Counts of run 7\n1024,0,2048",
            "size (KiB)\n1\n0\n2",
            "rank;KiB\n0;1\n1;0\n2;2,0",
            "bytes,rank,host\n1024,0,a\n0,1,a\n2048,2,b",
            "0,1024\n1,0\n2,2048",
        ] {
            assert_eq!(read(text), Ok([1024, 0, 2048].map(Bytes).into()), "{text}");
        }
        for text in ["rank,bytes\n0,8\n1,", "rank,bytes\n0,8\n2,8"] {
            assert!(read(text).unwrap_err().to_string().starts_with("counts.csv:3"), "{text}");
        }
    }
}
