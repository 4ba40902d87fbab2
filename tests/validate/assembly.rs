//! What a certificate can and cannot claim of inline assembly.

use std::process::Command;

use downright::{Level, Options, Target};
use downright_ir::{Block, GlobalId, Source};
use downright_isa::Reg;
use downright_proofs::certificate::{Certificate, Hint};
use downright_verify::Flaw;
use downright_verify::assembly::{Assembly, Input, Output, Site};
use downright_verify::elf::Image;
use object::{Object, ObjectSection};

use crate::user::certificate;

fn compile(module: &str, target: Target, level: Level) -> Vec<u8> {
    let mut options = Options::default();
    (options.target, options.level, options.certify) = (Some(target), level, true);
    downright::compile(module.as_bytes(), &options).unwrap()
}

struct Examined {
    sites: Vec<(u32, Result<Site, Flaw>)>,
    rest: Result<(), Flaw>,
}

impl Examined {
    fn first_flaw(&self) -> Option<&str> {
        let flaws = self.sites.iter().filter_map(|(_, site)| site.as_ref().err());
        flaws.chain(self.rest.as_ref().err()).next().map(|flaw| &*flaw.reason)
    }
}

/// Nothing if the certificate cannot be decoded.
fn examine(module: &str, object: &[u8]) -> Option<Examined> {
    let source = Source::open(module.as_bytes()).unwrap();
    let (globals, image) = (&source.module().globals, Image::open(object, source.module()).unwrap());
    let functions = Certificate::from_bytes(image.certificate().unwrap()).ok()?.functions;
    let hints = |id: GlobalId| {
        let own = functions.iter().find(|function| function.name == globals[id].name);
        own.map_or(&[][..], |function| &function.hints)
    };
    let block_address = |id, wanted: Block| {
        hints(id).iter().find_map(|hint| match *hint {
            Hint::BlockAddress { block, offset } if block == wanted.as_u32() => Some(offset),
            _ => None,
        })
    };
    let assembly = Assembly::new(&source, &image, hints, &block_address);
    let sites = globals.keys().flat_map(|id| assembly.sites(id).to_vec()).collect();
    Some(Examined { sites, rest: assembly.check_rest() })
}

/// A function of one call, which has these constraints, two arguments and two results.
fn two_by_two(template: &str, constraints: &str) -> String {
    format!(
        "declare void @first()\ndeclare void @second()\ndefine {{ i64, i64 }} @f(i64 %x) {{\n\
         %r = call {{ i64, i64 }} asm sideeffect \"{template}\", \"{constraints}\"(i64 %x, i64 %x)\n\
         ret {{ i64, i64 }} %r\n}}"
    )
}

#[test]
fn the_sites_of_real_programs_are_accepted() {
    let (x86, arm, both) = (&[Target::X86_64][..], &[Target::AArch64][..], &Target::ALL[..]);
    let cases = [
        ("asm_x86_64.c", x86, None),
        ("asm_intel.c", x86, Some("-masm=intel")),
        ("asm_aarch64.c", arm, None),
        ("asm_sections.c", both, None),
        ("asm_comdat.cpp", both, None),
    ];
    for (file, targets, flag) in cases {
        for (&target, level) in targets.iter().flat_map(|target| [(target, Level::O0), (target, Level::O2)]) {
            let mut clang = Command::new("clang-22");
            clang.arg(format!("{}/tests/programs/cases/{file}", env!("CARGO_MANIFEST_DIR"))).args(flag);
            clang.args([format!("--target={}-linux-gnu", target.name()), format!("-{level:?}")]);
            let module = String::from_utf8(clang.args(["-S", "-emit-llvm", "-o-"]).output().unwrap().stdout).unwrap();
            let examined = examine(&module, &compile(&module, target, level)).unwrap();
            assert_eq!(examined.first_flaw(), None, "{file} for {target:?} at {level:?}");
            assert!(!examined.sites.is_empty(), "{file}");
        }
    }
}

#[test]
fn a_site_says_where_its_operands_are() {
    let module = two_by_two("add $0, $2, $3", "={x3},={@cceq},{x4},{x5},~{x6},~{v1},~{sp},~{memory}");
    let examined = examine(&module, &compile(&module, Target::AArch64, Level::O2)).unwrap();
    let [(start, Ok(site))] = &examined.sites[..] else { panic!("{:?}", examined.sites) };
    assert_eq!((site.instruction, site.end - start), (0, 8));
    assert_eq!(site.inputs, [(0, Input::Reg(Reg::general(4))), (1, Input::Reg(Reg::general(5)))]);
    assert!(matches!(site.outputs[..], [(0, Output::Reg(sum)), (1, Output::Reg(_))] if sum == Reg::general(3)));
    assert_eq!(site.clobbered, [Reg::general(6), Reg::vector(1)]);
}

