use std::{fmt, hint::cold_path, rc::Rc};

use collsim_sim_core::{Bytes, Slab};

use super::{
    BufferId, Cargo, Content, Exchange, Kind, Parcels, Payload, Span,
    runs::{Run, Runs},
};

/// The runs that all buffers of a job may hold before they are followed less closely.
const RUN_BUDGET: usize = 1 << 23;

/// Which side of a reduction the incoming data stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Left,
    Right,
}

/// Why a span cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BadAccess {
    InPlaceMarker,
    Freed,
    Outside { end: Bytes, len: Bytes },
}

impl fmt::Display for BadAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InPlaceMarker => f.write_str("MPI_IN_PLACE was used as an address"),
            Self::Freed => f.write_str("a buffer was used after it had been freed"),
            Self::Outside { end, len } => {
                write!(f, "an access reaches to byte {} of a buffer of {} B", end.0, len.0)
            }
        }
    }
}

enum Store {
    Runs(Runs, Option<Rc<Exchange>>),
    /// Pieces of other buffers, end to end, like a derived datatype.
    View(Vec<Span>),
    /// What a rank knows in a barrier. Every message there carries it, whatever its size.
    Heard(Content),
}

struct Buffer {
    len: Bytes,
    store: Store,
}

/// The buffers of all ranks.
pub(crate) struct Buffers {
    slots: Slab<Buffer>,
    pub parcels: Parcels,
    most_runs: usize,
    blurred: bool,
}

impl Buffers {
    /// For `own_ranks` of a job of `ranks`.
    pub(crate) fn new(ranks: u32, own_ranks: usize) -> Self {
        Self {
            slots: Slab::with_capacity(3 * own_ranks),
            parcels: Parcels::default(),
            most_runs: (RUN_BUDGET / ranks as usize).max(64),
            blurred: false,
        }
    }

    /// Whether some buffer fell into too many runs, so that only its coverage was followed from then on.
    pub(crate) fn blurred(&self) -> bool {
        self.blurred
    }

    #[inline(always)]
    fn add(&mut self, len: Bytes, store: Store) -> Span {
        Span { buffer: BufferId(self.slots.insert(Buffer { len, store })), offset: Bytes::ZERO, len }
    }

    #[inline]
    pub(crate) fn allocate(&mut self, len: Bytes, content: Content, exchange: Option<Rc<Exchange>>) -> Span {
        self.add(len, Store::Runs(Runs::filled(len.0, content), exchange))
    }

    pub(crate) fn view(&mut self, parts: Vec<Span>) -> Span {
        self.add(parts.iter().map(|part| part.len).sum(), Store::View(parts))
    }

    pub(crate) fn hearsay(&mut self, known: Content) -> Span {
        self.add(Bytes::ZERO, Store::Heard(known))
    }

    pub(crate) fn free(&mut self, buffer: BufferId) {
        self.slots.discard(buffer.0);
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, buffer: BufferId) {
        self.slots.prefetch(buffer.0);
    }

    pub(crate) fn read(&self, span: Span) -> Result<Payload, BadAccess> {
        self.read_one_run(span)
            .map_or_else(|| self.read_pieces(span), |content| Ok(Payload::Uniform(content)))
    }

    /// Reads `span` for a message.
    #[inline(always)]
    pub(crate) fn load(&mut self, span: Span) -> Result<Cargo, BadAccess> {
        match self.read_one_run(span) {
            Some(content) => Ok(Cargo(content)),
            None => self.read_pieces(span).map(|payload| self.parcels.pack(payload)),
        }
    }

    /// The same, in the usual case only. False otherwise.
    #[inline(always)]
    pub(crate) fn load_one_run(&self, Span { buffer, offset, len }: Span, cargo: &mut Cargo) -> bool {
        self.copy_out(buffer, offset, len, &mut cargo.0)
    }

    /// Apart from its caller it needs no more than the free registers.
    #[inline(never)]
    fn copy_out(&self, buffer: BufferId, offset: Bytes, len: Bytes, content: &mut Content) -> bool {
        let Some(found) = self.slots.get(buffer.0) else {
            cold_path();
            *content = Content::UNWRITTEN;
            return buffer == BufferId::UNTRACKED;
        };
        if let Store::Runs(runs, None) = &found.store {
            let Some(held) = runs.uniform(offset.0, len.0) else { return false };
            *content = *held;
            content.carry(offset.0, 0);
            return true;
        }
        let Store::Heard(known) = &found.store else {
            cold_path();
            return false;
        };
        *content = *known;
        true
    }

