//! Shows progress on standard error, if that is a terminal.

use std::{
    io::IsTerminal,
    sync::{Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

use collsim_experiments::{
    Run,
    compare::{self, Observer},
};
use collsim_models::{Outcome, Progress};
use collsim_sim_core::InputError;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{output, render::count};

/// What ends sooner shows no more than a bar.
const SHORT_WORK: Duration = Duration::from_secs(1);

/// A bar for `total` units of work, with the time that is left. It goes away when it is dropped.
pub(crate) fn bar(total: u64, label: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(total).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear)
}

/// Does `work` under a bar that counts its runs. Once it has taken a while, its results appear above the bar.
pub(crate) fn observe<T>(work: impl FnOnce(Observer) -> T) -> T {
    let (bar, unshown) = (bar(0, "simulating".into()), Mutex::new(Vec::new()));
    work(&|news| {
        let mut unshown = unshown.lock().unwrap_or_else(PoisonError::into_inner);
        match news {
            compare::Progress::Planned(runs) => bar.inc_length(runs as u64),
            compare::Progress::Timed { case, algorithm, time } => {
                unshown.push(format!("so far: {case} takes {time} with {algorithm}"));
            }
            _ => bar.inc(1),
        }
        if bar.elapsed() > SHORT_WORK && !bar.is_hidden() && !unshown.is_empty() {
            // The bar's own lines end by wrapping, which a program that reads them would not see.
            bar.suspend(|| unshown.drain(..).for_each(output::note));
        }
    })
}

/// Does `work`, under a spinner if it takes long.
pub(crate) fn spin<T>(label: &'static str, work: impl FnOnce() -> T) -> T {
    if_slow(work, || spinner().with_message(label), ProgressBar::tick)
}

/// Simulates `run`, and shows how far it is if it takes long.
pub(crate) fn watch(run: &mut Run) -> Result<Outcome, InputError> {
    run.job.progress = Progress::counting();
    let begin = || match run.estimate().map_or(0, |demand| demand.messages) {
        0 => spinner(),
        messages => bar(messages, String::new()),
    };
    let update = |bar: &ProgressBar| {
        bar.set_message(count(run.job.progress.messages(), "message"));
        bar.set_position(run.job.progress.messages());
    };
    if_slow(|| run.simulate(), begin, update)
}

fn spinner() -> ProgressBar {
    ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear)
}

/// Does `work`. Once that has taken a second, another thread begins a bar and keeps it up to date.
fn if_slow<T>(
    work: impl FnOnce() -> T,
    begin: impl FnOnce() -> ProgressBar + Send,
    update: impl Fn(&ProgressBar) + Send,
) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let goes_on = |wait| ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            if goes_on(SHORT_WORK) {
                let bar = begin();
                while goes_on(Duration::from_millis(200)) {
                    update(&bar);
                }
            }
        });
        let _until_it_ends = running;
        work()
    })
}
