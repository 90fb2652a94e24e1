//! Serves a rank's collectives, and those that make communicators. Its bytes go through the algorithm that the
//! simulation chooses.

use collsim_mpi::{
    CallerBuffers, Collective, CollectiveSample, Comm, ErrorClass, Layout, Operation, Problem, Request,
};
use collsim_protocol::{self as protocol, Answer, BLOCKING, Blocks, CollectiveKind, Sizes};
use collsim_sim_core::Bytes;

use super::{
    Session,
    ending::{Ending, Reason},
    session::Purpose,
    types::Share,
};
use crate::recording::{Creation, Step};

/// The protocol has one kind for the calls that differ only in how their arguments are given.
fn collective_of(kind: CollectiveKind, function: &str) -> Collective {
    match kind {
        CollectiveKind::Allgather => Collective::Allgather,
        CollectiveKind::Allgatherv => Collective::Allgatherv,
        CollectiveKind::Allreduce => Collective::Allreduce,
        CollectiveKind::Alltoall => Collective::Alltoall,
        CollectiveKind::Alltoallv if function.contains("lltoallw") => Collective::Alltoallw,
        CollectiveKind::Alltoallv => Collective::Alltoallv,
        CollectiveKind::Barrier => Collective::Barrier,
        CollectiveKind::Bcast => Collective::Bcast,
        CollectiveKind::Exscan => Collective::Exscan,
        CollectiveKind::Gather => Collective::Gather,
        CollectiveKind::Gatherv => Collective::Gatherv,
        CollectiveKind::Reduce => Collective::Reduce,
        CollectiveKind::ReduceScatter if function.contains("scatter_block") => Collective::ReduceScatterBlock,
        CollectiveKind::ReduceScatter => Collective::ReduceScatter,
        CollectiveKind::Scan => Collective::Scan,
        CollectiveKind::Scatter => Collective::Scatter,
        CollectiveKind::Scatterv => Collective::Scatterv,
    }
}

/// One side of a rank's call. A single block stands in `layout` for each rank.
struct Side {
    layout: Layout,
    total: Bytes,
    is_single: bool,
    element: Bytes,
    signature: u32,
}

impl Side {
    fn block(&self, rank: u32) -> Bytes {
        self.layout.size(rank)
    }
}

impl Session {
    pub(super) async fn collective(&mut self, call: protocol::Collective, number: u32) -> Result<(), Ending> {
        let protocol::Collective { kind, is_hidden, root, in_place, mut data, operation, .. } = call;
        let comm = self.communicators.get(call.comm).filter(|comm| root < comm.size());
        let comm = comm.ok_or_else(|| self.peer.borrow().nonsense())?;
        let (sends, receives) = (self.side(call.sends, comm.size())?, self.side(call.receives, comm.size())?);
        // The side with a block for each rank says how the data is cut.
        let main = [&sends, &receives].into_iter().flatten().min_by_key(|side| side.is_single);
        let layout = main.map_or(Layout::even(comm.size(), Bytes::ZERO), |side| side.layout.clone());
        let mut problem = Problem::new(collective_of(kind, self.site.function), layout);
        (problem.root, problem.in_place) = (root, in_place);
        problem.element = main.map_or(problem.element, |side| side.element);
        problem.commutative =
            !matches!(operation, Some(protocol::Operation::Callback { commutes: false, .. }));
        let recv_layout =
            receives.as_ref().filter(|_| kind == CollectiveKind::Alltoallv).map(|side| side.layout.clone());
        let mut room = receives.as_ref().map_or(Bytes::ZERO, |side| side.total);
        if let (Some(sends), Some(receives)) = (&sends, &receives) {
            self.check_own_block(&comm, sends, receives)?;
        }
        let sequence = self.communicators.count_call(call.comm);
        self.compare_with_others(&comm, sequence, &problem, main, operation);
        if !is_hidden {
            self.add_to_profile(&comm, sequence, &problem, number == BLOCKING);
        }
        self.record(Step::Collective {
            comm: call.comm,
            call: Box::new((problem.clone(), recv_layout.clone())),
            request: number,
            is_hidden,
        });

        // After the check, a rank's own block may still be shorter than its room.
        let wanted = room;
        if kind == CollectiveKind::Alltoall {
            room = room.max(problem.layout.total());
        } else if sends.as_ref().is_some_and(|side| side.is_single) {
            data.resize(data.len().max(problem.layout.size(comm.rank()).0 as usize), 0);
        }
        // A bcast has one buffer for both. Only that of the result must last to the end of the call.
        let (given, result) = match kind == CollectiveKind::Bcast && comm.rank() == root {
            true => (comm.buffer(&[]), comm.buffer(&data)),
            false => (comm.buffer(&data), comm.labelled_buffer(room, 0)),
        };
        drop(data);
        let mut buffers = CallerBuffers::new(*given, *result);
        (buffers.recv_layout, buffers.operation) =
            (recv_layout, operation.map(|operation| self.operation(operation)));
        let (bytes, filled) = (problem.size(), buffers.filled.clone());
        let request = if is_hidden {
            comm.hidden_collective_on(problem, buffers).await;
            Request::ENDED
        } else if number == BLOCKING {
            let running = comm.collective_on(problem, buffers);
            drop(given);
            running.await;
            Request::ENDED
        } else {
            let request = comm.start_collective_on(problem, buffers);
            comm.let_tasks_begin().await;
            request
        };
        let purpose = Purpose::Collective(result, wanted.min(filled.get()));
        self.keep(number, bytes, request, purpose, None).await
    }

