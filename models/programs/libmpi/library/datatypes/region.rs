//! A buffer argument: an address, a count and a datatype.

use std::{ops::ControlFlow, rc::Rc};

use super::Datatype;
use crate::{error::Result, handles::Handle, pointers::Address};

/// The most that one buffer may hold. It is more than any memory.
const MOST_BYTES: i64 = 1 << 48;

#[derive(Clone)]
pub struct Region {
    pub address: Address,
    pub count: i64,
    pub datatype: Rc<Datatype>,
}

impl Region {
    pub fn new(address: Address, count: i64, datatype: Handle) -> Result<Self> {
        ensure!(count >= 0, COUNT, "the count is {count}");
        Self::checked(address, count, &Datatype::committed(datatype)?)
    }

    pub fn checked(address: Address, count: i64, datatype: &Rc<Datatype>) -> Result<Self> {
        ensure!(count >= 0, COUNT, "the count is {count}");
        ensure!(
            count.saturating_mul(datatype.size) <= MOST_BYTES,
            COUNT,
            "a count of {count} is more than any memory holds"
        );
        if count > 0 && datatype.size > 0 {
            ensure!(address != Address::IN_PLACE, BUFFER, "MPI_IN_PLACE cannot stand for this buffer");
            ensure!(
                address != Address::BOTTOM || datatype.true_bounds.start != 0,
                BUFFER,
                "the buffer is a null pointer"
            );
        }
        Ok(Self { address, count, datatype: datatype.clone() })
    }

    /// A region in new memory, which must be kept for as long as the region is used.
    pub fn scratch(count: i64, datatype: &Rc<Datatype>) -> (Vec<u128>, Self) {
        let along = (count - 1).max(0) * datatype.extent();
        // A function may copy whole structs, with their padding.
        let (bounds, data) = (&datatype.bounds, &datatype.true_bounds);
        let is_near = bounds.start.abs_diff(data.start) < 1 << 20 && bounds.end.abs_diff(data.end) < 1 << 20;
        let span =
            if is_near { bounds.start.min(data.start)..bounds.end.max(data.end) } else { data.clone() };
        let (start, end) = ((span.start + along.min(0)).div_euclid(16) * 16, span.end + along.max(0));
        let mut memory = vec![0; ((end - start) as usize).div_ceil(16)];
        let address = Address::of(&mut memory).plus(-start);
        (memory, Self { address, count, datatype: datatype.clone() })
    }

    pub fn size(&self) -> u64 {
        (self.count * self.datatype.size) as u64
    }

    /// The address of the first byte of its first element.
    pub fn start(&self) -> u64 {
        self.address.plus(self.datatype.true_bounds.start).0 as u64
    }

    /// The `count` elements that begin `index` elements in.
    pub fn slice(&self, index: i64, count: i64) -> Self {
        Self {
            address: self.address.plus(index.wrapping_mul(self.datatype.extent())),
            count,
            datatype: self.datatype.clone(),
        }
    }

    /// Goes through its stretches of memory, until `each` has had enough.
    pub fn visit(&self, mut each: impl FnMut(Address, usize) -> ControlFlow<()>) {
        _ = self.datatype.visit(0, self.count, &mut |offset, length| each(self.address.plus(offset), length));
    }

    pub fn pack_into(&self, bytes: &mut Vec<u8>) {
        bytes.reserve(self.size() as usize);
        self.visit(|address, length| {
            address.append_to(bytes, length);
            ControlFlow::Continue(())
        });
    }

    pub fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.pack_into(&mut bytes);
        bytes
    }

    /// Spreads the start of `bytes` over the region, and gives the rest. The gaps stay as they are.
    pub fn unpack<'a>(&self, mut bytes: &'a [u8]) -> &'a [u8] {
        self.visit(|address, length| {
            let (now, rest) = bytes.split_at(length.min(bytes.len()));
            address.write(now);
            bytes = rest;
            if rest.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        bytes
    }

    /// A call's input and its output must not be the same memory.
    pub fn refuse_alias(&self, other: &Self) -> Result {
        let is_same = self.address == other.address && Rc::ptr_eq(&self.datatype, &other.datatype);
        ensure!(
            !is_same || self.size() == 0 || other.size() == 0,
            BUFFER,
            "the send and the receive buffer are the same; pass MPI_IN_PLACE where the call takes it"
        );
        Ok(())
    }
}