    /// The content of `span`, in the usual case that it lies within one run of a plain buffer.
    #[inline(always)]
    fn read_one_run(&self, span: Span) -> Option<Content> {
        let mut content = Content::UNWRITTEN;
        self.copy_out(span.buffer, span.offset, span.len, &mut content).then_some(content)
    }

    fn read_pieces(&self, span: Span) -> Result<Payload, BadAccess> {
        let mut earlier = Vec::new();
        let mut last: Option<Run> = None;
        self.visit(span, 0, &mut |run| {
            earlier.extend(last.replace(run).filter(|previous| previous.content != run.content));
        })?;
        Ok(match last {
            None => Payload::Uniform(Content::UNWRITTEN),
            Some(run) if earlier.is_empty() => Payload::Uniform(run.content),
            Some(run) => Payload::Pieces(earlier.into_iter().chain([run]).collect()),
        })
    }

    /// Gives the runs of `span` as they would lie if it began at offset `at`.
    fn visit(&self, span: Span, at: u64, give: &mut impl FnMut(Run)) -> Result<(), BadAccess> {
        if span.is_empty() {
            return Ok(());
        }
        match self.store(span)? {
            None | Some(Store::Heard(_)) => give(Run { end: at + span.len.0, content: Content::UNWRITTEN }),
            Some(Store::View(parts)) => {
                for (part, offset) in overlap(parts, span) {
                    self.visit(part, at + offset, give)?;
                }
            }
            Some(Store::Runs(runs, exchange)) => {
                for (mut start, end, held) in runs.within(span.offset.0, (span.offset + span.len).0) {
                    while start < end {
                        let (content, until) =
                            exchange.as_ref().map_or((held, end), |cut| cut.spell_out(held, start));
                        start = until.min(end);
                        give(Run {
                            end: at + start - span.offset.0,
                            content: content.carried(span.offset.0, at),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// The store behind a span that is not empty, or `None` if it is untracked.
    fn store(&self, span: Span) -> Result<Option<&Store>, BadAccess> {
        let end = span.offset + span.len;
        match (span.buffer, self.slots.get(span.buffer.0)) {
            (BufferId::UNTRACKED, _) => Ok(None),
            (BufferId::IN_PLACE, _) => Err(BadAccess::InPlaceMarker),
            (_, None) => Err(BadAccess::Freed),
            (_, Some(&Buffer { len, .. })) if end > len => Err(BadAccess::Outside { end, len }),
            (_, Some(buffer)) => Ok(Some(&buffer.store)),
        }
    }

    /// Overwrites `span` with the start of `payload`.
    pub(crate) fn write(&mut self, span: Span, payload: &Payload) -> Result<(), BadAccess> {
        match payload {
            Payload::Uniform(content) if self.copy_in(span.buffer, span.offset, span.len, content) => Ok(()),
            _ => self.write_pieces(span, &mut payload.pieces(span.len)),
        }
    }

    /// Overwrites `span` with the start of what a message has brought.
    #[inline(always)]
    pub(crate) fn unload(&mut self, span: Span, cargo: Cargo) -> Result<(), BadAccess> {
        if self.unload_one_run(span, &cargo) {
            return Ok(());
        }
        let payload = self.parcels.unpack(cargo);
        self.write_pieces(span, &mut payload.pieces(span.len))
    }

    /// The same, in the usual case only. False otherwise.
    #[inline(always)]
    pub(crate) fn unload_one_run(&mut self, Span { buffer, offset, len }: Span, cargo: &Cargo) -> bool {
        !cargo.is_parcel() && self.copy_in(buffer, offset, len, &cargo.0)
    }

    /// Fills a span with `content`, in the usual case that it lies in a plain buffer. False otherwise.
    #[inline(never)]
    fn copy_in(&mut self, buffer: BufferId, offset: Bytes, len: Bytes, content: &Content) -> bool {
        let Some(found) = self.slots.get_mut(buffer.0) else {
            cold_path();
            return buffer == BufferId::UNTRACKED;
        };
        if let Store::Runs(runs, None) = &mut found.store {
            let (start, end) = (offset.0, offset.0.wrapping_add(len.0));
            let fits = start < end && end <= found.len.0 && runs.count() < self.most_runs;
            if fits {
                runs.set(start, end, content.carried(0, start));
            }
            return fits;
        }
        let Store::Heard(known) = &mut found.store else {
            cold_path();
            return false;
        };
        if (content.kind, content.stamp) == (Kind::Heard, known.stamp) {
            known.mark |= content.mark;
        }
        true
    }

    /// Writes pieces that cover `span`, whose offsets count from its start.
    fn write_pieces(
        &mut self,
        span: Span,
        pieces: &mut dyn Iterator<Item = (u64, u64, Content)>,
    ) -> Result<(), BadAccess> {
        let is_hearsay = matches!(self.slots.get(span.buffer.0), Some(Buffer { store: Store::Heard(_), .. }));
        if span.is_empty() || is_hearsay {
            return Ok(());
        }
        if let Some(Store::View(parts)) = self.store(span)? {
            let parts: Vec<_> = overlap(parts, span).collect();
            return self.write_parts(&parts, pieces);
        }
        let Some(Buffer { store: Store::Runs(runs, exchange), .. }) = self.slots.get_mut(span.buffer.0)
        else {
            return Ok(());
        };
        for (start, end, content) in pieces {
            let (start, end, content) =
                (span.offset.0 + start, span.offset.0 + end, content.carried(0, span.offset.0));
            runs.set(start, end, exchange.as_ref().map_or(content, |cut| cut.recognise(content, start, end)));
            if runs.count() > self.most_runs {
                runs.blur(self.most_runs);
                self.blurred = true;
            }
        }
        Ok(())
    }

    fn write_parts(
        &mut self,
        parts: &[(Span, u64)],
        pieces: &mut dyn Iterator<Item = (u64, u64, Content)>,
    ) -> Result<(), BadAccess> {
        let mut next = 0;
        for (mut start, end, content) in pieces {
            while start < end {
                let (part, offset) = parts[next];
                let until = end.min(offset + part.len.0);
                let target = part.slice(Bytes(start - offset), Bytes(until - start));
                self.write(target, &Payload::Uniform(content.carried(start, 0)))?;
                next += usize::from(until == offset + part.len.0);
                start = until;
            }
        }
        Ok(())
    }

    /// Combines `from` with the start of `into`, and leaves the result there.
    pub(crate) fn reduce(&mut self, from: Span, into: Span, side: Operand) -> Result<(), BadAccess> {
        let into = into.slice(Bytes::ZERO, from.len);
        let combine = |new, old| {
            if side == Operand::Left { Content::combine(new, old) } else { Content::combine(old, new) }
        };
        let (new, old) = (self.read(from)?, self.read(into)?);
        if let (Payload::Uniform(new), Payload::Uniform(old)) = (&new, &old) {
            return self.write(into, &Payload::Uniform(combine(*new, *old)));
        }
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

    /// The first run of `span` that is not `expected`, as (start, end, content) counted from the span's start.
    /// `span` lies in a buffer of its own, not in a view.
    #[inline]
    pub(crate) fn first_difference(&self, span: Span, expected: Content) -> Option<(u64, u64, Content)> {
        if self.read_one_run(span) == Some(expected) {
            return None;
        }
        self.search_difference(span, expected)
    }

    fn search_difference(&self, span: Span, expected: Content) -> Option<(u64, u64, Content)> {
        let offset = span.offset.0;
        let Store::Runs(runs, exchange) = &self.slots.get(span.buffer.0).filter(|_| !span.is_empty())?.store
        else {
            return None;
        };
        let holds = |held: Content| held.carried(offset, 0) == expected || held.kind == Kind::Unchecked;
        for (mut start, end, held) in runs.within(offset, offset + span.len.0).filter(|run| !holds(run.2)) {
            while start < end {
                let (content, until) =
                    exchange.as_ref().map_or((held, end), |cut| cut.spell_out(held, start));
                let until = until.min(end);
                // In an alltoall in place, a rank's block for itself is right without having moved.
                if !exchange.as_ref().is_some_and(|cut| holds(cut.recognise(content, start, until))) {
                    return Some((start - offset, until - offset, content.carried(offset, 0)));
                }
                start = until;
            }
        }
        None
    }
}

/// The pieces of a view's `parts` that `span` covers, each with its offset from the span's start.
fn overlap(parts: &[Span], span: Span) -> impl Iterator<Item = (Span, u64)> {
    let mut position = Bytes::ZERO;
    parts.iter().filter_map(move |&part| {
        let part_start = position;
        position += part.len;
        let (start, end) = (part_start.max(span.offset), position.min(span.offset + span.len));
        (start < end).then(|| (part.slice(start - part_start, end - start), (start - span.offset).0))
    })
}
