//! Names the causes for which a simulated rank holds memory, and adds up how much. That memory is counted, never
//! allocated.

use std::ops::{Index, IndexMut};

use collsim_sim_core::Bytes;
use serde::{Serialize, Serializer};

use crate::named_enum;

named_enum! {
    /// Why a rank holds memory.
    #[derive(PartialOrd, Ord)]
    #[non_exhaustive]
    MemoryCause, "cause of memory" {
        /// The program's send and receive buffers.
        Buffers = "buffers",
        /// Temporary buffers of an algorithm.
        Scratch = "scratch",
        /// Messages that came before their receive, with the library's overhead.
        Unexpected = "unexpected",
        /// Open sends and receives.
        Requests = "requests",
        /// Queue pairs, sockets and their buffers.
        Connections = "connections",
        /// Windows for one-sided access.
        Windows = "windows",
    }
}

/// An amount of memory for each cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint([Bytes; MemoryCause::ALL.len()]);

impl Footprint {
    /// Each cause with its amount.
    pub fn iter(&self) -> impl Iterator<Item = (MemoryCause, Bytes)> + use<> {
        MemoryCause::ALL.iter().copied().zip(self.0)
    }

    /// The sum over the causes.
    pub fn total(&self) -> Bytes {
        self.0.into_iter().sum()
    }
}

impl Index<MemoryCause> for Footprint {
    type Output = Bytes;

    #[inline]
    fn index(&self, cause: MemoryCause) -> &Bytes {
        &self.0[cause as usize]
    }
}

impl IndexMut<MemoryCause> for Footprint {
    #[inline]
    fn index_mut(&mut self, cause: MemoryCause) -> &mut Bytes {
        &mut self.0[cause as usize]
    }
}

impl Serialize for Footprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(cause, bytes)| (cause.name(), bytes.0)))
    }
}
