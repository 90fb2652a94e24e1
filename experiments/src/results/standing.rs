//! Decides which of several rivals is the fastest, and by how much.

use std::collections::BTreeMap;

use super::{Row, mean, statistics::lead};

/// How the fastest rival stands to the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lead {
    /// The next takes that many times as long.
    By(f64),
    /// It takes no time, as a library's call without data, so there is no ratio.
    NoTime,
    /// The repeats do not tell it from some other.
    Tie,
    /// No other completed all its runs.
    Alone,
}

/// The index of the rival with the least mean time among those whose runs all completed, and its lead.
pub fn fastest<'a>(rivals: &[impl AsRef<[Row<'a>]>]) -> Option<(usize, Lead)> {
    let mut sound = Vec::new();
    for (index, runs) in rivals.iter().map(AsRef::as_ref).enumerate() {
        let time = |run: &Row| run.number("time_max_ns").filter(|_| run.has_completed());
        let times: Option<Vec<f64>> = runs.iter().map(time).collect();
        sound.extend(times.and_then(|times| Some((mean(&times)?.value, index, runs, times))));
    }
    sound.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((_, index, best_runs, best_times), others) = sound.split_first()?;
    let leads = others.iter().map(|(_, _, runs, times)| {
        let pair = |(best, other): (usize, usize)| (best_times[best], times[other]);
        let (faster, slower): (Vec<_>, Vec<_>) = pairs(best_runs, runs).into_iter().map(pair).unzip();
        lead(&faster, &slower)
    });
    let lead = match leads.collect::<Option<Vec<f64>>>() {
        Some(leads) if leads.first().is_some_and(|lead| lead.is_infinite()) => Lead::NoTime,
        Some(leads) => leads.first().map_or(Lead::Alone, |&nearest| Lead::By(nearest)),
        None => Lead::Tie,
    };
    Some((*index, lead))
}

/// The indices of the runs of two points that are the same repeat, and so met the same noise.
pub fn pairs(first: &[Row], second: &[Row]) -> Vec<(usize, usize)> {
    let by_repeat = |runs: &[Row]| {
        let mut order: Vec<usize> = (0..runs.len()).collect();
        order.sort_by_key(|&index| runs[index].pairing());
        let mut repeats = BTreeMap::<String, Vec<usize>>::new();
        order.into_iter().for_each(|index| {
            repeats.entry(runs[index].pairing().0.to_owned()).or_default().push(index);
        });
        repeats
    };
    // A repeat has several runs where the seed is a setting too.
    let mut others = by_repeat(second);
    let paired =
        |(repeat, own): (String, Vec<usize>)| own.into_iter().zip(others.remove(&repeat).unwrap_or_default());
    by_repeat(first).into_iter().flat_map(paired).collect()
}

#[cfg(test)]
mod tests {
    use super::{super::Results, *};

    #[test]
    fn a_repeat_that_one_rival_lacks_is_left_out_of_the_lead() {
        let row = |(repeat, time): (u32, u32)| vec![repeat.to_string(), "completed".into(), time.to_string()];
        let rows = [(0, 100), (1, 900), (2, 200), (3, 300), (0, 200), (2, 400), (3, 600)].map(row);
        let results =
            Results::new(["repeat", "verdict", "time_max_ns"].map(String::from).into(), rows.into());
        let runs: Vec<_> = results.rows().collect();
        assert_eq!(pairs(&runs[..4], &runs[4..]), [(0, 0), (2, 1), (3, 2)]);
        assert_eq!(fastest(&[&runs[4..], &runs[..4]]), Some((1, Lead::By(2.0))));
    }
}
