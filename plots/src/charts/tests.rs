//! Every kind of chart, with ordinary and with awkward data, at every size.

use collsim_experiments::results::Lead;

use super::*;
use crate::{
    Axis, Figure, Format, Size, Unit,
    draw::{Rect, Shape},
};

const SIZES: [Size; 3] = [Size::OneColumn, Size::TwoColumn, Size::Slide];
const HOSTILE: &str = "</text><script>alert('&')</script>\u{0}\u{1b}";

fn doubling(from: u32, to: u32) -> impl Iterator<Item = f64> + Clone {
    (from..=to).map(|exponent| f64::from(1 << exponent))
}

fn time_by_ranks(title: &str) -> Lines {
    Lines::new(title, Axis::log("Ranks", Unit::Count), Axis::log("Time", Unit::Seconds))
}

fn scaling() -> Lines {
    let mut chart = time_by_ranks("Allgatherv on EDR");
    chart.note("Median of 8 repeats, with its 95% interval.");
    for (panel, size) in [("8 B", 8.0), ("64 KiB", 65536.0)] {
        for ranks in doubling(4, 10) {
            let wire = ranks * size / 12e9;
            for (series, time) in
                [("native", 2e-6 * ranks.log2() + 1.6 * wire), ("hypercube", 1.5e-6 * ranks + wire)]
            {
                let point = Point::new(ranks, time).within(0.85 * time, 1.2 * time);
                let hangs = series == "native" && ranks * size > 2e7;
                chart.add(panel, series, if hangs { Point::failed(ranks, Failure::Hang) } else { point });
            }
        }
    }
    chart
}

fn fitted_curve() -> Lines {
    let mut chart =
        Lines::new("", Axis::log("Message size", Unit::Bytes), Axis::log("Latency", Unit::Seconds));
    for (index, size) in [0.0].into_iter().chain(doubling(0, 22)).enumerate() {
        for (series, time) in [("between nodes", 1.1e-6 + size / 12e9), ("in a node", 2e-7 + size / 8e9)] {
            chart.add("", series, Point::new(size, time));
            chart.add_measured("", series, size, time * (0.9 + 0.1 * (index % 3) as f64));
        }
    }
    chart
}

fn hang_chance() -> Lines {
    let mut chart =
        Lines::new("", Axis::log("Fault rate", Unit::Number), Axis::linear("Runs that hang", Unit::Share));
    for (series, messages) in [("64 ranks", 384.0), ("1024 ranks", 10240.0)] {
        for rate in [0.0, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2] {
            let chance: f64 = 1.0 - (1.0_f64 - rate).powf(messages);
            chart.add("", series, Point::new(rate, chance).within(0.85 * chance, 0.9 * chance + 0.1));
        }
    }
    chart
}

fn crowded(panels: usize, series: usize, name: &str) -> Lines {
    let mut chart = time_by_ranks(name);
    for (panel, index) in (0..panels).flat_map(|panel| (0..series).map(move |index| (panel, index))) {
        for ranks in doubling(1, 20).step_by(3) {
            let point = Point::new(ranks, 1e-6 * (1 + index) as f64 * ranks.powf(0.2 * panel as f64 + 0.1));
            let point = if index % 5 == 1 && ranks > 1e4 { point.partly(Failure::Abort) } else { point };
            chart.add(&format!("{name} {panel}"), &format!("{name} {index}"), point);
        }
    }
    chart
}

fn with_points(x: Axis, points: &[(f64, f64)]) -> Lines {
    let mut chart = Lines::new("", x, Axis::log("Time", Unit::Seconds));
    points.iter().for_each(|&(x, y)| chart.add("", "ring", Point::new(x, y).within(0.9 * y, 1.1 * y)));
    chart
}

fn agreement() -> Agreement {
    let mut chart = Agreement::new("Validation".into());
    for (index, time) in doubling(0, 14).flat_map(|time| [1e-6 * time, 1.4e-6 * time]).enumerate() {
        chart.add(
            ["allgather", "bcast", "alltoall"][index % 3],
            time,
            time * (0.5 + 0.17 * (index % 7) as f64),
        );
    }
    chart
}

fn best_map() -> BestMap {
    let cell = |x: f64, y: f64| {
        let winner =
            ["bruck", "recursive_doubling", "ring"][usize::from(x * y > 1e4) + usize::from(x * y > 1e6)];
        Cell {
            x,
            y,
            winner: (x * y < 2e8).then(|| winner.into()),
            lead: if x == y { Lead::Tie } else { Lead::By(1.0 + x.log2() / 9.0) },
            some_failed: x * y > 5e7,
        }
    };
    let cells = doubling(3, 10).flat_map(|x| doubling(3, 19).step_by(2).map(move |y| cell(x, y))).collect();
    let (x, y) = (Axis::log("Ranks", Unit::Count), Axis::log("Size", Unit::Bytes));
    BestMap {
        title: "Fastest algorithm".into(),
        note: String::new(),
        x,
        y,
        rivals: ["bruck", "recursive_doubling", "ring"].map(String::from).into(),
        panels: vec![(String::new(), cells)],
    }
}

