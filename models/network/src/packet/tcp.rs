//! A TCP sender: Reno's window (RFC 5681), selective acknowledgements (RFC 6675), and Linux's timer.

use std::collections::VecDeque;

use collsim_sim_core::{Bytes, Time};

/// RFC 6928, in segments.
const INITIAL_WINDOW: f64 = 10.0;
/// The most that Linux lets a send buffer grow to.
const SEND_BUFFER: Bytes = Bytes::mib(4);
/// A packet is lost once this many later ones are acknowledged.
const DUPLICATES: u64 = 3;
const LEAST_TIMEOUT: Time = Time::from_ms(200);
const LONGEST_TIMEOUT: Time = Time::from_ms(120_000);
/// Linux's `tcp_retries2`.
const RETRIES: u32 = 15;

/// What a connection has learnt about its path, in segments. It outlasts the connection's pauses.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Window {
    size: f64,
    /// Below this the window is in slow start.
    threshold: f64,
    most: f64,
}

impl Window {
    /// The window of a connection in use: it covers the `in_flight` segments of an idle round trip.
    pub(super) fn warm(in_flight: f64, mtu: Bytes) -> Self {
        let most = (SEND_BUFFER.0 as f64 / mtu.0 as f64).max(INITIAL_WINDOW);
        // Beyond the round trip: a packet on the wire, one in the NIC, and a late acknowledgement.
        let size = (in_flight.ceil() + 4.0).clamp(INITIAL_WINDOW, most);
        Self { size, threshold: size, most }
    }

    fn grow(&mut self) {
        let step = if self.size < self.threshold { 1.0 } else { 1.0 / self.size };
        self.size = self.most.min(self.size + step);
    }

    fn halve(&mut self) {
        self.threshold = (self.size / 2.0).max(2.0);
        self.size = self.threshold;
    }
}

/// The receiver's word that one packet has arrived.
pub(super) struct Acknowledgement {
    pub due: Time,
    pub serial: u64,
    /// When that packet was sent.
    pub sent: Time,
}

#[derive(Default)]
pub(super) struct Sender {
    pub window: Window,
    /// The round trip on an idle path.
    pub round_trip: Time,
    /// The acknowledgements on their way, which keep their order.
    pub returning: VecDeque<Acknowledgement>,
    /// The serial and the segment of each packet that no acknowledgement has passed yet.
    flight: VecDeque<(u64, u64)>,
    /// The same for those that were passed, with the count of acknowledgements at which they are lost.
    passed: VecDeque<(u64, u64, u64)>,
    serials: u64,
    acknowledgements: u64,
    /// The window has already answered for losses among the serials below this.
    recovered: u64,
    /// The smoothed round trip and its variation, as in RFC 6298.
    smoothed: Time,
    variation: Time,
    /// Timeouts since the last acknowledgement.
    timeouts: u32,
}

impl Sender {
    pub(super) fn new(window: Window, round_trip: Time) -> Self {
        Self { window, round_trip, smoothed: round_trip, ..Self::default() }
    }

    pub(super) fn in_flight(&self) -> usize {
        self.flight.len() + self.passed.len()
    }

    pub(super) fn may_send(&self) -> bool {
        (self.in_flight() + 1) as f64 <= self.window.size
    }

    /// Notes that `segment` goes out, and returns the packet's serial.
    pub(super) fn send(&mut self, segment: u64) -> u64 {
        self.flight.push_back((self.serials, segment));
        self.serials += 1;
        self.serials - 1
    }

    /// Takes the acknowledgement of one packet, and reports the segments that it shows to be lost.
    pub(super) fn acknowledge(&mut self, serial: u64, round_trip: Time, mut lose: impl FnMut(u64)) {
        let error = self.smoothed.max(round_trip) - self.smoothed.min(round_trip);
        self.variation = self.variation - self.variation / 4 + error / 4;
        self.smoothed = self.smoothed - self.smoothed / 8 + round_trip / 8;
        self.timeouts = 0;
        let slow_start = self.window.size < self.window.threshold;
        if (slow_start || !self.may_send()) && serial >= self.recovered && self.passed.is_empty() {
            self.window.grow();
        }
        self.passed.retain(|&(late, ..)| late != serial);
        while let Some((earlier, segment)) = self.flight.pop_front_if(|(earlier, _)| *earlier <= serial) {
            if earlier < serial {
                self.passed.push_back((earlier, segment, self.acknowledgements + DUPLICATES));
            }
        }
        self.acknowledgements += 1;
        // With nothing else in flight no more will come, so fewer must do (RFC 5827).
        let enough = if self.flight.is_empty() { u64::MAX } else { self.acknowledgements };
        while let Some((lost, segment, _)) = self.passed.pop_front_if(|hole| hole.2 <= enough) {
            lose(segment);
            if lost >= self.recovered {
                self.window.halve();
                self.recovered = self.serials;
            }
        }
    }

    /// How long to wait for the next acknowledgement.
    pub(super) fn timeout(&self) -> Time {
        let first = self.smoothed + LEAST_TIMEOUT.max(self.variation * 4);
        (first * (1 << self.timeouts.min(RETRIES))).min(LONGEST_TIMEOUT.max(first))
    }

    pub(super) fn has_backed_off(&self) -> bool {
        self.timeouts > 0
    }

    /// No acknowledgement came: all that is in flight counts as lost, and the window starts again from one.
    pub(super) fn time_out(&mut self, lose: impl FnMut(u64)) {
        let passed = self.passed.drain(..).map(|(_, segment, _)| segment);
        passed.chain(self.flight.drain(..).map(|(_, segment)| segment)).for_each(lose);
        if self.timeouts == 0 {
            self.window.halve();
        }
        self.window.size = 1.0;
        self.recovered = self.serials;
        self.timeouts = self.timeouts.saturating_add(1);
    }

    pub(super) fn is_out_of_retries(&self) -> bool {
        self.timeouts > RETRIES
    }
}
