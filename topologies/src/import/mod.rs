//! Reads the files that describe real clusters, and tells their formats apart by content.

mod forwarding;
mod hostfile;
mod hwloc;
mod infiniband;
mod link_info;
mod listing;
mod omni_path;
mod ron_graph;
mod simgrid;
mod slurm;
mod slurm_yaml;
mod text;
mod xml;

use collsim_input::from_ron;
use collsim_sim_core::{InputError, excerpt};
pub(crate) use forwarding::{NO_ENTRY, TableDump};
pub(crate) use hostfile::{Form, Hostfile};
pub use hwloc::NodeLayout;
pub use ron_graph::GraphSpec;
pub(crate) use slurm::included_files;
use text::{NO_BREAK_SPACE, lines, without_prompts};

use crate::{TopologySpec, source::Source};

/// The fabric that `text` describes. `origin` names the file in errors.
pub(crate) fn read(text: &str, origin: &str) -> Result<Source, InputError> {
    let text = &text.replace(NO_BREAK_SPACE, " ");
    let content =
        || lines(text).map(|(_, line)| line).filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    let graph = |format: &str, draft| Source::Graph { draft, title: format!("{origin} ({format})") };
    let Some(first) = content().next() else {
        return Err(InputError::new("the file is empty, or holds only comments").at(origin));
    };
    if content().any(infiniband::starts_record) {
        Ok(graph("ibnetdiscover", infiniband::read_records(text, origin)?))
    } else if content().any(infiniband::is_port_line) {
        Ok(graph("ibnetdiscover -p", infiniband::read_ports(text, origin)?))
    } else if content().any(link_info::is_port_line) {
        Ok(graph("iblinkinfo", link_info::read(text, origin)?))
    } else if content().any(omni_path::is_links_line) {
        Ok(graph("opareport -o links", omni_path::read_links(text, origin)?))
    } else if content().any(slurm::starts_entry) || slurm::is_yaml(text) {
        slurm::read(text, origin, None)
    } else if content().any(|line| line.starts_with('<')) {
        let root = xml::parse(text, origin)?;
        match root.name.as_str() {
            "platform" => simgrid::read(&root, origin),
            "Report" | "Topology" => {
                Ok(graph("opareport -o topology", omni_path::read_topology(&root, origin)?))
            }
            "topology" => Err(InputError::new("this is hwloc's XML, which describes one node")
                .at(origin)
                .fix("give it with --node")),
            other => Err(unrecognised(&format!("XML that starts with <{other}>")).at_line(origin, root.line)),
        }
    } else if content().any(forwarding::starts_table) {
        Err(InputError::new("these are forwarding tables, not a topology")
            .at(origin)
            .fix("give the ibnetdiscover output as the topology, and this file with --routes"))
    } else if first.split_once('(').is_some_and(|(name, _)| name.trim().chars().all(char::is_alphabetic)) {
        read_ron(text, first, origin)
    } else if hostfile::is_entry(first) {
        Hostfile::parse(text, origin).map(|file| Source::Hostfile { file, origin: origin.to_owned() })
    } else {
        let line = lines(text).find(|&(_, line)| line == first).map_or(1, |(number, _)| number);
        Err(unrecognised(&format!("`{}`", excerpt(first))).at_line(origin, line))
    }
}

fn read_ron(text: &str, first_line: &str, origin: &str) -> Result<Source, InputError> {
    let text = without_prompts(text);
    let spec = if first_line.starts_with('(') {
        TopologySpec::Graph(from_ron(&text, origin)?)
    } else {
        from_ron(&text, origin)?
    };
    match spec {
        TopologySpec::File(_) | TopologySpec::Slurm(_) => {
            Err(InputError::new("a topology file cannot name another file").at(origin))
        }
        TopologySpec::Graph(graph) => {
            let draft = graph.draft().map_err(|error| error.at(origin))?;
            Ok(Source::Graph { draft, title: format!("{origin} (RON graph)") })
        }
        generated => Ok(Source::Generated(generated)),
    }
}

fn unrecognised(what: &str) -> InputError {
    InputError::new(format!("{what} is in no known format of topology")).fix(
        "give the output of ibnetdiscover, iblinkinfo or opareport, Slurm's topology.conf or .yaml, a SimGrid platform, a hostfile or a RON graph",
    )
}
