//! The states of the ranks that one thread runs.

use std::ops::{Index, IndexMut, Range};

use collsim_sim_core::cache;

use super::rank::RankState;
use crate::{Rank, ids::Node};

/// Whether a rank has a state of its own. Its number is the place of the one that stands in for it if not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Asleep,
    Retired,
    Awake,
}

pub(crate) struct Roster {
    ranks: Range<u32>,
    states: Vec<RankState>,
    /// Where the state of each rank lies. Without [sleepers](super::sleepers) it is empty, and all lie in order.
    places: Vec<u32>,
    free: Vec<u32>,
}

impl Roster {
    pub(super) fn awake(ranks: Range<u32>, state: impl FnMut(u32) -> RankState) -> Self {
        Self { states: ranks.clone().map(state).collect(), ranks, places: Vec::new(), free: Vec::new() }
    }

    pub(super) fn asleep(ranks: Range<u32>) -> Self {
        let mut states = Vec::with_capacity(ranks.len() + Presence::Awake as usize);
        states.resize_with(Presence::Awake as usize, || RankState::new(Node(0), 0, false));
        // No task of a retired rank may run again.
        states[Presence::Retired as usize].halted = true;
        Self { places: vec![Presence::Asleep as u32; ranks.len()], ranks, states, free: Vec::new() }
    }

    #[inline(always)]
    fn offset(&self, rank: Rank) -> usize {
        rank.0.wrapping_sub(self.ranks.start) as usize
    }

    /// Past the end for a rank of another thread.
    #[inline(always)]
    fn place(&self, rank: Rank) -> usize {
        if self.places.is_empty() {
            return self.offset(rank);
        }
        self.places.get(self.offset(rank)).map_or(usize::MAX, |&place| place as usize)
    }

    #[inline(always)]
    pub(crate) fn get(&self, rank: Rank) -> Option<&RankState> {
        self.states.get(self.place(rank))
    }

    /// Starts to load the state of `rank`, or else the note of where it lies.
    #[inline(always)]
    pub(super) fn prefetch(&self, rank: Rank) {
        match self.places.get(self.offset(rank)) {
            Some(place) => cache::prefetch(place),
            None => self.states.get(self.offset(rank)).into_iter().for_each(cache::prefetch),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Rank, &RankState)> {
        self.ranks.clone().map(Rank).map(|rank| (rank, &self[rank]))
    }

    #[inline(always)]
    pub(crate) fn presence(&self, rank: Rank) -> Presence {
        match self.places.get(self.offset(rank)) {
            Some(&place) if place == Presence::Asleep as u32 => Presence::Asleep,
            Some(&place) if place == Presence::Retired as u32 => Presence::Retired,
            _ => Presence::Awake,
        }
    }

    /// Gives `rank` a place, whose state is to be overwritten.
    #[inline(always)]
    pub(super) fn wake(&mut self, rank: Rank) -> &mut RankState {
        let (offset, place) = (self.offset(rank), self.free.pop().unwrap_or_else(|| self.add_place()));
        self.places[offset] = place;
        &mut self.states[place as usize]
    }

    #[inline(never)]
    fn add_place(&mut self) -> u32 {
        self.states.push(RankState::new(Node(0), 0, false));
        self.states.len() as u32 - 1
    }

    #[inline(always)]
    pub(super) fn retire(&mut self, rank: Rank) {
        let offset = self.offset(rank);
        self.free.push(std::mem::replace(&mut self.places[offset], Presence::Retired as u32));
    }
}

impl Index<Rank> for Roster {
    type Output = RankState;

    #[inline(always)]
    fn index(&self, rank: Rank) -> &RankState {
        &self.states[self.place(rank)]
    }
}

impl IndexMut<Rank> for Roster {
    #[inline(always)]
    fn index_mut(&mut self, rank: Rank) -> &mut RankState {
        let place = self.place(rank);
        &mut self.states[place]
    }
}
