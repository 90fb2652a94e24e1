//! Serves the calls that ask without blocking, so that a long wait is cheap and an endless one is a hang.

use std::{future::pending, time::Duration};

use collsim_mpi::{
    front_end::{Awaiting, FailedPoll, RequestId, Streak},
    rma::Window,
};
use collsim_protocol::{Call, Repeats, WindowCall};
use collsim_sim_core::Time;

use super::{
    Session,
    ending::Ending,
    session::Subject,
    spin::{Spin, integer},
};
use crate::{profile::Visit, recording::Step};

/// The real time that the watchdog allows for each poll in C, which takes about half a microsecond. So the count of its
/// polls decides that a loop is endless, and not the speed of the host.
const POLL_ALLOWANCE: Duration = Duration::from_micros(10);
/// About how many polls in C take as long on the host as a round of a spin.
const ROUND_WEIGHT: u32 = 20;

fn subject_of(spin: &Spin) -> Subject {
    spin.fetch().map_or(Subject::Memory(spin.window), Subject::Integer)
}

impl Session {
    /// Gives what `look` finds after one turn of the progress engine. If that `is_used_up`, the rank has got further. A
    /// loop that can never end hangs here.
    pub(super) async fn poll<T>(
        &mut self,
        subject: Subject,
        is_used_up: bool,
        look: impl FnOnce(&Self) -> Option<T>,
    ) -> Option<T> {
        if self.streak.as_mut().and_then(|streak| streak.replay(&subject)).is_none() {
            self.world.make_progress().await;
            if let Some(found) = look(self) {
                if self.streak.as_mut().is_some_and(|streak| streak.succeeded(&subject)) || is_used_up {
                    self.end_streak();
                }
                self.record(Step::Enter { site: self.site.number, function: self.site.function });
                return Some(found);
            }
            let streak =
                self.streak.get_or_insert_with(|| Box::new(Streak::new(&self.world, self.site.number)));
            if !streak.goes_on(FailedPoll { subject, answer: 0, is_remote: false }).await {
                return self.hang().await;
            }
            if streak.is_on_last_chance() {
                // What ends the loop may be another thread, which takes real time.
                let (waited, patience) = (&self.run.waited_for_threads, self.run.program.patience / 3);
                let left = patience.saturating_sub(waited.get());
                waited.set(waited.get() + self.peer.borrow_mut().process.wait_for_threads(left));
            }
        }
        let repeats = self.streak.as_mut().and_then(|streak| streak.repeats());
        self.leave = repeats.map_or(Time::ZERO, |repeats| repeats.time);
        self.reply.asks_for_state =
            repeats.is_some() && self.streak.as_ref().is_some_and(|streak| streak.asks_for_state());
        self.reply.repeats = repeats.map(|repeats| {
            let cost = repeats.last.filter(|&(_, is_poll)| is_poll).map(|(cost, _)| cost.as_ps());
            Repeats { lull: repeats.lull, time: repeats.time.as_ps(), cost }
        });
        None
    }

    /// Notes a call that is about to be made, which may go on with a spin, end it or begin one.
    pub(super) async fn follow_spin(&mut self, call: &Call) -> Result<(), Ending> {
        let mut next = match call {
            Call::ErrorsReturn { .. }
            | Call::Warn { .. }
            | Call::Buffer { .. }
            | Call::Agree { .. }
            | Call::Window { call: WindowCall::SeeStore, .. } => {
                return Ok(());
            }
            Call::Window { window, call } => self.move_of(*window, call).map(|next| (*window, next)),
            _ => None,
        };
        if let Some(spin) = &mut self.spin
            && let Some((window, one)) = next.take()
        {
            match spin.advance(window, one) {
                Err(one) => next = Some((window, one)),
                Ok(()) => {
                    self.begin_round();
                    return Ok(());
                }
            }
        }
        if let Some(spin) = self.spin.take() {
            let window = spin.window;
            if let Some(lock) = spin.into_unsent_lock() {
                self.use_window(window, lock).await?;
            }
        }
        self.spin = next.and_then(|(window, first)| Spin::new(window, first));
        Ok(())
    }

    /// Decides whether a round is sent, if the call at hand begins one.
    fn begin_round(&mut self) {
        let Some(spin) = self.spin.as_mut().filter(|spin| spin.is_in_first_call()) else { return };
        let Some(window) = self.windows.get(&spin.window) else { return };
        // A lock that is not sent would let the program see another holder's stores half done.
        let must_wait = spin.guard().is_some_and(|(target, kind)| window.is_locked_against(target, kind));
        spin.is_idle =
            !must_wait && self.streak.as_mut().and_then(|streak| streak.replay(&subject_of(spin))).is_some();
        if spin.is_idle {
            window.note_unsent_round();
        } else if let Some(fetch) = spin.fetch().filter(|_| spin.is_long()) {
            window.watch(fetch.place());
        }
    }

