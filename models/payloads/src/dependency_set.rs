//! Keeps a rank's barrier dependency set: the ranks that it has heard from, directly or through others.
//!
//! The set is kept as stretches of consecutive ranks, of which the usual algorithms need one or two at any scale. One
//! that falls into too many keeps only 64 witnesses, and a bound on its size.

use std::{ops::Range, sync::Arc};

use collsim_sim_core::RangeSet;
use smallvec::SmallVec;

use super::{Content, Kind, Stamp};

const WITNESSES: u32 = u64::BITS;
/// Adding a stretch moves those behind it, so even a rank that hears from all others must stop somewhere.
const MOST_ALLOWANCE: u16 = 1 << 15;

/// Consecutive ranks in one word, so that they sort by the first. Zero is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stretch(u64);

impl Stretch {
    fn new(ranks: Range<u32>) -> Self {
        Self(u64::from(ranks.start) << 32 | u64::from(ranks.end))
    }

    fn start(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn end(self) -> u32 {
        self.0 as u32
    }

    /// Both as one, if they touch.
    #[inline(always)]
    fn joined(self, other: Self) -> Option<Self> {
        (self.start() <= other.end() && other.start() <= self.end())
            .then(|| Self::new(self.start().min(other.start())..self.end().max(other.end())))
    }
}

#[derive(Clone, Debug)]
pub struct DependencySet {
    /// Of [`Kind::Dependencies`] or [`Kind::Witnessed`]. It is what a message carries, unless there are `many`.
    brief: Content,
    /// All stretches, if they are more than two.
    many: Option<Arc<Vec<Stretch>>>,
    /// The stretches that it may keep beyond the limit for all ranks: one for each message that did not fit.
    allowance: u16,
}

/// What a rank has not heard.
pub enum Missing {
    Ranks(RangeSet),
    /// At least so many ranks, none of them a witness.
    Some(u32),
}

impl DependencySet {
    /// What `rank` of `ranks` knows as it enters.
    #[inline]
    pub fn of_itself(rank: u32, ranks: u32, stamp: Stamp) -> Self {
        let mark = Stretch::new(rank..rank + 1).0;
        Self::from_brief(Content::new(Kind::Dependencies, stamp, ranks).with(mark, 0))
    }

    pub(super) fn from_brief(brief: Content) -> Self {
        Self { brief, many: None, allowance: 0 }
    }

    /// All of it, in the usual case that it fits.
    #[inline(always)]
    pub(super) fn brief(&self) -> Option<&Content> {
        self.many.is_none().then_some(&self.brief)
    }

    pub fn is_exact(&self) -> bool {
        self.brief.kind() == Kind::Dependencies
    }

    /// Adds what a message has brought, if that is brief too and the result stays so. False otherwise.
    #[inline(always)]
    pub(super) fn merge_briefly(&mut self, news: &Content) -> bool {
        let own = &mut self.brief;
        if (own.kind(), news.kind(), own.stamp()) != (Kind::Dependencies, Kind::Dependencies, news.stamp())
            || self.many.is_some()
        {
            return false;
        }
        if own.shift | news.shift == 0
            && let Some(both) = Stretch(own.mark).joined(Stretch(news.mark))
        {
            own.mark = both.0;
            return true;
        }
        let mut stretches = [own.mark, own.shift, news.mark, news.shift].map(Stretch);
        stretches.sort_unstable();
        match *unite(&mut stretches) {
            [only] => (own.mark, own.shift) = (only.0, 0),
            [first, second] => (own.mark, own.shift) = (first.0, second.0),
            _ => return false,
        }
        true
    }

    /// Adds what a message has brought, and keeps at most `most` stretches beside its allowance.
    pub(super) fn merge(&mut self, news: &Self, most: usize) {
        if !news.brief.is_signal() || news.brief.stamp() != self.brief.stamp() || self.is_everyone() {
            return;
        }
        if news.is_everyone() {
            return *self = news.clone();
        }
        if !(self.is_exact() && news.is_exact()) {
            let (own, other) = (self.witnessed(), news.witnessed());
            let shift = (own.shift + other.shift).min(own.count().into());
            return *self = Self::from_brief(own.with(own.mark | other.mark, shift));
        }
        let mut all = self.many.take().map_or_else(|| self.stretches().into_vec(), Arc::unwrap_or_clone);
        match *news.stretches() {
            [only] => insert(&mut all, only),
            ref several => {
                all.extend(several);
                // This sort merges the two sorted halves in one pass.
                all.sort();
                let count = unite(&mut all).len();
                all.truncate(count);
            }
        }
        self.allowance = MOST_ALLOWANCE.min(self.allowance + 1);
        let (count, second) = (all.len(), all.get(1).map_or(0, |second| second.0));
        (self.brief.mark, self.brief.shift, self.many) = (all[0].0, second, (count > 2).then(|| all.into()));
        if count > most + usize::from(self.allowance) {
            *self = Self::from_brief(self.witnessed());
        }
    }

    #[inline]
    fn is_everyone(&self) -> bool {
        self.is_exact() && self.brief.mark == Stretch::new(0..self.brief.count()).0
    }

