//! Stores the contents of a buffer as runs of bytes that are alike.

use std::{cell::Cell, ops::Range};

use collsim_sim_core::cache;

use super::Content;

/// Bytes of one content, from the end of the run before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub end: u64,
    pub content: Content,
}

/// The contents of a buffer as runs that cover it, no two neighbours alike.
#[derive(Clone, Debug)]
pub(super) enum Runs {
    One(Run),
    /// With the index that was last searched for. The next is mostly near it.
    Many(Vec<Run>, Cell<usize>),
}

impl Runs {
    #[inline]
    pub(super) fn filled(len: u64, content: Content) -> Self {
        Self::One(Run { end: len, content })
    }

    #[inline(always)]
    pub(super) fn all(&self) -> &[Run] {
        match self {
            Self::One(run) => std::slice::from_ref(run),
            Self::Many(runs, _) => runs,
        }
    }

    /// The index of the run that holds `offset`, or the number of runs.
    #[inline(always)]
    fn index_at(&self, offset: u64) -> usize {
        match self {
            Self::One(run) => usize::from(run.end <= offset),
            Self::Many(runs, last) => index_near(runs, last, offset),
        }
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.all().len()
    }

    #[inline(always)]
    pub(super) fn prefetch(&self) {
        if let Self::Many(runs, last) = self {
            let near = [0, last.get().wrapping_sub(1), last.get().wrapping_add(1)];
            near.into_iter().for_each(|index| cache::prefetch_in(runs, index));
        }
    }

    /// The content of the `len` bytes from `start` on, if there are any and they lie in one run.
    #[inline(always)]
    pub(super) fn uniform(&self, start: u64, len: u64) -> Option<&Content> {
        let run = match self {
            Self::One(run) => Some(run).filter(|run| start < run.end),
            Self::Many(runs, last) => runs.get(index_near(runs, last, start)),
        }?;
        (len.wrapping_sub(1) < run.end.wrapping_sub(start)).then_some(&run.content)
    }

    /// The runs in `start..end`, which is not empty, as (start, end, content).
    pub(super) fn within(&self, mut start: u64, end: u64) -> impl Iterator<Item = (u64, u64, Content)> {
        self.all()[self.index_at(start)..].iter().map_while(move |run| {
            let piece = (start, run.end.min(end), run.content);
            start = run.end;
            (piece.0 < end).then_some(piece)
        })
    }

    /// Overwrites `start..end`, which is not empty.
    #[inline(always)]
    pub(super) fn set(&mut self, start: u64, end: u64, content: Content) {
        let (first, runs) = match self {
            Self::One(run) if start == 0 && end == run.end => return run.content = content,
            Self::One(_) => return self.replace(0, start > 0, start, Run { end, content }),
            Self::Many(runs, last) => (index_near(runs, last, start), runs.as_mut_slice()),
        };
        let (this_start, this_end) = (runs[..first].last().map_or(0, |before| before.end), runs[first].end);
        // Most writes only let a run grow into its neighbour.
        if this_start < start {
            if end == this_end && runs.get(first + 1).is_some_and(|next| next.content == content) {
                return runs[first].end = start;
            }
        } else if first > 0 && end < this_end && runs[first - 1].content == content {
            return runs[first - 1].end = end;
        }
        self.replace(first, this_start < start, start, Run { end, content });
    }

    /// The same for any write, from `start` to the end of `new`. It begins in run `first`, of which it may leave a head.
    #[inline(never)]
    fn replace(&mut self, first: usize, leaves_head: bool, start: u64, mut new: Run) {
        if let Self::One(run) = *self {
            let mut runs = Vec::with_capacity(4);
            runs.push(run);
            *self = Self::Many(runs, Cell::new(0));
        }
        let Self::Many(runs, _) = self else { unreachable!("there is room for more runs") };
        // The runs before `place` stay, and those from `rest` on follow the new one.
        let mut place = first + usize::from(leaves_head);
        if place > 0 && runs[place - 1].content == new.content {
            place -= 1;
        }
        let mut rest = first + runs[first..].iter().take_while(|run| run.end <= new.end).count();
        if let Some(next) = runs.get(rest).filter(|next| next.content == new.content) {
            (new.end, rest) = (next.end, rest + 1);
        }
        if rest < place {
            // One run is both before and after it.
            runs.insert(first, runs[first]);
        }
        if place > first {
            runs[first].end = start;
        }
        if rest <= place {
            return runs.insert(place, new);
        }
        runs[place] = new;
        if rest > place + 1 {
            let count = runs.len();
            runs.copy_within(rest.., place + 1);
            runs.truncate(count - (rest - place - 1));
        }
    }

    /// Overwrites all from `start` to the end of the last of the `new` runs, in one pass.
    pub(super) fn set_all(&mut self, start: u64, new: &[Run]) {
        let Some(&Run { end, .. }) = new.last() else { return };
        let old = self.all();
        let (first, after) = (self.index_at(start), self.index_at(end));
        let head = self
            .around(start)
            .filter(|run| run.0.start < start)
            .map(|(_, content)| Run { end: start, content });
        self.join_alike([&old[..first], head.as_slice(), new, &old[after..]].concat());
    }

