//! Decides whether one run of a submission passes.

use collsim_models::{Outcome, Verdict};
use collsim_sim_core::{Bytes, Time};

use super::{
    calls::calls_in,
    exercise::{Case, Exercise, Limit, Point},
    output::{difference, graded, graded_lines},
};

/// A run that prints more has flooded its output.
const MOST_LINES: usize = 10_000;
const MOST_PRINTED: usize = 1 << 20;

/// The kind of a failure, and its words.
pub(super) type Objection = (&'static str, String);

/// What a run of the solution has shown.
pub(super) struct Reference {
    pub lines: Vec<String>,
    messages: u64,
    does_more_than_barriers: bool,
    /// That of the whole run, since a program may report any time of itself.
    time: Time,
}

/// What one run is held against.
pub(super) struct Standard<'a> {
    pub exercise: &'a Exercise,
    pub case: &'a Case,
    pub point: Point,
    pub reference: Option<&'a Reference>,
}

impl Reference {
    pub(super) fn of(outcome: &Outcome, exercise: &Exercise) -> Self {
        let lines = graded_lines(outcome, &exercise.graded_lines);
        Self {
            lines,
            messages: messages_of(outcome),
            does_more_than_barriers: does_more_than_barriers(outcome),
            time: outcome.end,
        }
    }
}

/// Those of the timeline, since a program may keep its sends out of the count.
fn messages_of(outcome: &Outcome) -> u64 {
    outcome.timeline.as_ref().map_or(0, |timeline| timeline.messages.len() as u64)
}

/// Whether it sends anything but the empty messages of the library's barriers.
fn does_more_than_barriers(outcome: &Outcome) -> bool {
    let mut messages = outcome.timeline.iter().flat_map(|timeline| &timeline.messages);
    messages.any(|message| message.bytes > Bytes::ZERO || message.tag >= 0)
}

/// A call has a twin with 64-bit counts, and many have a persistent one.
fn is_form_of(call: &str, name: &str) -> bool {
    let narrow = call.trim_end_matches("_c");
    [call, narrow, narrow.trim_end_matches("_init")].contains(&name)
}

impl Standard<'_> {
    pub(super) fn objection_to(&self, outcome: &Outcome) -> Option<Objection> {
        (flood(outcome).or_else(|| failure(outcome)))
            .or_else(|| self.wrong_call(outcome))
            .or_else(|| self.wrong_output(outcome))
            .or_else(|| self.warning(outcome))
            .or_else(|| self.silence(outcome))
            .or_else(|| self.excess(outcome))
    }

    fn wrong_call(&self, outcome: &Outcome) -> Option<Objection> {
        let Exercise { forbidden_calls, required_calls, .. } = self.exercise;
        let timeline = outcome.timeline.as_ref()?;
        if timeline.truncated {
            return Some(("budget_exceeded", "it makes too many calls to record".into()));
        }
        let calls = calls_in(timeline);
        let first =
            |names: &String| calls.iter().find(|call| names.split('|').any(|name| is_form_of(call.0, name)));
        if let Some((call, line)) = forbidden_calls.iter().find_map(first) {
            let line = line.map(|line| format!(" on line {line}")).unwrap_or_default();
            return Some(("forbidden_call", format!("it calls {call}{line}, which the exercise forbids")));
        }
        let missing = required_calls.iter().find(|names| outcome.ranks > 1 && first(names).is_none())?;
        Some((
            "missing_call",
            format!("it never calls {}, which the exercise asks for", missing.replace('|', " or ")),
        ))
    }

    fn wrong_output(&self, outcome: &Outcome) -> Option<Objection> {
        let Exercise { graded_lines: marker, tolerance, .. } = self.exercise;
        let given = self.case.output.as_ref().map(|lines| graded(lines.iter(), ""));
        let expected = given.as_ref().or(self.reference.map(|reference| &reference.lines))?;
        // A solution that prints nothing asks nothing of the output.
        let is_asked = given.is_some() || !expected.is_empty();
        let text = difference(&graded_lines(outcome, marker), expected, *tolerance).filter(|_| is_asked)?;
        Some(("wrong_output", text))
    }

    fn warning(&self, outcome: &Outcome) -> Option<Objection> {
        let is_allowed = |kind| self.exercise.allowed_warnings.iter().any(|allowed| allowed == kind);
        let warning =
            outcome.warnings.iter().find(|warning| warning.is_erroneous() && !is_allowed(warning.kind))?;
        (!self.exercise.allow_warnings).then(|| ("erroneous", warning.text.clone()))
    }

    /// A program that only prints the answer, or does nothing at all, has not solved an exercise in MPI.
    fn silence(&self, outcome: &Outcome) -> Option<Objection> {
        let needs_messages = self.reference.map_or(outcome.ranks > 1, |reference| reference.messages > 0);
        if needs_messages && messages_of(outcome) == 0 {
            return Some(("no_messages", "it sends no message".into()));
        }
        (self.reference?.does_more_than_barriers && !does_more_than_barriers(outcome)).then(|| {
            (
                "no_messages",
                "it sends no data, only the empty messages of barriers or other collectives".into(),
            )
        })
    }

    fn excess(&self, outcome: &Outcome) -> Option<Objection> {
        let most_messages = self.case.max_messages.and_then(|limit| match limit {
            Limit::Fixed(most) => Some(most),
            Limit::Factor(factor) => Some((self.reference?.messages as f64 * factor) as u64),
        });
        let most_time = self.case.max_time.and_then(|limit| match limit {
            Limit::Fixed(most) => Some(most),
            Limit::Factor(factor) => Some(self.reference?.time.scaled(factor)),
        });
        let (messages, time) = (messages_of(outcome), outcome.end);
        if let Some(most) = most_messages.filter(|&most| messages > most) {
            return Some((
                "too_many_messages",
                format!("it sends {messages} messages, and the limit is {most}"),
            ));
        }
        // A shuffle makes ranks and messages late.
        let most = most_time.filter(|&most| self.point.seed.is_none() && time > most)?;
        Some(("too_slow", format!("it takes {time}, and the limit is {most}")))
    }
}

fn flood(outcome: &Outcome) -> Option<Objection> {
    let lines = || outcome.printed.iter().chain(&outcome.printed_errors);
    let is_flood =
        lines().count() > MOST_LINES || lines().map(|line| line.text.len()).sum::<usize>() > MOST_PRINTED;
    is_flood.then(|| ("flood", format!("it prints over {MOST_LINES} lines or 1 MiB")))
}

fn failure(outcome: &Outcome) -> Option<Objection> {
    let error = outcome.error.as_ref().map(|error| &error.text);
    let text = outcome.causes.first().map(|cause| &cause.text).or(error).cloned().unwrap_or_default();
    (outcome.verdict != Verdict::Completed).then(|| (outcome.verdict.name(), text))
}
