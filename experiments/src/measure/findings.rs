//! Reads what the job from [`job`](super::job()) has found out about a cluster.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use collsim_input::read_text;
use collsim_models::{Fabric, Library, Registry, fabric::NodeChange};
use collsim_sim_core::{Bytes, InputError};
use collsim_topologies::Placement;
use serde::Serialize;

use super::{
    job::{Request, STEPS},
    network::{Cabling, Link},
};
use crate::{
    Scenario,
    calibrate::{Calibration, Measurements},
    cluster_job::{Layout, Line, Manifest, Purpose, Records},
    measured::{Curve, Launch, Row, Table, Test},
    refusal::reason,
    validate::{Selection, Setup, Validation},
};

/// In a fabric's summary, the processor follows these words.
const MEASURED_ON: &str = ", measured on ";

/// The processor of the nodes that `fabric` was measured on, if it was.
pub(crate) fn processor_of(fabric: &Fabric) -> Option<&str> {
    fabric.summary.split_once(MEASURED_ON).map(|(_, processor)| processor)
}

/// The cluster, as the job saw it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The library's own name and release.
    pub release: String,
    /// The library that stands for it.
    pub library: Library,
    /// Those of its components that offered to serve the job, where it says so.
    pub components: Vec<String>,
    /// The processor of the first node.
    pub processor: String,
    /// The nodes of the job.
    pub hosts: Vec<String>,
    /// The ranks on each.
    pub ranks_per_node: u32,
    /// The active ports of the first node's RDMA adapters, with their kind and rate.
    pub adapters: Vec<String>,
    /// The preset that is nearest to those.
    pub base: &'static str,
    /// The file that describes the fabric, if one does.
    pub topology: Option<String>,
    /// What the job did not get to measure.
    pub missing: Vec<String>,
}

/// The results of a job that has measured a cluster.
#[non_exhaustive]
pub struct Findings {
    /// What it is.
    pub description: Description,
    /// What a fabric can be fitted to.
    pub measurements: Measurements,
    /// What makes the results doubtful.
    pub warnings: Vec<String>,
    collectives: Vec<Table>,
    /// The lines of a scenario that give the topology.
    cabling: String,
    folder: PathBuf,
}

impl Findings {
    /// `library` takes the place of the one that is nearest to what ran.
    pub fn read(folder: &Path, library: Option<Library>) -> Result<Self, InputError> {
        let Manifest { id, details: request, .. } = Manifest::<Request>::read(folder, Purpose::Measure)?;
        let records = Records::read(folder, &id, &STEPS.map(String::from))?;
        let widest = ["collectives", "pairs"].iter().find_map(|step| records.of(step));
        let (start, release) =
            (widest.map_or(&records.start, |record| &record.start), records.start.library());
        let library = library.or_else(|| Library::standing_for(&release)).ok_or_else(|| {
            InputError::new(format!("collsim has no model of {release}"))
                .fix("name the nearest one with --library")
        })?;
        let hosts: Vec<_> = start.nodes.iter().map(|node| node.host.as_str()).collect();
        let cabling = Cabling::find(folder, &hosts);
        let mut this = Self {
            description: Description {
                release,
                library,
                components: components(&text_of(folder, "components.log")),
                processor: start.processor().to_owned(),
                hosts: hosts.iter().map(|&host| host.to_owned()).collect(),
                ranks_per_node: start.ranks_per_node,
                adapters: Vec::new(),
                base: "",
                topology: cabling.file,
                missing: Vec::new(),
            },
            measurements: Measurements { library, ..Measurements::default() },
            warnings: cabling.remarks,
            collectives: Vec::new(),
            cabling: cabling.settings,
            folder: folder.to_owned(),
        };
        this.take_curves(&records, request.largest);
        this.take_hardware(&records)?;
        this.take_collectives(&records, &request);
        this.doubt(&records, &request);
        Ok(this)
    }

