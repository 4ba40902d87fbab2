//! What `--certify` adds to an object.

use downright::{Level, Options, Target, Verdict};
use downright_proofs::certificate::{Certificate, Cut, Hint, SECTION, Unreadable};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind};

use crate::user::{SAMPLE, User, certificate, section};

const HINTS: &str = include_str!("data/hints.ll");

pub fn compile(module: &str, target: Target, level: Level, certify: bool) -> Vec<u8> {
    let mut options = Options::default();
    (options.target, options.level, options.certify) = (Some(target), level, certify);
    downright::compile(module.as_bytes(), &options).unwrap()
}

pub fn configurations() -> impl Iterator<Item = (Target, Level)> {
    Target::ALL.into_iter().flat_map(|target| [(target, Level::O0), (target, Level::O2)])
}

pub fn hints(object: &[u8], name: &str) -> Vec<Hint> {
    let functions = Certificate::from_bytes(&object[certificate(object)]).unwrap().functions;
    functions.into_iter().find(|function| *function.name == *name.as_bytes()).unwrap().hints
}

macro_rules! pick {
    ($hints:expr, $pattern:pat => $value:expr) => {
        Vec::from_iter($hints.iter().filter_map(|hint| if let $pattern = *hint { Some($value) } else { None }))
    };
}

#[test]
fn certifying_changes_no_code_data_or_relocation() {
    let contents = |object: &[u8]| {
        let file = object::File::parse(object).unwrap();
        let relocation = |(offset, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { panic!("{relocation:?}") };
            let symbol = file.symbol_by_index(index).unwrap();
            let symbol = (symbol.name().unwrap().to_owned(), symbol.section(), symbol.address());
            (offset, relocation.flags(), symbol, relocation.addend())
        };
        let kept = file.sections().filter(|it| it.kind() != SectionKind::Metadata && it.name() != Ok(SECTION));
        Vec::from_iter(kept.map(|kept| {
            let relocations = Vec::from_iter(kept.relocations().map(relocation));
            (kept.name().unwrap().to_owned(), kept.flags(), kept.data().unwrap().to_vec(), relocations)
        }))
    };
    for (target, level) in configurations() {
        let plain = compile(HINTS, target, level, false);
        assert_eq!(section(&plain, SECTION), None);
        assert!(contents(&plain) == contents(&compile(HINTS, target, level, true)), "{target:?} at {level:?}");
    }
}

#[test]
fn the_layout_of_the_text_leaves_no_trace() {
    let spread = HINTS.replace('\n', " ; a remark\n\n").replace("%again", "%once_more");
    for (target, level) in configurations() {
        assert!(compile(HINTS, target, level, true) == compile(&spread, target, level, true));
    }
}

#[test]
fn linkers_drop_the_certificate() {
    let user = User::having_compiled(SAMPLE);
    for linker in ["ld", "ld.lld-22"] {
        user.run_program(linker, "-shared in.o -o out.so", 0);
        assert!(section(&user.read("out.so"), ".text").is_some());
        assert_eq!(section(&user.read("out.so"), SECTION), None, "{linker}");
    }
}

#[test]
fn a_partial_link_keeps_certificates_only_until_the_final_one() {
    let user = User::having_compiled(SAMPLE);
    user.write("other.ll", "define void @other() {\n  ret void\n}");
    user.run("compile other.ll -o other.o --certify", 0);
    for linker in ["ld", "ld.lld-22"] {
        user.run_program(linker, "-r in.o other.o -o both.o", 0);
        let both = user.read("both.o");
        assert_eq!(Certificate::from_bytes(&both[certificate(&both)]), Err(Unreadable::Merged), "{linker}");
        user.run_program(linker, "-shared both.o -o out.so", 0);
        assert_eq!(section(&user.read("out.so"), SECTION), None, "{linker}");
    }
}

#[test]
fn slots_lie_apart_below_the_canary() {
    for (target, level) in configurations() {
        let object = compile(HINTS, target, level, true);
        let locals = hints(&object, "locals");
        let mut places = pick!(locals, Hint::Local { instruction, offset } => (instruction, offset));
        let promoted = places.extract_if(.., |place| place.0 == 1).count() == 0;
        assert_eq!((promoted, locals.contains(&Hint::Optimised)), (level == Level::O2, level == Level::O2));
        let (&[(0, plain), (2, aligned)], &[canary]) =
            (&places[..], &pick!(locals, Hint::Canary { offset } => offset)[..])
        else {
            panic!("{locals:?}")
        };
        assert!(
            plain + 8 <= aligned && aligned % 16 == 0 && aligned + 48 + 64 <= canary && canary <= -16,
            "{locals:?}"
        );
        let saved = pick!(hints(&object, "variadic"), Hint::SavedRegisters { offset } => offset);
        assert!(matches!(saved[..], [offset] if offset <= -176 && offset % 16 == 0), "{saved:?}");
    }
}

