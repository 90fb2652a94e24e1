//! Keeps what a rank's script refers to by handle: its requests, buffers and windows, and what it polls for.

use std::{cell::Cell, collections::BTreeMap, rc::Rc};

use collsim_mpi::{
    Buffer, Call, Comm, ErrorClass, Layout, MessageBuffer, Problem, Request, Span,
    front_end::{Envelope, RequestId},
    rma::{Place, Window},
};
use collsim_sim_core::Bytes;

use crate::{
    arguments::{Argument, Arguments, Refusal, Reply, Result},
    value::{Class, Datum, Entries},
};

/// A script holds a request as a number, which is too large to be mistaken for a rank or an index.
pub(crate) const FIRST_HANDLE: i64 = 1_000_000_001;

/// An operation that the script has begun and not waited for.
pub(crate) struct Open {
    pub request: Request,
    /// For a receive, its communicator and its size.
    pub(crate) receive: Option<(Comm, Bytes)>,
    pub(crate) line: u32,
    pub(crate) buffer: Option<MessageBuffer>,
    /// Where the values of a receive arrive.
    pub(crate) holder: Option<Buffer>,
    /// Where a collective leaves what it returns.
    pub(crate) result: Option<Rc<Cell<Datum>>>,
}

impl Open {
    pub(crate) fn new(request: Request) -> Self {
        Self { request, receive: None, line: 0, buffer: None, holder: None, result: None }
    }

    pub(crate) fn receive(request: Request, comm: Comm, room: Bytes) -> Self {
        Self { receive: Some((comm, room)), ..Self::new(request) }
    }

    /// Keeps `buffer` until it has been waited for.
    pub(crate) fn using(self, buffer: Option<MessageBuffer>) -> Self {
        Self { buffer, ..self }
    }
}

#[derive(Default)]
pub(crate) struct Requests {
    pub(crate) open: BTreeMap<i64, Open>,
    pub(crate) made: i64,
}

impl Requests {
    /// The handle of an open request. Like nil, one that has been waited for is `MPI_REQUEST_NULL`.
    pub(crate) fn handle(&self, request: Argument) -> Result<Option<i64>> {
        match request.value {
            Datum::Nil => Ok(None),
            Datum::Integer(handle) if (FIRST_HANDLE..FIRST_HANDLE + self.made).contains(&handle) => {
                Ok(self.open.contains_key(&handle).then_some(handle))
            }
            _ => request.not("what a call such as isend or irecv returned"),
        }
    }

    /// The open requests of a list, as its indices and their handles.
    pub(crate) fn handles(&self, list: Argument) -> Result<Vec<(i64, i64)>> {
        let entry = |(index, request)| Ok(self.handle(request)?.map(|handle| (index, handle)));
        list.list("each request")?.map(entry).filter_map(Result::transpose).collect()
    }

    pub(crate) fn id(&self, handle: i64) -> RequestId {
        self.open.get(&handle).map_or(RequestId::NONE, |open| open.request.id())
    }
}

pub(crate) struct Whole {
    pub(crate) span: Span,
    /// How it is cut into blocks.
    pub(crate) layout: Layout,
    pub(crate) is_joined: bool,
    _owned: Option<Buffer>,
}

/// The buffers of one call. A script holds a span as the number of its buffer, an offset and a size.
pub(crate) struct Spans {
    pub(crate) buffers: Vec<Whole>,
    /// The call itself, from which inner ones are made.
    pub(crate) call: Call,
}

/// A span as the script holds it.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub(crate) buffer: usize,
    pub(crate) offset: Bytes,
    pub(crate) len: Bytes,
}

impl From<Piece> for Datum {
    fn from(Piece { buffer, offset, len }: Piece) -> Self {
        Self::Object(Class::Span, [buffer as i64, offset.0 as i64, len.0 as i64])
    }
}

/// The arguments of a call, as an algorithm sees them.
pub(crate) fn describe(call: &Problem) -> Entries {
    Entries::record([
        ("collective", call.collective.name().into()),
        ("root", call.root.into()),
        ("bytes", call.size().into()),
        ("total", call.layout.total().into()),
        ("element", call.element.into()),
        ("commutative", call.commutative.into()),
        ("in_place", call.in_place.into()),
    ])
}

impl Spans {
    /// The buffers of `call`, and the table that describes it to the script.
    pub(crate) fn of(call: &Call) -> (Self, Datum) {
        let mut own = call.inner(&call.comm, call.collective, call.layout.clone(), call.send, call.recv);
        own.recv_layout = call.recv_layout.clone();
        let mut spans = Self { buffers: Vec::new(), call: own };
        let mut table = describe(call);
        table.fields.extend([
            ("send".into(), spans.add(call.send, call.layout.clone(), None).into()),
            ("recv".into(), spans.add(call.recv, call.recv_layout.clone(), None).into()),
        ]);
        (spans, table.into())
    }