    fn stretches(&self) -> SmallVec<[Stretch; 2]> {
        let Content { mark, shift, .. } = self.brief;
        let brief = || [mark, shift].into_iter().filter(|&word| word != 0).map(Stretch).collect();
        self.many.as_ref().map_or_else(brief, |many| SmallVec::from_slice(many))
    }

    /// The witnesses, which are spread evenly from the first rank to the last.
    fn witnesses(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let last = u64::from(self.brief.count() - 1);
        (0..WITNESSES).map(move |bit| (bit, (u64::from(bit) * last / u64::from(WITNESSES - 1)) as u32))
    }

    fn witnessed(&self) -> Content {
        if !self.is_exact() {
            return self.brief;
        }
        let stretches = self.stretches();
        let holds = |rank| {
            let next = stretches.get(stretches.partition_point(|stretch| stretch.end() <= rank));
            next.is_some_and(|stretch| stretch.start() <= rank)
        };
        Content::new(Kind::Witnessed, self.brief.stamp(), self.brief.count()).with(
            self.witnesses().map(|(bit, rank)| u64::from(holds(rank)) << bit).sum(),
            stretches.iter().map(|stretch| u64::from(stretch.end() - stretch.start())).sum(),
        )
    }

    /// Those who are known to be missing, if any.
    #[inline]
    pub fn missing(&self) -> Option<Missing> {
        if self.is_everyone() { None } else { self.find_unheard() }
    }

    fn find_unheard(&self) -> Option<Missing> {
        let (Content { mark, shift, .. }, ranks) = (self.brief, self.brief.count());
        if self.is_exact() {
            let stretches = self.stretches();
            let starts = [0].into_iter().chain(stretches.iter().map(|stretch| stretch.end()));
            let gaps = starts.zip(stretches.iter().map(|stretch| stretch.start()).chain([ranks]));
            let gaps = gaps.filter(|(start, end)| start < end).map(|(start, end)| start..=end - 1);
            return Some(Missing::Ranks(RangeSet::from_ranges(gaps)));
        }
        let absent = self.witnesses().filter(|(bit, _)| mark >> bit & 1 == 0).map(|(_, rank)| rank);
        match absent.collect::<RangeSet>() {
            absent if absent.is_empty() => {
                (shift < ranks.into()).then(|| Missing::Some(ranks - shift as u32))
            }
            absent => Some(Missing::Ranks(absent)),
        }
    }
}

/// Adds `new` to sorted stretches that do not touch.
fn insert(stretches: &mut Vec<Stretch>, new: Stretch) {
    let first = stretches.partition_point(|old| old.end() < new.start());
    let touched = first..stretches.partition_point(|old| old.start() <= new.end());
    let whole = stretches[touched.clone()].iter().fold(new, |whole, &old| whole.joined(old).unwrap_or(whole));
    stretches.splice(touched, [whole]);
}

/// Joins the sorted `stretches` that touch, and leaves out the empty ones.
#[inline]
fn unite(stretches: &mut [Stretch]) -> &[Stretch] {
    let mut count = 0_usize;
    for index in 0..stretches.len() {
        let next = stretches[index];
        match count.checked_sub(1).and_then(|last| stretches[last].joined(next)) {
            Some(both) => stretches[count - 1] = both,
            None => (stretches[count], count) = (next, count + usize::from(next.0 != 0)),
        }
    }
    &stretches[..count]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use collsim_sim_core::random::Stream;

    use super::*;

    const RANKS: u32 = 150;

    /// Lets random ranks tell each other what they know, and shows each listener beside a plain set.
    fn gossip(most: usize, check: impl Fn(&DependencySet, RangeSet)) {
        let draws = Stream::new(1, "gossip");
        let enter = |rank| (DependencySet::of_itself(rank, RANKS, Stamp(1)), BTreeSet::from([rank]));
        let mut ranks: Vec<_> = (0..RANKS).map(enter).collect();
        for turn in 0..3000 {
            let [from, to] = [0, 1].map(|end| draws.below(RANKS.into(), turn, end) as usize);
            let ((news, told), (own, plain)) = (ranks[from].clone(), &mut ranks[to]);
            if !news.brief().is_some_and(|brief| own.merge_briefly(brief)) {
                own.merge(&news, most);
            }
            plain.extend(told);
            check(own, (0..RANKS).filter(|rank| !plain.contains(rank)).collect());
        }
    }

    #[test]
    fn stretches_agree_with_a_plain_set() {
        gossip(RANKS as usize, |heard, missing| match heard.missing() {
            Some(Missing::Ranks(ranks)) => assert_eq!(ranks, missing),
            Some(Missing::Some(_)) => panic!("the set is exact"),
            None => assert!(missing.is_empty()),
        });
    }

    #[test]
    fn witnesses_and_the_bound_accuse_nobody_falsely() {
        gossip(4, |heard, missing| match heard.missing() {
            Some(Missing::Ranks(ranks)) => assert!(ranks.iter().all(|rank| missing.contains(rank))),
            Some(Missing::Some(least)) => assert!(u64::from(least) <= missing.len()),
            None => assert!(heard.witnesses().all(|(_, rank)| !missing.contains(rank))),
        });
    }
}
