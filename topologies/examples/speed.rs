//! Times the loading and routing of large fabrics:
//! `cargo run --release -p collsim-topologies --example speed`.

use std::{error::Error, fmt::Write, hint::black_box};

use collsim_topologies::{Device, HostId, LinkId, Needs, SwitchId, Topology, TopologySpec};

const CALLS: u32 = 200_000;

#[expect(clippy::disallowed_types, reason = "a benchmark reads the clock")]
fn seconds<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = std::time::Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

fn generated(spec: &str, hosts: u32) -> Result<Topology, Box<dyn Error>> {
    let mut needs = Needs::default();
    needs.hosts = hosts;
    Ok(Topology::build(&spec.parse()?, &needs)?)
}

/// What `ibnetdiscover` would print for a topology.
fn dump(topology: &Topology) -> Result<String, Box<dyn Error>> {
    let id = |device| match device {
        Device::Host(host) => format!("H-{:016x}", host.0),
        Device::Switch(switch) => format!("S-{:016x}", (1 << 32) + u64::from(switch.0)),
    };
    let outgoing = |device| {
        topology.links_of(device).into_iter().filter(move |&link| topology.link_ends(link).0 == device)
    };
    let port =
        |link: LinkId| outgoing(topology.link_ends(link).0).take_while(|&other| other != link).count() + 1;
    let switches = (0..topology.switches()).map(|switch| ("Switch", Device::Switch(SwitchId(switch))));
    let mut text = String::new();
    for (kind, device) in switches.chain((0..topology.hosts()).map(|host| ("Ca", Device::Host(HostId(host)))))
    {
        writeln!(text, "\n{kind} 36 \"{}\" # \"{}\"", id(device), topology.device_name(device))?;
        for link in outgoing(device) {
            let peer = topology.link_ends(link).1;
            let name = topology.device_name(peer);
            writeln!(
                text,
                "[{}] \"{}\"[{}] # \"{name}\" lid 0 4xEDR",
                port(link),
                id(peer),
                port(link.reverse())
            )?;
        }
    }
    Ok(text)
}

/// 500 leaves of 20 hosts, all under each of 20 spines.
fn slurm_conf() -> String {
    let leaves =
        (0..500).map(|leaf| format!("SwitchName=leaf{leaf} Nodes=n[{}-{}]\n", 20 * leaf, 20 * leaf + 19));
    leaves.chain((0..20).map(|spine| format!("SwitchName=spine{spine} Switches=leaf[0-499]\n"))).collect()
}

fn report(name: &str, topology: &Topology, load: f64) {
    let hosts = u64::from(topology.hosts());
    let host = |call: u32, step: u64| HostId((((u64::from(call) * step) % (1 << 32) * hosts) >> 32) as u32);
    let pairs: Vec<_> =
        (0..CALLS).map(|call| (host(call, 2_654_435_761), host(call, 1_779_033_703))).collect();
    let mut path = Vec::new();
    let mut route_all = || pairs.iter().all(|&(from, to)| topology.route(from, to, &mut path).is_ok());
    // The first pass also fills the min-hop tables.
    let ((_, cold), (arrived, warm)) = (seconds(&mut route_all), seconds(&mut route_all));
    let (total, hops) =
        seconds(|| pairs.iter().map(|&(from, to)| topology.switch_hops(from, to)).sum::<u32>());
    assert!(black_box(total) > 0 && arrived);
    let each = 1e9 / f64::from(CALLS);
    println!(
        "{name:14} {hosts:8} hosts {:8} cables: load {:5.1} ms, first pass {:4.0} ms, route {:4.0} ns, switch_hops {:4.1} ns",
        topology.link_count() / 2,
        1e3 * load,
        1e3 * cold,
        each * warm,
        each * hops,
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    for (name, text) in
        [("ibnetdiscover", dump(&generated("FatTree", 1350)?)?), ("topology.conf", slurm_conf())]
    {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        let (topology, load) =
            seconds(|| Topology::build(&TopologySpec::File(file.path().into()), &Needs::default()));
        report(name, &topology?, load);
    }
    for spec in ["FatTree", "Dragonfly", "Torus"] {
        let (topology, load) = seconds(|| generated(spec, 1 << 20));
        report(spec, &topology?, load);
    }
    Ok(())
}
