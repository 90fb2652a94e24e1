//! Keeps the communicators of a rank under the numbers that its process gives them, and makes new ones.

use std::collections::BTreeMap;

use collsim_mpi::{Comm, ErrorClass, Rank, Request};
use collsim_protocol::{BLOCKING, INNER_TAG, SELF, WORLD};

use crate::recording::{Creation, Route};

const _: () = assert!(INNER_TAG <= Comm::LIBRARY_TAGS);

/// Names a collective call alike on all its ranks. The parts of a split share an id, and differ in their first member.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(u32, Option<Rank>, u64);

impl CallId {
    pub(crate) fn new(comm: &Comm, number: u64) -> Self {
        Self(comm.id(), comm.members().next(), number)
    }
}

pub(crate) struct Communicators {
    world: Comm,
    made: BTreeMap<u32, Comm>,
    /// How many collectives the rank has called on each.
    calls: BTreeMap<u32, u64>,
    /// The same for those that the library puts together.
    agreements: BTreeMap<u32, u64>,
}

impl Communicators {
    pub(crate) fn new(world: &Comm) -> Self {
        Self {
            world: world.clone(),
            made: BTreeMap::new(),
            calls: BTreeMap::new(),
            agreements: BTreeMap::new(),
        }
    }

    pub(crate) fn get(&self, number: u32) -> Option<Comm> {
        match number {
            WORLD => Some(self.world.clone()),
            SELF => self.world.among(&[self.world.world_rank()]),
            _ => self.made.get(&number).cloned(),
        }
    }

    /// The communicator of `route`, with its tag.
    pub(crate) fn on(&self, route: Route) -> Option<Comm> {
        let mut comm = self.get(route.comm)?;
        comm.set_tag(route.tag);
        Some(if route.tag <= INNER_TAG { comm.for_library(route.tag) } else { comm })
    }

    /// Counts a collective on a communicator, and gives its number there.
    pub(crate) fn count_call(&mut self, number: u32) -> u64 {
        count(&mut self.calls, number)
    }

    pub(crate) fn count_agreement(&mut self, number: u32) -> u64 {
        count(&mut self.agreements, number)
    }

    /// A nonblocking creation gives its request, with the number of that.
    pub(crate) async fn create(
        &mut self,
        new: u32,
        how: &Creation,
    ) -> Result<Option<(u32, Request)>, (ErrorClass, String)> {
        let unknown = || (ErrorClass::COMM, "there is no such communicator or group".to_owned());
        let (made, request) = match *how {
            Creation::Split { comm, colour, key } => {
                (self.get(comm).ok_or_else(unknown)?.split(colour, key.into()).await?, None)
            }
            Creation::Duplicate { comm, request: BLOCKING } => {
                (Some(self.get(comm).ok_or_else(unknown)?.dup().await?), None)
            }
            Creation::Duplicate { comm, request: number } => {
                let (copy, request) = self.get(comm).ok_or_else(unknown)?.start_dup();
                (Some(copy), Some((number, request)))
            }
            Creation::Join { ref members, agree } => {
                let mut sorted = members.to_vec();
                sorted.sort_unstable();
                let is_group = sorted.is_sorted_by(|a, b| a < b)
                    && sorted.last().is_some_and(|last| last.0 < self.world.size());
                let group = is_group.then(|| self.world.among(members)).flatten().ok_or_else(unknown)?;
                (Some(if agree { group.dup().await? } else { group }), None)
            }
        };
        self.made.extend(made.map(|made| (new, made)));
        Ok(request)
    }

    pub(crate) fn free(&mut self, number: u32) -> Option<()> {
        self.calls.remove(&number);
        self.agreements.remove(&number);
        self.made.remove(&number).map(Comm::free)
    }
}

fn count(counts: &mut BTreeMap<u32, u64>, comm: u32) -> u64 {
    *counts.entry(comm).and_modify(|count| *count += 1).or_insert(1)
}
