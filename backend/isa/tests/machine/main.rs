//! Tests that the tables of instructions are true: against processors, an independent decoder and an assembler.
//!
//! They know nothing of any one instruction, so a new form is tested as soon as it is in its table. Set
//! `DOWNRIGHT_CASES` to try each form more often.

mod aapcs;
mod assembler;
mod case;
mod damage;
mod decoder;
mod link;
mod model;
mod processor;
mod random;
mod system_v;

use std::fmt::Write;

use downright_isa::{Code, Form, FormId, Inst, Operand, Target};

fn cases_per_form(default: usize) -> usize {
    std::env::var("DOWNRIGHT_CASES").map_or(default, |count| count.parse().expect("DOWNRIGHT_CASES is a number"))
}

fn forms(target: Target) -> impl Iterator<Item = (FormId, &'static Form)> {
    (0..).map(FormId).zip(target.isa().forms())
}

fn encode(target: Target, inst: &Inst) -> Code {
    let mut code = Code::default();
    target.isa().encode(inst.form, &inst.operands, &mut code);
    code
}

fn display(target: Target, inst: &Inst) -> String {
    let offset = if let Some(&Operand::Target(offset)) = inst.operands.last() { offset } else { 0 };
    target.isa().display(inst.form, &inst.operands, &|_| "symbol".into(), &format!(".{offset:+}"))
}

/// The first failure of each form, so that one run shows all that is wrong.
struct Failures {
    target: Target,
    forms: Vec<FormId>,
    report: String,
}

impl Failures {
    fn new(target: Target) -> Self {
        Self { target, forms: Vec::new(), report: String::new() }
    }

    fn add(&mut self, inst: &Inst, problem: &str) {
        if !self.forms.contains(&inst.form) {
            self.forms.push(inst.form);
            let (name, bytes) = (&self.target.isa().form(inst.form).name, encode(self.target, inst).bytes);
            writeln!(self.report, "{name}: `{}` {bytes:02x?}: {problem}", display(self.target, inst)).unwrap();
        }
    }

    fn assert_none(self) {
        assert!(self.forms.is_empty(), "{} forms are wrong:\n{}", self.forms.len(), self.report);
    }
}

#[test]
fn x86_64_meanings_match_the_processor() {
    model::check(Target::X86_64);
}

#[test]
fn aarch64_meanings_match_the_processor() {
    model::check(Target::AArch64);
}

#[test]
fn x86_64_encodings_decode() {
    decoder::check(Target::X86_64);
}

#[test]
fn aarch64_encodings_decode() {
    decoder::check(Target::AArch64);
}

#[test]
fn x86_64_damage_is_noticed() {
    damage::check(Target::X86_64);
}

#[test]
fn aarch64_damage_is_noticed() {
    damage::check(Target::AArch64);
}

/// On x86-64 an assembler may choose another encoding of the same text.
#[test]
fn aarch64_text_assembles_to_the_encoding() {
    assembler::check(Target::AArch64);
}
