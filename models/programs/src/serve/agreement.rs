//! Compares what the ranks of a communicator must agree on in the collectives that the library puts together.

use std::collections::{BTreeMap, btree_map::Entry};

use collsim_mpi::{Comm, Rank};

use super::{Session, ending::Ending};
use crate::{communicators::CallId, sites::Site};

/// One rank's part in such a call.
#[derive(Clone)]
struct Claim {
    rank: Rank,
    site: Site,
    arguments: String,
}

/// By communicator and number: the first rank's claim, and how many ranks have come.
#[derive(Default)]
pub(crate) struct Agreements(BTreeMap<CallId, (Claim, u32)>);

impl Agreements {
    /// Gives the first claim in that call, if it is another than this one.
    fn dispute(&mut self, comm: &Comm, number: u64, claim: &Claim) -> Option<Claim> {
        let mut entry = match self.0.entry(CallId::new(comm, number)) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry((claim.clone(), 0)),
        };
        let (first, entered) = entry.get_mut();
        let agrees = first.function() == claim.function() && first.arguments == claim.arguments;
        let first = (!agrees).then(|| first.clone());
        *entered += 1;
        if *entered == comm.size() {
            entry.remove();
        }
        first
    }
}

impl Claim {
    /// The form with large counts matches the plain one.
    fn function(&self) -> &'static str {
        self.site.function.trim_end_matches("_c")
    }
}

impl Session {
    pub(super) fn agree(&mut self, comm_number: u32, arguments: String) -> Result<(), Ending> {
        let comm = self.communicators.get(comm_number).ok_or_else(|| self.peer.borrow().nonsense())?;
        let mine = Claim { rank: comm.world_rank(), site: self.site, arguments };
        let number = self.communicators.count_agreement(comm_number);
        let Some(first) = self.run.agreements.borrow_mut().dispute(&comm, number, &mine) else {
            return Ok(());
        };
        let [one, other] = [&first, &mine].map(|claim| self.describe(claim.rank, claim.site));
        if first.function() == mine.function() {
            let text = format!("{one} passes {}, and {other} passes {}", first.arguments, mine.arguments);
            self.world.warn("invalid_argument", || (text, "pass the same values on all ranks".into()));
        } else {
            let fix = "call the same collectives in the same order on all ranks of a communicator";
            self.world.warn("collective_mismatch", || (format!("{one} meets {other}"), fix.into()));
        }
        Ok(())
    }
}
