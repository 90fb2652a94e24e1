//! Describes parts of one size at even distances in a buffer, and tells whether they touch others.

use std::ops::Range;

use smallvec::SmallVec;

use super::Span;

/// Parts of a buffer of its own, not of a view. They are not empty and do not overlap.
#[derive(Clone, Copy, Debug)]
pub struct Stripes {
    pub(super) first: Span,
    /// From the start of one part to that of the next.
    pub(super) stride: u64,
    pub(super) count: u64,
}

/// All that a span stands for.
pub type Extent = SmallVec<[Stripes; 1]>;

impl From<Span> for Stripes {
    fn from(span: Span) -> Self {
        Self { first: span, stride: span.len.0, count: 1 }
    }
}

impl Stripes {
    fn part(self, index: u64) -> Range<u64> {
        let start = self.first.offset.0 + index * self.stride;
        start..start.saturating_add(self.first.len.0)
    }

    /// From its first byte to its last.
    pub(super) fn hull(self) -> Range<u64> {
        self.first.offset.0..self.part(self.count - 1).end
    }

    /// The parts that touch `bytes` of the buffer.
    fn touching(self, bytes: Range<u64>) -> Range<u64> {
        let first = bytes.start.checked_sub(self.part(0).end).map_or(0, |gap| gap / self.stride + 1);
        first..bytes.end.saturating_sub(self.first.offset.0).div_ceil(self.stride).min(self.count)
    }

    pub(super) fn touches(self, bytes: Range<u64>) -> bool {
        !self.touching(bytes).is_empty()
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        let (few, many) = if self.count <= other.count { (self, other) } else { (other, self) };
        // With one stride, each part within the hull of the others lies among them as the one before it does.
        let most = if few.stride == many.stride { 3 } else { usize::MAX };
        few.first.buffer == many.first.buffer
            && few.touching(many.hull()).take(most).any(|index| many.touches(few.part(index)))
    }
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::{Bytes, random::Stream};

    use super::*;

    #[test]
    fn stripes_overlap_if_any_two_of_their_bytes_do() {
        let draws = Stream::new(1, "stripes");
        for turn in 0..20_000 {
            let [one, other] = [0, 4].map(|side| {
                let [offset, len, gap, count] =
                    [0, 1, 2, 3].map(|which| draws.below([30, 3, 5, 8][which as usize], turn, side + which));
                let first = Span { offset: Bytes(offset), ..Span::untracked(Bytes(1 + len)) };
                Stripes { first, stride: 1 + len + gap, count: 1 + count }
            });
            let bytes = |stripes: Stripes| (0..stripes.count).flat_map(move |index| stripes.part(index));
            assert_eq!(
                one.overlaps(other),
                bytes(one).any(|byte| bytes(other).any(|same| same == byte)),
                "{one:?} {other:?}"
            );
        }
    }
}
