//! Sizes as users list them: in a row, in a column, or in a table with a column of ranks.

use collsim_input::{Header, Row, Sheet, cells, check_item, in_unit, without_remarks};
use collsim_sim_core::{Bytes, InputError, excerpt};

use super::pairs;

/// Sizes between commas, semicolons or blanks. A unit may stand apart from its number.
pub(super) fn row(line: &str, unit: &str) -> Result<Vec<Bytes>, InputError> {
    let size = |cell: &String| check_item(cell).and_then(|()| in_unit(cell, unit));
    cells(line).iter().map(size).collect()
}

/// The sizes in a file. Comments and a title are passed over; a header may name the column and its unit. A
/// table may list the pairs among `pairs_of` ranks.
pub(super) fn read(text: &str, origin: &str, pairs_of: Option<u32>) -> Result<Vec<Bytes>, InputError> {
    let text = without_remarks(text);
    let is_table = |header: &Header| {
        size_columns(header).len() == 1 && (header.separator.is_some() || rank_column(header).is_some())
            || pairs_of.and(pairs::columns(header)).is_some()
    };
    let sizes = match Sheet::with_header(&text, origin, is_table)? {
        Some(sheet) => read_column(&sheet, origin, pairs_of)?,
        None => read_rows(&text, origin)?,
    };
    if sizes.is_empty() {
        return Err(InputError::new("the file holds no size").at(origin).fix("give one for each rank"));
    }
    Ok(sizes)
}

fn size_columns(header: &Header) -> Vec<usize> {
    let holds_sizes = |&column: &usize| {
        let name = header.names[column].to_lowercase();
        ["count", "size", "block"].iter().any(|word| name.contains(word))
            || header.unit::<Bytes>(column).is_some()
    };
    (0..header.names.len()).filter(holds_sizes).collect()
}

fn rank_column(header: &Header) -> Option<usize> {
    let sizes = size_columns(header);
    let is_rank = |column: &usize| header.names[*column].to_lowercase().starts_with("rank");
    (0..header.names.len()).find(|column| is_rank(column) && !sizes.contains(column))
}

fn out_of_order(rank: usize) -> InputError {
    InputError::new(format!("expected rank {rank} and its size")).fix("list the ranks in order, from 0")
}

fn read_column(sheet: &Sheet, origin: &str, pairs_of: Option<u32>) -> Result<Vec<Bytes>, InputError> {
    let [column] = size_columns(sheet.header())[..] else {
        let error = InputError::new("the table of pairs has not exactly one column of sizes").at(origin);
        return Err(error.fix("head its columns src,dst,bytes"));
    };
    let unit = sheet.header().unit_or::<Bytes>(column, "B").map_err(|error| error.at(origin))?;
    let notation = sheet.notation(&[column]);
    let in_bytes = in_unit("1", unit) == Ok(Bytes(1));
    let size = |row: &Row| match row.cell(column) {
        "" => Err(InputError::new("the row has no size").fix("give each rank a size, even if that is 0")),
        cell => in_unit(&if in_bytes { notation.whole(cell) } else { notation.plain(cell) }?, unit),
    };
    if let Some((ends, ranks)) = pairs::columns(sheet.header()).zip(pairs_of) {
        return pairs::read(sheet, ends, ranks, size);
    }
    let numbers = rank_column(sheet.header());
    let size_of = |rank: usize, row: &Row| {
        let number = |own| notation.whole(row.cell(own)).and_then(|cell| cell.parse());
        if numbers.is_some_and(|own| number(own) != Ok(Bytes(rank as u64))) {
            Err(out_of_order(rank))
        } else {
            size(row)
        }
    };
    let rows = sheet.rows().enumerate();
    rows.map(|(rank, row)| row.and_then(|row| size_of(rank, &row).map_err(|error| sheet.place(&row, error))))
        .collect()
}

