//! Runs a collective on buffers that the caller owns. Their bytes are packed into those of the call, go through the
//! chosen algorithm beside their description, and are unpacked at the end.

use std::{cell::Cell, rc::Rc};

use collsim_kernel::failure;
use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, ErrorClass};

use super::{Call, Problem, invocation::Invocation};
use crate::{Comm, Operation, Request};

/// What a caller passes to a collective beside its [`Problem`]. The blocks of a span lie end to end, and
/// [`Comm::typed`] makes such a span out of displacements and derived datatypes.
#[derive(Clone)]
pub struct CallerBuffers {
    /// What the rank gives. It is empty in a bcast, and where the rank passes `MPI_IN_PLACE` for it: the data is then
    /// taken from `recv`.
    pub send: Span,
    /// Where its result goes. It is empty if the rank gets none, or is the root of a scatter in place.
    pub recv: Span,
    /// The blocks that it gets in an alltoallv or alltoallw.
    pub recv_layout: Option<Layout>,
    /// The operation of a reduction.
    pub operation: Option<Operation>,
    /// Tells, once the call has begun, how much of `recv` it fills. A fault may skip the call or change its count.
    pub filled: Rc<Cell<Bytes>>,
}

impl CallerBuffers {
    /// Those of a call without an operation.
    pub fn new(send: Span, recv: Span) -> Self {
        Self { send, recv, recv_layout: None, operation: None, filled: Rc::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Blocking,
    Nonblocking,
    Hidden,
}

impl Comm {
    /// Runs a collective on the caller's buffers. Its result is checked as that of [`Self::collective`] is.
    pub fn collective_on(
        &self,
        problem: Problem,
        buffers: CallerBuffers,
    ) -> impl Future<Output = ()> + use<> {
        self.invoke_on(problem, buffers, Form::Blocking)
    }

    /// The nonblocking form. The buffers must last until the request has ended.
    pub fn start_collective_on(&self, problem: Problem, buffers: CallerBuffers) -> Request {
        self.spawn(self.invoke_on(problem, buffers, Form::Nonblocking))
    }

    /// The form of [`Self::hidden_collective`].
    pub fn hidden_collective_on(
        &self,
        problem: Problem,
        buffers: CallerBuffers,
    ) -> impl Future<Output = ()> + use<> {
        self.invoke_on(problem, buffers, Form::Hidden)
    }

    fn invoke_on(
        &self,
        problem: Problem,
        buffers: CallerBuffers,
        form: Form,
    ) -> impl Future<Output = ()> + use<> {
        let CallerBuffers { send, recv, recv_layout, operation, filled } = buffers;
        let asked = problem.layout.clone();
        let mut invocation = Invocation::new(self, problem);
        (invocation.call.comm.operation, invocation.keeps_root) = (operation, true);
        match form {
            Form::Hidden => invocation.begin_hidden(recv_layout),
            _ => invocation.begin(recv_layout, form == Form::Nonblocking),
        }
        let call = &invocation.call;
        // What a count that a fault has raised reaches beyond the caller's buffers is zeros, and is dropped.
        let fitting = |own: Span, span: Span| match call.layout != asked || fits(call, own, span) {
            true => own.take(span.len()),
            false => Span::EMPTY,
        };
        let (own, given) = if call.collective == Collective::Bcast {
            (recv, if call.is_root() { call.recv } else { Span::EMPTY })
        } else if call.in_place && send.is_empty() && !call.send.is_empty() {
            // In place the one span lies in the other.
            (recv, if call.send.len() > call.recv.len() { call.send } else { call.recv })
        } else {
            (send, call.send)
        };
        let own = fitting(own, given);
        self.store(given.take(own.len()), &self.load(own));
        let keeps_its_block = call.in_place && recv.is_empty();
        let result = if keeps_its_block { Span::EMPTY } else { fitting(recv, call.recv) };
        filled.set(result.len());
        async move {
            invocation.run().await;
            let Call { comm, recv, .. } = &invocation.call;
            comm.store(result, &comm.load(recv.take(result.len())));
        }
    }
}

/// Whether the caller's `own` span is as long as that of the call. If not, the job ends.
fn fits(call: &Call, own: Span, span: Span) -> bool {
    if own.len() < span.len() {
        let text = format!("the call needs a buffer of {} B, and has one of {} B", span.len().0, own.len().0);
        failure::abort(&mut call.comm.kernel(), call.comm.world_rank(), ErrorClass::BUFFER, text);
    }
    own.len() >= span.len()
}
