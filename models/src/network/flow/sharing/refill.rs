//! Progressive filling that visits only what a change touches.
//!
//! All rates rise from zero together, and each is settled when a link of its route is full. Links that are
//! not *open* are taken to behave as they did in the last solve, so a claim whose bottleneck is closed
//! settles at its old rate. A claim that leaves its old rate opens its links. This is exact, because a
//! change at one level cannot reach the rates below it.

use std::cmp::Reverse;

use super::{Claim, ROUNDING, Sharing};

/// What may happen when the rates reach a level. At one level the order is this one.
#[derive(Clone, Copy)]
enum Happening {
    /// An open link is full.
    Full,
    /// The claims that a link limited are at their old rate.
    OldRate,
    /// A claim is at its ceiling.
    Ceiling,
}

/// A level, a happening and its link or claim, packed so that one comparison orders them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mark(u128);

impl Mark {
    /// The bits of floats that are not negative are ordered as their values are.
    fn new(level: f64, happening: Happening, subject: u32) -> Self {
        Self(u128::from(level.abs().to_bits()) << 64 | (happening as u128) << 32 | u128::from(subject))
    }

    fn open(self) -> (f64, Happening, u32) {
        let happening =
            [Happening::Full, Happening::OldRate, Happening::Ceiling][(self.0 >> 32) as u8 as usize];
        (f64::from_bits((self.0 >> 64) as u64), happening, self.0 as u32)
    }
}

impl Sharing {
    /// Makes the rates fair again, and appends the claims whose rate moved. Returns the work that it took,
    /// in visits to claims.
    pub(in super::super) fn solve(&mut self, moved: &mut Vec<u32>) -> u64 {
        self.round += 1;
        (self.level, self.lowest_ceiling, self.visits) = (0.0, f64::INFINITY, 0);
        self.marks.clear();
        self.risen.clear();
        self.open_changes();
        while self.unsettled > 0 {
            match self.next_mark().open() {
                (level, Happening::Full, link) => self.fill(link, level, moved),
                (_, Happening::OldRate, link) => self.reach_old_rate(link, moved),
                (_, Happening::Ceiling, id) if self.claims[id].settled == self.round => {}
                (level, Happening::Ceiling, id) => self.settle(id, level, None, moved),
            }
        }
        self.visits
    }

    fn next_mark(&mut self) -> Mark {
        if self.marks.peek().is_none_or(|Reverse(mark)| mark.open().0 >= self.lowest_ceiling) {
            self.lowest_ceiling = f64::INFINITY;
            let rising = self.risen.drain(..).filter(|&id| self.claims[id].settled != self.round);
            self.marks
                .extend(rising.map(|id| Reverse(Mark::new(self.claims[id].ceiling, Happening::Ceiling, id))));
        }
        self.marks.pop().expect("an unsettled claim has a mark").0
    }

    /// Claims that grew or whose links changed forget their old rate.
    fn open_changes(&mut self) {
        let mut released = std::mem::take(&mut self.released);
        released.retain(|&id| {
            let claim = &mut self.claims[id];
            let capacities = claim.route.iter().map(|hop| self.links[hop.link].capacity);
            claim.ceiling = capacities.fold(claim.limit, f64::min);
            claim.shares > 0 && std::mem::replace(&mut claim.seen, self.round) != self.round
        });
        self.unsettled += released.len();
        released.drain(..).for_each(|id| self.let_rise(id));
        self.released = released;
        while let Some(link) = self.disturbed.pop() {
            self.open(link);
        }
    }

    fn watch_ceiling(&mut self, id: u32) {
        self.risen.push(id);
        self.lowest_ceiling = self.lowest_ceiling.min(self.claims[id].ceiling);
    }

    fn let_rise(&mut self, id: u32) {
        self.watch_ceiling(id);
        for step in 0..self.claims[id].route.len() {
            self.open(self.claims[id].route[step].link);
        }
    }

