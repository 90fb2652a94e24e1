//! Tracks the parts of buffers that open requests are using, and those that an algorithm may only read.

use std::{collections::BTreeMap, ops::Range};

use collsim_sim_core::{Lookup, Slab};

use super::{BufferId, Extent, Span, Stripes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    fn excludes(self, other: Self) -> bool {
        self == Self::Write || other == Self::Write
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoanId(u32);

impl LoanId {
    pub const NONE: Self = Self(u32::MAX);
}

/// What an open send reads, or an open receive writes.
pub struct Loan {
    pub parts: Extent,
    pub access: Access,
    pub peer: u32,
}

#[derive(Default)]
pub struct Loans {
    open: Slab<Loan>,
    /// From an offset of a buffer up to the next entry: the number of loans for each kind of access.
    counts: BTreeMap<(u32, u64), [u32; 2]>,
    /// The loans of more than one part in each buffer, which are not counted.
    strided: Lookup<u32, Vec<(u32, Stripes, Access)>>,
    /// The buffers that are only to be read, each with the bytes that are exempt.
    constants: Lookup<u32, Range<u64>>,
}

impl Loans {
    pub fn open(&mut self, loan: Loan) -> LoanId {
        let id = self.open.insert(loan);
        for index in 0..self.open[id].parts.len() {
            let (part, access) = (self.open[id].parts[index], self.open[id].access);
            match part.count {
                1 => self.count(part, access, 1),
                _ => self.strided.entry(part.first.buffer.0).or_default().push((id, part, access)),
            }
        }
        LoanId(id)
    }

    pub fn close(&mut self, id: LoanId) {
        let loan = self.open.remove(id.0);
        for part in loan.parts {
            if part.count == 1 {
                self.count(part, loan.access, -1);
            } else if let Some(lent) = self.strided.get_mut(&part.first.buffer.0) {
                lent.retain(|lent| lent.0 != id.0);
            }
        }
    }

    /// What holds just before `offset`.
    fn counts_before(&self, buffer: u32, offset: u64) -> [u32; 2] {
        self.counts.range((buffer, 0)..(buffer, offset)).next_back().map_or([0; 2], |entry| *entry.1)
    }

    fn count(&mut self, part: Stripes, access: Access, change: i32) {
        let (buffer, Range { start, end }) = (part.first.buffer.0, part.hull());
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
    pub fn forbid(&self, part: Stripes, access: Access) -> bool {
        let (buffer, Range { start, end }) = (part.first.buffer.0, part.hull());
        let later =
            self.counts.range((buffer, start)..(buffer, end)).map(|(&(_, edge), &counts)| (edge, counts));
        let mut stretch = (start, self.counts_before(buffer, start.saturating_add(1)));
        let is_counted = later.chain([(end, [0; 2])]).any(|next| {
            let (from, [reads, writes]) = std::mem::replace(&mut stretch, next);
            (writes > 0 || reads > 0 && access == Access::Write)
                && from < next.0
                && part.touches(from..next.0)
        });
        let clashes =
            |&(_, lent, other): &(u32, Stripes, Access)| other.excludes(access) && lent.overlaps(part);
        is_counted || self.strided.get(&buffer).is_some_and(|lent| lent.iter().any(clashes))
    }

    /// A loan that forbids it. This looks at all.
    pub fn conflicting(&self, part: Stripes, access: Access) -> Option<&Loan> {
        self.open
            .iter()
            .map(|(_, loan)| loan)
            .find(|loan| access.excludes(loan.access) && loan.parts.iter().any(|lent| lent.overlaps(part)))
    }

    /// From now on `buffer` is only to be read, apart from `exempt` if that lies in it.
    pub fn protect(&mut self, buffer: BufferId, exempt: Span) {
        self.constants
            .insert(buffer.0, if exempt.buffer == buffer { Stripes::from(exempt).hull() } else { 0..0 });
    }

    pub fn is_protected(&self, part: Stripes) -> bool {
        let Range { start, end } = part.hull();
        self.constants
            .get(&part.first.buffer.0)
            .is_some_and(|exempt| start < exempt.start || exempt.end < end)
    }

    /// Forgets `buffer`, whose number another one will get.
    pub fn forget(&mut self, BufferId(buffer): BufferId) {
        self.constants.remove(&buffer);
        self.strided.remove(&buffer);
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
            let first = Span { buffer: BufferId(draw(2, 2) as u32), offset, len };
            let part = Stripes { first, stride: len.0 + draw(12, 5), count: 1 + draw(2, 6) * draw(4, 7) };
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
