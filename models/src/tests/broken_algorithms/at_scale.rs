//! The checks on so many ranks that buffers fall into more pieces than are kept.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::{Broken, assert_caught, run};
use crate::{Call, Collective, Span, Verdict, Verification};

/// A buffer then keeps 512 pieces.
const RANKS: u32 = 16_384;
/// The bytes that a root treats one by one.
const MANY: u64 = 4096;

fn byte(span: Span, index: u64) -> Span {
    span.slice(Bytes(index), Bytes(1))
}

/// A gather in which the root stores each block where `place` says, if anywhere, in an order that leaves many gaps.
async fn gather_with_gaps(call: &Call, place: fn(u32) -> Option<u32>) {
    let comm = &call.comm;
    if !call.is_root() {
        comm.send(call.send, 0).await;
        return;
    }
    let bin = comm.scratch(call.size());
    comm.copy(call.send, call.recv_block(0)).await;
    for from in (2..RANKS).step_by(2).chain((1..RANKS).step_by(2)) {
        comm.recv(place(from).map_or(*bin, |block| call.recv_block(block)), from).await;
    }
}

#[test]
fn a_single_block_that_misses_its_place_in_a_crowded_result_is_caught() {
    let right = run(Collective::Gather, RANKS, Broken(|call| Box::pin(gather_with_gaps(call, Some))));
    assert_eq!((right.verdict, right.verification), (Verdict::Completed, Verification::Sampled));
    let lost =
        Broken(|call| Box::pin(gather_with_gaps(call, |from| Some(from).filter(|&from| from != 5001))));
    assert_caught(&run(Collective::Gather, RANKS, lost), "lost_block", "at least 8 B");
    let swapped = Broken(|call| {
        Box::pin(gather_with_gaps(call, |from| {
            Some(if matches!(from, 100 | 102) { 202 - from } else { from })
        }))
    });
    assert_eq!(run(Collective::Gather, RANKS, swapped).verdict, Verdict::WrongData);
}

/// A gather whose root turns the start of its result round in scratch, and fetches each byte back from `source`.
async fn gather_and_turn(call: &Call, source: fn(u64) -> u64) {
    let comm = &call.comm;
    call.inner(comm, Collective::Gather, call.layout.clone(), call.send, call.recv).run_native().await;
    if call.is_root() {
        let turned = comm.scratch(Bytes(MANY));
        comm.copy(*comm.view((0..MANY).rev().map(|index| byte(call.recv, index))), *turned).await;
        comm.copy(*comm.view((0..MANY).map(|index| byte(*turned, source(index)))), call.recv).await;
    }
}

#[test]
fn the_sample_sees_data_that_is_misplaced_or_doubled_in_crowded_scratch() {
    let right = Broken(|call| Box::pin(gather_and_turn(call, |index| MANY - 1 - index)));
    let right = run(Collective::Gather, RANKS, right);
    assert_eq!((right.verdict, right.verification), (Verdict::Completed, Verification::Sampled));
    for wrong in [
        Broken(|call| Box::pin(gather_and_turn(call, |index| index))),
        Broken(|call| Box::pin(gather_and_turn(call, |index| (MANY - 1 - index) | 1))),
        Broken(|call| Box::pin(gather_and_turn(call, |_| 7))),
    ] {
        assert_caught(&run(Collective::Gather, RANKS, wrong), "misplaced_block", "on rank 0");
    }
}

/// A reduce down a chain, whose root adds each byte on its own, so many `times`, and the even ones first.
async fn reduce_bytewise(call: &Call, times: fn(u64) -> Range<u32>) {
    let (comm, ranks) = (&call.comm, call.ranks());
    let sum = comm.scratch(call.size());
    comm.copy(call.send, *sum).await;
    if comm.rank() + 1 < ranks {
        let rest = comm.scratch(call.size());
        comm.recv(*rest, comm.rank() + 1).await;
        if call.is_root() {
            for index in (0..MANY).step_by(2).chain((1..MANY).step_by(2)) {
                for _ in times(index) {
                    comm.reduce(byte(*rest, index), byte(*sum, index)).await;
                }
            }
            return comm.copy(*sum, call.recv).await;
        }
        comm.reduce(*rest, *sum).await;
    }
    comm.send(*sum, comm.rank() - 1).await;
}

#[test]
fn the_sample_sees_missing_and_doubled_contributions() {
    let verdict = |algorithm| {
        let job = super::job_with(Collective::Reduce, RANKS, algorithm);
        super::collective(job, Collective::Reduce, "broken", MANY).verdict
    };
    assert_eq!(verdict(Broken(|call| Box::pin(reduce_bytewise(call, |_| 0..1)))), Verdict::Completed);
    let missing = Broken(|call| Box::pin(reduce_bytewise(call, |index| 0..u32::from(index % 8 != 2))));
    let doubled = Broken(|call| Box::pin(reduce_bytewise(call, |index| 0..1 + u32::from(index % 8 == 2))));
    assert_eq!([missing, doubled].map(verdict), [Verdict::WrongData; 2]);
}

/// A linear barrier whose root hears the odd ranks first, and `late` only after it has released all.
async fn linear_barrier(Call { comm, .. }: &Call, late: Option<u32>) {
    if comm.rank() > 0 {
        comm.send(Span::EMPTY, 0).await;
        comm.recv(Span::EMPTY, 0).await;
        return;
    }
    for from in
        (1..comm.size()).step_by(2).chain((2..comm.size()).step_by(2)).filter(|&from| Some(from) != late)
    {
        comm.recv(Span::EMPTY, from).await;
    }
    comm.wait_all((1..comm.size()).map(|to| comm.isend(Span::EMPTY, to))).await;
    comm.wait_all(late.map(|from| comm.irecv(Span::EMPTY, from))).await;
}

#[test]
fn a_linear_barrier_that_misses_one_rank_is_caught() {
    let right = run(Collective::Barrier, RANKS, Broken(|call| Box::pin(linear_barrier(call, None))));
    assert_eq!((right.verdict, right.verification), (Verdict::Completed, Verification::Exact));
    let wrong = run(Collective::Barrier, RANKS, Broken(|call| Box::pin(linear_barrier(call, Some(100)))));
    assert_caught(&wrong, "early_exit", "heard from rank 100");
}

/// A dissemination barrier from the longest distance down, in which `deaf` waits for its first message last.
async fn descending_barrier(Call { comm, .. }: &Call, deaf: Option<u32>) {
    let mut postponed = None;
    for distance in (0..comm.size().ilog2()).rev().map(|round| 1 << round) {
        let hearing = comm.irecv(Span::EMPTY, comm.behind(distance));
        comm.send(Span::EMPTY, comm.ahead(distance)).await;
        if deaf == Some(comm.rank()) && postponed.is_none() {
            postponed = Some(hearing);
        } else {
            comm.wait(hearing).await;
        }
    }
    comm.wait_all(postponed).await;
}

#[test]
fn a_barrier_in_which_all_ranks_hear_scattered_news_shows_one_missing_rank() {
    for (ranks, level) in [(4096, Verification::Exact), (8192, Verification::Sampled)] {
        let right = run(Collective::Barrier, ranks, Broken(|call| Box::pin(descending_barrier(call, None))));
        assert_eq!((right.verdict, right.verification), (Verdict::Completed, level));
        let wrong =
            run(Collective::Barrier, ranks, Broken(|call| Box::pin(descending_barrier(call, Some(100)))));
        assert_caught(&wrong, "early_exit", "without having heard from");
    }
}
