//! A disagreement on one collective, in words.

use std::collections::BTreeMap;

use collsim_payloads::Layout;
use collsim_sim_core::RangeSet;
use collsim_spec::{AlgorithmSpec, Rank};

use super::{
    Causes,
    words::{agree, listed, set_of},
};
use crate::{
    Meeting, Source,
    collectives::{Aspect, Choice, Signature, UnequalCounts},
    comm::Runtime,
};

/// Ranks that agree with each other, and what they do, to follow their name.
type Party = (RangeSet, String);

/// `collective 3 on MPI_COMM_WORLD`.
pub(super) fn occasion(meeting: &Meeting) -> String {
    let venue = match meeting.comm.id {
        0 => "MPI_COMM_WORLD".to_owned(),
        _ => format!("the communicator of {}", set_of(meeting.comm.group.members()).as_ranks()),
    };
    format!("collective {} on {venue}", u64::from(meeting.sequence) + 1)
}

/// Reports that the ranks in `meeting` disagree on `aspect`.
pub(super) fn report(runtime: &Runtime, meeting: &Meeting, aspect: Aspect, findings: &mut Causes) {
    const ORDER: &str = "call the same collectives in the same order on all ranks of a communicator";
    const ALGORITHM: &str =
        "force one algorithm, or give all nodes the same library, settings and tuning table";
    let call = meeting.first.activity.call;
    let (kind, subject, (culprits, story), fix) = match aspect {
        Aspect::Call => ("collective_mismatch", String::new(), tell(by_call(runtime, meeting)), ORDER),
        Aspect::Root => {
            let passes = |ranks: &RangeSet, call: &Signature| format!("{} root {}", pass(ranks), call.root);
            let parties = parties(runtime, meeting, |call| call.root, passes);
            (
                "root_mismatch",
                format!("the root of {call}, "),
                tell(parties),
                "pass the same root on all ranks",
            )
        }
        Aspect::Size if meeting.first.has_own_counts() => (
            "count_mismatch",
            format!("the counts of {call}, "),
            by_pairs(runtime, meeting),
            "give each receiver the count that its sender passes",
        ),
        Aspect::Size => (
            "count_mismatch",
            format!("the size of {call}, "),
            tell(by_size(runtime, meeting)),
            "pass the same counts on all ranks",
        ),
        Aspect::Algorithm => {
            let deed = |ranks: &RangeSet, call: &Signature| runs(runtime, ranks, call.algorithm);
            let parties = parties(runtime, meeting, |call| call.algorithm, deed);
            ("algorithm_mismatch", format!("the algorithm of {call}, "), tell(parties), ALGORITHM)
        }
        Aspect::InnerAlgorithm => {
            let (inner, choices) = meeting.inner_dispute().expect("that is the dispute");
            let party = |(choice, ranks)| {
                let ranks = set_of(ranks);
                let deed = runs(runtime, &ranks, Some(choice));
                (ranks, deed)
            };
            let place = Source::aside(runtime.source.get(), meeting.first.activity.line);
            let subject = format!("the algorithm of the {inner} within {call}{place}, ");
            ("algorithm_mismatch", subject, tell(choices.into_iter().map(party).collect()), ALGORITHM)
        }
    };
    findings.note((kind, ""), &culprits, || {
        (format!("the ranks disagree on {subject}{}: {story}", occasion(meeting)), Some(fix.to_owned()))
    });
}

fn pass(ranks: &RangeSet) -> &'static str {
    agree(ranks, "passes", "pass")
}

fn runs(runtime: &Runtime, ranks: &RangeSet, choice: Option<Choice>) -> String {
    let planner = &runtime.planner;
    let name = choice.map(|(index, knobs)| AlgorithmSpec::new(planner.name_of(index), knobs).to_string());
    format!("{} {}", agree(ranks, "runs", "run"), name.as_deref().unwrap_or("nothing"))
}

/// Those who have entered `meeting`, divided by the `value` of their calls.
fn parties<Value: Ord>(
    runtime: &Runtime,
    meeting: &Meeting,
    value: impl Fn(&Signature) -> Value,
    deed: impl Fn(&RangeSet, &Signature) -> String,
) -> Vec<Party> {
    let others = meeting.others.borrow();
    let unlike_first = set_of(others.iter().map(|call| call.rank));
    let like_first = meeting.members(true).filter(|rank| !unlike_first.contains(rank.0)).collect();
    let mut by_value = BTreeMap::<_, (Vec<Rank>, _)>::new();
    by_value.insert(value(&meeting.first), (like_first, &meeting.first));
    for call in others.iter() {
        by_value.entry(value(call)).or_insert((Vec::new(), call)).0.push(call.rank);
    }
    let party = |(ranks, call): (Vec<Rank>, &Signature)| {
        let ranks = set_of(ranks);
        let deed = deed(&ranks, call) + &Source::aside(runtime.source.get(), call.activity.line);
        (ranks, deed)
    };
    by_value.into_values().map(party).collect()
}

