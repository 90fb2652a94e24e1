//! What users hand in: files become text here, and mistakes become an [`InputError`].

mod cells;
mod error;
mod notation;
mod respell;
mod ron_text;
mod sheet;
mod text;
mod text_value;
mod unique;

pub use cells::{Header, cells, in_unit, without_remarks};
pub use error::{InputError, check_format, excerpt, nearest};
pub use notation::{Notation, check_item};
pub use ron_text::{from_ron, from_ron_file, to_ron};
pub use sheet::{Row, Sheet};
pub use text::{MAX_FILE, decode, has_extension, open_text, read_text};
#[doc(hidden)]
pub use text_value::deserialize_text;
pub use unique::{UniqueKeys, each_once, unique_map};
