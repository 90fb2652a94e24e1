//! The max-min fair rates of the flows under way. Rates are bytes per picosecond.

use std::{cmp::Reverse, collections::BinaryHeap};

use smallvec::SmallVec;

use crate::network::pool::Table;

mod refill;

/// Rates that differ by less than this share are the same rate, apart from rounding.
const ROUNDING: f64 = 1e-10;

/// One direction of a cable.
#[derive(Default)]
struct Link {
    capacity: f64,
    used: f64,
    /// No flow on the link is faster than this.
    fastest: f64,
    /// The claims that cross it and hold at least one share.
    claims: SmallVec<[u32; 4]>,
    /// How many of them have it as their bottleneck.
    limited: u32,
    /// The last solve that opened the link.
    opened: u64,
    /// During that solve, the shares whose rate is not settled yet. They do not count as `used`.
    rising: u32,
    /// The claims that it limits and that a solve has seen: that solve, and the first of their list.
    held: (u64, Option<u32>),
}

#[derive(Clone, Copy)]
struct Hop {
    link: u32,
    /// Where the link lists the claim.
    place: u32,
}

/// Flows with one route and one limit: they all get the same rate.
#[derive(Default)]
struct Claim {
    route: SmallVec<[Hop; 6]>,
    limit: f64,
    /// The rate of a flow that is alone: the least of the limit and the capacities.
    ceiling: f64,
    /// The flows that the rates account for.
    shares: u32,
    /// The rate of each.
    rate: f64,
    /// The full link on which no flow is faster. `None` at the ceiling.
    bottleneck: Option<u32>,
    /// The last solve that looked at the claim, and the last that settled its rate.
    seen: u64,
    settled: u64,
    /// The next claim in its bottleneck's `held` list.
    next_held: Option<u32>,
}

/// An allocation that is always max-min fair for the shares that it knows of.
#[derive(Default)]
pub(super) struct Sharing {
    links: Table<Link>,
    claims: Table<Claim>,
    /// Counts the solves.
    round: u64,
    /// The rate up to which this solve has settled every claim.
    level: f64,
    marks: BinaryHeap<Reverse<refill::Mark>>,
    /// Claims that have passed their old rate, with the lowest of their ceilings. Most are settled long
    /// before that, and never need a mark.
    risen: Vec<u32>,
    lowest_ceiling: f64,
    unsettled: usize,
    /// Links and claims that changed since the last solve.
    disturbed: Vec<u32>,
    released: Vec<u32>,
    visits: u64,
}

impl Sharing {
    pub(super) fn add_link(&mut self, capacity: f64) -> u32 {
        self.links.add(Link { capacity, ..Link::default() })
    }

    /// Gives `claim`, which must hold no share, a route and the limit of each of its flows.
    pub(super) fn define(&mut self, claim: u32, route: impl Iterator<Item = u32>, limit: f64) {
        let claim = self.claims.reach(claim);
        claim.route.clear();
        claim.route.extend(route.map(|link| Hop { link, place: 0 }));
        claim.limit = limit;
    }

    #[inline]
    pub(super) fn route(&self, claim: u32) -> impl Iterator<Item = u32> {
        self.claims[claim].route.iter().map(|hop| hop.link)
    }

    pub(super) fn capacity(&self, link: u32) -> f64 {
        self.links[link].capacity
    }

    pub(super) fn shares(&self, claim: u32) -> u32 {
        self.claims[claim].shares
    }

    /// The rate of each of `flows` that divide the shares of `claim` among them.
    #[inline]
    pub(super) fn rate_among(&self, claim: u32, flows: u32) -> f64 {
        let claim = &self.claims[claim];
        if flows == claim.shares {
            claim.rate
        } else {
            claim.ceiling.min(claim.rate * f64::from(claim.shares) / f64::from(flows))
        }
    }

    /// The best rate that one more flow of `claim` can expect: on each link what is spare, or what the
    /// fastest flow has.
    pub(super) fn prospect(&self, claim: u32) -> f64 {
        let on_link = |link: &Link| link.fastest.max(link.capacity - link.used);
        self.route(claim).map(|link| on_link(&self.links[link])).fold(self.claims[claim].limit, f64::min)
    }

    /// Adds a share without a solve if the links have room for it at its ceiling.
    #[inline]
    pub(super) fn try_add(&mut self, id: u32) -> bool {
        let claim = &mut self.claims[id];
        let (mut ceiling, mut room) = (claim.limit, f64::INFINITY);
        for hop in &claim.route {
            let link = &self.links[hop.link];
            let spare = link.capacity - link.used;
            ceiling = if link.capacity < ceiling { link.capacity } else { ceiling };
            room = if spare < room { spare } else { room };
        }
        if room < ceiling * (1.0 - ROUNDING) || claim.bottleneck.is_some() {
            return false;
        }
        for hop in &mut claim.route {
            let link = &mut self.links[hop.link];
            link.used += ceiling;
            link.fastest = if link.fastest < ceiling { ceiling } else { link.fastest };
            if claim.shares == 0 {
                hop.place = link.claims.len() as u32;
                link.claims.push(id);
            }
        }
        (claim.ceiling, claim.rate) = (ceiling, ceiling);
        claim.shares += 1;
        true
    }

    /// Removes a share without a solve if no flow is waiting for the room.
    #[inline]
    pub(super) fn try_remove(&mut self, id: u32) -> bool {
        let unwanted = self.route(id).all(|link| self.links[link].limited == 0);
        if unwanted {
            self.shrink(id, self.claims[id].shares - 1);
        }
        unwanted
    }

    /// Gives `claim` another number of shares. A solve must follow.
    pub(super) fn resize(&mut self, id: u32, shares: u32) {
        let claim = &mut self.claims[id];
        if shares < claim.shares {
            let route = claim.route.iter().map(|hop| hop.link);
            self.disturbed.extend(route.filter(|&link| self.links[link].limited > 0));
            self.shrink(id, shares);
        } else if shares > claim.shares {
            if claim.shares == 0 {
                for hop in &mut claim.route {
                    let claims = &mut self.links[hop.link].claims;
                    hop.place = claims.len() as u32;
                    claims.push(id);
                }
            }
            claim.shares = shares;
            self.released.push(id);
        }
    }

    /// Gives `link` another capacity. A solve must follow.
    pub(super) fn set_capacity(&mut self, link: u32, capacity: f64) {
        self.links[link].capacity = capacity;
        self.released.extend(&self.links[link].claims);
    }

    #[inline]
    fn shrink(&mut self, id: u32, shares: u32) {
        let claim = &mut self.claims[id];
        let freed = claim.rate * f64::from(claim.shares - shares);
        claim.shares = shares;
        if shares == 0
            && let Some(bottleneck) = claim.bottleneck.take()
        {
            self.links[bottleneck].limited -= 1;
        }
        for step in 0..claim.route.len() {
            let hop = self.claims[id].route[step];
            self.links[hop.link].used -= freed;
            if shares == 0 {
                self.unlist(hop);
            }
        }
    }

    #[inline]
    fn unlist(&mut self, hop: Hop) {
        let link = &mut self.links[hop.link];
        link.claims.swap_remove(hop.place as usize);
        if let Some(&moved) = link.claims.get(hop.place as usize) {
            for other in self.claims[moved].route.iter_mut().filter(|other| other.link == hop.link) {
                other.place = hop.place;
            }
        } else if link.claims.is_empty() {
            (link.used, link.fastest) = (0.0, 0.0);
        }
    }
}
