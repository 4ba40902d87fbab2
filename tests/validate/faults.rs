//! Wrong objects, each with a certificate that fits its fault.
//!
//! A case in `faults/` is a module that defines `@f`. Where it says `⟨this|that⟩`, the right twin has the first and the
//! wrong twin the second. A case with no code is compiled, and each twin's object is checked against the right twin's
//! source. Otherwise a line such as `--- x86_64` starts the code of `@f`, in which symbols give the hints:
//!
//! | Symbol | Hint |
//! |---|---|
//! | `cut.2:` | A cut for block 2 |
//! | `runtime:` | The call that ends here does an operation's work |
//! | `local.3 = -16` | The place of the `alloca` that is instruction 3 |

use std::fs;
use std::path::Path;

use downright::{Level, Options, Target, ValidateOptions, Verdict};
use downright_proofs::certificate::{Certificate, Cut, FunctionHints, Hint, SECTION};
use object::{Object, ObjectSymbol};

use crate::user::{User, certificate};

#[derive(Clone, Copy)]
enum Twin {
    Right,
    Wrong,
}

/// An object, and the source that it claims to come from.
struct Claim {
    name: String,
    source: String,
    object: Vec<u8>,
}

impl Claim {
    fn verdict(&self) -> (Verdict, String) {
        let mut options = ValidateOptions::default();
        (options.functions, options.threads) = (vec!["f".into()], Some(std::num::NonZeroUsize::MIN));
        let report = downright::validate(self.source.as_bytes(), &self.object, &options);
        let finding = report.unwrap_or_else(|refusal| panic!("{}: {refusal}", self.name)).functions.remove(0);
        (finding.verdict(), finding.flaw.map(|flaw| flaw.reason).unwrap_or_default())
    }

    fn hints(&self) -> Vec<Hint> {
        Certificate::from_bytes(&self.object[certificate(&self.object)]).unwrap().functions.remove(0).hints
    }

    fn with_hints(&self, hints: Vec<Hint>) -> Self {
        Self {
            name: format!("{} with {hints:?}", self.name),
            source: self.source.clone(),
            object: certified(&self.object, hints),
        }
    }
}

/// The object with other hints in its certificate's section, which moves to the end of the file.
fn certified(object: &[u8], hints: Vec<Hint>) -> Vec<u8> {
    let bytes =
        Certificate { functions: vec![FunctionHints { name: (*b"f").into(), hints }], rules: Vec::new() }.to_bytes();
    let extent = |start: usize, size: usize| [start, size].map(|number| (number as u64).to_le_bytes()).concat();
    let old = certificate(object);
    let header = object.windows(16).rposition(|window| window == extent(old.start, old.len())).unwrap();
    [&object[..header], &extent(object.len(), bytes.len()), &object[header + 16..], &bytes].concat()
}

fn chosen(case: &str, twin: Twin) -> String {
    let mut parts = case.split('⟨');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (choice, rest) = part.split_once('⟩').unwrap();
        text + choice.split('|').nth(twin as usize).unwrap() + rest
    })
}

fn assembled(target: &str, code: &str) -> Vec<u8> {
    let user = User::with("");
    let function = format!(".globl f\n.type f, %function\n.p2align 4\nf:\n{code}\n.size f, . - f\n");
    user.write("in.s", format!("{function}.section {SECTION}, \"e\"\n.byte 0\n"));
    user.run_program(&format!("{target}-linux-gnu-as"), "in.s -o in.o", 0);
    let object = user.read("in.o");
    let file = object::File::parse(&*object).unwrap();
    let hints = file.symbols().filter_map(|symbol| {
        let (name, value) = (symbol.name().unwrap(), symbol.address());
        Some(match name.split_once('.') {
            Some(("cut", block)) => {
                Hint::Cut(Cut { offset: value as u32, block: block.parse().unwrap(), loop_end: None, live: u64::MAX })
            }
            Some(("local", number)) => Hint::Local { instruction: number.parse().unwrap(), offset: value as i32 },
            None if name == "runtime" => Hint::RuntimeCall { end: value as u32 },
            _ => return None,
        })
    });
    certified(&object, hints.chain([Hint::Optimised]).collect())
}

fn claims_of(path: &Path, twin: Twin) -> Vec<Claim> {
    let (case, name) = (fs::read_to_string(path).unwrap(), path.file_stem().unwrap().display());
    let text = chosen(&case, twin);
    if let Some((source, codes)) = text.split_once("\n--- ") {
        let claim = |code: &str| {
            let (target, code) = code.split_once('\n').unwrap();
            Claim { name: format!("{name} {target}"), source: source.into(), object: assembled(target, code) }
        };
        return codes.split("\n--- ").map(claim).collect();
    }
    let claim = |(target, level): (Target, Level)| {
        let mut options = Options::default();
        (options.target, options.level, options.certify) = (Some(target), level, true);
        let object = downright::compile(text.as_bytes(), &options).unwrap();
        Claim { name: format!("{name} {} {level:?}", target.name()), source: chosen(&case, Twin::Right), object }
    };
    Target::ALL.into_iter().flat_map(|target| [(target, Level::O0), (target, Level::O2)]).map(claim).collect()
}

