//! Lets an algorithm call the library's own collectives on its spans.

use collsim_mpi::{Call, Collective, ErrorClass, Layout, Span};
use collsim_sim_core::Bytes;

use super::define::{call, done};
use crate::{
    arguments::{Arguments, Refusal, Reply, Result},
    session::{Session, Spec},
};

pub(super) fn calls() -> Vec<Spec> {
    vec![call!("native", "", native())]
}

impl Session {
    async fn native(&mut self, mut arguments: Arguments) -> Reply {
        let (collective, spans) = (arguments.next("the collective").parse::<Collective>()?, self.spans());
        let send = spans.span(arguments.next("the span to send"))?;
        let recv = spans.span(arguments.next("the span to receive"))?;
        let outer = &spans.call;
        let root = arguments
            .options(&["root"])?
            .get("root", |root| root.position(outer.ranks(), ErrorClass::ROOT))?;
        inner_call(outer, collective, [send, recv], root.unwrap_or(0))?.run_as_program().await;
        done()
    }
}

fn inner_call(outer: &Call, collective: Collective, [send, recv]: [Span; 2], root: u32) -> Result<Call> {
    use Collective::*;
    let (me, ranks) = (outer.comm.rank(), outer.ranks());
    let [layout, recv_layout] = match collective {
        _ if collective.takes_counts() && outer.collective.takes_counts() => {
            [&outer.layout, &outer.recv_layout].map(Layout::clone)
        }
        _ => [even_block(outer, collective, [send, recv])?; 2].map(|block| Layout::even(ranks, block)),
    };
    let (own, all) = (layout.size(me), layout.total());
    let at_root = |bytes| if me == root { bytes } else { Bytes::ZERO };
    let (given, gotten) = match collective {
        Allgather | Allgatherv => (own, all),
        Gather | Gatherv => (own, at_root(all)),
        Scatter | Scatterv => (at_root(all), own),
        Alltoall | Alltoallv | Alltoallw => (all, recv_layout.total()),
        ReduceScatter | ReduceScatterBlock => (all, own),
        Reduce => (own, at_root(own)),
        Exscan if me == 0 => (own, Bytes::ZERO),
        _ => (own, own),
    };
    let in_place = match collective {
        Barrier | Bcast => false,
        Gather | Gatherv | Scatter | Scatterv if me != root => false,
        Allgather | Allgatherv | Gather | Gatherv => begin_together(send, recv.block(&layout, me)),
        Scatter | Scatterv => begin_together(recv, send.block(&layout, me)),
        _ => begin_together(send, recv),
    };
    let cut = |span: Span, bytes: Bytes, verb: &str| {
        let text =
            || format!("{collective} would {verb} {} B, and that span has {} B", bytes.0, span.len().0);
        (span.len() >= bytes)
            .then(|| span.take(bytes))
            .ok_or_else(|| Refusal::Mpi(ErrorClass::BUFFER, text()))
    };
    let [send, recv] = match collective {
        Barrier => [send, recv],
        Bcast => [recv; 2],
        _ => [cut(send, given, "send")?, cut(recv, gotten, "receive")?],
    };
    let mut inner = outer.inner(&outer.comm, collective, layout, send, recv);
    (inner.problem.root, inner.problem.in_place, inner.recv_layout) = (root, in_place, recv_layout);
    if collective.reduces() {
        whole_elements(outer, own)?;
    } else if !own.0.is_multiple_of(outer.element.0) {
        inner.problem.element = Bytes(1);
    }
    Ok(inner)
}

/// The size of each rank's block or vector, by the span that every rank has.
fn even_block(outer: &Call, collective: Collective, [send, recv]: [Span; 2]) -> Result<Bytes> {
    let span = match collective {
        Collective::Barrier => return Ok(Bytes::ZERO),
        Collective::Bcast => return Ok(recv.len()),
        Collective::Scatter | Collective::Scatterv => recv,
        _ => send,
    };
    let has_all_blocks = collective.is_all_to_all() || collective.scatters_result();
    let is_own_block = span.len() != outer.layout.total() && [outer.send, outer.recv].contains(&span);
    if !outer.layout.is_even() && (is_own_block || has_all_blocks && span == outer.send) {
        return Err(Refusal::Script(format!("{collective} cannot take the unequal blocks of this call")));
    }
    let (bytes, blocks) = (span.len().0, if has_all_blocks { outer.ranks().into() } else { 1 });
    if !bytes.is_multiple_of(blocks) {
        let text = format!("{collective} cannot cut {bytes} B into {blocks} equal blocks");
        return Err(Refusal::Mpi(ErrorClass::COUNT, text));
    }
    Ok(Bytes(bytes / blocks))
}

fn begin_together(one: Span, other: Span) -> bool {
    one != Span::EMPTY && one.take(Bytes::ZERO) == other.take(Bytes::ZERO)
}

/// An operation cannot combine a part of an element.
pub(super) fn whole_elements(call: &Call, Bytes(bytes): Bytes) -> Result<()> {
    let Bytes(element) = call.element;
    if bytes.is_multiple_of(element) {
        return Ok(());
    }
    let text = format!(
        "it reduces {bytes} B, which is no whole number of elements of {element} B; cut at multiples of call.element"
    );
    Err(Refusal::Mpi(ErrorClass::COUNT, text))
}
