//! An operation on its way, and what it does to its target.
//!
//! A window holds no bytes, only integers: each lies at the offset that it was written to, and an operation
//! carries the one at its start.

use std::rc::Rc;

use collsim_kernel::{Kernel, protocol::Agent};
use collsim_sim_core::Bytes;

use super::{
    Op,
    conflicts::{Touch, Use},
    protocol::Message,
    state::{Member, Shared},
};

/// The size of an integer, and the most that a NIC changes atomically.
pub(super) const INTEGER: Bytes = Bytes(8);

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Put(i64),
    Get,
    Accumulate(Op, i64),
    FetchAndOp(Op, i64),
    CompareAndSwap { expected: i64, new: i64 },
}

impl Action {
    pub(super) fn call(self) -> &'static str {
        match self {
            Self::Put(_) => "MPI_Put",
            Self::Get => "MPI_Get",
            Self::Accumulate(..) => "MPI_Accumulate",
            Self::FetchAndOp(..) => "MPI_Fetch_and_op",
            Self::CompareAndSwap { .. } => "MPI_Compare_and_swap",
        }
    }

    fn usage(self) -> Use {
        match self {
            Self::Put(_) => Use::Write,
            Self::Get => Use::Read,
            Self::FetchAndOp(Op::Keep, _) => Use::AtomicRead,
            _ => Use::AtomicWrite,
        }
    }

    pub(super) fn fetches(self) -> bool {
        !matches!(self, Self::Put(_) | Self::Accumulate(..))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub id: u64,
    pub offset: Bytes,
    pub bytes: Bytes,
    pub action: Action,
    /// The line of the rank program, or 0.
    pub line: u32,
}

impl Transfer {
    pub(super) fn outbound(self) -> Bytes {
        match self.action {
            Action::Get => Bytes::ZERO,
            Action::CompareAndSwap { .. } => self.bytes * 2,
            _ => self.bytes,
        }
    }

    pub(super) fn inbound(self) -> Bytes {
        if self.action.fetches() { self.bytes } else { Bytes::ZERO }
    }

    pub(super) fn is_atomic(self) -> bool {
        matches!(self.action.usage(), Use::AtomicRead | Use::AtomicWrite)
    }

    /// A NIC acknowledges everything. A CPU takes writes in silence, and confirms them when it is asked.
    pub(super) fn is_answered(self, agent: Agent) -> bool {
        agent == Agent::Hardware || self.action.fetches()
    }

    pub(super) fn corrupted(mut self) -> Self {
        use Action::*;
        if let Put(value) | Accumulate(_, value) | FetchAndOp(_, value) | CompareAndSwap { new: value, .. } =
            &mut self.action
        {
            *value ^= 1;
        }
        self
    }

    /// Acts on the target's memory, and gives the integer that was there.
    pub(super) fn apply(self, target: &mut Member) -> i64 {
        if self.bytes == Bytes::ZERO {
            return 0;
        }
        let old = target.integer(self.offset);
        let new = match self.action {
            Action::Put(value) => {
                target.integers.extract_if(self.offset..self.offset + self.bytes, |_, _| true).for_each(drop);
                value
            }
            Action::Accumulate(op, operand) | Action::FetchAndOp(op, operand) => op.apply(old, operand),
            Action::CompareAndSwap { expected, new } if old == expected => new,
            Action::Get | Action::CompareAndSwap { .. } => return old,
        };
        target.set_integer(self.offset, new);
        old
    }
}

impl Shared {
    /// Sends an operation to a target that the origin may reach.
    pub(super) fn launch(self: &Rc<Self>, kernel: &mut Kernel, origin: u32, target: u32, transfer: Transfer) {
        let Transfer { id, offset, bytes, action, line } = transfer;
        let within_node = kernel.nodes.node_of(self.rank(origin)) == kernel.nodes.node_of(self.rank(target));
        let is_answered = transfer.is_answered(self.agent(kernel, origin, target));
        let is_copied = !is_answered || within_node || bytes <= kernel.nodes.eager_limit(false);
        let mut member = self.member(origin);
        let outstanding = &mut member.outstanding;
        outstanding.unflushed.entry(target).or_default().silent += u64::from(!is_answered);
        if !is_answered {
            outstanding.unanswered.remove(&(target, id));
        }
        if action.fetches() {
            outstanding.reading.insert(target);
        } else if is_copied {
            outstanding.borrowing.remove(&(target, id));
        }
        drop(member);
        self.send(kernel, origin, target, Message::Transfer(transfer));
        if bytes > Bytes::ZERO {
            let touch = Touch {
                origin,
                call: action.call(),
                line,
                usage: action.usage(),
                range: offset..offset + bytes,
            };
            self.check_operation(kernel, target, touch);
        }
    }
}