    /// The process needs the root that a fault gives its call before it can tell which of its buffers that uses.
    pub(super) fn tell_root(&mut self, kind: CollectiveKind) {
        let collective = collective_of(kind, self.site.function);
        let is_blocking = self.site.function == collective.mpi_name();
        let call = if is_blocking { collective.mpi_name() } else { collective.nonblocking_mpi_name() };
        self.reply.answer =
            self.world.root_under_faults(call).map_or(Answer::Nothing, |root| Answer::Root { root });
    }

    /// Makes the communicator `new`.
    pub(super) async fn create(&mut self, new: u32, how: Creation) -> Result<(), Ending> {
        self.record(Step::Create { new, how: how.clone() });
        self.peer.borrow_mut().process.note_progress();
        match self.communicators.create(new, &how).await {
            Ok(Some((number, request))) => {
                self.keep(number, Bytes::ZERO, request, Purpose::Send, None).await?
            }
            Ok(None) if matches!(how, Creation::Split { .. }) => {
                let ranks = self.communicators.get(new).map(|made| made.members().map(u32::from).collect());
                self.reply.answer = Answer::Members { ranks: ranks.unwrap_or_default() };
            }
            Ok(None) => {}
            Err((class, text)) => {
                let ending = Reason::new(class, "error", self.site, text);
                if !self.errors_return {
                    return Err(ending);
                }
                self.reply.answer = Answer::Failed { error: ending.to_error() };
            }
        }
        Ok(())
    }

    fn side(&self, blocks: Option<Blocks>, ranks: u32) -> Result<Option<Side>, Ending> {
        let Some(Blocks { sizes, element, signature }) = blocks else { return Ok(None) };
        let (each, copies) = match &sizes {
            Sizes::One { bytes } => (std::slice::from_ref(bytes), 1),
            Sizes::Even { bytes } => (std::slice::from_ref(bytes), u128::from(ranks)),
            Sizes::Each { bytes } if bytes.len() == ranks as usize => (&bytes[..], 1),
            Sizes::Each { .. } => return Err(self.peer.borrow().nonsense()),
        };
        let total = each.iter().map(|&bytes| u128::from(bytes)).sum::<u128>() * copies;
        if total > LARGEST_CALL.0.into() {
            let text = format!(
                "the counts add up to {total} B, and collsim carries at most {LARGEST_CALL} in one call"
            );
            return Err(Reason::new(ErrorClass::COUNT, "error", self.site, text));
        }
        let layout = match sizes {
            Sizes::Each { .. } => {
                let layout = Layout::from_sizes(&each.iter().copied().map(Bytes).collect::<Vec<_>>());
                let mut last = self.run.last_layout.borrow_mut();
                last.take_if(|last| *last != layout);
                last.get_or_insert(layout).clone()
            }
            _ => Layout::even(ranks, Bytes(each[0])),
        };
        let is_whole = element > 0 && each.iter().all(|bytes| bytes.is_multiple_of(element));
        Ok(Some(Side {
            layout,
            total: Bytes(total as u64),
            is_single: matches!(sizes, Sizes::One { .. }),
            element: Bytes(if is_whole { element } else { 1 }),
            signature: self.peer.borrow().signature(signature)?,
        }))
    }

