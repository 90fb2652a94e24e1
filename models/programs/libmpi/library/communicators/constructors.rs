//! The functions that make and free communicators.

use std::{collections::BTreeMap, rc::Rc};

use collsim_protocol::{Answer, Call, INNER_TAG};

use super::{
    communicator::{Communicator, Topology, fresh_number},
    groups::Group,
};
use crate::{
    UNDEFINED, collectives,
    error::{Result, warn},
    handles::{self, Handle, Object},
    infos::{self, Info},
    messages::{self, Outcome, Work, check_tag},
    pointers::Pointer,
    process::Global,
};

const TYPE_SHARED: i32 = 1;
const TYPE_HW_GUIDED: i32 = 2;
const TYPE_HW_UNGUIDED: i32 = 3;
const TYPE_NEIGHBOURHOOD: i32 = 4;

/// Gives the program a new communicator, or `MPI_COMM_NULL`.
fn publish(comm: Option<Communicator>, place: Pointer<Handle>) -> Result {
    place.set(comm.map_or(Communicator::NULL, |comm| handles::hand_out(comm.subject.handle, comm)))
}

/// The same for one that has no parent to take its hints and its error handler from.
fn publish_with(comm: Option<Communicator>, info: Handle, handler: Handle, place: Pointer<Handle>) -> Result {
    if let Some(comm) = &comm {
        comm.hints.update(&infos::check(info)?);
        // MPICH takes the null handler for the default.
        _ = comm.subject.set_handler(handler, Communicator::NULL);
    }
    publish(comm, place)
}

impl Communicator {
    /// Splits all the ranks that the simulator has in it. They must agree on the `shared` arguments.
    fn split_whole(&self, colour: Option<u32>, key: i32, shared: String) -> Result<Option<Self>> {
        self.agree_on(shared);
        let new = fresh_number();
        Ok(match messages::ask(Call::Split { comm: self.number, colour, key, new })? {
            Answer::Members { ranks } if !ranks.is_empty() => {
                Some(self.child(new, ranks.into_iter().collect()))
            }
            _ => None,
        })
    }

    fn split(&self, colour: Option<u32>, key: i32) -> Result<Option<Self>> {
        let whole = self.split_whole(colour, key, String::new())?;
        if !self.is_inter() {
            return Ok(whole);
        }
        Ok(whole.map(|whole| whole.divided(&self.group)).filter(|comm| comm.peers().size() > 0))
    }

    /// Gives the program a communicator of the ranks of its `colour`, in their order and with `topology`.
    pub(super) fn arrange(
        &self,
        colour: Option<u32>,
        topology: Topology,
        shared: String,
        new: Pointer<Handle>,
    ) -> Result {
        let mut comm = self.split_whole(colour, 0, shared)?;
        if let Some(comm) = &mut comm {
            comm.topology = Some(topology);
        }
        publish(comm, new)
    }

    /// A copy with its topology, but without its attributes and hints.
    pub fn duplicate(&self, blocks: bool) -> Result<(Self, Work)> {
        let new = fresh_number();
        let part = messages::start(blocks, |request| Call::Duplicate { comm: self.number, new, request })?;
        let mut copy = self.child(new, self.group.clone());
        (copy.remote, copy.topology) = (self.remote.clone(), self.topology.clone());
        Ok((copy, Work::new(&self.subject, vec![part], |_| Outcome::EMPTY)))
    }

    fn join(&self, members: Group) -> Result<Self> {
        let new = fresh_number();
        messages::ask(Call::Join { members: members.members().collect(), new, agree: true })?;
        Ok(self.child(new, members))
    }

    /// A communicator of the local group of an intercommunicator, for the steps of its blocking collectives.
    pub fn own_group(&self) -> Result<Rc<Self>> {
        static KNOWN: Global<BTreeMap<Vec<u32>, Rc<Communicator>>> = Global::new(BTreeMap::new());
        let members: Vec<_> = self.group.members().collect();
        if let Some(known) = KNOWN.with(|known| known.get(&members).cloned()) {
            return Ok(known);
        }
        let new = fresh_number();
        messages::ask(Call::Join { members: members.clone(), new, agree: false })?;
        let comm = Rc::new(self.child(new, self.group.clone()));
        KNOWN.with(|known| known.insert(members, comm.clone()));
        Ok(comm)
    }

    /// An intercommunicator. The members of both groups call.
    fn connect(&self, local: &Group, remote: &Group) -> Result<Self> {
        ensure!(
            remote.size() > 0 && remote.sifted(local, true).size() == 0,
            COMM,
            "the two groups have a rank in common"
        );
        let mut groups = [local, remote];
        groups.sort_by_key(|group| group.member(0));
        Ok(self.join(groups.into_iter().flat_map(Group::members).collect())?.divided(local))
    }

    fn subgroup(&self, group: Handle) -> Result<Group> {
        let group = Group::clone(&*handles::get(group)?);
        ensure!(
            group.sifted(&self.group, false).size() == 0,
            GROUP,
            "the group has ranks that the communicator lacks"
        );
        Ok(group)
    }
}

/// `MPI_Comm_dup` and its kin. Without `info` the copy has the hints of the original.
fn duplicate(
    handle: Handle,
    info: Option<Handle>,
    place: Pointer<Handle>,
    request: Option<Pointer<Handle>>,
) -> Result {
    let comm = Communicator::get(handle)?;
    let hints = info.map_or_else(|| Ok(comm.hints.clone()), infos::check)?;
    place.set(Communicator::NULL)?;
    let (mut copy, work) = comm.duplicate(request.is_none())?;
    match request {
        Some(request) => work.publish(request)?,
        None => work.wait().result()?,
    }
    (copy.attributes, copy.hints) = (comm.attributes.copy(handle)?, hints);
    publish(Some(copy), place)
}

