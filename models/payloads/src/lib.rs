//! Models buffers and the payloads of messages. Each holds a description of where its parts came from, which is what
//! the check of the data reads. Real bytes travel beside that only where a caller has put some.

#![allow(missing_docs, reason = "only other crates of collsim use this one")]

mod buffers;
mod content;
mod datatype;
mod dependency_set;
mod exchange;
mod inspection;
mod layout;
mod loans;
mod payload;
mod reading;
mod real;
mod runs;
mod sample;
mod span;
mod stripes;
mod verification;
mod view;
mod writing;

pub use buffers::{BadAccess, Buffers};
pub use content::{CORRUPTION_FIX, Content, Kind, Stamp};
pub use datatype::Datatype;
pub use dependency_set::{DependencySet, Missing};
pub use exchange::Exchange;
pub use inspection::Flaw;
pub use layout::Layout;
pub use loans::{Access, Loan, LoanId, Loans};
pub use payload::{PackedPayload, Payload, PayloadStore};
pub use span::BufferId;
pub use span::Span;
pub use stripes::{Extent, Stripes};
pub use verification::Verification;
pub use view::View;
pub use writing::Operand;
