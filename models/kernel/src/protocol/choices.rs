//! Keeps the receives and probes that [steering](super::steering) holds back, and chooses a sender for each.

use std::collections::{BTreeMap, BTreeSet};

use collsim_spec::Rank;

use super::state::Protocol;
use crate::{
    event::Event,
    matcher::Matcher,
    message::{Envelope, RequestId},
    scheduler::{Activity, Scheduler},
};

/// Later wildcards take the lowest sender, and are not noted.
const MOST_CHOICES: usize = 4096;
/// A rank may be busy until its receive ends, so that the job never rests. A choice is then made after so many rounds.
const MOST_ROUNDS_HELD: u32 = 100;

/// What a wildcard does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// It takes the message of this rank of the world.
    From(Rank),
    /// It waits for a sender whose message has not arrived yet.
    Later,
}

/// A wildcard that had messages to choose from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Who made the call.
    pub rank: Rank,
    /// Whose messages it could take, in rising order.
    pub senders: Vec<Rank>,
    /// What it did.
    pub pick: Pick,
    /// Whether the run had a further sender, for which it might have waited.
    pub has_later_sender: bool,
    /// The call.
    pub call: &'static str,
    /// Its line, as the front end numbers them.
    pub line: u32,
}

/// The choices of a steered run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Matching {
    /// In the order in which they were made.
    pub choices: Vec<Choice>,
    /// Whether a wildcard has waited for a later sender in vain. No real run ends in that way.
    pub is_dead_end: bool,
    /// Whether the run had more choices than are noted.
    pub is_cut: bool,
}

/// A receive or probe that has not matched.
#[derive(Clone)]
struct Asking {
    wanted: Envelope,
    activity: Activity,
    /// The senders that it has declined.
    passed_over: BTreeSet<Rank>,
}

struct Held {
    id: RequestId,
    asking: Asking,
    /// Whether an event is about to post it.
    is_due: bool,
}

#[derive(Default)]
pub struct Steering {
    picks: Vec<Pick>,
    matching: Matching,
    /// Each rank's receives, oldest first.
    held: BTreeMap<Rank, Vec<Held>>,
    /// The probes that wait for a later sender, with those that they have declined.
    probes: BTreeMap<(Rank, Envelope), BTreeSet<Rank>>,
    /// For each rank, by their numbers: the choices for which no later sender is known yet, with all that they have seen.
    open_choices: BTreeMap<Rank, Vec<(usize, Asking)>>,
    rounds_held: u32,
}

impl Steering {
    /// Where `picks` end or name no sender that is there, a wildcard takes the lowest.
    pub fn new(picks: Vec<Pick>) -> Self {
        Self { picks, ..Self::default() }
    }

    /// Whether a wildcard waits for a later sender.
    pub fn has_declined(&self) -> bool {
        !self.probes.is_empty()
            || self.held.values().flatten().any(|held| !held.asking.passed_over.is_empty())
    }

    pub fn matching(&self) -> Matching {
        Matching { is_dead_end: self.has_declined(), ..self.matching.clone() }
    }

    /// A message with this envelope is on its way to `receiver`.
    pub fn note_message(&mut self, receiver: Rank, envelope: Envelope) {
        let is_news = |(_, seen): &mut (usize, Asking)| {
            seen.wanted.fits(envelope) && !seen.passed_over.contains(&envelope.source)
        };
        for (number, _) in self.open_choices.entry(receiver).or_default().extract_if(.., is_news) {
            self.matching.choices[number].has_later_sender = true;
        }
    }

    fn held_by(&self, rank: Rank) -> &[Held] {
        self.held.get(&rank).map_or(&[], Vec::as_slice)
    }

    /// The senders whose messages `asking` could take, behind the `earlier` receives of its rank.
    fn senders(matcher: &Matcher, rank: Rank, asking: &Asking, earlier: &[Held]) -> Vec<Rank> {
        let mut oldest = BTreeMap::new();
        for (envelope, _) in matcher.unexpected_of(rank).filter(|entry| entry.0.fits(asking.wanted)) {
            oldest.entry(envelope.source).or_insert(envelope);
        }
        let is_free = |envelope: &Envelope| !earlier.iter().any(|held| held.asking.wanted.fits(*envelope));
        let senders = oldest.into_values().filter(is_free).map(|envelope| envelope.source);
        senders.filter(|sender| !asking.passed_over.contains(sender)).collect()
    }

    /// The receives that could match now: their ranks, their places there, and their senders.
    fn ready(
        &self,
        matcher: &Matcher,
        scheduler: &Scheduler,
    ) -> impl Iterator<Item = (Rank, usize, Vec<Rank>)> {
        let alive = self.held.iter().filter(|(rank, _)| !scheduler.is_halted(**rank));
        let all = alive.flat_map(move |(&rank, held)| {
            let waiting = (0..held.len()).filter(|&place| !held[place].is_due);
            waiting.map(move |place| {
                (rank, place, Self::senders(matcher, rank, &held[place].asking, &held[..place]))
            })
        });
        all.filter(|(_, _, senders)| !senders.is_empty())
    }

