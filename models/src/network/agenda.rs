use collsim_sim_core::Time;

const ABSENT: u32 = u32::MAX;
/// Children of a node of the heap: four entries fill a cache line.
const FAN: usize = 4;

/// At most one appointment for each small number, which can be moved or cancelled: an indexed heap.
#[derive(Default)]
pub(super) struct Agenda {
    heap: Vec<(Time, u32)>,
    places: Vec<u32>,
}

impl Agenda {
    /// The earliest appointment.
    pub(super) fn first(&self) -> Option<(Time, u32)> {
        self.heap.first().copied()
    }

    /// Makes or moves the appointment of `key`.
    pub(super) fn set(&mut self, key: u32, at: Time) {
        if self.places.len() <= key as usize {
            self.places.resize(key as usize + 1, ABSENT);
        }
        let place = match self.places[key as usize] {
            ABSENT => {
                self.heap.push((at, key));
                self.heap.len() - 1
            }
            place => place as usize,
        };
        self.settle(place, (at, key));
    }

    pub(super) fn cancel(&mut self, key: u32) {
        let Some(place) = self.places.get_mut(key as usize).filter(|place| **place != ABSENT) else { return };
        let place = std::mem::replace(place, ABSENT) as usize;
        if let Some(last) = self.heap.pop()
            && place < self.heap.len()
        {
            self.settle(place, last);
        }
    }

    /// Puts `entry` into the hole at `place`, moving the hole up or down first.
    fn settle(&mut self, mut place: usize, entry: (Time, u32)) {
        while place > 0 && self.heap[(place - 1) / FAN].0 > entry.0 {
            let parent = (place - 1) / FAN;
            self.put(place, self.heap[parent]);
            place = parent;
        }
        while let Some(child) = self.earliest_child(place).filter(|&child| self.heap[child].0 < entry.0) {
            self.put(place, self.heap[child]);
            place = child;
        }
        self.put(place, entry);
    }

    #[inline]
    fn earliest_child(&self, place: usize) -> Option<usize> {
        let first = place * FAN + 1;
        match self.heap.get(first..)? {
            [a, b, c, d, ..] => {
                let (left, right) = (
                    if b.0 < a.0 { (b.0, 1) } else { (a.0, 0) },
                    if d.0 < c.0 { (d.0, 3) } else { (c.0, 2) },
                );
                Some(first + if right.0 < left.0 { right.1 } else { left.1 })
            }
            few => (0..few.len()).min_by_key(|&child| few[child].0).map(|child| first + child),
        }
    }

    #[inline]
    fn put(&mut self, place: usize, entry: (Time, u32)) {
        self.heap[place] = entry;
        self.places[entry.1 as usize] = place as u32;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_first_appointment_is_the_earliest(
            steps in prop::collection::vec((0..60u32, prop::option::weighted(0.7, 0..50u64)), 0..300),
        ) {
            let (mut agenda, mut twin) = (Agenda::default(), BTreeMap::new());
            for (key, at) in steps {
                if let Some(at) = at.map(Time::from_ps) {
                    agenda.set(key, at);
                    twin.insert(key, at);
                } else {
                    agenda.cancel(key);
                    twin.remove(&key);
                }
                prop_assert_eq!(agenda.first().map(|(at, _)| at), twin.values().min().copied());
                prop_assert!(agenda.first().is_none_or(|(at, key)| twin[&key] == at));
            }
        }
    }
}
