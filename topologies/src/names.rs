//! What devices are called, and which device a user means.

use collsim_sim_core::{InputError, Lookup};

use crate::Device;

const HOST_PREFIX: &str = "host";

#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// Hosts beyond this list are `host0`, `host1`, ...
    hosts: Vec<String>,
    switches: Vec<String>,
    /// Prefix and count of each run of numbered switches, if `switches` is empty.
    switch_kinds: Vec<(String, u32)>,
    exact: Lookup<String, Device>,
    /// Other spellings, in lower case. `None` where several devices share one.
    aliases: Lookup<String, Option<Device>>,
}

impl Names {
    pub(crate) fn numbered(switch_kinds: Vec<(String, u32)>) -> Self {
        Self { switch_kinds, ..Self::default() }
    }

    /// Whether the hosts have names of their own.
    pub(crate) fn has_host_names(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// Names the next host.
    pub(crate) fn push_host(&mut self, name: String) {
        let host = Device::host(self.hosts.len() as u32);
        self.exact.insert(name.clone(), host);
        self.alias(&name, host);
        if let Some(short) = without_domain(&name) {
            self.alias(short, host);
        }
        self.hosts.push(name);
    }

    /// Names the next switch. Slurm lets it have the name of a host.
    pub(crate) fn push_switch(&mut self, mut name: String) {
        if self.is_taken(&name) {
            name += &format!(" (switch {})", self.switches.len());
        }
        self.exact.insert(name.clone(), Device::switch(self.switches.len() as u32));
        self.switches.push(name);
    }

    pub(crate) fn is_taken(&self, name: &str) -> bool {
        self.exact.get(name).is_some()
    }

    /// Whether a host has this name in another letter case, or with or without a domain.
    pub(crate) fn has_other_spelling(&self, name: &str) -> bool {
        let lower = name.to_lowercase();
        self.aliases.get(&lower).is_some() || without_domain(&lower).is_some_and(|short| self.is_taken(short))
    }

    pub(crate) fn alias(&mut self, alias: &str, device: Device) {
        let meaning = self.aliases.entry(alias.to_lowercase()).or_insert(Some(device));
        *meaning = meaning.filter(|&known| known == device);
    }

    pub(crate) fn of(&self, device: Device) -> String {
        match device {
            Device::Host(host) => {
                self.hosts.get(host.0 as usize).cloned().unwrap_or_else(|| format!("{HOST_PREFIX}{}", host.0))
            }
            Device::Switch(switch) => {
                let mut number = switch.0;
                for (prefix, count) in &self.switch_kinds {
                    if number < *count {
                        return format!("{prefix}{number}");
                    }
                    number -= count;
                }
                self.switches[switch.0 as usize].clone()
            }
        }
    }

    /// The device called `name` in a topology of `hosts` hosts. A bare number is a host's.
    pub(crate) fn find(&self, name: &str, hosts: u32) -> Result<Device, InputError> {
        let name = name.trim();
        if let Some(&device) = self.exact.get(name) {
            return Ok(device);
        }
        let lower = name.to_lowercase();
        let short =
            || without_domain(&lower).and_then(|short| self.exact.get(short)).map(|&device| Some(device));
        match self.aliases.get(&lower).copied().or_else(short) {
            Some(Some(device)) => Ok(device),
            Some(None) => {
                let alike =
                    self.hosts.iter().chain(&self.switches).filter(|n| n.to_lowercase().starts_with(&lower));
                let example = alike.take(2).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ");
                let fix = if example.is_empty() { "a GUID".to_owned() } else { example };
                Err(InputError::new(format!("several devices are called `{name}`")).fix(format!("use {fix}")))
            }
            None => self.find_numbered(&lower, hosts).ok_or_else(|| self.unknown(name, hosts)),
        }
    }

    fn find_numbered(&self, name: &str, hosts: u32) -> Option<Device> {
        let unnamed = host_number(name).filter(|&host| host as usize >= self.hosts.len());
        if let Some(host) = unnamed.or(name.parse().ok()) {
            return (host < hosts).then_some(Device::host(host));
        }
        let mut first = 0;
        self.switch_kinds.iter().find_map(|(prefix, count)| {
            first += count;
            let number: u32 = name.strip_prefix(prefix.as_str())?.parse().ok()?;
            (number < *count).then(|| Device::switch(first - count + number))
        })
    }

    fn unknown(&self, name: &str, hosts: u32) -> InputError {
        if self.has_host_names() || self.switch_kinds.is_empty() {
            return InputError::unknown("host or switch", name, self.hosts.iter().chain(&self.switches));
        }
        let kinds = self.switch_kinds.iter().map(|(prefix, count)| (prefix.as_str(), *count));
        let ranges = [(HOST_PREFIX, hosts)].into_iter().chain(kinds).map(|(prefix, count)| match count {
            1 => format!("{prefix}0"),
            _ => format!("{prefix}0 to {prefix}{}", count - 1),
        });
        InputError::new(format!("unknown host or switch `{name}`"))
            .fix(format!("this topology has {}", ranges.collect::<Vec<_>>().join(", ")))
    }
}

/// The number in the name of a generated host: 17 for `host17`.
pub(crate) fn host_number(name: &str) -> Option<u32> {
    let digits = name.strip_prefix(HOST_PREFIX)?;
    digits.parse().ok().filter(|number: &u32| number.to_string() == digits)
}

/// `n1` for `n1.example.org`; nothing for a short name or an address.
fn without_domain(name: &str) -> Option<&str> {
    name.split_once('.').map(|(short, _)| short).filter(|short| short.contains(char::is_alphabetic))
}
