//! Finds the collectives that some ranks left out, or called in another way than the rest.

use collsim_kernel::Snapshot;
use collsim_sim_core::Lookup;
use collsim_spec::Rank;

use super::{
    Causes, Quiescence,
    mismatches::{self, instance_name},
    waits::{Awaited, Wait},
    words::{agree, set_of},
    wrong_communicator::Gatherings,
};
use crate::{
    Instance, Source,
    collectives::Aspect,
    comm::{Context, Runtime},
};

/// Reports the first of a communicator's collective instances in which the ranks disagree, and gives on what. Later
/// ones tend to follow from it. But where it only changed the order of calls, and the ranks are back in step in a later
/// one that has gone wrong, that one is reported, and the first goes to `harmless`.
fn report_mismatch(
    runtime: &Runtime,
    instances: &[&Instance],
    findings: &mut Causes,
    harmless: Option<&mut Causes>,
) -> Option<Aspect> {
    let mut mismatched = instances.iter().filter_map(|&instance| Some((instance, instance.mismatch()?)));
    let (mut instance, mut aspect) = mismatched.next()?;
    if aspect <= Aspect::Root
        && let Some(later) = mismatched.find(|later| later.1 > Aspect::Root && later.0.is_in_step())
    {
        mismatches::report(runtime, instance, aspect, harmless.unwrap_or(findings));
        (instance, aspect) = later;
    }
    mismatches::report(runtime, instance, aspect, findings);
    Some(aspect)
}

/// Reports the ranks that have finished without entering the newest of a communicator's collective instances.
fn report_absence(runtime: &Runtime, instances: &[&Instance], findings: &mut Causes) -> bool {
    let kernel = runtime.kernel.borrow();
    let snapshot = Snapshot::of(&kernel);
    let absent_from = |instance: &Instance| {
        set_of(instance.members(false).filter(|&rank| snapshot.rank(rank).has_finished))
    };
    let absent = absent_from(instances[instances.len() - 1]);
    if absent.is_empty() {
        return false;
    }
    let instance = instances[instances.partition_point(|instance| absent_from(instance).is_empty())];
    let call = instance.first.activity.call;
    findings.note(("skipped_collective", call), &absent, || {
        let (who, present) = (absent_from(instance).as_ranks(), set_of(instance.members(true)));
        let text = format!(
            "{who} reached MPI_Finalize without calling {call}{}, {}, which {} called",
            Source::aside(runtime.source.get(), instance.first.activity.line),
            instance_name(instance),
            present.as_ranks(),
        );
        (text, Some(format!("call {call} on {who} too: every rank of a communicator must, on every path")))
    });
    true
}

/// After an abort, a mismatch is a cause if the rank that `failed` did so in a collective on that communicator.
pub(super) fn find_mismatches(
    runtime: &Runtime,
    failed: Option<Rank>,
    causes: &mut Causes,
    warnings: &mut Causes,
) {
    runtime.instances.by_communicator(|instances| {
        let is_inside = |instance: &&Instance| {
            !instance.is_over() && instance.members(true).any(|rank| Some(rank) == failed)
        };
        if instances.iter().any(is_inside) {
            report_mismatch(runtime, instances, causes, Some(warnings));
        } else {
            report_mismatch(runtime, instances, warnings, None);
        }
    });
}

/// When all ranks have finished: reports mismatches, and the collectives that ranks have left out. They are causes on a
/// communicator whose data is wrong. Gives the members of the communicators concerned, with the ids of those.
pub(super) fn find_mistakes(
    runtime: &Runtime,
    causes: &mut Causes,
    warnings: &mut Causes,
) -> Lookup<(u32, Rank), ()> {
    let mut concerned = Lookup::default();
    runtime.instances.by_communicator(|instances| {
        let is_cause = instances.iter().any(|instance| instance.is_spoiled.get());
        if report_mistakes(runtime, instances, is_cause, causes, warnings).is_some() {
            let comm = &instances[0].comm;
            for member in comm.group.members() {
                concerned.insert((comm.id, member), ());
            }
        }
    });
    concerned
}

/// What a communicator's members have done wrong.
#[derive(Clone, Copy)]
enum Mistake {
    Mismatch(Aspect),
    Absence,
}

