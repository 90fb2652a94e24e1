//! Short lists whose links share one pool, so that an empty list costs a rank eight bytes.

use collsim_sim_core::Slab;

const END: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fifo {
    head: u32,
    tail: u32,
}

impl Fifo {
    pub(crate) const EMPTY: Self = Self { head: END, tail: END };

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.head == END
    }
}

pub(crate) struct Pool<T> {
    links: Slab<(T, u32)>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { links: Slab::default() }
    }
}

impl<T: Copy> Pool<T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, list: &mut Fifo, value: T) {
        let link = self.links.insert((value, END));
        if list.is_empty() {
            list.head = link;
        } else {
            self.links[list.tail].1 = link;
        }
        list.tail = link;
    }

    pub(crate) fn iter(&self, list: Fifo) -> impl Iterator<Item = T> {
        std::iter::successors(self.links.get(list.head), |&&(_, next)| self.links.get(next))
            .map(|link| link.0)
    }

    #[inline(always)]
    pub(crate) fn front(&self, list: Fifo) -> Option<T> {
        self.links.get(list.head).map(|link| link.0)
    }

    /// Removes the first value of a list that is not empty.
    #[inline(always)]
    pub(crate) fn pop(&mut self, list: &mut Fifo) -> T {
        let (value, next) = self.links.remove(list.head);
        list.head = next;
        value
    }

    /// Gives back its memory if no list has a link.
    pub(crate) fn shrink_if_unused(&mut self) {
        if self.links.is_empty() {
            *self = Self::default();
        }
    }

    /// Removes the value at `position`, which exists.
    pub(crate) fn remove(&mut self, list: &mut Fifo, position: usize) -> T {
        if position == 0 {
            return self.pop(list);
        }
        let previous = (1..position).fold(list.head, |link, _| self.links[link].1);
        let (value, next) = self.links.remove(self.links[previous].1);
        self.links[previous].1 = next;
        if next == END {
            list.tail = previous;
        }
        value
    }
}
