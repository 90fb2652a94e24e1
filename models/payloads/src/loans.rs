//! Tracks the parts of buffers that open requests are using, and those that an algorithm may only read.

use std::{collections::BTreeMap, ops::Range};

use collsim_sim_core::{Lookup, Slab};
use smallvec::SmallVec;

use super::{BufferId, Span};

/// Spans that are not empty and lie in buffers of their own, not in views.
pub type Parts = SmallVec<[Span; 1]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoanId(u32);

impl LoanId {
    pub const NONE: Self = Self(u32::MAX);
}

/// What an open send reads, or an open receive writes.
pub struct Loan {
    pub parts: Parts,
    pub access: Access,
    pub peer: u32,
}

#[derive(Default)]
pub struct Loans {
    open: Slab<Loan>,
    /// From an offset of a buffer up to the next entry: the number of loans for each kind of access.
    counts: BTreeMap<(u32, u64), [u32; 2]>,
    /// The buffers that are only to be read, each with the bytes that are exempt.
    constants: Lookup<u32, Range<u64>>,
}

fn bytes(part: Span) -> Range<u64> {
    part.offset.0..part.offset.0.saturating_add(part.len.0)
}

fn overlap(one: Span, other: Span) -> bool {
    one.buffer == other.buffer && bytes(one).start < bytes(other).end && bytes(other).start < bytes(one).end
}

impl Loans {
    pub fn open(&mut self, loan: Loan) -> LoanId {
        loan.parts.iter().for_each(|&part| self.count(part, loan.access, 1));
        LoanId(self.open.insert(loan))
    }

    pub fn close(&mut self, id: LoanId) {
        let loan = self.open.remove(id.0);
        loan.parts.iter().for_each(|&part| self.count(part, loan.access, -1));
    }

    /// What holds just before `offset`.
    fn counts_before(&self, buffer: u32, offset: u64) -> [u32; 2] {
        self.counts.range((buffer, 0)..(buffer, offset)).next_back().map_or([0; 2], |entry| *entry.1)
    }

    fn count(&mut self, part: Span, access: Access, change: i32) {
        let (buffer, Range { start, end }) = (part.buffer.0, bytes(part));
        for edge in [end, start] {
            let before = self.counts_before(buffer, edge);
            self.counts.entry((buffer, edge)).or_insert(before);
        }
        for (_, counts) in self.counts.range_mut((buffer, start)..(buffer, end)) {
            counts[access as usize] = counts[access as usize].saturating_add_signed(change);
        }
        for edge in [end, start] {
            if self.counts.get(&(buffer, edge)) == Some(&self.counts_before(buffer, edge)) {
                self.counts.remove(&(buffer, edge));
            }
        }
    }

    /// Whether a loan forbids this access. Only reads may share bytes.
    pub fn forbid(&self, part: Span, access: Access) -> bool {
        let (buffer, Range { start, end }) = (part.buffer.0, bytes(part));
        let later = self.counts.range((buffer, start)..(buffer, end)).map(|entry| *entry.1);
        let mut all = [self.counts_before(buffer, start.saturating_add(1))].into_iter().chain(later);
        all.any(|[reads, writes]| writes > 0 || reads > 0 && access == Access::Write)
    }

    /// A loan that forbids it. This looks at all.
    pub fn conflicting(&self, part: Span, access: Access) -> Option<&Loan> {
        self.open.iter().map(|(_, loan)| loan).find(|loan| {
            (access == Access::Write || loan.access == Access::Write)
                && loan.parts.iter().any(|&lent| overlap(lent, part))
        })
    }

    /// From now on `buffer` is only to be read, apart from `exempt` if that lies in it.
    pub fn protect(&mut self, buffer: BufferId, exempt: Span) {
        self.constants.insert(buffer.0, if exempt.buffer == buffer { bytes(exempt) } else { 0..0 });
    }

    pub fn is_protected(&self, part: Span) -> bool {
        let Range { start, end } = bytes(part);
        self.constants.get(&part.buffer.0).is_some_and(|exempt| start < exempt.start || exempt.end < end)
    }

    /// Forgets `buffer`, whose number another one will get.
    pub fn forget(&mut self, BufferId(buffer): BufferId) {
        self.constants.remove(&buffer);
        self.counts.extract_if((buffer, 0)..=(buffer, u64::MAX), |_, _| true).for_each(drop);
    }
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::{Bytes, random::Stream};

    use super::*;

    #[test]
    fn the_counts_agree_with_a_search_of_all_loans() {
        let (draws, mut loans, mut open) = (Stream::new(1, "loans"), Loans::default(), Vec::new());
        for turn in 0..3000 {
            let draw = |bound, which| draws.below(bound, turn, which);
            let (offset, len) = (Bytes(draw(24, 0)), Bytes(1 + draw(6, 1)));
            let part = Span { buffer: BufferId(draw(2, 2) as u32), offset, len };
            let access = if draw(3, 3) == 0 { Access::Write } else { Access::Read };
            assert_eq!(loans.forbid(part, access), loans.conflicting(part, access).is_some());
            open.push(loans.open(Loan { parts: [part].into(), access, peer: 0 }));
            if open.len() > 5 {
                loans.close(open.swap_remove(draw(6, 4) as usize));
            }
        }
        open.into_iter().for_each(|id| loans.close(id));
        assert!(loans.counts.is_empty());
    }
}
