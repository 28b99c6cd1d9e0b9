#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| kripke_fuzz::home_assistant(text));
