//! Chooses the records of a run that a page has room for, and says what each call has sent and received.

use std::collections::BTreeMap;

use collsim_models::{CallSpan, Outcome, Purpose, Rank};
use collsim_sim_core::{Bytes, RangeSet, Time};
use serde::Serialize;

use crate::{Unit, run::fold::Folded};

/// A stretch of time in which the page lacks some records.
#[derive(Serialize)]
pub(super) struct Gap {
    pub(super) start: f64,
    pub(super) end: Option<f64>,
    pub(super) text: String,
}

#[derive(Default, Serialize)]
pub(super) struct Gaps(pub(super) Vec<Gap>);

impl Gaps {
    /// About `most` of `records`, which are called `name`: the first and the last, since how a run starts and ends matters
    /// most. `look` gives the start of one, and whether it is needed wherever it lies.
    pub(super) fn thin<'a, T>(
        &mut self,
        (name, most): (&str, usize),
        records: &[&'a T],
        look: impl Fn(&T) -> (Time, bool),
    ) -> Vec<&'a T> {
        if records.len() <= most {
            return records.to_vec();
        }
        let (first, rest) = records.split_at(most / 2);
        let (middle, last) = rest.split_at(rest.len() - most / 2);
        let needed: Vec<_> = middle.iter().copied().filter(|record| look(record).1).take(most / 10).collect();
        let (start, end) = (look(middle[0]).0.as_ns_f64(), look(last[0]).0.as_ns_f64());
        let count = middle.len() - needed.len();
        let text = format!("{} {name} are left out here", Unit::Count.write(count as f64));
        self.0.extend((count > 0).then_some(Gap { start, end: Some(end), text }));
        [first, &needed, last].concat()
    }
}

#[derive(Default)]
struct Flow {
    messages: u64,
    bytes: Bytes,
    peers: Vec<u32>,
}

impl Flow {
    fn tell(&self, (verb, preposition): (&str, &str)) -> String {
        let peers = self.peers.iter().copied().collect::<RangeSet>().as_ranks();
        let parts = if self.messages > 1 { format!(" in {} messages", self.messages) } else { String::new() };
        format!("{verb} {}{parts} {preposition} {peers}", self.bytes.unrounded())
    }
}

/// For each of the `calls` of the rows, in their order: what its rank has sent and taken in during it.
pub(super) fn traffic(outcome: &Outcome, run: &Folded, calls: &[&CallSpan]) -> Vec<String> {
    let starts: BTreeMap<(Rank, Time), usize> =
        calls.iter().enumerate().map(|(index, call)| ((call.rank, call.start), index)).collect();
    // By the words before and after their bytes.
    let mut flows: Vec<BTreeMap<(&str, &str), Flow>> = calls.iter().map(|_| BTreeMap::new()).collect();
    let mut add = |rank: Rank, time: Time, words, peer: Rank, bytes| {
        let latest =
            run.shows(rank).then(|| starts.range((rank, Time::ZERO)..=(rank, time)).next_back()).flatten();
        if let Some((_, &index)) =
            latest.filter(|(_, index)| calls[**index].end.is_none_or(|end| time <= end))
        {
            let flow = flows[index].entry(words).or_default();
            (flow.messages, flow.bytes) = (flow.messages + 1, flow.bytes + bytes);
            flow.peers.push(peer.0);
        }
    };
    for message in outcome.timeline.iter().flat_map(|timeline| &timeline.messages) {
        // The target of a one-sided operation makes no call for it.
        let (at_start, at_end) = match message.purpose {
            Purpose::Message => (Some(("Sends", "to")), Some(("Takes in", "from"))),
            Purpose::Put => (Some(("Puts", "into the window of")), None),
            Purpose::Atomic => (Some(("Updates", "in the window of")), None),
            Purpose::Fetched => (None, Some(("Gets", "from the window of"))),
            Purpose::Get | Purpose::Synchronisation => continue,
        };
        if let Some(words) = at_start {
            add(message.from, message.sent, words, message.to, message.bytes);
        }
        if let Some((words, time)) = at_end.zip(message.received) {
            // A message that ends one call belongs to that, and not to the next.
            add(message.to, time.saturating_sub(Time::from_ps(1)), words, message.from, message.bytes);
        }
    }
    let tell = |flows: &BTreeMap<_, Flow>| {
        flows.iter().map(|(&words, flow)| flow.tell(words)).collect::<Vec<_>>().join("\n")
    };
    flows.iter().map(tell).collect()
}
