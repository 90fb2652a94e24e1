//! Puts the difference between critical paths into words.

use std::cmp::Reverse;

use collsim_models::{Cause, CriticalPath, Verdict};
use collsim_sim_core::{Bytes, Time};

use super::{Bound, Side};
use crate::compare::slowdown;

/// A cause of less than this share of a time, or of a difference, goes unmentioned.
const NOTABLE: f64 = 0.1;
const MOST_CAUSES: usize = 3;

/// A run that has completed.
#[derive(Clone, Copy)]
struct Finished<'a> {
    name: &'a str,
    path: &'a CriticalPath,
    bound: Option<Bound>,
}

pub(super) fn about(sides: &[Side]) -> Vec<String> {
    let (mut sentences, mut runs) = (Vec::new(), Vec::new());
    for Side { name, bound, outcome } in sides {
        match &outcome.critical_path {
            Some(path) if outcome.verdict == Verdict::Completed => {
                runs.push(Finished { name, path, bound: *bound })
            }
            _ => {
                let cause =
                    outcome.causes.first().map(|cause| format!(": {}", cause.text)).unwrap_or_default();
                let verdict = outcome.verdict.name().replace('_', " ");
                sentences
                    .push(format!("{name} has no time to explain, since its verdict is {verdict}{cause}."));
            }
        }
    }
    runs.sort_by_key(|run| run.path.time);
    if let [fastest, slower @ ..] = &runs[..] {
        sentences.extend(slower.iter().map(|slower| difference(*fastest, *slower)));
    }
    sentences.extend(runs.iter().map(|run| portrait(*run)));
    match runs
        .first()
        .and_then(|first| first.bound.filter(|_| runs.iter().all(|run| run.bound == first.bound)))
    {
        Some(bound) => sentences.extend(distance(bound, &runs)),
        None => sentences.extend(runs.iter().filter_map(|run| distance(run.bound?, &[*run]))),
    }
    sentences
}

fn is_notable(part: Time, whole: Time) -> bool {
    part > Time::ZERO && part >= whole.scaled(NOTABLE)
}

fn percent(part: Time, whole: Time) -> String {
    format!("{:.0}%", 100.0 * part.as_secs_f64() / whole.as_secs_f64())
}

/// `a`, `a and b`, `a, b and c`.
fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// The causes on which `one` spends notably more than `other`, the largest excess first.
fn excess(one: &CriticalPath, other: &CriticalPath, scale: Time) -> Vec<String> {
    let more = |(cause, time): (Cause, Time)| (cause, time.saturating_sub(other.by_cause[cause]));
    let mut causes: Vec<_> =
        one.by_cause.iter().map(more).filter(|&(_, more)| is_notable(more, scale)).collect();
    causes.sort_by_key(|&(_, more)| Reverse(more));
    let written = |time: Time| if time == Time::ZERO { "none".to_owned() } else { time.to_string() };
    let describe = |&(cause, more): &(Cause, Time)| {
        format!("{more} on {cause} ({} against {})", one.by_cause[cause], written(other.by_cause[cause]))
    };
    causes.iter().take(MOST_CAUSES).map(describe).collect()
}

/// A ratio to three significant digits, as in `1.25`, `17.3` or `637`.
pub fn three_digits(ratio: f64) -> String {
    let decimals = if ratio < 9.995 { 2 } else { usize::from(ratio < 99.95) };
    format!("{ratio:.decimals$}")
}

fn difference(fast: Finished, slow: Finished) -> String {
    let (time, longer) = (fast.path.time, slow.path.time);
    let mut text = match slowdown(longer, time) {
        _ if time == longer => format!("{} and {} both take {time}.", fast.name, slow.name),
        _ if time == Time::ZERO => format!("{} takes no time, and {} takes {longer}.", fast.name, slow.name),
        ratio if ratio < 1.005 => {
            format!("{} is faster than {} by only {}.", fast.name, slow.name, longer - time)
        }
        ratio => {
            format!(
                "{} is {} times as fast as {}: {time} against {longer}.",
                fast.name,
                three_digits(ratio),
                slow.name
            )
        }
    };
    // All that the slower one loses, before what it wins back.
    let lost: Time =
        slow.path.by_cause.iter().map(|(cause, own)| own.saturating_sub(fast.path.by_cause[cause])).sum();
    let (losses, gains) = (excess(slow.path, fast.path, lost), excess(fast.path, slow.path, lost));
    if !losses.is_empty() {
        text += &format!(" {} loses {}.", slow.name, list(&losses));
    }
    if is_notable(
        slow.path.by_cause[Cause::Contention].saturating_sub(fast.path.by_cause[Cause::Contention]),
        lost,
    ) {
        text += &further_wait(slow.path, fast.path).unwrap_or_default();
    }
    if !gains.is_empty() {
        text += &format!(" {} loses {}.", fast.name, list(&gains));
    }
    text
}

