//! Fuzzes the readers of tuning files.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::tuning(input);
});
