//! A full disk, a killed run, a damaged cache and two runs at once leave nothing broken.

use crate::shell::{Shell, assert_has};

/// Each command, and the file that it writes.
const WRITERS: &[(&str, &str)] = &[
    ("compile f.ll -o f.o", "f.o"),
    ("opt f.ll -o out.ll", "out.ll"),
    ("cc -c f.c", "f.o"),
    #[cfg(feature = "verify")]
    ("verify-rules --update my.rules", "my.ledger"),
    #[cfg(feature = "verify")]
    ("verify-rules --update my.rules --junit out.xml", "out.xml"),
];

/// Each output of these is longer than 4 KiB, and the IR of `f.c` is not.
fn with_sources() -> Shell {
    let shell = Shell::new();
    shell.write("f.ll", &format!("@x = global [5000 x i8] c\"{}\"", "x".repeat(5000)));
    shell.write("f.c", "const char x[5000] = {1}; int main(void) { return 0; }");
    let rule = |number| format!("rewrite {}{number}  add.i8(x, 0) => x\n", "r".repeat(100));
    shell.write("my.rules", &String::from_iter((0..40).map(rule)));
    shell
}

#[test]
fn a_write_that_fails_half_way_leaves_the_old_file_and_no_other() {
    let shell = with_sources();
    for (command, output) in WRITERS {
        let before = shell.run(&format!("echo old > {output}; ls -A"));
        let message = shell.exits(2, &format!("ulimit -f 4; downright {command}"));
        assert_has(&message, "File too large");
        assert_has(&message, output);
        assert_eq!(shell.run(&format!("cat {output}; ls -A")), format!("old\n{before}"));
        shell.run(&format!("downright {command}"));
    }
}

#[test]
fn a_run_that_is_killed_as_it_writes_leaves_the_old_file() {
    let shell = with_sources();
    shell.write(
        "kill.c",
        "int raise(int); long syscall(long, ...);
         #include <sys/syscall.h>
         long write(int file, const void *bytes, unsigned long count) {
             if (count <= 4096) return syscall(SYS_write, file, bytes, count);
             syscall(SYS_write, file, bytes, count / 2);
             return raise(9);
         }",
    );
    shell.run("cc -shared -fPIC kill.c -o kill.so");
    for (command, output) in WRITERS {
        shell.exits(137, &format!("echo old > {output}; LD_PRELOAD=$PWD/kill.so downright {command}; exit"));
        assert_eq!(shell.run(&format!("cat {output}; downright {command} > /dev/null")), "old\n");
    }
}

#[test]
fn a_linker_that_is_killed_leaves_no_program() {
    let shell = with_sources();
    assert_has(&shell.exits(2, "downright cc -c f.c; ulimit -f 4 -c 0; downright cc f.o"), "SIGXFSZ");
    shell.run("test ! -e a.out");
}

#[test]
fn runs_at_once_leave_a_whole_file() {
    let shell = with_sources();
    for (command, output) in &WRITERS[..WRITERS.len().min(4)] {
        shell.run(&format!(
            "for run in 1 2 3 4; do downright {command} & runs+=($!); done
             for run in ${{runs[@]}}; do wait $run; done
             mv {output} together; downright {command}; cmp {output} together"
        ));
    }
}

#[test]
fn a_full_stream_does_not_hide_the_outcome() {
    let shell = with_sources();
    assert_has(&shell.exits(2, "downright opt f.ll -o - > /dev/full"), "cannot write <stdout>");
    shell.exits(2, "downright compile absent.ll -o f.o 2> /dev/full");
    shell.run("downright compile --timings f.ll -o f.o 2> /dev/full");
    if cfg!(feature = "verify") {
        shell.run("downright compile --validate f.ll -o f.o 2> /dev/full");
        shell.exits(2, "downright validate f.ll f.o > /dev/full");
        shell.exits(2, "downright verify-rules --update my.rules > /dev/full");
    }
}

#[cfg(feature = "verify")]
#[test]
fn no_state_of_the_cache_or_the_ledger_changes_a_verdict() {
    let shell = with_sources();
    shell.write("right.rules", "rewrite r  sub.i8(x, 0) => x");
    shell.write("wrong.rules", "rewrite r  sub.i8(0, x) => x");
    for damage in [
        "truncate --size=-3 $cache",
        "cat right.ledger f.ll > $cache",
        "rm $cache; mkdir $cache",
        "rm -r $XDG_CACHE_HOME/downright; touch $XDG_CACHE_HOME/downright",
    ] {
        shell.run("downright verify-rules --update right.rules; cp right.ledger wrong.ledger");
        shell.run(&format!("cache=$XDG_CACHE_HOME/downright/proved; {damage}"));
        shell.exits(1, "downright compile f.ll --rules wrong.rules -o f.o");
        shell.run("downright verify-rules right.rules");
    }
    assert_has(&shell.exits(2, "truncate --size=-3 right.ledger; downright verify-rules right.rules"), "out of date");
}
