//! Keeps one due time for each of many small numbers, and finds the earliest.

use collsim_sim_core::Time;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Appointment {
    at: Time,
    key: u32,
}

const NONE: Appointment = Appointment { at: Time::NEVER, key: 0 };

/// At most one appointment for each small number, which can be moved or cancelled.
///
/// It is a tournament tree. To move an appointment replays only the matches whose winner changes, and most have none.
pub(super) struct Agenda {
    /// Place p is `matches[p / 2][p % 2]`, and holds the winner of match p. The upper half of the places is the keys'.
    matches: Vec<[Appointment; 2]>,
    first: Appointment,
}

impl Default for Agenda {
    fn default() -> Self {
        Self { matches: vec![[NONE; 2]; 2], first: NONE }
    }
}

impl Agenda {
    /// The time of the earliest appointment, or `Time::NEVER`.
    #[inline]
    pub(super) fn first(&self) -> Time {
        self.first.at
    }

    /// Whose that is.
    #[inline]
    pub(super) fn first_key(&self) -> u32 {
        self.first.key
    }

    /// Takes that appointment, and gives its key.
    #[inline]
    pub(super) fn pop(&mut self) -> u32 {
        let key = self.first.key;
        self.cancel(key);
        key
    }

    #[inline]
    pub(super) fn cancel(&mut self, key: u32) {
        self.set(key, Time::NEVER);
    }

    /// Makes or moves the appointment of `key`. `Time::NEVER` cancels it.
    pub(super) fn set(&mut self, key: u32, at: Time) {
        if self.matches.len() <= key as usize {
            self.grow(key as usize + 1);
        }
        let (mut place, mut winner) = (self.matches.len() | key as usize, Appointment { at, key });
        while place > 1 {
            let pair = &mut self.matches[place / 2];
            if pair[place % 2] == winner {
                return;
            }
            pair[place % 2] = winner;
            // A tie goes to the rival, which mostly ends the replay.
            let rival = pair[(place ^ 1) % 2];
            winner = std::hint::select_unpredictable(rival.at <= winner.at, rival, winner);
            place /= 2;
        }
        self.first = winner;
    }

    #[cold]
    fn grow(&mut self, keys: usize) {
        let old = std::mem::replace(&mut self.matches, vec![[NONE; 2]; keys.next_power_of_two()]);
        self.first = NONE;
        for &Appointment { at, key } in &old.as_flattened()[old.len()..] {
            if at != Time::NEVER {
                self.set(key, at);
            }
        }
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
