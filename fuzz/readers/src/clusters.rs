//! Feeds fuzzer input to the readers of the files that describe a cluster.

use collsim_topologies::{Cluster, HostId, Needs, Placement, Topology, TopologySpec};

use crate::files::Files;

/// Larger fabrics are only read.
pub(crate) const MOST_LINKS: u32 = 2000;

/// A topology in any format, then its forwarding tables unless that part is empty, then a hostfile.
pub fn cluster(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["topology", "routes", "hosts"]);
    let mut needs = Needs::default();
    needs.routes = files.present("routes").filter(|path| path.metadata().is_ok_and(|file| file.len() > 0));
    let spec = TopologySpec::File(files.path("topology"));
    let topology = match files.present("hosts").map(Placement::Hostfile) {
        Some(placement) => Cluster::build(&spec, &needs, &placement, 3, None).map(|cluster| cluster.topology),
        None => Topology::build(&spec, &needs),
    };
    let topology = topology.ok().filter(|topology| topology.link_count() <= MOST_LINKS)?;
    let (first, last) = (HostId(0), HostId(topology.hosts() - 1));
    for (from, to) in [(first, last), (last, first)] {
        let mut path = Vec::new();
        if topology.route(from, to, &mut path).is_ok() && from != to {
            assert_eq!(topology.switch_hops(from, to) as usize + 1, path.len());
            assert!(
                path.windows(2).all(|pair| topology.link_ends(pair[0]).1 == topology.link_ends(pair[1]).0)
            );
        }
    }
    assert!(topology.summary().parts > 0);
    topology.to_dot().and(topology.to_ron_graph()).ok()
}
