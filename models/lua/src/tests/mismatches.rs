//! Tests programs whose ranks disagree on a collective. In `mismatches.jsonl`, each verdict was measured on one host
//! with a C program that checks its buffers; `null` stands where the library's verdict depends on details that the
//! model lacks.

use collsim_mpi::{Collective, Fabric, Finding, Job, Library, Outcome, Verdict};

use serde::Deserialize;

use super::{passes, run, run_on};

#[derive(Deserialize)]
struct Case {
    name: String,
    ranks: u32,
    script: String,
    /// The kind of the mistake that the program was written with.
    mistake: Option<String>,
    /// Under Open MPI 4.1.4 and MPICH 4.0.2.
    verdicts: [Option<Verdict>; 2],
}

fn on_one_node(ranks: u32, library: Library) -> Job {
    Job { ranks_per_node: Some(ranks), library, ..Job::new(ranks) }
}

fn with_fault(mut job: Job, fault: &str) -> Job {
    job.faults.push(fault.parse().unwrap());
    job
}

fn kinds(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| format!("{} [{}]", finding.kind, finding.ranks)).collect()
}

#[track_caller]
fn assert_first_cause(outcome: &Outcome, verdict: Verdict, cause: &str) {
    assert_eq!((outcome.verdict, kinds(&outcome.causes).first().map(String::as_str)), (verdict, Some(cause)));
}

#[test]
fn mismatches_end_as_under_the_real_libraries_and_are_named_first() {
    for line in include_str!("mismatches.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        for (library, verdict) in [Library::OpenMpi41, Library::Mpich40].into_iter().zip(case.verdicts) {
            let outcome = run_on(&on_one_node(case.ranks, library), &case.script);
            let context = format!("{} under {library}: {:?}", case.name, outcome.causes);
            assert_eq!(outcome.verdict, verdict.unwrap_or(outcome.verdict), "{context}");
            let first = outcome.causes.iter().chain(&outcome.warnings).next();
            assert_eq!(first.map(|finding| finding.kind), case.mistake.as_deref(), "{context}");
        }
    }
}

#[test]
fn unequal_counts_blame_the_odd_rank() {
    for (text, verdict, cause) in [
        ("mpi.gatherv(0, rank == 2 and 4 or 8)", Verdict::WrongData, "count_mismatch [2]"),
        ("mpi.scatterv(3, rank == 3 and 16 or 8)", Verdict::Abort, "count_mismatch [3]"),
        ("mpi.alltoallv(rank == 1 and 4 or 8, 8)", Verdict::WrongData, "count_mismatch [1]"),
        ("mpi.alltoallv(8, 16)", Verdict::WrongData, "count_mismatch [0-3]"),
    ] {
        assert_first_cause(&run(4, text), verdict, cause);
    }
    // The total and the largest block are the same everywhere.
    let swapped = run(4, "mpi.allgatherv(rank == 1 and { 16, 8, 8, 8 } or { 8, 16, 8, 8 })");
    assert_eq!(kinds(&swapped.causes)[0], "count_mismatch [1]");
    assert!(swapped.causes[0].text.contains("rank 1 passes 16 B for the block of rank 0"));
}

#[test]
fn a_harmless_mismatch_takes_no_blame_for_a_later_failure() {
    const SWAP: &str =
        "if rank == 0 then mpi.bcast(0, 8) end mpi.barrier() if rank > 0 then mpi.bcast(0, 8) end ";
    for (later, verdict, cause) in [
        ("mpi.gather(0, rank == 1 and 32 or 64)", Verdict::WrongData, "count_mismatch [1]"),
        ("mpi.gather(0, rank == 0 and 32 or 64)", Verdict::Abort, "count_mismatch [0]"),
        ("mpi.sendrecv(rank, 16, rank, rank == 2 and 8 or 16)", Verdict::Abort, "size_mismatch [2]"),
    ] {
        let outcome = run(3, &format!("{SWAP}{later}"));
        assert_first_cause(&outcome, verdict, cause);
        assert_eq!(kinds(&outcome.warnings), ["collective_mismatch [0]"]);
    }
}

#[test]
fn data_of_another_call_of_the_same_kind_is_still_wrong() {
    // Rank 1 leaves the first message in its queue, and takes it for the second.
    let outcome = run(2, "mpi.bcast(0, rank == 0 and 8 or 0) mpi.bcast(0, 8)");
    assert_eq!(kinds(&outcome.causes), ["count_mismatch [0-1]", "stale_data [1]"]);
}

#[test]
fn data_of_another_root_is_wrong() {
    // In the chain, rank 2 receives from rank 1, which takes itself for the root.
    let outcome = run(3, "mpi.bcast(rank % 2, 8)");
    assert_eq!(outcome.verdict, Verdict::WrongData);
    assert_eq!(kinds(&outcome.causes), ["root_mismatch [1]", "misplaced_block [2]"]);
    assert!(outcome.causes[1].text.contains("the data of rank 1, and not of the root 0"));
}

