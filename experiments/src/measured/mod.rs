//! Benchmark output as it comes from a job: OSU, Intel MPI Benchmarks, or a spreadsheet.
//!
//! [`read`] finds the tables of a file. A [`Curve`] is the median of those that measure one pair of ranks.

mod columns;
mod curve;
mod launcher;
mod log;
mod sheet;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, path::Path};

use collsim_input::{UniqueKeys, read_text};
use collsim_models::Collective;
use collsim_sim_core::{Bytes, InputError};
pub use curve::Curve;

/// What a table has measured.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    /// Half a round trip.
    Latency,
    /// Streaming in one direction.
    Bandwidth,
    Collective(Collective),
    /// Times of something that the file does not name.
    Times,
    /// Numbers under no heading, held as if they were microseconds.
    Numbers,
    /// A benchmark that nothing here simulates, by its name.
    Other(String),
}

/// One size of a table. Times are in seconds; for a bandwidth, the time per message of all pairs together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    pub bytes: Bytes,
    pub mean: Option<f64>,
    pub max: Option<f64>,
}

/// What a file says about how a benchmark was started.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Launch {
    pub ranks: Option<u32>,
    pub ranks_per_node: Option<u32>,
    pub algorithm: Option<String>,
    /// As in `--map-by`.
    pub mapping: Option<String>,
}

/// One run of one benchmark.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub(crate) test: Test,
    /// The file and line of its start.
    pub(crate) place: String,
    pub(crate) launch: Launch,
    /// The pairs of ranks that ran at once, in a point-to-point test.
    pub(crate) pairs: u32,
    pub(crate) rows: Vec<Row>,
    /// Whether an OSU benchmark printed it.
    pub(crate) is_osu: bool,
    /// What of its file could not be used, each with its place.
    pub(crate) left_out: Vec<String>,
}

impl Table {
    fn new(test: Test, place: String, launch: Launch) -> Self {
        Self { test, place, launch, pairs: 1, rows: Vec::new(), is_osu: false, left_out: Vec::new() }
    }

    /// Whether its sizes are those of all ranks' blocks together, where collsim's are those of one block.
    pub(crate) fn gives_whole_vector(&self) -> bool {
        self.is_osu && self.test == Test::Collective(Collective::ReduceScatter)
    }

    /// Says that this table is left out, and `why`.
    pub(crate) fn passed_over(&self, why: &str) -> String {
        let rows = if self.rows.len() == 1 {
            "1 row is".to_owned()
        } else {
            format!("{} rows are", self.rows.len())
        };
        format!("{}: {rows} left out: {why}", self.place)
    }
}

/// The lines that were meant as rows of the tables and could not be used, each with its place and the reason.
pub fn left_out(tables: &[Table]) -> Vec<String> {
    tables.iter().flat_map(|table| table.left_out.clone()).collect()
}

fn row_left_out(origin: &str, line: usize, why: &str) -> String {
    format!("{origin}:{line}: the row is left out: {why}")
}

impl Test {
    /// From a name such as `Allreduce`, `osu_bw` or `imb_pingpong`.
    fn named(name: &str) -> Self {
        let lower = name.trim().to_lowercase();
        match lower.trim_start_matches("osu_").trim_start_matches("imb_") {
            "latency" | "pingpong" | "multi latency" | "multi-pingpong" => Self::Latency,
            "bandwidth" | "bw" | "mbw_mr" | "uniband" | "multiple bandwidth / message rate" => {
                Self::Bandwidth
            }
            other => {
                let word = other.trim_end_matches(" latency").trim_end_matches(" personalized exchange");
                let word = word.replace("all-to-all", "alltoall").replace("broadcast", "bcast");
                word.parse().map_or_else(|_| Self::Other(name.trim().to_owned()), Self::Collective)
            }
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Latency => "latency",
            Self::Bandwidth => "bandwidth",
            Self::Collective(collective) => collective.name(),
            Self::Times => "times",
            Self::Numbers => "numbers",
            Self::Other(name) => name,
        }
    }
}

/// The tables of a file, of which there is at least one.
pub fn read(path: &Path) -> Result<Vec<Table>, InputError> {
    parse(&read_text(path)?, &path.display().to_string())
}

/// The tables in the text of a file. `origin` names it in errors.
pub fn parse(text: &str, origin: &str) -> Result<Vec<Table>, InputError> {
    if let Err(error) = serde_json::from_str::<UniqueKeys>(text)
        && error.is_data()
    {
        return Err(InputError::new(error.to_string()).at(origin));
    }
    let text = &unwrapped(text);
    let mut tables = if log::is_log(text) { log::parse(text, origin)? } else { sheet::parse(text, origin)? };
    let remarks = left_out(&tables);
    tables.retain(|table| !table.rows.is_empty());
    tables.iter_mut().for_each(|table| table.left_out.clear());
    if tables.is_empty() {
        let first = remarks.first().map_or(String::new(), |remark| format!(" ({remark})"));
        let error = InputError::new(format!("there is no table of measurements in it{first}")).at(origin);
        return Err(
            error.fix("give the output of an OSU or Intel MPI benchmark, or a CSV of bytes and microseconds")
        );
    }
    tables[0].left_out = remarks;
    Ok(tables)
}

/// A job's output as a CSV file with the columns of a sweep's results, or `None` if `text` is no such output.
/// What the output does not say is left empty.
pub fn log_as_csv(text: &str, origin: &str) -> Result<Option<String>, InputError> {
    const COLUMNS: [&str; 6] =
        ["collective", "ranks", "ranks_per_node", "size_bytes", "time_mean_s", "time_max_s"];
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    if !log::is_log(&unwrapped(text)) {
        return Ok(None);
    }
    let mut rows = Vec::new();
    for table in parse(text, origin)? {
        let Table { test, launch, rows: sizes, .. } = &table;
        let parts = launch.ranks.filter(|_| table.gives_whole_vector()).map_or(1, u64::from);
        let name = cell((*test != Test::Times).then(|| test.name()));
        rows.extend(sizes.iter().map(|row| {
            let settings = [
                name.clone(),
                cell(launch.ranks),
                cell(launch.ranks_per_node),
                (row.bytes.0 / parts).to_string(),
            ];
            settings.into_iter().chain([cell(row.mean), cell(row.max)]).collect()
        }));
    }
    Ok(Some(crate::results::to_csv(&COLUMNS.map(String::from), &rows)))
}

fn unwrapped(text: &str) -> Cow<'_, str> {
    serde_json::from_str(text).map_or(text.into(), |json| lines_of(&json).into())
}

/// The log in a JSON document, as job operators store it: its strings, one to a line.
fn lines_of(json: &serde_json::Value) -> String {
    match json {
        serde_json::Value::String(line) => format!("{line}\n"),
        serde_json::Value::Array(items) => items.iter().map(lines_of).collect(),
        serde_json::Value::Object(fields) => fields.values().map(lines_of).collect(),
        _ => String::new(),
    }
}

/// What the tables measure, as a list for a message.
pub(crate) fn contents(tables: &[Table]) -> String {
    let names: std::collections::BTreeSet<_> = tables.iter().map(|table| table.test.name()).collect();
    names.into_iter().take(12).collect::<Vec<_>>().join(", ")
}

/// Of values of which there is at least one.
pub(crate) fn median(values: Vec<f64>) -> f64 {
    crate::results::median(&values).expect("there is a value").value
}
