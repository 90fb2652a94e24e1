//! What each step of a message costs, from the fabric's parameters.

use collsim_sim_core::{Bytes, Pace, Rate, Time};
use collsim_topologies::{Cluster, Nesting};

use super::{
    World,
    event::{Message, Route},
    local_work::finish,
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
    /// In shared memory: whether the receiver alone copies, straight out of the sender's memory.
    single_copy: bool,
}

struct ChannelCosts {
    eager_limit: Bytes,
    steps: Vec<StepCosts>,
}

impl ChannelCosts {
    /// `sharing` is the number of ranks on the fullest node.
    fn new(channel: &Channel, eager_limit: Bytes, node_rate: Rate, sharing: u32) -> Self {
        let eager_limit = channel.eager_limit.unwrap_or(eager_limit);
        let pace = |rate: Option<Rate>| rate.map(Rate::pace).unwrap_or_default();
        let steps = channel.crowded(sharing).into_iter().map(|step| {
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
                single_copy: step.send_copy.is_none(),
            }
        });
        Self { eager_limit, steps: steps.collect() }
    }

    #[inline(always)]
    fn step(&self, bytes: Bytes) -> &StepCosts {
        &self.steps[self.steps[1..].iter().take_while(|step| step.from <= bytes).count()]
    }
}

/// What a message of one size costs between two nodes.
#[derive(Clone, Copy, Default)]
pub(super) struct Quote {
    pub bytes: Bytes,
    /// Whether its size lets it go eagerly.
    pub fits_limit: bool,
    /// Whether its bytes go through the network model, and the envelope alone through the adapters' queues.
    pub body_apart: bool,
    /// The sender's CPU time in the call.
    pub send: Time,
    /// How long it holds each adapter.
    pub occupancy: Time,
    /// From the first byte to the last, if it bypasses the network model.
    pub transit: Time,
    pub receive: Time,
    pub receive_copy: Time,
}

/// The number of quotes that are remembered. A collective has few sizes under way at once.
const QUOTES: usize = 32;

/// Fibonacci hashing, which keeps powers of two apart.
#[inline(always)]
fn place_of_quote(bytes: Bytes) -> usize {
    (bytes.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - QUOTES.ilog2())) as usize
}

pub(crate) struct Timing {
    quotes: [Quote; QUOTES],
    /// Of the size that the short cut took last.
    usual: Quote,
    network: ChannelCosts,
    shared_memory: ChannelCosts,
    bypass_limit: Option<Bytes>,
    wire: Pace,
    message_gap: Time,
    wire_latency: Time,
    hop_latency: Time,
    /// In a tree: the latency for each number of levels that a route climbs.
    by_levels: Option<(Nesting, [Time; 3])>,
    pub(super) node: NodeSpec,
    pub(super) copy: Pace,
    pub(super) reduce: Pace,
    cross_socket_latency: Time,
    /// The CPU time to take a message of the protocol and to answer it.
    pub(super) control_cost: Time,
    /// The longest wait for the last byte of a message that is not worth an event.
    pub(super) short_wait: Time,
    pub has_rdma: bool,
}

impl Timing {
    pub(super) fn new(
        fabric: &Fabric,
        library: Library,
        cluster: &Cluster,
        bypass_limit: Option<Bytes>,
    ) -> Self {
        let (Fabric { link, node, .. }, map) = (fabric, &cluster.ranks);
        let sharing = map.max_ranks_per_node();
        let network_limit = library.network_eager_limit(link.kind);
        let network = ChannelCosts::new(&fabric.network, network_limit, link.node_rate(), sharing);
        let shared_memory_limit = library.shared_memory_eager_limit(link.kind);
        let mut timing = Self {
            quotes: Default::default(),
            usual: Quote::default(),
            control_cost: network.steps[0].receive + network.steps[0].send,
            network,
            shared_memory: ChannelCosts::new(
                &fabric.shared_memory,
                shared_memory_limit,
                node.memory_rate,
                sharing,
            ),
            bypass_limit,
            wire: link.node_rate().pace(),
            message_gap: link.message_gap,
            wire_latency: link.latency + link.straggling.delay(map.nodes()),
            hop_latency: link.hop_latency,
            by_levels: None,
            node: *node,
            copy: node.copy_rate.pace(),
            reduce: node.reduce_rate.pace(),
            cross_socket_latency: node.latency.scaled(node.cross_socket),
            short_wait: link.latency * 2,
            has_rdma: link.kind.has_rdma(),
        };
        timing.quotes = [timing.work_out(Bytes::ZERO); QUOTES];
        timing.usual = timing.quotes[0];
        timing.by_levels =
            cluster.nesting().map(|nesting| (nesting, [1, 3, 5].map(|hops| timing.latency_over(hops))));
        timing
    }

    fn latency_over(&self, switches: u32) -> Time {
        self.wire_latency + self.hop_latency * switches.into()
    }

    #[inline(always)]
    pub(super) fn quote(&mut self, bytes: Bytes) -> &Quote {
        let place = place_of_quote(bytes);
        if self.quotes[place].bytes != bytes {
            self.quotes[place] = self.work_out(bytes);
        }
        &self.quotes[place]
    }

    /// Makes the quote for `bytes` the usual one. True if such a message goes in one piece with its envelope.
    #[inline(always)]
    pub(super) fn make_usual(&mut self, bytes: Bytes) -> bool {
        if self.usual.bytes != bytes {
            self.change_usual(bytes);
        }
        !self.usual.body_apart
    }

    #[cold]
    fn change_usual(&mut self, bytes: Bytes) {
        self.usual = *self.quote(bytes);
    }

    #[inline(always)]
    pub(super) fn usual(&self) -> &Quote {
        &self.usual
    }

