//! Puts the ranks of a node on its cores, and tells under which cache, NUMA domain and socket each then sits.

use collsim_spec::{
    Library,
    fabric::{Distance, NodeSpec},
};
use collsim_topologies::{Cluster, MapBy};

/// A core's place in the tree of its node. Each part is numbered over the whole node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Seat {
    pub cache: u16,
    /// What of its cache lies in its domain, which is all unless the cache spans several.
    pub slice: u16,
    pub domain: u16,
    pub socket: u8,
}

impl Seat {
    #[inline(always)]
    pub(super) fn distance(self, other: Self) -> Distance {
        if self.cache == other.cache {
            Distance::SameCache
        } else if self.socket == other.socket {
            Distance::AcrossCaches
        } else {
            Distance::AcrossSockets
        }
    }
}

/// How a launcher gives the cores of a node to its ranks.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    /// The parts that get a rank each in turn.
    level: MapBy,
    /// Whether the ranks are then numbered part by part.
    keeps_neighbours: bool,
}

impl Binding {
    pub(super) fn of(library: Library, cluster: &Cluster) -> Self {
        let fills = library.profile().open_mpi.is_some_and(|release| release.ranks_by_fill);
        let level = if fills && cluster.map_by == MapBy::Node { MapBy::Core } else { cluster.map_by };
        Self { level, keeps_neighbours: fills && cluster.ranks.is_block() }
    }
}

/// The cores of a node in their order. Numbers wrap on a node of over 65,536 caches, which only merges some.
pub(super) fn cores(node: &NodeSpec) -> Vec<Seat> {
    let part = |core: u32, parts: u32| (u64::from(core) * u64::from(parts) / u64::from(node.cores)) as u32;
    let (mut last, mut in_cache) = (Seat::default(), 0);
    let seat = |core| {
        let (socket, domain) = (part(core, node.sockets) as u8, part(core, node.domains()) as u16);
        let is_new_cache = socket != last.socket || Some(in_cache) == node.cores_per_l3;
        in_cache = if is_new_cache { 1 } else { in_cache + 1 };
        let cache = last.cache.wrapping_add(is_new_cache.into());
        let slice = last.slice.wrapping_add((is_new_cache || domain != last.domain).into());
        last = Seat { cache, slice, domain, socket };
        last
    };
    (0..node.cores).map(seat).collect()
}

/// The seat of each of a node's `ranks`. Those beyond its `cores` start again, on further hardware threads.
pub(super) fn seats(cores: &[Seat], binding: Binding, ranks: u32) -> Vec<Seat> {
    let group = |seat: &Seat| match binding.level {
        MapBy::L3Cache => seat.cache,
        MapBy::Numa | MapBy::Node => seat.domain,
        MapBy::Socket => seat.socket.into(),
        _ => 0,
    };
    let groups = cores.chunk_by(|one, next| group(one) == group(next));
    let mut turns: Vec<_> = groups.flat_map(|group| group.iter().enumerate()).collect();
    turns.sort_by_key(|&(turn, _)| turn);
    let mut seats: Vec<_> = turns.into_iter().map(|(_, &seat)| seat).cycle().take(ranks as usize).collect();
    if binding.keeps_neighbours {
        seats.sort_by_key(group);
    }
    seats
}

/// The adapter of each rank. The `adapters` are spread evenly over the `domains`, and the ranks of a domain take its
/// own in turn, or the one that it shares with its neighbours.
pub(super) fn adapters(seats: &[Seat], domains: u32, adapters: u32) -> Vec<u8> {
    let mut turns = vec![0; domains as usize];
    let adapter = |seat: &Seat| {
        let [first, next] = [0, 1].map(|step| (u32::from(seat.domain) + step) * adapters / domains);
        let turn = &mut turns[usize::from(seat.domain)];
        *turn += 1;
        (first + (*turn - 1) % (next - first).max(1)) as u8
    };
    seats.iter().map(adapter).collect()
}

#[cfg(test)]
mod tests {
    use collsim_spec::Fabric;

    use super::*;

    #[test]
    fn ranks_are_dealt_to_the_level_that_is_asked_for() {
        let mut node = Fabric::default().node;
        (node.cores, node.numa_domains, node.cores_per_l3) = (16, Some(4), Some(2));
        let caches = |level, keeps_neighbours| {
            let seats = seats(&cores(&node), Binding { level, keeps_neighbours }, 6);
            Vec::from_iter(seats.iter().map(|seat| seat.cache))
        };
        // As the launchers of Open MPI 4.1.4 and 5.0.11 show it for such a node.
        assert_eq!(caches(MapBy::Core, false), [0, 0, 1, 1, 2, 2]);
        assert_eq!(caches(MapBy::L3Cache, false), [0, 1, 2, 3, 4, 5]);
        assert_eq!(caches(MapBy::Numa, false), [0, 2, 4, 6, 0, 2]);
        assert_eq!(caches(MapBy::Socket, false), [0, 4, 0, 4, 1, 5]);
        assert_eq!(caches(MapBy::Numa, true), [0, 0, 2, 2, 4, 6]);
        assert_eq!(caches(MapBy::Socket, true), [0, 0, 1, 4, 4, 5]);
    }

    #[test]
    fn a_rank_has_an_adapter_near_it() {
        let mut node = Fabric::default().node;
        (node.cores, node.numa_domains) = (8, Some(4));
        assert_eq!(adapters(&cores(&node), 4, 2), [0, 0, 0, 0, 1, 1, 1, 1]);
        assert_eq!(adapters(&cores(&node), 4, 8), [0, 1, 2, 3, 4, 5, 6, 7]);
    }

    #[test]
    fn a_cache_may_span_domains_and_never_sockets() {
        let mut node = Fabric::default().node;
        (node.cores, node.numa_domains, node.cores_per_l3) = (12, Some(4), Some(4));
        let parts: Vec<_> = cores(&node).iter().map(|seat| (seat.cache, seat.slice)).collect();
        assert_eq!(parts[2..8], [(0, 0), (0, 1), (1, 2), (1, 2), (2, 3), (2, 3)]);
    }
}
