//! States what each network model must do.

use std::sync::Arc;

use collsim_sim_core::{Bytes, Rate, Time};
use collsim_spec::fabric::Link;
use collsim_topologies::{Cluster, HostId, LinkId, LinkMask};

/// What would end later than the clock reaches ends here, past every time limit, and is not taken for a hang.
pub(crate) const LAST_MOMENT: Time = Time::from_ps(u64::MAX - 1);

/// What a model is built from.
pub(crate) struct Wires {
    pub cluster: Arc<Cluster>,
    pub link: Link,
    pub seed: u64,
}

/// What the packet model counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PacketCounts {
    /// Packets that left a NIC, those sent again included.
    pub packets: u64,
    /// Packets that found a full buffer.
    pub drops: u64,
    /// TCP retransmission timeouts.
    pub timeouts: u64,
}

/// The payload of one message on its way between two hosts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    /// The caller's name for it, unique among the transfers under way, and small enough to index with.
    pub id: u32,
    pub from: HostId,
    pub to: HostId,
    /// The sending and the receiving rank. The transfers of one connection go one after the other.
    pub connection: (u32, u32),
    /// The payload, without packet headers.
    pub bytes: Bytes,
    /// The most payload that the connection moves when it has the links to itself.
    pub rate_limit: Rate,
    /// Whether its first packet is the message's envelope, which is sent without asking the receiver.
    pub is_eager: bool,
}

/// How a model and the NICs' own queues divide the work on an eager message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EagerPath {
    /// It holds each NIC for all its bytes, and never reaches the model.
    NicsOnly,
    /// Its first packet holds each NIC, which works at this rate. The model adds what the links cost beyond that.
    NicsAndLinks(Rate),
    /// The model accounts for all its bytes.
    ModelOnly,
}

/// The end of a transfer, in the model's own time: the caller adds the latency of an idle path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Delivery {
    pub id: u32,
    pub at: Time,
}

/// How message transfers share the links.
///
/// A model accounts for serialisation and contention only, so that a transfer alone on idle links takes
/// `bytes / rate`. Calls come in time order: the caller advances to `now` before it passes `now` to anything
/// else. What a model computes must not depend on how often it is advanced.
pub(crate) trait Network: Send {
    fn eager_path(&self) -> EagerPath;

    /// A hint that this many transfers may soon be under way together.
    fn reserve(&mut self, _transfers: usize) {}

    /// Gives the end of the transfer if that is known already. No delivery follows then, nor any other work.
    fn begin(&mut self, now: Time, transfer: Transfer) -> Option<Time>;

    /// When `advance` next has work, or `None` if nothing can move.
    fn next_event(&mut self) -> Option<Time>;

    /// Runs everything that is due before `until`, and appends the deliveries that it finds. None of them
    /// lies before the `until` of the previous call.
    fn advance(&mut self, until: Time, deliveries: &mut Vec<Delivery>);

    /// Announces a call of [`Self::change_link`]. All are announced in time order, before the first transfer.
    fn announce_change(&mut self, _time: Time, _link: LinkId, _share: f64) {}

    /// From `now` on `link` has `share` of its rate. A link that is down keeps its share: the transport finds what
    /// is lost on it.
    fn change_link(&mut self, now: Time, link: LinkId, share: f64);

    /// From `now` on routes avoid `dead`, also those of the transfers under way.
    fn reroute(&mut self, now: Time, dead: &LinkMask);

    /// The payload that each link has carried, for the links that carried any, in any fixed order.
    fn link_loads(&self) -> Vec<(LinkId, Bytes)>;

    /// The same up to `time`, before which the model has no work left.
    fn link_loads_at(&self, _time: Time) -> Vec<(LinkId, Bytes)> {
        self.link_loads()
    }

    /// Once nothing can move: links that wait for each other's buffers, in the order of their cycle.
    fn credit_loop(&self) -> Vec<LinkId> {
        Vec::new()
    }

    /// The longest that the rates lagged behind the start or end of a transfer. Zero if sharing was exact.
    fn longest_batching_wait(&self) -> Time {
        Time::ZERO
    }

    fn packet_counts(&self) -> Option<PacketCounts> {
        None
    }
}
