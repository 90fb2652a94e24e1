//! Serves the calls that ask without blocking, so that a long wait is cheap and an endless one is a hang.

use std::{future::pending, time::Duration};

use collsim_mpi::{
    front_end::{FailedPoll, RequestId, Streak},
    rma::Window,
};
use collsim_protocol::{Repeats, WindowCall};
use collsim_sim_core::Time;

use super::{
    Session,
    session::Subject,
    spin::{Fetch, Next, Spin, integer},
};
use crate::{profile::Visit, recording::Step};

/// The real time that the watchdog allows for each poll in C, which takes about half a microsecond. So the count of its
/// polls decides that a loop is endless, and not the speed of the host.
const POLL_ALLOWANCE: Duration = Duration::from_micros(10);
/// About how many polls in C take as long on the host as a round of a spin.
const ROUND_WEIGHT: u32 = 20;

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
        }
        let repeats = self.streak.as_mut().and_then(|streak| streak.repeats());
        self.leave = repeats.map_or(Time::ZERO, |repeats| repeats.time);
        self.reply.repeats = repeats.map(|repeats| {
            let cost = repeats.last.filter(|&(_, is_poll)| is_poll).map(|(cost, _)| cost.as_ps());
            Repeats { lull: repeats.lull, time: repeats.time.as_ps(), cost }
        });
        None
    }

    /// Notes an access, which may be a `fetch`. Gives the result of one that is known to change nothing, and is not sent.
    pub(super) fn begin_round(&mut self, window: &Window, fetch: Option<Fetch>) -> Option<Vec<u8>> {
        let Some(spin) = self.spin.as_mut().filter(|spin| Some(spin.fetch) == fetch) else {
            self.end_streak();
            self.spin = fetch.map(Spin::new);
            return None;
        };
        let value = self.streak.as_mut().and_then(|streak| streak.replay(&Subject::Integer(spin.fetch)));
        spin.next = if value.is_some() { Next::IdleFlush } else { Next::Flush };
        if value.is_some() {
            window.note_unsent_round();
        } else if spin.is_long() {
            window.watch(spin.fetch.place());
        }
        value.map(|value| spin.fetch.bytes_of(value))
    }

    /// Notes a `flush`. In a long spin it ends a failed poll, and a loop that can never end hangs here.
    pub(super) async fn end_round(&mut self, flush: WindowCall) {
        let Some(spin) = &mut self.spin else { return };
        let (answer, was_sent) = (integer(&self.peer.borrow().fetched), spin.next == Next::Flush);
        if !spin.count(flush, answer) {
            self.spin = None;
            return self.end_streak();
        }
        if !spin.is_long() {
            return;
        }
        let poll = FailedPoll { subject: Subject::Integer(spin.fetch), answer, is_remote: true };
        let streak = self.streak.get_or_insert_with(|| Box::new(Streak::new(&self.world, self.site.number)));
        if was_sent && !streak.goes_on(poll).await {
            return self.hang().await;
        }
        // The limits are lowered already for a program whose polls are slow.
        let weight = ROUND_WEIGHT.div_ceil(self.run.program.executable.poll_weight());
        streak.note_repeats(Time::ZERO, u64::from(weight - 1));
        // The process cannot repeat a round by itself, but this also skips the rounds that are beyond the limit.
        streak.repeats();
        self.peer.borrow_mut().process.excuse(POLL_ALLOWANCE * ROUND_WEIGHT);
    }

    /// Waits for all that the loop has polled for, which shows it to the report.
    async fn hang<T>(&self) -> T {
        let stand_ins = |(subject, answer): (&Subject, _)| match subject {
            Subject::Requests { numbers, .. } => numbers
                .iter()
                .map(|number| self.open.get(number).map_or(RequestId::NONE, |open| open.id()))
                .collect(),
            Subject::Exposure(window) => self
                .windows
                .get(window)
                .map(|window| self.world.stand_in(window.exposure_awaiting()))
                .into_iter()
                .collect(),
            Subject::Integer(fetch) => self
                .windows
                .get(&fetch.window)
                .map(|window| self.world.stand_in(window.change_awaiting(fetch.place(), answer)))
                .into_iter()
                .collect(),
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
            streak.end();
            self.peer.borrow_mut().process.note_progress();
        }
    }
}
