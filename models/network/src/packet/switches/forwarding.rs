//! How a packet waits for a link, and crosses it.

use collsim_sim_core::{Bytes, Time};
use collsim_topologies::Device;

use super::{Label, Lane, Notice, Packet, Switches};
use crate::model::LAST_MOMENT;

impl Switches {
    /// Queues a packet whose head is at `at` for its next link, and returns that link's port.
    #[inline]
    pub(super) fn forward(&mut self, now: Time, id: u32, at: Device) -> Option<u32> {
        let Some(lane) = self.next_lane(id, at) else {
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
    pub(super) fn serve_from(&mut self, now: Time, mut port: Option<u32>) {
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
        let free = (now + port.pace.time_for(Bytes(packet.size))).min(LAST_MOMENT);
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
    pub(super) fn return_credits(&mut self, now: Time, input: Option<u32>, size: u64) {
        if let Some(lane) = input.filter(|_| self.lossless) {
            self.returning.push_back(((now + self.fabric.hop_latency * 2).min(LAST_MOMENT), lane, size));
        }
    }
}
