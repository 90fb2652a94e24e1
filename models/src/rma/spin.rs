//! A program's own loop that fetches one integer until it changes.
//!
//! Its operations are sent one by one while anything happens in the window, since they load the target. Once they
//! have long been all that happens, the rank sleeps until the integer changes, so that a hung job comes to rest.

use std::rc::Rc;

use collsim_sim_core::Bytes;

use super::{Place, Window, explain::Need, protocol::Message, state::Shared, window::Windows};
use crate::{mpi::Runtime, transport::World};

/// The rounds of all members that may fetch in vain after the last change to a window.
const EXACT_ROUNDS: u32 = if cfg!(test) { 1000 } else { 100_000 };

/// A member that sleeps while another's memory holds `value` at `offset`.
pub(super) struct Spinner {
    origin: u32,
    offset: Bytes,
    value: i64,
}

impl Window {
    /// Notes a round of a loop that changes nothing, and goes on while it finds `value` at that place.
    pub(crate) async fn spin(&self, at: Place, value: i64) {
        let (Place { target, offset }, shared) = (at, &self.shared);
        shared.futile_rounds.update(|rounds| rounds.saturating_add(1));
        if shared.futile_rounds.get() <= EXACT_ROUNDS || shared.member(target).integer(offset) != value {
            return;
        }
        self.me().outstanding.integer_changed = false;
        shared.member(target).spinners.push(Spinner { origin: self.position(), offset, value });
        self.until(Need::Change(at, value), |me| me.outstanding.integer_changed).await;
        self.comm.shared.runtime.state_or(Windows::default).has_skipped_rounds.set(true);
    }
}

impl Shared {
    /// An integer of `target` may have changed: wakes those who spin on one that has.
    pub(super) fn note_write(self: &Rc<Self>, world: &mut World, target: u32) {
        self.futile_rounds.set(0);
        let mut member = self.member(target);
        let (woken, asleep): (Vec<_>, _) = std::mem::take(&mut member.spinners)
            .into_iter()
            .partition(|spinner| member.integer(spinner.offset) != spinner.value);
        member.spinners = asleep;
        drop(member);
        for Spinner { origin, .. } in woken {
            self.hint(world, target, origin, Message::IntegerChanged);
        }
    }
}

/// What the result of a run must say if a spin has slept and gone on.
pub(crate) fn skipped_rounds(runtime: &Runtime) -> Option<String> {
    let text = format!(
        "a spin on a window slept after {EXACT_ROUNDS} rounds without any change; its later operations are not counted"
    );
    runtime.find_state::<Windows>()?.has_skipped_rounds.get().then_some(text)
}
