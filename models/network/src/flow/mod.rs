//! The flow model: transfers are fluids that share the links max-min fairly.
//!
//! An eager message of one packet is no fluid, and [queues](packet_queues) at each link. So does the first packet of a longer
//! one on a route without flows, and the rest follows it as a flow.

use collsim_sim_core::{Bytes, Lookup, Rate, Time};
use collsim_topologies::{LinkId, LinkMask};

pub use self::batching::BATCHING_ERROR;
use self::{batching::Batching, bundles::Bundles, connections::LastFlows};
use super::{
    agenda::Agenda,
    model::{Delivery, EagerPath, LAST_MOMENT, Network, Transfer, Wires},
    pool::{MaybeIndex, Table},
    queue::Queue,
};

mod batching;
mod bundle;
mod bundles;
mod connections;
#[cfg(test)]
mod exact;
mod floats;
mod packet_queues;
mod sharing;
#[cfg(test)]
mod tests;

#[derive(Default)]
struct Flow {
    /// Its `bytes` are those that were left when it took its present route.
    transfer: Option<Transfer>,
    /// Before it starts: when it may.
    started: Time,
    /// The next transfer of its connection.
    next: MaybeIndex,
}

impl Flow {
    fn size(&self) -> u64 {
        self.transfer.map_or(0, |transfer| transfer.bytes.0)
    }
}

pub(super) struct FlowModel {
    bundles: Bundles,
    flows: Table<Flow>,
    last: LastFlows,
    /// For connections that are slower than a node: when their last single packet is through.
    streams: Lookup<(u32, u32), Time>,
    /// The size of `streams` when it last forgot past times.
    streams_kept: usize,
    /// The flows that start once their first packet is through.
    following: Queue,
    mtu: Bytes,
    node_rate: Rate,
    /// When the first flow of each bundle ends.
    ends: Agenda,
    batching: Batching,
    /// The time of the last thing that happened.
    now: Time,
}

impl FlowModel {
    pub(super) fn new(wires: Wires) -> Self {
        Self {
            mtu: wires.link.mtu,
            node_rate: wires.link.node_rate(),
            streams: Lookup::default(),
            streams_kept: 0,
            following: Queue::default(),
            bundles: Bundles::new(wires),
            flows: Table::default(),
            last: LastFlows::default(),
            ends: Agenda::default(),
            batching: Batching::default(),
            now: Time::ZERO,
        }
    }

    fn transfer(&mut self, flow: u32) -> &mut Transfer {
        self.flows[flow].transfer.as_mut().expect("the flow has begun")
    }

    /// Sends the first packet of an eager transfer, and gives its end. `None` if the whole transfer must be a flow.
    #[inline]
    fn send_first_packet(&mut self, transfer: &Transfer) -> Option<Time> {
        let is_eager = |flow: u32| self.flows[flow].transfer.is_some_and(|before| before.is_eager);
        if !transfer.is_eager || self.last.get(transfer.connection).is_some_and(is_eager) {
            return None;
        }
        let (now, payload) = (self.now, transfer.bytes.min(self.mtu));
        let through = self.bundles.send_packet(now, transfer, payload)?;
        if transfer.rate_limit >= self.node_rate {
            return Some(through);
        }
        let before = (!self.streams.is_empty()).then(|| self.streams.get(&transfer.connection)).flatten();
        let end = before.map_or(now, |&end| end.max(now)) + transfer.rate_limit.pace().time_for(payload);
        // The flow that follows a packet holds up the connection itself.
        if payload == transfer.bytes {
            self.occupy_stream(transfer.connection, end);
        }
        Some(through.max(end).min(LAST_MOMENT))
    }

    fn occupy_stream(&mut self, connection: (u32, u32), until: Time) {
        if self.streams.len() > 2 * self.streams_kept + 1024 {
            self.streams.retain(|&end| end > self.now);
            self.streams_kept = self.streams.len();
        }
        self.streams.insert(connection, until);
    }

    /// Starts a flow, or puts it behind the last one of its connection.
    fn append(&mut self, flow: u32) {
        let connection = self.transfer(flow).connection;
        match self.last.insert(connection, flow) {
            Some(before) => _ = self.flows[before].next.replace(Some(flow)),
            None => self.start_when_ready(flow),
        }
    }

    fn start_when_ready(&mut self, flow: u32) {
        match self.flows[flow].started {
            ready if ready > self.now => self.following.push(ready, flow.into()),
            _ => self.start(flow),
        }
    }

    fn start(&mut self, flow: u32) {
        self.flows[flow].started = self.now;
        let transfer = *self.transfer(flow);
        let id = self.bundles.join(self.now, &transfer);
        let (bundle, sharing) = self.bundles.with_sharing(id);
        if bundle.stale || !sharing.try_add(id) {
            bundle.stale = true;
            if self.batching.changed(self.now, id, || transfer.bytes.0 as f64 / sharing.prospect(id)) {
                // The solve schedules it.
                return;
            }
        }
        self.schedule(id);
    }

