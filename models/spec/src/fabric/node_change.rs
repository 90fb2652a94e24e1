//! Changes a fabric's node, for all hosts or for a class of them.

use std::path::PathBuf;

use collsim_sim_core::{Bytes, InputError, Rate, Time};
use serde::{Deserialize, Serialize};

use super::{Fabric, NodeSpec, check::within};
use crate::refuse;

const MOST_CLASSES: usize = 64;

macro_rules! node_change {
    ($($name:ident: $type:ty,)*) => {
        /// What differs from a fabric's node, written `Node(sockets: 2, cores: 128)`.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename = "Node", default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct NodeChange {
            /// The hosts of a class, such as `old[01-32]`. Without them the change is for all hosts.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub hosts: Option<String>,
            /// A file of hwloc's XML, for the fields that are left out. A fabric cannot name one.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub hwloc: Option<PathBuf>,
            $(
                #[doc = concat!("[`NodeSpec::", stringify!($name), "`].")]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$type>,
            )*
        }

        impl NodeChange {
            /// The names of the node's fields that it gives.
            pub fn given(&self) -> impl Iterator<Item = &'static str> + use<> {
                [$(self.$name.map(|_| stringify!($name))),*].into_iter().flatten()
            }

            /// Takes the fields that it leaves out from `known`. With other sockets or cores it is another chip, and
            /// takes nothing that follows from those.
            pub fn fill_from(&mut self, known: &Self) {
                let mut known = known.clone();
                let differs = |own: Option<u32>, known| own.is_some() && own != known;
                if differs(self.sockets, known.sockets) || differs(self.cores, known.cores) {
                    (known.numa_domains, known.cores_per_l3, known.cache) = (None, None, None);
                }
                $(self.$name = self.$name.or(known.$name);)*
            }

            fn overwrite(&self, node: &mut NodeSpec) {
                $(node.$name = self.$name.map_or(node.$name, Into::into);)*
            }
        }
    };
}

node_change! {
    sockets: u32,
    numa_domains: u32,
    cores: u32,
    cores_per_l3: u32,
    speed: f64,
    latency: Time,
    cross_cache: f64,
    cross_socket: f64,
    copy_rate: Rate,
    reduce_rate: Rate,
    memory_rate: Rate,
    cache: Bytes,
    cache_rate: Rate,
    remote_rate: Rate,
    socket_rate: Rate,
    pin_rate: Rate,
}

impl NodeChange {
    /// `base` with the change. Other sockets or cores are another chip, which does not keep the base's domains and
    /// caches.
    fn applied_to(&self, base: &NodeSpec) -> NodeSpec {
        let mut node = *base;
        let differs = |given: Option<u32>, own| given.is_some_and(|given| given != own);
        if base.exact_cores && (differs(self.sockets, base.sockets) || differs(self.cores, base.cores)) {
            (node.numa_domains, node.cores_per_l3) = (None, None);
        }
        if let Some(cores) = self.cores {
            node.set_cores(cores);
            node.exact_cores = true;
        }
        self.overwrite(&mut node);
        if !node.exact_cores {
            node.stated.memory_rate |= self.memory_rate.is_some();
            node.stated.cache |= self.cache.is_some();
            node.stated.cache_rate |= self.cache_rate.is_some();
        }
        node
    }

    /// Gives a class of other cores what those have on `base`, whatever cores the `usual` node gets.
    fn size_from(&mut self, base: &NodeSpec, usual: &Self) {
        if self.cores.is_some() && usual.cores.is_some() {
            let own = self.applied_to(base);
            self.memory_rate = self.memory_rate.or(usual.memory_rate.is_none().then_some(own.memory_rate));
            self.cache = self.cache.or(usual.cache.is_none().then_some(own.cache));
            self.cache_rate = self.cache_rate.or(usual.cache_rate.is_none().then_some(own.cache_rate));
        }
    }
}

