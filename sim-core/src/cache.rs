//! Gives the processor a hint to load memory early. That changes how long a run takes, and nothing else.

/// Starts to load the first bytes of `value`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    branches::prefetch_read_data::<u8, 0>(std::ptr::from_ref(value).cast());
}
