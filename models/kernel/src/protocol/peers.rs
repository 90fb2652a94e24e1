//! The set of ranks that one rank has a connection to.

use collsim_spec::Rank;

/// The ranks that one rank has a connection to.
///
/// Most algorithms talk to ranks a power of two away, and those take one bit each, which is what lets a
/// million ranks keep exact sets.
#[derive(Default)]
pub(super) struct Peers {
    /// Bit k: the rank 2^k ahead. Bit 32 + k: the rank 2^k behind.
    powers: u64,
    others: Option<Box<Others>>,
}

enum Others {
    Sorted(Vec<u32>),
    /// These hold the powers of two as well.
    Bits(Vec<u64>),
}

impl Peers {
    /// Adds `peer` to the set of `me`, in a job of `ranks`. True if it is new.
    #[inline(always)]
    pub(super) fn insert(&mut self, me: Rank, peer: Rank, ranks: u32) -> bool {
        if let Some(Others::Bits(bits)) = self.others.as_deref_mut() {
            return set_bit(bits, peer.0);
        }
        let ahead = peer.0.wrapping_sub(me.0).wrapping_add(if peer < me { ranks } else { 0 });
        let bit = match (ahead, ranks.wrapping_sub(ahead)) {
            (ahead, _) if ahead.is_power_of_two() => u64::from(ahead),
            (_, behind) if behind.is_power_of_two() => u64::from(behind) << 32,
            _ => return self.insert_other(me, peer, ranks),
        };
        let is_new = self.powers & bit == 0;
        self.powers |= bit;
        is_new
    }

    #[inline(never)]
    fn insert_other(&mut self, me: Rank, Rank(peer): Rank, ranks: u32) -> bool {
        let others = &mut **self.others.get_or_insert_with(|| Box::new(Others::Sorted(Vec::new())));
        let Others::Sorted(peers) = others else { unreachable!("bits need no other set") };
        let is_new = peers.binary_search(&peer).map_err(|place| peers.insert(place, peer)).is_err();
        // Bits take over once they cost at most a few times as much, which keeps insertion short.
        if peers.len() > 1 + ranks as usize / 256 {
            let mut bits = vec![0; ranks.div_ceil(64) as usize];
            let ahead = |bit: u32| if bit < 32 { 1 << bit } else { ranks - (1 << (bit - 32)) };
            let powers =
                (0..64).filter(|bit| self.powers >> bit & 1 == 1).map(|bit| (me.0 + ahead(bit)) % ranks);
            powers.chain(peers.iter().copied()).for_each(|peer| _ = set_bit(&mut bits, peer));
            *others = Others::Bits(bits);
        }
        is_new
    }
}

/// True if it was not set.
#[inline(always)]
fn set_bit(bits: &mut [u64], index: u32) -> bool {
    let (word, bit) = (&mut bits[(index / 64) as usize], 1 << (index % 64));
    std::mem::replace(word, *word | bit) & bit == 0
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use collsim_sim_core::random::Stream;

    use super::*;

    #[test]
    fn peers_agree_with_a_plain_set() {
        for ranks in [2, 3, 8, 100, 5000] {
            let (me, mut peers, mut plain) = (Rank(ranks / 3), Peers::default(), BTreeSet::new());
            for draw in 0..2000 {
                let peer = Rank(Stream::new(1, "peers").below(ranks.into(), 0, draw) as u32);
                assert!(peer == me || peers.insert(me, peer, ranks) == plain.insert(peer));
            }
        }
    }
}
