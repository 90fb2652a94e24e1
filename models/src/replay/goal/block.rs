//! The block of one rank while it is read: its labels, and its dependencies.

use collsim_sim_core::{InputError, Lookup};

use super::schedule::{Dependant, Schedule, Stage};
use crate::replay::lines::shown;

/// The labels of the open block.
#[derive(Default)]
pub(super) struct Labels {
    operations: Lookup<u64, u32>,
    /// The keys of labels that are too long to be their own. Ranks mostly use the same, so it outlasts a block.
    long: Lookup<Box<[u8]>, u64>,
    /// The most that `operations` has held.
    peak: usize,
}

impl Labels {
    #[inline(always)]
    fn key(&mut self, label: &[u8]) -> u64 {
        if label.len() <= size_of::<u64>() {
            return label.iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
        }
        self.long.get(label).copied().unwrap_or_else(|| {
            // ASCII never sets the top bit.
            let key = 1 << 63 | self.long.len() as u64;
            self.long.insert(label.into(), key);
            key
        })
    }

    /// Gives the operation that had this label before, if there is one.
    #[inline(always)]
    pub(super) fn define(&mut self, label: &[u8], operation: u32) -> Option<u32> {
        let key = self.key(label);
        self.operations.insert(key, operation)
    }

    #[inline(always)]
    pub(super) fn find(&mut self, label: &[u8]) -> Result<u32, InputError> {
        let key = self.key(label);
        self.operations.get(&key).copied().ok_or_else(|| {
            InputError::new(format!("no operation above in this block has the label `{}`", shown(label)))
                .fix("define a label before a dependency names it")
        })
    }

    pub(super) fn forget(&mut self) {
        const SMALL: usize = 1024;
        self.peak = self.peak.max(self.operations.len());
        // Clearing takes as long as the table is large, which one big block must not make all others pay for.
        if self.peak.max(self.long.len()) > SMALL.max(8 * self.operations.len()) {
            *self = Self::default();
        }
        self.operations.clear();
    }
}

#[derive(Clone, Copy)]
pub(super) struct Dependency {
    pub waiter: u32,
    pub awaited: u32,
    pub stage: Stage,
    pub line: u32,
}

/// Enters the `dependencies` among the operations from `first` on.
pub(super) fn link(schedule: &mut Schedule, first: u32, dependencies: &[Dependency]) {
    let Schedule { operations, needs, dependants, .. } = schedule;
    needs.resize(operations.len(), 0);
    for dependency in dependencies {
        needs[dependency.waiter as usize] += 1;
        operations[dependency.awaited as usize].dependants.end += 1;
    }
    let mut next = dependants.len() as u32;
    for operation in &mut operations[first as usize..] {
        (operation.dependants, next) = (next..next, next + operation.dependants.end);
    }
    dependants.resize(next as usize, Dependant::default());
    for &Dependency { waiter, awaited, stage, .. } in dependencies {
        let end = &mut operations[awaited as usize].dependants.end;
        dependants[*end as usize] = Dependant::new(waiter, stage);
        *end += 1;
    }
}

/// Some of the linked `dependencies` that form a cycle, if any do. Each awaits the waiter of the next.
pub(super) fn find_cycle(
    schedule: &Schedule,
    first: u32,
    dependencies: &[Dependency],
) -> Option<Vec<Dependency>> {
    if dependencies.iter().all(|dependency| dependency.awaited < dependency.waiter) {
        return None;
    }
    let place = |id: u32| (id - first) as usize;
    let mut needs = schedule.needs[first as usize..].to_vec();
    let mut free: Vec<_> =
        (first..).zip(&needs).filter(|&(_, &needs)| needs == 0).map(|(id, _)| id).collect();
    while let Some(id) = free.pop() {
        for waiter in schedule.dependants_of(id).iter().map(|dependant| dependant.operation()) {
            needs[place(waiter)] -= 1;
            free.extend((needs[place(waiter)] == 0).then_some(waiter));
        }
    }
    // Each operation that is left awaits another that is left, so a walk along them comes round.
    let mut at = first + needs.iter().position(|&needs| needs > 0)? as u32;
    let mut onward = vec![None; needs.len()];
    for &dependency in dependencies.iter().filter(|dependency| needs[place(dependency.awaited)] > 0) {
        onward[place(dependency.waiter)] = Some(dependency);
    }
    let mut walk = Vec::new();
    while let Some(dependency) = onward[place(at)].take() {
        walk.push(dependency);
        at = dependency.awaited;
    }
    Some(walk.into_iter().skip_while(|dependency| dependency.waiter != at).collect())
}
