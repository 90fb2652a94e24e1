//! Makes and frees windows of each flavour.

use std::{cell::Cell, rc::Rc};

use collsim_protocol::WindowCall;

use super::{
    memory::Memory,
    window::{Flavour, Segment, Window},
};
use crate::{
    collectives,
    communicators::{Communicator, PROC_NULL},
    datatypes::{BYTE, Region},
    declarations, environment,
    error::Result,
    handlers::Subject,
    handles::{self, Handle, Object},
    infos,
    loans::Loan,
    pointers::{Address, Aint, Count, Counts, Pointer},
    process::{channel, shared_memory::SharedFile},
};

/// `MPI_WIN_UNIFIED`.
const MODEL: isize = 2;

/// The arguments that all flavours share, checked.
fn check(
    size: Aint,
    unit: Count,
    info: Handle,
    comm: Handle,
    place: Pointer<Handle>,
) -> Result<Rc<Communicator>> {
    let comm = Communicator::get_intra(comm)?;
    infos::check(info)?;
    place.check()?;
    ensure!(size >= 0, SIZE, "the size is {size}");
    ensure!((1..=i32::MAX.into()).contains(&unit), DISP, "the unit of displacement is {unit}");
    Ok(comm)
}

fn create(
    comm: &Communicator,
    flavour: Flavour,
    own: Segment,
    segments: Vec<Segment>,
    info: Handle,
    place: Pointer<Handle>,
) -> Result {
    let (handle, size) =
        (handles::fresh(Window::NULL), (flavour != Flavour::Dynamic).then_some(own.size as usize));
    let memory = Rc::new(Memory::new(own.base, size, flavour != Flavour::Shared));
    let (attributes, loans, request_loans) = Default::default();
    let window = Window {
        number: handle as u32,
        subject: Subject::new(handle, None),
        group: comm.group.clone(),
        flavour,
        memory: memory.clone(),
        segments,
        numbers: [own.base.0 as isize, own.size, own.unit as isize, flavour as isize, MODEL].map(Cell::new),
        attributes,
        hints: infos::check(info)?,
        loans,
        request_loans,
    };
    let serve =
        move |offset, access: &_| memory.serve(offset, access).unwrap_or_else(|error| error.end_job());
    channel::set_window(window.number, Some(Rc::new(serve)));
    window.ask(WindowCall::Create {
        comm: comm.number,
        size: size.map(|size| size as u64),
        unit: own.unit as u32,
    })?;
    place.set(handles::hand_out(handle, window))
}

/// The first rank makes a file for all segments in a row, which each rank maps.
fn share(comm: &Rc<Communicator>, size: Aint, unit: Count) -> Result<Vec<Segment>> {
    let failed = |error| error!(RMA_SHARED, "the memory cannot be shared: {error}");
    let file = (comm.rank == 0).then(SharedFile::create).transpose().map_err(failed)?;
    let [process, descriptor] = file.as_ref().map_or([0; 2], SharedFile::name);
    let own =
        [size as i32, (size >> 32) as i32, unit as i32, Communicator::node() as i32, process, descriptor];
    let all = collectives::gather_integers(comm, own)?;
    ensure!(
        all.iter().all(|other| other[3] == own[3]),
        RMA_SHARED,
        "the ranks of a shared window must be on one node"
    );
    let sizes = all.iter().map(|other| (other[1] as isize) << 32 | other[0] as u32 as isize);
    let mut next = SharedFile::map([all[0][4], all[0][5]], sizes.clone().sum::<isize>() as usize)
        .map(Address)
        .map_err(failed)?;
    // The file must stay open until all have mapped it.
    collectives::gather_integers(comm, [0])?;
    let segment = |(size, other): (isize, &[i32; 6])| {
        let base = next;
        next = next.plus(size as i64);
        Segment { base, size, unit: other[2].into() }
    };
    Ok(sizes.zip(&all).map(segment).collect())
}

mpi! {
    fn MPI_Win_create + c(base: Address, size: Aint, unit: Count, info: Handle, comm: Handle, window: Pointer<Handle>) {
        let comm = check(size, unit, info, comm, window)?;
        ensure!(size == 0 || base != Address::BOTTOM, ARG, "the base of a window of {size} B is a null pointer");
        declarations::tell_of(&Region::new(base, size as i64, BYTE)?, false, channel::site());
        create(&comm, Flavour::Created, Segment { base, size, unit }, Vec::new(), info, window)
    }

    fn MPI_Win_allocate + c(size: Aint, unit: Count, info: Handle, comm: Handle, base: Pointer<Address>, window: Pointer<Handle>) {
        let comm = check(size, unit, info, comm, window)?;
        let own = Segment { base: environment::allocate(size)?, size, unit };
        base.set(own.base)?;
        create(&comm, Flavour::Allocated, own, Vec::new(), info, window)
    }

    fn MPI_Win_allocate_shared + c(
        size: Aint, unit: Count, info: Handle, comm: Handle, base: Pointer<Address>, window: Pointer<Handle>,
    ) {
        let comm = check(size, unit, info, comm, window)?;
        let segments = share(&comm, size, unit)?;
        let own = segments[comm.rank as usize];
        base.set(own.base)?;
        create(&comm, Flavour::Shared, own, segments, info, window)
    }

    fn MPI_Win_create_dynamic(info: Handle, comm: Handle, window: Pointer<Handle>) {
        let own = Segment { base: Address::BOTTOM, size: 0, unit: 1 };
        create(&*check(0, 1, info, comm, window)?, Flavour::Dynamic, own, Vec::new(), info, window)
    }

    fn MPI_Win_attach(window: Handle, base: Address, size: Aint) {
        let window = Window::get(window)?;
        let attached = window.memory.attached.as_ref().ok_or_else(|| error!(RMA_FLAVOR, "the window is not dynamic"))?;
        ensure!(size >= 0, SIZE, "the size is {size}");
        attached.borrow_mut().insert(base, size as usize);
        Ok(())
    }

    fn MPI_Win_detach(window: Handle, base: Address) {
        let window = Window::get(window)?;
        let attached = window.memory.attached.as_ref().ok_or_else(|| error!(RMA_FLAVOR, "the window is not dynamic"))?;
        attached.borrow_mut().remove(&base);
        Ok(())
    }

    fn MPI_Win_shared_query + c(window: Handle, rank: i32, size: Pointer<Aint>, unit: Counts, base: Pointer<Address>) {
        let window = Window::get(window)?;
        ensure!(window.flavour == Flavour::Shared, RMA_FLAVOR, "the window is not shared");
        let first_filled = window.segments.iter().position(|segment| segment.size > 0).unwrap_or(0);
        let segment = window.segments[if rank == PROC_NULL { first_filled } else { window.group.peer(rank)?.unwrap_or(0) as usize }];
        size.set(segment.size)?;
        unit.set(segment.unit)?;
        base.set(segment.base)
    }

    fn MPI_Win_free(place: Pointer<Handle>) {
        let window = Window::get(place.get()?)?;
        window.attributes.clear(place.get()?)?;
        window.complete(None, WindowCall::Free)?;
        channel::set_window(window.number, None);
        window.memory.loan.take().into_iter().for_each(Loan::end);
        if window.flavour == Flavour::Allocated {
            environment::deallocate(window.memory.base);
        } else if let Some(first) = window.segments.first() {
            // SAFETY: This is the mapping of `share`, which the program may no longer use.
            unsafe { SharedFile::unmap(first.base.0, window.segments.iter().map(|segment| segment.size as usize).sum()) };
        }
        handles::free::<Window>(place)
    }
}
