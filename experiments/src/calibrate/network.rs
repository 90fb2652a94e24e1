//! Fits the costs of messages between nodes to a ping-pong, and to a streaming benchmark if there is one.
//!
//! The transport takes `send + latency + delay + receive` for an eager message, and for each byte the two copies
//! and the stream. A rendezvous adds a handshake, and its copies pass while the bytes are on the wire.

use collsim_models::{
    EagerLimits, Library, Reach, Transport,
    fabric::{Channel, Step},
};
use collsim_sim_core::Bytes;

use super::{
    Calibration,
    calibration::Source,
    outliers::on_line,
    pieces::{self, Bounds, Piece, Point},
    rounding::{per_byte, rate, rate_of, scale, time},
};
use crate::measured::Curve;

/// Bytes a second. Assumed: a little less than the cores of GKE's machines show.
const SLOWEST_TCP_CORE: f64 = 1e9;
/// A stream's times may seem this much too short, by the noise of the measurement.
const STREAM_NOISE: f64 = 1.03;

/// What any message costs, in seconds.
#[derive(Clone, Copy)]
struct Floor {
    send: f64,
    receive: f64,
    /// An empty message from end to end.
    eager: f64,
    rendezvous: f64,
    /// For each byte.
    wire: f64,
}

/// The least that `term` gives for the stream's points at the sizes of `points`.
fn least_of(stream: Option<&Curve>, points: &[Point], term: impl Fn(Point) -> f64) -> Option<f64> {
    let sizes = points[0].0.max(1.0)..=points[points.len() - 1].0;
    stream?.points.iter().copied().filter(|point| sizes.contains(&point.0)).map(term).reduce(f64::min)
}

fn step_at(channel: &Channel, bytes: f64) -> Step {
    *channel.steps.iter().rfind(|step| step.from.0 as f64 <= bytes).expect("the steps begin at 0")
}

/// The eager limit, if the curve contradicts the library's `limit`, and whether the curve jumps there.
fn shown_limit(points: &[Point], floor: Floor, limit: f64) -> Option<(f64, bool)> {
    // The floor rests on the least time, which must not decide alone.
    let mut times: Vec<_> = points.iter().map(|point| point.1).collect();
    times.sort_by(f64::total_cmp);
    let steady = times[1] / times[0];
    let floor = Floor { eager: floor.eager * steady, rendezvous: floor.rendezvous * steady, ..floor };
    let handshake = floor.rendezvous - floor.eager;
    let has_no_time =
        |&&(bytes, time): &&Point| bytes > limit && time < 0.9 * (floor.rendezvous + floor.wire * bytes);
    // A point that is too fast counts only if the one before it is, or is eager anyway.
    let is_borne_out =
        |pair: &&[Point]| has_no_time(&&pair[1]) && (pair[0].0 <= limit || has_no_time(&&pair[0]));
    let too_fast = points.windows(2).rfind(is_borne_out).map(|pair| pair[1].0);
    let jumps = points.windows(4).enumerate().filter_map(|(start, four)| {
        let slope = |at: usize| (four[at + 1].1 - four[at].1) / (four[at + 1].0 - four[at].0);
        let jump = (slope(1) - slope(0).max(slope(2))) * (four[2].0 - four[1].0);
        let is_clear = |jump: f64| jump > 0.7 * handshake && jump > 0.15 * four[2].1;
        // A real jump is still there if each of its two points is put on the line of those beyond it.
        let below = start.checked_sub(1).map_or(four[1].1, |far| on_line(points[far], four[0], four[1].0));
        let above = points.get(start + 4).map_or(0.0, |&far| on_line(four[3], far, four[2].0));
        let is_kept = is_clear(jump - (below - four[1].1).max(four[2].1 - above));
        (is_clear(jump) && four[2].0 > too_fast.unwrap_or(1024.0)).then_some((four[1].0, four[2].0, is_kept))
    });
    let jumps: Vec<_> = jumps.collect();
    if jumps.iter().any(|&(below, above, _)| (below..above).contains(&limit)) {
        return None;
    }
    jumps.iter().find(|jump| jump.2).map(|jump| (jump.0, true)).or(too_fast.map(|limit| (limit, false)))
}

