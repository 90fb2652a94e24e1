mod verdicts;

use super::LuaProgram;
use crate::{Job, Outcome, simulate};

fn run_on(job: &Job, text: &str) -> Outcome {
    simulate(job, &LuaProgram::from_text("test.lua", text, [].into()).unwrap()).unwrap()
}
