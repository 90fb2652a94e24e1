//! Finds the ranks that make a collective call on one communicator, while others wait for them in it on another.

use std::collections::BTreeMap;

use collsim_sim_core::RangeSet;

use super::{Causes, Quiescence, mismatches::communicator_name, words::set_of};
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
    line: u32,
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
                (
                    key,
                    Gathering {
                        present,
                        absent,
                        line: instance.first.activity.line,
                        whereabouts: whereabouts(runtime, instance),
                    },
                )
            }));
        });
        Self(all)
    }

    /// Reports the callers of a collective, if they are just the ranks that the same call lacks on another communicator, and
    /// no more than have made it there. The others must have finished without it, or be more and on the same line: otherwise
    /// it may be the order of two calls that is wrong. Tells whether that is so.
    pub(super) fn blame_strays(
        &self,
        quiescence: &Quiescence,
        instances: &[&Instance],
        causes: &mut Causes,
    ) -> bool {
        let Some(instance) = first_unfinished(instances) else { return false };
        let is_given_up = instance.members(false).any(|rank| quiescence.snapshot.rank(rank).has_finished);
        let (call, strays) = (instance.first.activity.call, set_of(instance.members(true)));
        let other = self.0.get(&(call, strays.first()));
        let is_meant = |other: &&Gathering| match is_given_up {
            true => other.present.len() >= strays.len(),
            false => {
                other.present.len() > strays.len()
                    && other.line > 0
                    && other.line == instance.first.activity.line
            }
        };
        let Some(other) = other.filter(|other| other.absent == strays).filter(is_meant) else { return false };
        causes.note(("collective_mismatch", call), &strays, || {
            let (who, place) = (strays.as_ranks(), whereabouts(quiescence.runtime, instance));
            let text = format!(
                "{who} called {place}, while {} called {}",
                other.present.as_ranks(),
                other.whereabouts
            );
            (text, Some(format!("pass the communicator of that second call on {who} too")))
        });
        true
    }
}
