#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tickback_tests::handles::restore(input);
});
