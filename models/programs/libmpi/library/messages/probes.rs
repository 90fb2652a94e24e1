//! Probes, and the receives of the messages that they have matched.

use std::rc::Rc;

use collsim_protocol::{Answer, Call};

use super::{
    status::{Outcome, Status},
    transfer::{self, check_wanted_tag},
    work::{self, Work},
};
use crate::{
    communicators::Communicator,
    datatypes::Region,
    error::Result,
    handles::{self, Handle, Object, object},
    pointers::{Address, Count, Pointer},
    process::Global,
};

const MESSAGE_NO_PROC: Handle = 0x6c00_0000;

/// A message that the simulator has set aside.
struct Message {
    comm: Rc<Communicator>,
    claim: u32,
}

object!(Message, 0x2c00_0000, "MPI_MESSAGE_NULL", "message", REQUEST);

/// The number under which the next message is claimed. It stays while probes fail, so that they are all the same poll.
static CLAIM: Global<Option<u32>> = Global::new(None);

/// A probe that blocks has no `flag`, and only a matched one has a `message`.
fn probe(
    (source, tag, comm): (i32, i32, Handle),
    flag: Option<Pointer<i32>>,
    message: Option<Pointer<Handle>>,
    status: Pointer<Status>,
) -> Result {
    let (comm, blocks) = (Communicator::get(comm)?, flag.is_none());
    let tell = |found: bool| flag.map_or(Ok(()), |flag| flag.set(found));
    let Some(pattern) = transfer::pattern(&comm, source, check_wanted_tag(tag)?)? else {
        message.map_or(Ok(()), |message| message.set(MESSAGE_NO_PROC))?;
        return tell(true).and_then(|()| Outcome::FROM_NOBODY.report(status));
    };
    status.check()?;
    let claim = message.map(|_| CLAIM.with(|claim| *claim.get_or_insert_with(work::fresh_number)));
    let Answer::Found { status: found } = work::converse(Call::Probe { pattern, blocks, claim }, blocks)?
    else {
        return tell(false);
    };
    let outcome =
        Outcome { source: comm.rank_at(found.source), tag: found.tag, bytes: found.bytes, ..Outcome::EMPTY };
    if let Some((message, claim)) = message.zip(claim) {
        CLAIM.replace(None);
        message.set(handles::add(Message { comm, claim }))?;
    }
    tell(true).and_then(|()| outcome.report(status))
}

fn receive(
    buffer: Address,
    count: Count,
    datatype: Handle,
    place: Pointer<Handle>,
    blocks: bool,
) -> Result<Work> {
    if place.get()? == MESSAGE_NO_PROC {
        place.set(Message::NULL)?;
        return Ok(Work::ended(&Communicator::world()?.subject, Outcome::FROM_NOBODY));
    }
    let message = handles::get::<Message>(place.get()?)?;
    message.comm.subject.blame();
    let region = Region::new(buffer, count, datatype)?;
    handles::free::<Message>(place)?;
    let claim = message.claim;
    transfer::start_receive(&message.comm, region, blocks, |signature, address, bytes, request| {
        Call::ReceiveClaimed { claim, signature, address, bytes, request }
    })
}

mpi! {
    fn MPI_Probe(source: i32, tag: i32, comm: Handle, status: Pointer<Status>) {
        probe((source, tag, comm), None, None, status)
    }

    fn MPI_Iprobe(source: i32, tag: i32, comm: Handle, flag: Pointer<i32>, status: Pointer<Status>) {
        probe((source, tag, comm), Some(flag), None, status)
    }

    fn MPI_Mprobe(source: i32, tag: i32, comm: Handle, message: Pointer<Handle>, status: Pointer<Status>) {
        probe((source, tag, comm), None, Some(message), status)
    }

    fn MPI_Improbe(source: i32, tag: i32, comm: Handle, flag: Pointer<i32>, message: Pointer<Handle>, status: Pointer<Status>) {
        probe((source, tag, comm), Some(flag), Some(message), status)
    }

    fn MPI_Mrecv + c(buffer: Address, count: Count, datatype: Handle, message: Pointer<Handle>, status: Pointer<Status>) {
        receive(buffer, count, datatype, message, true)?.wait().report(status)
    }

    fn MPI_Imrecv + c(buffer: Address, count: Count, datatype: Handle, message: Pointer<Handle>, request: Pointer<Handle>) {
        receive(buffer, count, datatype, message, false)?.publish(request)
    }
}