    fn take_curves(&mut self, records: &Records, largest: Bytes) {
        let (lines, missing) = (records.lines("pairs"), &mut self.description.missing);
        let Measurements { latency, bandwidth, intra_node, across_caches, across_sockets, .. } =
            &mut self.measurements;
        let mut unreached = Vec::new();
        for (name, what, slot) in [
            ("between_nodes", "the ping-pong between nodes", latency),
            ("across_sockets", "the ping-pong across sockets", across_sockets),
            ("across_caches", "the ping-pong across caches", across_caches),
            ("same_cache", "the ping-pong within a cache", intra_node),
            ("stream", "the stream between nodes", bandwidth),
        ] {
            if !lines.contains(&Line::Begun(name.to_owned())) {
                unreached.push(what);
                continue;
            }
            unreached.clear();
            let test = if name == "stream" { Test::Bandwidth } else { Test::Latency };
            let mut table = Table::new(test, what.to_owned(), Launch::default());
            table.rows.extend(lines.iter().filter_map(|line| match *line {
                Line::Point { ref curve, bytes, seconds } if curve == name => {
                    Some(Row { bytes: Bytes(bytes), mean: Some(seconds), max: None })
                }
                _ => None,
            }));
            let reached = table.rows.last().map_or(Bytes::ZERO, |row| row.bytes);
            missing.extend((reached.0 <= largest.0 / 2).then(|| format!("{what} beyond {reached}")));
            let read = if name == "stream" { Curve::bandwidth } else { Curve::latency };
            match read(&[table], what) {
                Ok(curve) => *slot = Some(curve),
                Err(error) => self.warnings.push(format!("left out: {}", reason(&error))),
            }
        }
        if lines.last() != Some(&Line::End) {
            unreached.push("the rate of a whole node");
            missing.push(format!("as far as the job has such pairs: {}", unreached.join(", ")));
        }
    }

    fn take_hardware(&mut self, records: &Records) -> Result<(), InputError> {
        let (mut adapters, mut layout, mut node_rate) = (Vec::new(), None, None);
        for line in records.lines("survey").iter().chain(records.lines("pairs")) {
            match line {
                Line::Adapter(adapter) => adapters.push(adapter),
                Line::Node(found) => layout = Some(node_of(*found)),
                Line::NodeRate(rate) => node_rate = Some(*rate),
                _ => {}
            }
        }
        let pair_rate = self.measurements.bandwidth.as_ref().map_or(f64::INFINITY, Curve::peak_rate);
        let link = Link::of(&adapters, node_rate, pair_rate);
        (self.description.base, self.measurements.link_rate, self.measurements.rails) =
            (link.preset, link.rate, link.rails);
        self.description.adapters = adapters
            .iter()
            .map(|one| format!("{}: {}, {} Gb/s", one.name, one.link_layer, one.gbit_per_s))
            .collect();
        let Some(node) = layout else {
            self.description.missing.push("the layout of a node".into());
            return Ok(());
        };
        match Fabric::load(link.preset)?.change_nodes(std::slice::from_ref(&node)) {
            Ok(()) => self.measurements.nodes.push(node),
            Err(error) => {
                self.warnings.push(format!("give --node, since the layout is not used: {}", reason(&error)))
            }
        }
        Ok(())
    }

    fn take_collectives(&mut self, records: &Records, request: &Request) {
        let mut unreached = Vec::new();
        for (number, (collective, bytes)) in request.calls().into_iter().enumerate() {
            let timed = records.of("collectives").and_then(|record| Some((record, record.call(number)?)));
            let Some((record, (seconds, is_right))) = timed else {
                unreached.push(format!("{collective} of {bytes}"));
                continue;
            };
            if !is_right {
                self.warnings
                    .push(format!("left out: the library gave wrong data in {collective} of {bytes}"));
                continue;
            }
            let (ranks, ranks_per_node) = (Some(record.start.ranks), Some(record.start.ranks_per_node));
            let launch = Launch { ranks, ranks_per_node, ..Launch::default() };
            let mut table = Table::new(Test::Collective(collective), record.place.clone(), launch);
            table.rows.push(Row { bytes, mean: None, max: Some(seconds) });
            self.collectives.push(table);
        }
        if unreached.len() == request.calls().len() {
            unreached = vec!["all collectives".to_owned()];
        }
        self.description.missing.extend((!unreached.is_empty()).then(|| unreached.join(", ")));
    }