fn stack(shape: StackShape) -> Stack {
    let (x, places): (_, Vec<f64>) = match shape {
        StackShape::Bars => (Axis::log("Ranks", Unit::Count), doubling(6, 11).collect()),
        StackShape::Steps => {
            (Axis::linear("Time", Unit::Seconds), (0..30).map(|step| f64::from(step) * 1e-6).collect())
        }
    };
    let column =
        |(index, x): (usize, f64)| (x, vec![4e6, 1e6 * (index % 4) as f64, 3e5 * index as f64, 2e6, 0.0]);
    Stack {
        title: "Memory".into(),
        note: String::new(),
        x,
        y: Axis::linear("Memory per rank", Unit::Bytes),
        shape,
        layers: ["buffers", "scratch", "unexpected", "connections", "windows"].map(String::from).into(),
        panels: vec![(String::new(), places.into_iter().enumerate().map(column).collect())],
    }
}

fn matrix(ranks: u32) -> Matrix {
    let mut chart = Matrix::new("Traffic".into(), Unit::Bytes, ranks);
    for (rank, round) in (0..ranks).flat_map(|rank| (0..ranks.ilog2()).map(move |round| (rank, round))) {
        chart.add(rank, (rank + (1 << round)) % ranks, f64::from(8 << round));
    }
    chart
}

fn link_load(count: u32) -> LinkLoad {
    let links =
        (1..=count).map(|link| (format!("leaf{link} → spine{}", link % 4), 0.9 / f64::from(link).sqrt()));
    LinkLoad { note: String::new(), links: links.collect() }
}

fn timeline() -> Timeline {
    let at = |row: usize, micros: f64| Moment { row: row % 8, time: micros * 1e-6 };
    let spans = (0..8).flat_map(|row| {
        let entry = (1 + row % 3) as f64 * 1e-6;
        let end = (row % 4 != 2).then_some(9e-6);
        [
            Span { row, activity: 0, start: 0.0, end: Some(entry) },
            Span { row, activity: 1, start: entry, end },
        ]
    });
    let ending = |row| [Ending::Received, Ending::Unclaimed, Ending::Short][row % 3];
    let arrows = (0..8).map(|row| Arrow { from: at(row, 3.0), to: at(row + 1, 4.5), ending: ending(row) });
    Timeline {
        last_calls: Vec::new(),
        note: String::new(),
        rows: (0..8).map(|rank| rank.to_string()).collect(),
        activities: vec!["compute".into(), "MPI_Barrier".into()],
        fate: "stuck",
        is_cut_off: false,
        spans: spans.collect(),
        inlays: Vec::new(),
        arrows: arrows.collect(),
        critical_path: vec![at(2, 0.0), at(2, 3.0), at(3, 4.5), at(3, 9.0)],
        annotations: Default::default(),
        end: 1e-5,
    }
}

fn wait_graph(count: usize, state: &str) -> WaitGraph {
    let waiter = |index| Waiter {
        name: format!("rank {index}"),
        state: state.into(),
        need: "waits for rank 1 to send".into(),
        is_cause: index < 2,
    };
    let waits =
        (0..count).map(|from| Wait { from, to: if from == 0 { 1 } else { from / 2 }, any: from == 4 });
    WaitGraph { waiters: (0..count).map(waiter).collect(), waits: waits.collect() }
}

