#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| _ = tickback_tests::fuzzing::restore_bytes(input));
