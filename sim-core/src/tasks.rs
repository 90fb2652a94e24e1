//! Holds the futures of the simulated processes, and polls each when the simulation asks.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use crate::cache::{self, Lines};

/// A simulated process, or a part of one that runs beside the rest.
pub type Task = Pin<Box<dyn Future<Output = ()>>>;

/// An executor without wakers: the simulation knows which task an event concerns, and polls it by index.
///
/// Combinators that rely on a waker therefore do not work in a task.
#[derive(Default)]
pub struct Tasks {
    slots: Vec<Option<Task>>,
}

impl Tasks {
    /// One with room for `capacity` tasks.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { slots: Vec::with_capacity(capacity) }
    }

    /// Puts `task` at `index`.
    #[inline]
    pub fn place(&mut self, index: u32, task: Task) {
        let index = index as usize;
        if let Some(slot) = self.slots.get_mut(index) {
            *slot = Some(task);
        } else {
            self.slots.resize_with(index, || None);
            self.slots.push(Some(task));
        }
    }

    /// Starts to load where the task at `index` is.
    #[inline(always)]
    pub fn prefetch_place(&self, index: u32) {
        cache::prefetch_in(&self.slots, index as usize);
    }

    /// Starts to load that task.
    #[inline(always)]
    pub fn prefetch(&self, index: u32) {
        if let Some(Some(task)) = self.slots.get(index as usize) {
            Lines::of(&**task).prefetch();
        }
    }

    /// Runs the task at `index` until it waits or ends. It is ready once: then it is dropped, and
    /// polling its index does nothing.
    #[inline]
    pub fn poll(&mut self, index: u32) -> Poll<()> {
        let slot = &mut self.slots[index as usize];
        let Some(task) = slot else { return Poll::Pending };
        let state = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        if state.is_ready() {
            *slot = None;
        }
        state
    }
}
