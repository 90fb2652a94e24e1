//! Presents pieces of other buffers as if they lay end to end, like a derived datatype.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::{Span, Stripes};

/// Parts of one size at even distances, forwards or backwards, which take no more room than one.
struct Series {
    first: Span,
    stride: i64,
    count: u64,
    /// Where the first lies in the view.
    start: u64,
}

#[derive(Default)]
pub struct View(Vec<Series>);

/// The part of a view that holds some byte.
#[derive(Clone, Copy)]
pub(super) struct Part {
    /// From that byte on.
    pub rest: Span,
    whole: Span,
    stride: i64,
    /// How many more like it follow.
    more: u64,
    /// Where it ends in the view.
    end: u64,
}

impl View {
    pub fn new(parts: impl IntoIterator<Item = Span>) -> Self {
        let (mut view, mut len, mut previous) = (Self::default(), 0, 0_u64);
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let stride = part.offset.0.wrapping_sub(previous).cast_signed();
            let goes_on = |last: &&mut Series| {
                (last.first.buffer, last.first.len) == (part.buffer, part.len)
                    && (last.count == 1 || last.stride == stride)
            };
            match view.0.last_mut().filter(goes_on) {
                Some(last) => (last.stride, last.count) = (stride, last.count + 1),
                None => view.0.push(Series { first: part, stride: 0, count: 1, start: len }),
            }
            (len, previous) = (len + part.len.0, part.offset.0);
        }
        view
    }

    /// Each of `stripes` is its first part, the bytes from the start of one part to that of the next, and their number.
    pub fn strided(stripes: impl IntoIterator<Item = (Span, i64, u64)>) -> Self {
        let mut view = Self::default();
        for (first, stride, count) in
            stripes.into_iter().filter(|(first, _, count)| !first.is_empty() && *count > 0)
        {
            view.0.push(Series { first, stride, count, start: view.len().0 });
        }
        view
    }

    pub(super) fn len(&self) -> Bytes {
        self.0.last().map_or(Bytes::ZERO, |last| Bytes(last.start) + last.first.len * last.count)
    }

    /// As [`Self::part_at`], without a search if `offset` is further on in the part `before`, or begins the next one like it.
    #[inline(always)]
    pub(super) fn part_after(&self, before: Option<Part>, offset: u64) -> Part {
        match before {
            Some(Part { whole, stride, more, end, .. }) if end == offset && more > 0 => {
                let whole = Span { offset: Bytes(whole.offset.0.wrapping_add_signed(stride)), ..whole };
                Part { rest: whole, whole, stride, more: more - 1, end: end + whole.len.0 }
            }
            Some(part) if offset < part.end => {
                Part { rest: part.rest.skip(part.rest.len - Bytes(part.end - offset)), ..part }
            }
            _ => self.part_at(offset),
        }
    }

    /// `offset` lies within the view.
    #[inline]
    pub(super) fn part_at(&self, offset: u64) -> Part {
        let &Series { first, stride, count, start } = match &self.0[..] {
            [first, second, ..] if offset < second.start => first,
            all => &all[all.partition_point(|series| series.start <= offset) - 1],
        };
        let (index, within) = ((offset - start) / first.len.0, (offset - start) % first.len.0);
        let end = offset - within + first.len.0;
        let offset = Bytes(first.offset.0.wrapping_add_signed(stride.wrapping_mul(index.cast_signed())));
        let whole = Span { offset, ..first };
        Part { rest: whole.skip(Bytes(within)), whole, stride, more: count - 1 - index, end }
    }
}

impl Part {
    /// Whether parts like it follow.
    pub(super) fn repeats(self) -> bool {
        self.more > 0
    }

    /// It and those after it that lie whole within `len` bytes of the view, if they are several and apart.
    pub(super) fn stripes(self, len: Bytes) -> Option<Stripes> {
        let (count, stride) = ((len.0 / self.whole.len.0).min(self.more + 1), self.stride.unsigned_abs());
        if count < 2 || self.rest != self.whole || stride < self.whole.len.0 {
            return None;
        }
        let before = if self.stride < 0 { stride.checked_mul(count - 1)? } else { 0 };
        let first = Span { offset: Bytes(self.whole.offset.0.checked_sub(before)?), ..self.whole };
        Some(Stripes { first, stride, count })
    }

    /// How many bytes of the view from here on lie within `stretch` of the part's buffer, in whole parts.
    pub(super) fn bytes_within(self, stretch: Range<u64>) -> Option<u64> {
        let before = self.whole.offset.0.checked_sub(stretch.start)?;
        let after = stretch.end.checked_sub((self.whole.offset + self.whole.len).0)?;
        let fitting = if self.stride < 0 { before } else { after }.checked_div(self.stride.unsigned_abs());
        Some(self.rest.len.0 + self.whole.len.0 * fitting.map_or(self.more, |parts| parts.min(self.more)))
    }
}
