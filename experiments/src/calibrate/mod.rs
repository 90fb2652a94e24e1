//! Fits a fabric to the benchmarks of a real machine.
//!
//! [`Calibration::new`] fits the point-to-point curves, and then runs their benchmark in the simulator: the
//! errors that it reports are those of the fabric file, not of a formula.

mod calibration;
mod file;
mod link;
mod network;
mod node;
mod outliers;
mod pieces;
mod ping_pong;
mod rounding;
mod shared_memory;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use calibration::Source;
pub use calibration::{Calibration, CurveFit, NodeFit};
use collsim_models::{
    Fabric, Library,
    fabric::{Distance, NodeChange, Step},
};
use collsim_sim_core::{Bytes, InputError, Rate};

use self::ping_pong::Pair;
use crate::{
    measured::Curve,
    validate::{Agreement, Summary},
};

/// Published ping-pongs start at 0.98 us or more between nodes, and at 0.62 us or less within one.
const FASTEST_NETWORK: f64 = 0.65e-6;
const SLOWEST_SHARED_MEMORY: f64 = 0.95e-6;
/// Assumed: what one pair's stream of large messages gets, over the rate of its ping-pong.
const STREAM_OVER_PING_PONG: std::ops::Range<f64> = 0.6..2.5;

/// What is known of the machine. All of it is optional.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Measurements {
    /// A ping-pong between two nodes.
    pub latency: Option<Curve>,
    /// A stream between two nodes.
    pub bandwidth: Option<Curve>,
    /// A ping-pong between two cores that share a cache.
    pub intra_node: Option<Curve>,
    /// A ping-pong between two caches of a socket.
    pub across_caches: Option<Curve>,
    /// A ping-pong between two sockets.
    pub across_sockets: Option<Curve>,
    /// What is known of the nodes.
    pub nodes: Vec<NodeChange>,
    /// The adapters that a node uses.
    pub rails: Option<u32>,
    /// The rate of one rail.
    pub link_rate: Option<Rate>,
    /// The library that ran the benchmarks.
    pub library: Library,
}

impl Measurements {
    /// Adds what the user says of the nodes, which holds where it differs from what is known.
    pub fn describe_nodes(&mut self, mut given: Vec<NodeChange>) {
        for known in self.nodes.drain(..) {
            match given.iter_mut().find(|node| node.hosts == known.hosts) {
                Some(node) => node.fill_from(&known),
                None => given.push(known),
            }
        }
        self.nodes = given;
    }

    fn ping_pong(&mut self, pair: Pair) -> &mut Option<Curve> {
        match pair {
            Pair::BetweenNodes => &mut self.latency,
            Pair::Within(Distance::SameCache) => &mut self.intra_node,
            Pair::Within(Distance::AcrossCaches) => &mut self.across_caches,
            Pair::Within(Distance::AcrossSockets) => &mut self.across_sockets,
        }
    }
}

impl Calibration {
    /// A fabric called `name` that follows the curves, and `base` in all that they do not show.
    pub fn new(name: &str, base: &Fabric, measured: &Measurements) -> Result<Self, InputError> {
        let mut usable = measured.clone();
        let curves = [
            ("latency", &mut usable.latency),
            ("bandwidth", &mut usable.bandwidth),
            ("latency within a node", &mut usable.intra_node),
            ("latency across caches", &mut usable.across_caches),
            ("latency across sockets", &mut usable.across_sockets),
        ];
        let mut warnings = suspicions(measured);
        for (name, curve) in curves.into_iter().filter_map(|(name, curve)| Some((name, curve.as_mut()?))) {
            outliers::remove(curve, name);
            warnings.append(&mut curve.left_out);
        }
        let mut this = Self::fitted(name, base, &usable)?;
        this.warnings.splice(0..0, warnings);
        for pair in Pair::ALL {
            if let Some(curve) = measured.clone().ping_pong(pair) {
                this.compare(pair, curve, measured.library, held_out(base, &usable, curve, pair))?;
            }
        }
        Ok(this)
    }

