//! The sends and receives in all their forms.

use collsim_protocol::Mode;

use super::{
    buffered,
    requests::Request,
    status::Status,
    transfer::{Receive, Send, check_tag, check_wanted_tag},
    work::Work,
};
use crate::{
    communicators::Communicator,
    datatypes::Region,
    error::Result,
    handles::Handle,
    loans::Loan,
    pointers::{Address, Count, Pointer},
};

/// A buffer, a count, a datatype, a peer and a tag.
type Side = (Address, Count, Handle, i32, i32);

fn send((buffer, count, datatype, destination, tag): Side, comm: Handle) -> Result<Send> {
    Send::new(&Communicator::get(comm)?, Region::new(buffer, count, datatype)?, destination, check_tag(tag)?)
}

fn receive((buffer, count, datatype, source, tag): Side, comm: Handle) -> Result<Receive> {
    Receive::new(
        &Communicator::get(comm)?,
        Region::new(buffer, count, datatype)?,
        source,
        check_wanted_tag(tag)?,
    )
}

/// A send without a mode is buffered.
fn start(send: &Send, mode: Option<Mode>, blocks: bool) -> Result<Work> {
    mode.map_or_else(|| buffered::start(send), |mode| send.start(mode, blocks))
}

/// Gives the program a persistent request that uses `buffer`.
fn persist(
    comm: &Communicator,
    buffer: &Region,
    request: Pointer<Handle>,
    start: impl Fn() -> Result<Work> + 'static,
) -> Result {
    let loan = Loan::for_request(buffer);
    Request::persistent(comm, request, move || {
        loan.iter().for_each(Loan::check_start);
        start()
    })
}

/// It `replaces` the data that it sends, or has two buffers.
fn exchange(out: Side, back: Side, replaces: bool, comm: Handle) -> Result<Work> {
    let (send, receive) = (send(out, comm)?, receive(back, comm)?);
    let receiving = receive.start(false)?;
    let sending = if replaces {
        send.start_from_copy(Mode::Buffered, false)
    } else {
        send.start(Mode::Standard, false)
    };
    Ok(Work::all(&send.comm.subject, vec![receiving, sending?]))
}

macro_rules! sends {
    ($($blocking:ident $immediate:ident $persistent:ident: $mode:expr,)*) => {$(
        mpi! {
            fn $blocking + c(buffer: Address, count: Count, datatype: Handle, to: i32, tag: i32, comm: Handle) {
                start(&send((buffer, count, datatype, to, tag), comm)?, $mode, true)?.wait().result()
            }

            fn $immediate + c(buffer: Address, count: Count, datatype: Handle, to: i32, tag: i32, comm: Handle, request: Pointer<Handle>) {
                start(&send((buffer, count, datatype, to, tag), comm)?, $mode, false)?.publish(request)
            }

            fn $persistent + c(buffer: Address, count: Count, datatype: Handle, to: i32, tag: i32, comm: Handle, request: Pointer<Handle>) {
                let send = send((buffer, count, datatype, to, tag), comm)?;
                persist(&send.comm.clone(), &send.region.clone(), request, move || start(&send, $mode, false))
            }
        }
    )*};
}

sends! {
    MPI_Send MPI_Isend MPI_Send_init: Some(Mode::Standard),
    MPI_Ssend MPI_Issend MPI_Ssend_init: Some(Mode::Synchronous),
    MPI_Rsend MPI_Irsend MPI_Rsend_init: Some(Mode::Ready),
    MPI_Bsend MPI_Ibsend MPI_Bsend_init: None,
}

mpi! {
    fn MPI_Recv + c(buffer: Address, count: Count, datatype: Handle, from: i32, tag: i32, comm: Handle, status: Pointer<Status>) {
        let receive = receive((buffer, count, datatype, from, tag), comm)?;
        status.check()?;
        receive.start(true)?.wait().report(status)
    }

    fn MPI_Irecv + c(buffer: Address, count: Count, datatype: Handle, from: i32, tag: i32, comm: Handle, request: Pointer<Handle>) {
        receive((buffer, count, datatype, from, tag), comm)?.start(false)?.publish(request)
    }

    fn MPI_Recv_init + c(buffer: Address, count: Count, datatype: Handle, from: i32, tag: i32, comm: Handle, request: Pointer<Handle>) {
        let receive = receive((buffer, count, datatype, from, tag), comm)?;
        persist(&receive.comm.clone(), &receive.region.clone(), request, move || receive.start(false))
    }

    fn MPI_Sendrecv + c(
        out: Address, out_count: Count, out_type: Handle, to: i32, out_tag: i32,
        back: Address, count: Count, datatype: Handle, from: i32, tag: i32, comm: Handle, status: Pointer<Status>,
    ) {
        exchange((out, out_count, out_type, to, out_tag), (back, count, datatype, from, tag), false, comm)?.wait().report(status)
    }

    fn MPI_Isendrecv + c(
        out: Address, out_count: Count, out_type: Handle, to: i32, out_tag: i32,
        back: Address, count: Count, datatype: Handle, from: i32, tag: i32, comm: Handle, request: Pointer<Handle>,
    ) {
        exchange((out, out_count, out_type, to, out_tag), (back, count, datatype, from, tag), false, comm)?.publish(request)
    }

    fn MPI_Sendrecv_replace + c(
        buffer: Address, count: Count, datatype: Handle, to: i32, out_tag: i32, from: i32, tag: i32, comm: Handle,
        status: Pointer<Status>,
    ) {
        exchange((buffer, count, datatype, to, out_tag), (buffer, count, datatype, from, tag), true, comm)?.wait().report(status)
    }

    fn MPI_Isendrecv_replace + c(
        buffer: Address, count: Count, datatype: Handle, to: i32, out_tag: i32, from: i32, tag: i32, comm: Handle,
        request: Pointer<Handle>,
    ) {
        exchange((buffer, count, datatype, to, out_tag), (buffer, count, datatype, from, tag), true, comm)?.publish(request)
    }
}
