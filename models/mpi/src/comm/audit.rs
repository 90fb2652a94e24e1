//! Holds a user's own algorithm to MPI's rules on buffers. The built-in ones are held to them by the tests.
//!
//! Breaking one of these rules gives the right result in a simulation, and on a real machine as long as the messages
//! are small or the timing is kind.

use collsim_kernel::{Envelope, Kernel};
use collsim_payloads::{Access, Extent, Loan, Loans};
use collsim_sim_core::{Lookup, random::mix};
use collsim_spec::Rank;

use super::Source;

const WAIT_FIX: &str =
    "wait for the request first, or use another buffer; the two spans of a sendrecv must not overlap";

#[derive(Default)]
pub(crate) struct Audit {
    pub(super) loans: Loans,
    pub(super) lockstep: Lockstep,
    /// Whether a collective has sent data that its library buffered.
    pub(super) has_buffered: bool,
    /// Whether each send of data in a collective waits for its receive.
    pub(super) is_unbuffered: bool,
    /// Those of a compiled program, which the lines of its calls refer to.
    pub(super) sites: Option<Source>,
}

/// Proves cheaply that most algorithms need no buffering. A rank's step ends when it waits. If each message is sent and
/// received in steps of the same number, all ranks get through their first step without buffering, and so through all.
#[derive(Default)]
pub(super) struct Lockstep {
    /// Each rank's step, and whether it has waited in it.
    pub(super) steps: Lookup<Rank, (u32, bool)>,
    /// The hashes of the sends less those of the receives.
    balance: u64,
}

impl Lockstep {
    pub(super) fn begin(
        &mut self,
        me: Rank,
        Envelope { source: peer, context, tag }: Envelope,
        access: Access,
    ) {
        let (step, has_waited) = self.steps.entry(me).or_default();
        *step = step.wrapping_add(std::mem::take(has_waited).into());
        let hash = |from: Rank, to: Rank| {
            [from.0, to.0, context, tag.cast_unsigned(), *step]
                .into_iter()
                .fold(0, |sum, word| mix(sum ^ u64::from(word)))
        };
        self.balance = match access {
            Access::Read => self.balance.wrapping_add(hash(me, peer)),
            Access::Write => self.balance.wrapping_sub(hash(peer, me)),
        };
    }
}

impl Audit {
    /// One under which each send of data in a collective waits for its receive, as MPI allows.
    pub(crate) fn unbuffered() -> Self {
        Self { is_unbuffered: true, ..Self::default() }
    }

    /// Whether only a run without buffering can tell if the algorithms need it.
    pub(crate) fn doubts_buffering(&self) -> bool {
        self.has_buffered && self.lockstep.balance != 0
    }

    /// Notes what is wrong if `rank` does `action` to `parts` now.
    pub(super) fn check(
        &self,
        kernel: &mut Kernel,
        rank: Rank,
        parts: &Extent,
        access: Access,
        action: &str,
    ) {
        let activity = kernel.scheduler.activity(rank);
        let place = || {
            let line = match &self.sites {
                None if activity.line > 0 => format!(" on line {}", activity.line),
                sites => Source::aside(sites.as_ref(), activity.line),
            };
            format!("in {}{line}, rank {rank} {action}", activity.call)
        };
        if let Some(&part) = parts.iter().find(|&&part| self.loans.forbid(part, access)) {
            kernel.observer.note_wrong_data("buffer_in_use", rank, || {
                let user = match self.loans.conflicting(part, access) {
                    Some(Loan { access: Access::Read, peer, .. }) => format!("send to rank {peer}"),
                    Some(Loan { peer, .. }) if *peer != Envelope::ANY_SOURCE.0 => {
                        format!("receive from rank {peer}")
                    }
                    _ => "receive".to_owned(),
                };
                (format!("{} bytes that its open {user} still uses", place()), WAIT_FIX.to_owned())
            });
        }
        if access == Access::Write && parts.iter().any(|&part| self.loans.is_protected(part)) {
            kernel.observer.note_wrong_data("send_buffer_written", rank, || {
                let text = format!("{} the caller's send buffer, which MPI leaves unchanged", place());
                (text, "copy it to the result or to scratch memory first, and work there".to_owned())
            });
        }
    }
}
