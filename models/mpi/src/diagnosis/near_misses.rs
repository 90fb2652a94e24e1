//! Finds messages that have arrived and almost fit a receive that hangs.

use std::collections::BTreeMap;

use collsim_kernel::{Envelope, RequestKind};
use collsim_spec::Rank;

use super::{
    Causes, Quiescence,
    waits::{Awaited, Wait},
    words::set_of,
};
use crate::comm::Context;

/// How a message that has arrived fails to fit a receive. The likelier mistakes come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    /// It does fit, but an earlier receive with a wildcard has matched it.
    Taken,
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

    fn name(self) -> &'static str {
        match self {
            Self::Taken => "taken",
            Self::Tag => "tag",
            Self::Communicator => "communicator",
            Self::Source => "source",
        }
    }

    /// What is wrong with the message, and the fix.
    fn describe(self, wanted: Envelope, got: Envelope) -> (String, String) {
        let (sender, tag) = (got.source, got.tag);
        match self {
            Self::Taken => (
                format!("from rank {sender} that fits has gone to an earlier receive with a wildcard"),
                "post the exact receive first, or narrow the wildcard".into(),
            ),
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
                format!(
                    "receive from rank {sender}, or make rank {} send too; if it did, look for an earlier ANY_SOURCE",
                    wanted.source
                ),
            ),
        }
    }
}

/// Reports receives at the root of the hang that a message in their rank's queue almost fits.
pub(super) fn blame(quiescence: &mut Quiescence, causes: &mut Causes) {
    /// Keeps a rank with very many receives and messages from costing their product.
    const MOST_TRIES_OF_A_RANK: u32 = 8;
    let (snapshot, mut taken) = (quiescence.snapshot, BTreeMap::<_, Vec<_>>::new());
    for request in
        snapshot.requests(|request| request.kind == RequestKind::Receive && request.envelope.has_wildcard())
    {
        taken.entry(request.owner).or_default().extend(request.matched);
    }
    let mut tries = (Rank(0), 0);
    for place in 0..quiescence.waits.len() {
        let wait = &quiescence.waits[place];
        let Awaited::Message(wanted) = wait.need else { continue };
        if wait.explained || !wait.is_root() {
            continue;
        }
        tries = (wait.rank, if tries.0 == wait.rank { tries.1 + 1 } else { 1 });
        if tries.1 > MOST_TRIES_OF_A_RANK {
            continue;
        }
        // In a collective the library's own tags only tell one call from the next.
        let misses = (snapshot.unexpected_of(wait.rank))
            .map(|message| (message.envelope, message.bytes))
            .filter(|message| message.0.tag.max(wanted.tag) >= 0)
            .filter_map(|message| Some((Miss::between(wanted, message.0, wait)?, message)));
        let stolen = taken.get(&wait.rank).into_iter().flatten().filter(|message| wanted.fits(message.0));
        let misses = misses.chain(stolen.map(|&message| (Miss::Taken, message)));
        let Some((miss, (envelope, bytes))) = misses.min_by_key(|(miss, _)| *miss) else { continue };
        causes.note(("near_miss", miss.name()), &set_of([wait.rank, envelope.source]), || {
            let (mistake, fix) = miss.describe(wanted, envelope);
            (format!("{}, but a message of {} B {mistake}", quiescence.tell(wait), bytes.0), Some(fix))
        });
        quiescence.waits[place].explained = !wait.on_cycle;
    }
}
