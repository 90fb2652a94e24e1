//! A window as the library knows it.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use collsim_protocol::{Answer, Call, WindowCall};

use super::memory::Memory;
use crate::{
    attributes::Attributes,
    communicators::Group,
    error::Result,
    handlers::{self, Subject},
    handles::{self, Handle, object},
    infos::Info,
    loans::Loan,
    messages,
    pointers::Address,
    process::channel,
};

/// How a window was made, as the ABI numbers it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Created = 1,
    Allocated = 2,
    Dynamic = 3,
    Shared = 4,
}

/// A rank's part of a window.
#[derive(Clone, Copy)]
pub struct Segment {
    pub base: Address,
    pub size: isize,
    pub unit: i64,
}

pub struct Window {
    /// What the simulator calls it.
    pub number: u32,
    pub subject: Rc<Subject>,
    pub group: Group,
    pub flavour: Flavour,
    pub memory: Rc<Memory>,
    /// The parts of all ranks of a shared window.
    pub segments: Vec<Segment>,
    /// The values of its predefined attributes: base, size, unit, flavour and memory model.
    pub numbers: [Cell<isize>; 5],
    pub attributes: Attributes,
    pub hints: Info,
    /// The origin's buffers of the accesses that are not complete, with their targets.
    pub loans: RefCell<Vec<(u32, Loan)>>,
    /// The same for the accesses that have a request, by its number.
    pub request_loans: RefCell<BTreeMap<u32, (u32, Vec<Loan>)>>,
}

object!(Window, 0x2000_0000, "MPI_WIN_NULL", "window", WIN);

impl Window {
    /// Looks one up. Its error handler then serves the call.
    pub fn get(handle: Handle) -> Result<Rc<Self>> {
        handles::get::<Self>(handle).inspect(|window| window.subject.blame())
    }

    pub fn ask(&self, call: WindowCall) -> Result<Answer> {
        let blocks = call != WindowCall::Test;
        messages::converse(Call::Window { window: self.number, call }, blocks)
    }

    /// The start of the memory of a shared window, by which its ranks may signal to each other.
    pub fn shared_flags(&self) -> Option<Vec<u8>> {
        const WATCHED_BYTES: isize = 1 << 16;
        let size: isize = self.segments.iter().map(|segment| segment.size).sum();
        let mut bytes = Vec::new();
        self.segments.first()?.base.append_to(&mut bytes, size.min(WATCHED_BYTES) as usize);
        Some(bytes)
    }

    /// Makes a call that needs an answer only to return its error.
    pub fn tell(&self, call: WindowCall) -> Result {
        if !handlers::errors_are_fatal() {
            return self.ask(call).map(drop);
        }
        handlers::tell_simulator();
        channel::queue(Call::Window { window: self.number, call });
        Ok(())
    }

    /// Makes a call that completes the accesses to `target`, or to all.
    pub fn complete(&self, target: Option<u32>, call: WindowCall) -> Result {
        let is_meant = |rank: u32| target.is_none_or(|target| rank == target);
        let (mut loans, mut of_requests) = (self.loans.take(), self.request_loans.take());
        loans.extract_if(.., |loan| is_meant(loan.0)).for_each(|loan| loan.1.end());
        of_requests
            .extract_if(.., |_, lent| is_meant(lent.0))
            .flat_map(|(_, lent)| lent.1)
            .for_each(Loan::end);
        self.loans.replace(loans);
        self.request_loans.replace(of_requests);
        self.ask(call).map(drop)
    }
}
