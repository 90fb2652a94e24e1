//! Makes a program a workload, and completes the outcome of its run.

use std::{cell::RefCell, collections::BTreeMap, future::pending, rc::Rc};

use collsim_mpi::{
    Comm, Demand, Finding, Job, Launch, MpiError, Outcome, Planner, Printed, Rank, Verdict, Workload,
    front_end::Pollers,
};
use collsim_sim_core::{InputError, RangeSet, Task, Time};

use crate::{
    MpiProgram, WorkingFolder, host,
    replay::Replay,
    run::Run,
    serve::{Session, Targets},
};

impl Workload for MpiProgram {
    fn demand(&self, job: &Job, _nodes: u32, _planner: &Planner) -> Result<Demand, InputError> {
        self.computing.check(job.ranks)?;
        host::admit(job, self.executable.least_memory()).map(|()| Demand::default())
    }

    fn may_run_twice(&self) -> bool {
        false
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        Box::new(Processes {
            finalized: Rc::default(),
            targets: Rc::default(),
            run: Run::new(self).map(Rc::new),
        })
    }
}

struct Processes {
    /// The ranks that wait in `MPI_Finalize`.
    finalized: Rc<RefCell<BTreeMap<Rank, Session>>>,
    targets: Targets,
    run: Result<Rc<Run>, InputError>,
}

impl Launch for Processes {
    fn start(&self, world: Comm) -> Task {
        let Ok(run) = self.run.clone() else { return Box::pin(async {}) };
        let (finalized, targets) = (self.finalized.clone(), self.targets.clone());
        world.set_source(run.sites.source());
        limit_polling(&run.program, &Pollers::of(&world));
        Box::pin(async move {
            let Some(mut session) = Session::start(run, targets, world.clone()) else {
                return pending().await;
            };
            session.serve().await;
            finalized.borrow_mut().insert(world.world_rank(), session);
        })
    }

    fn conclude(&self, world: &Comm, outcome: &mut Outcome) -> Result<(), InputError> {
        let run = self.run.as_ref().map_err(InputError::clone)?;
        if let Some(refusal) = run.refusal.take() {
            return Err(refusal.at(&run.program.executable.name));
        }
        if outcome.time.is_some() {
            self.let_ranks_end(run, outcome);
        }
        name_the_place_of_the_error(outcome);
        blame_exception(outcome);
        // Clocks run ahead, so a job that was stopped has printed lines from after its end.
        let was_stopped = matches!(outcome.verdict, Verdict::Abort | Verdict::BudgetExceeded);
        let end = if was_stopped { outcome.end } else { Time::NEVER };
        [outcome.printed, outcome.printed_errors] = run.starter.output.borrow_mut().take(end);
        if let Some(annotations) = outcome.timeline.as_mut().map(|timeline| &mut timeline.annotations) {
            annotations.functions = run.functions.take();
            for listing in &mut annotations.listings {
                listing.text = run.sites.text_of(&listing.name).unwrap_or_default();
            }
        }
        outcome.profile = run.profile.take().into_rows(&run.sites);
        let place = |site| run.sites.place(site).map_or("an unknown place".into(), |place| place.to_string());
        Pollers::of(world).conclude(world, outcome, place, "; a larger --max-compute follows it for longer");
        add_remarks(run, outcome);
        save_output(run, outcome)?;
        run.stopwatch.borrow().save()
    }

    fn replay(&self) -> Option<Box<dyn Workload>> {
        let run = self.run.as_ref().ok()?;
        let recording = run.recording.take();
        let is_whole = !recording.omits_windows;
        let replay = Replay::new(recording.finish()?, run.sites.stacks());
        run.program.calls.iter().filter(|_| is_whole).for_each(|calls| calls.keep(&replay));
        Some(Box::new(replay))
    }
}

