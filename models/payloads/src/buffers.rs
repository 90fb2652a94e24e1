//! Holds the buffers of all ranks. The files `reading` and `writing` move their contents.

use std::{fmt, ops::Range, rc::Rc};

use collsim_sim_core::{Bytes, Slab};
use smallvec::SmallVec;

use super::{
    BufferId, Content, DependencySet, Exchange, Extent, Kind, PayloadStore, Span, Stripes,
    real::RealBytes,
    runs::Runs,
    sample::Sample,
    view::{Part, View},
};

/// The runs that all buffers of a job may hold before only a sample of their data is followed.
const RUN_BUDGET: usize = 1 << 23;

/// Why a span cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadAccess {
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

pub(super) enum Store {
    Runs(Runs, Option<Box<Notes>>),
    View(Rc<View>),
    /// What a rank knows in a barrier. Every message there carries it, whatever its size.
    Dependencies(DependencySet),
}

/// What only a few buffers need beside their runs.
#[derive(Default)]
pub(super) struct Notes {
    pub exchange: Option<Rc<Exchange>>,
    /// How many forgotten bytes must yet be overwritten, if the buffer is a result.
    pub owed: u64,
}

impl Notes {
    fn of(exchange: Rc<Exchange>) -> Box<Self> {
        Box::new(Self { exchange: Some(exchange), owed: 0 })
    }

    #[cold]
    pub(super) fn thin(&mut self, runs: &mut Runs, sample: Sample, most: usize) {
        let thinned = sample.thin(runs.all(), most, self.exchange.as_deref(), true);
        self.owed += thinned.bytes_owed();
        runs.replace_all(thinned.runs);
    }
}

pub(super) struct Buffer {
    pub len: Bytes,
    pub store: Store,
}

/// The buffers of all ranks.
pub struct Buffers {
    pub(super) slots: Slab<Buffer>,
    pub in_flight: PayloadStore,
    pub(super) real: RealBytes,
    pub(super) most_runs: usize,
    pub(super) sample: Sample,
}

impl Buffers {
    /// For `own_ranks` of a job of `ranks`.
    pub fn new(ranks: u32, own_ranks: usize) -> Self {
        Self {
            slots: Slab::with_capacity(3 * own_ranks),
            in_flight: PayloadStore::default(),
            real: RealBytes::default(),
            most_runs: Self::most_runs(ranks),
            sample: Sample::new(0),
        }
    }

    fn most_runs(ranks: u32) -> usize {
        (RUN_BUDGET / ranks as usize).max(64)
    }

    /// About how many runs a buffer falls into if the blocks of an alltoall of `ranks` pass through it.
    pub fn runs_of_alltoall(ranks: u32) -> u64 {
        const OF_A_SAMPLE: u64 = 192;
        if ranks as usize <= Self::most_runs(ranks) { ranks.into() } else { OF_A_SAMPLE }
    }

    /// Sets how many pieces a buffer may fall into before it follows only a sample of them.
    pub fn limit_runs(&mut self, most: usize) {
        self.most_runs = most;
    }

    /// Lets `seed` decide which data a crowded buffer still follows.
    pub fn draw_sample(&mut self, seed: u64) {
        self.sample = Sample::new(seed);
    }

    #[inline(always)]
    fn add(&mut self, len: Bytes, store: Store) -> Span {
        Span { buffer: BufferId(self.slots.insert(Buffer { len, store })), offset: Bytes::ZERO, len }
    }

    #[inline]
    pub fn allocate(&mut self, len: Bytes, content: Content, exchange: Option<Rc<Exchange>>) -> Span {
        self.add(len, Store::Runs(Runs::filled(len.0, content), exchange.map(Notes::of)))
    }

    pub fn view(&mut self, view: View) -> Span {
        self.add(view.len(), Store::View(Rc::new(view)))
    }

    /// Whether `buffer` is made of pieces of others.
    pub fn is_view(&self, buffer: BufferId) -> bool {
        self.slots.get(buffer.0).is_some_and(|buffer| matches!(buffer.store, Store::View(_)))
    }

