//! The validator's reading of an object: data, symbols, and the tables beside the code.

use std::collections::BTreeMap;
use std::ops::Range;

use downright::{Options, Target};
use downright_ir::{Address, Clause, Constant, GlobalId, LandingPad, Module};
use downright_verify::Flaw;
use downright_verify::elf::{Fixed, FunctionCode, Handling, Image};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::user::section;

const GLOBALS: &str = include_str!("data/globals.ll");

fn compile(text: &str, target: Target) -> Vec<u8> {
    let mut options = Options::default();
    (options.target, options.certify) = (Some(target), true);
    downright::compile(text.as_bytes(), &options).unwrap()
}

fn read(text: &str) -> Module {
    downright_ir::read(text.as_bytes()).unwrap()
}

fn named(module: &Module, name: &str) -> GlobalId {
    module.globals.iter().find(|(_, global)| *global.name == *name.as_bytes()).unwrap().0
}

/// By the name of the definition, or `rest`.
fn flaws_of(image: &Image, module: &Module) -> BTreeMap<String, Flaw> {
    let rows = module.globals.iter().filter(|(_, global)| global.is_emitted()).map(|(id, global)| {
        let is_function = global.signature().is_some();
        let outcome = if is_function { image.function(id).map(drop) } else { image.check_global(id, &|_, _| None) };
        (global.name.escape_ascii().to_string(), outcome)
    });
    let rows = rows.chain([("rest".to_owned(), image.check_rest())]);
    rows.filter_map(|(name, outcome)| Some((name, outcome.err()?))).collect()
}

fn blamed(object: &[u8], module: &Module) -> Vec<String> {
    flaws_of(&Image::open(object, module).unwrap(), module).into_keys().collect()
}

/// The bytes of the file that a symbol covers.
fn bytes_of(object: &[u8], name: &str) -> Range<usize> {
    let file = object::File::parse(object).unwrap();
    let symbol = file.symbol_by_name(name).unwrap();
    let (start, _) = file.section_by_index(symbol.section_index().unwrap()).unwrap().file_range().unwrap();
    (start + symbol.address()) as usize..(start + symbol.address() + symbol.size()) as usize
}

fn flipped(object: &[u8], at: usize, bit: u8) -> Vec<u8> {
    let mut damaged = object.to_vec();
    damaged[at] ^= 1 << bit;
    damaged
}

/// Each relocation in these functions is a call's, and covers its last four bytes.
fn call_ends(code: &FunctionCode) -> Vec<u32> {
    code.relocations.iter().map(|relocation| relocation.offset + 4).collect()
}

#[test]
fn what_the_compiler_writes_is_accepted() {
    let module = read(GLOBALS);
    for target in Target::ALL {
        let object = compile(GLOBALS, target);
        assert_eq!(flaws_of(&Image::open(&object, &module).unwrap(), &module), BTreeMap::new());
    }
}

#[test]
fn a_wrong_byte_is_refuted_with_both_values() {
    let (module, object) = (read(GLOBALS), compile(GLOBALS, Target::X86_64));
    let damaged = flipped(&object, bytes_of(&object, "numbers").start + 2, 4);
    let values = vec![("in the source".into(), "0x2".into()), ("in the object".into(), "0x12".into())];
    let flaw = Flaw { line: Some(4), values, ..Flaw::refuted("the byte at offset 2 differs") };
    assert_eq!(flaws_of(&Image::open(&damaged, &module).unwrap(), &module), [("numbers".into(), flaw)].into());
}

#[test]
fn every_bit_of_a_variable_counts_but_padding_and_undef() {
    let module = read(GLOBALS);
    for target in Target::ALL {
        let object = compile(GLOBALS, target);
        for symbol in ["numbers", ".Ltmp", "record", "table", "distance", "lanes", "wide", "mine", "shared", "placed"] {
            let name = symbol.trim_start_matches(".L");
            for (offset, at) in bytes_of(&object, symbol).enumerate() {
                let is_free = matches!((name, offset), ("record", 1..8) | ("wide", 25..));
                let wanted = if is_free { vec![] } else { vec![name] };
                for bit in 0..8 {
                    assert_eq!(blamed(&flipped(&object, at, bit), &module), wanted, "{name}: bit {bit} of {offset}");
                }
            }
        }
    }
}

#[test]
fn a_damaged_relocation_in_data_is_blamed_on_its_variable() {
    let module = read(GLOBALS);
    for target in Target::ALL {
        let object = compile(GLOBALS, target);
        for (relocations, name) in [(".rela.data", "record"), (".rela.data.rel.ro", "table")] {
            for (at, bit) in section(&object, relocations).unwrap().flat_map(|at| (0..8).map(move |bit| (at, bit))) {
                let blamed = blamed(&flipped(&object, at, bit), &module);
                assert!(blamed.contains(&name.to_owned()) && blamed.len() <= 2, "bit {bit} of {at:#x}: {blamed:?}");
            }
        }
    }
}

