//! Packs the values that a program sends into the real bytes of its messages, 8 for each, and combines them in reductions.
//!
//! A float is its own bits. All else lies among the bit patterns of NaNs, so that every cell says what it holds, wherever
//! an algorithm cuts the data. The patterns are shifted so that a cell of zeros holds nothing.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use collsim_mpi::Operation;
use collsim_sim_core::Bytes;
use collsim_spec::named_enum;

use crate::value::Datum;

pub(crate) const CELL: Bytes = Bytes(8);

const NEGATIVE_NAN: u64 = 0xFFF8 << 48;
/// What a cell holds is told by its bits above these.
const PAYLOAD_BITS: u32 = 48;
const BOOLEAN: u64 = 1;
const SHORT_INTEGER: u64 = 2;
const KEPT: u64 = 3;

/// A value that is too long for its cell.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Long {
    Integer(i64),
    Text(String),
}

/// The long values of one run.
#[derive(Default)]
pub(crate) struct Cells {
    kept: RefCell<Vec<Long>>,
    places: RefCell<BTreeMap<Long, u64>>,
}

impl Cells {
    pub(crate) fn pack(&self, value: &Datum) -> [u8; 8] {
        let tagged = |tag: u64, payload: u64| tag << PAYLOAD_BITS | payload & ((1 << PAYLOAD_BITS) - 1);
        let cell = match *value {
            Datum::Number(number) if number.is_nan() => f64::NAN.abs().to_bits() ^ NEGATIVE_NAN,
            Datum::Number(number) => number.to_bits() ^ NEGATIVE_NAN,
            Datum::Bool(flag) => tagged(BOOLEAN, flag.into()),
            Datum::Integer(integer) if shortened(integer as u64) == integer => {
                tagged(SHORT_INTEGER, integer as u64)
            }
            Datum::Integer(integer) => tagged(KEPT, self.keep(Long::Integer(integer))),
            Datum::Text(ref text) => tagged(KEPT, self.keep(Long::Text(text.clone()))),
            _ => 0,
        };
        cell.to_le_bytes()
    }

    fn keep(&self, value: Long) -> u64 {
        *self.places.borrow_mut().entry(value).or_insert_with_key(|value| {
            let mut kept = self.kept.borrow_mut();
            kept.push(value.clone());
            kept.len() as u64 - 1
        })
    }

    pub(crate) fn unpack(&self, bytes: [u8; 8]) -> Datum {
        let cell = u64::from_le_bytes(bytes);
        match cell >> PAYLOAD_BITS {
            BOOLEAN => Datum::Bool(cell & 1 == 1),
            SHORT_INTEGER => Datum::Integer(shortened(cell)),
            KEPT => match self.kept.borrow().get(shortened(cell) as usize) {
                Some(Long::Integer(integer)) => Datum::Integer(*integer),
                Some(Long::Text(text)) => Datum::Text(text.clone()),
                None => Datum::Nil,
            },
            0..8 => Datum::Nil,
            _ => Datum::Number(f64::from_bits(cell ^ NEGATIVE_NAN)),
        }
    }

    /// The values in `bytes`, without the cells that hold nothing.
    pub(crate) fn unpack_all<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Datum> + 'a {
        bytes.as_chunks().0.iter().map(|&cell| self.unpack(cell)).filter(|value| *value != Datum::Nil)
    }

    pub(crate) fn operation(self: &Rc<Self>, operator: Operator) -> Operation {
        let (cells, element) = (self.clone(), operator.element().0 as usize);
        Operation::new(move |left, right| {
            for (left, right) in left.chunks_exact(element).zip(right.chunks_exact_mut(element)) {
                let [first, second] =
                    [left, &*right].map(|bytes| cells.unpack_all(bytes).collect::<Vec<_>>());
                let result = operator.apply(first, second);
                for (cell, value) in right.as_chunks_mut().0.iter_mut().zip(&result) {
                    *cell = cells.pack(value);
                }
            }
        })
    }
}

