//! Keeps a list of sizes to those that hold at least one element of the scenario's call.

use collsim_models::{Collective, Layout, Problem};
use collsim_sim_core::Bytes;

use crate::Scenario;

impl Scenario {
    /// The size of one element: as given, or the collective's own.
    pub(crate) fn element_size(&self) -> Bytes {
        let usual = |collective| Problem::new(collective, Layout::even(1, Bytes::ZERO)).element;
        self.element.or(self.collective().map(usual)).unwrap_or_default().max(Bytes(1))
    }

    /// Takes the sizes below one element out of a list, so that `1B..1MiB` serves for every collective, and
    /// says so. A list with no other size stays, for the run to refuse.
    pub fn keep_whole_elements(&self, sizes: &mut Vec<Bytes>) -> Option<String> {
        let has_size = |&collective: &Collective| collective != Collective::Barrier && self.counts.is_none();
        let (collective, element) = (self.collective().filter(has_size)?, self.element_size());
        let is_fraction = |size: &Bytes| (Bytes(1)..element).contains(size);
        if !sizes.iter().any(is_fraction) || sizes.iter().all(|&size| size < element) {
            return None;
        }
        sizes.retain(|size| !is_fraction(size));
        Some(format!("{collective} leaves out the sizes below one element of {element}"))
    }
}
