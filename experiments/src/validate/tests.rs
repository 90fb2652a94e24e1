//! Tests the comparison of simulated with measured times.

use std::sync::Arc;

use collsim_sim_core::Time;

use super::*;
use crate::{Scenario, measured};

fn setup() -> Setup {
    Setup::new(Scenario::default(), &Arc::default())
}

fn points(text: &str, selection: &Selection) -> Result<(Vec<Point>, Vec<String>), InputError> {
    selection.points(&measured::parse(text, "file")?, &setup())
}

#[test]
fn errors_are_those_of_the_closed_form() {
    // A dissemination barrier takes log2(P) latencies.
    let text = "collective,algorithm,ranks,ppn,time_us\nbarrier,Dissemination,4,1,2\n\
                barrier,Dissemination,8,1,4\nbarrier,Dissemination,16,1,1\n";
    let mut fabric = Fabric::default();
    "L=1000,o=0,g=0".parse::<collsim_models::fabric::LogGops>().unwrap().apply_to(&mut fabric);
    let validation = setup().validate(&fabric, &points(text, &Selection::default()).unwrap().0).unwrap();
    let errors: Vec<_> = validation.points.iter().map(|point| point.agreement.error).collect();
    assert_eq!(errors, [0.0, -0.25, 3.0]);
    let Summary { median_error, bias, worst_error, within_2x, .. } = validation.overall;
    assert_eq!((median_error, bias, worst_error, within_2x), (0.25, 0.0, 3.0, 2.0 / 3.0));
}

#[test]
fn what_the_file_leaves_open_is_asked_for() {
    let text = "Algorithm,Allocation,Processes,MessageSize,Latency\nBinaryTree,core,4,8,1\nDefault,node,4,8,1\nDefault,board,4,8,1\n";
    let mut selection = Selection::default();
    assert!(points(text, &selection).unwrap_err().to_string().contains("--collective"));
    selection.collective = Some(Collective::Bcast);
    assert!(points(text, &selection).unwrap_err().to_string().contains("--ranks-per-node"));
    selection.ranks_per_node = Some(2);
    let (points, remarks) = points(text, &selection).unwrap();
    let cases: Vec<_> =
        points.iter().map(|point| (&*point.case.algorithm, point.case.map_by.as_deref())).collect();
    assert_eq!(cases, [("native", Some("node")), ("openmpi:binary_tree", None)]);
    assert!(remarks[0].contains("`board`"));
}

#[test]
fn only_clearly_different_algorithms_count_as_pairs() {
    let point = |algorithm: &str, measured_us: f64, simulated_us| {
        let (collective, statistic) = (Collective::Bcast, Statistic::Mean);
        Comparison {
            case: Case {
                collective,
                algorithm: algorithm.into(),
                ranks: 4,
                ranks_per_node: 1,
                map_by: None,
                statistic,
                is_whole_vector: false,
            },
            agreement: Agreement::new(Bytes(8), measured_us / 1e6, Time::from_us(simulated_us)),
        }
    };
    assert_eq!(orders(&[point("a", 1.0, 1), point("b", 1.2, 9), point("c", 3.0, 5)]), [true, false]);
}

fn eight_nodes() -> Selection {
    Selection { ranks: vec![8], ranks_per_node: Some(1), ..Selection::default() }
}

#[test]
fn osu_counts_a_reduce_scatter_by_its_whole_vector() {
    let simulated = |text: &str| {
        let points = points(text, &eight_nodes()).unwrap().0;
        setup().validate(&Fabric::default(), &points).unwrap().points[0].agreement.simulated_ns
    };
    let osu =
        |bytes| format!("# OSU MPI Reduce_scatter Latency Test v7.5\n# Size Avg Latency(us)\n{bytes} 5.0\n");
    assert_eq!(simulated(&osu(1024)), simulated("collective,bytes,time_us\nreduce_scatter,128,5\n"));
    assert!(simulated(&osu(4)) <= simulated(&osu(1024)));
}

