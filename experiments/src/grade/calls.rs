//! Finds the calls of MPI that a submission has made, by the names that its author wrote.

use std::collections::BTreeMap;

use collsim_input::has_extension;
use collsim_models::Timeline;

/// What mpi4py calls to pass on and to reduce Python objects.
const OF_MESSAGES: [&str; 8] =
    ["MPI_Send", "MPI_Isend", "MPI_Wait", "MPI_Probe", "MPI_Recv", "MPI_Mprobe", "MPI_Mrecv", "MPI_Comm_dup"];
/// Its methods for objects that make other calls than the one of their name. Those that numpy has too come last.
const METHODS: [(&str, &[&[&str]]); 10] = [
    ("MPI_Recv", &[&["MPI_Probe", "MPI_Mprobe", "MPI_Mrecv"]]),
    ("MPI_Sendrecv", &[&OF_MESSAGES]),
    ("MPI_Gather", &[&["MPI_Gatherv"]]),
    ("MPI_Scatter", &[&["MPI_Scatterv"]]),
    ("MPI_Allgather", &[&["MPI_Allgatherv"]]),
    ("MPI_Alltoall", &[&["MPI_Alltoallv"]]),
    ("MPI_Allreduce", &[&OF_MESSAGES, &["MPI_Bcast"]]),
    ("MPI_Scan", &[&OF_MESSAGES]),
    ("MPI_Exscan", &[&OF_MESSAGES]),
    ("MPI_Reduce", &[&OF_MESSAGES]),
];

/// Each call, with a line that makes it if one is known.
pub(super) fn calls_in(timeline: &Timeline) -> Vec<(&'static str, Option<u32>)> {
    let annotations = &timeline.annotations;
    let mut unlisted = annotations.functions.clone();
    let (mut calls, mut known) = (Vec::new(), BTreeMap::new());
    for span in &timeline.calls {
        known.entry((span.call, span.file, span.line)).or_insert_with(|| {
            unlisted.remove(span.call);
            let script = annotations.listings.get(span.file as usize);
            let script = script.filter(|listing| has_extension(listing.name.as_ref(), "py"));
            let code = script
                .zip(span.line)
                .and_then(|(script, line)| script.text.lines().nth((line as usize).checked_sub(1)?));
            calls.push((code.map_or(span.call, |code| as_written(span.call, code)), span.line));
        });
    }
    calls.extend(unlisted.into_iter().map(|function| (function, None)));
    calls
}

/// The method on a line of Python for which mpi4py has made `call`.
fn as_written(call: &'static str, code: &str) -> &'static str {
    let method = |name: &str| format!(".{}(", name.trim_start_matches("MPI_").to_lowercase());
    if code.to_lowercase().contains(&method(call)) {
        return call;
    }
    let maker =
        METHODS.iter().find(|(name, calls)| code.contains(&method(name)) && calls.concat().contains(&call));
    maker.map_or(call, |maker| maker.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_mpi4py_makes_counts_as_the_method_on_its_line() {
        for (call, code, expected) in [
            ("MPI_Mrecv", "x = np.add.reduce(comm.recv(source=1))", "MPI_Recv"),
            ("MPI_Send", "comm.send(functools.reduce(add, xs), 0)", "MPI_Send"),
            ("MPI_Send", "s = comm.bcast(comm.reduce(x))", "MPI_Reduce"),
            ("MPI_Bcast", "s = comm.bcast(comm.reduce(x))", "MPI_Bcast"),
            ("MPI_Bcast", "s = comm.allreduce(x)", "MPI_Allreduce"),
            ("MPI_Gatherv", "comm.Gatherv(a, b)", "MPI_Gatherv"),
        ] {
            assert_eq!(as_written(call, code), expected, "{code}");
        }
    }
}
