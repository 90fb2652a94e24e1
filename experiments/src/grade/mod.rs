//! Runs a class's programs against an exercise, and marks them.
//!
//! Whatever a submission does counts against that submission alone. Only a fault of the exercise or of the host is an
//! error.

mod calls;
mod exercise;
mod judge;
mod marks;
mod output;
mod submissions;

use std::{path::Path, sync::Arc};

use collsim_input::has_extension;
use collsim_models::{Outcome, Registry, compiled::Executable};
use collsim_sim_core::{InputError, Time};
use exercise::Point;
pub use exercise::{Case, Exercise, Limit};
use judge::{Reference, Standard};
pub use marks::{CaseMark, Exhibit, Marks, Shortfall, TABLE_HEADING, written};
pub use submissions::Submission;

use crate::{Hosting, Run, Scenario, admission::Admission};

/// Where a run is stopped unless the exercise's scenario says otherwise, so that an endless loop holds nobody up.
const MOST_MESSAGES: u64 = 250_000;
const PATIENCE: Time = Time::from_ms(5000);
const SCRIPT_BUDGET: u64 = 10;
/// Of each stream of a run that is shown.
const MOST_LINES_KEPT: usize = 1000;

/// An exercise that is ready for its submissions.
pub struct Grader<'a> {
    exercise: &'a Exercise,
    registry: Arc<Registry>,
    allows_programs: bool,
    admission: Admission,
    /// For each run of each case, if there is a solution.
    references: Vec<Vec<Reference>>,
}

impl<'a> Grader<'a> {
    /// Checks the settings of each case, and runs the solution, which must pass. Only if it `allows_programs` is
    /// a compiled or Python program started, which has the user's rights.
    pub fn new(
        exercise: &'a Exercise,
        registry: &Arc<Registry>,
        allows_programs: bool,
    ) -> Result<Self, InputError> {
        let (registry, admission) = (registry.clone(), Admission::new(None));
        let mut grader = Self { exercise, registry, allows_programs, admission, references: Vec::new() };
        let hosting = grader.hosting();
        for case in &exercise.cases {
            let references = grader.try_case(case, &hosting);
            grader
                .references
                .push(references.map_err(|error| error.at(format_args!("case `{}`", case.name)))?);
        }
        let cases = exercise.cases.iter().zip(&grader.references).filter(|(case, _)| case.output.is_none());
        let mut runs = cases.flat_map(|(_, references)| references).peekable();
        if !exercise.graded_lines.is_empty() && runs.peek().is_some() && runs.all(|run| run.lines.is_empty())
        {
            let error = InputError::new(
                "no line that the solution prints contains this text, so any output would pass",
            );
            return Err(error.at("graded_lines").fix("give a part of the lines that hold the results"));
        }
        Ok(grader)
    }

    /// Refuses submissions that this host cannot or may not run, which would fail through no fault of their own.
    pub fn admit(submissions: &[Submission], allows_programs: bool) -> Result<(), InputError> {
        let mut programs =
            submissions.iter().filter(|one| one.starts_a_program()).flat_map(|one| &one.program);
        if let Some(first) = programs.clone().next().filter(|_| !allows_programs) {
            let error = InputError::new(
                "this submission is not in Lua, so it would run with your rights: it could read, change or delete any of \
                 your files",
            );
            return Err(error.at(first.display()).fix(
                "add --allow-programs, best under an account or in a container that holds nothing else; or accept only \
                 Lua, with languages: [\"lua\"] in the exercise",
            ));
        }
        programs.try_for_each(|program| {
            Executable::check_host(program).map_err(|error| error.at(program.display()))
        })
    }

    /// The runs of one program share it, so that a source is compiled once.
    fn hosting(&self) -> Hosting {
        let mut hosting = Hosting::default();
        hosting.allows_programs = self.allows_programs;
        hosting
    }

    fn try_case(&self, case: &Case, hosting: &Hosting) -> Result<Vec<Reference>, InputError> {
        for &ranks in &case.ranks {
            let settings = self.settings(case, Point { ranks, size: None, seed: None })?;
            settings.check_inputs()?;
            let mut any_job = settings.without_program();
            (any_job.workload, any_job.algorithm) = (Some("barrier".into()), None);
            any_job.prepare(&self.registry)?.estimate()?;
        }
        let Some(solution) = &self.exercise.solution else { return Ok(Vec::new()) };
        let measure = |point| {
            let outcome = self.admission.simulate(&self.prepare(solution, case, point, hosting)?.1)?;
            let reference = Reference::of(&outcome, self.exercise);
            let standard = Standard { exercise: self.exercise, case, point, reference: Some(&reference) };
            match standard.objection_to(&outcome) {
                Some((_, text)) => Err(InputError::new(format!("the solution fails on {point}: {text}"))
                    .fix("correct the solution or the case")),
                None => Ok(reference),
            }
        };
        case.runs().into_iter().map(measure).collect()
    }

