//! The set of ranks that each rank has a connection to.

use collsim_sim_core::cache;
use collsim_spec::Rank;

/// The ranks that one rank has a connection to.
///
/// Most algorithms talk to ranks a power of two away, and those take one bit each, which is what lets a
/// million ranks keep exact sets.
#[derive(Default)]
pub(super) struct Peers {
    /// Bit k: the rank 2^k ahead. Bit 32 + k: the rank 2^k behind.
    powers: u64,
    others: Others,
}

/// Where the other peers are in the [`PeerSets`].
#[derive(Clone, Copy, Default)]
enum Others {
    #[default]
    None,
    Sorted(u32),
    /// These hold the powers of two as well.
    Bits(u32),
}

/// The peers of all ranks that are no power of two away.
pub(super) struct PeerSets {
    ranks: u32,
    sorted: Vec<Vec<u32>>,
    /// A bit for each rank of the job, for one rank after the other.
    bits: Vec<u64>,
}

impl PeerSets {
    /// For a job of so many `ranks`.
    pub(super) fn new(ranks: u32) -> Self {
        Self { ranks, sorted: Vec::new(), bits: Vec::new() }
    }

    /// Adds `peer` to the `peers` of `me`. True if it is new.
    #[inline(always)]
    pub(super) fn insert(&mut self, peers: &mut Peers, me: Rank, peer: Rank) -> bool {
        if let Others::Bits(first) = peers.others {
            return self.set_bit(first, peer.0);
        }
        let ahead = peer.0.wrapping_sub(me.0).wrapping_add(if peer < me { self.ranks } else { 0 });
        let bit = match (ahead, self.ranks.wrapping_sub(ahead)) {
            (ahead, _) if ahead.is_power_of_two() => u64::from(ahead),
            (_, behind) if behind.is_power_of_two() => u64::from(behind) << 32,
            _ => return self.insert_other(peers, me, peer),
        };
        let is_new = peers.powers & bit == 0;
        peers.powers |= bit;
        is_new
    }

    #[inline(never)]
    fn insert_other(&mut self, peers: &mut Peers, me: Rank, Rank(peer): Rank) -> bool {
        let Others::Sorted(place) = peers.others else {
            peers.others = Others::Sorted(self.sorted.len() as u32);
            self.sorted.push(vec![peer]);
            return true;
        };
        let (list, ranks) = (&mut self.sorted[place as usize], self.ranks);
        let is_new = list.binary_search(&peer).map_err(|place| list.insert(place, peer)).is_err();
        // Bits take over once they cost at most a few times as much, which keeps insertion short.
        if list.len() > 1 + ranks as usize / 256
            && let Ok(first) = u32::try_from(self.bits.len())
        {
            let ahead = |bit: u32| if bit < 32 { 1 << bit } else { ranks - (1 << (bit - 32)) };
            let powers =
                (0..64).filter(|bit| peers.powers >> bit & 1 == 1).map(|bit| (me.0 + ahead(bit)) % ranks);
            let all = powers.chain(std::mem::take(list));
            self.bits.resize(self.bits.len() + ranks.div_ceil(64) as usize, 0);
            all.for_each(|peer| _ = self.set_bit(first, peer));
            peers.others = Others::Bits(first);
        }
        is_new
    }

    /// True if it was not set.
    #[inline(always)]
    fn set_bit(&mut self, first: u32, peer: u32) -> bool {
        let (word, bit) = (&mut self.bits[word_of(first, peer)], 1 << (peer % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, peers: &Peers, peer: Rank) {
        if let Others::Bits(first) = peers.others {
            cache::prefetch_in(&self.bits, word_of(first, peer.0));
        }
    }
}

#[inline(always)]
fn word_of(first: u32, peer: u32) -> usize {
    first as usize + (peer / 64) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use collsim_sim_core::random::Stream;

    use super::*;

    #[test]
    fn peers_agree_with_a_plain_set() {
        for ranks in [2, 3, 8, 100, 5000] {
            let (mut sets, mut plain) = (PeerSets::new(ranks), BTreeSet::new());
            let mut owners = [0, ranks / 2].map(|me| (Rank(me), Peers::default()));
            for draw in 0..4000 {
                let (me, peers) = &mut owners[draw as usize % 2];
                let peer = Rank(Stream::new(1, "peers").below(ranks.into(), 0, draw) as u32);
                assert!(peer == *me || sets.insert(peers, *me, peer) == plain.insert((*me, peer)));
            }
        }
    }
}
