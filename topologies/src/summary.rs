//! Sums up a topology in the figures by which people judge a fabric.

use collsim_sim_core::Rate;

use crate::{
    LinkId, RouteFault, Topology,
    survey::{Oversubscription, Survey},
};

/// What [`Topology::summary`] finds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Each cable once, with those in `cables_left_out`.
    pub cables: u32,
    /// Cables to aggregation nodes and routers, which carry no traffic here and have no [`LinkId`].
    pub cables_left_out: u32,
    /// How many cables have each rate, fastest first. `None` is the fabric's rate.
    pub rates: Vec<(Option<Rate>, u32)>,
    /// The connected parts.
    pub parts: u32,
    /// The most cables on a shortest path between two host ports; for a dragonfly, on a minimal route.
    pub diameter: u32,
    /// `None` if no cable joins two switches.
    pub oversubscription: Option<Oversubscription>,
    /// Slowest first.
    pub slow_links: Vec<SlowLink>,
    /// For each switch and cause at which forwarding tables lose routes: one of them, and their number.
    pub broken_routes: Vec<(RouteFault, u64)>,
}

/// A cable that is slower than most of its kind on the same switch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SlowLink {
    /// Its direction out of that switch.
    pub link: LinkId,
    /// Its rate.
    pub rate: Rate,
    /// The rate of its neighbours.
    pub usual: Rate,
}

impl Topology {
    /// Counts, diameter, oversubscription, slow cables and broken routes.
    pub fn summary(&self) -> Summary {
        let Survey { diameter, oversubscription } = self.wiring().survey(&self.names);
        let cables = self.wiring().cables();
        let mut summary = Summary {
            cables,
            cables_left_out: 0,
            rates: vec![(self.rate, cables)],
            parts: 1,
            diameter: if self.hosts() > 1 { diameter } else { 0 },
            oversubscription,
            slow_links: Vec::new(),
            broken_routes: self.broken_routes(),
        };
        if let Some(graph) = self.graph() {
            summary.cables_left_out = graph.cables_left_out;
            summary.cables += graph.cables_left_out;
            summary.rates = graph.rates();
            summary.parts = graph.parts();
            summary.slow_links = graph.slow_links();
        }
        summary
    }
}
