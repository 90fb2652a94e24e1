//! Reads the layout and the forced algorithms of a job from an `mpirun` or similar line that its log has echoed.

use std::collections::BTreeMap;

use collsim_models::{Collective, Library, LibraryFamily, selection::TuningFormat};

use super::Launch;

const LAUNCHERS: [&str; 6] = ["mpirun", "mpiexec", "mpiexec.hydra", "srun", "jsrun", "aprun"];

/// Follows what a log says of the programs that it starts.
#[derive(Default)]
pub(super) struct Launches {
    exported: BTreeMap<String, String>,
    /// What `set -x` has shown of the variables before the next command.
    assigned: BTreeMap<String, String>,
    /// One whose program has printed nothing yet.
    next: Option<Launch>,
    running: Launch,
}

impl Launches {
    /// Gives whether the line starts a job.
    pub(super) fn read(&mut self, line: &str) -> bool {
        if let Some(mut launch) = parse(line) {
            let own = std::mem::replace(&mut launch.settings, std::mem::take(&mut self.assigned));
            launch.settings.extend(own);
            self.next = Some(launch);
            return true;
        }
        let words: Vec<_> = line.trim_start_matches(['+', '$']).split_whitespace().collect();
        let (names, lasts) = match words[..] {
            ["export" | "setenv" | "unset" | "unsetenv", ref names @ ..] => (names, true),
            // Without the shell's mark, it is a line of `env`.
            [assignment] if assignment.contains('=') => (&words[..], !line.starts_with('+')),
            _ => return false,
        };
        for name in names.iter().filter_map(|word| setting_name(word.split('=').next()?)) {
            self.assigned.remove(&name);
            if lasts {
                self.exported.remove(&name);
            }
        }
        if !words[0].starts_with("unset") {
            if lasts { &mut self.exported } else { &mut self.assigned }.extend(settings(line));
        }
        false
    }

    /// Another program begins, for which an earlier line does not hold.
    pub(super) fn begin_program(&mut self) {
        self.running = self.next.take().unwrap_or_default();
    }

    /// That of the table that begins.
    pub(super) fn running(&mut self) -> Launch {
        if self.next.is_some() {
            self.begin_program();
        }
        let settings = self.exported.clone().into_iter().chain(self.running.settings.clone()).collect();
        Launch { settings, ..self.running.clone() }
    }
}

/// `None` unless the line starts a job.
fn parse(line: &str) -> Option<Launch> {
    let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
    let launcher = words.find_map(|word| word.rsplit('/').next().filter(|name| LAUNCHERS.contains(name)))?;
    let is_benchmark = |word: &str| word.contains("osu_") || word.contains("IMB-");
    let names_benchmark = words.clone().any(is_benchmark);
    let words = words.take_while(|word| !is_benchmark(word));
    let words: Vec<_> = words.flat_map(option_and_value).collect();
    let after = |flags: &[&str]| words.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1]);
    let count = |flags: &[&str]| after(flags)?.parse::<u32>().ok().filter(|&count| count > 0);
    let map_by = after(&["-map-by", "--map-by"]);
    let mut ranks = count(&["-n", "-np", "--np", "--ntasks", "--nrs"]);
    let per_node = count(&["-ppn", "--ppn", "-npernode", "--npernode", "--ntasks-per-node"]).or_else(|| {
        map_by?.strip_prefix("ppr:")?.strip_suffix(":node")?.parse().ok().filter(|&count| count > 0)
    });
    let ranks_per_node = match launcher {
        "srun" => {
            let nodes = count(&["-N", "--nodes"]);
            ranks = ranks.or_else(|| nodes?.checked_mul(per_node?));
            per_node.or_else(|| Some(ranks?.div_ceil(nodes?)))
        }
        "jsrun" => {
            let per_set = count(&["-a", "--tasks_per_rs"]).unwrap_or(1);
            let tasks = count(&["-p", "--np"]);
            let sets = count(&["-n", "--nrs"]).or(tasks);
            let per_set = tasks.zip(sets).map_or(per_set, |(tasks, sets)| tasks.div_ceil(sets));
            ranks = tasks.or_else(|| sets?.checked_mul(per_set));
            count(&["-r", "--rs_per_host"]).and_then(|sets| sets.checked_mul(per_set))
        }
        _ => per_node.or(count(&["-N"])),
    };
    // The benchmarks have an option `-m` too.
    let distribution =
        words.windows(2).position(|pair| launcher == "srun" && ["-m", "--distribution"].contains(&pair[0]));
    let over_nodes = distribution.and_then(|at| {
        let is_block = words.get(at + 2).and_then(|size| size.parse().ok()) == ranks_per_node;
        match words[at + 1].split([':', ',']).next()? {
            "cyclic" => Some("node"),
            "plane" if is_block => None,
            way @ ("plane" | "arbitrary") => Some(way),
            _ => None,
        }
    });
    let deals = words.iter().any(|word| ["--bynode", "-bynode", "-rr"].contains(word)).then_some("node");
    let deals = deals.or(after(&["-rank-by", "--rank-by"]).filter(|&by| by == "node"));
    let level = map_by.filter(|by| !(by.starts_with("ppr:") && by.split(':').nth(2) == Some("node")));
    let mapping = over_nodes.or(deals).or(level).map(str::to_owned);
    let settings = settings(line);
    (names_benchmark || ranks.or(ranks_per_node).is_some() || !settings.is_empty()).then_some(Launch {
        ranks,
        ranks_per_node,
        started: None,
        algorithm: None,
        mapping,
        settings,
    })
}

