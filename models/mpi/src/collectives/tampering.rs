//! Applies the faults that change the arguments of a collective.

use collsim_kernel::{FailureKind, failure, faults};
use collsim_payloads::{BufferId, Layout, Span};
use collsim_sim_core::{Bytes, RangeSet};
use collsim_spec::{Collective, ErrorClass, Finding};

use super::{Call, Problem};
use crate::Comm;

/// Gives the call the root and the size that faults make this rank pass. True if they also change its communicator.
#[cold]
pub(super) fn change_arguments(comm: &Comm, problem: &mut Problem, keeps_root: bool) -> bool {
    let kernel = comm.kernel();
    let Some((faults, caller)) = faults::on_call(&kernel, comm.world_rank()) else { return false };
    if let Some(root) = (problem.collective.has_root() && !keeps_root).then(|| faults.root(caller)).flatten()
    {
        problem.root = root;
    }
    if let Some(size) = (problem.collective != Collective::Barrier).then(|| faults.size(caller)).flatten() {
        problem.layout = Layout::even(problem.ranks(), size);
    }
    faults.changes_communicator(caller)
}

/// Lets the defects of the library act on a call whose buffers are ready for the algorithm of that name.
#[cold]
pub(super) fn apply_defects(call: &mut Call) {
    let Some(chosen) = call.chosen.clone() else { return };
    let (comm, me) = (call.comm.clone(), call.comm.world_rank());
    let mut kernel = comm.kernel();
    let Some((faults, caller)) = faults::on_call(&kernel, me) else { return };
    if call.in_place && faults.ignores_in_place(caller, chosen.entry.name()) {
        call.send = Span { buffer: BufferId::IN_PLACE, offset: Bytes::ZERO, ..call.recv };
    }
    let has_displacements = match call.collective {
        Collective::Allgatherv | Collective::Alltoallv | Collective::Alltoallw => true,
        Collective::Gatherv | Collective::Scatterv => call.is_root(),
        _ => false,
    };
    let beyond = |layout: &Layout| {
        let block = layout.block_at(call.element * i32::MAX as u64) + 1;
        let meant =
            (has_displacements && block < call.ranks()).then(|| layout.offset(block).0 / call.element.0)?;
        Some((block, meant, faults.wrapped(caller, meant)?))
    };
    if let Some((block, meant, wrapped)) = beyond(&call.layout).or_else(|| beyond(&call.recv_layout)) {
        let text =
            format!("segmentation fault: the block of rank {block} is placed at displacement {wrapped}");
        let cause = format!(
            "the displacement of the block of rank {block} is {meant} elements, which does not fit 32 bits"
        );
        let cause = Finding::new("overflow", RangeSet::from_iter([me.0]), cause)
            .fix("count in larger elements, or split the call");
        failure::fail(&mut kernel, me, FailureKind::Abort(ErrorClass::BUFFER), text, Some(cause));
    }
}
