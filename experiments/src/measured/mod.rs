//! Reads benchmark output as it comes from a job: OSU, Intel MPI Benchmarks, or a spreadsheet.
//!
//! [`read`] finds the tables of a file. A [`Curve`] is the median of those that measure one pair of ranks.

mod columns;
mod curve;
mod launcher;
mod log;
mod sheet;
mod table;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, path::Path};

use collsim_input::{UniqueKeys, read_text};
use collsim_sim_core::InputError;
pub use curve::Curve;
pub(crate) use table::{Launch, Row, Test};
pub use table::{Table, left_out};

/// The tables of a file, of which there is at least one.
pub fn read(path: &Path) -> Result<Vec<Table>, InputError> {
    parse(&read_text(path)?, &path.display().to_string())
}

/// The tables in the text of a file. `origin` names it in errors.
pub fn parse(text: &str, origin: &str) -> Result<Vec<Table>, InputError> {
    if let Err(error) = serde_json::from_str::<UniqueKeys>(text)
        && error.is_data()
    {
        return Err(InputError::new(error.to_string()).at(origin));
    }
    let text = &unwrapped(text);
    let mut tables = if log::is_log(text) { log::parse(text, origin)? } else { sheet::parse(text, origin)? };
    let remarks = left_out(&tables);
    tables.retain(|table| !table.rows.is_empty());
    tables.iter_mut().for_each(|table| table.left_out.clear());
    if tables.is_empty() {
        let first = remarks.first().map_or(String::new(), |remark| format!(" ({remark})"));
        let error = InputError::new(format!("there is no table of measurements in it{first}")).at(origin);
        return Err(
            error.fix("give the output of an OSU or Intel MPI benchmark, or a CSV of bytes and microseconds")
        );
    }
    tables[0].left_out = remarks;
    Ok(tables)
}

/// A job's output as a CSV file with the columns of a sweep's results, or `None` if `text` is no such output.
/// What the output does not say is left empty.
pub fn log_as_csv(text: &str, origin: &str) -> Result<Option<String>, InputError> {
    const COLUMNS: [&str; 6] =
        ["collective", "ranks", "ranks_per_node", "size_bytes", "time_mean_s", "time_max_s"];
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    if !log::is_log(&unwrapped(text)) {
        return Ok(None);
    }
    let mut rows = Vec::new();
    for table in parse(text, origin)? {
        let Table { test, launch, rows: sizes, .. } = &table;
        let parts = launch.ranks.filter(|_| table.gives_whole_vector()).map_or(1, u64::from);
        let name = cell((*test != Test::Times).then(|| test.name()));
        rows.extend(sizes.iter().map(|row| {
            let settings = [
                name.clone(),
                cell(launch.ranks),
                cell(launch.ranks_per_node.map(|all| launch.taking_part(all))),
                (row.bytes.0 / parts).to_string(),
            ];
            settings.into_iter().chain([cell(row.mean), cell(row.max)]).collect()
        }));
    }
    Ok(Some(crate::results::to_csv(&COLUMNS.map(String::from), &rows)))
}

fn unwrapped(text: &str) -> Cow<'_, str> {
    serde_json::from_str(text).map_or(text.into(), |json| lines_of(&json).into())
}

/// The log in a JSON document, as job operators store it: its strings, one to a line.
fn lines_of(json: &serde_json::Value) -> String {
    match json {
        serde_json::Value::String(line) => format!("{line}\n"),
        serde_json::Value::Array(items) => items.iter().map(lines_of).collect(),
        serde_json::Value::Object(fields) => fields.values().map(lines_of).collect(),
        _ => String::new(),
    }
}

/// What the tables measure, as a list for a message.
pub(crate) fn contents(tables: &[Table]) -> String {
    let names: std::collections::BTreeSet<_> = tables.iter().map(|table| table.test.name()).collect();
    names.into_iter().take(12).collect::<Vec<_>>().join(", ")
}

/// Of values of which there is at least one.
pub(crate) fn median(values: Vec<f64>) -> f64 {
    crate::results::median(&values).expect("there is a value").value
}
