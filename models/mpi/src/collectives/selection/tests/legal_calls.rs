//! Tests which rules of a tuning file break which legal calls. `.ci/mpi` holds the same against the real libraries.

use Collective::*;

use super::{
    super::{CallKind, Override, TuningFormat},
    *,
};
use crate::{Benchmark, Job, NetworkModel, Program, Verdict, Workload, simulate};

const OPEN_MPI: Library = Library::OpenMpi41;

fn verdict_of(selection: Selection, ranks: u32, workload: &dyn Workload) -> Verdict {
    let mut job = Job::new(ranks);
    (job.ranks_per_node, job.model, job.selection) = (Some(ranks), NetworkModel::LogGp, Some(selection));
    simulate(&job, workload).unwrap().verdict
}

fn verdict(rules: &str, call: Problem) -> Verdict {
    let selection = from_text(OPEN_MPI, rules).unwrap();
    verdict_of(selection, call.ranks(), &Benchmark::new(call))
}

fn of_kind(kind: CallKind, call: Problem) -> Option<Problem> {
    let collective = call.collective;
    match kind {
        CallKind::Noncommutative => collective.reduces().then_some(Problem { commutative: false, ..call }),
        CallKind::MixedDatatypes => {
            collective.mixes_datatypes().then_some(Problem { mixed_datatypes: true, ..call })
        }
        CallKind::IgnoredArguments => matches!(collective, Allgather | Gather | Scatter).then_some(Problem {
            root_only: collective == Scatter,
            in_place: collective != Scatter,
            ..call
        }),
    }
}

#[test]
fn a_rule_for_all_sizes_breaks_just_the_calls_that_the_catalog_says() {
    let format = TuningFormat::of(OPEN_MPI);
    for &collective in Collective::ALL {
        for (tunable, segment) in format.algorithms(collective).into_iter().flat_map(|t| [(t, 0), (t, 64)]) {
            let mut choice = tunable.choice;
            choice.parameters.segment = tunable.segment.then_some(Bytes(segment));
            let selection = format.apply(&[Override::everywhere(collective, choice)]).unwrap();
            for &kind in CallKind::ALL {
                let Some(call) = of_kind(kind, call(collective, 6, 1024)) else { continue };
                // These two fail only on larger jobs, or through the layout of a datatype.
                let is_hidden = matches!(
                    (collective, choice.algorithm),
                    (Allgather, "openmpi:linear") | (Alltoall, "openmpi:modified_bruck")
                );
                if selection.check(&call).is_ok() && !is_hidden {
                    let fails = verdict_of(selection.clone(), 6, &Benchmark::new(call)) != Verdict::Completed;
                    let expected = format.broken_by(collective, choice).contains(&kind);
                    assert_eq!(fails, expected, "{collective} {choice:?} {kind}");
                }
            }
        }
    }
}

#[test]
fn an_allgather_by_gather_and_bcast_inherits_the_faults_of_the_library_s_bcast() {
    let mixed = Problem { mixed_datatypes: true, ..call(Allgather, 257, 64) };
    assert_eq!(verdict("1 0 1 1 1  0 0 0 0", mixed.clone()), Verdict::Completed);
    assert_ne!(verdict("1 0 1 1 1  0 1 0 0", mixed), Verdict::Completed);
}

#[test]
fn rules_by_size_split_the_ranks_that_pass_no_send_arguments_from_the_others() {
    for (collective, id) in [(Gather, 9), (Scatter, 15)] {
        let rules = format!("1 {id} 1 1 2  0 2 0 0  1 1 0 0");
        let legal = |size| of_kind(CallKind::IgnoredArguments, call(collective, 8, size)).unwrap();
        assert_eq!(verdict(&rules, call(collective, 8, 8)), Verdict::Completed);
        assert_eq!(verdict(&rules, legal(8)), Verdict::WrongData, "{collective}");
        assert_eq!(verdict(&rules, legal(4096)), Verdict::Hang, "{collective}");
    }
}

#[test]
fn rules_reach_the_reduce_inside_an_allreduce() {
    let ordered = Problem { commutative: false, ..call(Allreduce, 8, 1 << 20) };
    assert_eq!(verdict("1 11 1 1 1  0 5 0 0", ordered), Verdict::WrongData);
}

#[test]
fn rules_do_not_reach_nonblocking_calls() {
    let ring = from_text(OPEN_MPI, "1 2 1 1 1  0 4 0 0").unwrap();
    let program = Program(|world: crate::Comm| async move {
        let ordered = Problem { commutative: false, ..call(Allreduce, 4, 1024) };
        world.wait(world.start_collective(ordered, None)).await;
    });
    assert_eq!(verdict_of(ring, 4, &program), Verdict::Completed);
}

#[test]
fn mpich_s_barrier_is_written_under_a_name_that_later_versions_know() {
    let text = TuningFormat::of(Library::Mpich40).write(&[]);
    assert!(text.contains("MPIR_Barrier_allcomm_nb") && !text.contains("dissemination"));
    let older = text.replace("MPIR_Barrier_allcomm_nb", "MPIR_Barrier_intra_dissemination");
    let older = from_text(Library::Mpich40, &older).unwrap();
    assert!(older.warnings()[0].contains("MPICH 4.1 and later"), "{:?}", older.warnings());
}

#[test]
fn mpich_s_faulty_reduce_scatters_get_no_call_that_they_can_break() {
    let format = TuningFormat::of(Library::Mpich40);
    let uneven = Problem::new(ReduceScatter, Layout::from_sizes(&[0, 8, 16, 8].map(Bytes)));
    for (name, call) in [("mpich:noncommutative", call(ReduceScatter, 4, 8)), ("mpich:pairwise", uneven)] {
        let tunable = format.algorithms(ReduceScatter).into_iter().find(|t| t.choice.algorithm == name);
        let tuned = format.apply(&[Override::everywhere(ReduceScatter, tunable.unwrap().choice)]).unwrap();
        assert_eq!(chosen(&tuned, &call), "recursive_halving");
    }
}

#[test]
fn a_remark_in_the_header_stays_a_comment() {
    for library in LIBRARIES {
        let text = TuningFormat::of(library).write_with(&["a\n7 */ {\r9".to_owned()], &[]);
        assert_eq!(from_text(library, &text).unwrap().warnings(), [""; 0]);
    }
}
