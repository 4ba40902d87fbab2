#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| downright_fuzz::is_refused_or_reads_back(text));
