//! The built-in algorithms.

mod barrier;

use super::{Collective, Registry};

pub(super) fn register_all(registry: &mut Registry) {
    registry.add(Collective::Barrier, "dissemination", barrier::dissemination::Dissemination);
}
