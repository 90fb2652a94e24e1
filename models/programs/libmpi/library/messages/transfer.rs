//! One send or receive, with its arguments checked. A persistent request starts it again and again.

use std::rc::Rc;

use collsim_protocol::{Call, Done, Mode, Pattern, Source};

use super::{
    status::{ANY_TAG, Outcome},
    work::{self, Work},
};
use crate::{
    communicators::{ANY_SOURCE, Communicator},
    datatypes::{INT, Region},
    error::Result,
    loans::{Loan, Use},
    pointers::Address,
};

/// `MPI_TAG_UB`, as MPICH has it over UCX.
pub const HIGHEST_TAG: i32 = (1 << 28) - 1;

pub fn check_tag(tag: i32) -> Result<i32> {
    ensure!((0..=HIGHEST_TAG).contains(&tag), TAG, "the tag is {tag}, but must be from 0 to {HIGHEST_TAG}");
    Ok(tag)
}

/// What a receive or probe matches. `None` if its source is `MPI_PROC_NULL`.
pub(super) fn pattern(comm: &Communicator, source: i32, tag: Option<i32>) -> Result<Option<Pattern>> {
    let from = if source == ANY_SOURCE { Some(None) } else { comm.position_of(source)?.map(Some) };
    Ok(from.map(|from| Pattern { comm: comm.number, from, tag }))
}

/// A tag of the program that may be the wildcard.
pub(super) fn check_wanted_tag(tag: i32) -> Result<Option<i32>> {
    (tag != ANY_TAG).then(|| check_tag(tag)).transpose()
}

pub struct Send {
    pub comm: Rc<Communicator>,
    pub region: Region,
    pub(super) to: Option<u32>,
    tag: i32,
}

impl Send {
    pub fn new(comm: &Rc<Communicator>, region: Region, destination: i32, tag: i32) -> Result<Self> {
        Ok(Self { comm: comm.clone(), region, to: comm.position_of(destination)?, tag })
    }

    pub fn start(&self, mode: Mode, blocks: bool) -> Result<Work> {
        let loan = self.to.and_then(|_| Loan::new(&self.region, Use::Read, blocks));
        Ok(self.start_from_copy(mode, blocks)?.owning(loan))
    }

    /// The same for a send whose buffer is free at once.
    pub(super) fn start_from_copy(&self, mode: Mode, blocks: bool) -> Result<Work> {
        let Some(to) = self.to else { return Ok(Work::ended(&self.comm.subject, Outcome::EMPTY)) };
        let (comm, tag, signature, data) =
            (self.comm.number, self.tag, self.region.datatype.signature_number(), self.region.pack());
        let is_scattered = !self.region.datatype.is_dense_for(self.region.count);
        let source = Source { address: self.region.start(), is_scattered };
        let part = work::start(blocks, |request| Call::Send {
            comm,
            to,
            tag,
            mode,
            signature,
            source,
            data,
            request,
        })?;
        Ok(Work::new(&self.comm.subject, vec![part], |_| Outcome::EMPTY))
    }
}

pub struct Receive {
    pub comm: Rc<Communicator>,
    pub region: Region,
    pattern: Option<Pattern>,
}

impl Receive {
    /// A tag of `None` is the wildcard.
    pub fn new(comm: &Rc<Communicator>, region: Region, source: i32, tag: Option<i32>) -> Result<Self> {
        Ok(Self { comm: comm.clone(), region, pattern: pattern(comm, source, tag)? })
    }

    pub fn start(&self, blocks: bool) -> Result<Work> {
        let Some(pattern) = self.pattern else {
            return Ok(Work::ended(&self.comm.subject, Outcome::FROM_NOBODY));
        };
        let pattern = Pattern { comm: self.comm.number, ..pattern };
        start_receive(&self.comm, self.region.clone(), blocks, |signature, address, bytes, request| {
            Call::Receive { pattern, signature, address, bytes, request }
        })
    }
}

/// `call` gets the signature, address and size of `region`, and the number of the request.
pub(super) fn start_receive(
    comm: &Rc<Communicator>,
    region: Region,
    blocks: bool,
    call: impl FnOnce(u32, u64, u64, u32) -> Call,
) -> Result<Work> {
    let (signature, loan) = (region.datatype.signature_number(), Loan::new(&region, Use::Write, blocks));
    let part = work::start(blocks, |request| call(signature, region.start(), region.size(), request))?;
    Ok(receiving(comm, part, region).owning(loan))
}

/// The work of a receive that the simulator knows as `part`.
fn receiving(comm: &Rc<Communicator>, part: u32, region: Region) -> Work {
    let own = comm.clone();
    Work::new(&comm.subject, vec![part], move |ends| {
        let Done { status, ref data, cancelled, .. } = ends[0];
        if cancelled {
            return Outcome { cancelled, ..Outcome::EMPTY };
        }
        region.unpack(data);
        let (bytes, room) = (status.bytes, region.size());
        let error = (bytes > room)
            .then(|| error!(TRUNCATE, "a message of {bytes} B does not fit a receive of {room} B"));
        Outcome {
            source: own.rank_at(status.source),
            tag: status.tag,
            bytes: bytes.min(room),
            cancelled,
            error,
        }
    })
}

/// Sends the library's own integers to `peer`, and receives at most `most` from it.
pub fn swap_integers(
    comm: &Rc<Communicator>,
    peer: i32,
    tag: i32,
    mut own: Vec<i32>,
    most: u32,
) -> Result<Vec<i32>> {
    ensure!(comm.position_of(peer)?.is_some(), RANK, "the peer is MPI_PROC_NULL");
    let mut other = vec![0; most as usize];
    let receive =
        Receive::new(comm, Region::new(Address::of(&mut other), most.into(), INT)?, peer, Some(tag))?;
    let send = Send::new(comm, Region::new(Address::of(&mut own), own.len() as i64, INT)?, peer, tag)?;
    let outcome =
        Work::all(&comm.subject, vec![receive.start(false)?, send.start(Mode::Standard, false)?]).wait();
    other.truncate(outcome.bytes as usize / size_of::<i32>());
    outcome.result().map(|()| other)
}
