//! Serves a script's calls that wait for requests.

use super::define::call;
use crate::{
    arguments::{ANY_TAG, Arguments, PROC_NULL, Refusal, Reply, Result},
    handles::{FIRST_HANDLE, Open},
    session::{Session, Spec},
    value::{Datum, Entries},
};
use collsim_mpi::{Comm, ErrorClass, Request, Status, front_end::RequestId};
use collsim_sim_core::Bytes;

/// What keeping one takes, in steps of the budget. It bounds the memory of a loop that never waits.
const STEPS_TO_KEEP: u64 = 100;

pub(super) fn calls() -> Vec<Spec> {
    vec![
        call!("wait", "MPI_Wait", wait()),
        call!("waitall", "MPI_Waitall", waitall()),
        call!("waitany", "MPI_Waitany", waitany()),
    ]
}

pub(super) fn status_table(comm: &Comm, status: Option<Status>) -> Datum {
    status_fields(comm, status).into()
}

fn status_fields(comm: &Comm, status: Option<Status>) -> Entries {
    let (source, tag, bytes) = match status {
        // A collective's own tag is negative, and means nothing to an algorithm.
        Some(Status { source, tag, bytes, .. }) => {
            (comm.position_of(source).map_or(PROC_NULL, i64::from), tag.max(0).into(), bytes)
        }
        None => (PROC_NULL, ANY_TAG, Bytes::ZERO),
    };
    Entries::record([
        ("source", Datum::Integer(source)),
        ("tag", Datum::Integer(tag)),
        ("bytes", bytes.into()),
    ])
}

impl Session {
    /// Gives the result of a blocking call, or the request of a nonblocking one.
    pub(super) async fn wait_or_keep(&mut self, open: Open, blocks: bool) -> Reply {
        if blocks {
            return Ok(vec![self.complete(open).await?]);
        }
        if self.requests.open.len() > 1000 {
            self.interpreter.sandbox.budget().spend(STEPS_TO_KEEP);
        }
        let handle = FIRST_HANDLE + self.requests.made;
        self.requests.made += 1;
        self.requests.open.insert(handle, Open { line: self.line, ..open });
        Ok(vec![Datum::Integer(handle)])
    }

    /// Gives the status of a receive or the result of a collective, and otherwise true.
    async fn complete(&self, Open { request, receive, buffer, holder, result, .. }: Open) -> Result<Datum> {
        let has_peer = request.id() != RequestId::NONE;
        let status = self.world.wait(request).await;
        drop(buffer);
        let Some((comm, room)) = receive else {
            return Ok(result.map_or(true.into(), |result| result.take()));
        };
        if status.truncated {
            let (source, sent) = (status.source, status.bytes.0);
            let text = format!("rank {source} sent {sent} B, and the receive has room for {} B", room.0);
            return Err(Refusal::Mpi(ErrorClass::TRUNCATE, text));
        }
        let mut table = status_fields(&comm, has_peer.then_some(status));
        if let Some(holder) = holder {
            table.fields.extend(self.received(&holder, status)?.fields);
        }
        Ok(table.into())
    }

    pub(super) async fn close(&mut self, handle: Option<i64>) -> Result<Datum> {
        let open = handle.and_then(|handle| self.requests.open.remove(&handle));
        self.complete(open.unwrap_or(Open::new(Request::ENDED))).await
    }

    /// Gives the statuses by the indices of their requests. After an error it still closes the rest.
    pub(super) async fn close_all(&mut self, handles: Vec<(i64, i64)>) -> Result<Datum> {
        handles.iter().for_each(|(_, handle)| self.world.await_too(&self.requests.open[handle].request));
        let mut statuses = Vec::new();
        for (index, handle) in handles {
            statuses.push(self.close(Some(handle)).await.map(|status| (index, status)));
        }
        Ok(Entries { items: statuses.into_iter().collect::<Result<_>>()?, fields: Vec::new() }.into())
    }

    async fn wait(&mut self, mut arguments: Arguments) -> Reply {
        let handle = self.requests.handle(arguments.next("the request"))?;
        arguments.end()?;
        Ok(vec![self.close(handle).await?])
    }

    async fn waitall(&mut self, mut arguments: Arguments) -> Reply {
        let handles = self.requests.handles(arguments.next("the requests"))?;
        arguments.end()?;
        Ok(vec![self.close_all(handles).await?])
    }

    async fn waitany(&mut self, mut arguments: Arguments) -> Reply {
        let handles = self.requests.handles(arguments.next("the requests"))?;
        arguments.end()?;
        if handles.is_empty() {
            return Ok(vec![Datum::Nil]);
        }
        let ids: Vec<_> = handles.iter().map(|&(_, handle)| self.requests.id(handle)).collect();
        let (index, handle) = handles[self.world.first_ended(&ids).await];
        Ok(vec![Datum::Integer(index), self.close(Some(handle)).await?])
    }

    pub(crate) fn warn_of_open_requests(&self) {
        let Some(first) = self.requests.open.values().next() else { return };
        let (me, place) = (self.world.world_rank(), self.interpreter.script.place(first.line));
        let describe = || {
            let others = match self.requests.open.len() - 1 {
                0 => String::new(),
                more => format!(", nor for {more} more"),
            };
            let text = format!("rank {me} never waited for the request that it began at {place}{others}");
            (
                text,
                "pass every request to mpi.wait or mpi.waitall; until then its buffer is in use".to_owned(),
            )
        };
        match self.spans {
            Some(_) => self.world.warn("open_request", describe),
            None => self.interpreter.warnings.borrow_mut().note("open_request", me, describe),
        }
    }
}
