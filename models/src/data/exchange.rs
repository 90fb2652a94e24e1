use collsim_sim_core::Bytes;

use super::{Content, Kind, Layout, Stamp};

/// How one rank's buffers are cut in an alltoall. With it, a buffer that holds just what it should takes one
/// run and not one for each peer.
#[derive(Debug)]
pub(crate) struct Exchange {
    pub rank: u32,
    pub stamp: Stamp,
    pub sends: Layout,
    pub receives: Layout,
}

impl Exchange {
    /// The sender and the receiver of a [`Kind::Pair`].
    pub(crate) fn ends(pair: Content) -> (u32, u32) {
        ((pair.mark >> 32) as u32, pair.mark as u32)
    }

    fn pair(&self, from: u32, to: u32, lies_at: Bytes) -> Content {
        let mark = u64::from(from) << 32 | u64::from(to);
        Content { mark, stamp: self.stamp, ..Content::plain(Kind::Pair) }.carried(0, lies_at.0)
    }

    /// What a run holds from `start` on, and up to where.
    pub(super) fn spell_out(&self, content: Content, start: u64) -> (Content, u64) {
        let layout = match content.kind {
            Kind::Outgoing => &self.sends,
            Kind::Incoming => &self.receives,
            _ => return (content, u64::MAX),
        };
        let peer = layout.block_at(Bytes(start));
        let (from, to) = if content.kind == Kind::Outgoing { (self.rank, peer) } else { (peer, self.rank) };
        (self.pair(from, to, layout.offset(peer)), layout.offset(peer + 1).0)
    }

    /// [`Kind::Incoming`] if `content` is what belongs at `start..end`, or else `content`.
    pub(super) fn recognise(&self, content: Content, start: u64, end: u64) -> Content {
        let (from, _) = Self::ends(content);
        let block = self.receives.offset(from)..self.receives.offset(from.saturating_add(1));
        let belongs = content == self.pair(from, self.rank, block.start)
            && block.start.0 <= start
            && end <= block.end.0;
        if belongs { Content::plain(Kind::Incoming) } else { content }
    }
}
