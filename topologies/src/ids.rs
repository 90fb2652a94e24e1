//! Defines the numbers of hosts, switches and links.

use std::collections::BTreeSet;

/// A machine that can run ranks, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostId(pub u32);

/// A switch chip, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SwitchId(pub u32);

/// One direction of a cable, numbered densely from 0. Cable `n` has the links `2n` and `2n + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u32);

impl LinkId {
    /// The other direction of the same cable.
    pub const fn reverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub(crate) const fn forward(cable: u32) -> Self {
        Self(2 * cable)
    }

    pub(crate) const fn cable(self) -> u32 {
        self.0 / 2
    }

    /// The ends of this link, given those of its cable's forward direction.
    pub(crate) fn orient<T>(self, first: T, second: T) -> (T, T) {
        if self.0.is_multiple_of(2) { (first, second) } else { (second, first) }
    }
}

/// What a cable plugs into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Device {
    /// A host, which never forwards.
    Host(HostId),
    /// A switch.
    Switch(SwitchId),
}

impl Device {
    pub(crate) const fn host(number: u32) -> Self {
        Self::Host(HostId(number))
    }

    pub(crate) const fn switch(number: u32) -> Self {
        Self::Switch(SwitchId(number))
    }

    pub(crate) const fn switch_number(self) -> Option<u32> {
        if let Self::Switch(switch) = self { Some(switch.0) } else { None }
    }
}

/// A set of dead links. Its size follows its members, not the topology.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkMask(BTreeSet<LinkId>);

impl LinkMask {
    /// No link is dead.
    pub const fn new() -> Self {
        Self(BTreeSet::new())
    }

    /// Marks one direction as dead.
    pub fn insert(&mut self, link: LinkId) {
        self.0.insert(link);
    }

    /// Whether `link` is dead.
    #[inline]
    pub fn contains(&self, link: LinkId) -> bool {
        self.0.contains(&link)
    }

    /// Whether every link is alive.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<LinkId> for LinkMask {
    fn from_iter<I: IntoIterator<Item = LinkId>>(links: I) -> Self {
        Self(links.into_iter().collect())
    }
}
