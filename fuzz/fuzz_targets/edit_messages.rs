#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| _ = tickback_tests::editing::messages::check(input));
