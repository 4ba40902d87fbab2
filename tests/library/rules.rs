//! A user's rules, from a file or a string.

use downright::{Emit, Ledger, Options, RuleFile, Rules, RulesError, Target, Unproved};
use downright_proofs::{Fingerprint, Library};

use crate::user::User;

const MODULE: &str = "target triple = \"x86_64-linux-gnu\"
define i32 @f(i32 %x) {
  %y = mul i32 %x, 77
  ret i32 %y
}";
const LOWERING: &str = "target x86_64\nlower mine  mul.i32(x, 77) => imul.i32 x, #77\n";
const WRONG: &str = "rewrite nearly  mul.i32(x, 77) => mul(x, 76)\n";

/// What `verify-rules --update` would write if it proved everything.
fn ledger(text: &str) -> Ledger {
    let mut ledger = Ledger::default();
    let library = Library::new(vec![RuleFile::new("my.rules", text)]).unwrap();
    library.instances.iter().for_each(|instance| ledger.record(&instance.rule.name, Fingerprint::of(instance)));
    ledger
}

fn with_ledger(text: &str, ledger: Ledger) -> Unproved {
    Unproved::new(vec![RuleFile { ledger, ..RuleFile::new("my.rules", text) }]).unwrap()
}

/// Rules with a ledger that vouches for them, right or wrong.
#[cfg(feature = "verify")]
pub fn forged(text: &str) -> Rules {
    with_ledger(text, ledger(text)).trust_ledgers().unwrap()
}

fn options(rules: Rules) -> Options {
    let mut options = Options::default();
    options.rules = rules;
    options
}

#[test]
fn a_ledger_admits_rules_only_as_they_stood() {
    let mut options = options(with_ledger(LOWERING, ledger(LOWERING)).trust_ledgers().unwrap());
    options.emit = Emit::Asm;
    let listing =
        |options: &Options| String::from_utf8(downright::compile(MODULE.as_bytes(), options).unwrap()).unwrap();
    assert!(listing(&options).contains("// mine"));
    options.target = Some(Target::AArch64);
    assert!(!listing(&options).contains("// mine"));

    let error = with_ledger(&LOWERING.replace("#77", "#76"), ledger(LOWERING)).trust_ledgers().unwrap_err();
    assert_eq!(error.to_string(), "my.rules:2: `mine` is not in its ledger as it now stands");
}

#[test]
fn a_users_rules_see_the_built_in_sets_and_classes_but_define_no_step() {
    Unproved::parse("target x86_64\nlower mine<T: word>  add.T(x, load(a: addr)) => add.T x, a").unwrap();
    let error = Unproved::parse("\nstep extend<T: i32>  add.T(x, 0) => x").unwrap_err();
    assert!(matches!(error, RulesError::Malformed { .. }));
    assert_eq!(error.to_string(), "<string>:2: only a built-in rule can be a `step`");
}

#[test]
fn the_command_runs_only_what_is_proved() {
    let user = User::with(MODULE);
    user.write("my.rules", LOWERING);
    if cfg!(not(feature = "verify")) {
        assert!(user.run("compile in.ll -o - --rules my.rules", 2).contains("verify-rules --update my.rules"));
        user.write("my.ledger", ledger(LOWERING).to_string());
    }
    assert!(user.run("compile in.ll -o - --emit asm --rules my.rules", 0).contains("// mine"));
    assert!(user.run("compile in.ll -o - --rules absent.rules", 2).starts_with("error: cannot read absent.rules"));
    user.write("my.rules", WRONG);
    if cfg!(feature = "verify") {
        user.write("my.ledger", ledger(WRONG).to_string());
        assert!(user.run("compile in.ll -o - --rules my.rules", 1).starts_with("error: `nearly` is refuted"));
    } else {
        user.run("compile in.ll -o - --rules my.rules", 2);
    }
}

#[cfg(feature = "verify")]
#[test]
fn the_validator_proves_a_certificates_rules_again() {
    use downright::Verdict;
    use downright_proofs::certificate::Certificate;

    let verdict = |module: &str, rules: &str| {
        let mut options = options(forged(rules));
        options.certify = true;
        let object = downright::compile(module.as_bytes(), &options).unwrap();
        assert_eq!(Certificate::from_bytes(&object[crate::user::certificate(&object)]).unwrap().rules[0].text, rules);
        downright::validate(module.as_bytes(), &object, &Default::default()).unwrap().verdict()
    };
    let division = MODULE.replace("mul i32 %x, 77", "udiv i32 %x, 7");
    assert_eq!(verdict(MODULE, LOWERING), Verdict::Proved);
    assert_eq!(verdict(&division, "rewrite halves  udiv.i32(x, 7) => trunc(udiv(zext.i64(x), 7))"), Verdict::Proved);
    // Its ledger is forged, so the compiler runs it, and it is just the lemma that would prove the code.
    assert_ne!(verdict(&division, "rewrite nearly  udiv.i32(x, 7) => lshr(x, 3)"), Verdict::Proved);
}