    fn end_first_flow(&mut self, deliveries: &mut Vec<Delivery>) {
        let id = self.ends.first_key();
        if self.bundles.give_way(id, self.now) {
            let end = self.set_rate(id);
            if end > self.now {
                return self
                    .ends
                    .set(id, (end + self.bundles.backlog(id, self.now)).min(end.max(LAST_MOMENT)));
            }
        }
        let flow = self.bundles.leave(id, |flow| self.flows[flow].size());
        let connection = self.transfer(flow).connection;
        let Flow { started, next, .. } = self.flows[flow];
        deliveries.push(Delivery { id: flow, at: self.now });
        let (bundle, sharing) = self.bundles.with_sharing(id);
        if bundle.stale || !sharing.try_remove(id) {
            self.batching.changed(self.now, id, || (self.now - started).as_ps() as f64);
            bundle.stale = true;
        }
        if bundle.flows() > 0 {
            self.schedule(id);
        } else {
            self.ends.cancel(id);
            self.bundles.rest_if_unused(id);
        }
        if let Some(next) = next.get() {
            self.start_when_ready(next);
        } else {
            self.last.remove(connection);
        }
    }

    #[inline(always)]
    fn schedule(&mut self, id: u32) {
        if self.bundles.with_sharing(id).0.flows() > 0 {
            self.bundles.give_way(id, self.now);
            let end = self.set_rate(id);
            self.ends.set(id, end);
        }
    }

    /// Gives a bundle the solver's rate, and returns when its first flow ends.
    #[inline(always)]
    fn set_rate(&mut self, id: u32) -> Time {
        let (bundle, sharing) = self.bundles.with_sharing(id);
        bundle.set_rate(self.now, sharing.rate_among(id, bundle.flows()))
    }

    fn solve(&mut self) {
        self.batching.take_due(self.now, |id| self.bundles.recount(id));
        let work = self.bundles.sharing().solve(self.batching.slack());
        self.batching.spend(work);
        while let Some(id) = self.bundles.next_moved() {
            self.schedule(id);
        }
    }

    /// Does the next thing that is due.
    #[inline(never)]
    fn step(&mut self, deliveries: &mut Vec<Delivery>) {
        self.now = self.next_time();
        // All that ends at one instant shares one solve.
        if self.ends.first() == self.now {
            self.end_first_flow(deliveries);
        } else if self.following.first() == self.now {
            let flow = self.following.pop();
            self.start(flow as u32);
        } else {
            self.solve();
        }
    }

    #[inline]
    fn next_time(&self) -> Time {
        self.ends.first().min(self.following.first()).min(self.batching.due())
    }
}

impl Network for FlowModel {
    fn eager_path(&self) -> EagerPath {
        EagerPath::NicsAndLinks(self.bundles.fastest_nic())
    }

    fn reserve(&mut self, transfers: usize) {
        self.flows.reserve(transfers);
        self.bundles.reserve(transfers);
    }

    fn begin(&mut self, now: Time, mut transfer: Transfer) -> Option<Time> {
        self.now = self.now.max(now);
        let first_packet = self.send_first_packet(&transfer);
        if first_packet.is_some() {
            if transfer.bytes <= self.mtu {
                return first_packet;
            }
            transfer.bytes -= self.mtu;
        }
        let started = first_packet.map_or(self.now, |end| end + self.bundles.header_time());
        *self.flows.reach(transfer.id) =
            Flow { transfer: Some(transfer), started, next: MaybeIndex::default() };
        self.append(transfer.id);
        None
    }

    fn next_event(&mut self) -> Option<Time> {
        Some(self.next_time()).filter(|&at| at != Time::NEVER)
    }

    fn advance(&mut self, until: Time, deliveries: &mut Vec<Delivery>) {
        while self.next_time() < until {
            self.step(deliveries);
        }
    }

    fn announce_change(&mut self, time: Time, link: LinkId, share: f64) {
        self.bundles.announce_change(time, link, share);
    }

    fn change_link(&mut self, now: Time, link: LinkId, share: f64) {
        self.now = self.now.max(now);
        self.bundles.change_link(link, share);
        self.solve();
    }

    fn reroute(&mut self, now: Time, dead: &LinkMask) {
        self.now = self.now.max(now);
        self.ends = Agenda::default();
        self.batching.forget();
        for (flow, left) in self.bundles.restart(self.now, dead, |flow| self.flows[flow].size()) {
            self.transfer(flow).bytes = Bytes(left);
            let started = self.flows[flow].started;
            self.start(flow);
            self.flows[flow].started = started;
        }
        self.solve();
    }

    fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.link_loads_at(self.now)
    }

    fn link_loads_at(&self, time: Time) -> Vec<(LinkId, Bytes)> {
        self.bundles.link_loads(time.max(self.now), |flow| self.flows[flow].size())
    }

    fn longest_batching_wait(&self) -> Time {
        self.batching.longest_wait()
    }
}
