//! The intrinsics that libm or libgcc computes.

use downright_ir::build::Build;
use downright_ir::runtime::{self, Callee};
use downright_ir::{Error, FloatFormat, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Definer;
use super::intrinsic::Call;
use crate::Target;

/// How a function's arguments and results differ from those of its intrinsic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Math {
    /// Floats to a float, by the function of this name.
    Plain(&'static str),
    /// A float to a `long`.
    ToInteger(&'static str),
    Ldexp,
    Powi,
    Frexp,
    Modf,
    SinCos,
}

type Values = SmallVec<[Value; 3]>;

/// The bits of 2 to a power that the format can hold.
pub(super) fn power_of_two(format: FloatFormat, power: u32) -> u128 {
    let exponent = (1 << (format.exponent_bits() - 1)) - 1 + u128::from(power);
    exponent << (format.bits() - 1 - format.exponent_bits()) | u128::from(format == FloatFormat::X87) << 63
}

impl Definer<'_> {
    /// The format of a call's first argument.
    pub(super) fn format(&self, call: &Call) -> Result<FloatFormat, Error> {
        let ty = self.ty(call.args[0]).element();
        match (ty.float_format(), self.target) {
            (None | Some(FloatFormat::PpcDoubleDouble), _) | (Some(FloatFormat::X87), Target::AArch64) => {
                Err(self.unsupported(format_args!("`llvm.{}` of `{ty}`", self.stem(call.inst))))
            }
            (Some(format), _) => Ok(format),
        }
    }

    /// `callee` says whether the call may be moved.
    pub(super) fn math(&mut self, call: &Call, math: Math, callee: Callee) -> Result<Value, Error> {
        let (format, ty) = (self.format(call)?, self.ty(call.args[0]));
        if let (Math::Powi, Callee::Pure) = (math, callee)
            && let Some(exponent) = self.function.constant(call.args[1]).filter(|_| self.ty(call.args[1]) == Type::I32)
        {
            return Ok(self.constant_power(call.args[0], format, exponent as i32));
        }
        let results: SmallVec<[Type; 2]> = match math {
            Math::Frexp | Math::Modf | Math::SinCos => {
                let body = self.module.types.struct_body(call.ty).map(|body| &*body.fields);
                let suits = |second: Type| match math {
                    Math::Frexp => second.element().is_int() && second.lanes() == ty.lanes(),
                    _ => second == ty,
                };
                match body {
                    Some(&[first, second]) if first == ty && suits(second) => smallvec![first, second],
                    _ => return Err(self.wrong_types(call)),
                }
            }
            _ => smallvec![call.ty],
        };
        let values = match ty.lanes() {
            None => self.scalar_math(call, math, callee, &call.args, &results),
            Some(lanes) => {
                let mut vectors: Values = results.iter().map(|&ty| self.poison(ty)).collect();
                for lane in 0..lanes {
                    let of_lane = |&arg: &Value| if self.ty(arg).is_vector() { self.lane(arg, lane) } else { arg };
                    let args: Values = call.args.iter().map(of_lane).collect();
                    for (vector, value) in vectors.iter_mut().zip(self.scalar_math(call, math, callee, &args, &results))
                    {
                        *vector = self.with_lane(*vector, lane, value);
                    }
                }
                vectors
            }
        };
        Ok(if let [value] = *values { value } else { self.structure(call.ty, &values) })
    }

    /// Gives one lane of each of the `results`.
    fn scalar_math(&mut self, call: &Call, math: Math, callee: Callee, args: &[Value], results: &[Type]) -> Values {
        // The libraries have nothing narrower than `float`.
        let ty = Some(self.ty(args[0])).filter(|ty| ty.bits() >= 32).unwrap_or(Type::FLOAT);
        let widen =
            |&arg: &Value| if self.ty(arg).is_float() { self.cast(Op::FpExt, arg, ty) } else { self.c_int(arg) };
        let mut args: Values = args.iter().map(widen).collect();
        let (name, returned, outputs): (_, _, &[Type]) = match math {
            Math::Plain(name) => (name, ty, &[]),
            Math::ToInteger(name) => (name, Type::I64, &[]),
            Math::Ldexp => ("ldexp", ty, &[]),
            Math::Powi => ("", ty, &[]),
            Math::Frexp => ("frexp", ty, &[Type::I32]),
            Math::Modf => ("modf", ty, &[ty]),
            Math::SinCos => ("sincos", Type::VOID, &[ty, ty]),
        };
        let name = match math {
            Math::Powi => runtime::mode(ty).map(|mode| format!("__powi{mode}2")),
            _ => runtime::libm_suffix(ty, self.target.has_x87()).map(|suffix| format!("{name}{suffix}")),
        };
        let name = name.expect("the libraries have each format from `float` up");
        let slots: SmallVec<[_; 2]> = outputs.iter().map(|&ty| (ty, self.slot(ty))).collect();
        args.extend(slots.iter().map(|&(_, (slot, _))| slot));
        let new = self.call(&name, if slots.is_empty() { callee } else { Callee::TouchesArguments }, returned, &args);
        if slots.is_empty() {
            self.inherit_tail(new, call.inst);
        }
        let mut values: Values = (returned != Type::VOID).then_some(new).into_iter().collect();
        values.extend(slots.iter().map(|&(ty, (slot, access))| self.load(ty, slot, access)));
        for (value, result) in values.iter_mut().zip(results.iter().map(|result| result.element())) {
            *value = if result.is_float() {
                self.cast(Op::FpTrunc, *value, result)
            } else {
                self.resize(Op::SExt, *value, result)
            };
        }
        values
    }

    /// The nearest `int` to an exponent.
    fn c_int(&mut self, mut value: Value) -> Value {
        if self.ty(value).bits() > 32 {
            for (op, bound) in [(Op::SMin, i32::MAX), (Op::SMax, i32::MIN)] {
                let bound = self.constant(Type::I32, bound as u128);
                let bound = self.emit(Op::SExt, self.ty(value), &[bound]);
                value = self.binary(op, value, bound);
            }
        }
        self.resize(Op::SExt, value, Type::I32)
    }

    /// Squares and multiplies in the order that libgcc does.
    fn constant_power(&mut self, base: Value, format: FloatFormat, exponent: i32) -> Value {
        let one = self.constant(self.ty(base), power_of_two(format, 0));
        let (mut power, mut product, mut bits) = (base, None, exponent.unsigned_abs());
        while bits != 0 {
            if bits & 1 == 1 {
                product = Some(product.map_or(power, |product| self.binary(Op::FMul, product, power)));
            }
            bits >>= 1;
            if bits != 0 {
                power = self.binary(Op::FMul, power, power);
            }
        }
        let product = product.unwrap_or(one);
        if exponent < 0 { self.binary(Op::FDiv, one, product) } else { product }
    }
}
