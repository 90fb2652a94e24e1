//! Finds the calls of MPI that a submission has made, by the names that its author wrote.

use std::collections::BTreeSet;

use collsim_input::has_extension;
use collsim_models::{CallSpan, Timeline};

/// What mpi4py calls to pass on and to reduce Python objects.
const OF_MESSAGES: [&str; 8] =
    ["MPI_Send", "MPI_Isend", "MPI_Wait", "MPI_Probe", "MPI_Recv", "MPI_Mprobe", "MPI_Mrecv", "MPI_Comm_dup"];
/// Its methods for objects that make other calls than the one of their name.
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
/// Where the reductions begin among them. Other modules have a `reduce` too, but mpi4py's first makes an `MPI_Comm_dup`.
const REDUCTIONS: usize = 6;

/// Each call, with a line that makes it if one is known.
pub(super) fn calls_in(timeline: &Timeline) -> Vec<(&'static str, Option<u32>)> {
    let (annotations, mut known) = (&timeline.annotations, BTreeSet::new());
    let python_of = |span: &CallSpan| {
        let script = annotations.listings.get(span.file as usize)?;
        let line = script.text.lines().nth((span.line? as usize).checked_sub(1)?);
        line.filter(|_| has_extension(script.name.as_ref(), "py"))
    };
    let sites = timeline.calls.iter().filter(|span| known.insert((span.call, span.file, span.line)));
    let sites: Vec<_> = sites.map(|span| (span.call, span.line, python_of(span))).collect();
    let reduces = sites.iter().any(|&(call, _, code)| {
        call == "MPI_Comm_dup"
            && code.is_some_and(|code| as_written(call, code, &METHODS[REDUCTIONS..]) != call)
    });
    let methods = if reduces { &METHODS[..] } else { &METHODS[..REDUCTIONS] };
    let listed = sites
        .iter()
        .map(|&(call, line, code)| (code.map_or(call, |code| as_written(call, code, methods)), line));
    let unlisted = annotations.functions.iter().filter(|&&name| sites.iter().all(|site| site.0 != name));
    listed.chain(unlisted.map(|&function| (function, None))).collect()
}

/// The one of the `methods` on a line of Python for which mpi4py has made `call`.
fn as_written(call: &'static str, code: &str, methods: &[(&'static str, &[&[&str]])]) -> &'static str {
    let method = |name: &str| format!(".{}(", name.trim_start_matches("MPI_").to_lowercase());
    if code.to_lowercase().contains(&method(call)) {
        return call;
    }
    let maker =
        methods.iter().find(|(name, calls)| code.contains(&method(name)) && calls.concat().contains(&call));
    // `recv` may go by another name.
    maker.map_or(if call == "MPI_Mrecv" { "MPI_Recv" } else { call }, |maker| maker.0)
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
            assert_eq!(as_written(call, code, &METHODS), expected, "{code}");
        }
    }
}
