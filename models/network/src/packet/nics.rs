//! The two ends of each connection. A connection keeps one packet at a time in its NIC's queue, so that the
//! connections of a host take turns.

use collsim_sim_core::{Bytes, Time};
use collsim_spec::fabric::FabricKind;

use super::{
    Connection, PacketModel,
    segments::Segments,
    switches::{Label, Notice, Route},
    tcp::{Acknowledgement, Sender, Window},
};
use crate::model::{Delivery, LAST_MOMENT, Transfer};

/// A timer fires up to one kernel tick late, which keeps senders that lost together from retrying together.
/// A longer one, after a timeout, lies in a coarser part of Linux's timer wheel, and fires up to an eighth late.
const TICK: Time = Time::from_ms(1);

fn pair_key((high, low): (u32, u32)) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl PacketModel {
    /// Queues a payload behind the others of its connection.
    pub(super) fn append(&mut self, transfer: &Transfer) {
        let id = self.by_ranks.get(&transfer.connection).copied().unwrap_or_else(|| self.open(transfer));
        self.connections[id].segments.append(transfer, self.fabric.mtu);
        self.pump(id);
    }

    fn open(&mut self, transfer: &Transfer) -> u32 {
        let (trip, mut route) = (self.switches.trip(transfer), Route::new());
        self.switches.plan(trip, &mut route);
        let tcp = (self.fabric.kind == FabricKind::Tcp).then(|| {
            let fabric = &self.fabric;
            let round_trip = (fabric.latency + fabric.hop_latency * route.len().saturating_sub(1) as u64) * 2;
            let rate = transfer.rate_limit.min(fabric.payload_rate(fabric.rate).scaled(fabric.rails.into()));
            let in_flight = round_trip.as_secs_f64() / rate.time_for(fabric.mtu).as_secs_f64();
            let window = self.windows.remove(&transfer.connection);
            Box::new(Sender::new(window.unwrap_or_else(|| Window::warm(in_flight, fabric.mtu)), round_trip))
        });
        let connection = Connection {
            ranks: transfer.connection,
            trip,
            route,
            planned: self.epoch,
            segments: Segments::default(),
            paced_until: Time::ZERO,
            engaged: false,
            stranded: false,
            parked: false,
            under_way: 0,
            received_at: Time::ZERO,
            tcp,
        };
        let id = match self.closed.pop() {
            Some(id) => {
                self.connections[id] = connection;
                id
            }
            None => self.connections.add(connection),
        };
        self.by_ranks.insert(transfer.connection, id);
        id
    }

    /// Hands the next packet of a connection to its NIC if it may go, or closes a connection that is done.
    fn pump(&mut self, id: u32) {
        let connection = &mut self.connections[id];
        if connection.engaged || connection.parked {
            return;
        }
        if !connection.segments.has_unsent() {
            if connection.segments.is_empty() && connection.under_way == 0 {
                self.close(id);
            }
        } else if connection.tcp.as_ref().is_none_or(|sender| sender.may_send()) {
            connection.engaged = true;
            match connection.paced_until {
                later if later > self.now => self.paced.push(later, id.into()),
                _ => self.send(id),
            }
        }
    }

    fn send(&mut self, id: u32) {
        let connection = &mut self.connections[id];
        if std::mem::replace(&mut connection.planned, self.epoch) != self.epoch {
            self.switches.plan(connection.trip, &mut connection.route);
        }
        let segment = connection.segments.take(self.fabric.mtu);
        let label = Label {
            connection: id,
            segment: segment.number,
            serial: connection.tcp.as_mut().map_or(0, |sender| sender.send(segment.number)),
            payload: segment.payload,
            sent: self.now,
            epoch: self.epoch,
        };
        connection.paced_until = (self.now + segment.pace.time_for(Bytes(segment.payload))).min(LAST_MOMENT);
        connection.under_way += 1;
        self.counts.packets += 1;
        self.switches.inject(label, connection.trip, &connection.route, connection.paced_until);
        if connection.tcp.as_ref().is_some_and(|sender| sender.in_flight() == 1) {
            self.restart_timer(id);
        }
    }

    fn close(&mut self, id: u32) {
        let connection = &mut self.connections[id];
        connection.engaged = true;
        self.by_ranks.remove(&connection.ranks);
        if let Some(sender) = connection.tcp.take() {
            self.windows.insert(connection.ranks, sender.window);
            self.timers.cancel(id);
        }
        self.closed.push(id);
    }

    fn park(&mut self, id: u32) {
        if !std::mem::replace(&mut self.connections[id].parked, true) {
            self.parked.push(id);
        }
    }

    /// Lets the parked connections try again, on new routes.
    pub(super) fn links_changed(&mut self) {
        self.epoch += 1;
        for id in std::mem::take(&mut self.parked) {
            self.connections[id].parked = false;
            self.pump(id);
        }
        self.hear_notices();
    }

    #[inline]
    pub(super) fn hear_notices(&mut self) {
        while let Some(notice) = self.switches.next_notice() {
            match notice {
                Notice::Left(id) => self.resume(id),
                Notice::Arrived(label, at) => self.receive(label, at),
                Notice::Overflowed(label) => self.lose(label, false),
                Notice::Stranded(label) => self.lose(label, true),
            }
        }
    }

    pub(super) fn resume(&mut self, id: u32) {
        self.connections[id].engaged = false;
        self.pump(id);
    }

    fn receive(&mut self, label: Label, at: Time) {
        let Label { connection: id, serial, sent, .. } = label;
        let connection = &mut self.connections[id];
        connection.segments.receive(label.segment);
        connection.received_at = connection.received_at.max(at);
        if let Some(sender) = &mut connection.tcp {
            // Up to one packet late. Exact periods would have a full buffer drop the same sender's packet every
            // time (Floyd and Jacobson, 1992).
            let late = self.jitter.below(self.packet_time.as_ps(), pair_key(connection.ranks), at.as_ps());
            let due = at + sender.round_trip + Time::from_ps(late);
            if sender.returning.is_empty() {
                self.acknowledgements.push(due, id.into());
            }
            sender.returning.push_back(Acknowledgement { due, serial, sent });
        } else {
            connection.under_way -= 1;
        }
        while let Some(transfer) = self.connections[id].segments.complete() {
            let connection = &mut self.connections[id];
            let at = connection.received_at;
            // Transfers that a late segment completes together keep their order.
            connection.received_at += Time::from_ps(1);
            connection.under_way += 1;
            self.deliveries.push(at, pair_key((id, transfer)));
        }
    }

    fn lose(&mut self, label: Label, stranded: bool) {
        let connection = &mut self.connections[label.connection];
        connection.under_way -= 1;
        connection.stranded = stranded;
        self.counts.drops += u64::from(!stranded);
        // A TCP sender has to find out by itself.
        if connection.tcp.is_none() {
            connection.segments.lose(label.segment);
            if label.epoch == self.epoch {
                self.park(label.connection);
            }
        }
        self.pump(label.connection);
    }

    pub(super) fn acknowledge(&mut self) {
        let id = self.acknowledgements.pop() as u32;
        let Connection { tcp, segments, under_way, stranded, .. } = &mut self.connections[id];
        *under_way -= 1;
        *stranded = false;
        let sender = tcp.as_mut().expect("only TCP acknowledges");
        let Acknowledgement { serial, sent, .. } = sender.returning.pop_front().expect("one is due");
        if let Some(next) = sender.returning.front() {
            self.acknowledgements.push(next.due.max(self.now), id.into());
        }
        sender.acknowledge(serial, self.now - sent, |segment| segments.lose(segment));
        self.restart_timer(id);
        self.pump(id);
    }

    fn restart_timer(&mut self, id: u32) {
        let Connection { tcp, ranks, .. } = &self.connections[id];
        let Some(sender) = tcp.as_ref().filter(|sender| sender.in_flight() > 0) else {
            return self.timers.cancel(id);
        };
        let slack = if sender.has_backed_off() { sender.timeout() / 8 } else { TICK };
        let late = Time::from_ps(self.jitter.below(slack.as_ps(), pair_key(*ranks), self.now.as_ps()));
        self.timers.set(id, (self.now + sender.timeout() + late).min(LAST_MOMENT));
    }

    pub(super) fn time_out(&mut self) {
        let id = self.timers.pop();
        self.counts.timeouts += 1;
        let Connection { tcp, segments, stranded, .. } = &mut self.connections[id];
        let sender = tcp.as_mut().expect("only TCP has a timer");
        sender.time_out(|segment| segments.lose(segment));
        if sender.is_out_of_retries() && *stranded {
            self.park(id);
        }
        self.pump(id);
    }

    pub(super) fn deliver(&mut self, deliveries: &mut Vec<Delivery>) {
        let key = self.deliveries.pop();
        let (id, transfer) = ((key >> 32) as u32, key as u32);
        deliveries.push(Delivery { id: transfer, at: self.now });
        self.connections[id].under_way -= 1;
        self.pump(id);
    }
}
