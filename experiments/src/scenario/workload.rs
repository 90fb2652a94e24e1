//! Builds the ranks' program from the name of a workload and its settings.

use std::{path::Path, sync::Arc};

use collsim_input::has_extension;
use collsim_models::{
    Benchmark, Collective, Job, Layout, NetworkModel, Problem, Workload,
    compiled::Language,
    program::LuaProgram,
    replay::Recording,
    rma::{BenchmarkKind, OneSidedBenchmark},
};
use collsim_sim_core::{Bytes, InputError};

use super::{Scenario, programs};

/// The settings that only some workloads take.
pub(super) const OWN_SETTINGS: &[&str] = &[
    "size",
    "counts",
    "root",
    "element",
    "commutative",
    "in_place",
    "root_only",
    "mixed_datatypes",
    "iterations",
    "synchronisation",
    "operations",
    "nocheck",
    "one_sided",
    "params",
    "arguments",
    "inputs",
    "compute",
    "compute_scale",
    "max_compute",
];

pub(super) struct Built {
    pub workload: Arc<dyn Workload>,
    pub ranks: u32,
    pub default_model: NetworkModel,
    pub problem: Option<Problem>,
    /// Which of [`OWN_SETTINGS`] it takes.
    pub takes: Vec<&'static str>,
    /// Whether a choice of algorithms can matter to it.
    pub calls_collectives: bool,
}

impl Built {
    fn new(workload: impl Workload + 'static, ranks: u32, takes: Vec<&'static str>) -> Self {
        Self {
            workload: Arc::new(workload),
            ranks,
            default_model: NetworkModel::default(),
            problem: None,
            takes,
            calls_collectives: true,
        }
    }
}

pub(super) fn is_lua(name: &str) -> bool {
    has_extension(Path::new(name), "lua")
}

/// Whether the name is that of a program's text, in any language.
pub(crate) fn is_source(path: &Path) -> bool {
    has_extension(path, "lua") || has_extension(path, "py") || Language::of(path).is_some()
}

pub(super) fn build(scenario: &Scenario) -> Result<Built, InputError> {
    let missing =
        || InputError::new("the scenario names no workload").fix("add one, such as workload: \"allgatherv\"");
    let name = scenario.workload.as_deref().ok_or_else(missing)?;
    let path = Path::new(name);
    if let Some(collective) = scenario.collective() {
        benchmark(scenario, collective)
    } else if let Ok(kind) = name.parse() {
        one_sided(scenario, kind)
    } else if is_lua(name) {
        program(scenario, path)
    } else if scenario.starts_a_program() {
        let ranks = ranks_of(scenario)?;
        Ok(Built::new(scenario.mpi_program(path)?, ranks, programs::SETTINGS.into()))
    } else if name.contains(['.', '/']) || path.exists() {
        recorded(scenario, path)
    } else {
        let collectives = Collective::ALL.iter().map(|collective| collective.name());
        Err(InputError::unknown(
            "workload",
            name,
            collectives.chain(BenchmarkKind::ALL.iter().map(|kind| kind.name())),
        ))
    }
}

fn ranks_of(scenario: &Scenario) -> Result<u32, InputError> {
    let missing = || {
        InputError::new("the number of ranks is missing").fix("add --ranks 16, or ranks: 16 in a scenario")
    };
    let ranks = scenario.ranks.ok_or_else(missing)?;
    Job::check_ranks(ranks).map(|()| ranks)
}

fn size_of(scenario: &Scenario) -> Result<Bytes, InputError> {
    scenario.size.ok_or_else(|| {
        InputError::new("the size is missing").fix("add --size 4KiB, or size: \"4KiB\" in a scenario")
    })
}

