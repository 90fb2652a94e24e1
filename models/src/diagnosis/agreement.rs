//! Collectives that some ranks left out, or called in another way than the rest.

use std::collections::BTreeMap;

use collsim_sim_core::{Lookup, RangeSet};

use super::{
    Causes, Source, Standstill,
    words::{agree, listed, set_of},
};
use crate::{Attendance, Meeting, Meetings, Planner, Rank, mpi::Runtime};

/// What ranks can disagree on. Each may follow from those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aspect {
    Call,
    Root,
    Size,
    Algorithm,
}

impl Aspect {
    fn value(self, of: &Attendance) -> (&'static str, u64, u64) {
        match self {
            Self::Call => (of.activity.call, of.is_elsewhere.into(), 0),
            Self::Root => ("", of.root.into(), 0),
            Self::Size => ("", of.sizes.0.0, of.sizes.1.0),
            Self::Algorithm => ("", of.activity.algorithm.map_or(u64::MAX, u64::from), 0),
        }
    }

    fn disputed_in(meeting: &Meeting) -> Option<Self> {
        let differs = |aspect: &Self| {
            meeting.dissent.borrow().iter().any(|one| aspect.value(one) != aspect.value(&meeting.first))
        };
        [Self::Call, Self::Root, Self::Size, Self::Algorithm].into_iter().find(differs)
    }

    /// The kind of finding, what the ranks disagree on, and the fix.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Call => (
                "collective_mismatch",
                "",
                "call the same collectives in the same order on all ranks of a communicator",
            ),
            Self::Root => ("root_mismatch", "the root of ", "pass the same root on all ranks"),
            Self::Size => ("count_mismatch", "the size of ", "pass the same counts on all ranks"),
            Self::Algorithm => (
                "algorithm_mismatch",
                "the algorithm of ",
                "force one algorithm, or give all nodes the same library, settings and tuning table",
            ),
        }
    }

    /// What a party does, to follow its name.
    fn deed(self, runtime: &Runtime, (ranks, one): &Party, size: u32) -> String {
        let (passes, (largest, total)) = (agree(ranks, "passes", "pass"), one.sizes);
        match self {
            Self::Call => {
                let place = if one.is_elsewhere { " on another communicator" } else { "" };
                format!("{} {}{place}", agree(ranks, "calls", "call"), one.activity.call)
            }
            Self::Root => format!("{passes} root {}", one.root),
            Self::Size if largest * size.into() == total => format!("{passes} {} B", largest.0),
            Self::Size => format!("{passes} {} B in all, at most {} B a rank", total.0, largest.0),
            Self::Algorithm => {
                let planner = runtime.find_state::<Planner>().expect("every run has a planner");
                let name = one.activity.algorithm.map_or("nothing", |index| planner.name_of(index));
                format!("{} {name}", agree(ranks, "runs", "run"))
            }
        }
    }
}

/// Ranks that agree with each other, and the call of one of them.
type Party = (RangeSet, Attendance);

/// The smallest first.
fn parties(meeting: &Meeting, aspect: Aspect) -> Vec<Party> {
    let dissenters = set_of(meeting.dissent.borrow().iter().map(|one| one.rank));
    let like_first = meeting.members(true).filter(|rank| !dissenters.contains(rank.0)).collect();
    let mut by_value = BTreeMap::<_, (Vec<Rank>, _)>::new();
    by_value.insert(aspect.value(&meeting.first), (like_first, meeting.first));
    for one in meeting.dissent.borrow().iter() {
        by_value.entry(aspect.value(one)).or_insert((Vec::new(), *one)).0.push(one.rank);
    }
    let mut parties: Vec<Party> = by_value.into_values().map(|(ranks, one)| (set_of(ranks), one)).collect();
    parties.sort_by_key(|(ranks, _)| (ranks.len(), ranks.first()));
    parties
}

/// `collective 3 on MPI_COMM_WORLD`.
fn occasion(meeting: &Meeting) -> String {
    let venue = match meeting.comm.id {
        0 => "MPI_COMM_WORLD".to_owned(),
        _ => format!("the communicator of {}", set_of(meeting.comm.group.members()).as_ranks()),
    };
    format!("collective {} on {venue}", u64::from(meeting.sequence) + 1)
}