    /// Overwrites each of `parts`, which are in order and apart, in one pass.
    pub(super) fn set_each(&mut self, mut parts: impl Iterator<Item = (u64, Run)>) {
        let Self::Many(runs, _) = self else { return self.rebuild_with(parts) };
        let mut index = 0;
        // Once each block is a run, a part mostly takes the place of one.
        let misfit = parts.find(|&(start, new)| {
            index += runs[index..].iter().take_while(|run| run.end <= start).count();
            let (before, after) = (runs[..index].last(), runs.get(index + 1));
            let is_other = |neighbour: Option<&Run>| neighbour.is_none_or(|run| run.content != new.content);
            let fits = runs[index].end == new.end && before.map_or(0, |run| run.end) == start;
            let fits = fits && is_other(before) && is_other(after);
            if fits {
                runs[index] = new;
            }
            !fits
        });
        if let Some(misfit) = misfit {
            self.rebuild_with(std::iter::once(misfit).chain(parts));
        }
    }

    fn rebuild_with(&mut self, parts: impl Iterator<Item = (u64, Run)>) {
        let mut old = self.all();
        let mut all = Vec::with_capacity(old.len() + 2 * parts.size_hint().0);
        for (start, run) in parts {
            while let [next, later @ ..] = old
                && next.end <= start
            {
                all.push(*next);
                old = later;
            }
            if all.last().map_or(0, |last| last.end) < start {
                all.extend(old.first().map(|&old| Run { end: start, ..old }));
            }
            all.push(run);
            old = &old[old.iter().take_while(|old| old.end <= run.end).count()..];
        }
        all.extend_from_slice(old);
        self.join_alike(all);
    }

    fn join_alike(&mut self, mut all: Vec<Run>) {
        all.dedup_by(|next, run| (next.content == run.content).then(|| run.end = next.end).is_some());
        self.replace_all(all);
    }

    /// The size of the buffer.
    pub(super) fn len(&self) -> u64 {
        self.all().last().map_or(0, |last| last.end)
    }

    pub(super) fn replace_all(&mut self, mut runs: Vec<Run>) {
        runs.shrink_to_fit();
        *self = Self::Many(runs, Cell::new(0));
    }

    /// The run that holds `offset`, if any.
    #[inline]
    pub(super) fn around(&self, offset: u64) -> Option<(Range<u64>, Content)> {
        let index = self.index_at(offset);
        let run = self.all().get(index)?;
        Some((index.checked_sub(1).map_or(0, |before| self.all()[before].end)..run.end, run.content))
    }
}

/// The index of the run that holds `offset`. It is mostly one of the first two, or near the `last` other one.
#[inline(always)]
fn index_near(runs: &[Run], last: &Cell<usize>, offset: u64) -> usize {
    match runs {
        [first, ..] if offset < first.end => return 0,
        [_, second, ..] if offset < second.end => return 1,
        _ => {}
    }
    let ends_after = |index: usize| runs.get(index).map(|run| offset < run.end);
    let near = last.get();
    let (before, after) = (near.wrapping_sub(1), near.wrapping_add(1));
    let index = match ends_after(near) {
        Some(true) if ends_after(before) != Some(true) => return near,
        Some(true) if ends_after(before.wrapping_sub(1)) != Some(true) => before,
        Some(false) if ends_after(after) == Some(true) => after,
        _ => search(runs, near, offset),
    };
    last.set(index);
    index
}

/// Many runs are mostly blocks of one size, or are gone through in order. A binary search would wait for memory at each step.
#[inline(never)]
fn search(runs: &[Run], near: usize, offset: u64) -> usize {
    const SHORT: usize = 16;
    let is_before = |run: &Run| run.end <= offset;
    if runs.len() <= SHORT {
        return runs.iter().take_while(|run| is_before(run)).count();
    }
    let guess = runs.first().and_then(|first| offset.checked_div(first.end)).unwrap_or(0) as usize;
    if let Some([before, run]) = runs.get(guess.wrapping_sub(1)..=guess)
        && (before.end..run.end).contains(&offset)
    {
        return guess;
    }
    let from = if runs.get(near).is_some_and(is_before) { near } else { 0 };
    let steps = runs[from..].iter().take(SHORT).position(|run| !is_before(run));
    from + steps.unwrap_or_else(|| runs[from..].partition_point(is_before))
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
            let content = Content::plain(Kind::Moved).with(draws.below(3, write, 2), 0);
            bytes[start as usize..end as usize].fill(content);
            if write % 3 == 0 {
                bytes[start as usize].mark = draws.below(3, write, 3);
                let new: Vec<_> =
                    (start..end).map(|byte| Run { end: byte + 1, content: bytes[byte as usize] }).collect();
                runs.set_all(start, &new);
            } else if write % 3 == 1 && end + 3 <= 24 {
                bytes[end as usize + 1..][..2].fill(content);
                runs.set_each(
                    [(start, Run { end, content }), (end + 1, Run { end: end + 3, content })].into_iter(),
                );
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