    fn settings(&self, case: &Case, point: Point) -> Result<Scenario, InputError> {
        let mut scenario = self.exercise.scenario.clone();
        case.scenario.entries().into_iter().try_for_each(|(name, text)| scenario.set(name, &text))?;
        scenario.ranks = Some(point.ranks);
        scenario.max_messages.get_or_insert(MOST_MESSAGES);
        if point.seed.is_some() {
            (scenario.shuffle, scenario.seed) = (Some(true), point.seed);
        }
        Ok(scenario)
    }

    fn prepare(
        &self,
        program: &Path,
        case: &Case,
        point: Point,
        hosting: &Hosting,
    ) -> Result<(Scenario, Run), InputError> {
        let mut scenario = self.settings(case, point)?;
        (scenario.workload, scenario.hosting) = (Some(program.display().to_string()), hosting.clone());
        if has_extension(program, "lua") {
            scenario = Scenario { size: point.size, ..scenario.without_program() };
        } else {
            let words =
                scenario.arguments.take().into_iter().chain(point.size.map(|size| size.0.to_string()));
            scenario.arguments = words.reduce(|line, word| format!("{line} {word}"));
            scenario.max_compute.get_or_insert(PATIENCE);
            scenario.params.clear();
        }
        let mut run = scenario.prepare(&self.registry)?;
        let (limits, detail) = (&mut run.job.limits, &mut run.job.detail);
        (limits.script_budget, limits.may_raise_budget) = (SCRIPT_BUDGET, false);
        (detail.timeline, detail.ranks) = (true, true);
        Ok((scenario, run))
    }

    /// Tries each case up to its first run that fails.
    pub fn grade(&self, submission: &Submission) -> (Marks, Option<Exhibit>) {
        let mut trial = Trial { grader: self, hosting: self.hosting(), exhibit: None, shows_failure: false };
        let unusable =
            |text: &String| Shortfall { kind: "no_program", run: String::new(), text: text.clone() };
        let mut program = submission.program.as_deref().map_err(unusable);
        let mut cases = Vec::new();
        for (case, references) in self.exercise.cases.iter().zip(&self.references) {
            let failure = program.clone().and_then(|program| trial.try_case(program, case, references)).err();
            if let Some(failure) = failure.as_ref().filter(|failure| failure.run.is_empty()) {
                program = Err(failure.clone());
            }
            let points = if failure.is_none() { case.points } else { 0.0 };
            cases.push(CaseMark { name: case.name.clone(), points, failure });
        }
        let points = cases.iter().map(|case| case.points).sum();
        (Marks { submission: submission.name.clone(), points, cases }, trial.exhibit)
    }
}

/// One submission on its way through the cases.
struct Trial<'a> {
    grader: &'a Grader<'a>,
    hosting: Hosting,
    exhibit: Option<Exhibit>,
    shows_failure: bool,
}

impl Trial<'_> {
    fn try_case(&mut self, program: &Path, case: &Case, references: &[Reference]) -> Result<(), Shortfall> {
        let grader = self.grader;
        for (index, point) in case.runs().into_iter().enumerate() {
            let refused = |kind, run, error: InputError| Shortfall { kind, run, text: error.to_string() };
            let prepared = grader.prepare(program, case, point, &self.hosting);
            let (scenario, run) =
                prepared.map_err(|error| refused("does_not_compile", String::new(), error))?;
            let outcome = grader
                .admission
                .simulate(&run)
                .map_err(|error| refused("refused", point.to_string(), error))?;
            let standard =
                Standard { exercise: grader.exercise, case, point, reference: references.get(index) };
            let objection = standard.objection_to(&outcome);
            let is_first = self.exhibit.as_ref().is_none_or(|shown| shown.outcome.ranks == 1);
            if !self.shows_failure && (objection.is_some() || is_first) {
                let (case, run, outcome) = (case.name.clone(), point.to_string(), shortened(outcome));
                self.exhibit = Some(Exhibit { case, run, scenario, outcome });
                self.shows_failure = objection.is_some();
            }
            if let Some((kind, text)) = objection {
                return Err(Shortfall { kind, run: point.to_string(), text });
            }
        }
        Ok(())
    }
}

/// Without the bulk of a flood, and without warnings of the exercise's settings, which a student cannot mend.
fn shortened(mut outcome: Outcome) -> Outcome {
    outcome.printed.truncate(MOST_LINES_KEPT);
    outcome.printed_errors.truncate(MOST_LINES_KEPT);
    outcome.warnings.retain(|warning| warning.kind != "no_effect");
    outcome
}
