//! `downright run --interpret`.

use crate::user::User;

fn run(source: &str, arguments: &str, code: i32) -> String {
    let user = User::with("");
    user.write(
        "in.c",
        format!("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <math.h>\n{source}"),
    );
    user.run_program("clang-22", "-w -S -emit-llvm in.c -o in.ll", 0);
    user.run(&format!("run in.ll {arguments}"), code)
}

#[test]
fn a_program_prints_what_it_does_when_compiled() {
    let source = r#"
        __attribute__((constructor)) static void first(void) { fputs("first ", stdout); }
        __attribute__((destructor)) static void last(void) { putchar('.'); }
        int main(int argc, char **argv) {
            char *text = malloc(8);
            snprintf(text, 4, "%s", argv[1]);
            printf("%5s|%-*d|%.2f|%lx|%c%%|%.1s", strcat(text, "!"), 4, atoi(argv[2]), pow(2, argc), -1L, 'a', "bc");
            exit(strcmp(text, "abc!") + 7);
        }"#;
    for mode in ["--interpret", "-O2"] {
        assert_eq!(run(source, &format!("{mode} -- abcdef -12"), 7), "first  abc!|-12 |8.00|ffffffffffffffff|a%|b.");
    }
}

#[test]
fn undefined_behaviour_is_shown_with_its_line() {
    let shown = run("int main(void) { int *p = malloc(4); free(p); return *p; }", "--interpret", 1);
    assert!(
        shown.starts_with("error: in.ll:") && shown.contains("undefined behaviour") && shown.contains("load i32"),
        "{shown}"
    );
    let shown = run(r#"int main(void) { printf("%s", 1); }"#, "--interpret", 1);
    assert!(shown.contains("a format that does not fit its arguments"), "{shown}");
    assert!(run("int main(void) { return rand(); }", "--interpret", 3).contains("`@rand` is not modelled"));
}
