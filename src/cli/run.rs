//! `downright run`.

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{process, ptr};

use downright::ir::interpret::Stop;
use downright::ir::semantics::Halt;
use downright::{InterpretError, Jit, JitError, JitOptions, Level, LoadError, Program};

use super::rules::RuleFiles;
use super::{Failure, Status, files};

/// Loaded if a module needs something that libc lacks.
const CPP_RUNTIME: &str = "libstdc++.so.6";

type Main = extern "C" fn(c_int, *const *const c_char, *const *const c_char) -> c_int;

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// Run a module's @main, and exit as it does
#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// Run the reference semantics, and stop at undefined behaviour
    #[arg(long, conflicts_with_all = ["level", "paths", "libraries"])]
    interpret: bool,
    /// How hard to try
    #[arg(short = 'O', value_enum, default_value_t, overrides_with = "level")]
    level: Level,
    #[command(flatten)]
    rules: RuleFiles,
    /// Run the code only if it is proved
    #[cfg(feature = "verify")]
    #[arg(long, conflicts_with = "interpret")]
    validate: bool,
    /// A shared library to find symbols in. May be repeated
    #[arg(long = "load", value_name = "LIB.so")]
    libraries: Vec<OsString>,
    /// For the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

/// Returns only if the program does not run to its end.
pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let text = files::read(&arguments.input)?;
    let words = [arguments.input.as_os_str()].into_iter().chain(arguments.arguments.iter().map(OsString::as_os_str));
    let words: Vec<_> =
        words.map(|word| CString::new(word.as_bytes())).collect::<Result<_, _>>().map_err(Failure::new)?;

    if arguments.interpret {
        return Err(interpret(arguments, &text, &words));
    }
    let jit = match load(arguments, &text, arguments.rules.load()?) {
        Ok(jit) => jit,
        Err(JitError::Source(error)) => return Err(Failure::in_ir(&arguments.input, &text, &error)),
        #[cfg(feature = "verify")]
        Err(JitError::NotProved(report)) => {
            return Ok(super::validate::tell(&report, super::validate::Input { path: &arguments.input, bytes: &text }));
        }
        Err(error) => return Err(Failure::new(format!("{}: {error}", files::name(&arguments.input)))),
    };
    let pointers = Vec::from_iter(words.iter().map(|word| word.as_ptr()).chain([ptr::null()]));
    // SAFETY: to run the module is what the user asked for. `exit` runs its destructors while it is still loaded.
    unsafe {
        let main = jit.get::<Main>("main").ok_or_else(|| no_main(arguments))?;
        // This process survives these signals, and C programs count on them.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::signal(libc::SIGXFSZ, libc::SIG_DFL);
        libc::exit(main(words.len() as c_int, pointers.as_ptr(), environ))
    }
}

/// Returns only if the program does not run to its end.
fn interpret(arguments: &Arguments, text: &[u8], words: &[CString]) -> Failure {
    let (words, mut out) = (Vec::from_iter(words.iter().map(CString::as_c_str)), io::stdout());
    let program = Program::read(text).map_err(InterpretError::from);
    let outcome = program.and_then(|program| program.run(&words, &mut out, &mut io::stderr()));
    _ = out.flush();
    match outcome {
        Ok(status) | Err(InterpretError::Stopped(Stop { cause: Halt::Exit(status), .. })) => process::exit(status),
        Err(InterpretError::Stopped(Stop { line, cause })) => {
            let mut failure = Failure::in_ir(&arguments.input, text, &downright::Error::new(line, cause.to_string()));
            failure.status = if let Halt::Undefined(_) = cause { Status::Refuted } else { Status::Unknown };
            failure
        }
        Err(InterpretError::Source(error)) => Failure::in_ir(&arguments.input, text, &error),
        Err(_) => no_main(arguments),
    }
}

fn no_main(arguments: &Arguments) -> Failure {
    Failure::new(format!("{}: there is no `@main` to run", files::name(&arguments.input)))
}

fn load(arguments: &Arguments, text: &[u8], rules: downright::Rules) -> Result<Jit, JitError> {
    let mut options = JitOptions::default();
    (options.compile.level, options.compile.rules) = (arguments.level, rules);
    #[cfg(feature = "verify")]
    {
        options.validate = arguments.validate;
    }
    // glibc links these into each program, and does not export them. They know their caller only as this program,
    // which will do, since the module stays until the process ends.
    options.symbols.define("atexit", libc::atexit as *const c_void);
    options.symbols.define("pthread_atfork", libc::pthread_atfork as *const c_void);
    // SAFETY: to run the libraries and the module is what the user asked for.
    unsafe {
        arguments.libraries.iter().try_for_each(|library| options.symbols.load(library).map(drop))?;
        match Jit::new(text, &options) {
            Err(JitError::Load(LoadError::Undefined(_))) if options.symbols.load(CPP_RUNTIME).is_ok() => {
                Jit::new(text, &options)
            }
            outcome => outcome,
        }
    }
}
