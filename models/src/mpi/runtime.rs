use std::{
    any::{Any, TypeId},
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use super::Audit;
use crate::transport::World;

/// What the ranks of one run share.
pub(crate) struct Runtime {
    pub world: RefCell<World>,
    /// There is one from the first call of a user's own algorithm on.
    pub(super) audit: OnceCell<Box<RefCell<Audit>>>,
    /// One value of each type that a layer above keeps for the run.
    states: RefCell<Vec<(TypeId, Rc<dyn Any>)>>,
}

impl Runtime {
    pub(crate) fn new(world: World) -> Rc<Self> {
        Rc::new(Self { world: RefCell::new(world), audit: OnceCell::new(), states: RefCell::default() })
    }

    /// The run's value of this type, if it has one.
    #[inline(always)]
    pub(crate) fn find_state<T: Any>(&self) -> Option<Rc<T>> {
        let states = self.states.borrow();
        states.iter().find(|state| state.0 == TypeId::of::<T>())?.1.clone().downcast().ok()
    }

    /// The run's value of this type, which `make` makes on first use.
    #[inline(always)]
    pub(crate) fn state_or<T: Any>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        self.find_state().unwrap_or_else(|| self.add_state(make()))
    }

    #[cold]
    fn add_state<T: Any>(&self, state: T) -> Rc<T> {
        let state = Rc::new(state);
        self.states.borrow_mut().push((TypeId::of::<T>(), state.clone()));
        state
    }

    /// Drops all that may point back at the runtime, so that it can be freed.
    pub(crate) fn shut_down(&self) {
        let closures = self.world.borrow_mut().take_closures();
        drop((closures, self.states.take()));
    }
}
