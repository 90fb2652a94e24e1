//! Serves a rank's sends, receives and probes.

use collsim_mpi::{Comm, ErrorClass, Request, Span, Status};
use collsim_protocol::{Answer, BLOCKING, Done, INNER_TAG, Mode, Pattern, Source};
use collsim_sim_core::Bytes;

use super::{
    Session,
    ending::{Ending, Reason},
    session::{Claim, Purpose, Receive, Subject},
    types::Origin,
};
use crate::{
    recording::{Route, SendKind, Start, Step},
    sites::Site,
    working_set::Region,
};

fn room_at(address: u64, room: u64) -> Region {
    /// A receive may have more room than any message needs.
    const MOST_ROOM: u64 = 1 << 50;
    Region { address, len: Bytes(room.min(MOST_ROOM)) }
}

fn route_of(Pattern { comm, from, tag }: Pattern) -> Route {
    Route { comm, peer: from.unwrap_or(Comm::ANY_SOURCE), tag: tag.unwrap_or(Comm::ANY_TAG) }
}

/// Marks the address of a library's copy of a buffer, which takes room of its own in the cache. No program has it.
const LIBRARY_MEMORY: u64 = 1 << 62;

fn is_open(pattern: Pattern) -> bool {
    pattern.from.is_none() || pattern.tag.is_none()
}

fn envelope(comm: &Comm, Status { source, tag, bytes, .. }: Status) -> collsim_protocol::Status {
    collsim_protocol::Status { source: comm.position_of(source).unwrap_or_default(), tag, bytes: bytes.0 }
}

impl Session {
    fn comm_on(&self, route: Route) -> Result<Comm, Ending> {
        let comm = self.communicators.on(route);
        comm.filter(|comm| route.peer < comm.size() || route.peer == Comm::ANY_SOURCE)
            .ok_or_else(|| self.peer.borrow().nonsense())
    }

    pub(super) async fn send(
        &mut self,
        (comm, peer, tag): (u32, u32, i32),
        mode: Mode,
        (signature, Source { mut address, is_scattered }, data): (u32, Source, Vec<u8>),
        number: u32,
    ) -> Result<(), Ending> {
        let (route, bytes) = (Route { comm, peer, tag }, Bytes(data.len() as u64));
        let kind = match mode {
            Mode::Synchronous => SendKind::Synchronous,
            _ if number == BLOCKING || self.site.function.starts_with("MPI_Sendrecv") => SendKind::Blocking,
            _ => SendKind::Nonblocking,
        };
        let (signature, ready_at) =
            (self.peer.borrow().signature(signature)?, (mode == Mode::Ready).then(|| self.clock()));
        let label = self.run.types.borrow_mut().label(Origin { site: self.site.number, signature, ready_at });
        let comm = self.comm_on(route)?;
        // The message takes its bytes along at once, so the buffer need not last.
        let wrong_size = (tag > INNER_TAG).then(|| comm.size_under_faults()).flatten();
        let buffer = comm.labelled_buffer(wrong_size.unwrap_or(bytes), label);
        if mode == Mode::Buffered {
            self.record(Step::Copy(bytes));
            comm.copy(*buffer, Span::untracked(buffer.len())).await;
            address |= LIBRARY_MEMORY;
        }
        let (start, region) = (Start { kind, is_scattered }, Region { address, len: bytes });
        self.record(Step::Send { route, start, region, request: number });
        let memory = self.working_set.read(region);
        comm.store(buffer.take(bytes), &data[..bytes.min(buffer.len()).0 as usize]);
        let request = start.send(&comm, *buffer, peer);
        drop((buffer, data));
        self.keep(number, bytes, request, Purpose::Send, Some(memory)).await
    }

    pub(super) async fn receive(
        &mut self,
        pattern: Pattern,
        signature: u32,
        (address, room): (u64, u64),
        number: u32,
    ) -> Result<(), Ending> {
        let (route, region) = (route_of(pattern), room_at(address, room));
        let comm = self.comm_on(route)?;
        let step = Step::Receive { route, region, request: number, by_chance: is_open(pattern) };
        self.post(comm, step, (signature, region), number, |comm, span| comm.irecv(span, route.peer)).await
    }

    pub(super) async fn receive_claimed(
        &mut self,
        claim: u32,
        signature: u32,
        (address, room): (u64, u64),
        number: u32,
    ) -> Result<(), Ending> {
        let Claim { comm, message, status, .. } =
            self.claims.remove(&claim).ok_or_else(|| self.peer.borrow().nonsense())?;
        let region = room_at(address, room);
        let step = Step::ReceiveClaimed { claim, region, request: number };
        self.post(comm, step, (signature, region), number, |comm, span| comm.imrecv(span, message, status))
            .await
    }