fn claims(folder: &str, twin: Twin) -> Vec<Claim> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/validate/faults").join(folder));
    let mut paths = Vec::from_iter(folder.unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.iter().flat_map(|path| claims_of(path, twin)).collect()
}

/// Checks that just the right twins are proved, and lists why the wrong ones are not.
fn outcomes(folder: &str) -> String {
    let (mut list, mut errors) = (String::new(), String::new());
    for (right, wrong) in claims(folder, Twin::Right).iter().zip(claims(folder, Twin::Wrong)) {
        if let (Verdict::Unknown | Verdict::Refuted, reason) = right.verdict() {
            errors += &format!("{}: the right twin is not proved: {reason}\n", right.name);
        }
        match wrong.verdict() {
            (Verdict::Proved, _) => errors += &format!("{}: the wrong twin is proved\n", wrong.name),
            (verdict, reason) => list += &format!("{}: {verdict:?}: {reason}\n", wrong.name),
        }
    }
    assert!(errors.is_empty(), "{errors}");
    list
}

#[test]
fn a_fault_in_any_stage_is_caught() {
    insta::assert_snapshot!(outcomes("stages"));
}

#[test]
fn faults_that_aim_at_the_checker_are_caught() {
    insta::assert_snapshot!(outcomes("checker"));
}

#[test]
fn faults_that_show_once_linked_are_caught() {
    insta::assert_snapshot!(outcomes("linking"));
}

#[test]
fn right_code_that_cannot_be_proved_is_not_refuted() {
    for claim in claims("unprovable", Twin::Right) {
        assert_eq!(claim.verdict().0, Verdict::Unknown, "{}", claim.name);
    }
}

#[test]
fn a_refutation_shows_the_line_the_instructions_and_the_values() {
    let shown =
        ["rare_constant x86_64 O2", "stored_value aarch64 O2", "inverted_branch x86_64 O0", "spill_slots aarch64"];
    let mut reports = String::new();
    for claim in claims("stages", Twin::Wrong).iter().filter(|claim| shown.contains(&&*claim.name)) {
        let user = User::with(&claim.source);
        user.write("in.o", &claim.object);
        let row = &user.json("validate in.ll in.o --function f", 1)["functions"][0];
        let count = |field: &str| row[field].as_array().unwrap().len();
        assert!(row["line"].as_u64() > Some(2) && count("instructions") > 0 && count("values") >= 2, "{row}");
        reports += &user.run("validate in.ll in.o --function f", 1);
    }
    insta::assert_snapshot!(reports);
}

/// Drops, repeats, moves, changes or invents a hint.
fn damage(hints: &mut Vec<Hint>, random: &mut fastrand::Rng) {
    let (at, other) = (random.usize(..hints.len().max(1)), random.usize(..=hints.len()));
    let (offset, number, place) = (random.u32(..48), random.u32(..6), 4 * random.i32(-12..2));
    let cut = Cut { offset, block: number, loop_end: random.choice([None, Some(0), Some(9)]).unwrap(), live: !0 };
    match (random.u8(..10), hints.get_mut(at)) {
        (0, Some(_)) => drop(hints.remove(at)),
        (1, Some(hint)) => {
            let copy = hint.clone();
            hints.insert(other, copy);
        }
        (2..6, Some(Hint::Cut(own))) => {
            let changes = [
                Cut { offset, ..*own },
                Cut { block: number, ..*own },
                Cut { loop_end: cut.loop_end, ..*own },
                Cut { live: own.live & random.u64(..), ..*own },
            ];
            *own = random.choice(changes).unwrap();
        }
        (2..6, Some(Hint::Local { offset, .. })) => *offset = place,
        _ => {
            let inventions = [
                Hint::Cut(cut),
                Hint::EmptyCut(cut),
                Hint::Local { instruction: number, offset: place },
                Hint::SavedRegisters { offset: 16 * place },
                Hint::Canary { offset: place },
                Hint::RuntimeCall { end: offset },
                Hint::BlockAddress { block: number, offset },
                Hint::Answer { instruction: number, value: offset.into() },
                Hint::Floor { offset: 4 * place, outgoing: 16 * (number % 2), align: 16 },
                Hint::Inlined { instruction: number, callee: offset % 3 },
                Hint::Optimised,
            ];
            hints.insert(other, random.choice(inventions).unwrap());
        }
    }
}

fn never_gives(twin: Twin, verdict: Verdict) {
    let mut random = fastrand::Rng::with_seed(4);
    for claim in ["stages", "checker"].into_iter().flat_map(|folder| claims(folder, twin)) {
        for _ in 0..4 {
            let mut hints = claim.hints();
            (0..random.u8(1..4)).for_each(|_| damage(&mut hints, &mut random));
            let damaged = claim.with_hints(hints);
            assert_ne!(damaged.verdict().0, verdict, "{}", damaged.name);
        }
    }
}

#[test]
fn no_certificate_gets_a_wrong_object_proved() {
    never_gives(Twin::Wrong, Verdict::Proved);
}

#[test]
fn no_certificate_gets_a_right_object_refuted() {
    never_gives(Twin::Right, Verdict::Refuted);
}
