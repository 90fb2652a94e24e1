//! Recognises a program's loop that fetches one integer until it changes, so that waiting in it is cheap.
//!
//! Its operations are sent one by one while anything happens in the window, since they load the target. Once they
//! have long been all that happens, they count as failed polls, and a change of the integer is news to the rank.

use std::rc::Rc;

use collsim_kernel::{Awaiting, Kernel};

use super::{Place, Window, message::Message, state::Shared};
use crate::comm::{Pollers, Runtime};

impl Window {
    /// Notes an operation that has fetched `value` and changed nothing. True if it counts as a failed poll: the rank
    /// then hears when the integer changes.
    pub fn spins(&self, Place { target, offset }: Place, value: i64) -> bool {
        let shared = &self.shared;
        shared.idle_spins.update(|rounds| rounds.saturating_add(1));
        let is_long = u64::from(shared.idle_spins.get()) > Pollers::of(&self.comm).limits().spins;
        if !is_long || shared.member(target).integer(offset) != value {
            return false;
        }
        shared.member(target).spinners.insert((offset, self.position()), Some(value));
        true
    }

    /// For a front end that keeps the memory: the rank hears of the next write to any of that of the target.
    pub fn watch(&self, Place { target, offset }: Place) {
        self.shared.member(target).spinners.insert((offset, self.position()), None);
    }

    /// The rank may have stored to its own memory, which a front end keeps.
    pub fn note_unseen_store(&self) {
        self.shared.note_write(&mut self.comm.kernel(), self.position());
    }

    /// A round of a spin has not been sent.
    pub fn note_unsent_round(&self) {
        self.comm.runtime.windows.has_skipped_rounds.set(true);
    }

    /// What a spin that finds `value` waits for.
    pub fn change_awaiting(&self, Place { target, offset }: Place, value: i64) -> Awaiting {
        let (offset, owner) = (offset.0, self.shared.rank(target));
        let what = format!("to change the {value} at offset {offset} of rank {owner}'s window");
        Awaiting { ranks: self.shared.everyone.clone(), any: true, what, cause: None }
    }

    /// What a loop waits for that reads the memory by itself.
    pub fn store_awaiting(&self) -> Awaiting {
        let what = "to change the memory of the window, which it reads in a loop".to_owned();
        Awaiting { ranks: self.shared.everyone.clone(), any: true, what, cause: None }
    }
}

impl Shared {
    /// An integer of `target` may have changed: tells those who spin on one that has.
    pub(super) fn note_write(self: &Rc<Self>, kernel: &mut Kernel, target: u32) {
        self.idle_spins.set(0);
        let mut member = self.member(target);
        let (woken, asleep) = std::mem::take(&mut member.spinners)
            .into_iter()
            .partition(|&((offset, _), value)| Some(member.integer(offset)) != value);
        member.spinners = asleep;
        drop(member);
        for (_, origin) in woken.into_keys() {
            self.hint(kernel, target, origin, Message::IntegerChanged);
        }
    }
}

/// What the result of a run must say if some rounds of a spin were not sent.
pub(crate) fn skipped_rounds(runtime: &Runtime) -> Option<String> {
    let text = "a window was read for long without any change; later reads took their time, but most were not sent or counted";
    runtime.windows.has_skipped_rounds.get().then(|| text.to_owned())
}
