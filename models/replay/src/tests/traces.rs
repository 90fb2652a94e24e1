//! Tests the reading and replay of SimGrid traces.

use std::{fs, path::Path};

use crate::{Recording, Trace};
use collsim_mpi::{Collective, Comm, Layout, Library, Problem, Program, Span, Verdict};
use collsim_sim_core::{Bytes, InputError};

use super::*;

fn open(path: &Path) -> Result<Trace, InputError> {
    match Recording::open(path)? {
        Recording::Trace(trace) => Ok(trace),
        Recording::Goal(_) => Err(InputError::new("a schedule")),
    }
}

fn from_text(text: &str) -> Result<Trace, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    open(file.path())
}

fn run(trace: &Trace) -> Outcome {
    simulate(&job(trace.ranks(), NetworkModel::Flow), trace).unwrap()
}

/// The messages of the program that `simgrid/trace.txt` was recorded from.
async fn traced_program(world: Comm) {
    use Collective::*;
    let (me, bytes) = (world.rank(), |size| Span::untracked(Bytes(size)));
    if me % 2 == 0 {
        world.send(bytes(400), me + 1).await
    } else {
        world.recv(bytes(400), me - 1).await
    };
    world.sendrecv(bytes(4096), world.ahead(1), bytes(4096), world.behind(1)).await;
    world.sendrecv(bytes(300), world.behind(1), bytes(300), world.ahead(1)).await;
    world.sendrecv(bytes(512), me ^ 2, bytes(512), me ^ 2).await;
    let even = [(Barrier, 0, 0), (Bcast, 8000, 1), (Reduce, 128, 2), (Allreduce, 64, 0), (Gather, 20, 3)];
    for (collective, size, root) in
        even.into_iter().chain([(Scatter, 24, 0), (Allgather, 256, 0), (Alltoall, 48, 0)])
    {
        let mut problem = Problem::new(collective, Layout::even(4, Bytes(size)));
        problem.root = root;
        world.collective(problem).await;
    }
    let doubles =
        |count: &dyn Fn(u32) -> u32| Layout::from_sizes(&[0, 1, 2, 3].map(|at| Bytes(8) * count(at).into()));
    world.collective(Problem::new(Allgatherv, doubles(&|at| 10 * (at + 1)))).await;
    let sends = Problem::new(Alltoallv, doubles(&|at| 1 + 4 * me + at));
    world.collective_with(sends, Some(doubles(&|at| 1 + 4 * at + me))).await;
}

#[test]
fn a_trace_sends_what_its_program_does_under_each_library() {
    let index = fixture("simgrid/trace.txt");
    assert_eq!(Recording::further_files(&index).len(), 4);
    let trace = open(&index).unwrap();
    let traffic = [Library::OpenMpi41, Library::Mpich40].map(|library| {
        let job = Job { library, ..job(4, NetworkModel::Flow) };
        let outcome = simulate(&job, &trace).unwrap();
        assert_eq!((outcome.verdict, &outcome.warnings), (Verdict::Completed, &Vec::new()));
        assert_eq!(outcome.traffic, simulate(&job, &Program(traced_program)).unwrap().traffic);
        outcome.traffic
    });
    assert_ne!(traffic[0], traffic[1]);
}

#[test]
fn rarer_calls_complete_and_say_what_the_trace_lacks() {
    let outcome = run(&open(&fixture("simgrid/rarer-calls.txt")).unwrap());
    assert_eq!(outcome.verdict, Verdict::Completed, "{:?}", outcome.causes);
    let kinds: Vec<_> = outcome.warnings.iter().map(|warning| warning.kind).collect();
    assert_eq!(kinds, ["derived_type"]);
}

#[test]
fn a_reduce_scatter_block_is_read_from_the_zeros_that_the_tracer_writes() {
    // As SimGrid 3.32 records 7 ints a block.
    let traced: String = (0..3).map(|rank| format!("{rank} reducescatter 0 0 0 0 0 0 0 1 \n")).collect();
    let mut benchmark = collsim_mpi::Benchmark::even(Collective::ReduceScatterBlock, 3, Bytes(28));
    benchmark.problem.element = Bytes(4);
    let expected = simulate(&job(3, NetworkModel::Flow), &benchmark).unwrap();
    assert!(expected.messages > 0);
    assert_eq!(run(&from_text(&traced).unwrap()).traffic, expected.traffic);
}