    #[cold]
    fn work_out(&self, bytes: Bytes) -> Quote {
        let (step, fits_limit) = (self.network.step(bytes), bytes <= self.network.eager_limit);
        let body_apart = !fits_limit || self.bypass_limit.is_none_or(|limit| bytes > limit);
        let on_wire = if body_apart { Time::ZERO } else { self.wire.time_for(bytes) };
        Quote {
            bytes,
            fits_limit,
            body_apart,
            send: self.send_cost(Route { within_node: false, eager: fits_limit }, bytes),
            occupancy: on_wire.max(self.message_gap),
            transit: step.delay + step.stream_pace.time_for(bytes),
            receive: step.receive,
            receive_copy: step.receive_copy.time_for(bytes),
        }
    }

    /// Whether a send is eager, and the sender's CPU time in the call.
    #[inline(always)]
    pub(super) fn sending(&mut self, within_node: bool, bytes: Bytes) -> (bool, Time) {
        if within_node {
            let eager = bytes <= self.shared_memory.eager_limit;
            return (eager, self.send_cost(Route { within_node, eager }, bytes));
        }
        let quote = self.quote(bytes);
        (quote.fits_limit, quote.send)
    }

    #[inline(always)]
    fn channel(&self, within_node: bool) -> &ChannelCosts {
        if within_node { &self.shared_memory } else { &self.network }
    }

    #[inline(always)]
    pub(crate) fn eager_limit(&self, within_node: bool) -> Bytes {
        self.channel(within_node).eager_limit
    }

    /// The sender's CPU time in the call. That of a rendezvous between nodes covers only its request.
    #[inline(always)]
    pub(super) fn send_cost(&self, route: Route, bytes: Bytes) -> Time {
        let step = self.channel(route.within_node).step(bytes);
        if route.eager || route.within_node { step.send + step.send_copy.time_for(bytes) } else { step.send }
    }

    /// The sender's CPU time for the bytes of a rendezvous without RDMA. It passes while they are on the wire.
    pub(super) fn body_cost(&self, bytes: Bytes) -> Time {
        self.network.step(bytes).send_copy.time_for(bytes)
    }

    pub(super) fn delay(&self, bytes: Bytes) -> Time {
        self.network.step(bytes).delay
    }

    pub(super) fn stream_rate(&self, bytes: Bytes) -> Rate {
        self.network.step(bytes).stream
    }

    /// Whether taking a message in draws on the memory that the node's ranks share.
    #[inline(always)]
    pub(super) fn receive_uses_memory(&self, message: Message) -> bool {
        message.route.within_node && message.bytes >= SHARED_COPY
    }
}

impl World {
    /// Of an idle path between two nodes.
    #[inline(always)]
    pub(super) fn latency(&self, from: Node, to: Node) -> Time {
        match &self.timing.by_levels {
            Some((nesting, latencies)) => latencies[nesting.levels_between(from.0, to.0)],
            None => self.latency_of_any_shape(from, to),
        }
    }

    #[cold]
    fn latency_of_any_shape(&self, from: Node, to: Node) -> Time {
        self.timing.latency_over(self.cluster.topology.switch_hops(self.host_of(from), self.host_of(to)))
    }

    pub(super) fn shared_memory_latency(&self, from: Rank, to: Rank) -> Time {
        let same_socket = self.ranks[from].socket == self.ranks[to].socket;
        if same_socket { self.timing.node.latency } else { self.timing.cross_socket_latency }
    }

    /// Whether `rank` must catch up with the others before it can end its copy of a message in shared memory.
    pub(super) fn waits_for_memory(&mut self, rank: Rank, id: u32) -> bool {
        let Message { bytes, ready, envelope, .. } = self.messages[id];
        let step = self.timing.shared_memory.step(bytes);
        if self.ranks[rank].clock <= self.now && step.single_copy && !self.is_reading(rank) {
            let (copy, start) = (step.receive_copy.time_for(bytes), (ready + step.delay).max(self.now));
            self.idle_until(rank, start);
            self.begin_read(rank, envelope.source, bytes, copy);
        }
        self.ranks[rank].clock > self.now
    }

    /// Advances the receiver's clock to when it has taken message `id` in.
    #[inline(always)]
    pub(super) fn charge_receive(&mut self, id: u32, Message { receiver, route, bytes, ready, .. }: Message) {
        if route.within_node {
            return self.charge_receive_within_node(receiver, id);
        }
        let &Quote { receive: mut work, receive_copy, .. } = self.timing.quote(bytes);
        if route.eager {
            work += receive_copy;
        } else {
            self.spend_on_stream(receiver, receive_copy);
        }
        let state = &mut self.ranks[receiver];
        state.clock = finish(&mut self.cores, receiver, state.clock.max(ready).max(self.now), work);
    }

    #[inline(never)]
    fn charge_receive_within_node(&mut self, rank: Rank, id: u32) {
        let Message { bytes, ready, envelope, .. } = self.messages[id];
        let step = self.timing.shared_memory.step(bytes);
        let (mut overhead, copy) = (step.receive, step.receive_copy.time_for(bytes));
        if self.ranks[envelope.source].socket != self.ranks[rank].socket {
            // The receiver pulls over each cache line that the sender has written.
            let copies = if step.single_copy { Time::ZERO } else { step.send_copy.time_for(bytes) + copy };
            overhead += (step.send + step.receive + copies).scaled(self.timing.node.cross_socket - 1.0);
        }
        self.idle_until(rank, (ready + step.delay).max(self.now));
        if bytes < SHARED_COPY {
            return self.spend(rank, copy + overhead);
        }
        if self.ranks[rank].shares_node && self.is_reading(rank) {
            self.end_read(rank, envelope.source);
        } else {
            self.spend_on_memory(rank, copy, bytes);
        }
        self.spend(rank, overhead);
    }
}
