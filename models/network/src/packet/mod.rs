//! The packet model: every packet of every payload crosses finite buffers.

use collsim_sim_core::{Bytes, Lookup, Time, random::Stream};
use collsim_spec::fabric;
use collsim_topologies::{LinkId, LinkMask, Trip};

use self::{
    segments::Segments,
    switches::{Route, Switches},
    tcp::{Sender, Window},
};
use super::{
    agenda::Agenda,
    model::{Delivery, EagerPath, LAST_MOMENT, Network, PacketCounts, Transfer, Wires},
    pool::Table,
    queue::Queue,
};

mod nics;
mod segments;
mod switches;
mod tcp;
#[cfg(test)]
mod tests;

/// The transfers from one rank to another, and the state of both ends.
struct Connection {
    ranks: (u32, u32),
    trip: Trip,
    route: Route,
    /// The epoch for which `route` was planned.
    planned: u32,
    segments: Segments,
    /// The rate limit lets the next packet go at this time.
    paced_until: Time,
    /// Whether a packet waits in the NIC, or for `paced_until`.
    engaged: bool,
    /// Whether its packets run into a dead end, and whether it has stopped until the routes change.
    stranded: bool,
    parked: bool,
    /// Its packets and acknowledgements that are on their way.
    under_way: u32,
    /// When the last byte so far is in.
    received_at: Time,
    tcp: Option<Box<Sender>>,
}

pub(super) struct PacketModel {
    fabric: fabric::Link,
    switches: Switches,
    connections: Table<Connection>,
    closed: Vec<u32>,
    by_ranks: Lookup<(u32, u32), u32>,
    /// The windows of the TCP connections that have nothing to send.
    windows: Lookup<(u32, u32), Window>,
    parked: Vec<u32>,
    /// Connections that wait for their rate limit.
    paced: Queue,
    /// Connections by their next acknowledgement.
    acknowledgements: Queue,
    /// Pairs of a connection and a transfer, by their last byte.
    deliveries: Queue,
    timers: Agenda,
    jitter: Stream,
    /// How long a full packet holds a link.
    packet_time: Time,
    /// Counts the changes to links and routes.
    epoch: u32,
    counts: PacketCounts,
    now: Time,
}

impl PacketModel {
    pub(super) fn new(wires: Wires) -> Self {
        Self {
            fabric: wires.link,
            jitter: Stream::new(wires.seed, "tcp jitter"),
            packet_time: wires.link.rate.time_for(wires.link.mtu + wires.link.header)
                / wires.link.rails.into(),
            switches: Switches::new(wires),
            connections: Table::default(),
            closed: Vec::new(),
            by_ranks: Lookup::default(),
            windows: Lookup::default(),
            parked: Vec::new(),
            paced: Queue::default(),
            acknowledgements: Queue::default(),
            deliveries: Queue::default(),
            timers: Agenda::default(),
            epoch: 0,
            counts: PacketCounts::default(),
            now: Time::ZERO,
        }
    }

    #[inline]
    fn next_time(&mut self) -> Time {
        let nics = self.paced.first().min(self.acknowledgements.first()).min(self.deliveries.first());
        self.switches.next_event().min(nics).min(self.timers.first())
    }
}

impl Network for PacketModel {
    fn eager_path(&self) -> EagerPath {
        EagerPath::ModelOnly
    }

    fn begin(&mut self, now: Time, transfer: Transfer) -> Option<Time> {
        self.now = self.now.max(now).min(LAST_MOMENT);
        self.append(&transfer);
        self.hear_notices();
        None
    }

    fn next_event(&mut self) -> Option<Time> {
        Some(self.next_time()).filter(|&at| at != Time::NEVER)
    }

    fn advance(&mut self, until: Time, deliveries: &mut Vec<Delivery>) {
        loop {
            let at = self.next_time();
            if at >= until {
                return;
            }
            self.now = at;
            if at == self.switches.next_event() {
                self.switches.step(at);
            } else if at == self.paced.first() {
                let id = self.paced.pop();
                self.resume(id as u32);
            } else if at == self.acknowledgements.first() {
                self.acknowledge();
            } else if at == self.deliveries.first() {
                self.deliver(deliveries);
            } else {
                self.time_out();
            }
            self.hear_notices();
        }
    }

    fn change_link(&mut self, now: Time, link: LinkId, share: f64) {
        self.now = self.now.max(now).min(LAST_MOMENT);
        self.switches.change_link(link, share);
        self.links_changed();
    }

    fn reroute(&mut self, now: Time, dead: &LinkMask) {
        self.now = self.now.max(now).min(LAST_MOMENT);
        self.switches.avoid(dead);
        self.links_changed();
    }

    fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.switches.link_loads()
    }

    fn credit_loop(&self) -> Vec<LinkId> {
        self.switches.credit_loop()
    }

    fn packet_counts(&self) -> Option<PacketCounts> {
        Some(self.counts)
    }
}
