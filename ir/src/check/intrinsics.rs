//! The signatures of the target-independent intrinsics that stay calls. Others are left to whoever implements them.

use super::Verdict;
use crate::{Function, Op, Type, Value};

/// What a result or an argument must be. Some refer to an argument by its index.
#[derive(Clone, Copy)]
enum Want {
    Is(Type),
    /// An integer constant of this type.
    Immediate(Type),
    Any,
    Int,
    Pointer,
    /// These three are scalars or vectors.
    Ints,
    Floats,
    Pointers,
    Vector,
    IntVector,
    FloatVector,
    SameAs(usize),
    ElementOf(usize),
    /// `i1`s, or any integers, in as many lanes as the argument has.
    MaskOf(usize),
    IntsLike(usize),
    PointersLike(usize),
}

use Want::*;

const VOID: Want = Is(Type::VOID);
const BOOL: Want = Is(Type::I1);
const FLAG: Want = Immediate(Type::I1);
const NUMBER: Want = Immediate(Type::I32);

/// The result and then the arguments, for each form that the intrinsic has had.
fn forms(stem: &str) -> &'static [&'static [Want]] {
    match stem {
        "lifetime.start" | "lifetime.end" => &[&[VOID, Pointer], &[VOID, Immediate(Type::I64), Pointer]],
        "memcpy" | "memmove" | "memcpy.inline" => &[&[VOID, Pointer, Pointer, Int, FLAG]],
        "memset" | "memset.inline" => &[&[VOID, Pointer, Is(Type::I8), Int, FLAG]],
        "assume" => &[&[VOID, BOOL]],
        "trap" | "debugtrap" | "donothing" | "sideeffect" => &[&[VOID]],
        "ubsantrap" => &[&[VOID, Immediate(Type::I8)]],
        "va_start" | "va_end" | "stackrestore" => &[&[VOID, Pointer]],
        "va_copy" | "clear_cache" | "stackprotector" => &[&[VOID, Pointer, Pointer]],
        "stacksave" | "thread.pointer" | "addressofreturnaddress" | "sponentry" | "stackguard" => &[&[Pointer]],
        "frameaddress" | "returnaddress" => &[&[Pointer, NUMBER]],
        "threadlocal.address" | "launder.invariant.group" | "strip.invariant.group" => &[&[SameAs(0), Pointer]],
        "invariant.start" => &[&[Pointer, Immediate(Type::I64), Pointer]],
        "invariant.end" => &[&[VOID, Pointer, Immediate(Type::I64), Pointer]],
        "prefetch" => &[&[VOID, Pointer, NUMBER, NUMBER, NUMBER]],
        "expect" => &[&[SameAs(0), Ints, SameAs(0)]],
        "expect.with.probability" => &[&[SameAs(0), Ints, SameAs(0), Is(Type::DOUBLE)]],
        "ssa.copy" | "arithmetic.fence" => &[&[SameAs(0), Any]],
        "annotation" | "ptr.annotation" => {
            &[&[SameAs(0), Any, Pointer, Pointer, Int], &[SameAs(0), Any, Pointer, Pointer, Int, Pointer]]
        }
        "is.constant" => &[&[BOOL, Any]],
        "objectsize" => &[&[Int, Pointer, FLAG, FLAG, FLAG]],
        "ptrmask" => &[&[SameAs(0), Pointers, IntsLike(0)]],
        "load.relative" => &[&[Pointer, Pointer, Int]],
        "eh.typeid.for" => &[&[Is(Type::I32), Pointer]],
        "readcyclecounter" | "readsteadycounter" => &[&[Is(Type::I64)]],
        "scmp" | "ucmp" => &[&[IntsLike(0), Ints, SameAs(0)]],
        "is.fpclass" => &[&[MaskOf(0), Floats, NUMBER]],
        "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2" | "exp10"
        | "log" | "log2" | "log10" | "rint" | "nearbyint" | "canonicalize" => &[&[SameAs(0), Floats]],
        "pow" | "atan2" | "minimumnum" | "maximumnum" => &[&[SameAs(0), Floats, SameAs(0)]],
        "powi" => &[&[SameAs(0), Floats, Int]],
        "ldexp" => &[&[SameAs(0), Floats, IntsLike(0)]],
        "frexp" | "modf" | "sincos" => &[&[Any, Floats]],
        "lround" | "llround" | "lrint" | "llrint" => &[&[IntsLike(0), Floats]],
        "vector.reduce.fadd" | "vector.reduce.fmul" => &[&[ElementOf(1), ElementOf(1), FloatVector]],
        _ if stem.starts_with("vector.reduce.f") => &[&[ElementOf(0), FloatVector]],
        _ if stem.starts_with("vector.reduce.") => &[&[ElementOf(0), IntVector]],
        "masked.load" => &[&[SameAs(2), Pointer, MaskOf(2), Vector], &[SameAs(3), Pointer, NUMBER, MaskOf(3), Vector]],
        "masked.store" => &[&[VOID, Vector, Pointer, MaskOf(0)], &[VOID, Vector, Pointer, NUMBER, MaskOf(0)]],
        "masked.gather" => &[
            &[SameAs(2), PointersLike(2), MaskOf(2), Vector],
            &[SameAs(3), PointersLike(3), NUMBER, MaskOf(3), Vector],
        ],
        "masked.scatter" => {
            &[&[VOID, Vector, PointersLike(0), MaskOf(0)], &[VOID, Vector, PointersLike(0), NUMBER, MaskOf(0)]]
        }
        "masked.expandload" => &[&[SameAs(2), Pointer, MaskOf(2), Vector]],
        "masked.compressstore" => &[&[VOID, Vector, Pointer, MaskOf(0)]],
        _ => &[],
    }
}

pub(super) fn call(function: &Function, stem: &str, result: Type, args: &[Value]) -> Verdict {
    let type_of = |index: usize| function[args[index]].ty;
    let suits = |want: Want, ty: Type, is_constant: bool| match want {
        Is(wanted) => ty == wanted,
        Immediate(wanted) => ty == wanted && is_constant,
        Any => ty != Type::VOID,
        Int => ty.is_int(),
        Pointer => ty.is_pointer(),
        Ints => ty.element().is_int(),
        Floats => ty.element().is_float(),
        Pointers => ty.element().is_pointer(),
        Vector => ty.is_vector(),
        IntVector => ty.is_vector() && ty.element().is_int(),
        FloatVector => ty.is_vector() && ty.element().is_float(),
        SameAs(index) => ty == type_of(index),
        ElementOf(index) => ty == type_of(index).element(),
        MaskOf(index) => ty == type_of(index).with_element(Type::I1),
        IntsLike(index) => ty.element().is_int() && ty.lanes() == type_of(index).lanes(),
        PointersLike(index) => ty.element().is_pointer() && ty.lanes() == type_of(index).lanes(),
    };
    let fits = |form: &&[Want]| {
        form.len() == 1 + args.len()
            && suits(form[0], result, false)
            && form[1..]
                .iter()
                .zip(args)
                .all(|(&want, &arg)| suits(want, function[arg].ty, function[arg].op == Op::Const))
    };
    let forms = forms(stem);
    if forms.is_empty() || forms.iter().any(fits) {
        return Ok(());
    }
    Err(format!("this call of `llvm.{stem}` has the wrong types, or a variable where a constant is needed"))
}
