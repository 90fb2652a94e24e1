//! What each step of a message costs, from the fabric's parameters.

use collsim_network::EagerPath;
use collsim_sim_core::{Bytes, Pace, Rate, Time};
use collsim_spec::{
    EagerLimits, Fabric, Reach,
    fabric::{Channel, Distance, NodeSpec},
};

use crate::message::Copying;

/// A longer message is cut into pieces of this size (UCX, `SEG_SIZE` in mm_iface.c), which the two ends copy at once.
const PIECE: Bytes = Bytes(8256);

/// Smaller copies cost less of the node's bandwidth than their messages cost otherwise, and are not worth its queues.
pub(crate) const SHARED_COPY: Bytes = Bytes(256);

/// A [`Step`](collsim_spec::fabric::Step), ready for use.
pub(crate) struct StepCosts {
    from: Bytes,
    pub send: Time,
    pub receive: Time,
    pub delay: Time,
    pub send_copy: Pace,
    pub receive_copy: Pace,
    pub stream: Rate,
    pub stream_pace: Pace,
    copied_stream: Rate,
    /// In shared memory: whether the receiver alone copies, straight out of the sender's memory.
    pub single_copy: bool,
}

/// What a message of one size costs within a node.
#[derive(Clone, Copy)]
pub(crate) struct SharedMemoryCosts {
    /// The sender's time until the receiver can begin.
    pub send: Time,
    /// Its time for the pieces that follow.
    pub send_rest: Time,
    pub delay: Time,
    pub receive: Time,
    pub receive_copy: Time,
    pub single_copy: bool,
}

/// What differs between nodes for a message that the CPUs copy in pieces.
#[derive(Clone, Copy)]
pub(crate) struct PieceCosts {
    /// The time of each CPU, which passes while the bytes are on the wire.
    pub copy: Time,
    pub stream: Rate,
    pub stream_time: Time,
}

/// What a message of one size costs between nodes.
#[derive(Clone, Copy)]
pub(crate) struct NetworkCosts {
    pub send: Time,
    pub send_copy: Time,
    pub receive: Time,
    pub receive_copy: Time,
    pub delay: Time,
    pub stream: Rate,
    /// From its first byte to its last on an idle path.
    pub stream_time: Time,
    /// That with the delay.
    pub transit: Time,
    pub carriage: Carriage,
}

struct ChannelCosts(Vec<StepCosts>);

impl ChannelCosts {
    fn new(channel: &Channel, eager_limit: Bytes, node_rate: Rate, (node, ranks): (&NodeSpec, u32)) -> Self {
        let pace = |rate: Option<Rate>| rate.map(Rate::pace).unwrap_or_default();
        let mut least = Bytes::ZERO;
        let steps = channel.crowded(ranks).into_iter().map(|step| {
            let mut step = step.slowed(1.0 / node.speed, 1.0 / node.speed);
            if step.rendezvous && step.from > Bytes::ZERO {
                least = Bytes(eager_limit.0.saturating_add(1));
            }
            step.from = step.from.max(least);
            let stream = step.stream.map_or(node_rate, |stream| stream.min(node_rate));
            let rendezvous_copy = step.send_copy.filter(|_| step.from > eager_limit);
            StepCosts {
                from: step.from,
                send: step.send,
                receive: step.receive,
                delay: step.delay,
                send_copy: pace(step.send_copy),
                receive_copy: pace(step.receive_copy),
                stream: rendezvous_copy.map_or(stream, |copy| copy.min(stream)),
                stream_pace: stream.pace(),
                copied_stream: step.copied_stream.map_or(stream, |copied| copied.min(stream)),
                single_copy: step.send_copy.is_none(),
            }
        });
        Self(steps.collect())
    }

    #[inline(always)]
    fn step(&self, bytes: Bytes) -> &StepCosts {
        self.0.iter().rfind(|step| step.from <= bytes).expect("the first step is from 0")
    }

    /// The step of shared memory that is nearest to that for `bytes`, among those with a single copy or with two.
    fn nearest(&self, bytes: Bytes, single_copy: bool) -> &StepCosts {
        let alike = || self.0.iter().filter(|step| step.single_copy == single_copy);
        alike()
            .rfind(|step| step.from <= bytes)
            .or_else(|| alike().next())
            .unwrap_or_else(|| self.step(bytes))
    }
}

/// The costs on the nodes of one kind.
pub(crate) struct NodeCosts {
    /// Between nodes, and within one by distance.
    channels: [ChannelCosts; 4],
    single_copy: Time,
}

impl NodeCosts {
    pub(super) fn new(fabric: &Fabric, node: &NodeSpec, limits: EagerLimits, ranks: u32) -> Self {
        let limit = |reach| limits.of(reach, false).unwrap_or_default();
        let network = ChannelCosts::new(
            &fabric.network,
            limit(Reach::BetweenNodes),
            fabric.link.node_rate(),
            (node, ranks),
        );
        let [near, caches, sockets] = Distance::ALL.map(|distance| {
            let channel = fabric.shared_memory_at(node, distance);
            ChannelCosts::new(&channel, limit(Reach::WithinNode), node.memory_rate, (node, ranks))
        });
        Self { channels: [network, near, caches, sockets], single_copy: fabric.software.single_copy }
    }

