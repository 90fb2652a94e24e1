//! A table as a spreadsheet or a script saves it: two columns, or more under headings.

use std::collections::BTreeMap;

use collsim_models::Collective;
use collsim_sim_core::{Bytes, InputError};

use super::{Launch, Table, Test, columns::Columns};

/// The cells of a line, with its number.
type Line = (usize, Vec<String>);

fn split(text: &str) -> Vec<Line> {
    let lines = || {
        (1..).zip(text.lines()).filter(|(_, line)| {
            !line.trim().is_empty() && !line.starts_with("sep=") && !line.starts_with("```")
        })
    };
    let sample = lines()
        .find(|(_, line)| line.trim_start_matches(['"', ' ']).starts_with(|c: char| c.is_ascii_digit()));
    let sample = sample.or(lines().last()).map_or("", |line| line.1).trim();
    let is_spaced =
        |line: &str| line.split_whitespace().next().is_some_and(|first| first.parse::<u64>().is_ok());
    let delimiter = [b';', b'\t', b','].into_iter().find(|&mark| sample.contains(char::from(mark)));
    let delimiter = delimiter.filter(|&mark| mark != b',' || !is_spaced(sample) || sample.contains(" ,"));
    let cells = |line: &str| match delimiter {
        Some(mark) => {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(mark).has_headers(false).buffer_capacity(line.len() + 1);
            let record = reader.from_reader(line.as_bytes()).into_records().next().and_then(Result::ok);
            record.unwrap_or_default().iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect()
        }
        None => line.replace(" (", "(").split_whitespace().map(str::to_owned).collect::<Vec<_>>(),
    };
    let lines = lines().map(|(number, line)| (number, cells(line)));
    lines.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty())).collect()
}

/// Whether the values are written like `1.234,5`. A lone `1,234` is that unless other cells have a point.
fn has_decimal_comma<'a>(values: impl Iterator<Item = &'a str> + Clone) -> bool {
    let any_point = values.clone().any(|cell| cell.contains('.'));
    let mut tails = values.filter_map(|cell| Some(cell.rsplit_once(',')?.1));
    tails.any(|tail| !tail.contains('.') && (tail.len() != 3 || !any_point))
}

fn value(cell: &str, decimal_comma: bool) -> Option<f64> {
    let digits = cell.replace([' ', '\u{a0}', '\u{202f}', '\'', if decimal_comma { '.' } else { ',' }], "");
    digits.replace(',', ".").parse().ok()
}

fn size(cell: &str, decimal_comma: bool) -> Option<f64> {
    let mut groups = cell.split(['.', ',']);
    let is_grouped = groups.next().is_some_and(|first| first != "0") && groups.all(|group| group.len() == 3);
    let whole = is_grouped.then(|| value(&cell.replace(['.', ','], ""), false)).flatten();
    whole.or_else(|| value(cell, decimal_comma)).or_else(|| Some(cell.parse::<Bytes>().ok()?.0 as f64))
}

/// The columns that say what a row belongs to.
struct Labels(Vec<String>);

impl Labels {
    fn get<'a>(&self, cells: &'a [String], names: &[&str]) -> Option<&'a str> {
        let index = self.0.iter().position(|heading| names.contains(&heading.as_str()))?;
        cells.get(index).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    fn count(&self, cells: &[String], names: &[&str]) -> Result<Option<u32>, InputError> {
        let parse = |cell: &str| {
            let count = cell.parse().ok().filter(|&count| count > 0);
            count.ok_or_else(|| InputError::new(format!("`{cell}` is no number of {}", names[0])))
        };
        self.get(cells, names).map(parse).transpose()
    }

    fn launch(&self, cells: &[String]) -> Result<Launch, InputError> {
        let ranks = self.count(cells, &["ranks", "active_ranks", "processes", "procs", "np"])?;
        let spread = ranks
            .zip(self.count(cells, &["nodes", "job_nodes"])?)
            .map(|(ranks, nodes)| ranks.div_ceil(nodes));
        Ok(Launch {
            ranks,
            ranks_per_node: self.count(cells, &["ranks_per_node", "ppn"])?.or(spread),
            algorithm: self.get(cells, &["algorithm"]).map(str::to_owned),
            mapping: self.get(cells, &["allocation", "mapping", "map_by"]).map(str::to_owned),
        })
    }
}

