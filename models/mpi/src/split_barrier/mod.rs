//! Named split-phase barriers, as GASNet has them: a rank notifies, goes on, and later waits or tries.

mod calls;
mod name;
mod protocol;
#[cfg(test)]
mod tests;

pub(crate) use calls::find_open_barriers;
pub use name::BarrierName;
pub use protocol::BarrierForm;
pub(crate) use protocol::Barriers;
