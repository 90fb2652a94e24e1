//! Hints to the processor's cache. They change how long a run takes, and nothing else.

const LINE: usize = 64;

/// Starts to load `value`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    Address::of(value).prefetch(size_of_val(value));
}

/// Where a value lies, or once lay.
#[derive(Clone, Copy, Debug, Default)]
pub struct Address(usize);

impl Address {
    /// That of `value`.
    #[inline(always)]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        Self(std::ptr::from_ref(value).addr())
    }

    /// Starts to load the `len` bytes from here on, or the first few lines of them.
    #[inline(always)]
    pub fn prefetch(self, len: usize) {
        const MOST: usize = 6 * LINE;
        let len = len.min(MOST);
        let load = |offset| {
            branches::prefetch_read_data::<u8, 0>(std::ptr::without_provenance(self.0.wrapping_add(offset)))
        };
        (0..len.div_ceil(LINE)).for_each(|line| load(line.wrapping_mul(LINE)));
        load(len.saturating_sub(1));
    }
}
