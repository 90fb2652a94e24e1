//! Chooses the algorithm for a call, and follows its fallbacks where it cannot run.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    sync::Arc,
};

use collsim_sim_core::{Bytes, InputError};
use collsim_spec::{AlgorithmSpec, Collective, Library, Parameters};
use serde::Serialize;

use super::{
    Entry, Estimate, Fallback, Plan, Problem, Registry,
    selection::{Choice, Selection},
};
use crate::Job;

/// An algorithm that ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct AlgorithmUse {
    /// Whether another algorithm called it, and not the program.
    pub inner: bool,
    /// What it ran.
    pub collective: Collective,
    /// Its name.
    pub name: String,
    /// The value of each parameter that it has.
    pub parameters: Parameters,
    /// Whether the library chose it.
    pub native: bool,
    /// What it silently took the place of, and why.
    pub fallbacks: Vec<String>,
}

/// The algorithm for a call.
pub(super) struct Chosen {
    /// The entry's place in the registry.
    pub index: u16,
    pub entry: Entry,
    pub parameters: Parameters,
    native: bool,
    fallbacks: Vec<String>,
}

/// Who asks for an algorithm.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asker {
    /// The program, which gets what the job has forced.
    Program,
    /// Another algorithm, which names one or leaves it to the library.
    Algorithm(Option<&'static str>),
}

/// A choice that the next rank will very likely ask for too.
struct Recent {
    problem: Problem,
    asker: Asker,
    chosen: Rc<Chosen>,
}

/// Chooses algorithms as a job's library and settings would.
pub struct Planner {
    registry: Arc<Registry>,
    library: Library,
    selection: Selection,
    forced: Vec<(Collective, AlgorithmSpec)>,
    ranks_per_node: u32,
    recent: RefCell<Vec<Recent>>,
    /// What algorithms keep for the whole run, by their places in the registry.
    pub(super) algorithm_states: RefCell<BTreeMap<u16, Rc<dyn Any>>>,
    used: RefCell<Vec<AlgorithmUse>>,
    /// Whether a rule of the tuning file has chosen one of those.
    pub(crate) has_tuned: Cell<bool>,
}

impl Planner {
    /// Refuses an algorithm that the registry does not have, and a parameter that its algorithm does not have.
    pub(crate) fn new(job: &Job, ranks_per_node: u32) -> Result<Self, InputError> {
        for (collective, spec) in &job.algorithms {
            check_spec(&job.registry, *collective, spec).map_err(|error| error.at("algorithm"))?;
        }
        Ok(Self {
            registry: job.registry.clone(),
            library: job.library,
            selection: job.selection.clone().unwrap_or_else(|| Selection::of(job.library)),
            forced: job.algorithms.clone(),
            ranks_per_node,
            algorithm_states: RefCell::default(),
            recent: RefCell::default(),
            used: RefCell::default(),
            has_tuned: Cell::new(false),
        })
    }

    /// The library whose choice it makes.
    pub fn library(&self) -> Library {
        self.library
    }

    /// The most ranks that share a node.
    pub fn ranks_per_node(&self) -> u32 {
        self.ranks_per_node
    }

    /// The estimate for the library's own choice; nothing if the call would fail.
    pub fn native(&self, problem: &Problem) -> Estimate {
        self.estimate(problem, None).unwrap_or_default()
    }

    /// The estimate for the algorithm of that name, or for its fallback; nothing if the call would fail.
    pub fn named(&self, name: &str, problem: &Problem) -> Estimate {
        self.estimate(problem, Some(&AlgorithmSpec::new(name, Parameters::default()))).unwrap_or_default()
    }

    /// The estimate for a call that the program makes, or why it would fail.
    pub fn program_call(&self, problem: &Problem) -> Result<Estimate, InputError> {
        let placed = problem.on_nodes(problem.nodes, self.ranks_per_node);
        self.estimate(&placed, self.forced_for(problem.collective))
    }

    /// The algorithm that would run a call of the program, unless it would fail.
    pub(crate) fn choice(&self, problem: &Problem) -> Option<AlgorithmSpec> {
        let placed = problem.on_nodes(problem.nodes, self.ranks_per_node);
        let chosen = self.resolve(&placed, self.forced_for(problem.collective)).ok()?;
        Some(AlgorithmSpec::new(chosen.entry.name(), chosen.parameters))
    }

    fn estimate(&self, problem: &Problem, spec: Option<&AlgorithmSpec>) -> Result<Estimate, InputError> {
        if self.skips(problem, spec) {
            return Ok(Estimate { messages: 0, cost: Some(super::Cost::default()) });
        }
        let chosen = self.resolve(problem, spec)?;
        let plan = Plan { problem, parameters: chosen.parameters, planner: self };
        let algorithm = chosen.entry.algorithm();
        Ok(Estimate { messages: algorithm.messages(&plan), cost: algorithm.cost(&plan) })
    }

    fn forced_for(&self, collective: Collective) -> Option<&AlgorithmSpec> {
        self.forced
            .iter()
            .rfind(|forced| forced.0 == collective)
            .map(|forced| &forced.1)
            .filter(|spec| !spec.is_native())
    }

    /// The libraries return before they choose if every rank knows that there is nothing to move.
    fn skips(&self, problem: &Problem, spec: Option<&AlgorithmSpec>) -> bool {
        problem.layout.total() == Bytes::ZERO
            && problem.collective != Collective::Barrier
            && !problem.collective.has_own_counts()
            && (spec.is_some() || !self.selection.runs_when_empty(problem))
            && spec.is_none_or(|spec| {
                Library::ALL.iter().any(|library| {
                    spec.name.strip_prefix(library.family()).is_some_and(|rest| rest.starts_with(':'))
                })
            })
    }

