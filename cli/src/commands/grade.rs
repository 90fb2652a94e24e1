//! `collsim grade` runs a class's programs against an exercise, and writes their marks and a page for each.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    grade::{Exercise, Grader, Marks, Submission},
    write_whole,
};
use collsim_plots::report::{class_page, submission_page};
use rayon::prelude::*;
use serde_json::json;

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind, of_kind},
    output::{self, Versioned},
    progress, render,
};

const EXAMPLES: &str = "\
A submission in Lua is sandboxed. One in C, C++, Fortran or Python is not: it
runs with your rights, and could read, change or delete any of your files.

Examples:
  collsim examples
  collsim grade examples/lab/exercise.ron examples/lab/submissions --out grades";

/// The folder within `--out` that has a page for each submission.
const PAGES: &str = "pages";

/// Run a folder of submissions against an exercise, and write a table and a page for each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The exercise, in RON
    exercise: PathBuf,
    /// A folder that holds one program, or one subfolder with a program, for each student
    submissions: PathBuf,
    /// The folder for grades.csv, index.html and the pages
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Start compiled and Python programs, which have your rights
    #[arg(long)]
    allow_programs: bool,
}

fn page_of(submission: &str) -> String {
    format!("{PAGES}/{submission}.html")
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let exercise = Exercise::open(&args.exercise)?;
    let (table, index) = (args.out.join("grades.csv"), args.out.join("index.html"));
    let own: [&Path; 5] = [&args.exercise, &args.out, &table, &index, &args.out.join(PAGES)];
    let submissions = exercise.submissions(&args.submissions, &own)?;
    let pages: Vec<_> =
        submissions.iter().map(|submission| args.out.join(page_of(&submission.name))).collect();
    let outputs = of_kind(FileKind::Page, pages.iter().chain([&index])).chain([(&table, FileKind::Grades)]);
    files::admit_outputs(outputs, [&args.exercise])?;
    Grader::admit(&submissions, args.allow_programs)?;
    let grader = Grader::new(&exercise, &context.registry, args.allow_programs)
        .map_err(|error| error.at(args.exercise.display()))?;
    let started = submissions.iter().filter(|submission| submission.starts_a_program()).count();
    if started > 0 {
        output::note(format_args!(
            "{} will run with your rights",
            render::count(started as u64, "submission")
        ));
    }
    let bar = progress::bar(submissions.len() as u64, "grading".into());
    let grade = |(submission, page): (&Submission, &PathBuf)| -> Result<Marks, Failure> {
        let (marks, exhibit) = grader.grade(submission);
        write_whole(page, submission_page(&exercise, &marks, exhibit.as_ref()).as_bytes())?;
        bar.inc(1);
        Ok(marks)
    };
    let class = submissions.par_iter().zip(&pages).map(grade).collect::<Result<Vec<_>, _>>()?;
    drop(bar);
    write_whole(&table, exercise.table(&class).as_bytes())?;
    write_whole(&index, class_page(&exercise, &class, |marks| page_of(&marks.submission)).as_bytes())?;
    let written = [&table, &index, &args.out.join(PAGES)].map(|path| path.display().to_string());
    let result = json!({ "out_of": exercise.points(), "submissions": class, "files": written });
    context.print(&Versioned::new(result), || {
        let files =
            format!("{}, {}, and a page for each submission in {}", written[0], written[1], written[2]);
        format!("{}\n{}", render::grades(&exercise, &class), render::hanging("wrote ", &files))
    })
}
