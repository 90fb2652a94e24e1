//! Writes payloads into buffers, and reduces one part of a buffer into another.

use std::{hint::cold_path, ops::Range};

use collsim_sim_core::Bytes;
use smallvec::SmallVec;

use super::{
    BadAccess, BufferId, Buffers, Content, DependencySet, Exchange, Kind, PackedPayload, Payload, Span, View,
    buffers::{Buffer, Notes, Store},
    runs::Run,
};

/// Up to so many runs are written one by one. More are cheaper in one pass over the buffer.
const FEW_RUNS: usize = 4;

/// Which side of a reduction the incoming data stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Left,
    Right,
}

/// The run that a piece of a payload becomes in `span`, of a buffer that is `cut` for an alltoall or not.
#[inline]
fn placed(cut: Option<&Exchange>, span: Span, (start, end, content): (u64, u64, Content)) -> Run {
    let (start, end, content) =
        (span.offset.0 + start, span.offset.0 + end, content.carried(0, span.offset.0));
    Run { end, content: cut.map_or(content, |cut| cut.recognise(content, start, end)) }
}

/// Whether `next` lies beyond the spans of `batch`, in the direction that those have taken.
#[inline]
fn continues(batch: &[(Span, Content)], next: Span) -> bool {
    let (Some(&(first, _)), Some(&(last, _))) = (batch.first(), batch.last()) else { return true };
    last.buffer == next.buffer
        && (first.offset <= last.offset && last.offset + last.len <= next.offset
            || first.offset >= last.offset && next.offset + next.len <= last.offset)
}

impl Buffers {
    /// Puts real `bytes` at the start of `span`, and leaves its description as it is.
    pub fn write_bytes(&mut self, span: Span, bytes: &[u8]) {
        self.real.write(&self.parts_of(span), bytes);
    }

    /// Overwrites `span` with the start of `payload`.
    pub fn write(&mut self, span: Span, payload: &Payload) -> Result<(), BadAccess> {
        match payload {
            Payload::Uniform(content) => self.write_content(span, *content),
            _ => self.write_slowly(span, payload),
        }
    }

    fn write_content(&mut self, span: Span, content: Content) -> Result<(), BadAccess> {
        if self.copy_in(span.buffer, span.offset, span.len, &content)
            || self.put_incoming_block(span, content)
        {
            return Ok(());
        }
        self.write_slowly(span, &Payload::Uniform(content))
    }

    fn write_slowly(&mut self, span: Span, payload: &Payload) -> Result<(), BadAccess> {
        if let Payload::WithBytes(both) = payload {
            self.write_bytes(span, &both.1);
        }
        let Some(Buffer { store: Store::Dependencies(known), .. }) = self.slots.get_mut(span.buffer.0) else {
            return self.write_pieces(span, &mut payload.pieces(span.len));
        };
        match payload {
            Payload::Uniform(brief) => known.merge(&DependencySet::from_brief(*brief), self.most_runs),
            Payload::Dependencies(news) => known.merge(news, self.most_runs),
            Payload::Pieces(_) | Payload::WithBytes(_) => {}
        }
        Ok(())
    }

    /// Overwrites `span` with the start of what a message has brought.
    #[inline(always)]
    pub fn unload(&mut self, span: Span, packed: &PackedPayload) -> Result<(), BadAccess> {
        if !packed.is_stored() && self.copy_in(span.buffer, span.offset, span.len, &packed.0) {
            return Ok(());
        }
        self.unload_pieces(span.buffer, span.offset, span.len, packed)
    }

    #[inline(never)]
    fn unload_pieces(
        &mut self,
        buffer: BufferId,
        offset: Bytes,
        len: Bytes,
        packed: &PackedPayload,
    ) -> Result<(), BadAccess> {
        let (span, payload) = (Span { buffer, offset, len }, self.in_flight.unpack(*packed));
        self.write(span, &payload)
    }

