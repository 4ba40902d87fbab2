//! The GNU assembler makes the same bytes and relocations from an instruction's text as the encoder does.

use std::fs;
use std::process::Command;

use downright_isa::{Code, Target};
use object::{Object, ObjectSection, RelocationFlags};

use crate::case::instruction;
use crate::processor::succeed;
use crate::random::Random;
use crate::{Failures, cases_per_form, display, forms};

pub fn check(target: Target) {
    let (mut text, mut code, mut insts) = (".arch_extension lse\n".to_owned(), Code::default(), Vec::new());
    for (id, form) in forms(target) {
        let mut random = Random::for_form(form);
        for _ in 0..cases_per_form(8) {
            let (inst, start) = (instruction(target, id, &mut random), code.bytes.len());
            target.isa().encode(id, &inst.operands, &mut code);
            text += &(display(target, &inst) + "\n");
            insts.push((inst, start..code.bytes.len()));
        }
    }

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("all.s"), text).unwrap();
    succeed(
        Command::new(format!("{}-linux-gnu-as", target.name())).args(["all.s", "-o", "all.o"]).current_dir(&folder),
    );
    let file = fs::read(folder.path().join("all.o")).unwrap();
    let file = object::File::parse(&*file).unwrap();
    let section = file.section_by_name(".text").unwrap();

    let mut failures = Failures::new(target);
    for (inst, range) in insts {
        let theirs = &section.data().unwrap()[range.clone()];
        if *theirs != code.bytes[range] {
            failures.add(&inst, &format!("assembles to {theirs:02x?}"));
        }
    }
    failures.assert_none();

    let theirs = section.relocations().map(|(offset, relocation)| match relocation.flags() {
        RelocationFlags::Elf { r_type } => (offset as u32, r_type.0, relocation.addend()),
        other => panic!("{other:?} in an ELF file"),
    });
    let ours = code.relocations.iter().map(|relocation| (relocation.offset, relocation.kind, relocation.addend));
    assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>());
}
