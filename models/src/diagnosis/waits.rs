//! What each rank waits for when nothing can move.

use std::{collections::BTreeMap, ops::Range};

use collsim_sim_core::{Bytes, Lookup, RangeSet};

use super::{Source, words::set_of};
use crate::{
    Finding, Meetings, Planner, Rank,
    mpi::{Context, Runtime},
    outcome::everyone,
    transport::{Awaiting, Envelope, RequestId, RequestKind, World},
};

/// What would end a wait.
#[derive(Clone, Debug)]
pub(super) enum Need {
    /// A message that fits the envelope.
    Message(Envelope),
    /// A receive for a message that has arrived. The envelope names the destination.
    Receive { envelope: Envelope, bytes: Bytes, is_above_eager_limit: bool },
    /// Nothing that a rank could do: the message is in the network. The envelope names the other end.
    Delivery(Envelope),
    /// Something that another protocol describes.
    Other { what: String, cause: Option<Box<Finding>> },
}

/// Who could end a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Peers {
    Nobody,
    One(Rank),
    /// A place in [`Standstill::sets`], which many waits may share.
    Set(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Wait {
    pub rank: Rank,
    pub need: Need,
    pub peers: Peers,
    /// Whether one peer is enough, of this wait or of another such wait of the rank.
    pub any: bool,
    pub on_cycle: bool,
    /// Whether a peer that it cannot do without will never act again.
    pub is_dead_end: bool,
    /// Whether what it waits for was sent and then lost.
    pub is_starved: bool,
    /// Whether a cause that was reported accounts for it.
    pub explained: bool,
}

/// The ranks that are stuck, and their waits.
pub(super) struct Standstill<'a> {
    pub runtime: &'a Runtime,
    pub world: &'a World,
    /// The ranks that have neither finished nor crashed, ascending.
    pub blocked: Vec<Rank>,
    /// By rank. Each blocked rank has at least one.
    pub waits: Vec<Wait>,
    pub sets: Vec<RangeSet>,
}

impl Need {
    pub(super) fn envelope(&self) -> Option<Envelope> {
        match *self {
            Self::Message(envelope) | Self::Receive { envelope, .. } | Self::Delivery(envelope) => {
                Some(envelope)
            }
            Self::Other { .. } => None,
        }
    }

    pub(super) fn is_for_receive(&self) -> bool {
        matches!(self, Self::Receive { .. })
    }

    /// The id of the communicator, if this is a step of a collective.
    pub(super) fn collective(&self) -> Option<u32> {
        let context = Context(self.envelope()?.context);
        context.is_collective().then(|| context.communicator())
    }

    /// What the peers must do, such as `to send with tag 2`.
    pub(super) fn label(&self) -> String {
        let in_collective = self.collective().is_some();
        match self {
            Self::Message(Envelope { tag: Meetings::ROLL_CALL, .. }) => "to enter the collective".into(),
            Self::Message(_) if in_collective => "to send its part".into(),
            Self::Message(Envelope { tag: Envelope::ANY_TAG, .. }) => "to send with any tag".into(),
            Self::Message(envelope) => format!("to send with tag {}", envelope.tag),
            Self::Receive { bytes, .. } if in_collective => {
                format!("to receive {} B of the collective", bytes.0)
            }
            Self::Receive { envelope, bytes, .. } => {
                format!("to receive {} B with tag {}", bytes.0, envelope.tag)
            }
            Self::Delivery(_) => "for a message that is in the network".into(),
            Self::Other { what, .. } => what.clone(),
        }
    }
}

