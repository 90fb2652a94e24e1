//! Slurm's `topology.conf` or `topology.yaml`: for each switch, the hosts and switches below it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use collsim_input::read_text;
use collsim_sim_core::{InputError, Lookup, excerpt};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::{
    slurm_yaml,
    text::{lines, split_words, tighten, without_prompts},
};
use crate::{
    Device,
    graph::Draft,
    host_list::{self, MAX_NAMED_HOSTS},
    source::Source,
    spec::SlurmSpec,
    words::natural_order,
};

/// The most `Include` lines that are followed. A file that includes itself reaches it.
const MOST_INCLUDED: usize = 256;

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
    /// The file, which may be an included one.
    origin: String,
    line: usize,
    name: String,
    hosts: Vec<String>,
    switches: Vec<String>,
    has_link_speed: bool,
}

pub(super) fn starts_entry(line: &str) -> bool {
    let key = line.split_once('=').map_or("", |(key, _)| key.trim());
    key.eq_ignore_ascii_case("SwitchName")
        || key.eq_ignore_ascii_case("BlockName")
        || included(line, "").is_some()
}

pub(super) fn is_yaml(text: &str) -> bool {
    lines(text).any(|(_, line)| slurm_yaml::starts_topology(line))
}

/// The file that an `Include` line of `origin` names. A full path is for the cluster, so a copy beside `origin` will do.
fn included(line: &str, origin: &str) -> Option<PathBuf> {
    let ([keyword, name], _) = split_words(line);
    (keyword.eq_ignore_ascii_case("Include") && !name.is_empty() && !name.contains('=')).then_some(())?;
    let (folder, name) = (Path::new(origin).parent().unwrap_or(Path::new("")), Path::new(name));
    let (stated, copy) = (folder.join(name), folder.join(name.file_name().unwrap_or_default()));
    Some(if !stated.exists() && copy.is_file() { copy } else { stated })
}

/// `file`, and all that it includes.
pub(crate) fn included_files(file: &Path) -> Vec<PathBuf> {
    let (mut files, mut next) = (vec![file.to_owned()], 0);
    while let Some(file) = files.get(next).filter(|_| next < MOST_INCLUDED).cloned() {
        // A pipe can be read only once.
        let text = file.is_file().then(|| read_text(&file).ok()).flatten().unwrap_or_default();
        files.extend(lines(&text).filter_map(|(_, line)| included(line, &file.display().to_string())));
        next += 1;
    }
    files
}

pub(super) fn read(text: &str, origin: &str, oversubscription: Option<f64>) -> Result<Source, InputError> {
    let mut found = Entries::default();
    let (name, remark) = if is_yaml(text) {
        ("topology.yaml", found.read_yaml(text, origin)?)
    } else {
        ("topology.conf", found.read_conf(text, origin).map(|()| None)?)
    };
    let entries = found.all;
    let mut draft = one_cable_a_pair(&entries, origin)?;
    draft.assumptions.extend(remark);
    let cables = match oversubscription {
        Some(ratio) => {
            let built = add_parallel_cables(&mut draft, ratio).map_err(|error| error.at(origin))?;
            let uplinks = match (built.unwrap_or(ratio) * 100.0).round() / 100.0 {
                built if built < ratio * 0.99 => format!(
                    "{built}:1 and not {ratio}:1, since cables are whole and each pair that it lists has at least one; the switches above have"
                ),
                _ => format!("{ratio}:1, and the switches above"),
            };
            format!("leaves get uplinks for {uplinks} as many cables up as down")
        }
        None => format!(
            "each pair that it lists is one cable, which may be far too few; to size the uplinks, write {}",
            crate::TopologySpec::Slurm(SlurmSpec { file: origin.into(), oversubscription: 2.0 })
        ),
    };
    draft.assumptions.push(format!("{name} has no cable counts: {cables}"));
    if entries.iter().any(|entry| entry.has_link_speed) {
        draft.assumptions.push("LinkSpeed has no unit and is not used, as in Slurm".into());
    }
    Ok(Source::Graph { draft, title: format!("{origin} (Slurm {name})") })
}

