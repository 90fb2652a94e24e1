//! Holds the state that all ranks of one run share.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
};

use collsim_kernel::Kernel;
use collsim_sim_core::InputError;
use collsim_spec::fabric::Software;

use super::{Audit, Pollers, Source, Transcript, heap::Heaps};
use crate::{
    HostMemory, Job, Planner,
    collectives::{Creations, Instances, Overrides},
    rma::{Component, Windows},
    split_barrier::Barriers,
};

/// The kernel, and the state of each layer above it. Nothing in here holds a [`Comm`](super::Comm), so the runtime is
/// freed with the last task.
pub(crate) struct Runtime {
    pub kernel: RefCell<Kernel>,
    /// The library's choice of algorithms.
    pub planner: Rc<Planner>,
    /// That of the ranks which a fault makes choose otherwise.
    pub overrides: Overrides,
    /// The collectives that some ranks have entered and others not left.
    pub instances: Instances,
    /// The communicators that are being made.
    pub creations: RefCell<Creations>,
    pub windows: Windows,
    pub one_sided: Component,
    pub barriers: Barriers,
    pub software: Software,
    pub heaps: RefCell<Heaps>,
    /// What `heaps` said of that last, which each message asks.
    pub(super) has_fresh_scratch: Cell<bool>,
    pub pollers: Rc<Pollers>,
    /// There is one from the first call of a user's own algorithm on.
    pub(super) audit: OnceCell<Box<RefCell<Audit>>>,
    /// Whether faults, an audit or the steering of wildcards must see each send and receive.
    pub(super) is_watched: Cell<bool>,
    /// The text that the lines in reports refer to.
    pub source: OnceCell<Source>,
    pub transcript: Transcript,
    pub seed: u64,
    pub script_budget: u64,
    pub may_raise_budget: bool,
    pub host: HostMemory,
}

impl Runtime {
    pub(crate) fn new(job: &Job, kernel: Kernel) -> Result<Rc<Self>, InputError> {
        let ranks_per_node = kernel.nodes.cluster().ranks.max_ranks_per_node();
        let is_watched = kernel.faults.injector().is_some() || job.matches.is_some();
        Ok(Rc::new(Self {
            kernel: RefCell::new(kernel),
            planner: Rc::new(Planner::new(job, ranks_per_node)?),
            overrides: Overrides::new(job, ranks_per_node)?,
            instances: Instances::default(),
            creations: RefCell::default(),
            windows: Windows::default(),
            one_sided: job.one_sided,
            barriers: Barriers::default(),
            software: job.fabric.software,
            heaps: RefCell::default(),
            has_fresh_scratch: Cell::new(false),
            pollers: Rc::new(Pollers::new(job.limits.polling)),
            audit: OnceCell::new(),
            is_watched: Cell::new(is_watched),
            source: OnceCell::new(),
            transcript: Transcript::default(),
            seed: job.seed,
            script_budget: job.limits.script_budget,
            may_raise_budget: job.limits.may_raise_budget,
            host: job.host.clone(),
        }))
    }
}
