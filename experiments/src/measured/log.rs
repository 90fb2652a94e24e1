//! Finds the tables of the OSU or Intel benchmarks among whatever else a job has printed.

use collsim_sim_core::{InputError, excerpt};

use super::{
    Table, Test,
    columns::{Column, Columns},
    launcher::Launches,
    table::row_left_out,
};

pub(super) fn is_log(text: &str) -> bool {
    text.lines()
        .map(unlabelled)
        .any(|line| title(line).is_some() || line.starts_with('#') && heading(line).is_some())
}

/// A line without the time stamp that a logger or `mpirun --timestamp-output` puts before it.
fn unstamped(line: &str) -> &str {
    let has_clock = |text: &str| {
        let is_clock = |part: &[u8]| {
            part.iter()
                .zip(b"00:00:00")
                .all(|(&own, &form)| own == form || form == b'0' && own.is_ascii_digit())
        };
        text.as_bytes().windows(8).any(is_clock)
    };
    let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    if let Some((_, rest)) = bracketed
        .filter(|(stamp, _)| has_clock(stamp) || stamp.contains('.') && stamp.trim().parse::<f64>().is_ok())
    {
        return rest.trim_start_matches(':').trim();
    }
    let mut words = line.split_whitespace().take(4).take_while(|word| !word.starts_with('#'));
    let Some(clock) = words.find(|word| has_clock(word)) else { return line };
    let rest = line.split_once(clock).map_or(line, |parts| parts.1);
    let tagged = rest.split_once("<stdout>:").map(|parts| parts.1);
    tagged.unwrap_or(rest).trim_start_matches([' ', '\t', '|', ':']).trim()
}