#[test]
fn answers_are_recorded() {
    for (target, level) in configurations() {
        let hints = hints(&compile(HINTS, target, level, true), "answers");
        assert_eq!(pick!(hints, Hint::Answer { instruction, value } => (instruction, value)), [(1, 24), (2, 0)]);
    }
}

#[test]
fn a_runtime_call_is_marked_at_its_end() {
    for (target, level) in configurations() {
        let object = compile(HINTS, target, level, true);
        let file = object::File::parse(&*object).unwrap();
        let callee = RelocationTarget::Symbol(file.symbol_by_name("__udivti3").unwrap().index());
        let text = file.section_by_name(".text").unwrap();
        // On both targets a call's relocation covers its last four bytes.
        let end = text.relocations().find(|(_, relocation)| relocation.target() == callee).unwrap().0 + 4;
        let ends = pick!(hints(&object, "runtime"), Hint::RuntimeCall { end } => u64::from(end));
        assert_eq!(ends, [end - file.symbol_by_name("runtime").unwrap().address()]);
    }
}

#[test]
fn loops_are_cut_at_their_tops() {
    let cuts =
        |object: &[u8], name| pick!(hints(object, name), Hint::Cut(Cut { block, loop_end, .. }) => (block, loop_end));
    let source = format!("{HINTS}@keeps = global ptr @repeats\n");
    for (target, level) in configurations() {
        let object = compile(&source, target, level, true);
        assert_eq!(cuts(&object, "nested"), [(1, Some(1)), (2, Some(1))]);
        assert_eq!(cuts(&object, "runtime"), []);
        // Whether or not the jump is copied, the loop through it is cut.
        assert!(cuts(&object, "dispatch").iter().any(|&(_, loop_end)| loop_end.is_some()));
        assert_eq!(pick!(hints(&object, "dispatch"), Hint::BlockAddress { block, .. } => block), [2, 3]);
        if level == Level::O2 {
            let argument = target.isa().registers().general_arguments[0].index();
            let cuts = pick!(hints(&object, "repeats"), Hint::Cut(cut) => (cut.block, cut.loop_end, cut.live));
            assert_eq!(cuts, [(0, Some(0), 1 << argument)]);
        }
    }
}

/// The object was made from `hints.ll` and is never to be made again.
#[test]
fn the_first_format_is_still_read() {
    let object = include_bytes!("data/version_1.o");
    let functions = Certificate::from_bytes(&object[certificate(object)]).unwrap().functions;
    let lines = functions
        .iter()
        .flat_map(|function| function.hints.iter().map(|hint| format!("{}: {hint:?}\n", function.name.escape_ascii())));
    insta::assert_snapshot!(String::from_iter(lines));
    let report = downright::validate(HINTS.as_bytes(), object, &Default::default()).unwrap();
    assert_eq!((report.findings().count(), report.verdict()), (8, Verdict::Proved));
}

#[test]
fn bad_bytes_are_refused() {
    let object = compile(HINTS, Target::X86_64, Level::O2, true);
    let whole = &object[certificate(&object)];
    for length in 0..whole.len() {
        assert_eq!(Certificate::from_bytes(&whole[..length]), Err(Unreadable::Damaged));
    }
    let read = |parts: &[&[u8]]| Certificate::from_bytes(&parts.concat());
    let (header, huge) = (&whole[..12], b"\xff\xff\xff\xff\xff\xff\xff\xff\x7f");
    // Lengths of 2^63 - 1 for the functions, a name and its hints.
    for before in [&[][..], &[1], &[1, 0]] {
        assert_eq!(read(&[header, before, huge]), Err(Unreadable::Damaged));
    }
    assert_eq!(read(&[whole, &[0]]), Err(Unreadable::Damaged));
    assert_eq!(read(&[&header[..8], &[200, 0, 0, 0], b"anything"]), Err(Unreadable::Newer(200)));
}

#[test]
fn damage_never_panics_the_validator_or_refutes_right_code() {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, level) in configurations() {
        let object = compile(HINTS, target, level, true);
        let mut reports = 0;
        for _ in 0..50 {
            let mut damaged = object.clone();
            damaged[random.usize(certificate(&object))] ^= 1 << random.u8(..8);
            let Ok(report) = downright::validate(HINTS.as_bytes(), &damaged, &Default::default()) else { continue };
            assert_ne!(report.verdict(), Verdict::Refuted, "{report:#?}");
            reports += 1;
        }
        assert!(reports > 25, "most damage must reach the checker");
    }
}