/// Reports the first of a communicator's meetings in which the ranks disagree, and gives on what.
fn report_dispute(runtime: &Runtime, meetings: &[&Meeting], findings: &mut Causes) -> Option<Aspect> {
    let (meeting, aspect) =
        meetings.iter().find_map(|meeting| Some((meeting, Aspect::disputed_in(meeting)?)))?;
    let (parties, (kind, subject, fix)) = (parties(meeting, aspect), aspect.words());
    // The largest party is taken to be right, if there is one.
    let has_majority = parties[parties.len() - 2].0.len() < parties[parties.len() - 1].0.len();
    let odd = parties[..parties.len() - usize::from(has_majority)].iter().flat_map(|party| party.0.ranges());
    findings.note((kind, ""), &RangeSet::from_ranges(odd), || {
        let clauses = parties.iter().map(|party| {
            let deed = aspect.deed(runtime, party, meeting.comm.group.size());
            format!("{} {deed}{}", party.0.as_ranks(), Source::aside(runtime, party.1.activity.line))
        });
        let call =
            if aspect == Aspect::Call { String::new() } else { format!("{}, ", meeting.first.activity.call) };
        let text = format!("the ranks disagree on {subject}{call}{}: {}", occasion(meeting), listed(clauses));
        (text, Some(fix.to_owned()))
    });
    Some(aspect)
}

/// Reports the ranks that have finished without entering the newest of a communicator's meetings.
fn report_absence(runtime: &Runtime, meetings: &[&Meeting], findings: &mut Causes) -> bool {
    let world = runtime.world.borrow();
    let absent_from =
        |meeting: &Meeting| set_of(meeting.members(false).filter(|&rank| world.ranks[rank].has_finished()));
    let absent = absent_from(meetings[meetings.len() - 1]);
    if absent.is_empty() {
        return false;
    }
    let meeting = meetings[meetings.partition_point(|meeting| absent_from(meeting).is_empty())];
    let call = meeting.first.activity.call;
    findings.note(("skipped_collective", call), &absent, || {
        let (who, present) = (absent_from(meeting).as_ranks(), set_of(meeting.members(true)));
        let text = format!(
            "{who} reached MPI_Finalize without calling {call}{}, {}, which {} called",
            Source::aside(runtime, meeting.first.activity.line),
            occasion(meeting),
            present.as_ranks(),
        );
        (text, Some(format!("call {call} on {who} too: every rank of a communicator must, on every path")))
    });
    true
}

fn for_each_communicator(runtime: &Runtime, look: impl FnMut(&[&Meeting])) {
    if let Some(meetings) = runtime.find_state::<Meetings>() {
        meetings.by_communicator(look);
    }
}

pub(super) fn find_disputes(runtime: &Runtime, findings: &mut Causes) {
    for_each_communicator(runtime, |meetings| {
        report_dispute(runtime, meetings, findings);
    });
}

/// Reports what [`find_disputes`] does, and the collectives that finished ranks have left out. Gives the
/// members of the communicators concerned, with the ids of those.
pub(super) fn find_mistakes(runtime: &Runtime, findings: &mut Causes) -> Lookup<(u32, Rank), ()> {
    let mut concerned = Lookup::default();
    for_each_communicator(runtime, |meetings| {
        let dispute = report_dispute(runtime, meetings, findings);
        if dispute == Some(Aspect::Call) || report_absence(runtime, meetings, findings) || dispute.is_some() {
            let comm = &meetings[0].comm;
            for member in comm.group.members() {
                concerned.insert((comm.id, member), ());
            }
        }
    });
    concerned
}

/// In a hang, a mistake on a communicator is a cause if some member is stuck in a collective on it. Otherwise
/// it is only a warning.
pub(super) fn blame_collectives(standstill: &mut Standstill, causes: &mut Causes, warnings: &mut Causes) {
    let runtime = standstill.runtime;
    for_each_communicator(runtime, |meetings| {
        let comm = &meetings[0].comm;
        let waits = comm.group.members().flat_map(|member| standstill.waits_of(member));
        let inside: Vec<_> =
            waits.filter(|&place| standstill.waits[place].need.collective() == Some(comm.id)).collect();
        let findings = if inside.is_empty() { &mut *warnings } else { &mut *causes };
        let dispute = report_dispute(runtime, meetings, findings);
        let has_absence = dispute != Some(Aspect::Call) && report_absence(runtime, meetings, findings);
        if dispute.is_none() && !has_absence {
            return;
        }
        // Where unlike algorithms meet, the cycle that they form shows how they fail to fit.
        let keeps_cycles = matches!(dispute, None | Some(Aspect::Algorithm));
        for place in inside {
            let wait = &mut standstill.waits[place];
            wait.explained |= !(keeps_cycles && wait.on_cycle);
        }
    });
}