    pub(crate) fn name_of(&self, index: u16) -> &str {
        self.registry.entries()[usize::from(index)].name()
    }

    /// The algorithm that runs `problem`, which the result will list; `None` if there is nothing to run.
    #[inline(always)]
    pub(super) fn choose(&self, problem: &Problem, asker: Asker) -> Result<Option<Rc<Chosen>>, InputError> {
        let is_it = |known: &&Recent| known.asker == asker && known.problem == *problem;
        let known = self.recent.borrow().iter().find(is_it).map(|known| known.chosen.clone());
        if known.is_some() { Ok(known) } else { self.choose_anew(problem, asker) }
    }

    #[inline(never)]
    fn choose_anew(&self, problem: &Problem, asker: Asker) -> Result<Option<Rc<Chosen>>, InputError> {
        const REMEMBERED: usize = 8;
        let named;
        let spec = match asker {
            Asker::Program => self.forced_for(problem.collective),
            Asker::Algorithm(name) => {
                named = name.map(|name| AlgorithmSpec::new(name, Parameters::default()));
                named.as_ref()
            }
        };
        if self.skips(problem, spec) {
            return Ok(None);
        }
        let chosen = Rc::new(self.resolve(problem, spec)?);
        self.note_use(problem.collective, &chosen, asker != Asker::Program);
        self.has_tuned.update(|has| has || chosen.native && self.selection.has_rule_for(problem));
        let mut recent = self.recent.borrow_mut();
        recent.truncate(REMEMBERED - 1);
        recent.insert(0, Recent { problem: problem.clone(), asker, chosen: chosen.clone() });
        Ok(Some(chosen))
    }

    fn resolve(&self, problem: &Problem, spec: Option<&AlgorithmSpec>) -> Result<Chosen, InputError> {
        const LONGEST_CHAIN: usize = 8;
        let (mut name, mut parameters) = match spec {
            Some(spec) => (spec.name.as_str(), spec.parameters),
            None => {
                self.selection.check(problem)?;
                let Choice { algorithm, parameters, .. } = self.selection.choose(problem);
                (algorithm, parameters)
            }
        };
        let mut fallbacks = Vec::new();
        loop {
            let index = self.registry.index_of(problem.collective, name)?;
            let entry = &self.registry.entries()[index];
            let plan = Plan { problem, parameters: parameters.over(entry.defaults()), planner: self };
            let Some(reason) = entry.unmet_restriction(&plan) else {
                let (index, entry, parameters) = (index as u16, entry.clone(), plan.parameters);
                return Ok(Chosen { index, entry, parameters, native: spec.is_none(), fallbacks });
            };
            let reason = entry.algorithm().describe_restriction(&plan).unwrap_or_else(|| reason.to_owned());
            fallbacks.push(format!("{name}, since {reason}"));
            match entry.fallback() {
                Fallback::To(other) if fallbacks.len() < LONGEST_CHAIN => {
                    (name, parameters) = (other, Parameters { fanout: None, ..plan.parameters });
                }
                Fallback::Native if fallbacks.len() < LONGEST_CHAIN => {
                    let library = Library::ALL.iter().find(|library| name.starts_with(library.family()));
                    let library = library.filter(|other| other.family() != self.library.family());
                    let choice = Selection::of(*library.unwrap_or(&self.library)).choose(problem);
                    (name, parameters) = (choice.algorithm, choice.parameters);
                }
                _ => {
                    let error =
                        InputError::new(format!("{name} cannot run this {}: {reason}", problem.collective));
                    return Err(error.fix(match entry.is_built_in() {
                        true => {
                            "choose another algorithm; `collsim list algorithms` gives their restrictions"
                        }
                        false => "choose another algorithm, or a call that meets its restrictions",
                    }));
                }
            }
        }
    }

    fn note_use(&self, collective: Collective, chosen: &Chosen, inner: bool) {
        let name = chosen.entry.name().to_owned();
        let Chosen { parameters, native, .. } = *chosen;
        let usage =
            AlgorithmUse { inner, collective, name, parameters, native, fallbacks: chosen.fallbacks.clone() };
        let mut used = self.used.borrow_mut();
        if let Err(place) = used.binary_search(&usage) {
            used.insert(place, usage);
        }
    }

    /// The algorithms that have run, those that the program called first.
    pub(crate) fn used(&self) -> Vec<AlgorithmUse> {
        self.used.borrow().clone()
    }

    pub(crate) fn tuning_warnings(&self) -> &[String] {
        self.selection.warnings()
    }
}

fn check_spec(registry: &Registry, collective: Collective, spec: &AlgorithmSpec) -> Result<(), InputError> {
    let parameters = if spec.is_native() {
        Parameters::default()
    } else {
        registry.find(collective, &spec.name)?.defaults()
    };
    let known: Vec<_> = parameters.entries().map(|(name, _)| name).collect();
    if let Some((parameter, _)) = spec.parameters.entries().find(|(parameter, _)| !known.contains(parameter))
    {
        let fix = if known.is_empty() {
            "leave it out".to_owned()
        } else {
            format!("it has {}", known.join(" and "))
        };
        return Err(InputError::new(format!("{} has no parameter `{parameter}`", spec.name)).fix(fix));
    }
    if spec.parameters.radix.is_some_and(|radix| radix < 2) {
        return Err(InputError::new("a radix below 2 makes no tree").fix("give a radix of 2 or more"));
    }
    Ok(())
}
