//! The max-min fair rates of the flows under way. Rates are bytes per picosecond.
//!
//! A solve goes to links and claims in no order of memory, so their records are small, and apart by how often
//! it needs them.

use std::{cmp::Reverse, collections::BinaryHeap};

use smallvec::SmallVec;

use super::floats::{greater, lesser};
use crate::pool::{MaybeIndex, Table};

mod refill;

/// Rates that differ by less than this share are the same rate, apart from rounding.
const ROUNDING: f64 = 1e-10;

/// A number for each link of a route.
type Hops = SmallVec<[u32; 6]>;

/// One direction of a cable.
#[derive(Default)]
struct Link {
    capacity: f64,
    used: f64,
    /// The rate of its fastest flow when it was last opened or given one. If it limits any claim, the rate of that.
    fastest: f64,
    /// The claims that cross it. One that has lost its last share may stay for a while, since a
    /// ring will need it again.
    claims: SmallVec<[u32; 4]>,
    /// How many of them have it as their bottleneck.
    limited: u32,
    /// The last round that opened the link, or one less while that is still to come.
    opened: u32,
    /// The last round that guessed it would not be full.
    guessed: u32,
    /// While it is open, the shares whose rate is not settled yet. They do not count as `used`.
    rising: u32,
    /// The first of the claims that it limits and that the present round has seen.
    held: MaybeIndex,
}

/// Flows with one route and one limit: they all get the same rate.
#[derive(Default)]
struct Claim {
    route: Hops,
    /// The rate of a flow that is alone: the least of the limit and the capacities.
    ceiling: f64,

    /// The full link on which no flow is faster. None at the ceiling.
    bottleneck: MaybeIndex,

    /// The next claim in its bottleneck's `held` list.
    next_held: MaybeIndex,
}

/// What a solve reads of every claim on a link that it opens.
#[derive(Clone, Copy, Default)]
struct Grant {
    /// The flows that the rates account for.
    shares: u32,
    /// The rate of each.
    rate: f64,
    /// The last round that looked at the claim, and one more once that has settled its rate.
    stamp: u32,
}

/// What a solve does not need of a claim.
#[derive(Default)]
struct Listing {
    limit: f64,
    /// Where each link of the route lists the claim. Empty if they do not.
    places: Hops,
}

/// An allocation that is always max-min fair for the shares that it knows of.
#[derive(Default)]
pub(super) struct Sharing {
    links: Table<Link>,
    claims: Table<Claim>,
    grants: Table<Grant>,
    listings: Table<Listing>,
    /// Counts the rounds of filling, by twos.
    round: u32,
    /// The rate up to which this round has settled every claim.
    level: f64,
    marks: BinaryHeap<Reverse<refill::Mark>>,
    /// Claims that have passed their old rate, with the lowest of their ceilings. Most are settled long
    /// before that, and never need a mark.
    risen: Vec<u32>,
    lowest_ceiling: f64,
    /// The claims that this round has taken in.
    seen: usize,
    /// Those of them that still rise, and the freed links that it has yet to reach.
    unsettled: usize,
    /// Links and claims that changed since the last solve.
    disturbed: Vec<u32>,
    released: Vec<u32>,
    /// Below this share of its capacity a link may stay closed, and those that did.
    idle_share: f64,
    guesses: Vec<u32>,
    /// Room for the claims that need a second look when a link is opened.
    met: Vec<u32>,
    /// Room for the claims that a full link settles, with their ceilings.
    filled: Vec<(u32, f64)>,
    visits: u64,
}

impl Sharing {
    pub(super) fn reserve(&mut self, claims: usize, links: usize) {
        self.claims.reserve(claims);
        self.grants.reserve(claims);
        self.listings.reserve(claims);
        self.links.reserve(links);
    }

    pub(super) fn add_link(&mut self, capacity: f64) -> u32 {
        self.links.add(Link { capacity, ..Link::default() })
    }

    /// Gives a claim that has no route one, and the limit of each of its flows.
    pub(super) fn define(&mut self, id: u32, route: &[u32], limit: f64) {
        self.claims.reach(id).route.extend_from_slice(route);
        self.grants.reach(id);
        self.listings.reach(id).limit = limit;
    }

    /// Takes the route from a claim that holds no share.
    pub(super) fn undefine(&mut self, id: u32) {
        self.unlist(id);
        self.claims[id].route.clear();
    }

    #[inline]
    pub(super) fn route(&self, claim: u32) -> impl Iterator<Item = u32> {
        self.claims[claim].route.iter().copied()
    }

    pub(super) fn capacity(&self, link: u32) -> f64 {
        self.links[link].capacity
    }

    pub(super) fn shares(&self, claim: u32) -> u32 {
        self.grants[claim].shares
    }

    /// The rate of each of `flows` that divide the shares of `claim` among them.
    #[inline]
    pub(super) fn rate_among(&self, claim: u32, flows: u32) -> f64 {
        let Grant { shares, rate, .. } = self.grants[claim];
        if flows == shares {
            rate
        } else {
            lesser(rate * f64::from(shares) / f64::from(flows), self.claims[claim].ceiling)
        }
    }

