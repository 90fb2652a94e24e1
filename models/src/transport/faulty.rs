//! Messages under faults. A run without any never comes here.

use collsim_sim_core::{EventKey, Time};

use super::{ErrorClass, FailureKind, RequestId, World, active, event::Packet};
use crate::{
    Finding, Rank,
    data::Cargo,
    faults::{Injector, Loss, Passage, Reading, Sighting},
    ids::Node,
};

pub(super) const CRASH_FIX: &str = "MPI cannot go on without a rank: restart the job from a checkpoint";
const ROUTE_FIX: &str = "repair the route, let the subnet manager find another, or use an algorithm in which this pair never talks";
const IP_ROUTE_FIX: &str = "check the routing tables, the firewall and the interfaces that MPI uses on both nodes, or use an algorithm in which this pair never talks";

impl World {
    pub(super) fn injector(&mut self) -> &mut Injector {
        self.faults.as_mut().expect("only a run with faults comes here")
    }

    /// [`Self::dispatch`] under faults.
    #[cold]
    pub(super) fn dispatch_faulty(&mut self, key: EventKey, peer_node: Node, mut packet: Packet) {
        let (from, counter, at) = (Rank(key.source), key.counter, key.time);
        let (to, within_node) = (packet.to, peer_node == self.ranks[from].node);
        if self.injector().crash_time(from).is_some_and(|crash| crash <= at) {
            return self.crash(from);
        }
        if from == to {
            return self.hand_on_faulty(key, peer_node, packet);
        }
        let mut ready = at + self.injector().jitter(from, counter);
        if !within_node && self.connect(from, to) {
            ready += self.injector().connection_setup;
        }
        let sighting = self.sighting(from, at, within_node, &packet);
        let mishaps = sighting.map(|sighting| self.injector().mishaps(sighting)).unwrap_or_default();
        let loss = |reason| Loss {
            from,
            to,
            envelope: Some((packet.context, packet.tag)),
            bytes: packet.bytes,
            reason,
        };
        if mishaps.lost {
            return self.injector().losses.push(loss("a LoseMessage fault dropped it".to_owned()));
        }
        ready += mishaps.delay;
        let Some(ready) = self.pass(loss(String::new()), ready, ready).filter(|_| !self.ranks[from].halted)
        else {
            return;
        };
        if mishaps.corrupted {
            self.replace_cargo(&mut packet, Cargo::CORRUPTED);
        }
        let lag = if within_node { self.pass_mailbox(from, ready, &mut packet) } else { Some(Time::ZERO) };
        let Some(lag) = lag else { return };
        let now = self.now;
        let leaves = self.injector().departure((from, to), at, ready + lag, now);
        let copy = mishaps.copy_after.map(|after| (leaves + after, self.duplicate(&packet)));
        self.hand_on_faulty(EventKey { time: leaves, ..key }, peer_node, packet);
        if let Some((time, copy)) = copy {
            let counter = self.ranks[from].next_counter();
            self.hand_on_faulty(EventKey { time, counter, ..key }, peer_node, copy);
        }
    }

    /// The packet as faults select it, unless it is an adapter's own acknowledgement.
    fn sighting(&self, from: Rank, time: Time, within_node: bool, packet: &Packet) -> Option<Sighting> {
        let Packet { to, tag, bytes, .. } = *packet;
        let is_active = packet.context == active::CONTEXT;

        let may_double = is_active || bytes <= self.timing.eager_limit(within_node);
        let has_payload = is_active || bytes.0 > 0 && !packet.cargo.is_signal();
        (!is_active || active::is_counted(packet)).then_some(Sighting {
            from,
            to,
            tag,
            bytes,
            time,
            may_double,
            has_payload,
        })
    }

    fn duplicate(&mut self, packet: &Packet) -> Packet {
        let answer_to = if packet.context == active::CONTEXT {
            self.share_handler(packet.answer_to)
        } else {
            RequestId::NONE
        };
        let parcels = &mut self.buffers.parcels;
        Packet { answer_to, cargo: parcels.pack(parcels.inspect(packet.cargo)), ..*packet }
    }

    fn replace_cargo(&mut self, packet: &mut Packet, cargo: Cargo) {
        self.buffers.parcels.unpack(std::mem::replace(&mut packet.cargo, cargo));
    }