impl Fabric {
    /// Changes its node, or adds a class before those that it has.
    pub fn change_nodes(&mut self, changes: &[NodeChange]) -> Result<(), InputError> {
        let (mut classes, for_all): (Vec<_>, Vec<_>) =
            changes.iter().cloned().partition(|node| node.hosts.is_some());
        if for_all.len() > 1 {
            return refuse(
                "node",
                "two nodes are for all hosts",
                "give all but one their `hosts: \"old[01-32]\"`",
            );
        }
        if let Some(usual) = for_all.first() {
            classes.iter_mut().for_each(|class| class.size_from(&self.node, usual));
            self.node = usual.applied_to(&self.node);
        }
        self.node_classes.splice(0..0, classes);
        self.check()
    }

    /// The node of a host in the class of that index, or of one in none.
    pub fn node_in(&self, class: Option<usize>) -> NodeSpec {
        class.map_or(self.node, |class| self.node_classes[class].applied_to(&self.node))
    }

    pub(super) fn check_node_classes(&self) -> Result<(), InputError> {
        within("the number of node_classes", self.node_classes.len(), 0, MOST_CLASSES)?;
        for class in &self.node_classes {
            let Some(hosts) = class.hosts.as_ref().filter(|hosts| !hosts.trim().is_empty()) else {
                return refuse("node_classes", "a class names no hosts", "add `hosts: \"old[01-32]\"`");
            };
            if class.hwloc.is_some() {
                let fix = "let `collsim calibrate --node` copy its figures in";
                return refuse("node_classes", "a fabric cannot name hwloc's file", fix);
            }
            class.applied_to(&self.node).check("node").map_err(|error| error.at(hosts))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use collsim_input::from_ron;

    use super::*;

    fn changed(list: &str) -> Result<Fabric, InputError> {
        let mut fabric = Fabric::default();
        fabric.change_nodes(&from_ron::<Vec<_>>(list, "node")?).map(|()| fabric)
    }

    #[test]
    fn nonsense_is_refused_with_its_field() {
        for (fields, field) in [
            ("cores: 16, cores_per_l3: 0", "cores_per_l3"),
            ("cores: 16, cores_per_l3: 9", "cores_per_l3"),
            ("cores: 4, numa_domains: 8", "numa_domains"),
            ("sockets: 4, numa_domains: 2", "numa_domains"),
            ("numa_domains: 3", "numa_domains"),
            ("cores: 7", "cores"),
            ("cores: 0", "cores"),
            ("sockets: 0", "sockets"),
            ("speed: 0.0", "speed"),
            ("cache_rate: \"1B/s\"", "cache_rate"),
            ("hosts: \"a\", cross_cache: 0.5", "cross_cache"),
        ] {
            let error = changed(&format!("[Node({fields})]")).unwrap_err().to_string();
            assert!(error.contains(&format!("node.{field}")), "{fields}: {error}");
        }
    }

    #[test]
    fn a_class_of_another_chip_keeps_the_speeds_and_not_the_chiplets() {
        let list =
            r#"[Node(hosts: "old[1-4]", cores: 40), Node(cores: 128, cores_per_l3: 8, copy_rate: "5GB/s")]"#;
        let fabric = changed(list).unwrap();
        let (new, old) = (fabric.node_in(None), fabric.node_in(Some(0)));
        assert_eq!((new.has_chiplets(), old.has_chiplets()), (true, false));
        assert_eq!((old.cores, old.copy_rate), (40, new.copy_rate));
        assert_eq!(new.memory_rate, Fabric::default().node.memory_rate.scaled(4.0));
        let alone = changed("[Node(cores: 40)]").unwrap().node;
        assert_eq!(
            (old.memory_rate, old.cache, old.cache_rate),
            (alone.memory_rate, alone.cache, alone.cache_rate)
        );
    }

    #[test]
    fn a_given_rate_does_not_grow_with_the_ranks_even_after_a_round_through_a_file() {
        let fabric = changed(r#"[Node(memory_rate: "150GB/s")]"#).unwrap();
        let full = from_ron::<NodeSpec>(&collsim_input::to_ron(&fabric.node), "file").unwrap().holding(128);
        assert_eq!((full.memory_rate, full.cache), ("150GB/s".parse().unwrap(), fabric.node.cache * 4));
    }
}
