//! The requests that the program holds, plain, persistent and generalized.

use std::{
    cell::{Ref, RefCell},
    rc::Rc,
};

use super::{status::Outcome, work::Work};
use crate::{
    communicators::Communicator,
    error::Result,
    handlers::Subject,
    handles::{self, Handle, Object, object},
    pointers::Pointer,
};

pub struct Request {
    pub(super) subject: Rc<Subject>,
    /// How a persistent one starts.
    recipe: Option<Box<dyn Fn() -> Result<Work>>>,
    /// `None` while a persistent one is not active.
    work: RefCell<Option<Work>>,
    /// Who hears of it if a generalized one is stopped.
    on_stop: Option<Box<dyn Fn(Stop)>>,
}

/// The ways to give a request up.
pub(super) enum Stop {
    Cancel { is_complete: bool },
    Free,
}

object!(Request, 0x2c00_0000, "MPI_REQUEST_NULL", "request", REQUEST);

impl Work {
    /// Gives the program a request for it.
    pub fn publish(self, place: Pointer<Handle>) -> Result {
        place.set(handles::add(Request {
            subject: self.subject.clone(),
            recipe: None,
            on_stop: None,
            work: RefCell::new(Some(self)),
        }))
    }
}

impl Request {
    /// Gives the program a persistent request.
    pub fn persistent(
        comm: &Communicator,
        place: Pointer<Handle>,
        recipe: impl Fn() -> Result<Work> + 'static,
    ) -> Result {
        let recipe: Option<Box<dyn Fn() -> _>> = Some(Box::new(recipe));
        let request = Self { subject: comm.subject.clone(), recipe, work: RefCell::new(None), on_stop: None };
        place.set(handles::hand_out(handles::fresh(Self::NULL), request))
    }

    pub(super) fn generalized(work: Work, on_stop: impl Fn(Stop) + 'static) -> Handle {
        let (subject, work) = (work.subject.clone(), RefCell::new(Some(work)));
        handles::hand_out(
            handles::fresh(Self::NULL),
            Self { subject, recipe: None, work, on_stop: Some(Box::new(on_stop)) },
        )
    }

    fn tell(&self, stop: Stop) {
        if let Some(on_stop) = &self.on_stop {
            on_stop(stop);
        }
    }

    /// The request of a handle, unless that is null or not active.
    pub(super) fn active(handle: Handle) -> Result<Option<Rc<Self>>> {
        if handle == Self::NULL {
            return Ok(None);
        }
        Ok(Some(Self::get(handle)?).filter(|request| request.work.borrow().is_some()))
    }

    fn get(handle: Handle) -> Result<Rc<Self>> {
        let request = handles::get::<Self>(handle).map_err(|mut error| {
            error.text = error.text.replace("been freed", "already been completed or freed");
            error
        })?;
        request.subject.blame();
        Ok(request)
    }

    pub(super) fn work(&self) -> Option<Ref<'_, Work>> {
        Ref::filter_map(self.work.borrow(), Option::as_ref).ok()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.work().is_some_and(|work| work.has_ended())
    }

    /// Closes one that has ended. Its handle at `place` becomes null, unless it is persistent.
    pub(super) fn close(&self, place: Pointer<Handle>) -> Result<Outcome> {
        let outcome = self.work.take().map_or(Outcome::EMPTY, Work::finish);
        if self.recipe.is_none() {
            handles::release(place.get()?);
            place.set(Self::NULL)?;
        }
        Ok(outcome)
    }

    /// Delivers the data of one that has ended, but leaves it to be closed.
    pub(super) fn peek(&self) -> Outcome {
        let Some(work) = self.work.take() else { return Outcome::EMPTY };
        let outcome = work.finish();
        self.work.replace(Some(Work::ended(&self.subject, outcome.clone())));
        outcome
    }

    fn start(handle: Handle) -> Result {
        let request = Self::get(handle)?;
        let recipe =
            request.recipe.as_ref().ok_or_else(|| error!(REQUEST, "the request is not persistent"))?;
        ensure!(request.work().is_none(), REQUEST, "the request is still active");
        request.work.replace(Some(recipe()?));
        Ok(())
    }
}

mpi! {
    fn MPI_Start(request: Pointer<Handle>) {
        Request::start(request.get()?)
    }

    fn MPI_Startall(count: i32, requests: Pointer<Handle>) {
        ensure!(count >= 0, COUNT, "the count is {count}");
        requests.read(count as usize)?.into_iter().try_for_each(Request::start)
    }

    fn MPI_Cancel(request: Pointer<Handle>) {
        let request = Request::get(request.get()?)?;
        request.tell(Stop::Cancel { is_complete: request.has_ended() });
        request.work().map(|work| work.cancel()).ok_or_else(|| error!(REQUEST, "the request is not active"))
    }

    fn MPI_Request_free(request: Pointer<Handle>) {
        let freed = Request::get(request.get()?)?;
        freed.tell(Stop::Free);
        freed.work.take().into_iter().for_each(Work::forget);
        handles::free::<Request>(request)
    }
}
