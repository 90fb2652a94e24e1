//! Checks a rank's result against what MPI promises, and says what is wrong with it.

use collsim_payloads::{CORRUPTION_FIX, Content, Exchange, Flaw, Kind, Missing, Stamp, Verification};
use collsim_sim_core::{Bytes, RangeSet};
use collsim_spec::Collective;

use super::{Call, instances::BARRIER_FIX};

const INDICES: &str = "check the block index and the peer of each step";

#[inline(always)]
pub(super) fn check(call: &Call, stamp: Stamp) {
    let Some(expected) = expected(call, stamp) else { return check_barrier(call) };
    let mut kernel = call.comm.kernel();
    if expected.kind() == Kind::Sum && call.ranks() > Content::EXACT_CONTRIBUTORS {
        kernel.observer.note_verification(Verification::Hashed);
    }
    match kernel.payloads.inspect(call.recv, expected) {
        Ok(level) => kernel.observer.note_verification(level),
        Err(flaw) => {
            drop(kernel);
            report(call, expected.restamped(stamp), flaw);
        }
    }
}

#[cold]
fn report(call: &Call, expected: Content, flaw: Flaw) {
    let (mut kernel, me, name) = (call.comm.kernel(), call.comm.world_rank(), call.collective.mpi_name());
    if kernel.payloads.has_gaps(call.recv) {
        kernel.observer.note_verification(Verification::Sampled);
    }
    let (start, end, found) = match flaw {
        Flaw::Holds { start, end, content } => (start, end, content),
        Flaw::Unfilled(bytes) => {
            return kernel.observer.note_wrong_data("lost_block", me, || {
                let text = format!(
                    "after {name} on rank {me}, at least {bytes} B of the result never got their data"
                );
                (text, INDICES.to_owned())
            });
        }
    };
    let (kind, fault, fix) = explain(call, start, expected, found);
    kernel.observer.note_wrong_data(kind, me, || {
        let (end, place) = locate(call, start, end);
        let bytes =
            if end == start + 1 { format!("byte {start}") } else { format!("bytes {start} to {}", end - 1) };
        (format!("after {name} on rank {me}, {bytes} of the result{place} {fault}"), fix.to_owned())
    });
}

/// What `recv` must hold, from its start.
fn expected(call: &Call, stamp: Stamp) -> Option<Content> {
    use Collective::*;
    let (me, ranks) = (call.comm.rank(), call.ranks());
    let reduced = |address, count| Content::reduced(stamp, address, 0, count, ranks, call.commutative);
    Some(match call.collective {
        Barrier => return None,
        Allgather | Allgatherv | Gather => Content::moved(stamp, Bytes::ZERO),
        Bcast => Content::of_root(stamp, call.root, Bytes::ZERO),
        Scatter => Content::of_root(stamp, call.root, call.layout.offset(me)),
        Scatterv => Exchange::block(stamp, call.root, me),
        Alltoall | Alltoallv | Alltoallw | Gatherv => Content::plain(Kind::Incoming),
        Allreduce | Reduce => reduced(Bytes::ZERO, ranks),
        ReduceScatter | ReduceScatterBlock => reduced(call.layout.offset(me), ranks),
        Scan => reduced(Bytes::ZERO, me + 1),
        // Rank 0 has no result.
        Exscan => reduced(Bytes::ZERO, me.max(1)),
    })
}

fn check_barrier(call: &Call) {
    let (mut kernel, me) = (call.comm.kernel(), call.comm.world_rank());
    let Some(heard) = kernel.payloads.dependency_set(call.recv.buffer) else { return };
    let (missing, is_exact) = (heard.missing(), heard.is_exact());
    if !is_exact {
        kernel.observer.note_verification(Verification::Sampled);
    }
    let Some(missing) = missing else { return };
    kernel.observer.note_wrong_data("early_exit", me, || {
        let whom = match missing {
            Missing::Ranks(ranks) => ranks.as_ranks(),
            Missing::Some(least) => format!("at least {least} of the {} ranks", call.ranks()),
        };
        (format!("rank {me} left MPI_Barrier without having heard from {whom}"), BARRIER_FIX.to_owned())
    });
}

fn has_blocks_by_sender(collective: Collective) -> bool {
    use Collective::*;
    matches!(collective, Allgather | Allgatherv | Gather | Gatherv) || collective.is_all_to_all()
}

