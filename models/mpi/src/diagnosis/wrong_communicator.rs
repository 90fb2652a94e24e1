//! Finds the ranks that make a collective call on one communicator, while others wait for them in it on another.

use std::collections::BTreeMap;

use collsim_sim_core::RangeSet;

use super::{
    Causes, Quiescence,
    mismatches::communicator_name,
    words::{agree, set_of},
};
use crate::{Instance, Source, comm::Runtime};

/// The oldest of a communicator's collective instances that some member has not entered.
pub(super) fn first_unfinished<'a>(instances: &[&'a Instance]) -> Option<&'a Instance> {
    instances.iter().copied().find(|instance| instance.members(false).next().is_some())
}

/// A call and its place, with its communicator.
fn whereabouts(runtime: &Runtime, instance: &Instance) -> String {
    let activity = instance.first.activity;
    format!(
        "{}{} on {}",
        activity.call,
        Source::aside(runtime.source.get(), activity.line),
        communicator_name(instance)
    )
}

/// An unfinished collective.
struct Gathering {
    present: RangeSet,
    absent: RangeSet,
    whereabouts: String,
}

/// Those of all communicators, by their calls and their first absent ranks.
pub(super) struct Gatherings(BTreeMap<(&'static str, Option<u32>), Gathering>);

impl Gatherings {
    pub(super) fn of(runtime: &Runtime) -> Self {
        let mut all = BTreeMap::new();
        runtime.instances.by_communicator(|instances| {
            all.extend(first_unfinished(instances).map(|instance| {
                let [present, absent] = [true, false].map(|entered| set_of(instance.members(entered)));
                let key = (instance.first.activity.call, absent.first());
                (key, Gathering { present, absent, whereabouts: whereabouts(runtime, instance) })
            }));
        });
        Self(all)
    }

    /// Reports the callers of a collective that others have finished without, if they are just the ranks that the same
    /// call lacks on another communicator, and no more than wait there. Tells whether they are.
    pub(super) fn blame_strays(
        &self,
        quiescence: &Quiescence,
        instances: &[&Instance],
        causes: &mut Causes,
    ) -> bool {
        let is_given_up = |instance: &&Instance| {
            instance.members(false).any(|rank| quiescence.snapshot.rank(rank).has_finished)
        };
        let Some(instance) = first_unfinished(instances).filter(is_given_up) else { return false };
        let (call, strays) = (instance.first.activity.call, set_of(instance.members(true)));
        let other = self.0.get(&(call, strays.first()));
        let Some(other) = other.filter(|other| other.absent == strays && other.present.len() >= strays.len())
        else {
            return false;
        };
        causes.note(("collective_mismatch", call), &strays, || {
            let (who, waiting) = (strays.as_ranks(), &other.present);
            let text = format!(
                "{who} called {}, while {} {} for {who} in {}",
                whereabouts(quiescence.runtime, instance),
                waiting.as_ranks(),
                agree(waiting, "waits", "wait"),
                other.whereabouts
            );
            (text, Some(format!("pass the communicator of that second call on {who} too")))
        });
        true
    }
}
