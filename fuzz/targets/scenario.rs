//! Fuzzes the reader of scenarios.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::scenario(input);
});
