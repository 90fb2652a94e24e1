//! Looks up the labels of the block that is being read.

use collsim_sim_core::{InputError, Lookup};

use super::cursor::Word;
use crate::lines::shown;

const FIRST_SLOTS: usize = 1 << 8;

/// A hash table with linear probing. A schedule names about three labels for each operation, so the table
/// must be small and quick. It never needs clearing: a slot of an earlier block counts as free.
pub(super) struct Labels {
    /// The key and the operation of each label of the block.
    defined: Vec<(u64, u32)>,
    /// Each holds a label's number, counted from 1 through the file. They are a power of two, at most a quarter
    /// of them in use.
    slots: Vec<u32>,
    /// The number of the block's first label.
    first: u32,
    /// The keys of labels that are too long to be their own. Ranks mostly use the same, so it outlasts a block.
    long: Lookup<Box<[u8]>, u64>,
}

impl Default for Labels {
    fn default() -> Self {
        Self { defined: Vec::new(), slots: vec![0; FIRST_SLOTS], first: 1, long: Lookup::default() }
    }
}

impl Labels {
    /// Gives the operation that had this label before, if there is one.
    #[inline(always)]
    pub(super) fn define(&mut self, label: Word, operation: u32) -> Option<u32> {
        let key = self.key(label);
        let free = match self.search(key) {
            Ok(earlier) => return Some(earlier),
            Err(free) => free,
        };
        self.slots[free] = self.first + self.defined.len() as u32;
        self.defined.push((key, operation));
        if self.defined.len() > self.slots.len() / 4 {
            self.grow();
        }
        None
    }

    #[inline(always)]
    pub(super) fn find(&mut self, label: Word) -> Result<u32, InputError> {
        let key = self.key(label);
        self.search(key).map_err(|_| undefined(label.text))
    }

    /// Ends a block.
    pub(super) fn forget(&mut self) {
        const FEW: usize = 1024;
        if self.long.len() > FEW.max(8 * self.defined.len()) {
            self.long = Lookup::default();
        }
        self.first += self.defined.len() as u32;
        self.defined.clear();
    }

    #[inline(always)]
    fn key(&mut self, label: Word) -> u64 {
        label.packed.unwrap_or_else(|| self.long_key(label.text))
    }

    fn long_key(&mut self, label: &[u8]) -> u64 {
        self.long.get(label).copied().unwrap_or_else(|| {
            // ASCII never sets the top bit.
            let key = 1 << 63 | self.long.len() as u64;
            self.long.insert(label.into(), key);
            key
        })
    }

    /// The operation of `key`, or else the free slot for it.
    #[inline(always)]
    fn search(&self, key: u64) -> Result<u32, usize> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut place =
            ((u128::from(key.wrapping_mul(GOLDEN_RATIO)) * self.slots.len() as u128) >> 64) as usize;
        loop {
            match self.defined.get(self.slots[place].wrapping_sub(self.first) as usize) {
                None => return Err(place),
                Some(&(found, operation)) if found == key => return Ok(operation),
                Some(_) => place = (place + 1) & (self.slots.len() - 1),
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; 2 * self.slots.len()];
        for (number, &(key, _)) in (self.first..).zip(&self.defined) {
            if let Err(free) = self.search(key) {
                self.slots[free] = number;
            }
        }
    }
}

#[cold]
fn undefined(label: &[u8]) -> InputError {
    InputError::new(format!("no operation above in this block has the label `{}`", shown(label)))
        .fix("define a label before a dependency names it")
}
