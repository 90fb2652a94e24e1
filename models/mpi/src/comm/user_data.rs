//! Lets a caller keep real bytes in buffers, and lay datatypes over them.

use collsim_kernel::failure;
use collsim_payloads::{CORRUPTION_FIX, Content, Datatype, Kind, Operand, Payload, Span};
use collsim_sim_core::Bytes;
use collsim_spec::{ErrorClass, Rank};

use super::{Buffer, Comm, operation::Operation};

impl Comm {
    /// A buffer that holds a copy of `bytes`. Messages, copies and reductions carry them along.
    pub fn buffer(&self, bytes: &[u8]) -> Buffer {
        let span = self.kernel().payloads.allocate(Bytes(bytes.len() as u64), Content::UNWRITTEN, None);
        self.store(span, bytes);
        self.own(span, None)
    }

    /// A buffer of `len` bytes that carries `label` wherever it is sent, so that a receiver can tell where they came from.
    pub fn labelled_buffer(&self, len: Bytes, label: u64) -> Buffer {
        let content = Content::plain(Kind::Moved).with(label, 0);
        let span = self.kernel().payloads.allocate(len, content, None);
        self.own(span, None)
    }

    /// The label that `span` has got, unless it is empty or was damaged on its way.
    pub fn label_in(&self, span: Span) -> Option<u64> {
        match self.kernel().payloads.read(span.take(Bytes(1))) {
            Ok(Payload::Uniform(held)) if held.kind() == Kind::Moved && !span.is_empty() => Some(held.mark),
            _ => None,
        }
    }

    /// Notes that a message from `source` has reached the program's buffer damaged.
    pub fn note_damage(&self, source: Rank) {
        let me = self.world_rank();
        self.kernel().observer.note_wrong_data("corrupted_data", me, || {
            (format!("rank {me} got a damaged message from rank {source}"), CORRUPTION_FIX.to_owned())
        });
    }

    /// Puts `bytes` at the start of `span`, as far as they fit. It takes no time.
    pub fn store(&self, span: Span, bytes: &[u8]) {
        self.kernel().payloads.write_bytes(span, bytes);
    }

    /// The bytes in `span`, with zeros for those never written. It takes no time.
    pub fn load(&self, span: Span) -> Vec<u8> {
        self.bytes_in(span).unwrap_or_else(|| vec![0; span.len().0 as usize])
    }

    /// The same, unless no real bytes have reached its buffer.
    pub fn bytes_in(&self, span: Span) -> Option<Vec<u8>> {
        self.kernel().payloads.read_bytes(span)
    }

    /// The bytes of `buffer` that one element of `datatype` takes, as if they lay end to end. If they do not fit the
    /// buffer, the job ends with `MPI_ERR_BUFFER`.
    pub fn typed(&self, buffer: Span, datatype: &Datatype) -> Buffer {
        let parts = datatype.parts_of(buffer);
        if parts.is_none() {
            let text = format!("a datatype reaches past the end of a buffer of {} B", buffer.len().0);
            failure::abort(&mut self.kernel(), self.world_rank(), ErrorClass::BUFFER, text);
        }
        self.view(parts.into_iter().flatten())
    }

    /// Applies the operation of the reduction that is under way to the bytes of two spans of one length.
    #[inline(always)]
    pub(super) fn combine_bytes(&self, from: Span, into: Span, side: Operand) {
        let Some(Operation(combine)) = &self.operation else { return };
        let (first, mut second) = match side {
            Operand::Left => (self.load(from), self.load(into)),
            Operand::Right => (self.load(into), self.load(from)),
        };
        combine(&first, &mut second);
        self.store(into, &second);
    }
}