    /// Fills a span with `content`, in the usual case of an alltoall that all its buffer is followed. False otherwise.
    #[inline]
    fn put_incoming_block(&mut self, span: Span, content: Content) -> bool {
        let Some(Buffer { len, store: Store::Runs(runs, Some(notes)) }) = self.slots.get_mut(span.buffer.0)
        else {
            return false;
        };
        let Notes { exchange: Some(exchange), owed: 0 } = &**notes else { return false };
        let (start, end) = (span.offset, span.offset + span.len);
        let fits = start < end && end <= *len && runs.count() < self.most_runs;
        if fits {
            runs.set(start.0, end.0, placed(Some(exchange), span, (0, span.len.0, content)).content);
        }
        fits
    }

    /// Fills a span with `content`, in the usual case that it lies in a plain buffer. False otherwise.
    #[inline(always)]
    fn copy_in(&mut self, buffer: BufferId, offset: Bytes, len: Bytes, content: &Content) -> bool {
        let Some(found) = self.slots.get_mut(buffer.0) else {
            cold_path();
            return buffer == BufferId::UNTRACKED;
        };
        if let Store::Runs(runs, notes) = &mut found.store {
            let (start, end) = (offset.0, offset.0.wrapping_add(len.0));
            let fits = notes.is_none() && start < end && end <= found.len.0 && runs.count() < self.most_runs;
            if fits {
                runs.set(start, end, content.carried(0, start));
            }
            return fits;
        }
        cold_path();
        let Store::Dependencies(known) = &mut found.store else { return false };
        known.merge_briefly(content)
    }

    /// Writes pieces that cover `span`, whose offsets count from its start.
    fn write_pieces(
        &mut self,
        span: Span,
        pieces: &mut dyn Iterator<Item = (u64, u64, Content)>,
    ) -> Result<(), BadAccess> {
        if span.is_empty() || self.dependency_set(span.buffer).is_some() {
            return Ok(());
        }
        if let Some(Store::View(view)) = self.store(span)? {
            return self.write_parts(&view.clone(), span.offset.0, pieces);
        }
        let Some(Buffer { store: Store::Runs(runs, notes), .. }) = self.slots.get_mut(span.buffer.0) else {
            return Ok(());
        };
        // Thinning comes first, since what is written last is most likely to be read next.
        if runs.count() >= self.most_runs {
            notes.get_or_insert_default().thin(runs, self.sample, self.most_runs);
        }
        if let Some(notes) = notes.as_mut().filter(|notes| notes.owed > 0) {
            let gaps = runs.within(span.offset.0, (span.offset + span.len).0);
            let gaps = gaps.filter(|run| run.2.kind() == Kind::Unchecked).map(|(start, end, _)| end - start);
            notes.owed = notes.owed.saturating_sub(gaps.sum());
        }
        let cut = notes.as_ref().and_then(|notes| notes.exchange.as_deref());
        let new: SmallVec<[_; FEW_RUNS]> = pieces.map(|piece| placed(cut, span, piece)).collect();
        let mut start = span.offset.0;
        if new.len() <= FEW_RUNS {
            new.iter().for_each(|run| runs.set(std::mem::replace(&mut start, run.end), run.end, run.content));
            return Ok(());
        }
        runs.set_all(start, &new);
        if runs.count() > self.most_runs {
            notes.get_or_insert_default().thin(runs, self.sample, self.most_runs);
        }
        Ok(())
    }

