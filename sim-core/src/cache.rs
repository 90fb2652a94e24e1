//! Gives the processor hints to load memory early. That changes how long a run takes, and nothing else.

const LINE: usize = 64;

/// The first cache lines of something. They are never read through this, so it may outlive that thing.
#[derive(Clone, Copy, Default)]
pub struct Lines(usize);

impl Lines {
    const MOST: usize = 8;

    /// The address of the first line leaves room for their number.
    #[inline(always)]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        let address = std::ptr::from_ref(value).addr();
        let count = (address % LINE + size_of_val(value)).div_ceil(LINE).min(Self::MOST);
        Self(address - address % LINE + count)
    }

    /// Starts to load them.
    #[inline(always)]
    pub fn prefetch(self) {
        let mut address = self.0;
        for _ in 0..self.0 % LINE {
            load(address);
            address = address.wrapping_add(LINE);
        }
    }
}

#[inline(always)]
fn load(address: usize) {
    branches::prefetch_read_data::<u8, 0>(std::ptr::without_provenance(address));
}

/// Starts to load the first bytes of `value`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    load(std::ptr::from_ref(value).addr());
}

/// Starts to load one of `values`, with its second line if it may well have one. An `index` beyond them does no harm.
#[inline(always)]
pub fn prefetch_in<T>(values: &[T], index: usize) {
    let start = values.as_ptr().wrapping_add(index).addr();
    load(start);
    if size_of::<T>() > align_of::<T>().max(16) {
        load(start.wrapping_add(size_of::<T>() - 1));
    }
}
