//! Hostfiles of Open MPI (`name slots=8`), MPICH (`name:8`) and Grid Engine, rankfiles, and bare lists of names.

use std::collections::BTreeMap;

use collsim_sim_core::{InputError, Lookup, excerpt};

use super::text::{lines, tighten};
use crate::{
    host_list::{self, MAX_NAMED_HOSTS},
    words::too_many,
};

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
    pub form: Form,
    /// The hosts that are given once and by their name alone.
    pub bare: Vec<u32>,
    index: Lookup<String, u32>,
}

/// How a list of hosts is written, which tells whose rules it may follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    /// A host list, or a file that places each rank. It means the same to every launcher.
    #[default]
    Exact,
    /// Some line has `name:8`, which only Hydra reads.
    Hydra,
    /// Any other file.
    Common,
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
        let content = lines(text).map(|(number, line)| (number, without_comment(line)));
        let content: Vec<_> = content.filter(|(_, line)| !line.is_empty()).collect();
        if content.first().is_some_and(|(_, line)| places_a_rank(line)) {
            return Self::from_rankfile(&content, origin);
        }
        let (mut file, mut says_slots) = (Self { form: Form::Common, ..Self::default() }, false);
        for &(number, line) in &content {
            let known = file.names.len() as u32;
            let (hosts, slots) = entry(line).map_err(|error| error.at_line(origin, number))?;
            file.add(&hosts, slots.unwrap_or(1)).map_err(|error| error.at_line(origin, number))?;
            says_slots |= line.to_lowercase().contains("slots");
            match slots {
                None => file.bare.extend(known..file.names.len() as u32),
                Some(_) if tighten(line, ':').contains(&format!("{hosts}:")) => file.form = Form::Hydra,
                Some(_) => {}
            }
        }
        if file.names.is_empty() {
            return Err(InputError::new("the file names no host with a slot").at(origin));
        }
        let totals = file.totals();
        file.bare.retain(|&host| totals[host as usize] == 1);
        if says_slots && file.gather_repeats() {
            file.assumptions.push(format!(
                "{origin} returns to a host that it named earlier: its slots are added up; Open MPI itself refuses \
                 `slots=` twice for a host"
            ));
        }
        Ok(file)
    }

    /// From lines such as `rank 0=node01 slot=0:1`, in any order.
    fn from_rankfile(content: &[(usize, &str)], origin: &str) -> Result<Self, InputError> {
        let mut hosts = BTreeMap::new();
        for &(number, line) in content {
            let tight = tighten(line, '=');
            let placed = tight.split_whitespace().nth(1).and_then(|word| word.split_once('='));
            let placed = placed.and_then(|(rank, host)| Some((rank.parse::<usize>().ok()?, host)));
            let Some((rank, host)) = placed.filter(|(_, host)| places_a_rank(line) && !host.is_empty())
            else {
                let error = InputError::new(format!("`{}` does not place a rank", excerpt(line)));
                return Err(error.fix("write lines such as `rank 0=node01 slot=0`").at_line(origin, number));
            };
            let host = host.split_once('@').map_or(host, |(_user, host)| host);
            // `+n3` is the fourth host of the allocation.
            let host = host.strip_prefix("+n").map_or(host.to_owned(), |place| format!("host{place}"));
            if hosts.insert(rank, (host, number)).is_some() {
                return Err(InputError::twice(&format!("rank {rank}")).at_line(origin, number));
            }
        }
        let mut file = Self::default();
        for (due, (rank, (host, number))) in hosts.into_iter().enumerate() {
            let missing =
                || InputError::new(format!("no line places rank {due}")).fix("add one for each rank");
            let added = if rank == due { file.add(&host, 1) } else { Err(missing()) };
            added.map_err(|error| error.at_line(origin, number))?;
        }
        file.assumptions
            .push("the rankfile gives each rank's host; its cores are taken as --map-by says".into());
        Ok(file)
    }

    /// As Open MPI takes the file: it fills a host before the next, and gives a bare name a slot for each of the `cores`.
    pub(crate) fn follow_open_mpi(&mut self, cores: Option<u32>) {
        if self.form != Form::Common {
            return;
        }
        self.gather_repeats();
        if let Some(cores) = cores {
            std::mem::take(&mut self.bare).into_iter().for_each(|host| self.runs[host as usize].1 = cores);
        }
    }

    /// As Hydra takes the file: it starts again from the top until all `ranks` have a slot.
    pub(crate) fn follow_hydra(&mut self, ranks: u32) {
        self.bare.clear();
        if self.form != Form::Exact && self.runs.len() > self.names.len() {
            let note =
                "a host that is listed again further down is one node, but Hydra would take it for two";
            self.assumptions.push(note.to_owned());
        }
        if self.form == Form::Exact || self.slots() >= u64::from(ranks) {
            return;
        }
        let laps = u64::from(ranks).div_ceil(self.slots());
        self.runs = self.runs.repeat(laps as usize);
        let note = "the ranks outnumber the listed slots, so they go round the hosts again, as under Hydra";
        self.assumptions.push(note.to_owned());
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
            return Err(too_many(MAX_NAMED_HOSTS, "entries"));
        }
        Ok(())
    }

    /// The slots of each host.
    pub(crate) fn totals(&self) -> Vec<u32> {
        let mut totals = vec![0u32; self.names.len()];
        for &(host, slots) in &self.runs {
            totals[host as usize] = totals[host as usize].saturating_add(slots);
        }
        totals
    }

    /// Gives whether any host had several runs.
    fn gather_repeats(&mut self) -> bool {
        let gathered = (0..).zip(self.totals()).collect();
        std::mem::replace(&mut self.runs, gathered).len() > self.names.len()
    }
}

fn places_a_rank(line: &str) -> bool {
    line.strip_prefix("rank").is_some_and(|rest| rest.starts_with([' ', '\t']) && rest.contains('='))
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

/// The hosts of one line, and the slots of each if it gives them.
fn entry(line: &str) -> Result<(String, Option<u32>), InputError> {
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
            // Grid Engine goes on with the queue and the binding.
            None if slots.is_some() && word.contains('@') => break,
            None => return Err(unexpected(word)),
        }
    }
    let Some(slots) = slots.or(most) else { return Ok((name.to_owned(), None)) };
    match slots.parse() {
        Ok(slots) => Ok((name.to_owned(), Some(slots))),
        _ => Err(InputError::new(format!("`{slots}` is not a number of slots")).fix("give a whole number")),
    }
}