impl Calibration {
    pub(super) fn fit_network(&mut self, latency: &Curve, stream: Option<&Curve>, library: Library) {
        let floor = self.fit_floor(latency, stream);
        let (base, kind) = (self.fabric.network.clone(), self.fabric.link.kind);
        let usual = base.eager_limit.unwrap_or(library.network_eager_limit(kind));
        let found = shown_limit(&latency.points, floor, usual.0 as f64);
        let shown = found.map(|(limit, _)| Bytes(limit as u64));
        let transport = Transport::Auto.resolve(library, kind, 2);
        if transport == Transport::Ucx && found.is_some_and(|(_, jumps)| !jumps) {
            // A curve that has no time for a handshake is what UCX's long eager sends give, so their limit stands.
            self.fabric.network.blocking_eager_limit =
                EagerLimits::new(transport, library, &self.fabric, 2).of(Reach::BetweenNodes, true);
        }
        if let Some(limit) = shown {
            self.notes.push(format!("the curve turns to rendezvous above {limit}, not above {usual}"));
            self.fabric.network.eager_limit = shown;
            self.mark(Source::Fitted, &["network.eager_limit"]);
        }
        let limit = shown.unwrap_or(usual).0;
        let (eager, rendezvous) =
            latency.points.split_at(latency.points.partition_point(|point| point.0 <= limit as f64));
        let usual_step = |points: &[Point]| step_at(&base, points[0].0.min(usual.0 as f64));
        let streaming = |points: &[Point]| least_of(stream, points, |(bytes, time)| time / bytes);

        let copies = |step: Step| per_byte(step.send_copy) + per_byte(step.receive_copy);
        let fitted = pieces::fit(eager, |points| Bounds {
            least_fixed: floor.eager,
            least_per_byte: floor.wire,
            most_per_byte: streaming(points).map(|most| most + copies(usual_step(points))),
        });
        let mut steps = Vec::new();
        for (piece, from) in fitted.iter().zip(pieces::starts(eager, &fitted, 0)) {
            let points = &eager[piece.points.clone()];
            steps.push(eager_step(from, piece, floor, usual_step(points), |term| {
                least_of(stream, points, term)
            }));
        }
        let first = if eager.is_empty() { 0 } else { limit.saturating_add(1) };
        steps.extend(self.rendezvous_steps((rendezvous, first), floor, stream, library));
        self.fabric.network.steps = self.with_larger_steps("network.steps", steps, &base.steps, latency);
    }

    /// The steps for the `points` above the eager limit, which begin at the size `first`.
    fn rendezvous_steps(
        &self,
        (points, first): (&[Point], u64),
        floor: Floor,
        stream: Option<&Curve>,
        library: Library,
    ) -> Vec<Step> {
        let (kind, base) = (self.fabric.link.kind, &self.base.network);
        let limits = EagerLimits::new(Transport::Auto.resolve(library, kind, 2), library, &self.fabric, 2);
        let copied_up_to = limits.of(Reach::BetweenNodes, true).unwrap_or_default().0 as f64;
        // A ping-pong's long eager messages then show `copied_stream`, whereas a stream's go by rendezvous.
        let shows_copies = |points: &[Point]| {
            let largest = points[points.len() - 1].0;
            largest <= copied_up_to && step_at(base, largest).copied_stream.is_some()
        };
        let streaming = |points: &[Point]| least_of(stream, points, |(bytes, time)| time / bytes);
        let fitted = pieces::fit(points, |points| Bounds {
            least_fixed: floor.rendezvous,
            least_per_byte: floor.wire,
            most_per_byte: streaming(points)
                .filter(|_| !shows_copies(points))
                .map(|most| most * STREAM_NOISE),
        });
        let (mut steps, mut copied) = (Vec::new(), None);
        for (piece, from) in fitted.iter().zip(pieces::starts(points, &fitted, first)) {
            let (points, mut step) =
                (&points[piece.points.clone()], plain_step(from, floor.send, floor.receive));
            let usual = step_at(base, points[points.len() - 1].0);
            (step.delay, step.stream) = (time(piece.fixed - floor.rendezvous), rate_of(piece.per_byte));
            if shows_copies(points) {
                let largest = fitted.last().filter(|last| last.points != piece.points);
                copied = step.stream;
                step.stream = rate_of(largest.map_or(floor.wire, |last| last.per_byte).min(piece.per_byte));
            }
            step.copied_stream = copied.or(usual.copied_stream);
            if !kind.has_rdma() {
                // Assumed: a stream that the wire does not limit keeps a core at each end busy, unless it is slower than any core.
                let busy = step.stream.map(|stream| stream.max(rate(SLOWEST_TCP_CORE)));
                let copy = |usual| if self.fills_known_link(piece.per_byte) { busy.max(usual) } else { busy };
                (step.send_copy, step.receive_copy) = (copy(usual.send_copy), copy(usual.receive_copy));
            }
            steps.push(step);
        }
        steps
    }

    /// Whether this time for a byte is that of the given link, or else of the base's.
    fn fills_known_link(&self, seconds: f64) -> bool {
        let is_given = self.sources.get("link.rate") == Some(&Source::Given);
        let link = if is_given { self.fabric.link } else { self.base.link };
        (0.95..=STREAM_NOISE).contains(&(per_byte(Some(link.node_rate())) / seconds))
    }

