//! Chooses the component of the library that serves a window, and says how it behaves.

use collsim_faults::Injector;
use collsim_kernel::Kernel;
use collsim_spec::{LibraryFamily, fabric::FabricKind, named_enum};

named_enum! {
    /// The part of an MPI library that serves windows.
    #[derive(Default)]
    Component, "one-sided component" {
        /// The one that the library would choose.
        #[default]
        Auto = "auto",
        /// Open MPI's osc/rdma.
        Rdma = "rdma",
        /// Open MPI's osc/sm, for windows within one node.
        Sm = "sm",
        /// Open MPI's osc/pt2pt: start and lock return at once, and everything needs the target's CPU.
        Pt2pt = "pt2pt",
        /// MPICH's ch4, with direct access where the hardware has it.
        Ch4 = "ch4",
        /// MPICH's ch4 with active messages, which all need the target's CPU.
        Ch4ActiveMessages = "ch4-am",
    }
}

/// Which targets must be inside MPI for an operation to reach them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TargetCpu {
    Never,
    OnOtherNodes,
    Always,
}

/// How a window behaves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profile {
    pub component: Component,
    pub target_cpu: TargetCpu,
    /// Whether a driver stands in for the NIC. osc/rdma needs a `btl`, and Omni-Path has verbs only in software.
    pub is_emulated: bool,
}

impl Profile {
    pub(super) fn choose(wish: Component, kernel: &Kernel, one_node: bool) -> Self {
        use Component::*;
        let direct = one_node || kernel.nodes.has_rdma();
        let has_stale_posts = || kernel.faults.injector().is_some_and(Injector::has_stale_post_defect);
        let component = match (wish, kernel.protocol.library().profile().family) {
            (Auto, LibraryFamily::Mpich | LibraryFamily::IntelMpi) => Ch4,
            // Open MPI 3.0.0 prefers it, whereas the recordings of 4.1 show osc/rdma on one node too.
            (Auto, LibraryFamily::OpenMpi) if one_node && has_stale_posts() => Sm,
            (Auto, LibraryFamily::OpenMpi) if direct => Rdma,
            (Auto, LibraryFamily::OpenMpi) => Pt2pt,
            (Rdma | Sm | Pt2pt | Ch4 | Ch4ActiveMessages, _) => wish,
        };
        let target_cpu = match component {
            Pt2pt | Ch4ActiveMessages => TargetCpu::Always,
            _ if direct => TargetCpu::Never,
            _ => TargetCpu::OnOtherNodes,
        };
        let is_emulated = component == Rdma && kernel.nodes.fabric_kind() == FabricKind::OmniPath;
        Self { component, target_cpu, is_emulated }
    }

    /// Whether start and lock wait for the post or the lock. If not, the origin holds its operations back.
    pub(super) fn opening_blocks(self) -> bool {
        self.component != Component::Pt2pt
    }

    /// Whether one lock at the first member stands for `MPI_Win_lock_all`, as in osc/rdma's two-level mode.
    pub(super) fn has_global_lock(self) -> bool {
        self.target_cpu == TargetCpu::Never
    }
}
