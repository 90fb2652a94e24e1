//! Chooses which data is still followed once a buffer has fallen into too many runs.
//!
//! The seed gives every byte of a vector, and every block of an alltoall, a level, and each level is half as common as
//! the one below. The level belongs to the data and not to its place, so all ranks agree on it. A crowded buffer forgets
//! what lies below some level, and notes that level in the gap. Data of that level or above can then never be in the gap,
//! so a gap where such data belongs is a wrong result.

use collsim_sim_core::{
    Lookup,
    random::{Stream, mix},
};

use super::{Content, Exchange, Kind, runs::Run};

/// Addresses lie below 2^50, so no cell needs to be larger.
const TOP_LEVEL: u32 = 60;
/// The runs that are kept for being spoilt or long, whatever their level.
const NOTABLE: usize = 8;
/// Every rank has other blocks of an alltoall, so this many a buffer make a large sample of the job's.
const MOST_PAIRS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Sample(u64);

/// Fewer runs in place of many.
pub(super) struct Thinned {
    pub runs: Vec<Run>,
    /// Those that were forgotten, as (size, content), if that was asked for.
    forgotten: Vec<(u64, Content)>,
}

impl Sample {
    pub(super) fn new(seed: u64) -> Self {
        Self(Stream::new(seed, "sample of the data").bits(0, 0))
    }

    /// The highest level in `start..end` of a run. `None` if it holds no data that a result could need.
    #[inline]
    pub(super) fn level(self, start: u64, end: u64, content: Content, cut: Option<&Exchange>) -> Option<u32> {
        match content.kind() {
            Kind::Pair => Some(self.level_of_pair(content.mark)),
            Kind::Moved | Kind::Sum | Kind::Product => {
                let address = content.shift.wrapping_add(start);
                let addresses = (address, address.saturating_add(end - start));
                // So many bytes hold a whole cell of the level below this one.
                let least = (end - start).ilog2().saturating_sub(1);
                (least..=TOP_LEVEL).take_while(|&level| self.reaches(addresses, level)).last()
            }
            Kind::Outgoing | Kind::Incoming => match cut?.even_size(content) {
                Some(size) => {
                    let marks = cut?.marks(content, (start / size) as u32..end.div_ceil(size) as u32);
                    marks.map(|mark| self.draw(mark)).min().map(level_of_draw)
                }
                None => {
                    cut?.blocks(content, start, end).map(|(_, _, pair)| self.level_of_pair(pair.mark)).max()
                }
            },
            _ => None,
        }
    }

    /// For the block of an alltoall with this mark. The sender and the receiver each step it by one half of the factor. Those are
    /// the steps of Roberts's R2 sequence (2018), which spreads the low draws evenly, for much less work than a hash.
    #[inline(always)]
    fn draw(self, mark: u64) -> u64 {
        self.0.wrapping_add(mark.wrapping_mul(0xc13f_a9a9_91e1_0da5))
    }

    #[inline]
    fn level_of_pair(self, mark: u64) -> u32 {
        level_of_draw(self.draw(mark))
    }

    /// Gives the sample of the blocks in `start..end` of a run of an alltoall whose blocks have `size`, with gaps for
    /// the others. That is much less work than to list all and thin them.
    pub(super) fn blocks(
        self,
        (cut, size): (&Exchange, u64),
        (mut start, end, content): (u64, u64, Content),
        mut give: impl FnMut(u64, Content),
    ) {
        let level = cut.sends.blocks().div_ceil(MOST_PAIRS as u32).next_power_of_two().ilog2();
        let peers = (start / size) as u32..end.div_ceil(size) as u32;
        let mut marks = cut.marks(content, peers.clone());
        while marks.any(|mark| self.draw(mark) <= u64::MAX >> level) {
            let place = (u64::from(peers.end) - 1 - marks.len() as u64) * size;
            for (from, to, block) in cut.blocks(content, place.max(start), end.min(place + size)) {
                if from > start {
                    give(from, Content::unchecked(level));
                }
                give(to, block);
                start = to;
            }
        }
        if start < end {
            give(end, Content::unchecked(level));
        }
    }

    /// Whether one of the addresses has `level` or more. Each aligned cell of 2^`level` bytes has one such, which is that
    /// of one of its halves.
    fn reaches(self, (start, end): (u64, u64), level: u32) -> bool {
        (start >> level..=(end - 1) >> level).any(|mut cell| {
            for level in (0..=level).rev() {
                let (first, last) = (cell << level, cell << level | ((1 << level) - 1));
                if last < start || end <= first {
                    return false;
                }
                if start <= first && last < end {
                    return true;
                }
                cell = 2 * cell + (mix(self.0 ^ cell ^ u64::from(level) << 56) & 1);
            }
            unreachable!("a single byte lies inside or outside")
        })
    }

