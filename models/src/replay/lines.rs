//! A stream of any length, in pieces that hold whole lines.

use std::io::{self, Read};

use collsim_sim_core::{Bytes, InputError};

const PIECE: u64 = 1 << 17;
const LONGEST_LINE: Bytes = Bytes::mib(64);

pub(super) fn unreadable(error: &io::Error) -> InputError {
    InputError::new(format!("cannot read the file: {error}")).fix("check the path")
}

/// Shows `read` all of `text`. Each piece ends in `\n`, the last one too.
pub(super) fn each_piece(
    mut text: impl Read,
    mut read: impl FnMut(&[u8]) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let mut buffer = Vec::new();
    loop {
        let kept = buffer.len();
        if kept as u64 > LONGEST_LINE.0 {
            return Err(InputError::new(format!("the line is over the limit of {LONGEST_LINE}")));
        }
        if text.by_ref().take(PIECE).read_to_end(&mut buffer).map_err(|error| unreadable(&error))? == 0 {
            buffer.push(b'\n');
            return if kept == 0 { Ok(()) } else { read(&buffer) };
        }
        if let Some(last) = buffer[kept..].iter().rposition(|&byte| byte == b'\n') {
            read(&buffer[..=kept + last])?;
            buffer.drain(..=kept + last);
        }
    }
}

/// A word of a user's file, fit to be shown.
pub(super) fn shown(word: &[u8]) -> String {
    const LONGEST: usize = 40;
    String::from_utf8_lossy(word).chars().filter(|letter| !letter.is_control()).take(LONGEST).collect()
}
