//! Defines the outcome of a run as plain data, which serialises to the JSON of `collsim run`.

use std::fmt;

use collsim_kernel::{CriticalPath, MemorySample, QueueUse, Timeline};
use collsim_network::LoadSample;
use collsim_payloads::Verification;
use collsim_sim_core::{Bytes, RangeSet, Time};
use collsim_spec::{ErrorClass, Finding, Footprint, Rank, byte_count, nanoseconds};
use serde::{Serialize, Serializer};

use crate::{AlgorithmUse, Blocked, Printed, ProfileRow, WaitGraph};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every rank finished, and the data is right.
    Completed,
    /// Some rank can never finish.
    Hang,
    /// An MPI error or an assertion ended the job.
    Abort,
    /// Every rank finished, and some buffer is wrong.
    WrongData,
    /// A limit stopped the run; nothing is proved.
    BudgetExceeded,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: &[Self] =
        &[Self::Completed, Self::Hang, Self::Abort, Self::WrongData, Self::BudgetExceeded];

    /// Its name in results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Hang => "hang",
            Self::Abort => "abort",
            Self::WrongData => "wrong_data",
            Self::BudgetExceeded => "budget_exceeded",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The result of one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    /// The version of the JSON form.
    pub format: u32,
    /// How it ended.
    pub verdict: Verdict,
    /// The number of ranks.
    pub ranks: u32,
    /// The ranks' times in the call or program, if all finished.
    #[serde(rename = "time_ns")]
    pub time: Option<Times>,
    /// The simulated time of the verdict.
    #[serde(rename = "end_ns", serialize_with = "nanoseconds")]
    pub end: Time,
    /// If the workload times a call again and again: how often. The times are then for one call, and the messages and
    /// the traffic those of the first timed one.
    #[serde(skip)]
    pub timed_calls: Option<u32>,
    /// The sends between different ranks.
    pub messages: u64,
    /// Their payload.
    #[serde(serialize_with = "byte_count")]
    pub bytes: Bytes,
    /// The memory of the simulated job.
    pub memory: Memory,
    /// In a hang, the ranks that have not finished.
    pub blocked: Vec<Blocked>,
    /// In an abort, the first error.
    pub error: Option<MpiError>,
    /// Why the run did not complete, root causes first.
    pub causes: Vec<Finding>,
    /// What may go wrong another time, and settings without effect.
    pub warnings: Vec<Finding>,
    /// The faults that struck, as they were written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// The algorithms that ran.
    pub algorithms: Vec<AlgorithmUse>,
    /// Whether a rule of the job's tuning file chose one of them.
    #[serde(skip)]
    pub tuned: bool,
    /// The cheapest level at which any data was checked.
    pub verification: Verification,
    /// What the job ran on.
    pub machine: Machine,
    /// How busy the network was.
    pub network: NetworkUse,
    /// The events that the simulator handled.
    pub events: u64,
    /// What the ranks printed, in time order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub printed: Vec<Printed>,
    /// What the ranks of a compiled or Python program wrote to standard error, in time order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub printed_errors: Vec<Printed>,
    /// Where such a program spent its time in MPI, the longest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profile: Vec<ProfileRow>,
    /// When each rank finished, if it did. On request.
    #[serde(rename = "finish_ns", serialize_with = "finish_times", skip_serializing_if = "Option::is_none")]
    pub finish: Option<Vec<Option<Time>>>,
    /// What each rank sent to each other, sorted. On request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Vec<Traffic>>,
    /// Where the time of the slowest rank went, if all finished. On request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critical_path: Option<CriticalPath>,
    /// Every call and message. On request.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
    /// In a hang, who waits for whom.
    #[serde(skip)]
    pub wait_graph: Option<WaitGraph>,
    /// If the job has [`matches`](crate::Job::matches): the choices that its wildcards had.
    #[serde(skip)]
    pub matching: Option<crate::Matching>,
}

impl MpiError {
    /// An error that no line of the program is known for.
    pub fn new(rank: Rank, call: &'static str, class: ErrorClass, text: String) -> Self {
        Self { rank, call, class, text, file: None, line: None }
    }
}

impl Outcome {
    /// Whether it has completed, with a warning that MPI does not allow what the program does.
    pub fn is_erroneous(&self) -> bool {
        self.verdict == Verdict::Completed && self.warnings.iter().any(Finding::is_erroneous)
    }

    /// The links that an outcome names unless all were asked for.
    pub const BUSIEST_LINKS: usize = 5;

    /// Drops the parts that `detail` does not ask for.
    #[doc(hidden)]
    pub fn keep_only(&mut self, detail: crate::Detail) {
        self.finish.take_if(|_| !detail.ranks);
        self.traffic.take_if(|_| !detail.traffic);
        self.timeline.take_if(|_| !detail.timeline);
        self.critical_path.take_if(|_| !detail.path);
        if !detail.load {
            self.network.load.clear();
        }
        if !detail.links {
            self.network.links.truncate(Self::BUSIEST_LINKS);
        }
        if !detail.memory {
            (self.memory.rank_history, self.memory.node_history) = Default::default();
        }
    }

    /// The lines of standard output and standard error together, in time order.
    pub fn all_printed(&self) -> Vec<&Printed> {
        let mut lines: Vec<_> = self.printed.iter().chain(&self.printed_errors).collect();
        lines.sort_by_key(|line| (line.time, line.rank));
        lines
    }

