//! Holds a set of ranks or nodes as ranges, written `0-3,7`.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::InputError;

/// A set of ranks or nodes, written `0-3,7`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RangeSet {
    /// First and last member of each run: ascending, with gaps between them.
    runs: Vec<(u32, u32)>,
}

impl RangeSet {
    /// The union of `ranges`, in any order.
    pub fn from_ranges(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        let mut runs: Vec<_> = ranges.into_iter().filter(|r| !r.is_empty()).map(|r| r.into_inner()).collect();
        runs.sort_unstable();
        runs.dedup_by(|next, run| {
            let touches = next.0 <= run.1.saturating_add(1);
            if touches {
                run.1 = run.1.max(next.1);
            }
            touches
        });
        runs.shrink_to_fit();
        Self { runs }
    }

    /// Whether `member` is in the set.
    pub fn contains(&self, member: u32) -> bool {
        let after = self.runs.partition_point(|&(first, _)| first <= member);
        after > 0 && member <= self.runs[after - 1].1
    }

    /// The number of members.
    pub fn len(&self) -> u64 {
        self.runs.iter().map(|&(first, last)| u64::from(last - first) + 1).sum()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The least member.
    pub fn first(&self) -> Option<u32> {
        self.runs.first().map(|run| run.0)
    }

    /// The greatest member.
    pub fn last(&self) -> Option<u32> {
        self.runs.last().map(|run| run.1)
    }

    /// The runs of consecutive members, ascending.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = RangeInclusive<u32>> + '_ {
        self.runs.iter().map(|&(first, last)| first..=last)
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.ranges().flatten()
    }

    /// For a line that people read: a few runs, and then the count.
    pub fn abridged(&self) -> String {
        const MOST_RUNS: usize = 6;
        if self.runs.len() <= MOST_RUNS {
            return self.to_string();
        }
        format!("{},... ({} in all)", Self { runs: self.runs[..MOST_RUNS - 2].to_vec() }, self.len())
    }

    /// As a sentence names ranks: `no rank`, `rank 3` or `ranks 0-2,4`, [abridged](Self::abridged).
    pub fn as_ranks(&self) -> String {
        match self.len() {
            0 => "no rank".to_owned(),
            1 => format!("rank {self}"),
            _ => format!("ranks {}", self.abridged()),
        }
    }
}

impl FromIterator<u32> for RangeSet {
    fn from_iter<I: IntoIterator<Item = u32>>(members: I) -> Self {
        Self::from_ranges(members.into_iter().map(|member| member..=member))
    }
}

impl fmt::Display for RangeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = |&(first, last): &(u32, u32)| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        };
        f.pad(&self.runs.iter().map(run).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for RangeSet {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let range = |part: &str| {
            let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
            match (first.trim().parse::<u32>(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
                _ => Err(InputError::new(format!("`{part}` is neither a number nor an ascending range"))
                    .fix("write a set like \"0-3,7\"")),
            }
        };
        let parts = text.split([',', ';']).map(str::trim).filter(|part| !part.is_empty());
        Ok(Self::from_ranges(parts.map(range).collect::<Result<Vec<_>, _>>()?))
    }
}

crate::serde_as_text!(RangeSet, "a set such as \"0-3,7\"", |set| set);
