//! Omni-Path's `opareport -o links` and `opareport -o topology`.

use collsim_sim_core::{InputError, Rate};

use super::{
    infiniband::unreadable,
    listing::{Kind, Listing, Node, Port},
    text::{hex, lines, split_words},
    xml::Element,
};
use crate::graph::Draft;

const CUT_SHORT: &str = "the file is cut short or damaged: run opareport again";

pub(super) fn is_links_line(line: &str) -> bool {
    line.starts_with("<->") || line.contains("Links in Fabric")
}

/// From `100g`.
fn rate(text: &str) -> Option<Rate> {
    let gigabits: f64 = text.trim().strip_suffix(['g', 'G'])?.parse().ok()?;
    (gigabits > 0.0 && gigabits < 1e6).then(|| Rate::from_gbit_per_sec(gigabits))
}

fn add_node(listing: &mut Listing, guid: &str, kind: &str, description: &str) -> Option<usize> {
    let kind = match kind {
        "SW" => Kind::Switch,
        "FI" | "CA" => Kind::Nic,
        _ => return None,
    };
    Some(listing.add(Node::with_guid(kind, hex(guid)?, description)))
}

/// Each cable is a line that starts with its rate, and one that starts with `<->`.
pub(super) fn read_links(text: &str, origin: &str) -> Result<Draft, InputError> {
    let mut listing = Listing::default();
    let mut announced = None;
    let mut open: Option<(Port, Option<Rate>, usize)> = None;
    let half = |line| InputError::new("this cable has only one end").fix(CUT_SHORT).at_line(origin, line);
    for (number, line) in lines(text) {
        let ([first, guid, port, kind], description) = split_words(line);
        if let Some((count, _)) = line.split_once("Links in Fabric") {
            announced = count.trim().parse().ok().map(|count| (count, number));
        } else if first == "<->" || guid.starts_with("0x") {
            let port = add_node(&mut listing, guid, kind, description).zip(port.parse().ok());
            let port = port.ok_or_else(|| unreadable(line).fix(CUT_SHORT).at_line(origin, number))?;
            match (open.take(), first == "<->") {
                (None, false) => open = Some((port, rate(first), number)),
                (Some((peer, rate, line)), true) => {
                    listing.connect([peer, port], rate, line).map_err(|error| error.at_line(origin, line))?;
                }
                (Some((_, _, line)), false) => return Err(half(line)),
                (None, true) => return Err(half(number)),
            }
        }
    }
    match open {
        Some((_, _, line)) => Err(half(line)),
        None => finish(listing, announced, origin),
    }
}

pub(super) fn read_topology(report: &Element, origin: &str) -> Result<Draft, InputError> {
    let mut listing = Listing::default();
    let add = |listing: &mut Listing, element: &Element| {
        let field = |name| element.child_text(name).unwrap_or_default();
        add_node(listing, field("NodeGUID"), field("NodeType"), field("NodeDesc")).ok_or_else(|| {
            let cause = format!("this <{}> lacks a valid <NodeGUID> or <NodeType>", element.name);
            InputError::new(cause)
                .fix("use the output of opareport -o topology")
                .at_line(origin, element.line)
        })
    };
    let groups =
        report.children("Nodes").flat_map(|nodes| nodes.children("FIs").chain(nodes.children("Switches")));
    for node in groups.flat_map(|group| group.children("Node")) {
        add(&mut listing, node)?;
    }
    let Some(summary) = report.children("LinkSummary").next() else {
        return Err(InputError::new("the report has no <LinkSummary>")
            .at(origin)
            .fix("run opareport -o topology"));
    };
    for link in summary.children("Link") {
        let mut ends = Vec::new();
        for port in link.children("Port") {
            let node = add(&mut listing, port)?;
            ends.extend(port.child_text("PortNum").and_then(|number| Some((node, number.parse().ok()?))));
        }
        let ends =
            ends.try_into().map_err(|_| InputError::new("a <Link> needs two <Port>s, each with a <PortNum>"));
        let connected =
            ends.and_then(|ends| listing.connect(ends, link.child_text("Rate").and_then(rate), link.line));
        connected.map_err(|error| error.at_line(origin, link.line))?;
    }
    let announced =
        summary.children("LinkCount").find_map(|count| Some((count.text.trim().parse().ok()?, count.line)));
    finish(listing, announced, origin)
}

/// `announced` is the number of cables that the report promises, and its line.
fn finish(listing: Listing, announced: Option<(usize, usize)>, origin: &str) -> Result<Draft, InputError> {
    match announced {
        Some((count, line)) if count > listing.cables.len() => Err(InputError::new(format!(
            "{count} links are announced, and only {} follow",
            listing.cables.len()
        ))
        .at_line(origin, line)
        .fix("run opareport again; if you took links out on purpose, correct this number")),
        _ => listing.into_draft(origin),
    }
}
