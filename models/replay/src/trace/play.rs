//! Plays one rank's actions as calls of MPI.

use std::{collections::BTreeMap, sync::Arc};

use collsim_mpi::{Comm, MessageBuffer, Problem, Request, Span};
use collsim_sim_core::{Bytes, Time};

use super::{
    action::{Action, Call, Key, Mode, Transfer},
    program::Programs,
};

struct Player {
    comm: Comm,
    flops: f64,
    /// By key and age, each with whether it has been tested.
    open: BTreeMap<(Key, u64), (Request, bool)>,
    /// Those of the open messages, by age.
    buffers: BTreeMap<u64, MessageBuffer>,
    started: u64,
    /// Requests that only the end of the program waits for.
    detached: Vec<Request>,
}

pub(super) async fn run(programs: Arc<Programs>, flops: f64, comm: Comm) {
    let actions = &programs.ranks[comm.rank() as usize].actions;
    let (open, buffers) = Default::default();
    let mut player = Player { comm, flops, open, buffers, started: 0, detached: Vec::new() };
    for (line, action) in actions {
        player.comm.set_line(*line);
        player.play(action).await;
    }
    if !(player.open.is_empty() && player.detached.is_empty()) {
        player.comm.enter("MPI_Waitall");
        let open = player.open.into_values().map(|(request, _)| request);
        player.comm.wait_all(open.chain(player.detached)).await;
    }
}

fn call_name(mode: Mode, blocks: bool) -> &'static str {
    let names = match mode {
        Mode::Receive => ["MPI_Irecv", "MPI_Recv"],
        Mode::Standard => ["MPI_Isend", "MPI_Send"],
        Mode::Synchronous => ["MPI_Issend", "MPI_Ssend"],
        Mode::Buffered => ["MPI_Ibsend", "MPI_Bsend"],
    };
    names[usize::from(blocks)]
}

impl Player {
    async fn play(&mut self, action: &Action) {
        match *action {
            Action::Compute(flops) => self.compute(flops).await,
            Action::Sleep(time) => self.comm.compute(time).await,
            Action::Transfer { transfer, blocks } => self.transfer(transfer, blocks).await,
            Action::SendRecv(ref halves) => {
                self.comm.enter("MPI_Sendrecv");
                let _buffers = halves.map(|half| self.buffer_for(half));
                let (receive, send) = (self.start(halves[1], true), self.start(halves[0], true));
                self.comm.wait_all([receive, send]).await;
            }
            Action::Wait(key) => {
                self.comm.enter("MPI_Wait");
                // A waitall may have ended it, since a trace does not say which requests that was given.
                if let Some((place, (request, _))) =
                    self.find(key).and_then(|place| self.open.remove_entry(&place))
                {
                    self.comm.wait(request).await;
                    self.buffers.remove(&place.1);
                }
            }
            Action::Test(key) => {
                self.comm.enter("MPI_Test");
                if let Some((request, tested)) = self.find(key).and_then(|place| self.open.get_mut(&place)) {
                    *tested = true;
                    self.comm.test(request).await;
                }
            }
            Action::WaitAny => {
                self.comm.enter("MPI_Waitany");
                self.wait_any().await;
            }
            Action::WaitAll(count) => self.wait_all(count).await,
            Action::Collective(ref call) => self.collective(call).await,
        }
    }

    async fn compute(&self, flops: f64) {
        if flops > 0.0 {
            self.comm.compute(Time::from_secs_f64(flops / self.flops)).await;
        }
    }

    fn buffer_for(&self, transfer: Transfer) -> Option<MessageBuffer> {
        transfer.peer.map(|_| match transfer.mode {
            Mode::Receive => self.comm.receive_buffer(transfer.bytes),
            _ => self.comm.message_buffer(transfer.bytes),
        })
    }

