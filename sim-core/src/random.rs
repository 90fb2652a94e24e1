//! Draws random numbers by key. A draw depends on (seed, purpose, entity, counter) and on nothing drawn before it, so a
//! new fault shifts no other draw and no rank needs a generator of its own.

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

/// The draws of one seed for one purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(u64);

impl Stream {
    /// The stream that `seed` gives for `purpose`, such as `"placement"`.
    pub fn new(seed: u64, purpose: &str) -> Self {
        Self(purpose.bytes().fold(mix(seed), |key, byte| mix(key ^ u64::from(byte))))
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(self, entity: u64, counter: u64) -> u64 {
        mix(mix(self.0 ^ entity) ^ counter)
    }

    /// A number in `0..bound`, or 0 if that is empty.
    #[inline]
    pub fn below(self, bound: u64, entity: u64, counter: u64) -> u64 {
        ((u128::from(self.bits(entity, counter)) * u128::from(bound)) >> 64) as u64
    }

    /// A number from 0 up to, but not including, 1.
    #[inline]
    pub fn fraction(self, entity: u64, counter: u64) -> f64 {
        (self.bits(entity, counter) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// True with the given probability.
    pub fn chance(self, probability: f64, entity: u64, counter: u64) -> bool {
        self.fraction(entity, counter) < probability
    }

    /// A portable generator, for a distribution or a shuffle that needs several draws.
    pub fn generator(self, entity: u64, counter: u64) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.bits(entity, counter))
    }
}

/// A fixed one-to-one hash: one step of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
pub fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_splitmix64() {
        // The first outputs of the reference generator from state 0.
        assert_eq!([mix(0), mix(0x9e37_79b9_7f4a_7c15)], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    }

    #[test]
    fn each_part_of_the_key_changes_the_draw() {
        let (stream, others) = (Stream::new(1, "a"), [Stream::new(2, "a"), Stream::new(1, "b")]);
        let draws = [
            stream.bits(0, 1),
            stream.bits(1, 0),
            stream.bits(0, 0),
            others[0].bits(0, 0),
            others[1].bits(0, 0),
        ];
        assert_eq!(std::collections::BTreeSet::from(draws).len(), draws.len());
        let hits = (0..100_000).filter(|&entity| stream.chance(0.25, entity, 0)).count();
        assert!((24_500..25_500).contains(&hits), "{hits}");
    }
}
