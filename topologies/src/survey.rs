//! Holds the figures that a shape gives about itself, from which a summary is made.

/// The narrowest place of a fabric.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Oversubscription {
    /// The bandwidth of the hosts behind the place, over its own.
    pub ratio: f64,
    /// Words such as `at leaf3` or `across the bisection`.
    pub place: String,
}

/// The figures that each kind of topology finds in its own way.
pub(crate) struct Survey {
    pub diameter: u32,
    pub oversubscription: Option<Oversubscription>,
}