    /// Takes a claim into this solve. It keeps its old rate unless one of its links says otherwise.
    fn hold(&mut self, id: u32) {
        let claim = &mut self.claims[id];
        claim.seen = self.round;
        self.unsettled += 1;
        let Some(link) = claim.bottleneck else { return self.watch_ceiling(id) };
        let (round, first) = std::mem::replace(&mut self.links[link].held, (self.round, Some(id)));
        claim.next_held = first.filter(|_| round == self.round);
        if claim.next_held.is_none() {
            // A little late, so that a bottleneck that is full at the same level comes first.
            self.marks.push(Reverse(Mark::new(claim.rate * (1.0 + ROUNDING), Happening::OldRate, link)));
        }
    }

    fn open(&mut self, index: u32) {
        if std::mem::replace(&mut self.links[index].opened, self.round) == self.round {
            return;
        }
        let (mut taken, mut fastest, mut rising) = (0.0, 0.0_f64, 0);
        for place in 0..self.links[index].claims.len() {
            let id = self.links[index].claims[place];
            if self.claims[id].seen != self.round && self.claims[id].rate > self.level * (1.0 + ROUNDING) {
                self.hold(id);
            }
            let claim = &self.claims[id];
            if claim.seen == self.round && claim.settled != self.round {
                rising += claim.shares;
            } else {
                taken += claim.rate * f64::from(claim.shares);
                fastest = fastest.max(claim.rate);
            }
        }
        let link = &mut self.links[index];
        (link.used, link.fastest, link.rising) = (taken, fastest, rising);
        self.visits += link.claims.len() as u64;
        if rising > 0 {
            self.marks.push(Reverse(Mark::new(self.full_at(index), Happening::Full, index)));
        }
    }

    /// The level at which an open link is full if none of its rising claims settles before.
    fn full_at(&self, link: u32) -> f64 {
        let link = &self.links[link];
        ((link.capacity - link.used) / f64::from(link.rising)).max(self.level)
    }

    fn fill(&mut self, link: u32, marked: f64, moved: &mut Vec<u32>) {
        if self.links[link].rising == 0 {
            return;
        }
        let level = self.full_at(link);
        if level > marked * (1.0 + ROUNDING / 4.0) {
            return self.marks.push(Reverse(Mark::new(level, Happening::Full, link)));
        }
        for place in 0..self.links[link].claims.len() {
            let id = self.links[link].claims[place];
            let claim = &self.claims[id];
            if claim.seen == self.round && claim.settled != self.round {
                let at_ceiling = level >= claim.ceiling * (1.0 - ROUNDING);
                let (rate, bottleneck) = if at_ceiling { (claim.ceiling, None) } else { (level, Some(link)) };
                self.settle(id, rate, bottleneck, moved);
            }
        }
    }

    fn reach_old_rate(&mut self, link: u32, moved: &mut Vec<u32>) {
        let mut next = self.links[link].held.1.take();
        while let Some(id) = next {
            let Claim { rate, settled, next_held, .. } = self.claims[id];
            next = next_held;
            if settled == self.round {
                continue;
            }
            if self.links[link].opened == self.round {
                self.level = self.level.max(rate);
                self.let_rise(id);
            } else {
                self.settle(id, rate, Some(link), moved);
            }
        }
    }

    fn settle(&mut self, id: u32, rate: f64, bottleneck: Option<u32>, moved: &mut Vec<u32>) {
        self.level = self.level.max(rate);
        self.unsettled -= 1;
        let claim = &mut self.claims[id];
        claim.settled = self.round;
        let (old_rate, shares) = (claim.rate, claim.shares);
        let moves = (rate - old_rate).abs() > old_rate * ROUNDING;
        if moves {
            claim.rate = rate;
            moved.push(id);
        }
        let rate = claim.rate;
        if let Some(link) = std::mem::replace(&mut claim.bottleneck, bottleneck) {
            self.links[link].limited -= 1;
        }
        if let Some(link) = bottleneck {
            self.links[link].limited += 1;
        }
        for hop in &claim.route {
            let link = &mut self.links[hop.link];
            if link.opened == self.round {
                link.used += rate * f64::from(shares);
                link.fastest = link.fastest.max(rate);
                link.rising -= shares;
            } else if moves && link.limited > 0 {
                self.disturbed.push(hop.link);
            } else {
                link.used += (rate - old_rate) * f64::from(shares);
            }
        }
        while let Some(link) = self.disturbed.pop() {
            self.open(link);
        }
    }
}