fn gallery(size: Size) -> Vec<(&'static str, Figure)> {
    let long =
        "a very long name, of the kind that a path/to/some/users/own_algorithm_file.lua gives, ".repeat(2);
    let ranks = || Axis::log("Ranks", Unit::Count);
    let names = Axis::names("Algorithm", vec!["ring".into(), long.clone(), "openmpi:bruck".into()]);
    vec![
        ("scaling", scaling().draw(size)),
        ("fitted", fitted_curve().draw(size)),
        ("hang-chance", hang_chance().draw(size)),
        ("agreement", agreement().draw(size)),
        ("best", best_map().draw(size)),
        ("bars", stack(StackShape::Bars).draw(size)),
        ("steps", stack(StackShape::Steps).draw(size)),
        ("matrix", matrix(16).draw(size)),
        ("matrix-large", matrix(1000).draw(size)),
        ("matrix-empty", matrix(1).draw(size)),
        ("links", link_load(200).draw(size)),
        ("links-none", link_load(0).draw(size)),
        ("timeline", timeline().draw(size)),
        ("waits", wait_graph(6, "MPI_Recv from 1, tag 7").draw(size)),
        ("waits-many", wait_graph(40, &long).draw(size)),
        ("many-series", crowded(1, 50, "algorithm").draw(size)),
        ("many-panels", crowded(7, 3, "case").draw(size)),
        ("long-names", crowded(2, 3, &long).draw(size)),
        ("hostile", crowded(2, 2, HOSTILE).draw(size)),
        ("no-point", with_points(ranks(), &[]).draw(size)),
        ("one-point", with_points(ranks(), &[(48.0, 3.3e-6)]).draw(size)),
        ("zeros", with_points(ranks(), &[(1.0, 0.0), (2.0, 0.0)]).draw(size)),
        (
            "some-zeros",
            with_points(ranks(), &[(1.0, 0.0), (2.0, 1e-6), (3.0, f64::NAN), (7.0, 3e-6)]).draw(size),
        ),
        ("extremes", with_points(ranks(), &[(1.0, 1e-25), (1e18, 1e25), (f64::INFINITY, 1.0)]).draw(size)),
        ("names", with_points(names, &[(0.0, 1e-6), (1.0, 2e-6), (2.0, 1.5e-6)]).draw(size)),
    ]
}

pub(crate) fn labels(figure: &Figure) -> Vec<(&str, Rect)> {
    let shapes = figure.canvas.shapes.iter();
    shapes
        .filter_map(|shape| {
            if let Shape::Text { text, bounds, .. } = shape { Some((text.as_str(), *bounds)) } else { None }
        })
        .collect()
}

/// The first label that leaves the figure or touches another.
pub(crate) fn misplaced_label(figure: &Figure) -> Option<String> {
    let labels = labels(figure);
    labels.iter().enumerate().find_map(|(index, (text, a))| {
        let inside = a.left >= 0.0
            && a.top >= 0.0
            && a.right <= figure.canvas.width
            && a.bottom <= figure.canvas.height;
        let touches = |b: &Rect| a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        let other = labels[..index].iter().find(|(_, b)| touches(b));
        other
            .map(|(other, _)| format!("`{text}` touches `{other}`"))
            .or((!inside).then(|| format!("`{text}` is cut off")))
    })
}