fn benchmark(scenario: &Scenario, collective: Collective) -> Result<Built, InputError> {
    let ranks = ranks_of(scenario)?;
    let moves_data = collective != Collective::Barrier;
    let takes_size = moves_data && scenario.counts.as_ref().is_none_or(|counts| counts.uses_size());
    let size = if takes_size { size_of(scenario)? } else { Bytes::ZERO };
    let mut benchmark = Benchmark::even(collective, ranks, size);
    let element = scenario.element.unwrap_or(benchmark.problem.element);
    if let Some(counts) = &scenario.counts {
        if !collective.takes_counts() {
            let others =
                Collective::ALL.iter().filter(|other| other.takes_counts()).map(|other| other.name());
            let error = InputError::new(format!("in {collective} all ranks have one size")).at("counts");
            return Err(
                error.fix(format!("give --size, or use one of {}", others.collect::<Vec<_>>().join(", ")))
            );
        }
        let sizes = counts
            .sizes_in(collective, ranks, size, element, scenario.seed.unwrap_or(0))
            .map_err(|error| error.at("counts"))?;
        if collective.counts_by_pair() && ranks > 1 && sizes.len() as u64 == u64::from(ranks).pow(2) {
            benchmark = Benchmark::pairwise(ranks, &sizes);
            benchmark.problem.collective = collective;
        } else {
            benchmark.problem.layout = Layout::from_sizes(&sizes);
        }
    }
    let problem = &mut benchmark.problem;
    problem.element = element;
    problem.root = scenario.root.filter(|_| collective.has_root()).unwrap_or(0);
    problem.commutative = scenario.commutative.filter(|_| collective.reduces()).unwrap_or(true);
    problem.in_place = scenario.in_place.unwrap_or(false);
    problem.root_only = scenario.root_only == Some(true) && collective == Collective::Scatter;
    problem.mixed_datatypes = scenario.mixed_datatypes == Some(true) && collective.mixes_datatypes();
    benchmark.iterations = scenario.iterations;
    let optional = [
        ("size", takes_size),
        ("element", moves_data),
        ("root", collective.has_root()),
        ("commutative", collective.reduces()),
        ("root_only", collective == Collective::Scatter),
        ("mixed_datatypes", collective.mixes_datatypes()),
    ];
    let optional = optional.into_iter().filter_map(|(name, taken)| taken.then_some(name));
    let takes = ["counts", "in_place", "iterations"].into_iter().chain(optional).collect();
    Ok(Built { problem: Some(benchmark.problem.clone()), ..Built::new(benchmark, ranks, takes) })
}

fn one_sided(scenario: &Scenario, kind: BenchmarkKind) -> Result<Built, InputError> {
    let ranks = if scenario.ranks.is_some() { ranks_of(scenario)? } else { 2 };
    let mut benchmark = OneSidedBenchmark::new(kind, size_of(scenario)?);
    benchmark.synchronisation = scenario.synchronisation.unwrap_or(benchmark.synchronisation);
    benchmark.operations = scenario.operations.or(benchmark.operations);
    benchmark.iterations = scenario.iterations.unwrap_or(benchmark.iterations);
    benchmark.nocheck = scenario.nocheck.unwrap_or(false);
    Ok(Built::new(
        benchmark,
        ranks,
        vec!["size", "iterations", "synchronisation", "operations", "nocheck", "one_sided"],
    ))
}

fn program(scenario: &Scenario, path: &Path) -> Result<Built, InputError> {
    let mut parameters = scenario.params.clone();
    if let Some(size) = scenario.size
        && parameters.insert("size".to_owned(), size.exact()).is_some()
    {
        return Err(InputError::new("the size is given twice")
            .at("params")
            .fix("leave `size` out of the params"));
    }
    let program = LuaProgram::from_file(path, parameters)?;
    Ok(Built::new(program, ranks_of(scenario)?, vec!["size", "one_sided", "params"]))
}

/// The GOAL schedule or SimGrid trace at `path`.
fn recorded(scenario: &Scenario, path: &Path) -> Result<Built, InputError> {
    // Each kind of recording has one parameter.
    let parameter = |what: &str, own: &str| match scenario.params.keys().find(|&name| name != own) {
        Some(other) => Err(InputError::unknown(what, other, [own]).at("params")),
        None => Ok(scenario.params.get(own)),
    };
    let built = match Recording::open(path)? {
        Recording::Goal(mut goal) => {
            goal.loggops = scenario.loggops.unwrap_or_default();
            if let Some(rules) = parameter("parameter of a schedule", "rules")? {
                goal.rules = Some(rules.parse().map_err(|error: InputError| error.at("rules").at("params"))?);
            }
            let (ranks, default_model) = (goal.ranks(), NetworkModel::LogGp);
            Built { default_model, calls_collectives: false, ..Built::new(goal, ranks, vec!["params"]) }
        }
        Recording::Trace(mut trace) => {
            if let Some(flops) = parameter("parameter of a trace", "flops")? {
                trace.set_speed(flops).map_err(|error| error.at("flops").at("params"))?;
            }
            let ranks = trace.ranks();
            Built::new(trace, ranks, vec!["params"])
        }
        _ => return Err(InputError::new("scenarios cannot run this kind of recording").at(path.display())),
    };
    if let Some(asked) = scenario.ranks.filter(|&asked| asked != built.ranks) {
        let error = InputError::new(format!("{} is for {} ranks, not {asked}", path.display(), built.ranks));
        return Err(error.at("ranks").fix("leave the rank count out"));
    }
    Ok(built)
}

impl Scenario {
    /// Whether `workload` names a built-in one, which no file or folder of that name then hides.
    pub fn is_builtin(workload: &str) -> bool {
        workload.parse::<Collective>().is_ok() || workload.parse::<BenchmarkKind>().is_ok()
    }
}
