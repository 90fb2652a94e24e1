//! Ports, buffers and credits: what happens to a packet between two adapters.
//!
//! The engine adds the latency of an idle path, so here a head crosses idle switches in no time. The latency
//! of a hop is charged to the credit instead, which keeps the length of the credit's round trip.

use std::collections::VecDeque;

use collsim_sim_core::{Bytes, Lookup, Pace, Rate, Time};
use collsim_topologies::{Device, HostId, LinkId, LinkMask};
use smallvec::SmallVec;

use super::queue::Queue;
use crate::{
    fabric::{self, FabricKind},
    network::{
        LAST_MOMENT, Wires,
        pool::{Pool, Table},
        router::Router,
    },
};

mod routing;

/// Lanes, in the order in which a packet takes them.
pub(super) type Route = SmallVec<[u32; 6]>;

/// What the adapters write into a packet.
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
    adapts: Option<(HostId, HostId)>,
    /// The lane by which it came. `None` in the sender's adapter.
    input: Option<u32>,
    /// The next packet from the same input to the same output.
    behind: Option<u32>,
}

/// The sending end of a link.
struct Port {
    link: LinkId,
    leads_to: Device,
    rate: Rate,
    /// `None` while the link is dead.
    pace: Option<Pace>,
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

/// What the adapters get to know.
pub(super) enum Notice {
    /// The packet of this connection is out of the sender's adapter.
    Left(u32),
    /// The packet's last byte is in at this time.
    Arrived(Label, Time),
    /// The packet found a full buffer.
    Overflowed(Label),
    /// The packet found a dead link, or none.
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
    by_link: Lookup<LinkId, u32>,
    lanes: Table<Lane>,
    packets: Pool<Packet>,
    /// When each busy port is free.
    busy: Queue,
    /// Credits on their way back: when, for which lane, how many. All take equally long.
    returning: VecDeque<(Time, u32, u64)>,
    notices: VecDeque<Notice>,
    path: Vec<LinkId>,
    /// The live ports that an adaptive packet has to choose from.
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
            by_link: Lookup::default(),
            lanes: Table::default(),
            packets: Pool::default(),
            busy: Queue::default(),
            returning: VecDeque::new(),
            notices: VecDeque::new(),
            path: Vec::new(),
            open_ports: Vec::new(),
        }
    }

    /// Queues a packet in the adapter of `hosts.0`. Its last byte is there at `tail`.
    pub(super) fn inject(&mut self, label: Label, hosts: (HostId, HostId), route: &Route, tail: Time) {
        let id = self.packets.take();
        let packet = &mut self.packets[id];
        packet.route.clear();
        packet.route.extend_from_slice(route);
        (packet.label, packet.tail) = (label, tail);
        packet.size = label.payload.saturating_add(self.fabric.header.0);
        (packet.hop, packet.input, packet.adapts) = (0, None, self.adaptive.then_some(hosts));
        let port = self.forward(label.sent, id, Device::Host(hosts.0));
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

    pub(super) fn change_link(&mut self, now: Time, link: LinkId, share: f64) {
        let index = self.port(link);
        let port = &mut self.ports[index];
        port.pace = (share > 0.0).then(|| port.rate.scaled(share).pace());
        if port.pace.is_none() {
            for lane in self.lanes_of(index) {
                while let Some(id) = self.dequeue(lane) {
                    self.discard(now, id, Notice::Stranded);
                }
            }
        }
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
        *self.by_link.entry(link).or_insert_with(|| {
            let topology = self.router.topology();
            let rate = topology.link_rate(link).unwrap_or(self.fabric.rate).scaled(self.fabric.rails.into());
            let (leads_to, pace) = (topology.link_ends(link).1, Some(rate.pace()));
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
            port
        })
    }

    /// Queues a packet whose head is at `at` for its next link, and returns that link's port.
    #[inline]
    fn forward(&mut self, now: Time, id: u32, at: Device) -> Option<u32> {
        let lane = self.next_lane(id, at).filter(|&lane| self.ports[self.lanes[lane].port].pace.is_some());
        let Some(lane) = lane else {
            self.discard(now, id, Notice::Stranded);
            return None;
        };
        let Packet { size, input, .. } = self.packets[id];
        if !self.lossless && input.is_some() && self.lanes[lane].queued + size > self.room {
            self.discard(now, id, Notice::Overflowed);
            return None;
        }
        self.enqueue(lane, id);
        Some(self.lanes[lane].port)
    }

    #[inline]
    fn enqueue(&mut self, index: u32, id: u32) {
        let Packet { size, input, .. } = self.packets[id];
        let lane = &mut self.lanes[index];
        lane.queued += size;
        self.ports[lane.port].queued += size;
        if let Some(input) = input.filter(|_| self.lossless) {
            let holds = &mut self.lanes[input].holds;
            match holds.iter_mut().find(|(wanted, _)| *wanted == index) {
                Some((_, last)) => return self.packets[std::mem::replace(last, id)].behind = Some(id),
                None => holds.push((index, id)),
            }
        }
        self.lanes[index].turns.push_back(id);
    }

    /// Takes the packet whose turn it is. Its input goes to the back.
    #[inline]
    fn dequeue(&mut self, index: u32) -> Option<u32> {
        let lane = &mut self.lanes[index];
        let id = lane.turns.pop_front()?;
        let packet = &mut self.packets[id];
        lane.queued -= packet.size;
        self.ports[lane.port].queued -= packet.size;
        if let Some(behind) = packet.behind.take() {
            lane.turns.push_back(behind);
        } else if let Some(input) = packet.input {
            let holds = &mut self.lanes[input].holds;
            if let Some(place) = holds.iter().position(|&(wanted, _)| wanted == index) {
                holds.swap_remove(place);
            }
        }
        Some(id)
    }

    /// Starts a packet on `port` if it can, and so on along that packet's way: it cuts through.
    #[inline]
    fn serve_from(&mut self, now: Time, mut port: Option<u32>) {
        while let Some(index) = port {
            port = self.choose_lane(index).and_then(|lane| self.send(now, index, lane));
        }
    }

    /// The next lane in turn that has a packet and the credits for it, if the port is free.
    #[inline]
    fn choose_lane(&mut self, index: u32) -> Option<u32> {
        let port = &mut self.ports[index];
        if port.sending.is_some() {
            return None;
        }
        for _ in 0..self.lanes_per_port {
            let lane = index * self.lanes_per_port + port.turn;
            port.turn = if port.turn + 1 == self.lanes_per_port { 0 } else { port.turn + 1 };
            let Lane { turns, credits, .. } = &self.lanes[lane];
            if turns.front().is_some_and(|&id| self.packets[id].size <= *credits) {
                return Some(lane);
            }
        }
        None
    }

    /// Puts the first packet of `lane` on the wire, and returns the port at which it waits next.
    #[inline]
    fn send(&mut self, now: Time, index: u32, lane: u32) -> Option<u32> {
        let id = self.dequeue(lane)?;
        let (port, packet) = (&mut self.ports[index], &mut self.packets[id]);
        let pace = port.pace.expect("a dead port holds no packet");
        let free = (now + pace.time_for(Bytes(packet.size))).min(LAST_MOMENT);
        self.busy.push(free, index.into());
        port.sending = Some((packet.input, packet.size));
        port.carried = port.carried.saturating_add(packet.label.payload);
        packet.tail = packet.tail.max(free);
        if packet.input.replace(lane).is_none() {
            self.notices.push_back(Notice::Left(packet.label.connection));
        }
        let at = port.leads_to;
        if let Device::Host(_) = at {
            self.notices.push_back(Notice::Arrived(packet.label, packet.tail));
            self.packets.give_back(id);
            return None;
        }
        if self.lossless {
            self.lanes[lane].credits -= packet.size;
        }
        self.forward(now, id, at)
    }

    fn discard(&mut self, now: Time, id: u32, notice: fn(Label) -> Notice) {
        let Packet { label, input, size, .. } = self.packets[id];
        self.packets.give_back(id);
        self.return_credits(now, input, size);
        self.notices.push_back(notice(label));
        if input.is_none() {
            self.notices.push_back(Notice::Left(label.connection));
        }
    }

    #[inline]
    fn return_credits(&mut self, now: Time, input: Option<u32>, size: u64) {
        if let Some(lane) = input.filter(|_| self.lossless) {
            self.returning.push_back(((now + self.fabric.hop_latency * 2).min(LAST_MOMENT), lane, size));
        }
    }
}
