//! Serves a script's calls that ask without blocking, such as `test` and `iprobe`.

use std::future::pending;

use crate::{
    arguments::{Arguments, Reply, Result},
    handles::Subject,
    session::{Session, Spec},
    value::Datum,
};
use collsim_mpi::{
    Comm,
    front_end::{Awaiting, FailedPoll, RequestId, Streak},
};

use super::{
    define::call,
    messages::{receive_tag, source, tagged},
    requests::status_table,
};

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

/// The reply of a poll that has failed.
pub(super) fn not_yet() -> Reply {
    Ok(vec![false.into()])
}

impl Session {
    pub(crate) fn end_streak(&mut self) {
        if let Some(streak) = self.streak.take() {
            streak.end();
        }
    }

    /// Begins a poll. Gives the answer of one that is known to fail, and so needs no simulation.
    pub(super) fn replay(&mut self, subject: &Subject) -> Option<i64> {
        self.streak.as_mut()?.replay(subject)
    }

    /// A poll has found what it asked for. If that `is_used_up`, or had been missing, the rank has got further.
    pub(super) fn poll_succeeded(&mut self, subject: &Subject, is_used_up: bool) {
        if self.streak.as_mut().is_some_and(|streak| streak.succeeded(subject)) || is_used_up {
            self.end_streak();
        }
    }

    /// Gives false, unless the loop around the poll can never end: then the rank hangs here.
    pub(super) async fn poll_failed(&mut self, subject: Subject) -> Reply {
        self.note_failure(subject, 0).await.and(not_yet())
    }

    /// Gives the integer that a poll has fetched. The poll counts as failed unless the last one gave another.
    pub(super) async fn poll_fetched(&mut self, subject: Subject, value: i64) -> Reply {
        if self.streak.as_ref().is_some_and(|streak| streak.has_changed(&subject, value)) {
            self.poll_succeeded(&subject, true);
        } else {
            self.note_failure(subject, value).await?;
        }
        Ok(vec![Datum::Integer(value)])
    }

    async fn note_failure(&mut self, subject: Subject, answer: i64) -> Result<()> {
        let streak = self.streak.get_or_insert_with(|| Box::new(Streak::new(&self.world, self.line)));
        let is_remote = matches!(subject, Subject::Remote { .. });
        if streak.goes_on(FailedPoll { subject, answer, is_remote }).await {
            return Ok(());
        }
        let subjects: Vec<_> = streak.subjects().map(|(subject, answer)| (subject.clone(), answer)).collect();
        let mut ids = Vec::new();
        for (subject, answer) in subjects {
            ids.extend(self.stand_ins(subject, answer)?);
        }
        ids.retain(|&id| !self.world.has_ended(id));
        self.world.first_ended(&ids).await;
        pending().await
    }

    /// The requests that show a hang report what a loop has polled for.
    fn stand_ins(&self, subject: Subject, value: i64) -> Result<Vec<RequestId>> {
        let awaiting = match subject {
            Subject::Requests { handles, .. } => {
                return Ok(handles.iter().map(|&handle| self.requests.id(handle)).collect());
            }
            Subject::Message(envelope) => {
                return Ok(vec![self.world.stand_in_receive(envelope)]);
            }
            Subject::Barrier(comm) => self.communicator(comm)?.barrier_awaiting(),
            Subject::Exposure(window) => self.windows[window].window.exposure_awaiting(),
            Subject::Remote { window, at, .. } => self.windows[window].window.change_awaiting(at, value),
            Subject::Memory { window, offset } => Awaiting {
                ranks: self.windows[window].comm.others(),
                any: true,
                what: format!("to change the {value} at offset {} of the window", offset.0),
                cause: None,
            },
        };
        Ok(vec![self.world.stand_in(awaiting)])
    }

    fn has_ended(&self, handle: i64) -> bool {
        self.world.has_ended(self.requests.id(handle))
    }

    async fn test(&mut self, mut arguments: Arguments) -> Reply {
        let handle = self.requests.handle(arguments.next("the request"))?;
        arguments.end()?;
        if !self.have_ended(handle.into_iter().collect(), false).await? {
            return not_yet();
        }
        Ok(vec![true.into(), self.close(handle).await?])
    }

    async fn testall(&mut self, mut arguments: Arguments) -> Reply {
        let handles = self.requests.handles(arguments.next("the requests"))?;
        arguments.end()?;
        if !self.have_ended(handles.iter().map(|entry| entry.1).collect(), false).await? {
            return not_yet();
        }
        Ok(vec![true.into(), self.close_all(handles).await?])
    }

    async fn testany(&mut self, mut arguments: Arguments) -> Reply {
        let handles = self.requests.handles(arguments.next("the requests"))?;
        arguments.end()?;
        if !self.have_ended(handles.iter().map(|entry| entry.1).collect(), true).await? {
            return not_yet();
        }
        match handles.iter().find(|entry| self.has_ended(entry.1)) {
            Some(&(index, handle)) => {
                Ok(vec![true.into(), Datum::Integer(index), self.close(Some(handle)).await?])
            }
            None => Ok(vec![true.into()]),
        }
    }

    /// Polls for the end of all of these requests, or of any.
    async fn have_ended(&mut self, handles: Vec<i64>, any: bool) -> Result<bool> {
        let subject = Subject::Requests { handles: handles.clone(), any };
        if self.replay(&subject).is_some() {
            return Ok(false);
        }
        self.world.make_progress().await;
        let ended = handles.iter().filter(|&&handle| self.has_ended(handle)).count();
        if ended < handles.len() && (ended == 0 || !any) {
            return self.note_failure(subject, 0).await.map(|()| false);
        }
        self.poll_succeeded(&subject, !handles.is_empty());
        Ok(true)
    }

    async fn iprobe(&mut self, arguments: Arguments) -> Reply {
        let (comm, from) = probed(arguments)?;
        let Some(envelope) = from.and_then(|from| comm.envelope_from(from)) else {
            self.world.make_progress().await;
            return Ok(vec![true.into(), status_table(&comm, None)]);
        };
        let subject = Subject::Message(envelope);
        if self.replay(&subject).is_some() {
            return not_yet();
        }
        self.world.make_progress().await;
        let status = comm.peek(envelope);
        if status.is_none() {
            return self.poll_failed(subject).await;
        }
        self.poll_succeeded(&subject, false);
        Ok(vec![true.into(), status_table(&comm, status)])
    }

    async fn probe(&mut self, arguments: Arguments) -> Reply {
        let (comm, from) = probed(arguments)?;
        let Some(from) = from else { return Ok(vec![status_table(&comm, None)]) };
        Ok(vec![status_table(&comm, Some(comm.probe(from).await))])
    }
}
