//! The flags that only LLVM's code generator would read. Each is honoured, refused, or known to be a mere hint.
//!
//! They are looked for in what the front end, `clang -cc1`, is given, where each has one spelling and those that were
//! overridden are gone. All other flags leave their mark in the IR, and the back end honours or refuses that.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use downright::{Level, Options, Target};

use super::job::Job;
use crate::cli::Failure;

/// The start of a flag of the front end, and what the user wrote to get it.
const REFUSED: &[(&str, &str)] = &[
    ("--compress-debug-sections=z", "-gz"),
    ("--crel", "-Wa,--crel"),
    ("--defsym", "-Wa,--defsym"),
    ("--gsframe", "-Wa,--gsframe"),
    ("-exception-model=seh", "-fseh-exceptions"),
    ("-exception-model=sjlj", "-fsjlj-exceptions"),
    ("-exception-model=wasm", "-fwasm-exceptions"),
    ("-fbasic-block-address-map", "-fbasic-block-address-map"),
    ("-fbasic-block-sections=all", "-fbasic-block-sections"),
    ("-fbasic-block-sections=l", "-fbasic-block-sections"),
    ("-femulated-tls", "-femulated-tls"),
    ("-fexperimental-call-graph-section", "-fexperimental-call-graph-section"),
    ("-fforce-dwarf-frame", "-fforce-dwarf-frame"),
    ("-fjmc", "-fjmc"),
    ("-fms-hotpatch", "-fms-hotpatch"),
    ("-fno-use-init-array", "-fno-use-init-array"),
    ("-fno-zero-initialized-in-bss", "-fno-zero-initialized-in-bss"),
    ("-fseparate-named-sections", "-fseparate-named-sections"),
    ("-fstack-size-section", "-fstack-size-section"),
    ("-gcodeview", "-gcodeview"),
    ("-gdwarf64", "-gdwarf64"),
    ("-mmapsyms=implicit", "-Wa,-mmapsyms=implicit"),
    ("-mrelax-relocations=no", "-Wa,-mrelax-relocations=no"),
    ("-msave-temp-labels", "-Wa,-L"),
    ("-msse2avx", "-msse2avx"),
    ("-mtls-size=", "-mtls-size"),
    ("-split-dwarf-output", "-gsplit-dwarf"),
    ("-stack-usage-file", "-fstack-usage"),
    ("-working-directory", "-working-directory"),
];

/// Likewise, for flags under which LLVM would generate the code.
const BYPASSES: &[(&str, &str)] = &[
    ("-fembed-bitcode=all", "-fembed-bitcode"),
    ("-fembed-bitcode=bitcode", "-fembed-bitcode"),
    ("-fembed-bitcode=marker", "-fembed-bitcode-marker"),
    ("-flto", "-flto"),
    ("-fthinlto-index=", "-fthinlto-index"),
    ("-no-integrated-as", "-fno-integrated-as"),
    ("-save-temps", "-save-temps"),
];

/// The options of LLVM itself that the driver adds unasked, or that only choose how assembly is printed.
const HARMLESS_TO_LLVM: &[&str] =
    &["-treat-scalable-fixed-error-as-warning", "-x86-asm-syntax=att", "-x86-asm-syntax=intel"];

/// What the driver asks for on AArch64 when the user says nothing.
const DEFAULT_FEATURES: &[&str] = &["+fp-armv8", "+neon", "+outline-atomics", "+v8a", "-fmv"];

/// Flags whose value is the next word, and either is read here or may look like a flag.
const TAKE_A_VALUE: &[&str] = &[
    "-D",
    "-I",
    "-MT",
    "-U",
    "-dependency-file",
    "-dumpdir",
    "-dwarf-debug-flags",
    "-include",
    "-main-file-name",
    "-mllvm",
    "-mrelocation-model",
    "-o",
    "-record-command-line",
    "-target-abi",
    "-target-feature",
    "-triple",
    "-x",
];

/// What is left to Downright once the front end has written the IR.
pub struct Generation {
    pub source: PathBuf,
    pub object: PathBuf,
    pub options: Options,
}

/// A word of the front end's command line, with its value if it takes one.
struct Flag<'j> {
    name: &'j OsStr,
    value: Option<&'j OsStr>,
}

struct Flags<'j>(Vec<Flag<'j>>);

impl<'j> Flags<'j> {
    fn of(job: &'j Job) -> Self {
        let mut words = job.arguments.iter().map(OsString::as_os_str);
        Self(Vec::from_iter(std::iter::from_fn(|| {
            let name = words.next()?;
            Some(Flag { name, value: TAKE_A_VALUE.iter().any(|flag| name == *flag).then(|| words.next()).flatten() })
        })))
    }

