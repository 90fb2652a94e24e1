//! Serves an algorithm's calls on spans of the caller's buffers and of its own.

use crate::{
    arguments::{Argument, Arguments, Refusal, Reply, Result},
    handles::{Piece, Spans},
    session::{Session, Spec},
    value::{Class, Datum},
};
use collsim_mpi::{Comm, ErrorClass, Span};

use super::{
    define::{call, done},
    native::whole_elements,
};

const LONGEST_PHASE: usize = 60;

pub(super) fn calls() -> Vec<Spec> {
    vec![
        call!("block", "", blocks(false)).method_of(Class::Span),
        call!("blocks", "", blocks(true)).method_of(Class::Span),
        call!("slice", "", slice()).method_of(Class::Span),
        call!("scratch", "", scratch()),
        call!("join", "", join()),
        call!("copy", "", copy()),
        call!("reduce_local", "", reduce(Comm::reduce)),
        call!("reduce_after", "", reduce(Comm::reduce_after)),
        call!("phase", "", phase()),
    ]
}

impl Spans {
    /// Joins `count` blocks of `piece` that lie `stride` apart. A script would need a call for each of them.
    fn strided(&mut self, piece: Piece, first: i64, count: i64, stride: i64) -> Result<Piece> {
        let whole = &self.buffers[piece.buffer];
        if whole.is_joined {
            return Err(Refusal::Script(
                "the span is itself joined; take the blocks of its parts".to_owned(),
            ));
        }
        let (span, layout) = (whole.span.slice(piece.offset, piece.len), whole.layout.clone());
        let has = |block: i64| {
            (0..layout.blocks().into()).contains(&block) && layout.size_of(0..block as u32 + 1) <= span.len()
        };
        let last = first.saturating_add(stride.saturating_mul(count.saturating_sub(1)));
        if count < 0 || stride == 0 || count > 0 && !(has(first) && has(last)) {
            let text = format!("the span has no {count} blocks from block {first} that lie {stride} apart");
            return Err(Refusal::Mpi(ErrorClass::BUFFER, text));
        }
        let parts = (0..count).map(|index| span.block(&layout, (first + index * stride) as u32));
        let Some(first) = parts.clone().next().filter(|_| layout.is_even() && count > 1) else {
            return self.join(parts.collect());
        };
        let (stride, count) = (stride.saturating_mul(first.len().0.cast_signed()), count.cast_unsigned());
        let joined =
            self.own(first.len() * count, |call| call.comm.strided_view([(first, stride, count)]))?;
        self.buffers[joined.buffer].is_joined = true;
        Ok(joined)
    }

    /// Parts that lie end to end already need no packing.
    fn join(&mut self, mut parts: Vec<Span>) -> Result<Piece> {
        parts.retain(|part| !part.is_empty());
        let len = parts.iter().map(|part| part.len()).sum();
        let adjoin =
            |[one, next]: &[Span; 2]| one.buffer == next.buffer && one.offset + one.len() == next.offset;
        match parts.first() {
            Some(&first) if parts.array_windows().all(adjoin) => self.alias(Span { len, ..first }),
            _ => {
                let joined = self.own(len, |call| call.comm.view(parts))?;
                self.buffers[joined.buffer].is_joined = true;
                Ok(joined)
            }
        }
    }
}

impl Session {
    pub(super) fn spans(&mut self) -> &mut Spans {
        self.spans.as_mut().expect("only algorithms have these calls")
    }

    /// What a message carries: a span of an algorithm, or that many bytes of which nothing is known.
    pub(super) fn payload(&self, data: Argument) -> Result<Span> {
        match (&self.spans, &data.value) {
            (Some(spans), Datum::Object(..)) => spans.span(data),
            _ => data.bytes().map(Span::untracked),
        }
    }

    async fn blocks(&mut self, mut arguments: Arguments, takes_count: bool) -> Reply {
        let spans = self.spans();
        let piece = spans.piece(arguments.next("the span"))?;
        let first = arguments.next("the block").integer()?;
        let count = if takes_count { arguments.next("the count").integer()? } else { 1 };
        let stride =
            if takes_count { arguments.next("the stride").optional(Argument::integer)? } else { None };
        arguments.end()?;
        if let Some(stride) = stride.filter(|&stride| stride != 1) {
            return Ok(vec![spans.strided(piece, first, count, stride)?.into()]);
        }
        let (layout, end) = (&spans.buffers[piece.buffer].layout, first.saturating_add(count));
        let what = || {
            if takes_count { format!("{count} blocks from block {first}") } else { format!("block {first}") }
        };
        if first < 0 || count < 0 || end > layout.blocks().into() {
            let text = format!("the span has no {}: its blocks are 0 to {}", what(), layout.blocks() - 1);
            return Err(Refusal::Mpi(ErrorClass::BUFFER, text));
        }
        piece.slice(layout.offset(first as u32), layout.size_of(first as u32..end as u32), what)
    }

    async fn slice(&mut self, mut arguments: Arguments) -> Reply {
        let piece = self.spans().piece(arguments.next("the span"))?;
        let (offset, len) = (arguments.next("the offset").bytes()?, arguments.next("the size").bytes()?);
        arguments.end()?;
        piece.slice(offset, len, || "the slice".to_owned())
    }

    async fn phase(&mut self, mut arguments: Arguments) -> Reply {
        let name = arguments.next("the name").text()?;
        arguments.end()?;
        if name.trim().is_empty() || name.chars().count() > LONGEST_PHASE || name.contains(char::is_control) {
            return Err(Refusal::Script(format!(
                "the name must be one line of 1 to {LONGEST_PHASE} characters"
            )));
        }
        self.world.phase(&name);
        done()
    }

    async fn scratch(&mut self, mut arguments: Arguments) -> Reply {
        let len = arguments.next("the size").bytes()?;
        arguments.end()?;
        Ok(vec![self.spans().own(len, |call| call.comm.scratch(len))?.into()])
    }

    async fn join(&mut self, mut arguments: Arguments) -> Reply {
        let (spans, mut parts) = (self.spans(), Vec::new());
        for (_, part) in arguments.next("the spans").list("each part")? {
            let piece = spans.piece(part)?;
            let whole = &spans.buffers[piece.buffer];
            if whole.is_joined {
                return Err(Refusal::Script("a part is itself joined; list its parts instead".to_owned()));
            }
            parts.push(whole.span.slice(piece.offset, piece.len));
        }
        arguments.end()?;
        Ok(vec![spans.join(parts)?.into()])
    }

    fn source_and_destination(&mut self, mut arguments: Arguments) -> Result<(Span, Span)> {
        let from = self.spans().span(arguments.next("the source"))?;
        let to = self.spans().span(arguments.next("the destination"))?;
        arguments.end().map(|()| (from, to))
    }

    async fn copy(&mut self, arguments: Arguments) -> Reply {
        let (from, to) = self.source_and_destination(arguments)?;
        self.world.copy(from, to).await;
        done()
    }

    async fn reduce(&mut self, arguments: Arguments, reduce: impl AsyncFn(&Comm, Span, Span)) -> Reply {
        let (from, into) = self.source_and_destination(arguments)?;
        whole_elements(&self.spans().call, from.len())?;
        reduce(&self.world, from, into).await;
        done()
    }
}
