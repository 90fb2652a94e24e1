//! Compares a result with what it should hold.

use super::{Buffers, Content, Exchange, Kind, Span, Verification};

/// What is wrong with a result.
pub enum Flaw {
    /// These bytes of it hold `content`, whose offsets count from the result's start.
    Holds { start: u64, end: u64, content: Content },
    /// At least so many bytes were wrong when they were forgotten, and were never overwritten.
    Unfilled(u64),
}

impl Buffers {
    /// How closely `span` is known to hold `expected`, or its first flaw. It lies in a buffer of its own, not in a view.
    #[inline]
    pub fn inspect(&self, span: Span, expected: Content) -> Result<Verification, Flaw> {
        if self.read_one_run(span) == Some(expected) {
            return Ok(Verification::Exact);
        }
        self.inspect_runs(span, expected)
    }

    /// Whether some of the buffer of `span` is no longer followed.
    pub fn has_gaps(&self, span: Span) -> bool {
        let runs = self.runs_of(span.buffer).map_or(&[][..], |(runs, _)| runs.all());
        runs.iter().any(|run| run.content.kind() == Kind::Unchecked)
    }

    fn inspect_runs(&self, span: Span, expected: Content) -> Result<Verification, Flaw> {
        let Some((runs, notes)) = self.runs_of(span.buffer).filter(|_| !span.is_empty()) else {
            return Ok(Verification::Exact);
        };
        let (offset, cut) = (span.offset.0, notes.and_then(|notes| notes.exchange.as_deref()));
        let (expected, within) = (expected.carried(0, offset), || runs.within(offset, offset + span.len.0));
        let flaw = |start, end, content: Content| Flaw::Holds {
            start: start - offset,
            end: end - offset,
            content: content.carried(offset, 0),
        };
        for (start, end, held) in within().filter(|run| run.2 != expected && run.2.kind() != Kind::Unchecked)
        {
            // In an alltoall in place, a rank's block for itself is right without having moved.
            let is_wrong = |&(start, end, content): &(u64, u64, Content)| {
                cut.is_none_or(|cut| cut.recognise(content, start, end) != expected)
            };
            if let Some((start, end, content)) = Exchange::pieces(cut, held, start, end).find(is_wrong) {
                return Err(flaw(start, end, content));
            }
        }
        let mut level = Verification::Exact;
        for (start, end, gap) in within().filter(|run| run.2.kind() == Kind::Unchecked) {
            level = Verification::Sampled;
            if let Some(byte) = self.sample.first_followed((start, end), gap.count(), expected, cut) {
                return Err(flaw(byte, byte + 1, gap));
            }
        }
        match notes.filter(|notes| notes.owed > 0 && runs.len() == span.len.0) {
            Some(notes) => Err(Flaw::Unfilled(notes.owed)),
            None => Ok(level),
        }
    }
}