    /// Splits the least time between the CPUs and the wire.
    fn fit_floor(&mut self, latency: &Curve, stream: Option<&Curve>) -> Floor {
        let (link, first) = (&mut self.fabric.link, self.fabric.network.steps[0]);
        let wire = per_byte(Some(link.node_rate()));
        let small = latency.points.iter().take_while(|point| point.0 <= 1024.0);
        let least = small.map(|&(bytes, time)| time - wire * bytes).fold(f64::MAX, f64::min);
        let eager = least.max(latency.least_time() / 2.0);
        let usual = first.send + first.receive + first.delay + link.latency + link.hop_latency;
        let scale = eager / usual.as_secs_f64().max(1e-9);
        // Where the NIC does the work, a long latency is the network's and not the CPU's.
        let cpu_scale = if link.kind.has_rdma() { scale.min(2.0) } else { scale };
        let (mut send, mut receive) =
            (first.send.as_secs_f64() * cpu_scale, first.receive.as_secs_f64() * cpu_scale);
        if let Some(gap) = stream.filter(|stream| stream.points[0].0 <= 1024.0).map(Curve::least_time) {
            let ratio = (receive / send).min(1.0);
            send = gap.min(0.4 * eager);
            receive = send * ratio;
        }
        link.message_gap = link.message_gap.min(time(stream.map_or(eager, Curve::least_time)));
        link.hop_latency = link.hop_latency.min(time((eager - send - receive) / 4.0));
        link.latency = time(eager - send - receive - link.hop_latency.as_secs_f64());
        for part in [&mut link.stalls.shortest, &mut link.stalls.longest] {
            *part = time(part.as_secs_f64() * scale);
        }
        // The request and the answer cross the wire, and without RDMA the answer needs the sender's CPU too.
        let rendezvous = if link.kind.has_rdma() { 3.0 * eager - send - receive } else { 3.0 * eager };
        self.mark(Source::Fitted, &["link.latency"]);
        self.mark(Source::Scaled, &["link.message_gap", "link.hop_latency", "link.stalls"]);
        Floor { send, receive, eager, rendezvous, wire }
    }

    /// With no ping-pong, a stream still bounds what a pair gets.
    pub(super) fn fit_stream(&mut self, stream: &Curve) {
        let steps = &mut self.fabric.network.steps;
        let (last, peak) = (steps.len() - 1, stream.peak_rate());
        let usual = steps[last].stream.unwrap_or(self.base.link.node_rate());
        self.scale_streams(peak / usual.bytes_per_sec() as f64);
        self.fabric.network.steps[last].stream = Some(rate(peak));
        self.sources.insert(format!("network.steps.{last}"), Source::Fitted);
    }

    /// What one pair got on the base's link says nothing about another link.
    pub(super) fn scale_streams(&mut self, factor: f64) {
        for (index, step) in self.fabric.network.steps.iter_mut().enumerate() {
            if let Some(stream) = &mut step.stream {
                scale(stream, factor);
                self.sources.insert(format!("network.steps.{index}"), Source::Scaled);
            }
        }
    }
}

pub(super) fn plain_step(from: u64, send: f64, receive: f64) -> Step {
    let mut step = Step::default();
    (step.from, step.send, step.receive) = (Bytes(from), time(send), time(receive));
    step
}

/// The copies get as much of the time per byte as they have in `usual`, and the sender no more time than a
/// stream shows. `streamed` gives the least of a term over the stream's points.
fn eager_step(
    from: u64,
    piece: &Piece,
    floor: Floor,
    usual: Step,
    streamed: impl Fn(&dyn Fn(Point) -> f64) -> Option<f64>,
) -> Step {
    let (send_copy, receive_copy) = (per_byte(usual.send_copy), per_byte(usual.receive_copy));
    let share = ((piece.per_byte - floor.wire) / (send_copy + receive_copy)).min(1.0);
    let most =
        streamed(&|(bytes, time)| (time * STREAM_NOISE - floor.send) / bytes).unwrap_or(f64::MAX).max(0.0);
    let [send_copy, receive_copy] = [send_copy, receive_copy].map(|copy| (copy * share).min(most));
    let spare = piece.fixed - floor.eager;
    // The first step's times are also those of the protocol's own messages.
    let busier = streamed(&|(bytes, time)| time - floor.send - bytes * piece.per_byte).filter(|_| from > 0);
    let busier = busier.unwrap_or(0.0).min(spare).max(0.0);
    let mut step = plain_step(from, floor.send + busier, floor.receive);
    step.delay = time(spare - busier);
    (step.send_copy, step.receive_copy) = (rate_of(send_copy), rate_of(receive_copy));
    step.stream = rate_of(piece.per_byte - send_copy - receive_copy);
    step
}
