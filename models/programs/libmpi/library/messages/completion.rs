//! The waits and the tests.

use std::rc::Rc;

use collsim_protocol::Quorum;

use self::Manner::*;
use super::{
    requests::Request,
    status::{Outcome, Status},
    work,
};
use crate::{UNDEFINED, error::Result, handlers, handles::Handle, pointers::Pointer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Wait,
    Test,
    /// A test that leaves the requests open.
    Peek,
}

/// The active requests of an array, with their places in it.
struct Active {
    handles: Pointer<Handle>,
    count: usize,
    manner: Manner,
    requests: Vec<(usize, Rc<Request>)>,
}

impl Active {
    /// Reads the array, and lets its `quorum` end.
    fn settle(count: i32, handles: Pointer<Handle>, quorum: Quorum, manner: Manner) -> Result<Self> {
        let count = usize::try_from(count).map_err(|_| error!(COUNT, "the count is {count}"))?;
        let (mut all, mut requests) = (handles.read(count)?, Vec::new());
        for (index, &handle) in all.iter().enumerate() {
            requests.extend(Request::active(handle)?.map(|request| (index, request)));
        }
        all = requests.iter().map(|&(index, _)| all[index]).collect();
        all.sort_unstable();
        ensure!(all.windows(2).all(|pair| pair[0] != pair[1]), REQUEST, "a request is in the array twice");
        let works: Vec<_> = requests.iter().filter_map(|(_, request)| request.work()).collect();
        work::settle(&works.iter().map(|work| &**work).collect::<Vec<_>>(), quorum, manner == Wait)?;
        drop(works);
        Ok(Self { handles, count, manner, requests })
    }

    /// Gives the requests that have ended, one by one, and closes them unless the call only peeks.
    fn take_ended(&self) -> impl Iterator<Item = Result<(usize, Outcome)>> {
        let ended = self.requests.iter().filter(|(_, request)| request.has_ended());
        ended.map(|(index, request)| match self.manner {
            Peek => Ok((*index, request.peek())),
            _ => Ok((*index, request.close(self.handles.at(*index))?)),
        })
    }
}

/// Fills the statuses of several requests. An error in one is the error of the call only if it ends the job.
fn report_each(outcomes: &[Outcome], statuses: Pointer<Status>) -> Result {
    let error = outcomes.iter().find_map(|outcome| outcome.error.clone());
    outcomes.iter().enumerate().try_for_each(|(index, outcome)| statuses.fill(index, outcome, true))?;
    match error {
        None => Ok(()),
        Some(error) if handlers::errors_are_fatal() => Err(error),
        Some(error) => Err(error!(IN_STATUS, "{}", error.text)),
    }
}

/// A wait has no `flag`.
fn complete_all(active: &Active, flag: Option<Pointer<i32>>, statuses: Pointer<Status>) -> Result {
    let have_ended = active.requests.iter().all(|(_, request)| request.has_ended());
    flag.map_or(Ok(()), |flag| flag.set(have_ended))?;
    if !have_ended {
        return Ok(());
    }
    statuses.tell_of_array(active.count)?;
    let mut outcomes = vec![Outcome::EMPTY; active.count];
    for closed in active.take_ended() {
        let (index, outcome) = closed?;
        outcomes[index] = outcome;
    }
    report_each(&outcomes, statuses)
}

fn complete_any(
    (count, handles, manner): (i32, Pointer<Handle>, Manner),
    index: Option<Pointer<i32>>,
    flag: Option<Pointer<i32>>,
    status: Pointer<Status>,
) -> Result {
    status.check()?;
    let active =
        Active::settle(count, handles, if index.is_some() { Quorum::Any } else { Quorum::All }, manner)?;
    let closed = active.take_ended().next().transpose()?;
    let is_over = closed.is_some() || active.requests.is_empty();
    index.map_or(Ok(()), |index| index.set(closed.as_ref().map_or(UNDEFINED, |closed| closed.0 as i32)))?;
    flag.map_or(Ok(()), |flag| flag.set(is_over))?;
    match closed {
        Some((_, outcome)) => outcome.report(status),
        None if is_over => status.fill(0, &Outcome::EMPTY, true),
        None => Ok(()),
    }
}