#[test]
fn flops_become_time_at_the_speed_of_the_host() {
    let mut trace = from_text("0 compute 4e6\r\n# a remark\r\n0 sleep 0.001").unwrap();
    assert_eq!(finish_ns(&run(&trace)), [5_000_000]);
    trace.set_speed("2Gf").unwrap();
    assert_eq!(finish_ns(&run(&trace)), [3_000_000]);
    assert!(["0", "inf", "fast", "-1e9"].iter().all(|speed| trace.set_speed(speed).is_err()));
}

#[test]
fn a_wait_takes_the_request_that_it_names() {
    let text = |tag| {
        format!(
            "0 irecv 1 1 8\n0 irecv 1 2 8\n0 wait 1 0 {tag}\n0 send 1 0 8\n1 send 0 2 8\n1 recv 0 0 8\n1 send 0 1 8"
        )
    };
    assert_eq!(run(&from_text(&text(2)).unwrap()).verdict, Verdict::Completed);
    let hang = run(&from_text(&text(1)).unwrap());
    assert_eq!((hang.verdict, hang.causes[0].kind, hang.blocked[0].line), (Verdict::Hang, "cycle", Some(3)));
}

#[test]
fn what_a_line_leaves_open_is_no_failure() {
    for text in [
        // The ends of a chain receive from MPI_PROC_NULL.
        "0 sendRecv 8 1 8 -333\n1 sendRecv 8 -333 8 0",
        // The other side of a sendRecv shows its tags.
        "0 sendRecv 8 1 8 1\n1 recv 0 5 8\n1 send 0 6 8",
        // The first waitall was given only the second request.
        "0 irecv 1 1 8\n0 irecv 1 2 8\n0 waitall 1\n0 send 1 0 8\n0 waitall 1\n1 send 0 2 8\n1 recv 0 0 8\n1 send 0 1 8",
        // One element of a derived type holds the ten doubles.
        "0 send 1 0 10 0\n1 recv 0 0 1 -1",
    ] {
        let outcome = run(&from_text(text).unwrap());
        assert_eq!(outcome.verdict, Verdict::Completed, "{text}");
        assert!(outcome.warnings.iter().all(|warning| warning.kind == "derived_type"), "{text}");
    }
    let stuck =
        run(&from_text("0 irecv 1 0 8\n0 irecv 2 0 8\n0 waitall 2\n1 init\n2 recv -555 0 8").unwrap());
    let waits: Vec<_> = stuck.blocked.iter().map(|group| (group.call, group.waits_for.to_string())).collect();
    assert!(waits.contains(&("MPI_Waitall", "1-2".to_owned())) && waits.len() == 2, "{waits:?}");
}

#[test]
fn mistakes_are_refused_with_their_line() {
    for (text, expected) in [
        ("0 init\n0 win_fence", ":2: unknown action `win_fence`"),
        ("0 init\n\n0 send 4 0 8 6", ":3: send: there is no rank 4"),
        ("0 allgatherv 1", ":1: allgatherv: expected 2 to 4 arguments, not 1"),
        ("0 bcast 8 0 99", ":1: bcast: expected the id of a known type"),
        ("1 init", "no action of rank 0"),
        ("gone_files/rank-1.txt", ":1: there is no file gone_files/rank-1.txt"),
        ("Dear reader", "no kind of workload"),
    ] {
        let error = from_text(text).err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_damaged_trace_is_refused_or_gets_an_explained_verdict() {
    let files = Recording::further_files(&fixture("simgrid/trace.txt"));
    let whole: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let (mut refused, mut failed) = (0, 0);
    for round in 0..400 {
        let text = mutated([&whole, include_str!("simgrid/rarer-calls.txt")][round as usize % 2], round);
        let Ok(trace) = from_text(&text) else {
            refused += 1;
            continue;
        };
        let outcome = run(&trace);
        assert_eq!(outcome.verdict == Verdict::Completed, outcome.causes.is_empty(), "{text}");
        failed += usize::from(outcome.verdict != Verdict::Completed);
    }
    assert!(refused > 100 && failed > 20, "{refused} refused, {failed} failed");
}

#[test]
fn a_hang_beside_a_sendrecv_says_that_the_trace_may_lack_calls() {
    for (middle, is_suspect) in [("sendRecv 8 2 8 0", true), ("recv 0 0 8", false)] {
        let outcome = run(&from_text(&format!("0 init\n1 {middle}\n2 init")).unwrap());
        let says_so = outcome.warnings.iter().any(|warning| warning.text.contains("MPI_PROC_NULL"));
        assert_eq!((outcome.verdict, says_so), (Verdict::Hang, is_suspect));
    }
}
