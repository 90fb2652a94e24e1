//! One rank's block as a program of MPI: it starts each operation once that is ready, and otherwise waits for
//! any that is open.

use std::{cell::RefCell, collections::VecDeque, future::poll_fn, rc::Rc, sync::Arc, task::Poll};

use collsim_mpi::{Comm, MessageBuffer, Problem, Request, Span, front_end::RequestId};
use collsim_sim_core::{Bytes, Lookup, Time};

use super::schedule::{Kind, Operation, Schedule, Stage};

/// The program looks at this many requests each time that it wakes. Any more get a task of their own that reports
/// their end, so that the cost of a message does not grow with the number that are open.
const MOST_WATCHED: usize = 16;

struct Program {
    schedule: Arc<Schedule>,
    comm: Comm,
    /// The rank's first operation, and the unmet dependencies from there on.
    first: u32,
    needs: Vec<u32>,
    /// Ready operations that do not keep the rank from MPI. They go first.
    prompt: VecDeque<u32>,
    /// Ready calcs of CPU 0.
    calcs: VecDeque<u32>,
    watched: Vec<(u32, Request)>,
    /// The requests of the tasks that wait for other operations, and the operations whose tasks have ended.
    delegated: Lookup<u32, Request>,
    reported: Rc<RefCell<Vec<u32>>>,
    /// Those of the open sends and receives.
    buffers: Lookup<u32, MessageBuffer>,
    /// When each CPU but the first is next free.
    helpers: Lookup<u8, Time>,
}

pub(super) async fn run(schedule: Arc<Schedule>, comm: Comm) {
    let block = schedule.blocks[comm.rank() as usize].clone();
    let mut program = Program {
        first: block.start,
        needs: block.map(|id| schedule.operation(id).needs).collect(),
        schedule: schedule.clone(),
        comm,
        prompt: VecDeque::new(),
        calcs: VecDeque::new(),
        watched: Vec::new(),
        delegated: Lookup::default(),
        reported: Rc::default(),
        buffers: Lookup::default(),
        helpers: Lookup::default(),
    };
    program.make_ready(schedule.roots(program.comm.rank()).collect());
    loop {
        if let Some(id) = program.prompt.pop_front() {
            program.start(id);
        } else if let Some(id) = program.calcs.pop_front() {
            program.set_line(id);
            program.comm.compute(Time::from_ns(schedule.operation(id).amount)).await;
            program.reach(id, Stage::Start);
            program.reach(id, Stage::End);
            program.collect();
        } else if program.watched.is_empty() && program.delegated.is_empty() {
            return;
        } else {
            program.name_wait();
            poll_fn(|_| if program.collect() { Poll::Ready(()) } else { Poll::Pending }).await;
        }
    }
}

type Batch = smallvec::SmallVec<[u32; 4]>;

impl Program {
    fn make_ready(&mut self, mut batch: Batch) {
        batch.sort_by_key(|&id| self.schedule.operation(id).kind);
        for id in batch {
            match self.schedule.operation(id) {
                Operation { kind: Kind::Calc, cpu: 0, .. } => self.calcs.push_back(id),
                _ => self.prompt.push_back(id),
            }
        }
    }

    fn reach(&mut self, id: u32, stage: Stage) {
        if stage == Stage::End {
            self.buffers.remove(&id);
        }
        let is_ready = |&waiter: &u32| {
            let needs = &mut self.needs[(waiter - self.first) as usize];
            *needs -= 1;
            *needs == 0
        };
        let batch = self.schedule.awaiting(self.schedule.operation(id), stage).filter(is_ready).collect();
        self.make_ready(batch);
    }

    fn set_line(&self, id: u32) {
        self.comm.set_line(self.schedule.line_of(id));
    }

    fn start(&mut self, id: u32) {
        let Operation { kind, amount, peer, tag, cpu, .. } = *self.schedule.operation(id);
        self.set_line(id);
        self.comm.set_tag(tag.cast_signed());
        let request = match kind {
            Kind::Send => {
                self.comm.enter("MPI_Isend");
                self.buffers.insert(id, self.comm.message_buffer(Bytes(amount)));
                self.comm.isend(Span::untracked(Bytes(amount)), peer)
            }
            Kind::Receive => {
                // In GOAL a receive takes a message of any size.
                self.comm.enter("MPI_Irecv");
                self.buffers.insert(id, self.comm.receive_buffer(Bytes(amount)));
                self.comm.irecv(Span::untracked(Problem::MOST_DATA), peer)
            }
            Kind::Calc => self.work_aside(cpu, Time::from_ns(amount)),
        };
        self.reach(id, Stage::Start);
        if request.id() == RequestId::NONE {
            self.reach(id, Stage::End);
        } else if self.watched.len() < MOST_WATCHED {
            self.watched.push((id, request));
        } else {
            self.delegate(id, request);
        }
    }

    /// Work on another CPU, which leaves the rank free.
    fn work_aside(&mut self, cpu: u8, work: Time) -> Request {
        let (comm, now) = (self.comm.clone(), self.comm.now());
        let duration = comm.duration_of(work);
        let free = self.helpers.entry(cpu).or_default();
        let end = now.max(*free) + duration;
        *free = end;
        comm.computes_aside_until(end);
        self.comm.spawn(async move { comm.sleep_until(end).await })
    }

    fn delegate(&mut self, id: u32, request: Request) {
        let (comm, reported) = (self.comm.clone(), self.reported.clone());
        let task = self.comm.spawn(async move {
            comm.wait(request).await;
            reported.borrow_mut().push(id);
            comm.wake_program();
        });
        self.delegated.insert(id, task);
    }

    /// A hang shows the oldest operation that is watched.
    fn name_wait(&self) {
        let oldest = self.watched.first().map(|&(id, _)| id);
        oldest.into_iter().for_each(|id| self.set_line(id));
        self.comm.enter(oldest.map_or("MPI_Waitany", |id| self.schedule.operation(id).kind.call()));
    }

    /// Ends the operations whose requests have ended, and has the program woken for the others. False if none has.
    fn collect(&mut self) -> bool {
        for id in self.reported.borrow_mut().drain(..) {
            self.watched.extend(self.delegated.remove(&id).map(|task| (id, task)));
        }
        let mut ended = Batch::new();
        // All progress comes first: it may end a request that the loop below has passed.
        self.comm.progress();
        self.watched.retain(|(id, request)| {
            let is_open = self.comm.poll_request(request).is_pending();
            ended.extend((!is_open).then_some(*id));
            is_open
        });
        ended.iter().for_each(|&id| self.reach(id, Stage::End));
        !ended.is_empty()
    }
}
