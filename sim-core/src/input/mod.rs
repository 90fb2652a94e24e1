//! What users hand in: files become text here, and mistakes become an [`InputError`].

mod cells;
mod error;
mod ron_text;
mod text;
mod text_value;

pub use cells::{Header, cells, in_unit};
pub use error::{InputError, check_format, nearest};
pub use ron_text::{from_ron, from_ron_file, to_ron};
pub use text::{MAX_FILE, decode, open_text, read_text};
#[doc(hidden)]
pub use text_value::deserialize_text;
