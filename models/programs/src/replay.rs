//! Repeats the recorded calls of a program, which may have written files and so is never run twice.
//!
//! Where chance decided what a rank got, the replay waits for the same again. That is one of the runs that the program
//! allows. But the program might have gone on where such a wait never ends, so that is no hang of its own.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::Rc,
    sync::{Arc, OnceLock},
};

use collsim_mpi::{Comm, Launch, Request, Span, Status, Workload, front_end::Probed};
use collsim_protocol::{BLOCKING, Frame};
use collsim_sim_core::{RangeSet, Task};

use crate::{
    communicators::Communicators,
    recording::Step,
    sites::Sites,
    working_set::{InUse, WorkingSet},
};

/// A place where a run of a program leaves its calls. Its clones are the same place.
#[derive(Clone, Default)]
pub struct RecordedCalls(Arc<OnceLock<Replay>>);

impl RecordedCalls {
    pub(crate) fn keep(&self, replay: &Replay) {
        self.0.get_or_init(|| Replay { is_checked: false, ..replay.clone() });
    }

    /// Repeats them on another job with as many ranks, unless they were too many to keep or included one-sided ones.
    pub fn workload(&self) -> Option<Arc<dyn Workload>> {
        Some(Arc::new(self.0.get()?.clone()))
    }
}

#[derive(Clone)]
pub(crate) struct Replay {
    ranks: Arc<Vec<Vec<Step>>>,
    stacks: Vec<Vec<Frame>>,
    /// Whether it is run again for the checks that need that.
    is_checked: bool,
}

impl Replay {
    pub(crate) fn new(ranks: Vec<Vec<Step>>, stacks: Vec<Vec<Frame>>) -> Self {
        Self { ranks: Arc::new(ranks), stacks, is_checked: true }
    }
}

impl Workload for Replay {
    fn may_run_twice(&self) -> bool {
        self.is_checked
    }

    fn may_rely_on_buffering(&self) -> bool {
        true
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        let sites = Rc::new(Sites::with_stacks(self.stacks.clone()));
        Box::new(Performance { replay: self, sites, chances: Rc::default() })
    }
}

/// For each rank: how many of the things that it waits for were decided by chance.
type Chances = Rc<RefCell<BTreeMap<u32, u32>>>;

struct Performance<'a> {
    replay: &'a Replay,
    sites: Rc<Sites>,
    chances: Chances,
}

impl Launch for Performance<'_> {
    fn start(&self, world: Comm) -> Task {
        world.set_source(self.sites.source());
        let (ranks, chances) = (self.replay.ranks.clone(), self.chances.clone());
        Box::pin(async move {
            let steps = ranks.get(world.rank() as usize);
            let (communicators, working_set) = (Communicators::new(&world), WorkingSet::new(&world));
            let (open, claims) = Default::default();
            let mut player = Player { world, communicators, working_set, open, claims, chances };
            for step in steps.into_iter().flatten() {
                player.take(step).await;
            }
        })
    }

    fn held_by_the_recording(&self) -> RangeSet {
        self.chances.borrow().iter().filter(|(_, count)| **count > 0).map(|(&rank, _)| rank).collect()
    }
}

/// Counts among the chances of a rank for as long as it lasts.
struct Chance(Chances, u32);

impl Drop for Chance {
    fn drop(&mut self) {
        *self.0.borrow_mut().entry(self.1).or_default() -= 1;
    }
}

struct Player {
    world: Comm,
    communicators: Communicators,
    working_set: WorkingSet,
    open: BTreeMap<u32, (Request, Option<InUse>, Option<Chance>)>,
    claims: BTreeMap<u32, (Probed, Status)>,
    chances: Chances,
}

impl Player {
    fn chance(&self, by_chance: bool) -> Option<Chance> {
        by_chance.then(|| {
            *self.chances.borrow_mut().entry(self.world.rank()).or_default() += 1;
            Chance(self.chances.clone(), self.world.rank())
        })
    }

    /// `None` if a communicator is missing, as after a call that has failed.
    async fn take(&mut self, step: &Step) -> Option<()> {
        match *step {
            Step::Enter { site, function } => {
                self.world.set_line(site);
                if !function.is_empty() {
                    self.world.enter(function);
                }
            }
            Step::Send { route, start, region, request } => {
                let buffer = self.working_set.read(region);
                let sending =
                    start.send(&self.communicators.on(route)?, Span::untracked(region.len), route.peer);
                self.open.insert(request, (sending, Some(buffer), None));
            }
            Step::Receive { route, region, request, by_chance } => {
                let buffer = self.working_set.write(region);
                let receiving = self.communicators.on(route)?.irecv(Span::untracked(region.len), route.peer);
                self.open.insert(request, (receiving, Some(buffer), self.chance(by_chance)));
            }
            Step::Probe { route, claim, by_chance } => {
                let (_chance, comm) = (self.chance(by_chance), self.communicators.on(route)?);
                let status = comm.probe(route.peer).await;
                if let Some(claim) = claim {
                    self.claims.insert(claim, (comm.set_aside(status)?, status));
                }
            }
            Step::ReceiveClaimed { claim, region, request } => {
                let (message, status) = self.claims.remove(&claim)?;
                let buffer = self.working_set.write(region);
                let receiving = self.world.imrecv(Span::untracked(region.len), message, status);
                self.open.insert(request, (receiving, Some(buffer), None));
            }
            Step::Wait { ref requests, by_chance } => {
                let _chance = self.chance(by_chance);
                let open: Vec<_> = requests.iter().filter_map(|request| self.open.remove(request)).collect();
                open.iter().for_each(|(request, ..)| self.world.await_too(request));
                for (request, buffer, _chance) in open {
                    let status = self.world.wait_unchecked(request).await;
                    buffer.iter().for_each(|buffer| buffer.written(status.bytes));
                }
            }
            Step::Collective { comm, ref call, request, is_hidden } => {
                let (comm, (problem, recv_layout)) = (self.communicators.get(comm)?, (**call).clone());
                if is_hidden {
                    comm.hidden_collective(problem, recv_layout).await;
                } else if request == BLOCKING {
                    comm.collective_with(problem, recv_layout).await;
                } else {
                    self.open.insert(request, (comm.start_collective(problem, recv_layout), None, None));
                    comm.let_tasks_begin().await;
                }
            }
            Step::Create { new, ref how } => {
                let (number, request) = self.communicators.create(new, how).await.ok()??;
                self.open.insert(number, (request, None, None));
            }
            Step::Free { comm } => self.communicators.free(comm)?,
            Step::ReduceLocal { from, into } => self.working_set.reduce(from, into).await,
            Step::Copy(bytes) => {
                self.world.copy(*self.world.labelled_buffer(bytes, 0), Span::untracked(bytes)).await
            }
            Step::Compute(time) => self.world.compute(time).await,
            Step::Nothing => {}
        }
        Some(())
    }
}
