//! Finds erroneous use of a window that no library need notice: conflicts, false assertions, and epochs left open.

use std::rc::Rc;

use collsim_kernel::{CallAt, Kernel};
use collsim_sim_core::RangeSet;
use collsim_spec::{Finding, Findings};

use super::{
    Asserts, Component,
    conflicts::{MemoryAccess, Scope},
    lock_queue::Level,
    state::{AccessEpoch, Shared},
};
use crate::comm::{Runtime, Source};

/// The warnings of a run in which every rank has finished.
pub(crate) fn find_open_epochs(runtime: &Runtime) -> Vec<Finding> {
    let mut findings = Findings::default();
    for window in alive(runtime) {
        for position in 0..window.size() {
            if let Some((text, fix)) = window.open_epoch(position) {
                findings.note("open_epoch", window.rank(position), || (text, fix.to_owned()));
            }
        }
    }
    let mut findings = findings.take();
    findings.extend(find_hang_causes(runtime));
    let component = runtime.one_sided;
    if component != Component::Auto && runtime.windows.made.get() == 0 {
        let text = format!("the one-sided component {component} has no effect, since no window was made");
        findings.push(Finding::new("no_effect", RangeSet::default(), text).fix("leave --one-sided out"));
    }
    findings
}

/// The windows on which some members have made their last call after fewer fences than others.
pub(crate) fn find_hang_causes(runtime: &Runtime) -> Vec<Finding> {
    let kernel = runtime.kernel.borrow();
    alive(runtime).iter().filter_map(|window| window.unequal_fences(&kernel)).collect()
}

fn alive(runtime: &Runtime) -> Vec<Rc<Shared>> {
    runtime.windows.alive.borrow().values().cloned().collect()
}

impl Shared {
    /// What a member has left open, and what would close it.
    pub(super) fn open_epoch(&self, position: u32) -> Option<(String, &'static str)> {
        let member = self.member(position);
        let exposure =
            member.exposure.as_ref().map(|_| ("MPI_Win_post", "call MPI_Win_wait after each MPI_Win_post"));
        let (call, fix) = member.access.open().or(exposure)?;
        let when = if member.freed { "freed the window" } else { "finished" };
        Some((format!("rank {} {when} with the epoch of its {call} still open", self.rank(position)), fix))
    }

    fn unequal_fences(&self, kernel: &Kernel) -> Option<Finding> {
        let fences = |position: &u32| self.member(*position).fences;
        let is_done = |&position: &u32| {
            self.member(position).freed || kernel.scheduler.finish_time(self.rank(position)).is_some()
        };
        let most = (0..self.size()).map(|position| fences(&position)).max()?;
        let least = (0..self.size()).filter(is_done).map(|position| fences(&position)).min()?;
        if least == most {
            return None;
        }
        let behind: Vec<_> =
            (0..self.size()).filter(|member| fences(member) == least && is_done(member)).collect();
        let text = format!(
            "{} made fence number {} on a window, and {} stopped after {least}",
            self.name((0..self.size()).filter(|member| fences(member) > least)),
            least + 1,
            self.name(behind.iter().copied()),
        );
        let fix = "MPI_Win_fence is collective: call it equally often on every rank of the window";
        Some(Finding::new("fence_count", self.ranks(behind), text).fix(fix))
    }

    pub(super) fn warn_of_assertion(
        &self,
        kernel: &mut Kernel,
        position: u32,
        flag: Asserts,
        but: impl FnOnce() -> String,
    ) {
        let rank = self.rank(position);
        kernel.observer.warn("false_assertion", rank, || {
            let text = format!("rank {rank} asserts {flag}, but {}", but());
            (text, "leave the assertion out; a library that relies on it may lose data or hang".to_owned())
        });
    }

