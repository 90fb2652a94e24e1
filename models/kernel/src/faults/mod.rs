//! The points at which the kernel asks the faults of a run, and acts on their answer. A run without faults pays one
//! test at each.
//!
//! | Point | Asked when | Can |
//! |---|---|---|
//! | `on_init` | a rank starts | make it late, fail it, set the time of its crash |
//! | [`on_call`] | a call reads its arguments | change them, or skip the call |
//! | [`on_send`] | a send begins | change or drop it |
//! | `on_request`, `on_connect` | a request or a connection is opened | fail or stop the rank |
//! | `on_departure` | a packet leaves its sender | delay, lose, damage or double it |
//! | `on_answer`, `on_payload` | an answer or a payload is on its route | delay it by retries or a detour, lose it, fail its sender |
//! | `on_nic_answer` | a NIC answers a get | make the origin the one that retries |
//! | `Faults::on_work`, `Faults::stall` | a CPU works; a payload lands | make either take longer |
//! | `on_finalize` | a rank ends | fail it |

mod calls;
mod lifecycle;
pub(crate) mod state;
mod wire;

pub use calls::{on_call, on_send, skips_call};
pub(crate) use lifecycle::{crash, lives_until, on_connect, on_finalize, on_init, on_request, raise};
pub(crate) use wire::{on_answer, on_departure, on_nic_answer, on_payload};
