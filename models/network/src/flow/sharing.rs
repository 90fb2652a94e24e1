//! The max-min fair rates of the flows under way. Rates are bytes per picosecond.
//!
//! A full link has a *level*, the most that it gives any flow, and each flow has the least level on its route. The rates
//! are max-min fair once no link is overfull, and each one with a level is full.

use smallvec::SmallVec;

use super::floats::{greater, lesser};
use crate::pool::{PREFETCH_DISTANCE, Table};

mod levels;

/// Rates that differ by less than this share are the same rate, apart from rounding.
const ROUNDING: f64 = 1e-10;

/// A number for each link of a route.
type Hops = SmallVec<[u32; 6]>;

/// One direction of a cable.
struct Link {
    capacity: f64,
    /// Its inverse.
    pace: f64,
    used: f64,
    /// Infinite if it limits no flow.
    level: f64,
    /// With less in use than this, its level is too low.
    least_used: f64,
    /// The rate of its fastest flow when it was last levelled, or a higher one that a flow has got since.
    fastest: f64,
    /// The claims that cross it. One that has lost its last share may stay for a while, since a
    /// ring will need it again.
    claims: SmallVec<[u32; 4]>,
    /// Whether it is among the disturbed links.
    is_disturbed: bool,
}

/// Flows with one route and one limit: they all get the same rate. It fills one cache line.
#[derive(Default)]
#[repr(align(64))]
struct Claim {
    route: Hops,
    /// The rate of a flow that is alone: the least of the limit and the capacities.
    ceiling: f64,
    /// The flows that the rates account for.
    shares: u32,
    /// The rate of each.
    rate: f64,
    /// Whether it is among the moved claims.
    has_moved: bool,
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
    listings: Table<Listing>,
    /// The links that may need another level.
    disturbed: Vec<u32>,
    /// The claims whose flows have another rate than their owner knows.
    moved: Vec<u32>,
    /// Room for a solve.
    sweep: Vec<u32>,
    demands: Vec<levels::Demand>,
    idle: Vec<u32>,
}

impl Sharing {
    pub(super) fn reserve(&mut self, claims: usize, links: usize) {
        self.claims.reserve(claims);
        self.listings.reserve(claims);
        self.links.reserve(links);
    }

    pub(super) fn add_link(&mut self, capacity: f64) -> u32 {
        let (used, fastest, claims, is_disturbed) = Default::default();
        let (level, least_used) = (f64::INFINITY, f64::NEG_INFINITY);
        self.links.add(Link {
            capacity,
            pace: 1.0 / capacity,
            used,
            level,
            least_used,
            fastest,
            claims,
            is_disturbed,
        })
    }

