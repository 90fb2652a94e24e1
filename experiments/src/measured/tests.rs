//! Tests the readers of benchmark output on logs and spreadsheets.

use collsim_models::Collective;

use super::*;

fn tables(text: &str) -> Vec<Table> {
    parse(text, "file").unwrap()
}

/// Bytes and nanoseconds.
fn rows(table: &Table) -> Vec<(u64, f64)> {
    table.rows.iter().map(|row| (row.bytes.0, (row.mean.unwrap() * 1e9).round())).collect()
}

fn table_of(heading: &str, value: impl Fn(f64) -> f64) -> String {
    let rows = (0..=22).map(|power| format!("{} {:.2}\n", 1 << power, value(f64::from(1 << power))));
    format!("{heading}\n{}", rows.collect::<String>())
}

fn latency(bytes: f64) -> f64 {
    1.0 + bytes / 1e4
}

const JOB: &str = "\
Loading modules
+ srun -N 2 -n 8 ./osu_allreduce -f
# OSU MPI Allreduce Latency Test v7.3
# Datatype: MPI_INT.
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations
4                       2.50              2.00              3.00        1000
[node7:123] 3 more processes have sent help message
8                       2.60              2.10              3.10        1000
real 0.81
mpirun -np 4 --map-by ppr:1:node osu_barrier
[1,0]<stdout>:# OSU MPI Barrier Latency Test v5.8
[1,0]<stdout>:# Avg Latency(us)
[1,0]<stdout>:            12.25
17
# OSU MPI_Put Latency Test v5.8
# Size          Latency (us)
8                      90.76
# OSU MPI Multiple Bandwidth / Message Rate Test v5.8
# [ pairs: 2 ] [ window size: 64 ]
# Size                  MB/s        Messages/s
1000                 2000.00        2000000.00
";

#[test]
fn a_job_log_gives_each_table_with_its_launch() {
    let [allreduce, barrier, put, stream] = &tables(JOB)[..] else { panic!("not four tables") };
    assert_eq!(allreduce.test, Test::Collective(Collective::Allreduce));
    assert_eq!(rows(allreduce), [(4, 2500.0), (8, 2600.0)]);
    assert_eq!(allreduce.rows[0].max, Some(3e-6));
    assert_eq!((allreduce.launch.ranks, allreduce.launch.ranks_per_node), (Some(8), Some(4)));
    assert_eq!((rows(barrier), barrier.launch.ranks_per_node), (vec![(0, 12250.0)], Some(1)));
    assert_eq!((put.test.name(), put.launch.ranks), ("MPI_Put Latency", None));
    assert_eq!((&stream.test, stream.pairs, rows(stream)), (&Test::Bandwidth, 2, vec![(1000, 500.0)]));
}

#[test]
fn a_log_inside_json_reads_the_same() {
    let json = serde_json::json!({"data": {"lines": JOB.lines().collect::<Vec<_>>()}});
    assert_eq!(tables(&json.to_string()), tables(JOB));
}

#[test]
fn intel_output_gives_ranks_and_both_statistics() {
    let text = "\
# Benchmarking Alltoall
# #processes = 56
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            1         1000        13.00        16.00        14.50
      4194304 out-of-mem.; needed X=   1.755 GB
# Benchmarking Barrier
# #processes = 4
 #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
         1000         1.00         3.00         2.00
# Benchmarking PingPong
       #bytes #repetitions      t[usec]   Mbytes/sec
            0         1000         0.32         0.00";
    let [alltoall, barrier, ping_pong] = &tables(text)[..] else { panic!("not three tables") };
    assert_eq!((alltoall.launch.ranks, rows(alltoall)), (Some(56), vec![(1, 14500.0)]));
    assert_eq!(alltoall.rows[0].max, Some(16e-6));
    assert_eq!(rows(barrier), [(0, 2000.0)]);
    assert_eq!((&ping_pong.test, rows(ping_pong)), (&Test::Latency, vec![(0, 320.0)]));
}

#[test]
fn the_osu_titles_name_their_collectives() {
    for (title, collective) in [
        ("Broadcast Latency", Collective::Bcast),
        ("All-to-All Personalized Exchange Latency", Collective::Alltoall),
        ("All-to-Allv Personalized Exchange Latency", Collective::Alltoallv),
        ("Reduce_scatter Latency", Collective::ReduceScatter),
    ] {
        assert_eq!(Test::named(title), Test::Collective(collective));
    }
    assert!(matches!(Test::named("Non-blocking Barrier Latency"), Test::Other(_)));
}

