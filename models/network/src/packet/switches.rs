//! Ports, buffers and credits: what happens to a packet between two NICs.
//!
//! The engine adds the latency of an idle path, so here a head crosses idle switches in no time. The latency
//! of a hop is charged to the credit instead, which keeps the length of the credit's round trip.

use std::collections::VecDeque;

use collsim_sim_core::{Bytes, Lookup, Pace, Rate, Time};
use collsim_spec::fabric::{self, FabricKind};
use collsim_topologies::{Device, LinkId, LinkMask, Trip};
use smallvec::SmallVec;

use crate::{
    model::Wires,
    pool::{ByLink, Pool, Table},
    queue::Queue,
    router::Router,
};

mod forwarding;
mod routing;

/// Lanes, in the order in which a packet takes them.
pub(super) type Route = SmallVec<[u32; 6]>;

/// What the NICs write into a packet.
#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    pub connection: u32,
    /// Its place in the connection's data.
    pub segment: u64,
    /// Its place among the packets that the connection sent, in which a segment can come twice.
    pub serial: u64,
    pub payload: u64,
    pub sent: Time,
    /// How many changes the links had seen when it was sent.
    pub epoch: u32,
}

#[derive(Default)]
struct Packet {
    label: Label,
    /// With the header.
    size: u64,
    /// When its last byte has crossed the links so far.
    tail: Time,
    /// Its static route; or, if it adapts, the escape lanes that it has taken.
    route: Route,
    hop: u32,
    /// Its source and destination, if it chooses its links as it goes.
    adapts: Option<Trip>,
    /// The lane by which it came. `None` in the sender's NIC.
    input: Option<u32>,
    /// The next packet from the same input to the same output.
    behind: Option<u32>,
}

/// The sending end of a link.
struct Port {
    link: LinkId,
    leads_to: Device,
    rate: Rate,
    pace: Pace,
    /// The input and the size of the packet on the wire.
    sending: Option<(Option<u32>, u64)>,
    /// The bytes that wait in its lanes.
    queued: u64,
    /// The lane whose turn is next.
    turn: u32,
    carried: u64,
}

/// A virtual lane of a link, with its buffer at the far end.
struct Lane {
    port: u32,
    /// The room in that buffer, as far as the port knows.
    credits: u64,
    queued: u64,
    /// With credits, the first waiting packet of each input. Without, all waiting packets.
    turns: VecDeque<u32>,
    /// Each lane for which packets wait in the buffer, with the last of those packets.
    holds: SmallVec<[(u32, u32); 2]>,
}

/// What the NICs get to know.
pub(super) enum Notice {
    /// The packet of this connection is out of the sender's NIC.
    Left(u32),
    /// The packet's last byte is in at this time.
    Arrived(Label, Time),
    /// The packet found a full buffer.
    Overflowed(Label),
    /// The packet found no route.
    Stranded(Label),
}

pub(super) struct Switches {
    fabric: fabric::Link,
    router: Router,
    lossless: bool,
    /// Whether each packet chooses its links by load. That takes one more lane, the last.
    adaptive: bool,
    lanes_per_port: u32,
    /// The buffer of a lane.
    room: u64,
    ports: Table<Port>,
    by_link: ByLink,
    lanes: Table<Lane>,
    packets: Pool<Packet>,
    /// When each busy port is free.
    busy: Queue,
    /// Credits on their way back: when, for which lane, how many. All take equally long.
    returning: VecDeque<(Time, u32, u64)>,
    notices: VecDeque<Notice>,
    path: Vec<LinkId>,
    /// The ports that an adaptive packet has to choose from.
    open_ports: Vec<u32>,
}

