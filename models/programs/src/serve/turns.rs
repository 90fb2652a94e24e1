//! Takes turns with the process of a rank: it runs up to a batch of calls, those are simulated, and it gets the reply.

use std::{cell::RefCell, future::pending, rc::Rc};

use collsim_mpi::Comm;
use collsim_protocol::{Answer, Call, Cause, Item, NULL_RANK, Order, Reply, Welcome, WindowCall};
use collsim_sim_core::{Bytes, InputError, Time};

use super::{
    Session,
    ending::{Ending, Reason},
    peer::{Peer, Targets, refuse},
    spin::Spin,
};
use crate::{
    communicators::Communicators,
    host::Loss,
    names::lasting,
    profile::Visit,
    recording::{Creation, Step},
    run::Run,
    sites::Site,
    working_set::{Region, WorkingSet},
};

impl Session {
    /// Starts the process, unless the job has ended.
    pub(crate) fn start(run: Rc<Run>, targets: Targets, world: Comm) -> Option<Self> {
        if world.has_job_ended() {
            return None;
        }
        let refusal = |error| {
            let fix = match world.rank() {
                0 => "see that it is executable, and built for this machine",
                _ => "use fewer ranks, or fewer --threads",
            };
            refuse(
                &run,
                &world,
                InputError::new(format!("cannot start rank {}: {error}", world.rank())).fix(fix),
            );
        };
        let process = run.starter.start(&run.program, world.rank()).map_err(refusal).ok()?;
        let peer = Rc::new(RefCell::new(Peer::new(process, run.clone(), world.clone())));
        let (open, claims, windows, fetching, forgotten) = Default::default();
        let (errors_return, reply, site, visit, streak, leave) = Default::default();
        let (communicators, working_set) = (Communicators::new(&world), WorkingSet::new(&world));
        Some(Self {
            run,
            world,
            peer,
            communicators,
            working_set,
            open,
            claims,
            windows,
            fetching,
            targets,
            forgotten,
            errors_return,
            reply,
            site,
            visit,
            streak,
            spin: None,
            leave,
        })
    }

    /// Returns when the program calls `MPI_Finalize`, and never if it fails.
    pub(crate) async fn serve(&mut self) {
        while !self.world.has_job_ended() {
            match self.take_turn().await {
                Ok(false) => {}
                Ok(true) => {
                    self.warn_of_open_requests();
                    return self.warn_of_claims();
                }
                Err(ending) => self.peer.borrow().end_job(*ending),
            }
        }
        self.leave_call();
        pending().await
    }

    /// True if the batch has ended with `MPI_Finalize`.
    async fn take_turn(&mut self) -> Result<bool, Ending> {
        self.run.starter.output.borrow_mut().echo_before(self.world.time_of_all());
        let heard = self.peer.borrow_mut().listen(self.clock());
        for item in heard.map_err(|loss| self.peer.borrow().explain(loss))? {
            let finalizes = matches!(item, Item::Call { call: Call::Finalize, .. });
            self.take(item).await?;
            if finalizes {
                self.tell_of_ended_requests().await?;
                return Ok(true);
            }
        }
        self.tell_of_ended_requests().await?;

        let reply = Reply { now: self.clock().as_ps(), ..std::mem::take(&mut self.reply) };
        self.peer.borrow_mut().process.tell(&Order::Resume { reply });
        Ok(false)
    }

    async fn take(&mut self, item: Item) -> Result<(), Ending> {
        match item {
            Item::Elapsed { time, cause } => self.pass_time(Time::from_ps(time), cause).await?,
            Item::Repeated { time, polls, read_clock } => {
                self.note_repeats(Time::from_ps(time), polls, read_clock)
            }
            Item::Call { site, is_first, call } => {
                if is_first {
                    self.leave_call();
                }
                let site = self.peer.borrow_mut().site(site)?;
                self.peer.borrow().check(&call, site)?;
                self.follow_spin(&call).await?;
                self.enter(site, &call);
                let began = self.clock();
                (self.reply.answer, self.reply.repeats, self.reply.asks_for_state) =
                    (Answer::Nothing, None, false);
                self.make(call).await?;
                let time = self.clock().saturating_sub(began);
                self.visit.iter_mut().for_each(|visit| visit.time += time);
            }
            Item::State { fingerprint } => self.note_state(fingerprint),
            Item::Sync => {}
            _ => return Err(self.peer.borrow().nonsense()),
        }
        Ok(())
    }

