//! Reports the causes outside the program: ranks that a fault has stopped, and messages that one has dropped.

use std::collections::{BTreeMap, BTreeSet};

use collsim_faults::Loss;
use collsim_kernel::Envelope;
use collsim_sim_core::RangeSet;
use collsim_spec::Rank;

use super::{
    Causes, Quiescence,
    waits::{Awaited, Peers, Wait},
    words::set_of,
};

pub(super) fn blame_crashes(quiescence: &mut Quiescence, causes: &mut Causes) {
    let snapshot = quiescence.snapshot;
    let crashed = set_of(snapshot.ranks().filter(|&rank| has_crashed(quiescence, rank)));
    let Some(first) = crashed.first().map(Rank) else { return };
    causes.note(("crash", ""), &crashed, || {
        let place = match snapshot.rank(first).activity.call {
            "" => "before its first call".to_owned(),
            _ => format!("in {}", quiescence.call_site(first)),
        };
        let more = match crashed.len() {
            1 => String::new(),
            ranks => format!(", as did {} more", ranks - 1),
        };
        let text = format!(
            "rank {first} crashed at {} {place}{more}, and nothing tells the others",
            snapshot.rank(first).clock
        );
        (text, Some("have the launcher end the job when a rank dies, and restart from a checkpoint".into()))
    });
    let has_victim: Vec<_> = quiescence.sets.iter().map(|set| overlap(set, &crashed)).collect();
    for wait in &mut quiescence.waits {
        // A wildcard that a dead rank could have matched is on no cycle of the living.
        wait.is_lost |= wait.any && matches!(wait.peers, Peers::Set(set) if has_victim[set as usize]);
        wait.explained |= match (wait.peers, wait.need.envelope()) {
            (Peers::Set(set), _) => has_victim[set as usize] && (wait.is_dead_end || wait.any),
            (Peers::One(peer), _) | (_, Some(Envelope { source: peer, .. })) => crashed.contains(peer.0),
            _ => false,
        };
    }
}

fn has_crashed(quiescence: &Quiescence, rank: Rank) -> bool {
    let state = &quiescence.snapshot.rank(rank);
    state.halted && !state.has_finished && quiescence.place_of(rank).is_none()
}

fn overlap(a: &RangeSet, b: &RangeSet) -> bool {
    RangeSet::from_ranges(a.ranges().chain(b.ranges())).len() < a.len() + b.len()
}

/// Reports the waits for something that a fault has dropped. Such a wait is for no rank, and on no cycle.
pub(super) fn blame_losses<'a>(
    quiescence: &mut Quiescence<'a>,
    lost_active: &BTreeMap<Rank, &'a Loss>,
    causes: &mut Causes,
) {
    let mut by_ends = BTreeMap::<_, Vec<&Loss>>::new();
    for loss in quiescence.snapshot.losses() {
        by_ends.entry((loss.to, loss.from)).or_default().push(loss);
        by_ends.entry((loss.from, loss.to)).or_default().push(loss);
    }
    let mut told = BTreeSet::new();
    for place in 0..quiescence.waits.len() {
        let wait = &quiescence.waits[place];
        let (first, last) = match (wait.peers, wait.need.envelope()) {
            (Peers::One(peer), _) | (Peers::Nobody, Some(Envelope { source: peer, .. })) => (peer, peer),
            _ => (Rank(0), Rank(u32::MAX)),
        };
        let mut candidates =
            by_ends.range((wait.rank, first)..=(wait.rank, last)).flat_map(|(_, losses)| losses);
        let own = candidates.find(|loss| holds_up(quiescence, wait, loss)).copied();
        let Some(loss) =
            own.or_else(|| lost_by_peer(quiescence, wait, lost_active)).filter(|_| !wait.explained)
        else {
            continue;
        };
        let describe = || {
            let Loss { from, to, bytes, reason, .. } = loss;
            let what = match loss.envelope {
                Some((context, tag @ 0..)) if context != Envelope::ACTIVE => {
                    format!("a message of {} B with tag {tag}", bytes.0)
                }
                Some(_) => format!("a message of {} B", bytes.0),
                None => "part of a transfer".to_owned(),
            };
            let (rank, place) = (wait.rank, quiescence.call_site(wait.rank));
            let text = format!(
                "{what} from rank {from} to rank {to} never arrived: {reason}. Rank {rank} waits for it in {place}"
            );
            let fix =
                "MPI sends nothing twice: repair the transport, or use an algorithm without this message";
            (text, Some(fix.into()))
        };
        // Both ends may wait for one transfer.
        if told.insert((loss.from, loss.to, loss.envelope)) {
            causes.note(("lost_message", ""), &set_of([loss.from, loss.to]), describe);
        }
        let wait = &mut quiescence.waits[place];
        (wait.explained, wait.is_lost) = (true, true);
    }
}

/// The first message of a window or a named barrier that each rank has lost.
pub(super) fn lost_active_messages<'a>(quiescence: &Quiescence<'a>) -> BTreeMap<Rank, &'a Loss> {
    let is_active = |loss: &&Loss| loss.envelope.is_some_and(|(context, _)| context == Envelope::ACTIVE);
    quiescence.snapshot.losses().iter().rev().filter(is_active).map(|loss| (loss.from, loss)).collect()
}

/// A rank may wait for what another has told a third, such as the release of a lock.
fn lost_by_peer<'a>(
    quiescence: &Quiescence,
    wait: &Wait,
    lost: &BTreeMap<Rank, &'a Loss>,
) -> Option<&'a Loss> {
    let peers = (matches!(wait.need, Awaited::Other { .. }) && !lost.is_empty())
        .then(|| quiescence.peers_of([wait]))?;
    lost.values().copied().find(|loss| peers.contains(loss.from.0))
}

fn holds_up(quiescence: &Quiescence, wait: &Wait, loss: &Loss) -> bool {
    let fits = |wanted: Envelope, source| {
        loss.envelope.map(|(context, tag)| wanted.fits(Envelope { source, context, tag }))
    };
    let other_end = if loss.to == wait.rank { loss.from } else { loss.to };
    match wait.need {
        Awaited::Message(wanted) => loss.to == wait.rank && fits(wanted, loss.from) == Some(true),
        Awaited::Receive { .. } => false,
        Awaited::Delivery(envelope) => fits(envelope, other_end).unwrap_or(true),
        Awaited::Other { .. } => {
            loss.envelope.is_none_or(|(context, _)| context == Envelope::ACTIVE)
                && match wait.peers {
                    Peers::Set(set) => quiescence.sets[set as usize].contains(other_end.0),
                    _ => true,
                }
        }
    }
}
