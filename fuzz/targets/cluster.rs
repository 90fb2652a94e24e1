//! Fuzzes the readers of cluster descriptions.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::cluster(input);
});
