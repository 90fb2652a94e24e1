//! An operation that is under way: the simulator's requests that it consists of, and what to do when all have ended.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use collsim_protocol::{Answer, BLOCKING, Call, Done, Quorum};

use super::status::Outcome;
use crate::{
    error::Result,
    handlers::{self, Subject},
    loans::Loan,
    process::{Global, channel},
};

pub struct Work {
    pub(super) subject: Rc<Subject>,
    parts: Vec<u32>,
    loans: Vec<Loan>,
    finish: Box<dyn FnOnce(Vec<Done>) -> Outcome>,
}

/// The requests whose end the simulator has told.
static ENDED: Global<BTreeMap<u32, Done>> = Global::new(BTreeMap::new());
/// What nobody will wait for, by a part that has yet to end.
static FORGOTTEN: Global<BTreeMap<u32, Work>> = Global::new(BTreeMap::new());

/// The open parts that the simulator does not know, since the program ends them.
static OWN: Global<BTreeSet<u32>> = Global::new(BTreeSet::new());

/// Opens such a part.
pub(super) fn open_own() -> u32 {
    let number = fresh_number();
    OWN.with(|own| own.insert(number));
    number
}

pub(super) fn end_own(part: u32) {
    OWN.with(|own| own.remove(&part));
    note_end(Done { request: part, ..Done::default() });
}

fn is_simulated(part: &u32) -> bool {
    !OWN.with(|own| own.contains(part))
}

/// A number for a request of the simulator.
pub fn fresh_number() -> u32 {
    static LAST: Global<u32> = Global::new(BLOCKING);
    LAST.with(|last| {
        *last = *last % u32::MAX + 1;
        *last
    })
}

/// Makes the call that starts a request, and gives its number. A call that `blocks` has ended by then.
pub fn start(blocks: bool, call: impl FnOnce(u32) -> Call) -> Result<u32> {
    let number = if blocks { BLOCKING } else { fresh_number() };
    let call = call(number);
    if blocks {
        ask(call)?;
        ENDED.with(|ended| _ = ended.entry(BLOCKING).or_default());
    } else {
        handlers::tell_simulator();
        channel::queue(call);
    }
    Ok(number)
}

/// Makes a call, and waits for its answer.
pub fn ask(call: Call) -> Result<Answer> {
    converse(call, true)
}

/// The same for a call that is a poll unless it `blocks`.
pub fn converse(call: Call, blocks: bool) -> Result<Answer> {
    handlers::tell_simulator();
    let answer = if blocks { channel::ask(call) } else { channel::poll(call) };
    collect();
    match answer {
        Answer::Failed { error } => Err(error.into()),
        answer => Ok(answer),
    }
}

/// Takes in what the simulator has told.
fn collect() {
    channel::take_done().into_iter().for_each(note_end);
}

fn note_end(done: Done) {
    let number = done.request;
    ENDED.with(|ended| ended.insert(number, done));
    if let Some(work) = FORGOTTEN.with(|forgotten| forgotten.remove(&number)) {
        work.finish_unseen();
    }
}

/// Lets the `quorum` of `works` end: it waits for that if it `blocks`, and otherwise looks once.
pub(super) fn settle(works: &[&Work], quorum: Quorum, blocks: bool) -> Result {
    collect();
    loop {
        let mut requests: Vec<_> = if quorum == Quorum::All {
            works.iter().flat_map(|work| work.open_parts()).collect()
        } else {
            works.iter().map(|work| work.open_parts().next()).collect::<Option<_>>().unwrap_or_default()
        };
        let waits = blocks && !requests.is_empty();
        requests.retain(is_simulated);
        if requests.is_empty() {
            ensure!(
                !waits,
                REQUEST,
                "it waits for a generalized request, which nothing can complete meanwhile"
            );
            return Ok(());
        }
        let before = ENDED.with(|ended| ended.len());
        converse(Call::Complete { requests, quorum, blocks }, blocks)?;
        if !blocks && ENDED.with(|ended| ended.len()) == before {
            return Ok(());
        }
    }
}

