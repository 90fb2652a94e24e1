//! Describes a node: its sockets, NUMA domains, caches and cores, and how fast they are.

use collsim_sim_core::{Bytes, InputError, Rate, Time};
use serde::{Deserialize, Serialize};

use super::check::{LONGEST, within};
use crate::refuse;

/// Cores and memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NodeSpec {
    /// The processor packages.
    pub sockets: u32,
    /// The NUMA domains of all sockets; one for each if it is left out.
    #[serde(default)]
    pub numa_domains: Option<u32>,
    /// The cores of all sockets, which the cache and the rates here are for.
    pub cores: u32,
    /// Whether the node has just these cores. If not, ranks that outnumber one socket's are taken to fill the node,
    /// and a node of more ranks than `cores` has more cache and bandwidth in proportion.
    #[serde(default)]
    pub exact_cores: bool,
    /// Which of those figures hold for any number of ranks all the same.
    #[serde(default, skip_serializing_if = "Stated::is_nothing")]
    pub stated: Stated,
    /// The cores that share a last-level cache; a whole socket if it is left out.
    #[serde(default)]
    pub cores_per_l3: Option<u32>,
    /// How many times as fast its cores handle messages, copy and reduce as the fabric's figures say.
    #[serde(default = "usual::speed")]
    pub speed: f64,
    /// From core to core within a cache.
    pub latency: Time,
    /// How many times as long a small message takes between the caches of a socket.
    #[serde(default = "usual::cross_cache")]
    pub cross_cache: f64,
    /// The same between sockets. What `cross_cache` adds comes on top, if a socket has several caches.
    pub cross_socket: f64,
    /// How fast one core copies bytes that are not in its own cache.
    pub copy_rate: Rate,
    /// How fast one core reduces.
    pub reduce_rate: Rate,
    /// How fast all cores together copy in memory.
    pub memory_rate: Rate,
    /// All last-level caches together.
    pub cache: Bytes,
    /// How fast all cores together copy in those caches.
    pub cache_rate: Rate,
    /// How fast the cores of other caches together read what the ranks of one NUMA domain have written.
    #[serde(default = "usual::remote_rate")]
    pub remote_rate: Rate,
    /// How fast the cores of other sockets together read out of one socket.
    #[serde(default = "usual::socket_rate")]
    pub socket_rate: Rate,
    /// How fast the kernel pins the pages of one page table, for all ranks that copy out of them.
    #[serde(default = "usual::pin_rate")]
    pub pin_rate: Rate,
}

/// The figures that a user has given for a node of unknown cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stated {
    pub(super) memory_rate: bool,
    pub(super) cache: bool,
    pub(super) cache_rate: bool,
}

impl Stated {
    fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// The presets' values, for a file that leaves them out.
mod usual {
    use collsim_sim_core::Rate;

    pub(super) fn speed() -> f64 {
        1.0
    }

    pub(super) fn cross_cache() -> f64 {
        1.2
    }

    pub(super) fn remote_rate() -> Rate {
        Rate::from_bytes_per_sec(16_000_000_000)
    }

    pub(super) fn socket_rate() -> Rate {
        Rate::from_bytes_per_sec(44_000_000_000)
    }

    pub(super) fn pin_rate() -> Rate {
        Rate::from_bytes_per_sec(10_000_000_000)
    }
}

impl NodeSpec {
    /// The NUMA domains of all sockets.
    pub fn domains(&self) -> u32 {
        self.numa_domains.unwrap_or(self.sockets)
    }

    /// Whether a socket has several last-level caches.
    pub fn has_chiplets(&self) -> bool {
        self.cores_per_l3.is_some_and(|cores| cores < self.cores / self.sockets)
    }

    /// The node that holds `ranks`, with its cores settled.
    pub fn holding(&self, ranks: u32) -> Self {
        let mut node = Self { exact_cores: true, ..*self };
        if !self.exact_cores && self.is_filled_by(ranks) {
            node.set_cores(ranks.next_multiple_of(self.sockets).max(self.domains()));
        }
        node
    }

