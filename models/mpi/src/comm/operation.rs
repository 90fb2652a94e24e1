//! Holds a caller's own reduction operation on real bytes.

use std::rc::Rc;

/// The operation of a reduction, as `MPI_Op_create` takes it: it turns its second argument into `first ∘ second`. Both
/// hold the same number of whole elements.
#[derive(Clone)]
pub struct Operation(pub(super) Rc<Box<Combine>>);

pub(super) type Combine = dyn Fn(&[u8], &mut [u8]);

impl Operation {
    /// Whether it commutes, and the size of its elements, are arguments of the call.
    pub fn new(combine: impl Fn(&[u8], &mut [u8]) + 'static) -> Self {
        // The box keeps the pointer thin, and a million ranks each have room for a few.
        Self(Rc::new(Box::new(combine)))
    }
}