    #[inline(always)]
    pub(super) fn of_network(&self, bytes: Bytes, carriage: Carriage) -> NetworkCosts {
        let step = self.channels[0].step(bytes);
        let stream_time = step.stream_pace.time_for(bytes);
        NetworkCosts {
            send: step.send,
            send_copy: step.send_copy.time_for(bytes),
            receive: step.receive,
            receive_copy: step.receive_copy.time_for(bytes),
            delay: step.delay,
            stream: step.stream,
            stream_time,
            transit: step.delay + stream_time,
            carriage,
        }
    }

    /// `cold_copy` is a core's time for the bytes. No stream is faster than its copies.
    pub(super) fn of_pieces(&self, bytes: Bytes, cold_copy: Time) -> PieceCosts {
        let stream = self.channels[0].step(bytes).copied_stream;
        let stream_time = stream.time_for(bytes);
        PieceCosts { copy: cold_copy.min(stream_time), stream, stream_time }
    }

    #[inline(always)]
    pub(super) fn of_shared_memory(
        &self,
        distance: Distance,
        bytes: Bytes,
        copying: Copying,
    ) -> SharedMemoryCosts {
        let channel = &self.channels[1 + distance as usize];
        let step = match copying {
            Copying::ByStep | Copying::Emulated | Copying::Streamed => channel.step(bytes),
            Copying::InPieces | Copying::Once => channel.nearest(bytes, copying == Copying::Once),
        };
        let StepCosts { send, mut receive, delay, single_copy, .. } = *step;
        let (mut first, mut receive_copy) =
            (step.send_copy.time_for(bytes), step.receive_copy.time_for(bytes));
        let mut send_rest = Time::ZERO;
        if bytes > PIECE && !single_copy {
            // A ping-pong of k pieces lasts for k + 1 copies of one, and each end is busy for k of those.
            let (pieces, whole) = (bytes.0.div_ceil(PIECE.0), first + receive_copy);
            first = whole / (pieces + 1);
            receive_copy = whole - first;
            send_rest = receive_copy - first;
        } else if copying == Copying::Once {
            receive = receive.max(self.single_copy);
        }
        let single_copy = single_copy && copying != Copying::InPieces;
        SharedMemoryCosts { send: send + first, send_rest, delay, receive, receive_copy, single_copy }
    }

    /// The CPU time to take a message of the protocol and to answer it.
    #[inline]
    pub(crate) fn control(&self) -> Time {
        let first = &self.channels[0].0[0];
        first.receive + first.send
    }
}

/// How a NIC and the network model divide the work on a message.
pub(super) struct NicCosts {
    pace: Pace,
    message_gap: Time,
    /// The bytes of an eager message that hold the NIC, at the most.
    most_held: Bytes,
    /// Up to this size an eager payload is taken to come with its envelope, unless the network says otherwise.
    most_unawaited: Option<Bytes>,
    /// Whether the network model hears of eager messages.
    loads_links: bool,
}

/// What a message between nodes needs of the NICs and the network.
#[derive(Clone, Copy)]
pub(crate) struct Carriage {
    /// How long it holds each NIC.
    pub occupancy: Time,
    /// Whether the receiver must hear from the network that the payload is in.
    pub is_awaited: bool,
    /// Whether an eager payload goes through the network model.
    pub is_modelled: bool,
}

impl NicCosts {
    pub(super) fn new(fabric: &Fabric, node: &NodeSpec, path: EagerPath) -> Self {
        let link = &fabric.link;
        let chiplet_gap = if node.has_chiplets() { link.chiplet_gap } else { Time::ZERO };
        let (rate, most_held, most_unawaited) = match path {
            EagerPath::NicsOnly => (link.node_rate(), Bytes(u64::MAX), Some(Bytes(u64::MAX))),
            // Without latency an envelope arrives before the network could say that its payload is late.
            EagerPath::NicsAndLinks(rate) => {
                (rate, link.mtu, Some(link.mtu).filter(|_| link.latency > Time::ZERO))
            }
            EagerPath::ModelOnly => (link.node_rate(), Bytes::ZERO, None),
        };
        let loads_links = path != EagerPath::NicsOnly;
        // Those rates are of all rails, and an eager message takes one (UCX_MAX_EAGER_RAILS).
        let pace = rate.scaled(1.0 / f64::from(link.rails)).pace();
        Self { pace, message_gap: link.message_gap.max(chiplet_gap), most_held, most_unawaited, loads_links }
    }

    /// `fits_limit` tells whether the size lets the message go eagerly.
    #[inline(always)]
    pub(super) fn carriage(&self, bytes: Bytes, fits_limit: bool) -> Carriage {
        let held = if fits_limit { bytes.min(self.most_held) } else { Bytes::ZERO };
        let is_awaited = !fits_limit || self.most_unawaited.is_none_or(|most| bytes > most);
        let occupancy = self.pace.time_for(held).max(self.message_gap);
        Carriage { occupancy, is_awaited, is_modelled: is_awaited || self.loads_links }
    }
}