/// Row after row. Their first numbers are ranks if the header says so, or if they count three or more pairs.
fn read_rows(text: &str, origin: &str) -> Result<Vec<Bytes>, InputError> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default()).zip(1..);
    let is_content =
        |(line, _): &(&str, usize)| line.contains(char::is_alphanumeric) && !line.starts_with("```");
    let is_words = |(line, _): &(&str, usize)| {
        line.trim_start_matches([' ', '\t', '"', ',', ';']).starts_with(char::is_alphabetic)
    };
    let mut lines = lines.filter(is_content).peekable();
    let title = std::iter::from_fn(|| lines.next_if(is_words)).last();
    let header = title.map(|(line, _)| Header::new(&excerpt(line))).unwrap_or_default();
    let unit = size_columns(&header).into_iter().find_map(|column| header.unit::<Bytes>(column));
    let has_ranks = rank_column(&header).is_some();
    let (mut sizes, mut rows, mut are_numbered_pairs) = (Vec::new(), 0, header.names.len() != 1);
    for (line, number) in lines {
        let here = |error: InputError| error.at_line(origin, number);
        let cells = row(line, unit.filter(|_| !has_ranks).unwrap_or("")).map_err(here)?;
        let is_numbered = cells.len() > 1 && cells[0] == Bytes(rows as u64);
        if has_ranks && !is_numbered {
            return Err(here(out_of_order(rows)));
        }
        (rows, are_numbered_pairs) = (rows + 1, are_numbered_pairs && is_numbered && cells.len() == 2);
        match unit.filter(|_| has_ranks) {
            Some(unit) => sizes.extend(&row(line, unit).map_err(here)?[1..]),
            None => sizes.extend(&cells[usize::from(has_ranks)..]),
        }
    }
    if are_numbered_pairs && rows > 2 && !has_ranks {
        sizes = sizes.into_iter().skip(1).step_by(2).collect();
    }
    Ok(sizes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_names_the_column_and_its_unit() {
        for text in [
            "1024 0 2K",
            "Counts of run 7\n1024,0,2048",
            "size (KiB)\n1 # the root\n0\n2",
            "rank;KiB\n0;1\n1;0\n2;2,0",
            "rank,from,to,bytes\n0,0,1024,1024\n1,1024,1024,0\n2,1024,3072,2048",
            "bytes,rank,host\n1024,0,a\n0,1,a\n2048,2,b",
            "0,1024\n1,0\n2,2048",
            "# rank size_KiB\n0 1\n1 0\n2 2 KiB",
            "Block sizes, in May\nRank,Bytes\n0,\"1,024\"\n1,0\n2,2 048",
            "rank;bytes\n0;1.024\n1;0\n2;2.048",
            "rank,first (KiB),second (KiB),third (KiB)\n0,1,0,2",
        ] {
            assert_eq!(read(text, "f", None), Ok([1024, 0, 2048].map(Bytes).into()), "{text}");
        }
        for text in ["rank,bytes\n0,8\n1,", "rank,bytes\n0,8\n2,8", "rank,bytes\n0,8\n1,1,024", "8\n8\n1,024"]
        {
            assert!(read(text, "f", None).unwrap_err().to_string().starts_with("f:3"), "{text}");
        }
        assert!(
            read("rank,count (doubles)\n0,8", "f", None).unwrap_err().to_string().contains("no known unit")
        );
    }

    #[test]
    fn a_table_of_pairs_gives_a_row_for_each_sender() {
        for text in [
            "src,dst,bytes\n1,0,7\n0,1,5",
            "to from size\n1 0 5\n0 1 7",
            "bytes;src_rank;dst_rank\n5;0;1\n7;1;0",
        ] {
            assert_eq!(read(text, "f", Some(2)), Ok([0, 5, 7, 0].map(Bytes).into()), "{text}");
        }
        assert!(
            read("src,dst,volume\n0,1,5", "f", Some(3)).unwrap_err().to_string().contains("column of sizes")
        );
        for last in ["0,1,6", "0,2,6"] {
            let error = read(&format!("src,dst,bytes\n0,1,5\n{last}"), "f", Some(2)).unwrap_err();
            assert!(error.to_string().starts_with("f:3"), "{error}");
        }
    }
}
