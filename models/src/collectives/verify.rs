//! Checks a rank's result against what MPI promises, and says what is wrong with it.

use collsim_sim_core::{Bytes, RangeSet};

use super::{Call, Collective};
use crate::data::{CORRUPTION_FIX, Content, Exchange, Kind, Payload, Stamp, Verification};

const WITNESSES: u32 = u64::BITS;
pub(super) const BARRIER_FIX: &str =
    "a rank may leave only after a chain of messages from every other rank has reached it";

/// The rank that is the witness of that number in a barrier.
fn witness(number: u32, ranks: u32) -> u32 {
    if ranks <= WITNESSES {
        number
    } else {
        (u64::from(number) * u64::from(ranks - 1) / u64::from(WITNESSES - 1)) as u32
    }
}

/// The bit of `rank` if it is a witness, or else none.
pub(super) fn witness_bit(rank: u32, ranks: u32) -> u64 {
    let number = if ranks <= WITNESSES { rank } else { (rank * (WITNESSES - 1)).div_ceil(ranks - 1) };
    u64::from(witness(number, ranks) == rank) << number
}

#[inline(always)]
pub(super) fn check(call: &Call, stamp: Stamp) {
    let Some(expected) = expected(call, stamp) else { return check_barrier(call) };
    let mut world = call.comm.world();
    if expected.kind == Kind::Sum && call.ranks() > Content::EXACT_CONTRIBUTORS {
        world.verification = world.verification.max(Verification::Hashed);
    }
    if let Some(difference) = world.buffers.first_difference(call.recv, expected) {
        drop(world);
        report(call, Content { stamp, ..expected }, difference);
    }
}

#[cold]
fn report(call: &Call, expected: Content, (start, end, found): (u64, u64, Content)) {
    let (mut world, me) = (call.comm.world(), call.comm.world_rank());
    let (kind, fault, fix) = explain(call, start, expected, found);
    world.wrong_data.note(kind, me, || {
        let (end, place) = locate(call, start, end);
        let name = call.collective.mpi_name();
        (
            format!("after {name} on rank {me}, bytes {start} to {} of the result{place} {fault}", end - 1),
            fix.to_owned(),
        )
    });
}

/// What `recv` must hold, from its start.
fn expected(call: &Call, stamp: Stamp) -> Option<Content> {
    use Collective::*;
    let (me, ranks) = (call.comm.rank(), call.ranks());
    let reduced = |address, count| Content::reduced(stamp, address, 0, count, ranks, call.commutative);
    Some(match call.collective {
        Barrier => return None,
        Allgather | Allgatherv | Bcast | Gather | Gatherv => Content::moved(stamp, Bytes::ZERO),
        Scatter | Scatterv => Content::moved(stamp, call.layout.offset(me)),
        Alltoall | Alltoallv => Content::plain(Kind::Incoming),
        Allreduce | Reduce => reduced(Bytes::ZERO, ranks),
        ReduceScatter => reduced(call.layout.offset(me), ranks),
        Scan => reduced(Bytes::ZERO, me + 1),
    })
}

fn check_barrier(call: &Call) {
    let (mut world, me, ranks) = (call.comm.world(), call.comm.world_rank(), call.ranks());
    if ranks > WITNESSES {
        world.verification = world.verification.max(Verification::Sampled);
    }
    let Ok(Payload::Uniform(heard)) = world.buffers.read(call.recv) else { return };
    if heard.mark.count_ones() < ranks.min(WITNESSES) {
        world.wrong_data.note("early_exit", me, || {
            let unheard = (0..ranks.min(WITNESSES)).filter(|number| heard.mark >> number & 1 == 0);
            let unheard = unheard.map(|number| witness(number, ranks)).collect::<RangeSet>().as_ranks();
            (
                format!("rank {me} left MPI_Barrier without having heard from {unheard}"),
                BARRIER_FIX.to_owned(),
            )
        });
    }
}

fn has_blocks_by_sender(collective: Collective) -> bool {
    use Collective::*;
    matches!(collective, Allgather | Allgatherv | Gather | Gatherv | Alltoall | Alltoallv)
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
    const INDICES: &str = "check the block index and the peer of each step";
    let address = found.shift.wrapping_add(start);
    match found.kind {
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
        Kind::Corrupted => ("corrupted_data", "were damaged on their way".into(), CORRUPTION_FIX),
        Kind::Garbled => (
            "wrong_operands",
            "combine parts that do not belong together".into(),
            "check the offsets of the operands",
        ),
        _ if found.stamp != expected.stamp => (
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
        Kind::Sum | Kind::Product if (found.kind, found.shift) == (expected.kind, expected.shift) => (
            "wrong_contributions",
            contributions(call.ranks(), expected, found),
            "each contribution must be combined exactly once",
        ),
        Kind::Moved if call.collective != Collective::Bcast && expected.kind == Kind::Moved => {
            let block = call.layout.block_at(Bytes(address));
            let within = address.wrapping_sub(call.layout.offset(block).0);
            ("misplaced_block", format!("hold the block of rank {block}, from its byte {within} on"), INDICES)
        }
        _ if found.kind == expected.kind => {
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
    if found.kind == Kind::Product {
        let held = RangeSet::from_ranges([found.mark as u32..=found.mark as u32 + found.count - 1]);
        return format!("combine {} and not ranks 0-{}", held.as_ranks(), expected.count - 1);
    }
    let (verb, weight) = match found.count < expected.count {
        true => ("lack", expected.mark.wrapping_sub(found.mark)),
        false => ("hold one time too many", found.mark.wrapping_sub(expected.mark)),
    };
    let count = found.count.abs_diff(expected.count);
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
            found.count, expected.count
        ),
    }
}
