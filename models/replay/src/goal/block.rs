//! Collects the dependencies between the operations of one rank's block.

use super::schedule::{Dependant, Operation, Schedule, Stage};

#[derive(Clone, Copy)]
pub(super) struct Dependency {
    pub waiter: u32,
    pub awaited: u32,
    pub stage: Stage,
    pub line: u32,
}

/// Enters the `dependencies` among the operations from `first` on.
pub(super) fn link(schedule: &mut Schedule, first: u32, dependencies: &[Dependency]) {
    let (operations, mut any_has_many) = (schedule.operations.as_mut_slice(), false);
    for &Dependency { waiter, awaited, stage, .. } in dependencies {
        operations[waiter as usize].needs += 1;
        let Operation { dependants, fan_out, .. } = &mut operations[awaited as usize];
        if let Some(place) = dependants.get_mut(usize::from(*fan_out)) {
            *place = Dependant::new(waiter, stage).0;
            *fan_out += 1;
        } else if *fan_out < Operation::MANY {
            (*fan_out, *dependants, any_has_many) = (Operation::MANY, [0, Operation::MANY.into()], true);
        } else {
            dependants[1] += 1;
        }
    }
    if any_has_many {
        list_many(schedule, first, dependencies);
    }
}

/// Lists the dependants of the operations that have many. So far their ranges have only the right length.
fn list_many(
    Schedule { operations, dependants, .. }: &mut Schedule,
    first: u32,
    dependencies: &[Dependency],
) {
    let mut next = dependants.len() as u32;
    for operation in
        operations[first as usize..].iter_mut().filter(|operation| operation.fan_out == Operation::MANY)
    {
        (operation.dependants, next) = ([next; 2], next + operation.dependants[1]);
    }
    dependants.resize(next as usize, 0);
    for &Dependency { waiter, awaited, stage, .. } in dependencies {
        if let Operation { dependants: [_, end], fan_out: Operation::MANY, .. } =
            &mut operations[awaited as usize]
        {
            dependants[*end as usize] = Dependant::new(waiter, stage).0;
            *end += 1;
        }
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
    let mut needs: Vec<_> =
        schedule.operations[first as usize..].iter().map(|operation| operation.needs).collect();
    let mut free: Vec<_> =
        (first..).zip(&needs).filter(|&(_, &needs)| needs == 0).map(|(id, _)| id).collect();
    while let Some(id) = free.pop() {
        for waiter in schedule.dependants_of(schedule.operation(id)).map(Dependant::operation) {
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
