//! A communicator as the library knows it.
//!
//! The simulator has no intercommunicators. To it one is a communicator of both groups, in which each rank only ever
//! talks to the other group.

use std::rc::Rc;

use collsim_protocol::{Call, SELF, WORLD, Welcome};

use super::groups::{Group, ME};
use crate::{
    attributes::Attributes,
    error::Result,
    handlers::Subject,
    handles::{self, Handle, Object, object},
    infos::Info,
    process::{Global, channel},
};

pub const ANY_SOURCE: i32 = -2;
const COMM_WORLD: Handle = 0x4400_0000;
const COMM_SELF: Handle = 0x4400_0001;

/// The number of this rank's node.
pub(super) static NODE: Global<u32> = Global::new(0);

pub struct Communicator {
    /// What the simulator calls it.
    pub number: u32,
    pub subject: Rc<Subject>,
    /// The local group, and this process's rank in it.
    pub group: Group,
    pub rank: u32,
    pub(super) remote: Option<Remote>,
    pub topology: Option<Topology>,
    pub(super) attributes: Attributes,
    pub(super) hints: Info,
}

/// The other group of an intercommunicator.
#[derive(Clone)]
pub(super) struct Remote {
    pub group: Group,
    /// Where the simulator has each of its members.
    positions: Group,
}

#[derive(Clone)]
pub enum Topology {
    Cartesian {
        sides: Vec<i32>,
        periods: Vec<bool>,
    },
    Graph {
        ends: Vec<i32>,
        edges: Vec<i32>,
    },
    /// Each neighbour comes with its weight.
    Distributed {
        sources: Vec<[i32; 2]>,
        destinations: Vec<[i32; 2]>,
        is_weighted: bool,
    },
}

object!(Communicator, 0x0400_0000, "MPI_COMM_NULL", "communicator", COMM);

impl Communicator {
    /// Looks one up. Its error handler then serves the call.
    pub fn get(handle: Handle) -> Result<Rc<Self>> {
        handles::get::<Self>(handle).inspect(|comm| comm.subject.blame())
    }

    /// The same for a call that takes no intercommunicator.
    pub fn get_intra(handle: Handle) -> Result<Rc<Self>> {
        let comm = Self::get(handle)?;
        ensure!(!comm.is_inter(), COMM, "the call takes no intercommunicator");
        Ok(comm)
    }

    /// The same for a call that takes only one.
    pub(super) fn get_inter(handle: Handle) -> Result<Rc<Self>> {
        let comm = Self::get(handle)?;
        ensure!(comm.is_inter(), COMM, "the call takes only an intercommunicator");
        Ok(comm)
    }

    /// Has the simulator check that all ranks make the call that is under way, and with the same `arguments`.
    pub fn agree_on(&self, arguments: String) {
        channel::queue_at(channel::site(), Call::Agree { comm: self.number, arguments });
    }

    /// One of `group`, which the simulator knows as `number`. It inherits the error handler.
    pub(super) fn child(&self, number: u32, group: Group) -> Self {
        Self::new(number, Subject::new(handles::fresh(Self::NULL), Some(&self.subject)), group)
    }

    fn new(number: u32, subject: Rc<Subject>, group: Group) -> Self {
        let (rank, attributes) = (group.my_rank().unwrap_or(0), Attributes::default());
        Self {
            number,
            subject,
            group,
            rank,
            remote: None,
            topology: None,
            attributes,
            hints: Info::default(),
        }
    }

    /// Turns a communicator of both groups into an intercommunicator, whose local group is what it has of `local`.
    pub(super) fn divided(mut self, local: &Group) -> Self {
        let (both, group) = (self.group.clone(), self.group.sifted(local, false));
        let ranks = both.ranks();
        self.remote =
            Some(Remote { positions: group.members().map(|member| ranks[&member]).collect(), group });
        self.group = both.sifted(local, true);
        self.rank = self.group.my_rank().unwrap_or(0);
        self
    }

    fn register(self) -> Handle {
        handles::retain(self.subject.handle, Rc::new(self))
    }

    pub fn is_inter(&self) -> bool {
        self.remote.is_some()
    }

    pub fn size(&self) -> u32 {
        self.group.size()
    }

    /// The group that its messages go to.
    pub fn peers(&self) -> &Group {
        self.remote.as_ref().map_or(&self.group, |remote| &remote.group)
    }

    /// Where the simulator has a peer. `None` for `MPI_PROC_NULL`.
    pub fn position_of(&self, rank: i32) -> Result<Option<u32>> {
        let position = |rank| self.remote.as_ref().map_or(rank, |remote| remote.positions.member(rank));
        Ok(self.peers().peer(rank)?.map(position))
    }

    /// The inverse of [`Self::position_of`].
    pub fn rank_at(&self, position: u32) -> i32 {
        self.remote.as_ref().and_then(|remote| remote.positions.rank_of(position)).unwrap_or(position) as i32
    }

    pub fn node() -> u32 {
        NODE.get()
    }

    pub fn world() -> Result<Rc<Self>> {
        handles::get(COMM_WORLD)
    }
}

/// Persistent requests and windows keep a communicator that the program has freed.
impl Drop for Communicator {
    fn drop(&mut self) {
        channel::queue(Call::Free { comm: self.number });
    }
}

/// A number that the simulator has not heard yet.
pub(super) fn fresh_number() -> u32 {
    static LAST: Global<u32> = Global::new(SELF);
    LAST.replace(LAST.get() + 1) + 1
}

/// Makes the two predefined communicators.
pub fn begin(welcome: &Welcome) {
    ME.replace(welcome.rank);
    NODE.replace(welcome.node);
    let mut world = Communicator::new(WORLD, Subject::new(COMM_WORLD, None), Group::First(welcome.ranks));
    let mut own =
        Communicator::new(SELF, Subject::new(COMM_SELF, None), [welcome.rank].into_iter().collect());
    (world.attributes, own.attributes) =
        (Attributes::named("MPI_COMM_WORLD"), Attributes::named("MPI_COMM_SELF"));
    world.subject.make_default();
    world.register();
    own.register();
}

/// Deletes their attributes, which is how a library learns of `MPI_Finalize`.
pub fn end() -> Result {
    [COMM_SELF, COMM_WORLD]
        .into_iter()
        .try_for_each(|handle| handles::get::<Communicator>(handle)?.attributes.clear(handle))
}
