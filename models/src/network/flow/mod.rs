//! The flow model: bodies are fluids that share the links max-min fairly.

use collsim_sim_core::{Bytes, Lookup, Time};
use collsim_topologies::{LinkId, LinkMask};

pub(super) use self::batching::BATCHING_ERROR;
use self::{batching::Batching, bundles::Bundles};
use super::{
    Wires,
    agenda::Agenda,
    model::{Delivery, Network, Transfer},
    pool::{MaybeIndex, Table},
};

mod batching;
mod bundle;
mod bundles;
#[cfg(test)]
mod exact;
mod sharing;
#[cfg(test)]
mod tests;

/// A body this small holds an EDR link for 82 ns, about as long as one switch delays it.
const BYPASS_LIMIT: Bytes = Bytes::kib(1);

#[derive(Default)]
struct Flow {
    /// Its `bytes` are those that were left when it took its present route.
    transfer: Option<Transfer>,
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
    /// The last transfer of each connection that has any.
    last: Lookup<(u32, u32), u32>,
    /// When the first flow of each bundle ends.
    ends: Agenda,
    batching: Batching,
    /// Room for the bundles that a solve concerns.
    moved: Vec<u32>,
    /// The time of the last thing that happened.
    now: Time,
}

impl FlowModel {
    pub(super) fn new(wires: Wires) -> Self {
        Self {
            bundles: Bundles::new(wires),
            flows: Table::default(),
            last: Lookup::default(),
            ends: Agenda::default(),
            batching: Batching::default(),
            moved: Vec::new(),
            now: Time::ZERO,
        }
    }

    fn transfer(&mut self, flow: u32) -> &mut Transfer {
        self.flows[flow].transfer.as_mut().expect("the flow has begun")
    }

    fn start(&mut self, flow: u32) {
        let transfer = *self.transfer(flow);
        let id = self.bundles.join(self.now, &transfer);
        let (bundle, sharing) = self.bundles.with_sharing(id);
        if bundle.stale || !sharing.try_add(id) {
            self.batching.changed(self.now, id, || transfer.bytes.0 as f64 / sharing.prospect(id));
            bundle.stale = true;
        }
        self.schedule(id);
    }

    fn end_first_flow(&mut self, deliveries: &mut Vec<Delivery>) {
        let id = self.ends.pop();
        let flow = self.bundles.leave(id, |flow| self.flows[flow].size());
        let connection = self.transfer(flow).connection;
        let Flow { started, next, .. } = self.flows[flow];
        deliveries.push(Delivery { id: flow, at: self.now });
        let (bundle, sharing) = self.bundles.with_sharing(id);
        if bundle.stale || !sharing.try_remove(id) {
            self.batching.changed(self.now, id, || (self.now - started).as_ps() as f64);
            bundle.stale = true;
        }
        self.schedule(id);
        self.bundles.rest_if_unused(id);
        if let Some(next) = next.get() {
            self.flows[next].started = self.now;
            self.start(next);
        } else {
            self.last.remove(&connection);
        }
    }

    #[inline(always)]
    fn schedule(&mut self, id: u32) {
        let (bundle, sharing) = self.bundles.with_sharing(id);
        if bundle.flows() > 0 {
            self.ends.set(id, bundle.set_rate(self.now, sharing.rate_among(id, bundle.flows())));
        }
    }

    fn solve(&mut self) {
        let mut moved = std::mem::take(&mut self.moved);
        self.batching.take_due(self.now, &mut moved);
        moved.retain(|&id| self.bundles.recount(id));
        let work = self.bundles.sharing().solve(&mut moved);
        self.batching.spend(work);
        // If most have moved, it is faster to take all in the order of memory.
        if moved.len() > self.bundles.indices().len() / 2 {
            self.bundles.indices().for_each(|id| self.schedule(id));
        } else {
            moved.iter().for_each(|&id| self.schedule(id));
        }
        moved.clear();
        self.moved = moved;
    }

    #[inline]
    fn next_time(&mut self) -> Time {
        self.ends.first().min(self.batching.due())
    }
}

impl Network for FlowModel {
    fn bypass_limit(&self) -> Option<Bytes> {
        Some(BYPASS_LIMIT)
    }

    fn reserve(&mut self, transfers: usize) {
        self.flows.reserve(transfers);
        self.bundles.reserve(transfers);
    }

    fn begin(&mut self, now: Time, transfer: Transfer) {
        self.now = self.now.max(now);
        *self.flows.reach(transfer.id) =
            Flow { transfer: Some(transfer), started: self.now, next: MaybeIndex::default() };
        match self.last.insert(transfer.connection, transfer.id) {
            Some(before) => _ = self.flows[before].next.replace(Some(transfer.id)),
            None => self.start(transfer.id),
        }
    }

    fn next_event(&mut self) -> Option<Time> {
        Some(self.next_time()).filter(|&at| at != Time::NEVER)
    }

    fn advance(&mut self, until: Time, deliveries: &mut Vec<Delivery>) {
        while let Some(at) = self.next_event().filter(|&at| at < until) {
            self.now = at;
            // All that ends at one instant shares one solve.
            if self.ends.first() == at {
                self.end_first_flow(deliveries);
            } else {
                self.solve();
            }
        }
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
            self.start(flow);
        }
        self.solve();
    }

    fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.bundles.link_loads(self.now, |flow| self.flows[flow].size())
    }

    fn longest_batching_wait(&self) -> Time {
        self.batching.longest_wait()
    }
}
