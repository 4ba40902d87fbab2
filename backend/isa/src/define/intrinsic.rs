//! The one table of the intrinsics that the reader leaves as calls, and what becomes of each.

use downright_ir::build::{Build, aligned, as_integers};
use downright_ir::intrinsic::Open;
use downright_ir::runtime::Callee;
use downright_ir::{Area, Error, Op, Type, Value, intrinsic};
use smallvec::SmallVec;

use super::Definer;
use super::constrained::Constrained;
use super::libm::Math;
use super::machine::Machine;
use super::vector::{Lanes, Movement};
use crate::Target;

/// A call of an intrinsic.
pub(super) struct Call {
    pub inst: Value,
    pub ty: Type,
    pub args: SmallVec<[Value; 4]>,
}

#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// It is the back end's, if it has this result and these arguments.
    Kept(Type, &'static [Type]),
    /// It is for the compiler to choose; see [`Open`].
    Open,
    /// It does nothing that the program can see.
    Dropped,
    /// It gives its first argument.
    Identity,
    /// It gives this integer.
    Constant(u8),
    Expect,
    Trap,
    VaStart,
    VaCopy,
    FrameAddress,
    ReturnAddress,
    AddressOfReturnAddress,
    /// The stack pointer before the call, plus an argument if there is one.
    CallerStack,
    ClearCache,
    PtrMask,
    LoadRelative,
    /// With the test for less.
    ThreeWay(Op),
    IsFpClass,
    Canonicalize,
    ConvertHalf,
    IgnoringNan(Op),
    RoundingMode,
    Math(Math),
    Reduce(Op),
    FirstSetLane,
    Masked(Lanes),
    MoveLanes(Movement),
    Constrained(Constrained),
    Machine(Machine),
}

/// The functions of libm that take and give floats of one type, and have an intrinsic of their name.
const LIBM: [&str; 19] = [
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "exp",
    "exp2",
    "exp10",
    "log",
    "log2",
    "log10",
    "pow",
    "rint",
    "nearbyint",
];

impl Intrinsic {
    pub fn named(stem: &str, target: Target) -> Option<Self> {
        use Intrinsic as I;
        let is_x86 = target == Target::X86_64;
        Some(match stem {
            _ if Open::named(stem).is_some() => I::Open,
            "assume"
            | "experimental.noalias.scope.decl"
            | "va_end"
            | "prefetch"
            | "invariant.start"
            | "invariant.end"
            | "var.annotation"
            | "codeview.annotation"
            | "sideeffect"
            | "donothing"
            | "pseudoprobe" => I::Dropped,
            "annotation"
            | "ptr.annotation"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "ssa.copy"
            | "arithmetic.fence"
            | "expect.with.probability" => I::Identity,
            "allow.runtime.check" | "allow.ubsan.check" | "experimental.widenable.condition" => I::Constant(1),
            "expect" => I::Expect,

            "va_start" => I::VaStart,
            "va_copy" => I::VaCopy,
            "frameaddress" => I::FrameAddress,
            "returnaddress" => I::ReturnAddress,
            "addressofreturnaddress" => I::AddressOfReturnAddress,
            "eh.dwarf.cfa" => I::CallerStack,
            "sponentry" if !is_x86 => I::CallerStack,
            "clear_cache" if is_x86 => I::Dropped,
            "clear_cache" => I::ClearCache,
            "ptrmask" => I::PtrMask,
            "load.relative" => I::LoadRelative,
            "scmp" => I::ThreeWay(Op::Slt),
            "ucmp" => I::ThreeWay(Op::Ult),

            "trap" | "ubsantrap" | "debugtrap" => I::Trap,
            "stacksave" | "thread.pointer" => I::Kept(Type::PTR, &[]),
            "stackrestore" => I::Kept(Type::VOID, &[Type::PTR]),
            "threadlocal.address" => I::Kept(Type::PTR, &[Type::PTR]),
            "eh.typeid.for" => I::Kept(Type::I32, &[Type::PTR]),
            "x86.sse2.pause" | "x86.sse2.mfence" | "x86.sse2.lfence" | "x86.sse.sfence" if is_x86 => {
                I::Kept(Type::VOID, &[])
            }
            "aarch64.hint" | "aarch64.isb" if !is_x86 => I::Kept(Type::VOID, &[Type::I32]),

            "is.fpclass" => I::IsFpClass,
            "canonicalize" => I::Canonicalize,
            "convert.from.fp16" | "convert.to.fp16" => I::ConvertHalf,
            "minimumnum" => I::IgnoringNan(Op::Minimum),
            "maximumnum" => I::IgnoringNan(Op::Maximum),
            "get.rounding" | "flt.rounds" => I::RoundingMode,
            "lround" | "llround" => I::Math(Math::ToInteger("lround")),
            "lrint" | "llrint" => I::Math(Math::ToInteger("lrint")),
            "ldexp" => I::Math(Math::Ldexp),
            "powi" => I::Math(Math::Powi),
            "frexp" => I::Math(Math::Frexp),
            "modf" => I::Math(Math::Modf),
            "sincos" => I::Math(Math::SinCos),
            _ if let Some(name) = LIBM.iter().find(|&&name| name == stem) => I::Math(Math::Plain(name)),

            "experimental.cttz.elts" => I::FirstSetLane,
            "masked.load" | "masked.store" => I::Masked(Lanes::InPlace),
            "masked.gather" | "masked.scatter" => I::Masked(Lanes::Scattered),
            "masked.expandload" | "masked.compressstore" => I::Masked(Lanes::Packed),
            _ if let Some(name) = stem.strip_prefix("vector.reduce.") => I::Reduce(reduction(name)?),
            _ if let Some(name) = stem.trim_start_matches("experimental.").strip_prefix("vector.") => {
                I::MoveLanes(movement(name)?)
            }
            _ if let Some(name) = stem.strip_prefix("experimental.constrained.") => {
                I::Constrained(Constrained::named(name, target)?)
            }
            _ => I::Machine(Machine::named(stem, target)?),
        })
    }
}