    /// What a rank sends to itself passes through no algorithm that could find it wrong.
    fn check_own_block(&self, comm: &Comm, sends: &Side, receives: &Side) -> Result<(), Ending> {
        let (sent, room) = (sends.block(comm.rank()), receives.block(comm.rank()));
        let fix = "pass the count of one rank's block on both sides";
        let sizes =
            || format!("its own block has {} B as it is sent, and {} B as it is received", sent.0, room.0);
        if sent > room {
            return Err(Reason::new(ErrorClass::TRUNCATE, "size_mismatch", self.site, sizes()).fix(fix));
        }
        if sent < room {
            self.warn("size_mismatch", &sizes(), fix);
        }
        if let Some(mismatch) = self.run.types.borrow().compare(sends.signature, receives.signature, sent) {
            self.world.warn("type_mismatch", || {
                let here = self.describe(self.world.world_rank(), self.site);
                mismatch.words(&format!("{here} sends its block"), "receives it")
            });
        }
        Ok(())
    }

    fn compare_with_others(
        &mut self,
        comm: &Comm,
        sequence: u64,
        problem: &Problem,
        main: Option<&Side>,
        operation: Option<protocol::Operation>,
    ) {
        // In an alltoallv, two ranks that send each other nothing need not agree.
        let is_bound = |side: &&Side| match problem.collective {
            Collective::Alltoallv => side.layout.filled() == comm.size(),
            other => other != Collective::Alltoallw && side.total > Bytes::ZERO,
        };
        let data = main.filter(is_bound).map(|side| (side.signature, side.layout.largest()));
        let operator = operation.and_then(|operation| match operation {
            protocol::Operation::BuiltIn { operator, .. } => Some(operator),
            protocol::Operation::Callback { operator, .. } => operator,
        });
        let mine = Share {
            rank: comm.world_rank(),
            site: self.site,
            collective: problem.collective,
            data,
            operator,
        };
        let Some(theirs) = self.run.types.borrow_mut().enter(comm, sequence, mine) else { return };
        let [one, other] =
            [theirs, mine].map(|share| move |this: &Self| this.describe(share.rank, share.site));
        if let Some((first, second)) = theirs.data.zip(data)
            && let Some(mismatch) = self.run.types.borrow().compare(first.0, second.0, first.1.min(second.1))
        {
            self.world.warn("type_mismatch", || {
                mismatch.words(&format!("{} passes its data", one(self)), &other(self))
            });
        }
        if theirs.operator != operator {
            let name = |operator: Option<_>| {
                operator.map_or("its own operation".into(), |operator| format!("{operator:?}").to_lowercase())
            };
            self.world.warn("operation_mismatch", || {
                let text = format!(
                    "{} reduces by {}, and {} by {}",
                    one(self),
                    name(theirs.operator),
                    other(self),
                    name(operator)
                );
                (text, "pass the same operation on all ranks".into())
            });
        }
    }

    fn add_to_profile(&mut self, comm: &Comm, sequence: u64, problem: &Problem, is_blocking: bool) {
        let whole = self.run.profile.borrow_mut().whole_call(comm, sequence, problem);
        let Some(visit) = &mut self.visit else { return };
        visit.ranks = Some(comm.size());
        if let Some(problem) = whole {
            let members = comm.members().take_while(|_| comm.size() < comm.world_size()).collect();
            visit.sample =
                Some(CollectiveSample { problem, nodes: comm.nodes(), members, is_blocking, calls: 1 });
        }
    }

    fn operation(&self, operation: protocol::Operation) -> Operation {
        match operation {
            protocol::Operation::BuiltIn { operator, element } => {
                Operation::new(move |left, right| operator.apply(element, left, right))
            }
            protocol::Operation::Callback { callback, .. } => {
                let peer = self.peer.clone();
                Operation::new(move |left, right| peer.borrow_mut().combine(callback, left, right))
            }
        }
    }
}

/// The simulator holds a few copies of what a call moves.
const LARGEST_CALL: Bytes = Bytes::mib(16 << 10);
