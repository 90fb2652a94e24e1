//! Reads a stream of any length in pieces that hold whole lines.

use std::io::{self, Read};

use collsim_sim_core::{Bytes, InputError, excerpt};

const PIECE: usize = 1 << 16;
const LONGEST_LINE: Bytes = Bytes::mib(64);

/// Shows `read` all of `text`. Each piece ends in `\n`, the last one too.
pub(super) fn each_piece(
    mut text: impl Read,
    mut read: impl FnMut(&[u8]) -> Result<(), InputError>,
) -> Result<(), InputError> {
    // The buffer begins with the `kept` bytes of a line whose end is still to come.
    let (mut buffer, mut kept) = (Vec::new(), 0);
    loop {
        if kept as u64 > LONGEST_LINE.0 {
            return Err(InputError::new(format!("the line is over the limit of {LONGEST_LINE}")));
        }
        buffer.resize(buffer.len().max(kept + PIECE), 0);
        let end = match text.read(&mut buffer[kept..kept + PIECE]) {
            Ok(0) if kept == 0 => return Ok(()),
            Ok(0) => {
                buffer[kept] = b'\n';
                return read(&buffer[..=kept]);
            }
            Ok(count) => kept + count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(InputError::unreadable(&error)),
        };
        let whole = memchr::memrchr(b'\n', &buffer[kept..end]).map_or(0, |last| kept + last + 1);
        if whole > 0 {
            read(&buffer[..whole])?;
            buffer.copy_within(whole..end, 0);
        }
        kept = end - whole;
    }
}

/// A word of a user's file, fit to be shown.
pub(super) fn shown(word: &[u8]) -> String {
    excerpt(&String::from_utf8_lossy(word))
}
