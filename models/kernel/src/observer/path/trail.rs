//! A path through a run, in a form that is cheap to copy and hardly grows with its length.

use std::{ops::Range, rc::Rc};

use collsim_sim_core::{Bytes, Time};

use super::stretch::{Label, Part, Place, Stretch, cut_front};

/// The places that have held a path up the longest. One that has dropped out starts afresh, so the times are lower bounds.
#[derive(Clone, Copy, Default)]
pub(super) struct Holdups(pub [Option<(Place, Time)>; 4]);

impl Holdups {
    pub(super) fn add(&mut self, place: Place, time: Time) {
        if let Some((_, total)) = self.0.iter_mut().flatten().find(|known| known.0 == place) {
            *total += time;
        } else if let Some(least) = self.0.iter_mut().min_by_key(|entry| entry.map(|entry| entry.1))
            && least.is_none_or(|least| least.1 < time)
        {
            *least = Some((place, time));
        }
    }
}

/// The steps of a path that are over, the last first. Paths share what they have in common.
struct Trail {
    stretch: Stretch,
    before: Option<Rc<Trail>>,
}

/// Decides how finely paths keep their steps, and lets equal paths share them, as those of a symmetric algorithm are.
pub struct Trails {
    /// So many steps are kept one by one. Then each doubling of their number takes half as many records.
    single: u32,
    recent: Vec<Option<Rc<Trail>>>,
}

impl Trails {
    const RECENT_BITS: u32 = 10;

    pub fn new(ranks: u32) -> Self {
        Self { single: if ranks <= 1024 { 64 } else { 32 }, recent: vec![None; 1 << Self::RECENT_BITS] }
    }

    fn ends_a_stretch(&self, step: u32) -> bool {
        step <= self.single || step.is_multiple_of(2 << ((step - 1).ilog2() - self.single.ilog2()))
    }

    fn extend(&mut self, before: Option<Rc<Trail>>, stretch: Stretch, end: Time) -> Rc<Trail> {
        let hash = end.as_ps().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - Self::RECENT_BITS);
        let address = |trail: &Option<Rc<Trail>>| trail.as_ref().map(Rc::as_ptr);
        match &mut self.recent[hash as usize] {
            Some(known) if known.stretch == stretch && address(&known.before) == address(&before) => {
                known.clone()
            }
            slot => slot.insert(Rc::new(Trail { stretch, before })).clone(),
        }
    }
}

/// A chain of work and messages without a gap, from its origin up to some time.
#[derive(Clone)]
pub struct Path {
    origin: Time,
    end: Time,
    /// The number of the step that it is in, and when that began.
    step: u32,
    step_began: Time,
    /// The stretches that a change of phase has ended.
    phases: u32,
    open: Stretch,
    closed: Option<Rc<Trail>>,
    pub(super) holdups: Holdups,
}

impl Path {
    pub fn beginning(origin: Time, label: Label) -> Self {
        Self {
            origin,
            end: origin,
            step: 1,
            step_began: origin,
            phases: 0,
            open: Stretch { steps: 1, label, ..Stretch::default() },
            closed: None,
            holdups: Holdups::default(),
        }
    }

    #[inline]
    pub fn end(&self) -> Time {
        self.end
    }

    /// Spends the time up to `end` on `part`, unless the path is there already.
    #[inline]
    pub fn spend_until(&mut self, end: Time, part: Part) {
        self.open.parts[part as usize] += end.saturating_sub(self.end);
        self.end = self.end.max(end);
    }

    /// Spends `time` on `part`, but goes no further than `limit`.
    #[inline]
    pub fn spend(&mut self, time: Time, part: Part, limit: Time) {
        self.spend_until(limit.min(self.end + time), part);
    }

    /// Waits for `place` up to `end`.
    #[inline]
    pub(crate) fn wait_until(&mut self, end: Time, place: Place) {
        if end > self.end {
            self.holdups.add(place, end - self.end);
            self.spend_until(end, place.part());
        }
    }

    /// Notes a message of that size in this step.
    #[inline]
    pub fn carry(&mut self, bytes: Bytes) {
        self.open.bytes = self.open.bytes.max(bytes);
    }

    /// Begins a step of the phase `label`. A step that has taken no time does not count.
    pub fn begin_step(&mut self, label: Label, trails: &mut Trails) {
        let is_empty = self.step_began == self.end;
        if is_empty && self.open.steps == 1 {
            self.open.label = label;
            return;
        }
        let ends_phase = label != self.open.label && self.phases < 2 * trails.single;
        self.open.steps -= u32::from(is_empty);
        if ends_phase || !is_empty && trails.ends_a_stretch(self.step) {
            self.phases += u32::from(ends_phase);
            self.closed = Some(trails.extend(self.closed.take(), self.open, self.end));
            self.open = Stretch { label, ..Stretch::default() };
        } else if label != self.open.label {
            self.open.label = Label::SEVERAL;
        }
        self.open.steps = self.open.steps.saturating_add(1);
        (self.step, self.step_began) = (self.step.saturating_add(u32::from(!is_empty)), self.end);
    }

    /// Its steps within `window`, which it must reach the end of. If it began later, that counts as noise.
    pub(super) fn within(&self, window: Range<Time>) -> Vec<Stretch> {
        let last = Stretch { steps: self.open.steps - u32::from(self.step_began == self.end), ..self.open };
        let earlier = std::iter::successors(self.closed.as_deref(), |trail| trail.before.as_deref());
        let mut stretches: Vec<_> = [last].into_iter().chain(earlier.map(|trail| trail.stretch)).collect();
        stretches.retain(|stretch| stretch.steps > 0);
        cut_front(&mut stretches, self.end.saturating_sub(window.end));
        stretches.reverse();
        cut_front(&mut stretches, window.start.saturating_sub(self.origin));
        let late = self.lateness(window);
        if late > Time::ZERO {
            if stretches.is_empty() {
                stretches.push(Stretch { steps: 1, ..Stretch::default() });
            }
            stretches[0].parts[Part::Noise as usize] += late;
        }
        stretches
    }

    /// How much of `window` has passed before the path begins.
    pub(super) fn lateness(&self, window: Range<Time>) -> Time {
        self.origin.min(window.end).saturating_sub(window.start)
    }
}
