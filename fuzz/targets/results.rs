//! Fuzzes the reader of a sweep's results.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::results(input);
});
