//! Reads parts of buffers into payloads.

use std::hint::cold_path;

use collsim_sim_core::Bytes;

use super::{
    BadAccess, BufferId, Buffers, Content, Kind, PackedPayload, Payload, Span, buffers::Store, runs::Run,
};

impl Buffers {
    pub fn read(&self, span: Span) -> Result<Payload, BadAccess> {
        self.read_one_run(span)
            .map_or_else(|| self.read_pieces(span), |content| Ok(Payload::Uniform(content)))
    }

    /// The description of `span`, with its real bytes if it has any.
    pub fn read_with_bytes(&self, span: Span) -> Result<Payload, BadAccess> {
        let description = self.read(span)?;
        Ok(match self.read_bytes(span) {
            Some(bytes) => Payload::WithBytes(Box::new((description, bytes))),
            None => description,
        })
    }

    /// The real bytes of `span`, if it has any.
    #[inline]
    pub fn read_bytes(&self, span: Span) -> Option<Vec<u8>> {
        if self.real.is_empty() { None } else { self.real.read(&self.parts_of(span)) }
    }

    /// Reads `span` for a message.
    #[inline(always)]
    pub fn load(&mut self, span: Span) -> Result<PackedPayload, BadAccess> {
        if self.real.is_empty()
            && let Some(held) = self.run_under(span)
        {
            return Ok(PackedPayload(held.carried(span.offset.0, 0)));
        }
        self.load_pieces(span.buffer, span.offset, span.len)
    }

    #[inline(never)]
    fn load_pieces(
        &mut self,
        buffer: BufferId,
        offset: Bytes,
        len: Bytes,
    ) -> Result<PackedPayload, BadAccess> {
        let span = Span { buffer, offset, len };
        if self.real.is_empty()
            && let Some(block) = self.outgoing_block(span)
        {
            return Ok(PackedPayload(block));
        }
        self.read_with_bytes(span).map(|payload| self.in_flight.pack(payload))
    }

    /// The content of `span`, in the usual case that it lies within one run of a plain buffer.
    #[inline(always)]
    pub(super) fn read_one_run(&self, span: Span) -> Option<Content> {
        self.run_under(span).map(|held| held.carried(span.offset.0, 0))
    }

    /// The same as it lies there.
    #[inline(always)]
    pub(super) fn run_under(&self, span: Span) -> Option<&Content> {
        let Some(found) = self.slots.get(span.buffer.0) else {
            cold_path();
            return (span.buffer == BufferId::UNTRACKED).then_some(&Content::UNWRITTEN);
        };
        if let Store::Runs(runs, notes) = &found.store {
            return notes.is_none().then(|| runs.uniform(span.offset.0, span.len.0))?;
        }
        // Without this hint, each message jumps through a table.
        cold_path();
        let Store::Dependencies(known) = &found.store else { return None };
        known.brief()
    }

    fn read_pieces(&self, span: Span) -> Result<Payload, BadAccess> {
        if let Some(known) = self.dependency_set(span.buffer) {
            return Ok(known.payload());
        }
        let mut runs = Vec::new();
        let mut last: Option<Run> = None;
        self.visit(span, 0, span.len, &mut |run| {
            if let Some(previous) = last.replace(run).filter(|previous| previous.content != run.content) {
                runs.push(previous);
            }
        })?;
        if runs.is_empty() {
            return Ok(Payload::Uniform(last.map_or(Content::UNWRITTEN, |run| run.content)));
        }
        runs.extend(last);
        if runs.len() > self.most_runs {
            runs = self.sample.thin(&runs, self.most_runs, None, false).runs;
        }
        Ok(Payload::Pieces(runs.into()))
    }

    /// Gives the runs of `span` as they would lie if it began at offset `at` of a payload of `total` bytes.
    fn visit(&self, span: Span, at: u64, total: Bytes, give: &mut impl FnMut(Run)) -> Result<(), BadAccess> {
        if span.is_empty() {
            return Ok(());
        }
        match self.store(span)? {
            None | Some(Store::Dependencies(_)) => {
                give(Run { end: at + span.len.0, content: Content::UNWRITTEN })
            }
            Some(Store::View(view)) => {
                let (mut done, mut before) = (0, None);
                while done < span.len.0 {
                    let part = view.part_after(before, span.offset.0 + done);
                    let rest = part.rest.take(Bytes(span.len.0 - done));
                    before = Some(part);
                    if let Some(content) = self.followed_run_under(rest) {
                        give(Run {
                            end: at + done + rest.len.0,
                            content: content.carried(rest.offset.0, at + done),
                        });
                        done += rest.len.0;
                    } else if let Some((bytes, _, content)) = self.gap_under(part) {
                        done += bytes.min(span.len.0 - done);
                        give(Run { end: at + done, content });
                    } else {
                        self.visit(rest, at + done, total, give)?;
                        done += rest.len.0;
                    }
                }
            }
            Some(Store::Runs(runs, notes)) => {
                let cut = notes.as_ref().and_then(|notes| notes.exchange.as_deref());
                let mut give = |end: u64, content: Content| {
                    give(Run { end: at + end - span.offset.0, content: content.carried(span.offset.0, at) });
                };
                for run @ (start, end, held) in runs.within(span.offset.0, (span.offset + span.len).0) {
                    let Some(cut) = cut.filter(|_| matches!(held.kind(), Kind::Outgoing | Kind::Incoming))
                    else {
                        give(end, held);
                        continue;
                    };
                    match cut.even_size(held).filter(|size| total.0 / size > self.most_runs as u64) {
                        Some(size) => self.sample.blocks((cut, size), run, &mut give),
                        None => cut.blocks(held, start, end).for_each(|block| give(block.1, block.2)),
                    }
                }
            }
        }
        Ok(())
    }

    /// The content of `span`, if it lies within one run that stands for nothing else.
    #[inline(always)]
    fn followed_run_under(&self, span: Span) -> Option<&Content> {
        let held = self.runs_of(span.buffer)?.0.uniform(span.offset.0, span.len.0)?;
        (!matches!(held.kind(), Kind::Outgoing | Kind::Incoming | Kind::Unchecked)).then_some(held)
    }

    /// The content of `span`, in the usual case of an alltoall that it lies within one block of the send buffer.
    #[inline]
    fn outgoing_block(&self, span: Span) -> Option<Content> {
        let (runs, notes) = self.runs_of(span.buffer)?;
        let held = runs.uniform(span.offset.0, span.len.0).filter(|held| held.kind() == Kind::Outgoing)?;
        let end = (span.offset + span.len).0;
        let (_, block_end, block) = notes?.exchange.as_ref()?.blocks(*held, span.offset.0, end).next()?;
        (block_end == end).then(|| block.carried(span.offset.0, 0))
    }
}
