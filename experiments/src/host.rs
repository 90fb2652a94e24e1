//! Keeps the runs of this process within the memory that the host gives it.
#![allow(clippy::disallowed_types, reason = "the clock only says how often to ask the system")]

use std::{
    fs,
    path::Path,
    sync::{
        Mutex, MutexGuard, PoisonError, RwLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use collsim_models::{Growth, HostMemory, Job, Outcome, Workload};
use collsim_sim_core::{Bytes, InputError};

/// For what a run takes between two looks at the system, and for its verdict.
const MARGIN: Bytes = Bytes::mib(48);
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// The runs of a process share its memory. One that needs all of it takes this for writing.
static TURN: RwLock<()> = RwLock::new(());
static RUNS: Mutex<Runs> = Mutex::new(Runs { going: 0, begun: 0, seen: None });

struct Runs {
    going: u64,
    begun: u64,
    seen: Option<(Instant, Room)>,
}

fn runs() -> MutexGuard<'static, Runs> {
    RUNS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runs {
    fn room(&mut self) -> Room {
        let is_fresh = |&(at, room): &(Instant, Room)| at.elapsed() < LOOK_EVERY * room.looks_spared();
        self.seen = self.seen.filter(is_fresh);
        self.seen.get_or_insert_with(|| (Instant::now(), Room::under(Path::new("/")))).1
    }
}

/// What the system says of this process. A limit that it does not tell of is none.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Room {
    resident: Bytes,
    /// The memory that is left on the machine and in every control group around the process.
    memory: Option<Bytes>,
    /// The addresses that are left under `ulimit -v` and `ulimit -d`.
    addresses: Option<Bytes>,
}

fn number_after(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

impl Room {
    /// A look costs a run a few percent, so with much room it takes only one in so many. Nothing fills 256 MiB between two.
    fn looks_spared(self) -> u32 {
        let left = self.memory.into_iter().chain(self.addresses).min().unwrap_or_default();
        (left.0 / Bytes::mib(256).0).clamp(1, 40) as u32
    }

    /// From Linux's files under `root`.
    fn under(root: &Path) -> Self {
        let read = |file: &str| fs::read_to_string(root.join(file)).unwrap_or_default();
        let (status, limits) = (read("proc/self/status"), read("proc/self/limits"));
        let held = |label| number_after(&status, label).map(Bytes::kib);
        let left = |(limit, used)| Some(Bytes(number_after(&limits, limit)?.saturating_sub(held(used)?.0)));
        let available = number_after(&read("proc/meminfo"), "MemAvailable:").map(Bytes::kib);
        let groups = read("proc/self/cgroup");
        Self {
            resident: held("VmRSS:").unwrap_or_default(),
            memory: groups.lines().filter_map(|line| left_in_groups(root, line)).chain(available).min(),
            addresses: [("Max address space", "VmSize:"), ("Max data size", "VmData:")]
                .into_iter()
                .filter_map(left)
                .min(),
        }
    }
}

/// The least that is left in the group on a `line` of `/proc/self/cgroup` and in those above it. Files that the
/// system has only cached do not count as used.
fn left_in_groups(root: &Path, line: &str) -> Option<Bytes> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (mount, limit, usage, prefix) = match controllers {
        "" => ("sys/fs/cgroup", "memory.max", "memory.current", ""),
        "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        _ => return None,
    };
    let left = |group: &Path| {
        let read = |file| fs::read_to_string(root.join(mount).join(group).join(file)).unwrap_or_default();
        // The first version of control groups writes no limit as a huge one.
        let limit = number_after(&read(limit), "").filter(|&limit| limit < 1 << 60)?;
        let stat = read("memory.stat");
        let cached = ["active", "inactive"]
            .iter()
            .filter_map(|kind| number_after(&stat, &format!("{prefix}{kind}_file ")));
        Some(Bytes((limit + cached.sum::<u64>()).saturating_sub(number_after(&read(usage), "")?)))
    };
    Path::new(group).ancestors().filter_map(left).min()
}

/// The memory that this process can still get, or a cautious guess where the system does not say.
pub(crate) fn free_memory() -> Bytes {
    let room = runs().room();
    room.addresses.into_iter().fold(room.memory.unwrap_or(Bytes::mib(8192)), Bytes::min)
}

/// Whether the allocator has room for `growth` and a `margin`. It keeps addresses that the system counts as used.
fn can_reserve(growth: Growth, margin: Bytes) -> bool {
    let pieces = |bytes: Bytes, count: u64| {
        (0..count).map(move |_| (bytes / count).0.try_into().unwrap_or(usize::MAX))
    };
    let reserve = |bytes| {
        let mut piece = Vec::<u8>::new();
        piece.try_reserve_exact(bytes).ok().map(|()| piece)
    };
    let trial: Option<Vec<_>> =
        pieces(growth.reserved, growth.pieces).chain(pieces(margin, 8)).map(reserve).collect();
    std::hint::black_box(trial).is_some()
}

/// Counts a run as going.
struct Going;

impl Drop for Going {
    fn drop(&mut self) {
        runs().going -= 1;
    }
}

/// The result, and whether the run was short of memory while it shared the process with others.
fn watched(job: &Job, workload: &dyn Workload) -> (Result<Outcome, InputError>, bool) {
    let mut all = runs();
    (all.going, all.begun) = (all.going + 1, all.begun + 1);
    let (was_alone, begun, Room { resident, addresses, .. }) = (all.going == 1, all.begun, all.room());
    let _going = Going;
    drop(all);
    let was_short = std::sync::Arc::new(AtomicBool::new(false));
    let (shortage, reserved) = (was_short.clone(), Mutex::new(None::<(Instant, Bytes)>));
    let mut job = job.clone();
    if addresses.is_some() {
        // One thread's trial, or its growth, could take the addresses that another was just promised.
        job.threads = 1;
    }
    job.host = HostMemory::new(move |growth: Growth| {
        let mut all = runs();
        let room = all.room();
        let margin = MARGIN * all.going + Bytes(room.resident.0.saturating_sub(resident.0)) / 8;
        let wanted = growth.reserved + margin;
        // A trial could take what another run is about to ask for, so only a lone run makes one.
        let passes_trial = || {
            let mut last = reserved.lock().unwrap_or_else(PoisonError::into_inner);
            let is_known = last.is_some_and(|(at, bytes)| wanted <= bytes && at.elapsed() < LOOK_EVERY);
            if !is_known {
                *last = can_reserve(growth, margin).then(|| (Instant::now(), wanted));
            }
            last.is_some()
        };
        let has_room = room.memory.is_none_or(|left| growth.written + margin <= left)
            && (room.addresses.is_none_or(|left| wanted <= left) || all.going == 1 && passes_trial());
        shortage.fetch_or(!has_room, Relaxed);
        has_room
    });
    let result = collsim_models::simulate(&job, workload);
    let has_failed = result.as_ref().map_or(true, has_outgrown);
    (result, has_failed && was_short.load(Relaxed) && !(was_alone && runs().begun == begun))
}

/// Whether the run was stopped for the host's memory.
pub(crate) fn has_outgrown(outcome: &Outcome) -> bool {
    outcome.causes.iter().any(|cause| cause.kind == HostMemory::CAUSE)
}

/// Simulates within the host's memory. A run that was short of it beside others is made again alone, so that no
/// result depends on the number of threads.
pub(crate) fn simulate(job: &Job, workload: &dyn Workload) -> Result<Outcome, InputError> {
    let shared = TURN.read().unwrap_or_else(PoisonError::into_inner);
    let (result, was_crowded) = watched(job, workload);
    drop(shared);
    if !was_crowded {
        return result;
    }
    let _alone = TURN.write().unwrap_or_else(PoisonError::into_inner);
    runs().seen = None;
    watched(job, workload).0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn room(files: &[(&str, &str)]) -> Room {
        let root = tempfile::tempdir().unwrap();
        let usual = [
            ("proc/meminfo", "MemAvailable:  1000 kB\n"),
            ("proc/self/status", "VmSize:\t3 kB\nVmRSS:\t1 kB\n"),
        ];
        for (name, text) in usual.iter().chain(files) {
            crate::write_whole(&root.path().join(name), text.as_bytes()).unwrap();
        }
        Room::under(root.path())
    }

    #[test]
    fn the_tightest_limit_counts() {
        assert_eq!(
            room(&[]),
            Room { resident: Bytes(1024), memory: Some(Bytes::kib(1000)), addresses: None }
        );
        let limits =
            "Max data size  unlimited  unlimited  bytes\nMax address space  4096  unlimited  bytes\n";
        assert_eq!(room(&[("proc/self/limits", limits)]).addresses, Some(Bytes(1024)));
        let within_a_job = room(&[
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "900\n"),
            ("sys/fs/cgroup/job/memory.current", "700\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 600\ninactive_file 100\n"),
        ]);
        assert_eq!(within_a_job.memory, Some(Bytes(300)));
        let first_version = room(&[
            ("proc/self/cgroup", "5:cpu:/\n4:memory:/job\n"),
            ("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "900\n"),
            ("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "700\n"),
        ]);
        assert_eq!(first_version.memory, Some(Bytes(200)));
    }
}
