//! Reads a file as text, whichever encoding and line ends it was saved with.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use collsim_sim_core::{Bytes, InputError};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The largest file that is read whole.
const MAX_FILE: Bytes = Bytes::mib(256);

/// A file as text with `\n` line ends, be it UTF-8 or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    // A pipe does not tell its length.
    let (length, mut bytes) = (file.metadata().map_or(0, |known| known.len()), Vec::new());
    if length <= MAX_FILE.0 {
        file.take(MAX_FILE.0 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(path, &error))?;
    }
    if length.max(bytes.len() as u64) > MAX_FILE.0 {
        return Err(InputError::new(format!("the file is over the limit of {MAX_FILE}")).at(path.display()));
    }
    decode(&bytes).map_err(|error| error.at(path.display()))
}

/// A file of any size as a stream of UTF-8. Line ends stay as they are.
pub fn open_text(path: &Path) -> Result<impl BufRead + use<>, InputError> {
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    Ok(BufReader::with_capacity(1 << 16, decoder))
}

/// Whether the name ends in `.extension`, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Bytes as text, in the manner of [`read_text`].
pub fn decode(bytes: &[u8]) -> Result<String, InputError> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(InputError::new("this is not a text file").fix("save it as UTF-8"));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

fn unreadable(path: &Path, error: &io::Error) -> InputError {
    InputError::unreadable(error).at(path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_over_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_FILE.0 + 1).unwrap();
        assert!(read_text(file.path()).unwrap_err().to_string().contains("over the limit of 256 MiB"));
    }
}
