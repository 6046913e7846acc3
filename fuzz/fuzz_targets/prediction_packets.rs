#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tickback_tests::prediction::packets::check(input);
});
