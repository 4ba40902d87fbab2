#![no_main]

use downright_proofs::certificate::Certificate;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(certificate) = Certificate::from_bytes(bytes) {
        assert_eq!(Certificate::from_bytes(&certificate.to_bytes()), Ok(certificate));
    }
});
