//! make, CMake and Cargo, by the commands in the manual.

use crate::shell::{Shell, VALIDATE, assert_has};

/// The first script under a heading.
fn documented(heading: &str) -> String {
    let (_, section) = include_str!("../../docs/builds.md").split_once(&format!("\n## {heading}\n")).unwrap();
    let (_, script) = section.split_once("```sh\n").unwrap();
    script.split_once("```").unwrap().0.replace("--validate", VALIDATE)
}

#[test]
fn make_builds_and_follows_dependencies() {
    let shell = Shell::new();
    shell.run("cp $PROJECTS/shapes/* .");
    assert_has(&shell.run(&documented("make")), "area 42, sides 4\ncaught -1\n");
    shell.assert_ours("area.o");
    shell.assert_ours("check.o");
    shell.run("make --question area.o");
    shell.exits(1, "make --question --what-if=area.h area.o");
}

#[test]
fn cmake_probes_and_builds() {
    let shell = Shell::new();
    shell.run("cp $PROJECTS/shapes/* .");
    assert_has(&shell.run(&format!("{}cd build; ctest", documented("CMake"))), "100% tests passed");
    shell.assert_ours("build/CMakeFiles/check.dir/check.cpp.o");
}

#[test]
fn a_sys_crate_passes_its_tests() {
    let shell = Shell::new();
    // The crate `cc` is at hand, since Downright is built with it.
    shell.run(
        "cargo init --lib --vcs=none --name=sum-sys; cp $PROJECTS/sum/{build.rs,sum.c} .; cp $PROJECTS/sum/lib.rs src
         printf '[build-dependencies]\\ncc = \"1\"' >> Cargo.toml",
    );
    let output = shell.run(&format!("export CARGO_NET_OFFLINE=true\n{}", documented("The C in a `-sys` crate")));
    assert_has(&output, "1 passed");
    assert!(!output.contains("warning"), "{output}");
    shell.assert_ours("target/debug/build/sum-sys-*/out/libsum.a");
}

#[test]
fn a_cargo_project_is_compiled_whole() {
    let shell = Shell::new();
    shell.run("cargo init --vcs=none --name=app; cp $PROJECTS/app.rs src/main.rs");
    shell.run(&documented("A Rust program"));
    assert_has(&shell.run("./app to be or not to be"), r#"{"be": 2, "not": 1, "or": 1, "to": 2} true"#);
}
