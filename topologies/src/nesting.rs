//! How far apart two nodes are in a tree, without a division or a search. Every simulated message asks that.

use crate::{Cluster, MAX_HOSTS, topology::Shape};

/// Runs of consecutive nodes, all of one length.
#[derive(Clone, Copy, Debug)]
struct Runs {
    /// A node times this, over `unit`, is the number of its run.
    factor: u64,
    /// A power of two.
    unit: u64,
}

impl Runs {
    /// Exact for nodes below [`MAX_HOSTS`] (Granlund and Montgomery, 1994).
    fn of(length: u32) -> Self {
        let unit = u64::from(MAX_HOSTS) * u64::from(length).next_power_of_two();
        Self { factor: unit.div_ceil(length.into()), unit }
    }

    #[inline(always)]
    fn part(self, a: u32, b: u32) -> bool {
        self.factor.wrapping_mul(a.into()) ^ self.factor.wrapping_mul(b.into()) >= self.unit
    }
}

/// The leaves and the pods of a job that lies in order on a tree of up to three levels.
#[derive(Clone, Copy, Debug)]
pub struct Nesting([Runs; 2]);

impl Nesting {
    /// How many levels a route between two different nodes climbs above its first switch. It crosses one switch, and
    /// two more for each of those.
    #[inline(always)]
    pub fn levels_between(&self, a: u32, b: u32) -> usize {
        let [leaves, pods] = self.0;
        usize::from(leaves.part(a, b)) + usize::from(pods.part(a, b))
    }
}

impl Cluster {
    /// A quick way to what [`switch_hops`](crate::Topology::switch_hops) says of its nodes, if there is one.
    pub fn nesting(&self) -> Option<Nesting> {
        let Shape::Tree(tree) = &self.topology.shape else { return None };
        Some(Nesting(tree.leaf_and_pod().filter(|_| self.ranks.is_in_host_order())?.map(Runs::of)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{HostId, Needs, Placement};

    #[test]
    fn runs_part_where_the_quotients_do() {
        for length in [1, 2, 3, 18, 324, 4097, MAX_HOSTS - 1, MAX_HOSTS] {
            let last_start = (MAX_HOSTS - 1) / length * length;
            let edges = [0, length - 1, length, last_start.saturating_sub(1), last_start, MAX_HOSTS - 1];
            for (a, b) in
                edges.into_iter().flat_map(|a| edges.map(|b| (a, b))).filter(|(a, b)| *a.max(b) < MAX_HOSTS)
            {
                assert_eq!(Runs::of(length).part(a, b), a / length != b / length, "{a} and {b} by {length}");
            }
        }
    }

    #[test]
    fn levels_agree_with_the_hops_of_a_route() {
        let build = |spec: &str, placement, nodes| {
            Cluster::build(&spec.parse().unwrap(), &Needs::default(), placement, nodes, None).unwrap()
        };
        for (spec, nodes) in [("Star", 9), ("FatTree(radix: 6)", 17), ("FatTree(radix: 6)", 50)] {
            let cluster = build(spec, &Placement::Block, nodes);
            for (a, b) in (0..nodes).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let hops = cluster.topology.switch_hops(HostId(a), HostId(b));
                assert_eq!(1 + 2 * cluster.nesting().unwrap().levels_between(a, b), hops as usize);
            }
        }
        assert!(build("FatTree(radix: 6)", &Placement::Random, 50).nesting().is_none());
    }
}