    fn fitted(name: &str, base: &Fabric, measured: &Measurements) -> Result<Self, InputError> {
        let mut this = Self {
            fabric: base.clone(),
            curves: Vec::new(),
            collectives: None,
            notes: Vec::new(),
            warnings: Vec::new(),
            sources: BTreeMap::new(),
            base: base.clone(),
        };
        (this.fabric.name, this.fabric.summary) = (name.to_owned(), format!("calibrated from {}", base.name));
        this.fabric.change_nodes(&measured.nodes)?;
        let for_all = measured.nodes.iter().filter(|node| node.hosts.is_none());
        for field in for_all.flat_map(NodeChange::given) {
            this.mark(Source::Given, &[&format!("node.{field}")]);
        }
        this.mark_grown_node();
        this.fit_between_nodes(measured)?;
        let within = [&measured.intra_node, &measured.across_caches, &measured.across_sockets];
        for (distance, curve) in Distance::ALL.into_iter().zip(within) {
            curve.iter().for_each(|curve| this.fit_shared_memory(distance, curve));
        }
        this.fabric
            .check()
            .map_err(|error| error.at("the fitted fabric").fix("check the units of the measurements"))?;
        Ok(this)
    }

    fn fit_between_nodes(&mut self, measured: &Measurements) -> Result<(), InputError> {
        let Measurements { latency, bandwidth, link_rate, rails, library, .. } = measured;
        let ping_pong = latency.as_ref().map(link::rate_of_ping_pong);
        let one_pair = ping_pong.unwrap_or(self.base.link.node_rate().bytes_per_sec() as f64);
        let (stream, streamed) =
            bandwidth.as_ref().map_or((None, 0.0), |curve| link::per_pair(curve, one_pair));
        if bandwidth.is_some() && stream.is_none() {
            self.notes.push(
                "the pairs of the bandwidth test shared a link, so it gives only that link's rate".into(),
            );
        }
        let is_limit = latency.iter().chain(bandwidth).any(|curve| curve.largest() >= link::LARGE);
        self.fit_link((*link_rate, *rails), streamed.max(ping_pong.unwrap_or(0.0)), is_limit)?;
        match (latency, &stream) {
            (Some(latency), _) => self.fit_network(latency, stream.as_ref(), *library),
            (None, Some(stream)) if is_limit => self.fit_stream(stream),
            (None, _) if self.fabric.link.node_rate() != self.base.link.node_rate() => {
                self.scale_streams(
                    link::rate_of_one_pair(&self.fabric.link) / link::rate_of_one_pair(&self.base.link),
                );
            }
            (None, _) => {}
        }
        let (link, base) = (self.fabric.link, self.base.link);
        for (field, is_same) in [
            ("link.message_gap", link.message_gap == base.message_gap),
            ("link.hop_latency", link.hop_latency == base.hop_latency),
            ("link.stalls", link.stalls == base.stalls),
        ] {
            if is_same {
                self.sources.remove(field);
            }
        }
        Ok(())
    }

    /// Notes what has followed from the given cores.
    fn mark_grown_node(&mut self) {
        let (node, base) = (self.fabric.node, self.base.node);
        for (field, has_changed, source) in [
            ("node.exact_cores", node.exact_cores != base.exact_cores, Source::Given),
            ("node.stated", node.stated != base.stated, Source::Given),
            ("node.memory_rate", node.memory_rate != base.memory_rate, Source::Grown),
            ("node.cache", node.cache != base.cache, Source::Grown),
            ("node.cache_rate", node.cache_rate != base.cache_rate, Source::Grown),
        ] {
            if has_changed {
                self.sources.entry(field.to_owned()).or_insert(source);
            }
        }
    }

    fn mark(&mut self, source: Source, fields: &[&str]) {
        self.sources.extend(fields.iter().map(|&field| (field.to_owned(), source)));
    }

    /// The fitted steps of a channel, and those of the base beyond a curve that ends early.
    fn with_larger_steps(
        &mut self,
        field: &str,
        mut steps: Vec<Step>,
        base: &[Step],
        curve: &Curve,
    ) -> Vec<Step> {
        self.sources.extend((0..steps.len()).map(|index| (format!("{field}.{index}"), Source::Fitted)));
        if curve.largest() < link::LARGE {
            let largest = Bytes(curve.largest() as u64);
            self.warnings.push(format!(
                "a curve ends at {largest}, so larger messages are a guess; measure up to 4 MiB"
            ));
            steps.extend(base.iter().filter(|step| step.from > largest));
        }
        steps
    }

