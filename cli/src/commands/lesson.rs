//! `collsim lesson` replays real MPI failures, with their explanations and their fixes, and runs lessons of one's own.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    Scenario, explore,
    lessons::{Lesson, Unpacked, Variant},
};
use collsim_models::Detail;
use collsim_plots::{
    report::{Study, lesson_page},
    run::Kind,
};
use collsim_sim_core::InputError;
use serde_json::json;

use super::{Context, run::show};
use crate::{
    failure::{Failure, exit_status},
    files,
    options::{Explore, Outputs, ScenarioOptions},
    output,
    render::{self, lesson as text},
    simulation::Simulation,
};

const EXAMPLES: &str = "\
Examples:
  collsim lesson list
  collsim lesson run unlike-nodes-barrier
  collsim lesson run eager-limit --variant at-the-limit
  collsim lesson export eager-limit my-lesson
  collsim lesson run my-lesson";

/// Replay real MPI failures, with their explanations and their fixes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the lessons and their variants
    #[command(after_help = "Example:\n  collsim lesson list")]
    List,
    /// Tell the story, run the failure, explain it and run the fix; exits with the first run's status
    #[command(after_help = "Example:\n  collsim lesson run eager-limit --report lesson.html")]
    Run(Box<RunArgs>),
    /// Write a built-in lesson's scenarios and programs into a folder, for editing
    #[command(after_help = "Example:\n  collsim lesson export eager-limit my-lesson")]
    Export {
        /// A built-in lesson
        name: String,
        /// The folder, which is made if need be; no file in it is overwritten
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
struct RunArgs {
    /// A built-in lesson, or a folder with a lesson.ron
    name: String,
    /// Run its version in this language
    #[arg(long, value_name = "NAME", default_value = "lua", ignore_case = true)]
    language: Language,
    /// Run only this variant [default with --json or --explore: the first]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    #[command(flatten)]
    options: ScenarioOptions,
    #[command(flatten)]
    explore: Explore,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Language {
    /// The lesson's own scenarios
    Lua,
    /// Those in its folder `c`, which need a C compiler
    C,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    match args.action {
        Action::List => {
            let lessons = Lesson::all();
            context.print(&lessons, || text::list(&lessons))
        }
        Action::Export { name, dir } => {
            let lesson = Lesson::open(&name)?;
            if !lesson.is_built_in() {
                let error = InputError::new("only a built-in lesson needs exporting").at(&name);
                return Err(error
                    .fix("hand out the folder itself, or the page that `lesson run --report` writes")
                    .into());
            }
            export(&lesson, &dir, context)
        }
        Action::Run(args) => {
            let lesson = Lesson::open(&args.name)?;
            if lesson.is_built_in() && Path::new(&args.name).is_dir() {
                output::warn(format!("this is the built-in lesson; for the folder, write ./{}", args.name));
            }
            let files = unpack(&lesson, args.language)?;
            let class = Class { lesson: &lesson, files, args: &args, context };
            match &args.variant {
                Some(name) => class.run_alone(lesson.variant(name)?),
                None if context.json || args.explore.is_asked() => class.run_alone(&lesson.variants[0]),
                None => class.teach(),
            }
        }
    }
}

fn unpack(lesson: &Lesson, language: Language) -> Result<Unpacked, Failure> {
    if language == Language::C && !lesson.has_c_version {
        let others: Vec<_> =
            Lesson::all().into_iter().filter(|other| other.has_c_version).map(|other| other.name).collect();
        let fix = match lesson.is_built_in() {
            true => format!("leave --language out, or take one of {}", others.join(", ")),
            false => "leave --language out to run its own scenarios in whatever language, or put others into its folder `c`".into(),
        };
        return Err(InputError::new("this lesson has no version in C").at(&lesson.name).fix(fix).into());
    }
    let files = lesson.unpack().map_err(|error| Failure::cannot("unpack the lesson", error))?;
    Ok(if language == Language::C { files.in_c() } else { files })
}

fn export(lesson: &Lesson, folder: &Path, context: &Context) -> Result<ExitCode, Failure> {
    let paths = files::hand_out(folder, &lesson.files())?;
    context.print(&json!({ "files": paths }), || {
        let first = render::shell_word(&folder.join(lesson.variants[0].file()));
        let whole = render::shell_word(&Path::new(".").join(folder));
        let commands = format!(
            "Run the failure with: collsim run {first}\nRun the lesson with: collsim lesson run {whole}"
        );
        format!("{}\n\n{commands}", paths.join("\n"))
    })
}

/// A lesson that is being run.
struct Class<'a> {
    lesson: &'a Lesson,
    files: Unpacked,
    args: &'a RunArgs,
    context: &'a Context,
}

impl Class<'_> {
    fn scenario(&self, variant: &Variant) -> Result<Scenario, InputError> {
        let mut scenario = self.files.scenario(variant)?;
        self.args.options.apply_to(&mut scenario).map(|()| scenario)
    }

    /// `variant` with a caption that is still true under the options.
    fn captioned(&self, variant: &Variant) -> Result<Variant, InputError> {
        let mut shown = variant.clone();
        if !variant.about.is_empty() && self.scenario(variant)? != self.files.scenario(variant)? {
            shown.about = format!("Your options change this run. Without them: {}", variant.about);
        }
        Ok(shown)
    }

    /// Makes a run read as it would in an export of the lesson.
    fn hide_folder(&self, mut simulation: Simulation) -> Result<Simulation, InputError> {
        simulation.scenario = self.files.hide_folder(&simulation.scenario, &mut simulation.outcome)?;
        Ok(simulation)
    }

    fn simulate(&self, scenario: Scenario) -> Result<Simulation, InputError> {
        self.args.outputs.check(&scenario)?;
        self.hide_folder(self.args.outputs.record(scenario, self.context)?)
    }

    /// Runs the fix, and the variants that the failure is compared with. A page shows their timelines.
    fn simulate_others(&self) -> Result<Vec<(&Variant, Simulation)>, InputError> {
        let mut detail = Detail::default();
        if self.args.outputs.has_report() {
            Kind::Timeline.request(&mut detail);
        }
        let simulate = |variant| {
            let simulation = Simulation::recording(self.scenario(variant)?, |_| detail, self.context)?;
            Ok((variant, self.hide_folder(simulation)?))
        };
        self.lesson.variants.iter().filter(|variant| variant.role.is_some()).map(simulate).collect()
    }

    /// Writes the files that were asked for, about the run of `shown`.
    fn write(
        &self,
        (shown, simulation): (&Variant, &mut Simulation),
        others: &[(&Variant, Simulation)],
    ) -> Result<Vec<&Path>, Failure> {
        let language = if self.args.language == Language::C { " --language c" } else { "" };
        let name = render::shell_word(self.args.name.as_ref());
        let study = |variant| Study {
            variant,
            command: format!("collsim lesson run {name}{language} --variant {}", variant.name),
            material: self.files.material(variant),
            outcome: others.iter().find(|other| other.0.name == variant.name).map(|other| &other.1.outcome),
        };
        let shown = self.captioned(shown)?;
        self.args.outputs.write(simulation, |about, outcome| {
            let studies: Vec<_> = self.lesson.variants.iter().map(study).collect();
            lesson_page(about, outcome, self.lesson, &shown, &studies)
        })
    }

    fn run_alone(&self, variant: &Variant) -> Result<ExitCode, Failure> {
        let mut scenario = self.scenario(variant)?;
        let found = self.args.explore.search(&mut scenario, self.args.outputs.strict, self.context)?;
        let mut simulation = self.simulate(scenario)?;
        files::announce(&self.write((variant, &mut simulation), &[])?);
        if !self.context.json {
            output::print(text::variant(self.lesson, &self.captioned(variant)?))?;
        }
        show(&simulation, found.as_ref(), self.context)
    }

    /// The status is that of the failure.
    fn teach(&self) -> Result<ExitCode, Failure> {
        let (lesson, failure) = (self.lesson, &self.lesson.variants[0]);
        let scenario = self.scenario(failure)?;
        // A refusal comes before the story, and the story before a long run.
        self.args.outputs.check(&scenario)?;
        scenario.prepare(&self.context.registry)?.estimate()?;
        output::print(text::story(lesson))?;
        let (mut simulation, others) = (self.simulate(scenario)?, self.simulate_others()?);
        let written = self.write((failure, &mut simulation), &others)?;
        self.tell_run(failure, &simulation)?;
        text::explanation(lesson).map(output::print).transpose()?;
        let (is_strict, mut runs) = (simulation.is_strict, vec![(failure, simulation.outcome)]);
        for (variant, mut simulation) in others {
            simulation.outcome.keep_only(Detail::default());
            self.tell_run(variant, &simulation)?;
            runs.push((variant, simulation.outcome));
        }
        output::print(text::conclusion(lesson, &runs))?;
        files::announce(&written);
        Ok(exit_status(&runs[0].1, is_strict))
    }

    fn tell_run(&self, variant: &Variant, simulation: &Simulation) -> Result<(), Failure> {
        let over_seeds = |runs| {
            let mut from_zero = self.scenario(variant)?;
            from_zero.seed = Some(0);
            explore::over_seeds(&from_zero, runs, false, &self.context.registry)
        };
        let seeds = variant.seeds.map(over_seeds).transpose()?;
        output::print(text::run(&self.captioned(variant)?, simulation, seeds.as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_export_runs_unchanged_and_overwrites_no_edit() {
        let (folder, lesson) = (tempfile::tempdir().unwrap(), Lesson::find("eager-limit").unwrap());
        let (folder, context) =
            (folder.path(), Context { registry: Default::default(), json: true, threads: 1 });
        export(&lesson, folder, &context).unwrap();
        for variant in &lesson.variants {
            let scenario = Scenario::open(folder.join(variant.file()).to_str().unwrap()).unwrap();
            assert_eq!(
                scenario.prepare(&context.registry).unwrap().simulate().unwrap().verdict,
                variant.verdict
            );
        }
        std::fs::write(folder.join("sendrecv.lua"), "-- mine").unwrap();
        assert!(matches!(export(&lesson, folder, &context), Err(Failure::Input(_))));
        assert_eq!(std::fs::read_to_string(folder.join("sendrecv.lua")).unwrap(), "-- mine");
    }
}
