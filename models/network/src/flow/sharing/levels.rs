//! Finds the levels of the links that a change has disturbed.
//!
//! Each such link divides its capacity among its flows, none of which takes more than its other links allow. Where that
//! moves a rate, it may disturb those links in turn. This is the method of Charny, Clark and Jain, "Congestion control
//! with explicit rate indication" (ICC 1995). It ends with the max-min fair rates, since each sweep over the disturbed
//! links fixes at least the lowest level that was wrong.

use super::{Claim, Link, ROUNDING, Sharing, greater, lesser};
use crate::pool::PREFETCH_DISTANCE;

/// So many claims without a share may stay on a link: to pass over them is cheaper than to take them off.
const SHORT_LIST: usize = 4;
/// So many disturbed links are not worth sorting.
const FEW_LINKS: usize = 4;
/// After so many sweeps no level rises any more, which ends a solve that rounding would keep going.
const MOST_SWEEPS: u32 = 1000;

/// A claim as one of its links sees it.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    claim: u32,
    shares: u32,
    rate: f64,
    /// What its ceiling and its other links allow, or more if that cannot matter.
    most: f64,
}

impl Sharing {
    /// Makes the rates fair again, and returns the work that it took, in visits to claims. A level that it sets stays
    /// until it could rise by the share `slack`.
    pub(in super::super) fn solve(&mut self, slack: f64) -> u64 {
        let (mut visits, mut sweeps) = (0, 0);
        while !self.disturbed.is_empty() {
            std::mem::swap(&mut self.disturbed, &mut self.sweep);
            if self.sweep.len() > FEW_LINKS {
                // A low level does not depend on higher ones, so it saves sweeps to find it first.
                let guess = |link: &Link| link.fastest * link.capacity / link.used;
                self.sweep.sort_by_cached_key(|&link| guess(&self.links[link]).to_bits());
            }
            for place in 0..self.sweep.len() {
                let index = self.sweep[place];
                let link = &self.links[index];
                if link.is_overfull() || link.is_underused() && sweeps < MOST_SWEEPS {
                    visits += self.level(index, slack);
                }
                self.links[index].is_disturbed = false;
            }
            self.sweep.clear();
            sweeps += 1;
        }
        visits
    }

    /// Gives a link the level at which it is full, if it would be overfull without one. Returns the number of its claims.
    #[inline(always)]
    fn level(&mut self, index: u32, slack: f64) -> u64 {
        let link = &mut self.links[index];
        let (capacity, may_rise) = (link.capacity, !link.is_overfull());
        let before = std::mem::replace(&mut link.level, f64::INFINITY);
        let wanted = self.gather_demands(index, before, may_rise);
        let (level, least_used, used, fastest) = if wanted > capacity * (1.0 + ROUNDING) {
            let (level, limited, others) = water_level(&self.demands, capacity);
            let level = if may_rise { level } else { lesser(level, before) };
            let least_used = capacity - greater(capacity * ROUNDING, slack * level * limited);
            (level, least_used, others + level * limited, level)
        } else {
            let fastest = self.demands.iter().map(|demand| demand.most).fold(0.0, greater);
            (f64::INFINITY, f64::NEG_INFINITY, wanted, fastest)
        };
        let demands = std::mem::take(&mut self.demands);
        for &Demand { claim, shares, rate, most } in &demands {
            if lesser(most, level) != rate {
                self.grant(claim, lesser(most, level), shares);
            }
        }
        self.demands = demands;
        let link = &mut self.links[index];
        (link.level, link.least_used, link.used, link.fastest) = (level, least_used, used, fastest);
        self.demands.len() as u64
    }

    /// Lists what the claims on a link would take without its level, which was `before`, and returns the sum. A claim below
    /// that level has all that it can get. How much more one at the level wants matters only if the level `may_rise`.
    #[inline(always)]
    fn gather_demands(&mut self, index: u32, before: f64, may_rise: bool) -> f64 {
        let mut wanted = 0.0;
        self.demands.clear();
        let listed = self.links[index].claims.as_slice();
        for (place, &id) in listed.iter().enumerate() {
            listed.get(place + PREFETCH_DISTANCE).into_iter().for_each(|&later| self.claims.prefetch(later));
            let claim @ &Claim { shares, rate, .. } = &self.claims[id];
            if shares > 0 {
                let most = match rate < before {
                    true => rate,
                    false if may_rise => claim.allowance(&self.links),
                    false => f64::INFINITY,
                };
                wanted += most * f64::from(shares);
                self.demands.push(Demand { claim: id, shares, rate, most });
            } else if place >= SHORT_LIST {
                self.idle.push(id);
            }
        }
        while let Some(id) = self.idle.pop() {
            self.unlist(id);
        }
        wanted
    }
}

/// The level at which `demands` that want more take just `capacity`, the number of the shares that it limits, and what the
/// others take.
#[inline(always)]
fn water_level(demands: &[Demand], capacity: f64) -> (f64, f64, f64) {
    let mut level = 0.0;
    loop {
        let (mut spare, mut limited, mut least) = (capacity, 0.0, f64::INFINITY);
        for &Demand { shares, most, .. } in demands {
            if most < level {
                spare -= most * f64::from(shares);
            } else {
                (limited, least) = (limited + f64::from(shares), lesser(least, most));
            }
        }
        level = greater(spare / limited, level);
        if level <= least {
            return (level, limited, capacity - spare);
        }
    }
}
