//! Keeps a rank's requests, and serves the calls that end them.

use collsim_mpi::{ErrorClass, Request};
use collsim_protocol::{BLOCKING, Done, Quorum};
use collsim_sim_core::Bytes;

use super::{
    Session,
    ending::{Ending, Reason},
    session::{Open, Purpose, State, Subject},
};
use crate::{recording::Step, sites::Site, working_set::InUse};

/// With more open requests, looking through them costs more than the round trips that it saves.
const MOST_TOLD_EARLY: usize = 256;

impl Session {
    /// Keeps a request that has just begun, or waits for that of a blocking call.
    pub(super) async fn keep(
        &mut self,
        number: u32,
        bytes: Bytes,
        request: Request,
        purpose: Purpose,
        memory: Option<InUse>,
    ) -> Result<(), Ending> {
        self.peer.borrow_mut().process.note_progress();
        let open = Open { site: self.site, bytes, state: State::Running(request, purpose), memory };
        if self.open.insert(number, open).is_some() {
            return Err(self.peer.borrow().nonsense());
        }
        if number == BLOCKING {
            return self.close(vec![number], false).await;
        }
        self.count_bytes(bytes);
        Ok(())
    }

    fn check_open(&self, numbers: &[u32]) -> Result<(), Ending> {
        if !numbers.is_empty() && numbers.iter().all(|number| self.open.contains_key(number)) {
            return Ok(());
        }
        Err(Reason::new(ErrorClass("MPI_ERR_REQUEST"), "error", self.site, "the request is not open"))
    }

    /// Those that a wait or test would close now. `None` if too few have ended.
    fn ready(&self, numbers: &[u32], quorum: Quorum) -> Option<Vec<u32>> {
        let mut ended: Vec<_> =
            numbers.iter().copied().filter(|number| self.world.has_ended(self.open[number].id())).collect();
        if quorum == Quorum::Any {
            // The process may have taken one that it knew of, and gone on.
            ended.sort_by_key(|number| !matches!(self.open[number].state, State::Told));
            ended.truncate(1);
        }
        let needed = if quorum == Quorum::All { numbers.len() } else { 1 };
        (ended.len() >= needed).then_some(ended)
    }

    pub(super) async fn wait(&mut self, numbers: Vec<u32>, quorum: Quorum) -> Result<(), Ending> {
        self.check_open(&numbers)?;
        if quorum == Quorum::All || numbers.len() == 1 {
            return self.close(numbers, false).await;
        }
        let ids: Vec<_> = numbers.iter().map(|number| self.open[number].id()).collect();
        self.world.first_ended(&ids).await;
        self.close(self.ready(&numbers, quorum).expect("one has ended"), true).await
    }

    pub(super) async fn test(&mut self, numbers: Vec<u32>, quorum: Quorum) -> Result<(), Ending> {
        self.check_open(&numbers)?;
        let subject = Subject::Requests { numbers: numbers.clone(), any: quorum != Quorum::All };
        match self.poll(subject, true, |session| session.ready(&numbers, quorum)).await {
            Some(ended) => self.close(ended, true).await,
            None => Ok(()),
        }
    }

    async fn close(&mut self, numbers: Vec<u32>, by_chance: bool) -> Result<(), Ending> {
        self.record(Step::Wait { requests: numbers.as_slice().into(), by_chance });
        for open in numbers.iter().filter_map(|number| self.open.get(number)) {
            if let State::Running(request, _) = &open.state {
                self.world.await_too(request);
            }
        }
        for number in numbers {
            self.tell_end(number, false).await?;
            let closed = self.open.remove(&number);
            self.count_bytes(closed.map_or(Bytes::ZERO, |closed| closed.bytes));
        }
        Ok(())
    }

