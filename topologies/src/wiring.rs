//! Defines the `Wiring` trait, by which each shape gives its links and the next step of a route.

use collsim_sim_core::Rate;
use smallvec::SmallVec;

use crate::{Device, HostId, LinkId, RouteFaultKind, names::Names, survey::Survey};

/// The links of one device, without allocation at the usual radixes.
pub(crate) type Links = SmallVec<[LinkId; 32]>;

/// What a route is asked for. The two hosts differ.
#[derive(Clone, Copy, Debug)]
pub struct Trip {
    /// The sending host.
    pub from: HostId,
    /// The receiving host.
    pub to: HostId,
    /// Which port to use at hosts that have several.
    pub rail: u32,
}

/// Which of a device's links are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Towards {
    Switches,
    AllDevices,
}

/// One kind of topology: its cables and its own way of routing over them.
pub(crate) trait Wiring {
    fn hosts(&self) -> u32;

    fn switches(&self) -> u32;

    fn cables(&self) -> u32;

    fn link_ends(&self, link: LinkId) -> (Device, Device);

    /// The links that leave `device`.
    fn links_out(&self, device: Device, towards: Towards) -> Links;

    /// The links that enter `device`.
    fn links_in(&self, device: Device) -> Links {
        self.links_out(device, Towards::AllDevices).into_iter().map(LinkId::reverse).collect()
    }

    fn link_rate(&self, _link: LinkId) -> Option<Rate> {
        None
    }

    /// The ports that [`Trip::rail`] chooses from.
    fn rails(&self, _host: HostId) -> u32 {
        1
    }

    fn survey(&self, names: &Names) -> Survey;

    /// The links out of `at` that lie on a minimal route, the static choice first.
    fn candidates(&self, at: Device, trip: Trip) -> Links;

    /// The static choice at `at`.
    fn next(&self, at: Device, trip: Trip) -> Result<LinkId, RouteFaultKind> {
        self.candidates(at, trip).first().copied().ok_or(RouteFaultKind::Unreachable)
    }

    fn virtual_lanes(&self) -> u8 {
        1
    }

    /// The lane of the last link of `path`.
    fn virtual_lane(&self, _path: &[LinkId]) -> u8 {
        0
    }
}