/// Spreads the uplinks that a switch needs over the switches that list it. Gives the highest ratio that a leaf then has.
fn add_parallel_cables(draft: &mut Draft, oversubscription: f64) -> Result<Option<f64>, InputError> {
    let (mut hosts, mut downlinks) = (vec![0_u32; draft.switches.len()], vec![0.0; draft.switches.len()]);
    let mut parents = DiGraph::<(), ()>::new();
    for _ in &draft.switches {
        parents.add_node(());
    }
    for cable in &draft.cables {
        match cable.ends.each_ref().map(|end| end.device.switch_number()) {
            [Some(child), Some(parent)] => parents.extend_with_edges([(child, parent)]),
            [_, leaf] => hosts[leaf.expect("hosts hang on switches") as usize] += 1,
        }
    }
    let mut highest = None;
    // Children come before their parents.
    for child in kosaraju_scc(&parents).into_iter().rev().flatten() {
        // All children favour the same parents, so that a way up has as many cables as the way down.
        let mut above: Vec<_> = parents.neighbors(child).collect();
        above.sort_unstable();
        let (own, listed) = (f64::from(hosts[child.index()]), above.len() as u32);
        let needed = own / oversubscription + downlinks[child.index()];
        let uplinks = ((needed - 1e-6).ceil() as u32).max(listed);
        for (place, parent) in (0..).zip(above) {
            let cables = uplinks / listed + u32::from(place < uplinks % listed);
            downlinks[parent.index()] += f64::from(cables);
            let [below, above] = [child, parent].map(|switch| Device::switch(switch.index() as u32));
            (1..cables).try_for_each(|_| draft.connect(below, above, None))?;
        }
        if own > 0.0 && listed > 0 {
            highest = Some(f64::max(highest.unwrap_or(0.0), own / f64::from(uplinks)));
        }
    }
    Ok(highest)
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
            return Err(InputError::new(cause)
                .fix("give each switch one line")
                .at_line(&entry.origin, entry.line));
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
            return Err(error.at_line(&entry.origin, entry.line));
        }
        for child in below.into_iter().filter(|&child| joined.insert((child.min(switch), child.max(switch))))
        {
            draft.connect(child, switch, None).map_err(|error| error.at(origin))?;
        }
    }
    Ok(draft)
}

/// The switches of a file and of those that it includes.
#[derive(Default)]
struct Entries {
    all: Vec<Entry>,
    names: usize,
    included: usize,
}

impl Entries {
    fn add(&mut self, entry: Result<Entry, InputError>, origin: &str, line: usize) -> Result<(), InputError> {
        let entry = entry.map_err(|error| error.at_line(origin, line))?;
        self.names += entry.hosts.len() + entry.switches.len();
        if self.names > 2 * MAX_NAMED_HOSTS {
            let cause = format!("the file lists over {} names, which is the limit", 2 * MAX_NAMED_HOSTS);
            return Err(InputError::new(cause).at_line(origin, line));
        }
        self.all.push(Entry { origin: origin.to_owned(), line, ..entry });
        Ok(())
    }

    fn read_conf(&mut self, text: &str, origin: &str) -> Result<(), InputError> {
        let mut pending = None::<(usize, String)>;
        for (number, line) in lines(text) {
            let line = line.split('#').next().unwrap_or_default().trim();
            let (start, mut joined) = pending.take().unwrap_or((number, String::new()));
            joined += line.trim_end_matches('\\');
            if line.ends_with('\\') {
                pending = Some((start, joined));
            } else if let Some(file) = included(&joined, origin) {
                let text = self.open(&file).map_err(|error| error.at_line(origin, start))?;
                self.read_conf(&text, &file.display().to_string())?;
            } else if !joined.trim().is_empty() {
                self.add(entry(&joined), origin, start)?;
            }
        }
        pending.map_or(Ok(()), |(line, _)| {
            Err(InputError::new("the file ends inside this continued line").at_line(origin, line))
        })
    }

    fn open(&mut self, included: &Path) -> Result<String, InputError> {
        self.included += 1;
        if self.included > MOST_INCLUDED {
            let cause = format!("over {MOST_INCLUDED} files are included, which is the limit");
            return Err(InputError::new(cause).fix("see whether a file includes itself"));
        }
        read_text(included)
    }

    /// Gives a remark if there were several topologies to choose from.
    fn read_yaml(&mut self, text: &str, origin: &str) -> Result<Option<String>, InputError> {
        let text = without_prompts(text);
        let (switches, remark) = slurm_yaml::read(&text, origin)?;
        let named = lines(&text).filter_map(|(number, line)| Some((line.split_once("switch:")?.1, number)));
        let line_of: std::collections::BTreeMap<_, _> =
            named.map(|(name, number)| (name.trim_matches([' ', '"', '\'']), number)).collect();
        for switch in switches {
            let line = line_of.get(switch.switch.as_str()).copied().unwrap_or(1);
            let listed = |list: &Option<String>| host_list::expand(list.as_deref().unwrap_or_default());
            let entry = listed(&switch.nodes).and_then(|hosts| {
                let switches = listed(&switch.children)?;
                Ok(Entry { name: switch.switch, hosts, switches, ..Entry::default() })
            });
            self.add(entry, origin, line)?;
        }
        Ok(remark)
    }
}

fn entry(text: &str) -> Result<Entry, InputError> {
    let text = tighten(&tighten(&text.replace('"', ""), '='), ',');
    let mut entry = Entry::default();
    let (mut keys, mut hosts) = (BTreeSet::new(), "");
    for word in text.split_whitespace() {
        let (key, value) = word.split_once('=').ok_or_else(|| {
            InputError::new(format!("`{}` is not of the form Key=value", excerpt(word)))
                .fix("write lines such as `SwitchName=s0 Nodes=n[1-18]`")
        })?;
        if !keys.insert(key.to_lowercase()) {
            return Err(InputError::twice(key).fix("give each switch its own line"));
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