    /// Whether so many ranks are taken to fill a node of unknown cores. Those that would just fill one socket do: either
    /// the node is smaller, or the launcher spreads them.
    pub fn is_filled_by(&self, ranks: u32) -> bool {
        ranks >= self.cores / self.sockets
    }

    /// More cores bring more cache and bandwidth. Fewer mostly are a cheaper chip on the same memory.
    pub(super) fn set_cores(&mut self, cores: u32) {
        if cores > self.cores {
            let growth = f64::from(cores) / f64::from(self.cores);
            let growth = |is_stated| if is_stated { 1.0 } else { growth };
            self.cache = Bytes((self.cache.0 as f64 * growth(self.stated.cache)) as u64);
            self.memory_rate = self.memory_rate.scaled(growth(self.stated.memory_rate));
            self.cache_rate = self.cache_rate.scaled(growth(self.stated.cache_rate));
        }
        self.cores = cores;
    }

    /// Refuses what no node can be. `name` goes before the field in an error.
    pub(super) fn check(&self, name: &str) -> Result<(), InputError> {
        let field = |field: &str| format!("{name}.{field}");
        let Self { sockets, cores, .. } = *self;
        within(&field("sockets"), sockets, 1, 255)?;
        within(&field("cores"), cores, sockets, 1 << 16)?;
        if self.domains() > cores {
            let cause = format!("{} domains are more than the node's {cores} cores", self.domains());
            return refuse(&field("numa_domains"), cause, "give fewer, or the node's `cores` too");
        }
        if let Some(sharing) = self.cores_per_l3.filter(|&sharing| sharing > cores / sockets) {
            let cause =
                format!("{sharing} cores to a cache are more than the {} of a socket", cores / sockets);
            return refuse(
                &field("cores_per_l3"),
                cause,
                "give fewer, or the node's `sockets` and `cores` too",
            );
        }
        within(&field("numa_domains"), self.domains(), sockets, 1024)?;
        within(&field("cores_per_l3"), self.cores_per_l3.unwrap_or(1), 1, cores / sockets)?;
        for (part, count) in
            [("cores", self.exact_cores.then_some(cores)), ("numa_domains", self.numa_domains)]
        {
            if let Some(count) = count.filter(|count| count % sockets != 0) {
                let cause = format!("{count} cannot be divided evenly among {sockets} sockets");
                return refuse(&field(part), cause, "give the number for the whole node, and its `sockets`");
            }
        }
        within(&field("speed"), self.speed, 0.01, 100.0)?;
        within(&field("cross_cache"), self.cross_cache, 1.0, 100.0)?;
        within(&field("cross_socket"), self.cross_socket, 1.0, 100.0)?;
        within(&field("latency"), self.latency, Time::ZERO, LONGEST)?;
        [
            ("copy_rate", self.copy_rate),
            ("reduce_rate", self.reduce_rate),
            ("memory_rate", self.memory_rate),
            ("cache_rate", self.cache_rate),
            ("remote_rate", self.remote_rate),
            ("socket_rate", self.socket_rate),
            ("pin_rate", self.pin_rate),
        ]
        .into_iter()
        .try_for_each(|(part, rate)| {
            within(
                &field(part),
                rate,
                Rate::from_bytes_per_sec(1000),
                Rate::from_bytes_per_sec(10u64.pow(18)),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use collsim_input::from_ron;

    use crate::Fabric;

    #[test]
    fn a_file_that_leaves_out_the_optional_fields_has_the_presets_values() {
        let optional = ["exact_cores", "cross_cache", "remote_rate", "socket_rate", "pin_rate"];
        let lines = Fabric::preset_text("edr").unwrap().lines();
        let kept: Vec<_> =
            lines.filter(|line| !optional.iter().any(|name| line.trim().starts_with(name))).collect();
        assert_eq!(from_ron::<Fabric>(&kept.join("\n"), "file").unwrap(), Fabric::default());
    }
}
