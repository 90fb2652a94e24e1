//! Keeps the holders of a lock at its target, and the ranks that wait for it.

use std::collections::{BTreeSet, VecDeque};

use super::LockKind;

/// Which of a member's two locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    /// On its own memory.
    Member,
    /// On the whole window, at the first member. `MPI_Win_lock_all` holds it as shared and every exclusive
    /// lock as exclusive; any number of one kind may hold it together.
    Window,
}

#[derive(Debug, Default)]
pub(super) struct LockQueue {
    pub holders: BTreeSet<u32>,
    /// How they hold it.
    pub held_as: Option<LockKind>,
    /// A real library retries instead, and these wait here so that a hang comes to rest.
    waiting: VecDeque<(u32, LockKind)>,
}

impl LockQueue {
    pub(super) fn admits(&self, level: Level, kind: LockKind) -> bool {
        self.held_as.is_none_or(|held| held == kind && (kind == LockKind::Shared || level == Level::Window))
    }

    /// Whether `origin` has the lock now. If not, it waits for a release.
    pub(super) fn request(&mut self, level: Level, origin: u32, kind: LockKind) -> bool {
        let admitted = self.admits(level, kind);
        if admitted {
            self.holders.insert(origin);
            self.held_as = Some(kind);
        } else {
            self.waiting.push_back((origin, kind));
        }
        admitted
    }

    /// Gives those who get the lock in place of `origin`.
    pub(super) fn release(&mut self, level: Level, origin: u32) -> Vec<u32> {
        if !self.holders.remove(&origin) || !self.holders.is_empty() {
            return Vec::new();
        }
        self.held_as = None;
        let Some((first, kind)) = self.waiting.pop_front() else { return Vec::new() };
        self.request(level, first, kind);
        if self.admits(level, kind) {
            for (next, kind) in std::mem::take(&mut self.waiting) {
                self.request(level, next, kind);
            }
        }
        self.holders.iter().copied().collect()
    }
}

/// The member that keeps the lock on the whole window.
pub(super) const LEADER: u32 = 0;
