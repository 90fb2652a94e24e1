//! What a timeline shows beside calls and messages: the epochs of windows, the calls that a finding is about, and the
//! program's text.

use std::collections::{BTreeMap, BTreeSet};

use collsim_sim_core::Time;
use collsim_spec::Rank;

const MOST_EPOCHS: usize = 500_000;
const MOST_MARKS: usize = 100_000;

/// What a message is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// A send of the program or of a collective.
    #[default]
    Message,
    /// The data of a put.
    Put,
    /// The request of a get.
    Get,
    /// The data that a get or an atomic brings back.
    Fetched,
    /// An accumulate or another atomic.
    Atomic,
    /// What opens, flushes or closes an epoch.
    Synchronisation,
}

/// What has opened an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EpochKind {
    /// `MPI_Win_fence`.
    Fence,
    /// `MPI_Win_post`.
    Exposure,
    /// `MPI_Win_start`.
    Access,
    /// `MPI_Win_lock` on that rank, with `MPI_LOCK_SHARED`.
    SharedLock(Rank),
    /// The same with `MPI_LOCK_EXCLUSIVE`.
    ExclusiveLock(Rank),
    /// `MPI_Win_lock_all`.
    LockAll,
}

/// One epoch of one rank on one window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch {
    /// Whose it is.
    pub rank: Rank,
    /// Counts the windows of the run from 0.
    pub window: u32,
    /// What has opened it.
    pub kind: EpochKind,
    /// When that call returned.
    pub start: Time,
    /// When the call that closed it returned, if it did.
    pub end: Option<Time>,
}

/// A file of the program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Its name in reports.
    pub name: String,
    /// All of it, or nothing if it cannot be read.
    pub text: String,
}

/// The latest call that a rank has begun on a line by some time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallAt {
    pub rank: Rank,
    /// As the front end has numbered it, or 0.
    pub line: u32,
    pub time: Time,
}

/// What a timeline shows beside calls and messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    /// The epochs of all windows. Those of one rank are in the order of their starts.
    pub epochs: Vec<Epoch>,
    /// The files that the calls were made in.
    pub listings: Vec<Listing>,
    /// The functions of MPI that a compiled or Python program has called, also those that take no time.
    pub functions: BTreeSet<&'static str>,
    /// The place in `epochs` of each that is open.
    open: BTreeMap<(Rank, u32, EpochKind), usize>,
    /// When each rank's last fence on a window returned. It has opened an epoch only if that is used.
    fences: BTreeMap<(Rank, u32), Time>,
    marks: Vec<(CallAt, &'static str)>,
}

impl Annotations {
    #[doc(hidden)]
    pub fn open_epoch(&mut self, rank: Rank, window: u32, kind: EpochKind, start: Time) {
        self.fences.remove(&(rank, window));
        if self.epochs.len() < MOST_EPOCHS {
            self.open.insert((rank, window, kind), self.epochs.len());
            self.epochs.push(Epoch { rank, window, kind, start, end: None });
        }
    }

    #[doc(hidden)]
    pub fn close_epoch(&mut self, rank: Rank, window: u32, kind: EpochKind, end: Time) {
        if let Some(index) = self.open.remove(&(rank, window, kind)) {
            self.epochs[index].end = Some(end);
        }
    }

    /// A fence that may open an epoch has returned.
    #[doc(hidden)]
    pub fn note_fence(&mut self, rank: Rank, window: u32, time: Time) {
        self.fences.insert((rank, window), time);
    }

    /// An operation or another fence follows the last fence.
    #[doc(hidden)]
    pub fn use_fence(&mut self, rank: Rank, window: u32) {
        if let Some(&start) = self.fences.get(&(rank, window)) {
            self.open_epoch(rank, window, EpochKind::Fence, start);
        }
    }

    /// A finding of this kind is about `call`.
    #[doc(hidden)]
    pub fn mark(&mut self, call: CallAt, kind: &'static str) {
        if self.marks.len() < MOST_MARKS {
            self.marks.push((call, kind));
        }
    }

    /// The times and kinds of the marks, by rank and line.
    #[doc(hidden)]
    pub fn take_marks(&mut self) -> BTreeMap<(Rank, u32), Vec<(Time, &'static str)>> {
        let mut by_line = BTreeMap::<_, Vec<_>>::new();
        for (CallAt { rank, line, time }, kind) in std::mem::take(&mut self.marks) {
            by_line.entry((rank, line)).or_default().push((time, kind));
        }
        by_line.values_mut().for_each(|marks| marks.sort_by_key(|&(time, _)| time));
        by_line
    }

    pub(super) fn cut_at(&mut self, end: Time) {
        self.epochs.retain(|epoch| epoch.start <= end);
        self.epochs.iter_mut().for_each(|epoch| epoch.end = epoch.end.filter(|&time| time <= end));
        self.open.clear();
    }
}