/// The object is made with named registers, so its bytes and its certificate agree, and only the constraints object.
#[test]
fn operands_must_keep_their_constraints() {
    let (template, named) = ("lea ($2,$3), $0; mov $0, $1", "={rax},={rsi},{rax},{rcx}");
    let object = compile(&two_by_two(template, named), Target::X86_64, Level::O2);
    let (not_allowed, shares) = (Some("does not allow"), Some("shares a register"));
    for (constraints, fault) in [
        ("=r,=&r,r,r,~{rdx}", None),
        ("=&r,=r,0,Q", None),
        ("=a,=S,r,c,~{rcx}", None),
        ("=&r,=r,r,r", shares),
        ("=r,=r,r,1", Some("is not where its output is")),
        ("=r,=Q,r,r", not_allowed),
        ("=r,=r,r,d", not_allowed),
        ("=r,=r,r,r,~{rcx}", not_allowed),
        ("=r,=r,r,r,~{esi}", not_allowed),
        ("=r,={@ccz},r,r", not_allowed),
    ] {
        let examined = examine(&two_by_two(template, constraints), &object).unwrap();
        let (flaw, count) = (examined.first_flaw(), examined.sites.len());
        assert_eq!((flaw.is_some(), count), (fault.is_some(), 1), "{constraints}: {flaw:?}");
        assert!(flaw.zip(fault).is_none_or(|(flaw, fault)| flaw.contains(fault)), "{flaw:?}");
    }
}

#[test]
fn a_number_must_be_extended_as_its_constraint_says() {
    let module = |number| {
        format!("define void @f() {{\ncall void asm sideeffect \".quad ${{0:c}}\", \"n\"({number})\nret void\n}}")
    };
    let object = compile(&module("i32 255"), Target::X86_64, Level::O2);
    assert_eq!(examine(&module("i16 255"), &object).unwrap().first_flaw(), None);
    assert!(examine(&module("i8 255"), &object).unwrap().first_flaw().unwrap().contains("does not allow"));
}

#[test]
fn other_text_is_not_accepted() {
    let module = |template: &str, own: &str| format!("module asm \"{own}\"\n{}", two_by_two(template, "=r,=r,r,r"));
    let (template, own) = ("call first; call second", ".data; .globl both; both: .quad first, second");
    let object = compile(&module(template, own), Target::X86_64, Level::O2);
    assert_eq!(examine(&module(template, own), &object).unwrap().first_flaw(), None);
    for (template, own, fault) in [
        ("call first; jmp second", own, "the bytes are not"),
        ("call first; call first", own, "the relocations are not"),
        ("call first", own, "another length"),
        ("", own, "an empty template"),
        (".balign 4096; call first; call second", own, "not aligned"),
        ("no such instruction", own, "the assembler failed"),
        (template, ".data; .globl both; both: .quad first, 1", "no copy"),
        (template, ".data; .globl both; both: .quad second, first", "the relocations are not"),
        (template, ".data; .weak both; both: .quad first, second", "the symbol `both`"),
        (template, ".data; .globl both; .quad first; both: .quad second", "the symbol `both`"),
    ] {
        let examined = examine(&module(template, own), &object).unwrap();
        let flaw = examined.first_flaw();
        assert!(flaw.is_some_and(|flaw| flaw.contains(fault)), "{template} with {own}: {flaw:?}");
    }
}

/// The template names every operand, so no other claim gives its bytes.
#[test]
fn damage_is_found() {
    let module = two_by_two("lea ($2,$3), $0; mov $0, $1", "=&r,=r,r,r");
    let object = compile(&module, Target::X86_64, Level::O2);
    let honest = examine(&module, &object).unwrap().sites;
    let [(start, Ok(site))] = &honest[..] else { panic!("{honest:?}") };
    let (text, _) = object::File::parse(&*object).unwrap().section_by_name(".text").unwrap().file_range().unwrap();
    let damaged = |at: usize, bits: u8| {
        let mut object = object.clone();
        object[at] ^= bits;
        examine(&module, &object)
    };
    for offset in *start..site.end {
        assert!(damaged(text as usize + offset as usize, 1).unwrap().first_flaw().is_some());
    }
    for (at, bits) in certificate(&object).flat_map(|at| [1, 2, 0x40].map(|bits| (at, bits))) {
        let sites = damaged(at, bits).map_or(Vec::new(), |examined| examined.sites);
        assert!(sites.iter().all(|site| site.1.is_err() || *site == honest[0]), "{sites:?}");
    }
}