#[test]
fn every_row_that_is_not_used_is_named() {
    let osu = |rest: &str| {
        format!(
            "# OSU MPI Allreduce Latency Test v7.5\n# Datatype: MPI_FLOAT.\n# Size Avg Latency(us)\n8 1.0\n{rest}"
        )
    };
    let sheet = |rest: &str| format!("collective,bytes,time_us\nallreduce,8,1\n{rest}");
    for (text, named) in [
        (sheet("allredcue,16,2\n"), "file:3: 1 row is left out: `allredcue` is no collective"),
        (sheet("allreduce,16,\n"), "file:3: the row is left out"),
        (osu("16 2.O\n"), "file:5: the row is left out: `16 2.O`"),
        (osu("l6 2.0\n"), "file:5: the row is left out"),
        (osu("16\nJob has ended\n"), "file:5: the row is left out"),
        (osu("16 0.00\n"), "file:5: the row is left out"),
        (osu("# Datatype: MPI_CHAR.\n# Size Avg Latency(us)\n8 9.0\n"), "they are of MPI_CHAR"),
        (osu("# OSU MPI-CUDA Allreduce Latency Test\n# Size Avg Latency(us)\n8 9.0\n"), "on a GPU"),
    ] {
        let (points, remarks) = points(&text, &eight_nodes()).unwrap();
        assert_eq!((points.len(), points[0].seconds), (1, 1e-6), "{text}");
        assert!(remarks.len() == 1 && remarks[0].contains(named), "{text}: {remarks:?}");
    }
}

#[test]
fn a_launcher_s_line_gives_the_algorithm_that_it_forces_also_behind_time_stamps() {
    let forced = "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm";
    for (line, algorithm) in [
        (format!("mpirun -np 8 -N 4 {forced} 4"), "openmpi:ring"),
        (
            format!("mpirun -np 8 -N 4 {forced} 5 --mca coll_tuned_allreduce_algorithm_segmentsize 4096"),
            "openmpi:segmented_ring(segment: 4096)",
        ),
        ("mpirun -np 8 -N 4 --mca coll_tuned_allreduce_algorithm 4".into(), "native"),
        (
            "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM=recursive_doubling srun -N2 -n8".into(),
            "mpich:recursive_doubling",
        ),
        ("mpiexec -n 8 -ppn 4 -genv I_MPI_ADJUST_ALLREDUCE 1".into(), "intel:recursive_doubling"),
    ] {
        let log = format!(
            "{line} osu_allreduce\n# OSU MPI Allreduce Latency Test v7.0\n# Size Avg Latency(us)\n64 3.10\n"
        );
        for stamp in
            ["", "[2025-03-01 10:15:02] ", "2025-03-01T10:15:02.123Z ", "Mar 01 10:15:02 ", "[ 12.50] "]
        {
            let stamped: String = log.lines().flat_map(|line| [stamp, line, "\n"]).collect();
            let Point { case, size, .. } = points(&stamped, &Selection::default()).unwrap().0.remove(0);
            assert_eq!(
                (case.algorithm.as_str(), case.ranks, case.ranks_per_node, size.0),
                (algorithm, 8, 4, 64),
                "{stamped}"
            );
        }
    }
}

/// The algorithm, ranks, ranks a node and mapping of each table.
fn cases(text: &str) -> Vec<String> {
    let describe = |Point { case, .. }: Point| {
        format!(
            "{} {} {} {}",
            case.algorithm,
            case.ranks,
            case.ranks_per_node,
            case.map_by.unwrap_or_default()
        )
    };
    points(text, &Selection::default()).unwrap().0.into_iter().map(describe).collect()
}

fn intel_table(name: &str, ranks: u32) -> String {
    format!(
        "# Benchmarking {name}\n# #processes = {ranks}\n#bytes #repetitions t_max[usec]\n1024 1000 9.00\n"
    )
}

#[test]
fn a_launch_holds_for_all_tables_of_its_intel_run() {
    let [few, all] = [4, 64].map(|ranks| intel_table("Allreduce", ranks));
    let run = format!("#    Intel(R) MPI Benchmarks 2021.7, MPI-1 part\n{few}{all}");
    let forced =
        "mpirun -np 64 -N 16 --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm 4";
    assert_eq!(cases(&format!("{forced} IMB-MPI1\n{run}")), ["openmpi:ring 4 4 ", "openmpi:ring 64 16 "]);
    assert_eq!(
        cases(&format!("mpirun -np 64 -N 16 --map-by node IMB-MPI1\n{run}")),
        ["native 4 1 ", "native 64 16 node"]
    );
    assert!(points(&format!("{forced} IMB-MPI1\n{run}{run}"), &Selection::default()).is_err());
}