/// The columns, their headings if there are any, and the lines below them.
fn layout<'a>(lines: &'a [Line], origin: &str) -> Result<(Columns, &'a [String], &'a [Line]), InputError> {
    let is_data = |line: &Line| line.1.len() > 1 && line.1.iter().any(|cell| value(cell, false).is_some());
    let (above, data) = lines.split_at(lines.iter().position(is_data).unwrap_or(lines.len()));
    let headings = above.last().map_or(&[][..], |line| &line.1);
    let columns = Columns::new(headings);
    let width = data.first().map_or(2, |line| line.1.iter().filter(|cell| !cell.is_empty()).count());
    match data.first() {
        _ if columns.has_values() && (columns.size.is_some() || width > 2) => Ok((columns, headings, data)),
        Some((number, _)) if width != 2 => {
            let error = InputError::new(format!("no heading says what the {width} columns are"))
                .at_line(origin, *number);
            Err(error.fix("keep two columns, or put headings such as bytes and time_us above them"))
        }
        _ if headings.len() == 2 && columns.has_values() => {
            let first = if headings[0].to_lowercase().contains(['p', 'r']) { &headings[0] } else { "bytes" };
            Ok((Columns::new(&[first, &headings[1]]), headings, data))
        }
        _ => Ok((Columns::BARE, &[], data)),
    }
}

pub(super) fn parse(text: &str, origin: &str) -> Result<Vec<Table>, InputError> {
    let lines = split(text);
    let (columns, headings, data) = layout(&lines, origin)?;
    let labels = Labels(headings.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect());
    let values = [columns.mean, columns.max, columns.rate.filter(|_| !columns.has_times())];
    let values: Vec<_> = values.iter().flatten().map(|column| column.index).collect();
    let comma = has_decimal_comma(
        data.iter().flat_map(|line| values.iter().filter_map(|&index| Some(line.1.get(index)?.as_str()))),
    );
    let unnamed = match columns {
        _ if headings.is_empty() => Test::Numbers,
        Columns { size: None, .. } => Test::Collective(Collective::Barrier),
        _ if columns.has_times() => Test::Times,
        _ => Test::Bandwidth,
    };
    let (mut tables, mut machine) = (BTreeMap::new(), None);
    for (number, cells) in data.iter().filter(|line| line.1 != headings && !line.1[0].starts_with('#')) {
        let at_line = |error: InputError| error.at_line(origin, *number);
        let is_size = |index| columns.size.is_some_and(|column| column.index == index);
        let cell = |index: usize| cells.get(index).map_or("", String::as_str);
        let parse = |index| if is_size(index) { size(cell(index), comma) } else { value(cell(index), comma) };
        let mut used = values.iter().copied().chain(columns.size.map(|column| column.index));
        if let Some(bad) =
            used.find(|&index| parse(index).is_none() && (is_size(index) || !cell(index).is_empty()))
        {
            let error = InputError::new(format!("`{}` in column {} is no number", cell(bad), bad + 1));
            return Err(at_line(
                error.fix("give benchmark output or a table of numbers, with any unit in the heading"),
            ));
        }
        let own = labels.get(cells, &["machine"]);
        if *machine.get_or_insert(own) != own {
            return Err(at_line(
                InputError::new("a second machine begins here").fix("give each a file of its own"),
            ));
        }
        let Some(mut row) = columns.row(parse).map_err(at_line)? else { continue };
        if labels.get(cells, &["statistic"]).is_some_and(|name| name.contains("max")) {
            row.max = row.mean.take();
        }
        let name = labels.get(cells, &["collective", "benchmark"]);
        let launch = labels.launch(cells).map_err(at_line)?;
        let start = || {
            let test = name.map_or(unnamed.clone(), Test::named);
            Table {
                test,
                place: format!("{origin}:{number}"),
                launch: launch.clone(),
                pairs: 1,
                rows: Vec::new(),
            }
        };
        tables.entry((name, launch.clone())).or_insert_with(start).rows.push(row);
    }
    Ok(tables.into_values().collect())
}
