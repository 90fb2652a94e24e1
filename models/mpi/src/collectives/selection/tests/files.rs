//! Tests the readers of tuning files against what the real libraries did with such files.

use Collective::*;

use super::*;

fn read(library: Library, text: &str) -> Selection {
    from_text(library, text).unwrap()
}

fn assert_refused(library: Library, text: &str, line: usize, cause: &str) {
    let error = from_text(library, text).unwrap_err().to_string();
    assert!(error.starts_with(&format!("f:{line}: ")) && error.contains(cause), "{text}\n{error}");
}

fn assert_warns(selection: &Selection, text: &str) {
    assert!(selection.warnings().iter().any(|warning| warning.contains(text)), "{:?}", selection.warnings());
}

#[test]
fn openmpi_counts_sizes_its_own_way_for_each_collective() {
    for (collective, id, first_large) in [
        (Allgather, 0, 512),
        (Allgatherv, 1, 4096),
        (Allreduce, 2, 4096),
        (Alltoall, 3, 512),
        (Bcast, 7, 4096),
        (Gather, 9, 512),
        (Reduce, 11, 4096),
        (ReduceScatter, 12, 512),
        (Scatter, 15, 512),
    ] {
        let selection = read(Library::OpenMpi41, &format!("1 {id} 1 1 2  0 1 0 0  4096 2 0 0"));
        let at = |size| chosen(&selection, &call(collective, 8, size));
        assert!(at(8) == at(first_large - 8) && at(8) != at(first_large), "{collective}");
    }
    let older = read(Library::OpenMpi40, "1 1 1 1 2  0 3 0 0  4096 2 0 0");
    assert_eq!(chosen(&older, &call(Allgatherv, 8, 512)), "bruck");
}

#[test]
fn openmpi_takes_the_last_block_reached_or_else_the_first() {
    let at_8 =
        |blocks: &str| chosen(&read(Library::OpenMpi41, &format!("1 1 {blocks}")), &call(Allgatherv, 8, 504));
    assert_eq!(at_8("1  64 1 0 3 0 0"), "ring");
    assert_eq!(at_8("2  2 1 0 0 0 0  64 1 0 3 0 0"), "default");
    assert_eq!(at_8("3  2 1 0 3 0 0  8 1 0 2 0 0  9 1 0 3 0 0"), "bruck");
    assert_eq!(at_8("3  2 1 0 3 0 0  9 1 0 4 0 0  8 1 0 2 0 0"), "ring");
    assert_warns(
        &read(Library::OpenMpi41, "1 1 1\n64 1 0 3 0 0"),
        "f:2: the first block of allgatherv also applies",
    );
}

#[test]
fn openmpi_reads_numbers_as_c_does() {
    let selection = read(Library::OpenMpi41, "1 # 5 of them\n7, 1, 1, 1\n0 2 010 0x400 bytes\n9");
    let parameters = selection.choose(&call(Bcast, 8, 4096)).parameters;
    assert_eq!((parameters.fanout, parameters.segment), (Some(8), Some(Bytes(1024))));
    for warning in
        ["f:2: Open MPI skips text", "f:3: Open MPI reads a number", "f:4: Open MPI ignores the rest"]
    {
        assert_warns(&selection, warning);
    }
}

#[test]
fn files_that_openmpi_drops_or_fails_on_are_refused() {
    for (text, line, cause) in [
        ("1\n1\n1\n1\n1\n1 3 0 0", 6, "starts at size 1"),
        ("2\n1\n1\n1\n1\n0 3 0 0\n2 1\n", 7, "ends before"),
        ("# new\nrule-file-version-2\n1 1 1 1 1 0 3 0 0", 2, "header"),
        ("1\n1\n1\n1\n1\n0 99 0 0", 6, "MPI_ERR_ARG"),
        ("1\n22\n0", 2, "a collective's id is 22"),
        ("1 1 1 1 1\n0 3 -1 0", 2, "fan-out is -1"),
        ("1 1 2000000000\n", 1, "ends before"),
        ("\n{\"collective=bcast\": {}}", 2, "--library mpich-4.0"),
        ("# nothing\n", 1, "no rules"),
    ] {
        assert_refused(Library::OpenMpi41, text, line, cause);
    }
    let of_a_later_release = read(Library::OpenMpi40, "1 15 1 1 1 0 3 0 0");
    assert!(of_a_later_release.check(&call(Bcast, 4, 8)).is_ok());
    let refusal = of_a_later_release.check(&call(Scatter, 4, 8)).unwrap_err();
    assert!(refusal.to_string().contains("scatter has no algorithm 3"));
    let two_proc = read(Library::OpenMpi41, "1 6 1 1 1\n0 5 0 0");
    assert!(two_proc.check(&call(Barrier, 2, 0)).is_ok());
    assert!(two_proc.check(&call(Barrier, 3, 0)).unwrap_err().to_string().starts_with("f:2: "));
}