    /// The first byte in `start..end` at which `expected` has `level` or more.
    pub(super) fn first_followed(
        self,
        (mut start, mut end): (u64, u64),
        level: u32,
        expected: Content,
        cut: Option<&Exchange>,
    ) -> Option<u64> {
        let reaches = |start, end| self.level(start, end, expected, cut).is_some_and(|top| top >= level);
        if !reaches(start, end) {
            return None;
        }
        while end - start > 1 {
            let middle = start.midpoint(end);
            (start, end) = if reaches(start, middle) { (start, middle) } else { (middle, end) };
        }
        Some(start)
    }

    /// Keeps a quarter of `most` runs or fewer, and a few notable ones.
    pub(super) fn thin(
        self,
        runs: &[Run],
        most: usize,
        cut: Option<&Exchange>,
        lists_losses: bool,
    ) -> Thinned {
        let start_of = |index: usize| index.checked_sub(1).map_or(0, |before| runs[before].end);
        let (mut levels, mut census) = (Vec::with_capacity(runs.len()), [0; TOP_LEVEL as usize + 1]);
        let mut notable = [((false, 0), usize::MAX); NOTABLE];
        let mut room = most / 4;
        for (index, run) in runs.iter().enumerate() {
            let level = self.level(start_of(index), run.end, run.content, cut);
            level.into_iter().for_each(|level| census[level as usize] += 1);
            levels.push(level);
            let note = (run.content.is_spoilt(), run.end - start_of(index));
            if note > notable[0].0 && run.content.kind() != Kind::Unchecked {
                notable[0] = (note, index);
                notable.sort_unstable();
            }
            if matches!(run.content.kind(), Kind::Pair | Kind::Incoming) {
                room = room.min(MOST_PAIRS);
            }
        }
        let fits = |level: &u32| census[*level as usize..].iter().sum::<usize>() <= room;
        let least = (0..=TOP_LEVEL).find(fits).unwrap_or(TOP_LEVEL + 1);
        for kept in notable.iter().filter(|kept| kept.1 < runs.len()) {
            levels[kept.1] = Some(least);
        }
        let mut thinned = Thinned { runs: Vec::new(), forgotten: Vec::new() };
        for (index, (&run, level)) in runs.iter().zip(levels).enumerate() {
            if level.is_some_and(|level| level >= least) {
                thinned.runs.push(run);
            } else if run.content.kind() == Kind::Unchecked {
                thinned.add_gap(run.end, run.content.count());
            } else {
                thinned.forgotten.extend(lists_losses.then(|| (run.end - start_of(index), run.content)));
                thinned.add_gap(run.end, least);
            }
        }
        thinned
    }
}

/// The number of zeros that it begins with.
#[inline]
fn level_of_draw(draw: u64) -> u32 {
    draw.leading_zeros().min(TOP_LEVEL)
}

impl Thinned {
    #[inline]
    fn add_gap(&mut self, end: u64, level: u32) {
        match self.runs.last_mut().filter(|last| last.content.kind() == Kind::Unchecked) {
            Some(last) => *last = Run { end, content: Content::unchecked(level.max(last.content.count())) },
            None => self.runs.push(Run { end, content: Content::unchecked(level) }),
        }
    }

    /// How many of the forgotten bytes must yet be overwritten if the buffer is a result. That ends with one content
    /// throughout, so at most one of theirs is right.
    pub(super) fn bytes_owed(&self) -> u64 {
        let (mut alike, mut total, mut most) = (Lookup::<_, u64>::default(), 0, 0);
        for &(len, content) in &self.forgotten {
            match content.kind() {
                // In an alltoall in place, a rank's block for itself is right without having moved.
                Kind::Incoming | Kind::Outgoing => continue,
                Kind::Moved | Kind::Sum | Kind::Product => {
                    let bytes = alike.entry((content.mark, content.shift)).or_default();
                    *bytes += len;
                    most = most.max(*bytes);
                }
                _ => {}
            }
            total += len;
        }
        total - most
    }
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::Bytes;

    use super::*;
    use crate::Stamp;

    #[test]
    fn the_level_of_a_run_is_the_highest_of_its_bytes_wherever_it_lies() {
        let (sample, draws) = (Sample::new(3), Stream::new(1, "runs"));
        let level = |address, len, place| {
            let content = Content::moved(Stamp(0), Bytes(address)).carried(0, place);
            sample.level(place, place + len, content, None)
        };
        for draw in 0..300 {
            let [address, len, place] = [0, 1, 2].map(|which| 1 + draws.below(300, draw, which));
            let highest = (address..address + len).map(|byte| level(byte, 1, 0)).max().unwrap();
            assert_eq!(level(address, len, place), highest);
        }
        assert_eq!((0..4096).filter(|&byte| level(byte, 1, 0) >= Some(5)).count(), 4096 >> 5);
    }
}
