//! The ranks' calls of one collective, side by side.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use collsim_sim_core::Time;

use super::{Collective, Problem};
use crate::{Comm, Rank, transport::World};

/// A communicator, by its id and its first member, and the number of a collective on it.
type Key = (u32, Rank, u32);

struct Meeting {
    collective: Collective,
    left: u32,
    last_entry: (Time, Rank),
    first_exit: (Time, Rank),
}

/// The collectives that some rank has entered and not all have left.
#[derive(Default)]
pub(crate) struct Meetings(RefCell<BTreeMap<Key, Meeting>>);

impl Meetings {
    pub(super) fn of(comm: &Comm) -> Rc<Self> {
        comm.shared.runtime.state_or(Self::default)
    }

    fn key(comm: &Comm, sequence: u32) -> Key {
        (comm.shared.id, comm.shared.group.member(0).unwrap_or_default(), sequence)
    }

    pub(super) fn enter(&self, comm: &Comm, sequence: u32, problem: &Problem) {
        let entry = (comm.now(), comm.world_rank());
        let first = || Meeting {
            collective: problem.collective,
            left: 0,
            last_entry: entry,
            first_exit: (Time::NEVER, entry.1),
        };
        let mut meetings = self.0.borrow_mut();
        let meeting = meetings.entry(Self::key(comm, sequence)).or_insert_with(first);
        meeting.last_entry = meeting.last_entry.max(entry);
    }

    pub(super) fn leave(&self, comm: &Comm, sequence: u32) {
        let (key, mut meetings) = (Self::key(comm, sequence), self.0.borrow_mut());
        let meeting = meetings.get_mut(&key).expect("a rank leaves what it has entered");
        meeting.first_exit = meeting.first_exit.min((comm.now(), comm.world_rank()));
        meeting.left += 1;
        if meeting.left == comm.size() {
            meeting.check(&mut comm.world());
            meetings.remove(&key);
        }
    }
}

impl Meeting {
    fn check(&self, world: &mut World) {
        let ((entered, late), (left, early)) = (self.last_entry, self.first_exit);
        if self.collective == Collective::Barrier && left < entered {
            world.wrong_data.note("early_exit", early, || {
                let text = format!(
                    "rank {early} left MPI_Barrier at {left}, and rank {late} entered it only at {entered}"
                );
                (text, super::verify::BARRIER_FIX.to_owned())
            });
        }
    }
}
