//! Holds what the ranks of one run share.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
    time::Duration,
};

use collsim_mpi::Layout;
use collsim_sim_core::InputError;

use crate::{
    MpiProgram,
    computing::Stopwatch,
    host::Starter,
    profile::Profile,
    recording::Recording,
    serve::{Agreements, Types},
    sites::Sites,
};

pub(crate) struct Run {
    pub program: MpiProgram,
    pub starter: Starter,
    pub sites: Rc<Sites>,
    pub types: RefCell<Types>,
    pub agreements: RefCell<Agreements>,
    pub profile: RefCell<Profile>,
    /// The functions of MPI that the ranks have called on their way to `MPI_Finalize`.
    pub functions: RefCell<BTreeSet<&'static str>>,
    pub stopwatch: RefCell<Stopwatch>,
    pub recording: RefCell<Recording>,
    /// The counts of the last collective, so that the ranks do not each keep a copy.
    pub last_layout: RefCell<Option<Layout>>,
    /// Why this is no program to run, if the run has shown that.
    pub refusal: RefCell<Option<InputError>>,
    /// How long the ranks' threads have had on the host to end a loop that seems endless.
    pub waited_for_threads: Cell<Duration>,
}

impl Run {
    pub(crate) fn new(program: &MpiProgram) -> Result<Self, InputError> {
        let starter = Starter::new(program)
            .map_err(|error| InputError::new(format!("cannot prepare the run: {error}")))?;
        let (sites, types, agreements, profile, recording, last_layout, refusal, waited_for_threads) =
            Default::default();
        let stopwatch = Stopwatch::new(program.computing.clone()).into();
        Ok(Self {
            program: program.clone(),
            starter,
            sites,
            types,
            agreements,
            profile,
            functions: RefCell::default(),
            stopwatch,
            recording,
            last_layout,
            refusal,
            waited_for_threads,
        })
    }
}