    /// The best rate that one more flow of `claim` can expect: on each link what is spare, or what the
    /// fastest flow has.
    pub(super) fn prospect(&self, claim: u32) -> f64 {
        let on_link = |link: &Link| greater(link.fastest, link.capacity - link.used);
        self.route(claim).map(|link| on_link(&self.links[link])).fold(self.listings[claim].limit, lesser)
    }

    /// The share of `link` that its flows use.
    #[inline]
    pub(super) fn utilisation(&self, link: u32) -> f64 {
        lesser(self.links[link].used / self.links[link].capacity, 1.0)
    }

    /// The rate that a newcomer would get beside the flows of `link`. It is infinite if there are none.
    #[inline]
    pub(super) fn fair_share(&self, link: u32) -> f64 {
        let Link { capacity, used, fastest, .. } = self.links[link];
        if used > 0.0 {
            greater(capacity - used, capacity * fastest / (used + fastest))
        } else {
            f64::INFINITY
        }
    }

    /// Adds a share without a solve if the links have room for it at its ceiling.
    #[inline]
    pub(super) fn try_add(&mut self, id: u32) -> bool {
        self.list(id);
        let claim = &self.claims[id];
        let (route, ceiling) = (claim.route.as_slice(), claim.ceiling);
        let is_too_full = |link: &Link| link.capacity - link.used < ceiling * (1.0 - ROUNDING);
        if claim.bottleneck.get().is_some() || route.iter().any(|&link| is_too_full(&self.links[link])) {
            return false;
        }
        for &link in route {
            self.links[link].take(ceiling, 1);
        }
        let grant = &mut self.grants[id];
        (grant.rate, grant.shares) = (ceiling, grant.shares + 1);
        true
    }

    /// Removes a share without a solve if no flow is waiting for the room.
    #[inline]
    pub(super) fn try_remove(&mut self, id: u32) -> bool {
        let unwanted = self.route(id).all(|link| self.links[link].limited == 0);
        if unwanted {
            self.shrink(id, self.grants[id].shares - 1);
        }
        unwanted
    }

    /// Gives `claim` another number of shares. A solve must follow.
    pub(super) fn resize(&mut self, id: u32, shares: u32) {
        let grant = &mut self.grants[id];
        if shares < grant.shares {
            self.disturbed.extend(self.claims[id].route.iter().filter(|&&link| self.links[link].limited > 0));
            self.shrink(id, shares);
        } else if shares > grant.shares {
            let more = grant.rate * f64::from(shares - std::mem::replace(&mut grant.shares, shares));
            self.claims[id].route.iter().for_each(|&link| self.links[link].used += more);
            self.list(id);
            self.released.push(id);
        }
    }

    /// Gives `link` another capacity. A solve must follow.
    pub(super) fn set_capacity(&mut self, link: u32, capacity: f64) {
        self.links[link].capacity = capacity;
        for id in self.links[link].claims.clone() {
            self.find_ceiling(id);
            self.released.push(id);
        }
    }

    #[inline(always)]
    fn shrink(&mut self, id: u32, shares: u32) {
        let (claim, grant) = (&mut self.claims[id], &mut self.grants[id]);
        let freed = grant.rate * f64::from(grant.shares - shares);
        grant.shares = shares;
        if shares == 0
            && let Some(bottleneck) = claim.bottleneck.replace(None)
        {
            self.links[bottleneck].limited -= 1;
        }
        for &link in &claim.route {
            let link = &mut self.links[link];
            link.used -= freed;
            if link.used < link.capacity * ROUNDING {
                (link.used, link.fastest) = (0.0, 0.0);
            }
        }
    }

    fn find_ceiling(&mut self, id: u32) {
        let capacities = self.route(id).map(|link| self.links[link].capacity);
        self.claims[id].ceiling = capacities.fold(self.listings[id].limit, lesser);
    }

    /// Enters a claim on its links, unless it is there.
    #[inline]
    fn list(&mut self, id: u32) {
        let places = &mut self.listings[id].places;
        if places.is_empty() {
            for &link in &self.claims[id].route {
                let claims = &mut self.links[link].claims;
                places.push(claims.len() as u32);
                claims.push(id);
            }
            self.find_ceiling(id);
        }
    }

    fn unlist(&mut self, id: u32) {
        let places = std::mem::take(&mut self.listings[id].places);
        for (&link, &place) in self.claims[id].route.iter().zip(&places) {
            let claims = &mut self.links[link].claims;
            claims.swap_remove(place as usize);
            if let Some(&moved) = claims.get(place as usize) {
                let hop = self.claims[moved].route.iter().position(|&crossed| crossed == link);
                self.listings[moved].places[hop.expect("a link lists only claims that cross it")] = place;
            }
        }
    }
}

impl Link {
    /// Accounts for `shares` more flows at `rate`.
    #[inline]
    fn take(&mut self, rate: f64, shares: u32) {
        self.used += rate * f64::from(shares);
        self.fastest = greater(self.fastest, rate);
    }
}
