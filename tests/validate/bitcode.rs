//! Bitcode on the command line.

use insta::assert_snapshot;

use crate::user::{SAMPLE, User, section};

const PROGRAM: &str = r#"
struct node { struct node *next; long double weight; char name[5]; };
struct node last = {&last, 1.5L, "last"};
int printf(const char *, ...);
static inline int twice(int x) { return __builtin_expect(x > 9, 0) ? printf("%d\n", x) : 2 * x; }
int step(int x) {
  static void *const steps[] = {&&even, &&odd};
  goto *steps[x & 1];
even:
  for (struct node *at = last.next; at != &last; at = at->next) x += twice(at->weight);
odd:
  __asm__ volatile("" : "+r"(x));
  return __sync_val_compare_and_swap(&last.name[x], 1, 2);
}
"#;

#[test]
fn either_form_from_clang_gives_the_same_object() {
    let user = User::with("");
    user.write("in.c", PROGRAM);
    for clang in ["clang-14", "clang-22"] {
        for flags in ["-O0 -g", "-O2", "-O2 -g --target=aarch64-linux-gnu"] {
            user.run_program(clang, &format!("in.c -emit-llvm -S -o in.ll {flags}"), 0);
            user.run_program(clang, &format!("in.c -emit-llvm -c -o in.bc {flags}"), 0);
            user.run("compile in.ll -o text.o", 0);
            user.run("compile in.bc -o bitcode.o", 0);
            assert!(user.read("text.o") == user.read("bitcode.o"), "{clang} {flags}");
        }
    }
}

#[test]
fn inlining_does_not_depend_on_the_length_of_the_text() {
    let comments = "; what bitcode does not hold\n".repeat(10_000);
    let callee = format!("define internal i32 @g(i32 %x) {{\n{comments}  ret i32 %x\n}}");
    let caller = "define i32 @f() {\n  %a = call i32 @g(i32 1)\n  %b = call i32 @g(i32 %a)\n  ret i32 %b\n}";
    let user = User::with(&format!("{callee}\n{caller}"));
    user.run_program("llvm-as-22", "in.ll", 0);
    assert_eq!(user.run("compile in.ll -o - --emit asm", 0), user.run("compile in.bc -o - --emit asm", 0));
}

#[test]
fn a_report_quotes_the_instruction_in_place_of_a_line() {
    let user = User::with(SAMPLE);
    user.write("other.ll", SAMPLE.replace("add i32 %x, 1", "add i32 %x, 2"));
    user.run_program("llvm-as-22", "in.ll", 0);
    user.run_program("llvm-as-22", "other.ll", 0);
    user.run("compile in.bc -o in.o --certify --target x86_64", 0);
    user.run("validate in.bc in.o", 0);
    let mut object = user.read("in.o");
    let table = section(&object, ".rodata").unwrap().start;
    object[table] ^= 1;
    user.write("damaged.o", object);
    let report = user.json("validate in.bc damaged.o", 1);
    assert!(report["globals"][0]["line"].is_null(), "{report}");
    assert_snapshot!(user.run("validate in.bc damaged.o", 1) + &user.run("validate other.bc in.o", 1));
}

#[test]
fn an_error_names_the_file_the_function_and_the_cause() {
    let user = User::with("declare swiftcc void @g()\ndefine void @f() {\n  call swiftcc void @g()\n  ret void\n}");
    user.run_program("llvm-as-22", "in.ll", 0);
    user.write("short.bc", &user.read("in.bc")[..200]);
    assert_snapshot!(user.run("compile in.bc -o in.o", 2) + &user.run("compile short.bc -o in.o", 2));
}
