//! Reads the counts of an alltoallv from a table with a row for each pair of ranks that exchange data.

use collsim_input::{Header, Notation, Row, Sheet};
use collsim_sim_core::{Bytes, InputError, excerpt};

/// A short table stands for a count for every pair, which takes 512 MiB on so many ranks.
const MOST_RANKS: u32 = 8192;

/// The columns of the sender and of the receiver.
pub(super) fn columns(header: &Header) -> Option<[usize; 2]> {
    let find = |words: &[&str]| {
        let is_it = |name: &String| name.to_lowercase().split(['_', ' ']).any(|word| words.contains(&word));
        header.names.iter().position(is_it)
    };
    Some([
        find(&["src", "source", "from", "sender"])?,
        find(&["dst", "dest", "destination", "to", "receiver", "target"])?,
    ])
}

/// A row for each sender, with zeros for the pairs that the table leaves out.
pub(super) fn read(
    sheet: &Sheet,
    ends: [usize; 2],
    ranks: u32,
    size: impl Fn(&Row) -> Result<Bytes, InputError>,
) -> Result<Vec<Bytes>, InputError> {
    if ranks > MOST_RANKS {
        let error = InputError::new(format!("a table of pairs serves at most {MOST_RANKS} ranks"));
        return Err(error.fix("use fewer ranks, or call alltoallv in a Lua program"));
    }
    let mut given = std::collections::BTreeMap::new();
    for row in sheet.rows() {
        let row = row?;
        let rank = |column: usize| {
            let cell = row.cell(column);
            let error = || InputError::new(format!("`{}` is no rank from 0 to {}", excerpt(cell), ranks - 1));
            let number = Notation::default().whole(cell).and_then(|cell| cell.parse::<Bytes>());
            let rank =
                number.ok().and_then(|Bytes(rank)| u32::try_from(rank).ok()).filter(|&rank| rank < ranks);
            rank.ok_or_else(|| error().fix("correct the row, or --ranks"))
        };
        let mut add = || {
            let (from, to) = (rank(ends[0])?, rank(ends[1])?);
            let twice = |_| Err(InputError::twice(&format!("the count from rank {from} to rank {to}")));
            given.insert(from * ranks + to, size(&row)?).map_or(Ok(()), twice)
        };
        add().map_err(|error| sheet.place(&row, error))?;
    }
    let mut sizes = vec![Bytes::ZERO; if given.is_empty() { 0 } else { (ranks * ranks) as usize }];
    given.into_iter().for_each(|(place, size)| sizes[place as usize] = size);
    Ok(sizes)
}
