//! Damages the built-in rules mechanically. Whatever concrete evaluation then shows to be wrong must be refuted.

use std::cell::{Cell, RefCell};

use downright_ir::semantics::Concrete;
use downright_proofs::{Instance, Kind, Library, Rule, RuleFile, obligation};
use downright_verify::Z3;
use downright_verify::gate::{Theorem, Verdict};
use fastrand::Rng;

/// How many wrong rules each kind of damage must make.
const WANTED: usize = 40;

/// The ways to damage a declaration.
type Damage = fn(&str) -> Vec<String>;

/// The declaration with one word replaced, for each word that `replace` has a substitute for.
fn with_a_word(text: &str, replace: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let (mut start, mut damaged) = (0, Vec::new());
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        let end = start + word.len();
        damaged.extend(replace(word).map(|new| format!("{}{new}{}", &text[..start], &text[end..])));
        start = end + text[end..].chars().next().map_or(0, char::len_utf8);
    }
    damaged
}

/// Exchanges a word for the other of its pair. `pairs` is words in twos.
fn exchanged(text: &str, pairs: &str) -> Vec<String> {
    let words = Vec::from_iter(pairs.split_whitespace());
    with_a_word(text, |word| Some(words[words.iter().position(|&known| known == word)? ^ 1].into()))
}

fn operator(text: &str) -> Vec<String> {
    exchanged(text, "add sub  and or  xor mul  shl lshr  eq ne  ult ule  slt sle  udiv urem  fadd fsub  fmul fdiv")
}

fn width(text: &str) -> Vec<String> {
    exchanged(text, "i8 i16  i32 i64  float double  v16i8 v8i16  v4i32 v2i64")
}

fn signedness(text: &str) -> Vec<String> {
    let pairs = "zext sext  lshr ashr  lsr asr  shr sar  ult slt  ugt sgt  ule sle  uge sge  udiv sdiv  urem srem  \
        div idiv  umulh smulh  umin smin  umax smax  fptoui fptosi  uitofp sitofp  nuw nsw  u s";
    exchanged(text, pairs)
}

fn constant(text: &str) -> Vec<String> {
    with_a_word(text, |word| Some((word.parse::<u64>().ok()? ^ 1).to_string()))
}

fn dropped_guard(text: &str) -> Vec<String> {
    text.rfind(" if ").map(|guard| text[..guard].into()).into_iter().collect()
}

/// Whether some choice of small, extreme and arbitrary values meets the premise and breaks a claim.
fn is_seen_to_be_wrong(rule: &Rule) -> bool {
    let (random, previous) = (RefCell::new(Rng::with_seed(7)), Cell::new(0));
    let choose = |width: u32| {
        let random = &mut *random.borrow_mut();
        let (any, bit) = (random.u128(..), random.u32(..width.min(128)));
        let values = [0, 1, u128::MAX, bit.into(), 1 << bit, (1 << bit) - 1, any >> (127 - bit), any, previous.get()];
        previous.set(random.choice(values).unwrap());
        previous.get()
    };
    (0..300).any(|_| {
        let concrete = Concrete::choosing(&choose);
        let obligation = obligation::state(rule, &concrete);
        obligation.claims.iter().any(|claim| Concrete::holds(obligation.premise & !claim.holds))
    })
}

/// The built-in files with only the sets, classes and operands that other rules need, so that they load quickly.
fn declarations(library: &Library) -> Vec<RuleFile> {
    let mut files = library.files.clone();
    for Instance { file, span, .. } in library.instances.iter().filter(|one| !matches!(one.rule.kind, Kind::Operand(_)))
    {
        files[*file].text.replace_range(span.clone(), &" ".repeat(span.len()));
    }
    files
}

fn check(damage: Damage) {
    let (library, z3, mut random) = (super::built_in(), Z3::load().unwrap(), Rng::with_seed(1));
    let rest = declarations(&library);
    let mut rules = Vec::from_iter(library.instances.chunk_by(|a, b| (a.file, &a.span) == (b.file, &b.span)));
    random.shuffle(&mut rules);
    let wrong = rules.into_iter().filter_map(|instances| {
        let Instance { file, span, .. } = &instances[0];
        let damaged = random.choice(damage(&library.files[*file].text[span.clone()]))?;
        let mut files = rest.clone();
        files[*file].text.replace_range(span.clone(), &damaged);
        let mut instances = Library::new(files).ok()?.instances;
        instances.retain(|instance| instance.file == *file && instance.span.start == span.start);
        random.choice(instances).filter(|instance| is_seen_to_be_wrong(&instance.rule.as_it_fires()))
    });
    let refute = |instance: &Instance| {
        let verdict = Theorem::Rule(instance).prove(z3);
        assert!(matches!(verdict, Verdict::Refuted { .. }), "{}: {verdict:?}", instance.text);
    };
    assert_eq!(wrong.take(WANTED).inspect(refute).count(), WANTED);
}

#[test]
fn a_wrong_operator_is_refuted() {
    check(operator);
}

#[test]
fn a_wrong_width_is_refuted() {
    check(width);
}

#[test]
fn a_wrong_signedness_is_refuted() {
    check(signedness);
}

#[test]
fn a_wrong_constant_is_refuted() {
    check(constant);
}

#[test]
fn a_dropped_guard_is_refuted() {
    check(dropped_guard);
}
