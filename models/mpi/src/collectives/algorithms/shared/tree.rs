//! Builds the spanning trees along which broadcasts and reductions travel. A rank works out its own parent and
//! children, so no tree is ever stored.

use std::ops::Range;

use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use super::{SEGMENTED, Segments, Shares, ahead, behind, ceil_log2};

/// The form of a [`Tree`], over places counted from the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// This many chains of consecutive places hang from the root.
    Chains(u32),
    /// A binary tree whose levels interleave: 1 has 3 and 5, and 2 has 4 and 6.
    Binary,
    /// A binary tree in which every subtree holds consecutive ranks and hangs from the highest of them, if
    /// the root is the last rank.
    InOrderBinary,
    /// A place's parent lacks its lowest set bit, so subtrees are consecutive. Small subtrees come first.
    Binomial,
    /// A place's parent lacks its highest set bit. Large subtrees come first.
    InterleavedBinomial,
    /// A place's parent lacks its lowest non-zero digit in this radix. Large subtrees come first.
    Knomial(u32),
}

impl Shape {
    /// Open MPI's `MAXTREEFANOUT`.
    const MOST_CHAINS: u32 = 32;

    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::Chains(1) => "in segments along one chain of all ranks",
            Self::Chains(_) => "in segments along several chains that hang from the root",
            Self::Binary => "in segments along a binary tree",
            Self::InOrderBinary => "in segments along a binary tree that keeps rank order",
            Self::Binomial | Self::InterleavedBinomial => "in segments along a binomial tree",
            Self::Knomial(_) => "in segments along a k-nomial tree",
        }
    }

    /// The parameters of a pipeline of this shape, with its number as their default. A single chain stays one.
    pub(crate) fn default_parameters(self) -> Parameters {
        match self {
            Self::Chains(chains) if chains > 1 => Parameters { fanout: Some(chains), ..SEGMENTED },
            Self::Knomial(radix) => Parameters { radix: Some(radix), ..SEGMENTED },
            _ => SEGMENTED,
        }
    }

    pub(crate) fn tuned(self, parameters: Parameters) -> Self {
        match self {
            Self::Chains(chains) => Self::Chains(parameters.fanout.unwrap_or(chains).min(Self::MOST_CHAINS)),
            Self::Knomial(radix) => Self::Knomial(parameters.radix.unwrap_or(radix)),
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tree {
    shape: Shape,
    size: u32,
    root: u32,
}

impl Tree {
    pub(crate) fn new(shape: Shape, size: u32, root: u32) -> Self {
        let shape = match shape {
            Shape::Chains(chains) => Shape::Chains(chains.min(size - 1).max(1)),
            Shape::Knomial(radix) => Shape::Knomial(radix.min(size).max(2)),
            other => other,
        };
        Self { shape, size, root }
    }

    pub(crate) fn parent(self, rank: u32) -> Option<u32> {
        let place = self.place_of(rank);
        (place > 0).then(|| self.rank_at(self.place_above(place)))
    }

    /// The children of `rank`, in the order in which they are served.
    pub(crate) fn children(self, rank: u32) -> impl Iterator<Item = u32> {
        let (place, mut previous) = (self.place_of(rank), 0);
        std::iter::from_fn(move || {
            let step = self.next_step(place, previous).filter(|&step| step < self.size - place)?;
            previous = step;
            Some(self.rank_at(place + step))
        })
    }

    /// The most edges between the root and a leaf.
    pub(crate) fn depth(self) -> u32 {
        match self.shape {
            Shape::Chains(chains) => (self.size - 1).div_ceil(chains),
            Shape::Binary | Shape::InOrderBinary | Shape::Binomial | Shape::InterleavedBinomial => {
                self.size.ilog2()
            }
            // The deepest place is the last one of the form 11..1.
            Shape::Knomial(radix) => {
                ((u64::from(self.size) - 1) * u64::from(radix - 1) + 1).ilog(radix.into())
            }
        }
    }

    /// The bytes that follow one another if `segments` flow through the tree, and each rank serves one child
    /// at a time.
    pub(crate) fn serial_bytes(self, segments: Segments) -> Bytes {
        self.stream(segments, self.serial_transfers())
    }

    /// The same for the bytes that are reduced on the way up, where a rank waits for its deepest child first.
    pub(crate) fn serial_reduced(self, segments: Segments) -> Bytes {
        let reductions = match self.shape {
            Shape::Chains(_) => (self.depth() + self.width()).saturating_sub(1),
            Shape::Binary => (self.size + 1).ilog2() + self.depth() - 1,
            _ => self.serial_transfers(),
        };
        self.stream(segments, reductions)
    }

    /// The first segment takes so many `steps`, and the busiest rank sets the pace of the others.
    fn stream(self, segments: Segments, steps: u32) -> Bytes {
        segments.piece() * steps.into() + (segments.total() - segments.piece()) * self.width().into()
    }

    /// The most children of one rank.
    fn width(self) -> u32 {
        self.children(self.root).count() as u32
    }

    /// The most transfers of one segment that follow one another.
    fn serial_transfers(self) -> u32 {
        match self.shape {
            _ if self.size == 1 => 0,
            Shape::Chains(chains) => chains - 1 + (self.size - 1) / chains,
            Shape::Binary | Shape::InOrderBinary => {
                (self.size + 1).ilog2() + (self.size / 3 * 2).max(1).ilog2() - 1
            }
            Shape::Binomial | Shape::InterleavedBinomial => ceil_log2(self.size),
            Shape::Knomial(_) => self.width(),
        }
        .max(self.depth())
    }

    fn place_of(self, rank: u32) -> u32 {
        match self.shape {
            Shape::InOrderBinary => behind(self.root, rank, self.size),
            _ => behind(rank, self.root, self.size),
        }
    }

    fn rank_at(self, place: u32) -> u32 {
        match self.shape {
            Shape::InOrderBinary => behind(self.root, place, self.size),
            _ => ahead(self.root, place, self.size),
        }
    }

    fn place_above(self, place: u32) -> u32 {
        match self.shape {
            Shape::Chains(chains) if self.chain_of(place, chains).start == place => 0,
            Shape::Chains(_) => place - 1,
            Shape::Binary => {
                let above = 1 << ((place + 1).ilog2() - 1);
                above - 1 + (place + 1) % above
            }
            Shape::InOrderBinary => self.in_order_subtree(place).0,
            Shape::Binomial => place & (place - 1),
            Shape::InterleavedBinomial => place ^ (1 << place.ilog2()),
            Shape::Knomial(radix) => place - place % lowest_digit(place, radix).saturating_mul(radix),
        }
    }

    /// How far from `place` the child after the one at distance `previous` is; 0 asks for the first child.
    fn next_step(self, place: u32, previous: u32) -> Option<u32> {
        let first = previous == 0;
        match self.shape {
            Shape::Chains(_) if first && place == 0 => Some(1),
            Shape::Chains(chains) if place == 0 => Some(self.chain_of(previous, chains).end),
            Shape::Chains(chains) => (first && place + 1 < self.chain_of(place, chains).end).then_some(1),
            Shape::Binary => {
                let level = 1 << (place + 1).ilog2();
                (previous <= level).then_some(previous + level)
            }
            Shape::InOrderBinary => {
                let size = self.in_order_subtree(place).1;
                [1, size.div_ceil(2)].into_iter().find(|&step| previous < step && step < size)
            }
            Shape::Binomial => Some((2 * previous).max(1)).filter(|&step| place & step == 0),
            Shape::InterleavedBinomial if first => Some((place + 1).next_power_of_two()),
            Shape::InterleavedBinomial => Some(2 * previous),
            Shape::Knomial(radix) => self.next_knomial_step(place, previous, radix),
        }
    }

    fn next_knomial_step(self, place: u32, previous: u32, radix: u32) -> Option<u32> {
        let room = self.size - place;
        if previous == 0 {
            let subtree = if place == 0 { room } else { room.min(lowest_digit(place, radix)) };
            return (subtree > 1).then(|| radix.pow((subtree - 1).ilog(radix)));
        }
        let unit = lowest_digit(previous, radix);
        if previous / unit + 1 < radix && previous + unit < room {
            Some(previous + unit)
        } else {
            (unit > 1).then_some(unit / radix)
        }
    }

    fn chain_of(self, place: u32, chains: u32) -> Range<u32> {
        let shares = Shares::new(u64::from(self.size - 1), chains.into());
        let chain = shares.items(shares.holding(u64::from(place - 1)));
        chain.start as u32 + 1..chain.end as u32 + 1
    }

    /// The parent of `place` and the size of its subtree.
    fn in_order_subtree(self, place: u32) -> (u32, u32) {
        let (mut parent, mut top, mut size) = (0, 0, self.size);
        while top != place {
            parent = top;
            let far = top + size.div_ceil(2);
            (top, size) = if place >= far { (far, size / 2) } else { (top + 1, far - top - 1) };
        }
        (parent, size)
    }
}

/// The value of one unit of the lowest non-zero digit of `number`, which is not zero.
fn lowest_digit(number: u32, radix: u32) -> u32 {
    let mut unit = 1;
    while (number / unit).is_multiple_of(radix) {
        unit *= radix;
    }
    unit
}
