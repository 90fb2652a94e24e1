//! The collectives among the neighbours in a topology.

use collsim_protocol::INNER_TAG;

use super::{direct::Direct, side::Side};
use crate::{
    communicators::{Communicator, PROC_NULL, Topology},
    error::Result,
    handles::Handle,
    messages::{Receive, Send},
    pointers::{Address, Count, Counts},
};

/// `sends` and `receives` make the sides for so many neighbours.
fn exchange(
    comm: Handle,
    sends: &dyn Fn(u32) -> Result<Side>,
    receives: &dyn Fn(u32) -> Result<Side>,
) -> Result<Direct> {
    let comm = Communicator::get(comm)?;
    let [sources, destinations] = comm.neighbours()?;
    comm.agree_on(String::new());
    let (sends, receives) = (sends(destinations.len() as u32)?, receives(sources.len() as u32)?);
    for (side, peers) in [(&sends, &destinations), (&receives, &sources)] {
        side.declare((0..).zip(peers).filter(|&(_, &peer)| peer != PROC_NULL).map(|(index, _)| index));
    }
    // In a ring of one or two, a rank's neighbours on both sides are the same, and only the direction tells them apart.
    let is_grid = matches!(comm.topology, Some(Topology::Cartesian { .. }));
    let tag = |direction: u32| INNER_TAG - if is_grid { direction as i32 } else { 0 };
    let receives = (0..)
        .zip(sources)
        .map(|(index, peer)| Receive::new(&comm, receives.block(index), peer, Some(tag(index ^ 1))));
    let sends =
        (0..).zip(destinations).map(|(index, peer)| Send::new(&comm, sends.block(index), peer, tag(index)));
    Ok(Direct { receives: receives.collect::<Result<_>>()?, sends: sends.collect::<Result<_>>()?, comm })
}

collectives! {
    fn MPI_Neighbor_allgather MPI_Ineighbor_allgather MPI_Neighbor_allgather_init + c(
        out: Address, out_count: Count, out_type: Handle, back: Address, count: Count, datatype: Handle, comm: Handle,
    ) {
        exchange(comm, &|_| Side::one(out, out_count, out_type), &|peers| Side::even(back, count, datatype, peers))
    }

    fn MPI_Neighbor_allgatherv MPI_Ineighbor_allgatherv MPI_Neighbor_allgatherv_init + c(
        out: Address, out_count: Count, out_type: Handle, back: Address, counts: Counts, places: Counts, datatype: Handle,
        comm: Handle,
    ) {
        exchange(comm, &|_| Side::one(out, out_count, out_type), &|peers| Side::varying(back, counts, places, datatype, peers))
    }

    fn MPI_Neighbor_alltoall MPI_Ineighbor_alltoall MPI_Neighbor_alltoall_init + c(
        out: Address, out_count: Count, out_type: Handle, back: Address, count: Count, datatype: Handle, comm: Handle,
    ) {
        exchange(comm, &|peers| Side::even(out, out_count, out_type, peers), &|peers| Side::even(back, count, datatype, peers))
    }

    fn MPI_Neighbor_alltoallv MPI_Ineighbor_alltoallv MPI_Neighbor_alltoallv_init + c(
        out: Address, out_counts: Counts, out_places: Counts, out_type: Handle,
        back: Address, counts: Counts, places: Counts, datatype: Handle, comm: Handle,
    ) {
        let sends = |peers| Side::varying(out, out_counts, out_places, out_type, peers);
        exchange(comm, &sends, &|peers| Side::varying(back, counts, places, datatype, peers))
    }

    fn MPI_Neighbor_alltoallw MPI_Ineighbor_alltoallw MPI_Neighbor_alltoallw_init + c(
        out: Address, out_counts: Counts, out_places: Pointer<i64>, out_types: Pointer<Handle>,
        back: Address, counts: Counts, places: Pointer<i64>, datatypes: Pointer<Handle>, comm: Handle,
    ) {
        let sends = |peers| Side::typed(out, out_counts, Counts::Wide(out_places), out_types, peers);
        exchange(comm, &sends, &|peers| Side::typed(back, counts, Counts::Wide(places), datatypes, peers))
    }
}