/// The steps of a path, and what it has waited for.
fn portrait(Finished { name, path, .. }: Finished) -> String {
    let (steps, time) = (path.step_count(), path.time);
    if time == Time::ZERO {
        return format!("{name} takes no time.");
    }
    let mut text =
        format!("{name} has {steps} {} on its critical path", if steps == 1 { "step" } else { "steps" });
    let sizes = || path.steps.iter().map(|step| step.bytes).filter(|&bytes| bytes > Bytes::ZERO);
    text += &match sizes().min().zip(sizes().max()) {
        Some((least, most)) if least.to_string() != most.to_string() => {
            format!(", with messages of {least} to {most}")
        }
        Some((only, _)) => format!(", with messages of {only}"),
        None => String::new(),
    };
    text += &format!(
        ", and spends {} of its time on {}.",
        percent(path.by_cause[path.largest], time),
        path.largest
    );
    let phase = path.phases.iter().max_by_key(|phase| phase.time).filter(|_| path.phases.len() > 1);
    let step = path.steps.iter().filter(|step| step.count() == 1).min_by_key(|step| Reverse(step.time));
    let step =
        step.filter(|step| is_notable(step.time, time) && step.time > (time / steps.into()).scaled(1.5));
    let longest = [
        phase.map(|phase| format!("{} is in {}", percent(phase.time, time), phase.name)),
        step.map(|step| format!("{} is in step {} alone", percent(step.time, time), step.first)),
    ];
    if longest.iter().any(Option::is_some) {
        text += &format!(" Of its whole time, {}.", list(&Vec::from_iter(longest.into_iter().flatten())));
    }
    text + &waits(path).unwrap_or_default()
}

/// A path's contention of each kind, with the words for all such places and for one.
fn kinds_of_wait(path: &CriticalPath) -> [(Time, &'static str, &'static str, &'static str); 3] {
    [
        (path.contention.links, "link", "for links", "for"),
        (path.contention.nics, "nic", "in the queues of NICs", "in that of"),
        (path.contention.memory, "memory", "for the memory of nodes", "for that of"),
    ]
}

fn waits(path: &CriticalPath) -> Option<String> {
    let most = kinds_of_wait(path)
        .into_iter()
        .max_by_key(|kind| kind.0)
        .filter(|kind| is_notable(kind.0, path.time))?;
    Some(format!(" It waits {}.", describe_wait(path, most)))
}

/// The kind of wait that has grown the most from `other` to `path`, unless that is the longest anyway.
fn further_wait(path: &CriticalPath, other: &CriticalPath) -> Option<String> {
    let (own, theirs) = (kinds_of_wait(path), kinds_of_wait(other));
    let (grown, _) =
        own.into_iter().zip(theirs).max_by_key(|(own, theirs)| own.0.saturating_sub(theirs.0))?;
    let is_hidden = own.iter().any(|kind| kind.0 > grown.0);
    is_hidden
        .then(|| format!(" The contention differs most in that it waits {}.", describe_wait(path, grown)))
}

fn describe_wait(path: &CriticalPath, (time, kind, all, one): (Time, &str, &str, &str)) -> String {
    let worst = path.held_up_by.iter().find(|holdup| holdup.kind == kind && is_notable(holdup.time, time));
    let worst = worst.map(|worst| match worst.time.to_string() {
        share if share == time.to_string() => format!(", all of it {one} {}", worst.name),
        share => format!(", at least {share} of it {one} {}", worst.name),
    });
    format!("{time} {all}{}", worst.unwrap_or_default())
}

fn distance(bound: Bound, runs: &[Finished]) -> Option<String> {
    let Bound { latency, bandwidth } = bound;
    let reason = match bandwidth {
        _ if bound.time() == Time::ZERO => return None,
        Time::ZERO => "which is the bound of latency".to_owned(),
        _ if bandwidth > latency => format!("which is the bound of bandwidth; that of latency is {latency}"),
        _ => format!("which is the bound of latency; that of bandwidth is {bandwidth}"),
    };
    if runs.iter().any(|run| run.path.time < bound.time()) {
        return Some(format!(
            "No lower bound holds here. It would be {} if the ranks entered together and nothing made them faster.",
            bound.time()
        ));
    }
    let factor = |run: &Finished| {
        format!("{} takes {} times that", run.name, three_digits(slowdown(run.path.time, bound.time())))
    };
    let factors: Vec<_> = runs.iter().map(factor).collect();
    Some(format!("No algorithm can take less than {}, {reason}. {}.", bound.time(), list(&factors)))
}
