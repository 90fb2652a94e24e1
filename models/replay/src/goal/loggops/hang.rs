//! Explains why a schedule has not finished. It has no cycle within a rank, so each blocked rank has a receive or a
//! rendezvous that has started and found no partner.

use std::collections::BTreeMap;

use crate::{
    goal::schedule::{ANY, Kind, Operation},
    places::name_places,
};
use collsim_mpi::{Blocked, Finding, Outcome, Verdict, WaitEdge, WaitGraph, WaitNode};
use collsim_sim_core::{Lookup, RangeSet};

use super::engine::Engine;

/// A send or a receive as (kind, destination, source, tag).
type Pattern = (Kind, u32, u32, u32);

/// The operation that stands for all that a blocked rank waits for.
#[derive(Clone, Copy)]
struct Wait<'a> {
    rank: u32,
    operation: &'a Operation,
    line: u32,
    /// A rank that has a partner for it still to start. Without one it can never end.
    hope: Option<u32>,
    on_cycle: bool,
}

/// The patterns of the receives that fit a send.
fn fitting(kind: Kind, source: u32, send: &Operation) -> [Pattern; 4] {
    [(source, send.tag), (ANY, send.tag), (source, ANY), (ANY, ANY)]
        .map(|(source, tag)| (kind, send.peer, source, tag))
}

/// One wait for each blocked rank, ascending. A hopeless one goes before others.
fn waits<'a>(engine: &Engine<'a>) -> Vec<Wait<'a>> {
    let (schedule, mut to_come) = (engine.schedule, Lookup::<Pattern, u32>::default());
    for (rank, block) in (0..).zip(&schedule.blocks) {
        for operation in block.clone().filter(|&id| !engine.has_started(id)).map(|id| schedule.operation(id))
        {
            let patterns = match operation.kind {
                Kind::Send => &fitting(Kind::Send, rank, operation)[..],
                Kind::Receive => &[(Kind::Receive, rank, operation.peer, operation.tag)],
                Kind::Calc => &[],
            };
            for &pattern in patterns {
                to_come.entry(pattern).or_insert(rank);
            }
        }
    }
    let mut waits = Vec::new();
    let mut note = |rank, id, hope: Option<&u32>| {
        let (operation, line) = (schedule.operation(id), schedule.line_of(id));
        waits.push(Wait { rank, operation, line, hope: hope.copied(), on_cycle: false });
    };
    for rank in 0..schedule.blocks.len() as u32 {
        for id in engine.posted_at(rank) {
            let receive = schedule.operation(id);
            note(rank, id, to_come.get(&(Kind::Send, rank, receive.peer, receive.tag)));
        }
        for (source, id) in engine.unexpected_at(rank) {
            let send = schedule.operation(id);
            if send.amount > engine.parameters.eager_limit.0 {
                note(
                    source,
                    id,
                    fitting(Kind::Receive, source, send).iter().find_map(|form| to_come.get(form)),
                );
            }
        }
    }
    waits.sort_by_key(|wait| (wait.rank, wait.hope.is_some(), wait.line));
    waits.dedup_by_key(|wait| wait.rank);
    waits
}

/// Marks the waits that lie on cycles, and gives the first cycle in its order.
fn mark_cycles<'a>(waits: &mut [Wait<'a>]) -> Vec<Wait<'a>> {
    let (mut seen, mut first) = (vec![false; waits.len()], Vec::new());
    for start in 0..waits.len() {
        let (mut walk, mut at) = (Vec::new(), Some(start));
        while let Some(place) = at.filter(|&place| !std::mem::replace(&mut seen[place], true)) {
            walk.push(place);
            at = waits[place].hope.and_then(|peer| waits.binary_search_by_key(&peer, |wait| wait.rank).ok());
        }
        let cycle = walk.iter().skip_while(|&&place| Some(place) != at);
        cycle.clone().for_each(|&place| waits[place].on_cycle = true);
        if first.is_empty() {
            first.extend(cycle.map(|&place| waits[place]));
        }
    }
    first
}

impl Wait<'_> {
    fn is_cause(&self) -> bool {
        self.on_cycle || self.hope.is_none()
    }

    fn need(&self) -> String {
        let Operation { kind, tag, amount, .. } = *self.operation;
        match kind {
            Kind::Send => format!("to receive {amount} B with tag {tag}"),
            _ if tag == ANY => "to send with any tag".into(),
            _ => format!("to send with tag {tag}"),
        }
    }

    fn tell(&self, origin: &str) -> String {
        let (peer, line) = (self.operation.peer, self.line);
        let peer = if peer == ANY { "any rank".into() } else { format!("rank {peer}") };
        format!("rank {} waits ({origin}:{line}) for {peer} {}", self.rank, self.need())
    }
}

