//! Turns open requests into waits.

use std::collections::BTreeMap;

use collsim_kernel::{Awaiting, Envelope, RequestKind, RequestState, Snapshot};
use collsim_sim_core::{Lookup, RangeSet};
use collsim_spec::Rank;

use super::{
    waits::{Awaited, Peers, Wait},
    words::set_of,
    wrong_communicator::first_unfinished,
};
use crate::{
    comm::{Context, Runtime},
    outcome::everyone,
};

pub(super) struct Reader<'a> {
    snapshot: Snapshot<'a>,
    /// The messages that have arrived and that nothing matches, by sender and number.
    unmatched: Lookup<(Rank, u32), ()>,
    /// The members of each communicator but the world, by its id and any member.
    members: Lookup<(u32, Rank), u32>,
    groups: Vec<RangeSet>,
    /// The set that each of the groups has become.
    interned: BTreeMap<u32, u32>,
    runtime: &'a Runtime,
    /// Made for the first wildcard of a collective.
    unfinished: Option<Vec<Unfinished>>,
}

/// A collective that some members have not entered.
struct Unfinished {
    communicator: u32,
    entered: RangeSet,
    absent: Peers,
}

fn peers_of(ranks: RangeSet, sets: &mut Vec<RangeSet>) -> Peers {
    match ranks.first() {
        None => Peers::Nobody,
        Some(peer) if ranks.last() == Some(peer) => Peers::One(Rank(peer)),
        Some(_) => {
            sets.push(ranks);
            Peers::Set(sets.len() as u32 - 1)
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(runtime: &'a Runtime, snapshot: Snapshot<'a>) -> Self {
        let mut unmatched = Lookup::default();
        for message in
            snapshot.unexpected().chain(snapshot.set_aside()).filter(|message| message.holds_up_sender)
        {
            unmatched.insert((message.envelope.source, message.number), ());
        }
        let (mut members, mut groups) = (Lookup::default(), vec![everyone(snapshot.size())]);
        for comm in runtime.instances.communicators() {
            for member in comm.group.members() {
                members.insert((comm.id, member), groups.len() as u32);
            }
            groups.push(set_of(comm.group.members()));
        }
        Self { snapshot, unmatched, members, groups, interned: BTreeMap::new(), runtime, unfinished: None }
    }

    /// `None` for a request that only stands for others, as that of a nonblocking collective does.
    pub(super) fn read(&mut self, request: &RequestState, sets: &mut Vec<RangeSet>) -> Option<Wait> {
        let (rank, envelope) = (request.owner, request.envelope);
        let (need, peers) = match (request.kind, request.matched) {
            (RequestKind::Other, _) => return Self::other(rank, self.snapshot.awaiting(request.id)?, sets),
            (RequestKind::Receive, None) if envelope.source == Envelope::ANY_SOURCE => {
                let (need, context) = (Awaited::Message(envelope), Context(envelope.context));
                let absent = need.collective().and_then(|comm| self.absent_members(rank, comm, sets));
                let peers =
                    absent.unwrap_or_else(|| self.possible_senders(rank, context.communicator(), sets));
                return Some(Wait::new(rank, need, peers, absent.is_none()));
            }
            (RequestKind::Receive, None) => (Awaited::Message(envelope), Peers::One(envelope.source)),
            (RequestKind::Receive, Some((matched, _))) => (Awaited::Delivery(matched), Peers::Nobody),
            (kind, _)
                if request.number.is_some_and(|number| self.unmatched.get(&(rank, number)).is_some()) =>
            {
                let (bytes, is_above_eager_limit) = (request.bytes, kind == RequestKind::RendezvousSend);
                (Awaited::Receive { envelope, bytes, is_above_eager_limit }, Peers::One(envelope.source))
            }
            _ => (Awaited::Delivery(envelope), Peers::Nobody),
        };
        Some(Wait::new(rank, need, peers, false))
    }

    fn other(rank: Rank, awaiting: Awaiting, sets: &mut Vec<RangeSet>) -> Option<Wait> {
        let Awaiting { ranks, any, what, cause } = awaiting;
        if ranks.is_empty() && what.is_empty() && cause.is_none() {
            return None;
        }
        let peers = peers_of(ranks, sets);
        let any = any && matches!(peers, Peers::Set(_));
        Some(Wait::new(rank, Awaited::Other { what, cause: cause.map(Box::new) }, peers, any))
    }

    /// Who has not entered a collective that `rank` has. A wildcard of its algorithm waits for those, since the others have
    /// sent what they can.
    fn absent_members(&mut self, rank: Rank, communicator: u32, sets: &mut Vec<RangeSet>) -> Option<Peers> {
        let unfinished = self.unfinished.get_or_insert_with(|| {
            let mut all = Vec::new();
            self.runtime.instances.by_communicator(|instances| {
                all.extend(first_unfinished(instances).map(|instance| Unfinished {
                    communicator: instance.comm.id,
                    entered: set_of(instance.members(true)),
                    absent: peers_of(set_of(instance.members(false)), sets),
                }));
            });
            all
        });
        let own =
            unfinished.iter().find(|one| one.communicator == communicator && one.entered.contains(rank.0));
        own.map(|own| own.absent)
    }

    fn possible_senders(&mut self, rank: Rank, communicator: u32, sets: &mut Vec<RangeSet>) -> Peers {
        let group = self.members.get(&(communicator, rank)).copied().unwrap_or(0);
        Peers::Set(*self.interned.entry(group).or_insert_with(|| {
            sets.push(std::mem::take(&mut self.groups[group as usize]));
            sets.len() as u32 - 1
        }))
    }
}
