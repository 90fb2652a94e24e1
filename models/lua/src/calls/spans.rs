//! Serves an algorithm's calls on spans of the caller's buffers and of its own.

use crate::{
    arguments::{Argument, Arguments, Refusal, Reply, Result},
    handles::Spans,
    session::{Session, Spec},
    value::{Class, Datum},
};
use collsim_mpi::{Collective, ErrorClass, Span};

use super::define::{call, done};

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
