//! Reports each call of a user's own algorithm to the audit of its buffers.

use std::cell::RefMut;

use collsim_kernel::{Envelope, Kernel, RequestId};
use collsim_payloads::{Access, BufferId, Loan, LoanId, Span};
use collsim_spec::Rank;

use super::{Comm, Request, Runtime, audit::Audit};

impl Runtime {
    /// From now on every request and local access is audited.
    #[cold]
    pub(crate) fn begin_audit(&self, new: impl FnOnce() -> Audit) -> RefMut<'_, Audit> {
        self.is_watched.set(true);
        self.audit.get_or_init(|| Box::new(new().into())).borrow_mut()
    }

    #[inline(always)]
    pub(crate) fn audit(&self) -> Option<RefMut<'_, Audit>> {
        self.audit.get().map(|audit| audit.borrow_mut())
    }

    /// Frees a buffer of `rank`, which no request may use any more.
    #[inline(always)]
    pub(crate) fn free(&self, kernel: &mut Kernel, rank: Rank, buffer: BufferId) {
        if self.audit.get().is_some() {
            self.audit_free(kernel, rank, buffer);
        }
        kernel.payloads.free(buffer);
    }

    #[cold]
    fn audit_free(&self, kernel: &mut Kernel, rank: Rank, buffer: BufferId) {
        let Some(mut audit) = self.audit() else { return };
        let all = Span { buffer, ..Span::untracked(collsim_sim_core::Bytes(u64::MAX)) };
        audit.loans.protect(buffer, all);
        audit.check(kernel, rank, &[all.into()].into(), Access::Write, "returns or frees");
        audit.loans.forget(buffer);
    }
}

impl Comm {
    /// A user's own algorithm is about to run. It may only read `constant`, apart from `exempt`.
    #[cold]
    pub(crate) fn audit_algorithm(&self, constant: Option<BufferId>, exempt: Span) {
        let sites = || self.runtime.source.get().filter(|source| source.has_sites()).cloned();
        let mut audit = self.runtime.begin_audit(|| Audit { sites: sites(), ..Audit::default() });
        constant.into_iter().for_each(|buffer| audit.loans.protect(buffer, exempt));
    }

    /// A copy or a reduction.
    #[inline(always)]
    pub(super) fn audit_local_work(&self, from: Span, to: Span) {
        let Some(audit) = self.runtime.audit() else { return };
        let kernel = &mut *self.kernel();
        for (span, access, action) in [(from, Access::Read, "reads"), (to, Access::Write, "writes to")] {
            audit.check(kernel, self.world_rank(), &kernel.payloads.extent_of(span), access, action);
        }
    }

    /// Whether a send of `span` must wait for its receive only because the audit says so.
    #[inline(always)]
    pub(super) fn forbids_buffering(&self, span: Span) -> bool {
        self.runtime.audit().is_some_and(|audit| audit.is_unbuffered && self.carries_data(span))
    }

    /// An empty message needs no buffer.
    fn carries_data(&self, span: Span) -> bool {
        self.context.is_collective() && !span.is_empty()
    }

    /// The request `id`, which has `span` on loan: to read for a send to `peer`, or to write for a receive from it.
    #[inline(always)]
    pub(super) fn lend(&self, id: RequestId, span: Span, access: Access, peer: Rank) -> Request {
        let audit = self.runtime.audit();
        Request(
            id,
            audit.map_or(LoanId::NONE, |mut audit| self.open_loan(&mut audit, id, span, access, peer)),
        )
    }

    #[cold]
    fn open_loan(&self, audit: &mut Audit, id: RequestId, span: Span, access: Access, peer: Rank) -> LoanId {
        let (kernel, me) = (&mut *self.kernel(), self.world_rank());
        let parts = kernel.payloads.extent_of(span);
        audit.check(
            kernel,
            me,
            &parts,
            access,
            if access == Access::Read { "sends" } else { "receives into" },
        );
        audit.has_buffered |= id == RequestId::NONE && self.carries_data(span);
        audit.lockstep.begin(me, Envelope { source: peer, context: self.context.0, tag: self.tag }, access);
        let peer = if peer == Envelope::ANY_SOURCE { Self::ANY_SOURCE } else { peer.0 };
        audit.loans.open(Loan { parts, access, peer })
    }

    /// The rank begins to wait for `request`, and can touch nothing until that has ended.
    #[inline(always)]
    pub(super) fn settle(&self, Request(id, loan): Request) -> RequestId {
        if loan != LoanId::NONE {
            self.close_loan(loan);
        }
        id
    }

    #[cold]
    fn close_loan(&self, loan: LoanId) {
        let mut audit = self.runtime.audit().expect("only an audit makes loans");
        audit.loans.close(loan);
        audit.lockstep.steps.entry(self.world_rank()).or_default().1 = true;
    }
}