/// A line without its time stamp, and the rank that `srun --label` or `mpirun --tag-output` puts before it.
fn unlabelled(line: &str) -> &str {
    let line = unstamped(line.trim());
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

/// The major version in the banner of the Intel MPI Benchmarks, such as 4 or 2021.
fn intel_version(line: &str) -> Option<u32> {
    let rest = line.strip_prefix('#')?.split_once("Intel")?.1.split_once("MPI Benchmark")?.1;
    rest.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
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

/// A table, and what the remarks above it say of its buffers.
struct Section {
    table: Table,
    datatype: Option<String>,
    is_on_device: bool,
}

pub(super) fn parse(text: &str, origin: &str) -> Result<Vec<Table>, InputError> {
    let mut sections: Vec<Section> = Vec::new();
    let (mut launches, mut open, mut datatype, mut is_old_intel) = (Launches::default(), None, None, false);
    for (number, line) in (1..).zip(text.lines().map(unlabelled)) {
        let start = |test, launch| Table::new(test, format!("{origin}:{number}"), launch);
        if let Some(name) = title(line) {
            let is_osu = line.contains("OSU ");
            if is_osu {
                launches.begin_program();
            }
            let mut table = start(Test::named(name), launches.running());
            if name.starts_with("Multi") {
                table.pairs = table.launch.ranks.map_or(2, |ranks| (ranks / 2).max(1));
            }
            table.counts_all_blocks = is_osu || is_old_intel;
            let is_on_device =
                ["CUDA", "ROCM", "OPENACC", "SYCL"].iter().any(|kind| line.contains(&format!("MPI-{kind}")));
            sections.push(Section { table, datatype: None, is_on_device });
            (open, datatype) = (None, None);
        } else if let Some((columns, width)) = heading(line) {
            if sections.is_empty() {
                let table = start(
                    if columns.has_times() { Test::Times } else { Test::Bandwidth },
                    launches.running(),
                );
                sections.push(Section { table, datatype: None, is_on_device: false });
            }
            begin_table(&mut sections, format!("{origin}:{number}"), &datatype);
            open = Some((columns, width));
        } else if let Some(version) = intel_version(line) {
            launches.begin_program();
            is_old_intel = version < 2019;
        } else if launches.read(line) {
            open = None;
        } else if let Some(section) = sections.last_mut() {
            if let Some(name) = line.strip_prefix("# Datatype:") {
                datatype = Some(name.trim().trim_end_matches('.').to_owned());
                begin_table(&mut sections, format!("{origin}:{number}"), &datatype);
            } else if line.starts_with('#') && line.contains("Buffer on") {
                section.is_on_device = line.contains("DEVICE") || line.contains("MANAGED");
            } else if line.starts_with('#') {
                read_remark(line, &mut section.table);
            } else if let Some((columns, width)) = open {
                let flaw = read_row(line, &columns, width, &mut section.table);
                let flaw = flaw.map_err(|error| error.at_line(origin, number))?;
                section.table.left_out.extend(flaw.map(|why| row_left_out(origin, number, &why)));
            }
        }
    }
    Ok(comparable(sections))
}

/// One title may cover several tables, such as one for each datatype.
fn begin_table(sections: &mut Vec<Section>, place: String, datatype: &Option<String>) {
    let last = sections.last_mut().expect("a table has begun");
    if last.table.rows.is_empty() {
        return last.datatype.clone_from(datatype);
    }
    let Table { test, launch, pairs, counts_all_blocks, .. } = last.table.clone();
    let table = Table { pairs, counts_all_blocks, ..Table::new(test, place, launch) };
    let is_on_device = last.is_on_device;
    sections.push(Section { table, datatype: datatype.clone(), is_on_device });
}

/// Empties the tables of buffers on a GPU, and those of all datatypes of a benchmark but one: floats, which are
/// what is simulated, or else the first.
fn comparable(mut sections: Vec<Section>) -> Vec<Table> {
    sections.retain(|section| !section.table.rows.is_empty() || !section.table.left_out.is_empty());
    let mut taken = std::collections::BTreeMap::new();
    for Section { table, datatype, .. } in sections.iter().filter(|section| !section.is_on_device) {
        let Some(datatype) = datatype else { continue };
        let kept = taken.entry(table.test.name().to_owned()).or_insert_with(|| datatype.clone());
        if datatype == "MPI_FLOAT" {
            kept.clone_from(datatype);
        }
    }
    let judged = |Section { mut table, datatype, is_on_device }| {
        let why = match (datatype, taken.get(table.test.name())) {
            _ if is_on_device => "they are of buffers on a GPU, and only host memory is simulated".to_owned(),
            (Some(own), Some(kept)) if own != *kept => {
                format!("they are of {}, and those of {} are taken", excerpt(&own), excerpt(kept))
            }
            _ => return table,
        };
        table.left_out = vec![table.passed_over(&why)];
        table.rows.clear();
        table
    };
    sections.into_iter().map(judged).collect()
}

fn read_remark(line: &str, table: &mut Table) {
    if let Some(ranks) = number_after(line, "#processes =") {
        table.launch.take_first(ranks);
        if table.test == Test::Bandwidth {
            table.pairs = (ranks / 2).max(1);
        }
    }
    table.pairs = number_after(line, "pairs:").unwrap_or(table.pairs);
}

/// Launchers and libraries print in between, so only a line that begins with a number, or has the cells of a row,
/// is meant as one. Gives the reason if it cannot be used.
fn read_row(
    line: &str,
    columns: &Columns,
    width: usize,
    table: &mut Table,
) -> Result<Option<String>, InputError> {
    let cells: Vec<_> = line.split_whitespace().collect();
    let value = |cell: &str| cell.replace(',', ".").parse::<f64>().ok();
    let number = |column: Column| Some(value(cells[column.index])? * column.unit);
    if columns.size.is_none() && !table.rows.is_empty() {
        return Ok(None);
    }
    if cells.len() != width || columns.used().any(|column| number(column).is_none()) {
        let is_meant = cells.first().is_some_and(|cell| value(cell).is_some())
            || cells.len() == width && line.starts_with(|first: char| first.is_ascii_digit())
            || cells.len() == width && cells[width - 1].contains('.') && value(cells[width - 1]).is_some();
        return Ok(is_meant.then(|| format!("`{}` is not {width} numbers", excerpt(&cells.join(" ")))));
    }
    let row = columns.row(|column| Ok(number(column)))?;
    table.rows.extend(row);
    // A message without data may take no time that shows, and has no bandwidth.
    Ok((row.is_none() && columns.size.and_then(number) != Some(0.0)).then(|| "its value is zero".to_owned()))
}