impl Processes {
    /// All have reached `MPI_Finalize`, so it returns. A rank that fails after it still fails the job.
    fn let_ranks_end(&self, run: &Run, outcome: &mut Outcome) {
        for (rank, session) in self.finalized.take() {
            let Err(ending) = session.run_to_its_end(outcome.end) else { continue };
            let place = run.sites.place(ending.site.number);
            let (call, class) = (ending.call(), ending.class);
            let (text, cause) = ending.into_words(rank, place.as_ref());
            outcome.verdict = if class.is_some() { Verdict::Abort } else { Verdict::BudgetExceeded };
            outcome.error = class.map(|class| {
                let mut error = MpiError::new(rank, call, class, text);
                (error.line, error.file) = place.map_or((None, None), |place| (place.line, Some(place.file)));
                error
            });
            outcome.time = None;
            outcome.causes.insert(0, cause);
            return;
        }
    }
}

/// A loop that polls for ever is followed for a few seconds, or longer if the user has more patience.
fn limit_polling(program: &MpiProgram, pollers: &Pollers) {
    pollers.raise_limits(program.patience.as_secs() / MpiProgram::USUAL_PATIENCE.as_secs());
    pollers.lower_limits(program.executable.poll_weight().into());
}

/// A cause that comes from within the simulation, such as a failed transport, knows no line.
fn name_the_place_of_the_error(outcome: &mut Outcome) {
    let Some(MpiError { rank, call, file: Some(file), line: Some(line), .. }) = &outcome.error else {
        return;
    };
    let place = format!("{file}:{line}");
    if !outcome.causes.iter().any(|cause| cause.text.contains(&place))
        && let Some(cause) = outcome.causes.last_mut()
    {
        cause.text += &format!("; rank {rank} is in {call} ({place})");
    }
}

/// An exception that has ended a Python rank comes before the hang or the exit status that follows from it.
fn blame_exception(outcome: &mut Outcome) {
    let exception = outcome.warnings.iter().position(|warning| warning.kind == "uncaught_exception");
    let Some(index) = exception.filter(|_| outcome.verdict != Verdict::Completed) else { return };
    if outcome.causes.first().is_some_and(|cause| cause.kind == "exit_status") {
        // The line is that of the exception, and not of the MPI_Finalize that mpi4py adds.
        outcome.error.iter_mut().for_each(|error| error.call = "program");
    }
    outcome.causes.insert(0, outcome.warnings.remove(index));
}

fn add_remarks(run: &Run, outcome: &mut Outcome) {
    /// So many of the compiler's warnings go with an abort, whose cause they often name.
    const MOST_WARNINGS: usize = 5;
    let (stopwatch, assumptions) = (run.stopwatch.borrow(), &mut outcome.machine.assumptions);
    assumptions.insert(0, stopwatch.assumption());
    if run.recording.borrow().has_overflowed() && outcome.verdict == Verdict::Completed {
        assumptions.push("a run of so many calls is not checked for reliance on eager buffering".into());
    }
    let has_findings = !outcome.causes.is_empty() || !outcome.warnings.is_empty();
    if has_findings && run.sites.lacks_lines() {
        assumptions.push("the program has no line numbers; build it with -g to have them named".into());
    }
    if outcome.verdict == Verdict::Abort {
        outcome.warnings.extend(run.program.executable.warnings.iter().take(MOST_WARNINGS).map(|warning| {
            Finding::new("compiler_warning", RangeSet::default(), format!("the compiler said: {warning}"))
        }));
    }
    if stopwatch.unknown() > 0 {
        let text = format!(
            "the recording has no time for the work after {} of the calls, which therefore took none",
            stopwatch.unknown()
        );
        let finding = Finding::new("compute_times", RangeSet::default(), text);
        outcome
            .warnings
            .push(finding.fix("record the times again, with this executable and these arguments"));
    }
}

fn save_output(run: &Run, outcome: &Outcome) -> Result<(), InputError> {
    let WorkingFolder::Own(folder) = &run.program.folder else { return Ok(()) };
    for (name, lines) in [("printed.txt", &outcome.printed), ("printed-errors.txt", &outcome.printed_errors)]
    {
        let text: String = lines.iter().flat_map(|Printed { text, .. }| [text, "\n"]).collect();
        if !text.is_empty() {
            let file = folder.join(name);
            std::fs::write(&file, text).map_err(|error| {
                InputError::new(format!("cannot write the output: {error}")).at(file.display())
            })?;
        }
    }
    Ok(())
}
