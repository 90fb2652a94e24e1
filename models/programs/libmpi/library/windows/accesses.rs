//! Puts, gets and atomics at their origin.

use std::{cell::Cell, ops::ControlFlow, rc::Rc};

use collsim_protocol::{Access, Action, Call, Operator, Stretch, WindowCall};

use super::{
    stores::Epoch,
    window::{Flavour, Window},
};
use crate::{
    datatypes::{Datatype, Family, Region},
    error::{Result, warn},
    handles::{self, Handle},
    loans::{Loan, Use},
    messages::{self, Outcome, Work},
    operations::{Op, Reduction},
    pointers::{Address, Aint, Count, Pointer},
    process::channel,
};

/// An address, a count and a datatype.
type Buffer = (Address, Count, Handle);

/// The memory that an access means, and its window.
struct Target {
    window: Rc<Window>,
    rank: Option<u32>,
    displacement: i64,
    /// At address 0.
    region: Region,
}

/// An access with its arguments checked.
struct Order {
    target: Target,
    action: Action,
    /// What it takes to the target, and where it puts what it brings back.
    operands: Vec<Region>,
    result: Option<Region>,
}

impl Target {
    fn new(rank: i32, displacement: Aint, count: Count, datatype: Handle, window: Handle) -> Result<Self> {
        let window = Window::get(window)?;
        let region = Region { address: Address::BOTTOM, ..Region::new(Address(1), count, datatype)? };
        ensure!(
            displacement >= 0 || window.flavour == Flavour::Dynamic,
            DISP,
            "the displacement is {displacement}"
        );
        Ok(Self { rank: window.group.peer(rank)?, window, displacement: displacement as i64, region })
    }

    /// The origin's buffer. Its data goes to the target, or else comes from there.
    fn origin(&self, (address, count, datatype): Buffer, is_sent: bool) -> Result<Region> {
        // Nothing travels to `MPI_PROC_NULL`.
        let origin = Region::new(address, if self.rank.is_some() { count } else { count.min(0) }, datatype)?;
        let (from, into) = if is_sent { (&origin, &self.region) } else { (&self.region, &origin) };
        let (sent, received) = (from.datatype.signature(), into.datatype.signature());
        let text = match sent.mismatch(&received, from.size().min(into.size())) {
            _ if self.rank.is_none() => return Ok(origin),
            Some(found) => format!("it moves {} into {}", found.sent, found.received),
            None if from.size() > into.size() => format!("it moves {} B into {} B", from.size(), into.size()),
            None => return Ok(origin),
        };
        warn("type_mismatch", text, "give the origin and the target the same types and counts");
        Ok(origin)
    }
}