/// Set COLLSIM_GALLERY to a folder to look at the figures.
#[test]
fn no_label_is_cut_off_or_touches_another() {
    let mut faults = Vec::new();
    for size in SIZES {
        for (name, figure) in gallery(size) {
            if let Some(folder) = std::env::var_os("COLLSIM_GALLERY") {
                for extension in ["png", "svg", "pdf"] {
                    let path = std::path::Path::new(&folder).join(format!("{name}-{size:?}.{extension}"));
                    figure.save(&path, Format::of_path(&path).unwrap()).unwrap();
                }
            }
            faults.extend(misplaced_label(&figure).map(|fault| format!("{name} at {size:?}: {fault}")));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn the_label_check_sees_both_faults() {
    let font = crate::draw::text::Font::LABEL;
    let mut figure = scaling().draw(Size::OneColumn);
    figure.canvas.text_from((5.0, 6.0), "over the title", font);
    assert!(misplaced_label(&figure).unwrap().contains("touches"));
    figure.canvas.shapes.clear();
    figure.canvas.text_from((230.0, 6.0), "over the edge", font);
    assert!(misplaced_label(&figure).unwrap().contains("cut off"));
}

#[test]
fn text_is_as_wide_as_the_renderer_finds_it() {
    let figure = time_by_ranks("Allgatherv with 64 KiB, in µs").draw(Size::OneColumn);
    let tree = figure.layers().next().unwrap();
    let usvg::Node::Group(root) = &tree.root().children()[0] else { panic!("the view box makes a group") };
    let title = root.children().iter().find(|node| matches!(node, usvg::Node::Text(_))).unwrap();
    let rendered = f64::from(title.abs_bounding_box().width() / tree.size().width()) * figure.canvas.width;
    assert!((rendered / labels(&figure)[0].1.width() - 1.0).abs() < 0.01, "{rendered}");
}

#[test]
fn axes_carry_units_and_failures_are_named() {
    let figures = [scaling().draw(Size::TwoColumn), fitted_curve().draw(Size::TwoColumn)];
    let texts: Vec<&str> = figures.iter().flat_map(labels).map(|label| label.0).collect();
    for expected in ["10 µs", "1 ms", "1024", "4 KiB", "0", "hang", "measured"] {
        assert!(texts.contains(&expected), "{expected} is not among {texts:?}");
    }
}

#[test]
fn every_format_repeats_byte_for_byte_at_its_true_size() {
    let render = |format| scaling().draw(Size::OneColumn).render(format);
    let holds = |bytes: &[u8], part: &str| bytes.windows(part.len()).any(|window| window == part.as_bytes());
    let [svg, png, pdf] = [Format::Svg, Format::Png, Format::Pdf].map(|format| {
        assert!(render(format) == render(format), "{format:?}");
        render(format)
    });
    assert!(holds(&svg, "width=\"240pt\"") && holds(&svg, "@font-face"));
    assert_eq!(png[16..20], 1000_u32.to_be_bytes(), "3.33 in at 300 dots an inch");
    assert!(holds(&pdf, "[0 0 240 ") && holds(&pdf, "/FontFile2") && !holds(&pdf, "/Subtype/Image"));
}

#[test]
fn a_size_in_inches_sets_the_height_too() {
    let figure = fitted_curve().draw("3.33x2in".parse().unwrap());
    assert!(figure.svg().contains("width=\"240pt\" height=\"144pt\""));
    assert_eq!(misplaced_label(&figure), None);
    assert!(["0x2in", "3x2cm", "3xNaN"].iter().all(|text| text.parse::<Size>().is_err()));
}

#[test]
fn a_line_passes_over_what_cannot_run_and_breaks_at_a_hang() {
    for (failure, expected) in [(Failure::CannotRun, vec![3]), (Failure::Hang, vec![])] {
        let mut chart = time_by_ranks("");
        for ranks in [4.0, 16.0, 64.0] {
            chart.add("", "", Point::new(ranks, 1e-6 * ranks));
            chart.add("", "", Point::failed(2.0 * ranks, failure));
        }
        let figure = chart.draw(Size::OneColumn);
        let corners = figure.canvas.shapes.iter().filter_map(|shape| match shape {
            Shape::Line(spots, pen) if pen.width == 1.0 => Some(spots.len()),
            _ => None,
        });
        assert_eq!(corners.collect::<Vec<_>>(), expected);
        assert!(labels(&figure).iter().any(|label| label.0.starts_with("runs without a result")));
    }
}

#[test]
fn an_axis_of_factors_has_ticks_on_both_sides_of_one() {
    for (least, greatest, above) in [(0.15, 1.7, "1.5×"), (0.008, 6.0, "5×")] {
        let mut chart = Lines::new("", Axis::log("Ranks", Unit::Count), Axis::log("Speed-up", Unit::Ratio));
        chart.add("", "", Point::new(2.0, least));
        chart.add("", "", Point::new(4.0, greatest));
        let figure = chart.draw(Size::TwoColumn);
        let texts: Vec<_> = labels(&figure).into_iter().map(|label| label.0).collect();
        assert!(["0.2×", "1×", above].iter().all(|tick| texts.contains(tick)), "{texts:?}");
    }
}

#[test]
fn users_text_stays_text() {
    let svg = crowded(1, 1, HOSTILE).draw(Size::TwoColumn).svg();
    let document = usvg::roxmltree::Document::parse(&svg).unwrap();
    assert!(document.descendants().all(|node| node.tag_name().name() != "script"));
    assert!(
        document
            .descendants()
            .any(|node| node.text().is_some_and(|text| text.contains("<script>alert('&')")))
    );
}

#[test]
fn layers_show_what_one_document_shows_and_stay_small() {
    let mut chart = Lines::new("", Axis::linear("x", Unit::Count), Axis::linear("y", Unit::Count));
    (0..1500).for_each(|x| chart.add("", "", Point::failed(x.into(), Failure::WrongData)));
    let mut figure = chart.draw(Size::OneColumn);
    figure.canvas.shapes.retain(|shape| !matches!(shape, Shape::Text { .. }));
    let painted = |documents: Vec<String>| {
        let mut pixels = resvg::tiny_skia::Pixmap::new(320, 320).unwrap();
        for document in documents {
            let tree = usvg::Tree::from_str(&document, &Default::default()).unwrap();
            resvg::render(&tree, Default::default(), &mut pixels.as_mut());
        }
        pixels.take()
    };
    let size = (figure.canvas.width, figure.canvas.height);
    let layers: Vec<_> = figure.canvas.to_svg_layers(size).collect();
    assert!(layers.len() > 4 && layers.iter().all(|layer| layer.lines().count() < 1100));
    assert!(painted(layers) == painted(vec![figure.canvas.to_svg(size, "")]));
}

#[test]
fn a_long_dashed_zigzag_stays_a_few_elements() {
    let mut chart = Lines::new("", Axis::linear("x", Unit::Count), Axis::linear("y", Unit::Count));
    for series in ["solid", "dashed", "dotted"] {
        (0..400).for_each(|x| chart.add("", series, Point::new(x.into(), (x % 2).into())));
    }
    assert!(chart.draw(Size::TwoColumn).svg().matches('<').count() < 4000);
}
