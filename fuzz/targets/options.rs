//! Fuzzes the parsing of options.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::options(input);
});
