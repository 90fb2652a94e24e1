//! Reads a table of results, even after a spreadsheet, pandas or R has saved it again.

use std::{collections::BTreeSet, path::Path};

use collsim_input::{Header, Notation, Row, Sheet, read_text};
use collsim_models::Verdict;
use collsim_sim_core::{Bytes, InputError, Time, excerpt};

use super::{CANNOT_RUN, FILE_NAME, REPEAT, Results, columns, is_formula, verdict_named};

const REQUIRED: [&str; 3] = ["ranks", REPEAT, "verdict"];

fn names(header: &Header) -> Vec<String> {
    let plain = |name: &String| {
        if name.contains('.') {
            name.clone()
        } else {
            name.to_lowercase().replace([' ', '(', '-'], "_").replace(')', "")
        }
    };
    header.names.iter().map(plain).collect()
}

fn is_time(column: &str) -> bool {
    column.ends_with("_ns") && !column.contains('.')
}

fn is_count(column: &str) -> bool {
    ["bytes", "ranks", "messages"].iter().any(|end| column.ends_with(end)) && !column.contains('.')
}

pub(super) fn results(text: &str, origin: &str) -> Result<Results, InputError> {
    let is_header = |header: &Header| {
        let names = names(header);
        REQUIRED.iter().all(|required| names.iter().any(|name| name == required))
    };
    let Some(sheet) = Sheet::with_header(text, origin, is_header)? else {
        let error = InputError::new(format!("no line names the columns {}", REQUIRED.join(", "))).at(origin);
        return Err(error.fix("give the folder or the results.csv that `collsim sweep` wrote"));
    };
    let names = names(sheet.header());
    let order = columns::in_order(&names);
    let mut seen = BTreeSet::new();
    if let Some(&twice) = order.iter().find(|&&index| !seen.insert(&names[index])) {
        let error = InputError::new(format!("there are two columns `{}`", excerpt(&names[twice])));
        return Err(error.at(origin).fix("keep one of them"));
    }
    let numbers: Vec<_> =
        (0..names.len()).filter(|&index| is_time(&names[index]) || is_count(&names[index])).collect();
    let (notation, is_saved_again) = (sheet.notation(&numbers), sheet.header().separator != Some(','));
    let cells = |row: &Row| {
        if order.iter().any(|&index| index >= row.cells.len()) {
            let cause = format!("the row has {} cells under {} columns", row.cells.len(), names.len());
            return Err(InputError::new(cause).fix("run the sweep again to restore the file"));
        }
        let read = |&index: &usize| match (names[index].as_str(), row.cell(index)) {
            ("verdict", name) => verdict(name),
            (column, cell) if is_time(column) || is_count(column) => {
                number(cell, column, notation).map_err(|error| error.at(column))
            }
            (_, cell) => Ok(other(cell, is_saved_again.then_some(notation))),
        };
        let cell = |name: &str| names.iter().position(|column| column == name).map(|index| row.cell(index));
        let has_completed = cell("verdict").and_then(verdict_named) == Some(Verdict::Completed);
        if has_completed && cell("time_max_ns").is_some_and(|time| ["", "NA", "NaN"].contains(&time)) {
            return Err(
                InputError::new("the run completed, but has no time").fix("restore the row, or delete it")
            );
        }
        order.iter().map(read).collect()
    };
    let rows =
        sheet.rows().map(|row| row.and_then(|row| cells(&row).map_err(|error| sheet.place(&row, error))));
    let rows: Vec<_> = rows.collect::<Result<_, _>>()?;
    if rows.is_empty() {
        return Err(InputError::new("the table has no rows")
            .at(origin)
            .fix("run the sweep to its end first"));
    }
    Ok(Results::new(order.iter().map(|&index| names[index].clone()).collect(), rows))
}

fn verdict(name: &str) -> Result<String, InputError> {
    let known = Verdict::ALL.iter().map(|verdict| verdict.name()).chain([CANNOT_RUN]);
    verdict_named(name)
        .map(|verdict| verdict.to_string())
        .or_else(|| name.eq_ignore_ascii_case(CANNOT_RUN).then(|| CANNOT_RUN.to_owned()))
        .ok_or_else(|| InputError::unknown("verdict", name, known))
}