    /// When something that is on its route from `start` to `end` is through. `None` if it never is, and then
    /// `loss` is noted with its reason, or the sender is given its error.
    pub(super) fn pass(&mut self, mut loss: Loss, start: Time, end: Time) -> Option<Time> {
        let Loss { from, to, envelope, bytes, .. } = loss;
        let (at, reason) = match self.injector().passage(from, to, start, end) {
            Passage::At(time) => return Some(time),
            Passage::Lost { reason } => {
                loss.reason = reason;
                self.injector().losses.push(loss);
                return None;
            }
            Passage::Failed { at, reason } => (at, reason),
        };
        let peer =
            self.peer_names.get(&from).filter(|peer| peer.0 == to && peer.1 != to.0 && envelope.is_some());
        let peer =
            peer.map_or(format!("rank {to}"), |&(_, position)| format!("peer {position} (world rank {to})"));
        let text = match envelope {
            Some((_, tag @ 0..)) => {
                format!("no route to host: the send of {} B with tag {tag} to {peer} failed", bytes.0)
            }
            Some(_) => format!("no route to host: the send of {} B to {peer} failed", bytes.0),
            None => format!("no route to host: a transfer to {peer} broke off"),
        };
        let route_fix = if self.timing.has_rdma { ROUTE_FIX } else { IP_ROUTE_FIX };
        let cause = Finding::new("dead_route", [from.0, to.0].into_iter().collect(), reason)
            .fix(if self.injector().crash_time(to).is_some() { CRASH_FIX } else { route_fix });
        let give_up = move |world: &mut World| {
            world.fail(from, FailureKind::Abort(ErrorClass::OTHER), text, Some(cause))
        };
        if self.running.is_some() && at <= self.ranks[from].clock {
            give_up(self);
        } else {
            self.set_timer(from, at.max(self.queue.open_until()), give_up);
        }
        None
    }

    /// How much later the packet is read from its mailbox, and with what in it. `None` if that ends the job.
    fn pass_mailbox(&mut self, from: Rank, time: Time, packet: &mut Packet) -> Option<Time> {
        let to = packet.to;
        if packet.context == active::CONTEXT || packet.bytes > self.timing.eager_limit(true) {
            return Some(Time::ZERO);
        }
        let (transit, payload) =
            (self.shared_memory_latency(from, to), self.buffers.parcels.inspect(packet.cargo));
        match self.injector().through_mailbox((from, to), time, transit, packet.bytes, &payload) {
            Reading::Intact(lag) => return Some(lag),
            Reading::Stale(bytes, payload) => {
                let cargo = self.buffers.parcels.pack(payload);
                self.replace_cargo(packet, cargo);
                packet.bytes = bytes;
                return Some(Time::ZERO);
            }
            Reading::NoHeader => {}
        }
        let text =
            format!("assertion failed: the packet from rank {from} is shorter than its header (length 0)");
        let cause = format!(
            "rank {to} saw the flag of the mailbox that rank {from} had filled before it saw the length"
        );
        let cause = Finding::new("weak_memory", [from.0, to.0].into_iter().collect(), cause)
            .fix("set the flag with a store-release and read it with a load-acquire");
        self.set_timer(to, time + transit, move |world| {
            world.fail(to, FailureKind::Abort(ErrorClass::INTERN), text, Some(cause))
        });
        None
    }

    /// When an answer of the protocol that `from` gives at `time` sets out, if it ever does.
    #[cold]
    pub(super) fn pass_control(&mut self, from: Rank, to: Rank, time: Time) -> Option<Time> {
        if from == to {
            return Some(time);
        }
        self.pass(
            Loss { from, to, envelope: None, bytes: Default::default(), reason: String::new() },
            time,
            time,
        )
    }

    #[inline(never)]
    fn hand_on_faulty(&mut self, key: EventKey, peer_node: Node, packet: Packet) {
        let in_disorder = self.injector().reorders;
        self.hand_on(key, peer_node, packet, in_disorder);
    }

    /// The messages that faults have kept from their receivers.
    pub(crate) fn losses(&self) -> &[Loss] {
        self.faults.as_ref().map_or(&[], |faults| &faults.losses)
    }
}
