//! From what the user asked for to a [`Topology`].

use std::path::{Path, PathBuf};

use collsim_sim_core::{InputError, input::read_text, random::Stream};

use crate::{
    MAX_HOSTS, Routing, Topology, TopologySpec,
    generate::{Tree, counted},
    hostfile::Hostfile,
    names::Names,
    topology::Shape,
};

/// What a job and its fabric ask of a topology.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Needs {
    /// The hosts that a topology with open sizes must have.
    pub hosts: u32,
    /// The ports of the fabric's switches.
    pub switch_radix: u32,
    /// For ECMP and random placement.
    pub seed: u64,
    /// `None` is the topology's own routing.
    pub routing: Option<Routing>,
    /// A file or a folder of forwarding tables.
    pub routes: Option<PathBuf>,
}

impl Default for Needs {
    fn default() -> Self {
        Self { hosts: 1, switch_radix: 36, seed: 0, routing: None, routes: None }
    }
}

impl Needs {
    /// The files of forwarding tables: `routes` itself, or those in it by name if it is a folder.
    pub fn files(&self) -> Vec<PathBuf> {
        let Some(routes) = &self.routes else { return Vec::new() };
        let Ok(folder) = routes.read_dir() else { return vec![routes.clone()] };
        let visible = folder.flatten().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
        files.sort();
        files
    }

    /// Makes relative paths start from `dir`.
    pub fn rebase(&mut self, dir: &Path) {
        self.routes = self.routes.take().map(|routes| dir.join(routes));
    }
}

/// A topology whose file has been read, but which is not yet sized or routed.
pub(crate) enum Source {
    Generated(TopologySpec),
    Hostfile(Hostfile),
}

impl Source {
    pub(crate) fn read(spec: &TopologySpec) -> Result<Self, InputError> {
        match spec {
            TopologySpec::File(path) => {
                Hostfile::parse(&read_text(path)?, &path.display().to_string()).map(Self::Hostfile)
            }
            _ => Ok(Self::Generated(spec.clone())),
        }
    }

    pub(crate) fn hostfile(&self) -> Option<&Hostfile> {
        if let Self::Hostfile(file) = self { Some(file) } else { None }
    }

    pub(crate) fn build(self, needs: &Needs) -> Result<Topology, InputError> {
        let mut topology = match self {
            Self::Generated(spec) => generate(&spec, needs.hosts.max(1), needs.switch_radix)?,
            Self::Hostfile(file) => {
                let mut topology =
                    generate(&TopologySpec::default(), file.names.len() as u32, needs.switch_radix)?;
                file.names.into_iter().for_each(|name| topology.names.push_host(name));
                topology
            }
        };
        topology.hash = Stream::new(needs.seed, "ecmp");
        topology.routing = needs.routing.unwrap_or(topology.routing);
        Ok(topology)
    }
}

fn generate(spec: &TopologySpec, hosts: u32, radix: u32) -> Result<Topology, InputError> {
    if hosts > MAX_HOSTS {
        return Err(InputError::new(format!("the job needs {hosts} hosts, and the limit is {MAX_HOSTS}"))
            .fix("run fewer ranks, or more ranks per node"));
    }
    let tree = |(tree, text)| (Shape::Tree(tree), text);
    let grid = |(grid, text)| (Shape::Grid(grid), text);
    let built = match spec {
        TopologySpec::Star => {
            Tree::star(hosts).map(|star| tree((star, format!("star of {}", counted(hosts, "host")))))
        }
        TopologySpec::FatTree(sizes) => sizes.build(hosts, radix).map(tree),
        TopologySpec::Torus(sizes) => sizes.build(hosts, true).map(grid),
        TopologySpec::Mesh(sizes) => sizes.build(hosts, false).map(grid),
        TopologySpec::Hypercube(sizes) => sizes.build(hosts).map(grid),
        TopologySpec::Dragonfly(sizes) => sizes.build(hosts).map(|(fly, text)| (Shape::Dragonfly(fly), text)),
        TopologySpec::File(_) => unreachable!("files are read first"),
    };
    let (shape, description) = built.map_err(|error| error.at("topology"))?;
    let switches = shape.wiring().switches();
    let (kinds, routing) = match &shape {
        Shape::Tree(tree) => (tree.switch_kinds(), Routing::DModK),
        Shape::Grid(_) => (vec![("switch".to_owned(), switches)], Routing::DimensionOrder),
        Shape::Dragonfly(_) => (vec![("router".to_owned(), switches)], Routing::Minimal),
    };
    let hash = Stream::new(0, "ecmp");
    Ok(Topology { shape, names: Names::numbered(kinds), routing, hash, description, assumptions: Vec::new() })
}
