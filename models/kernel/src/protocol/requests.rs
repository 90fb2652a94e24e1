//! Opens and ends requests, and wakes the tasks that wait for them.

use collsim_payloads::Span;
use collsim_sim_core::Task;
use collsim_spec::Rank;

use super::state::Work;
use crate::{
    faults,
    kernel::Kernel,
    matcher::{Awaiting, Ending, RequestKind, Stage},
    memory,
    message::{Envelope, MaybeTask, RequestId, TaskId},
};

#[inline(always)]
pub(super) fn open(
    kernel: &mut Kernel,
    owner: Rank,
    kind: RequestKind,
    (envelope, span): (Envelope, Span),
    stage: Stage,
) -> RequestId {
    let size = kernel.protocol.profile.request_size;
    memory::hold_request(kernel, owner, size);
    if kind != RequestKind::Other {
        faults::on_request(kernel, owner, size);
    }
    kernel.matcher.open(owner, kind, envelope, span, stage)
}

/// A request that ends when [`complete`] is called. `describe` is asked only if the job hangs.
pub fn open_wait(kernel: &mut Kernel, owner: Rank, describe: impl Fn() -> Awaiting + 'static) -> RequestId {
    let nobody = Envelope { source: owner, context: 0, tag: 0 };
    let id = open(kernel, owner, RequestKind::Other, (nobody, Span::EMPTY), Stage::Open);
    kernel.matcher.describe_with(id, Box::new(describe));
    id
}

/// Runs `task` beside the program of `rank`. The request ends with it.
pub fn spawn(kernel: &mut Kernel, rank: Rank, task: Task) -> RequestId {
    let request = open_wait(kernel, rank, Awaiting::default);
    kernel.scheduler.spawn(rank, request, task);
    request
}

/// Ends a request that is no receive. Only an event at its owner's node may do so.
#[inline]
pub fn complete(kernel: &mut Kernel, id: RequestId) {
    end(kernel, id, Stage::Done);
}

#[inline(always)]
pub(super) fn end(kernel: &mut Kernel, id: RequestId, stage: Stage) {
    match kernel.matcher.end(id, stage) {
        (owner, Ending::Wakes(task)) => wake(kernel, owner, task),
        (owner, Ending::Unawaited) => notice(kernel, owner),
        (_, Ending::NotEnough) => {}
    }
}

/// Lets a task of `rank` go on, as soon as the rank is inside MPI.
#[inline(always)]
pub(super) fn wake(kernel: &mut Kernel, rank: Rank, task: TaskId) {
    if kernel.scheduler.is_away(rank) {
        let protocol = &mut kernel.protocol;
        protocol.work.push(&mut protocol.endpoints[rank].work, Work::Resume(task));
    } else if kernel.scheduler.maybe_running() != MaybeTask::of(task) {
        kernel.scheduler.make_runnable(task);
    }
}

/// The running task needs the CPU of a rank that is outside MPI, or has failed. It goes on in that rank's next call.
#[cold]
pub(crate) fn put_off(kernel: &mut Kernel, rank: Rank) {
    if let Some(task) = kernel.scheduler.running().filter(|_| kernel.scheduler.is_away(rank)) {
        wake(kernel, rank, task);
    }
}

/// Something has happened to `rank`: wakes its program if that watches.
#[inline(always)]
pub fn notice(kernel: &mut Kernel, rank: Rank) {
    if kernel.scheduler.end_watch(rank) {
        wake(kernel, rank, kernel.scheduler.program_of(rank));
    }
}
