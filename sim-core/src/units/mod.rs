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
                // This branch is half the instructions of `saturating_add`.
                let (mut sum, overflows) = self.0.overflowing_add(other.0);
                if overflows {
                    std::hint::cold_path();
                    sum = u64::MAX;
                }
                Self(sum)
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quantities_read_as_people_type_them() {
        for text in ["4096", "4K", "4k", " 4 KiB ", "4kib", "0,5 KiB", "4.096kB", "4_096 bytes", "4.096e3"] {
            assert_eq!(text.parse(), Ok(Bytes(if text.contains(',') { 512 } else { 4096 })), "{text}");
        }
        for text in ["10us", "10 µs", "10 μs", "0,01ms", "1e4 ns", "10 USEC"] {
            assert_eq!(text.parse(), Ok(Time::from_us(10)), "{text}");
        }
        for text in ["100Gb/s", "12.5 GB/s", "100 Gbit/s", "100Gbps", "12500MBps"] {
            assert_eq!(text.parse(), Ok(Rate::from_gbit_per_sec(100.0)), "{text}");
        }
        for text in ["", "-1", "1.5", "1,024", "1.2.3K", "99999999999999999999", "4 parsecs"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn picoseconds_are_rounded_as_the_standard_library_does() {
        for count in [-3.0, 0.0, 0.49, 0.51, 1e9 + 0.7, 4.5e15, 4.6e15, 1e30, f64::INFINITY, f64::NAN] {
            assert_eq!(Time::from_ps_f64(count).as_ps(), count.round() as u64, "{count}");
        }
    }

    #[test]
    fn a_transfer_of_gigabytes_does_not_overflow() {
        let rate = Rate::from_gbit_per_sec(100.0);
        assert_eq!(rate.time_for(Bytes(12_500_000_000)), Time::from_ms(1000));
        assert_eq!(rate.pace().time_for(Bytes(12_500_000_000)), Time::from_ms(1000));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn exact_text_reads_back(bits: u64, shift in 4..64u32) {
            let (time, bytes, rate) = (Time(bits >> shift), Bytes(bits >> shift), Rate::from_bytes_per_sec(bits >> shift));
            prop_assert_eq!((time.exact().parse(), bytes.exact().parse(), rate.exact().parse()), (Ok(time), Ok(bytes), Ok(rate)));
        }

        #[test]
        fn any_text_gives_a_size_or_an_error_with_a_fix(text in "[0-9.,eE+_ -]{0,45}(KiB|µ|B)?") {
            prop_assert!(text.parse::<Bytes>().err().is_none_or(|error| error.to_string().contains("fix:")));
        }
    }
}
