//! Holds the data that a message carries while it is in flight.

use collsim_sim_core::{Bytes, Slab};

use super::{Content, DependencySet, Kind, Stamp, runs::Run};

/// The contents of a span. Offsets count from its start.
#[derive(Clone, Debug)]
pub enum Payload {
    Uniform(Content),
    Pieces(Box<[Run]>),
    /// What a rank has heard in a barrier, where that does not fit a [`Content`].
    Dependencies(DependencySet),
    /// Real bytes, beside one of the others.
    WithBytes(Box<(Payload, Vec<u8>)>),
}

impl Payload {
    /// The pieces of its first `len` bytes, as (start, end, content).
    pub fn pieces(&self, len: Bytes) -> impl Iterator<Item = (u64, u64, Content)> {
        let description = if let Self::WithBytes(both) = self { &both.0 } else { self };
        let (whole, runs) = match description {
            Self::Uniform(content) => (Some(Run { end: len.0, content: *content }), &[][..]),
            Self::Pieces(runs) => (None, &runs[..]),
            Self::Dependencies(_) | Self::WithBytes(_) => {
                (Some(Run { end: len.0, content: Content::plain(Kind::Dependencies) }), &[][..])
            }
        };
        let (mut start, mut runs) = (0, runs.iter());
        std::iter::from_fn(move || {
            let run = runs.next().or(whole.as_ref()).filter(|_| start < len.0)?;
            Some((std::mem::replace(&mut start, run.end), run.end.min(len.0), run.content))
        })
    }
}

/// A payload on its way. It owns nothing, so that events and messages are plain values, which move much faster.
/// It must be unpacked at most once.
#[derive(Clone, Copy, Debug)]
pub struct PackedPayload(pub(super) Content);

impl PackedPayload {
    pub const EMPTY: Self = Self(Content::UNWRITTEN);
    pub const CORRUPTED: Self = Self(Content::plain(Kind::Corrupted));

    #[inline(always)]
    pub fn is_corrupted(&self) -> bool {
        self.0.kind() == Kind::Corrupted
    }

    /// Whether it is what a rank has heard in a barrier, and no data.
    pub fn is_signal(self) -> bool {
        self.0.is_signal() || self.is_stored() && self.0.count() == 1
    }

    /// Whether its pieces are in [`PayloadStore`].
    #[inline(always)]
    pub fn is_stored(&self) -> bool {
        self.0.kind() == Kind::Stored
    }
}

/// Keeps the payloads in several pieces while they are on their way.
#[derive(Default)]
pub struct PayloadStore(Slab<Payload>);

impl PayloadStore {
    pub fn pack(&mut self, payload: Payload) -> PackedPayload {
        PackedPayload(match payload {
            Payload::Uniform(content) => content,
            Payload::Pieces(_) | Payload::Dependencies(_) | Payload::WithBytes(_) => {
                let count = matches!(payload, Payload::Dependencies(_)).into();
                Content::new(Kind::Stored, Stamp(0), count).with(self.0.insert(payload).into(), 0)
            }
        })
    }

    #[inline]
    pub fn unpack(&mut self, packed: PackedPayload) -> Payload {
        if packed.is_stored() { self.0.remove(packed.0.mark as u32) } else { Payload::Uniform(packed.0) }
    }

    /// Another copy of a payload on its way.
    pub fn duplicate(&mut self, packed: PackedPayload) -> PackedPayload {
        self.pack(self.inspect(packed))
    }

    /// The payload that `packed` holds, which stays packed.
    pub fn inspect(&self, packed: PackedPayload) -> Payload {
        if packed.is_stored() { self.0[packed.0.mark as u32].clone() } else { Payload::Uniform(packed.0) }
    }
}

impl DependencySet {
    pub(super) fn payload(&self) -> Payload {
        self.brief().map_or_else(|| Payload::Dependencies(self.clone()), |&brief| Payload::Uniform(brief))
    }
}
