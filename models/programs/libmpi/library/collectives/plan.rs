//! A collective with its arguments checked, and how it is started in the simulator.

use std::rc::Rc;

use collsim_protocol::{Answer, Call, Collective, CollectiveKind};

use super::{between_groups, side::Side, start::Start};
use crate::{
    communicators::{Communicator, PROC_NULL},
    error::Result,
    handles::Handle,
    loans::{Loan, Use},
    messages::{self, Outcome, Work},
    operations::Reduction,
    pointers::Address,
    process::{Global, channel},
};

/// What the root of an intercommunicator's collective passes as the root.
const ROOT: i32 = -3;

/// Whether a fault may change the root of a call.
pub static ASKS_FOR_ROOTS: Global<bool> = Global::new(false);

pub struct Plan {
    pub comm: Rc<Communicator>,
    pub kind: CollectiveKind,
    /// Whether the library makes it as a part of another call.
    is_hidden: bool,
    /// `None` in a collective without a root, and at the root of an intercommunicator.
    pub root: Option<i32>,
    pub in_place: bool,
    pub sends: Option<Side>,
    pub receives: Option<Side>,
    pub reduction: Option<Reduction>,
}

impl Plan {
    pub fn new(kind: CollectiveKind, comm: Handle) -> Result<Self> {
        Ok(Self { is_hidden: false, ..Self::hidden(&Communicator::get(comm)?, kind, None, [None, None]) })
    }

    /// One that the library makes for itself.
    pub fn hidden(
        comm: &Rc<Communicator>,
        kind: CollectiveKind,
        root: Option<i32>,
        [sends, receives]: [Option<Side>; 2],
    ) -> Self {
        let comm = comm.clone();
        Self { comm, kind, is_hidden: true, root, in_place: false, sends, receives, reduction: None }
    }

    /// Sets the root. It gives whether this rank is the root, and whether it has a block of its own.
    pub fn rooted(&mut self, mut root: i32) -> Result<(bool, bool)> {
        let is_inter = self.comm.is_inter();
        if ASKS_FOR_ROOTS.get()
            && !is_inter
            && let Answer::Root { root: wrong } = messages::ask(Call::Root { kind: self.kind })?
        {
            root = wrong as i32;
        }
        self.root = Some(root).filter(|&root| root != ROOT);
        if is_inter && matches!(root, ROOT | PROC_NULL) {
            return Ok((root == ROOT, false));
        }
        ensure!(
            (0..self.peers() as i32).contains(&root),
            ROOT,
            "the root is {root}, but must be from 0 to {}",
            self.peers() - 1
        );
        Ok((!is_inter && root == self.comm.rank as i32, true))
    }

    pub fn peers(&self) -> u32 {
        self.comm.peers().size()
    }

    /// Notes whether `buffer` is `MPI_IN_PLACE`, which an intercommunicator does not take.
    pub fn takes_in_place(&mut self, buffer: Address) -> bool {
        self.in_place = buffer == Address::IN_PLACE && !self.comm.is_inter();
        self.in_place
    }

    /// The loans of its buffers. Of one with many blocks only the first few are watched.
    fn lend(&self, written: Option<&Side>, blocks: bool) -> Vec<Loan> {
        const MOST: usize = 16;
        let read = self.sends.as_ref().filter(|_| !self.in_place || written.is_none());
        let sides =
            [(read, Use::Read), (written, Use::Write)].map(|(side, usage)| Some((side?.regions(), usage)));
        for side in [read, written].into_iter().flatten().filter(|side| matches!(side, Side::Each(_))) {
            side.declare(0..self.comm.size());
        }
        let lend = |(regions, usage): (Vec<_>, _)| {
            regions.into_iter().take(MOST).filter_map(move |region| Loan::new(&region, usage, blocks))
        };
        sides.into_iter().flatten().flat_map(lend).collect()
    }

    /// Ends the checks, with that of the rank's own two blocks.
    pub fn checked(self) -> Result<Self> {
        if let (Some(sends), Some(receives), false) =
            (&self.sends, &self.receives, self.in_place || self.comm.is_inter())
        {
            sends.block(self.comm.rank).refuse_alias(&receives.block(self.comm.rank))?;
        }
        Ok(self)
    }
}

impl Start for Plan {
    fn comm(&self) -> &Rc<Communicator> {
        &self.comm
    }

    fn move_to(&mut self, comm: Rc<Communicator>) {
        self.comm = comm;
    }

    fn start(&self, blocks: bool) -> Result<Work> {
        if self.comm.is_inter() {
            return between_groups::start(self, blocks);
        }
        // The first rank of an exclusive scan has no result, and the root of a scatter in place keeps its block.
        let is_written = match self.kind {
            CollectiveKind::Exscan => self.comm.rank > 0,
            CollectiveKind::Scatter | CollectiveKind::Scatterv => !self.in_place,
            _ => true,
        };
        let written = self.receives.as_ref().filter(|_| is_written);
        let (regions, loans) = (written.map(Side::regions).unwrap_or_default(), self.lend(written, blocks));
        let (mut data, mut callback) = (Vec::new(), 0);
        self.sends.iter().flat_map(Side::regions).for_each(|region| region.pack_into(&mut data));
        let part = messages::start(blocks, |request| {
            callback = request;
            let collective = Collective {
                comm: self.comm.number,
                kind: self.kind,
                is_hidden: self.is_hidden,
                root: self.root.unwrap_or(0) as u32,
                in_place: self.in_place,
                sends: self.sends.as_ref().map(Side::describe),
                data,
                receives: self.receives.as_ref().map(Side::describe),
                operation: self.reduction.as_ref().map(|reduction| reduction.offer(request)),
            };
            Call::Collective { collective, request }
        })?;
        Ok(Work::new(&self.comm.subject, vec![part], move |ends| {
            channel::set_callback(callback, None);
            regions.iter().fold(&ends[0].data[..], |rest, region| region.unpack(rest));
            Outcome::EMPTY
        })
        .owning(loans))
    }
}
