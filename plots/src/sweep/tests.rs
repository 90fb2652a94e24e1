//! Figures from a table whose every number is known.

use std::{collections::BTreeSet, fmt::Write};

use collsim_experiments::results::Results;

use super::{Choice, Kind, table::Table, try_to_draw, usual_figures};
use crate::{
    Figure,
    charts::tests::{labels, misplaced_label},
    draw::Shape,
    report::{About, sweep_page},
};

const HEADER: &str = "collective,algorithm,ranks,nodes,size_bytes,repeat,seed,verdict,time_max_ns,peak_rank_bytes,\
    memory_buffers_bytes,memory_scratch_bytes,memory_unexpected_bytes,memory_requests_bytes,\
    memory_connections_bytes,memory_windows_bytes,cause";

fn read(text: &str) -> Result<Results, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("results.csv"), text).unwrap();
    Results::read(folder.path()).map_err(|error| error.to_string())
}

/// `ring` takes twice the time of `bruck` for 8 B and a third of it otherwise, but hangs at the largest point.
fn results() -> Results {
    let mut text = format!("{HEADER}\n");
    for (ranks, size) in [4, 8, 16].into_iter().flat_map(|ranks| [8, 1024, 65536].map(|size| (ranks, size))) {
        for (algorithm, repeat) in
            ["bruck", "ring"].into_iter().flat_map(|name| (0..6).map(move |n| (name, n)))
        {
            let factor = if algorithm == "bruck" {
                3
            } else if size == 8 {
                6
            } else {
                1
            };
            let time = (factor * (1000 + 10 * repeat) * (ranks + size / 512)).to_string();
            let hangs = algorithm == "ring" && ranks * size > 1_000_000;
            let (verdict, time, cause) =
                if hangs { ("hang", "", "<b>a cycle</b>") } else { ("completed", &*time, "") };
            let (nodes, memory) = (ranks / 2, ranks * size);
            let settings = format!("allgather,{algorithm},{ranks},{nodes},{size},{repeat},{repeat}");
            writeln!(text, "{settings},{verdict},{time},{memory},{memory},0,0,0,4096,0,{cause}").unwrap();
        }
    }
    read(&text).unwrap()
}

fn texts(figure: &Figure) -> Vec<String> {
    assert_eq!(misplaced_label(figure), None);
    labels(figure).into_iter().map(|label| label.0.to_owned()).collect()
}

/// The figure of the options that an experiment would hold, and what it warns of.
fn stored(options: &str) -> Result<(Figure, Vec<String>), String> {
    stored_for(&results(), options)
}

fn stored_for(results: &Results, options: &str) -> Result<(Figure, Vec<String>), String> {
    let options = collsim_input::from_ron(options, "figure").map_err(|error| error.to_string())?;
    Choice::new(&options).and_then(|choice| choice.draw(results)).map_err(|error| error.to_string())
}

fn holds(texts: &[String], expected: &[&str]) {
    for text in expected {
        assert!(texts.iter().any(|own| own == text), "`{text}` is not among {texts:?}");
    }
}

#[test]
fn a_sweep_gets_the_figures_that_its_settings_call_for() {
    let results = results();
    let figures = usual_figures(&results);
    let names: Vec<&str> = figures.iter().map(|figure| figure.0.trim_end_matches(".svg")).collect();
    assert_eq!(names, ["scaling", "scaling-by-size", "speedup", "bandwidth", "best", "memory", "hangs"]);
    let figures: Vec<_> = figures.iter().map(|figure| try_to_draw(&figure.1, &results).unwrap()).collect();
    assert_eq!(BTreeSet::from_iter(figures.iter().map(|figure| &figure.title)).len(), figures.len());
    let texts: Vec<_> = figures.iter().map(texts).collect();
    holds(
        &texts[0],
        &[
            "allgather: time of the slowest rank against ranks",
            "Ranks",
            "bruck",
            "ring",
            "8 B",
            "64 KiB",
            "hang",
        ],
    );
    holds(&texts[1], &["Size", "16 ranks"]);
    holds(&texts[2], &["Speed-up over bruck", "1×"]);
    holds(&texts[4], &["2.00×", "3.00×", "some failed"]);
    holds(&texts[5], &["buffers", "connections", "1 MiB"]);
    assert!(texts.iter().flatten().all(|text| !text.contains("nodes")), "the nodes follow from the ranks");
}

