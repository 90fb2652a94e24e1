//! Models what each transport does when a message cannot get through.

use collsim_sim_core::Time;
use collsim_spec::{Rank, fabric::FabricKind};

use super::{Injector, catalogue::Mode, routes::Outage, rule::pair};

/// A route that is still dead after this many attempts counts as dead for good.
const MOST_ATTEMPTS: u32 = 1000;
/// After so many, the rest of a transfer goes on at the mean pace so far.
const MOST_INTERRUPTIONS: u32 = 10_000;

/// A timer expires late by up to this share of its length, as the coarse timer wheel of Linux allows. Assumed for
/// the other transports. An exact one would meet a flapping link at the same point of its period every time.
const TIMER_SLACK: f64 = 0.125;

/// What becomes of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It gets through at this time: at once, or on a retry.
    At(Time),
    /// From this time on it is lost, and nobody is told.
    Lost { since: Time, reason: String },
    /// The sender gets an error.
    Failed { at: Time, reason: String },
}

/// What follows an attempt that has failed.
enum Retry {
    At(Time),
    GivesUp(Time),
    /// The transport keeps the message for ever.
    Never,
}

impl Retry {
    /// After the attempt of that number, counted from 0, has failed at `time` on an outage that may be gone at
    /// `until`. Within a node there is no `fabric`. `lateness` is from 0 to 1.
    fn after(fabric: Option<FabricKind>, attempt: u32, time: Time, until: Time, lateness: f64) -> Self {
        let doubling = |first_ms: u64, most| Time::from_ms(first_ms << attempt.min(16)).min(most);
        let expiry = |wait: Time| time + wait + wait.scaled(TIMER_SLACK * lateness);
        let limited = |wait, retries| {
            if attempt < retries { Self::At(expiry(wait)) } else { Self::GivesUp(expiry(wait)) }
        };
        match fabric {
            // UCX's timeout of 4.096 us x 2^18, and 7 retries: 8.6 s.
            Some(FabricKind::InfiniBand) => limited(Time::from_ns(4096 << 18), 7),
            // Linux with `tcp_retries2` = 15: 924.6 s.
            Some(FabricKind::Tcp) => limited(doubling(200, Time::from_ms(120_000)), 15),
            Some(FabricKind::OmniPath) | None if until == Time::NEVER => Self::Never,
            // PSM2's probes have no limit. At their slowest beat, those that would fail anyway are passed over.
            Some(FabricKind::OmniPath) => {
                const SLOWEST: Time = Time::from_ms(640);
                let wait = doubling(160, SLOWEST);
                let beats = if wait < SLOWEST {
                    1
                } else {
                    until.saturating_sub(time).as_ps().div_ceil(wait.as_ps()).max(1)
                };
                Self::At(expiry(wait) + wait * (beats - 1))
            }
            // Shared memory has no timer: the message lies in its queue until that can be read.
            None => Self::At(until),
        }
    }
}

impl Injector {
    /// The fate of what `from` sends to `to` between `start` and `end`. [`Delivery::At`] takes the place of `end`.
    pub fn delivery(&self, from: Rank, to: Rank, start: Time, end: Time) -> Delivery {
        let (mut resumed, mut left) = (start, end.saturating_sub(start));
        for _ in 0..MOST_INTERRUPTIONS {
            let Some(outage) = self.outage(from, to, resumed, resumed + left) else {
                return Delivery::At(resumed + left);
            };
            left -= outage.since - resumed;
            resumed = match self.retry(from, to, outage) {
                Delivery::At(time) => time,
                failure => return failure,
            };
        }
        let pace = (resumed - start).as_ps_f64() / (end - start - left).as_ps_f64().max(1.0);
        Delivery::At(resumed + left.scaled(pace))
    }

    /// When a transfer that `outage` has stopped goes on, if it does.
    fn retry(&self, from: Rank, to: Rank, mut outage: Outage) -> Delivery {
        let fabric = (self.node_of(from) != self.node_of(to)).then_some(self.fabric);
        let (stopped, mut time) = (outage.since, outage.since);
        for attempt in 0..MOST_ATTEMPTS {
            let lateness = self.timers.fraction(pair(from.0, to.0), time.as_ps());
            time = match (outage.mode, Retry::after(fabric, attempt, time, outage.until, lateness)) {
                (Mode::Silent, _) => return Delivery::Lost { since: stopped, reason: outage.reason },
                (Mode::Reported, _) => return Delivery::Failed { at: stopped, reason: outage.reason },
                (Mode::Transport, Retry::GivesUp(at)) => {
                    let (why, span) = (outage.reason, at - stopped);
                    let reason =
                        format!("{why}, and the transport gave up after {attempt} retries in {span}");
                    return Delivery::Failed { at, reason };
                }
                (Mode::Transport, Retry::Never) => break,
                (Mode::Transport, Retry::At(next)) => next,
            };
            match self.outage(from, to, time, time) {
                None => return Delivery::At(time),
                Some(next) => outage = next,
            }
        }
        let why_no_error =
            if fabric.is_some() { "PSM2 probes it for ever" } else { "shared memory has no timeout" };
        Delivery::Lost { since: stopped, reason: format!("{}, and {why_no_error}", outage.reason) }
    }
}
