//! Turns the lines in the findings of a run into places in the replayed file.

use collsim_mpi::Outcome;

/// Gives the blocked ranks of `outcome` the file of their line. `file_of` takes a rank.
pub(crate) fn name_places<'a>(outcome: &mut Outcome, file_of: impl Fn(u32) -> &'a str) {
    for group in &mut outcome.blocked {
        let place = group.ranks.first().zip(group.line);
        group.code = place.map(|(rank, line)| format!("{}:{line}", file_of(rank)));
    }
}