    pub(crate) fn add(&mut self, span: Span, layout: Layout, owned: Option<Buffer>) -> Piece {
        self.buffers.push(Whole { span, layout, is_joined: false, _owned: owned });
        Piece { buffer: self.buffers.len() - 1, offset: Bytes::ZERO, len: span.len() }
    }

    pub(crate) fn own(&mut self, len: Bytes, make: impl FnOnce(&Call) -> Buffer) -> Result<Piece> {
        self.check_room(len)?;
        let buffer = make(&self.call);
        Ok(self.add(*buffer, self.call.layout.clone(), Some(buffer)))
    }

    /// A part of another buffer, cut into the call's blocks as a new one is.
    pub(crate) fn alias(&mut self, span: Span) -> Result<Piece> {
        self.check_room(span.len())?;
        Ok(self.add(span, self.call.layout.clone(), None))
    }

    fn check_room(&self, len: Bytes) -> Result<()> {
        if self.buffers.len() == MOST_BUFFERS || len > Problem::MOST_DATA {
            let most = Problem::MOST_DATA;
            return Err(Refusal::Script(format!("one call may make {MOST_BUFFERS} buffers of up to {most}")));
        }
        Ok(())
    }

    pub(crate) fn piece(&self, span: Argument) -> Result<Piece> {
        let [buffer, offset, len] = span.object(Class::Span)?.map(|number| number as u64);
        let piece = Piece { buffer: buffer as usize, offset: Bytes(offset), len: Bytes(len) };
        let is_whole = |whole: &Whole| offset.checked_add(len).is_some_and(|end| end <= whole.span.len().0);
        let is_valid = self.buffers.get(piece.buffer).is_some_and(is_whole);
        is_valid.then_some(piece).ok_or_else(|| Refusal::Script("the span has been changed".to_owned()))
    }

    pub(crate) fn span(&self, span: Argument) -> Result<Span> {
        self.piece(span).map(|piece| self.buffers[piece.buffer].span.slice(piece.offset, piece.len))
    }
}

impl Piece {
    pub(crate) fn slice(self, offset: Bytes, len: Bytes, what: impl FnOnce() -> String) -> Reply {
        if offset + len > self.len {
            let text =
                format!("{} would end at byte {} of a span of {} B", what(), (offset + len).0, self.len.0);
            return Err(Refusal::Mpi(ErrorClass::BUFFER, text));
        }
        Ok(vec![Self { offset: self.offset + offset, len, ..self }.into()])
    }
}

/// A window that a rank has allocated.
#[derive(Clone)]
pub(crate) struct OwnWindow {
    pub window: Window,
    pub(crate) number: usize,
    pub comm: Comm,
}

impl OwnWindow {
    pub(crate) fn target(&self, arguments: &mut Arguments) -> Result<u32> {
        arguments.next("the target").position(self.comm.size(), ErrorClass::RANK)
    }

    pub(crate) fn group(&self, arguments: &mut Arguments) -> Result<Vec<u32>> {
        let members = arguments.next("the group").list("a member of the group")?;
        members.map(|(_, member)| member.position(self.comm.size(), ErrorClass::RANK)).collect()
    }

    /// A target and an offset.
    pub(crate) fn place(&self, arguments: &mut Arguments) -> Result<Place> {
        Ok(Place::new(self.target(arguments)?, offset(arguments)?))
    }

    /// A target, a size and an offset.
    pub(crate) fn extent(&self, arguments: &mut Arguments) -> Result<(Place, Bytes)> {
        let (target, bytes) = (self.target(arguments)?, arguments.next("the size").bytes()?);
        Ok((Place::new(target, offset(arguments)?), bytes))
    }
}

/// What a poll asks about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    /// All of these requests, or any.
    Requests {
        handles: Vec<i64>,
        any: bool,
    },
    Message(Envelope),
    /// The named barrier of the communicator with this id.
    Barrier(i64),
    Exposure(usize),
    /// An integer in the rank's own part of a window.
    Memory {
        window: usize,
        offset: Bytes,
    },
    /// An integer in a window, and the operation that fetches it, with its operands.
    Remote {
        window: usize,
        at: Place,
        operation: (&'static str, i64, i64),
    },
}

/// The most scratch buffers and joined spans of one call on one rank.
pub(crate) const MOST_BUFFERS: usize = 200_000;

pub(crate) fn offset(arguments: &mut Arguments) -> Result<Bytes> {
    let offset = arguments.next("the offset").optional(Argument::bytes).map_err(|refusal| match refusal {
        Refusal::Mpi(_, text) => Refusal::Mpi(ErrorClass::RMA_RANGE, text),
        other => other,
    });
    Ok(offset?.unwrap_or_default())
}
