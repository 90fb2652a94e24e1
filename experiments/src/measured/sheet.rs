//! Reads measurements as a spreadsheet or a script saves them: in two columns, or in more under headings.

use std::collections::BTreeMap;

use collsim_input::{Header, Notation, Row, Sheet};
use collsim_models::Collective;
use collsim_sim_core::{Bytes, InputError, Rate, Time, excerpt};

use super::{
    Launch, Table, Test,
    columns::{Column, Columns, Quantity},
    table::row_left_out,
};
use crate::scenario::Value;

/// In bytes, seconds or bytes a second. A unit in the cell goes before that of the column.
fn value(cell: &str, column: Column, notation: Notation) -> Result<f64, InputError> {
    let is_count = column.quantity == Quantity::Size && column.unit == 1.0;
    let text = if is_count { notation.whole(cell) } else { notation.plain(cell) }?;
    let with_unit = || match column.quantity {
        Quantity::Size => text.parse().ok().map(|size: Bytes| size.0 as f64),
        Quantity::Time => text.parse().ok().map(Time::as_secs_f64),
        Quantity::Rate => text.parse().ok().map(|rate: Rate| rate.bytes_per_sec() as f64),
    };
    text.parse().ok().map(|number: f64| number * column.unit).or_else(with_unit).ok_or_else(|| {
        InputError::new(format!("`{}` in column {} is no number", excerpt(cell), column.index + 1))
            .fix("give benchmark output or a table of numbers")
    })
}

/// The columns that say what a row belongs to.
struct Labels(Vec<String>);

impl Labels {
    fn new(header: &Header) -> Self {
        Self(header.names.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect())
    }

    fn get<'a>(&self, cells: &'a [String], names: &[&str]) -> Option<&'a str> {
        let index = self.0.iter().position(|heading| names.contains(&heading.as_str()))?;
        cells.get(index).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    fn count(&self, cells: &[String], names: &[&str]) -> Result<Option<u32>, InputError> {
        let parse = |cell: &str| {
            let count = u32::parse(&Notation::default().whole(cell)?).ok().filter(|&count| count > 0);
            count.ok_or_else(|| InputError::new(format!("`{}` is no number of {}", excerpt(cell), names[0])))
        };
        self.get(cells, names).map(parse).transpose()
    }

    fn launch(&self, cells: &[String]) -> Result<Launch, InputError> {
        let ranks = self.count(
            cells,
            &["ranks", "active_ranks", "processes", "procs", "np", "comm_size", "world_size"],
        )?;
        let spread = ranks
            .zip(self.count(cells, &["nodes", "job_nodes"])?)
            .map(|(ranks, nodes)| ranks.div_ceil(nodes));
        Ok(Launch {
            ranks,
            ranks_per_node: self.count(cells, &["ranks_per_node", "ppn"])?.or(spread),
            algorithm: self.get(cells, &["algorithm"]).map(str::to_owned),
            mapping: self.get(cells, &["allocation", "mapping", "map_by"]).map(str::to_owned),
            ..Launch::default()
        })
    }
}

/// What the columns mean. Of two, the first is the size unless it counts ranks or nodes.
fn columns_of(header: &Header) -> Columns {
    let columns = Columns::new(&header.names);
    let is_job = |name: &str| {
        ["p", "np"].contains(&name) || ["rank", "proc", "task", "node"].iter().any(|word| name.contains(word))
    };
    match &header.names[..] {
        [] => Columns::BARE,
        [first, second] if columns.size.is_none() && !is_job(&first.to_lowercase()) => {
            Columns::new(&["bytes", second])
        }
        _ => columns,
    }
}

fn find<'a>(text: &'a str, origin: &'a str) -> Result<Sheet<'a>, InputError> {
    let is_header = |header: &Header| header.names.len() > 1 && columns_of(header).has_values();
    if let Some(sheet) = Sheet::with_header(text, origin, is_header)? {
        return Ok(sheet);
    }
    let sheet = Sheet::without_header(text, origin)?;
    for row in sheet.rows().flatten() {
        let width = row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if width > 2 {
            let error = InputError::new(format!("no heading says what the {width} columns are"));
            return Err(sheet
                .place(&row, error)
                .fix("keep two columns, or put headings such as bytes and time_us above them"));
        }
    }
    Ok(sheet)
}

pub(super) fn parse(text: &str, origin: &str) -> Result<Vec<Table>, InputError> {
    let sheet = find(text, origin)?;
    let (columns, labels) = (columns_of(sheet.header()), Labels::new(sheet.header()));
    let notation = sheet.notation(&columns.used().map(|column| column.index).collect::<Vec<_>>());
    let unnamed = match columns {
        _ if labels.0.is_empty() => Test::Numbers,
        Columns { size: None, .. } => Test::Collective(Collective::Barrier),
        _ if columns.has_times() => Test::Times,
        _ => Test::Bandwidth,
    };
    let (mut tables, mut machine, mut left_out) = (BTreeMap::new(), None, Vec::new());
    if let Some((taken, rival)) = columns.mean.or(columns.rate).zip(columns.rival) {
        let [taken, rival] = [taken.index, rival].map(|index| excerpt(&sheet.header().names[index]));
        left_out.push(format!("{origin}: the column `{rival}` is left out, and `{taken}` is taken"));
    }
    let mut add = |line: &Row| {
        let cells = &line.cells;
        let own = labels.get(cells, &["machine"]);
        if machine.get_or_insert_with(|| own.map(str::to_owned)).as_deref() != own {
            return Err(InputError::new("a second machine begins here").fix("give each a file of its own"));
        }
        let cell = |column: Column| match line.cell(column.index) {
            "" if column.quantity != Quantity::Size => Ok(None),
            cell => value(cell, column, notation).map(Some),
        };
        let Some(mut row) = columns.row(cell)? else {
            // No bytes have no bandwidth.
            if columns.has_times() || columns.size.is_none_or(|size| line.cell(size.index) != "0") {
                left_out.push(row_left_out(origin, line.line, "its value is empty or zero"));
            }
            return Ok(());
        };
        if row.max.is_none()
            && labels.get(cells, &["statistic"]).is_some_and(|name| name.to_lowercase().contains("max"))
        {
            row.max = row.mean.take();
        }
        let (name, launch) = (labels.get(cells, &["collective", "benchmark"]), labels.launch(cells)?);
        let test = || name.map_or(unnamed.clone(), Test::named);
        let start = || Table::new(test(), format!("{origin}:{}", line.line), launch.clone());
        tables.entry((name.map(str::to_owned), launch.clone())).or_insert_with(start).rows.push(row);
        Ok(())
    };
    for line in sheet.rows() {
        let line = line?;
        add(&line).map_err(|error| sheet.place(&line, error))?;
    }
    let unused = Table { left_out, ..Table::new(unnamed, origin.to_owned(), Launch::default()) };
    Ok(tables.into_values().chain([unused]).collect())
}