/// A short option may have its number joined to it, as in `-n16`.
fn option_and_value(word: &str) -> Vec<&str> {
    let joined = word
        .split_at_checked(2)
        .filter(|(flag, value)| flag.starts_with('-') && value.parse::<u32>().is_ok());
    joined.map_or(vec![word], |(flag, value)| vec![flag, value])
}

/// They may be options of the launcher, or variables before it.
fn settings(line: &str) -> BTreeMap<String, String> {
    let words = line.split([' ', '\t', '=']).map(|word| word.trim_matches(['"', '\'']).to_lowercase());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.windows(2).filter_map(|pair| Some((setting_name(&pair[0])?, pair[1].clone()))).collect()
}

/// The name of an option or variable that can force an algorithm.
fn setting_name(word: &str) -> Option<String> {
    let name = word.to_lowercase().replace("ompi_mca_", "");
    ["coll_tuned_", "mpir_cvar_", "i_mpi_adjust_"].iter().any(|start| name.starts_with(start)).then_some(name)
}

impl Launch {
    /// Only the first so many `ranks` of the job take part.
    pub(super) fn take_first(&mut self, ranks: u32) {
        self.started = self.started.or(self.ranks);
        self.ranks = Some(ranks);
    }

    /// The most ranks of a node that take part, if the job has `per_node` on each.
    pub(crate) fn taking_part(&self, per_node: u32) -> u32 {
        match (self.started, self.ranks, self.mapping.as_deref()) {
            (Some(all), Some(ranks), Some("node")) => ranks.div_ceil(all.div_ceil(per_node)),
            _ => per_node,
        }
    }

    /// Whether the library read a tuning file.
    pub(crate) fn is_tuned(&self) -> bool {
        let has_rules = self
            .settings
            .get("coll_tuned_use_dynamic_rules")
            .is_some_and(|on| !["0", "false"].contains(&on.as_str()));
        self.settings
            .keys()
            .any(|name| has_rules && name.ends_with("rules_filename") || name.ends_with("json_file"))
    }

    /// The algorithm that the settings force on `collective`, as a name or a label, with its parameters in brackets.
    pub(crate) fn forced(&self, collective: Collective, library: Library) -> Option<(String, String)> {
        let setting = |name: String| {
            self.settings
                .get(&name)
                .filter(|value| !["0", "false", "ignore", "auto"].contains(&value.as_str()))
        };
        let tuned = |ending: &str| setting(format!("coll_tuned_{collective}_algorithm{ending}"));
        if let Some(number) = setting(format!("i_mpi_adjust_{collective}")) {
            return Some((format!("intel:{number}"), String::new()));
        } else if let Some(name) = setting(format!("mpir_cvar_{collective}_intra_algorithm")) {
            return Some((format!("mpich:{name}"), String::new()));
        }
        let value = setting("coll_tuned_use_dynamic_rules".into()).and(tuned(""))?;
        let library =
            if library.profile().family == LibraryFamily::OpenMpi { library } else { Library::default() };
        let tunables = TuningFormat::of(library).algorithms(collective);
        let is_named = |name: &str| name.replace('-', "_") == format!("openmpi:{}", value.replace('-', "_"));
        let found = (1usize..)
            .zip(tunables)
            .find(|(id, one)| value.parse() == Ok(*id) || is_named(one.choice.algorithm));
        let Some((_, tunable)) = found else { return Some((format!("openmpi:{value}"), String::new())) };
        let given =
            [("segment", tunable.segment, "_segmentsize"), ("fanout", tunable.fanout, "_chain_fanout")];
        let given = given.iter().filter(|(_, is_taken, _)| *is_taken);
        let given: Vec<_> =
            given.filter_map(|(name, _, ending)| Some(format!("{name}: {}", tuned(ending)?))).collect();
        let parameters = if given.is_empty() { String::new() } else { format!("({})", given.join(", ")) };
        Some((tunable.choice.algorithm.to_owned(), parameters))
    }
}