pub(super) fn explain(engine: &Engine, outcome: &mut Outcome) {
    let mut waits = waits(engine);
    let cycle = mark_cycles(&mut waits);
    outcome.verdict = Verdict::Hang;
    outcome.causes.extend(unmatched(engine, &waits).into_iter().chain(circular(engine, &waits, &cycle)));
    outcome.warnings.extend(unreceived(engine));
    let mut groups = BTreeMap::<_, Vec<Wait>>::new();
    for &wait in &waits {
        let key = (!wait.is_cause(), wait.on_cycle, wait.operation.kind, wait.operation.peer == ANY);
        groups.entry(key).or_default().push(wait);
    }
    outcome.blocked = groups.values().map(|waits| summarise(waits, outcome.ranks)).collect();
    name_places(outcome, |_| &engine.schedule.origin);
    outcome.wait_graph = Some(graph(engine, &outcome.blocked, groups.values()));
}

fn unmatched(engine: &Engine, waits: &[Wait]) -> Option<Finding> {
    let hopeless = waits.iter().filter(|wait| wait.hope.is_none());
    let first = hopeless.clone().next()?;
    let why = match first.operation.kind {
        Kind::Send => "but no receive that fits is left, and a message larger than S needs one",
        _ => "but no send that fits is left",
    };
    let text = format!("{}, {why}", first.tell(&engine.schedule.origin));
    let finding = Finding::new("unmatched", hopeless.map(|wait| wait.rank).collect(), text);
    Some(
        finding
            .fix("give each send one receive with its source and tag; a wildcard may have taken this one's"),
    )
}

fn circular(engine: &Engine, waits: &[Wait], cycle: &[Wait]) -> Option<Finding> {
    const MOST_TOLD: usize = 4;
    let mut told: Vec<_> =
        cycle.iter().take(MOST_TOLD).map(|wait| wait.tell(&engine.schedule.origin)).collect();
    told.extend((cycle.len() > MOST_TOLD).then(|| format!("and {} more", cycle.len() - MOST_TOLD)));
    let fix = if cycle.iter().any(|wait| wait.operation.kind == Kind::Send) {
        let limit = engine.parameters.eager_limit.0;
        format!("let no receive require a send: above S = {limit} B a send ends only once it is received")
    } else {
        "let one of these ranks send before it receives".into()
    };
    let ranks = waits.iter().filter(|wait| wait.on_cycle).map(|wait| wait.rank).collect();
    (!cycle.is_empty())
        .then(|| Finding::new("cycle", ranks, format!("a cycle of waits: {}", told.join("; "))).fix(fix))
}

/// The warning of eager messages that no receive has taken.
pub(super) fn unreceived(engine: &Engine) -> Option<Finding> {
    let schedule = engine.schedule;
    let left = (0..schedule.blocks.len() as u32).flat_map(|rank| engine.unexpected_at(rank));
    let left: Vec<_> =
        left.filter(|&(_, id)| schedule.operation(id).amount <= engine.parameters.eager_limit.0).collect();
    let &(source, id) = left.first()?;
    let (Operation { peer, tag, .. }, line) = (schedule.operation(id), schedule.line_of(id));
    let more = if left.len() > 1 { format!(", nor are {} others", left.len() - 1) } else { String::new() };
    let text = format!(
        "the message of rank {source} to rank {peer} with tag {tag} ({}:{line}) is never received{more}",
        schedule.origin
    );
    let finding = Finding::new("unreceived_message", left.iter().map(|&(source, _)| source).collect(), text);
    Some(finding.fix("give each send a receive with its source and tag"))
}

fn summarise(waits: &[Wait], ranks: u32) -> Blocked {
    let first = waits[0];
    let any = first.operation.peer == ANY;
    let waits_for = if any {
        (0..ranks).filter(|&peer| waits.len() > 1 || peer != first.rank).collect()
    } else {
        waits.iter().map(|wait| wait.operation.peer).collect()
    };
    Blocked {
        ranks: waits.iter().map(|wait| wait.rank).collect(),
        call: first.operation.kind.call(),
        waits_for,
        waits_for_any: any,
        need: first.need(),
        is_cause: first.is_cause(),
        line: (waits.len() == 1).then_some(first.line),
        code: None,
        algorithm: None,
        steps: RangeSet::default(),
    }
}

fn graph<'a>(
    engine: &Engine,
    blocked: &[Blocked],
    groups: impl Iterator<Item = &'a Vec<Wait<'a>>>,
) -> WaitGraph {
    let node = |ranks, state: &str, is_cause| WaitNode { ranks, state: state.into(), is_cause };
    let mut nodes: Vec<_> =
        blocked.iter().map(|group| node(group.ranks.clone(), group.call, group.is_cause)).collect();
    let awaited = blocked.iter().flat_map(|group| group.waits_for.iter());
    let finished: RangeSet = awaited.filter(|&rank| engine.has_finished(rank)).collect();
    nodes.extend((!finished.is_empty()).then(|| node(finished, "finished", false)));
    let mut edges = Vec::new();
    for (from, (group, waits)) in blocked.iter().zip(groups).enumerate() {
        for (to, node) in nodes.iter().enumerate() {
            if group.waits_for.iter().any(|peer| node.ranks.contains(peer)) {
                let on_cycle = waits[0].on_cycle && node.is_cause;
                edges.push(WaitEdge {
                    from,
                    to,
                    label: group.need.clone(),
                    any: group.waits_for_any,
                    on_cycle,
                });
            }
        }
    }
    WaitGraph { nodes, edges }
}
