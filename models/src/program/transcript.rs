//! What the ranks print.

use std::{
    cell::{Cell, RefCell},
    collections::BinaryHeap,
};

use collsim_sim_core::Time;

use crate::{Comm, Printed, Rank, mpi::Runtime};

const MOST_LINES: usize = 10_000;

/// The earliest lines. Ranks do not run in time order, so a later call may push one out.
#[derive(Default)]
pub(crate) struct Transcript {
    lines: RefCell<BinaryHeap<(Time, Rank, u64, String)>>,
    count: Cell<u64>,
}

impl Transcript {
    pub(super) fn print(comm: &Comm, text: String) {
        let transcript = comm.shared.runtime.state_or(Self::default);
        let mut lines = transcript.lines.borrow_mut();
        transcript.count.update(|count| count + 1);
        lines.push((comm.now(), comm.world_rank(), transcript.count.get(), text));
        if lines.len() > MOST_LINES {
            lines.pop();
        }
    }

    /// What the scripts of a run have printed, in time order.
    pub(crate) fn take(runtime: &Runtime) -> Vec<Printed> {
        let Some(transcript) = runtime.find_state::<Self>() else { return Vec::new() };
        let lines = transcript.lines.take().into_sorted_vec().into_iter();
        let mut printed: Vec<_> = lines.map(|(time, rank, _, text)| Printed { time, rank, text }).collect();
        let dropped = transcript.count.take() - printed.len() as u64;
        if let Some(last) = printed.last().filter(|_| dropped > 0) {
            printed.push(Printed { text: format!("({dropped} more lines are left out)"), ..*last });
        }
        printed
    }
}
