//! Counts the memory that ranks hold, and ends a job that runs out of it.

use collsim_sim_core::Bytes;
use collsim_spec::{ErrorClass, Finding, MemoryCause, Rank};

use crate::{call, failure, kernel::Kernel, observer::FailureKind};

#[inline(always)]
pub fn hold(kernel: &mut Kernel, rank: Rank, cause: MemoryCause, bytes: Bytes) {
    let accounts = kernel.observer.memory_mut();
    accounts.add(rank, cause, bytes);
    if accounts.is_watched() {
        watch(kernel, rank);
    }
}

#[inline(always)]
pub fn release(kernel: &mut Kernel, rank: Rank, cause: MemoryCause, bytes: Bytes) {
    let accounts = kernel.observer.memory_mut();
    accounts.remove(rank, cause, bytes);
    if accounts.is_watched() {
        watch(kernel, rank);
    }
}

#[inline(always)]
pub(crate) fn hold_request(kernel: &mut Kernel, rank: Rank, size: Bytes) {
    if !kernel.observer.memory_mut().reopen_request(rank, size) {
        hold(kernel, rank, MemoryCause::Requests, size);
    }
}

#[inline(always)]
pub(crate) fn release_request(kernel: &mut Kernel, rank: Rank, size: Bytes) {
    match kernel.observer.memory().is_watched() {
        true => release(kernel, rank, MemoryCause::Requests, size),
        false => kernel.observer.memory_mut().close_request(rank, size),
    }
}

#[cold]
fn watch(kernel: &mut Kernel, rank: Rank) {
    let (node, time) = (kernel.nodes.node_of(rank), kernel.scheduler.clock(rank).max(kernel.scheduler.now()));
    kernel.observer.memory_mut().sample(time, rank, || kernel.nodes.ranks_on(node));
    let accounts = kernel.observer.memory();
    let Some(limit) = accounts.exceeded_limit(node).filter(|_| !kernel.scheduler.is_halted(rank)) else {
        return;
    };

    let held = accounts.held_together(kernel.nodes.ranks_on(node));
    let (largest, bytes) = held.iter().max_by_key(|&(_, bytes)| bytes).expect("there are causes");
    let text = match held.total().to_string() {
        needed if needed == limit.to_string() => {
            format!("out of memory: node {} needs more than its {limit}", node.0)
        }
        needed => format!("out of memory: node {} needs at least {needed} and has {limit}", node.0),
    };
    let cause = format!("the largest cause on node {} is {}, with {bytes}", node.0, largest.name());
    let cause =
        Finding::new("out_of_memory", kernel.nodes.ranks_on(node).map(|rank| rank.0).collect(), cause)
            .fix(advice(largest, kernel.nodes.connections().is_connected));
    if kernel.scheduler.activity(rank).call.is_empty() {
        call::enter(kernel, rank, "MPI_Init");
    }
    failure::fail(kernel, rank, FailureKind::Abort(ErrorClass::NO_MEM), text, Some(cause));
}

fn advice(largest: MemoryCause, is_connected: bool) -> &'static str {
    match largest {
        MemoryCause::Scratch => {
            "use an algorithm with less scratch memory; `collsim compare` shows each one's"
        }
        MemoryCause::Unexpected => {
            "keep the senders from running ahead: add a barrier now and then, or send synchronously"
        }
        MemoryCause::Requests => "use an algorithm that keeps fewer requests open",
        MemoryCause::Connections if is_connected => {
            "use a connectionless transport, fewer ranks a node, or an algorithm with fewer peers"
        }
        MemoryCause::Connections => "use fewer ranks a node",
        _ => "use smaller sizes, or fewer ranks a node",
    }
}