    /// Writes pieces to `view`, from `offset` on.
    fn write_parts(
        &mut self,
        view: &View,
        offset: u64,
        pieces: &mut dyn Iterator<Item = (u64, u64, Content)>,
    ) -> Result<(), BadAccess> {
        // Parts that follow each other in one buffer, forwards or backwards, are written together.
        let (mut batch, mut before) = (Vec::<(Span, Content)>::new(), None);
        for (mut start, end, content) in pieces {
            while start < end {
                let part = view.part_after(before, offset + start);
                before = Some(part);
                if !continues(&batch, part.rest) {
                    self.write_batch(&mut batch)?;
                }
                let mut gap = if content.kind() == Kind::Unchecked { self.gap_under(part) } else { None };
                // A gap that gets a higher level must not reach back over the batch.
                if !batch.is_empty() && gap.as_ref().is_some_and(|gap| content.count() > gap.2.count()) {
                    self.write_batch(&mut batch)?;
                    gap = self.gap_under(part);
                }
                if let Some((bytes, stretch, held)) = gap {
                    let bytes = bytes.min(end - start);
                    self.refill_gap(part.rest.buffer, stretch, bytes, (held.count(), content.count()));
                    start += bytes;
                } else {
                    let target = part.rest.take(Bytes(end - start));
                    batch.push((target, content.carried(start, 0)));
                    start += target.len.0;
                }
            }
        }
        self.write_batch(&mut batch)
    }

    /// Empties `batch`, whose spans are in either order in one buffer.
    fn write_batch(&mut self, batch: &mut Vec<(Span, Content)>) -> Result<(), BadAccess> {
        if batch.len() > FEW_RUNS && batch[1].0.offset < batch[0].0.offset {
            batch.reverse();
        }
        if let Some(&(last, _)) = batch.get(FEW_RUNS..).and_then(<[_]>::last)
            && let Some(Buffer { len, store: Store::Runs(runs, notes) }) = self.slots.get_mut(last.buffer.0)
            && last.offset + last.len <= *len
            && notes.as_ref().is_none_or(|notes| notes.owed == 0)
        {
            let cut = notes.as_ref().and_then(|notes| notes.exchange.as_deref());
            let whole = |(span, content): (Span, Content)| {
                (span.offset.0, placed(cut, span, (0, span.len.0, content)))
            };
            runs.set_each(batch.drain(..).map(whole));
            if runs.count() > self.most_runs {
                notes.get_or_insert_default().thin(runs, self.sample, self.most_runs);
            }
        }
        batch.drain(..).try_for_each(|(span, content)| self.write_content(span, content))
    }

    /// So many `bytes` that are not followed are written over others, somewhere in `stretch`. The gap keeps the higher level.
    fn refill_gap(&mut self, buffer: BufferId, stretch: Range<u64>, bytes: u64, (old, new): (u32, u32)) {
        if let Store::Runs(runs, notes) = &mut self.slots[buffer.0].store {
            if new > old {
                runs.set(stretch.start, stretch.end, Content::unchecked(new));
            }
            notes.iter_mut().for_each(|notes| notes.owed = notes.owed.saturating_sub(bytes));
        }
    }

    /// Combines `from` with the start of `into`, and leaves the result there.
    pub fn reduce(&mut self, from: Span, into: Span, side: Operand) -> Result<(), BadAccess> {
        let into = into.slice(Bytes::ZERO, from.len);
        let combine = |new, old| {
            if side == Operand::Left { Content::combine(new, old) } else { Content::combine(old, new) }
        };
        if let (Some(new), Some(old)) = (self.run_under(from), self.run_under(into)) {
            return self
                .write_content(into, combine(new.carried(from.offset.0, 0), old.carried(into.offset.0, 0)));
        }
        let (new, old) = (self.read(from)?, self.read(into)?);
        let (mut new, mut old) = (new.pieces(from.len).peekable(), old.pieces(from.len).peekable());
        let mut combined = std::iter::from_fn(|| {
            let (a, b) = (*new.peek()?, *old.peek()?);
            let end = a.1.min(b.1);
            new.next_if(|piece| piece.1 == end);
            old.next_if(|piece| piece.1 == end);
            Some((a.0.max(b.0), end, combine(a.2, b.2)))
        });
        self.write_pieces(into, &mut combined)
    }
}
