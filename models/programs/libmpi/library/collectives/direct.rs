//! Collectives in which each block goes straight to its peer.

use std::rc::Rc;

use collsim_protocol::Mode;

use super::start::Start;
use crate::{
    communicators::Communicator,
    error::Result,
    messages::{Outcome, Receive, Send, Work},
};

/// Messages that all start at once. Since none overtakes another, those of successive collectives need no tags of their own.
pub struct Direct {
    pub comm: Rc<Communicator>,
    pub receives: Vec<Receive>,
    pub sends: Vec<Send>,
}

impl Start for Direct {
    fn comm(&self) -> &Rc<Communicator> {
        &self.comm
    }

    fn move_to(&mut self, comm: Rc<Communicator>) {
        self.receives.iter_mut().for_each(|receive| receive.comm = comm.clone());
        self.sends.iter_mut().for_each(|send| send.comm = comm.clone());
        self.comm = comm;
    }

    fn start(&self, _blocks: bool) -> Result<Work> {
        let receives = self.receives.iter().map(|receive| receive.start(false));
        let works = receives.chain(self.sends.iter().map(|send| send.start(Mode::Standard, false)));
        Ok(Work::all(&self.comm.subject, works.collect::<Result<_>>()?)
            .then(|outcome| Outcome { error: outcome.error, ..Outcome::EMPTY }))
    }
}
