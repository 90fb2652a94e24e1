//! Keeps one due time for each of many small numbers, and finds the earliest.

use collsim_sim_core::Time;

use super::queue::Queue;

/// So few entries are not worth a pass over all keys.
const FEW: usize = 64;

/// At most one appointment for each small number, which can be moved or cancelled.
///
/// A solve moves appointments by the thousand, and most again before they are due. So only the earliest are kept
/// in order, and an entry that is out of date stays until it comes first.
pub(super) struct Agenda {
    /// `Time::NEVER` for none.
    times: Vec<Time>,
    appointments: usize,
    /// Has an entry for each appointment before `horizon`.
    queue: Queue,
    horizon: Time,
    /// Whether the first entry may be out of date.
    is_untidy: bool,
}

impl Default for Agenda {
    fn default() -> Self {
        Self {
            times: Vec::new(),
            appointments: 0,
            queue: Queue::default(),
            horizon: Time::NEVER,
            is_untidy: false,
        }
    }
}

impl Agenda {
    /// The time of the earliest appointment, or `Time::NEVER`.
    #[inline]
    pub(super) fn first(&mut self) -> Time {
        if std::mem::take(&mut self.is_untidy) {
            self.tidy();
        }
        self.queue.first()
    }

    /// Takes the appointment that `first` has just named, and gives its key.
    #[inline]
    pub(super) fn pop(&mut self) -> u32 {
        let key = self.queue.pop() as u32;
        self.cancel(key);
        key
    }

    pub(super) fn cancel(&mut self, key: u32) {
        self.set(key, Time::NEVER);
    }

    /// Makes or moves the appointment of `key`. `Time::NEVER` cancels it.
    #[inline(always)]
    pub(super) fn set(&mut self, key: u32, at: Time) {
        if self.times.len() <= key as usize {
            self.times.resize(key as usize + 1, Time::NEVER);
        }
        let before = std::mem::replace(&mut self.times[key as usize], at);
        if before == at {
            return;
        }
        self.appointments =
            self.appointments + usize::from(before == Time::NEVER) - usize::from(at == Time::NEVER);
        self.is_untidy = true;
        if at < self.horizon {
            self.enqueue(key, at);
        }
    }

    #[inline]
    fn enqueue(&mut self, key: u32, at: Time) {
        if self.queue.len() < self.appointments + self.times.len() / 4 + FEW {
            self.queue.push(at, key.into());
        } else {
            self.queue.clear();
            self.horizon = Time::ZERO;
        }
    }

    #[inline]
    fn tidy(&mut self) {
        while let Some(key) = self.queue.peek() {
            if self.times[key as usize] == self.queue.first() {
                return;
            }
            self.queue.pop();
        }
        self.horizon = Time::NEVER;
        if self.appointments > 0 {
            self.refill();
        }
    }

    /// Queues enough of the earliest appointments to pay for the pass over all keys.
    fn refill(&mut self) {
        let mut entries: Vec<_> =
            self.times.iter().copied().zip(0_u32..).filter(|&(at, _)| at != Time::NEVER).collect();
        let enough = self.times.len() / 8 + FEW;
        if entries.len() > enough {
            let (_, &mut (last, _), _) = entries.select_nth_unstable_by_key(enough, |&(at, _)| at);
            self.horizon = last + Time::from_ps(1);
            entries.retain(|&(at, _)| at <= last);
        }
        entries.sort_unstable();
        entries.into_iter().for_each(|(at, key)| self.queue.push(at, key.into()));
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
        let mut has_had_horizon = false;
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
                has_had_horizon |= agenda.horizon != Time::NEVER;
            }
        }
        assert!(has_had_horizon);
    }
}
