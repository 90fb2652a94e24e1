//! Finds the ranks ahead of and behind a rank in a ring. It compares instead of dividing, as it runs once a message.

/// The rank `distance` places after `rank`, for a distance of at most `size`.
#[inline]
pub(crate) fn ahead(rank: u32, distance: u32, size: u32) -> u32 {
    let room = size - rank;
    if distance < room { rank + distance } else { distance - room }
}

/// The rank `distance` places before `rank`, for a distance of at most `size`.
#[inline]
pub(crate) fn behind(rank: u32, distance: u32, size: u32) -> u32 {
    if distance <= rank { rank - distance } else { size - (distance - rank) }
}

/// The number of doublings that take 1 to `size` or beyond.
pub(crate) fn ceil_log2(size: u32) -> u32 {
    size.next_power_of_two().ilog2()
}

/// The powers of two below `size`, rising.
pub(crate) fn doublings(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..ceil_log2(size) as u8).map(|step| 1 << step)
}

/// P(P-1): a message from each of `size` ranks to each other one.
pub(crate) fn all_pairs(size: u32) -> u64 {
    u64::from(size) * u64::from(size - 1)
}
