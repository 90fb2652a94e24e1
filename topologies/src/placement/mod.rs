//! Decides which host runs each rank.

mod classes;
mod cluster;
mod listed;
mod map_by;
mod rank_map;

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

pub use cluster::Cluster;
use collsim_sim_core::{InputError, spells};
pub use listed::{Launcher, ListedHosts};
pub use map_by::MapBy;
pub use rank_map::RankMap;

use crate::import::Hostfile;

/// How ranks are put on hosts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// Each host is filled before the next.
    #[default]
    Block,
    /// Ranks are dealt to the hosts in turn.
    Cyclic,
    /// As `Block`, on hosts that the seed draws from the whole topology.
    Random,
    /// The hosts and slots of an Open MPI or MPICH hostfile.
    Hostfile(PathBuf),
    /// As `Block`, on the hosts of a Slurm host list such as `node[001-064]`.
    Hosts(String),
}

const NAMED: [(&str, Placement); 3] =
    [("block", Placement::Block), ("cyclic", Placement::Cyclic), ("random", Placement::Random)];

impl Placement {
    /// The files that this placement reads.
    pub fn files(&self) -> Vec<PathBuf> {
        if let Self::Hostfile(path) = self { vec![path.clone()] } else { Vec::new() }
    }

    /// Makes relative paths start from `dir`.
    pub fn rebase(&mut self, dir: &Path) {
        if let Self::Hostfile(path) = self {
            *path = dir.join(&path);
        }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hostfile(path) => path.display().fmt(f),
            Self::Hosts(list) => f.pad(list),
            named => {
                NAMED.iter().filter(|(_, placement)| placement == named).try_for_each(|(name, _)| f.pad(name))
            }
        }
    }
}

collsim_sim_core::serde_as_text!(Placement, "a placement such as \"cyclic\"", |placement| placement);

impl FromStr for Placement {
    type Err = InputError;

    /// A name, the path of a hostfile, or a list of several hosts.
    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        if let Some((_, placement)) = NAMED.into_iter().find(|(name, _)| spells(text, name)) {
            Ok(placement)
        } else if Path::new(text).is_file() {
            Ok(Self::Hostfile(text.into()))
        } else if text.contains(['[', ',']) {
            Hostfile::from_list(text).map(|_| Self::Hosts(text.to_owned()))
        } else if text.contains(['/', '\\', '.']) {
            Ok(Self::Hostfile(text.into()))
        } else if text.parse::<MapBy>().is_ok() {
            Err(InputError::new(format!("`{text}` is a level to map by"))
                .fix(format!("write --map-by {text}")))
        } else {
            Err(InputError::unknown(
                "placement",
                text,
                ["block", "cyclic", "random", "a hostfile", "node[1-4]"],
            ))
        }
    }
}
