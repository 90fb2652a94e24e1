//! Slurm's host lists, such as `node[001-064,070],login1`.

use collsim_sim_core::InputError;

/// The most hosts that a file or a list may name.
pub(crate) const MAX_NAMED_HOSTS: usize = 1 << 20;
/// A DNS name is no longer.
const MAX_NAME: usize = 255;

/// The names of a list, in its order.
pub(crate) fn expand(list: &str) -> Result<Vec<String>, InputError> {
    let mut names = Vec::new();
    for item in items(list) {
        let shown: String = item.chars().take(80).collect();
        let bad = |cause: &str| InputError::new(format!("the host list `{shown}` {cause}"));
        let malformed = || bad("is malformed").fix("write ascending ranges, as in node[001-064,070]");
        let (count, longest) = measure(item).ok_or_else(malformed)?;
        if count > (MAX_NAMED_HOSTS - names.len()) as u64 {
            return Err(bad(&format!("names over {MAX_NAMED_HOSTS} hosts, which is the limit")));
        }
        if longest > MAX_NAME {
            return Err(bad(&format!("has a name of over {MAX_NAME} characters")));
        }
        if item.contains('[') {
            names.extend(hostlist_parser::parse(&item.replace(' ', "")).map_err(|_| malformed())?);
        } else {
            names.push(item.to_owned());
        }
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

/// How many names an item stands for and how long they get, found without making them.
fn measure(item: &str) -> Option<(u64, usize)> {
    let mut pieces = item.split('[');
    let (mut count, mut length) = (1u64, pieces.next().filter(|start| !start.contains(']'))?.len());
    for piece in pieces {
        let (ranges, suffix) = piece.split_once(']')?;
        let (mut numbers, mut digits) = (0u64, 0);
        for range in ranges.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let steps = last.trim().parse::<u64>().ok()?.checked_sub(first.trim().parse().ok()?)?;
            numbers = numbers.saturating_add(steps).saturating_add(1);
            digits = digits.max(first.len()).max(last.len());
        }
        count = count.saturating_mul(numbers);
        length += digits + suffix.len();
    }
    Some((count, length))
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
