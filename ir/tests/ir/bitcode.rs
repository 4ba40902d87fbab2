//! Bitcode reads as its text does, and damaged bitcode is refused.

use std::sync::LazyLock;

use downright_ir::{Module, print, read};
use quickcheck::{Gen, QuickCheck};

use crate::{data_files, llvm};

/// As LLVM prints it, which numbers metadata and groups of attributes in one way. Line tables are tested elsewhere.
fn canonical(module: &Module) -> String {
    llvm::optimised(&print::module(module), "strip-dead-debug-info")
}

fn refusal(bitcode: &[u8]) -> String {
    let error = read(bitcode).unwrap_err();
    assert_eq!(error.line, 0);
    error.message
}

#[test]
fn bitcode_gives_the_module_that_its_text_gives() {
    for (path, text) in ["same", "bitcode"].into_iter().flat_map(data_files) {
        let from_bitcode = canonical(&read(&llvm::assemble(&text)).unwrap());
        let from_text = canonical(&crate::read(&llvm::optimised(&text, "verify")));
        // Less is kept of the debug information, but it must still be valid.
        if !text.contains("!DICompileUnit") {
            let lines = from_bitcode.lines().zip(from_text.lines());
            lines.for_each(|(bitcode, text)| assert_eq!(bitcode, text, "{}", path.display()));
            assert_eq!(from_bitcode.len(), from_text.len(), "{}", path.display());
        }
    }
}

#[test]
fn a_wrapper_and_its_padding_change_nothing() {
    let plain = llvm::assemble("@x = global i8 1");
    let header = [0x0b17_c0de, 0, 20, plain.len() as u32, 7].map(u32::to_le_bytes).concat();
    let wrapped = [&header[..], &plain, &[0; 12]].concat();
    assert_eq!(print::module(&read(&wrapped).unwrap()), print::module(&read(&plain).unwrap()));
    assert_eq!(refusal(&wrapped[..40]), "the bitcode is damaged: its wrapper holds no module");
}

#[test]
fn a_refusal_names_the_function_and_the_cause() {
    let modules = [
        "define void @f(ptr %p) {\n  %v = load <vscale x 2 x i8>, ptr %p\n  ret void\n}",
        "define void @\"a b\"() {\n  callbr void asm \"\", \"\"() to label %1 []\n1:\n  ret void\n}",
        "declare void @f(ptr swiftself)",
        "define void @f() prefix i8 1 {\n  ret void\n}",
        "declare void @f() gc \"erlang\"",
        "@x = global i8 1, partition \"p\"",
        "@x = global i8 1, code_model \"large\"",
        "@x = global i8 1, sanitize_memtag",
        "@x = global i8 1 \"bss-section\"=\"s\"",
        "@x = addrspace(1) global i8 1",
        "@x = externally_initialized global i8 1",
        "@x = global ptr ptrauth (ptr @x, i32 0)",
        "@x = global ptr dso_local_equivalent @f\ndeclare void @f()",
        "target datalayout = \"E\"",
    ];
    insta::assert_snapshot!(modules.map(|text| refusal(&llvm::assemble(text))).join("\n"));
}

#[test]
fn two_modules_in_one_file_are_refused() {
    let one = llvm::assemble("");
    assert!(refusal(&[&one[..], &one[4..]].concat()).contains("several modules"));
}

#[test]
fn other_versions_are_named() {
    let mut bitcode = llvm::assemble("");
    // "LLVM22" is in characters of 6 or 7 bits, so flipping some bit near the start changes the version.
    let messages = (12 * 8..28 * 8).filter_map(|bit| {
        bitcode[bit / 8] ^= 1 << (bit % 8);
        let error = read(&bitcode).err();
        bitcode[bit / 8] ^= 1 << (bit % 8);
        error
    });
    let wanted = "the bitcode of LLVM 23 is not supported, only that of 14 to 22";
    assert_eq!(messages.filter(|error| error.message.starts_with(wanted)).count(), 1);
}

static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    ["same", "bitcode"].into_iter().flat_map(data_files).map(|(_, text)| llvm::assemble(&text)).collect()
});

#[test]
fn bitcode_that_is_cut_short_is_refused() {
    let whole = &SAMPLES[0];
    (4..whole.len()).for_each(|length| assert!(refusal(&whole[..length]).contains("damaged"), "{length}"));
}

#[test]
fn damaged_bitcode_never_panics() {
    fn is_refused_or_reads_back(file: usize, edits: Vec<(u16, u8, bool)>) -> bool {
        let mut bytes = SAMPLES[file % SAMPLES.len()].clone();
        for (at, value, whole_byte) in edits {
            let at = 4 + usize::from(at) % (bytes.len() - 4);
            bytes[at] ^= if whole_byte { value } else { 1 << (value % 8) };
        }
        match read(&bytes) {
            Ok(module) => read(print::module(&module).as_bytes()).is_ok(),
            Err(error) => error.line == 0,
        }
    }
    QuickCheck::new()
        .rng(Gen::from_size_and_seed(4, 1))
        .min_tests_passed(1)
        .tests(2000)
        .quickcheck(is_refused_or_reads_back as fn(_, _) -> _);
}
