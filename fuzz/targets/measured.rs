//! Fuzzes the readers of benchmark output.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::measured(input);
});