/// Measured with Open MPI 4.1.4: all four ranks hang.
#[test]
fn an_inner_collective_has_its_own_tag() {
    for (ranks, algorithm) in [(4, "openmpi:basic_linear"), (5, "two_level")] {
        let odd_one = "UseAlgorithm(ranks: \"0\", algorithm: \"openmpi:recursive_doubling\")";
        let mut job = with_fault(on_one_node(ranks, Library::OpenMpi41), odd_one);
        job.force(Collective::Allreduce, algorithm.parse().unwrap());
        let outcome = run_on(&job, "mpi.allreduce(64)");
        assert_first_cause(&outcome, Verdict::Hang, "algorithm_mismatch [0]");
        assert_eq!(outcome.blocked.iter().map(|group| group.ranks.len()).sum::<u64>(), u64::from(ranks));
    }
}

#[test]
fn parameters_and_inner_algorithms_are_compared() {
    let mut job = with_fault(Job::new(3), "UseAlgorithm(ranks: \"2\", algorithm: \"pipeline(segment: 64)\")");
    job.force(Collective::Bcast, "pipeline(segment: 128)".parse().unwrap());
    assert_first_cause(&run_on(&job, "mpi.bcast(0, 1024)"), Verdict::Abort, "algorithm_mismatch [2]");

    // One rule, for bcast: the pipeline.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1\n7\n1\n1\n1\n0 3 0 0\n").unwrap();
    let mut job = with_fault(Job::new(8), &format!("UseLibrary(nodes: \"7\", tuning: {:?})", file.path()));
    job.force(Collective::Allreduce, "openmpi:nonoverlapping".parse().unwrap());
    let outcome = run_on(&job, "mpi.allreduce(8)");
    assert_first_cause(&outcome, Verdict::Hang, "algorithm_mismatch [7]");
    assert!(outcome.causes[0].text.contains("of the bcast within MPI_Allreduce"));
}

/// Measured with MPICH 4.0.2: the 2,047th ends the job, and freed ones do not count.
#[test]
fn windows_and_communicators_share_the_context_ids() {
    let mpich = on_one_node(1, Library::Mpich40);
    let make = |windows: u32| {
        format!("for _ = 1, 2000 do mpi.comm_dup() end for _ = 1, {windows} do mpi.win_allocate(8) end")
    };
    assert_eq!(run_on(&mpich, &make(46)).verdict, Verdict::Completed);
    assert_eq!(run_on(&mpich, &make(47)).error.unwrap().call, "MPI_Win_allocate");
    assert_eq!(run_on(&mpich, &format!("{} mpi.comm_dup()", make(46))).error.unwrap().call, "MPI_Comm_dup");
    assert_eq!(
        run_on(&mpich, "for _ = 1, 2100 do mpi.win_allocate(8):free() end").verdict,
        Verdict::Completed
    );
    passes(1, &make(100));
}

#[test]
fn the_fix_for_a_dead_route_fits_the_fabric() {
    for (fabric, word) in [("edr", "subnet manager"), ("tcp", "routing tables")] {
        let job = Job { fabric: Fabric::load(fabric).unwrap(), ..Job::new(2) };
        let outcome = run_on(&with_fault(job, "DropRoute(from: 0, to: 1)"), "mpi.barrier()");
        assert!(outcome.causes[0].fix.as_ref().unwrap().contains(word));
    }
}

#[test]
fn the_rank_on_another_communicator_is_named_whether_it_sends_or_not() {
    let written =
        "local dup = mpi.comm_dup() local c = rank == 2 and dup or mpi.comm_world()\nc:allreduce(8)";
    assert_first_cause(&run(4, written), Verdict::Hang, "collective_mismatch [2]");
    let leaf = with_fault(Job::new(4), r#"WrongCommunicator(ranks: "3")"#);
    assert_first_cause(&run_on(&leaf, "mpi.bcast(0, 16)"), Verdict::Hang, "collective_mismatch [3]");
}

#[test]
fn a_wrong_tag_spares_the_messages_that_make_a_communicator() {
    let job = with_fault(Job::new(2), r#"WrongTag(ranks: "1", tag: 7, number: 1)"#);
    let outcome = run_on(&job, "mpi.comm_dup()\nif rank == 1 then mpi.send(0, 8) else mpi.recv(1, 8) end");
    assert_eq!(outcome.blocked.iter().map(|blocked| blocked.call).collect::<Vec<_>>(), ["MPI_Recv"]);
}

#[test]
fn a_lost_unlock_is_no_forgotten_one() {
    let script = "local w = mpi.win_allocate(8) w:lock(0, 'exclusive') w:put(0, 8, 0) w:unlock(0) mpi.barrier() w:free()";
    let outcome = run_on(&with_fault(Job::new(4), "LoseMessage(from: 1, tag: 5)"), script);
    assert_eq!(kinds(&outcome.causes), ["lost_message [0-1]"]);
}
