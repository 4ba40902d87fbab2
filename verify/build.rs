//! Finds or fetches Z3, and builds the stand-in that `-lz3` links against.
//!
//! Loading Z3 and the C++ runtime takes longer than compiling a small module, so no binary depends on them. The
//! stand-in has a jump for each of Z3's functions, through a table that `library::load` fills on first use.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const VERSION: &str = "5.5.0.0";

/// For each architecture, the platform tag and SHA-256 of the `z3-solver` wheel.
const WHEELS: [(&str, &str, &str); 2] = [
    ("x86_64", "manylinux_2_27_x86_64", "fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060"),
    ("aarch64", "manylinux_2_38_aarch64", "c5b8e9128dc835a341ab603541e8439af2c8643ee90900f77dc37e8edd6442f4"),
];

fn main() {
    if let Err(error) = build() {
        println!("cargo::error=cannot set up Z3: {}", error.to_string().trim().replace('\n', "\ncargo::error="));
        println!("cargo::error=set DOWNRIGHT_Z3 to the path of a libz3.so, or build with --no-default-features");
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let arch = env::var("CARGO_CFG_TARGET_ARCH")?;
    let Some(&(_, platform, sha256)) = WHEELS.iter().find(|wheel| wheel.0 == arch) else {
        return Err(format!("the prover runs on x86-64 and AArch64, not on {arch}").into());
    };
    println!("cargo::rerun-if-env-changed=DOWNRIGHT_Z3");
    let library = match env::var_os("DOWNRIGHT_Z3") {
        Some(path) => fs::canonicalize(&path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => fetch(&home(&arch, &out), platform, sha256)?,
    };
    println!("cargo::rerun-if-changed={}", library.display());
    println!("cargo::rustc-env=DOWNRIGHT_Z3_AT_BUILD={}", library.display());

    let functions = functions(&library)?;
    fs::write(out.join("functions.txt"), functions.join("\n"))?;
    fs::write(out.join("jumps.s"), jumps(&arch, &functions)?)?;
    let mut cc = cc::Build::new();
    cc.file(out.join("jumps.s")).try_compile("z3")?;

    // `z3-sys` also asks for `-lstdc++`, of which nothing is used. Only a C++ compiler brings that file.
    let found = run(cc.try_get_compiler()?.to_command().arg("-print-file-name=libstdc++.so"))?;
    if !Path::new(found.trim()).is_absolute() {
        fs::write(out.join("libstdc++.a"), "!<arch>\n")?;
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The folder for the library. It lies outside the build folder, which an installed binary outlives.
fn home(arch: &str, out: &Path) -> PathBuf {
    let folder = dirs::data_dir().map(|data| data.join(format!("downright/z3-{VERSION}-{arch}")));
    folder.filter(|folder| fs::create_dir_all(folder).is_ok()).unwrap_or_else(|| {
        println!("cargo::warning=the user's data folder is not writable, so Z3 stays in the build folder");
        out.into()
    })
}

fn fetch(home: &Path, platform: &str, sha256: &str) -> Result<PathBuf> {
    let library = home.join("libz3.so");
    if library.exists() {
        return Ok(library);
    }
    let work = tempfile::tempdir_in(home)?;
    let python = |arguments: String| run(Command::new("python3").current_dir(&work).args(arguments.split(' ')));
    fs::write(work.path().join("pinned.txt"), format!("z3-solver=={VERSION} --hash=sha256:{sha256}\n"))?;
    python(format!("-m pip download --no-deps --only-binary=:all: --platform={platform} -r pinned.txt"))?;
    python(format!("-m zipfile -e z3_solver-{VERSION}-py3-none-{platform}.whl wheel"))?;
    let unpacked = work.path().join("wheel/z3/lib/libz3.so");
    // To Cargo, a file newer than the start of this script would be a reason to run it again.
    fs::File::open(&unpacked)?.set_modified(SystemTime::UNIX_EPOCH)?;
    fs::rename(unpacked, &library)?;
    Ok(library)
}

fn functions(library: &Path) -> Result<Vec<String>> {
    let symbols = run(Command::new("nm").args(["--dynamic", "--defined-only", "--portability"]).arg(library))?;
    let names = symbols.lines().filter_map(|line| line.split([' ', '@']).next());
    let functions: Vec<_> = names.filter(|name| name.starts_with("Z3_")).map(String::from).collect();
    if functions.is_empty() {
        return Err(format!("{} is not Z3", library.display()).into());
    }
    Ok(functions)
}

fn jumps(arch: &str, functions: &[String]) -> Result<String> {
    let mut text = String::from(".text\n");
    for (index, name) in functions.iter().enumerate() {
        let slot = format!("downright_z3_table+{}", 8 * index);
        writeln!(text, ".globl {name}\n.hidden {name}\n.type {name}, %function\n{name}:")?;
        match arch {
            "x86_64" => writeln!(text, "jmp *{slot}(%rip)")?,
            _ => writeln!(text, "adrp x16, {slot}\nldr x16, [x16, :lo12:{slot}]\nbr x16")?,
        }
    }
    writeln!(text, ".bss\n.balign 8\n.globl downright_z3_table\n.hidden downright_z3_table\ndownright_z3_table:")?;
    writeln!(text, ".zero {}\n.section .note.GNU-stack, \"\", %progbits", 8 * functions.len())?;
    Ok(text)
}
