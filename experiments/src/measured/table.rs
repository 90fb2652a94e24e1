//! Holds one table of measurements: the benchmark, how it was launched, and a row for each size.

use std::collections::BTreeMap;

use collsim_models::Collective;
use collsim_sim_core::Bytes;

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
    /// All ranks of the job, if only the first `ranks` take part, as in most tables of the Intel benchmarks.
    pub started: Option<u32>,
    pub algorithm: Option<String>,
    /// As in `--map-by`.
    pub mapping: Option<String>,
    /// The settings of the launcher's line that can force an algorithm, by their names in lower case.
    pub settings: BTreeMap<String, String>,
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
    /// Whether its benchmark suite gives the whole vector of a reduce_scatter.
    pub(crate) counts_all_blocks: bool,
    /// What of its file could not be used, each with its place.
    pub(crate) left_out: Vec<String>,
}

impl Table {
    pub(crate) fn new(test: Test, place: String, launch: Launch) -> Self {
        Self {
            test,
            place,
            launch,
            pairs: 1,
            rows: Vec::new(),
            counts_all_blocks: false,
            left_out: Vec::new(),
        }
    }

    /// Whether its sizes are those of all ranks' blocks together, where collsim's are those of one block.
    pub(crate) fn gives_whole_vector(&self) -> bool {
        self.counts_all_blocks
            && matches!(self.test, Test::Collective(collective) if collective.scatters_result())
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

pub(super) fn row_left_out(origin: &str, line: usize, why: &str) -> String {
    format!("{origin}:{line}: the row is left out: {why}")
}

impl Test {
    /// From a name such as `Allreduce`, `osu_bw` or `imb_pingpong`.
    pub(super) fn named(name: &str) -> Self {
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