#[test]
fn the_given_ranks_of_a_node_are_those_of_the_whole_job() {
    let [few, all] = [4, 32].map(|ranks| intel_table("Allreduce", ranks));
    let selection = Selection { ranks_per_node: Some(8), ..Selection::default() };
    let (points, _) =
        points(&format!("mpirun -np 32 --map-by node IMB-MPI1\n{few}{all}"), &selection).unwrap();
    assert_eq!(Vec::from_iter(points.iter().map(|point| point.case.ranks_per_node)), [1, 8]);
}

#[test]
fn a_line_holds_only_for_its_own_job_and_tuned_runs_stay_apart() {
    let table =
        |time| format!("# OSU MPI Allreduce Latency Test v7.3\n# Size Avg Latency(us)\n1024 {time}.00\n");
    let read = |text: String| points(&text, &Selection::default());
    assert!(read(format!("srun -N 4 -n 4 hostname\nsrun ./osu_allreduce\n{}", table(9))).is_err());
    assert_eq!(
        cases(&format!("mpirun -n 8 --map-by ppr:4:node --rank-by node x\n{}", table(9))),
        ["native 8 4 node"]
    );

    let plain = format!("mpirun -n 8 -N 4 x\n{}", table(20));
    let rules = "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename r";
    let tuned = format!("mpirun -n 8 -N 4 {rules} x\n{}", table(10));
    for (text, microseconds) in [(plain + &tuned, 20.0), (tuned, 10.0)] {
        let (points, remarks) = read(text).unwrap();
        assert_eq!((points.len(), (points[0].seconds * 1e6).round()), (1, microseconds));
        assert!(remarks[0].contains("--tuning"), "{remarks:?}");
    }
}

#[test]
fn variables_and_distributions_are_read_as_a_shell_echoes_them() {
    let table = "# OSU MPI Allreduce Latency Test v7.3\n# Size Avg Latency(us)\n1024 9.00\n";
    let rules = "+ export OMPI_MCA_coll_tuned_use_dynamic_rules=1";
    let ring = "OMPI_MCA_coll_tuned_allreduce_algorithm";
    let twice = |first: &str, between: &str| {
        cases(&format!(
            "{rules}\n{first}\n+ srun -N 2 -n 8 x\n{table}{between}\n+ srun -N 4 -n 16 x\n{table}"
        ))
    };
    assert_eq!(twice(&format!("+ export {ring}=4"), ""), ["openmpi:ring 8 4 ", "openmpi:ring 16 4 "]);
    for (first, between) in [
        (format!("+ {ring}=4"), String::new()),
        (format!("+ export {ring}=4"), format!("+ unset {ring}")),
        (format!("+ export {ring}=4"), format!("+ export {ring}=")),
    ] {
        assert_eq!(twice(&first, &between), ["native 16 4 ", "openmpi:ring 8 4 "]);
    }
    assert_eq!(
        cases(&format!("srun -N 2 -n 32 --distribution=cyclic:block x\n{table}")),
        ["native 32 16 node"]
    );
    for block in ["-m plane=16 x", "--distribution=nopack x", "x -m 1024:1024"] {
        assert_eq!(cases(&format!("srun -N 2 -n 32 {block}\n{table}")), ["native 32 16 "]);
    }
    assert_eq!(cases(&format!("jsrun -p 64 -n 4 -r 1 x\n{table}")), ["native 64 16 "]);
}

#[test]
fn a_whole_vector_is_simulated_as_its_blocks() {
    let simulated = |text: &str| {
        let points = points(&format!("mpirun -np 8 -N 1 x\n{text}"), &Selection::default()).unwrap().0;
        setup().validate(&Fabric::default(), &points).unwrap().points[0].agreement.error
    };
    let intel =
        |version, name| format!("# Intel (R) MPI Benchmarks {version}, MPI-1 part\n{}", intel_table(name, 8));
    let by_block = |name| simulated(&intel("2019 Update 6", name).replace("1024", "128"));
    assert_eq!(simulated(&intel("2018 Update 1", "Reduce_scatter")), by_block("Reduce_scatter"));
    let osu = "# OSU MPI Reduce_scatter_block Latency Test v7.4\n# Size Max Latency(us)\n1024 9.00\n";
    assert_eq!(simulated(osu), by_block("Reduce_scatter_block"));
}