    fn start(&mut self, Transfer { mode, peer, tag, bytes, .. }: Transfer, blocks: bool) -> Request {
        let Some(peer) = peer else { return Request::ENDED };
        self.comm.set_tag(tag);
        match mode {
            // SimGrid reads a count of 0 as a size that is not known.
            Mode::Receive if bytes == Bytes::ZERO => {
                self.comm.irecv(Span::untracked(Problem::MOST_DATA), peer)
            }
            Mode::Receive => self.comm.irecv(Span::untracked(bytes), peer),
            Mode::Standard if blocks => self.comm.begin_send(Span::untracked(bytes), peer),
            Mode::Standard => self.comm.isend(Span::untracked(bytes), peer),
            Mode::Synchronous => self.comm.issend(Span::untracked(bytes), peer),
            Mode::Buffered => {
                self.detached.push(self.comm.isend(Span::untracked(bytes), peer));
                Request::ENDED
            }
        }
    }

    async fn transfer(&mut self, transfer: Transfer, blocks: bool) {
        let Transfer { mode, peer, tag, .. } = transfer;
        self.comm.enter(call_name(mode, blocks));
        let (buffer, request) = (self.buffer_for(transfer), self.start(transfer, blocks));
        if blocks {
            self.comm.wait(request).await;
        } else if let Some(peer) = peer {
            let me = self.comm.rank();
            let (source, destination) = if mode == Mode::Receive { (peer, me) } else { (me, peer) };
            self.keep(Key::Message { source, destination, tag }, request);
            self.buffers.extend(buffer.map(|buffer| (self.started, buffer)));
        }
    }

    async fn collective(&mut self, Call { problem, receives, flops, blocks }: &Call) {
        if *blocks {
            self.comm.collective_with(problem.clone(), receives.clone()).await;
        } else {
            self.keep(Key::Collective, self.comm.start_collective(problem.clone(), receives.clone()));
            self.comm.let_tasks_begin().await;
        }
        self.compute(*flops).await;
    }

    /// A trace does not say which requests it was given. Where more are open, it takes those that end first.
    async fn wait_all(&mut self, count: Option<usize>) {
        self.comm.enter("MPI_Waitall");
        if let Some(count) = count.filter(|&count| count < self.open.len()) {
            for _ in 0..count {
                self.wait_any().await;
            }
            return;
        }
        // A hang then shows them all.
        self.open.values().for_each(|(request, _)| self.comm.await_too(request));
        self.comm.wait_all(std::mem::take(&mut self.open).into_values().map(|open| open.0)).await;
        self.buffers.clear();
    }

    async fn wait_any(&mut self) {
        let (mut places, mut requests): (Vec<_>, Vec<_>) = (std::mem::take(&mut self.open).into_iter())
            .map(|(place, (request, tested))| ((place, tested), request))
            .unzip();
        if let Some((ended, _)) = self.comm.wait_any(&mut requests).await {
            let ((_, age), _) = places.remove(ended);
            self.buffers.remove(&age);
        }
        let left = places.into_iter().zip(requests);
        self.open = left.map(|((place, tested), request)| (place, (request, tested))).collect();
    }

    fn oldest(&self, key: Key) -> Option<(Key, u64)> {
        self.open.range((key, 0)..=(key, u64::MAX)).next().map(|(&place, _)| place)
    }

    /// The request that `key` names. A wait may name the real source and tag of a receive with wildcards.
    fn find(&self, key: Key) -> Option<(Key, u64)> {
        let Key::Message { source, destination, tag } = key else { return self.oldest(key) };
        let forms = [source, Comm::ANY_SOURCE]
            .into_iter()
            .flat_map(|source| [tag, Comm::ANY_TAG].map(|tag| Key::Message { source, destination, tag }));
        forms.into_iter().find_map(|form| self.oldest(form))
    }

    fn keep(&mut self, key: Key, request: Request) {
        // A test that succeeded is followed by no wait, so the next wait with its key is for the new request.
        let tested = self.oldest(key).filter(|place| self.open[place].1);
        self.detached.extend(tested.and_then(|place| self.open.remove(&place)).map(|open| open.0));
        tested.and_then(|(_, age)| self.buffers.remove(&age));
        self.started += 1;
        self.open.insert((key, self.started), (request, false));
    }
}
