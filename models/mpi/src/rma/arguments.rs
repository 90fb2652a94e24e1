//! Defines the arguments of the calls on a window.

use std::{fmt, ops::BitOr, str::FromStr};

use collsim_sim_core::{Bytes, InputError, named_enum, spells};

/// A place in some rank's part of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub(super) target: u32,
    pub(super) offset: Bytes,
}

impl Place {
    /// `offset` bytes into the memory of the member at position `target`.
    pub const fn new(target: u32, offset: Bytes) -> Self {
        Self { target, offset }
    }
}

named_enum! {
    /// Whether others may hold a lock at the same time.
    LockKind, "kind of lock" {
        /// Beside other shared locks.
        Shared = "shared",
        /// Alone.
        Exclusive = "exclusive",
    }
}

named_enum! {
    /// How an atomic operation changes an integer. Sums and products wrap round.
    Op, "reduction" {
        /// `MPI_SUM`.
        Sum = "sum",
        /// `MPI_PROD`.
        Product = "prod",
        /// `MPI_MIN`.
        Min = "min",
        /// `MPI_MAX`.
        Max = "max",
        /// `MPI_BAND`.
        And = "band",
        /// `MPI_BOR`.
        Or = "bor",
        /// `MPI_BXOR`.
        Xor = "bxor",
        /// `MPI_REPLACE`: an atomic write.
        Replace = "replace",
        /// `MPI_NO_OP`: an atomic read.
        Keep = "no_op",
    }
}

impl Op {
    /// What the operation makes of the `old` value.
    pub fn apply(self, old: i64, operand: i64) -> i64 {
        match self {
            Self::Sum => old.wrapping_add(operand),
            Self::Product => old.wrapping_mul(operand),
            Self::Min => old.min(operand),
            Self::Max => old.max(operand),
            Self::And => old & operand,
            Self::Or => old | operand,
            Self::Xor => old ^ operand,
            Self::Replace => operand,
            Self::Keep => old,
        }
    }
}

/// What a program promises in a synchronisation call. Join them with `|`, or write `"nocheck,noput"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Asserts(u8);

impl Asserts {
    /// No promise.
    pub const NONE: Self = Self(0);
    /// The matching post has been made, or nobody else wants the lock: no message needs to say so.
    pub const NO_CHECK: Self = Self(1);
    /// This rank has stored nothing in its window since the last synchronisation.
    pub const NO_STORE: Self = Self(2);
    /// Nobody will put or accumulate into this rank's window in the epoch that begins.
    pub const NO_PUT: Self = Self(4);
    /// The fence completes no operation.
    pub const NO_PRECEDE: Self = Self(8);
    /// The fence opens no epoch.
    pub const NO_SUCCEED: Self = Self(16);

    const NAMES: [(&str, Self); 5] = [
        ("nocheck", Self::NO_CHECK),
        ("nostore", Self::NO_STORE),
        ("noput", Self::NO_PUT),
        ("noprecede", Self::NO_PRECEDE),
        ("nosucceed", Self::NO_SUCCEED),
    ];

    pub(super) const fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    pub(super) const fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

impl BitOr for Asserts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Display for Asserts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = Self::NAMES.iter().filter(|(_, flag)| self.has(*flag));
        let names: Vec<_> = given.map(|(name, _)| format!("MPI_MODE_{}", name.to_uppercase())).collect();
        f.pad(&if names.is_empty() { "0".to_owned() } else { names.join(" | ") })
    }
}

impl FromStr for Asserts {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let mut words = text.split([',', '|', ' ']).filter(|word| !matches!(*word, "" | "0"));
        words.try_fold(Self::NONE, |all, word| {
            let bare = word.strip_prefix("MPI_MODE_").unwrap_or(word);
            let found = Self::NAMES.iter().find(|(name, _)| spells(bare, name));
            let unknown = || InputError::unknown("assertion", word, Self::NAMES.map(|(name, _)| name));
            Ok(all | found.ok_or_else(unknown)?.1)
        })
    }
}
