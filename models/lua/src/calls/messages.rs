//! Serves a script's sends and receives.

use crate::{
    arguments::{ANY_SOURCE, ANY_TAG, Argument, Arguments, Options, PROC_NULL, Refusal, Reply, Result},
    handles::Open,
    session::{Session, Spec},
    value::Datum,
};
use collsim_mpi::{Comm, ErrorClass, MessageBuffer, Request, Span};
use collsim_sim_core::Bytes;

use super::define::call;

/// A function of [`Comm`] that starts a send.
type Start = fn(&Comm, Span, u32) -> Request;

pub(super) fn calls() -> Vec<Spec> {
    let calls = [
        call!("send", "MPI_Send", send(Comm::begin_send, true)),
        call!("ssend", "MPI_Ssend", send(Comm::issend, true)),
        call!("isend", "MPI_Isend", send(Comm::isend, false)),
        call!("issend", "MPI_Issend", send(Comm::issend, false)),
        call!("recv", "MPI_Recv", recv(true)),
        call!("irecv", "MPI_Irecv", recv(false)),
        call!("sendrecv", "MPI_Sendrecv", sendrecv()),
    ];
    calls.map(Spec::on_any_communicator).into()
}

/// `None` for `PROC_NULL`.
fn destination(peer: Argument, comm: &Comm) -> Result<Option<u32>> {
    match peer.value {
        Datum::Integer(PROC_NULL) => Ok(None),
        _ => peer.position(comm.size(), ErrorClass::RANK).map(Some),
    }
}

pub(super) fn source(peer: Argument, comm: &Comm) -> Result<Option<u32>> {
    if peer.value == Datum::Integer(ANY_SOURCE) {
        Ok(Some(Comm::ANY_SOURCE))
    } else {
        destination(peer, comm)
    }
}

fn send_tag(tag: Argument) -> Result<i32> {
    let tag = tag.integer()?;
    i32::try_from(tag).ok().filter(|&tag| tag >= 0).ok_or_else(|| {
        let text = match tag {
            ANY_TAG => "only a receive may have ANY_TAG".to_owned(),
            _ => format!("the tag is {tag}, outside 0 to {}", i32::MAX),
        };
        Refusal::Mpi(ErrorClass::TAG, text)
    })
}

pub(super) fn receive_tag(tag: Argument) -> Result<i32> {
    if tag.value == Datum::Integer(ANY_TAG) { Ok(Comm::ANY_TAG) } else { send_tag(tag) }
}

pub(super) fn tagged(comm: &Comm, tag: Option<i32>) -> Comm {
    comm.with_tag(tag.unwrap_or(comm.tag()))
}

impl Session {
    /// The memory of a program's message. An algorithm's lies in buffers that count already.
    fn buffer_for(
        &self,
        span: Span,
        peer: Option<u32>,
        hold: fn(&Comm, Bytes) -> MessageBuffer,
    ) -> Option<MessageBuffer> {
        (self.spans.is_none() && peer.is_some()).then(|| hold(&self.world, span.len()))
    }

    fn start_receive(&self, comm: Comm, span: Span, from: Option<u32>) -> Open {
        let holder = self.holder(span);
        let open = match from {
            Some(from) => {
                Open::receive(comm.irecv(holder.as_deref().copied().unwrap_or(span), from), comm, span.len())
            }
            None => Open::receive(Request::ENDED, comm, Bytes::ZERO),
        };
        Open { holder, ..open }
    }

    async fn send(&mut self, mut arguments: Arguments, start: Start, blocks: bool) -> Reply {
        let to = destination(arguments.next("the destination"), &arguments.comm)?;
        let span = self.payload(arguments.next("the size"))?;
        let mut options = arguments.options(self.known_options(&["tag", "value", "values"]))?;
        let (tag, holder) = (options.get("tag", send_tag)?, self.filled_holder(span, &mut options)?);
        // A message takes its bytes along at once, so their holder need not last.
        let (buffer, span) =
            (self.buffer_for(span, to, Comm::message_buffer), holder.as_deref().copied().unwrap_or(span));
        let request = to.map_or(Request::ENDED, |to| start(&tagged(&arguments.comm, tag), span, to));
        self.wait_or_keep(Open::new(request).using(buffer), blocks).await
    }

    async fn recv(&mut self, mut arguments: Arguments, blocks: bool) -> Reply {
        let from = source(arguments.next("the source"), &arguments.comm)?;
        let span = self.payload(arguments.next("the size"))?;
        let tag = arguments.options(&["tag"])?.get("tag", receive_tag)?;
        let buffer = self.buffer_for(span, from, Comm::receive_buffer);
        self.wait_or_keep(self.start_receive(tagged(&arguments.comm, tag), span, from).using(buffer), blocks)
            .await
    }

    async fn sendrecv(&mut self, mut arguments: Arguments) -> Reply {
        let to = destination(arguments.next("the destination"), &arguments.comm)?;
        let sent = self.payload(arguments.next("the size to send"))?;
        let from = source(arguments.next("the source"), &arguments.comm)?;
        let room = self.payload(arguments.next("the size to receive"))?;
        let mut options =
            arguments.options(self.known_options(&["tag", "send_tag", "recv_tag", "value", "values"]))?;
        let holder = self.filled_holder(sent, &mut options)?;
        let sent = holder.as_deref().copied().unwrap_or(sent);
        let (sends_with, receives_with) = both_tags(options)?;
        let _buffers = (
            self.buffer_for(sent, to, Comm::message_buffer),
            self.buffer_for(room, from, Comm::receive_buffer),
        );
        let receiving = self.start_receive(tagged(&arguments.comm, receives_with), room, from);
        let sending =
            to.map_or(Request::ENDED, |to| tagged(&arguments.comm, sends_with).begin_send(sent, to));
        self.world.await_too(&receiving.request);
        self.world.wait(sending).await;
        self.wait_or_keep(receiving, true).await
    }
}

fn both_tags(mut options: Options) -> Result<(Option<i32>, Option<i32>)> {
    let both = options.get("tag", send_tag)?;
    Ok((options.get("send_tag", send_tag)?.or(both), options.get("recv_tag", receive_tag)?.or(both)))
}
