//! Prints what went wrong in a run, and why.

use collsim_models::{Blocked, Finding, MpiError, Outcome};

use super::{
    MARGIN, fact, facts, hanging,
    words::{distinct, more},
};
use crate::output::{BAD, BOLD, WARN};

const MOST_CAUSES: usize = 5;
const MOST_GROUPS: usize = 12;

/// The error, the causes, the blocked ranks and the warnings; empty if there are none.
pub(super) fn explanation(outcome: &Outcome) -> String {
    let mut text: String = outcome.error.iter().map(error).collect();
    let repeats_error =
        |cause: &&Finding| outcome.error.as_ref().is_some_and(|error| cause.text.contains(&error.text));
    for cause in outcome.causes.iter().take(MOST_CAUSES) {
        if !repeats_error(&cause) {
            text += &fact(&format!("{BAD}cause{BAD:#}"), &cause.text);
        }
        text += &fix(cause);
    }
    text += &facts("", more(outcome.causes.len(), MOST_CAUSES));
    let mut last_code = None;
    for group in outcome.blocked.iter().take(MOST_GROUPS) {
        text += &fact(&format!("{BOLD}blocked{BOLD:#}"), &blocked(group));
        if let Some(code) = group.code.as_ref().filter(|&code| last_code != Some(code)) {
            text += &format!("{:MARGIN$}  {code}\n", "");
        }
        last_code = group.code.as_ref();
    }
    text += &facts("", more(outcome.blocked.len(), MOST_GROUPS));
    text + &warnings(&outcome.warnings)
}

/// One that several runs have given is printed once.
pub(super) fn warnings<'a>(warnings: impl IntoIterator<Item = &'a Finding>) -> String {
    let print = |warning: &Finding| fact(&format!("{WARN}warning{WARN:#}"), &warning.text) + &fix(warning);
    distinct(warnings.into_iter().map(print)).concat()
}

fn error(MpiError { class, rank, call, file, line, text, .. }: &MpiError) -> String {
    let call = if call.is_empty() { String::new() } else { format!(" in {call}") };
    let line = match (file, line) {
        (Some(file), Some(line)) => format!(" at {file}:{line}"),
        (Some(function), None) => format!(" in {function}"),
        (None, line) => line.map(|line| format!(" at line {line}")).unwrap_or_default(),
    };
    fact(&format!("{BAD}error{BAD:#}"), &format!("{class} on rank {rank}{call}{line}: {text}"))
}

fn fix(finding: &Finding) -> String {
    finding.fix.iter().map(|fix| hanging(&format!("{:MARGIN$}fix: ", ""), fix)).collect()
}

/// `ranks 0,4 in MPI_Barrier (dissemination, step 1), waiting for ranks 0,6`.
fn blocked(group: &Blocked) -> String {
    let mut text = format!("{} in {}", group.ranks.as_ranks(), group.call);
    text.extend(group.progress().map(|progress| format!(" ({progress})")));
    text.extend(group.awaited().map(|awaited| format!(", waiting for {awaited}")));
    text
}

#[cfg(test)]
mod tests {
    use collsim_models::{Job, program::LuaProgram, simulate};

    fn explain(ranks: u32, script: &str) -> String {
        let program = LuaProgram::from_text("t.lua", script, Default::default()).unwrap();
        let text = super::explanation(&simulate(&Job::new(ranks), &program).unwrap());
        anstream::adapter::strip_str(&text).to_string()
    }

    #[test]
    fn a_hang_gives_cause_fix_call_and_line() {
        let expected = "\
cause      rank 1 has reached MPI_Finalize, but rank 0 waits in MPI_Recv (t.lua:2) for rank 1 to send with
           tag 0
           fix: add the send on rank 1, or check the source and the number of receives
blocked    rank 0 in MPI_Recv, waiting for rank 1 to send with tag 0
             t.lua:2: mpi.recv(1, 8)
";
        assert_eq!(explain(2, "if rank == 0 then\n  mpi.recv(1, 8)\nend"), expected);
    }

    #[test]
    fn a_hang_of_many_ranks_reads_in_twenty_lines() {
        let text = explain(1000, "if rank % 7 == 3 then mpi.recv(rank - 1, 8) end\nmpi.barrier()");
        assert!(text.lines().count() <= 20 && text.contains("a cycle of"), "{text}");
    }
}
