//! What users hand in: files become text here, and mistakes become an
//! [`InputError`](collsim_sim_core::InputError).

mod cells;
mod notation;
mod respell;
mod ron_text;
mod sheet;
mod text;
mod unique;

pub use cells::{Header, cells, in_unit, without_remarks};
pub use notation::{Notation, check_item};
pub use ron_text::{from_ron, from_ron_file, to_ron};
pub use sheet::{Row, Sheet};
pub use text::{decode, has_extension, open_text, read_text};
pub use unique::{UniqueKeys, each_once, unique_map};