    /// The run has reached its limit of simulated time.
    pub fn stop_at(&mut self, limit: Time) {
        (self.verdict, self.end, self.time) = (Verdict::BudgetExceeded, limit, None);
        let text = format!("the run reached its limit of {limit} of simulated time");
        self.causes.push(Finding::new("budget", everyone(self.ranks), text).fix("raise --max-time"));
    }

    /// Leaves out what lies after the end of a run that was stopped, since the ranks' clocks run ahead.
    pub(crate) fn forget_the_future(&mut self) {
        let end = self.end;
        self.timeline.iter_mut().for_each(|timeline| timeline.cut_at(end));
        self.finish.iter_mut().flatten().for_each(|finish| *finish = finish.filter(|&time| time <= end));
        self.printed.retain(|line| line.time <= end);
        self.printed_errors.retain(|line| line.time <= end);
        for history in [&mut self.memory.rank_history, &mut self.memory.node_history] {
            history.retain(|sample| sample.time <= end);
        }
    }

    /// A completed run of `ranks` ranks in which nothing happened.
    pub fn blank(ranks: u32) -> Self {
        Self {
            format: 1,
            verdict: Verdict::Completed,
            ranks,
            time: None,
            end: Time::ZERO,
            timed_calls: None,
            messages: 0,
            bytes: Bytes::ZERO,
            memory: Memory::default(),
            blocked: Vec::new(),
            error: None,
            causes: Vec::new(),
            warnings: Vec::new(),
            faults: Vec::new(),
            algorithms: Vec::new(),
            tuned: false,
            verification: Verification::Unchecked,
            machine: Machine::default(),
            network: NetworkUse::default(),
            events: 0,
            printed: Vec::new(),
            printed_errors: Vec::new(),
            profile: Vec::new(),
            finish: None,
            traffic: None,
            critical_path: None,
            timeline: None,
            wait_graph: None,
            matching: None,
        }
    }
}

/// A time over the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Times {
    /// The least.
    #[serde(serialize_with = "nanoseconds")]
    pub min: Time,
    /// The mean.
    #[serde(serialize_with = "nanoseconds")]
    pub mean: Time,
    /// The greatest.
    #[serde(serialize_with = "nanoseconds")]
    pub max: Time,
}

/// The peaks of a job's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Memory {
    /// The most that any rank held at once.
    #[serde(rename = "peak_rank_bytes", serialize_with = "byte_count")]
    pub peak_rank: Bytes,
    /// The most that any node held at once.
    #[serde(rename = "peak_node_bytes", serialize_with = "byte_count")]
    pub peak_node: Bytes,
    /// For each cause, the most that any rank held.
    pub by_cause: Footprint,
    /// The rank with the highest peak over time. On request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rank_history: Vec<MemorySample>,
    /// The node with the highest peak over time. On request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_history: Vec<MemorySample>,
}

/// The error that ended a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MpiError {
    /// Who raised it.
    pub rank: Rank,
    /// The call that the program had made.
    pub call: &'static str,
    /// Its class.
    pub class: ErrorClass,
    /// What went wrong.
    pub text: String,
    /// The file of the call, in a program that may have several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line of the rank program, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// What a job ran on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Machine {
    /// The nodes that hold ranks.
    pub nodes: u32,
    /// The most ranks on one of them.
    pub ranks_per_node: u32,
    /// The fewest.
    pub fewest_ranks_per_node: u32,
    /// The name of the fabric.
    pub fabric: String,
    /// The topology in one line.
    pub topology: String,
    /// The network model.
    pub model: &'static str,
    /// The MPI library.
    pub library: &'static str,
    /// Open MPI's point-to-point layer, if that is UCX or ob1.
    pub transport: Option<&'static str>,
    /// What was assumed where the input is silent, and what was approximated.
    pub assumptions: Vec<String>,
}

/// How busy the network was.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NetworkUse {
    /// The links that the network model has loaded, the busiest first: a few, or on request all.
    pub links: Vec<LinkUse>,
    /// Their load over time. On request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub load: Vec<LoadSample>,
    /// The NICs' queues for sending.
    pub transmit: QueueUse,
    /// The NICs' queues for receiving.
    pub receive: QueueUse,
    /// The longest that the flow solver let a change wait. Zero if sharing was exact.
    #[serde(rename = "batching_wait_ns", serialize_with = "nanoseconds")]
    pub batching_wait: Time,
    /// What the packet model counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packets: Option<crate::PacketCounts>,
}

/// The load of one direction of a cable.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LinkUse {
    /// Its two ends.
    pub name: String,
    /// The payload that crossed it.
    #[serde(serialize_with = "byte_count")]
    pub bytes: Bytes,
    /// That as a share of what it could have carried during the run.
    pub utilisation: f64,
}

/// What one rank sent to another. In JSON it is an array of the four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// The sender.
    pub from: Rank,
    /// The receiver.
    pub to: Rank,
    /// The number of messages.
    pub messages: u64,
    /// Their payload.
    pub bytes: Bytes,
}

impl Serialize for Traffic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.from, self.to, self.messages, self.bytes.0).serialize(serializer)
    }
}

/// All ranks of a job of that size.
pub(crate) fn everyone(ranks: u32) -> RangeSet {
    RangeSet::from_ranges([0..=ranks - 1])
}

fn finish_times<S: Serializer>(times: &Option<Vec<Option<Time>>>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(times.iter().flatten().map(|time| time.map(Time::as_ns_f64)))
}
