//! Feeds fuzzer input to the readers of benchmark output and of sweep results.

use collsim_experiments::{
    Scenario,
    measured::{self, Curve},
    results::Results,
    sweep::Manifest,
    validate::{Selection, Setup},
};
use collsim_plots::sweep::{Choice, Kind};

use crate::{files::Files, settings::REGISTRY};

/// The output of a benchmark, as curves to fit and as points to compare with.
pub fn measured(input: &[u8]) -> Option<String> {
    let tables = measured::read(&Files::new(input, &["output"]).path("output")).ok()?;
    let curves = [Curve::latency(&tables, "output").ok(), Curve::bandwidth(&tables, "output").ok()];
    let points = Selection::default().points(&tables, &Setup::new(Scenario::default(), &REGISTRY));
    Some(format!("{} tables, {curves:?}, {:?}", tables.len(), points.ok().map(|points| points.0)))
}

/// A manifest, or a table of results and then measured points to draw over it.
pub fn results(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["results", "overlay"]);
    if let Ok(manifest) = Manifest::read(&files.path("results")) {
        return manifest.experiment().ok().map(|experiment| format!("{experiment:?}"));
    }
    let results = Results::read(&files.path("results")).ok()?;
    assert!(!results.summaries().is_empty());
    let mut choice = Choice::default();
    choice.overlay = files.present("overlay");
    if choice.overlay.is_none() {
        choice.kind = Kind::ALL[results.to_csv().len() % Kind::ALL.len()];
    }
    Some(format!("{results:?}, {:?}", choice.draw(&results).ok().map(|(_, caveats)| caveats)))
}
