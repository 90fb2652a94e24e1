//! LogGP (Alexandrov et al., 1995): a transfer occupies the sender's NIC and the receiver's, each in the
//! order of arrival, and nothing in between.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use collsim_sim_core::{Bytes, Lookup, Pace, Slab, Time};
use collsim_topologies::{HostId, LinkId, LinkMask};

use super::model::{Delivery, EagerPath, Network, Transfer, Wires};

pub(super) struct LogGp {
    pace: Pace,
    transmit_free: Lookup<HostId, Time>,
    receive_free: Lookup<HostId, Time>,
    /// For connections with a transfer under way: when the last one ends.
    connection_free: Lookup<(u32, u32), Time>,
    /// Those ends in the order of their starts, so that past ones can be forgotten.
    connection_ends: VecDeque<((u32, u32), Time)>,
    /// Transfers by the time that their first byte leaves.
    leaving: BinaryHeap<Reverse<(Time, u32)>>,
    waiting: Slab<(Transfer, Time)>,
}

impl LogGp {
    pub(super) fn new(wires: Wires) -> Self {
        Self {
            pace: wires.link.node_rate().pace(),
            transmit_free: Lookup::default(),
            receive_free: Lookup::default(),
            connection_free: Lookup::default(),
            connection_ends: VecDeque::new(),
            leaving: BinaryHeap::new(),
            waiting: Slab::default(),
        }
    }
}

impl Network for LogGp {
    fn eager_path(&self) -> EagerPath {
        EagerPath::NicsOnly
    }

    fn begin(&mut self, now: Time, transfer: Transfer) -> Option<Time> {
        while let Some((connection, end)) = self.connection_ends.pop_front_if(|(_, end)| *end <= now) {
            if self.connection_free.get(&connection) == Some(&end) {
                self.connection_free.remove(&connection);
            }
        }
        let nic = self.transmit_free.entry(transfer.from).or_default();
        let start = now.max(*nic);
        *nic = start + self.pace.time_for(transfer.bytes);
        let connection = self.connection_free.entry(transfer.connection).or_default();
        let streamed = start.max(*connection) + transfer.rate_limit.time_for(transfer.bytes);
        *connection = streamed;
        self.connection_ends.push_back((transfer.connection, streamed));
        self.leaving.push(Reverse((start, self.waiting.insert((transfer, streamed)))));
        None
    }

    fn next_event(&mut self) -> Option<Time> {
        self.leaving.peek().map(|&Reverse((start, _))| start)
    }

    fn advance(&mut self, until: Time, deliveries: &mut Vec<Delivery>) {
        while let Some(&Reverse((start, slot))) = self.leaving.peek().filter(|next| next.0.0 < until) {
            self.leaving.pop();
            let (transfer, streamed) = self.waiting.remove(slot);
            let nic = self.receive_free.entry(transfer.to).or_default();
            *nic = start.max(*nic) + self.pace.time_for(transfer.bytes);
            deliveries.push(Delivery { id: transfer.id, at: streamed.max(*nic) });
        }
    }

    fn change_link(&mut self, _now: Time, _link: LinkId, _share: f64) {}

    fn reroute(&mut self, _now: Time, _dead: &LinkMask) {}

    fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        Vec::new()
    }
}
