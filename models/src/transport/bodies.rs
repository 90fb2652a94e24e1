//! The bytes of a message that go through the network model, apart from its envelope.

use collsim_sim_core::{Bytes, EventKey, Time};

use super::{
    RequestId, World,
    event::{Event, Message},
};
use crate::{Rank, faults::Loss, network::Body};

impl World {
    /// The body of an eager message.
    #[inline(always)]
    pub(super) fn body(&self, start: Time, sender: Rank, receiver: Rank, counter: u32, bytes: Bytes) -> Body {
        let (node, peer_node) = (self.node_of(sender), self.node_of(receiver));
        let (from, to) = (self.host_of(node), self.host_of(peer_node));
        let (rate_limit, latency) = (self.timing.stream_rate(bytes), self.latency(node, peer_node));
        Body {
            start,
            sender,
            receiver,
            counter,
            from,
            to,
            bytes,
            rate_limit,
            latency,
            send: None,
            message: None,
        }
    }

    /// The receiver of a rendezvous asks for its bytes. With RDMA the sender has no part in that, and so no event.
    pub(super) fn ask_for_body(&mut self, id: u32) {
        let Message { envelope, receiver, counter, bytes, answer_to, .. } = self.messages[id];
        if !self.timing.has_rdma {
            return self.send_control(receiver, envelope.source, Event::ClearToSend(answer_to));
        }
        if let Some(start) = self.control_arrival(receiver, envelope.source) {
            let body = self.body(start, envelope.source, receiver, counter, bytes);
            self.bodies.push(Body { send: Some(answer_to.0), message: Some(id), ..body });
        }
    }

    /// Without RDMA, the sender's CPU begins to write the bytes of a rendezvous.
    pub(super) fn send_body(&mut self, id: RequestId, start: Time) {
        let request = &self.requests[id.0];
        let counter = request.message.expect("a send knows its number");
        let body = self.body(start, request.owner, request.envelope.source, counter, request.span.len());
        self.bodies.push(Body { send: Some(id.0), ..body });
    }

    /// The events that the end of a body at time `at` causes at its receiver and at its sender.
    pub(crate) fn body_delivered(&mut self, body: Body, mut at: Time) {
        if self.faults.is_some() {
            let loss = Loss {
                from: body.sender,
                to: body.receiver,
                envelope: None,
                bytes: body.bytes,
                reason: String::new(),
            };
            let Some(through) = self.pass(loss, body.start, at) else { return };
            at = through;
        }
        // The extra picosecond keeps even an empty body behind its envelope.
        let time = (at + body.latency + Time::from_ps(1)).max(self.queue.open_until());
        let key = EventKey {
            time,
            owner: self.node_of(body.receiver).0,
            source: body.sender.0,
            counter: body.counter,
        };
        self.post(
            EventKey { time: time + self.timing.delay(body.bytes), ..key },
            body.message.map_or(Event::Body, Event::Landed),
        );
        if let Some(send) = body.send {
            self.post(
                EventKey { owner: self.node_of(body.sender).0, ..key },
                Event::Complete(RequestId(send)),
            );
        }
    }
}
