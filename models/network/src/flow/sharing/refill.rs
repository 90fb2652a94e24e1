//! Progressive filling that visits only what a change touches.
//!
//! All rates rise from zero together, and each is settled when a link of its route is full. Links that are
//! not *open* are taken to behave as they did in the last solve, so a claim whose bottleneck is closed
//! settles at its old rate. A claim that leaves its old rate opens its links. This is exact, because a
//! change at one level cannot reach the rates below it.
//!
//! A link that is mostly idle seldom decides a rate, so it stays closed. If it turns out to be overfull, its claims are
//! solved again without that guess.
//!
//! A change that turns out to touch much of the machine is cheaper to solve from nothing, with every link open.

use std::cmp::Reverse;

use super::{Grant, ROUNDING, Sharing, greater, lesser};

/// So many claims without a share may stay on a link: to pass over them is cheaper than to take them off.
const SHORT_LIST: usize = 4;

/// A link that limits no claim, and of which less than this share is used, is guessed to stay below its capacity.
const MOSTLY_IDLE: f64 = 0.6;

/// What may happen when the rates reach a level. At one level the order is this one.
#[derive(Clone, Copy)]
enum Happening {
    /// A link that has lost a flow is about to reach the rate at which it was full.
    Freed,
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
        let happenings = [Happening::Freed, Happening::Full, Happening::OldRate, Happening::Ceiling];
        let happening = happenings[(self.0 >> 32) as u8 as usize];
        (f64::from_bits((self.0 >> 64) as u64), happening, self.0 as u32)
    }
}

impl Sharing {
    /// Makes the rates fair again. It appends the claims whose rate
    /// moved, some of them twice. Returns the work that it took, in visits to claims.
    pub(in super::super) fn solve(&mut self, moved: &mut Vec<u32>) -> u64 {
        (self.visits, self.idle_share) = (0, MOSTLY_IDLE);
        self.refill(moved);
        while let Some(link) = self.guesses.pop() {
            let link = &self.links[link];
            if link.used > link.capacity * (1.0 + ROUNDING) {
                self.released.extend_from_slice(&link.claims);
            }
        }
        if !self.released.is_empty() {
            self.idle_share = 0.0;
            self.refill(moved);
        }
        self.visits
    }

    fn refill(&mut self, moved: &mut Vec<u32>) {
        // Beyond this many, to open everything is less work.
        let most_claims = self.claims.len() / 8 + self.links.len() / 2;
        self.begin_round();
        if !(self.open_changes(most_claims) && self.fill_up(most_claims, moved)) {
            self.begin_round();
            self.open_everything();
            self.fill_up(usize::MAX, moved);
        }
    }

    fn begin_round(&mut self) {
        for Reverse(mark) in self.marks.drain() {
            if let (_, Happening::OldRate, link) = mark.open() {
                self.links[link].held.replace(None);
            }
        }
        if self.round >= u32::MAX - 2 {
            self.links.iter_mut().for_each(|link| (link.opened, link.guessed) = (0, 0));
            self.grants.iter_mut().for_each(|grant| grant.stamp = 0);
            self.round = 0;
        }
        self.round += 2;
        (self.level, self.lowest_ceiling) = (0.0, f64::INFINITY);
        (self.seen, self.unsettled) = (0, 0);
        self.risen.clear();
    }

    /// Raises the level until all claims are settled. False if it has seen over `most_claims` before.
    fn fill_up(&mut self, most_claims: usize, moved: &mut Vec<u32>) -> bool {
        while self.unsettled > 0 && self.seen <= most_claims {
            match self.next_mark().open() {
                (level, Happening::Freed, link) => self.reach_freed(link, level),
                (level, Happening::Full, link) => self.fill(link, level, moved),
                (_, Happening::OldRate, link) => self.reach_old_rate(link, moved),
                (_, Happening::Ceiling, id) if self.grants[id].stamp != self.round => {}
                (level, Happening::Ceiling, id) => self.settle(id, level, None, moved),
            }
        }
        self.unsettled == 0
    }