    fn doubt(&mut self, records: &Records, request: &Request) {
        let Description { components, hosts, processor, missing, .. } = &mut self.description;
        missing.extend(records.of("components").is_none().then(|| "the library's components".to_owned()));
        let mut warn = |is_so: bool, text: String| self.warnings.extend(is_so.then_some(text));
        let reached = records.start.nodes.len();
        warn(
            reached < request.nodes as usize,
            format!(
                "the launcher reached {reached} of {} nodes: give it a hostfile in MPIRUN",
                request.nodes
            ),
        );
        warn(hosts.len() == 1, "one node shows nothing of the network, which is that of the base".into());
        warn(
            records.start.nodes.iter().any(|node| node.processor.trim() != processor.as_str()),
            "the nodes have different processors: measure each partition by itself".into(),
        );
        warn(
            records.lines("pairs").contains(&Line::SharedCore),
            "two ranks shared a core: let the launcher bind them, and run no more than there are cores"
                .into(),
        );
        for rival in components.iter().filter(|name| ["coll/hcoll", "coll/ucc"].contains(&name.as_str())) {
            let how = "measure again with OMPI_MCA_coll=^hcoll,ucc to see what rules can reach";
            warn(true, format!("{rival} takes collectives, and collsim has no model of it; {how}"));
        }
        let settings = records.settings.join(" ");
        warn(
            !settings.is_empty(),
            format!("the collectives ran under settings that are not simulated: {settings}"),
        );
    }

    /// Fits a fabric called `name`, which then says what it was measured on.
    pub fn calibrate(&self, name: &str, base: &Fabric) -> Result<Calibration, InputError> {
        let mut calibration = Calibration::new(name, base, &self.measurements)?;
        calibration.fabric.summary += &format!("{MEASURED_ON}{}", self.description.processor);
        calibration.warnings.splice(0..0, self.warnings.iter().cloned());
        Ok(calibration)
    }

    /// The text of a scenario for the job's folder, with `fabric` as the path of the fitted file.
    pub fn scenario(&self, fabric: &str) -> String {
        let Description { library, hosts, ranks_per_node, .. } = &self.description;
        format!(
            "// Written by `collsim calibrate`. Put in the collective and the ranks of your job.\n\
             (\n    format: 1,\n    workload: \"allreduce\",\n    ranks: {},\n    ranks_per_node: {ranks_per_node},\n    \
             library: \"{library}\",\n    fabric: {fabric:?},\n{})\n",
            hosts.len() * *ranks_per_node as usize,
            self.cabling
        )
    }

    /// The error of `fabric` on the measured collectives, to which it was not fitted. `None` if there are none.
    pub fn validate(
        &self,
        fabric: &Fabric,
        registry: &Arc<Registry>,
    ) -> Result<Option<Validation>, InputError> {
        if self.collectives.is_empty() {
            return Ok(None);
        }
        let mut scenario = Scenario::from_text(&self.scenario(self.description.base), "the scenario")?;
        scenario.rebase(&self.folder);
        scenario.placement =
            scenario.topology.as_ref().map(|_| Placement::Hosts(self.description.hosts.join(",")));
        let setup = Setup::new(scenario, registry);
        let (points, _) = Selection::default().points(&self.collectives, &setup)?;
        setup.validate(fabric, &points).map(Some)
    }
}

/// A file of the results that may be missing.
fn text_of(folder: &Path, name: &str) -> String {
    read_text(&folder.join("results").join(name)).unwrap_or_default()
}

fn node_of(Layout { cores, sockets, numa_domains, caches, cache_kib }: Layout) -> NodeChange {
    let mut node = NodeChange::default();
    (node.cores, node.sockets) = (Some(cores), Some(sockets.max(1)));
    node.numa_domains = Some(numa_domains.max(sockets).max(1));
    node.cores_per_l3 = (caches > 0).then(|| cores.div_ceil(caches));
    node.cache = (cache_kib > 0).then(|| Bytes::kib(cache_kib));
    node
}

/// From what Open MPI prints under `coll_base_verbose` and `pml_base_verbose`, and Intel MPI under `I_MPI_DEBUG`.
fn components(log: &str) -> Vec<String> {
    let component = |line: &str| {
        let after = |words: &str| line.split_once(words).map(|(_, rest)| rest.trim());
        let offered =
            after("comm_select: component available:").and_then(|rest| rest.split_once(", priority:"));
        let offered = offered.filter(|&(name, priority)| name != "self" && priority.trim() != "0");
        let layer = after("select: component ").and_then(|rest| rest.strip_suffix(" selected"));
        let layer = layer.filter(|name| !name.contains(' ')).map(|name| format!("pml/{name}"));
        let provider = after("libfabric provider:").map(|name| format!("libfabric/{name}"));
        offered.map(|(name, _)| format!("coll/{name}")).or(layer).or(provider)
    };
    log.lines().filter_map(component).collect::<BTreeSet<_>>().into_iter().collect()
}
