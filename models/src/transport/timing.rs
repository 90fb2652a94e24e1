//! What each step of a message costs, from the fabric's parameters.

use collsim_sim_core::{Bytes, Pace, Rate, Time};

use super::{
    World, active,
    event::{Message, Packet, Route},
};
use crate::{
    Fabric, Library, Rank,
    fabric::{Channel, NodeSpec},
    ids::Node,
};

/// Smaller copies stay in a core's own cache.
pub(super) const SHARED_COPY: Bytes = Bytes::kib(2);

/// A [`Step`](crate::fabric::Step), ready for use.
struct StepCosts {
    from: Bytes,
    send: Time,
    receive: Time,
    delay: Time,
    send_copy: Pace,
    receive_copy: Pace,
    stream: Rate,
    stream_pace: Pace,
}

struct ChannelCosts {
    eager_limit: Bytes,
    steps: Vec<StepCosts>,
}

impl ChannelCosts {
    fn new(channel: &Channel, eager_limit: Bytes, node_rate: Rate) -> Self {
        let pace = |rate: Option<Rate>| rate.map(Rate::pace).unwrap_or_default();
        let steps = channel.steps.iter().map(|step| {
            let stream = step.stream.map_or(node_rate, |stream| stream.min(node_rate));
            StepCosts {
                from: step.from,
                send: step.send,
                receive: step.receive,
                delay: step.delay,
                send_copy: pace(step.send_copy),
                receive_copy: pace(step.receive_copy),
                stream: step
                    .send_copy
                    .filter(|_| step.from > eager_limit)
                    .map_or(stream, |copy| copy.min(stream)),
                stream_pace: stream.pace(),
            }
        });
        Self { eager_limit: channel.eager_limit.unwrap_or(eager_limit), steps: steps.collect() }
    }

    #[inline(always)]
    fn step(&self, bytes: Bytes) -> &StepCosts {
        &self.steps[self.steps[1..].iter().take_while(|step| step.from <= bytes).count()]
    }
}

/// How a packet crosses the network.
#[derive(Clone, Copy)]
pub(super) struct Carriage {
    pub eager: bool,
    /// Whether its bytes go through the network model, and the envelope alone through the adapters' queues.
    pub body_apart: bool,
    /// How long it holds each adapter.
    pub occupancy: Time,
}

pub(crate) struct Timing {
    network: ChannelCosts,
    shared_memory: ChannelCosts,
    bypass_limit: Option<Bytes>,
    wire: Pace,
    message_gap: Time,
    wire_latency: Time,
    hop_latency: Time,
    pub(super) node: NodeSpec,
    pub(super) copy: Pace,
    pub(super) reduce: Pace,
    pub(super) memory: Pace,
    /// The CPU time to take a message of the protocol and to answer it.
    pub(super) control_cost: Time,
    /// The longest wait for the last byte of a message that is not worth an event.
    pub(super) short_wait: Time,
    pub has_rdma: bool,
}

impl Timing {
    pub(super) fn new(fabric: &Fabric, library: Library, bypass_limit: Option<Bytes>) -> Self {
        let Fabric { link, node, .. } = fabric;
        let network =
            ChannelCosts::new(&fabric.network, library.network_eager_limit(link.kind), link.node_rate());
        let shared_memory_limit = library.shared_memory_eager_limit(link.kind);
        Self {
            control_cost: network.steps[0].receive + network.steps[0].send,
            network,
            shared_memory: ChannelCosts::new(&fabric.shared_memory, shared_memory_limit, node.memory_rate),
            bypass_limit,
            wire: link.node_rate().pace(),
            message_gap: link.message_gap,
            wire_latency: link.latency,
            hop_latency: link.hop_latency,
            node: *node,
            copy: node.copy_rate.pace(),
            reduce: node.reduce_rate.pace(),
            memory: node.memory_rate.pace(),
            short_wait: link.latency * 2,
            has_rdma: link.kind.has_rdma(),
        }
    }

