//! Holds a buffer argument against the declaration of its variable, or the size of its block on the heap.

use std::rc::Rc;

use collsim_protocol::{Argument, Frame, Home, Number, Values};

use super::Session;
use crate::{
    shapes::{Class, Shape},
    variables::{Start, Variable},
};

/// So many values of each stretch are looked at.
const MOST_VALUES: usize = 32;

/// The kind, the text and the fix of a warning.
type Objection = (&'static str, String, &'static str);

/// What the program would have to declare. Bytes may stand for anything.
fn declaration_of(number: Number) -> Option<(Class, u64)> {
    Some(match number {
        Number::I8 | Number::U8 => return None,
        Number::I16 => (Class::Signed, 2),
        Number::I32 => (Class::Signed, 4),
        Number::I64 => (Class::Signed, 8),
        Number::U16 => (Class::Unsigned, 2),
        Number::U32 => (Class::Unsigned, 4),
        Number::U64 => (Class::Unsigned, 8),
        Number::F32 => (Class::Float, 4),
        Number::F64 => (Class::Float, 8),
    })
}

/// The first of `values` that `shape` does not have, if their buffer begins `start` bytes into it.
fn mismatch(values: &[Values], name: &str, shape: &Shape, start: u64) -> Option<Objection> {
    values.iter().find_map(|Values { offset, bytes, datatype, number }| {
        let (wanted, first) = (declaration_of(*number)?, start.checked_add_signed(*offset)?);
        let places = (first..first.saturating_add(*bytes).min(shape.size)).step_by(wanted.1 as usize);
        let misfit = places.take(MOST_VALUES).find_map(|at| shape.misfit(&|| name.to_owned(), at, wanted))?;
        let fix = "pass a datatype with the variable's types and offsets; MPI converts none";
        Some(("type_mismatch", format!("{misfit} is passed as {datatype}"), fix))
    })
}

fn overrun(argument: &Argument, what: &str, size: u64, start: u64) -> Option<Objection> {
    let reach = argument.reach.filter(|&reach| reach > size - start)?;
    let from = if start > 0 { format!(" from byte {start} on") } else { String::new() };
    let text = format!("its buffer takes {reach} B{from} of {what}, which has {size} B");
    Some(("buffer_overrun", text, "pass a count that fits, or a larger array"))
}

/// One of `objections`, unless a variable has none. Those that are not in use at the same time may share their place, and
/// several pointers may lead to one block.
fn unanimous(objections: impl Iterator<Item = Option<Objection>>) -> Option<Objection> {
    objections.collect::<Option<Vec<_>>>()?.pop()
}

fn check_variable(argument: &Argument, variables: &[Variable], address: Start) -> Option<Objection> {
    let around = variables.iter().filter_map(|variable| Some((variable, variable.offset_of(address)?)));
    unanimous(around.map(|(Variable { name, shape, .. }, start)| {
        mismatch(&argument.values, name, shape, start)
            .or_else(|| overrun(argument, &format!("`{name}`"), shape.size, start))
    }))
}

/// A block has no type of its own, so the pointers to it speak for it.
fn check_pointers(
    values: &[Values],
    variables: &[Variable],
    holders: &[Start],
    size: u64,
) -> Option<Objection> {
    let pointers = variables.iter().filter(|variable| holders.contains(&variable.start));
    unanimous(pointers.filter_map(|pointer| {
        let pointee = pointer.pointee.as_ref()?;
        // A pointer to a number may be one to the first member of a struct.
        let is_mixed = pointee.is_number() && values.iter().any(|other| other.number != values[0].number);
        let values = if is_mixed { &values[..1] } else { values };
        Some(mismatch(values, &format!("{}[0]", pointer.name), &pointee.in_block(size), 0))
    }))
}

impl Session {
    pub(super) fn check_buffer(&self, argument: &Argument) {
        let Frame::Native { module, offset: code } = &argument.frame else { return };
        let variables = || -> Rc<[Variable]> { self.run.sites.variables(module.as_ref(), *code) };
        let objection = match &argument.home {
            Home::Static { address } => check_variable(argument, &variables(), Start::Static(*address)),
            Home::Stack { offset } => check_variable(argument, &variables(), Start::InFrame(*offset)),
            Home::Heap { size, registers, slots } => overrun(argument, "an allocated block", *size, 0)
                .or_else(|| {
                    let registers = registers.iter().map(|&register| Start::Register(register));
                    let holders: Vec<_> =
                        registers.chain(slots.iter().map(|&slot| Start::InFrame(slot))).collect();
                    // A cast says that the block is meant to hold something else. It may be on a further line of the call.
                    let may_cast = |code: &str| {
                        code.contains("*)")
                            || code.contains("_cast<")
                            || code.matches('(').count() != code.matches(')').count()
                    };
                    let has_cast =
                        || self.run.sites.place(self.site.number).is_some_and(|place| may_cast(&place.code));
                    check_pointers(&argument.values, &variables(), &holders, *size).filter(|_| !has_cast())
                }),
        };
        if let Some((kind, text, fix)) = objection {
            self.warn(kind, &text, fix);
        }
    }
}