/// The stretches of the first `bytes` of `region`, counted from `base`.
fn stretches(region: &Region, mut bytes: u64, base: i64) -> Vec<Stretch> {
    let mut stretches = Vec::<Stretch>::new();
    region.visit(|address, length| {
        let (offset, length) = (address.0 as i64 - base, bytes.min(length as u64));
        match stretches.last_mut() {
            Some(last) if last.offset + last.length as i64 == offset => last.length += length,
            _ => stretches.push(Stretch { offset, length }),
        }
        bytes -= length;
        if bytes == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    stretches
}

impl Window {
    /// An operand in the window's own memory is read at some time in the epoch, so nobody may write there.
    fn tell_operand(&self, operand: &Region, bytes: u64) {
        let [base, size] = [0, 1].map(|attribute| self.numbers[attribute].get() as i64);
        let is_watched = matches!(self.memory.stores.borrow().epoch(), Some(Epoch::Fence | Epoch::Post));
        if is_watched && (base..base + size).contains(&(operand.start() as i64)) {
            let mut stretches = stretches(operand, bytes, base);
            stretches.retain(|stretch| stretch.offset >= 0);
            channel::queue(Call::Window { window: self.number, call: WindowCall::Operand { stretches } });
        }
    }
}

impl Order {
    fn put(origin: Buffer, target: Target) -> Result<Self> {
        Ok(Self { operands: vec![target.origin(origin, true)?], result: None, action: Action::Put, target })
    }

    fn get(origin: Buffer, target: Target) -> Result<Self> {
        Ok(Self {
            operands: Vec::new(),
            result: Some(target.origin(origin, false)?),
            action: Action::Get,
            target,
        })
    }

    fn accumulate(origin: Buffer, result: Option<Buffer>, target: Target, op: Handle) -> Result<Self> {
        let Op::Predefined(operator, name) = *handles::get(op)? else {
            return Err(error!(OP, "a window takes only the predefined operations"));
        };
        ensure!(operator != Operator::NoOp || result.is_some(), OP, "MPI_NO_OP is only for calls that fetch");
        let action = match target.region.datatype.basic {
            Some(basic) => Reduction::predefined(operator, name, basic)
                .map(|_| Action::Accumulate { operator, datatype: basic.name.into() })?,
            None if target.region.size() == 0 => Action::Get,
            None => return Err(error!(TYPE, "the datatype is not made of one predefined type")),
        };
        let operands = (operator != Operator::NoOp)
            .then(|| target.origin(origin, true))
            .transpose()?
            .into_iter()
            .collect();
        Ok(Self {
            operands,
            result: result.map(|result| target.origin(result, false)).transpose()?,
            action,
            target,
        })
    }

    /// The buffers are in use until the access is complete, or its `request` has ended.
    fn issue(self, request: Option<Pointer<Handle>>) -> Result {
        let Self { target, action, operands, result } = self;
        let window = target.window.clone();
        let Some(rank) = target.rank else {
            return request
                .map_or(Ok(()), |request| Work::ended(&window.subject, Outcome::EMPTY).publish(request));
        };
        let bytes = operands.iter().chain(&result).map(Region::size).fold(target.region.size(), u64::min);
        let mut data = Vec::new();
        for (operand, count) in operands.iter().zip(1..) {
            window.tell_operand(operand, bytes);
            operand.pack_into(&mut data);
            data.truncate(count * bytes as usize);
        }
        let access = Access { stretches: stretches(&target.region, bytes, 0), action, data };
        let mut lent: Vec<_> =
            operands.iter().filter_map(|operand| Loan::new(operand, Use::Read, false)).collect();
        let origin = operands.first().or(result.as_ref()).map_or(0, Region::start);
        let fetch = result.map(|region| expect_result(region, &mut lent));
        let request = request.map(|place| (messages::fresh_number(), place));
        window.tell(WindowCall::Access {
            target: rank,
            displacement: target.displacement,
            origin,
            access,
            callback: fetch,
            request: request.as_ref().map(|request| request.0),
        })?;
        let Some((request, place)) = request else {
            window.loans.borrow_mut().extend(lent.into_iter().map(|loan| (rank, loan)));
            return Ok(());
        };
        window.request_loans.borrow_mut().insert(request, (rank, lent));
        Work::new(&window.subject.clone(), vec![request], move |_| {
            let lent = window.request_loans.borrow_mut().remove(&request);
            lent.into_iter().flat_map(|lent| lent.1).for_each(Loan::end);
            Outcome::EMPTY
        })
        .publish(place)
    }
}

/// Gives the callback through which the result of an access comes, and adds the loan of its buffer to `lent`.
fn expect_result(region: Region, lent: &mut Vec<Loan>) -> u32 {
    let (callback, mut loan) = (messages::fresh_number(), Loan::new(&region, Use::Write, false));
    // The result may come before the access is complete. Its buffer is watched only until then.
    let watch = Cell::new(loan.as_mut().map(Loan::hand_over_watch));
    lent.extend(loan);
    let deliver = move |data: &[u8], _: &mut [u8]| {
        channel::set_callback(callback, None);
        watch.take().into_iter().for_each(Loan::end);
        region.unpack(data);
    };
    channel::set_callback(callback, Some(Rc::new(deliver)));
    callback
}

/// Defines an access in its plain form, and in that with a request.
macro_rules! accesses {
    ($(fn $plain:ident $with_request:ident($($argument:ident: $kind:ty),* $(,)?) $body:block)*) => {$(
        mpi! {
            fn $plain + c($($argument: $kind),*) {
                $body?.issue(None)
            }

            fn $with_request + c($($argument: $kind,)* request: Pointer<Handle>) {
                $body?.issue(Some(request))
            }
        }
    )*};
}

accesses! {
    fn MPI_Put MPI_Rput(
        origin: Address, count: Count, datatype: Handle, rank: i32, at: Aint, far_count: Count, far_type: Handle, window: Handle,
    ) {
        Order::put((origin, count, datatype), Target::new(rank, at, far_count, far_type, window)?)
    }

    fn MPI_Get MPI_Rget(
        origin: Address, count: Count, datatype: Handle, rank: i32, at: Aint, far_count: Count, far_type: Handle, window: Handle,
    ) {
        Order::get((origin, count, datatype), Target::new(rank, at, far_count, far_type, window)?)
    }

    fn MPI_Accumulate MPI_Raccumulate(
        origin: Address, count: Count, datatype: Handle, rank: i32, at: Aint, far_count: Count, far_type: Handle,
        op: Handle, window: Handle,
    ) {
        Order::accumulate((origin, count, datatype), None, Target::new(rank, at, far_count, far_type, window)?, op)
    }

    fn MPI_Get_accumulate MPI_Rget_accumulate(
        origin: Address, count: Count, datatype: Handle, result: Address, result_count: Count, result_type: Handle,
        rank: i32, at: Aint, far_count: Count, far_type: Handle, op: Handle, window: Handle,
    ) {
        let target = Target::new(rank, at, far_count, far_type, window)?;
        Order::accumulate((origin, count, datatype), Some((result, result_count, result_type)), target, op)
    }
}

mpi! {
    fn MPI_Fetch_and_op(origin: Address, result: Address, datatype: Handle, rank: i32, at: Aint, op: Handle, window: Handle) {
        let target = Target::new(rank, at, 1, datatype, window)?;
        ensure!(target.region.datatype.named().is_some(), TYPE, "the call takes only a predefined datatype");
        Order::accumulate((origin, 1, datatype), Some((result, 1, datatype)), target, op)?.issue(None)
    }

    fn MPI_Compare_and_swap(new: Address, expected: Address, result: Address, datatype: Handle, rank: i32, at: Aint, window: Handle) {
        let target = Target::new(rank, at, 1, datatype, window)?;
        let family = Datatype::committed(datatype)?.named().map(|basic| basic.family);
        ensure!(matches!(family, Some(Family::Integer | Family::Logical | Family::Byte)), TYPE, "the call takes only an integer");
        let operands = vec![target.origin((new, 1, datatype), true)?, target.origin((expected, 1, datatype), true)?];
        let result = Some(target.origin((result, 1, datatype), false)?);
        Order { target, action: Action::CompareAndSwap, operands, result }.issue(None)
    }
}
