//! The keywords that codes stand for. Where a code is an index, an empty word marks one that is not in use.

use super::unknown;
use crate::read::cursor::Parsed;

pub(super) struct Words(&'static str, &'static [&'static str]);

impl Words {
    #[inline]
    pub fn get(&self, code: u64) -> Parsed<&'static str> {
        self.1.get(code as usize).copied().filter(|word| !word.is_empty()).ok_or_else(|| unknown(self.0, code))
    }

    /// For a table in which 0 means that nothing is said.
    #[inline]
    pub fn get_or_none(&self, code: u64) -> Parsed<&'static str> {
        if code == 0 { Ok("") } else { self.get(code) }
    }
}

#[rustfmt::skip]
mod tables {
    use super::Words;

    pub const ATTRIBUTES: Words = Words("attribute", &[
        "", "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias",
        "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn",
        "nounwind", "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp",
        "sspreq", "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext",
        "builtin", "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable", "dereferenceable_or_null",
        "convergent", "safestack", "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
        "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress",
        "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn",
        "nofree", "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
        "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage",
        "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
        "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
        "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes",
        "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
        "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
        "nocreateundeforpoison",
    ]);
    pub const LINKAGES: Words = Words("linkage", &[
        "external", "", "appending", "internal", "", "", "", "extern_weak", "common", "private", "", "",
        "available_externally", "", "", "", "weak", "weak_odr", "linkonce", "linkonce_odr",
    ]);
    pub const VISIBILITIES: Words = Words("visibility", &["", " hidden", " protected"]);
    pub const THREAD_LOCALS: Words = Words("thread-local model", &[
        "", " thread_local", " thread_local(localdynamic)", " thread_local(initialexec)", " thread_local(localexec)",
    ]);
    pub const UNNAMED_ADDRS: Words = Words("kind of `unnamed_addr`", &["", " unnamed_addr", " local_unnamed_addr"]);
    pub const CODE_MODELS: Words = Words("code model", &["", "tiny", "small", "kernel", "medium", "large"]);
    pub const COMDATS: Words = Words("kind of comdat", &[
        "", "any", "exactmatch", "largest", "nodeduplicate", "samesize",
    ]);
    pub const CASTS: Words = Words("cast", &[
        "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "inttoptr",
        "bitcast", "addrspacecast", "ptrtoaddr",
    ]);
    pub const INTEGER_OPERATORS: Words = Words("operator", &[
        "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    ]);
    pub const FLOAT_OPERATORS: Words = Words("operator on floats", &["fadd", "fsub", "fmul", "", "fdiv", "", "frem"]);
    pub const UNARY_OPERATORS: Words = Words("unary operator", &["fneg"]);
    pub const PREDICATES: Words = Words("predicate", &[
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true", "", "", "", "", "", "", "", "", "", "", "", "", "", "", "", "",
        "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
    ]);
    pub const UPDATES: Words = Words("operation of `atomicrmw`", &[
        "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
        "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
    ]);
    pub const ORDERINGS: Words = Words("atomic ordering", &[
        "", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst",
    ]);
    pub const CLAUSES: Words = Words("clause", &[" catch ", " filter "]);
    pub const EMISSION_KINDS: Words = Words("kind of debug information", &[
        "NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly",
    ]);

    /// Those of x86-64 and AArch64. Any other is spelled by its number.
    pub const CONVENTIONS: &[(u64, &str)] = &[
        (8, "fastcc"), (9, "coldcc"), (10, "ghccc"), (13, "anyregcc"), (14, "preserve_mostcc"), (15, "preserve_allcc"),
        (16, "swiftcc"), (17, "cxx_fast_tlscc"), (18, "tailcc"), (20, "swifttailcc"), (21, "preserve_nonecc"),
        (64, "x86_stdcallcc"), (65, "x86_fastcallcc"), (70, "x86_thiscallcc"), (78, "x86_64_sysvcc"), (79, "win64cc"),
        (80, "x86_vectorcallcc"), (83, "x86_intrcc"), (92, "x86_regcallcc"), (97, "aarch64_vector_pcs"),
        (98, "aarch64_sve_vector_pcs"),
    ];
    pub const FAST_MATH: &[(u64, &str)] = &[
        (1, "fast"), (2, "nnan"), (4, "ninf"), (8, "nsz"), (16, "arcp"), (32, "contract"), (64, "afn"),
        (128, "reassoc"),
    ];
    pub const ALLOCATION_KINDS: &[(u64, &str)] = &[
        (1, "alloc"), (2, "realloc"), (4, "free"), (8, "uninitialized"), (16, "zeroed"), (32, "aligned"),
    ];
    pub const FLOAT_CLASSES: &[(u64, &str)] = &[
        (1023, "all"), (3, "nan"), (1, "snan"), (2, "qnan"), (516, "inf"), (4, "ninf"), (512, "pinf"), (96, "zero"),
        (32, "nzero"), (64, "pzero"), (144, "sub"), (16, "nsub"), (128, "psub"), (264, "norm"), (8, "nnorm"),
        (256, "pnorm"),
    ];
    pub const CAPTURES: &[(u64, &str)] = &[
        (3, "address"), (1, "address_is_null"), (12, "provenance"), (4, "read_provenance"),
    ];
    pub const SANITISERS: &[(u64, &str)] = &[
        (1, "no_sanitize_address"), (2, "no_sanitize_hwaddress"), (4, "sanitize_memtag"),
        (8, "sanitize_address_dyninit"),
    ];
}

pub(super) use tables::*;

/// The words for the bits of a mask. A word may stand for several bits, and the first that fits takes them.
pub(super) fn of_mask(mut mask: u64, table: &[(u64, &'static str)]) -> impl Iterator<Item = &'static str> {
    table.iter().filter_map(move |&(bits, word)| {
        mask = (mask & bits == bits).then_some(mask & !bits)?;
        Some(word)
    })
}

/// What the bits in an operation's field of flags stand for.
pub(super) fn flags_of(keyword: &str) -> &'static [(u64, &'static str)] {
    match keyword {
        "add" | "sub" | "mul" | "shl" | "trunc" => &[(1, "nuw"), (2, "nsw")],
        "udiv" | "sdiv" | "lshr" | "ashr" => &[(1, "exact")],
        "or" => &[(1, "disjoint")],
        "zext" | "uitofp" => &[(1, "nneg")],
        "icmp" => &[(1, "samesign")],
        "getelementptr" => &[(3, "inbounds"), (1, "inbounds"), (2, "nusw"), (4, "nuw")],
        _ => FAST_MATH,
    }
}

/// The keyword and the predicate.
pub(super) fn comparison(code: u64) -> Parsed<(&'static str, &'static str)> {
    Ok((if code < 32 { "fcmp" } else { "icmp" }, PREDICATES.get(code)?))
}

pub(super) fn operator(code: u64, on_floats: bool) -> Parsed<&'static str> {
    if on_floats { FLOAT_OPERATORS.get(code) } else { INTEGER_OPERATORS.get(code) }
}
