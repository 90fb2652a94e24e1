//! Reads what the benchmark has written, and refuses what does not belong together.

use std::{collections::BTreeMap, path::Path};

use collsim_input::read_text;
use collsim_sim_core::{InputError, excerpt};
use serde::Deserialize;

/// A line of a launch's results; `benchmark.c` writes them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    Start(Start),
    Node(Layout),
    Adapter(Adapter),
    /// The two ranks of the nearest pair ran on one core.
    SharedCore,
    /// The name of a curve whose points follow.
    Begun(String),
    Point {
        curve: String,
        bytes: u64,
        seconds: f64,
    },
    /// The bytes a second that all ranks of a node sent together.
    NodeRate(f64),
    Call {
        number: usize,
        seconds: f64,
        is_right: bool,
    },
    End,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Start {
    job: String,
    /// As `MPI_Get_library_version` gives it.
    library: String,
    pub ranks: u32,
    pub ranks_per_node: u32,
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Node {
    pub host: String,
    pub processor: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Layout {
    pub cores: u32,
    pub sockets: u32,
    pub numa_domains: u32,
    /// The last-level caches, and their size together.
    pub caches: u32,
    pub cache_kib: u64,
}

/// An active port of an RDMA adapter.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Adapter {
    pub name: String,
    pub link_layer: String,
    pub gbit_per_s: f64,
}

impl Start {
    /// The library's name and release, without what follows them.
    pub(crate) fn library(&self) -> String {
        let words: Vec<_> = self.library.split_whitespace().map(|word| word.trim_end_matches(',')).collect();
        let is_release = |word: &&str| word.contains('.') && word.contains(|c: char| c.is_ascii_digit());
        let end = words.iter().position(is_release).map_or(words.len().min(6), |at| at + 1);
        words[..end].join(" ").replace(" Version:", "")
    }

    /// That of the first node.
    pub(crate) fn processor(&self) -> &str {
        self.nodes.first().map_or("", |node| node.processor.trim())
    }
}

/// The results of one launch.
pub(crate) struct Record {
    pub start: Start,
    pub lines: Vec<Line>,
    /// The path of its file.
    pub place: String,
}

impl Record {
    /// `None` if the launch got no further than its first line.
    fn read(path: &Path) -> Result<Option<Self>, InputError> {
        let (text, place) = (read_text(path)?, path.display().to_string());
        let mut written = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
        let mut lines = Vec::new();
        while let Some((number, line)) = written.next() {
            match serde_json::from_str::<Line>(line) {
                Ok(read) if read.is_possible() => lines.push(read),
                // The job ended while it wrote this line.
                Err(error) if error.is_eof() && written.peek().is_none() => {}
                _ => {
                    let error =
                        InputError::new(format!("`{}` is no result of collsim's benchmark", excerpt(line)));
                    return Err(error.at_line(&place, number).fix("remove the file, and run the job again"));
                }
            }
        }
        match lines.first().cloned() {
            None => Ok(None),
            Some(Line::Start(start)) => Ok(Some(Self { start, lines, place })),
            Some(_) => Err(InputError::new("its first line is missing").at(place).fix("copy the file again")),
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.lines.last() == Some(&Line::End)
    }

    /// The time of the call with that `number` in seconds, and whether its data was right.
    pub(crate) fn call(&self, wanted: usize) -> Option<(f64, bool)> {
        self.lines.iter().find_map(|line| match *line {
            // A clock may be too coarse to see the call.
            Line::Call { number, seconds, is_right } if number == wanted => {
                Some((seconds.max(1e-9), is_right))
            }
            _ => None,
        })
    }
}

impl Line {
    fn is_possible(&self) -> bool {
        match *self {
            Self::Point { seconds, .. } | Self::Call { seconds, .. } => (0.0..1e6).contains(&seconds),
            Self::NodeRate(rate) | Self::Adapter(Adapter { gbit_per_s: rate, .. }) => {
                (0.0..1e14).contains(&rate)
            }
            Self::Start(Start { ranks, ranks_per_node, ref nodes, .. }) => {
                (1..=ranks).contains(&ranks_per_node) && !nodes.is_empty()
            }
            Self::Node(Layout { cores, cache_kib, .. }) => {
                (1..1 << 20).contains(&cores) && cache_kib < 1 << 40
            }
            _ => true,
        }
    }
}

/// The results of a job, of which there are some.
pub(crate) struct Records {
    by_step: BTreeMap<String, Record>,
    /// How the first launch that left any began.
    pub start: Start,
    /// The steps that did not run to their end.
    pub unfinished: Vec<String>,
    /// The settings of the library's collectives that all launches have inherited, as `name=value`.
    pub settings: Vec<String>,
}

impl Records {
    /// Those of the `steps` of the job with that `id`.
    pub(crate) fn read(folder: &Path, id: &str, steps: &[String]) -> Result<Self, InputError> {
        let (mut by_step, mut first, mut unfinished) = (BTreeMap::new(), None::<(Start, String)>, Vec::new());
        for step in steps {
            let path = folder.join(format!("results/{step}.jsonl"));
            let record = if path.exists() { Record::read(&path)? } else { None };
            unfinished.extend((!record.as_ref().is_some_and(Record::is_finished)).then(|| step.clone()));
            let Some(record) = record else { continue };
            let refuse = |cause: String| {
                let fix = format!("remove {}, and run the job again", folder.join("results").display());
                Err(InputError::new(cause).at(&record.place).fix(fix))
            };
            let (own, (other, place)) =
                (&record.start, first.get_or_insert_with(|| (record.start.clone(), record.place.clone())));
            if own.job != id {
                return refuse("these are the results of another job".into());
            } else if own.library() != other.library() {
                let (own, other) = (own.library(), other.library());
                return refuse(format!("this is from another library: {own}, where {place} has {other}"));
            } else if own.processor() != other.processor() {
                let (own, other) = (own.processor(), other.processor());
                return refuse(format!("this is from another machine: {own}, where {place} has {other}"));
            }
            by_step.insert(step.clone(), record);
        }
        let (start, _) = first.ok_or_else(|| {
            InputError::new("the job has left no results")
                .at(folder.display())
                .fix("run its run.sh on the cluster, and bring back the folder `results` that it fills")
        })?;
        let settings = read_text(&folder.join("results/settings.txt")).unwrap_or_default();
        Ok(Self { by_step, start, unfinished, settings: settings.lines().map(str::to_owned).collect() })
    }

    pub(crate) fn of(&self, step: &str) -> Option<&Record> {
        self.by_step.get(step)
    }

    /// The lines of `step`, if it has any.
    pub(crate) fn lines(&self, step: &str) -> &[Line] {
        self.of(step).map_or(&[], |record| &record.lines)
    }
}
