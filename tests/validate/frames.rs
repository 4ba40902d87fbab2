//! Frames and their protections: right ones are proved, and each planted fault is caught.

use object::{Object, ObjectSection, ObjectSymbol};

use crate::user::User;

const PLAIN: &str = include_str!("data/frames.ll");
const TARGETS: [&str; 2] = ["x86_64", "aarch64"];
const PROBES: &str = r#""probe-stack"="inline-asm""#;

fn with(attributes: &str) -> String {
    PLAIN.replace("{ uwtable }", &format!("{{ uwtable {attributes} }}"))
}

fn marked(target: &str, attributes: &str) -> String {
    let key = if target == "x86_64" { "cf-protection-branch" } else { "branch-target-enforcement" };
    format!("{}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 8, !\"{key}\", i32 1}}\n", with(attributes))
}

/// An object, to validate as it is or after a change.
struct Compiled {
    user: User,
    object: Vec<u8>,
}

impl Compiled {
    fn new(module: &str, target: &str) -> Self {
        let user = User::with(module);
        user.run(&format!("compile in.ll -o in.o --certify --target {target}"), 0);
        Self { object: user.read("in.o"), user }
    }

    #[track_caller]
    fn assert_fails(&self, source: &str, object: &[u8], function: &str, reason: &str) {
        self.user.write("source.ll", source);
        self.user.write("object.o", object);
        let report = self.user.failing_json(&format!("validate source.ll object.o --function {function}"));
        let found = report["functions"][0]["reason"].as_str().unwrap();
        assert!(found.contains(reason), "@{function}: {found}");
    }

    #[track_caller]
    fn assert_lacks(&self, source: &str, function: &str, reason: &str) {
        self.assert_fails(source, &self.object, function, reason);
    }

    /// Overwrites the last place in a function that starts with some bytes.
    #[track_caller]
    fn assert_catches(&self, function: &str, old: &[u8], new: &[u8], reason: &str) {
        let file = object::File::parse(&*self.object).unwrap();
        let symbol = file.symbol_by_name(function).unwrap();
        let (section, _) = file.section_by_index(symbol.section_index().unwrap()).unwrap().file_range().unwrap();
        let mut object = self.object.clone();
        let code = &mut object[(section + symbol.address()) as usize..][..symbol.size() as usize];
        let at = code.windows(old.len()).rposition(|bytes| bytes == old).expect("the code has the bytes");
        code[at..][..new.len()].copy_from_slice(new);
        self.assert_fails(&String::from_utf8(self.user.read("in.ll")).unwrap(), &object, function, reason);
    }
}

#[test]
fn plain_and_hardened_frames_are_proved() {
    for target in TARGETS {
        let all = format!(r#"sspreq {PROBES} "sign-return-address"="all""#);
        let other = format!(r#"sspstrong {PROBES} "stack-probe-size"="1024" "stackrealign""#);
        for module in [PLAIN.to_owned(), marked(target, &all), with(&other)] {
            for level in ["O0", "O2"] {
                User::with(&module).run(&format!("compile in.ll -o in.o --validate --target {target} -{level}"), 0);
            }
        }
    }
}

#[test]
fn a_protection_that_is_left_out_is_missed() {
    for target in TARGETS {
        let plain = Compiled::new(PLAIN, target);
        plain.assert_lacks(&marked(target, ""), "buffer", "entry has no landing mark");
        for (attribute, function) in
            [("ssp", "buffer"), ("ssp", "dynamic"), ("sspstrong", "scalar"), ("sspreq", "indirect")]
        {
            plain.assert_lacks(&with(attribute), function, "lacks the stack protector");
        }
        let sparse = Compiled::new(&with(PROBES), target);
        for function in ["large", "dynamic"] {
            plain.assert_lacks(&with(PROBES), function, "without a probe");
            sparse.assert_lacks(&with(&format!(r#"{PROBES} "stack-probe-size"="2048""#)), function, "without a probe");
        }
        plain.assert_lacks(&with("alignstack=64"), "indirect", "misaligned");
    }
    let plain = Compiled::new(PLAIN, "aarch64");
    plain.assert_lacks(&with(r#""sign-return-address"="non-leaf""#), "indirect", "saved without a signature");
    plain.assert_lacks(&with(r#""sign-return-address"="all""#), "foreign", "not signed");
}

#[test]
fn a_frame_that_is_too_small_or_forgets_a_value_is_caught() {
    for target in TARGETS {
        let plain = Compiled::new(PLAIN, target);
        plain.assert_lacks(&PLAIN.replace("alloca i32, i64", "alloca i64, i64"), "dynamic", "too little room");
        plain.assert_lacks(&PLAIN.replace("use(i64 %secret)", "use(i64 %other)"), "retaining", "not held");
        plain.assert_lacks(&PLAIN.replace("align 8 %b, ptr", "align 8 %a, ptr"), "by_value", "does not read");
    }
}

#[test]
fn a_missing_landing_mark_is_caught() {
    let x86_64 = ([0xf3, 0x0f, 0x1e, 0xfa], [0x0f, 0x1f, 0x40, 0x00]);
    let aarch64 = (0xd503_249f_u32.to_le_bytes(), 0xd503_245f_u32.to_le_bytes());
    for (target, (mark, other)) in TARGETS.into_iter().zip([x86_64, aarch64]) {
        let compiled = Compiled::new(&marked(target, ""), target);
        for function in ["twice", "catching", "computed"] {
            compiled.assert_catches(function, &mark, &other, "indirect jump has no landing mark");
        }
    }
    let source = marked("x86_64", "");
    let untracked = Compiled::new(&source.replace("%callee()", "%callee() nocf_check"), "x86_64");
    untracked.assert_lacks(&source, "indirect", "`notrack`");
}

#[test]
fn a_canary_that_guards_nothing_is_caught() {
    let compiled = Compiled::new(&with("sspreq"), "x86_64");
    // The check reads the guard from `fs:[0x28]`, compares it with the canary, and branches.
    let (read, jump_if_changed) = ([0x64, 0x48, 0x8b], [0x75]);
    compiled.assert_catches("buffer", &jump_if_changed, &[0x74], "does not lead to `__stack_chk_fail`");
    compiled.assert_catches("buffer", &jump_if_changed, &[0x66, 0x90], "without checking the canary");
    // A `nop` of the same length leaves whatever the register had.
    compiled.assert_catches("buffer", &read, &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0], "canary");
}