    #[inline(always)]
    fn channel(&self, within_node: bool) -> &ChannelCosts {
        if within_node { &self.shared_memory } else { &self.network }
    }

    #[inline(always)]
    pub(crate) fn eager_limit(&self, within_node: bool) -> Bytes {
        self.channel(within_node).eager_limit
    }

    /// The sender's CPU time in the call. That of a rendezvous covers only its request.
    #[inline(always)]
    pub(super) fn send_cost(&self, route: Route, bytes: Bytes) -> Time {
        let step = self.channel(route.within_node).step(bytes);
        if route.eager { step.send + step.send_copy.time_for(bytes) } else { step.send }
    }

    /// The sender's CPU time for the bytes of a rendezvous without RDMA. It passes while they are on the wire.
    pub(super) fn body_cost(&self, bytes: Bytes) -> Time {
        self.network.step(bytes).send_copy.time_for(bytes)
    }

    #[inline(always)]
    pub(super) fn carriage(&self, packet: &Packet) -> Carriage {
        let fits_limit = packet.bytes <= self.network.eager_limit;
        let body_apart = !fits_limit || self.bypass_limit.is_none_or(|limit| packet.bytes > limit);
        let occupancy = if body_apart {
            self.message_gap
        } else {
            self.wire.time_for(packet.bytes).max(self.message_gap)
        };
        Carriage { eager: fits_limit || packet.context == active::CONTEXT, body_apart, occupancy }
    }

    /// From the first byte to the last, of a message that bypasses the network model.
    #[inline(always)]
    pub(super) fn transit(&self, bytes: Bytes) -> Time {
        let step = self.network.step(bytes);
        step.delay + step.stream_pace.time_for(bytes)
    }

    pub(super) fn delay(&self, bytes: Bytes) -> Time {
        self.network.step(bytes).delay
    }

    pub(super) fn stream_rate(&self, bytes: Bytes) -> Rate {
        self.network.step(bytes).stream
    }

    /// Whether taking a message in draws on the memory that the node's ranks share.
    #[inline(always)]
    pub(super) fn receive_uses_memory(&self, message: &Message) -> bool {
        message.route.within_node && message.bytes >= SHARED_COPY
    }
}

impl World {
    /// Of an idle path between two nodes.
    #[inline(always)]
    pub(super) fn latency(&self, from: Node, to: Node) -> Time {
        let hops = self.cluster.topology.switch_hops(self.host_of(from), self.host_of(to));
        self.timing.wire_latency + self.timing.hop_latency * hops.into()
    }

    pub(super) fn shared_memory_latency(&self, from: Rank, to: Rank) -> Time {
        let same_socket = self.ranks[from].socket == self.ranks[to].socket;
        if same_socket { self.timing.node.latency } else { self.timing.node.cross_socket_latency }
    }

    /// Advances the receiver's clock to when it has taken a message in.
    #[inline(always)]
    pub(super) fn charge_receive(&mut self, rank: Rank, id: u32) {
        let message = &self.messages[id];
        let (route, bytes, uses_memory) =
            (message.route, message.bytes, self.timing.receive_uses_memory(message));
        let step = self.timing.channel(route.within_node).step(bytes);
        let (overhead, copy, delay) = (step.receive, step.receive_copy.time_for(bytes), step.delay);
        let ready = message.ready.max(self.now);
        if route.within_node {
            self.idle_until(rank, (message.ready + delay).max(ready));
            if uses_memory {
                self.spend_on_memory(rank, copy, bytes)
            } else {
                self.spend(rank, copy)
            }
            self.spend(rank, overhead);
        } else if route.eager {
            self.idle_until(rank, ready);
            self.spend(rank, overhead + copy);
        } else {
            // The CPU takes the pieces as they come, in the time that it has waited.
            self.spend(rank, copy);
            self.idle_until(rank, ready);
            self.spend(rank, overhead);
        }
    }
}
