//! Matches the name by which a fault selects a call or an algorithm.
//!
//! Programs in Rust name their calls as they like, so no name can be refused beforehand. A fault notes the names
//! that it meets instead, and offers them if its own was never among them.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
};

use collsim_sim_core::nearest;

#[derive(Default)]
pub(super) struct SeenNames {
    its_own: Cell<bool>,
    others: RefCell<BTreeSet<String>>,
}

impl SeenNames {
    /// Whether `name` is the `wanted` one, in any case and with or without its prefix.
    pub(super) fn matches(&self, wanted: &str, name: &str) -> bool {
        let is_it = bare(wanted).eq_ignore_ascii_case(bare(name));
        if is_it {
            self.its_own.set(true);
        } else if !name.is_empty() && !self.others.borrow().contains(name) {
            self.others.borrow_mut().insert(name.to_owned());
        }
        is_it
    }

    /// What to write in place of `wanted`, if only other names were met.
    pub(super) fn advice(&self, wanted: &str) -> Option<String> {
        let others = self.others.borrow();
        if self.its_own.get() || others.is_empty() {
            return None;
        }
        let near = nearest(bare(wanted), others.iter().map(|name| bare(name)));
        Some(match others.iter().find(|name| Some(bare(name)) == near) {
            Some(name) => format!("it met no `{wanted}`; did you mean `{name}`?"),
            None => {
                format!("it met no `{wanted}`, only {}", Vec::from_iter(others.iter().cloned()).join(", "))
            }
        })
    }
}

fn bare(name: &str) -> &str {
    let name = name.trim();
    let strip = |prefix: &str| {
        name.split_at_checked(prefix.len())
            .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
            .map(|(_, rest)| rest)
    };
    ["mpi_", "mpi.", "gasnet_"].into_iter().find_map(strip).unwrap_or(name)
}
