//! Gives a rank its own choice of algorithms where a fault overrides that of the job.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use collsim_faults::Spec;
use collsim_kernel::faults;
use collsim_sim_core::InputError;
use collsim_spec::Collective;

use super::{AlgorithmUse, Planner, Registry, selection::Selection};
use crate::{Comm, Job};

pub(crate) struct Overrides {
    job: Job,
    ranks_per_node: u32,
    /// For each fault that is a `UseLibrary`: that library's choice.
    selections: Vec<Option<Selection>>,
    /// A planner for each set of faults that has met in a call.
    planners: RefCell<BTreeMap<Vec<usize>, Rc<Planner>>>,
}

impl Overrides {
    /// Refuses a fault that names an unknown algorithm, or a bad tuning file.
    pub(crate) fn new(job: &Job, ranks_per_node: u32) -> Result<Self, InputError> {
        let mut selections = Vec::new();
        for fault in &job.faults {
            let selection = check(job, ranks_per_node, &fault.0);
            selections.push(selection.map_err(|error| error.at(fault.0.name()))?);
        }
        Ok(Self { job: job.clone(), ranks_per_node, selections, planners: RefCell::default() })
    }

    /// The planner for this rank's call of `collective`, unless that is the job's own.
    #[cold]
    pub(super) fn planner_of(comm: &Comm, collective: Collective) -> Option<Rc<Planner>> {
        let this = &comm.runtime.overrides;
        let kernel = comm.kernel();
        let (faults, caller) = faults::on_call(&kernel, comm.world_rank())?;
        let concerns = |spec: &Spec| {
            collectives_of(spec, &this.job.registry).is_none_or(|all| all.contains(&collective))
        };
        let overrides = faults.overrides(caller, concerns);
        let mut planners = this.planners.borrow_mut();
        (!overrides.is_empty())
            .then(|| planners.entry(overrides).or_insert_with_key(|overrides| this.build(overrides)).clone())
    }

    fn build(&self, overrides: &[usize]) -> Rc<Planner> {
        let mut job = self.job.clone();
        for &index in overrides {
            let spec = &self.job.faults[index].0;
            force(&mut job, spec);
            if let Spec::UseLibrary { library, .. } = spec {
                (job.library, job.selection) =
                    (library.unwrap_or(job.library), self.selections[index].clone());
            }
        }
        Rc::new(Planner::new(&job, self.ranks_per_node).expect("each fault was checked"))
    }

    /// The algorithms that have run for these ranks.
    pub(crate) fn used(&self) -> Vec<AlgorithmUse> {
        self.planners.borrow().values().flat_map(|planner| planner.used()).collect()
    }
}

/// The collectives that a `UseAlgorithm` is for: the one that it names, or all that have its algorithm.
fn collectives_of(spec: &Spec, registry: &Registry) -> Option<Vec<Collective>> {
    let Spec::UseAlgorithm { algorithm, collective, .. } = spec else { return None };
    let has_it = |&candidate: &Collective| match collective {
        Some(named) => *named == candidate,
        None => {
            algorithm.is_native()
                || registry.of(candidate).any(|entry| entry.name().eq_ignore_ascii_case(&algorithm.name))
        }
    };
    Some(Collective::ALL.iter().copied().filter(has_it).collect())
}

fn force(job: &mut Job, spec: &Spec) {
    if let (Spec::UseAlgorithm { algorithm, .. }, Some(collectives)) =
        (spec, collectives_of(spec, &job.registry))
    {
        collectives.into_iter().for_each(|collective| job.force(collective, algorithm.clone()));
    }
}

fn check(job: &Job, ranks_per_node: u32, spec: &Spec) -> Result<Option<Selection>, InputError> {
    match spec {
        Spec::UseAlgorithm { algorithm, .. }
            if collectives_of(spec, &job.registry).is_some_and(|all| all.is_empty()) =>
        {
            let known = job.registry.entries().iter().map(|entry| entry.name());
            Err(InputError::unknown("algorithm", &algorithm.name, known))
        }
        Spec::UseAlgorithm { .. } => {
            let mut job = job.clone();
            force(&mut job, spec);
            Planner::new(&job, ranks_per_node).map(|_| None)
        }
        Spec::UseLibrary { library, tuning: Some(file), .. } => {
            Selection::with_tuning(library.unwrap_or(job.library), file).map(Some)
        }
        _ => Ok(None),
    }
}
