#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    // Anything else would go to the reader of text, which has a target of its own.
    if !bytes.starts_with(b"BC\xc0\xde") && !bytes.starts_with(b"\xde\xc0\x17\x0b") {
        return Corpus::Reject;
    }
    downright_fuzz::is_refused_or_reads_back(bytes);
    Corpus::Keep
});
