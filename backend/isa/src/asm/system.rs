//! Runs the system's assembler.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs, io};

use downright_ir::{Error, Module};

use super::Template;
use super::source::Source;
use crate::Target;

fn program(target: Target) -> OsString {
    env::var_os("DOWNRIGHT_AS").unwrap_or_else(|| match target.name() {
        host if host == env::consts::ARCH => "as".into(),
        other => format!("{other}-linux-gnu-as").into(),
    })
}

/// Assembles the module's own assembly and the templates. Gives the object, and the first line of the IR that has
/// assembly. `None`, and nothing is run, if they are all blank.
pub fn assemble(module: &Module, target: Target, templates: &[&Template]) -> Result<Option<(Vec<u8>, u32)>, Error> {
    let Some(source) = Source::new(module, target, templates) else { return Ok(None) };
    let (line, program) = (source.first_line, program(target));
    match run(&program, target, &source.text) {
        Ok(Ok(bytes)) => Ok(Some((bytes, line))),
        Ok(Err(messages)) => Err(first_error(&messages, &source)),
        Err(error) => Err(Error::new(
            line,
            format!("cannot run the assembler `{}`, which DOWNRIGHT_AS overrides: {error}", program.display()),
        )),
    }
}

/// The object, or the assembler's messages.
fn run(program: &OsString, target: Target, text: &[u8]) -> io::Result<Result<Vec<u8>, String>> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("input.s"), folder.path().join("output.o"));
    fs::write(&input, text)?;
    let finished = Command::new(program)
        .args(target.syntax().assembler_options())
        .arg("-o")
        .arg(&output)
        .env("LC_ALL", "C")
        .stdin(fs::File::open(input)?)
        .output()?;
    if finished.status.success() {
        fs::read(output).map(Ok)
    } else {
        Ok(Err(String::from_utf8_lossy(&finished.stderr).into_owned()))
    }
}

/// Each message reads `FILE:LINE: Error: CAUSE`.
fn first_error(messages: &str, source: &Source) -> Error {
    let found = messages.lines().find_map(|message| message.split_once("Error: ").or(message.split_once("error: ")));
    let (place, cause) = found.unwrap_or(("", messages.trim()));
    let line = place.split(':').find_map(|part| source.lines.get(part.parse::<usize>().ok()?.checked_sub(1)?));
    Error::new(
        line.copied().filter(|&line| line != 0).unwrap_or(source.first_line),
        format!("the assembler failed: {cause}"),
    )
}
