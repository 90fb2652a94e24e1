//! Gives the other files of this folder the means to define a call and to answer it.

use crate::{
    arguments::Reply,
    sandbox::Offer,
    session::{Handler, Spec},
    value::Class,
};

/// `call!("send", "MPI_Send", method(more))` is served by `session.method(arguments, more).await`.
macro_rules! call {
    ($name:expr, $mpi_name:expr, $method:ident($($more:expr),*)) => {
        $crate::session::Spec::new(
            $name,
            $mpi_name,
            Box::new(move |session, arguments| Box::pin(session.$method(arguments, $($more),*))),
        )
    };
}
pub(super) use call;

impl Spec {
    pub(super) fn new(name: impl Into<String>, mpi_name: &'static str, run: Handler) -> Self {
        Self {
            name: name.into(),
            mpi_name,
            run,
            names_itself: mpi_name.is_empty(),
            is_function: true,
            class: None,
            may_be_in_polling_loop: false,
        }
    }

    /// Makes it a method of every communicator as well.
    pub(super) fn on_any_communicator(self) -> Self {
        Self { class: Some(Class::Communicator), ..self }
    }

    pub(super) fn method_of(self, class: Class) -> Self {
        Self { class: Some(class), is_function: false, ..self }
    }

    pub(super) fn naming_itself(self) -> Self {
        Self { names_itself: true, ..self }
    }

    pub(super) fn in_polling_loops(self) -> Self {
        Self { may_be_in_polling_loop: true, ..self }
    }

    pub(crate) fn offers(&self, number: usize) -> impl Iterator<Item = Offer> {
        let places = self.is_function.then_some(None).into_iter().chain(self.class.map(Some));
        places.map(move |class| (self.name.clone(), number, class, self.may_be_in_polling_loop))
    }
}

/// The reply of a call that has no result: true, so that it differs from a returned error.
pub(super) fn done() -> Reply {
    Ok(vec![true.into()])
}