/// Cuts a wrong stretch at the end of its first block, and names that block.
fn locate(call: &Call, start: u64, end: u64) -> (u64, String) {
    if !has_blocks_by_sender(call.collective) {
        return (end, String::new());
    }
    let block = call.recv_layout.block_at(Bytes(start));
    (end.min(call.recv_layout.offset(block + 1).0), format!(" (the block from rank {block})"))
}

/// The kind of mistake, what the bytes at `start` hold, and where to look.
fn explain(
    call: &Call,
    start: u64,
    expected: Content,
    found: Content,
) -> (&'static str, String, &'static str) {
    let address = found.shift.wrapping_add(start);
    match found.kind() {
        Kind::Unwritten => (
            "lost_block",
            "never arrived".into(),
            "check that the ranks pass matching counts; in an algorithm of your own, the number of steps, and that a block is sent only after it was received",
        ),
        Kind::Disordered => {
            let fix =
                "keep lower ranks on the left, or state that the algorithm needs a commutative operation";
            ("wrong_order", "were reduced out of rank order".into(), fix)
        }
        Kind::Spent => (
            "wrong_contributions",
            "hold a partial result that the whole one never replaced".into(),
            "check that the ranks pass matching counts",
        ),
        Kind::Unchecked => ("misplaced_block", "hold other data than belongs there".into(), INDICES),
        Kind::Corrupted => ("corrupted_data", "were damaged on their way".into(), CORRUPTION_FIX),
        Kind::Garbled => (
            "wrong_operands",
            "combine parts that do not belong together".into(),
            "check the offsets of the operands",
        ),
        _ if found.stamp() != expected.stamp() => (
            "stale_data",
            "come from another call".into(),
            "make sure that each call receives all that is sent in it",
        ),
        Kind::Pair => {
            let (from, to) = Exchange::ends(found);
            (
                "misplaced_block",
                format!("hold what rank {from} sent to rank {to}, from its byte {address} on"),
                INDICES,
            )
        }
        Kind::Sum | Kind::Product if (found.kind(), found.shift) == (expected.kind(), expected.shift) => (
            "wrong_contributions",
            contributions(call.ranks(), expected, found),
            "each contribution must be combined exactly once",
        ),
        Kind::Moved
            if matches!(call.collective, Collective::Bcast | Collective::Scatter)
                && found.count() != call.root =>
        {
            let fault = format!("hold the data of rank {}, and not of the root {}", found.count(), call.root);
            ("misplaced_block", fault, "pass the same root on all ranks")
        }
        Kind::Moved if call.collective != Collective::Bcast && expected.kind() == Kind::Moved => {
            let block = call.layout.block_at(Bytes(address));
            let within = address.wrapping_sub(call.layout.offset(block).0);
            ("misplaced_block", format!("hold the block of rank {block}, from its byte {within} on"), INDICES)
        }
        _ if found.kind() == expected.kind() => {
            ("misplaced_block", format!("hold the vector from byte {address} on"), INDICES)
        }
        _ => (
            "misplaced_block",
            "hold the data of another collective".into(),
            "call collectives in the same order on all ranks",
        ),
    }
}

/// Names the contributions that are missing or doubled, where the sum of their weights tells.
fn contributions(ranks: u32, expected: Content, found: Content) -> String {
    if found.kind() == Kind::Product {
        let held = RangeSet::from_ranges([found.mark as u32..=found.mark as u32 + found.count() - 1]);
        return format!("combine {} and not ranks 0-{}", held.as_ranks(), expected.count() - 1);
    }
    let (verb, weight) = match found.count() < expected.count() {
        true => ("lack", expected.mark.wrapping_sub(found.mark)),
        false => ("hold one time too many", found.mark.wrapping_sub(expected.mark)),
    };
    let count = found.count().abs_diff(expected.count());
    let consecutive = || {
        let first =
            (0..=ranks.checked_sub(count)?).find(|&first| Content::weight(first, count, ranks) == weight)?;
        Some((first..first + count).collect())
    };
    let culprits: Option<RangeSet> =
        match ranks <= Content::EXACT_CONTRIBUTORS && weight.count_ones() == count {
            true => Some((0..ranks).filter(|rank| weight >> rank & 1 == 1).collect()),
            false => consecutive(),
        };
    match culprits.filter(|culprits| !culprits.is_empty()) {
        Some(culprits) => format!("{verb} the contribution of {}", culprits.as_ranks()),
        None => format!(
            "combine {} contributions, which are not those of {} ranks once each",
            found.count(),
            expected.count()
        ),
    }
}
