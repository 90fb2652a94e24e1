//! The eager and the rendezvous protocol: the one path that every message takes.
//!
//! | File | Step |
//! |---|---|
//! | `send.rs` | a rank sends a message, or an active message |
//! | `wire.rs` | the envelope goes through shared memory or the NIC, and the payload to the network model |
//! | `flow_control.rs` | in a burst to many peers, it waits before the NIC for earlier ones to be acknowledged |
//! | `arrival.rs` | the envelope arrives and is matched, or a receive finds it; the payload lands |
//! | `steering.rs` | in a search through the matches of wildcards, a receive is held back until `choices.rs` has chosen its sender |
//! | `progress.rs` | the receiver's CPU answers it or takes it in |
//! | `requests.rs` | its request ends, and wakes the task that waits |
//! | `wait.rs` | that task closes the request, and the data reaches its buffer |
//!
//! An envelope always takes the latency of an idle path through first-in, first-out NICs, so that messages never
//! overtake. Only its payload is subject to the network model.

mod arrival;
pub(crate) mod choices;
mod flow_control;
mod peers;
mod progress;
mod requests;
mod send;
pub(crate) mod state;
pub mod steering;
mod wait;
mod wire;

pub use arrival::{Probed, receive, receive_probed, set_aside};
pub(crate) use arrival::{arrive, landed, payload_arrived};
pub use progress::progress;
pub(crate) use progress::{clear_to_send, resume_progress};
pub(crate) use requests::put_off;
pub use requests::{complete, notice, open_wait, spawn};
pub use send::{Active, Agent, atomic_gap, send, send_active};
pub use steering::cancel;
pub use wait::{have_ended, poll_any, poll_request, poll_sendrecv};
pub use wire::{accept_remote, hear_from_network};
pub(crate) use wire::{acknowledged, leave_shared_nic, read_payload};
