//! Describes a topology as the user gives it.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use collsim_input::{from_ron, to_ron};
use collsim_sim_core::{InputError, nearest, spells};
use serde::{Deserialize, Serialize};

use crate::{DragonflySpec, FatTreeSpec, GraphSpec, GridSpec, HypercubeSpec};

/// A topology as the user gives it. Sizes that are left out follow the job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TopologySpec {
    /// Every host on one switch.
    Star,
    /// A fat tree of two or three levels.
    FatTree(FatTreeSpec),
    /// A grid of switches whose rows are rings.
    Torus(GridSpec),
    /// A grid of switches with open ends.
    Mesh(GridSpec),
    /// Switches whose numbers differ in one bit are neighbours.
    Hypercube(HypercubeSpec),
    /// Fully connected groups of fully connected routers.
    Dragonfly(DragonflySpec),
    /// Hosts, switches and cables, one by one.
    Graph(GraphSpec),
    /// Slurm's `topology.conf`, with uplinks for a given oversubscription.
    Slurm(SlurmSpec),
    /// A description of a cluster, in any format that is recognised.
    File(PathBuf),
}

const GENERATED: [&str; 6] = ["Star", "FatTree", "Torus", "Mesh", "Hypercube", "Dragonfly"];

impl TopologySpec {
    /// The files that building this topology reads.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::File(file) | Self::Slurm(SlurmSpec { file, .. }) => crate::import::included_files(file),
            _ => Vec::new(),
        }
    }

    /// Makes relative paths start from `dir`.
    pub fn rebase(&mut self, dir: &Path) {
        if let Self::File(file) | Self::Slurm(SlurmSpec { file, .. }) = self {
            *file = dir.join(&file);
        }
    }
}

impl Default for TopologySpec {
    /// A non-blocking fat tree, whose radix grows when the job needs it.
    fn default() -> Self {
        Self::FatTree(FatTreeSpec::default())
    }
}

impl fmt::Display for TopologySpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&to_ron(self))
    }
}

impl FromStr for TopologySpec {
    type Err = InputError;

    /// A RON value, the bare name of a generated topology, or a path.
    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        let (head, fields) = text.split_at(text.find('(').unwrap_or(text.len()));
        match GENERATED.iter().find(|name| spells(head, name)) {
            Some(&"Star") if matches!(fields, "" | "()") => Ok(Self::Star),
            Some(name) if fields.is_empty() => from_ron(&format!("{name}()"), "topology"),
            Some(name) => from_ron(&format!("{name}{fields}"), "topology"),
            None if Path::new(text).exists() || head.contains(['/', '\\', '.']) => {
                Ok(Self::File(text.into()))
            }
            None if !fields.is_empty() => from_ron(text, "topology"),
            None if text.is_empty() || nearest(text, GENERATED).is_some() => {
                Err(InputError::unknown("topology", text, GENERATED))
            }
            None => Err(InputError::new(format!("`{text}` is neither a topology nor a file"))
                .fix(format!("give a path, or one of {}", GENERATED.join(", ")))),
        }
    }
}

/// A `topology.conf`, with what it does not say: how many cables join its switches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlurmSpec {
    pub(crate) file: PathBuf,
    /// The hosts of a leaf for each of its uplinks. Levels further up do not taper.
    pub(crate) oversubscription: f64,
}
