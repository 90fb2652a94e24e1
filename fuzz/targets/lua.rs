//! Fuzzes Lua programs and algorithms.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::lua(input);
});
