//! Prints the summary of a topology, and a route through it.

use collsim_sim_core::Rate;
use collsim_topologies::{LinkId, Summary, Topology};

use super::{Table, beside, count, grouped, words};
use crate::output::{BAD, BOLD, WARN};

const LABEL_WIDTH: usize = 18;
/// Of slow cables or broken routes.
const MOST_LISTED: usize = 8;

/// `usual` is the rate of cables that state none.
pub(crate) fn summary(topology: &Topology, summary: &Summary, usual: Rate) -> String {
    let rates = summary
        .rates
        .iter()
        .map(|&(rate, cables)| format!("{} at {}", grouped(cables.into()), rate_text(usual, rate)));
    let left_out = (summary.cables_left_out > 0).then(|| format!("{} left out", summary.cables_left_out));
    let cables = rates.chain(left_out).collect::<Vec<_>>().join(", ");
    let mut text = format!("{BOLD}{}{BOLD:#}\n\n", topology.description());
    text += &section("hosts", [grouped(topology.hosts().into())]);
    text += &section("switches", [grouped(topology.switches().into())]);
    text += &section("links", [format!("{} ({cables})", grouped(summary.cables.into()))]);
    text += &section("diameter", [format!("{} from host to host", count(summary.diameter, "link"))]);
    let narrowest = summary.oversubscription.iter();
    text += &section(
        "oversubscription",
        narrowest.map(|it| format!("{}:1 {}", (it.ratio * 100.0).round() / 100.0, it.place)),
    );
    let parts = (summary.parts > 1)
        .then(|| format!("{} parts that no cable joins; a job must stay within one", summary.parts));
    text += &section(&format!("{WARN}disconnected{WARN:#}"), parts);
    let slow = summary.slow_links.iter().map(|slow| {
        format!("{}: {} among {}", topology.link_name(slow.link), slow.rate.in_bits(), slow.usual.in_bits())
    });
    text += &section(&format!("{WARN}slow links{WARN:#}"), abridged(slow));
    let broken = summary
        .broken_routes
        .iter()
        .map(|(fault, routes)| format!("{fault} ({} in all)", count(*routes, "route")));
    text += &section(&format!("{BAD}broken routes{BAD:#}"), abridged(broken));
    text + &section("assumed", topology.assumptions().iter().cloned())
}

pub(crate) fn route(topology: &Topology, path: &[LinkId], usual: Rate) -> String {
    if path.is_empty() {
        return "A host reaches itself without the fabric.".to_owned();
    }
    let mut table = Table::new(["link", "rate"]).left_aligned(2);
    for &link in path {
        table.row([topology.link_name(link), rate_text(usual, topology.link_rate(link))]);
    }
    let idle =
        topology.is_adaptive().then(|| "the fabric is idle; under load the route can differ".to_owned());
    let assumed = section("assumed", topology.assumptions().iter().cloned().chain(idle));
    format!("{BOLD}{}{BOLD:#}\n\n{table}\n{assumed}", topology.description())
}

fn rate_text(usual: Rate, rate: Option<Rate>) -> String {
    rate.map_or_else(|| format!("the fabric's {}", usual.in_bits()), Rate::in_bits)
}

fn section(label: &str, lines: impl IntoIterator<Item = String>) -> String {
    beside(LABEL_WIDTH, label, lines)
}

fn abridged(lines: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = words::more(lines.len(), MOST_LISTED);
    lines.take(MOST_LISTED).chain(more)
}
