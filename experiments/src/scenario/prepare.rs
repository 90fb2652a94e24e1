//! Turns a scenario into a job that is ready to run.

use std::sync::Arc;

use collsim_models::{
    Collective, Demand, Fabric, Finding, Job, Outcome, Pick, Problem, Rank, Registry, Workload,
    program::LuaAlgorithm, replay::Export, selection::Selection,
};
use collsim_sim_core::{Bytes, InputError};
use collsim_topologies::Placement;

use super::{Scenario, idle::Audit, workload};

/// A scenario with its files read. Its job may still be changed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Run {
    /// The machine and the library.
    pub job: Job,
    /// What the ranks do.
    pub workload: Arc<dyn Workload>,
    /// The call, if the workload is one collective.
    pub problem: Option<Problem>,
    pub(super) audit: Audit,
}

impl Run {
    /// Simulates it, within the memory that the host has.
    pub fn simulate(&self) -> Result<Outcome, InputError> {
        let mut outcome = crate::host::simulate(&self.job, &*self.workload)?;
        let late_warnings = self.audit.warnings_after(&outcome);
        outcome.warnings.extend(self.idle_warnings().chain(late_warnings));
        crate::confidence::note_if_unvalidated(&self.job, self.problem.as_ref(), &mut outcome);
        Ok(outcome)
    }

    /// The settings that were given and are known, before it runs, to have no effect.
    pub fn idle_settings(&self) -> impl Iterator<Item = &'static str> {
        self.audit.idle.iter().map(|&(name, _)| name)
    }

    pub(crate) fn idle_warnings(&self) -> impl Iterator<Item = Finding> {
        self.audit.warnings_before()
    }

    /// Whether another seed may give another outcome.
    pub(crate) fn is_random(&self) -> bool {
        self.audit.is_random
    }

    /// For a run whose seed is not the user's own.
    pub(crate) fn without_warning_of_seed(mut self) -> Self {
        self.audit.idle.retain(|&(name, _)| name != "seed");
        self
    }

    /// What it would ask of the simulator, or why it would be refused.
    pub fn estimate(&self) -> Result<Demand, InputError> {
        collsim_models::estimate(&self.job, &*self.workload)
    }

    /// Runs it, and keeps what its ranks do as a GOAL schedule.
    pub fn export(&self) -> Result<Export, InputError> {
        let mut export = Export::record(&self.job, &*self.workload)?;
        export.outcome.warnings.extend(self.idle_warnings());
        Ok(export)
    }
}

fn read_matches(text: &str) -> Result<Vec<Pick>, InputError> {
    let pick = |word: &str| match word.trim() {
        word if word.eq_ignore_ascii_case("later") => Ok(Pick::Later),
        word => word.parse().map(|sender| Pick::From(Rank(sender))).map_err(|_| {
            let error = InputError::new(format!("`{word}` is neither a rank nor `later`")).at("matches");
            error.fix("give the list that --explore has printed, such as 2,later,1")
        }),
    };
    text.split(',').map(pick).collect()
}

impl Scenario {
    /// The counts of its `call`, if it gives one for each pair of ranks.
    pub(crate) fn counts_by_pair(&self, call: &Problem, job: &Job) -> Result<Option<Vec<Bytes>>, InputError> {
        let Some(counts) = self.counts.as_ref().filter(|_| call.collective.counts_by_pair()) else {
            return Ok(None);
        };
        let sizes = counts.sizes_in(
            call.collective,
            call.ranks(),
            self.size.unwrap_or_default(),
            call.element,
            job.seed,
        )?;
        Ok((sizes.len() != call.ranks() as usize).then_some(sizes))
    }

    /// Reads the files that it names, and fills in the defaults. `registry` has the algorithms that it may name.
    pub fn prepare(&self, registry: &Arc<Registry>) -> Result<Run, InputError> {
        let built = workload::build(self)?;
        let mut job = Job::new(built.ranks);
        job.registry = registry.clone();
        job.model = self.model.unwrap_or(built.default_model);
        job.seed = self.seed.unwrap_or(0);
        job.limits.messages = self.max_messages.unwrap_or(job.limits.messages);
        job.limits.time = self.max_time.unwrap_or(job.limits.time);
        (job.faults, job.noise, job.shuffle) =
            (self.faults.clone(), self.noise.clone(), self.shuffle.unwrap_or(false));
        job.matches = self.matches.as_deref().map(read_matches).transpose()?;
        self.choose_machine(&mut job)?;
        self.register_scripts(&mut job)?;
        self.choose_algorithms(&mut job)?;
        if !built.calls_collectives {
            // They have been checked, and are reported as idle settings.
            (job.algorithms, job.selection) = (Vec::new(), None);
        }
        let audit = Audit::of(self, &built, &job);
        if audit.idle.iter().any(|&(name, _)| name == "one_sided") {
            // The run would warn of it once more.
            job.one_sided = Default::default();
        }
        Ok(Run { job, workload: built.workload, problem: built.problem, audit })
    }

