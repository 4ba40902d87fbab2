//! Runs a program of another target under QEMU, and counts its instructions.

use std::path::Path;
use std::process::Command;

use crate::measure::{Fallible, output};

const PLUG_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/against_llc/count.c");

pub struct Run {
    pub printed: Vec<u8>,
    pub instructions: u64,
}

pub fn run(triple: &str, program: &Command) -> Fallible<Run> {
    let plug_in = Path::new(env!("CARGO_TARGET_TMPDIR")).join("count.so");
    output(Command::new("gcc").args(["-O2", "-shared", "-fPIC", PLUG_IN, "-o"]).arg(&plug_in))?;
    let mut qemu = Command::new(format!("qemu-{}", triple.split('-').next().unwrap_or(triple)));
    qemu.args(["-L", &format!("/usr/{triple}"), "-plugin"]).arg(plug_in).arg(program.get_program());
    let done = qemu.args(program.get_args()).output()?;
    if !done.status.success() {
        return Err(format!("{qemu:?}: {}", done.status).into());
    }
    Ok(Run { printed: done.stdout, instructions: String::from_utf8(done.stderr)?.trim().parse()? })
}
