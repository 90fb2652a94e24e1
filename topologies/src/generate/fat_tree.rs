//! Chooses the sizes of a fat tree that the user left out.

use collsim_sim_core::InputError;
use serde::{Deserialize, Serialize};

use super::{MAX_PORTS, Stage, Tree, check_field, check_size};
use crate::{MAX_HOSTS, words::counted};

/// The sizes of a fat tree. With none given it is non-blocking, and a single switch if that holds the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FatTreeSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts_per_leaf: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uplinks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    leaves: Option<u32>,
    /// In each pod. Fewer spines than uplinks means parallel cables.
    #[serde(skip_serializing_if = "Option::is_none")]
    spines: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    levels: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    leaves_per_pod: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spine_uplinks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    radix: Option<u32>,
}

/// A fat tree with every size chosen.
struct Plan {
    hosts: u64,
    hosts_per_leaf: u64,
    uplinks: u64,
    leaves: u64,
    spines: u64,
    /// Leaves per pod and uplinks per spine, if there is a third level.
    pods: Option<(u64, u64)>,
}

impl FatTreeSpec {
    /// The tree and its description.
    pub(crate) fn build(&self, hosts: u32, fabric_radix: u32) -> Result<(Tree, String), InputError> {
        self.check()?;
        if *self == Self::default() && hosts <= fabric_radix {
            return Ok((Tree::star(hosts)?, format!("one switch with {}", counted(hosts, "host"))));
        }
        let least = self.radix.unwrap_or(fabric_radix).max(2);
        let mut radix = u64::from(least);
        let plan = loop {
            let plan = self.plan(hosts.into(), radix);
            if plan.ports() <= radix || self.radix.is_some() || radix > u64::from(MAX_PORTS) {
                break plan;
            }
            radix += 2;
        };
        check_size(plan.hosts, 0)?;
        if let Some(radix) = self.radix.filter(|_| plan.ports() > radix) {
            return Err(InputError::new(format!(
                "a fat tree of {} with these sizes needs switches of {} ports, and `radix` is {radix}",
                counted(plan.hosts, "host"),
                plan.ports()
            ))
            .fix("raise `radix`, or leave it out so that it grows with the job"));
        }
        if !plan.uplinks.is_multiple_of(plan.spines) {
            return Err(InputError::new(format!(
                "the {} of a leaf cannot be shared evenly among {} `spines`",
                counted(plan.uplinks, "uplink"),
                plan.spines
            ))
            .fix("make `uplinks` a multiple of `spines`"));
        }
        let mut description = plan.describe();
        if radix > u64::from(least) {
            description += &format!("; switch radix grown from {least} to {}", radix.max(plan.ports()));
        }
        Ok((plan.tree()?, description))
    }

    fn check(&self) -> Result<(), InputError> {
        check_field("hosts_per_leaf", self.hosts_per_leaf, MAX_PORTS)?;
        check_field("uplinks", self.uplinks, MAX_PORTS)?;
        check_field("leaves", self.leaves, MAX_HOSTS)?;
        check_field("spines", self.spines, MAX_PORTS)?;
        check_field("leaves_per_pod", self.leaves_per_pod, MAX_PORTS)?;
        check_field("spine_uplinks", self.spine_uplinks, MAX_PORTS)?;
        check_field("radix", self.radix, MAX_PORTS)?;
        match self.levels {
            Some(2) if self.leaves_per_pod.or(self.spine_uplinks).is_some() => Err(InputError::new(
                "`leaves_per_pod` and `spine_uplinks` describe a third level, and `levels` is 2",
            )
            .fix("leave out `levels`")),
            None | Some(2 | 3) => Ok(()),
            Some(levels) => Err(InputError::new(format!("`levels` is {levels}"))
                .fix("a fat tree has 2 or 3 levels; for one switch write Star")),
        }
    }

    fn plan(&self, needed: u64, radix: u64) -> Plan {
        let or = |field: Option<u32>, default: u64| field.map_or(default, u64::from);
        let spread = self.leaves.map_or(0, |leaves| needed.div_ceil(leaves.into()));
        let hosts_per_leaf = or(self.hosts_per_leaf, spread.max(radix / 2));
        let uplinks = or(self.uplinks, hosts_per_leaf.next_multiple_of(or(self.spines, 1)));
        let leaves = or(self.leaves, needed.div_ceil(hosts_per_leaf));
        let spines = or(self.spines, uplinks);
        let parallel = uplinks.div_ceil(spines);
        let three_levels = match self.levels {
            Some(levels) => levels == 3,
            None => self.leaves_per_pod.or(self.spine_uplinks).is_some() || leaves * parallel > radix,
        };
        let leaves_per_pod = or(self.leaves_per_pod, (radix / 2 / parallel).max(1));
        Plan {
            hosts: if self.leaves.is_some() { leaves * hosts_per_leaf } else { needed },
            hosts_per_leaf,
            uplinks,
            leaves,
            spines,
            pods: three_levels.then(|| (leaves_per_pod, or(self.spine_uplinks, leaves_per_pod * parallel))),
        }
    }
}

impl Plan {
    fn parallel(&self) -> u64 {
        self.uplinks.div_ceil(self.spines)
    }

    /// Of the switch that needs most.
    fn ports(&self) -> u64 {
        let above = match self.pods {
            None => self.leaves * self.parallel(),
            Some((leaves, uplinks)) => (leaves * self.parallel() + uplinks).max(self.leaves.div_ceil(leaves)),
        };
        above.max(self.hosts_per_leaf + self.uplinks)
    }

    fn tree(&self) -> Result<Tree, InputError> {
        let stage = |children: u64, parents: u64, parallel: u64| {
            let narrow = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
            Stage { children: narrow(children), parents: narrow(parents), parallel: narrow(parallel) }
        };
        let leaves_per_pod = self.pods.map_or(self.leaves, |(leaves, _)| leaves);
        let mut stages =
            vec![stage(self.hosts_per_leaf, 1, 1), stage(leaves_per_pod, self.spines, self.parallel())];
        stages.extend(self.pods.map(|(leaves, uplinks)| stage(self.leaves.div_ceil(leaves), uplinks, 1)));
        Tree::new(self.hosts as u32, &stages)
    }

    fn describe(&self) -> String {
        let at_leaf = self.hosts_per_leaf as f64 / self.uplinks as f64;
        let at_spine =
            self.pods.map_or(1.0, |(leaves, uplinks)| (leaves * self.parallel()) as f64 / uplinks as f64);
        let taper = at_leaf.max(at_leaf * at_spine);
        let kind = if taper <= 1.0 {
            "non-blocking".to_owned()
        } else {
            format!("{}:1", (taper * 100.0).round() / 100.0)
        };
        let pods = self.pods.map_or(String::new(), |(leaves, _)| {
            format!(", in {}", counted(self.leaves.div_ceil(leaves), "pod"))
        });
        format!(
            "{kind} fat tree of {} levels: {} with {} and {} each{pods}",
            2 + u8::from(self.pods.is_some()),
            counted(self.leaves, "leaf"),
            counted(self.hosts_per_leaf, "host"),
            counted(self.uplinks, "uplink"),
        )
    }
}