    fn next_mark(&mut self) -> Mark {
        if self.marks.peek().is_none_or(|Reverse(mark)| mark.open().0 >= self.lowest_ceiling) {
            self.lowest_ceiling = f64::INFINITY;
            let rising = self.risen.drain(..).filter(|&id| self.grants[id].stamp == self.round);
            self.marks
                .extend(rising.map(|id| Reverse(Mark::new(self.claims[id].ceiling, Happening::Ceiling, id))));
        }
        self.marks.pop().expect("an unsettled claim has a mark").0
    }

    /// Claims that grew or whose links changed forget their old rate. False if it has seen over `most_claims`.
    fn open_changes(&mut self, most_claims: usize) -> bool {
        self.released.retain(|&id| {
            let grant = &mut self.grants[id];
            grant.shares > 0 && std::mem::replace(&mut grant.stamp, self.round) != self.round
        });
        (self.seen, self.unsettled) = (self.released.len(), self.released.len());
        while let Some(id) = self.released.pop() {
            self.let_rise(id);
            if self.seen > most_claims {
                return false;
            }
        }
        while let Some(link) = self.disturbed.pop() {
            self.mark_freed(link);
        }
        true
    }

    /// Room on a link is of no use below the rate at which it was full, so the slower claims need no look.
    fn mark_freed(&mut self, index: u32) {
        const EARLY: f64 = 1.0 - 1e-6;
        let (link, marked) = (&mut self.links[index], self.round - 1);
        if link.limited > 0 && link.opened < marked {
            link.opened = marked;
            self.unsettled += 1;
            self.marks.push(Reverse(Mark::new(link.fastest * EARLY, Happening::Freed, index)));
        }
    }

    fn reach_freed(&mut self, link: u32, level: f64) {
        self.level = greater(self.level, level);
        self.unsettled -= 1;
        self.open(link);
    }

    /// All claims forget their old rate. This goes through memory in its order.
    fn open_everything(&mut self) {
        self.released.clear();
        self.disturbed.clear();
        for link in self.links.iter_mut() {
            (link.opened, link.used, link.fastest, link.rising) = (self.round, 0.0, 0.0, 0);
        }
        for (grant, id) in self.grants.iter_mut().zip(0..).filter(|(grant, _)| grant.shares > 0) {
            let claim = &self.claims[id];
            grant.stamp = self.round;
            claim.route.iter().for_each(|&link| self.links[link].rising += grant.shares);
            self.risen.push(id);
            self.lowest_ceiling = lesser(self.lowest_ceiling, claim.ceiling);
            self.visits += claim.route.len() as u64;
        }
        self.unsettled = self.risen.len();
        self.links.indices().for_each(|link| self.mark_full(link));
    }

    fn watch_ceiling(&mut self, id: u32) {
        self.risen.push(id);
        self.lowest_ceiling = lesser(self.lowest_ceiling, self.claims[id].ceiling);
    }

    fn let_rise(&mut self, id: u32) {
        self.watch_ceiling(id);
        for step in 0..self.claims[id].route.len() {
            let index = self.claims[id].route[step];
            let link = &mut self.links[index];
            if link.limited > 0 || link.used >= link.capacity * self.idle_share {
                self.open(index);
            } else if std::mem::replace(&mut link.guessed, self.round) != self.round {
                self.guesses.push(index);
            }
        }
    }

    /// Takes a claim into this round. It keeps its old rate unless one of its links says otherwise.
    fn hold(&mut self, id: u32) {
        let claim = &mut self.claims[id];
        self.grants[id].stamp = self.round;
        self.seen += 1;
        self.unsettled += 1;
        let Some(link) = claim.bottleneck.get() else { return self.watch_ceiling(id) };
        let first = self.links[link].held.replace(Some(id));
        claim.next_held.replace(first);
        if first.is_none() {
            // A little late, so that a bottleneck that is full at the same level comes first.
            let level = self.grants[id].rate * (1.0 + ROUNDING);
            self.marks.push(Reverse(Mark::new(level, Happening::OldRate, link)));
        }
    }

    #[inline]
    fn open(&mut self, index: u32) {
        if std::mem::replace(&mut self.links[index].opened, self.round) != self.round {
            self.count_claims(index);
            self.mark_full(index);
        }
    }

