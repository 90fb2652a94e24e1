//! Waits until the one-sided operations that a rank has issued are complete.

use super::{
    Window,
    awaited::{Awaited, Targets},
    message::{Message, Signal},
    state::Member,
};

impl Window {
    /// Waits for the posts or the locks of `targets`.
    pub(super) async fn await_admission(&self, targets: Targets) {
        let is_admitted = |me: &Member| me.outstanding.deferred.range(targets.positions()).next().is_none();
        self.until(Awaited::Admission(targets), is_admitted).await;
    }

    pub(super) async fn await_answers(&self, targets: Targets) {
        self.until(Awaited::Answers, |me| {
            me.outstanding.unanswered.range(targets.requests()).next().is_none()
        })
        .await;
    }

    /// Sends a signal that ends the operations so far, and acts once they have all reached `target`.
    pub(super) fn signal(&self, target: u32, signal: Signal) {
        self.me().outstanding.reading.remove(&target);
        let unacknowledged = self.me().outstanding.unflushed.remove(&target).unwrap_or_default();
        self.send(target, Message::After(unacknowledged, signal));
    }

    /// Completes the operations to `targets` at both ends.
    pub(super) async fn finish_transfers(&self, targets: Targets) {
        self.await_admission(targets).await;
        let unflushed: Vec<_> =
            self.me().outstanding.unflushed.extract_if(targets.positions(), |_, _| true).collect();
        for &(target, unacknowledged) in unflushed.iter().filter(|sent| sent.1 > 0) {
            let id = self.expect_answer(target, None);
            self.send(target, Message::After(unacknowledged, Signal::Flush { id }));
        }
        self.await_answers(targets).await;
        for (target, _) in unflushed {
            self.me().outstanding.reading.remove(&target);
            self.shared.member(target).log.retire(self.position());
        }
    }
}
