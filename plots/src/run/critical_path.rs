//! The chain of work and messages that set the end of a run.

use collsim_models::{MessageSpan, Rank, Timeline};
use collsim_sim_core::Time;

pub(crate) type Stop = (Rank, Time);

/// A rank could go on at `at` only because of what happened at `origin`.
#[derive(Clone, Copy)]
struct Release {
    at: Stop,
    origin: Stop,
}

/// The corners of the path, in time order. It is traced back from the rank that was active last: along that
/// rank until it was last released from a wait, then over to whoever released it, and so on.
pub(crate) fn critical_path(timeline: &Timeline) -> Vec<Stop> {
    let ends = (0..).map(Rank).zip(timeline.last_active.iter().copied());
    let Some(mut here) = ends.max_by_key(|&(rank, time)| (time, std::cmp::Reverse(rank))) else {
        return Vec::new();
    };
    let (releases, requests) = (releases(timeline), requests(timeline));
    let mut path = vec![here];
    let last_before = |releases: &[Release], here: Stop| {
        releases[..releases.partition_point(|release| release.at <= here)].last().copied()
    };
    let request_at = |here| last_before(&requests, here).filter(|request| request.at == here);
    while let Some(release) = request_at(here).or_else(|| last_before(&releases, here))
        && release.at.0 == here.0
    {
        path.extend([release.at, release.origin]);
        here = release.origin;
    }
    path.push((here.0, Time::ZERO));
    path.reverse();
    path.dedup();
    path
}

/// The messages that hardware took in beside a busy rank. They hold up only the answer that leaves at that moment.
fn requests(timeline: &Timeline) -> Vec<Release> {
    let request = |message: &MessageSpan| {
        let received = message.received.filter(|&time| message.by_hardware && message.sent < time)?;
        Some(Release { at: (message.to, received), origin: (message.from, message.sent) })
    };
    let mut requests: Vec<_> = timeline.messages.iter().filter_map(request).collect();
    requests.sort_by_key(|request| (request.at, request.origin.1));
    requests
}

/// Sorted by rank and time. Each lies after its origin, so following them ends.
fn releases(timeline: &Timeline) -> Vec<Release> {
    let sends = timeline.messages.iter().map(|message| ((message.from, message.sent), false));
    let calls = timeline.calls.iter().map(|call| ((call.rank, call.start), call.call == "compute"));
    let mut actions: Vec<(Stop, bool)> = calls.chain(sends).collect();
    actions.sort_unstable();
    // The end of a send is not recorded. A sender that stood in MPI for most of the transfer has waited for it.
    let sender_goes_on = |rank: Rank, start: Time, end: Time| {
        let (before, after) = actions.split_at(actions.partition_point(|action| action.0 <= (rank, start)));
        let computes = before.last().is_some_and(|&(_, computes)| computes);
        let (_, next) = after.first().map_or((rank, end), |action| action.0.min((rank, end)));
        (!computes && next >= start && next - start >= end - next).then_some(next)
    };
    let mut releases = Vec::new();
    for message @ &MessageSpan { from, to, sent, cleared, .. } in &timeline.messages {
        let Some(received) = message.received else { continue };
        // A message that was held back for its receive starts when that is posted.
        let origin = cleared.map_or((from, sent), |cleared| (to, cleared));
        if message.awaited {
            releases.push(Release { at: (to, received), origin });
        }
        if let Some(time) = cleared.and_then(|cleared| sender_goes_on(from, cleared, received)) {
            releases.push(Release { at: (from, time), origin });
        }
    }
    releases.retain(|release| release.origin.1 < release.at.1);
    releases.sort_by_key(|release| (release.at, release.origin.1));
    releases
}
