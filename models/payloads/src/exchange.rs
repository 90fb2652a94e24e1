//! Describes how a rank's buffers are cut in an alltoall, so that their contents can be stored briefly.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::{Content, Kind, Layout, Stamp};

/// How one rank's buffers are cut in an alltoall. With it, a buffer that holds just what it should takes one
/// run and not one for each peer.
#[derive(Debug)]
pub struct Exchange {
    pub rank: u32,
    pub stamp: Stamp,
    pub sends: Layout,
    pub receives: Layout,
}

impl Exchange {
    /// The sender and the receiver of a [`Kind::Pair`].
    pub fn ends(pair: Content) -> (u32, u32) {
        ((pair.mark >> 32) as u32, pair.mark as u32)
    }

    /// What `from` sends to `to`, from its start.
    pub fn block(stamp: Stamp, from: u32, to: u32) -> Content {
        Content::new(Kind::Pair, stamp, 0).with(u64::from(from) << 32 | u64::from(to), 0)
    }

    fn pair(&self, from: u32, to: u32, lies_at: Bytes) -> Content {
        Self::block(self.stamp, from, to).carried(0, lies_at.0)
    }

    /// The blocks in `start..end` of a run of [`Kind::Outgoing`] or [`Kind::Incoming`], as (start, end, content).
    #[inline]
    pub(super) fn blocks(
        &self,
        content: Content,
        start: u64,
        end: u64,
    ) -> impl Iterator<Item = (u64, u64, Content)> {
        let is_outgoing = content.kind() == Kind::Outgoing;
        let layout = if is_outgoing { &self.sends } else { &self.receives };
        let places =
            (layout.block_at(Bytes(start))..layout.blocks()).map(|peer| (peer, layout.place_of(peer)));
        let places = places.take_while(move |(_, (offset, _))| offset.0 < end);
        places.filter(|(_, (_, len))| len.0 > 0).map(move |(peer, (offset, len))| {
            let (from, to) = if is_outgoing { (self.rank, peer) } else { (peer, self.rank) };
            (offset.0.max(start), (offset + len).0.min(end), self.pair(from, to, offset))
        })
    }

    /// The size of the blocks of a run of [`Kind::Outgoing`] or [`Kind::Incoming`], if all have one.
    pub(super) fn even_size(&self, content: Content) -> Option<u64> {
        let layout = match content.kind() {
            Kind::Outgoing => &self.sends,
            Kind::Incoming => &self.receives,
            _ => return None,
        };
        Some(layout.largest().0).filter(|&size| size > 0 && layout.is_even())
    }

    /// The marks of the blocks of such a run that are for these `peers`, or from them.
    #[inline(always)]
    pub(super) fn marks(&self, content: Content, peers: Range<u32>) -> impl ExactSizeIterator<Item = u64> {
        let mark = |from, to| Self::block(self.stamp, from, to).mark;
        let (own, unit) = if content.kind() == Kind::Outgoing {
            (mark(self.rank, 0), mark(0, 1))
        } else {
            (mark(0, self.rank), mark(1, 0))
        };
        peers.map(move |peer| own.wrapping_add(unit.wrapping_mul(peer.into())))
    }

    /// What any run holds in `start..end`, in a buffer that is `cut` or not.
    #[inline]
    pub(super) fn pieces(
        cut: Option<&Self>,
        content: Content,
        start: u64,
        end: u64,
    ) -> impl Iterator<Item = (u64, u64, Content)> {
        let cut = cut.filter(|_| matches!(content.kind(), Kind::Outgoing | Kind::Incoming));
        let whole = cut.is_none().then_some((start, end, content));
        whole.into_iter().chain(cut.into_iter().flat_map(move |cut| cut.blocks(content, start, end)))
    }

    /// [`Kind::Incoming`] if `content` is what belongs at `start..end`, or else `content`.
    #[inline]
    pub(super) fn recognise(&self, content: Content, start: u64, end: u64) -> Content {
        let (from, _) = Self::ends(content);
        let (offset, len) = self.receives.place_of(from);
        let belongs =
            content == self.pair(from, self.rank, offset) && offset.0 <= start && end <= (offset + len).0;
        if belongs { Content::plain(Kind::Incoming) } else { content }
    }
}
