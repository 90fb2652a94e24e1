//! The calls that ask without blocking.

use std::future::pending;

use collsim_sim_core::Bytes;

use super::{
    Reply, Spec, call,
    messages::{receive_tag, source, tagged},
    requests::status_table,
};
use crate::{
    Comm, Span,
    mpi::Streak,
    program::{
        arguments::{Arguments, Result},
        session::Session,
        value::Datum,
    },
    transport::{Awaiting, Envelope, RequestId},
};

/// What a poll asks about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::program) enum Subject {
    Requests(Vec<i64>),
    Message(Envelope),
    /// The named barrier of the communicator with this id.
    Barrier(i64),
    Exposure(usize),
    Memory {
        window: usize,
        offset: Bytes,
        value: i64,
        /// Keeps the last load of one loop and the first of the next apart.
        line: u32,
    },
}

pub(super) fn calls() -> Vec<Spec> {
    vec![
        call!("test", "MPI_Test", test()).in_polling_loops(),
        call!("testall", "MPI_Testall", testall()).in_polling_loops(),
        call!("testany", "MPI_Testany", testany()).in_polling_loops(),
        call!("iprobe", "MPI_Iprobe", iprobe()).in_polling_loops().on_any_communicator(),
        call!("probe", "MPI_Probe", probe()).on_any_communicator(),
    ]
}

fn probed(mut arguments: Arguments) -> Result<(Comm, Option<u32>)> {
    let from = source(arguments.next("the source"), &arguments.comm)?;
    let tag = arguments.options(&["tag"])?.get("tag", receive_tag)?;
    Ok((tagged(&arguments.comm, tag), from))
}

impl Session {
    pub(in crate::program) fn end_streak(&mut self) {
        if let Some(streak) = self.streak.take() {
            streak.end();
        }
    }

    /// A poll has found what it asked for. If that `is_used_up`, the rank has got further.
    pub(super) fn poll_succeeded(&mut self, is_used_up: bool) {
        if let Some(streak) = &mut self.streak {
            streak.succeeded = true;
        }
        if is_used_up {
            self.end_streak();
        }
    }

    /// Gives false, unless the loop around the poll can never end: then the rank hangs here.
    pub(super) async fn poll_failed(&mut self, subject: Subject) -> Reply {
        let streak = self.streak.get_or_insert_with(|| Box::new(Streak::new(&self.world)));
        if streak.goes_on(subject, self.line, self.interpreter.loop_at(self.line).shape).await {
            return Ok(vec![false.into()]);
        }
        let subjects: Vec<_> = streak.subjects().cloned().collect();
        let mut ids = Vec::new();
        for subject in subjects {
            ids.extend(self.stand_ins(subject)?);
        }
        ids.retain(|&id| !self.world.world().is_complete(id));
        self.first_ended(&ids).await;
        pending().await
    }

    /// The requests that show a hang report what a loop has polled for.
    fn stand_ins(&self, subject: Subject) -> Result<Vec<RequestId>> {
        let me = self.world.world_rank();
        let awaiting = match subject {
            Subject::Requests(handles) => {
                return Ok(handles.iter().map(|&handle| self.requests.id(handle)).collect());
            }
            Subject::Message(envelope) => {
                return Ok(vec![self.world.world().receive(me, envelope, Span::EMPTY)]);
            }
            Subject::Barrier(comm) => self.communicator(comm)?.barrier_awaiting(),
            Subject::Exposure(window) => self.windows[window].window.exposure_awaiting(),
            Subject::Memory { window, offset, value, .. } => Awaiting {
                ranks: self.windows[window].others(),
                any: true,
                what: format!("to change the {value} at offset {} of the window", offset.0),
                cause: None,
            },
        };
        Ok(vec![self.world.world().open_wait(me, move || awaiting.clone())])
    }

    async fn poll(&mut self) {
        let duration = self.streak.as_mut().map_or(Comm::POLL, |streak| streak.unpaid(Comm::POLL));
        self.world.make_progress_in(duration).await;
    }

    fn has_ended(&self, handle: i64) -> bool {
        self.world.world().is_complete(self.requests.id(handle))
    }

    async fn test(&mut self, mut arguments: Arguments) -> Reply {
        let handle = self.requests.handle(arguments.next("the request"))?;
        arguments.end()?;
        self.poll().await;
        if let Some(handle) = handle.filter(|&handle| !self.has_ended(handle)) {
            return self.poll_failed(Subject::Requests(vec![handle])).await;
        }
        self.poll_succeeded(handle.is_some());
        Ok(vec![true.into(), self.close(handle).await?])
    }

    async fn testall(&mut self, mut arguments: Arguments) -> Reply {
        let handles = self.requests.handles(arguments.next("the requests"))?;
        arguments.end()?;
        self.poll().await;
        let open: Vec<_> =
            handles.iter().map(|entry| entry.1).filter(|&handle| !self.has_ended(handle)).collect();
        if !open.is_empty() {
            return self.poll_failed(Subject::Requests(open)).await;
        }
        self.poll_succeeded(!handles.is_empty());
        Ok(vec![true.into(), self.close_all(handles).await?])
    }

    async fn testany(&mut self, mut arguments: Arguments) -> Reply {
        let handles = self.requests.handles(arguments.next("the requests"))?;
        arguments.end()?;
        self.poll().await;
        match handles.iter().find(|entry| self.has_ended(entry.1)) {
            Some(&(index, handle)) => {
                self.poll_succeeded(true);
                Ok(vec![true.into(), Datum::Integer(index), self.close(Some(handle)).await?])
            }
            None if handles.is_empty() => Ok(vec![true.into()]),
            None => self.poll_failed(Subject::Requests(handles.iter().map(|entry| entry.1).collect())).await,
        }
    }

    async fn iprobe(&mut self, arguments: Arguments) -> Reply {
        let (comm, from) = probed(arguments)?;
        self.poll().await;
        let mut status = None;
        if let Some(envelope) = from.and_then(|from| comm.envelope_from(from)) {
            status = comm.world().probe(comm.world_rank(), envelope);
            if status.is_none() {
                return self.poll_failed(Subject::Message(envelope)).await;
            }
        }
        self.poll_succeeded(false);
        Ok(vec![true.into(), status_table(&comm, status)])
    }

    async fn probe(&mut self, arguments: Arguments) -> Reply {
        let (comm, from) = probed(arguments)?;
        let Some(from) = from else { return Ok(vec![status_table(&comm, None)]) };
        Ok(vec![status_table(&comm, Some(comm.probe(from).await))])
    }
}