/// The low bits of `cell` as a signed number.
fn shortened(cell: u64) -> i64 {
    ((cell << (64 - PAYLOAD_BITS)) as i64) >> (64 - PAYLOAD_BITS)
}

named_enum! {
    /// MPI's predefined operations.
    #[derive(Default)]
    #[allow(unreachable_pub, reason = "the macro makes it public")]
    Operator, "operation" {
        #[default]
        Sum = "sum",
        Product = "prod",
        Min = "min",
        Max = "max",
        LogicalAnd = "land",
        LogicalOr = "lor",
        LogicalXor = "lxor",
        BitAnd = "band",
        BitOr = "bor",
        BitXor = "bxor",
        MinLocation = "minloc",
        MaxLocation = "maxloc",
    }
}

impl Operator {
    /// What it acts on at once: a value, or a value and its location.
    pub(crate) fn element(self) -> Bytes {
        if matches!(self, Self::MinLocation | Self::MaxLocation) { CELL * 2 } else { CELL }
    }

    /// What it takes, if that is not `value`.
    pub(crate) fn objection_to(self, value: &Datum) -> Option<&'static str> {
        let (is_fit, takes) = match self {
            Self::LogicalAnd | Self::LogicalOr | Self::LogicalXor => {
                (matches!(value, Datum::Bool(_)), "true or false")
            }
            Self::BitAnd | Self::BitOr | Self::BitXor => (matches!(value, Datum::Integer(_)), "integers"),
            _ => (as_float(value).is_some(), "numbers"),
        };
        (!is_fit).then_some(takes)
    }

    /// Where only one side has a value, as after a mismatch, that is the result.
    fn apply(self, first: Vec<Datum>, second: Vec<Datum>) -> Vec<Datum> {
        match (self, &first[..], &second[..]) {
            (_, [], _) => second,
            (Self::MinLocation | Self::MaxLocation, [a, here], [b, there]) => {
                let (low, high) = if self == Self::MinLocation { (b, a) } else { (a, b) };
                if is_less(low, high) || !is_less(high, low) && is_less(there, here) { second } else { first }
            }
            (_, [a], [b]) => self.combine(a, b).map_or(first, |result| vec![result]),
            _ => first,
        }
    }

    fn combine(self, a: &Datum, b: &Datum) -> Option<Datum> {
        use Datum::{Bool, Integer, Number};
        Some(match (self, a, b) {
            (Self::Sum, &Integer(a), &Integer(b)) => Integer(a.wrapping_add(b)),
            (Self::Product, &Integer(a), &Integer(b)) => Integer(a.wrapping_mul(b)),
            (Self::Sum, ..) => Number(as_float(a)? + as_float(b)?),
            (Self::Product, ..) => Number(as_float(a)? * as_float(b)?),
            (Self::Min, ..) => if is_less(b, a) { b } else { a }.clone(),
            (Self::Max, ..) => if is_less(a, b) { b } else { a }.clone(),
            (Self::LogicalAnd, Bool(a), Bool(b)) => Bool(a & b),
            (Self::LogicalOr, Bool(a), Bool(b)) => Bool(a | b),
            (Self::LogicalXor, Bool(a), Bool(b)) => Bool(a ^ b),
            (Self::BitAnd, Integer(a), Integer(b)) => Integer(a & b),
            (Self::BitOr, Integer(a), Integer(b)) => Integer(a | b),
            (Self::BitXor, Integer(a), Integer(b)) => Integer(a ^ b),
            _ => return None,
        })
    }
}

fn as_float(value: &Datum) -> Option<f64> {
    match *value {
        Datum::Integer(integer) => Some(integer as f64),
        Datum::Number(number) => Some(number),
        _ => None,
    }
}

fn is_less(a: &Datum, b: &Datum) -> bool {
    match (a, b) {
        (Datum::Integer(a), Datum::Integer(b)) => a < b,
        _ => as_float(a) < as_float(b),
    }
}
