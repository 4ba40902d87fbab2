//! The command line of `downright cc`.

use crate::shell::{Shell, VALIDATE, assert_has};

const AARCH64: &str = "--target=aarch64-linux-gnu";
const X86_64: &str = "--target=x86_64-linux-gnu";

/// `main.c` exits with what `f` in `f.c` returns.
fn with_sources() -> Shell {
    let shell = Shell::new();
    shell.write("main.c", "int f(void); int main(void) { return f(); }");
    shell.write("f.c", "int answer = 42; int f(void) { volatile char text[64] = {0}; return answer + text[1]; }");
    shell
}

#[test]
fn several_files_become_a_program_and_leave_nothing_else() {
    let shell = with_sources();
    for clang in ["clang-14", "clang-22"] {
        let compile =
            format!("mkdir -p tmp; TMPDIR=tmp DOWNRIGHT_CLANG={clang} downright cc -O2 -g main.c f.c {VALIDATE}");
        assert_eq!(shell.run(&compile), "");
        assert_eq!(shell.exits(42, "find . -type f | sort; ./a.out"), "./a.out\n./f.c\n./main.c\n");
    }
}

#[test]
fn the_object_is_what_compile_makes_of_the_ir() {
    let shell = with_sources();
    for (flags, options) in [
        ("", "-O0"),
        ("-O0 -Os -g", "-O2"),
        ("-O3 -ffunction-sections", "--function-sections"),
        ("-O1 -ffunction-sections -fdata-sections -fno-function-sections", "--data-sections"),
        (&format!("-O2 {AARCH64}"), ""),
    ] {
        shell.run(&format!(
            "downright cc {flags} -c f.c; downright cc {flags} -S -emit-llvm f.c
             downright compile f.ll -o expected.o {options}; cmp f.o expected.o"
        ));
    }
}

#[test]
fn libraries_keep_their_order() {
    let shell = with_sources();
    shell.write("g.c", "int f(void) { return 7; }");
    shell.run("downright cc -c f.c g.c; ar rc libf.a f.o; ar rc libg.a g.o");
    shell.exits(42, "downright cc main.c -L. -lf -lg; ./a.out");
    shell.exits(7, "downright cc main.c libg.a f.o -Wl,--allow-multiple-definition -static; ./a.out");
    assert_has(&shell.exits(2, "downright cc -L. -lf main.c"), "undefined reference");
}

#[test]
fn dependency_files_name_the_object() {
    let shell = with_sources();
    assert_eq!(shell.run("downright cc -MMD -c f.c; cat f.d"), "f.o: f.c\n");
    assert_eq!(shell.run("mkdir out; downright cc -MD -c f.c -o out/x.o; cat out/x.d"), "out/x.o: f.c\n");
    assert_eq!(shell.run("downright cc -MD -MT -o -MF deps -c f.c; cat deps"), "-o: f.c\n");
    assert_eq!(shell.run("downright cc -MM f.c"), "f.o: f.c\n");
}

