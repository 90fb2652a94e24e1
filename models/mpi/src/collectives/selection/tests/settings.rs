//! Tests `mca-params.conf`, rules files of version 2, and `han`'s own file.

use Collective::*;
use collsim_sim_core::InputError;

use super::*;

const OLD: Library = Library::OpenMpi41;
const NEW: Library = Library::OpenMpi50;
const DYNAMIC: &str = "coll_tuned_use_dynamic_rules = 1\n";

/// Reads the first of these files, which lie in one folder that `DIR` stands for.
fn read(library: Library, files: &[(&str, &str)]) -> Result<Selection, InputError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text.replace("DIR", folder.path().to_str().unwrap()))
            .unwrap();
    }
    Selection::with_tuning(library, &folder.path().join(files[0].0))
}

fn conf(library: Library, text: &str) -> Selection {
    read(library, &[("conf", text)]).unwrap()
}

fn shared(collective: Collective, size: u64) -> Problem {
    call(collective, 8, size).on_nodes(4, 2)
}

#[test]
fn a_forced_algorithm_is_read_in_each_spelling_and_needs_dynamic_rules() {
    for text in [
        "coll_tuned_use_dynamic_rules=true\ncoll_tuned_allreduce_algorithm = 4",
        "/* site\n wide */\ncoll_tuned_allreduce_algorithm = 1\ncoll_tuned_allreduce_algorithm = Ring\ncoll_tuned_use_dynamic_rules = 1",
        "--mca coll_tuned_use_dynamic_rules 1 -mca coll_tuned_allreduce_algorithm ring",
        "mpirun -n 8 --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm 4 ./solver",
        "export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_allreduce_algorithm=4 # ring",
        "export OMPI_MCA_coll_tuned_use_dynamic_rules=1\nexport OMPI_MCA_coll_tuned_allreduce_algorithm=\"4\"",
    ] {
        let selection = conf(OLD, text);
        assert_eq!(
            (chosen(&selection, &call(Allreduce, 8, 64)), selection.warnings()),
            ("ring", &[][..]),
            "{text}"
        );
    }
    let idle = conf(OLD, "coll_tuned_allreduce_algorithm = 4");
    assert_eq!(idle.choose(&call(Allreduce, 8, 64)), Selection::of(OLD).choose(&call(Allreduce, 8, 64)));
    assert!(idle.warnings()[0].contains("coll_tuned_use_dynamic_rules"));
}

#[test]
fn a_forced_algorithm_gets_its_parameters() {
    let text = format!(
        "{DYNAMIC}coll_tuned_bcast_algorithm = 2\ncoll_tuned_bcast_algorithm_segmentsize = 8KiB # a number may have a comment"
    );
    let parameters = conf(OLD, &text).choose(&call(Bcast, 8, 64)).parameters;
    assert_eq!((parameters.segment, parameters.fanout), (Some(Bytes(8192)), Some(4)));
    let by_default = conf(OLD, "coll_tuned_bcast_algorithm_knomial_radix = 8").choose(&call(Bcast, 8, 64));
    assert_eq!(by_default.parameters.radix, Some(8));
}

#[test]
fn rules_win_over_a_forced_algorithm_only_before_version_5() {
    let text =
        format!("{DYNAMIC}coll_tuned_allreduce_algorithm = 4\ncoll_tuned_dynamic_rules_filename = DIR/rules");
    let files = [("conf", &*text), ("rules", "1 2 1 1 2  0 0 0 0  1024 1 0 0")];
    let both =
        |library| [64, 1024].map(|size| chosen(&read(library, &files).unwrap(), &call(Allreduce, 8, size)));
    assert_eq!([both(OLD), both(NEW)], [["ring", "basic_linear"], ["ring", "ring"]]);
}