    async fn post(
        &mut self,
        comm: Comm,
        step: Step,
        (signature, region): (u32, Region),
        number: u32,
        start: impl FnOnce(&Comm, Span) -> Request,
    ) -> Result<(), Ending> {
        let signature = self.peer.borrow().signature(signature)?;
        let (posted, step) = (self.clock(), self.record(step));
        let (memory, buffer) = (self.working_set.write(region), comm.labelled_buffer(region.len, 0));
        let request = start(&comm, *buffer);
        let receive = Receive { comm, buffer, signature, step, posted };
        self.keep(number, region.len, request, Purpose::Receive(receive), Some(memory)).await
    }

    pub(super) async fn probe(
        &mut self,
        pattern: Pattern,
        blocks: bool,
        claim: Option<u32>,
    ) -> Result<(), Ending> {
        let asked = route_of(pattern);
        let comm = self.comm_on(asked)?;
        let status = if blocks {
            comm.probe(asked.peer).await
        } else {
            let wanted = comm.envelope_from(asked.peer).expect("the peer has been checked");
            let look = |_: &Self| comm.peek(wanted);
            let Some(status) = self.poll(Subject::Message(wanted), claim.is_some(), look).await else {
                return Ok(());
            };
            status
        };
        let found = envelope(&comm, status);
        let route = Route { peer: found.source, tag: found.tag, ..asked };
        self.record(Step::Probe { route, claim, by_chance: !blocks || is_open(pattern) });
        self.count_bytes(status.bytes);
        if let Some(number) = claim {
            self.peer.borrow_mut().process.note_progress();
            let message = comm.set_aside(status).expect("the probe has just found it");
            self.claims.insert(number, Claim { site: self.site, comm, message, status });
        }
        self.reply.answer = Answer::Found { status: found };
        Ok(())
    }

    pub(super) fn warn_of_claims(&self) {
        let Some(Claim { site, status, .. }) = self.claims.values().next() else { return };
        self.world.warn("unreceived_message", || {
            let text = format!(
                "{} found {} B with tag {} from rank {}, and never received them",
                self.describe(self.world.world_rank(), *site),
                status.bytes.0,
                status.tag,
                status.source
            );
            (text, "pass the message to MPI_Mrecv; no other receive can match it".into())
        });
    }

    /// What a receive has brought that was begun at `site`.
    pub(super) fn deliver(&self, site: Site, receive: Receive, status: Status) -> Result<Done, Ending> {
        let Receive { comm, buffer, signature, step, posted } = receive;
        let (me, sites, got) = (self.world.world_rank(), &self.run.sites, buffer.take(status.bytes));
        let mut done = Done { status: envelope(&comm, status), data: comm.load(got), ..Done::default() };
        if let Some(Step::Receive { route, .. }) = self.run.recording.borrow_mut().step_mut(me, step) {
            (route.peer, route.tag) = (done.status.source, done.status.tag);
        }
        let label = comm.label_in(got);
        if label.is_none() && !got.is_empty() {
            comm.note_damage(status.source);
        }
        let origin = label.and_then(|label| self.run.types.borrow().origin(label));
        let sent = || {
            format!(
                "rank {} sent {} B{}",
                status.source,
                status.bytes.0,
                sites.aside(origin.map_or(0, |origin| origin.site))
            )
        };
        if let Some(origin) = origin
            && let Some(mismatch) = self.run.types.borrow().compare(origin.signature, signature, got.len())
        {
            self.world.warn("type_mismatch", || {
                let receiver =
                    format!("rank {me} receives them in {}{}", site.function, sites.aside(site.number));
                mismatch.words(&sent(), &receiver)
            });
        }
        if origin.and_then(|origin| origin.ready_at).is_some_and(|sent| sent < posted) {
            self.world.warn("early_ready_send", || {
                let text = format!(
                    "{} in ready mode, before rank {me} had posted its receive{}",
                    sent(),
                    sites.aside(site.number)
                );
                (text, "let the receiver say that its receive is posted, or use MPI_Send".into())
            });
        }
        if status.truncated {
            let text = format!("{}, and the receive has room for {} B", sent(), buffer.len().0);
            let mut ending = Reason::new(ErrorClass::TRUNCATE, "size_mismatch", site, text)
                .fix("pass matching counts on both sides, or ask MPI_Probe for the size");
            ending.other = Some(status.source);
            if !self.errors_return {
                return Err(ending);
            }
            (done.error, done.status.bytes) = (Some(ending.to_error()), got.len().0);
        }
        Ok(done)
    }
}
