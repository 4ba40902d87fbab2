//! What is known of the C library.

use std::sync::LazyLock;

use downright_ir::semantics::Code;
use downright_ir::{Linkage, Module, Signature, Value};

pub static CONTRACTS: LazyLock<Module> =
    LazyLock::new(|| downright_ir::read(include_bytes!("library.ll")).expect("the library's declarations are valid"));

/// The declaration in [`CONTRACTS`] that a call is of.
pub fn contract(code: Code, call: Value) -> Option<&'static Signature> {
    declared(code.library_callee(call)?.as_bytes(), &code.function.call_site(call).signature)
}

/// The declaration in [`CONTRACTS`] that a function is the definition of.
pub fn contract_of_definition(code: Code) -> Option<&'static Signature> {
    let global = &code.module.globals[code.function.id];
    declared(&global.name, code.signature()).filter(|_| !matches!(global.linkage, Linkage::Private | Linkage::Internal))
}

fn declared(name: &[u8], used: &Signature) -> Option<&'static Signature> {
    let signature = CONTRACTS.globals.values().find(|global| *global.name == *name)?.signature()?;
    signature.accepts(used).then_some(signature)
}

/// Pointer arguments that a function accesses unless another argument, a length, is 0.
pub struct Bounded {
    pub pointers: &'static [usize],
    pub length: usize,
    /// Otherwise it may stop after the first byte.
    pub needs_all: bool,
}

pub fn bounded(name: &str) -> Option<Bounded> {
    let (pointers, length, needs_all): (&[usize], _, _) = match name {
        "memcmp" | "bcmp" => (&[0, 1], 2, true),
        "strncmp" | "strncpy" => (&[0, 1], 2, false),
        "memchr" => (&[0], 2, false),
        "snprintf" => (&[0], 1, false),
        _ => return None,
    };
    Some(Bounded { pointers, length, needs_all })
}

/// Functions that write what they are given, or end the program.
const OUTPUT: &str = "printf fprintf puts putchar putc fputs fputc fwrite fflush perror exit _exit _Exit abort";

const PREFIXES: &str = "str stp mem wcs wmem __ _Zn _Zd _ZSt objc_ llvm. vec_";

const NAMES: &str = "access aligned_alloc atexit atof atoi atol atoll bcmp bcopy bzero calloc chmod chown clearerr closedir \
    fclose fdopen feof ferror ffs ffsl ffsll fgetc fgetpos fgets fileno fls flsl flsll fopen fork fread free fseek fseeko fsetpos \
    fstat ftell ftello getc getchar getenv gets gettimeofday htonl htons isascii isdigit labs llabs abs longjmp lstat malloc mkdir \
    mktime ntohl ntohs open opendir pclose popen posix_memalign pread pwrite qsort read readlink realloc reallocarray reallocf \
    realpath remove rename rewind rmdir setbuf setjmp _setjmp setvbuf stat system time tmpfile toascii tolower toupper uname \
    ungetc unlink valloc write";

/// Each also with `f` or `l` after it.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs fdim \
    floor fma fmax fmin fmod frexp hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint \
    nextafter nexttoward pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh tgamma trunc";

pub fn is_output(name: &str) -> bool {
    OUTPUT.split(' ').any(|known| known == name)
}

/// Whether a compiler may know what a function of this name does, so that no other behaviour can be made up for it.
pub fn is_reserved(name: &str) -> bool {
    let name = name.trim_end_matches("_unlocked").trim_end_matches("64");
    is_output(name)
        || name.ends_with("printf")
        || name.ends_with("scanf")
        || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        || NAMES.split(' ').any(|known| known == name)
        || MATHS.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f" | "l")))
}