    /// Waits for the end of a request, and closes it in the simulation.
    async fn await_end(&mut self, number: u32) {
        let Some(Open { site, state: state @ State::Running(..), .. }) = self.open.get_mut(&number) else {
            return;
        };
        let (site, State::Running(request, purpose)) = (*site, std::mem::replace(state, State::Told)) else {
            return;
        };
        let status = self.world.wait_unchecked(request).await;
        let (got, done) = match purpose {
            Purpose::Send => (None, Ok(Done::default())),
            Purpose::Access(window, started) => {
                window.note_end(started);
                (None, Ok(Done::default()))
            }
            Purpose::Cancelled => (None, Ok(Done { cancelled: true, ..Done::default() })),
            Purpose::Receive(receive) => (Some(status.bytes), self.deliver(site, receive, status)),
            Purpose::Collective(result, len) => {
                (None, Ok(Done { data: self.world.load(result.take(len)), ..Done::default() }))
            }
        };
        let open = self.open.get_mut(&number).expect("only this task closes requests");
        open.memory.iter().zip(got).for_each(|(buffer, got)| buffer.written(got));
        (open.state, open.bytes) = (State::Ended(done), got.unwrap_or(open.bytes));
    }

    async fn tell_end(&mut self, number: u32, early: bool) -> Result<(), Ending> {
        self.await_end(number).await;
        let state = self.open.get_mut(&number).map(|open| std::mem::replace(&mut open.state, State::Told));
        if let Some(State::Ended(done)) = state {
            self.reply.done.push(Done { request: number, early, ..done? });
        }
        Ok(())
    }

    /// Adds the forgotten requests that have ended to the reply, and others, so that the process need not stop for them.
    pub(super) async fn tell_of_ended_requests(&mut self) -> Result<(), Ending> {
        for number in std::mem::take(&mut self.forgotten) {
            if self.open.get(&number).is_none_or(|open| self.world.has_ended(open.id())) {
                self.tell_end(number, false).await?;
                self.open.remove(&number);
            } else {
                self.forgotten.push(number);
            }
        }
        if self.open.len() > MOST_TOLD_EARLY || self.streak.is_some() {
            return Ok(());
        }
        let is_news = |open: &Open| matches!(&open.state, State::Running(request, _) if self.world.has_ended(request.id()));
        let ended: Vec<_> =
            self.open.iter().filter(|(_, open)| is_news(open)).map(|(&number, _)| number).collect();
        for number in ended {
            self.await_end(number).await;
            // An error must come in its own call.
            if matches!(self.open[&number].state, State::Ended(Ok(_))) {
                self.tell_end(number, true).await?;
            }
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, number: u32) -> Result<(), Ending> {
        self.check_open(&[number]).map(|()| self.forgotten.push(number))
    }

    /// Only a receive that has matched nothing can be cancelled.
    pub(super) async fn cancel(&mut self, number: u32) -> Result<(), Ending> {
        self.check_open(&[number])?;
        self.world.make_progress().await;
        if let State::Running(request, Purpose::Receive(receive)) = &self.open[&number].state
            && self.world.cancel(request)
        {
            if let Some(step) =
                self.run.recording.borrow_mut().step_mut(self.world.world_rank(), receive.step)
            {
                *step = Step::Nothing;
            }
            if let Some(Open { state: State::Running(_, purpose), .. }) = self.open.get_mut(&number) {
                *purpose = Purpose::Cancelled;
            }
        }
        Ok(())
    }

    pub(super) fn warn_of_open_requests(&self) {
        let mut open = self.open.iter().filter(|(number, _)| !self.forgotten.contains(number));
        let Some((_, &Open { site: Site { number, function, .. }, .. })) = open.next() else { return };
        self.world.warn("open_request", || {
            let others = match open.count() {
                0 => String::new(),
                more => format!(", nor for {more} more"),
            };
            let (me, place) = (self.world.world_rank(), self.run.sites.aside(number));
            (
                format!("rank {me} never waited for the request of its {function}{place}{others}"),
                "pass every request to MPI_Wait or MPI_Test; until then its buffer is in use".to_owned(),
            )
        });
    }
}
