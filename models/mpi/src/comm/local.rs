//! Lets a rank allocate buffers, and copy and reduce within them.

use std::{future::poll_fn, ops::Deref, rc::Rc};

use collsim_kernel::{
    cpu, failure, memory,
    shared_memory::{self, LocalWork, Reuse},
};
use collsim_payloads::{BadAccess, BufferId, Content, Kind, Operand, Payload, Span, View};
use collsim_sim_core::Bytes;
use collsim_spec::{ErrorClass, MemoryCause, Rank};

use super::{Comm, Runtime, heap::Heaps};

/// A buffer that lasts until it is dropped. It dereferences to the span of all of it.
pub struct Buffer {
    span: Span,
    runtime: Rc<Runtime>,
    owner: Rank,
    cause: Option<MemoryCause>,
}

impl Deref for Buffer {
    type Target = Span;

    fn deref(&self) -> &Span {
        &self.span
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut kernel = self.runtime.kernel.borrow_mut();
        self.runtime.free(&mut kernel, self.owner, self.span.buffer);
        if let Some(cause) = self.cause {
            memory::release(&mut kernel, self.owner, cause, self.span.len());
            if cause == MemoryCause::Scratch && Heaps::follows(self.span.len()) {
                self.runtime
                    .has_fresh_scratch
                    .set(self.runtime.heaps.borrow_mut().remove(self.owner, self.span.buffer));
            }
        }
    }
}

/// The memory that a program sends a message from or receives one into. It counts until it is dropped.
pub struct MessageBuffer {
    runtime: Rc<Runtime>,
    owner: Rank,
    len: Bytes,
    is_room: bool,
}

impl Drop for MessageBuffer {
    fn drop(&mut self) {
        let kernel = &mut *self.runtime.kernel.borrow_mut();
        memory::release(kernel, self.owner, MemoryCause::Buffers, self.len);
        if self.is_room {
            shared_memory::change_reuse(kernel, self.owner, |reuse| {
                (reuse.open, reuse.receives) = (reuse.open.saturating_sub(self.len), reuse.receives - 1);
            });
        }
    }
}

impl Comm {
    /// Counts `len` bytes among the buffers of this rank.
    pub fn message_buffer(&self, len: Bytes) -> MessageBuffer {
        memory::hold(&mut self.kernel(), self.world_rank(), MemoryCause::Buffers, len);
        MessageBuffer { runtime: self.runtime.clone(), owner: self.world_rank(), len, is_room: false }
    }

    /// The same for the room of a receive, which its message need not fill.
    pub fn receive_buffer(&self, len: Bytes) -> MessageBuffer {
        shared_memory::change_reuse(&mut self.kernel(), self.world_rank(), |reuse| {
            (reuse.open, reuse.receives) = (Bytes(reuse.open.0.saturating_add(len.0)), reuse.receives + 1);
        });
        let mut buffer = self.message_buffer(len);
        buffer.is_room = true;
        buffer
    }

    /// Says how the program uses those buffers, for a front end that knows their addresses.
    pub fn set_reuse(&self, reuse: Reuse) {
        shared_memory::change_reuse(&mut self.kernel(), self.world_rank(), |old| *old = reuse);
    }

    pub(super) fn own(&self, span: Span, cause: Option<MemoryCause>) -> Buffer {
        if let Some(cause) = cause {
            memory::hold(&mut self.kernel(), self.world_rank(), cause, span.len());
        }
        Buffer { span, runtime: self.runtime.clone(), owner: self.world_rank(), cause }
    }

    /// A temporary buffer, which counts as the algorithm's scratch memory.
    pub fn scratch(&self, len: Bytes) -> Buffer {
        self.scratch_blocks(len, 1)
    }

    /// The same for `count` blocks that the library allocates one by one, as if they lay end to end.
    pub fn scratch_blocks(&self, block: Bytes, count: u64) -> Buffer {
        let span = self.kernel().payloads.allocate(block * count, Content::UNWRITTEN, None);
        if Heaps::follows(block) {
            self.runtime.has_fresh_scratch.set(self.runtime.heaps.borrow_mut().add(
                self.world_rank(),
                span,
                block,
            ));
        }
        self.own(span, Some(MemoryCause::Scratch))
    }

    /// Charges for what `span` needs before a message goes to or comes from `peer`, if it is fresh scratch.
    #[inline(always)]
    pub(super) fn prepare_message(&self, span: Span, peer: u32) {
        if self.runtime.has_fresh_scratch.get() {
            self.prepare_scratch(span.buffer, span.offset, span.len, self.shared.group.member(peer));
        }
    }

