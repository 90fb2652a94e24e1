//! Tests the reading of Intel MPI's variables.

use collsim_spec::Collective::*;

use super::{
    super::{TuningFormat, by_number},
    *,
};
use crate::{Benchmark, Job, Registry, simulate};

fn read(text: &str) -> Result<Selection, String> {
    from_text(Library::IntelMpi, text).map_err(|error| error.to_string())
}

#[test]
fn conditions_hold_by_size_and_ranks_and_a_bare_number_takes_the_rest() {
    let selection = read("export I_MPI_ADJUST_REDUCE='2;4:0-100,5001-10000;5:101-3200@4-8;0:4000'").unwrap();
    for (ranks, size, expected) in [
        (4, 96, "intel:topology_binomial"),
        (9, 10_000, "intel:topology_binomial"),
        (8, 3200, "intel:rabenseifner"),
        (9, 3200, "intel:binomial"),
        (4, 4000, "mpich:reduce_scatter_gather"),
    ] {
        assert_eq!(selection.choose(&call(Reduce, ranks, size)).algorithm, expected, "{ranks}, {size}");
    }
}

#[test]
fn settings_are_found_as_job_scripts_write_them() {
    for text in [
        "I_MPI_ADJUST_BCAST=3",
        "#!/bin/sh\r\n# I_MPI_ADJUST_BCAST=1\r\nexport I_MPI_ADJUST_BCAST=\"3:0-99;1\" # ring\r\necho $I_MPI_ADJUST_BCAST 2\r\n",
        "setenv I_MPI_ADJUST_BCAST 3",
        "export I_MPI_DEBUG=3 'I_MPI_ADJUST_BCAST=3:8;1'; mpirun ./a",
        "mpirun -genv I_MPI_ADJUST_BARRIER=1 -genv I_MPI_ADJUST_BCAST '3:0-8@4-4;2' -n 4 ./a",
    ] {
        let selection = read(text).unwrap();
        assert_eq!(
            (chosen(&selection, &call(Bcast, 4, 8)), selection.warnings()),
            ("ring", &[][..]),
            "{text}"
        );
    }
    assert!(read("export I_MPI_ADJUST_BCAST=3:8;1").unwrap().warnings()[0].contains("quotes"));
}

#[test]
fn mistakes_name_their_line_and_the_nearest_thing_that_is_known() {
    for (text, advice) in [
        ("I_MPI_ADJUST_ALLREDUCE=40", "nearest known one is 9"),
        ("I_MPI_ADJUST_ALREDUCE=1", "`I_MPI_ADJUST_ALLREDUCE`"),
        ("I_MPI_ADJUST_BCAST=1:8-", "whole number"),
        ("I_MPI_ADJUST_BCAST=1:1k", "in bytes"),
    ] {
        let error = read(&format!("\n{text}")).unwrap_err();
        assert!(error.starts_with("f:2") && error.contains(advice), "{error}");
    }
    let error =
        read("I_MPI_ADJUST_ALLTOALL=4").unwrap().check(&call(Alltoall, 4, 8)).unwrap_err().to_string();
    assert!(error.contains("`plum`") && error.contains("is 3, `intel:pairwise`"), "{error}");
    assert!(read("1 2 1 1 1  0 4 0 0").unwrap_err().contains("--library"));
    assert!(
        from_text(Library::Mpich43, "I_MPI_ADJUST_BCAST=1").unwrap_err().to_string().contains("intel-mpi")
    );
}

#[test]
fn every_number_with_a_model_has_its_algorithm_and_no_other_is_registered() {
    let (registry, format) = (Registry::default(), TuningFormat::of(Library::IntelMpi));
    for &collective in Collective::ALL {
        let numbered = (0..40).filter_map(|number| by_number(collective, &format!("intel:{number}"))?.ok());
        let mut numbered: Vec<_> = numbered.collect();
        assert_eq!(numbered.len(), format.algorithms(collective).len());
        let mut registered: Vec<_> = registry
            .of(collective)
            .map(|entry| entry.name())
            .filter(|name| name.starts_with("intel:"))
            .collect();
        numbered.sort_unstable();
        registered.sort_unstable();
        assert_eq!(numbered, registered, "{collective}");
    }
    assert_eq!(registry.find(Allreduce, "intel:8").unwrap().name(), "intel:ring");
}

#[test]
fn a_setting_takes_the_whole_call_and_the_result_says_what_is_assumed() {
    let mut job = Job { library: Library::IntelMpi, ranks_per_node: Some(4), ..Job::new(8) };
    let benchmark = Benchmark::new(call(Allreduce, 8, 1024));
    let native = simulate(&job, &benchmark).unwrap();
    assert_eq!(native.algorithms[0].name, "mpich:smp");
    assert!(native.machine.assumptions.iter().any(|text| text.contains("`native` is that of mpich")));
    job.selection = Some(read("I_MPI_ADJUST_ALLREDUCE=8").unwrap());
    assert_eq!(simulate(&job, &benchmark).unwrap().messages, 2 * 8 * 7);
}

#[test]
fn without_settings_a_call_takes_as_long_as_under_mpich() {
    for (ranks_per_node, size) in [(1, 65_536), (4, 6000)] {
        let [intel, mpich] = [Library::IntelMpi, Library::Mpich40].map(|library| {
            let job = Job { library, ranks_per_node: Some(ranks_per_node), ..Job::new(4) };
            simulate(&job, &Benchmark::new(call(Bcast, 4, size))).unwrap()
        });
        assert_eq!((intel.time, intel.machine.transport), (mpich.time, None));
    }
}

#[test]
fn a_script_may_show_a_variable_or_unset_it() {
    let choice = |rest: &str| {
        let selection = read(&format!("export I_MPI_ADJUST_ALLREDUCE=8\n{rest}")).unwrap();
        selection.choose(&call(Allreduce, 12, 4096)).algorithm
    };
    assert_eq!(choice(r#"echo "I_MPI_ADJUST_ALLREDUCE=$I_MPI_ADJUST_ALLREDUCE""#), choice(""));
    let default = Selection::of(Library::IntelMpi).choose(&call(Allreduce, 12, 4096)).algorithm;
    assert!(choice("unset I_MPI_ADJUST_ALLREDUCE") == default && choice("") != default);
}

#[test]
fn a_script_that_forgets_to_export_is_told_so() {
    let warns =
        |text: &str| !read(&text.replace("NAME", "I_MPI_ADJUST_BCAST")).unwrap().warnings().is_empty();
    assert!(warns("#!/bin/bash\nNAME=1 # binomial\nsrun ./a"));
    for right in [
        "NAME=1",
        "#!/bin/sh\nNAME=1 srun ./a",
        "#!/bin/sh\nNAME=1\nexport NAME",
        "#!/bin/sh\nset -a\nNAME=1",
    ] {
        assert!(!warns(right), "{right}");
    }
}