    #[inline]
    pub fn add_dependency_set(&mut self, known: DependencySet) -> Span {
        self.add(Bytes::ZERO, Store::Dependencies(known))
    }

    /// What `buffer` holds, if it is that of a barrier.
    #[inline]
    pub fn dependency_set(&self, buffer: BufferId) -> Option<&DependencySet> {
        let Store::Dependencies(known) = &self.slots.get(buffer.0)?.store else { return None };
        Some(known)
    }

    /// What `buffer` holds, if it is a plain one.
    #[inline]
    pub(super) fn runs_of(&self, buffer: BufferId) -> Option<(&Runs, Option<&Notes>)> {
        let Store::Runs(runs, notes) = &self.slots.get(buffer.0)?.store else { return None };
        Some((runs, notes.as_deref()))
    }

    /// Starts to load what tells where the contents of `buffer` are.
    #[inline(always)]
    pub fn prefetch_place(&self, buffer: BufferId) {
        self.slots.prefetch(buffer.0);
    }

    /// Starts to load the first of those contents.
    #[inline(always)]
    pub fn prefetch_runs(&self, buffer: BufferId) {
        self.runs_of(buffer).into_iter().for_each(|(runs, _)| runs.prefetch());
    }

    pub fn free(&mut self, buffer: BufferId) {
        self.real.forget(buffer);
        self.slots.discard(buffer.0);
    }

    /// If `part` and those after it lie in one run that is not followed: how many of their bytes do, and that run.
    #[inline]
    pub(super) fn gap_under(&self, part: Part) -> Option<(u64, Range<u64>, Content)> {
        let (runs, _) = self.runs_of(part.rest.buffer).filter(|(_, _)| part.repeats())?;
        let (stretch, content) =
            runs.around(part.rest.offset.0).filter(|run| run.1.kind() == Kind::Unchecked)?;
        Some((part.bytes_within(stretch.clone())?, stretch, content))
    }

    /// The parts of plain buffers that `span` stands for. One that cannot be used has none.
    pub(super) fn parts_of(&self, span: Span) -> SmallVec<[Span; 1]> {
        let mut parts = SmallVec::new();
        match self.store(span) {
            Ok(Some(Store::Runs(..))) if !span.is_empty() => parts.push(span),
            Ok(Some(Store::View(view))) => {
                let mut done = Bytes::ZERO;
                while done < span.len {
                    let part = view.part_at((span.offset + done).0).rest.take(span.len - done);
                    parts.extend(self.parts_of(part));
                    done += part.len;
                }
            }
            _ => {}
        }
        parts
    }

    /// The same bytes in no order, with parts at even distances taken together.
    pub fn extent_of(&self, span: Span) -> Extent {
        let Ok(Some(Store::View(view))) = self.store(span) else {
            return self.parts_of(span).into_iter().map(Stripes::from).collect();
        };
        let is_plain = |stripes: &Stripes| {
            let hull = Span { len: Bytes(stripes.hull().end) - stripes.first.offset, ..stripes.first };
            matches!(self.store(hull), Ok(Some(Store::Runs(..))))
        };
        let (mut extent, mut done) = (Extent::new(), Bytes::ZERO);
        while done < span.len {
            let (part, left) = (view.part_at((span.offset + done).0), span.len - done);
            if let Some(stripes) = part.stripes(left).filter(is_plain) {
                extent.push(stripes);
                done += stripes.first.len * stripes.count;
            } else {
                extent.extend(self.extent_of(part.rest.take(left)));
                done += part.rest.len;
            }
        }
        extent
    }

    /// The store behind a span that is not empty, or `None` if it is untracked.
    pub(super) fn store(&self, span: Span) -> Result<Option<&Store>, BadAccess> {
        let end = span.offset + span.len;
        match (span.buffer, self.slots.get(span.buffer.0)) {
            (BufferId::UNTRACKED, _) => Ok(None),
            (BufferId::IN_PLACE, _) => Err(BadAccess::InPlaceMarker),
            (_, None) => Err(BadAccess::Freed),
            (_, Some(&Buffer { len, .. })) if end > len => Err(BadAccess::Outside { end, len }),
            (_, Some(buffer)) => Ok(Some(&buffer.store)),
        }
    }
}