    #[inline(never)]
    fn prepare_scratch(&self, buffer: BufferId, offset: Bytes, len: Bytes, peer: Option<Rank>) {
        let span = Span { buffer, offset, len };
        let (me, kernel) = (self.world_rank(), &mut *self.kernel());
        let for_nic = peer.is_some_and(|peer| !self.packs && kernel.nodes.is_zero_copy(me, peer, span.len()));
        let time = self.runtime.heaps.borrow_mut().prepare(&self.runtime.software, me, span, for_nic);
        cpu::spend(kernel, me, time);
    }

    /// Builds a derived datatype for each number of blocks, and gives the communicator whose sends use one.
    pub fn with_datatypes(&self, blocks: impl IntoIterator<Item = u32>) -> Self {
        let time = blocks.into_iter().map(|blocks| self.runtime.software.datatype_time(blocks)).sum();
        cpu::spend(&mut self.kernel(), self.world_rank(), time);
        let mut packing = self.clone();
        packing.packs = true;
        packing
    }

    /// Pieces of other buffers as if they lay end to end, like a derived datatype. It takes no memory.
    pub fn view(&self, parts: impl IntoIterator<Item = Span>) -> Buffer {
        let view = View::new(parts);
        let span = self.kernel().payloads.view(view);
        self.own(span, None)
    }

    /// The same for parts at even distances, however many, as `MPI_Type_vector` has them. Each of `stripes` is its first
    /// part, the bytes from the start of one part to that of the next, and the number of parts.
    pub fn strided_view(&self, stripes: impl IntoIterator<Item = (Span, i64, u64)>) -> Buffer {
        let view = View::strided(stripes);
        let span = self.kernel().payloads.view(view);
        self.own(span, None)
    }

    /// Copies `from` to the start of `to`. Copying a span onto itself is free.
    pub fn copy(&self, from: Span, to: Span) -> impl Future<Output = ()> {
        let in_place = (from.buffer, from.offset) == (to.buffer, to.offset);
        let bytes = if in_place { Bytes::ZERO } else { from.len() };
        let mut copied = Ok(());
        if bytes > Bytes::ZERO && self.fits(from, to) {
            self.audit_local_work(from, to.take(bytes));
            if self.runtime.has_fresh_scratch.get() {
                self.prepare_scratch(to.buffer, to.offset, bytes, None);
            }
            let buffers = &mut self.kernel().payloads;
            copied =
                buffers.read_with_bytes(from).and_then(|payload| buffers.write(to.take(bytes), &payload));
        }
        self.work(LocalWork::Copy(bytes), copied)
    }

    /// `into = from ∘ into`, as `MPI_Reduce_local` does: `from` holds what the lower ranks contribute.
    pub fn reduce(&self, from: Span, into: Span) -> impl Future<Output = ()> {
        self.combine(from, into, Operand::Left)
    }

    /// `into = into ∘ from`: `from` holds what the higher ranks contribute.
    pub fn reduce_after(&self, from: Span, into: Span) -> impl Future<Output = ()> {
        self.combine(from, into, Operand::Right)
    }

    /// Tells the check of the data that the partial reduction in `span` is needed no more. Each such result
    /// differs from its neighbours, so P of them on every rank would cost P^2 memory. A small job keeps them, to
    /// name the ranks that are missing from one.
    pub(crate) fn spend(&self, span: Span) {
        if self.size() > Content::EXACT_CONTRIBUTORS {
            // A bad span has already failed the send that passed it on.
            self.kernel().payloads.write(span, &Payload::Uniform(Content::plain(Kind::Spent))).ok();
        }
    }

    /// Either of those, with `from` on that `side`.
    pub(crate) fn combine(&self, from: Span, into: Span, side: Operand) -> impl Future<Output = ()> {
        self.audit_local_work(from, into.take(from.len()));
        let reduced =
            if self.fits(from, into) { self.kernel().payloads.reduce(from, into, side) } else { Ok(()) };
        self.combine_bytes(from.take(into.len()), into.take(from.len()), side);
        self.work(LocalWork::Reduce(from.len()), reduced)
    }

    fn fits(&self, from: Span, to: Span) -> bool {
        if from.len() > to.len() {
            let text = format!("{} B do not fit into {} B of the same rank", from.len().0, to.len().0);
            failure::abort(&mut self.kernel(), self.world_rank(), ErrorClass::TRUNCATE, text);
        }
        from.len() <= to.len()
    }

    fn work(&self, work: LocalWork, access: Result<(), BadAccess>) -> impl Future<Output = ()> {
        if let Err(access) = access {
            failure::abort(
                &mut self.kernel(),
                self.world_rank(),
                ErrorClass::BUFFER,
                format!("in a local copy or reduction, {access}"),
            );
        }
        poll_fn(move |_| shared_memory::poll_local_work(&mut self.kernel(), self.world_rank(), work))
    }
}
