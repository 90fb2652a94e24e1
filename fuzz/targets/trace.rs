//! Fuzzes the reading and replay of SimGrid traces.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::trace(input);
});
