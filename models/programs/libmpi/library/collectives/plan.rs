//! A collective with its arguments checked, and how it is started: in the simulator, or between two groups.

use std::rc::Rc;

use collsim_protocol::{Call, Collective, CollectiveKind, INNER_TAG};

use super::{direct::Direct, side::Side, start::Start};
use crate::{
    communicators::{Communicator, PROC_NULL},
    datatypes::{BYTE, Region},
    declarations,
    error::Result,
    handles::Handle,
    loans::{Loan, Use},
    messages::{self, Outcome, Receive, Send, Work},
    operations::Reduction,
    pointers::Address,
    process::channel,
};

/// What the root of an intercommunicator's collective passes as the root.
const ROOT: i32 = -3;

pub struct Plan {
    pub comm: Rc<Communicator>,
    pub kind: CollectiveKind,
    /// `None` in a collective without a root, and at the root of an intercommunicator.
    pub root: Option<i32>,
    pub in_place: bool,
    pub sends: Option<Side>,
    pub receives: Option<Side>,
    pub reduction: Option<Reduction>,
}

impl Plan {
    pub fn new(kind: CollectiveKind, comm: Handle) -> Result<Self> {
        Ok(Self {
            comm: Communicator::get(comm)?,
            kind,
            root: None,
            in_place: false,
            sends: None,
            receives: None,
            reduction: None,
        })
    }

    /// Sets the root. It gives whether this rank is the root, and whether it has a block of its own.
    pub fn rooted(&mut self, root: i32) -> Result<(bool, bool)> {
        let is_inter = self.comm.is_inter();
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
        let mut loans = Vec::new();
        for (side, usage) in [(read, Use::Read), (written, Use::Write)] {
            let Some(side) = side else { continue };
            side.hull().iter().for_each(|hull| declarations::tell_of(hull, false, channel::site()));
            loans.extend(
                side.regions().iter().take(MOST).filter_map(|region| Loan::new(region, usage, blocks)),
            );
        }
        loans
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
            return between_groups(self);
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

/// Starts a collective of an intercommunicator.
fn between_groups(plan: &Plan) -> Result<Work> {
    let comm = &plan.comm;
    let peers: Vec<_> = match plan.root {
        Some(PROC_NULL) => Vec::new(),
        Some(root) => vec![root as u32],
        None => (0..plan.peers()).collect(),
    };
    let (mut sends, mut receives) = (plan.sends.clone(), plan.receives.clone());
    let mut last_step = None;
    if plan.kind == CollectiveKind::Barrier {
        let empty = Side::one(Address::BOTTOM, 0, BYTE)?;
        (sends, receives) = (Some(empty.clone()), Some(empty));
    } else if let Some(reduction) = &plan.reduction
        && let Some(result) = receives.take()
    {
        // Each peer sends its whole vector, of which a reduce_scatter keeps one block.
        let (result, mut skipped) = (result.block(0), 0);
        let mut whole = result.clone();
        if let Some(blocks @ (Side::Even(..) | Side::Each(_))) = &sends {
            skipped = (0..comm.rank).map(|rank| blocks.block(rank).size()).sum();
            whole = blocks.block(0).slice(0, blocks.regions().iter().map(|region| region.count).sum());
            sends = Some(Side::One(whole.clone()));
        }
        let operands: Vec<_> = peers.iter().map(|_| Region::scratch(whole.count, &whole.datatype)).collect();
        receives = Some(Side::Each(operands.iter().map(|operand| operand.1.clone()).collect()));
        let reduction = reduction.clone();
        last_step = Some(move || _ = result.unpack(&fold(&reduction, &operands)[skipped as usize..]));
    }
    let blocks = |side: &Option<Side>| -> Vec<_> {
        side.iter().flat_map(|side| peers.iter().map(|&peer| (side.block(peer), peer as i32))).collect()
    };
    let receives =
        blocks(&receives).into_iter().map(|(block, peer)| Receive::new(comm, block, peer, Some(INNER_TAG)));
    let sends = blocks(&sends).into_iter().map(|(block, peer)| Send::new(comm, block, peer, INNER_TAG));
    let direct = Direct {
        comm: comm.clone(),
        receives: receives.collect::<Result<_>>()?,
        sends: sends.collect::<Result<_>>()?,
    };
    Ok(direct.start(false)?.then(|outcome| {
        last_step.into_iter().for_each(|step| step());
        outcome
    }))
}

/// The packed result of operands in their order.
fn fold(reduction: &Reduction, operands: &[(Vec<u128>, Region)]) -> Vec<u8> {
    let combine = |left: Vec<u8>, mut right: Vec<u8>| {
        (reduction.combine)(&left, &mut right);
        right
    };
    operands.iter().map(|operand| operand.1.pack()).reduce(combine).unwrap_or_default()
}
