//! Help, the version, completions and colour.

use crate::shell::{Shell, assert_has};

#[test]
fn help_and_version() {
    let shell = Shell::new();
    assert_eq!(shell.run("downright --version"), concat!("downright ", env!("CARGO_PKG_VERSION"), "\n"));
    assert_has(&shell.exits(2, "downright"), "Exit codes:");
    assert_has(&shell.run("downright c++ --help"), "DOWNRIGHT_CLANG");
}

#[test]
fn bash_completes_commands_and_options() {
    let shell = Shell::new();
    let complete = |words: &str| {
        shell.run(&format!(
            "source <(downright completions bash); COMP_WORDS=(downright {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _downright downright ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        ))
    };
    assert_eq!(complete("compi"), "compile\n");
    assert_eq!(complete("compile --func"), "--function-sections\n");
}

#[test]
fn colour_is_only_for_a_terminal() {
    let shell = Shell::new();
    shell.write("bad.c", "int x = ;");
    for command in ["downright compile bad.c -o bad.o", "downright cc -c bad.c", "downright --bad"] {
        let on_terminal = format!("TERM=xterm script --quiet --return --command '{command}' /dev/null");
        assert!(!shell.exits(2, command).contains('\x1b'), "{command}");
        assert!(shell.exits(2, &on_terminal).contains('\x1b'), "{command}");
        assert!(!shell.exits(2, &format!("NO_COLOR=1 {on_terminal}")).contains('\x1b'), "{command}");
    }
}
