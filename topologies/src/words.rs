//! Orders names as people do, and writes counts with their nouns.

use std::cmp::Ordering;

use collsim_sim_core::InputError;

/// `1 host`, `2 hosts`.
pub(crate) fn counted(count: impl Into<u64>, noun: &str) -> String {
    match (count.into(), noun) {
        (1, _) => format!("1 {noun}"),
        (count, "leaf") => format!("{count} leaves"),
        (count, _) if noun.ends_with("ch") => format!("{count} {noun}es"),
        (count, _) => format!("{count} {noun}s"),
    }
}

/// Refuses a file that has more than `most` of these `things`.
pub(crate) fn too_many(most: usize, things: &str) -> InputError {
    InputError::new(format!("there are over {most} {things}, which is the limit"))
}

/// Orders names as people do: `n9` before `n10`.
pub(crate) fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|piece| {
            let number = &piece[piece.iter().take_while(|&&digit| digit == b'0').count()..];
            if piece[0].is_ascii_digit() { (number.len(), number) } else { (usize::MAX, piece) }
        })
    }
    pieces(a).cmp(pieces(b)).then(a.cmp(b))
}
