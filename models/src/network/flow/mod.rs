//! The flow model: bodies are fluids that share the links max-min fairly.

use collsim_sim_core::{Bytes, Lookup, Time};
use collsim_topologies::{LinkId, LinkMask};

pub(super) use self::batching::BATCHING_ERROR;
use self::{batching::Batching, bundles::Bundles};
use super::{
    Wires,
    agenda::Agenda,
    model::{Delivery, Network, Transfer},
    pool::Table,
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
    next: Option<u32>,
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

    fn end_first_flow(&mut self, id: u32, deliveries: &mut Vec<Delivery>) {
        let flow = self.bundles.leave(id);
        let Transfer { bytes, connection, .. } = *self.transfer(flow);
        let Flow { started, next, .. } = self.flows[flow];
        deliveries.push(Delivery { id: flow, at: self.now });
        let (bundle, sharing) = self.bundles.with_sharing(id);
        bundle.carried = bundle.carried.saturating_add(bytes.0);
        if bundle.stale || !sharing.try_remove(id) {
            self.batching.changed(self.now, id, || (self.now - started).as_ps() as f64);
            bundle.stale = true;
        }
        self.schedule(id);
        self.bundles.rest_if_unused(id);
        if let Some(next) = next {
            self.flows[next].started = self.now;
            self.start(next);
        } else {
            self.last.remove(&connection);
        }
    }

    #[inline]
    fn schedule(&mut self, id: u32) {
        let (bundle, sharing) = self.bundles.with_sharing(id);
        match bundle.set_rate(self.now, sharing.rate_among(id, bundle.flows())) {
            Some(end) => self.ends.set(id, end),
            None => self.ends.cancel(id),
        }
    }

    fn solve(&mut self) {
        let mut moved = std::mem::take(&mut self.moved);
        self.batching.take_due(self.now, &mut moved);
        moved.retain(|&id| self.bundles.recount(id));
        let work = self.bundles.sharing().solve(&mut moved);
        self.batching.spend(work);
        moved.drain(..).for_each(|id| self.schedule(id));
        self.moved = moved;
    }
}

impl Network for FlowModel {
    fn bypass_limit(&self) -> Option<Bytes> {
        Some(BYPASS_LIMIT)
    }

    fn begin(&mut self, now: Time, transfer: Transfer) {
        self.now = self.now.max(now);
        *self.flows.reach(transfer.id) = Flow { transfer: Some(transfer), started: self.now, next: None };
        match self.last.insert(transfer.connection, transfer.id) {
            Some(before) => self.flows[before].next = Some(transfer.id),
            None => self.start(transfer.id),
        }
    }

    fn next_event(&mut self) -> Option<Time> {
        [self.ends.first().map(|(at, _)| at), self.batching.due()].into_iter().flatten().min()
    }

    fn advance(&mut self, until: Time, deliveries: &mut Vec<Delivery>) {
        while let Some(at) = self.next_event().filter(|&at| at < until) {
            self.now = at;
            // All that ends at one instant shares one solve.
            match self.ends.first() {
                Some((end, bundle)) if end == at => self.end_first_flow(bundle, deliveries),
                _ => self.solve(),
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
        let flows = &self.flows;
        let size = |flow: u32| flows[flow].transfer.map_or(0, |transfer| transfer.bytes.0);
        for (flow, left) in self.bundles.restart(self.now, dead, size) {
            self.transfer(flow).bytes = Bytes(left);
            self.start(flow);
        }
        self.solve();
    }

    fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.bundles
            .link_loads(self.now, |flow| self.flows[flow].transfer.map_or(0, |transfer| transfer.bytes.0))
    }

    fn longest_batching_wait(&self) -> Time {
        self.batching.longest_wait()
    }
}