#[test]
fn bad_settings_are_refused_with_their_line() {
    for (text, cause) in [
        ("coll_tuned_allreduce_algorithm = 7", "6 rabenseifner"),
        ("coll_tuned_allgather_algorithm = sparbit", "6 two_proc"),
        ("coll_tuned_allreduce_algorithm = 4 # ring", "line of its own"),
        ("coll_tuned_bcast_algorithm_segmentsize = 8 k", "8k"),
        ("coll_tuned_dynamic_rules_filename = /nowhere/rules", "no file"),
        ("coll = ^tuned", "without `tuned`"),
        ("coll_tuned_allreduce_algorithm 4", "name = value"),
    ] {
        let error = read(OLD, &[("conf", &format!("{DYNAMIC}{text}"))]).unwrap_err().to_string();
        assert!(error.contains("conf:2") && error.contains(cause), "{error}");
    }
    assert!(read(Library::Mpich40, &[("conf", DYNAMIC)]).unwrap_err().to_string().contains("Open MPI"));
    let typo = conf(OLD, "coll_tuned_allreduce_algoritm = 4");
    assert!(typo.warnings()[0].contains("`coll_tuned_allreduce_algorithm`"));
}

#[test]
fn a_rule_of_version_2_may_limit_the_requests() {
    let rules = "rule-file-version-2\n1 3 1 1 2\n0 4 0 0 3\n1024 4 0 0\n";
    let selection = conf(NEW, rules);
    let requests = [8, 1024].map(|size| selection.choose(&call(Alltoall, 8, size)).parameters.requests);
    assert_eq!(requests, [Some(3), Some(0)]);
    assert!(read(NEW, &[("f", &format!("# late\n{rules}"))]).unwrap_err().to_string().contains("very start"));
}

#[test]
fn parameters_turn_han_off_or_change_it() {
    let flat = chosen(&Selection::of(OLD), &shared(Allreduce, 64));
    for (text, allreduce, bcast_is_split) in [
        ("coll = ^hcoll", "han", true),
        ("coll = ^hcoll,han", flat, false),
        ("coll = basic,libnbc,self,tuned", flat, false),
        ("coll_han_priority = 0", flat, false),
        ("coll_tuned_priority = 90", flat, false),
        ("coll_han_allreduce_dynamic_global_communicator_module = 3", flat, true),
        ("coll_han_use_allreduce_algorithm = simple", "han_simple", true),
        ("coll_han_reproducible = 1", flat, true),
    ] {
        let selection = conf(NEW, text);
        let seen =
            (chosen(&selection, &shared(Allreduce, 64)), chosen(&selection, &shared(Bcast, 64)) == "han");
        assert_eq!(seen, (allreduce, bcast_is_split), "{text}");
    }
    let segmented = conf(NEW, "coll_han_bcast_segsize = 4096").choose(&shared(Bcast, 64));
    assert_eq!(segmented.parameters.segment, Some(Bytes(4096)));
}

#[test]
fn han_s_file_chooses_by_ranks_and_size() {
    let text = "coll_han_use_dynamic_file_rules = 1\ncoll_han_dynamic_rules_filename = DIR/han";
    let with = |rules: &str| read(NEW, &[("conf", text), ("han", rules)]);
    let selection =
        with("1 allreduce 1 global_communicator 2\n1 1 0 tuned\n8 3 0 han 64 han @simple 1024 tuned # off")
            .unwrap();
    let names = [8, 64].map(|size| chosen(&selection, &shared(Allreduce, size)));
    assert_eq!(names, ["han", "han_simple"]);
    for flat in [shared(Allreduce, 1024), call(Allreduce, 4, 8).on_nodes(2, 2)] {
        assert_eq!(selection.choose(&flat), Selection::of(OLD).choose(&flat));
    }
    let error = with("1 allreduce 1 2 1\n8 1 0 tuned").unwrap_err().to_string();
    assert!(error.contains("han:2") && error.contains("starts at 8"), "{error}");
}

#[test]
fn settings_under_which_the_real_library_would_not_follow_the_file_are_named() {
    for priority in ["coll_tuned_priority = 5", "coll_basic_priority = 100"] {
        assert!(read(OLD, &[("conf", priority)]).unwrap_err().to_string().contains("`basic`"), "{priority}");
    }
    assert!(conf(OLD, &DYNAMIC.replace('\n', "\r\n")).warnings()[0].contains("Unix line ends"));
}