impl Work {
    /// `finish` gets the ends of `parts` in their order.
    pub fn new(
        subject: &Rc<Subject>,
        parts: Vec<u32>,
        finish: impl FnOnce(Vec<Done>) -> Outcome + 'static,
    ) -> Self {
        Self { subject: subject.clone(), parts, loans: Vec::new(), finish: Box::new(finish) }
    }

    /// One that is over from the start.
    pub fn ended(subject: &Rc<Subject>, outcome: Outcome) -> Self {
        Self::new(subject, Vec::new(), |_| outcome)
    }

    /// One that ends when all of `works` have, with the outcome of the first and the first error.
    pub fn all(subject: &Rc<Subject>, mut works: Vec<Self>) -> Self {
        let loans: Vec<_> = works.iter_mut().flat_map(|work| std::mem::take(&mut work.loans)).collect();
        Self::new(subject, works.iter().flat_map(|work| &work.parts).copied().collect(), |ends| {
            let mut ends = ends.into_iter();
            let outcomes = works.into_iter().map(|work| work.finish_with(ends.by_ref()));
            outcomes
                .reduce(|first, next| Outcome { error: first.error.or(next.error), ..first })
                .unwrap_or(Outcome::EMPTY)
        })
        .owning(loans)
    }

    /// Adds buffers that it owns until it ends.
    pub fn owning(mut self, loans: impl IntoIterator<Item = Loan>) -> Self {
        self.loans.extend(loans);
        self
    }

    /// Adds a last step.
    pub fn then(self, step: impl FnOnce(Outcome) -> Outcome + 'static) -> Self {
        Self { finish: Box::new(|ends| step((self.finish)(ends))), ..self }
    }

    fn open_parts(&self) -> impl Iterator<Item = u32> {
        self.parts.iter().copied().filter(|part| !ENDED.with(|ended| ended.contains_key(part)))
    }

    pub fn has_ended(&self) -> bool {
        self.open_parts().next().is_none()
    }

    fn finish_with(self, ends: impl Iterator<Item = Done>) -> Outcome {
        let ends: Vec<_> = ends.take(self.parts.len()).collect();
        let error = ends.iter().find_map(|done| done.error.clone());
        self.loans.into_iter().for_each(Loan::end);
        let outcome = (self.finish)(ends);
        Outcome { error: error.map(Into::into).or(outcome.error), ..outcome }
    }

    /// Closes one that has ended, and delivers its data.
    pub fn finish(self) -> Outcome {
        let ends: Vec<_> = ENDED
            .with(|ended| self.parts.iter().map(|part| ended.remove(part).unwrap_or_default()).collect());
        let requests: Vec<_> = ends.iter().filter(|done| done.early).map(|done| done.request).collect();
        if !requests.is_empty() {
            channel::queue(Call::Complete { requests, quorum: Quorum::All, blocks: true });
        }
        self.finish_with(ends.into_iter())
    }

    pub fn wait(self) -> Outcome {
        match settle(&[&self], Quorum::All, true) {
            Ok(()) => self.finish(),
            Err(error) => Outcome { error: Some(error), ..Outcome::EMPTY },
        }
    }

    pub(super) fn cancel(&self) {
        self.open_parts().filter(is_simulated).for_each(|request| channel::queue(Call::Cancel { request }));
    }

    /// Lets it end by itself.
    pub fn forget(mut self) {
        self.loans.clear();
        collect();
        self.open_parts().filter(is_simulated).for_each(|request| channel::queue(Call::Forget { request }));
        self.finish_unseen();
    }

    /// Finishes it as soon as its end is told.
    fn finish_unseen(self) {
        let open = self.open_parts().next();
        match open {
            Some(part) => _ = FORGOTTEN.with(|forgotten| forgotten.insert(part, self)),
            None => _ = self.finish(),
        }
    }
}
