//! Feeds a network model in time order.
//!
//! Nodes hand transfers in while a lookahead round runs, out of order and with starts that may lie ahead. The driver runs
//! after them, up to the end of the same round. What it delivers reaches a node a whole latency later, so that
//! it needs no round of its own.

use std::sync::Arc;

use collsim_sim_core::{Bytes, EventKey, EventQueue, Rate, Slab, Time};
use collsim_spec::{Finding, Rank, fabric::Link};
use collsim_topologies::{Cluster, HostId, LinkId, LinkMask};

use super::{
    NetworkModel,
    budget::PacketBudget,
    model::{Delivery, EagerPath, Network, PacketCounts, Transfer, Wires},
};

/// More transfers than this outgrow the processor's cache, and are prefetched in batches.
const CACHED_TRANSFERS: usize = 4096;
const BATCH: usize = 32;

/// What a fault does to the links from some time on.
#[derive(Clone, Debug)]
pub enum LinkChange {
    /// The link has this share of its rate.
    Share(LinkId, f64),
    /// Routes avoid these links.
    Avoid(LinkMask),
}

/// The bytes of a message whose envelope travels apart from them.
#[derive(Clone, Copy, Debug)]
pub struct PayloadTransfer {
    pub start: Time,
    pub sender: Rank,
    pub receiver: Rank,
    /// The sender's number for the message.
    pub number: u32,
    pub from: HostId,
    pub to: HostId,
    pub bytes: Bytes,
    pub rate_limit: Rate,
    /// Of the idle path.
    pub latency: Time,
    /// Further latency at the receiver.
    pub delay: Time,
    /// From its first byte to its last on an idle path.
    pub idle_time: Time,
    /// The send that ends with it, if any.
    pub send: Option<u32>,
    /// Its message at the receiver, if that is known when it sets out.
    pub message: Option<u32>,
    pub is_eager: bool,
    /// Whether the receiver waits to hear of its end. If not, it takes the transfer to come as on an idle path.
    pub is_awaited: bool,
}

/// What the network has to say of a transfer. Times are without the latency of its path.
#[derive(Clone, Copy, Debug)]
pub enum News {
    /// Its last byte is through at this time.
    Through(Time),
    /// It is not awaited, but comes later than on an idle path: at this time, or else at one that is still open. This
    /// is known in the round in which it starts, and so before its envelope arrives.
    Late(Option<Time>),
}

#[inline(always)]
fn earlier(one: Option<Time>, other: Option<Time>) -> Option<Time> {
    one.zip(other).map(|(one, other)| one.min(other)).or(one).or(other)
}

pub struct NetworkDriver {
    model: Box<dyn Network>,
    budget: Option<PacketBudget>,
    transfers: Slab<PayloadTransfer>,
    /// The most of them that the model has been told to expect.
    reserved: usize,
    /// Those that have not begun, in an order that does not depend on that of their coming.
    starts: EventQueue<u32>,
    deliveries: Vec<Delivery>,
    /// The changes to links that are still to come, the next one last.
    changes: Vec<(Time, LinkChange)>,
}

