//! Turns tables of measurements into the calls that were measured.

use std::collections::{BTreeMap, BTreeSet};

use collsim_models::{AlgorithmSpec, Collective, selection::by_number};
use collsim_sim_core::{Bytes, InputError, excerpt, nearest};
use collsim_topologies::MapBy;
use serde::Serialize;

use super::Setup;
use crate::measured::{Table, Test, contents, left_out, median};

/// How the ranks' times in a call become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Statistic {
    /// Their mean, as OSU reports by default.
    Mean,
    /// That of the slowest rank.
    Max,
}

/// A collective as a benchmark ran it, at any size.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// What was called.
    pub collective: Collective,
    /// As `--algorithm` takes it.
    pub algorithm: String,
    /// The size of the job.
    pub ranks: u32,
    /// Nodes fill in rank order up to this number.
    pub ranks_per_node: u32,
    /// As `--map-by` takes it, if the launcher's line names another level than the core.
    pub map_by: Option<String>,
    /// Which time was measured.
    pub statistic: Statistic,
    /// Whether a size is that of all blocks together, as OSU and the older Intel benchmarks count a reduce_scatter.
    #[serde(skip)]
    pub(super) is_whole_vector: bool,
}

/// The median of the runs of one case at one size.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub(super) case: Case,
    pub(super) size: Bytes,
    pub(super) seconds: f64,
}

/// What the files leave open, and which of their rows to take.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The collective of tables that name none. Of the others only this one is taken.
    pub collective: Option<Collective>,
    /// The algorithm that ran, whatever the files say.
    pub algorithm: Option<AlgorithmSpec>,
    /// The rank counts to take, or all. A single one is also that of tables that give none.
    pub ranks: Vec<u32>,
    /// The ranks on a node, whatever the files say.
    pub ranks_per_node: Option<u32>,
    /// The sizes to take, or all.
    pub sizes: Vec<Bytes>,
    /// By default the slowest rank's time where a table has it, and else the mean.
    pub statistic: Option<Statistic>,
}

impl Selection {
    /// The points of the tables in order, and remarks on what was left out.
    pub fn points(&self, tables: &[Table], setup: &Setup) -> Result<(Vec<Point>, Vec<String>), InputError> {
        let (mut runs, mut remarks) = (BTreeMap::<_, Vec<f64>>::new(), BTreeSet::new());
        let (has_tuning, tuned) =
            (setup.scenario.tuning.is_some(), tables.iter().filter(|table| table.launch.is_tuned()).count());
        for table in tables {
            remarks.extend(no_collective(table));
            let Some(case) = self.case_of(table, setup)? else { continue };
            if table.launch.is_tuned() != has_tuning && tuned == tables.len() {
                remarks.insert(format!(
                    "{}: the job ran under a tuning file; give that with --tuning",
                    table.place
                ));
            } else if table.launch.is_tuned() != has_tuning && tuned > 0 {
                let how = if has_tuning {
                    "without a tuning file"
                } else {
                    "under a tuning file, which --tuning takes"
                };
                remarks.insert(table.passed_over(&format!("they ran {how}")));
                continue;
            }
            let mapping = table.launch.mapping.as_deref().filter(|_| case.ranks_per_node > 1);
            if let Some(mapping) = mapping.filter(|mapping| mapping.starts_with("ppr:")) {
                remarks.insert(format!(
                    "{}: `{mapping}` is simulated as filling the cores in order, which holds on a full node",
                    table.place
                ));
            }
            let Ok(map_by) = mapping.map(level_of).transpose() else {
                let why =
                    format!("they are mapped by `{}`, which is not simulated", mapping.unwrap_or_default());
                remarks.insert(table.passed_over(&why));
                continue;
            };
            let case = Case { map_by: map_by.flatten(), ..case };
            // A call without data returns at once, which says nothing about the machine.
            let is_taken = |size: Bytes| {
                case.collective == Collective::Barrier
                    || size > Bytes::ZERO && (self.sizes.is_empty() || self.sizes.contains(&size))
            };
            for row in table.rows.iter().filter(|row| is_taken(row.bytes)) {
                let statistic = self.statistic.unwrap_or(if row.max.is_some() {
                    Statistic::Max
                } else {
                    Statistic::Mean
                });
                let Some(time) = (if statistic == Statistic::Max { row.max } else { row.mean }) else {
                    let error = InputError::new("the table does not have that statistic").at(&table.place);
                    return Err(error.fix("leave --statistic out, or run the OSU benchmark with -f"));
                };
                runs.entry((Case { statistic, ..case.clone() }, row.bytes)).or_default().push(time);
            }
        }
        if runs.is_empty() {
            let cause = format!(
                "no measured collective is left to compare with; the files hold: {}{}",
                contents(tables),
                remarks.first().map_or(String::new(), |remark| format!(" ({remark})"))
            );
            return Err(InputError::new(cause).fix("give the output of a benchmark such as osu_allreduce, and check --collective, --ranks and --size"));
        }
        let points =
            runs.into_iter().map(|((case, size), times)| Point { case, size, seconds: median(times) });
        Ok((points.collect(), left_out(tables).into_iter().chain(remarks).collect()))
    }

