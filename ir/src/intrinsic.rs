//! The names of intrinsics, and the operations that stand for some of them.

use crate::{Detail, FloatFormat, Function, Module, Op, Symbol, Type, Value};

/// An intrinsic that has no one definition in plain IR: a compiler chooses what becomes of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Open {
    LifetimeStart,
    LifetimeEnd,
    /// With `inline`, no function may be called.
    Transfer {
        kind: Transfer,
        inline: bool,
    },
    IsConstant,
    ObjectSize,
    /// The stack protector's secret.
    StackGuard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Copy,
    Move,
    Set,
}

impl Open {
    pub fn named(stem: &str) -> Option<Self> {
        let transfer = |kind| Self::Transfer { kind, inline: stem.ends_with(".inline") };
        Some(match stem {
            "lifetime.start" => Self::LifetimeStart,
            "lifetime.end" => Self::LifetimeEnd,
            "memcpy" | "memcpy.inline" => transfer(Transfer::Copy),
            "memmove" => transfer(Transfer::Move),
            "memset" | "memset.inline" => transfer(Transfer::Set),
            "is.constant" => Self::IsConstant,
            "objectsize" => Self::ObjectSize,
            "stackguard" => Self::StackGuard,
            _ => return None,
        })
    }

    /// What a call or invoke names, if it is one of these.
    #[inline]
    pub fn of(module: &Module, function: &Function, call: Value) -> Option<Self> {
        Self::named(called(module, function, call)?)
    }
}

/// The [`stem`] of the intrinsic that a call or invoke names, if it names one.
#[inline]
pub fn called<'m>(module: &'m Module, function: &Function, call: Value) -> Option<&'m str> {
    match function[function.args(call)[0]].detail {
        Detail::Symbol(Symbol::Global(global)) => stem(&module.globals[global].name),
        Detail::Symbol(Symbol::Runtime(name)) => stem(module.name(name).as_bytes()),
        _ => None,
    }
}

/// An intrinsic's name without `llvm.` and the types that end it, so `memcpy` for `llvm.memcpy.p0.p0.i64`. Other
/// names give `None`.
#[inline]
pub fn stem(name: &[u8]) -> Option<&str> {
    without_types(name.strip_prefix(b"llvm.")?)
}

fn without_types(name: &[u8]) -> Option<&str> {
    let mut stem = std::str::from_utf8(name).ok()?;
    // A typed pointer's suffix spells out its pointee, whose name may hold dots.
    if let Some(at) = name.windows(3).position(|window| window == b".p0") {
        stem = &stem[..at];
    }
    while let Some(at) = stem.bytes().rposition(|byte| byte == b'.')
        && is_type_suffix(&stem[at + 1..])
    {
        stem = &stem[..at];
    }
    // The integer reductions had these names until LLVM 12.
    let is_renamed = |name: &&str| name.strip_prefix("vector.reduce.").is_some_and(|op| !op.starts_with(['f', 'v']));
    Some(stem.strip_prefix("experimental.").filter(is_renamed).unwrap_or(stem))
}

fn is_type_suffix(part: &str) -> bool {
    let after =
        |prefix| part.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    ["i", "f", "v", "p", "bf", "ppcf"].into_iter().any(after)
}

/// How the name of an intrinsic spells an integer or float type, or a vector of them.
pub(crate) fn suffix(ty: Type) -> String {
    let lanes = ty.lanes().map(|lanes| format!("v{lanes}")).unwrap_or_default();
    let kind = match ty.element().float_format() {
        None => "i",
        Some(FloatFormat::BFloat) => "bf",
        Some(FloatFormat::PpcDoubleDouble) => "ppcf",
        Some(_) => "f",
    };
    format!(".{lanes}{kind}{}", ty.element().bits())
}

impl Op {
    /// The [`stem`] of the intrinsic that LLVM writes this operation with.
    pub const fn intrinsic(self) -> Option<&'static str> {
        use Op::*;
        Some(match self {
            UMin | UMax | SMin | SMax | UAddSat | SAddSat | USubSat | SSubSat | UShlSat | SShlSat | Abs | Ctlz
            | Cttz | Ctpop | Bswap | BitReverse | Fshl | Fshr | FAbs | CopySign | Sqrt | Fma | FMulAdd | MinNum
            | MaxNum | Minimum | Maximum | Floor | Ceil | Round | RoundEven | FpToUiSat | FpToSiSat => self.name(),
            FTrunc => "trunc",
            Retain => "fake.use",
            UAddOverflow => "uadd.with.overflow",
            SAddOverflow => "sadd.with.overflow",
            USubOverflow => "usub.with.overflow",
            SSubOverflow => "ssub.with.overflow",
            UMulOverflow => "umul.with.overflow",
            SMulOverflow => "smul.with.overflow",
            _ => return None,
        })
    }

    /// For an overflow test, the operation that may overflow.
    pub const fn overflowing(self) -> Option<Op> {
        match self {
            Op::UAddOverflow | Op::SAddOverflow => Some(Op::Add),
            Op::USubOverflow | Op::SSubOverflow => Some(Op::Sub),
            Op::UMulOverflow | Op::SMulOverflow => Some(Op::Mul),
            _ => None,
        }
    }
}
