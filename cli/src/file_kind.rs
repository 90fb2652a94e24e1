//! Recognises the kinds of file that commands write, by their content.

use std::{fs::File, io::Read, path::Path};

use collsim_experiments::results::Results;
use collsim_input::from_ron_file;
use collsim_models::{Fabric, compiled::TIMES_HEADING};
use collsim_topologies::TopologySpec;

/// Every mark of a kind stands within this many bytes of a file's start.
const LOOKED_AT: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Code,
    ComputeTimes,
    Fabric,
    Figure,
    Grades,
    Graphviz,
    JobScript,
    Page,
    Results,
    Schedule,
    Summary,
    Topology,
    Trace,
    Tuning,
}

impl FileKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Code => "C file as collsim writes it",
            Self::ComputeTimes => "recording of compute times",
            Self::Fabric => "fabric file",
            Self::Figure => "figure by collsim",
            Self::Grades => "table of grades",
            Self::Graphviz => "graph for Graphviz",
            Self::JobScript => "job script by collsim",
            Self::Page => "page by collsim",
            Self::Results => "table of results",
            Self::Schedule => "GOAL schedule",
            Self::Summary => "summary of a sweep",
            Self::Topology => "topology in RON",
            Self::Trace => "trace for Perfetto",
            Self::Tuning => "tuning file by collsim",
        }
    }

    /// Whether the file at `path` is of this kind. One that cannot be read is of none.
    pub(crate) fn describes(self, path: &Path) -> bool {
        let mut bytes = Vec::new();
        if File::open(path).and_then(|file| file.take(LOOKED_AT).read_to_end(&mut bytes)).is_err() {
            return false;
        }
        let text = String::from_utf8_lossy(&bytes);
        let is_remark = |line: &str| line.is_empty() || line.starts_with('#') || line.starts_with("//");
        let mut lines =
            text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !is_remark(line));
        let first = lines.next().unwrap_or_default();
        match self {
            Self::Code => collsim_experiments::deploy::is_unedited(&text),
            Self::ComputeTimes => text.starts_with(TIMES_HEADING),
            Self::Fabric => from_ron_file::<Fabric>(path).is_ok(),
            Self::Figure => is_figure(&bytes, &text),
            Self::Grades => first.starts_with(collsim_experiments::grade::TABLE_HEADING),
            Self::Graphviz => first.starts_with("graph {") || first.starts_with("digraph {"),
            Self::JobScript => first.starts_with("exec ") && lines.next().is_none(),
            Self::Page => first == "<!DOCTYPE html>" && text.contains("Simulated by collsim"),
            // A table that was cut short is still one.
            Self::Results => Results::read(path).is_ok() || first.starts_with("collective,algorithm,ranks,"),
            Self::Schedule => first.starts_with("num_ranks"),
            Self::Summary => first.contains("median_ns"),
            Self::Topology => matches!(from_ron_file(path), Ok(TopologySpec::Graph(_))),
            Self::Trace => first.starts_with('{') && text.contains("\"traceEvents\""),
            Self::Tuning => is_tuning_by_collsim(&text),
        }
    }
}

/// A site's own rules are work that no `tune` brings back. MPICH's selection file is known by its exact layout.
fn is_tuning_by_collsim(text: &str) -> bool {
    let is_remark = |line: &&str| line.starts_with('#') || line.starts_with("//");
    let body = text.lines().skip_while(is_remark).collect::<Vec<_>>().join("\n");
    let is_laid_out = |json: serde_json::Value| format!("{json:#}") == body.trim_end();
    text.lines().take_while(is_remark).any(|line| line.contains(", written by collsim."))
        || body.contains("\"collective=") && serde_json::from_str(&body).is_ok_and(is_laid_out)
}

/// Papers, photographs and drawings come in the same formats, so the format alone does not tell.
fn is_figure(bytes: &[u8], text: &str) -> bool {
    let chunk = |at: usize, name: &[u8]| bytes.get(at..at + 4) == Some(name);
    let dots_per_metre = [11_811u32, 5_669].map(u32::to_be_bytes);
    let is_png = chunk(0, b"\x89PNG") && chunk(37, b"pHYs") && chunk(58, b"IDAT");
    is_png && dots_per_metre.iter().any(|dots| chunk(41, dots))
        || text.starts_with("<svg ") && text.contains("@font-face{font-family:'DejaVu Sans'")
        || text.starts_with("%PDF") && text.contains("DejaVuSans") && !text.contains("/Producer")
}