impl Switches {
    pub(super) fn new(wires: Wires) -> Self {
        let (topology, fabric) = (&wires.cluster.topology, wires.link);
        let lossless = fabric.kind != FabricKind::Tcp;
        let adaptive = lossless && topology.is_adaptive();
        let lanes_per_port =
            if lossless { u32::from(topology.virtual_lanes()) + u32::from(adaptive) } else { 1 };
        let room = fabric.buffer * fabric.rails.into() / lanes_per_port.into();
        Self {
            router: Router::new(wires.cluster),
            lossless,
            adaptive,
            lanes_per_port,
            room: room.max(fabric.mtu + fabric.header).0,
            fabric,
            ports: Table::default(),
            by_link: ByLink::default(),
            lanes: Table::default(),
            packets: Pool::default(),
            busy: Queue::default(),
            returning: VecDeque::new(),
            notices: VecDeque::new(),
            path: Vec::new(),
            open_ports: Vec::new(),
        }
    }

    /// Queues a packet in the NIC of its sender. Its last byte is there at `tail`.
    pub(super) fn inject(&mut self, label: Label, trip: Trip, route: &Route, tail: Time) {
        let id = self.packets.take();
        let packet = &mut self.packets[id];
        packet.route.clear();
        packet.route.extend_from_slice(route);
        (packet.label, packet.tail) = (label, tail);
        packet.size = label.payload.saturating_add(self.fabric.header.0);
        (packet.hop, packet.input, packet.adapts) = (0, None, self.adaptive.then_some(trip));
        let port = self.forward(label.sent, id, Device::Host(trip.from));
        self.serve_from(label.sent, port);
    }

    #[inline]
    pub(super) fn next_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    #[inline]
    pub(super) fn next_event(&self) -> Time {
        let free = self.busy.first();
        self.returning.front().map_or(free, |&(at, ..)| at.min(free))
    }

    /// Runs the event that is due at `now`.
    #[inline]
    pub(super) fn step(&mut self, now: Time) {
        let port = if let Some((_, lane, size)) = self.returning.pop_front_if(|(at, ..)| *at == now) {
            self.lanes[lane].credits += size;
            self.lanes[lane].port
        } else {
            let port = self.busy.pop() as u32;
            let (input, size) = self.ports[port].sending.take().expect("a busy port sends");
            self.return_credits(now, input, size);
            port
        };
        self.serve_from(now, Some(port));
    }

    pub(super) fn change_link(&mut self, link: LinkId, share: f64) {
        let index = self.port(link);
        let port = &mut self.ports[index];
        port.pace = port.rate.scaled(share).pace();
    }

    pub(super) fn avoid(&mut self, dead: &LinkMask) {
        self.router.avoid(dead);
    }

    pub(super) fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.ports
            .iter()
            .filter(|port| port.carried > 0)
            .map(|port| (port.link, Bytes(port.carried)))
            .collect()
    }

    /// Follows waiting packets from buffer to buffer until a lane comes round again.
    pub(super) fn credit_loop(&self) -> Vec<LinkId> {
        let mut next = self.lanes.indices().find(|&lane| !self.lanes[lane].turns.is_empty());
        let (mut trail, mut seen) = (Vec::new(), Lookup::default());
        while let Some(lane) = next {
            if let Some(start) = seen.insert(lane, trail.len()) {
                return trail.split_off(start);
            }
            trail.push(self.ports[self.lanes[lane].port].link);
            next = self.lanes[lane].holds.first().map(|&(wanted, _)| wanted);
        }
        Vec::new()
    }

    fn lanes_of(&self, port: u32) -> std::ops::Range<u32> {
        port * self.lanes_per_port..(port + 1) * self.lanes_per_port
    }

    fn port(&mut self, link: LinkId) -> u32 {
        self.by_link.get(link).unwrap_or_else(|| self.add_port(link))
    }

    fn add_port(&mut self, link: LinkId) -> u32 {
        let topology = self.router.topology();
        let rate = topology.link_rate(link).unwrap_or(self.fabric.rate).scaled(self.fabric.rails.into());
        let (leads_to, pace) = (topology.link_ends(link).1, rate.pace());
        let port = self.ports.add(Port {
            link,
            leads_to,
            rate,
            pace,
            sending: None,
            queued: 0,
            turn: 0,
            carried: 0,
        });
        for _ in 0..self.lanes_per_port {
            let (turns, holds) = Default::default();
            self.lanes.add(Lane { port, credits: self.room, queued: 0, turns, holds });
        }
        self.by_link.insert(link, port);
        port
    }
}
