//! What a front end needs of a [`Comm`] beside MPI's own calls: the place in its source, its output and its errors.

use collsim_faults::Caller;
use collsim_kernel::{CallAt, FailureKind, cpu, dispatch, failure, faults};
use collsim_sim_core::{Bytes, RangeSet, Time};
use collsim_spec::{ErrorClass, Finding};
use collsim_topologies::Device;

use super::{Comm, Context, Group, Source};
use crate::HostMemory;

impl Comm {
    /// Names the text that reports quote lines from. False if the run has one already.
    pub fn set_source(&self, source: Source) -> bool {
        self.runtime.source.set(source).is_ok()
    }

    /// The line of that text which this rank is on, or 0.
    #[inline]
    pub fn set_line(&self, line: u32) {
        self.kernel().scheduler.activity_mut(self.world_rank()).line = line;
    }

    /// Adds a line to what the ranks have printed.
    pub fn print(&self, text: String) {
        self.runtime.transcript.print(self.now(), self.world_rank(), text);
    }

    /// Notes that this rank has a warning of this kind. `describe` gives its text and its fix, if they are needed.
    pub fn warn(&self, kind: &'static str, describe: impl FnOnce() -> (String, String)) {
        self.kernel().observer.warn(kind, self.world_rank(), describe);
        let call = self.current_call();
        self.kernel().observer.annotations().into_iter().for_each(|notes| notes.mark(call, kind));
    }

    pub(crate) fn current_call(&self) -> CallAt {
        let (scheduler, rank) = (&self.kernel().scheduler, self.world_rank());
        CallAt { rank, line: scheduler.activity(rank).line, time: scheduler.clock(rank) }
    }

    /// Ends the job on this rank for a known `cause`: with an error of `class`, or without one as out of budget.
    pub fn fail(&self, class: Option<ErrorClass>, text: String, cause: Finding) {
        let kind = class.map_or(FailureKind::BudgetExceeded, FailureKind::Abort);
        failure::fail(&mut self.kernel(), self.world_rank(), kind, text, Some(cause));
    }

    /// Whether the job has ended before this rank gets to go on.
    #[inline]
    pub fn has_job_ended(&self) -> bool {
        let (kernel, me) = (self.kernel(), self.world_rank());
        let now = (kernel.scheduler.clock(me), me);
        kernel.scheduler.is_halted(me)
            || kernel.observer.failure().is_some_and(|failure| (failure.time, failure.rank) < now)
    }

    /// How far the simulation has come. The clock of a rank may be ahead of that.
    pub fn time_of_all(&self) -> Time {
        self.kernel().scheduler.now()
    }

    /// Whether this rank has asked for `MPI_ERRORS_RETURN`.
    pub fn errors_return(&self) -> bool {
        self.kernel().protocol.errors_return(self.world_rank())
    }

    /// Sets `MPI_ERRORS_RETURN`, or else `MPI_ERRORS_ARE_FATAL`.
    pub fn set_errors_return(&self, wanted: bool) {
        self.kernel().protocol.set_errors_return(self.world_rank(), wanted);
    }

    /// What tells this communicator from the others of this rank. That of the world is 0.
    pub fn id(&self) -> u32 {
        self.shared.id
    }

    /// The tag that it sends and receives with.
    pub fn tag(&self) -> i32 {
        self.tag
    }

    /// [`Self::with_tag`] in place.
    #[inline]
    pub fn set_tag(&mut self, tag: i32) {
        self.tag = tag;
    }

    /// The highest tag for [`Self::for_library`]. It is below those of the collectives.
    pub const LIBRARY_TAGS: i32 = -1000;

    /// The same communicator for the messages that an MPI library sends for itself, which no receive of the program
    /// matches.
    pub fn for_library(&self, tag: i32) -> Self {
        let mut own = self.with_tag(tag);
        own.context = Context::collective(self.shared.id);
        own
    }

    /// The size that a fault gives the program's next send. A front end whose messages have real bytes must ask.
    pub fn size_under_faults(&self) -> Option<Bytes> {
        faults::on_call(&self.kernel(), self.world_rank()).and_then(|(faults, caller)| faults.size(caller))
    }

    /// Whether any fault changes the root of a call.
    pub fn faults_change_roots(&self) -> bool {
        self.kernel().faults.injector().is_some_and(|faults| faults.changes_roots())
    }

    /// The root that one gives the program's next collective, the `call` of that name. A front end must ask before it
    /// picks the buffers for [`Self::collective_on`].
    pub fn root_under_faults(&self, call: &'static str) -> Option<u32> {
        let kernel = self.kernel();
        let (faults, caller) = faults::on_call(&kernel, self.world_rank())?;
        faults.root(Caller::new(caller.rank, caller.time, call))
    }

    /// Spends a moment, as on reading the clock. Unlike [`Self::compute`] it takes no event.
    pub fn spend_moment(&self, moment: Time) {
        cpu::spend_polling(&mut self.kernel(), self.world_rank(), moment);
    }

    /// The name of the host that this rank runs on.
    pub fn host_name(&self) -> String {
        let (map, topology) = (&self.shared.cluster.ranks, &self.shared.cluster.topology);
        topology.device_name(Device::Host(map.host_of(map.node_of(self.world_rank().0))))
    }

    /// The world ranks of the other members.
    pub fn others(&self) -> RangeSet {
        let me = self.world_rank().0;
        let ranges = match self.shared.group {
            Group::Stride { first, step: 1, size } => vec![first..me, me + 1..first + size],
            ref group => group.members().filter(|rank| rank.0 != me).map(|rank| rank.0..rank.0 + 1).collect(),
        };
        RangeSet::from_ranges(
            ranges.into_iter().filter(|range| !range.is_empty()).map(|range| range.start..=range.end - 1),
        )
    }

    /// The size of `MPI_COMM_WORLD`.
    pub fn world_size(&self) -> u32 {
        self.shared.cluster.ranks.ranks()
    }

    /// The seed of the job.
    pub fn seed(&self) -> u64 {
        self.runtime.seed
    }

    /// The job's [`Limits::script_budget`](crate::Limits::script_budget).
    pub fn script_budget(&self) -> u64 {
        self.runtime.script_budget
    }

    /// The job's [`Limits::may_raise_budget`](crate::Limits::may_raise_budget).
    pub fn may_raise_budget(&self) -> bool {
        self.runtime.may_raise_budget
    }

    /// The memory of the host that simulates, and the size of the largest table that the run may double next.
    pub fn host_memory(&self) -> (&HostMemory, Bytes) {
        (&self.runtime.host, dispatch::largest_table(&self.kernel()))
    }

    /// Notes from now on what each rank starts and waits for.
    pub fn keep_traces(&self) {
        self.kernel().observer.keep_traces(self.world_size());
    }

    /// What [`Self::keep_traces`] has noted, for each rank in order.
    pub fn take_traces(&self) -> Vec<Vec<collsim_kernel::TraceEvent>> {
        self.kernel().observer.take_traces()
    }
}
