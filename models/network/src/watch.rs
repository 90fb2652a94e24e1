//! Looks on while a model runs: which link holds a transfer up, and how busy the links are over time.

use std::sync::Arc;

use collsim_sim_core::{Bytes, Lookup, Rate, Time};
use collsim_spec::{fabric::Link, nanoseconds};
use collsim_topologies::{Cluster, LinkId};
use serde::Serialize;

use super::{
    NetworkModel,
    driver::{LinkChange, NetworkDriver, PayloadTransfer},
    router::Router,
};

/// The end of a run is not known while it lasts, so each sample covers this share of the time before it.
const SAMPLE_SHARE: u64 = 80;

/// Why a transfer was slow.
#[derive(Clone, Copy, Debug)]
pub struct Bottleneck {
    /// Its time alone on the slowest link of its route.
    pub alone: Time,
    /// The link that had the most to carry, if that explains the wait.
    pub link: Option<LinkId>,
}

/// How busy the links were since the sample before, as shares of their capacity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoadSample {
    /// The end of that time.
    #[serde(rename = "until_ns", serialize_with = "nanoseconds")]
    pub until: Time,
    /// The load of the link that was the busiest then.
    pub busiest: f64,
    /// The mean over all links that the run has used.
    pub mean: f64,
}

pub struct LinkWatch {
    router: Router,
    link: Link,
    /// Whether transfers take the static routes, and share all links on them. If not, only the hosts' own are known.
    knows_routes: bool,
    /// Those that are still to come, the next one last.
    changes: Vec<(Time, LinkChange)>,
    shares: Lookup<LinkId, f64>,
    /// When each link will have carried all that it has been given, if it never rests.
    done: Lookup<LinkId, Time>,
    route: Vec<LinkId>,
    history: Option<History>,
}

#[derive(Default)]
struct History {
    /// How far the model has run.
    reached: Time,
    carried: Lookup<LinkId, Bytes>,
    /// With the sum of the loads in place of their mean.
    samples: Vec<LoadSample>,
}

impl History {
    fn last(&self) -> Time {
        self.samples.last().map_or(Time::ZERO, |sample| sample.until)
    }
}

impl LinkWatch {
    /// `changes` are in time order.
    pub fn new(
        model: NetworkModel,
        cluster: Arc<Cluster>,
        link: Link,
        changes: Vec<(Time, LinkChange)>,
        keeps_history: bool,
    ) -> Self {
        let has_links = model != NetworkModel::LogGp;
        Self {
            knows_routes: has_links && !cluster.topology.is_adaptive(),
            link: link.of_one_port(cluster.ports_in_use()),
            router: Router::new(cluster),
            changes: changes.into_iter().rev().filter(|_| has_links).collect(),
            shares: Lookup::default(),
            done: Lookup::default(),
            route: Vec::new(),
            history: (keeps_history && has_links).then(History::default),
        }
    }

    fn rate(&self, id: LinkId) -> Rate {
        let raw = self.router.topology().link_rate(id).unwrap_or(self.link.rate);
        let share = self.shares.get(&id).copied().unwrap_or(1.0);
        self.link.payload_rate(raw).scaled(f64::from(self.link.rails) * share)
    }

    fn find_route(&mut self, transfer: &PayloadTransfer) {
        let rail = self.router.rail_of(transfer.sender.0, transfer.from, transfer.to);
        self.router.fixed(transfer.from, transfer.to, rail, &mut self.route);
        if !self.knows_routes && self.route.len() > 2 {
            self.route.drain(1..self.route.len() - 1);
        }
    }

    /// The model is given `transfer`. Most single packets meet nobody, so those count only once they are late.
    #[inline]
    pub fn begin(&mut self, transfer: &PayloadTransfer) {
        if transfer.is_awaited {
            self.find_route(transfer);
            self.book(transfer);
        }
    }

    fn book(&mut self, transfer: &PayloadTransfer) {
        for &id in &self.route {
            let time = self.rate(id).time_for(transfer.bytes);
            let done = self.done.entry(id).or_default();
            *done = transfer.start.max(*done) + time;
        }
    }

    /// Why `transfer` has lasted until `end`.
    pub fn bottleneck(&mut self, transfer: &PayloadTransfer, end: Time) -> Bottleneck {
        self.find_route(transfer);
        if !transfer.is_awaited {
            self.book(transfer);
        }
        let alone =
            self.route.iter().map(|&id| self.rate(id).time_for(transfer.bytes)).max().unwrap_or_default();
        let idle_end = transfer.start + alone.max(transfer.idle_time);
        let halfway = idle_end + end.saturating_sub(idle_end) / 2;
        let fullest = self.route.iter().filter_map(|&id| Some((*self.done.get(&id)?, id))).max();
        Bottleneck { alone, link: fullest.filter(|&(done, _)| done > halfway).map(|(_, id)| id) }
    }

    /// `network` is about to run the lookahead round that ends at `end`.
    pub fn before_round(&mut self, network: &NetworkDriver, end: Time) {
        // The model has had nothing to do between the last round and this one.
        let (start, least) = (end.saturating_sub(self.link.latency), self.link.latency.max(Time::from_ns(1)));
        while let Some(history) = &mut self.history {
            let due = (history.last() + least.max(history.last() / SAMPLE_SHARE)).max(history.reached);
            if due > start.max(history.reached) || due == Time::NEVER {
                history.reached = end;
                break;
            }
            self.sample(network, due);
        }
        while let Some((_, change)) = self.changes.pop_if(|change| change.0 < end) {
            match change {
                LinkChange::Share(link, share) => _ = self.shares.insert(link, share),
                LinkChange::Avoid(dead) => self.router.avoid(&dead),
            }
        }
    }

    fn sample(&mut self, network: &NetworkDriver, until: Time) {
        let Some(mut history) = self.history.take() else { return };
        let (length, mut busiest, mut sum) = ((until - history.last()).as_secs_f64(), 0.0_f64, 0.0);
        for (id, bytes) in network.link_loads_at(until) {
            let before = history.carried.insert(id, bytes).unwrap_or_default();
            if bytes > before {
                let load = (self.rate(id).time_for(bytes - before).as_secs_f64() / length).min(1.0);
                (busiest, sum) = (busiest.max(load), sum + load);
            }
        }
        history.samples.push(LoadSample { until, busiest, mean: sum });
        self.history = Some(history);
    }

    /// The load over a run that has ended at `end`. Empty if it was not asked for, or no link carried anything.
    pub fn history(&mut self, network: &NetworkDriver, end: Time) -> Vec<LoadSample> {
        self.before_round(network, end);
        if self.history.as_ref().is_some_and(|history| history.last() < end) {
            self.sample(network, end);
        }
        let History { carried, samples, .. } = self.history.take().unwrap_or_default();
        let averaged = |sample: LoadSample| LoadSample { mean: sample.mean / carried.len() as f64, ..sample };
        samples.into_iter().filter(|_| !carried.is_empty()).map(averaged).collect()
    }
}
