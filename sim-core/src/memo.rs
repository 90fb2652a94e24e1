//! Remembers recent values of a function that is dear to compute.

/// A table in which each key has one place, and a new key takes the place of an old one. It changes how long a run
/// takes, and nothing else.
pub struct Memo<V> {
    places: Box<[(Key, V); PLACES]>,
}

/// A number that takes many values, such as a size, and one that takes few, none of them `u32::MAX`.
type Key = (u64, u32);

const PLACES: usize = 1024;

impl<V: Copy> Memo<V> {
    /// Every place begins with `filler`, under a key that is never asked for. That spares a test for an empty one.
    pub fn new(filler: V) -> Self {
        Self { places: Box::new([((0, u32::MAX), filler); PLACES]) }
    }

    /// The value for `key`, which `compute` gives if it is not remembered.
    #[inline(always)]
    pub fn get(&mut self, key: Key, compute: impl FnOnce() -> V) -> &V {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = key.0.wrapping_add(key.1.into()).wrapping_mul(GOLDEN_RATIO);
        let place = &mut self.places[(hash >> (u64::BITS - PLACES.ilog2())) as usize];
        if place.0 != key {
            fill(place, key, compute);
        }
        &place.1
    }
}

#[inline(never)]
fn fill<V>(place: &mut (Key, V), key: Key, compute: impl FnOnce() -> V) {
    *place = (key, compute());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_share_a_place_keep_their_own_values() {
        let mut memo = Memo::new((0, 9));
        for key in (0..2).flat_map(|_| 0..3 * PLACES as u64).flat_map(|size| [(size, 0), (size, 1)]) {
            assert_eq!(*memo.get(key, || key), key);
            assert_eq!(*memo.get(key, || unreachable!("it is remembered")), key);
        }
    }
}
