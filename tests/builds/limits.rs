//! Input that is built to be costly is compiled or refused, within a limit on memory and on processor time.

use crate::shell::{Shell, assert_has};

/// The time is many times what any of these needs, and a fraction of what a quadratic reader would.
const CAPPED: &str = "ulimit -v 2000000 -t 30; downright compile -j1 in.ll -o out.o";

fn function(body: &str) -> String {
    format!("define void @f(ptr %p) {{\n{body}\nret void\n}}\n")
}

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn what_is_named_many_times_is_not_read_each_time() {
    let shell = Shell::new();
    let branches = repeated(30_000, |at| format!("br label %b{at}, !prof !0\nb{at}:\n"));
    for module in [
        format!("declare void @llvm.trap()\n{}", function(&"; @llvm.trap @f\n".repeat(300_000))),
        format!("!0 = !{{!\"branch_weights\"{}}}\n{}", ", i32 1".repeat(300_000), function(&branches)),
        format!(
            "!0 = !{{i32 1, !\"{}\", i32 1}}\n!llvm.module.flags = !{{!0{}}}",
            "x".repeat(1 << 20),
            ", !0".repeat(9999)
        ),
    ] {
        shell.write("in.ll", &module);
        shell.run(CAPPED);
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let shell = Shell::new();
    let inserts = repeated(20_000, |at| format!("%v{} = insertvalue [20000 x i8] %v{at}, i8 1, {at}\n", at + 1));
    let square = |ty| format!("%a = load {ty}, ptr %p\n%b = mul {ty} %a, %a\nstore {ty} %b, ptr %p");
    for (module, cause) in [
        (format!("@x = global i8 {}", "/* ".repeat(1_000_000)), "in.ll:1: a comment is never closed"),
        (function(&format!("%v0 = load [20000 x i8], ptr %p\n{inserts}")), "split into so many registers"),
        (function(&square("i65472")), "in.ll:3: a function whose values split into so many registers"),
    ] {
        shell.write("in.ll", &module);
        assert_has(&shell.exits(2, CAPPED), cause);
    }
    assert_has(&shell.exits(2, &format!("truncate --size=4G in.ll; {CAPPED}")), "4 GiB or more");
}

#[test]
fn running_out_of_memory_is_a_refusal() {
    let shell = Shell::new();
    shell.write("in.ll", "@x = constant [2100000000 x i8] zeroinitializer");
    assert_eq!(shell.exits(2, CAPPED), "error: out of memory\n");
    assert_eq!(shell.run("ls -A"), "in.ll\n");
}
