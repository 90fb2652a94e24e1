//! Reads recorded interruptions: rows of a start and a length, in their own units, those of a header, or nanoseconds.

use std::path::Path;

use collsim_input::{Header, Row, Sheet, in_unit, read_text, without_remarks};
use collsim_sim_core::{InputError, Time};

use crate::cycle::Cycle;

const FORM: &str = "write each detour as its start and its length, in ns or with units, in time order";
const LATEST: Time = Time::from_ms(86_400_000);

pub(super) fn read(path: &Path) -> Result<Cycle, InputError> {
    let detours = detours(&read_text(path)?, &path.display().to_string())?;
    let period = detours.last().map_or(Time::ZERO, |&(start, length)| start + length);
    if detours.iter().map(|detour| detour.1).sum::<Time>() == period {
        let error = InputError::new("the trace leaves a rank no time, or is empty");
        return Err(error.at(path.display()).fix(FORM));
    }
    Ok(Cycle::new(period, detours))
}

/// Those of the start and the length, if the header tells. Of two columns, one name does.
fn columns(header: &Header) -> Option<[usize; 2]> {
    let find = |words: &[&str]| {
        header.names.iter().position(|name| words.iter().any(|word| name.to_lowercase().contains(word)))
    };
    let has_unit = |column| header.unit::<Time>(column).is_some();
    let is_pair = header.names.iter().filter(|name| !name.is_empty()).count() == 2;
    match (find(&["start", "begin"]), find(&["length", "duration"])) {
        (Some(start), Some(length)) if start != length => Some([start, length]),
        (Some(1), None) | (None, Some(0)) if is_pair => Some([1, 0]),
        _ => (is_pair && (has_unit(0) || has_unit(1))).then_some([0, 1]),
    }
}

fn detours(text: &str, origin: &str) -> Result<Vec<(Time, Time)>, InputError> {
    let text = without_remarks(text);
    let unbracketed = |line| {
        [str::strip_prefix(line, '[').map_or(line, |pair| pair.trim_end_matches([']', ',', ' '])), "\n"]
    };
    let text: String = text.lines().map(|line| line.trim_start_matches(' ')).flat_map(unbracketed).collect();
    let sheet = Sheet::with_header(&text, origin, |header| columns(header).is_some())?;
    let sheet = sheet.map_or_else(|| Sheet::without_header(&text, origin), Ok)?;
    let (header, columns) = (sheet.header(), columns(sheet.header()).unwrap_or([0, 1]));
    let [start_unit, length_unit] =
        columns.map(|column| header.unit_or::<Time>(column, "ns").map_err(|e| e.at(origin)));
    let (units, notation) = ([start_unit?, length_unit?], sheet.notation(&columns));
    let detour = |row: &Row, earliest: Time| {
        let is_long = header.names.is_empty() && row.cells.iter().skip(2).any(|cell| !cell.is_empty());
        if is_long || columns.iter().any(|&column| row.cell(column).is_empty()) {
            return Err(InputError::new("the line does not have two values").fix(FORM));
        }
        let time = |which: usize| in_unit::<Time>(&notation.plain(row.cell(columns[which]))?, units[which]);
        let (start, length) = (time(0)?, time(1)?);
        if start < earliest || start + length > LATEST {
            return Err(
                InputError::new("the detour starts before the last has ended, or ends after a day").fix(FORM)
            );
        }
        Ok((start, length))
    };
    let mut detours: Vec<(Time, Time)> = Vec::new();
    for row in sheet.rows() {
        let (row, earliest) = (row?, detours.last().map_or(Time::ZERO, |&(start, length)| start + length));
        detours.push(detour(&row, earliest).map_err(|error| sheet.place(&row, error))?);
    }
    Ok(detours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_reads_the_same_in_any_layout() {
        let expected = [(10_500, 250), (1_200_000, 1500)]
            .map(|(start, length)| (Time::from_ns(start), Time::from_ns(length)));
        for text in [
            "10500 250\n1200000 1500 # the worst\n",
            "[10500, 250],\n[1200000, 1500]\n",
            "Node 7\n10,5us 250 ns\n1.2 ms 1,5 µs\n",
            "# start_us length_us\n10.5 0.25\n1200 1.5\n",
            "core;Duration (ns);Start (µs)\n0;250;10,5\n0;1.500;1.200\n",
            "t [microseconds],detour\n10.5,250\n\"1,200\",1500\n",
        ] {
            assert_eq!(detours(text, "f"), Ok(expected.into()), "{text}");
        }
    }

    #[test]
    fn no_damaged_row_passes_for_a_title() {
        for (text, expected) in [
            ("start,length\nn/a,2\n9,1\n", "f:2: "),
            ("#DIV/0!,2\n9,1\n", "f:1: "),
            ("1,2,3\n", "f:1: the line does not have two"),
            ("start (cycles),length (cycles)\n1,2\n", "f: the column `start(cycles)` is in no known unit"),
        ] {
            assert!(detours(text, "f").unwrap_err().to_string().starts_with(expected), "{text}");
        }
    }
}
