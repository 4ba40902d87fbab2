//! An encoding with a bit or two flipped is refused, unless LLVM's disassembler too takes it for a well-defined instruction.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use downright_isa::Target;

use crate::case::instruction;
use crate::random::Random;
use crate::{cases_per_form, encode, forms};

pub fn check(target: Target) {
    let mut accepted = BTreeSet::new();
    for (id, form) in forms(target) {
        let mut random = Random::for_form(form);
        for _ in 0..cases_per_form(4) {
            let code = encode(target, &instruction(target, id, &mut random));
            for bit in 0..8 * code.bytes.len() {
                let mut bytes = [&code.bytes[..], &[0x11; 12]].concat();
                bytes[bit / 8] ^= 1 << (bit % 8);
                // And then another.
                for more in [random.below(8 * code.bytes.len() as u32) as usize, 0] {
                    let length = target.isa().decode(&bytes, &code.relocations).map(|decoded| decoded.1);
                    accepted.extend(length.map(|length| bytes[..length].to_vec()));
                    bytes[more / 8] ^= 1 << (more % 8);
                }
            }
        }
    }
    assert!(accepted.len() > 1000);
    let complaints = complaints(target, &accepted);
    assert!(complaints.is_empty(), "{complaints:.3000}");
}

fn complaints(target: Target, encodings: &BTreeSet<Vec<u8>>) -> String {
    let line = |bytes: &Vec<u8>| format!("[{}]\n", bytes.iter().map(|byte| format!("{byte:#x} ")).collect::<String>());
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, encodings.iter().map(line).collect::<String>()).unwrap();
    let mut command = Command::new("llvm-mc-22");
    command.args(["--disassemble", &format!("--triple={}", target.name())]).arg(file.path());
    command.args((target == Target::AArch64).then_some("--mattr=+lse"));
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}