#[test]
fn spreadsheets_of_any_locale_read_alike() {
    for text in [
        "8,1.5\n2048,1234.5\n",
        "8 1.5\n2048 1234.5\n",
        "Size,Latency (us),\n8, 1.5,\n\"2,048\",\"1,234.5\",\n,,\n",
        "sep=;\nGröße;Zeit\n8;1,5\n2.048;1.234,5\n",
        "Ping-pong latency\nof run 7\nsize (KiB)  time\n8 B  1,5 µs\n2  1.2345ms\n",
        "# bytes, time\n8.000, 1.500\n2048.000, 1234.500\n",
        "| Size | Latency |\n|---|---|\n| B | ns |\n| 8 | 1 500 |\n| 2K | 1 234 500 |\n",
        "bytes\ttime (ms)\n8\t0,0015\n2 KiB\t1,2345\n",
        "\"\",\"X.bytes\",\"X.repetitions\",\"t.usec.\",\"Mbytes.sec\"\n\"1\",8,10,1.5,5\n\"2\",2048,10,1234.5,2\n",
    ] {
        assert_eq!(rows(&tables(text)[0]), [(8, 1500.0), (2048, 1_234_500.0)], "{text}");
    }
    assert_eq!(rows(&tables("bytes,Gb/s\n1000,8\n")[0]), [(1000, 1000.0)]);
}

#[test]
fn a_first_column_of_ranks_is_not_taken_for_sizes() {
    for name in ["ranks", "P", "nprocs"] {
        assert_eq!(
            tables(&format!("{name},time_us\n8,1.5\n"))[0].test,
            Test::Collective(Collective::Barrier)
        );
    }
}

#[test]
fn a_bad_cell_is_refused_with_its_line() {
    for text in
        ["8,1.5\n16,fast\n", "8,1.5\n16,-2\n", "8,1.5\n16,NaN\n", "8,1.5\n1e30,2\n", "8\t1\n16\t1,234\n"]
    {
        let error = parse(text, "file").unwrap_err().to_string();
        assert!(error.contains("file:2"), "{error}");
    }
}

#[test]
fn several_runs_give_their_median() {
    let run = |factor: f64| {
        table_of("# OSU MPI Latency Test v5.8\n# Size Latency (us)", |bytes| factor * latency(bytes))
    };
    let curve = Curve::latency(&tables(&[run(1.0), run(9.0), run(2.0)].concat()), "file").unwrap();
    assert_eq!((curve.points.len(), curve.points[0]), (23, (1.0, 2e-6)));
}

#[test]
fn the_wrong_kind_of_table_is_refused_with_or_without_a_title() {
    let bandwidth = |bytes| bytes / latency(bytes);
    let titled = tables(&table_of("# OSU MPI Bandwidth Test v5.8\n# Size Bandwidth (MB/s)", bandwidth));
    let (bare, bare_latency) = (tables(&table_of("", bandwidth)), tables(&table_of("", latency)));
    for tables in [&titled, &bare] {
        assert!(Curve::latency(tables, "file").unwrap_err().to_string().contains("bandwidth"));
        assert!((Curve::bandwidth(tables, "file").unwrap().peak_rate() / 1e10 - 1.0).abs() < 0.01);
    }
    assert!(Curve::bandwidth(&bare_latency, "file").unwrap_err().to_string().contains("as a latency does"));
    assert!(Curve::latency(&tables("8,1\n16,1\n"), "file").unwrap_err().to_string().contains("too few"));
}

#[test]
fn a_dense_curve_loses_its_outliers() {
    let row = |index: u32| {
        let bytes = f64::from(1000 + index * 10);
        format!("{bytes},{}\n", latency(bytes) * if index % 50 == 25 { 9.0 } else { 1.0 })
    };
    let curve = Curve::latency(&tables(&(0..5000).map(row).collect::<String>()), "file").unwrap();
    assert!((60..=66).contains(&curve.points.len()));
    assert!(curve.points.iter().all(|&(bytes, time)| (time * 1e6 / latency(bytes) - 1.0).abs() < 0.01));
}

#[test]
fn of_several_columns_the_usual_time_of_one_message_is_taken() {
    for headings in [
        "bytes,std_us,mean_us",
        "bytes,stdev (us),latency (us)",
        "bytes,total_time_s,latency_us",
        "bytes,time_s,latency_us",
        "bytes,p99_us,p50_us",
        "bytes,avg_load,time_us",
        "bytes,start_time,elapsed_us",
    ] {
        let read = tables(&format!("{headings}\n8,3,2"));
        assert_eq!((rows(&read[0]), left_out(&read)), (vec![(8, 2000.0)], vec![]), "{headings}");
    }
    let by_ranks = tables("comm_size,msg_size,time_us\n64,8,2");
    assert_eq!((rows(&by_ranks[0]), by_ranks[0].launch.ranks), (vec![(8, 2000.0)], Some(64)));
    assert!(left_out(&tables("bytes,openmpi_us,mpich_us\n8,2,3"))[0].contains("`mpich_us` is left out"));
}