/// The object comes from the changed source, as a faulty compiler's might.
#[test]
fn an_object_from_other_source_is_blamed_where_it_differs() {
    let changes = [
        ("@numbers = constant", "@numbers = weak constant", "numbers"),
        ("@numbers = constant", "@numbers = global", "numbers"),
        ("@lanes = hidden global", "@lanes = global", "lanes"),
        ("@lanes = hidden global", "@lanes = hidden constant", "lanes"),
        ("@zeros = internal", "@zeros = hidden", "zeros"),
        ("[64 x i8]", "[63 x i8]", "zeros"),
        ("i32 9, align 32", "i32 9", "tmp"),
        ("private constant i32 9, align 32", "private unnamed_addr constant i32 9", "tmp"),
        ("common global", "global", "tentative"),
        ("thread_local global", "global", "mine"),
        ("i32 6, comdat", "i32 6", "llvm.global_ctors rest shared"),
        ("section \"own\"", "section \"other\"", "placed"),
        ("extern_weak", "external", "rest"),
        ("alias i16, getelementptr (i8, ptr @numbers, i64 2)", "alias i16, ptr @numbers", "middle"),
        ("ifunc void ()", "alias void ()", "chosen"),
        ("i32 101", "i32 102", "llvm.global_ctors rest"),
        ("i32 101, ptr @start", "i32 101, ptr @thrower", "llvm.global_ctors"),
        ("[ptr @placed]", "[ptr @wide]", "llvm.used"),
        ("@absent =", "@extra = global i8 0\n@absent =", "rest"),
        ("@absent =", "@extra = private global ptr @start, section \".init_array\"\n@absent =", "rest"),
        ("define internal void @start()", "define internal void @start() nounwind", "start"),
        ("define i32 @catcher()", "define weak i32 @catcher()", "catcher"),
        ("personality ptr @__gxx_personality_v0", "personality ptr @thrower", "catcher"),
    ];
    let module = read(GLOBALS);
    for target in Target::ALL {
        for (old, new, names) in changes {
            let object = compile(&GLOBALS.replace(old, new), target);
            assert_eq!(blamed(&object, &module).join(" "), names, "{new} for {target:?}");
        }
    }
}

#[test]
fn the_note_claims_just_the_protections_asked_for() {
    for (target, flag) in [(Target::X86_64, "cf-protection-return"), (Target::AArch64, "branch-target-enforcement")] {
        let hardened = format!("{GLOBALS}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 8, !\"{flag}\", i32 1}}");
        assert_eq!(blamed(&compile(&hardened, target), &read(&hardened)), [""; 0]);
        assert_eq!(blamed(&compile(&hardened, target), &read(GLOBALS)), ["rest"]);
        assert_eq!(blamed(&compile(GLOBALS, target), &read(&hardened)), ["rest"]);
    }
}

#[test]
fn assembly_may_define_and_restate_symbols() {
    let text = format!("module asm \".weak wide; .data; .globl extra; extra: .byte 1\"\n{GLOBALS}");
    for target in Target::ALL {
        let object = compile(&text, target);
        assert_eq!(blamed(&object, &read(&text)), [""; 0]);
        assert_eq!(blamed(&object, &read(GLOBALS)), ["rest", "wide"]);
    }
}

#[test]
fn only_assembly_that_may_define_something_excuses_an_extra_symbol() {
    let (module, object) = (read(GLOBALS), compile(&format!("{GLOBALS}@extra = global i8 0"), Target::X86_64));
    for (template, excuses) in [("1: nop; .p2align 4\n.Lend: jmp 1b", false), ("nop; .globl extra", true)] {
        let image = Image::open(&object, &module).unwrap();
        image.note_assembly(template.as_bytes());
        assert_eq!(image.check_rest().is_ok(), excuses, "{template}");
    }
}