    /// Checks an operation as it leaves for `target`.
    pub(super) fn check_operation(&self, kernel: &mut Kernel, target: u32, access: &MemoryAccess) {
        let origin = self.members[access.origin as usize].borrow();
        let scope = match origin.access {
            AccessEpoch::Fence { .. } => Scope::Fence(origin.fences),
            AccessEpoch::Start { .. } => Scope::Exposure(self.members[target as usize].borrow().exposures),
            _ => Scope::Locks,
        };
        drop(origin);
        if access.usage.writes() && self.member(target).forbids_puts == Some(scope) {
            let but = || format!("{} writes to it", self.describe_access(access));
            self.warn_of_assertion(kernel, target, Asserts::NO_PUT, but);
        }
        if scope == Scope::Locks && self.member(target).exposure.is_some() {
            self.warn_of_mixed_epochs(kernel, target, access.origin);
        }
        let conflict = self.log(target, scope, access);
        self.warn_of_conflict(kernel, target, conflict, access);
    }

    fn log(&self, target: u32, scope: Scope, access: &MemoryAccess) -> Option<MemoryAccess> {
        let last_news = self.order.last_news(self.rank(access.origin));
        self.member(target).log.add(scope, access.clone(), last_news)
    }

    /// Checks a load or a store of a member in its own memory. If that `is_found_late`, it may have come before the
    /// member's own operations.
    pub(super) fn check_local(&self, kernel: &mut Kernel, access: &MemoryAccess, is_found_late: bool) {
        let me = self.member(access.origin);
        let scope = match me.access {
            _ if me.exposure.is_some() => Scope::Exposure(me.exposures),
            AccessEpoch::Fence { .. } => Scope::Fence(me.fences),
            _ => Scope::Locks,
        };
        drop(me);
        // Under locks a rank may watch its memory for a change.
        if access.usage.writes() || scope != Scope::Locks {
            let conflict = self.log(access.origin, scope, access);
            let conflict = conflict.filter(|conflict| !is_found_late || conflict.origin != access.origin);
            self.warn_of_conflict(kernel, access.origin, conflict, access);
        }
    }

    fn warn_of_conflict(
        &self,
        kernel: &mut Kernel,
        target: u32,
        conflict: Option<MemoryAccess>,
        access: &MemoryAccess,
    ) {
        let Some(conflict) = conflict.filter(|_| self.checks_conflicts.get()) else { return };
        for &MemoryAccess { origin, line, time, .. } in [&conflict, access] {
            if let Some(annotations) = kernel.observer.annotations() {
                annotations.mark(CallAt { rank: self.rank(origin), line, time }, "rma_conflict");
            }
            kernel.observer.warn("rma_conflict", self.rank(origin), || {
                let (start, end) = (conflict.range.start.max(access.range.start), conflict.range.end.min(access.range.end));
                let text = format!(
                    "{} and {} touch bytes {}-{} of rank {}'s window, and nothing puts them in order, so the result is undefined",
                    self.describe_access(&conflict),
                    self.describe_access(access),
                    start.0,
                    end.0 - 1,
                    self.rank(target),
                );
                (text, "use separate offsets or atomics, or complete the one and synchronise before the other".to_owned())
            });
        }
    }

    fn describe_access(&self, access: &MemoryAccess) -> String {
        let line = match &self.sites {
            None if access.line > 0 => format!(" (line {})", access.line),
            sites => Source::aside(sites.as_ref(), access.line),
        };
        format!("rank {}'s {}{line}", self.rank(access.origin), access.call)
    }

    /// Checks a member that posts.
    pub(super) fn warn_if_locked(&self, kernel: &mut Kernel, target: u32) {
        let holder = self.member(target).lock_queue(Level::Member).holders.first().copied();
        if let Some(holder) = holder.filter(|&holder| self.member(holder).access.lock_on(target).is_some()) {
            self.warn_of_mixed_epochs(kernel, target, holder);
        }
    }

    fn warn_of_mixed_epochs(&self, kernel: &mut Kernel, target: u32, holder: u32) {
        let (target, holder) = (self.rank(target), self.rank(holder));
        kernel.observer.warn("locked_and_exposed", target, || {
            let text =
                format!("rank {holder} has a lock on rank {target}'s window while MPI_Win_post exposes it");
            (text, "let MPI_Win_wait return before the lock, or unlock before the post".to_owned())
        });
    }
}