    fn case_of(
        &self,
        table @ Table { test, launch, place, .. }: &Table,
        setup: &Setup,
    ) -> Result<Option<Case>, InputError> {
        let missing = |what: &str, option: &str| {
            InputError::new(format!("the file does not say {what}")).at(place).fix(format!("add {option}"))
        };
        let collective = match *test {
            Test::Collective(own) if self.collective.is_none_or(|wanted| wanted == own) => own,
            Test::Times | Test::Numbers => {
                self.collective.ok_or_else(|| missing("which collective ran", "--collective NAME"))?
            }
            _ => return Ok(None),
        };
        let given = self.ranks.first().copied().filter(|_| self.ranks.len() == 1);
        let ranks = launch.ranks.or(given).ok_or_else(|| missing("how many ranks ran", "--ranks N"))?;
        if !self.ranks.is_empty() && !self.ranks.contains(&ranks) {
            return Ok(None);
        }
        let per_node = self.ranks_per_node.or(launch.ranks_per_node).map(|all| launch.taking_part(all));
        let ranks_per_node =
            per_node.ok_or_else(|| missing("how many ranks shared a node", "--ranks-per-node N"))?;
        let algorithm = match (&self.algorithm, &launch.algorithm) {
            (Some(given), _) => given.to_string(),
            (None, Some(label)) => {
                algorithm_called(label, collective, setup).map_err(|error| error.at(place))?
            }
            (None, None) => match launch.forced(collective, setup.scenario.library.unwrap_or_default()) {
                Some((label, parameters)) => {
                    algorithm_called(&label, collective, setup).map_err(|error| error.at(place))?
                        + &parameters
                }
                None => "native".to_owned(),
            },
        };
        Ok(Some(Case {
            collective,
            algorithm,
            ranks,
            ranks_per_node: ranks_per_node.min(ranks),
            map_by: None,
            statistic: Statistic::Mean,
            is_whole_vector: table.gives_whole_vector(),
        }))
    }
}

/// The level of a launcher's `--map-by`, unless that fills the cores in order.
fn level_of(mapping: &str) -> Result<Option<String>, InputError> {
    let is_in_order =
        ["core", "slot", "block"].contains(&mapping.to_lowercase().as_str()) || mapping.starts_with("ppr:");
    (!is_in_order).then(|| Ok(mapping.parse::<MapBy>()?.to_string())).transpose()
}

/// Why `table` is left out, if it measures something else than a collective.
fn no_collective(table: &Table) -> Option<String> {
    let name =
        matches!(table.test, Test::Other(_) | Test::Latency | Test::Bandwidth).then(|| table.test.name())?;
    let meant = nearest(name, Collective::ALL.iter().map(|collective| collective.name()));
    let hint = meant.map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
    Some(table.passed_over(&format!("`{}` is no collective that is simulated{hint}", excerpt(name))))
}

/// The algorithm that a label such as `BinaryTree` means: the library's own, or else a textbook's.
fn algorithm_called(label: &str, collective: Collective, setup: &Setup) -> Result<String, InputError> {
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    if ["default", "native"].contains(&letters(label).as_str()) {
        return Ok("native".to_owned());
    }
    if let Some(numbered) = by_number(collective, label) {
        return numbered.map(str::to_owned);
    }
    let names = setup.registry.of(collective).map(|entry| entry.name());
    let family = setup.scenario.library.unwrap_or_default().family();
    let meanings = [format!("{family}:{label}"), format!("{family}:basic{label}"), label.to_owned()];
    let found =
        meanings.iter().find_map(|meaning| names.clone().find(|name| letters(name) == letters(meaning)));
    found
        .map(str::to_owned)
        .ok_or_else(|| InputError::unknown(&format!("{collective} algorithm"), label, names))
}
