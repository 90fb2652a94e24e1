//! The calls that scripts can make.

mod barriers;
mod collectives;
mod communicators;
mod local;
mod messages;
mod polls;
mod requests;
mod spans;
mod windows;

use std::pin::Pin;

pub(super) use polls::Subject;
pub(super) use requests::Requests;
pub(super) use spans::Spans;
pub(super) use windows::OwnWindow;

use super::{
    arguments::{Arguments, Result},
    sandbox::Offer,
    session::Session,
    value::{Class, Values},
};

type Reply = Result<Values>;
type Handler = Box<dyn for<'a> Fn(&'a mut Session, Arguments) -> Pin<Box<dyn Future<Output = Reply> + 'a>>>;

/// What a script is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Program,
    Algorithm,
}

pub(super) struct Spec {
    pub name: String,
    /// The name in reports; empty if it has none, or cannot be refused before it names itself.
    pub mpi_name: &'static str,
    /// Whether the layer below tells the reports of the call.
    pub names_itself: bool,
    pub run: Handler,
    /// Whether it is in the table `mpi`.
    is_function: bool,
    /// What it is a method of.
    pub class: Option<Class>,
    pub may_be_in_polling_loop: bool,
}

/// `call!("send", "MPI_Send", method(more))` is served by `session.method(arguments, more).await`.
macro_rules! call {
    ($name:expr, $mpi_name:expr, $method:ident($($more:expr),*)) => {
        super::Spec::new(
            $name,
            $mpi_name,
            Box::new(move |session, arguments| Box::pin(session.$method(arguments, $($more),*))),
        )
    };
}
use call;

impl Spec {
    fn new(name: impl Into<String>, mpi_name: &'static str, run: Handler) -> Self {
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
    fn on_any_communicator(self) -> Self {
        Self { class: Some(Class::Communicator), ..self }
    }

    fn method_of(self, class: Class) -> Self {
        Self { class: Some(class), is_function: false, ..self }
    }

    fn naming_itself(self) -> Self {
        Self { names_itself: true, ..self }
    }

    fn in_polling_loops(self) -> Self {
        Self { may_be_in_polling_loop: true, ..self }
    }

    pub(super) fn offers(&self, number: usize) -> impl Iterator<Item = Offer> {
        let places = self.is_function.then_some(None).into_iter().chain(self.class.map(Some));
        places.map(move |class| (self.name.clone(), number, class, self.may_be_in_polling_loop))
    }
}

pub(super) fn of(role: Role) -> Vec<Spec> {
    let groups = match role {
        Role::Program => vec![
            local::of_programs(),
            polls::calls(),
            collectives::calls(),
            communicators::calls(),
            windows::calls(),
            barriers::calls(),
        ],
        Role::Algorithm => vec![spans::calls()],
    };
    groups.into_iter().chain([local::of_all(), messages::calls(), requests::calls()]).flatten().collect()
}

/// The reply of a call that has no result: true, so that it differs from a returned error.
fn done() -> Reply {
    Ok(vec![true.into()])
}