impl<'a> Standstill<'a> {
    pub(super) fn new(runtime: &'a Runtime, world: &'a World) -> Self {
        let is_blocked = |rank: Rank| {
            !world.ranks[rank].has_finished()
                && (!world.ranks[rank].halted || shortage(world, rank).is_some())
        };
        let blocked = world.ranks.iter().map(|(rank, _)| rank).filter(|&rank| is_blocked(rank)).collect();
        let mut this = Self { runtime, world, blocked, waits: Vec::new(), sets: Vec::new() };
        let mut open: Vec<_> = (world.requests.iter())
            .filter(|(_, request)| !request.done && is_blocked(request.owner))
            .map(|(id, request)| (request.owner, id))
            .collect();
        open.sort_unstable();
        let mut reader = Reader::new(runtime, world);
        let mut rest = open.as_slice();
        for place in 0..this.blocked.len() {
            let rank = this.blocked[place];
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|request| request.0 == rank).count());
            this.add_waits(rank, own.iter().map(|request| RequestId(request.1)), &mut reader);
        }
        this.mark_dead_ends();
        this
    }

    /// Takes the requests that hold up the rank's program. A program that only polls is held up by all.
    fn add_waits(&mut self, rank: Rank, open: impl Iterator<Item = RequestId> + Clone, reader: &mut Reader) {
        let (world, before) = (self.world, self.waits.len());
        if let Some(shortage) = shortage(world, rank) {
            let cause = Finding { text: format!("on rank {rank} {}", shortage.text), ..shortage.clone() };
            let need = Need::Other { what: String::new(), cause: Some(Box::new(cause)) };
            return self.waits.push(Wait::new(rank, need, Peers::Nobody, false));
        }
        let holds_up_program = |id: &RequestId| {
            let Some(task) = world.requests[id.0].waiter else { return false };
            world.side_task(task).is_none_or(|(_, outer)| world.requests[outer.0].waiter.is_some())
        };
        let awaited = open.clone().filter(holds_up_program);
        self.waits.extend(awaited.filter_map(|id| reader.read(id, &mut self.sets)));
        if self.waits.len() == before {
            self.waits.extend(open.filter_map(|id| reader.read(id, &mut self.sets)));
        }
        if self.waits.len() == before {
            let need = Need::Other { what: String::new(), cause: None };
            self.waits.push(Wait::new(rank, need, Peers::Nobody, false));
        }
    }

    fn mark_dead_ends(&mut self) {
        let alive = |set: &RangeSet| set.ranges().map(|run| self.places(run).len() as u64).sum();
        let alive: Vec<u64> = self.sets.iter().map(alive).collect();
        let ended: Vec<_> = self.sets.iter().zip(&alive).map(|(set, alive)| set.len() - alive).collect();
        let mut waits = std::mem::take(&mut self.waits);
        let has_hope = |wait: &Wait| match wait.peers {
            Peers::Nobody => true,
            Peers::One(peer) => self.place_of(peer).is_some(),
            Peers::Set(set) if wait.any => {
                alive[set as usize] > u64::from(self.sets[set as usize].contains(wait.rank.0))
            }
            Peers::Set(set) => ended[set as usize] == 0,
        };
        for own in waits.chunk_by_mut(|a, b| a.rank == b.rank) {
            let one_is_enough = self.world.waits_for_any.get(&own[0].rank).is_some();
            let has_another = one_is_enough && own.iter().any(has_hope);
            for wait in own {
                wait.is_dead_end = !has_another && !has_hope(wait);
                wait.any |= one_is_enough;
            }
        }
        self.waits = waits;
    }

    /// The place of `rank` among the blocked ranks, if it is one.
    pub(super) fn place_of(&self, rank: Rank) -> Option<usize> {
        self.blocked.binary_search(&rank).ok()
    }

    /// The places of the blocked ranks within `run`.
    pub(super) fn places(&self, run: std::ops::RangeInclusive<u32>) -> Range<usize> {
        let before = self.blocked.partition_point(|rank| rank.0 < *run.start());
        before..self.blocked.partition_point(|rank| rank.0 <= *run.end())
    }

    /// Where the waits of `rank` lie.
    pub(super) fn waits_of(&self, rank: Rank) -> Range<usize> {
        let before = self.waits.partition_point(|wait| wait.rank < rank);
        before..self.waits.partition_point(|wait| wait.rank <= rank)
    }

    /// All whom these waits name. A set that several share is read once.
    pub(super) fn peers_of<'w>(&self, waits: impl IntoIterator<Item = &'w Wait>) -> RangeSet {
        let mut peers: Vec<_> = waits.into_iter().map(|wait| wait.peers).collect();
        peers.sort_unstable();
        peers.dedup();
        let mut runs = Vec::new();
        for peers in peers {
            match peers {
                Peers::Nobody => {}
                Peers::One(peer) => runs.push(peer.0..=peer.0),
                Peers::Set(set) => runs.extend(self.sets[set as usize].ranges()),
            }
        }
        RangeSet::from_ranges(runs)
    }

    pub(super) fn call_of(&self, rank: Rank) -> &'static str {
        Some(self.world.activities[rank].call).filter(|call| !call.is_empty()).unwrap_or("a call")
    }

    /// `MPI_Recv (ring.lua:7)`.
    pub(super) fn whereabouts(&self, rank: Rank) -> String {
        format!("{}{}", self.call_of(rank), Source::aside(self.runtime, self.world.activities[rank].line))
    }

    /// The algorithm that `rank` is in, and its step there: one more than the receives that it has ended.
    pub(super) fn step_of(&self, rank: Rank) -> Option<(String, u32)> {
        let (index, planner) =
            (self.world.activities[rank].algorithm?, self.runtime.find_state::<Planner>()?);
        Some((planner.name_of(index).to_owned(), self.world.ranks[rank].received.saturating_add(1)))
    }

    /// `rank 1 waits in MPI_Recv (ring.lua:7) for rank 0 to send with tag 2`.
    pub(super) fn tell(&self, wait: &Wait) -> String {
        let mut text = format!("rank {} waits in {}", wait.rank, self.whereabouts(wait.rank));
        if let Some((algorithm, step)) = self.step_of(wait.rank) {
            text += &format!(", at step {step} of {algorithm},");
        }
        let mut peers = self.peers_of([wait]);
        let any = wait.any && peers.len() > 1;
        if any {
            peers = peers.iter().filter(|&peer| peer != wait.rank.0).collect();
        }
        if !peers.is_empty() {
            text +=
                &format!(" for {}{}", if any && peers.len() > 1 { "any of " } else { "" }, peers.as_ranks());
        }
        format!("{text} {}", wait.need.label()).trim_end_matches([' ', ',']).to_owned()
    }

    /// The largest message between the two that is sent without waiting for its receive.
    pub(super) fn eager_limit(&self, from: Rank, to: Rank) -> Bytes {
        self.world.timing.eager_limit(self.world.node_of(from) == self.world.node_of(to))
    }
}

