//! An algorithm's data: spans of the caller's buffers and of its own.

use crate::{
    arguments::{Argument, Arguments, Refusal, Result},
    session::Session,
    value::{Class, Datum, Entries},
};
use collsim_mpi::{Buffer, Call, Collective, ErrorClass, Layout, Problem, Span};
use collsim_sim_core::Bytes;

use super::{Reply, Spec, call, done};

/// The most scratch buffers and joined spans of one call on one rank.
const MOST_BUFFERS: usize = 200_000;

pub(super) fn calls() -> Vec<Spec> {
    vec![
        call!("block", "", blocks(false)).method_of(Class::Span),
        call!("blocks", "", blocks(true)).method_of(Class::Span),
        call!("slice", "", slice()).method_of(Class::Span),
        call!("scratch", "", scratch()),
        call!("join", "", join()),
        call!("copy", "", local_work(Work::Copy)),
        call!("reduce_local", "", local_work(Work::Reduce)),
        call!("reduce_after", "", local_work(Work::ReduceAfter)),
        call!("native", "", native()),
    ]
}

#[derive(Clone, Copy)]
enum Work {
    Copy,
    Reduce,
    ReduceAfter,
}

struct Whole {
    span: Span,
    /// How it is cut into blocks.
    layout: Layout,
    is_joined: bool,
    _owned: Option<Buffer>,
}

/// The buffers of one call. A script holds a span as the number of its buffer, an offset and a size.
pub(crate) struct Spans {
    buffers: Vec<Whole>,
    /// The call itself, from which inner ones are made.
    call: Call,
}

/// A span as the script holds it.
#[derive(Clone, Copy)]
struct Piece {
    buffer: usize,
    offset: Bytes,
    len: Bytes,
}

impl From<Piece> for Datum {
    fn from(Piece { buffer, offset, len }: Piece) -> Self {
        Self::Object(Class::Span, [buffer as i64, offset.0 as i64, len.0 as i64])
    }
}

impl Spans {
    /// The buffers of `call`, and the table that describes it to the script.
    pub(crate) fn of(call: &Call) -> (Self, Datum) {
        let own = call.inner(&call.comm, call.collective, call.layout.clone(), call.send, call.recv);
        let mut spans = Self { buffers: Vec::new(), call: own };
        let table = Entries::record([
            ("send", spans.add(call.send, call.layout.clone(), None).into()),
            ("recv", spans.add(call.recv, call.recv_layout.clone(), None).into()),
            ("collective", call.collective.name().into()),
            ("root", call.root.into()),
            ("bytes", call.size().into()),
            ("total", call.layout.total().into()),
            ("element", call.element.into()),
            ("commutative", call.commutative.into()),
            ("in_place", call.in_place.into()),
        ]);
        (spans, table.into())
    }

    fn add(&mut self, span: Span, layout: Layout, owned: Option<Buffer>) -> Piece {
        self.buffers.push(Whole { span, layout, is_joined: false, _owned: owned });
        Piece { buffer: self.buffers.len() - 1, offset: Bytes::ZERO, len: span.len() }
    }

    fn own(&mut self, len: Bytes, make: impl FnOnce(&Call) -> Buffer) -> Result<Piece> {
        if self.buffers.len() == MOST_BUFFERS || len > Problem::MOST_DATA {
            let most = Problem::MOST_DATA;
            return Err(Refusal::Script(format!("one call may make {MOST_BUFFERS} buffers of up to {most}")));
        }
        let buffer = make(&self.call);
        Ok(self.add(*buffer, self.call.layout.clone(), Some(buffer)))
    }

    fn piece(&self, span: Argument) -> Result<Piece> {
        let [buffer, offset, len] = span.object(Class::Span)?.map(|number| number as u64);
        let piece = Piece { buffer: buffer as usize, offset: Bytes(offset), len: Bytes(len) };
        let is_whole = |whole: &Whole| offset.checked_add(len).is_some_and(|end| end <= whole.span.len().0);
        let is_valid = self.buffers.get(piece.buffer).is_some_and(is_whole);
        is_valid.then_some(piece).ok_or_else(|| Refusal::Script("the span has been changed".to_owned()))
    }

    fn span(&self, span: Argument) -> Result<Span> {
        self.piece(span).map(|piece| self.buffers[piece.buffer].span.slice(piece.offset, piece.len))
    }
}

impl Piece {
    fn slice(self, offset: Bytes, len: Bytes, what: impl FnOnce() -> String) -> Reply {
        if offset + len > self.len {
            let text =
                format!("{} would end at byte {} of a span of {} B", what(), (offset + len).0, self.len.0);
            return Err(Refusal::Mpi(ErrorClass::BUFFER, text));
        }
        Ok(vec![Self { offset: self.offset + offset, len, ..self }.into()])
    }
}

impl Session {
    fn spans(&mut self) -> &mut Spans {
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
        arguments.end()?;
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
        let joined = spans.own(parts.iter().map(|part| part.len()).sum(), |call| call.comm.view(parts))?;
        spans.buffers[joined.buffer].is_joined = true;
        Ok(vec![joined.into()])
    }

    async fn local_work(&mut self, mut arguments: Arguments, work: Work) -> Reply {
        let from = self.spans().span(arguments.next("the source"))?;
        let to = self.spans().span(arguments.next("the destination"))?;
        arguments.end()?;
        match work {
            Work::Copy => self.world.copy(from, to).await,
            Work::Reduce => self.world.reduce(from, to).await,
            Work::ReduceAfter => self.world.reduce_after(from, to).await,
        }
        done()
    }

    /// The library's own algorithm for a collective with the blocks of this call.
    async fn native(&mut self, mut arguments: Arguments) -> Reply {
        let (collective, spans) = (arguments.next("the collective").parse::<Collective>()?, self.spans());
        let send = spans.span(arguments.next("the span to send"))?;
        let recv = spans.span(arguments.next("the span to receive"))?;
        let outer = &spans.call;
        let root = arguments
            .options(&["root"])?
            .get("root", |root| root.position(outer.ranks(), ErrorClass::ROOT))?;
        if !outer.layout.is_even() && !collective.takes_counts() && collective != Collective::Barrier {
            return Err(Refusal::Script(format!("{collective} cannot take the unequal blocks of this call")));
        }
        let mut inner = outer.inner(&outer.comm, collective, outer.layout.clone(), send, recv);
        inner.problem.root = root.unwrap_or(0);
        inner.run_native().await;
        done()
    }
}