fn reduction(name: &str) -> Option<Op> {
    use Op::*;
    match name {
        "fmax" => Some(MaxNum),
        "fmin" => Some(MinNum),
        "fmaximum" => Some(Maximum),
        "fminimum" => Some(Minimum),
        _ => Op::from_name(name)
            .filter(|op| matches!(op, Add | Mul | And | Or | Xor | SMax | SMin | UMax | UMin | FAdd | FMul)),
    }
}

fn movement(name: &str) -> Option<Movement> {
    Some(match name {
        "reverse" => Movement::Reverse,
        "extract" => Movement::Extract,
        "insert" => Movement::Insert,
        "splice" => Movement::Splice,
        "interleave2" => Movement::Interleave,
        "deinterleave2" => Movement::Deinterleave,
        _ => return None,
    })
}

impl<'a> Definer<'a> {
    #[inline]
    pub(super) fn calls_intrinsic(&self, call: Value) -> bool {
        self.function.callee(call).is_some_and(|callee| self.module.globals[callee].name.starts_with(b"llvm."))
    }

    pub(super) fn stem(&self, call: Value) -> &'a str {
        let callee = self.function.callee(call);
        callee.and_then(|callee| intrinsic::stem(&self.module.globals[callee].name)).unwrap_or_default()
    }

    /// Whether a call or invoke names an intrinsic. Operand bundles change what a call does, so they are refused.
    pub(super) fn is_defined_call(&self, call: Value) -> Result<bool, Error> {
        match self.function.call_site(call).bundles.first() {
            Some(&(tag, _)) if self.stem(call) != "assume" => {
                Err(self.unsupported(format_args!("the operand bundle `{}`", self.module.name(tag))))
            }
            _ => Ok(self.calls_intrinsic(call)),
        }
    }

    pub(super) fn classify(&mut self, call: Value) -> Option<Intrinsic> {
        let callee = self.function.callee(call)?;
        let at = self.intrinsics.partition_point(|&(seen, _)| seen < callee);
        if self.intrinsics.get(at).is_none_or(|&(seen, _)| seen != callee) {
            self.intrinsics.insert(at, (callee, Intrinsic::named(self.stem(call), self.target)?));
        }
        Some(self.intrinsics[at].1)
    }

    /// Gives the value that stands for the call's, unless it has none.
    pub(super) fn intrinsic(&mut self, inst: Value) -> Result<Option<Value>, Error> {
        let Some(intrinsic) = self.classify(inst) else {
            let name = self.function.callee(inst).map_or(&[][..], |callee| &self.module.globals[callee].name);
            return Err(self.unsupported(format_args!("the intrinsic `{}`", String::from_utf8_lossy(name))));
        };
        let ty = self.ty(inst);
        if let Intrinsic::Dropped = intrinsic {
            return Ok((ty != Type::VOID).then(|| self.poison(ty)));
        }
        // In unreachable code a value may be its own argument, and it cannot stand for itself.
        let args = (1..self.function.args(inst).len())
            .map(|index| Some(self.operand(inst, index)).filter(|&arg| arg != inst).unwrap_or_else(|| self.poison(ty)))
            .collect();
        let call = &Call { inst, ty, args };
        match intrinsic {
            Intrinsic::VaStart => self.va_start(call.args[0])?,
            Intrinsic::VaCopy => self.va_copy(call.args[0], call.args[1]),
            Intrinsic::Masked(lanes) => return self.masked(call, lanes),
            _ => {
                let value = self.intrinsic_value(call, intrinsic)?.filter(|&value| self.ty(value) == ty);
                return value.map(Some).ok_or_else(|| self.wrong_types(call));
            }
        }
        Ok(None)
    }

    /// `None` if the call has the wrong types. [`downright_ir::check`] has seen to those of most intrinsics.
    fn intrinsic_value(&mut self, call: &Call, intrinsic: Intrinsic) -> Result<Option<Value>, Error> {
        let args = &*call.args;
        Ok(Some(match intrinsic {
            Intrinsic::Kept(result, params) if self.has_types(call, result, params) => self.keep(call.inst),
            Intrinsic::Open => self.keep(call.inst),
            Intrinsic::Identity => args[0],
            Intrinsic::Constant(value) => self.constant(Type::I1, value.into()),
            Intrinsic::Expect => {
                self.expectation = self.function.constant(args[1]).map(|expected| (call.inst, expected));
                args[0]
            }
            Intrinsic::Trap => {
                let site = self.module.attributes(self.function.call_site(call.inst).signature.attrs);
                match site.string("trap-func-name") {
                    Some(name) => self.call(name, Callee::Ordered, Type::VOID, args),
                    None => self.keep(call.inst),
                }
            }
            Intrinsic::FrameAddress => self.frame_address(args[0])?,
            Intrinsic::ReturnAddress => self.return_address(args[0])?,
            Intrinsic::AddressOfReturnAddress => {
                let record = self.area(Area::FrameRecord);
                self.return_address_in(record)
            }
            Intrinsic::CallerStack if args.is_empty() => self.area(Area::StackArguments),
            Intrinsic::CallerStack if self.has_types(call, Type::PTR, &[Type::I32]) => {
                let (stack, offset) = (self.area(Area::StackArguments), self.emit(Op::SExt, Type::I64, args));
                self.ptr_add(stack, offset)
            }
            Intrinsic::ClearCache => self.call("__clear_cache", Callee::Ordered, Type::VOID, args),
            Intrinsic::PtrMask if self.ty(args[1]) == as_integers(call.ty) => {
                let address = self.emit(Op::PtrToInt, self.ty(args[1]), &[args[0]]);
                let masked = self.binary(Op::And, address, args[1]);
                let distance = self.binary(Op::Sub, masked, address);
                self.ptr_add(args[0], distance)
            }
            Intrinsic::LoadRelative => {
                let offset = self.resize(Op::SExt, args[1], Type::I64);
                let entry = self.ptr_add(args[0], offset);
                let distance = self.load(Type::I32, entry, aligned(4));
                let distance = self.emit(Op::SExt, Type::I64, &[distance]);
                self.ptr_add(args[0], distance)
            }
            Intrinsic::ThreeWay(less) if call.ty.element() != Type::I1 => {
                let [above, below] = [less.swapped().unwrap_or(less), less].map(|op| {
                    let holds = self.binary(op, args[0], args[1]);
                    self.emit(Op::ZExt, call.ty, &[holds])
                });
                self.binary(Op::Sub, above, below)
            }
            Intrinsic::IsFpClass => self.is_fp_class(call)?,
            Intrinsic::Canonicalize => self.canonicalize(call)?,
            Intrinsic::ConvertHalf => return Ok(self.convert_half(call)),
            Intrinsic::IgnoringNan(op) => self.ignoring_nan(op, args[0], args[1]),
            Intrinsic::RoundingMode => self.rounding_mode(),
            Intrinsic::Math(math) => self.math(call, math, Callee::Pure)?,
            Intrinsic::Reduce(op) => self.reduce_call(call, op),
            Intrinsic::FirstSetLane => return Ok(self.first_set_lane(call)),
            Intrinsic::MoveLanes(movement) => return Ok(self.move_lanes(call, movement)),
            Intrinsic::Constrained(constrained) => return self.constrained(call, constrained),
            Intrinsic::Machine(machine) => return Ok(self.machine(call, machine)),
            _ => return Ok(None),
        }))
    }

    pub(super) fn has_types(&self, call: &Call, result: Type, params: &[Type]) -> bool {
        call.ty == result && call.args.iter().map(|&arg| self.ty(arg)).eq(params.iter().copied())
    }

    #[cold]
    pub(super) fn wrong_types(&self, call: &Call) -> Error {
        self.invalid(format!("this call of `llvm.{}` has the wrong types or arguments", self.stem(call.inst)))
    }
}