    fn names(&self) -> impl Iterator<Item = &'j str> {
        self.0.iter().filter_map(|flag| flag.name.to_str())
    }

    fn has(&self, name: &str) -> bool {
        self.names().any(|given| given == name)
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &'j OsStr> {
        self.0.iter().filter(move |flag| flag.name == name).filter_map(|flag| flag.value)
    }

    /// The user's spelling of the first flag that a table lists.
    fn find(&self, table: &[(&str, &'static str)]) -> Option<&'static str> {
        let is_given = |start: &str| self.0.iter().any(|flag| starts_with(flag.name, start));
        table.iter().find(|(start, _)| is_given(start)).map(|(_, written)| *written)
    }
}

fn starts_with(word: &OsStr, start: &str) -> bool {
    word.as_encoded_bytes().starts_with(start.as_bytes())
}

fn unsupported(flag: &str) -> Failure {
    Failure::new(format!("Downright cannot honour `{flag}`"))
}

fn bypass(flag: &str) -> Failure {
    Failure::new(format!("`{flag}` would bypass Downright, so it is refused"))
}

/// The driver does this flag's work itself, and not in a dry run.
pub fn check_command_line(words: &[OsString]) -> Result<(), Failure> {
    if words.iter().any(|word| starts_with(word, "-MJ")) { Err(unsupported("-MJ")) } else { Ok(()) }
}

/// What a job writes.
pub fn output(job: &Job) -> Option<&Path> {
    Flags::of(job).values("-o").last().map(Path::new)
}

/// The job to run in place of one of clang's. If that would generate code, this writes IR to `ir` instead.
pub fn adapt(job: Job, ir: &Path) -> Result<(Job, Option<Generation>), Failure> {
    if job.arguments.first().is_none_or(|first| first != "-cc1") {
        return check_tool(&job).map(|()| (job, None));
    }
    let flags = Flags::of(&job);
    if let Some(flag) = flags.find(BYPASSES).filter(|_| !flags.has("-E")) {
        return Err(bypass(flag));
    }
    if flags.has("-S") && !flags.has("-emit-llvm") {
        return Err(Failure::new(
            "`-S` is refused, since Downright writes no text for an assembler\n\
             for a listing, add -emit-llvm and give the result to `downright compile --emit asm`",
        ));
    }
    let generation = flags.has("-emit-obj").then(|| generation(&flags)).transpose()?;

    let mut arguments = Vec::<OsString>::new();
    for &Flag { name, value } in &flags.0 {
        match name.to_str() {
            // Some vector operations take their whole function lane by lane, where a vectorised loop is only longer.
            Some("-vectorize-loops" | "-vectorize-slp") => {}
            Some("-emit-obj") => arguments.push("-emit-llvm".into()),
            Some("-o") if generation.is_some() => arguments.extend([name.into(), ir.into()]),
            _ => arguments.extend([name].into_iter().chain(value).map(OsString::from)),
        }
    }
    Ok((Job { program: job.program.clone(), arguments }, generation))
}

/// An assembler or a linker may run, but not another compiler, nor a linker that is to act as one.
fn check_tool(job: &Job) -> Result<(), Failure> {
    let has = |flag: &str| job.arguments.iter().any(|word| word == flag);
    if job.arguments.iter().any(|word| starts_with(word, "-plugin-opt")) {
        return Err(bypass("-flto"));
    }
    if has("-fc1") || (has("-x") && (has("-c") || has("-S"))) {
        return Err(bypass(&job.program.file_name().unwrap_or_default().to_string_lossy()));
    }
    Ok(())
}

fn generation(flags: &Flags) -> Result<Generation, Failure> {
    let last = |name| flags.values(name).last().unwrap_or_default();
    let triple = last("-triple").to_string_lossy();
    let target = crate::cli::compile::target(&triple)
        .map_err(|reason| Failure::new(format!("cannot compile for {triple}: {reason}")))?;
    if let Some(flag) = refused(flags, target) {
        return Err(unsupported(&flag));
    }
    let mut options = Options::default();
    options.target = Some(target);
    options.level = match flags.names().filter(|name| name.starts_with("-O")).last() {
        None | Some("-O0") => Level::O0,
        Some(_) => Level::O2,
    };
    options.function_sections = flags.has("-ffunction-sections");
    options.data_sections = flags.has("-fdata-sections");
    let source = flags.0.last().map(|flag| flag.name).unwrap_or_default();
    Ok(Generation { source: source.into(), object: last("-o").into(), options })
}

fn refused(flags: &Flags, target: Target) -> Option<String> {
    let other_than = |name, allowed: &[&str]| {
        flags.values(name).find(|value| !allowed.iter().any(|allowed| value == allowed)).map(OsStr::display)
    };
    let is_other_model = |name: &&str| name.starts_with("-mcmodel=") && *name != "-mcmodel=small";
    // The front end does not mark functions that it was given as IR.
    let is_ir = flags.values("-x").any(|language| language == "ir");
    let refusals = [
        flags.find(REFUSED).map(String::from),
        flags.names().find(is_other_model).map(String::from),
        (target == Target::X86_64 && flags.has("-enable-tlsdesc")).then(|| "-mtls-dialect=gnu2".into()),
        flags.values("-target-feature").any(|name| name == "-outline-atomics").then(|| "-mno-outline-atomics".into()),
        other_than("-mllvm", HARMLESS_TO_LLVM).map(|option| format!("-mllvm {option}")),
        other_than("-mrelocation-model", &["pic", "static"]).map(|model| format!("-mrelocation-model {model}")),
        other_than("-target-abi", &["aapcs"]).map(|abi| format!("-mabi={abi}")),
        other_than("-target-feature", DEFAULT_FEATURES).filter(|_| is_ir).map(|name| format!("-target-feature {name}")),
    ];
    refusals.into_iter().flatten().next()
}