/// The world ranks of the other group, which the leaders tell each other and then their own groups.
fn learn_remote_group(
    local: &Rc<Communicator>,
    leader: i32,
    bridge: Handle,
    peer: i32,
    tag: i32,
) -> Result<Group> {
    let mut remote = Vec::new();
    if local.rank as i32 == leader {
        let (bridge, own): (_, Vec<_>) =
            (Communicator::get(bridge)?, local.group.members().map(|member| member as i32).collect());
        remote = messages::swap_integers(
            &bridge,
            peer,
            INNER_TAG - 1000 - tag,
            own,
            Communicator::world()?.size(),
        )?;
    }
    Ok(collectives::broadcast_integers(local, leader, remote)?
        .into_iter()
        .map(|member| member as u32)
        .collect())
}

mpi! {
    fn MPI_Comm_dup(comm: Handle, new: Pointer<Handle>) {
        duplicate(comm, None, new, None)
    }

    fn MPI_Comm_dup_with_info(comm: Handle, info: Handle, new: Pointer<Handle>) {
        duplicate(comm, Some(info), new, None)
    }

    fn MPI_Comm_idup(comm: Handle, new: Pointer<Handle>, request: Pointer<Handle>) {
        duplicate(comm, None, new, Some(request))
    }

    fn MPI_Comm_idup_with_info(comm: Handle, info: Handle, new: Pointer<Handle>, request: Pointer<Handle>) {
        duplicate(comm, Some(info), new, Some(request))
    }

    fn MPI_Comm_split(comm: Handle, colour: i32, key: i32, new: Pointer<Handle>) {
        let comm = Communicator::get(comm)?;
        new.check()?;
        if colour < 0 && colour != UNDEFINED {
            warn("invalid_argument", format!("the colour is {colour}"), "pass MPI_UNDEFINED, or 0 or more");
        }
        publish(comm.split((colour != UNDEFINED).then_some(colour as u32), key)?, new)
    }

    fn MPI_Comm_split_type(comm: Handle, kind: i32, key: i32, info: Handle, new: Pointer<Handle>) {
        let (comm, hints): (_, Info) = (Communicator::get(comm)?, infos::check(info)?);
        let is_by_node = match kind {
            TYPE_SHARED => true,
            TYPE_HW_GUIDED => hints.value(b"mpi_hw_resource_type").is_some_and(|value| value == b"mpi_shared_memory"),
            TYPE_HW_UNGUIDED | TYPE_NEIGHBOURHOOD | UNDEFINED => false,
            _ => return Err(error!(ARG, "{kind} is no type of split")),
        };
        publish(comm.split(is_by_node.then(Communicator::node), key)?, new)
    }

    fn MPI_Comm_create(comm: Handle, group: Handle, new: Pointer<Handle>) {
        let comm = Communicator::get(comm)?;
        let group = comm.subgroup(group)?;
        let colour = group.my_rank().map(|_| if comm.is_inter() { 0 } else { group.member(0) });
        let made = comm.split(colour, group.my_rank().unwrap_or(0) as i32)?;
        if made.as_ref().is_some_and(|made| !made.group.members().eq(group.members())) {
            let fix = "pass the same group, in the same order, on all of its members";
            warn("invalid_argument", "another member of the group passes another group".into(), fix);
        }
        publish(made, new)
    }

    fn MPI_Comm_create_group(comm: Handle, group: Handle, tag: i32, new: Pointer<Handle>) {
        let comm = Communicator::get_intra(comm)?;
        let group = comm.subgroup(group)?;
        check_tag(tag)?;
        publish(group.my_rank().map(|_| comm.join(group.clone())).transpose()?, new)
    }

    fn MPI_Intercomm_create(local: Handle, leader: i32, bridge: Handle, peer: i32, tag: i32, new: Pointer<Handle>) {
        let (local, tag) = (Communicator::get_intra(local)?, check_tag(tag)?);
        ensure!(local.position_of(leader)?.is_some(), RANK, "the leader is MPI_PROC_NULL");
        let remote = learn_remote_group(&local, leader, bridge, peer, tag)?;
        publish(Some(local.connect(&local.group, &remote)?), new)
    }

    fn MPI_Comm_create_from_group(group: Handle, _tag: usize, info: Handle, handler: Handle, new: Pointer<Handle>) {
        let (world, group) = (Communicator::world()?, handles::get::<Group>(group)?);
        publish_with(group.my_rank().map(|_| world.join(Group::clone(&group))).transpose()?, info, handler, new)
    }

    fn MPI_Intercomm_create_from_groups(
        local: Handle, _leader: i32, remote: Handle, _peer: i32, _tag: usize, info: Handle, handler: Handle, new: Pointer<Handle>,
    ) {
        let (world, local, remote) = (Communicator::world()?, handles::get::<Group>(local)?, handles::get::<Group>(remote)?);
        let is_member = local.my_rank().is_some() && remote.size() > 0;
        publish_with(is_member.then(|| world.connect(&local, &remote)).transpose()?, info, handler, new)
    }

    fn MPI_Intercomm_merge(comm: Handle, high: i32, new: Pointer<Handle>) {
        let comm = Communicator::get_inter(comm)?;
        let key = 2 * i32::from(high != 0) + i32::from(comm.group.member(0) > comm.peers().member(0));
        publish(comm.split_whole(Some(0), key, String::new())?, new)
    }

    fn MPI_Comm_free | MPI_Comm_disconnect(place: Pointer<Handle>) {
        let comm = handles::get_to_free::<Communicator>(place)?;
        comm.subject.blame();
        comm.attributes.clear(place.get()?)?;
        handles::free::<Communicator>(place)
    }
}