#[test]
fn a_single_run_has_a_figure() {
    let one = read("ranks,repeat,verdict,time_max_ns\n8,0,hang,\n").unwrap();
    holds(&texts(&try_to_draw(&usual_figures(&one)[0].1, &one).unwrap()), &["8", "hang"]);
}

#[test]
fn letter_case_parts_files_but_not_names() {
    let rows = ["ring,2", "Ring,4", "a.lua,2", "A.lua,4"].map(|row| format!("{row},0,completed,5\n"));
    let results = read(&format!("algorithm,ranks,repeat,verdict,time_max_ns\n{}", rows.concat())).unwrap();
    assert_eq!(Table::new(&results).setting("algorithm").unwrap().of_row, [0, 0, 1, 2]);
}

#[test]
fn choices_rearrange_and_narrow_a_figure() {
    let (figure, _) = stored(
        r#"(x: "size", y: "peak-rank", panels: ["algorithm"], where: ["ranks=4", "ranks=16", "algorithm=ring"])"#,
    )
    .unwrap();
    holds(&texts(&figure), &["Size", "Peak memory per rank", "4 ranks", "16 ranks"]);
}

#[test]
fn mistakes_are_refused_with_a_fix() {
    for (options, expected) in [
        (r#"(x: "rank")"#, "did you mean `ranks`"),
        (r#"(where: ["size=9"])"#, "1 KiB"),
        (r#"(baseline: "ring")"#, "no effect"),
        (r#"(x: "size", panels: ["size"])"#, "two places"),
        (r#"(kind: "best", where: ["ring"])"#, "needs several algorithms"),
    ] {
        let error = stored(options).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

fn overlaid(text: &str) -> Result<(String, Vec<String>), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let choice = Choice { overlay: Some(file.path().into()), ..Choice::default() };
    choice
        .draw(&results())
        .map(|(figure, caveats)| (figure.svg(), caveats))
        .map_err(|error| error.to_string())
}

#[test]
fn measured_points_may_be_written_in_many_ways() {
    let plain = overlaid("ranks,size_bytes,algorithm,time_us\n8,1024,ring,12.5\n").unwrap();
    assert!(plain.0.contains("measured") && plain.1.is_empty());
    assert_ne!(overlaid("ranks,size_bytes,algorithm,time_us\n8,1024,ring,13.5\n").unwrap(), plain);
    for text in [
        "\u{feff}Our cluster, in May\r\nRanks;Size;Algorithm;Latency (µs)\r\n8;1 KiB;Ring;12,5\r\n;;;\r\n",
        "np  size (KiB)  algorithm  time\n8  1  ring  12,5 µs\n",
        "time_ns;bytes;ranks;algorithm\n12.500,0;1.024;8;ring\n",
        "algorithm\ttime\tsize\tranks\nring\t0.0125ms\t1K\t8\n",
    ] {
        assert!(overlaid(text).unwrap() == plain, "{text}");
    }
    assert!(overlaid("ranks,size,time_us\n8,1024,12\n8,99,12\n").unwrap().1[0].starts_with("1 of 2"));
    assert!(overlaid("ranks,size,time\n8,1024,12\n").unwrap_err().contains(":2: cannot read `12`"));
    assert!(overlaid("ranks;size;time_us\n8;1 O24;12\n").unwrap_err().contains("`1 O24` is no value"));
    assert!(overlaid("ranks,time_us\n8,12\n").unwrap_err().contains("no column `size"));
}

#[test]
fn the_output_of_a_benchmark_is_drawn_like_its_table() {
    let table = "# OSU MPI Allgather Latency Test v7.3\n# Size  Avg Latency(us)\n1024  12.50\n2048  14.00\n";
    let (figure, caveats) = overlaid(&format!("mpirun -np 8 osu_allgather\n{table}")).unwrap();
    assert!(figure == overlaid("ranks,size,time_mean_us\n8,1024,12.5\n8,2048,14\n").unwrap().0);
    assert!(caveats[0].contains("--y time_mean") && caveats[1].starts_with("1 of 2"), "{caveats:?}");
    assert!(overlaid(table).unwrap_err().contains("mpirun -np"));
}

#[test]
fn the_page_says_where_runs_fail() {
    let page = sweep_page(&About::default(), &results());
    assert!(page.contains("Of 108 runs, 102 completed, 6 hung."));
    assert!(page.contains("ring, 16 ranks, 64 KiB: 6 hung. Cause of the first: &lt;b&gt;a cycle"));
}

#[test]
fn the_page_names_the_winners_and_their_leads() {
    let page = sweep_page(&About::default(), &results());
    assert!(
        page.contains("bruck is the fastest at 4 of 9 points, by 2.00×; at 1 of them no other completed.")
    );
    assert!(page.contains("ring is the fastest at 5 of 9 points, by 3.00×."));
    assert!(page.contains("collsim plot results.csv --out speedup.svg --kind speedup"));
}

#[test]
fn values_settings_and_axes_take_the_users_names_and_order() {
    let (figure, warnings) = stored(
        r#"(title: "", note: "", y_label: "Latency", order: ["ring", "size=64KiB,8B"],
            names: ["bruck=Bruck (k=2)", "size=1KiB=Medium", "ranks=P"])"#,
    )
    .unwrap();
    let texts = texts(&figure);
    let places = ["ring", "Bruck (k=2)", "64 KiB", "8 B", "Medium", "Latency", "P"]
        .map(|text| texts.iter().position(|own| own == text).expect(text));
    assert!(places.is_sorted() && warnings.is_empty(), "{texts:?} {warnings:?}");
    assert!(texts.iter().all(|text| !text.contains("Median") && !text.contains("allgather")));
}

#[test]
fn a_name_that_fits_nothing_or_would_join_two_series_is_a_warning() {
    assert!(stored(r#"(names: ["rign=Ring"])"#).unwrap().1[0].contains("did you mean `ring`"));
    let (figure, warnings) = stored(r#"(names: ["ring=bruck"])"#).unwrap();
    assert!(warnings[0].contains("both be called"));
    holds(&texts(&figure), &["ring", "bruck"]);
}

/// The markers of the first series, without that of the legend.
fn circles(figure: &Figure) -> Vec<(f64, f64)> {
    let centre = |shape: &Shape| if let Shape::Circle { centre, .. } = shape { Some(*centre) } else { None };
    figure.canvas.shapes.iter().filter_map(centre).skip(1).collect()
}

#[test]
fn a_point_beyond_the_limits_is_left_out_and_counted() {
    // The medians are 12.3, 24.6 and 49.2 µs for bruck, and twice that for ring.
    let (figure, warnings) = stored(r#"(where: ["size=8"], y_limits: "10us..30us")"#).unwrap();
    assert_eq!((circles(&figure).len(), &*warnings[0]), (2, "3 points lie beyond the y axis."));
    assert_eq!(circles(&stored(r#"(where: ["size=8"], x_limits: "8..")"#).unwrap().0).len(), 2);
    for (options, expected) in [
        (r#"(y_limits: "1..5")"#, "1us..1ms"),
        (r#"(y_limits: "0..5us")"#, "--linear"),
        (r#"(y_limits: "5us..1us")"#, "empty"),
        (r#"(x_limits: "100..200")"#, "no run"),
        (r#"(kind: "best", slopes: ["1"])"#, "no effect"),
        (r#"(slopes: ["steep"])"#, "no slope"),
    ] {
        assert!(stored(options).unwrap_err().contains(expected), "{options}");
    }
}

#[test]
fn a_slope_of_one_passes_through_times_that_grow_with_the_ranks() {
    let (figure, _) = stored(r#"(where: ["size=8"], slopes: ["1"])"#).unwrap();
    holds(&texts(&figure), &["∝ ranks"]);
    assert_eq!(markers_on_the_slope(&figure), [true; 3]);
}

#[test]
fn the_slope_of_a_speed_up_passes_through_its_baseline() {
    let options = r#"(kind: "speedup", baseline: "ranks=8", where: ["size=8"], slopes: ["1"])"#;
    assert_eq!(markers_on_the_slope(&stored(options).unwrap().0), [false, true, false]);
}

fn markers_on_the_slope(figure: &Figure) -> Vec<bool> {
    let is_slope = |shape: &Shape| {
        if let Shape::Line(spots, _) = shape { (spots.len() > 40).then(|| spots.clone()) } else { None }
    };
    let slope = figure.canvas.shapes.iter().find_map(is_slope).unwrap();
    let is_on_it = |(x, y)| slope.iter().any(|spot| libm::hypot(spot.0 - x, spot.1 - y) < 0.01);
    circles(figure).into_iter().map(is_on_it).collect()
}

#[test]
fn bands_give_way_to_bars_where_they_would_overlap() {
    let bands = |options: &str| {
        let is_band = |shape: &&Shape| matches!(shape, Shape::Polygon(_, colour) if colour.3 < 1.0);
        stored(options).unwrap().0.canvas.shapes.iter().filter(is_band).count()
    };
    assert_eq!(bands(r#"(where: ["size=8"])"#), 2);
    assert_eq!(bands(r#"(where: ["size=8"], intervals: "bars")"#), 0);
    // All series have the same seeds, so their intervals coincide.
    let same = r#"where: ["algorithm=bruck"], y: "seed", series: ["size"]"#;
    assert_eq!([bands(&format!("({same})")), bands(&format!(r#"({same}, intervals: "bands")"#))], [0, 3]);
}

#[test]
fn a_speed_up_of_a_few_percent_fills_its_axis() {
    let rows = [("a", 2, 100), ("a", 4, 108), ("b", 2, 101), ("b", 4, 100)]
        .map(|(algorithm, ranks, time)| format!("{algorithm},{ranks},0,completed,{time}\n"));
    let results = read(&format!("algorithm,ranks,repeat,verdict,time_max_ns\n{}", rows.concat())).unwrap();
    let (figure, _) = Choice { kind: Kind::Speedup, ..Choice::default() }.draw(&results).unwrap();
    let ticks: Vec<f64> =
        texts(&figure).iter().filter_map(|text| text.strip_suffix('×')?.parse().ok()).collect();
    assert!(ticks.len() > 2 && ticks.iter().all(|tick| (0.97..1.1).contains(tick)), "{ticks:?}");
}

#[test]
fn the_name_of_an_algorithm_serves_for_each_choice_of_its_parameters() {
    let rows = "algorithm,ranks,repeat,verdict,time_max_ns\nown/a.lua(k: 2),2,0,completed,5\nown/a.lua(k: 4),2,0,completed,6\n";
    let (figure, _) = stored_for(&read(rows).unwrap(), r#"(names: ["a.lua=Ours"])"#).unwrap();
    holds(&texts(&figure), &["Ours (k: 2)", "Ours (k: 4)"]);
}

#[test]
fn of_a_run_that_failed_only_the_end_is_drawn() {
    let header = "ranks,repeat,verdict,time_max_ns,messages,end_ns";
    let results =
        read(&format!("{header}\n4,0,completed,20,8,20\n8,0,wrong_data,10,24,10\n16,0,hang,,3,5\n")).unwrap();
    let table = Table::of_rows(&results, results.rows().collect());
    let drawn = |name| table.measure(name).unwrap().values.iter().flatten().count();
    assert_eq!(["time", "messages", "end"].map(drawn), [1, 1, 3]);
    assert_eq!(stored(r#"(kind: "memory")"#).unwrap().1, ["1 point has no completed run, and no bar."]);
}

#[test]
fn sizes_on_both_sides_of_a_limit_get_a_panel_each() {
    let rows =
        [4, 8, 16].map(|ranks| format!("{ranks},524287,0,completed,10\n{ranks},524288,0,completed,20\n"));
    let results = read(&format!("ranks,size_bytes,repeat,verdict,time_max_ns\n{}", rows.concat())).unwrap();
    holds(&texts(&stored_for(&results, r#"(panels: ["size"])"#).unwrap().0), &["524287 B", "524288 B"]);
}

#[test]
fn under_strong_scaling_a_measured_size_is_a_ranks_share() {
    let row = |(ranks, total): (u32, u32)| format!("{ranks},2,{},{total},0,completed,10\n", total / ranks);
    let rows: String =
        [4, 8, 16].into_iter().flat_map(|ranks| [(ranks, 64), (ranks, 4096)]).map(row).collect();
    let results =
        read(&format!("ranks,ranks_per_node,size_bytes,total_size_bytes,repeat,verdict,time_max_ns\n{rows}"))
            .unwrap();
    let drawn = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Choice { overlay: Some(file.path().into()), ..Choice::default() }.draw(&results).unwrap()
    };
    let shares = "ranks,ppn,size,time_ns\n8,2,8,6\n8,2,512,7\n";
    assert!(drawn(shares).0.svg() == drawn("ranks,total_size,time_ns\n8,64,6\n8,4096,7\n").0.svg());
    assert!(drawn(&format!("{shares}4,2,8,5\n8,1,512,8\n")).1[0].starts_with("2 of 4"));
}