#[test]
fn streams_response_files_and_odd_names() {
    let shell = with_sources();
    shell.exits(42, "downright cc -x c -c - -o - < f.c > piped.o; downright cc piped.o main.c; ./a.out");
    shell.assert_ours("piped.o");
    shell.run(r#"name=$'a "$\\ \n\xff'; cp f.c "$name.c"; downright cc -c "$name.c"; test -s "$name.o""#);
    // One word too long for the system to pass.
    shell.write("flags", &format!("-Danswer='other' -DUNUSED={} -c f.c", "x".repeat(200_000)));
    assert_has(&shell.run("downright cc @flags; nm f.o"), "D other");
}

#[test]
fn probes_are_answered() {
    let shell = with_sources();
    let version = shell.run("downright cc --version");
    assert_has(&version, "clang version");
    assert_has(&version, "Back end: downright");
    assert_has(&shell.run("downright cc -v"), "Target: ");
    assert_eq!(shell.run(&format!("downright cc {AARCH64} -dumpmachine")), "aarch64-unknown-linux-gnu\n");
    assert_eq!(shell.run("echo X | downright cc -E -P -DX=5 -"), "5\n");
    assert_eq!(shell.run("downright cc -fsyntax-only f.c; downright cc -c f.c -o /dev/null"), "");
    assert_has(&shell.run("downright cc -### -c f.c; test ! -e f.o"), "-emit-llvm");
    assert_has(&shell.run("downright cc -c f.c -lm"), "warning: -lm");
    shell.exits(42, "ln -s $(which downright) downright-c++; ./downright-c++ -x c++ main.c f.c; ./a.out");
}

#[test]
fn errors_fail_and_write_nothing() {
    let shell = with_sources();
    shell.write("bad.c", "int x = ;");
    for clang in ["clang-14", "clang-22"] {
        for (arguments, message) in [
            ("", "no input files"),
            ("-c absent.c", "absent.c"),
            ("-c bad.c", "bad.c:1:9: error"),
            ("-c f.c --no-such-flag", "--no-such-flag"),
            ("-c f.c -Wa,--no-such-flag", "--no-such-flag"),
        ] {
            assert_has(&shell.exits(2, &format!("DOWNRIGHT_CLANG={clang} downright cc {arguments}")), message);
        }
    }
    assert_has(&shell.exits(2, "DOWNRIGHT_CLANG=absent downright cc -c f.c"), "install clang");
    assert_eq!(shell.run("ls"), "bad.c\nf.c\nmain.c\n");
}

#[test]
fn hardening_reaches_the_object() {
    let shell = with_sources();
    for (target, flag, shown) in [
        (X86_64, "-fstack-protector-strong", "__stack_chk_fail"),
        (X86_64, "-fcf-protection", "IBT, SHSTK"),
        (AARCH64, "-mbranch-protection=standard", "BTI, PAC"),
    ] {
        assert_has(&shell.run(&format!("downright cc {VALIDATE} {target} {flag} -O2 -c f.c; readelf -aW f.o")), shown);
    }
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let shell = with_sources();
    shell.write("lto", "-flto=thin");
    shell.run("downright cc -S -emit-llvm f.c; downright cc -c main.c; touch old.f90");
    let on_x86_64 = "-flto; @lto; -S; -Xclang -S; -save-temps; -fno-integrated-as; -fembed-bitcode; -m32; -mx32; \
        -MJ out.json; -mcmodel=large; -femulated-tls; -mtls-dialect=gnu2; -mno-tls-direct-seg-refs; \
        -fno-use-init-array; -fno-zero-initialized-in-bss; -fsjlj-exceptions; -fstack-usage; -g -gsplit-dwarf; -g -gz; \
        -fbasic-block-sections=all; -Wa,-mrelax-relocations=no; -mbranches-within-32B-boundaries; -mllvm -stackrealign; \
        -mretpoline; -mharden-sls=all; -mfunction-return=thunk-extern; -mlvi-hardening; -mspeculative-load-hardening; \
        -fzero-call-used-regs=all; -pg; -fpatchable-function-entry=4; -fsanitize=safe-stack; -fsanitize=kcfi; \
        -fsplit-stack; -Wa,--defsym,a=1; -mstack-alignment=32";
    let on_aarch64 = "-mabi=aapcs-soft; -mexecute-only; -ffixed-x18; -mstrict-align; -mno-outline-atomics; \
        -mtls-size=48; -mbranch-protection=pac-ret+b-key; -mfix-cortex-a53-835769";
    let compiles = [(X86_64, on_x86_64), (AARCH64, on_aarch64)]
        .into_iter()
        .flat_map(|(target, all)| all.split("; ").map(move |flags| format!("{target} -c f.c {flags}")));
    let others = ["-flto main.o".into(), format!("{X86_64} -mretpoline -c f.ll"), "-c old.f90".into()];
    let first_line = |arguments: String| {
        let message = shell.exits(2, &format!("downright cc {arguments}"));
        // The place in the IR depends on clang.
        let line = message.lines().find(|line| line.starts_with("error")).unwrap();
        let cause = line.split_once(">:").map_or(line, |(_, rest)| rest.trim_start_matches(char::is_numeric));
        format!("{arguments}\n    {}\n", cause.trim_start_matches("error").trim_start_matches([':', ' ']))
    };
    insta::assert_snapshot!(String::from_iter(compiles.chain(others).map(first_line)));
    shell.run("test ! -e f.o; test ! -e a.out; downright cc -flto -fno-lto -c f.c");
    shell.assert_ours("f.o");
}
