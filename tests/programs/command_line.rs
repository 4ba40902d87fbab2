//! What `downright compile` promises besides working code.

use std::fmt::Write;
use std::fs;

use downright::Target;
use libtest_mimic::{Failed, Trial};

use crate::signatures;
use crate::tools::{DOWNRIGHT, LEVELS, Workshop, assert_snapshot, file_names, run, source_path};

pub fn trials() -> Vec<Trial> {
    let refusals = file_names("refused").into_iter().filter(|file| file.ends_with(".ll"));
    let refusals = refusals.map(|file| Trial::test(format!("refused::{file}"), move || refuses(&file)));
    let threads = Target::ALL.map(|target| {
        let name = format!("threads::{}", target.name());
        Trial::test(name.clone(), move || ignores_thread_count(&Workshop::new(&name, target)?))
    });
    let assembler =
        Trial::test("assembler", || runs_assembler_only_if_needed(&Workshop::new("assembler", Target::X86_64)?));
    refusals.chain(threads).chain([assembler]).collect()
}

/// Each module gives exit code 2 and a message, and leaves the output file as it was. The target is x86-64 unless the
/// module has a triple.
fn refuses(file: &str) -> Result<(), Failed> {
    const EARLIER: &str = "an earlier object";
    let shop = Workshop::new(&format!("refused::{file}"), Target::X86_64)?;
    shop.write("out.o", EARLIER)?;
    let mut messages = String::new();
    for module in fs::read_to_string(source_path("refused").join(file))?.split("; ---\n") {
        shop.write("in.ll", module)?;
        let mut command = shop.command(DOWNRIGHT);
        command.args(["compile", "in.ll", "-o", "out.o"]).env("NO_COLOR", "1");
        if !module.contains("target triple") {
            command.args(["--target", shop.target.name()]);
        }
        let output = command.output()?;
        let message = String::from_utf8(output.stderr)?;
        assert_eq!(output.status.code(), Some(2), "{module}{message}");
        assert_eq!(fs::read_to_string(shop.folder.join("out.o"))?, EARLIER, "{module}");
        assert_eq!(fs::read_dir(&shop.folder)?.count(), 2, "a file was left behind by {module}");
        writeln!(messages, "{}", message.lines().next().unwrap_or_default())?;
    }
    assert_snapshot("refused", file.trim_end_matches(".ll"), &messages);
    Ok(())
}

fn runs_assembler_only_if_needed(shop: &Workshop) -> Result<(), Failed> {
    let compile = |template: &str, emit: &str| {
        let call = format!("%r = call i32 asm \"{template}\", \"={{cx}},0\"(i32 %x)");
        shop.write("in.ll", format!("module asm \"# nothing\"\ndefine i32 @f(i32 %x) {{\n{call}\nret i32 %r\n}}"))?;
        run(shop.downright("in.ll", "O2", "-").args(["--emit", emit]).env("DOWNRIGHT_AS", "./absent"))
    };
    compile("/* $0 */ // nothing", "obj")?;
    assert!(compile("bswap $0", "asm")?.contains("bswap %ecx"));
    let failure = compile("bswap $0", "obj").expect_err("there is no assembler");
    assert!(failure.message().is_some_and(|text| text.contains("in.ll:3: cannot run the assembler `./absent`")));
    Ok(())
}

fn ignores_thread_count(shop: &Workshop) -> Result<(), Failed> {
    let module = signatures::module(0, shop.target, "ours", "theirs");
    assert!(module.len() > 128 << 10, "a small module is compiled on one thread");
    shop.write("in.ll", module)?;
    for level in LEVELS {
        let object = |threads| {
            run(shop.downright("in.ll", level, "out.o").args(["-j", threads]))?;
            Ok::<_, Failed>(fs::read(shop.folder.join("out.o"))?)
        };
        assert!(object("1")? == object("5")?, "the objects differ at -{level}");
    }
    Ok(())
}
