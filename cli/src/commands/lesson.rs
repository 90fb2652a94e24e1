use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    Scenario, explore,
    lessons::{Lesson, Unpacked, Variant},
};
use collsim_models::Outcome;
use collsim_sim_core::InputError;

use super::{
    Context,
    explore::{Explore, show, tally},
    run::Outputs,
};
use crate::{
    failure::{Failure, exit_status},
    options::ScenarioOptions,
    output::{self, BOLD},
    render::{self, Table, hanging},
};

const EXAMPLES: &str = "\
Examples:
  collsim lesson list
  collsim lesson run unlike-nodes-barrier
  collsim lesson run eager-limit --variant at-the-limit
  collsim lesson export eager-limit my-lesson";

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
    /// Tell the story, run the failure, explain it and run the fix; exits as the first run does
    #[command(after_help = "Example:\n  collsim lesson run eager-limit --report lesson.html")]
    Run(Box<RunArgs>),
    /// Write a lesson's scenarios and programs into a folder, for editing
    #[command(after_help = "Example:\n  collsim lesson export eager-limit my-lesson")]
    Export {
        /// The lesson
        name: String,
        /// The folder, which is made if need be; no file in it is overwritten
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
struct RunArgs {
    /// The lesson
    name: String,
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

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    match args.action {
        Action::List => list(context).map(|()| ExitCode::SUCCESS),
        Action::Export { name, dir } => {
            export(&Lesson::find(&name)?, &dir, context).map(|()| ExitCode::SUCCESS)
        }
        Action::Run(args) => {
            let lesson = Lesson::find(&args.name)?;
            let files = lesson.unpack().map_err(|error| Failure::cannot("unpack the lesson", error))?;
            let class = Class { lesson: &lesson, files, args: &args, context };
            let outcome = match &args.variant {
                Some(name) => class.run_alone(lesson.variant(name)?)?,
                None if context.json || args.explore.is_asked() => class.run_alone(&lesson.variants[0])?,
                None => class.teach()?,
            };
            Ok(exit_status(outcome.verdict))
        }
    }
}

fn list(context: &Context) -> Result<(), Failure> {
    let lessons = Lesson::all();
    if context.json {
        return output::print_json(&lessons);
    }
    let mut text = String::new();
    for Lesson { name, title, variants, .. } in &lessons {
        let variants: Vec<_> = variants.iter().map(|variant| variant.name.as_str()).collect();
        text += &hanging(&format!("{BOLD}{name:<26}{BOLD:#}"), title);
        text += &hanging(&format!("{:26}variants: ", ""), &variants.join(", "));
    }
    output::print(text)
}

fn export(lesson: &Lesson, folder: &Path, context: &Context) -> Result<(), Failure> {
    if folder.ancestors().any(Path::is_file) {
        return Err(InputError::new("a file is in the way").at(folder.display()).fix("name a folder").into());
    }
    let files: Vec<_> = lesson.files().into_iter().map(|(name, text)| (folder.join(name), text)).collect();
    for (path, text) in &files {
        if path.symlink_metadata().is_ok() && !std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
            let error = InputError::new("this file exists and differs from the lesson's").at(path.display());
            return Err(error.fix("export into another folder, or move the file away").into());
        }
    }
    for (path, text) in &files {
        collsim_experiments::write_whole(path, text.as_bytes())?;
    }
    let paths: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    if context.json {
        return output::print_json(&serde_json::json!({ "files": paths }));
    }
    let first = folder.join(lesson.variants[0].file()).display().to_string();
    let first = shlex::try_quote(&first).unwrap_or_default();
    output::print(format_args!("{}\n\nRun the failure with: collsim run {first}", paths.join("\n")))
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

    /// Runs it and writes the files that were asked for. Gives the scenario as an export would have it.
    fn simulate(&self, scenario: &Scenario) -> Result<(Scenario, Outcome), Failure> {
        let Lesson { story, explanation, .. } = self.lesson;
        let story = format!("{story}\n\n{explanation}\n\n{}", self.lesson.certainty());
        let mut outcome = self.args.outputs.simulate(scenario, self.context)?;
        let shown = self.files.hide_folder(scenario, &mut outcome)?;
        self.args.outputs.write(&shown, &mut outcome, Some(&story))?;
        Ok((shown, outcome))
    }

    fn run_alone(&self, variant: &Variant) -> Result<Outcome, Failure> {
        let mut scenario = self.scenario(variant)?;
        let found = self.args.explore.search(&mut scenario, self.context)?;
        let (scenario, outcome) = self.simulate(&scenario)?;
        if !self.context.json {
            let title = format!("{}, variant {}", self.lesson.name, variant.name);
            output::print(heading(&title, &variant.about))?;
        }
        show(&scenario, &outcome, found.as_ref(), self.context)?;
        Ok(outcome)
    }

    /// Gives the outcome of the failure.
    fn teach(&self) -> Result<Outcome, Failure> {
        let Lesson { title, story, sources, explanation, variants, .. } = self.lesson;
        let failure = &variants[0];
        let scenario = self.scenario(failure)?;
        scenario.prepare(&self.context.registry)?.estimate()?;
        let sources: String = sources.iter().map(|source| hanging("source: ", source)).collect();
        output::print(heading(title, story) + &sources)?;
        let (scenario, outcome) = self.simulate(&scenario)?;
        self.tell_run("The failure", failure, &scenario, &outcome)?;
        output::print(format_args!("\n{}", heading("Why", explanation)))?;
        let mut table = Table::new(["variant", "verdict", "time", "memory of a rank"]).left_aligned(2);
        table.row(summary(failure, &outcome));
        for variant in &variants[1..] {
            let Some(role) = variant.role else { continue };
            let scenario = self.scenario(variant)?;
            let mut outcome = scenario.prepare(&self.context.registry)?.simulate()?;
            let scenario = self.files.hide_folder(&scenario, &mut outcome)?;
            self.tell_run(role.heading(), variant, &scenario, &outcome)?;
            table.row(summary(variant, &outcome));
        }
        output::print(format_args!("\n{table}\n{}", heading("How sure this is", &self.lesson.certainty())))?;
        let others = variants[1..].iter().filter(|variant| variant.role.is_none());
        let others: String =
            others.map(|other| hanging(&format!("  {:<22}", other.name), &other.about)).collect();
        if !others.is_empty() {
            output::print(format_args!("\n{BOLD}More to try with --variant{BOLD:#}\n{others}"))?;
        }
        Ok(outcome)
    }

    fn tell_run(
        &self,
        role: &str,
        variant: &Variant,
        scenario: &Scenario,
        outcome: &Outcome,
    ) -> Result<(), Failure> {
        let mut text =
            format!("\n{}\n", heading(&format!("{role} (variant {})", variant.name), &variant.about));
        text += &render::outcome(scenario, outcome);
        if let Some(runs) = variant.seeds {
            let mut from_zero = self.scenario(variant)?;
            from_zero.seed = Some(0);
            let exploration = explore::over_seeds(&from_zero, runs, &self.context.registry)?;
            text += &hanging(&format!("{BOLD}seeds{BOLD:#}      "), &tally(&exploration));
        }
        output::print(text)
    }
}

fn heading(title: &str, text: &str) -> String {
    format!("{BOLD}{title}{BOLD:#}\n{}", hanging("", text))
}

fn summary(variant: &Variant, outcome: &Outcome) -> [String; 4] {
    let time = outcome.time.map_or("-".to_owned(), |time| time.max.to_string());
    [
        variant.name.clone(),
        outcome.verdict.name().replace('_', " "),
        time,
        outcome.memory.peak_rank.to_string(),
    ]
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
