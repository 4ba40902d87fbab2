//! What the targets for text and for bitcode share.

use downright_ir::{print, read};

/// A module is refused, or else prints as text that is read again.
pub fn is_refused_or_reads_back(bytes: &[u8]) {
    if let Ok(module) = read(bytes) {
        let printed = print::module(&module);
        if let Err(error) = read(printed.as_bytes()) {
            panic!("{error}, in:\n{printed}");
        }
    }
}
