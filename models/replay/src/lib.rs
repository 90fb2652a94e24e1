//! Workloads recorded for other simulators: GOAL schedules of LogGOPSim, and time-independent traces of SimGrid.

mod goal;
mod lines;
mod places;
#[cfg(test)]
mod tests;
mod trace;

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use collsim_input::{has_extension, open_text};
use collsim_sim_core::InputError;
pub use goal::{Export, Goal, Rules};
pub use trace::Trace;

/// How much of a file is read to tell its kind.
const HEAD: u64 = 1 << 16;

/// What a file holds.
#[non_exhaustive]
pub enum Recording {
    /// A GOAL schedule.
    Goal(Goal),
    /// A time-independent trace.
    Trace(Trace),
}

enum Kind {
    Goal,
    Actions,
    Index,
}

impl Recording {
    /// Reads a schedule, a trace's index or a whole trace in one file. The content tells which it is.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let mut text = open_text(path)?;
        let head = head_of(&mut text, path)?;
        match kind_of(&head, path)? {
            Kind::Goal => {
                let size = path.metadata().map_or(0, |file| file.len());
                Goal::read_sized(head.chain(text), size, &path.display().to_string()).map(Self::Goal)
            }
            Kind::Actions => Trace::read(&[path.to_owned()]).map(Self::Trace),
            Kind::Index => Trace::read(&trace::listed_files(path)?).map(Self::Trace),
        }
    }

    /// The files that the one at `path` names, if it is a trace's index.
    pub fn further_files(path: &Path) -> Vec<PathBuf> {
        let listed = || match kind_of(&head_of(&mut open_text(path)?, path)?, path)? {
            Kind::Index => trace::listed_files(path),
            _ => Ok(Vec::new()),
        };
        // Looking into a pipe would take its text away from the run.
        if path.is_file() { listed().unwrap_or_default() } else { Vec::new() }
    }
}

fn head_of(text: &mut impl Read, path: &Path) -> Result<Vec<u8>, InputError> {
    let mut head = Vec::new();
    text.take(HEAD)
        .read_to_end(&mut head)
        .map_err(|error| InputError::unreadable(&error).at(path.display()))?;
    Ok(head)
}

fn kind_of(head: &[u8], path: &Path) -> Result<Kind, InputError> {
    let refusal = |cause: &str, fix: &str| Err(InputError::new(cause).at(path.display()).fix(fix));
    if head.contains(&0) {
        return refusal("this is not a text file", "if txt2bin wrote it, give the GOAL text in its place");
    }
    let head = String::from_utf8_lossy(head);
    let first = head.split(['\n', '\r']).map(str::trim).find(|line| !trace::is_remark(line));
    let Some(first) = first else {
        return refusal("the file is empty", "give a GOAL schedule or a SimGrid trace");
    };
    let is_action = first.split_once([' ', '\t']).is_some_and(|(rank, _)| rank.parse::<u32>().is_ok());
    let is_named_goal = has_extension(path, "goal");
    if ["num_ranks", "rank ", "//", "/*"].iter().any(|start| first.starts_with(start)) {
        Ok(Kind::Goal)
    } else if trace::locate(path, first).is_some() || first.contains("_files/") {
        Ok(Kind::Index)
    } else if is_action {
        Ok(Kind::Actions)
    } else if is_named_goal {
        Ok(Kind::Goal)
    } else {
        refusal(
            "this is no kind of workload that collsim knows",
            "a GOAL schedule begins with num_ranks, a SimGrid trace with a rank and an action, and its index \
             with the name of a file that exists; a scenario is named .ron and a rank program .lua",
        )
    }
}
