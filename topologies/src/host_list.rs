//! Slurm's host lists, such as `node[001-064,070],login1`.

use std::ops::RangeInclusive;

use collsim_sim_core::{InputError, excerpt};

/// The most hosts that a file or a list may name.
pub(crate) const MAX_NAMED_HOSTS: usize = 1 << 20;
/// A DNS name is no longer.
pub(crate) const MAX_NAME: usize = 255;

/// One pair of brackets and the text after it.
struct Brackets<'a> {
    /// Each with the width that its numbers are padded to.
    ranges: Vec<(RangeInclusive<u64>, usize)>,
    suffix: &'a str,
}

impl<'a> Brackets<'a> {
    /// From what follows the opening bracket.
    fn parse(text: &'a str) -> Option<Self> {
        let (ranges, suffix) = text.split_once(']').filter(|(_, suffix)| !suffix.contains(']'))?;
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (!range.is_empty()).then_some((range, first.trim().len()))
        };
        Some(Self { ranges: ranges.split(',').map(range).collect::<Option<_>>()?, suffix })
    }

    fn count(&self) -> u64 {
        self.ranges
            .iter()
            .fold(0, |sum, (range, _)| sum.saturating_add(range.end() - range.start()).saturating_add(1))
    }

    fn longest(&self) -> usize {
        let digits = self.ranges.iter().map(|(range, width)| range.end().to_string().len().max(*width));
        digits.max().unwrap_or(0) + self.suffix.len()
    }

    fn after(&self, stem: &str) -> impl Iterator<Item = String> {
        let numbers =
            self.ranges.iter().flat_map(|(range, width)| range.clone().map(move |number| (number, *width)));
        numbers.map(move |(number, width)| format!("{stem}{number:0width$}{}", self.suffix))
    }
}

/// The names of a list, in its order. Its size is checked before any name is made.
pub(crate) fn expand(list: &str) -> Result<Vec<String>, InputError> {
    let mut names = Vec::new();
    for item in items(list) {
        let bad = |cause: &str| InputError::new(format!("the host list `{}` {cause}", excerpt(item)));
        let mut pieces = item.split('[');
        let stem = pieces.next().filter(|stem| !stem.contains(']'));
        let Some((stem, brackets)) = stem.zip(pieces.map(Brackets::parse).collect::<Option<Vec<_>>>()) else {
            return Err(bad("is malformed").fix("write ascending ranges, as in node[001-064,070]"));
        };
        if brackets.iter().map(Brackets::count).fold(1, u64::saturating_mul)
            > (MAX_NAMED_HOSTS - names.len()) as u64
        {
            return Err(bad(&format!("names over {MAX_NAMED_HOSTS} hosts, which is the limit")));
        }
        if stem.len() + brackets.iter().map(Brackets::longest).sum::<usize>() > MAX_NAME {
            return Err(bad(&format!("has a name of over {MAX_NAME} characters")));
        }
        let extend =
            |stems: Vec<String>, next: &Brackets| stems.iter().flat_map(|stem| next.after(stem)).collect();
        names.extend(brackets.iter().fold(vec![stem.to_owned()], extend));
    }
    Ok(names)
}

/// Splits at the commas and spaces that are outside brackets.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let separates = move |c: char| {
        inside = c == '[' || (inside && c != ']');
        !inside && (c == ',' || c.is_whitespace())
    };
    list.split(separates).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_as_slurm_does() {
        for (list, names) in [
            ("n[08-10],login", "n08 n09 n10 login"),
            ("SW[58,14]", "SW58 SW14"),
            ("r[1-2]n[1-2]-ib", "r1n1-ib r1n2-ib r2n1-ib r2n2-ib"),
            ("switch.2.[9-10] a_b[1, 3]", "switch.2.9 switch.2.10 a_b1 a_b3"),
            ("n[1,002-003,04]", "n1 n002 n003 n04"),
        ] {
            assert_eq!(expand(list).unwrap().join(" "), names);
        }
    }

    #[test]
    fn refuses_what_is_malformed_or_huge() {
        for list in ["n[5-2]", "n[1-", "n]", "n[]", "n[a]", "n[1-99999999999]", "a[1-9999]b[1-9999]"] {
            assert!(expand(list).is_err(), "{list}");
        }
    }
}