    /// Gives a claim that has no route one, and the limit of each of its flows.
    pub(super) fn define(&mut self, id: u32, route: &[u32], limit: f64) {
        self.claims.reach(id).route.extend_from_slice(route);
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

    /// The rate of each of `flows` that divide the shares of `claim` among them.
    #[inline]
    pub(super) fn rate_among(&self, claim: u32, flows: u32) -> f64 {
        let Claim { shares, rate, ceiling, .. } = self.claims[claim];
        if flows == shares { rate } else { lesser(rate * f64::from(shares) / f64::from(flows), ceiling) }
    }

    /// The best rate that one more flow of `claim` can expect: on each link what is spare, or what the
    /// fastest flow has.
    pub(super) fn prospect(&self, claim: u32) -> f64 {
        let on_link = |link: &Link| greater(link.fastest, link.capacity - link.used);
        self.route(claim).map(|link| on_link(&self.links[link])).fold(self.listings[claim].limit, lesser)
    }

    #[inline]
    pub(super) fn is_used(&self, link: u32) -> bool {
        self.links[link].used > 0.0
    }

    /// The share of `link` that its flows use.
    #[inline]
    pub(super) fn utilisation(&self, link: u32) -> f64 {
        lesser(self.links[link].used * self.links[link].pace, 1.0)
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

    /// Adds a share without a solve if the links have room for it.
    #[inline]
    pub(super) fn try_add(&mut self, id: u32) -> bool {
        self.wake(id);
        let Claim { ref route, rate, ref mut shares, .. } = self.claims[id];
        let fits = route.iter().all(|&link| !self.links[link].is_overfull_with(rate));
        if fits {
            route.iter().for_each(|&link| self.links[link].add(rate, rate));
            *shares += 1;
        }
        fits
    }

    /// Removes a share without a solve if no flow is waiting for the room.
    #[inline]
    pub(super) fn try_remove(&mut self, id: u32) -> bool {
        let Claim { ref route, rate, ref mut shares, .. } = self.claims[id];
        let unwanted = route.iter().all(|&link| !self.links[link].is_underused_with(-rate));
        if unwanted {
            route.iter().for_each(|&link| self.links[link].remove(rate));
            *shares -= 1;
        }
        unwanted
    }

    /// Gives `claim` so many shares, and counts it among the moved ones. A solve must follow.
    #[inline]
    pub(super) fn resize(&mut self, id: u32, shares: u32) {
        if shares != self.claims[id].shares {
            self.wake(id);
            self.grant(id, self.claims[id].rate, shares);
        } else {
            self.note_move(id);
        }
    }

    /// Gives `link` another capacity. A solve must follow.
    pub(super) fn set_capacity(&mut self, index: u32, capacity: f64) {
        let link = &mut self.links[index];
        (link.capacity, link.pace) = (capacity, 1.0 / capacity);
        (link.least_used, link.is_disturbed) = (f64::INFINITY, true);
        self.disturbed.push(index);
        for id in link.claims.clone() {
            self.find_ceiling(id);
            self.grant(id, self.claims[id].allowance(&self.links), self.claims[id].shares);
        }
    }

    /// Takes one of the claims whose flows have got another rate. `prefetch` is told of one that will come soon.
    #[inline]
    pub(super) fn next_moved(&mut self, prefetch: impl FnOnce(u32)) -> Option<u32> {
        if let Some(&[later, ..]) = self.moved.last_chunk::<PREFETCH_DISTANCE>() {
            self.claims.prefetch(later);
            prefetch(later);
        }
        self.moved.pop().inspect(|&id| self.claims[id].has_moved = false)
    }

    /// Gives a claim that has no shares the rate that they would have.
    #[inline(always)]
    fn wake(&mut self, id: u32) {
        if self.claims[id].shares == 0 {
            self.list(id);
            self.claims[id].rate = self.claims[id].allowance(&self.links);
        }
    }

    /// Gives a claim so many `shares` at `rate`, and notes the links that this disturbs.
    #[inline(always)]
    fn grant(&mut self, id: u32, rate: f64, shares: u32) {
        let claim = &mut self.claims[id];
        let more = rate * f64::from(shares) - claim.rate * f64::from(claim.shares);
        (claim.rate, claim.shares) = (rate, shares);
        let mut disturb = |index, link: &mut Link| {
            if !std::mem::replace(&mut link.is_disturbed, true) {
                self.disturbed.push(index);
            }
        };
        if more > 0.0 {
            for &index in &claim.route {
                let link = &mut self.links[index];
                link.add(more, rate);
                if link.is_overfull() {
                    disturb(index, link);
                }
            }
        } else {
            for &index in &claim.route {
                let link = &mut self.links[index];
                link.remove(-more);
                if link.is_underused() {
                    disturb(index, link);
                }
            }
        }
        self.note_move(id);
    }

    /// Has a claim with shares listed among the moved ones.
    #[inline(always)]
    fn note_move(&mut self, id: u32) {
        let claim = &mut self.claims[id];
        if claim.shares > 0 && !std::mem::replace(&mut claim.has_moved, true) {
            self.moved.push(id);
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
    /// Accounts for `more` in use, by flows at `rate`.
    #[inline(always)]
    fn add(&mut self, more: f64, rate: f64) {
        (self.used, self.fastest) = (self.used + more, greater(self.fastest, rate));
    }

    #[inline(always)]
    fn remove(&mut self, less: f64) {
        self.used -= less;
        if self.used < self.capacity * ROUNDING {
            (self.used, self.fastest) = (0.0, 0.0);
        }
    }

    #[inline(always)]
    fn is_overfull(&self) -> bool {
        self.used > self.capacity * (1.0 + ROUNDING)
    }

    #[inline(always)]
    fn is_underused(&self) -> bool {
        self.used < self.least_used
    }

    #[inline(always)]
    fn is_overfull_with(&self, more: f64) -> bool {
        self.used + more > self.capacity * (1.0 + ROUNDING)
    }

    #[inline(always)]
    fn is_underused_with(&self, more: f64) -> bool {
        self.used + more < self.least_used
    }
}

impl Claim {
    /// The rate that the levels on its route allow.
    #[inline(always)]
    fn allowance(&self, links: &Table<Link>) -> f64 {
        self.route.iter().fold(self.ceiling, |rate, &link| lesser(rate, links[link].level))
    }
}
