//! Lists the single changes to the library's choice that a cluster can be asked to time.

use collsim_models::{
    AlgorithmSpec, Collective,
    selection::{Choice, Override, Selection},
};

use crate::{
    compare::Case,
    tune::{
        field::Field,
        search::{Point, Search, by_level, placed},
    },
};

/// Candidates for one kind of rule, and the draws that such a rule would serve.
pub(super) struct Contest<'a> {
    pub points: Vec<Point<'a>>,
    pub candidates: Vec<Choice>,
    /// What the names of its candidates end with, if the rule is for a step of the call.
    step: String,
}

impl Contest<'_> {
    /// The name of a candidate for the user, and in the job's manifest.
    pub(super) fn name(&self, candidate: usize) -> String {
        let Choice { algorithm, mut parameters, .. } = self.candidates[candidate];
        parameters.segment.take_if(|segment| segment.0 == 0);
        format!("{}{}", AlgorithmSpec::new(algorithm, parameters), self.step)
    }

    /// Whether a rule for the point at `one` is also that for the point at `other`, whatever their sizes are.
    pub(super) fn share_a_rule(&self, one: usize, other: usize) -> bool {
        let (one, other) = (&self.points[one], &self.points[other]);
        let ranks = |point: &Point| point.case.problem().ranks();
        (one.lookup.size.is_none() || one.is_blind())
            && (one.lookup, ranks(one)) == (other.lookup, ranks(other))
    }

    /// Where `case` itself is among the points.
    pub(super) fn place_of(&self, case: &Case) -> Option<usize> {
        self.points.iter().position(|point| std::ptr::eq(point.case, case))
    }

    /// The overrides that force a candidate at the point at `place`, and at all other sizes.
    pub(super) fn forcing(&self, search: &Search, place: usize, candidate: usize) -> Vec<Override> {
        let point = &self.points[place];
        let mut rule = point.everywhere(self.candidates[candidate]);
        if !self.step.is_empty() {
            rule.ranks = point.lookup.ranks..=point.lookup.ranks;
        }
        search.entries(point, rule)
    }
}

/// The contests of the flat algorithms, and then those of a split's ways and steps.
pub(super) fn contests<'a>(search: &Search, field: &'a Field) -> Vec<Contest<'a>> {
    let whole = |points, candidates: &[Choice]| Contest {
        points,
        candidates: candidates.to_vec(),
        step: String::new(),
    };
    let points: Vec<_> =
        field.runs().map(|(case, run)| search.point(case, run, &placed(case, run))).collect();
    let mut contests = Vec::from(by_level(points.clone()).map(|points| whole(points, &field.flat)));
    if let Some(form) = field.searched_split {
        let split = |point: &Point<'a>| {
            Some(Point {
                lookup: form.lookup(&placed(point.case, point.baseline))?,
                unsplits: false,
                ..*point
            })
        };
        contests.push(whole(points.iter().filter_map(split).collect(), &field.ways));
        for (case, run) in field.runs() {
            let call = placed(case, run);
            let steps = form
                .lookup(&call)
                .map(|_| form.steps(&Selection::of(search.library), &call, run.machine.ranks_per_node));
            for step in steps.iter().flatten().filter(|step| step.ranks() < call.ranks()) {
                let name = step_name(step.collective, step.nodes == 1);
                if contests.iter().all(|contest| contest.step != name) {
                    let candidates = search.candidates_for_step(step.collective);
                    contests.push(Contest { points: Vec::new(), candidates, step: name.clone() });
                }
                let own = contests
                    .iter_mut()
                    .find(|contest| contest.step == name && contest.place_of(case).is_none());
                own.into_iter().for_each(|contest| contest.points.push(search.point(case, run, step)));
            }
        }
    }
    contests.retain(|contest| !contest.points.is_empty() && !contest.candidates.is_empty());
    contests
}

fn step_name(collective: Collective, is_on_node: bool) -> String {
    format!(" in its {collective} {}", if is_on_node { "on a node" } else { "between nodes" })
}