    /// A call on a window has been made. If it ends a round of a long spin, that is a failed poll, and a loop that can never
    /// end hangs here.
    pub(super) async fn end_move(&mut self) {
        let Some(spin) = &mut self.spin else { return };
        if !spin.ends_round() {
            return;
        }
        if spin.fetch().is_some() && !spin.finds(integer(&self.peer.borrow().fetched)) {
            self.spin = None;
            return self.end_streak();
        }
        self.reply.asks_for_state = spin.needs_state();
        if !spin.is_long() {
            return;
        }
        let poll = FailedPoll { subject: subject_of(spin), answer: spin.finding(), is_remote: true };
        let streak = self.streak.get_or_insert_with(|| Box::new(Streak::new(&self.world, self.site.number)));
        if spin.fetch().is_none() {
            // Another rank's store is no news, so the loop must look again now and then, as one with a timeout does.
            streak.read_clock();
        }
        if !spin.is_idle && !streak.goes_on(poll).await {
            return self.hang().await;
        }
        // The limits are lowered already for a program whose polls are slow.
        let weight = ROUND_WEIGHT.div_ceil(self.run.program.executable.poll_weight());
        streak.note_repeats(Time::ZERO, u64::from(weight - 1));
        // The process cannot repeat a round by itself, but this also skips the rounds that are beyond the limit.
        streak.repeats();
        self.peer.borrow_mut().process.excuse(POLL_ALLOWANCE * ROUND_WEIGHT);
    }

    /// The process has told of its variables in its last call.
    pub(super) fn note_state(&mut self, fingerprint: u64) {
        if let Some(spin) = &mut self.spin {
            if !spin.finds(fingerprint.cast_signed()) {
                self.spin = None;
                self.end_streak();
            }
        } else if let Some(streak) = &mut self.streak {
            streak.note_state(self.site.number, fingerprint);
        }
    }

    /// Waits for all that the loop has polled for, which shows it to the report.
    async fn hang<T>(&self) -> T {
        let in_window = |number, awaiting: &dyn Fn(&Window) -> Awaiting| {
            Vec::from_iter(self.windows.get(&number).map(|window| self.world.stand_in(awaiting(window))))
        };
        let stand_ins = |(subject, answer): (&Subject, _)| match subject {
            Subject::Requests { numbers, .. } => numbers
                .iter()
                .map(|number| self.open.get(number).map_or(RequestId::NONE, |open| open.id()))
                .collect(),
            &Subject::Exposure(window) => in_window(window, &Window::exposure_awaiting),
            Subject::Integer(fetch) => {
                in_window(fetch.window, &|window| window.change_awaiting(fetch.place(), answer))
            }
            &Subject::Memory(window) => in_window(window, &Window::store_awaiting),
            Subject::Message(envelope) => vec![self.world.stand_in_receive(*envelope)],
        };
        let mut ids: Vec<_> =
            self.streak.iter().flat_map(|streak| streak.subjects()).flat_map(stand_ins).collect();
        ids.retain(|&id| !self.world.has_ended(id));
        self.world.first_ended(&ids).await;
        pending().await
    }

    /// The process has answered polls by itself.
    pub(super) fn note_repeats(&mut self, time: Time, polls: u64, has_read_clock: bool) {
        let Some(streak) = &mut self.streak else { return };
        let (time, polls) = (time.min(self.leave), polls.min(u32::MAX.into()));
        self.leave -= time;
        let allowance = POLL_ALLOWANCE * self.run.program.executable.poll_weight();
        self.peer.borrow_mut().process.excuse(allowance * polls as u32);
        let paid = time - streak.unpaid(time);
        streak.note_repeats(Time::ZERO, polls);
        if has_read_clock {
            streak.read_clock();
        }
        if let Some(repeats) = polls.checked_sub(1) {
            self.run.profile.borrow_mut().add(Visit {
                site: self.site,
                time: paid,
                repeats,
                ..Visit::default()
            });
        }
    }

    pub(super) fn end_streak(&mut self) {
        if let Some(streak) = self.streak.take() {
            if streak.is_on_last_chance() {
                self.run.waited_for_threads.take();
            }
            streak.end();
            self.peer.borrow_mut().process.note_progress();
        }
    }
}
