//! What a message carries.

use collsim_sim_core::{Bytes, Slab};

use super::{Content, Hearsay, Kind, runs::Run};

/// The contents of a span. Offsets count from its start.
#[derive(Clone, Debug)]
pub(crate) enum Payload {
    Uniform(Content),
    Pieces(Box<[Run]>),
    /// What a rank has heard in a barrier, where that does not fit a [`Content`].
    Heard(Hearsay),
}

impl Payload {
    /// The pieces of its first `len` bytes, as (start, end, content).
    pub(crate) fn pieces(&self, len: Bytes) -> impl Iterator<Item = (u64, u64, Content)> {
        let (whole, runs) = match self {
            Self::Uniform(content) => (Some(Run { end: len.0, content: *content }), &[][..]),
            Self::Pieces(runs) => (None, &runs[..]),
            Self::Heard(_) => (Some(Run { end: len.0, content: Content::plain(Kind::Heard) }), &[][..]),
        };
        let mut start = 0;
        whole.into_iter().chain(runs.iter().copied()).map_while(move |run| {
            let piece = (start, run.end.min(len.0), run.content);
            start = run.end;
            (piece.0 < len.0).then_some(piece)
        })
    }
}

/// A payload on its way. It owns nothing, so that events and messages are plain values, which move much faster.
/// It must be unpacked at most once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cargo(pub(super) Content);

impl Cargo {
    pub(crate) const EMPTY: Self = Self(Content::UNWRITTEN);
    pub(crate) const CORRUPTED: Self = Self(Content::plain(Kind::Corrupted));

    #[inline(always)]
    pub(crate) fn is_corrupted(self) -> bool {
        self.0.kind == Kind::Corrupted
    }

    /// Whether it is what a rank has heard in a barrier, and no data.
    pub(crate) fn is_signal(self) -> bool {
        self.0.is_signal() || self.is_parcel() && self.0.count == 1
    }

    /// Whether its pieces are in [`Parcels`].
    #[inline(always)]
    pub(crate) fn is_parcel(&self) -> bool {
        self.0.kind == Kind::Parcel
    }
}

/// Keeps the payloads in several pieces while they are on their way.
#[derive(Default)]
pub(crate) struct Parcels(Slab<Payload>);

impl Parcels {
    pub(crate) fn pack(&mut self, payload: Payload) -> Cargo {
        Cargo(match payload {
            Payload::Uniform(content) => content,
            Payload::Pieces(_) | Payload::Heard(_) => {
                let count = matches!(payload, Payload::Heard(_)).into();
                Content { mark: self.0.insert(payload).into(), count, ..Content::plain(Kind::Parcel) }
            }
        })
    }

    #[inline]
    pub(crate) fn unpack(&mut self, cargo: Cargo) -> Payload {
        if cargo.is_parcel() { self.0.remove(cargo.0.mark as u32) } else { Payload::Uniform(cargo.0) }
    }

    /// The payload of a cargo that stays packed.
    pub(crate) fn inspect(&self, cargo: Cargo) -> Payload {
        if cargo.is_parcel() { self.0[cargo.0.mark as u32].clone() } else { Payload::Uniform(cargo.0) }
    }
}
