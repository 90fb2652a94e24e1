//! Picks, by simulation, the few candidates that a cluster is to time at each point.

use collsim_models::{AlgorithmSpec, LibraryFamily, selection::CallKind};
use collsim_sim_core::InputError;
use serde::Serialize;

use super::{
    contest::{Contest, contests},
    job::{self, Entry, Forcing, Pick},
    plan::Call,
};
use crate::{
    cluster_job::Files,
    compare::{Case, Observer},
    deploy,
    results::geometric_mean,
    tune::{candidates::suits, field::Field, search::Search},
};

/// How much to time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The most of the library's candidates at a point.
    pub favourites: usize,
    /// How often each is launched.
    pub repeats: usize,
    /// Whether as many of the algorithms that [`deploy`] has code for take part.
    pub with_code: bool,
}

impl Default for Request {
    fn default() -> Self {
        Self { favourites: 2, repeats: 5, with_code: false }
    }
}

/// A job that times the favourites.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shortlist {
    /// The folder.
    #[serde(skip)]
    pub files: Files,
    /// The nodes that it needs.
    pub nodes: u32,
    /// How often it starts the benchmark.
    pub launches: usize,
    /// The points at which anything is timed.
    pub points: usize,
    /// The names of all that is timed beside the library's choice.
    pub contenders: Vec<String>,
}

/// Simulates the candidates as [`tune`](crate::tune::tune) does, and plans the job that times the best of them.
pub fn shortlist(
    cases: &[Case],
    algorithms: &[AlgorithmSpec],
    absent: &[CallKind],
    request: Request,
    observer: Observer,
) -> Result<Shortlist, InputError> {
    let search = Search::new(cases, algorithms, absent, observer)?;
    let fields = search.fields(cases, algorithms)?;
    let mut entries = Vec::new();
    for field in &fields {
        let first = entries.len();
        for runs in field.runs().collect::<Vec<_>>().chunk_by(|_, next| next.0.is_redrawn) {
            let (call, draws) = (Call::new(runs[0].0, runs[0].1)?, runs.to_vec());
            entries.push(Entry { call, draws, candidates: 0, picks: Vec::new() });
        }
        pick_rules(&search, field, &mut entries[first..], request.favourites)?;
        if request.with_code {
            let twins = field.draws.len() - field.first_twin;
            let own = first..entries.len() - twins;
            entries[own].iter_mut().for_each(|entry| pick_code(&search, entry, request.favourites));
        }
        search.runner.check_memory()?;
    }
    if entries.iter().all(|entry| entry.picks.is_empty()) {
        let error =
            InputError::new("no candidate comes near the library's choice, so there is nothing to confirm");
        return Err(error.fix(
            "keep the library as it is, or see what other algorithms would gain with `collsim compare`",
        ));
    }
    let (files, launches) = job::write(search.library, &search.safety.absent, request.repeats, &entries)?;
    let timed = || entries.iter().filter(|entry| !entry.picks.is_empty());
    let mut contenders: Vec<_> =
        timed().flat_map(|entry| &entry.picks).map(|pick| pick.name.clone()).collect();
    contenders.sort();
    contenders.dedup();
    let nodes = timed().map(|entry| entry.call.nodes).max().unwrap_or(1);
    Ok(Shortlist { files, nodes, launches, points: timed().count(), contenders })
}

/// A contest, with each candidate's time over that of the library's choice at each of its points.
struct Simulated<'a> {
    contest: Contest<'a>,
    ratios: Vec<Vec<Option<f64>>>,
}

impl Simulated<'_> {
    /// The mean over the points at `places`, if the candidate came near the library's choice at all of them.
    fn mean(&self, places: impl Iterator<Item = usize>, candidate: usize) -> Option<f64> {
        let ratios: Option<Vec<f64>> = places.map(|place| self.ratios[place][candidate]).collect();
        ratios.map(|ratios| geometric_mean(&ratios))
    }

    fn places_of<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = usize> + Clone {
        entry.draws.iter().filter_map(|(case, _)| self.contest.place_of(case))
    }
}

