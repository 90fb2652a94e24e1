//! Fills in what one rank's lines of a trace leave open, from the lines of the other ranks.

use std::collections::BTreeMap;

use collsim_mpi::Comm;

use super::{
    action::{Action, Mode, Transfer},
    program::Program,
};

/// A rank's sends and receives in their order, each with whether it is half of a `sendRecv`.
fn transfers(program: &mut Program) -> impl Iterator<Item = (&mut Transfer, bool)> {
    program.actions.iter_mut().flat_map(|(_, action)| {
        let (transfers, is_half) = match action {
            Action::Transfer { transfer, .. } => (std::slice::from_mut(transfer), false),
            Action::SendRecv(halves) => (&mut halves[..], true),
            _ => (Default::default(), false),
        };
        transfers.iter_mut().map(move |transfer| (transfer, is_half))
    })
}

/// The tracer writes one number for `MPI_ANY_SOURCE` and `MPI_PROC_NULL`. It means the second on a rank whose other
/// receives take all that is sent to it.
pub(super) fn null_receives(programs: &mut [Program]) {
    let mut surplus = vec![0i64; programs.len()];
    for (rank, program) in programs.iter_mut().enumerate() {
        for (transfer, _) in transfers(program).filter(|(transfer, _)| !transfer.may_be_null) {
            match (transfer.mode, transfer.peer) {
                (_, None) => {}
                (Mode::Receive, _) => surplus[rank] -= 1,
                (_, Some(peer)) => surplus[peer as usize] += 1,
            }
        }
    }
    for (program, _) in programs.iter_mut().zip(surplus).filter(|(_, surplus)| *surplus == 0) {
        transfers(program)
            .filter(|(transfer, _)| transfer.may_be_null)
            .for_each(|(transfer, _)| transfer.peer = None);
    }
}

/// A `sendRecv` has no tags. A half takes that of the plain call at the same place among the messages of its pair of
/// ranks, if no other plain call is there to match that one.
pub(super) fn tags_of_sendrecv(programs: &mut [Program]) {
    if !programs.iter_mut().flat_map(transfers).any(|(_, is_half)| is_half) {
        return;
    }
    let mut pairs = BTreeMap::<(u32, u32), [Vec<(&mut i32, bool)>; 2]>::new();
    for (rank, program) in (0..).zip(programs) {
        for (Transfer { mode, peer, tag, .. }, is_half) in transfers(program) {
            let Some(peer) = peer.filter(|&peer| peer != Comm::ANY_SOURCE) else { continue };
            let (pair, side) = if *mode == Mode::Receive { ((peer, rank), 1) } else { ((rank, peer), 0) };
            pairs.entry(pair).or_default()[side].push((tag, is_half));
        }
    }
    for [sends, receives] in pairs.into_values() {
        let mut unmatched = BTreeMap::<i32, i64>::new();
        for (side, sign) in [(&sends, 1), (&receives, -1)] {
            side.iter()
                .filter(|call| !call.1)
                .for_each(|(tag, _)| *unmatched.entry(**tag).or_default() += sign);
        }
        for calls in sends.into_iter().zip(receives) {
            let (half, &mut tag, sign) = match calls {
                ((plain, false), (half, true)) => (half, plain, 1),
                ((half, true), (plain, false)) => (half, plain, -1),
                _ => continue,
            };
            let left = unmatched.entry(tag).or_default();
            if tag != Comm::ANY_TAG && *left * sign > 0 {
                (*half, *left) = (tag, *left - sign);
            }
        }
    }
}