/// What the library of `rank` has run out of, and waits for.
fn shortage(world: &World, rank: Rank) -> Option<&Finding> {
    world.stoppage(rank).filter(|stoppage| stoppage.kind != "crash")
}

impl Wait {
    fn new(rank: Rank, need: Need, peers: Peers, any: bool) -> Self {
        Self {
            rank,
            need,
            peers,
            any,
            on_cycle: false,
            is_dead_end: false,
            is_starved: false,
            explained: false,
        }
    }

    /// Whether the trouble starts here, and not with a rank that this one waits for.
    pub(super) fn is_root(&self) -> bool {
        self.on_cycle || self.is_dead_end || self.is_starved || self.peers == Peers::Nobody
    }
}

/// Turns requests into waits.
struct Reader<'a> {
    world: &'a World,
    /// The messages that have arrived and that nothing matches, by sender and number.
    unmatched: Lookup<(Rank, u32), ()>,
    /// The members of each communicator but the world, by its id and any member.
    members: Lookup<(u32, Rank), u32>,
    groups: Vec<RangeSet>,
    /// The set that each of the groups has become.
    interned: BTreeMap<u32, u32>,
}

impl<'a> Reader<'a> {
    fn new(runtime: &Runtime, world: &'a World) -> Self {
        let mut unmatched = Lookup::default();
        for (_, message) in world.messages.iter().filter(|(_, message)| message.matched == RequestId::NONE) {
            if message.answer_to != RequestId::NONE {
                unmatched.insert((message.envelope.source, message.counter), ());
            }
        }
        let (mut members, mut groups) = (Lookup::default(), vec![everyone(world.size)]);
        for comm in runtime.find_state::<Meetings>().iter().flat_map(|meetings| meetings.communicators()) {
            for member in comm.group.members() {
                members.insert((comm.id, member), groups.len() as u32);
            }
            groups.push(set_of(comm.group.members()));
        }
        Self { world, unmatched, members, groups, interned: BTreeMap::new() }
    }

    /// `None` for a request that only stands for others, as that of a nonblocking collective does.
    fn read(&mut self, id: RequestId, sets: &mut Vec<RangeSet>) -> Option<Wait> {
        let request = &self.world.requests[id.0];
        let (rank, envelope) = (request.owner, request.envelope);
        let (need, peers) = match (request.kind, request.message) {
            (RequestKind::Other, _) => return Self::other(rank, self.world.awaiting(id)?, sets),
            (RequestKind::Receive, None) if envelope.source == Envelope::ANY_SOURCE => {
                let peers = self.possible_senders(rank, Context(envelope.context).communicator(), sets);
                return Some(Wait::new(rank, Need::Message(envelope), peers, true));
            }
            (RequestKind::Receive, None) => (Need::Message(envelope), Peers::One(envelope.source)),
            (RequestKind::Receive, Some(message)) => {
                (Need::Delivery(self.world.messages[message].envelope), Peers::Nobody)
            }
            (kind, Some(counter)) if self.unmatched.get(&(rank, counter)).is_some() => {
                let (bytes, is_above_eager_limit) = (request.span.len(), kind == RequestKind::RendezvousSend);
                (Need::Receive { envelope, bytes, is_above_eager_limit }, Peers::One(envelope.source))
            }
            _ => (Need::Delivery(envelope), Peers::Nobody),
        };
        Some(Wait::new(rank, need, peers, false))
    }

    fn other(rank: Rank, awaiting: Awaiting, sets: &mut Vec<RangeSet>) -> Option<Wait> {
        let Awaiting { ranks, any, what, cause } = awaiting;
        let peers = match ranks.first() {
            None if what.is_empty() && cause.is_none() => return None,
            None => Peers::Nobody,
            Some(peer) if ranks.last() == Some(peer) => Peers::One(Rank(peer)),
            Some(_) => {
                sets.push(ranks);
                Peers::Set(sets.len() as u32 - 1)
            }
        };
        let any = any && matches!(peers, Peers::Set(_));
        Some(Wait::new(rank, Need::Other { what, cause: cause.map(Box::new) }, peers, any))
    }

    fn possible_senders(&mut self, rank: Rank, communicator: u32, sets: &mut Vec<RangeSet>) -> Peers {
        let group = self.members.get(&(communicator, rank)).copied().unwrap_or(0);
        Peers::Set(*self.interned.entry(group).or_insert_with(|| {
            sets.push(std::mem::take(&mut self.groups[group as usize]));
            sets.len() as u32 - 1
        }))
    }
}
