//! Causes that lie with one wait: its peer has ended, its message went astray, or its protocol knows better.

use std::collections::BTreeMap;

use collsim_sim_core::RangeSet;

use super::{
    Causes,
    cycles::eager_remark,
    waits::{Need, Standstill, Wait},
    words::{agree, named, set_of},
};
use crate::{Rank, mpi::Context, transport::Envelope};

/// Reports what one-sided calls and polls have found out themselves. With `only_roots`, it leaves out the
/// waits for a rank that is itself a victim.
pub(super) fn blame_protocols(standstill: &mut Standstill, causes: &mut Causes, only_roots: bool) {
    for wait in standstill.waits.iter_mut().filter(|wait| !wait.explained) {
        let Need::Other { cause: Some(cause), .. } = &wait.need else { continue };
        if wait.is_root() || !only_roots {
            causes.note((cause.kind, ""), &cause.ranks, || (cause.text.clone(), cause.fix.clone()));
            // The cycle is still worth telling, since it shows why the peer does not act.
            wait.explained = !wait.on_cycle;
        }
    }
}

/// How a message that has arrived fails to fit a receive. The likelier mistakes come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    Tag,
    Communicator,
    Source,
}

impl Miss {
    fn between(wanted: Envelope, got: Envelope, wait: &Wait) -> Option<Self> {
        if wanted.fits(Envelope { tag: wanted.tag, ..got }) {
            Some(Self::Tag)
        } else if Context(got.context).is_collective() || Context(wanted.context).is_collective() {
            None
        } else if wanted.fits(Envelope { context: wanted.context, ..got }) {
            Some(Self::Communicator)
        } else {
            // While the wanted sender lives, a message from another is more likely just early.
            (wait.is_dead_end && wanted.fits(Envelope { source: wanted.source, ..got }))
                .then_some(Self::Source)
        }
    }

    /// What is wrong with the message, and the fix.
    fn describe(self, wanted: Envelope, got: Envelope) -> (String, String) {
        let (sender, tag) = (got.source, got.tag);
        match self {
            Self::Tag => (
                format!("from rank {sender} has arrived with tag {tag}"),
                format!("use one tag on both sides, or receive the message with tag {tag} first"),
            ),
            Self::Communicator => (
                format!("from rank {sender} has arrived with that tag on another communicator"),
                "send and receive on the same communicator".into(),
            ),
            Self::Source => (
                format!("has arrived from rank {sender}, and rank {} sends no more", wanted.source),
                format!("receive from rank {sender}, or make rank {} send too", wanted.source),
            ),
        }
    }
}

/// Reports receives at the root of the hang that a message in their rank's queue almost fits.
pub(super) fn blame_near_misses(standstill: &mut Standstill, causes: &mut Causes) {
    /// Keeps a rank with very many receives and messages from costing their product.
    const MOST_TRIES_OF_A_RANK: u32 = 8;
    let mut tries = (Rank(0), 0);
    for place in 0..standstill.waits.len() {
        let wait = &standstill.waits[place];
        let Need::Message(wanted) = wait.need else { continue };
        if wait.explained || !wait.is_root() {
            continue;
        }
        tries = (wait.rank, if tries.0 == wait.rank { tries.1 + 1 } else { 1 });
        if tries.1 > MOST_TRIES_OF_A_RANK {
            continue;
        }
        // In a collective the library's own tags only tell one call from the next.
        let misses = (standstill.world.unexpected_of(wait.rank))
            .filter(|message| message.envelope.tag.max(wanted.tag) >= 0)
            .filter_map(|message| Some((Miss::between(wanted, message.envelope, wait)?, message)));
        let Some((miss, message)) = misses.min_by_key(|(miss, _)| *miss) else { continue };
        let variant = ["tag", "communicator", "source"][miss as usize];
        causes.note(("near_miss", variant), &set_of([wait.rank, message.envelope.source]), || {
            let (mistake, fix) = miss.describe(wanted, message.envelope);
            (
                format!("{}, but a message of {} B {mistake}", standstill.tell(wait), message.bytes.0),
                Some(fix),
            )
        });
        standstill.waits[place].explained = !wait.on_cycle;
    }
}

/// Reports the ranks that have reached `MPI_Finalize` while others still need them.
pub(super) fn blame_finished_ranks(standstill: &Standstill, causes: &mut Causes) {
    let mut by_call = BTreeMap::<_, Vec<&Wait>>::new();
    for wait in standstill.waits.iter().filter(|wait| wait.is_dead_end && !wait.explained) {
        by_call.entry(standstill.call_of(wait.rank)).or_default().push(wait);
    }
    let finished_peers = |waits: &[&Wait]| {
        let peers = standstill.peers_of(waits.iter().copied());
        set_of(peers.iter().map(Rank).filter(|&peer| standstill.world.ranks[peer].has_finished()))
    };
    for (call, waits) in by_call {
        let (first, culprits) = (waits[0], finished_peers(&waits));
        if culprits.is_empty() {
            continue;
        }
        causes.note(("finished", call), &culprits, || {
            let mut text = format!(
                "{} {} reached MPI_Finalize, but {}",
                named(&culprits),
                agree(&culprits, "has", "have"),
                standstill.tell(first)
            );
            let others = set_of(waits.iter().map(|wait| wait.rank).filter(|&rank| rank != first.rank));
            if !others.is_empty() {
                text += &format!(", and {} likewise", named(&others));
            }
            text.extend(eager_remark(standstill, first).map(|remark| format!(". {remark}")));
            (text, Some(fix_for_finished(first, &finished_peers(&[first]))))
        });
    }
}

fn fix_for_finished(wait: &Wait, culprits: &RangeSet) -> String {
    let who = named(culprits);
    match wait.need {
        _ if wait.need.collective().is_some() => {
            "check that the algorithm sends each message that it receives, empty ones too".into()
        }
        Need::Message(_) if wait.any => "count the messages: more are received than are sent".into(),
        Need::Message(_) => format!("add the send on {who}, or check the source and the number of receives"),
        Need::Receive { .. } => format!("add the receive on {who}, or check the destination"),
        _ => format!("add the missing call on {who}"),
    }
}

/// The last resort: reports the waits that no rank could end, or else the first.
pub(super) fn blame_silence(standstill: &Standstill, causes: &mut Causes) {
    if !causes.is_empty() {
        return;
    }
    let mut silent: Vec<_> = standstill.waits.iter().filter(|wait| wait.is_root()).collect();
    if silent.is_empty() {
        silent.extend(standstill.waits.first());
    }
    let Some(first) = silent.first() else { return };
    causes.note(("stalled", ""), &set_of(silent.iter().map(|wait| wait.rank)), || {
        (format!("{}, and nothing that could end the wait is on its way", standstill.tell(first)), None)
    });
}
