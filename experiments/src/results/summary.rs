//! The repeats of each point, taken together.

use collsim_models::Verdict;

use super::{Interval, Results, Row, mean, median, share, to_csv};

/// What the repeats of one point say. Times are those of the slowest rank, in nanoseconds, over the runs that
/// completed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary<'a> {
    /// The runs; there is at least one.
    pub runs: Vec<Row<'a>>,
    /// The median time.
    pub median: Option<Interval>,
    /// The mean time.
    pub mean: Option<Interval>,
}

impl Summary<'_> {
    /// The share of the runs that ended so.
    pub fn share_of(&self, verdict: Verdict) -> Interval {
        share(self.runs.iter().filter(|run| run.verdict() == verdict).count(), self.runs.len())
    }
}

impl Results {
    /// The points, in the order of their first rows.
    pub fn summaries(&self) -> Vec<Summary<'_>> {
        let (mut places, mut points) = (std::collections::BTreeMap::new(), Vec::<Vec<Row>>::new());
        for row in self.rows() {
            let place = *places.entry(&row.cells[..self.settings().len()]).or_insert(points.len());
            points.resize(points.len().max(place + 1), Vec::new());
            points[place].push(row);
        }
        points.into_iter().map(summarise).collect()
    }

    /// Each distinct warning of the runs, in the order of their rows, with the number of runs that gave it.
    pub fn warnings(&self) -> Vec<(&str, usize)> {
        let (mut places, mut warnings) = (std::collections::BTreeMap::new(), Vec::new());
        for text in
            self.rows().flat_map(|row| row.text("warnings").split(" | ")).filter(|text| !text.is_empty())
        {
            let place = *places.entry(text).or_insert(warnings.len());
            warnings.resize(warnings.len().max(place + 1), (text, 0));
            warnings[place].1 += 1;
        }
        warnings
    }

    /// A CSV file with a row for each point.
    pub(crate) fn summary_csv(&self) -> String {
        let with_bounds = |name: &str, unit: &str| {
            [format!("{name}{unit}"), format!("{name}_low{unit}"), format!("{name}_high{unit}")]
        };
        let estimates = [
            ("median", "_ns"),
            ("mean", "_ns"),
            ("hang_share", ""),
            ("abort_share", ""),
            ("wrong_data_share", ""),
        ];
        let mut columns = [self.settings(), &["runs".to_owned()]].concat();
        columns.extend(estimates.into_iter().flat_map(|(name, unit)| with_bounds(name, unit)));
        let row = |point: &Summary| {
            let shares = [Verdict::Hang, Verdict::Abort, Verdict::WrongData]
                .map(|verdict| Some(point.share_of(verdict)));
            let cells = |estimate: Option<Interval>| {
                estimate.map_or(Default::default(), |Interval { value, low, high }| {
                    [value, low, high].map(|number| ((number * 1e4).round() / 1e4).to_string())
                })
            };
            let mut row =
                [&point.runs[0].cells[..self.settings().len()], &[point.runs.len().to_string()]].concat();
            row.extend([point.median, point.mean].into_iter().chain(shares).flat_map(cells));
            row
        };
        to_csv(&columns, &self.summaries().iter().map(row).collect::<Vec<_>>())
    }
}

fn summarise(runs: Vec<Row<'_>>) -> Summary<'_> {
    let completed = runs.iter().filter(|run| run.verdict() == Verdict::Completed);
    let times: Vec<_> = completed.filter_map(|run| run.number("time_max_ns")).collect();
    Summary { median: median(&times), mean: mean(&times), runs }
}
