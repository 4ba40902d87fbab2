//! On random programs the interpreter, the optimised IR, the JIT and both targets' objects agree.

use downright::{Jit, JitOptions, Level, Options, Program, Target};
use quickcheck::{Gen, QuickCheck, TestResult};

use crate::user::User;

#[path = "../../rewrite/tests/rewrite/optimise/generate.rs"]
mod generate;

/// `@entry` gives a hash of all that the generated `@f` shows, and `@main` prints that for its argument.
const DRIVER: &str = r#"
@hash = internal global i32 0
@decimal = private constant [3 x i8] c"%u\00"
declare i32 @printf(ptr, ...)
declare i64 @atol(ptr)
define internal void @observe(i32 %x) {
  %old = load i32, ptr @hash
  %spread = mul i32 %old, 16777619
  %new = xor i32 %spread, %x
  store i32 %new, ptr @hash
  ret void
}
define i32 @entry(i32 %input) {
  %shared = alloca [4 x i32]
  store [4 x i32] [i32 5, i32 6, i32 7, i32 8], ptr %shared
  call void @f(i32 %input, ptr %shared)
  %left = load i32, ptr %shared
  call void @observe(i32 %left)
  %hash = load i32, ptr @hash
  ret i32 %hash
}
define i32 @main(i32 %count, ptr %words) {
  %second = getelementptr ptr, ptr %words, i64 1
  %word = load ptr, ptr %second
  %long = call i64 @atol(ptr %word)
  %input = trunc i64 %long to i32
  %hash = call i32 @entry(i32 %input)
  call i32 (ptr, ...) @printf(ptr @decimal, i32 %hash)
  ret i32 0
}"#;

fn interpreted(text: &str, input: u32) -> Option<u32> {
    Some(Program::read(text.as_bytes()).unwrap().call("entry", &[input.into()]).ok()?[0]? as u32)
}

fn jitted(text: &str, level: Level, input: u32) -> u32 {
    let mut options = JitOptions::default();
    options.compile.level = level;
    // SAFETY: the interpreter has found no undefined behaviour on this input.
    unsafe { Jit::new(text.as_bytes(), &options).unwrap().get::<extern "C" fn(u32) -> u32>("entry").unwrap()(input) }
}

fn linked(text: &str, target: Target, level: Level, input: u32) -> u32 {
    let (user, mut options, name) = (User::with(""), Options::default(), target.name());
    (options.target, options.level) = (Some(target), level);
    user.write("in.o", downright::compile(text.as_bytes(), &options).unwrap());
    user.run_program(&format!("{name}-linux-gnu-gcc"), "in.o -o program", 0);
    let output = match name == std::env::consts::ARCH {
        true => user.run_program("env", &format!("./program {input}"), 0),
        false => user.run_program(&format!("qemu-{name}"), &format!("-L /usr/{name}-linux-gnu program {input}"), 0),
    };
    output.parse().unwrap()
}

fn all_agree(seed: u64, input: u32, optimises: bool) -> TestResult {
    let text = generate::program(seed).replace("declare void @observe(i32)", "") + DRIVER;
    let Some(expected) = interpreted(&text, input) else { return TestResult::discard() };
    let optimised = downright::optimise(text.as_bytes(), &Default::default()).unwrap().text;
    assert_eq!(interpreted(&optimised, input), Some(expected), "the optimised IR");
    for (text, level) in [(&text, Level::O0), (&text, Level::O2), (&optimised, Level::O0)] {
        assert_eq!(jitted(text, level, input), expected, "the JIT at {level:?}");
    }
    for target in Target::ALL {
        assert_eq!(linked(&text, target, if optimises { Level::O2 } else { Level::O0 }, input), expected, "{target:?}");
    }
    TestResult::passed()
}

#[test]
fn every_way_to_run_a_program_agrees() {
    let mut check = QuickCheck::new().rng(Gen::from_size_and_seed(100, 1)).tests(24).min_tests_passed(24);
    check.quickcheck(all_agree as fn(u64, u32, bool) -> TestResult);
}
