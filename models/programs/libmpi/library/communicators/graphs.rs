//! Graph topologies, whole and distributed. Ranks are never reordered.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Communicator, Topology, cartesian::Grid};
use crate::{UNDEFINED, collectives, error::Result, handles::Handle, infos, pointers::Pointer, variables};

impl Communicator {
    /// The ranks that a neighbourhood collective receives from, and those that it sends to.
    pub fn neighbours(&self) -> Result<[Vec<i32>; 2]> {
        let both = match &self.topology {
            None => return Err(error!(TOPOLOGY, "the communicator has no topology")),
            Some(Topology::Cartesian { .. }) => Grid::of(self)?.neighbours(self.rank as i32),
            Some(Topology::Graph { .. }) => self.edges_of(self.rank as i32)?.into(),
            Some(Topology::Distributed { sources, destinations, .. }) => {
                return Ok([sources, destinations].map(|edges| edges.iter().map(|edge| edge[0]).collect()));
            }
        };
        Ok([both.clone(), both])
    }

    fn graph(&self) -> Result<(&[i32], &[i32])> {
        match &self.topology {
            Some(Topology::Graph { ends, edges }) => Ok((ends, edges)),
            _ => Err(error!(TOPOLOGY, "the communicator has no graph topology")),
        }
    }

    fn edges_of(&self, rank: i32) -> Result<&[i32]> {
        let (ends, edges) = self.graph()?;
        let end = *ends.get(rank as usize).ok_or_else(|| error!(RANK, "the graph has no rank {rank}"))?;
        Ok(&edges[if rank == 0 { 0 } else { ends[rank as usize - 1] as usize }..end as usize])
    }

    /// Its sources and its destinations, and whether they have weights.
    fn distributed(&self) -> Result<([&[[i32; 2]]; 2], bool)> {
        match &self.topology {
            Some(Topology::Distributed { sources, destinations, is_weighted }) => {
                Ok(([sources, destinations], *is_weighted))
            }
            _ => Err(error!(TOPOLOGY, "the communicator has no distributed graph topology")),
        }
    }

    fn read_ranks(&self, count: i32, ranks: Pointer<i32>) -> Result<Vec<i32>> {
        ensure!(count >= 0, ARG, "the number of ranks is {count}");
        let ranks = ranks.read(count as usize)?;
        ranks.iter().try_for_each(|&rank| self.position_of(rank).map(drop))?;
        Ok(ranks)
    }

    /// Ranks with their weights.
    fn read_edges(&self, count: i32, ranks: Pointer<i32>, weights: Pointer<i32>) -> Result<Vec<[i32; 2]>> {
        let ranks = self.read_ranks(count, ranks)?;
        let weights = if has_weights(weights) { weights.read(ranks.len())? } else { vec![1; ranks.len()] };
        Ok(ranks.into_iter().zip(weights).map(Into::into).collect())
    }
}

fn has_weights(weights: Pointer<i32>) -> bool {
    !variables::is_unweighted(weights.address())
}

fn write_some(place: Pointer<i32>, room: i32, values: impl IntoIterator<Item = i32>) -> Result {
    ensure!(room >= 0, ARG, "the length of an array is {room}");
    place.write(values.into_iter().take(room as usize))
}

fn is_in_graph(comm: &Communicator, count: i32) -> Result<bool> {
    ensure!(
        (0..=comm.size() as i32).contains(&count),
        ARG,
        "a graph of {count} does not fit a communicator of {}",
        comm.size()
    );
    Ok((comm.rank as i32) < count)
}

