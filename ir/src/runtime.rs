//! The functions of libgcc and libm that stand for operations, and calls of the run-time libraries.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{
    Attribute, AttributeSet, CallSite, Convention, Detail, Function, MemoryUse, Module, Op, Signature, Tail, Type,
    Value,
};

/// The operation whose value a function gives. All its operands have one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routine {
    pub op: Op,
    pub operand: Type,
    pub result: Type,
}

impl Routine {
    /// The function that does it, if there is one. `has_x87` says whether `long double` is `x86_fp80`, or `fp128`.
    pub fn name(self, has_x87: bool) -> Option<String> {
        let Self { op, operand, result } = self;
        if !self.is_well_typed() || !has_x87 && (operand == Type::FP80 || result == Type::FP80) {
            return None;
        }
        libgcc(op, operand, result).or_else(|| Some([libm(op)?, libm_suffix(result, has_x87)?].concat()))
    }

    fn is_well_typed(self) -> bool {
        let Self { op, operand, result } = self;
        match op {
            Op::FpExt => operand.is_float() && result.is_float() && operand.bits() < result.bits(),
            Op::FpTrunc => operand.is_float() && result.is_float() && operand.bits() > result.bits(),
            Op::FpToSi | Op::FpToUi => operand.is_float() && result.is_int(),
            Op::SiToFp | Op::UiToFp => operand.is_int() && result.is_float(),
            _ => operand == result,
        }
    }
}

/// The inverse of [`Routine::name`].
pub fn meaning(name: &[u8], has_x87: bool) -> Option<Routine> {
    static BY_NAME: [OnceLock<FxHashMap<Vec<u8>, Routine>>; 2] = [const { OnceLock::new() }; 2];
    let by_name = BY_NAME[usize::from(has_x87)].get_or_init(|| {
        let types = || MODES.iter().flat_map(|&(operand, _)| MODES.map(|(result, _)| (operand, result)));
        let all = Op::ALL.iter().flat_map(|&op| types().map(move |(operand, result)| Routine { op, operand, result }));
        all.filter_map(|routine| Some((routine.name(has_x87)?.into_bytes(), routine))).collect()
    });
    by_name.get(name).copied()
}

const MODES: [(Type, &str); 8] = [
    (Type::I32, "si"),
    (Type::I64, "di"),
    (Type::I128, "ti"),
    (Type::HALF, "hf"),
    (Type::FLOAT, "sf"),
    (Type::DOUBLE, "df"),
    (Type::FP80, "xf"),
    (Type::FP128, "tf"),
];

/// GCC's name for a type, in the names of libgcc's functions.
pub fn mode(ty: Type) -> Option<&'static str> {
    MODES.iter().find(|row| row.0 == ty).map(|row| row.1)
}

/// What ends the name of libm's function for a type.
pub fn libm_suffix(ty: Type, has_x87: bool) -> Option<&'static str> {
    Some(match ty {
        Type::FLOAT => "f",
        Type::DOUBLE => "",
        Type::FP128 if has_x87 => "f128",
        Type::FP80 | Type::FP128 => "l",
        _ => return None,
    })
}

/// The libgcc function that makes a `to` from operands of type `from`, where both targets have it.
fn libgcc(op: Op, from: Type, to: Type) -> Option<String> {
    let (a, b) = (mode(from)?, mode(to)?);
    let either = |ty: Type| from == ty || to == ty;
    let converts = (either(Type::I128) || either(Type::FP128)) && !either(Type::HALF);
    Some(match (op, to) {
        (Op::UDiv, Type::I128) => "__udivti3".into(),
        (Op::SDiv, Type::I128) => "__divti3".into(),
        (Op::URem, Type::I128) => "__umodti3".into(),
        (Op::SRem, Type::I128) => "__modti3".into(),
        (Op::FAdd, Type::FP128) => "__addtf3".into(),
        (Op::FSub, Type::FP128) => "__subtf3".into(),
        (Op::FMul, Type::FP128) => "__multf3".into(),
        (Op::FDiv, Type::FP128) => "__divtf3".into(),
        (Op::FpExt, Type::FLOAT | Type::FP128) => format!("__extend{a}{b}2"),
        (Op::FpTrunc, _) if from == Type::FP128 || to == Type::HALF => format!("__trunc{a}{b}2"),
        (Op::FpToSi, _) if converts => format!("__fix{a}{b}"),
        (Op::FpToUi, _) if converts => format!("__fixuns{a}{b}"),
        (Op::SiToFp, _) if converts => format!("__float{a}{b}"),
        (Op::UiToFp, _) if converts => format!("__floatun{a}{b}"),
        _ => return None,
    })
}