impl NetworkDriver {
    /// The packet model may simulate `most_packets`.
    pub fn new(model: NetworkModel, cluster: Arc<Cluster>, link: Link, seed: u64, most_packets: u64) -> Self {
        // LogGP has no cables.
        let link = if model == NetworkModel::LogGp { link } else { link.of_one_port(cluster.ports_in_use()) };
        Self {
            model: model.build(Wires { cluster, link, seed }),
            budget: (model == NetworkModel::Packet).then(|| PacketBudget::new(link.mtu, most_packets)),
            transfers: Slab::default(),
            reserved: 0,
            starts: EventQueue::new(link.latency),
            deliveries: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// `changes` are in time order.
    pub fn plan(&mut self, changes: Vec<(Time, LinkChange)>) {
        for (time, change) in &changes {
            if let LinkChange::Share(link, share) = change {
                self.model.announce_change(*time, *link, *share);
            }
        }
        self.changes = changes.into_iter().rev().collect();
    }

    /// Advances the model to `until`, through the changes up to `changes_until`.
    #[inline]
    fn advance(&mut self, until: Time, changes_until: impl Fn(Time) -> bool) {
        while let Some((time, change)) = self.changes.pop_if(|change| changes_until(change.0)) {
            self.model.advance(time, &mut self.deliveries);
            match change {
                LinkChange::Share(link, share) => self.model.change_link(time, link, share),
                LinkChange::Avoid(dead) => self.model.reroute(time, &dead),
            }
        }
        self.model.advance(until, &mut self.deliveries);
    }

    pub fn eager_path(&self) -> EagerPath {
        self.model.eager_path()
    }

    /// Takes a transfer, unless it needs more packets than the run has left.
    #[inline(always)]
    pub fn submit(&mut self, transfer: &PayloadTransfer) -> Result<(), Box<Finding>> {
        if let Some(budget) = &mut self.budget {
            budget.spend(transfer.sender.0, transfer.bytes)?;
        }
        let key =
            EventKey { time: transfer.start, owner: 0, source: transfer.sender.0, counter: transfer.number };
        self.starts.push(key, self.transfers.insert(*transfer));
        if self.transfers.len() > CACHED_TRANSFERS {
            self.transfers.prefetch_vacancy();
        }
        Ok(())
    }

    /// A time in the next lookahead round in which it has work.
    #[inline]
    pub fn next_event(&mut self) -> Option<Time> {
        let next = earlier(self.starts.next_round(), self.model.next_event());
        match self.changes.last() {
            Some(change) if !self.transfers.is_empty() => earlier(next, Some(change.0)),
            _ => next,
        }
    }

    /// Runs up to `until`, which ends a lookahead round, and tells the news of each transfer.
    pub fn run(&mut self, until: Time, mut tell: impl FnMut(&PayloadTransfer, News)) {
        if self.transfers.is_empty() && self.model.next_event().is_none() {
            return;
        }
        if self.transfers.len() > self.reserved {
            self.reserved = self.transfers.len();
            self.model.reserve(self.reserved);
        }
        while let Some(round) = self.starts.next_round().filter(|&round| round < until) {
            self.starts.open(round);
            self.begin_transfers(&mut tell);
        }
        self.advance(until, |time| time < until);
        self.deliveries.iter().for_each(|delivery| self.transfers.prefetch(delivery.id));
        for Delivery { id, at } in self.deliveries.drain(..) {
            tell(&self.transfers[id], News::Through(at));
            self.transfers.discard(id);
        }
    }

    /// Those of the open round.
    #[inline]
    fn begin_transfers(&mut self, tell: &mut impl FnMut(&PayloadTransfer, News)) {
        // Transfers that start before then need not advance the model.
        let mut idle_before = Time::ZERO;
        while let Some((EventKey { time: start, .. }, id)) = self.starts.pop() {
            if self.starts.needs_preview() {
                self.prefetch_starts();
            }
            if idle_before <= start {
                self.advance(start, |time| time <= start);
                let is_idle = self.changes.is_empty() && self.model.next_event().is_none();
                idle_before = if is_idle { Time::NEVER } else { start + Time::from_ps(1) };
            }
            let transfer @ &PayloadTransfer { from, to, bytes, rate_limit, is_eager, .. } =
                &self.transfers[id];
            let connection = (transfer.sender.0, transfer.receiver.0);
            let end =
                self.model.begin(start, Transfer { id, from, to, connection, bytes, rate_limit, is_eager });
            match end {
                Some(end) if transfer.is_awaited => tell(transfer, News::Through(end)),
                Some(end) if end <= start + transfer.idle_time => {}
                None if transfer.is_awaited => {}
                _ => tell(transfer, News::Late(end)),
            }
            match end {
                Some(_) => self.transfers.discard(id),
                None => idle_before = start + Time::from_ps(1),
            }
        }
    }

    #[inline(never)]
    fn prefetch_starts(&mut self) {
        if self.transfers.len() <= CACHED_TRANSFERS {
            return self.starts.advance_preview(usize::MAX);
        }
        self.starts.advance_preview(BATCH);
        self.starts.preview().for_each(|(_, id)| self.transfers.prefetch(id));
    }

    pub fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.model.link_loads()
    }

    pub(super) fn link_loads_at(&self, time: Time) -> Vec<(LinkId, Bytes)> {
        self.model.link_loads_at(time)
    }

    pub fn credit_loop(&self) -> Vec<LinkId> {
        self.model.credit_loop()
    }

    pub fn packet_counts(&self) -> Option<PacketCounts> {
        self.model.packet_counts()
    }

    /// The longest that the rates lagged behind the start or end of a transfer. Zero if sharing was exact.
    pub fn longest_batching_wait(&self) -> Time {
        self.model.longest_batching_wait()
    }
}