mpi! {
    fn MPI_Graph_create(comm: Handle, count: i32, ends: Pointer<i32>, edges: Pointer<i32>, _reorder: i32, new: Pointer<Handle>) {
        let comm = Communicator::get_intra(comm)?;
        let (is_inside, ends) = (is_in_graph(&comm, count)?, ends.read(count as usize)?);
        ensure!([0].iter().chain(&ends).is_sorted(), ARG, "the index of the graph falls");
        let edges = edges.read(ends.last().map_or(0, |&end| end as usize))?;
        ensure!(edges.iter().all(|edge| (0..count).contains(edge)), ARG, "an edge leads out of the graph");
        let checksum = BuildHasherDefault::<DefaultHasher>::default().hash_one((&ends, &edges)) as u32;
        let shared = format!("a graph of {count} ranks and {} edges (checksum {checksum:08x})", edges.len());
        comm.arrange(is_inside.then_some(0), Topology::Graph { ends, edges }, shared, new)
    }

    fn MPI_Graph_map(comm: Handle, count: i32, _ends: usize, _edges: usize, rank: Pointer<i32>) {
        let comm = Communicator::get_intra(comm)?;
        rank.set(if is_in_graph(&comm, count)? { comm.rank as i32 } else { UNDEFINED })
    }

    fn MPI_Graphdims_get(comm: Handle, nodes: Pointer<i32>, edges: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        nodes.set(comm.graph()?.0.len() as i32)?;
        edges.set(comm.graph()?.1.len() as i32)
    }

    fn MPI_Graph_get(comm: Handle, most_nodes: i32, most_edges: i32, ends: Pointer<i32>, edges: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        write_some(ends, most_nodes, comm.graph()?.0.iter().copied())?;
        write_some(edges, most_edges, comm.graph()?.1.iter().copied())
    }

    fn MPI_Graph_neighbors_count(comm: Handle, rank: i32, count: Pointer<i32>) {
        count.set(Communicator::get(comm)?.edges_of(rank)?.len() as i32)
    }

    fn MPI_Graph_neighbors(comm: Handle, rank: i32, room: i32, neighbours: Pointer<i32>) {
        write_some(neighbours, room, Communicator::get(comm)?.edges_of(rank)?.iter().copied())
    }

    fn MPI_Dist_graph_create_adjacent(
        comm: Handle, ins: i32, sources: Pointer<i32>, in_weights: Pointer<i32>,
        outs: i32, destinations: Pointer<i32>, out_weights: Pointer<i32>, info: Handle, _reorder: i32, new: Pointer<Handle>,
    ) {
        let comm = Communicator::get_intra(comm)?;
        infos::check(info)?;
        let (sources, destinations) = (comm.read_edges(ins, sources, in_weights)?, comm.read_edges(outs, destinations, out_weights)?);
        comm.arrange(Some(0), Topology::Distributed { sources, destinations, is_weighted: has_weights(in_weights) }, String::new(), new)
    }

    /// Any rank may give any edge, so each is sent to both its ends.
    fn MPI_Dist_graph_create(
        comm: Handle, count: i32, origins: Pointer<i32>, degrees: Pointer<i32>, targets: Pointer<i32>, weights: Pointer<i32>,
        info: Handle, _reorder: i32, new: Pointer<Handle>,
    ) {
        let comm = Communicator::get_intra(comm)?;
        infos::check(info)?;
        let origins = comm.read_ranks(count, origins)?;
        let degrees = degrees.read(origins.len())?;
        ensure!(degrees.iter().all(|&degree| degree >= 0), ARG, "a degree is negative");
        let edges = comm.read_edges(degrees.iter().sum(), targets, weights)?;
        let mut letters = vec![Vec::new(); comm.size() as usize];
        let origins = origins.into_iter().zip(degrees).flat_map(|(origin, degree)| std::iter::repeat_n(origin, degree as usize));
        for (origin, [target, weight]) in origins.zip(edges) {
            ensure!(origin >= 0 && target >= 0, RANK, "an edge has MPI_PROC_NULL at one end");
            letters[target as usize].extend([0, origin, weight]);
            letters[origin as usize].extend([1, target, weight]);
        }
        let mut ends = [Vec::new(), Vec::new()];
        for &[side, rank, weight] in collectives::deal_integers(&comm, &letters)?.as_chunks().0 {
            ends[usize::from(side != 0)].push([rank, weight]);
        }
        let [sources, destinations] = ends;
        comm.arrange(Some(0), Topology::Distributed { sources, destinations, is_weighted: has_weights(weights) }, String::new(), new)
    }

    fn MPI_Dist_graph_neighbors_count(comm: Handle, ins: Pointer<i32>, outs: Pointer<i32>, weighted: Pointer<i32>) {
        let comm = Communicator::get(comm)?;
        let ([sources, destinations], is_weighted) = comm.distributed()?;
        ins.set(sources.len() as i32)?;
        outs.set(destinations.len() as i32)?;
        weighted.set(is_weighted)
    }

    fn MPI_Dist_graph_neighbors(
        comm: Handle, ins: i32, sources: Pointer<i32>, in_weights: Pointer<i32>,
        outs: i32, destinations: Pointer<i32>, out_weights: Pointer<i32>,
    ) {
        let comm = Communicator::get(comm)?;
        let (sides, is_weighted) = comm.distributed()?;
        for (edges, (room, ranks, weights)) in sides.into_iter().zip([(ins, sources, in_weights), (outs, destinations, out_weights)]) {
            write_some(ranks, room, edges.iter().map(|edge| edge[0]))?;
            if is_weighted && has_weights(weights) {
                write_some(weights, room, edges.iter().map(|edge| edge[1]))?;
            }
        }
        Ok(())
    }
}
