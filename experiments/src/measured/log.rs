//! The output of a job, with tables of the OSU or Intel benchmarks among whatever else it printed.

use collsim_sim_core::InputError;

use super::{
    Launch, Table, Test,
    columns::{Column, Columns},
    launcher,
};

pub(super) fn is_log(text: &str) -> bool {
    text.lines()
        .map(unlabelled)
        .any(|line| title(line).is_some() || line.starts_with('#') && heading(line).is_some())
}

/// A line without the rank that `srun --label` or `mpirun --tag-output` puts before it.
fn unlabelled(line: &str) -> &str {
    let line = line.trim();
    let is_label = |label: &str| label.ends_with("<stdout>") || label.parse::<u32>().is_ok();
    let by_colon = line.split_once(':').filter(|parts| is_label(parts.0));
    let by_bracket = || line.strip_prefix('[')?.split_once(']').filter(|parts| is_label(parts.0));
    by_colon.or_else(by_bracket).map_or(line, |parts| parts.1.trim())
}

/// The name of the benchmark that the line announces.
fn title(line: &str) -> Option<&str> {
    let comment = line.strip_prefix('#')?.trim();
    if let Some(name) = comment.strip_prefix("Benchmarking ") {
        return Some(name);
    }
    let name = comment.strip_prefix("OSU ")?;
    let name = name.rsplit_once(" Test").map_or(name, |parts| parts.0);
    // Such as `MPI` or `MPI-CUDA`; but `MPI_Put` is the benchmark.
    let family = name.split_once(' ').filter(|parts| parts.0 == "MPI" || parts.0.starts_with("MPI-"));
    Some(family.map_or(name, |parts| parts.1))
}

/// The columns that the line names, and their number.
fn heading(line: &str) -> Option<(Columns, usize)> {
    let mut names: Vec<String> = Vec::new();
    for word in line.trim_start_matches('#').split_whitespace() {
        let continues = |name: &str| {
            let last = name.rsplit(' ').next().unwrap_or(name);
            word.starts_with('(')
                || ["Avg", "Min", "Max", "Pure", "Tail", "P50", "P90", "P95", "P99"].contains(&last)
        };
        match names.last_mut() {
            Some(name) if continues(name) => *name += &format!(" {word}"),
            _ => names.push(word.to_owned()),
        }
    }
    let starts = ["Size", "bytes", "repetitions", "Avg Latency", "Overall("];
    let is_heading = starts.iter().any(|start| names.first().is_some_and(|name| name.starts_with(start)));
    let columns = is_heading.then(|| Columns::new(&names)).filter(Columns::has_values)?;
    (!line.contains([',', ';', '='])).then_some((columns, names.len()))
}

fn number_after(line: &str, label: &str) -> Option<u32> {
    line.split_once(label)?.1.split_whitespace().next()?.parse().ok().filter(|&number| number > 0)
}

pub(super) fn parse(text: &str, origin: &str) -> Result<Vec<Table>, InputError> {
    let mut tables: Vec<Table> = Vec::new();
    let (mut launch, mut open) = (Launch::default(), None);
    for (number, line) in (1..).zip(text.lines().map(unlabelled)) {
        let start = |test, launch, pairs| Table {
            test,
            place: format!("{origin}:{number}"),
            launch,
            pairs,
            rows: Vec::new(),
        };
        if let Some(name) = title(line) {
            let pairs = if name.starts_with("Multi") {
                launch.ranks.map_or(2, |ranks| (ranks / 2).max(1))
            } else {
                1
            };
            tables.push(start(Test::named(name), std::mem::take(&mut launch), pairs));
            open = None;
        } else if let Some((columns, width)) = heading(line) {
            match tables.last() {
                None => tables.push(start(
                    if columns.has_times() { Test::Times } else { Test::Bandwidth },
                    launch.clone(),
                    1,
                )),
                // One title may cover a table for each datatype.
                Some(last) if !last.rows.is_empty() => {
                    tables.push(start(last.test.clone(), last.launch.clone(), last.pairs))
                }
                Some(_) => {}
            }
            open = Some((columns, width));
        } else if let Some(found) = launcher::parse(line) {
            (launch, open) = (found, None);
        } else if let Some(table) = tables.last_mut() {
            if line.starts_with('#') {
                read_remark(line, table);
            } else if let Some((columns, width)) = open {
                read_row(line, &columns, width, table).map_err(|error| error.at_line(origin, number))?;
            }
        }
    }
    Ok(tables)
}

fn read_remark(line: &str, table: &mut Table) {
    if let Some(ranks) = number_after(line, "#processes =") {
        table.launch.ranks = Some(ranks);
        if table.test == Test::Bandwidth {
            table.pairs = (ranks / 2).max(1);
        }
    }
    table.pairs = number_after(line, "pairs:").unwrap_or(table.pairs);
}

/// Passes over any line that does not continue the table: launchers and libraries print in between.
fn read_row(line: &str, columns: &Columns, width: usize, table: &mut Table) -> Result<(), InputError> {
    let cells: Vec<_> = line.split_whitespace().collect();
    let number =
        |column: Column| Some(cells[column.index].replace(',', ".").parse::<f64>().ok()? * column.unit);
    if cells.len() != width || columns.used().any(|column| number(column).is_none()) {
        return Ok(());
    }
    let is_over = columns.size.is_none() && !table.rows.is_empty();
    if !is_over {
        table.rows.extend(columns.row(|column| Ok(number(column)))?);
    }
    Ok(())
}