    fn compare(
        &mut self,
        pair: Pair,
        curve: &Curve,
        library: Library,
        held_out: Option<Summary>,
    ) -> Result<(), InputError> {
        let agreement = |&(bytes, measured): &(f64, f64)| {
            let bytes = Bytes(bytes as u64);
            Ok(Agreement::new(bytes, measured, ping_pong::one_way(&self.fabric, library, pair, bytes)?))
        };
        let points = curve.points.iter().map(agreement).collect::<Result<Vec<_>, InputError>>()?;
        let (name, error) = (pair.name(), Summary::of(&points));
        if error.median_error > 0.05 {
            self.warnings
                .push(format!("the fit {name} is poor; measure again on an idle machine, with several runs"));
        }
        let channel = match pair {
            Pair::BetweenNodes => self.fabric.network.clone(),
            Pair::Within(distance) => self.fabric.shared_memory_at(&self.fabric.node, distance),
        };
        let switches = channel.steps[1..].iter().map(|step| step.from.0).collect();
        self.curves.push(CurveFit { name, switches, points, error, held_out });
        Ok(())
    }
}

/// The error at each inner point of a ping-pong `curve`, of the fit to all that is `usable` but that point.
fn held_out(base: &Fabric, usable: &Measurements, curve: &Curve, pair: Pair) -> Option<Summary> {
    let agreement = |&(bytes, seconds): &(f64, f64)| {
        let mut rest = usable.clone();
        rest.ping_pong(pair).as_mut()?.points.retain(|point| point.0 != bytes);
        let (fabric, bytes) = (Calibration::fitted("", base, &rest).ok()?.fabric, Bytes(bytes as u64));
        let simulated = ping_pong::one_way(&fabric, usable.library, pair, bytes).ok()?;
        Some(Agreement::new(bytes, seconds, simulated))
    };
    let points: Vec<_> = curve.points[1..curve.points.len() - 1].iter().filter_map(agreement).collect();
    (!points.is_empty()).then(|| Summary::of(&points))
}

fn suspicions(measured: &Measurements) -> Vec<String> {
    let Measurements { latency, bandwidth, intra_node, across_caches, across_sockets, .. } = measured;
    let mut warnings = Vec::new();
    let within = intra_node.as_ref().map(Curve::least_time);
    if let Some(curve) = latency {
        let least = curve.least_time();
        if least < FASTEST_NETWORK
            || within.is_some_and(|within| least < 1.2 * within)
            || curve.ranks_per_node > Some(1)
        {
            warnings.push(format!(
                "the curve between nodes looks like shared memory (it starts at {}): run the benchmark with \
                 one rank on each of two nodes, or give this file as --intra-node",
                rounding::time(least)
            ));
        }
    }
    if let (Some(ping_pong), Some(stream)) = (latency, bandwidth)
        && stream.pairs == 1
        && ping_pong.largest().min(stream.largest()) >= link::LARGE
        && let (one, many) = (link::rate_of_ping_pong(ping_pong), stream.peak_rate())
        && !STREAM_OVER_PING_PONG.contains(&(many / one))
    {
        warnings.push(format!(
            "the bandwidth curve reaches {} and the latency curve {}: measure both between the same two nodes",
            rounding::rate(many),
            rounding::rate(one)
        ));
    }
    if let Some(least) = within.filter(|&least| least > SLOWEST_SHARED_MEMORY) {
        let least = rounding::time(least);
        warnings.push(format!(
            "the curve within a node starts at {least}, as a network's does: bind both ranks to neighbouring cores"
        ));
    }
    let by_distance =
        [("intra-node", intra_node), ("across-caches", across_caches), ("across-sockets", across_sockets)];
    let least = by_distance.iter().filter_map(|(name, curve)| Some((name, curve.as_ref()?.least_time())));
    for [(near, nearer), (far, farther)] in least.collect::<Vec<_>>().array_windows() {
        if *farther < 0.9 * nearer {
            warnings.push(format!(
                "the {far} curve starts below the {near} one: check the files and the binding"
            ));
        }
    }
    for (name, curve) in [("latency", latency), ("bandwidth", bandwidth)].into_iter().chain(by_distance) {
        if let Some(curve) = curve.as_ref().filter(|curve| curve.spread > 2.0) {
            warnings.push(format!(
                "the {name} runs differ {:.1}-fold: were they all placed alike?",
                curve.spread
            ));
        }
    }
    warnings
}
