use std::ops::{Index, IndexMut};

/// Values under `u32` keys, which take half the room of pointers. The slot freed last is reused first, while
/// it is still in the cache.
#[derive(Clone, Debug)]
pub struct Slab<T> {
    slots: Vec<Option<T>>,
    free: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), free: Vec::new() }
    }
}

impl<T> Slab<T> {
    /// One with room for `capacity` values, which takes no memory until it is used and spares a copy later.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { slots: Vec::with_capacity(capacity), free: Vec::with_capacity(capacity) }
    }

    /// Stores `value` and returns its key.
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        let key = self.free.pop().unwrap_or_else(|| self.grow());
        // The slot is empty, so there is nothing to drop.
        std::mem::forget(self.slots[key as usize].replace(value));
        key
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.slots.push(None);
        u32::try_from(self.slots.len() - 1).expect("a slab holds fewer than 2^32 values")
    }

    /// Takes the value under `key` out. Panics if there is none.
    #[inline(always)]
    pub fn remove(&mut self, key: u32) -> T {
        self.free.push(key);
        self.slots[key as usize].take().expect("the key is in use")
    }

    /// The value under `key`, if any.
    #[inline]
    pub fn get(&self, key: u32) -> Option<&T> {
        self.slots.get(key as usize)?.as_ref()
    }

    /// The value under `key`, if any, to change.
    #[inline]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.slots.get_mut(key as usize)?.as_mut()
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys and values, by key.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.slots.iter().zip(0..).filter_map(|(slot, key)| Some((key, slot.as_ref()?)))
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: u32) -> &T {
        self.get(key).expect("the key is in use")
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, key: u32) -> &mut T {
        self.get_mut(key).expect("the key is in use")
    }
}
