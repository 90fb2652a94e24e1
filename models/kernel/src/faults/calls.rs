//! Lets faults change what a rank passes to a call.

use collsim_faults::{Caller, Injector};
use collsim_payloads::{BufferId, Span};
use collsim_sim_core::RangeSet;
use collsim_spec::{ErrorClass, Finding, Rank};

use crate::{failure, kernel::Kernel, message::Outgoing, observer::FailureKind};

/// The faults of the run, if it has any, with the call that `rank` is in.
#[inline(always)]
pub fn on_call(kernel: &Kernel, rank: Rank) -> Option<(&Injector, Caller)> {
    let (injector, scheduler) = (kernel.faults.injector()?, &kernel.scheduler);
    Some((injector, Caller::new(rank, scheduler.clock(rank), scheduler.activity(rank).call)))
}

/// Whether a fault makes `rank` leave out a collective call of that name.
#[inline]
pub fn skips_call(kernel: &Kernel, rank: Rank, call: &'static str) -> bool {
    on_call(kernel, rank)
        .is_some_and(|(injector, caller)| injector.skips(Caller::new(rank, caller.time, call), true))
}

/// Lets faults change a send. False if they drop it. `position` is its destination in its communicator, and
/// `foreign_context` that of a communicator which nobody else has.
#[inline(always)]
pub fn on_send(kernel: &mut Kernel, send: &mut Outgoing, position: u32, foreign_context: u32) -> bool {
    if kernel.faults.injector().is_none() {
        return true;
    }
    tamper_with(kernel, *send, position, foreign_context).map(|changed| *send = changed).is_some()
}

/// Whether the messages of a call are the library's own, whose tags no program can get wrong.
fn is_hidden(call: &str) -> bool {
    ["MPI_Comm_", "MPI_Cart_", "MPI_Graph_", "MPI_Dist_graph_", "MPI_Intercomm_", "MPI_Win_"]
        .iter()
        .any(|start| call.starts_with(start))
}

#[cold]
fn tamper_with(
    kernel: &mut Kernel,
    mut send: Outgoing,
    position: u32,
    foreign_context: u32,
) -> Option<Outgoing> {
    kernel.faults.peer_names.insert(send.from, (send.to, position));
    let (injector, mut caller) = on_call(kernel, send.from)?;
    caller.has_parts |= !send.by_program;
    if !is_hidden(caller.call) {
        send.tag = injector.tag(caller).unwrap_or(send.tag);
    }
    if send.by_program {
        if injector.skips(caller, false) {
            return None;
        }
        if send.span.buffer == BufferId::UNTRACKED
            && let Some(size) = injector.size(caller)
        {
            send.span = Span::untracked(size);
        }
        if injector.changes_communicator(caller) {
            send.context = foreign_context;
        }
    } else if let Some(count) = injector.wrapped(caller, send.span.len().0) {
        let text = format!("the count of the send to rank {} is {count}", send.to);
        let cause = format!(
            "rank {} passes on {} B in one message, which does not fit the library's 32-bit count",
            send.from,
            send.span.len().0
        );
        let cause = Finding::new("overflow", RangeSet::from_iter([send.from.0]), cause)
            .fix("split the call, or use an algorithm that does not bundle blocks");
        failure::fail(kernel, send.from, FailureKind::Abort(ErrorClass::COUNT), text, Some(cause));
    }
    Some(send)
}
