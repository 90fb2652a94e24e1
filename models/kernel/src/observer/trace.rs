//! The order in which a rank starts operations and waits for them, for exporting an algorithm.

use collsim_sim_core::{Bytes, Time};

use crate::message::{Envelope, RequestId};

/// One thing that a rank did.
#[derive(Clone, Copy, Debug)]
pub enum TraceEvent {
    /// The envelope names the destination. An eager send has no request.
    Send(Envelope, Bytes, RequestId),
    Receive(Envelope, Bytes, RequestId),
    /// A wait for this request has returned. For a receive, the size is that of the message.
    Waited(RequestId, Option<Bytes>),
    /// A copy or a reduction.
    Work(Time),
}
