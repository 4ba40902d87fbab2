//! What is read prints as IR that means the same.

use downright_ir::print;

use crate::{data_files, llvm, read};

/// LLVM's own text for a module, without comments and the names of local values and blocks.
fn canonical(text: &str) -> Vec<String> {
    let text = llvm::optimised(text, "strip-nondebug");
    text.lines().map(|line| line.split("  ; preds").next().unwrap().trim_end().to_owned()).collect()
}

#[test]
fn llvm_cannot_tell_the_print_from_the_source() {
    for (path, text) in data_files("same") {
        let (printed, source) = (canonical(&print::module(&read(&text))), canonical(&text));
        printed.iter().zip(&source).for_each(|(printed, source)| assert_eq!(printed, source, "{}", path.display()));
        assert_eq!(printed.len(), source.len(), "{}", path.display());
    }
}

#[test]
fn what_the_reader_rewrites_is_still_llvm() {
    for (path, text) in data_files("rewritten") {
        let printed = print::module(&read(&text));
        llvm::assemble(&printed);
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), printed);
    }
}

#[test]
fn a_print_reads_back_as_itself() {
    for (_, text) in data_files("same") {
        let printed = print::module(&read(&text));
        assert_eq!(print::module(&read(&printed)), printed);
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for (_, text) in data_files("same") {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(print::module(&read(&windows)), print::module(&read(&text)));
        assert_eq!(print::module(&read(&text.replace('\n', "\r"))), print::module(&read(&text)));
    }
}
