//! Prints how a comparison depends on the library.

use collsim_experiments::compare::{Dependence, LibraryComparison, Measurement, Ranking, UnderLibrary};

use super::{
    Table,
    comparison::{comparison, place, time},
    fact, facts, failure, grouped,
    words::{self, brief, distinct, times},
};
use crate::output::BOLD;

/// An algorithm within this factor of the fastest under every library serves for all.
const CLOSE: f64 = 1.05;

pub(crate) fn library_comparison(result: &LibraryComparison, every_point: bool) -> String {
    let LibraryComparison { collective, libraries, points, .. } = result;
    let rankings = &libraries[0].comparison.points;
    let mut text = String::new();
    for under in libraries.iter().filter(|_| every_point) {
        text += &format!("{}\n", comparison(&under.comparison, true));
    }
    let machine = words::machine_of(rankings);
    let own = libraries[0].library.name();
    let machine: Vec<_> = machine.split(", ").filter(|part| *part != own).collect();
    let (what, table) = match &rankings[..] {
        [point] => (format!(" {}", place(point)), by_library(libraries)),
        _ => (" by each library's own choice".to_owned(), by_point(libraries, points)),
    };
    text += &format!(
        "{BOLD}{collective}{what}{BOLD:#}: {}\n\n{table}\n{}",
        machine.join(", "),
        findings(points, rankings)
    );
    let is_open = |under: &&UnderLibrary| !under.comparison.points.iter().all(Ranking::is_settled);
    let open: Vec<_> = libraries.iter().filter(is_open).map(|under| under.library.name()).collect();
    if !open.is_empty() {
        let place = if rankings.len() > 1 { " at some points" } else { "" };
        let line = format!("under {} the fastest is not certain{place}; --all says why", open.join(" and "));
        text += &fact("confidence", &line);
    }
    let comparisons = || libraries.iter().map(|under| &under.comparison);
    text += &fact(
        "checked",
        &words::checked(comparisons().flat_map(|each| &each.points).flat_map(|point| &point.algorithms)),
    );
    text += &facts("assumed", distinct(comparisons().flat_map(|each| &each.assumptions)));
    text + &failure::warnings(comparisons().flat_map(|each| &each.warnings))
}

fn by_library(libraries: &[UnderLibrary]) -> Table {
    let mut table =
        Table::new(["library", "native", "fastest", "native takes", "fastest takes", "native loses"])
            .left_aligned(3);
    for under in libraries {
        let point = &under.comparison.points[0];
        let name = |run: Option<&Measurement>| run.map_or("none".into(), |run| brief(&run.ran));
        table.row([
            under.library.to_string(),
            name(point.native()),
            name(point.winner()),
            point.native().map(time).unwrap_or_default(),
            point.winner().map(time).unwrap_or_default(),
            point.native_slowdown.map(times).unwrap_or_default(),
        ]);
    }
    table
}

fn by_point(libraries: &[UnderLibrary], points: &[Dependence]) -> Table {
    let names = libraries.iter().map(|under| under.library.name());
    let header = ["ranks", "size", "safest", "it loses"].into_iter().chain(names).chain(["apart"]);
    let mut table = Table::new(header).left_aligned(3);
    for (index, point) in points.iter().enumerate() {
        let at =
            |under: &'_ UnderLibrary| under.comparison.points[index].native().map_or("not run".into(), time);
        let mut row = vec![
            grouped(point.ranks.into()),
            libraries[0].comparison.points[index].size().to_string(),
            point.safest.as_ref().map_or("none".into(), brief),
            point.safest_slowdown.map(times).unwrap_or_default(),
        ];
        row.extend(libraries.iter().map(at).chain(point.native_spread.map(times)));
        table.row(row);
    }
    table
}

fn findings(points: &[Dependence], rankings: &[Ranking]) -> String {
    let worst = |of: fn(&Dependence) -> Option<f64>| {
        let factors = points.iter().zip(rankings).filter_map(|(point, ranking)| Some((of(point)?, ranking)));
        factors.max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let mut text = String::new();
    if let Some((spread, ranking)) = worst(|point| point.native_spread) {
        text += &fact(
            "native",
            &match points {
                [_] => format!("the libraries' own choices lie {} apart", times(spread)),
                _ => format!(
                    "the libraries' own choices lie up to {} apart, for a call {}",
                    times(spread),
                    place(ranking)
                ),
            },
        );
    }
    if let Some((loss, ranking)) = worst(|point| point.safest_slowdown) {
        let close =
            points.iter().filter(|point| point.safest_slowdown.is_some_and(|loss| loss <= CLOSE)).count();
        text += &fact(
            "safest",
            &match points {
                [Dependence { safest: Some(safest), .. }] => {
                    format!(
                        "{safest} takes at most {} as long as the fastest under each library",
                        times(loss)
                    )
                }
                _ => format!(
                    "one algorithm is within 5% of the fastest under every library at {close} of {} points; at worst it \
                 loses {}, for a call {}",
                    points.len(),
                    times(loss),
                    place(ranking)
                ),
            },
        );
    }
    text
}