    fn enter(&mut self, site: Site, call: &Call) {
        let names_itself = match call {
            Call::Init | Call::ErrorsReturn { .. } | Call::Used { .. } => return self.site = site,
            Call::Warn { .. } | Call::Buffer { .. } | Call::Agree { .. } | Call::Root { .. } => {
                self.world.set_line(site.number);
                return self.site = site;
            }
            Call::Window { call, .. } => {
                !matches!(call, WindowCall::Test | WindowCall::Sync | WindowCall::SeeStore)
            }
            Call::Collective { collective, .. } => !collective.is_hidden,
            other => *other == Call::Finalize,
        };
        let is_poll = matches!(
            call,
            Call::Probe { blocks: false, .. }
                | Call::Complete { blocks: false, .. }
                | Call::Window { call: WindowCall::Test, .. }
        );
        if !is_poll && !self.spin.as_ref().is_some_and(Spin::is_long) {
            self.end_streak();
        }
        self.site = site;
        self.world.set_line(site.number);
        if self.visit.as_ref().is_some_and(|visit| visit.site == site) {
            return;
        }
        self.leave_call();
        self.visit = (*call != Call::Finalize).then(|| Visit { site, ..Visit::default() });
        if !names_itself {
            self.world.enter(site.function);
        }
        // A poll is recorded only if it finds something.
        if !is_poll {
            self.record(Step::Enter {
                site: site.number,
                function: if names_itself { "" } else { site.function },
            });
        }
    }

    fn leave_call(&mut self) {
        if let Some(visit) = self.visit.take() {
            self.run.profile.borrow_mut().add(visit);
        }
    }

    async fn make(&mut self, call: Call) -> Result<(), Ending> {
        match call {
            Call::Init => self.welcome(),
            Call::Send { comm, to, tag, mode, signature, source, data, request } => {
                self.send((comm, to, tag), mode, (signature, source, data), request).await?;
            }
            Call::Receive { pattern, signature, address, bytes, request } => {
                self.receive(pattern, signature, (address, bytes), request).await?
            }
            Call::ReceiveClaimed { claim, signature, address, bytes, request } => {
                self.receive_claimed(claim, signature, (address, bytes), request).await?
            }
            Call::ReduceLocal { from, into, bytes } => self.reduce_locally([from, into], Bytes(bytes)).await,
            Call::Probe { pattern, blocks, claim } => self.probe(pattern, blocks, claim).await?,
            Call::Complete { requests, quorum, blocks: true } => self.wait(requests, quorum).await?,
            Call::Complete { requests, quorum, blocks: false } => self.test(requests, quorum).await?,
            Call::Cancel { request } => self.cancel(request).await?,
            Call::Forget { request } => self.forget(request)?,
            Call::Root { kind } => self.tell_root(kind),
            Call::Collective { collective, request } => self.collective(collective, request).await?,
            Call::Split { comm, colour, key, new } => {
                self.create(new, Creation::Split { comm, colour, key }).await?
            }
            Call::Duplicate { comm, new, request } => {
                self.create(new, Creation::Duplicate { comm, request }).await?
            }
            Call::Join { members, new, agree } => {
                let members = members.into_iter().map(collsim_mpi::Rank).collect();
                self.create(new, Creation::Join { members, agree }).await?;
            }
            Call::Free { comm } => {
                self.record(Step::Free { comm });
                self.communicators.free(comm).ok_or_else(|| self.peer.borrow().nonsense())?;
            }
            Call::Window { window, call } => self.use_window(window, call).await?,
            Call::Agree { comm, arguments } => self.agree(comm, arguments)?,
            Call::Buffer { argument } => self.check_buffer(&argument),
            Call::Used { functions } => {
                self.run.functions.borrow_mut().extend(functions.iter().filter_map(|name| lasting(name)))
            }
            Call::ErrorsReturn { wanted } => self.errors_return = wanted,
            Call::Warn { kind, .. } if kind == NULL_RANK && !self.run.program.executable.lacks_null_rank => {}
            Call::Warn { kind, text, fix } if kind == NULL_RANK => self.warn("invalid_argument", &text, &fix),
            Call::Warn { kind, text, fix } => self.warn(lasting(&kind).unwrap_or("warning"), &text, &fix),
            // What ends the job has done so already.
            _ => {}
        }
        Ok(())
    }