/// A tree for allgatherv alone, whose `tests` start on line 2.
fn allgatherv(tests: &str) -> String {
    let leaf = |name| format!("{{\"algorithm=MPIR_Allgatherv_intra_{name}\": {{}}}}");
    let tests = tests.replace("RING", &leaf("ring")).replace("BRUCK", &leaf("brucks"));
    let tests = tests.replace("DOUBLING", &leaf("recursive_doubling"));
    format!("{{\"collective=allgatherv\": {{\"comm_type=intra\": {{\n{tests}}}}}}}")
}

#[test]
fn mpich_tries_tests_in_the_order_written() {
    let text = allgatherv(r#"/* small */ "total_msg_size < 4096": RING, 'total_msg_size=any': BRUCK,"#);
    let selection = read(Library::Mpich40, &text);
    assert_eq!(chosen(&selection, &call(Allgatherv, 8, 504)), "ring");
    assert_eq!(chosen(&selection, &call(Allgatherv, 8, 512)), "brucks");
    assert_warns(&selection, "lacks 43 of its 44 collectives");
    let error = selection.check(&call(Bcast, 8, 8)).unwrap_err().to_string();
    assert!(error.starts_with("f:1: ") && error.contains("MPI_Bcast"), "{error}");
}

#[test]
fn mpich_reads_less_than_as_at_most_below_a_test_of_the_arguments() {
    let by_ranks = r#""comm_size<8": RING, "comm_size=any": BRUCK"#;
    let at_8 = |tests: &str| chosen(&read(Library::Mpich40, &allgatherv(tests)), &call(Allgatherv, 8, 504));
    assert_eq!(at_8(by_ranks), "brucks");
    assert_eq!(at_8(&format!(r#""total_msg_size=any": {{{by_ranks}}}"#)), "ring");
}

#[test]
fn files_that_mpich_aborts_on_are_refused() {
    for (tests, line, cause) in [
        ("\"avg_msg_size<4096\": RING,\n\"avg_msg_size=any\": BRUCK", 2, "not defined for allgatherv"),
        ("\"total_msg_size<8\": RING,\n\"total_msg_size<16\": BRUCK", 3, "total_msg_size=any"),
        ("\"comm_size=any\": RING,\n\"comm_size=pow2\": BRUCK", 2, "another test follows"),
        ("\"algorithm=MPIR_Allgatherv_intra_bruck\": {}", 2, "did you mean `MPIR_Allgatherv_intra_brucks`"),
        ("\"algorithm=MPIR_Bcast_intra_binomial\": {}", 2, "unknown algorithm for allgatherv"),
        ("\"comm_size>8\": RING", 2, "unknown test"),
        ("\"comm_size=any\": {}", 2, "empty"),
        ("\"comm_size=pow2\": RING\n\"comm_size=any\": RING", 3, "expected `,` or `}`"),
        (&"\"comm_size=any\": {".repeat(100), 2, "nests at most"),
    ] {
        assert_refused(Library::Mpich40, &allgatherv(tests), line, cause);
    }
    assert_refused(Library::Mpich40, "# rules\n1\n1\n0", 2, "--library openmpi-4.1");
    let unguarded = read(Library::Mpich40, &allgatherv("\"comm_size=any\": DOUBLING"));
    assert!(unguarded.check(&call(Allgatherv, 4, 8)).is_ok());
    let error = unguarded.check(&call(Allgatherv, 3, 8)).unwrap_err().to_string();
    assert!(error.starts_with("f:2: ") && error.contains("comm_size=pow2"), "{error}");
}

#[test]
fn a_byte_order_mark_is_read_past_and_reported() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}1\r\n1 1 1 1\r\n0 3 0 0\r\n").unwrap();
    let selection = Selection::with_tuning(Library::OpenMpi41, file.path()).unwrap();
    assert_eq!(chosen(&selection, &call(Allgatherv, 8, 8)), "ring");
    assert_warns(&selection, "byte-order mark");
}

#[test]
fn mpich_tells_the_step_between_nodes_from_a_job_with_one_rank_a_node() {
    let leaf = |name| format!(r#"{{"algorithm=MPIR_Bcast_intra_{name}": {{}}}}"#);
    let (ring, tree) = (leaf("scatter_ring_allgather"), leaf("binomial"));
    let text = format!(
        r#"{{"collective=bcast": {{"comm_hierarchy=node_roots": {ring}, "comm_hierarchy=any": {tree}}}}}"#
    );
    for per_node in [1, 2] {
        let mut job = crate::Job::new(6);
        (job.library, job.ranks_per_node) = (Library::Mpich40, Some(per_node));
        job.selection = Some(read(Library::Mpich40, &text));
        let outcome = crate::simulate(&job, &crate::Benchmark::new(call(Bcast, 6, 64))).unwrap();
        assert_eq!(outcome.algorithms.iter().any(|used| used.name.contains("ring")), per_node > 1);
    }
}
