#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| wireproof_fuzz::load("model.xml", text));