    fn choose_machine(&self, job: &mut Job) -> Result<(), InputError> {
        if let Some(name) = &self.fabric {
            job.fabric = Fabric::load(name)?;
        }
        if let Some(nodes) = &self.node {
            job.fabric.change_nodes(&nodes.read()?)?;
        }
        if let Some(loggops) = &self.loggops {
            loggops.apply_to(&mut job.fabric);
        }
        (job.ranks_per_node, job.node_memory) = (self.ranks_per_node, self.node_memory);
        (job.connections, job.cold) = (self.connections.unwrap_or_default(), self.cold.unwrap_or(false));
        job.topology = self.topology.clone().unwrap_or_default();
        (job.routing, job.routes) = (self.routing, self.routes.clone());
        job.placement = match (&self.hostfile, &self.placement) {
            (Some(_), Some(_)) => {
                return Err(
                    InputError::new("both a hostfile and a placement are given").fix("leave one of them out")
                );
            }
            (Some(file), None) => Placement::Hostfile(file.clone()),
            (None, placement) => placement.clone().unwrap_or_default(),
        };
        job.map_by = self.map_by;
        Ok(())
    }

    /// Adds the algorithms that are Lua files to the job's registry, under their paths.
    fn register_scripts(&self, job: &mut Job) -> Result<(), InputError> {
        let forced = self.force.iter().map(|(&collective, spec)| (Some(collective), spec));
        let overrides = self.faults.iter().filter_map(|fault| fault.algorithm());
        let overrides = overrides.map(|(collective, spec)| (collective.or(self.collective()), spec));
        let specs =
            self.algorithm.iter().map(|spec| (self.collective(), spec)).chain(forced).chain(overrides);
        for (collective, spec) in specs.filter(|(_, spec)| spec.is_script()) {
            let algorithm = LuaAlgorithm::from_spec(spec)?;
            let collectives =
                if collective.is_some() { collective.as_slice() } else { algorithm.collectives() };
            if collectives.is_empty() {
                let error =
                    InputError::new("the algorithm does not say which of the program's calls it is for");
                return Err(error.at(&spec.name).fix("add a line such as collectives = { \"allgather\" }"));
            }
            for &collective in collectives {
                Arc::make_mut(&mut job.registry).add(collective, &spec.name, algorithm.clone());
            }
        }
        Ok(())
    }

    fn choose_algorithms(&self, job: &mut Job) -> Result<(), InputError> {
        (job.library, job.one_sided) = (self.library.unwrap_or_default(), self.one_sided.unwrap_or_default());
        job.transport = self.transport.unwrap_or_default();
        job.selection =
            self.tuning.as_ref().map(|file| Selection::with_tuning(job.library, file)).transpose()?;
        if let Some(spec) = self.algorithm.as_ref().filter(|spec| !spec.is_native()) {
            let has_it = |collective: &Collective| job.registry.find(*collective, &spec.name).is_ok();
            let collectives: Vec<_> = match self.collective() {
                Some(collective) => vec![collective],
                None => Collective::ALL.iter().copied().filter(has_it).collect(),
            };
            if collectives.is_empty() {
                let names = job.registry.entries().iter().map(|entry| entry.name());
                return Err(InputError::unknown("algorithm", &spec.name, names));
            }
            collectives.into_iter().for_each(|collective| job.force(collective, spec.clone()));
        }
        self.force.iter().for_each(|(&collective, spec)| job.force(collective, spec.clone()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use collsim_models::Verdict;

    use super::*;

    fn outcome(settings: &[(&str, &str)]) -> Outcome {
        let mut scenario = Scenario { ranks: Some(4), ..Scenario::default() };
        settings.iter().for_each(|(name, text)| scenario.set(name, text).unwrap());
        scenario.prepare(&Arc::default()).unwrap().simulate().unwrap()
    }

    #[test]
    fn lua_files_serve_as_workload_and_as_algorithm() {
        let program = outcome(&[("workload", "examples/send_first.lua"), ("size", "1MiB")]);
        assert_eq!((program.verdict, program.warnings), (Verdict::Hang, vec![]));
        let wrong = ("algorithm", "examples/ring_allgather_off_by_one.lua");
        assert_eq!(outcome(&[("workload", "allgather"), ("size", "8"), wrong]).verdict, Verdict::WrongData);
    }

    #[test]
    fn a_fault_can_give_some_ranks_an_algorithm_in_lua() {
        let verdict = |file: &str| {
            let fault = format!("UseAlgorithm(ranks: 1, algorithm: \"examples/{file}.lua\")");
            outcome(&[("workload", "allgather"), ("size", "8"), ("algorithm", "ring"), ("faults", &fault)])
                .verdict
        };
        assert_eq!(verdict("ring_allgather"), Verdict::Completed);
        // The others wait for the step that rank 1 leaves out.
        assert_eq!(verdict("ring_allgather_off_by_one"), Verdict::Hang);
    }
}