/// The name in libm of an operation on `double`.
fn libm(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::FRem => "fmod",
        Op::FTrunc => "trunc",
        Op::Sqrt | Op::Fma | Op::Floor | Op::Ceil | Op::Round | Op::RoundEven => op.name(),
        _ => return None,
    })
}

/// The libgcc function behind a comparison of `fp128`s, and how its result compares with 0.
pub fn comparison(op: Op) -> Option<(&'static str, Op)> {
    Some(match op {
        Op::FOeq => ("__eqtf2", Op::Eq),
        Op::FUne => ("__netf2", Op::Ne),
        Op::FOlt => ("__lttf2", Op::Slt),
        Op::FUge => ("__lttf2", Op::Sge),
        Op::FOle => ("__letf2", Op::Sle),
        Op::FUgt => ("__letf2", Op::Sgt),
        Op::FOgt => ("__gttf2", Op::Sgt),
        Op::FUle => ("__gttf2", Op::Sle),
        Op::FOge => ("__getf2", Op::Sge),
        Op::FUlt => ("__getf2", Op::Slt),
        Op::FUno => ("__unordtf2", Op::Ne),
        Op::FOrd => ("__unordtf2", Op::Eq),
        _ => return None,
    })
}

/// What the optimiser may take for granted of a function of the run-time libraries.
#[derive(Clone, Copy)]
pub enum Callee {
    /// It computes its result from its arguments.
    Pure,
    /// It touches only what its arguments point to.
    TouchesArguments,
    /// It keeps its order against all other accesses.
    Ordered,
    Aborts,
    Unwinds,
}

impl Callee {
    fn attributes(self) -> AttributeSet {
        let returns = Attribute::NOUNWIND | Attribute::WILLRETURN;
        let (flags, memory) = match self {
            Self::Pure => (returns, MemoryUse::empty()),
            Self::TouchesArguments => (returns, MemoryUse::READS_ARGUMENTS | MemoryUse::WRITES_ARGUMENTS),
            Self::Ordered => (Attribute::NOUNWIND, MemoryUse::all()),
            Self::Aborts => (Attribute::NORETURN | Attribute::NOUNWIND | Attribute::COLD, MemoryUse::all()),
            Self::Unwinds => (Attribute::NORETURN, MemoryUse::all()),
        };
        AttributeSet { flags, memory, ..AttributeSet::default() }
    }
}

impl Function {
    /// Makes a call of a function of libc, libm, libgcc or libatomic. The caller then lists it in a block.
    pub fn add_runtime_call(
        &mut self,
        module: &Module,
        name: &str,
        callee: Callee,
        result: Type,
        args: &[Value],
    ) -> Value {
        let signature = Signature {
            convention: Convention::C,
            attrs: module.intern_attributes(&callee.attributes()),
            result: result.into(),
            params: args.iter().map(|&arg| self[arg].ty.into()).collect(),
            fixed: None,
        };
        let site = self.calls.push(CallSite { signature, tail: Tail::Unmarked, bundles: Vec::new() });
        let mut operands: SmallVec<[Value; 8]> = smallvec![self.add_runtime_symbol(module, name)];
        operands.extend_from_slice(args);
        self.add(Op::Call, result, &operands, Detail::Call(site))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_mean_their_operations() {
        let meant = |name: &str, has_x87| meaning(name.as_bytes(), has_x87).map(|it| (it.op, it.operand, it.result));
        assert_eq!(meant("__umodti3", false), Some((Op::URem, Type::I128, Type::I128)));
        assert_eq!(meant("__fixunsdfti", true), Some((Op::FpToUi, Type::DOUBLE, Type::I128)));
        assert_eq!(meant("__truncsfhf2", true), Some((Op::FpTrunc, Type::FLOAT, Type::HALF)));
        assert_eq!(meant("fmodl", true), Some((Op::FRem, Type::FP80, Type::FP80)));
        assert_eq!(meant("fmodl", false), Some((Op::FRem, Type::FP128, Type::FP128)));
        assert_eq!(meant("__extendxftf2", false), None);
        assert_eq!(meant("__fixtitf", true), None);
    }

    #[test]
    fn no_name_has_two_meanings() {
        for (&op, has_x87) in Op::ALL.iter().flat_map(|op| [(op, false), (op, true)]) {
            for (operand, result) in MODES.iter().flat_map(|from| MODES.map(|to| (from.0, to.0))) {
                let routine = Routine { op, operand, result };
                if let Some(name) = routine.name(has_x87) {
                    assert_eq!(meaning(name.as_bytes(), has_x87), Some(routine));
                }
            }
        }
    }
}
