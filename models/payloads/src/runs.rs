//! Stores the contents of a buffer as runs of bytes that are alike.

use std::ops::Range;

use smallvec::SmallVec;

use super::Content;

/// Bytes of one content, from the end of the run before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub end: u64,
    pub content: Content,
}

/// The contents of a buffer as runs that cover it, no two neighbours alike.
#[derive(Clone, Debug)]
pub(super) struct Runs(SmallVec<[Run; 1]>);

impl Runs {
    #[inline]
    pub(super) fn filled(len: u64, content: Content) -> Self {
        Self(SmallVec::from_buf([Run { end: len, content }]))
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// The content of the `len` bytes from `start` on, if there are any and they lie in one run.
    #[inline(always)]
    pub(super) fn uniform(&self, start: u64, len: u64) -> Option<&Content> {
        let runs = self.0.as_slice();
        let run = runs.get(index_at(runs, start))?;
        (len.wrapping_sub(1) < run.end.wrapping_sub(start)).then_some(&run.content)
    }

    /// The runs in `start..end`, which is not empty, as (start, end, content).
    pub(super) fn within(&self, mut start: u64, end: u64) -> impl Iterator<Item = (u64, u64, Content)> {
        let runs = self.0.as_slice();
        runs[index_at(runs, start)..].iter().map_while(move |run| {
            let piece = (start, run.end.min(end), run.content);
            start = run.end;
            (piece.0 < end).then_some(piece)
        })
    }

    /// Overwrites `start..end`, which is not empty.
    #[inline(always)]
    pub(super) fn set(&mut self, start: u64, end: u64, content: Content) {
        let runs = self.0.as_mut_slice();
        let first = index_at(runs, start);
        let (this_start, this_end) = (runs[..first].last().map_or(0, |before| before.end), runs[first].end);
        // Most writes only let a run grow into its neighbour, or fill the buffer.
        if this_start < start {
            if end == this_end && runs.get(first + 1).is_some_and(|next| next.content == content) {
                return runs[first].end = start;
            }
        } else if first > 0 && end < this_end && runs[first - 1].content == content {
            return runs[first - 1].end = end;
        } else if runs.len() == 1 && end == this_end {
            return runs[0].content = content;
        }
        self.replace(first, this_start < start, start, Run { end, content });
    }

    /// The same for any write, from `start` to the end of `new`. It begins in run `first`, of which it may leave a head.
    #[inline(never)]
    fn replace(&mut self, first: usize, leaves_head: bool, start: u64, mut new: Run) {
        let runs = self.0.as_mut_slice();
        let last =
            if new.end <= runs[first].end { first } else { first + search(&runs[first..], new.end - 1) };
        if runs[last].content == new.content {
            new.end = runs[last].end;
        }
        let mut gone = first..last + usize::from(runs[last].end == new.end);
        let joins_next =
            gone.end > last && runs.get(gone.end).is_some_and(|next| next.content == new.content);
        if !leaves_head {
            gone.start -= usize::from(first > 0 && runs[first - 1].content == new.content);
        } else if runs[first].content != new.content {
            if gone.is_empty() {
                let head = runs[first];
                self.0.insert(first, head);
                gone.end += 1;
            }
            self.0[first].end = start;
            gone.start += 1;
        }
        if !joins_next {
            let Some(place) = gone.next() else { return self.0.insert(gone.start, new) };
            self.0[place] = new;
        }
        if !gone.is_empty() {
            self.0.copy_within(gone.end.., gone.start);
            self.0.truncate(self.count() - gone.len());
        }
    }

    /// Overwrites all from `start` to the end of the last of the `new` runs, in one pass.
    pub(super) fn set_all(&mut self, start: u64, new: &[Run]) {
        let Some(&Run { end, .. }) = new.last() else { return };
        let (first, after) = (index_at(&self.0, start), self.0.partition_point(|run| run.end <= end));
        let head = self
            .around(start)
            .filter(|run| run.0.start < start)
            .map(|(_, content)| Run { end: start, content });
        let mut all = Vec::with_capacity(first + 1 + new.len() + self.count() - after);
        for part in [&self.0[..first], head.as_slice(), new, &self.0[after..]] {
            all.extend_from_slice(part);
        }
        self.join_alike(all);
    }

    /// Overwrites each of `parts`, which are in order and apart, in one pass.
    pub(super) fn set_each(&mut self, parts: &[(u64, Run)]) {
        let (mut old, mut all) =
            (self.0.iter().copied().peekable(), Vec::with_capacity(self.count() + 2 * parts.len()));
        for &(start, run) in parts {
            all.extend(std::iter::from_fn(|| old.next_if(|old| old.end <= start)));
            if all.last().map_or(0, |last: &Run| last.end) < start {
                all.extend(old.peek().map(|&old| Run { end: start, ..old }));
            }
            all.push(run);
            while old.next_if(|old| old.end <= run.end).is_some() {}
        }
        all.extend(old);
        self.join_alike(all);
    }

    fn join_alike(&mut self, mut all: Vec<Run>) {
        all.dedup_by(|next, run| (next.content == run.content).then(|| run.end = next.end).is_some());
        self.replace_all(all);
    }

    /// The size of the buffer.
    pub(super) fn len(&self) -> u64 {
        self.0.last().map_or(0, |last| last.end)
    }

    pub(super) fn all(&self) -> &[Run] {
        &self.0
    }

    pub(super) fn replace_all(&mut self, mut runs: Vec<Run>) {
        runs.shrink_to_fit();
        self.0 = SmallVec::from_vec(runs);
    }

    /// The run that holds `offset`, if any.
    #[inline]
    pub(super) fn around(&self, offset: u64) -> Option<(Range<u64>, Content)> {
        let index = index_at(&self.0, offset);
        let run = self.0.get(index)?;
        Some((index.checked_sub(1).map_or(0, |before| self.0[before].end)..run.end, run.content))
    }
}

/// The index of the run that holds `offset`.
#[inline(always)]
fn index_at(runs: &[Run], offset: u64) -> usize {
    match runs {
        [first, ..] if offset < first.end => 0,
        [_, second, ..] if offset < second.end => 1,
        [_, _, third, ..] if offset < third.end => 2,
        _ => search(runs, offset),
    }
}

/// Many runs are mostly blocks of one size, so it first looks where such a block would be.
#[inline(never)]
fn search(runs: &[Run], offset: u64) -> usize {
    const SHORT: usize = 32;
    if runs.len() <= SHORT {
        return runs.partition_point(|run| run.end <= offset);
    }
    let guess = runs.first().and_then(|first| offset.checked_div(first.end)).unwrap_or(0) as usize;
    match runs.get(guess.wrapping_sub(1)..=guess) {
        Some([before, run]) if (before.end..run.end).contains(&offset) => guess,
        _ => runs.partition_point(|run| run.end <= offset),
    }
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::random::Stream;

    use super::*;
    use crate::Kind;

    #[test]
    fn runs_agree_with_an_array_of_bytes() {
        let draws = Stream::new(1, "writes");
        let mut runs = Runs::filled(24, Content::UNWRITTEN);
        let mut bytes = [Content::UNWRITTEN; 24];
        for write in 0..5000 {
            let start = draws.below(24, write, 0);
            let end = start + 1 + draws.below((24 - start).min(1 + write % 9), write, 1);
            let content = Content { mark: draws.below(3, write, 2), ..Content::plain(Kind::Moved) };
            bytes[start as usize..end as usize].fill(content);
            if write % 3 == 0 {
                bytes[start as usize].mark = draws.below(3, write, 3);
                let new: Vec<_> =
                    (start..end).map(|byte| Run { end: byte + 1, content: bytes[byte as usize] }).collect();
                runs.set_all(start, &new);
            } else if write % 3 == 1 && end + 3 <= 24 {
                bytes[end as usize + 1..][..2].fill(content);
                runs.set_each(&[(start, Run { end, content }), (end + 1, Run { end: end + 3, content })]);
            } else {
                runs.set(start, end, content);
            }
            let spelt_out: Vec<_> =
                runs.within(0, 24).flat_map(|(from, to, held)| (from..to).map(move |_| held)).collect();
            assert_eq!(spelt_out, bytes);
            assert_eq!(runs.count(), bytes.chunk_by(|a, b| a == b).count());
        }
    }
}
