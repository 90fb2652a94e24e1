//! Defines `Bytes`, a size or an offset that is read and written with its unit.

use std::{fmt, str::FromStr};

use super::number;
use crate::InputError;

const UNITS: [(&str, u64); 6] =
    [("B", 1), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30), ("TiB", 1 << 40), ("PiB", 1 << 50)];

/// A size or an offset. `K` and `KiB` are 1024 bytes, as in the MPI benchmarks; `kB` is 1000.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl Bytes {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// From units of 1024 bytes.
    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    /// From units of 1024 KiB.
    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    /// `4 KiB`, but `4041 B`: for a size of which one byte may decide.
    pub fn unrounded(self) -> String {
        let short = self.to_string();
        if short.parse() == Ok(self) { short } else { format!("{} B", self.0) }
    }

    /// Text that parses back to the same value, such as `64KiB` or `4040B`.
    pub fn exact(self) -> String {
        let divides = |&&(_, size): &&(&str, u64)| self.0 >= size && self.0.is_multiple_of(size);
        let (name, size) = UNITS.iter().rfind(divides).unwrap_or(&UNITS[0]);
        format!("{}{name}", self.0 / size)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&number::rounded(self.0, &UNITS))
    }
}

impl FromStr for Bytes {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (value, unit) = number::split(text, "4KiB")?;
        let size = match unit.to_lowercase().as_str() {
            "" | "b" | "byte" | "bytes" => 1,
            "k" | "ki" | "kib" => 1 << 10,
            "m" | "mi" | "mib" => 1 << 20,
            "g" | "gi" | "gib" => 1 << 30,
            "t" | "ti" | "tib" => 1 << 40,
            "pib" => 1 << 50,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "tb" => 1_000_000_000_000,
            _ => {
                return Err(InputError::unknown(
                    "unit of size",
                    unit,
                    ["B", "KiB", "MiB", "GiB", "kB", "MB", "GB"],
                ));
            }
        };
        match value.times(size) {
            Some((_, false)) if size == 1 => {
                Err(InputError::new(format!("`{}` is not a whole number of bytes", text.trim()))
                    .fix("drop the decimals, or add a unit as in 1.5KiB"))
            }
            Some((bytes, _)) => Ok(Self(bytes)),
            None => Err(number::too_large(text)),
        }
    }
}

crate::serde_as_text!(Bytes, "a size such as \"4KiB\"", |bytes| bytes.exact());