fn report_mistakes(
    runtime: &Runtime,
    instances: &[&Instance],
    is_cause: bool,
    causes: &mut Causes,
    warnings: &mut Causes,
) -> Option<Mistake> {
    let (findings, harmless) = if is_cause { (causes, Some(warnings)) } else { (warnings, None) };
    let mismatch = report_mismatch(runtime, instances, findings, harmless);
    let has_absence = mismatch != Some(Aspect::Call) && report_absence(runtime, instances, findings);
    mismatch.map(Mistake::Mismatch).or(has_absence.then_some(Mistake::Absence))
}

/// In a hang, a mistake on a communicator is a cause if some member is stuck in a collective on it. Otherwise
/// it is only a warning.
pub(super) fn blame_collectives(quiescence: &mut Quiescence, causes: &mut Causes, warnings: &mut Causes) {
    let (runtime, gatherings) = (quiescence.runtime, Gatherings::of(quiescence.runtime));
    runtime.instances.by_communicator(|instances| {
        let comm = &instances[0].comm;
        let waits = comm.group.members().flat_map(|member| quiescence.waits_of(member));
        let is_own = |id| id == comm.id || id == Context::FOREIGN_ID;
        let inside: Vec<_> =
            waits.filter(|&place| quiescence.waits[place].need.collective().is_some_and(is_own)).collect();
        let has_strays = gatherings.blame_strays(quiescence, instances, causes);
        let other_mistake = || report_mistakes(runtime, instances, !inside.is_empty(), causes, warnings);
        let Some(mistake) = has_strays.then_some(Mistake::Absence).or_else(other_mistake) else { return };
        // Where unlike algorithms meet, the cycle that they form shows how they fail to fit.
        let keeps_cycles = matches!(
            mistake,
            Mistake::Absence | Mistake::Mismatch(Aspect::Algorithm | Aspect::InnerAlgorithm)
        );
        for place in inside {
            let wait = &mut quiescence.waits[place];
            wait.explained |= !(keeps_cycles && wait.on_cycle);
        }
    });
}

/// Reports ranks that wait in a receive for one that has finished after a collective which they have not entered,
/// and whose message lies in the queue of one of them.
pub(super) fn blame_receives_for_collectives(quiescence: &mut Quiescence, causes: &mut Causes) {
    let (runtime, snapshot) = (quiescence.runtime, quiescence.snapshot);
    let is_lone_receive = |wait: &Wait| {
        matches!(wait.need, Awaited::Message(_))
            && wait.need.collective().is_none()
            && wait.is_dead_end
            && !wait.explained
    };
    runtime.instances.by_communicator(|instances| {
        let comm = &instances[0].comm;
        let next_instance = |rank| {
            let begun = comm.begun(comm.group.position(rank)?);
            instances.binary_search_by_key(&begun, |instance| instance.sequence).ok()
        };
        let has_its_message = |wait: &Wait| {
            let senders = quiescence.peers_of([wait]);
            snapshot.unexpected_of(wait.rank).any(|message| {
                let context = Context(message.envelope.context);
                context.is_collective()
                    && context.communicator() == comm.id
                    && senders.contains(message.envelope.source.0)
            })
        };
        let places = comm.group.members().flat_map(|member| quiescence.waits_of(member));
        let mut places: Vec<_> = places.filter(|&place| is_lone_receive(&quiescence.waits[place])).collect();
        let mut waits = places.iter().map(|&place| &quiescence.waits[place]);
        let Some((wait, next)) =
            waits.find_map(|wait| Some((wait, next_instance(wait.rank).filter(|_| has_its_message(wait))?)))
        else {
            return;
        };
        places.retain(|&place| next_instance(quiescence.waits[place].rank) == Some(next));
        let (instance, receivers) =
            (instances[next], set_of(places.iter().map(|&place| quiescence.waits[place].rank)));
        let (call, callers) = (instance.first.activity.call, set_of(instance.members(true)));
        causes.note(("collective_mismatch", call), &receivers, || {
            let text = format!(
                "{} called {call}{}, {}, which {} {} not: {}, and no receive takes the messages of a collective",
                callers.as_ranks(),
                Source::aside(runtime.source.get(), instance.first.activity.line),
                instance_name(instance),
                receivers.as_ranks(),
                agree(&receivers, "has", "have"),
                quiescence.tell(wait),
            );
            let who = receivers.as_ranks();
            (text, Some(format!("call {call} on {who} in place of the receive, or add the send that it waits for")))
        });
        places.into_iter().for_each(|place| quiescence.waits[place].explained = true);
    });
}