    /// The sender to take, unless `asking` is to wait. That is of use only if `others_can_move` meanwhile.
    fn choose(
        &mut self,
        protocol: &Protocol,
        rank: Rank,
        asking: &Asking,
        senders: &[Rank],
        others_can_move: bool,
    ) -> Option<Rank> {
        let number = self.matching.choices.len();
        self.matching.is_cut |= number == MOST_CHOICES && asking.wanted.source == Envelope::ANY_SOURCE;
        if asking.wanted.source != Envelope::ANY_SOURCE || number == MOST_CHOICES {
            return Some(senders[0]);
        }
        let sender = match self.picks.get(number) {
            Some(Pick::Later) => None,
            Some(Pick::From(sender)) if senders.contains(sender) => Some(*sender),
            _ => Some(senders[0]),
        };
        let (Activity { call, line, .. }, pick) = (asking.activity, sender.map_or(Pick::Later, Pick::From));
        let choice = Choice { rank, senders: senders.to_vec(), pick, has_later_sender: false, call, line };
        self.matching.choices.push(choice);
        if others_can_move {
            let mut seen = asking.clone();
            seen.passed_over.extend(senders);
            let mut unmatched = protocol.messages().filter(|message| message.matched == RequestId::NONE);
            if unmatched.any(|message| {
                message.packet.to == rank
                    && seen.wanted.fits(message.envelope())
                    && !seen.passed_over.contains(&message.source)
            }) {
                self.matching.choices[number].has_later_sender = true;
            } else {
                self.open_choices.entry(rank).or_default().push((number, seen));
            }
        }
        sender
    }

    /// Whether a receive of `wanted` must be held back.
    pub(super) fn holds_back(&self, rank: Rank, wanted: Envelope) -> bool {
        wanted.source == Envelope::ANY_SOURCE
            || self.held_by(rank).iter().any(|held| held.asking.wanted.fits(wanted))
    }

    pub(super) fn hold(&mut self, rank: Rank, id: RequestId, wanted: Envelope, activity: Activity) {
        let passed_over = self.probes.remove(&(rank, wanted)).unwrap_or_default();
        let asking = Asking { wanted, activity, passed_over };
        self.held.entry(rank).or_default().push(Held { id, asking, is_due: false });
    }

    /// A held receive is being posted.
    pub(super) fn forget(&mut self, rank: Rank, id: RequestId) {
        self.held.entry(rank).or_default().retain(|held| held.id != id);
    }

    /// Takes back a held receive, unless it would have matched by now.
    pub(super) fn withdraw(&mut self, matcher: &Matcher, id: RequestId) -> bool {
        let rank = matcher.request(id).owner;
        let Some(held) = self.held.get_mut(&rank) else { return false };
        let is_unmatched =
            |&place: &usize| Self::senders(matcher, rank, &held[place].asking, &held[..place]).is_empty();
        let place = held.iter().position(|held| held.id == id && !held.is_due).filter(is_unmatched);
        place.map(|place| held.remove(place)).is_some()
    }

    /// The sender whose message a probe finds, if any.
    pub(super) fn probe(
        &mut self,
        (matcher, protocol): (&Matcher, &Protocol),
        rank: Rank,
        wanted: Envelope,
        activity: Activity,
    ) -> Option<Rank> {
        let passed_over = self.probes.get(&(rank, wanted)).cloned().unwrap_or_default();
        let asking = Asking { wanted, activity, passed_over };
        let senders = Self::senders(matcher, rank, &asking, self.held_by(rank));
        senders.first()?;
        let sender = self.choose(protocol, rank, &asking, &senders, true);
        match sender {
            Some(_) => _ = self.probes.remove(&(rank, wanted)),
            None => self.probes.entry((rank, wanted)).or_default().extend(senders),
        }
        sender
    }

    /// Lets one receive match, if the job is at rest or has been held long enough. False if none does.
    pub(super) fn release_one(
        &mut self,
        (matcher, protocol): (&mut Matcher, &Protocol),
        scheduler: &mut Scheduler,
        is_at_rest: bool,
    ) -> bool {
        self.rounds_held = if is_at_rest { 0 } else { (self.rounds_held + 1) % MOST_ROUNDS_HELD };
        if self.rounds_held > 0 {
            return false;
        }
        loop {
            let mut ready = self.ready(matcher, scheduler);
            let Some((rank, place, senders)) = ready.next() else { return false };
            let others_can_move = !is_at_rest || ready.next().is_some();
            drop(ready);
            let asking = self.held[&rank][place].asking.clone();
            let sender = self.choose(protocol, rank, &asking, &senders, others_can_move);
            let held = &mut self.held.entry(rank).or_default()[place];
            let Some(sender) = sender else {
                held.asking.passed_over.extend(senders);
                continue;
            };
            held.is_due = true;
            matcher.narrow(held.id, sender);
            let time = scheduler.clock(rank).max(scheduler.round_end());
            scheduler.schedule(rank, time, Event::Post(held.id));
            return true;
        }
    }
}