    /// Finds what is settled on a link that has just been opened, and takes its other claims into the round.
    fn count_claims(&mut self, index: u32) {
        let (round, level) = (self.round, self.level * (1.0 + ROUNDING));
        let link = &mut self.links[index];
        let (mut used, mut fastest, mut rising) = (0.0, 0.0, 0_u32);
        for (place, &id) in link.claims.iter().enumerate().rev() {
            let Grant { rate, shares, stamp } = self.grants[id];
            if shares == 0 {
                if place >= SHORT_LIST {
                    self.met.push(id);
                }
            } else if stamp > round || stamp < round && rate <= level {
                (used, fastest) = (used + rate * f64::from(shares), greater(fastest, rate));
            } else {
                rising = rising.wrapping_add(shares);
                if stamp < round {
                    self.met.push(id);
                }
            }
        }
        (link.used, link.fastest, link.rising) = (used, fastest, rising);
        self.visits += link.claims.len() as u64;
        while let Some(id) = self.met.pop() {
            if self.grants[id].shares == 0 { self.unlist(id) } else { self.hold(id) }
        }
    }

    #[inline]
    fn mark_full(&mut self, index: u32) {
        let link = &self.links[index];
        // A flow that is alone on a link reaches its ceiling no later.
        if link.rising > u32::from(link.used == 0.0) {
            self.marks.push(Reverse(Mark::new(self.full_at(index), Happening::Full, index)));
        }
    }

    /// The level at which an open link is full if none of its rising claims settles before.
    fn full_at(&self, link: u32) -> f64 {
        let link = &self.links[link];
        greater((link.capacity - link.used) / f64::from(link.rising), self.level)
    }

    fn fill(&mut self, link: u32, marked: f64, moved: &mut Vec<u32>) {
        if self.links[link].rising == 0 {
            return;
        }
        let level = self.full_at(link);
        if level > marked * (1.0 + ROUNDING / 4.0) {
            return self.marks.push(Reverse(Mark::new(level, Happening::Full, link)));
        }
        // A loop that only reads has the processor wait for many claims at once.
        let mut rising = std::mem::take(&mut self.filled);
        let claims = self.links[link].claims.iter().filter(|&&id| self.grants[id].stamp == self.round);
        rising.extend(claims.map(|&id| (id, self.claims[id].ceiling)));
        for (id, ceiling) in rising.drain(..) {
            let (rate, bottleneck) =
                if level >= ceiling * (1.0 - ROUNDING) { (ceiling, None) } else { (level, Some(link)) };
            self.settle(id, rate, bottleneck, moved);
        }
        self.filled = rising;
    }

    fn reach_old_rate(&mut self, link: u32, moved: &mut Vec<u32>) {
        let mut next = self.links[link].held.replace(None);
        while let Some(id) = next {
            let Grant { rate, stamp, .. } = self.grants[id];
            next = self.claims[id].next_held.get();
            if stamp != self.round {
                continue;
            }
            if self.links[link].opened == self.round {
                self.level = greater(self.level, rate);
                self.let_rise(id);
            } else {
                self.settle(id, rate, Some(link), moved);
            }
        }
    }

    #[inline(always)]
    fn settle(&mut self, id: u32, rate: f64, bottleneck: Option<u32>, moved: &mut Vec<u32>) {
        self.level = greater(self.level, rate);
        self.unsettled -= 1;
        let (claim, grant) = (&mut self.claims[id], &mut self.grants[id]);
        grant.stamp += 1;
        let (old_rate, shares) = (grant.rate, grant.shares);
        let moves = (rate - old_rate).abs() > old_rate * ROUNDING;
        if moves {
            grant.rate = rate;
            moved.push(id);
        }
        let rate = grant.rate;
        if let Some(link) = claim.bottleneck.replace(bottleneck) {
            self.links[link].limited -= 1;
        }
        if let Some(link) = bottleneck {
            self.links[link].limited += 1;
        }
        for &index in &claim.route {
            let link = &mut self.links[index];
            if link.opened == self.round {
                link.take(rate, shares);
                link.rising -= shares;
            } else if moves && link.limited > 0 {
                self.disturbed.push(index);
            } else {
                link.used += (rate - old_rate) * f64::from(shares);
                link.fastest = greater(link.fastest, rate);
            }
        }
        while let Some(link) = self.disturbed.pop() {
            self.open(link);
        }
    }
}
