//! Turns open requests into waits.

use std::collections::BTreeMap;

use collsim_sim_core::{Lookup, RangeSet};

use super::{
    waits::{Need, Peers, Wait},
    words::set_of,
};
use crate::{
    Meetings, Rank,
    mpi::{Context, Runtime},
    outcome::everyone,
    transport::{Awaiting, Envelope, RequestId, RequestKind, World},
};

pub(super) struct Reader<'a> {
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
    pub(super) fn new(runtime: &Runtime, world: &'a World) -> Self {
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
    pub(super) fn read(&mut self, id: RequestId, sets: &mut Vec<RangeSet>) -> Option<Wait> {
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
