//! Fuzzes the reading and replay of GOAL schedules.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    collsim_readers::goal(input);
});
