//! MPI's derived datatypes: which bytes of a buffer an element takes.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::span::Span;

/// The stretches of memory that one element takes, in the order in which they travel, and the distance to the next
/// element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datatype {
    stretches: Vec<Range<Bytes>>,
    extent: Bytes,
}

impl Datatype {
    /// A predefined type of `size` bytes, such as `MPI_DOUBLE`.
    pub fn plain(size: Bytes) -> Self {
        Self { stretches: std::iter::once(Bytes::ZERO..size).collect(), extent: size }
    }

    /// `MPI_Type_create_struct`: for each field its offset, and so many elements of its type.
    pub fn structure<'a>(fields: impl IntoIterator<Item = (Bytes, u64, &'a Self)>) -> Self {
        let mut whole = Self { stretches: Vec::new(), extent: Bytes::ZERO };
        for (offset, count, field) in fields.into_iter().filter(|field| field.1 > 0) {
            whole.extent = whole.extent.max(offset + field.extent * count);
            match field.stretches[..] {
                [Range { start: Bytes::ZERO, end }] if end == field.extent => {
                    whole.append(offset..offset + end * count)
                }
                _ => (0..count).for_each(|index| whole.append_element(offset + field.extent * index, field)),
            }
        }
        whole
    }

    /// `MPI_Type_indexed`: for each block its displacement and its length, both in elements. The counts and
    /// displacements of a v-collective are such blocks.
    pub fn indexed(&self, blocks: impl IntoIterator<Item = (u64, u64)>) -> Self {
        Self::structure(
            blocks.into_iter().map(|(displacement, length)| (self.extent * displacement, length, self)),
        )
    }

    /// `MPI_Type_vector`: `count` blocks of `length` elements, which start `stride` elements apart.
    pub fn vector(&self, count: u64, length: u64, stride: u64) -> Self {
        self.indexed((0..count).map(|block| (block.saturating_mul(stride), length)))
    }

    /// `MPI_Type_contiguous`.
    pub fn contiguous(&self, count: u64) -> Self {
        self.indexed([(0, count)])
    }

    /// `MPI_Type_create_resized`, with a lower bound of 0.
    pub fn resized(self, extent: Bytes) -> Self {
        Self { extent, ..self }
    }

    /// The bytes of one element that travel.
    pub fn size(&self) -> Bytes {
        self.stretches.iter().map(|stretch| stretch.end - stretch.start).sum()
    }

    /// The parts of `buffer` that one element at its start takes. `None` if it does not fit.
    pub fn parts_of(&self, buffer: Span) -> Option<impl Iterator<Item = Span>> {
        let parts = self
            .stretches
            .iter()
            .map(move |stretch| buffer.slice(stretch.start, stretch.end - stretch.start));
        self.stretches.iter().all(|stretch| stretch.end <= buffer.len()).then_some(parts)
    }

    fn append_element(&mut self, offset: Bytes, element: &Self) {
        element
            .stretches
            .iter()
            .for_each(|stretch| self.append(offset + stretch.start..offset + stretch.end));
    }

    fn append(&mut self, stretch: Range<Bytes>) {
        match self.stretches.last_mut() {
            Some(last) if last.end == stretch.start => last.end = stretch.end,
            _ => self.stretches.push(stretch),
        }
    }
}
