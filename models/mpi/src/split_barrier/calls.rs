//! Implements a rank's calls on a named barrier: notify, try and wait.

use std::rc::Rc;

use collsim_kernel::{Awaiting, faults, protocol};
use collsim_spec::{ErrorClass, Finding, Findings};

use super::{
    BarrierForm, BarrierName,
    name::{Claim, Merged},
    protocol::Barrier,
};
use crate::{
    Comm, Request,
    comm::Runtime,
    rma::{Error, Result},
};

impl Comm {
    fn named_barrier(&self) -> Rc<Barrier> {
        let barriers = &self.runtime.barriers;
        let mut barriers = barriers.0.borrow_mut();
        let entry = barriers.entry(self.shared.key());
        entry.or_insert_with(|| Rc::new(Barrier::new(self.shared.clone()))).clone()
    }

    /// Sets the form of this rank's named barriers from its next notify on. All ranks must use the same.
    pub fn use_barrier_form(&self, form: BarrierForm) {
        self.named_barrier().participant(self.rank()).next_form = form;
    }

    /// `gasnet_barrier_notify`: this rank has reached the barrier. It waits for nobody.
    pub async fn barrier_notify(&self, name: BarrierName) {
        let (barrier, me, rank) = (self.named_barrier(), self.rank(), self.world_rank());
        if faults::skips_call(&self.kernel(), rank, "gasnet_barrier_notify") {
            barrier.participant(me).skipping = true;
            return;
        }
        self.enter("gasnet_barrier_notify");
        self.make_progress().await;
        if barrier.participant(me).open.is_some() {
            let text = "it has notified before, and not waited since".to_owned();
            return misuse(text, "after each notify, wait or try until it succeeds").abort(self).await;
        }
        let meant = name;
        let name = match meant {
            BarrierName::Id(id) => {
                let kernel = self.kernel();
                let wrong =
                    faults::on_call(&kernel, rank).and_then(|(faults, caller)| faults.barrier_id(caller));
                BarrierName::Id(wrong.unwrap_or(id))
            }
            other => other,
        };
        barrier.participant(me).renamed = name != meant;
        let number = barrier.participant(me).notifies + 1;
        barrier.notify(&mut self.kernel(), me, Claim { name, rank, number, corrupted: false });
    }

    /// `gasnet_barrier_wait`: returns once every rank has notified.
    pub async fn barrier_wait(&self, name: BarrierName) -> Result<()> {
        let Some(barrier) = self.enter_notified("gasnet_barrier_wait").await else { return Ok(()) };
        let me = self.rank();
        loop {
            if let Some((mine, all)) = barrier.close(me) {
                return self.judge(name, mine, all).await;
            }
            let described = barrier.clone();
            let request =
                protocol::open_wait(&mut self.kernel(), self.world_rank(), move || described.describe(me));
            barrier.participant(me).waiter = Some(request);
            self.wait(Request::of(request)).await;
        }
    }

    /// `gasnet_barrier_try`: acts as [`Self::barrier_wait`] if that would not block, and says whether it did.
    pub async fn barrier_try(&self, name: BarrierName) -> Result<bool> {
        let Some(barrier) = self.enter_notified("gasnet_barrier_try").await else { return Ok(true) };
        match barrier.close(self.rank()) {
            Some((mine, all)) => self.judge(name, mine, all).await.map(|()| true),
            None => Ok(false),
        }
    }

    /// What a loop round [`Self::barrier_try`] waits for.
    pub fn barrier_awaiting(&self) -> Awaiting {
        self.named_barrier().describe(self.rank())
    }

    /// `None` if the rank leaves this barrier out.
    async fn enter_notified(&self, call: &'static str) -> Option<Rc<Barrier>> {
        let barrier = self.named_barrier();
        if std::mem::take(&mut barrier.participant(self.rank()).skipping) {
            return None;
        }
        self.enter(call);
        self.make_progress().await;
        if barrier.participant(self.rank()).open.is_none() {
            return misuse("it has no notify open".to_owned(), "notify once before each wait")
                .abort(self)
                .await;
        }
        Some(barrier)
    }

    /// Ends a complete barrier, in which this rank notified `mine` and waits for `name`.
    async fn judge(&self, name: BarrierName, mine: Claim, all: Merged) -> Result<()> {
        use BarrierName::*;
        let name = if self.named_barrier().participant(self.rank()).renamed { mine.name } else { name };
        let (text, fix) = match all {
            Merged::Mixed(unnamed, named) => {
                return mixed(format!("{unnamed}, and {named}")).abort(self).await;
            }
            _ if (name == Unnamed) != (mine.name == Unnamed) => {
                return mixed(format!("it notified with {}, and waits with {name}", mine.name))
                    .abort(self)
                    .await;
            }
            Merged::Differ(one, two) => {
                (format!("the ids differ: {one}, and {two}"), why_ids_differ(one, two))
            }
            Merged::Agreed(forced @ Claim { name: Mismatch, .. }) => {
                (forced.to_string(), "find out why that rank forces a mismatch")
            }
            Merged::Agreed(agreed)
                if name == Mismatch || matches!((name, agreed.name), (Id(a), Id(b)) if a != b) =>
            {
                let notified = if mine.name == Anonymous { agreed } else { mine };
                (format!("it waits with {name}, though {notified}"), "wait with the id of the notify")
            }
            Merged::Agreed(_) => return Ok(()),
        };
        self.raise(Err(Error::new(ErrorClass::BARRIER_MISMATCH, "barrier_mismatch", text, fix))).await
    }
}

fn why_ids_differ(one: Claim, two: Claim) -> &'static str {
    if one.corrupted || two.corrupted {
        "the program is not at fault: check the network, or use another transport"
    } else if one.number != two.number {
        "the program is not at fault: the transport has delivered a message of an old barrier again"
    } else {
        "pass the same barriers in the same order on every rank, with the same ids"
    }
}

fn misuse(text: String, fix: &'static str) -> Error {
    Error::new(ErrorClass::BARRIER_MISUSE, "barrier_misuse", text, fix)
}

fn mixed(text: String) -> Error {
    misuse(text, "use the unnamed flag in every call of a barrier on every rank, or in none")
}

/// The ranks that have finished between a notify and its wait.
pub(crate) fn find_open_barriers(runtime: &Runtime) -> Vec<Finding> {
    let barriers = &runtime.barriers;
    let mut findings = Findings::default();
    for barrier in barriers.0.borrow().values() {
        for Claim { rank, number, .. } in (0..barrier.size()).filter_map(|me| barrier.participant(me).open) {
            findings.note("open_barrier", rank, || {
                let text = format!(
                    "rank {rank} notified named barrier number {number}, and finished without waiting"
                );
                (text, "after each notify, wait or try until it succeeds".to_owned())
            });
        }
    }
    findings.take()
}
