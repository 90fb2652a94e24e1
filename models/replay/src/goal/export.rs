//! Writes a run as a GOAL schedule. Each operation requires what its rank had waited for, and follows the one before
//! it.

use std::{collections::BTreeMap, fmt, sync::Mutex};

use collsim_mpi::{
    AlgorithmSpec, Comm, Demand, Job, Launch, Outcome, Planner, Verdict, Workload,
    front_end::{Envelope, RequestId, TraceEvent},
    simulate,
};
use collsim_sim_core::{Bytes, InputError, Lookup, Task};

/// The most messages of an export, whose text then takes about 2.5 GB.
const MOST_MESSAGES: u64 = 20_000_000;

/// What the ranks of a workload did. It displays as GOAL text.
pub struct Export {
    traces: Vec<Vec<TraceEvent>>,
    /// The run that was recorded. Its sends all waited for their receives, so its times say little.
    pub outcome: Outcome,
    /// Whether copies and reductions are written as calcs, with the times that they take on the job's fabric.
    /// At first they are.
    pub local_work: bool,
}

/// Runs a workload and keeps the trace of its run.
struct Recorder<'a> {
    workload: &'a dyn Workload,
    traces: Mutex<Vec<Vec<TraceEvent>>>,
}

impl Workload for Recorder<'_> {
    fn demand(&self, job: &Job, nodes: u32, planner: &Planner) -> Result<Demand, InputError> {
        let demand = self.workload.demand(job, nodes, planner)?;
        if demand.messages <= MOST_MESSAGES {
            return Ok(demand);
        }
        let cause =
            format!("the schedule would have {} messages; the limit is {MOST_MESSAGES}", demand.messages);
        Err(InputError::new(cause).fix("use fewer ranks or an algorithm with P log P messages"))
    }

    fn may_run_twice(&self) -> bool {
        false
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        Box::new(Recording { launch: self.workload.launch(), traces: &self.traces })
    }
}

struct Recording<'a> {
    launch: Box<dyn Launch + 'a>,
    traces: &'a Mutex<Vec<Vec<TraceEvent>>>,
}

impl Launch for Recording<'_> {
    fn start(&self, world: Comm) -> Task {
        world.keep_traces();
        self.launch.start(world)
    }

    fn conclude(&self, world: &Comm, outcome: &mut Outcome) -> Result<(), InputError> {
        *self.traces.lock().expect("no thread has panicked") = world.take_traces();
        self.launch.conclude(world, outcome)
    }
}

impl Export {
    /// Runs `workload`, which is made of collectives, and keeps what its ranks do. A run that does not complete
    /// is refused.
    pub fn record(job: &Job, workload: &dyn Workload) -> Result<Self, InputError> {
        let mut job = job.clone();
        // An eager send is over when it returns, which would hide whether the algorithm waits for it.
        job.fabric.network.eager_limit = Some(Bytes::ZERO);
        job.fabric.shared_memory.eager_limit = Some(Bytes::ZERO);
        job.limits.messages = job.limits.messages.min(MOST_MESSAGES + 1);
        let recorder = Recorder { workload, traces: Mutex::default() };
        let outcome = simulate(&job, &recorder)?;
        if outcome.verdict != Verdict::Completed {
            let why = outcome.causes.first().map(|cause| format!(": {}", cause.text)).unwrap_or_default();
            let cause =
                format!("with sends that wait for their receives, the verdict is {}{why}", outcome.verdict);
            return Err(InputError::new(cause).fix("export a run that completes"));
        }
        let traces = recorder.traces.into_inner().expect("no thread has panicked");
        Ok(Self { traces, outcome, local_work: true })
    }

    fn write_block(&self, f: &mut fmt::Formatter<'_>, trace: &[TraceEvent], tags: &mut Tags) -> fmt::Result {
        let received = sizes_received(trace);
        let (mut open, mut awaited, mut count) = (Lookup::<RequestId, u32>::default(), Vec::new(), 0);
        for (place, &event) in trace.iter().enumerate() {
            let label = count + 1;
            let request = match event {
                TraceEvent::Waited(request, _) => {
                    awaited.extend(open.remove(&request));
                    continue;
                }
                TraceEvent::Send(envelope, Bytes(size), request) => {
                    writeln!(f, "l{label}: send {size}b to {} tag {}", envelope.source, tags.of(envelope))?;
                    request
                }
                TraceEvent::Receive(envelope, room, request) => {
                    let (size, source) =
                        (received.get(&place).unwrap_or(&room).0, envelope.source.0.cast_signed());
                    writeln!(f, "l{label}: recv {size}b from {source} tag {}", tags.of(envelope))?;
                    request
                }
                TraceEvent::Work(time) if self.local_work && time.as_ns_f64() >= 0.5 => {
                    writeln!(f, "l{label}: calc {}", time.as_ns_f64().round())?;
                    RequestId::NONE
                }
                TraceEvent::Work(_) => continue,
            };
            if count > 0 && !awaited.contains(&count) {
                writeln!(f, "l{label} irequires l{count}")?;
            }
            awaited.drain(..).try_for_each(|earlier| writeln!(f, "l{label} requires l{earlier}"))?;
            if request == RequestId::NONE {
                awaited.push(label);
            } else {
                open.insert(request, label);
            }
            count = label;
        }
        Ok(())
    }
}

/// For the place of each receive, the size of the message that it got.
fn sizes_received(trace: &[TraceEvent]) -> Lookup<usize, Bytes> {
    let (mut places, mut sizes) = (Lookup::default(), Lookup::default());
    for (place, &event) in trace.iter().enumerate() {
        if let TraceEvent::Receive(_, _, request) = event {
            places.insert(request, place);
        } else if let TraceEvent::Waited(request, Some(size)) = event
            && let Some(place) = places.remove(&request)
        {
            sizes.insert(place, size);
        }
    }
    sizes
}

/// GOAL has no communicators and no negative tags, so each context and tag gets a number from 0.
#[derive(Default)]
struct Tags(BTreeMap<(u32, i32), i32>);

impl Tags {
    fn of(&mut self, Envelope { context, tag, .. }: Envelope) -> i32 {
        let next = self.0.len() as i32;
        if tag == Envelope::ANY_TAG { -1 } else { *self.0.entry((context, tag)).or_insert(next) }
    }
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "num_ranks {}", self.traces.len())?;
        for used in &self.outcome.algorithms {
            let algorithm = AlgorithmSpec::new(&used.name, used.parameters).to_string();
            writeln!(f, "// {}: {}", used.collective, algorithm.escape_default())?;
        }
        let mut tags = Tags::default();
        for (rank, trace) in self.traces.iter().enumerate() {
            writeln!(f, "\nrank {rank} {{")?;
            self.write_block(f, trace, &mut tags)?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}