#[test]
fn only_what_nothing_can_change_is_read_only() {
    let module = read(GLOBALS);
    for target in Target::ALL {
        let object = compile(GLOBALS, target);
        let image = Image::open(&object, &module).unwrap();
        let address = |name| image.address_of(named(&module, name)).unwrap();
        assert_eq!(image.read_only(address("tmp"), 4), Some(Fixed::Bits(9)));
        assert_eq!(image.read_only(address("distance"), 4), Some(Fixed::Relative(address("zeros"))));
        assert_eq!(image.read_only(address("distance"), 2), None);
        assert_eq!(image.read_only(address("text").plus(4), 2), Some(Fixed::Bits(b'o'.into())));
        // Merging may put anything after a string, and another library may supply `@numbers`.
        assert_eq!(image.read_only(address("text").plus(5), 2), None);
        assert_eq!(image.read_only(address("numbers"), 2), None);
        assert_eq!(image.read_only(address("lanes"), 1), None);
        assert_eq!(["tmp", "literal", "absent"].map(|name| image.base_align(address(name).base)), [32, 8, 1]);
        assert_eq!(image.address_of_name(b"thrower"), Some(address("thrower")));
        assert_eq!(image.name_of(address("thrower")), Some(&b"thrower"[..]));
    }
}

#[test]
fn tables_are_read_as_an_unwinder_reads_them() {
    let module = read(GLOBALS);
    let id = named(&module, "catcher");
    let pad = module.bodies[id].as_ref().unwrap().pads.values().next().unwrap();
    let ty = |name| Constant::Address(Address::Global(named(&module, name)));
    for target in Target::ALL {
        let object = compile(GLOBALS, target);
        let image = Image::open(&object, &module).unwrap();
        let code = image.function(id).unwrap();
        let [call, invoke] = call_ends(&code)[..] else { panic!("{:?}", code.relocations) };
        let row = code.unwind_row(call).unwrap().unwrap();
        assert_eq!((row.cfa.1, row.return_address, row.signed), (16, Some(-8), false));
        assert_eq!(image.function(named(&module, "resolver")).unwrap().unwind_row(1), Ok(None));

        assert_eq!(code.handling(call), Ok(Handling::PassesThrough));
        let Ok(Handling::Pad { action, .. }) = code.handling(invoke) else { panic!("the invoke has no pad") };
        assert_eq!(code.handles(action, pad), Ok(()));
        let selectors =
            [ty("first_type"), ty("second_type"), Constant::Zero, ty("absent")].map(|it| code.selector(&it));
        assert_eq!(selectors, [Some(1), Some(2), Some(3), None]);
        let changes: [&dyn Fn(&mut LandingPad); 5] = [
            &|pad| pad.cleanup = false,
            &|pad| pad.clauses.reverse(),
            &|pad| pad.clauses.truncate(2),
            &|pad| pad.clauses[0] = Clause::Catch(ty("second_type")),
            &|pad| pad.clauses[1] = Clause::Filter(vec![]),
        ];
        for change in changes {
            let mut other = pad.clone();
            change(&mut other);
            assert!(code.handles(action, &other).is_err(), "{other:?}");
        }
    }
}

#[test]
fn a_damaged_unwind_entry_leaves_the_next_function_alone() {
    let module = read(GLOBALS);
    for target in Target::ALL {
        let object = compile(GLOBALS, target);
        let length = |at: usize| 4 + u32::from_le_bytes(object[at..at + 4].try_into().unwrap()) as usize;
        let common = section(&object, ".eh_frame").unwrap().start;
        let entry = common + length(common);
        // Its length, its common part, and its code's address and length.
        for (at, bit) in (entry..entry + 16).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            let blamed = blamed(&flipped(&object, at, bit), &module);
            assert!(!blamed.is_empty() && !blamed.contains(&"catcher".to_owned()), "bit {bit} of {at:#x}: {blamed:?}");
        }
    }
}

#[test]
fn no_damage_makes_the_reader_panic() {
    let (module, mut random) = (read(GLOBALS), fastrand::Rng::with_seed(4));
    let (id, mut opened) = (named(&module, "catcher"), 0);
    let pad = module.bodies[id].as_ref().unwrap().pads.values().next().unwrap();
    for object in Target::ALL.map(|target| compile(GLOBALS, target)) {
        for at in 0..object.len() {
            let mut damaged = flipped(&object, at, random.u8(..8));
            if random.bool() {
                damaged[at & !7..].iter_mut().take(8).for_each(|byte| *byte = 0xff);
            }
            let Ok(image) = Image::open(&damaged, &module) else { continue };
            opened += 1;
            flaws_of(&image, &module);
            for place in module.globals.keys().filter_map(|id| image.address_of(id)) {
                assert!(image.base_align(place.base).is_power_of_two());
                image.read_only(place, 4);
            }
            let Ok(code) = image.function(id) else { continue };
            for end in call_ends(&code) {
                _ = code.unwind_row(end);
                if let Ok(Handling::Pad { action, .. }) = code.handling(end) {
                    _ = code.handles(action, pad);
                }
            }
        }
    }
    assert!(opened > 1000);
}
