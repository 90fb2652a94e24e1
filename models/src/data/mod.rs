//! Symbolic data: buffers hold no bytes, only a description of where each of their parts came from.

mod buffers;
mod content;
mod exchange;
mod hearsay;
mod inspection;
mod layout;
mod loans;
mod payload;
mod runs;
mod sample;
mod span;
mod verification;
mod view;

pub(crate) use buffers::{BadAccess, Buffers, Operand};
pub(crate) use content::{CORRUPTION_FIX, Content, Kind, Stamp};
pub(crate) use exchange::Exchange;
pub(crate) use hearsay::{Hearsay, Unheard};
pub(crate) use inspection::Flaw;
pub use layout::Layout;
pub(crate) use loans::{Access, Loan, LoanId, Loans, Parts};
pub(crate) use payload::{Cargo, Parcels, Payload};
pub(crate) use span::BufferId;
pub use span::Span;
pub use verification::Verification;
pub(crate) use view::View;
