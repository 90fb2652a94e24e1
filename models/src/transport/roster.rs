//! The states of the ranks, or of the nodes, that one thread runs.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut, Range},
};

use collsim_sim_core::cache;

use crate::Rank;

/// Whether a member has a state of its own. If not, this is the place of the state that stands in for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Asleep,
    Retired,
    Awake,
}

pub(crate) struct Roster<Id, State> {
    ids: Range<u32>,
    states: Vec<State>,
    /// Where the state of each member lies. Without [sleepers](super::sleepers) it is empty, and all lie in order.
    places: Vec<u32>,
    free: Vec<u32>,
    id: PhantomData<Id>,
}

impl<Id: Copy + Into<u32>, State: Default> Roster<Id, State> {
    pub(super) fn awake(ids: Range<u32>, state: impl FnMut(u32) -> State) -> Self {
        let states = ids.clone().map(state).collect();
        Self { ids, states, places: Vec::new(), free: Vec::new(), id: PhantomData }
    }

    /// `retired` stands in for those who have retired.
    pub(super) fn asleep(ids: Range<u32>, retired: State) -> Self {
        let stand_ins = [State::default(), retired];
        let mut states = Vec::with_capacity(stand_ins.len() + ids.len());
        states.extend(stand_ins);
        let places = vec![Presence::Asleep as u32; ids.len()];
        Self { ids, states, places, free: Vec::new(), id: PhantomData }
    }

    #[inline(always)]
    fn offset(&self, id: Id) -> usize {
        id.into().wrapping_sub(self.ids.start) as usize
    }

    #[inline(always)]
    fn place(&self, id: Id) -> usize {
        let offset = self.offset(id);
        self.places.get(offset).map_or(offset, |&place| place as usize)
    }

    /// `None` for a member of another thread.
    #[inline(always)]
    pub(crate) fn get(&self, id: Id) -> Option<&State> {
        (id.into() < self.ids.end).then(|| self.states.get(self.place(id)))?
    }

    /// Starts to load the state of `id`, or else the note of where it lies.
    #[inline(always)]
    pub(super) fn prefetch(&self, id: Id) {
        let offset = self.offset(id);
        match self.places.get(offset) {
            Some(place) => cache::prefetch(place),
            None => self.states.get(offset).into_iter().for_each(cache::prefetch),
        }
    }

    #[inline(always)]
    pub(crate) fn presence(&self, id: Id) -> Presence {
        match self.places.get(self.offset(id)) {
            Some(&place) if place == Presence::Asleep as u32 => Presence::Asleep,
            Some(&place) if place == Presence::Retired as u32 => Presence::Retired,
            _ => Presence::Awake,
        }
    }

    /// Gives `id` a state of its own, which another may have left and the caller must overwrite.
    #[inline(always)]
    pub(super) fn wake(&mut self, id: Id) -> &mut State {
        let (offset, place) = (self.offset(id), self.free.pop().unwrap_or_else(|| self.add_place()));
        self.places[offset] = place;
        &mut self.states[place as usize]
    }

    #[inline(never)]
    fn add_place(&mut self) -> u32 {
        self.states.push(State::default());
        self.states.len() as u32 - 1
    }

    #[inline(always)]
    pub(super) fn retire(&mut self, id: Id) {
        let offset = self.offset(id);
        self.free.push(std::mem::replace(&mut self.places[offset], Presence::Retired as u32));
    }
}

impl<State: Default> Roster<Rank, State> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Rank, &State)> {
        self.ids.clone().map(Rank).map(|rank| (rank, &self[rank]))
    }
}

impl<Id: Copy + Into<u32>, State: Default> Index<Id> for Roster<Id, State> {
    type Output = State;

    #[inline(always)]
    fn index(&self, id: Id) -> &State {
        &self.states[self.place(id)]
    }
}

impl<Id: Copy + Into<u32>, State: Default> IndexMut<Id> for Roster<Id, State> {
    #[inline(always)]
    fn index_mut(&mut self, id: Id) -> &mut State {
        debug_assert!(self.ids.contains(&id.into()) && self.presence(id) == Presence::Awake);
        let place = self.place(id);
        &mut self.states[place]
    }
}
