//! Slurm's `topology.conf`: for each switch, the hosts and switches below it.

use std::collections::BTreeSet;

use collsim_input::read_text;
use collsim_sim_core::{InputError, Lookup, excerpt};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::text::{lines, tighten};
use crate::{
    Device,
    graph::Draft,
    host_list::{self, MAX_NAMED_HOSTS},
    source::Source,
    spec::SlurmSpec,
    words::natural_order,
};

impl SlurmSpec {
    pub(crate) fn read(&self) -> Result<Source, InputError> {
        if !(0.1..=1e6).contains(&self.oversubscription) {
            return Err(InputError::new(format!("`oversubscription` is {}", self.oversubscription))
                .at("topology")
                .fix("give the hosts for each uplink of a leaf: 1 for a non-blocking fabric, 2 for 2:1"));
        }
        read(&read_text(&self.file)?, &self.file.display().to_string(), Some(self.oversubscription))
    }
}

#[derive(Default)]
struct Entry {
    line: usize,
    name: String,
    hosts: Vec<String>,
    switches: Vec<String>,
    has_link_speed: bool,
}

pub(super) fn starts_entry(line: &str) -> bool {
    let key = line.split_once('=').map_or("", |(key, _)| key.trim());
    key.eq_ignore_ascii_case("SwitchName") || key.eq_ignore_ascii_case("BlockName")
}

pub(super) fn read(text: &str, origin: &str, oversubscription: Option<f64>) -> Result<Source, InputError> {
    let entries = entries(text, origin)?;
    let mut draft = one_cable_a_pair(&entries, origin)?;
    let cables = match oversubscription {
        Some(ratio) => {
            add_parallel_cables(&mut draft, ratio).map_err(|error| error.at(origin))?;
            format!("leaves get uplinks for {ratio}:1, and the switches above as many cables up as down")
        }
        None => format!(
            "each pair that it lists is one cable, which may be far too few; to size the uplinks, write {}",
            crate::TopologySpec::Slurm(SlurmSpec { file: origin.into(), oversubscription: 2.0 })
        ),
    };
    draft.assumptions.push(format!("topology.conf has no cable counts: {cables}"));
    if entries.iter().any(|entry| entry.has_link_speed) {
        draft.assumptions.push("LinkSpeed has no unit and is not used, as in Slurm".into());
    }
    Ok(Source::Graph { draft, title: format!("{origin} (Slurm topology.conf)") })
}

/// Shares the uplinks that a switch needs evenly among the switches that list it, rounding up.
fn add_parallel_cables(draft: &mut Draft, oversubscription: f64) -> Result<(), InputError> {
    let mut needed = vec![0.0; draft.switches.len()];
    let mut parents = DiGraph::<(), ()>::new();
    for _ in &draft.switches {
        parents.add_node(());
    }
    for cable in &draft.cables {
        match cable.ends.each_ref().map(|end| end.device.switch_number()) {
            [Some(child), Some(parent)] => parents.extend_with_edges([(child, parent)]),
            [_, leaf] => needed[leaf.expect("hosts hang on switches") as usize] += 1.0 / oversubscription,
        }
    }
    // Children come before their parents.
    for child in kosaraju_scc(&parents).into_iter().rev().flatten() {
        let share = needed[child.index()] / parents.neighbors(child).count() as f64;
        let cables = (share - 1e-6).ceil().max(1.0);
        for parent in parents.neighbors(child) {
            needed[parent.index()] += cables;
            let [below, above] = [child, parent].map(|switch| Device::switch(switch.index() as u32));
            (1..cables as u32).try_for_each(|_| draft.connect(below, above, None))?;
        }
    }
    Ok(())
}

