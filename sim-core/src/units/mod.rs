//! Quantities as integer newtypes.

mod bytes;
mod number;
mod rate;
mod time;

pub use bytes::Bytes;
pub use rate::{Pace, Rate};
pub use time::Time;

/// Saturating arithmetic: an absurd input must end at a stated limit, not in an overflow.
macro_rules! arithmetic {
    ($unit:ident) => {
        impl std::ops::Add for $unit {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }
        impl std::ops::AddAssign for $unit {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }
        impl std::ops::Sub for $unit {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
        }
        impl std::ops::SubAssign for $unit {
            #[inline]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }
        impl std::ops::Mul<u64> for $unit {
            type Output = Self;
            #[inline]
            fn mul(self, factor: u64) -> Self {
                Self(self.0.saturating_mul(factor))
            }
        }
        impl std::ops::Div<u64> for $unit {
            type Output = Self;
            #[inline]
            fn div(self, divisor: u64) -> Self {
                Self(self.0 / divisor)
            }
        }
        impl std::iter::Sum for $unit {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self(0), |total, item| total + item)
            }
        }
        impl $unit {
            /// The difference, or zero if `other` is larger.
            #[inline]
            pub fn saturating_sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }
    };
}

arithmetic!(Time);
arithmetic!(Bytes);
