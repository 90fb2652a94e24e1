//! Reads the layout of a job from an `mpirun` or similar line that its log has echoed.

use super::Launch;

const LAUNCHERS: [&str; 6] = ["mpirun", "mpiexec", "mpiexec.hydra", "srun", "jsrun", "aprun"];

/// `None` unless the line starts a job.
pub(super) fn parse(line: &str) -> Option<Launch> {
    let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
    let launcher = words.find_map(|word| word.rsplit('/').next().filter(|name| LAUNCHERS.contains(name)))?;
    let words: Vec<_> = words.take_while(|word| !word.contains("osu_") && !word.contains("IMB-")).collect();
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
            ranks = ranks.and_then(|sets| sets.checked_mul(per_set));
            count(&["-r", "--rs_per_host"]).and_then(|sets| sets.checked_mul(per_set))
        }
        _ => per_node.or(count(&["-N"])),
    };
    let mapping = map_by.filter(|by| !by.starts_with("ppr:")).map(str::to_owned);
    ranks.or(ranks_per_node).map(|_| Launch { ranks, ranks_per_node, algorithm: None, mapping })
}
