//! Hostfiles of Open MPI (`name slots=8`) and MPICH (`name:8`), and bare lists of names.

use collsim_sim_core::{InputError, Lookup, excerpt};

use super::text::{lines, tighten};
use crate::host_list::{self, MAX_NAMED_HOSTS};

/// Hosts in the order in which ranks fill them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hostfile {
    /// Each host once.
    pub names: Vec<String>,
    /// An index into `names`, and how many consecutive ranks go there.
    pub runs: Vec<(u32, u32)>,
    /// Hosts that are listed with no slots.
    idle: Vec<String>,
    pub assumptions: Vec<String>,
    /// Whether it is a file of names alone, each given once.
    pub is_bare: bool,
    index: Lookup<String, u32>,
}

impl Hostfile {
    /// One slot for each mention of a host.
    pub(crate) fn from_list(list: &str) -> Result<Self, InputError> {
        let mut file = Self::default();
        file.add(list, 1)?;
        if file.names.is_empty() {
            return Err(InputError::new("the host list is empty").fix("write one such as node[001-064]"));
        }
        Ok(file)
    }

    pub(crate) fn parse(text: &str, origin: &str) -> Result<Self, InputError> {
        let mut file = Self::default();
        let mut open_mpi = false;
        for (number, line) in lines(text).map(|(number, line)| (number, without_comment(line))) {
            if !line.is_empty() {
                open_mpi |= line.to_lowercase().contains("slots");
                let added = entry(line).and_then(|(hosts, slots)| file.add(&hosts, slots));
                added.map_err(|error| error.at_line(origin, number))?;
            }
        }
        if file.names.is_empty() {
            return Err(InputError::new("the file names no host with a slot").at(origin));
        }
        let states_slots = |line: &str| line.contains([':', '=']) || line.contains(char::is_whitespace);
        file.is_bare = file.slots() == file.names.len() as u64
            && !lines(text).any(|(_, line)| states_slots(without_comment(line)));
        if file.runs.len() > file.names.len() {
            let reading = if open_mpi {
                file.gather_repeats();
                "its slots are added up; Open MPI itself refuses `slots=` twice for a host"
            } else {
                "ranks follow the lines, as under MPICH; Open MPI would fill the host first"
            };
            file.assumptions.push(format!("{origin} returns to a host that it named earlier: {reading}"));
        }
        Ok(file)
    }

    /// Every host once, those without slots last.
    pub(crate) fn into_all_names(mut self) -> Vec<String> {
        self.names.extend(self.idle.into_iter().filter(|name| self.index.insert(name.clone(), 0).is_none()));
        self.names
    }

    pub(crate) fn slots(&self) -> u64 {
        self.runs.iter().map(|&(_, slots)| u64::from(slots)).sum()
    }

    fn add(&mut self, list: &str, slots: u32) -> Result<(), InputError> {
        for name in host_list::expand(list)? {
            if slots == 0 {
                self.idle.push(name);
                continue;
            }
            let host = *self.index.entry(name.clone()).or_insert(self.names.len() as u32);
            if host as usize == self.names.len() {
                self.names.push(name);
            }
            match self.runs.last_mut() {
                Some((last, total)) if *last == host => *total = total.saturating_add(slots),
                _ => self.runs.push((host, slots)),
            }
        }
        if self.runs.len() + self.idle.len() > MAX_NAMED_HOSTS {
            return Err(InputError::new(format!(
                "there are over {MAX_NAMED_HOSTS} entries, which is the limit"
            )));
        }
        Ok(())
    }

    fn gather_repeats(&mut self) {
        let mut totals = vec![0u32; self.names.len()];
        for &(host, slots) in &self.runs {
            totals[host as usize] = totals[host as usize].saturating_add(slots);
        }
        self.runs = (0..).zip(totals).collect();
    }
}

/// Whether a line is meant as a host, be it with a mistake further on.
pub(super) fn is_entry(line: &str) -> bool {
    let line = without_comment(line);
    line.contains("slot")
        || entry(line).is_ok()
        || (!line.contains(' ') && entry(line.split(':').next().unwrap_or(line)).is_ok())
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}

/// The hosts of one line, and the slots of each.
fn entry(line: &str) -> Result<(String, u32), InputError> {
    let line = tighten(&tighten(line, '='), ':');
    let mut words = line.split_whitespace();
    let first = words.next().unwrap_or_default();
    let first = first.split_once('@').map_or(first, |(_user, host)| host);
    let (name, mut slots) = match first.split_once(':') {
        Some((name, count)) if first.parse::<std::net::Ipv6Addr>().is_err() => (name, Some(count)),
        _ => (first, None),
    };
    let unexpected = |word: &str| {
        InputError::new(format!("`{}` does not belong in a hostfile", excerpt(word)))
            .fix("write a host on each line, as `name`, `name slots=8` or `name:8`")
    };
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.:[],".contains(c)) {
        return Err(unexpected(first));
    }
    let mut most = None;
    for word in words {
        match word.split_once('=').map(|(key, value)| (key.to_lowercase(), value)) {
            Some((key, value)) => match key.as_str() {
                "slots" | "cpu" | "count" if slots.is_some() => return Err(InputError::twice("slots")),
                "max_slots" | "max-slots" if most.is_some() => return Err(InputError::twice("max_slots")),
                "slots" | "cpu" | "count" => slots = Some(value),
                "max_slots" | "max-slots" => most = Some(value),
                "ifhn" | "binding" | "user" | "username" | "port" => {}
                _ => return Err(InputError::unknown("hostfile key", &key, ["slots", "max_slots"])),
            },
            None if slots.is_none() && word.parse::<u32>().is_ok() => slots = Some(word),
            None => return Err(unexpected(word)),
        }
    }
    let slots = slots.or(most).unwrap_or("1");
    match slots.parse() {
        Ok(slots) => Ok((name.to_owned(), slots)),
        _ => Err(InputError::new(format!("`{slots}` is not a number of slots")).fix("give a whole number")),
    }
}
