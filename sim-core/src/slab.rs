//! Stores values under small integer keys, and reuses the slots that are freed.

use std::ops::{Index, IndexMut};

/// Values under `u32` keys, which take half the room of pointers. The slot freed last is reused first, while
/// it is still in the cache.
#[derive(Clone, Debug)]
pub struct Slab<T> {
    slots: Vec<Slot<T>>,
    /// The head of a list through the free slots, which ends just past the last slot.
    first_free: u32,
    len: u32,
}

#[derive(Clone, Debug)]
enum Slot<T> {
    Full(T),
    Free { next: u32 },
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<T> Slab<T> {
    /// One with room for `capacity` values, which takes no memory until it is used and spares a copy later.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { slots: Vec::with_capacity(capacity), first_free: 0, len: 0 }
    }

    /// Stores `value` and returns its key.
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        let key = self.first_free;
        let slot = match self.slots.get_mut(key as usize) {
            Some(slot) => slot,
            None => grow(&mut self.slots),
        };
        let Slot::Free { next } = *slot else { unreachable!("the list holds only free slots") };
        (self.first_free, self.len) = (next, self.len.wrapping_add(1));
        // The slot is free, so there is nothing to drop.
        std::mem::forget(std::mem::replace(slot, Slot::Full(value)));
        key
    }

    /// Takes the value under `key` out. Panics if there is none.
    #[inline(always)]
    pub fn remove(&mut self, key: u32) -> T {
        let free = Slot::Free { next: self.first_free };
        let Some(Slot::Full(value)) =
            self.slots.get_mut(key as usize).map(|slot| std::mem::replace(slot, free))
        else {
            vacant()
        };
        (self.first_free, self.len) = (key, self.len.wrapping_sub(1));
        value
    }

    /// Drops the value under `key` where it lies. Panics if there is none.
    #[inline(always)]
    pub fn discard(&mut self, key: u32) {
        let Some(slot @ Slot::Full(_)) = self.slots.get_mut(key as usize) else { vacant() };
        *slot = Slot::Free { next: self.first_free };
        (self.first_free, self.len) = (key, self.len.wrapping_sub(1));
    }

    /// The value under `key`, if any.
    #[inline(always)]
    pub fn get(&self, key: u32) -> Option<&T> {
        match self.slots.get(key as usize)? {
            Slot::Full(value) => Some(value),
            Slot::Free { .. } => None,
        }
    }

    /// The value under `key`, if any, to change.
    #[inline(always)]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        match self.slots.get_mut(key as usize)? {
            Slot::Full(value) => Some(value),
            Slot::Free { .. } => None,
        }
    }

    /// Starts to load the slot of `key`, which need not exist.
    #[inline(always)]
    pub fn prefetch(&self, key: u32) {
        crate::cache::prefetch_in(&self.slots, key as usize);
    }

    /// Starts to load the slot that the next value will get.
    #[inline(always)]
    pub fn prefetch_vacancy(&self) {
        self.prefetch(self.first_free);
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// About the most values that it has held at once.
    pub fn peak(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The keys and values, by key.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..self.slots.len() as u32).filter_map(|key| Some((key, self.get(key)?)))
    }
}

/// A panic without arguments, which the compiler would else prepare on the usual path.
#[cold]
#[inline(never)]
fn vacant() -> ! {
    panic!("no value has this key")
}

/// Adds some free slots, and gives the first.
#[cold]
fn grow<T>(slots: &mut Vec<Slot<T>>) -> &mut Slot<T> {
    const AT_ONCE: usize = 32;
    slots.reserve(1);
    let first = slots.len();
    let end = u32::try_from(slots.capacity().min(first + AT_ONCE)).expect("a slab has fewer than 2^32 slots");
    slots.extend((first as u32..end).map(|key| Slot::Free { next: key + 1 }));
    &mut slots[first]
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, key: u32) -> &T {
        self.get(key).unwrap_or_else(|| vacant())
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline(always)]
    fn index_mut(&mut self, key: u32) -> &mut T {
        self.get_mut(key).unwrap_or_else(|| vacant())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::random::Stream;

    #[test]
    fn a_slab_agrees_with_a_map_and_reuses_its_keys() {
        let (draws, mut slab, mut plain) = (Stream::new(1, "slab"), Slab::with_capacity(5), BTreeMap::new());
        let mut most = 0;
        for step in 0..5000 {
            let victim = plain.keys().nth(draws.below(plain.len() as u64 + 1, step, 0) as usize).copied();
            match victim.filter(|_| draws.chance(0.48, step, 1)) {
                Some(key) => assert_eq!(Some(slab.remove(key)), plain.remove(&key)),
                None => assert_eq!(plain.insert(slab.insert(step), step), None),
            }
            most = most.max(plain.len());
            assert_eq!(slab.len(), plain.len());
        }
        assert!(slab.iter().eq(plain.iter().map(|(&key, value)| (key, value))));
        assert!(plain.keys().all(|&key| (key as usize) < most));
    }
}
