//! Finds the levels of the links that a change has disturbed.
//!
//! Each such link divides its capacity among its flows, none of which takes more than its other links allow. Where that
//! moves a rate, it may disturb those links in turn. This is the method of Charny, Clark and Jain, "Congestion control
//! with explicit rate indication" (ICC 1995). It ends with the max-min fair rates, since each sweep over the disturbed
//! links fixes at least the lowest level that was wrong.

use super::{Link, ROUNDING, Sharing, greater, lesser};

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
    /// What its ceiling and its other links allow.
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
                if link.is_overfull_with(0.0) || link.is_underused_with(0.0) && sweeps < MOST_SWEEPS {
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
        self.links[index].level = f64::INFINITY;
        let (capacity, wanted) = (self.links[index].capacity, self.gather_demands(index));
        let (level, least_used) = if wanted > capacity * (1.0 + ROUNDING) {
            let (level, limited) = water_level(&self.demands, capacity);
            (level, capacity - greater(capacity * ROUNDING, slack * level * limited))
        } else {
            (f64::INFINITY, f64::NEG_INFINITY)
        };
        let (mut used, mut fastest) = (0.0, 0.0);
        for place in 0..self.demands.len() {
            let Demand { claim, shares, most } = self.demands[place];
            let rate = lesser(most, level);
            (used, fastest) = (used + rate * f64::from(shares), greater(fastest, rate));
            if rate != self.claims[claim].rate {
                self.grant(claim, rate, shares);
            }
        }
        let link = &mut self.links[index];
        (link.level, link.least_used, link.used, link.fastest) = (level, least_used, used, fastest);
        self.demands.len() as u64
    }

    /// Lists what the claims on a link without a level would take, and returns the sum.
    #[inline(always)]
    fn gather_demands(&mut self, index: u32) -> f64 {
        let mut wanted = 0.0;
        self.demands.clear();
        for (place, &id) in self.links[index].claims.iter().enumerate() {
            let claim = &self.claims[id];
            if claim.shares > 0 {
                let most = claim.allowance(&self.links);
                wanted += most * f64::from(claim.shares);
                self.demands.push(Demand { claim: id, shares: claim.shares, most });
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

/// The level at which `demands` that want more take just `capacity`, and the number of the shares that it limits.
#[inline(always)]
fn water_level(demands: &[Demand], capacity: f64) -> (f64, f64) {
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
            return (level, limited);
        }
    }
}
