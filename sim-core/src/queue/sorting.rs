//! Sorts the events of a large round. A counting sort by owner and time leaves only a few events each to compare.

use super::entry::Entry;

/// Replaces `sorted` with the events of all `lists`, the first of which has some. `buckets` is room for the work.
#[inline(always)]
pub(super) fn sort<E: Copy>(lists: &[Vec<Entry<E>>], buckets: &mut Vec<u32>, sorted: &mut Vec<Entry<E>>) {
    let count = lists.iter().map(Vec::len).sum();
    let widen = |(least, most): (u64, u64), entry: &Entry<E>| (least.min(entry.place), most.max(entry.place));
    let (least, most) = lists.iter().flatten().fold((u64::MAX, 0), widen);
    let coarseness = ((most - least) / count as u64).checked_ilog2().map_or(0, |bits| bits + 1);
    let bucket = move |entry: &Entry<E>| entry.place.wrapping_sub(least).wrapping_shr(coarseness) as usize;
    buckets.clear();
    buckets.resize((most - least).wrapping_shr(coarseness) as usize + 1, 0);
    sorted.resize(count, lists[0][0]);
    let (sorted, ends) = (sorted.as_mut_slice(), buckets.as_mut_slice());
    lists.iter().for_each(|list| tally(list, bucket, ends));
    ends.iter_mut().fold(0, |start: u32, size| start.wrapping_add(std::mem::replace(size, start)));
    lists.iter().for_each(|list| deal(list, bucket, ends, sorted));
    let mut done = 0;
    while let Some(pair) = sorted[done..].array_windows().position(|[one, next]| one.turn() > next.turn()) {
        let bucket = bucket(&sorted[done + pair]);
        let start = bucket.checked_sub(1).map_or(0, |before| ends[before] as usize);
        done = ends[bucket] as usize;
        sorted[start..done].sort_unstable_by_key(Entry::turn);
    }
}

/// Adds each of `entries` to the size of its bucket. Inlined, this loop and the next run out of registers.
#[inline(never)]
fn tally<T>(entries: &[T], bucket: impl Fn(&T) -> usize, sizes: &mut [u32]) {
    entries.iter().for_each(|entry| sizes[bucket(entry)] = sizes[bucket(entry)].wrapping_add(1));
}

/// Puts each of `entries` at the `next` place of its bucket in `sorted`.
#[inline(never)]
fn deal<T: Copy>(entries: &[T], bucket: impl Fn(&T) -> usize, next: &mut [u32], sorted: &mut [T]) {
    for entry in entries {
        let place = &mut next[bucket(entry)];
        sorted[*place as usize] = *entry;
        *place = place.wrapping_add(1);
    }
}