/// Each cable runs from what is listed to the switch that lists it.
fn one_cable_a_pair(entries: &[Entry], origin: &str) -> Result<Draft, InputError> {
    let mut draft = Draft::default();
    let mut host_names: Vec<&String> = entries.iter().flat_map(|entry| &entry.hosts).collect();
    host_names.sort_by(|a, b| natural_order(a, b));
    host_names.dedup();
    let (mut hosts, mut switches) = (Lookup::default(), Lookup::default());
    for name in host_names {
        hosts.insert(name, draft.add_host(name.clone()));
    }
    for entry in entries {
        let switch = draft.add_named_switch(&entry.name).map_err(|error| error.at(origin))?;
        if let Some((_, line)) = switches.insert(&entry.name, (switch, entry.line)) {
            let cause = format!("the switch `{}` was already defined on line {line}", entry.name);
            return Err(InputError::new(cause).fix("give each switch one line").at_line(origin, entry.line));
        }
    }
    let mut joined = BTreeSet::new();
    for (number, entry) in (0..).zip(entries) {
        let switch = Device::switch(number);
        let mut below: Vec<_> = entry.hosts.iter().filter_map(|name| hosts.get(&name).copied()).collect();
        for name in &entry.switches {
            let error = match switches.get(&name) {
                Some(&(child, _)) if child != switch => {
                    below.push(child);
                    continue;
                }
                Some(_) => InputError::new(format!("the switch `{name}` lists itself")),
                None => InputError::new(format!("the switch `{name}` is listed here and defined nowhere"))
                    .fix(format!("add a line `SwitchName={name} Nodes=...`; the file may be cut short")),
            };
            return Err(error.at_line(origin, entry.line));
        }
        for child in below.into_iter().filter(|&child| joined.insert((child.min(switch), child.max(switch))))
        {
            draft.connect(child, switch, None).map_err(|error| error.at(origin))?;
        }
    }
    Ok(draft)
}

fn entries(text: &str, origin: &str) -> Result<Vec<Entry>, InputError> {
    let (mut entries, mut names, mut pending) = (Vec::new(), 0, None::<(usize, String)>);
    for (number, line) in lines(text) {
        let line = line.split('#').next().unwrap_or_default().trim();
        let (start, mut joined) = pending.take().unwrap_or((number, String::new()));
        joined += line.trim_end_matches('\\');
        if line.ends_with('\\') {
            pending = Some((start, joined));
        } else if !joined.trim().is_empty() {
            let entry = entry(&joined, start).map_err(|error| error.at_line(origin, start))?;
            names += entry.hosts.len() + entry.switches.len();
            if names > 2 * MAX_NAMED_HOSTS {
                let cause = format!("the file lists over {} names, which is the limit", 2 * MAX_NAMED_HOSTS);
                return Err(InputError::new(cause).at_line(origin, start));
            }
            entries.push(entry);
        }
    }
    match pending {
        Some((line, _)) => {
            Err(InputError::new("the file ends inside this continued line").at_line(origin, line))
        }
        None => Ok(entries),
    }
}

fn entry(text: &str, line: usize) -> Result<Entry, InputError> {
    let text = tighten(&tighten(&text.replace('"', ""), '='), ',');
    let mut entry = Entry { line, ..Entry::default() };
    let (mut keys, mut hosts) = (BTreeSet::new(), "");
    for word in text.split_whitespace() {
        let (key, value) = word.split_once('=').ok_or_else(|| {
            InputError::new(format!("`{}` is not of the form Key=value", excerpt(word)))
                .fix("write lines such as `SwitchName=s0 Nodes=n[1-18]`")
        })?;
        if !keys.insert(key.to_lowercase()) {
            return Err(
                InputError::new(format!("`{key}` is given twice")).fix("give each switch its own line")
            );
        }
        match key.to_lowercase().as_str() {
            "switchname" => entry.name = value.to_owned(),
            "nodes" => hosts = value,
            "switches" => entry.switches = host_list::expand(value)?,
            "linkspeed" => entry.has_link_speed = true,
            // `scontrol show topology` adds this.
            "level" => {}
            "blockname" | "blocksizes" => {
                return Err(InputError::new("this is a block topology, which describes no switches")
                    .fix("give a topology.conf with SwitchName lines, or a generated topology"));
            }
            _ => {
                return Err(InputError::unknown(
                    "key",
                    key,
                    ["SwitchName", "Nodes", "Switches", "LinkSpeed"],
                ));
            }
        }
    }
    if entry.name.is_empty() || !(keys.contains("nodes") || keys.contains("switches")) {
        return Err(InputError::new("a line needs SwitchName, and Nodes or Switches")
            .fix("write lines such as `SwitchName=s0 Nodes=n[1-18]`"));
    }
    // Above the leaves, `scontrol` lists every host further down.
    if !keys.contains("level") || entry.switches.is_empty() {
        entry.hosts = host_list::expand(hosts)?;
    }
    Ok(entry)
}
