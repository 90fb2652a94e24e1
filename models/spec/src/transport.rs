//! Chooses Open MPI's point-to-point layer, and with it the sizes up to which a send does not wait for its receive.

use collsim_sim_core::Bytes;

use crate::{
    Fabric, Library, LibraryFamily,
    fabric::{Channel, FabricKind},
    named_enum,
};

named_enum! {
    /// Open MPI's point-to-point layer, which it calls the `pml`.
    #[derive(Default)]
    Transport, "transport" {
        /// The one that the library would choose.
        #[default]
        Auto = "auto",
        /// UCX.
        Ucx = "ucx",
        /// Open MPI's own.
        Ob1 = "ob1",
    }
}

/// `RNDV_SEND_NBR_THRESH` (UCX, ucp_context.c), less one. Open MPI's blocking send asks for it (pml_ucx.c).
const UCX_BLOCKING: Bytes = Bytes(262_143);
/// Measured on Open MPI 4.1.4 over UCX 1.13, as are the next two.
const UCX_TO_SELF: Bytes = Bytes(8191);
const UCX_SHARED_MEMORY: Bytes = Bytes(8255);
const UCX_TCP: Bytes = Bytes(18_417);
/// `btl_openib_eager_limit` (Open MPI, btl_openib_mca.c), less ob1's header of 56 bytes.
const OB1_VERBS: Bytes = Bytes(12_232);

impl Transport {
    /// What carries the messages of a job on `nodes` nodes. It is `Auto` where that is neither UCX nor ob1: under another
    /// library, and with PSM2 on Omni-Path.
    pub fn resolve(self, library: Library, fabric: FabricKind, nodes: u32) -> Self {
        match (library.profile().family, self, fabric) {
            (LibraryFamily::Mpich | LibraryFamily::IntelMpi, ..) | (_, Self::Auto, FabricKind::OmniPath) => {
                Self::Auto
            }
            (_, Self::Auto, FabricKind::InfiniBand) if nodes > 1 => Self::Ucx,
            (_, Self::Auto, _) => Self::Ob1,
            (_, Self::Ucx | Self::Ob1, _) => self,
        }
    }

    /// Its name in a sentence, once it is resolved.
    pub const fn title(self) -> Option<&'static str> {
        match self {
            Self::Auto => None,
            Self::Ucx => Some("UCX"),
            Self::Ob1 => Some("ob1"),
        }
    }

    /// What a user could choose in its place, once it is resolved.
    pub const fn other(self) -> Option<Self> {
        match self {
            Self::Auto => None,
            Self::Ucx => Some(Self::Ob1),
            Self::Ob1 => Some(Self::Ucx),
        }
    }
}

/// How far a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// To the rank that sends it.
    ToSelf,
    /// To another rank of the same node.
    WithinNode,
    /// To another node.
    BetweenNodes,
}

impl Reach {
    /// That of a message which stays on its rank or not, and on its node or not.
    #[inline(always)]
    pub const fn of(same_rank: bool, same_node: bool) -> Self {
        match (same_node, same_rank) {
            (false, _) => Self::BetweenNodes,
            (true, false) => Self::WithinNode,
            (true, true) => Self::ToSelf,
        }
    }
}

/// The largest messages that are sent without waiting for their receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EagerLimits {
    /// The resolved transport that they belong to.
    pub transport: Transport,
    /// For each reach: that of a nonblocking send, and that of a blocking one.
    limits: [[Option<Bytes>; 2]; 3],
}

impl EagerLimits {
    /// Under a resolved `transport`, in a job of `ranks`. A limit that the fabric gives goes before its own.
    pub fn new(transport: Transport, library: Library, fabric: &Fabric, ranks: u32) -> Self {
        let kind = fabric.link.kind;
        let own = |kind| (library.self_eager_limit(kind, ranks), library.shared_memory_eager_limit(kind));
        let ((to_self, within_node), between_nodes) = match (transport, kind) {
            (Transport::Ucx, FabricKind::Tcp) => ((Some(UCX_TO_SELF), UCX_SHARED_MEMORY), UCX_TCP),
            (Transport::Ucx, _) => {
                ((Some(UCX_TO_SELF), UCX_SHARED_MEMORY), library.network_eager_limit(FabricKind::InfiniBand))
            }
            (Transport::Ob1, FabricKind::InfiniBand | FabricKind::OmniPath) => {
                (own(FabricKind::InfiniBand), OB1_VERBS)
            }
            (Transport::Ob1 | Transport::Auto, _) => (own(kind), library.network_eager_limit(kind)),
        };
        let both = |channel: Option<&Channel>, usual: Option<Bytes>| {
            let given = channel.and_then(|channel| channel.eager_limit);
            let for_ucx =
                channel.and_then(|channel| channel.blocking_eager_limit).or(given).or(Some(UCX_BLOCKING));
            let nonblocking = given.or(usual);
            [nonblocking, if transport == Transport::Ucx { for_ucx.max(nonblocking) } else { nonblocking }]
        };
        let limits = [
            both(None, to_self),
            both(Some(&fabric.shared_memory), Some(within_node)),
            both(Some(&fabric.network), Some(between_nodes)),
        ];
        Self { transport, limits }
    }

    /// That of a blocking or a nonblocking send. `None` if even an empty message waits.
    #[inline(always)]
    pub fn of(&self, reach: Reach, blocking: bool) -> Option<Bytes> {
        self.limits[reach as usize][usize::from(blocking)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn open_mpi_takes_ucx_only_between_nodes_of_infiniband() {
        let auto = |library, kind, nodes| Transport::Auto.resolve(library, kind, nodes);
        assert_eq!(auto(Library::OpenMpi41, FabricKind::InfiniBand, 2), Transport::Ucx);
        assert_eq!(auto(Library::OpenMpi41, FabricKind::InfiniBand, 1), Transport::Ob1);
        assert_eq!(auto(Library::OpenMpi50, FabricKind::Tcp, 2), Transport::Ob1);
        assert_eq!(auto(Library::OpenMpi41, FabricKind::OmniPath, 2), Transport::Auto);
        assert_eq!(Transport::Ucx.resolve(Library::Mpich40, FabricKind::InfiniBand, 2), Transport::Auto);
    }

    #[test]
    fn a_limit_of_the_fabric_replaces_both_of_ucx() {
        let mut fabric = Fabric::default();
        fabric.network.eager_limit = Some(Bytes(100));
        let limits = EagerLimits::new(Transport::Ucx, Library::OpenMpi41, &fabric, 2);
        let both = |reach| [false, true].map(|blocking| limits.of(reach, blocking).unwrap().0);
        assert_eq!((both(Reach::BetweenNodes), both(Reach::WithinNode)), ([100, 100], [8255, 262_143]));
    }
}
