//! Tests what a selection file of MPICH 4.1 and later adds: parameters, and the branches for nonblocking calls.

use collsim_spec::{AlgorithmSpec, Collective::*};

use super::{
    super::{CallKind, Override, TuningFormat},
    *,
};

fn read(collective: &str, leaf: &str) -> Result<Selection, String> {
    let text = format!("{{\"collective={collective}\": {{\n\"algorithm=MPIR_{leaf}}}}}");
    from_text(Library::Mpich43, &text).map_err(|error| error.to_string())
}

#[test]
fn parameters_reach_the_algorithm() {
    let keys = r#""tree_type=knomial_2": {}, "k=3": {}, "chunk_size=4096": {}, "is_non_blocking=0": {}, "recv_pre_posted=0": {}"#;
    let selection =
        read("bcast", &format!("Bcast_intra_pipelined_tree\": {{{keys}, \"radix=2\": {{}}}}")).unwrap();
    let choice = selection.choose(&call(Bcast, 9, 1 << 16));
    let expected = "mpich:pipelined_tree(segment: 4KiB, radix: 3, tree: knomial_2)".parse();
    assert_eq!(Ok(AlgorithmSpec::new(choice.algorithm, choice.parameters)), expected);
    let warnings = selection.warnings().join("\n");
    assert!(
        warnings.contains("`is_non_blocking=1`") && warnings.contains("no use of `radix=2`"),
        "{warnings}"
    );
}

#[test]
fn a_leaf_on_which_mpich_would_fail_is_refused() {
    for (leaf, cause) in [
        (r#"Barrier_intra_k_dissemination": {}"#, "lacks its `k`"),
        (r#"Barrier_intra_recexch": {"k=1": {}}"#, "no such radix"),
        (r#"Barrier_intra_dissemination": {}"#, "did you mean `MPIR_Barrier_intra_k_dissemination`"),
    ] {
        let error = read("barrier", leaf).unwrap_err();
        assert!(error.starts_with("f:2") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_nonblocking_call_takes_its_own_branch_and_so_does_nb() {
    let text = r#"{"collective=allgather": {"algorithm=MPIR_Allgather_allcomm_nb": {}},
        "collective=iallgather": {"algorithm=MPIR_Iallgather_intra_sched_ring": {}},
        "collective=ibcast": {"algorithm=MPIR_Ibcast_intra_tsp_ring": {}}}"#;
    let selection = from_text(Library::Mpich43, text).unwrap();
    let started = |collective| Problem { nonblocking: true, ..call(collective, 8, 8) };
    assert_eq!(chosen(&Selection::of(Library::Mpich43), &started(Allgather)), "sched_recursive_doubling");
    assert_eq!(chosen(&selection, &started(Allgather)), "sched_ring");
    assert_eq!(chosen(&selection, &call(Allgather, 8, 8)), "sched_ring");
    assert!(selection.check(&started(Bcast)).unwrap_err().to_string().contains("no model of `tsp_ring`"));
}

#[test]
fn a_file_says_when_it_needs_a_later_release() {
    let format = TuningFormat::of(Library::Mpich43);
    let later = format.algorithms(Allreduce).into_iter().find(|tunable| tunable.since.is_some()).unwrap();
    assert!(
        format
            .write(&[Override::everywhere(Allreduce, later.choice)])
            .starts_with("// Only for MPICH 4.3 or later")
    );
    assert!(format.write(&[]).starts_with('{'));
}

#[test]
fn the_algorithms_that_misplace_a_column_are_known_to() {
    let format = TuningFormat::of(Library::Mpich43);
    for collective in [Allgather, Alltoall] {
        for tunable in format.algorithms(collective) {
            let breaks = format.broken_by(collective, tunable.choice) == [CallKind::MixedDatatypes];
            assert_eq!(breaks, tunable.radix, "{tunable:?}");
        }
    }
}