/// The ranks at fault and what all parties do. The largest party is taken to be right, if there is one.
fn tell(mut parties: Vec<Party>) -> (RangeSet, String) {
    parties.sort_by_key(|(ranks, _)| (ranks.len(), ranks.first()));
    let has_majority = parties[parties.len() - 2].0.len() < parties[parties.len() - 1].0.len();
    let odd = parties[..parties.len() - usize::from(has_majority)].iter().flat_map(|party| party.0.ranges());
    let clauses = parties.iter().map(|(ranks, deed)| format!("{} {deed}", ranks.as_ranks()));
    (RangeSet::from_ranges(odd), listed(clauses))
}

fn by_call(runtime: &Runtime, meeting: &Meeting) -> Vec<Party> {
    let deed = |ranks: &RangeSet, call: &Signature| {
        let place = if call.is_elsewhere { " on another communicator" } else { "" };
        format!("{} {}{place}", agree(ranks, "calls", "call"), call.activity.call)
    };
    parties(runtime, meeting, |call| (call.activity.call, call.is_elsewhere), deed)
}

/// Uneven counts are told apart by the first block on which some rank differs from the first rank.
fn by_size(runtime: &Runtime, meeting: &Meeting) -> Vec<Party> {
    let (first, others) = (&meeting.first.layout, meeting.others.borrow());
    let odd: Vec<&Layout> =
        others.iter().map(|call| &call.layout).filter(|&layout| layout != first).collect();
    let are_even = first.is_even() && odd.iter().all(|layout| layout.is_even());
    let differs = |&block: &u32| odd.iter().any(|layout| layout.size(block) != first.size(block));
    let Some(block) = (0..first.blocks()).find(differs) else {
        let deed =
            |ranks: &RangeSet, call: &Signature| format!("{} {} counts", pass(ranks), call.layout.blocks());
        return parties(runtime, meeting, |call| call.layout.blocks(), deed);
    };
    let owner = meeting.comm.group.member(block).filter(|_| !are_even);
    let owner = owner.map(|rank| format!(" for the block of rank {rank}")).unwrap_or_default();
    let deed = |ranks: &RangeSet, call: &Signature| {
        format!("{} {} B{owner}", pass(ranks), call.layout.size(block).0)
    };
    parties(runtime, meeting, |call| call.layout.size(block), deed)
}

/// One rank that disagrees with several is taken to be wrong, and so is the one rank that disagrees with a root that
/// others agree with.
fn by_pairs(runtime: &Runtime, meeting: &Meeting) -> (RangeSet, String) {
    let (mut first, mut pairs, mut quarrels) = (None, 0u64, BTreeMap::<u32, u64>::new());
    meeting.with_unequal_counts(|unequal| {
        for pair in unequal {
            (first, pairs) = (first.or(Some(pair)), pairs + 1);
            *quarrels.entry(pair.from).or_default() += 1;
            *quarrels.entry(pair.to).or_default() += u64::from(pair.to != pair.from);
        }
    });
    let UnequalCounts { from, to, sent, expected } = first.expect("that is the dispute");
    let root_has_majority =
        meeting.first.collective.has_root() && 2 * pairs < meeting.members(true).count() as u64;
    if root_has_majority {
        quarrels.remove(&meeting.first.root);
    } else if quarrels.values().any(|&count| count == pairs) {
        quarrels.retain(|_, count| *count == pairs);
    }
    let rank = |position| meeting.comm.group.member(position).expect("only members enter a meeting");
    let others = meeting.others.borrow();
    let place = |position| {
        let call = others.iter().find(|call| call.rank == rank(position)).unwrap_or(&meeting.first);
        Source::aside(runtime.source.get(), call.activity.line)
    };
    let mut story = format!(
        "rank {} sends {} B to rank {}{}, which expects {} B{}",
        rank(from),
        sent.0,
        rank(to),
        place(from),
        expected.0,
        place(to)
    );
    if pairs > 1 {
        story += &format!("; {pairs} pairs differ in all");
    }
    (set_of(quarrels.into_keys().map(rank)), story)
}
