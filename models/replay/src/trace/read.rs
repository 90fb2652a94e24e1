//! Reads the files of a trace into each rank's actions.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::lines::each_piece;
use collsim_input::open_text;
use collsim_mpi::{Job, Limits, Rank, front_end::Findings};
use collsim_sim_core::{Bytes, InputError, excerpt};

use super::{
    action::{Arguments, Gap},
    infer,
    program::{Program, Programs},
};

/// Shows `read` the number of each line that has an action, its rank, and the rest of it.
fn each_line(
    file: &Path,
    mut read: impl FnMut(u32, u32, &str) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let mut number = 1u32;
    let result = each_piece(open_text(file)?, |piece| {
        for line in String::from_utf8_lossy(piece).lines().flat_map(|line| line.split('\r')).map(str::trim) {
            if !is_remark(line) {
                let (first, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
                let rank = first.parse().ok().filter(|&rank| rank < Limits::RANKS).ok_or_else(|| {
                    InputError::new(format!("expected a rank, not `{}`", excerpt(first)))
                        .fix("begin each line with its rank, as in `0 barrier`")
                })?;
                read(number, rank, rest)?;
            }
            number = number.saturating_add(1);
        }
        Ok(())
    });
    result.map_err(|error| error.at_line(file.display(), number as usize))
}

/// It takes a pass of its own, since lines with a count for each rank cannot be read without it.
fn count_ranks(files: &[PathBuf]) -> Result<u32, InputError> {
    let mut seen = BTreeSet::new();
    for file in files {
        let mut is_empty = true;
        each_line(file, |_, rank, _| {
            is_empty = false;
            seen.insert(rank);
            Ok(())
        })?;
        if is_empty {
            let error = InputError::new("the file has no action").at(file.display());
            return Err(error.fix("check that the traced run had ended"));
        }
    }
    if let Some((missing, _)) = (0..).zip(&seen).find(|(expected, rank)| expected != *rank) {
        let error =
            InputError::new(format!("the trace has no action of rank {missing}")).at(files[0].display());
        return Err(error.fix("give the index, which lists the files of all ranks"));
    }
    Job::check_ranks(seen.len() as u32).map(|()| seen.len() as u32)
}

pub(super) fn programs(files: &[PathBuf]) -> Result<Programs, InputError> {
    let ranks = count_ranks(files)?;
    let names: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    let mut programs: Vec<Option<Program>> = (0..ranks).map(|_| None).collect();
    let (mut default_type, mut warnings) = (Bytes(1), Findings::default());
    for (file, path) in files.iter().enumerate() {
        each_line(path, |line, rank, rest| {
            let changed = || InputError::new("the file changed while it was read");
            let program = programs.get_mut(rank as usize).ok_or_else(changed)?;
            let program = program.get_or_insert(Program { file, actions: Vec::new() });
            if program.file != file {
                let cause = format!("rank {rank} already has actions in {}", names[program.file]);
                return Err(InputError::new(cause).fix("list the files of one run, each once"));
            }
            let words: smallvec::SmallVec<[_; 8]> = rest.split_ascii_whitespace().collect();
            let (name, words) =
                words.split_first().ok_or_else(|| InputError::new("the line has no action"))?;
            let mut arguments = Arguments { words, rank, ranks, default_type: &mut default_type, gap: None };
            program.actions.extend(arguments.action(name)?.map(|action| (line, action)));
            if let Some((kind, text, fix)) = arguments.gap.map(describe) {
                warnings.note(kind, Rank(rank), || (format!("{}:{line}: {text}", names[file]), fix.into()));
            }
            Ok(())
        })?;
    }
    let mut ranks: Vec<_> = programs.into_iter().map(Option::unwrap_or_default).collect();
    infer::null_receives(&mut ranks);
    infer::tags_of_sendrecv(&mut ranks);
    Ok(Programs { files: names, ranks, warnings: warnings.take() })
}

fn describe(gap: Gap) -> (&'static str, &'static str, &'static str) {
    match gap {
        Gap::DerivedType => (
            "derived_type",
            "the trace does not give the size of a derived type, so each element counts as 1 B",
            "write the count in bytes there, with the type 6",
        ),
        Gap::Communicator => (
            "communicator",
            "the trace does not say which communicator a call uses, so all run on MPI_COMM_WORLD",
            "write the program in Lua, which has communicators",
        ),
    }
}

/// Whether a trimmed line of a trace or an index says nothing.
pub(crate) fn is_remark(line: &str) -> bool {
    line.is_empty() || line.starts_with('#')
}