fn number(cell: &str, column: &str, notation: Notation) -> Result<String, InputError> {
    // R and pandas write the time of a run that hung like this.
    if cell.is_empty() || is_time(column) && ["NA", "NaN"].contains(&cell) {
        return Ok(String::new());
    }
    let text = if is_time(column) { notation.plain(cell) } else { notation.whole(cell) }?;
    let with_unit = || match column {
        _ if is_time(column) => text.parse().ok().map(Time::as_ns_f64),
        _ => text.parse().ok().filter(|_| column.ends_with("bytes")).map(|size: Bytes| size.0 as f64),
    };
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(text.into_owned()),
        _ => with_unit().map(|number| number.to_string()).ok_or_else(|| {
            InputError::new(format!("`{}` is no number of zero or more", excerpt(cell)))
                .fix("write it like 1024.5")
        }),
    }
}

/// Text, or a number that a spreadsheet has put into its `notation`.
fn other(cell: &str, notation: Option<Notation>) -> String {
    let number =
        notation.and_then(|notation| notation.plain(cell).ok()).filter(|text| text.parse::<f64>().is_ok());
    number.as_deref().or(cell.strip_prefix('\'').filter(|rest| is_formula(rest))).unwrap_or(cell).to_owned()
}

impl Results {
    /// The table in a sweep's folder, or in a CSV file, also as a spreadsheet has saved it again.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let file = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
        results(&read_text(&file)?, &file.display().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(algorithm: &str) -> Results {
        let texts = |cells: &[&str]| cells.iter().map(|&cell| cell.to_owned()).collect::<Vec<_>>();
        Results::new(
            texts(&["algorithm", "ranks", "size_bytes", "faults.factor", "repeat", "verdict", "time_max_ns"]),
            vec![
                texts(&[algorithm, "4", "4096", "2.5", "0", "completed", "1500.5"]),
                texts(&[algorithm, "1024", "4096", "2.5", "0", "hang", ""]),
            ],
        )
    }

    #[test]
    fn user_text_is_never_a_formula_and_reads_back_whole() {
        for name in ["=cmd(\"a,b\").lua", "#1.lua"] {
            assert!(table(name).to_csv().contains(&format!("'{}", &name[..2])));
            assert_eq!(results(&table(name).to_csv(), "f").unwrap(), table(name));
        }
    }

    #[test]
    fn a_table_that_was_saved_again_reads_the_same() {
        for saved in [
            "Ranks, repeat and verdict of May\nAlgorithm;Ranks;Size (bytes);faults.factor;Repeat;Verdict;time_max_ns\n;;;;\n\
             ring ; 4;4.096;2,5;0;Completed;1.500,5\nring;1.024;4 KiB;2,5;0;hang;\n",
            "\"\",verdict,time_max_ns,faults.factor,size_bytes,repeat,ranks,algorithm\n\
             1,completed,1.5005us,2.5,4096,0,4,ring\n2,hang,NA,2.5,4K,0,\"1,024\",ring\n",
        ] {
            assert_eq!(results(saved, "f").unwrap(), table("ring"), "{saved}");
        }
    }

    #[test]
    fn a_column_of_ones_own_is_a_setting_before_the_results() {
        let read = results("site,ranks,repeat,verdict,note\na,4,0,hang,b\n", "f").unwrap();
        assert_eq!(read.settings(), ["ranks", "site"]);
    }

    #[test]
    fn damage_is_refused() {
        for (text, expected) in [
            ("ranks,repeat,verdict\n4,0,completed\n4,1,hnag\n", "f:3: unknown verdict"),
            ("ranks,repeat,verdict,time_max_ns\n4,0,completed\n", "f:2: the row has 3 cells"),
            ("ranks,repeat,verdict\n-4,0,hang\n", "f:2: ranks: `-4`"),
            ("ranks,repeat,verdict,time_max_ns\n4,0,completed,\n", "f:2: the run completed, but has no time"),
            ("ranks,Ranks,repeat,verdict\n4,8,0,hang\n", "f:1: `ranks` is given twice"),
            ("ranks,a b,a_b,repeat,verdict\n4,8,8,0,hang\n", "f: there are two columns"),
        ] {
            assert!(results(text, "f").unwrap_err().to_string().starts_with(expected), "{text}");
        }
    }
}