    async fn reduce_locally(&mut self, addresses: [u64; 2], len: Bytes) {
        let [from, into] = addresses.map(|address| Region { address, len });
        self.record(Step::ReduceLocal { from, into });
        self.count_bytes(len);
        self.working_set.reduce(from, into).await;
    }

    fn welcome(&mut self) {
        let (world, mut peer) = (&self.world, self.peer.borrow_mut());
        peer.has_begun = true;
        peer.process.note_progress();
        let welcome = Welcome {
            rank: world.rank(),
            ranks: world.size(),
            node: world.place_of(world.rank()).0,
            node_name: world.host_name(),
            library: world.library().to_string(),
            measures: self.run.program.computing.takes_time(),
            changes_roots: world.faults_change_roots(),
        };
        self.reply.answer = Answer::Welcome { welcome };
    }

    async fn pass_time(&mut self, mut time: Time, cause: Cause) -> Result<(), Ending> {
        /// A rank that reads the clock for longer is busy outside MPI.
        const MOMENT: Time = Time::from_us(1);
        self.leave_call();
        match cause {
            Cause::Clock => {
                if let Some(streak) = &mut self.streak {
                    streak.read_clock();
                    time = streak.unpaid(time);
                }
                if time <= MOMENT {
                    self.world.spend_moment(time);
                    return Ok(());
                }
            }
            Cause::Sleep { site } => self.world.set_line(self.peer.borrow_mut().site(site)?.number),
            Cause::Computed => {
                time = self.run.stopwatch.borrow_mut().time(self.world.world_rank(), self.site.key, time)
            }
        }
        if time > Time::ZERO {
            self.record(Step::Compute(time));
            match &mut self.streak {
                Some(streak) if cause != Cause::Clock => streak.compute(time).await,
                _ => self.world.compute(time).await,
            }
        }
        Ok(())
    }

    /// Returns from `MPI_Finalize` at `time`. The simulation is over, so only the rank's own clock goes on.
    pub(crate) fn run_to_its_end(mut self, time: Time) -> Result<(), Ending> {
        let (mut peer, mut now) = (self.peer.borrow_mut(), time);
        let exit = |status, site| {
            if status == 0 { Ok(()) } else { Err(Reason::of_failure_after_finalize(status, site)) }
        };
        loop {
            let reply = Reply { now: now.as_ps(), ..std::mem::take(&mut self.reply) };
            peer.process.tell(&Order::Resume { reply });
            let batch = match peer.listen(time) {
                Ok(batch) => batch,
                Err(Loss::Ended(status)) if let Some(code) = status.code() => return exit(code, self.site),
                Err(loss) => return Err(peer.explain(loss)),
            };
            for item in batch {
                match item {
                    Item::Elapsed { time, cause } if cause != Cause::Computed => now += Time::from_ps(time),
                    Item::Call { site, call: Call::Exit { status }, .. } => exit(status, peer.site(site)?)?,
                    Item::Call { site, call, .. } => {
                        let site = peer.site(site)?;
                        peer.check(&call, site)?;
                    }
                    _ => {}
                }
            }
        }
    }
}
