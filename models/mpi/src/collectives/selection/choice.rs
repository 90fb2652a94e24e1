//! Names the algorithm that a library chooses, with its parameters.

use collsim_spec::Parameters;

/// An algorithm and the parameters that the library passes to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Choice {
    /// A name such as `openmpi:ring`.
    pub algorithm: &'static str,
    /// They may include some that the algorithm does not have.
    pub parameters: Parameters,
}

impl Choice {
    pub(super) fn plain(algorithm: &'static str) -> Self {
        Self { algorithm, parameters: Parameters::default() }
    }
}