fn pick_rules(search: &Search, field: &Field, entries: &mut [Entry], most: usize) -> Result<(), InputError> {
    let mut all = Vec::new();
    for contest in contests(search, field) {
        all.push(Simulated { ratios: search.ratios(&contest.points, &contest.candidates)?, contest });
    }
    // Intel MPI's own choice is only assumed, so a candidate that equals it here may differ from it there.
    let is_choice_known = search.library.profile().family != LibraryFamily::IntelMpi;
    let mut chosen = Vec::new();
    for entry in entries.iter_mut() {
        let mut ranked = Vec::new();
        for one in &all {
            let Some(place) = one.places_of(entry).next() else { continue };
            let Contest { points, candidates, .. } = &one.contest;
            entry.candidates += candidates.iter().filter(|choice| suits(choice, points[place].size)).count();
            let sharing = (0..points.len()).filter(|&other| one.contest.share_a_rule(place, other));
            let places =
                sharing.chain(one.places_of(entry).filter(|_| !one.contest.share_a_rule(place, place)));
            let scored =
                (0..candidates.len()).filter_map(|at| Some((one.mean(places.clone(), at)?, one, place, at)));
            ranked.extend(scored.filter(|&(ratio, ..)| ratio != 1.0 || !is_choice_known));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut own: Vec<(f64, &Simulated, usize, usize)> = Vec::new();
        for (ratio, one, place, at) in ranked {
            // Of one algorithm only the best parameters take part, and of equals only the first.
            let is_alike = |&(known, other, _, its): &(f64, &Simulated, usize, usize)| {
                let algorithm = |at: usize| one.contest.candidates[at].algorithm;
                known == ratio || std::ptr::eq(one, other) && algorithm(its) == algorithm(at)
            };
            if own.len() < most && !own.iter().any(is_alike) {
                own.push((ratio, one, place, at));
            }
        }
        chosen.extend(own);
    }
    // A rule for all sizes has to be timed at all of them.
    for entry in entries.iter_mut() {
        for &(_, one, place, at) in &chosen {
            let Some(own) = one.places_of(entry).next() else { continue };
            let (name, is_meant) =
                (one.contest.name(at), own == place || one.contest.share_a_rule(place, own));
            let is_new = entry.picks.iter().all(|pick| pick.name != name);
            if let Some(ratio) = one.mean(one.places_of(entry), at).filter(|_| is_meant && is_new) {
                let forcing = Forcing::Rules(one.contest.forcing(search, own, at));
                entry.picks.push(Pick { name, predicted: 1.0 / ratio, forcing });
            }
        }
    }
    Ok(())
}

fn pick_code(search: &Search, entry: &mut Entry, most: usize) {
    let algorithms = deploy::algorithms(entry.call.collective);
    let ratios = search.runner.each(&algorithms, |algorithm| {
        let ratios =
            entry.draws.iter().map(|&(case, stock)| search.ratio_of(case.with(algorithm).ok()?, stock));
        ratios.collect::<Option<Vec<f64>>>().map(|ratios| geometric_mean(&ratios))
    });
    let mut ranked: Vec<_> =
        ratios.into_iter().zip(&algorithms).filter_map(|(ratio, one)| Some((ratio?, one))).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    // One that sends what the library's choice sends cannot gain.
    ranked.retain(|&(ratio, _)| ratio != 1.0);
    entry.candidates += algorithms.len();
    for (ratio, algorithm) in ranked.into_iter().take(most) {
        let rule = deploy::Rule::new(entry.call.collective, algorithm).expect("there is code for it");
        entry.picks.push(Pick {
            name: rule.algorithm.to_owned(),
            predicted: 1.0 / ratio,
            forcing: Forcing::Code(rule),
        });
    }
}
