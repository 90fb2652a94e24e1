//! Keeps one due time for each of many small numbers, and finds the earliest.

use collsim_sim_core::Time;

/// At most one appointment for each small number, which can be moved or cancelled.
///
/// It is a tournament tree. To move an appointment replays only the matches whose winner changes, and most have none.
pub(super) struct Agenda {
    /// Place p is `matches[p / 2][p % 2]`, and holds the earlier time of match p. The upper half of the places is the keys'.
    matches: Vec<[Time; 2]>,
    first: Time,
}

impl Default for Agenda {
    fn default() -> Self {
        Self { matches: vec![[Time::NEVER; 2]; 2], first: Time::NEVER }
    }
}

impl Agenda {
    /// The time of the earliest appointment, or `Time::NEVER`.
    #[inline]
    pub(super) fn first(&self) -> Time {
        self.first
    }

    /// Whose that is. Of equals it is the lowest key.
    #[inline]
    pub(super) fn first_key(&self) -> u32 {
        let mut place = 1;
        while let Some([left, _]) = self.matches.get(place) {
            place = place << 1 | usize::from(*left != self.first);
        }
        (place - self.matches.len()) as u32
    }

    /// Takes that appointment, and gives its key.
    #[inline]
    pub(super) fn pop(&mut self) -> u32 {
        let key = self.first_key();
        self.cancel(key);
        key
    }

    #[inline]
    pub(super) fn cancel(&mut self, key: u32) {
        self.set(key, Time::NEVER);
    }

    /// Makes or moves the appointment of `key`. `Time::NEVER` cancels it.
    #[inline]
    pub(super) fn set(&mut self, key: u32, mut at: Time) {
        if self.matches.len() <= key as usize {
            self.grow(key as usize + 1);
        }
        let mut place = self.matches.len() | key as usize;
        while place > 1 {
            let pair = &mut self.matches[place / 2];
            if std::mem::replace(&mut pair[place % 2], at) == at {
                return;
            }
            (at, place) = (at.min(pair[(place ^ 1) % 2]), place / 2);
        }
        self.first = at;
    }

    #[cold]
    fn grow(&mut self, keys: usize) {
        let old = std::mem::replace(&mut self.matches, vec![[Time::NEVER; 2]; keys.next_power_of_two()]);
        old.as_flattened()[old.len()..].iter().zip(0..).for_each(|(&at, key)| self.set(key, at));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use collsim_sim_core::random::Stream;

    use super::*;

    #[test]
    fn the_first_appointment_is_the_earliest() {
        let draws = Stream::new(0, "agenda");
        let (mut agenda, mut twin) = (Agenda::default(), BTreeMap::new());
        for step in 0..30_000 {
            // It fills and drains in turn.
            if step / 1000 % 2 == 0 || draws.chance(0.2, step, 0) {
                let (key, at) = (draws.below(300, step, 1) as u32, Time::from_ps(draws.below(200, step, 2)));
                if draws.chance(0.9, step, 3) {
                    agenda.set(key, at);
                    twin.insert(key, at);
                } else {
                    agenda.cancel(key);
                    twin.remove(&key);
                }
            } else {
                let first = agenda.first();
                assert_eq!(first, twin.values().min().copied().unwrap_or(Time::NEVER));
                assert!(first == Time::NEVER || twin.remove(&agenda.pop()) == Some(first));
            }
        }
    }
}