fn complete_some(
    active: &Active,
    ended: Pointer<i32>,
    indices: Pointer<i32>,
    statuses: Pointer<Status>,
) -> Result {
    let (places, outcomes): (Vec<_>, Vec<_>) = active.take_ended().collect::<Result<_>>()?;
    ended.set(if active.requests.is_empty() { UNDEFINED } else { places.len() as i32 })?;
    indices.write(places.into_iter().map(|place| place as i32))?;
    report_each(&outcomes, statuses)
}

mpi! {
    fn MPI_Wait(request: Pointer<Handle>, status: Pointer<Status>) {
        complete_any((1, request, Wait), None, None, status)
    }

    fn MPI_Test(request: Pointer<Handle>, flag: Pointer<i32>, status: Pointer<Status>) {
        complete_any((1, request, Test), None, Some(flag), status)
    }

    fn MPI_Waitany(count: i32, requests: Pointer<Handle>, index: Pointer<i32>, status: Pointer<Status>) {
        complete_any((count, requests, Wait), Some(index), None, status)
    }

    fn MPI_Testany(count: i32, requests: Pointer<Handle>, index: Pointer<i32>, flag: Pointer<i32>, status: Pointer<Status>) {
        complete_any((count, requests, Test), Some(index), Some(flag), status)
    }

    fn MPI_Waitall(count: i32, requests: Pointer<Handle>, statuses: Pointer<Status>) {
        complete_all(&Active::settle(count, requests, Quorum::All, Wait)?, None, statuses)
    }

    fn MPI_Testall(count: i32, requests: Pointer<Handle>, flag: Pointer<i32>, statuses: Pointer<Status>) {
        complete_all(&Active::settle(count, requests, Quorum::All, Test)?, Some(flag), statuses)
    }

    fn MPI_Waitsome(count: i32, requests: Pointer<Handle>, ended: Pointer<i32>, indices: Pointer<i32>, statuses: Pointer<Status>) {
        complete_some(&Active::settle(count, requests, Quorum::Some, Wait)?, ended, indices, statuses)
    }

    fn MPI_Testsome(count: i32, requests: Pointer<Handle>, ended: Pointer<i32>, indices: Pointer<i32>, statuses: Pointer<Status>) {
        complete_some(&Active::settle(count, requests, Quorum::Some, Test)?, ended, indices, statuses)
    }

    fn MPI_Request_get_status_all(count: i32, requests: Pointer<Handle>, flag: Pointer<i32>, statuses: Pointer<Status>) {
        complete_all(&Active::settle(count, requests, Quorum::All, Peek)?, Some(flag), statuses)
    }

    fn MPI_Request_get_status_any(
        count: i32, requests: Pointer<Handle>, index: Pointer<i32>, flag: Pointer<i32>, status: Pointer<Status>,
    ) {
        complete_any((count, requests, Peek), Some(index), Some(flag), status)
    }

    fn MPI_Request_get_status_some(
        count: i32, requests: Pointer<Handle>, ended: Pointer<i32>, indices: Pointer<i32>, statuses: Pointer<Status>,
    ) {
        complete_some(&Active::settle(count, requests, Quorum::Some, Peek)?, ended, indices, statuses)
    }

    fn MPI_Request_get_status(request: Handle, flag: Pointer<i32>, status: Pointer<Status>) {
        let Some(request) = Request::active(request)? else {
            return flag.set(true).and_then(|()| status.fill(0, &Outcome::EMPTY, true));
        };
        request.work().map_or(Ok(()), |work| work::settle(&[&work], Quorum::All, false))?;
        flag.set(request.has_ended())?;
        if request.has_ended() { request.peek().report(status) } else { Ok(()) }
    }
}
