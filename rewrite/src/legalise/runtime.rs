//! The operations that become calls to libgcc and libm.

use downright_ir::{
    Attribute, AttributeSet, CallSite, Convention, Detail, MemoryUse, Op, Shape, Signature, Tail, Type, Value,
};

use super::{Legaliser, Values};

/// GCC's name for a type, in the names of libgcc's functions.
fn mode(ty: Type) -> Option<&'static str> {
    Some(match ty {
        Type::I32 => "si",
        Type::I64 => "di",
        Type::I128 => "ti",
        Type::HALF => "hf",
        Type::FLOAT => "sf",
        Type::DOUBLE => "df",
        Type::FP80 => "xf",
        Type::FP128 => "tf",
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
fn comparison(op: Op) -> Option<(&'static str, Op)> {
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

impl Legaliser<'_> {
    /// Calls the function that does the operation, if there is one.
    pub(super) fn call_runtime(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let from = self.ty(args[0]);
        let has_x87 = self.lowers(Op::FAdd, Type::FP80, Type::FP80);
        if !has_x87 && (from == Type::FP80 || ty == Type::FP80) {
            return None;
        }
        if op.shape() == Shape::FloatTest {
            let (name, test) = comparison(op).filter(|_| from == Type::FP128)?;
            let (order, zero) = (self.call_named(name, Type::I32, args)?, self.constant(Type::I32, 0));
            return Some(self.test(test, order, zero));
        }
        let suffix = match ty {
            Type::FLOAT => Some("f"),
            Type::DOUBLE => Some(""),
            Type::FP128 if has_x87 => Some("f128"),
            Type::FP80 | Type::FP128 => Some("l"),
            _ => None,
        };
        let name = libgcc(op, from, ty).or_else(|| Some([libm(op)?, suffix?].concat()))?;
        self.call_named(&name, ty, args)
    }

    fn call_named(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        let flags = Attribute::NOUNWIND | Attribute::WILLRETURN;
        let signature = Signature {
            convention: Convention::C,
            attrs: self.module.intern_attributes(&AttributeSet {
                flags,
                memory: MemoryUse::empty(),
                ..Default::default()
            }),
            result: result.into(),
            params: args.iter().map(|&arg| self.ty(arg).into()).collect(),
            fixed: None,
        };
        let site = self.function.calls.push(CallSite { signature, tail: Tail::Unmarked, bundles: Vec::new() });
        let callee = self.function.add_runtime_symbol(self.module, name);
        let operands: Values = [callee].iter().chain(args).copied().collect();
        let call = self.function.add(Op::Call, result, &operands, Detail::Call(site));
        self.split_call(call)
    }
}
