//! The source's operations on values.

use downright_ir::semantics::{self, Bits, Outcome};
use downright_ir::{Effects, Flags, Op, Shape, Type, Value};
use smallvec::SmallVec;

use super::{Poison, Scalars};
use crate::simulate::state::{Object, Scalar};
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

impl Run<'_> {
    /// One part of an operation's meaning, on operands that are not poison. Each choice is a new unknown.
    pub(in crate::simulate) fn evaluate(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        operands: &[(Type, Id)],
        part: impl for<'d> Fn(Outcome<'d>) -> Bits<'d>,
    ) -> Id {
        let (tape, mark) = (self.tape, self.tape.mark());
        let lift = |&(ty, bits): &(Type, Id)| semantics::Scalar::defined(ty, tape.lift(&self.terms, bits));
        let operands: SmallVec<[_; 3]> = operands.iter().map(lift).collect();
        let id = tape.force(&mut self.terms, part(semantics::evaluate(op, flags, ty, &operands)));
        tape.rewind(mark);
        id
    }

    /// An operation's bits, straight from its meaning.
    pub(in crate::simulate) fn plain_meaning(&mut self, op: Op, ty: Type, operands: &[(Type, Id)]) -> Id {
        self.evaluate(op, Flags::empty(), ty, operands, |outcome| outcome.value.bits)
    }

    pub(super) fn compute(&mut self, inst: Value) -> Step<Scalars> {
        let (function, args) = (self.function, self.function.args(inst));
        let (op, flags, ty) = (function[inst].op, function[inst].flags, function[inst].ty);
        let types = args.iter().map(|&arg| function[arg].ty);
        if op.scalar_arity().is_some() && ty.is_scalar() && types.clone().all(Type::is_scalar) {
            let operands = args.iter().zip(types).map(|(&arg, ty)| Ok((ty, self.scalar(arg)?)));
            let operands: SmallVec<[_; 3]> = operands.collect::<Step<_>>()?;
            return Ok(Scalars::from_slice(&[self.operation(op, flags, ty, &operands)?]));
        }
        let mut operands: SmallVec<[Scalars; 3]> = args.iter().map(|&arg| self.operand(arg)).collect::<Step<_>>()?;
        let poison = Scalar { poison: Poison::ALWAYS, ..self.terms.constant(ty.element().bits().max(1), 0).into() };
        Ok(match op {
            Op::Bitcast if ty.is_scalar() => {
                let whole = self.recut(&operands[0], ty)[0];
                Scalars::from_slice(&[self.adopt_output(whole, &[])])
            }
            Op::Bitcast => self.recut(&operands[0], ty).into_iter().map(|lane| self.adopt_lane(lane)).collect(),
            Op::ExtractValue | Op::InsertValue => {
                let span = self.member_span(function[args[0]].ty, function.indices(inst))?;
                let Some(member) = operands.get(1).cloned() else { return Ok(operands[0][span].into()) };
                operands[0][span].copy_from_slice(&member);
                operands.swap_remove(0)
            }
            Op::ShuffleVector => {
                let lanes: Scalars = operands.into_iter().flatten().collect();
                function
                    .indices(inst)
                    .iter()
                    .map(|&index| lanes.get(index as usize).copied().unwrap_or(poison))
                    .collect()
            }
            Op::Permute => self.permute(ty, &operands).into_iter().map(|lane| self.adopt_lane(lane)).collect(),
            Op::ExtractElement => {
                let lane = self.extract_lane(&operands[0], operands[1][0])?;
                Scalars::from_slice(&[self.adopt_output(lane, &[])])
            }
            Op::InsertElement => {
                let (element, index) = (operands[1][0], self.terms.zero_extend(operands[2][0].bits, 64));
                let lane = |(at, &old): (u128, &Scalar)| {
                    let at = self.terms.constant(64, at);
                    let here = self.terms.equals(index, at);
                    self.choose(here.into(), element, old)
                };
                (0..).zip(&operands[0]).map(lane).collect()
            }
            _ if op.scalar_arity().is_some() => {
                let results = self.scalar_types(ty)?;
                let lane = |(index, &(result, _)): (usize, &(Type, u64))| {
                    // A `select` may have one condition for all the lanes or members.
                    let operand = |(scalars, ty): (&Scalars, Type)| {
                        (if ty.is_compound() { result } else { ty.element() }, scalars[index.min(scalars.len() - 1)])
                    };
                    let operands: SmallVec<[_; 3]> = operands.iter().zip(types.clone()).map(operand).collect();
                    let value = self.operation(op, flags, result, &operands)?;
                    let is_new = ty.is_vector() && operands.iter().all(|operand| operand.1.bits != value.bits);
                    Ok(if is_new { self.adopt_result_lane(value, (op, flags, result), &operands) } else { value })
                };
                results.iter().enumerate().map(lane).collect::<Step<_>>()?
            }
            _ => return fail(format!("`{}` is not modelled", op.name())),
        })
    }

    /// The positions of a member's scalars among those of an aggregate.
    fn member_span(&self, mut ty: Type, path: &[u32]) -> Step<std::ops::Range<usize>> {
        let (types, mut start) = (&self.module.types, 0);
        for &index in path {
            let member = |at: u32| types.member(ty, at.into()).expect("the path has been checked");
            start += match types.struct_body(ty) {
                Some(_) => (0..index).map(|at| self.scalar_count(member(at))).sum::<Step<usize>>()?,
                None => index as usize * self.scalar_count(member(index))?,
            };
            ty = member(index);
        }
        Ok(start..start + self.scalar_count(ty)?)
    }

    /// All the bits of some scalars, as one.
    pub(super) fn concatenate(&mut self, scalars: &[Scalar]) -> Scalar {
        if let [only] = *scalars {
            return only;
        }
        scalars.iter().for_each(|scalar| self.escape(scalar.object));
        let parts: SmallVec<[Id; 8]> = scalars.iter().map(|scalar| scalar.bits).collect();
        self.state.is_exact &= scalars.iter().all(|scalar| scalar.poison == Poison::NEVER);
        self.terms.join(&parts).into()
    }

    /// The same bits as the lanes of another type. A lane is poison if one that it has bits of is always so.
    fn recut(&mut self, scalars: &[Scalar], ty: Type) -> Scalars {
        let (whole, width, old) = (self.concatenate(scalars), ty.element().bits(), self.terms.width(scalars[0].bits));
        let lane = |lane: u32| {
            let sources = &scalars[(lane * width / old) as usize..((lane + 1) * width).div_ceil(old) as usize];
            let poison = sources.iter().map(|source| source.poison).find(|&poison| poison != Poison::NEVER);
            let bits = self.terms.extract(whole.bits, lane * width, width);
            Scalar { bits, poison: poison.unwrap_or(Poison::NEVER), object: whole.object }
        };
        (0..ty.lanes().unwrap_or(1)).map(lane).collect()
    }

    /// The lanes of a `permute`, which are taken not to be poison.
    fn permute(&mut self, ty: Type, operands: &[Scalars]) -> Scalars {
        let (tape, mark) = (self.tape, self.tape.mark());
        for scalar in operands.iter().flatten() {
            self.escape(scalar.object);
            self.state.is_exact &= scalar.poison == Poison::NEVER;
        }
        let lift = |lane: &Scalar| semantics::Scalar::defined(ty.element(), tape.lift(&self.terms, lane.bits));
        let operands: Vec<_> = operands.iter().map(|lanes| lanes.iter().map(lift).collect()).collect();
        let (lanes, _) = semantics::evaluate_lanes(Op::Permute, Flags::empty(), ty, &operands, |_, _| {});
        let lanes = lanes.iter().map(|lane| tape.force(&mut self.terms, lane.bits).into()).collect();
        tape.rewind(mark);
        lanes
    }

    /// Each bit of the index halves the lanes. An index out of range gives poison, so any lane will do for it.
    fn extract_lane(&mut self, lanes: &[Scalar], index: Scalar) -> Step<Scalar> {
        let (mut lanes, index, mut bit) = (Scalars::from_slice(lanes), self.terms.zero_extend(index.bits, 64), 0);
        self.state.is_exact &= self.terms.value(index).is_some_and(|index| index < lanes.len() as u128);
        while lanes.len() > 1 {
            let is_odd = self.terms.extract(index, bit, 1).into();
            lanes = lanes.chunks(2).map(|pair| self.choose(is_odd, pair[pair.len() - 1], pair[0])).collect();
            bit += 1;
        }
        Ok(lanes[0])
    }

    pub(super) fn choose(&mut self, condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar {
        match condition.bits {
            Id::TRUE => return if_true,
            Id::FALSE => return if_false,
            _ => {}
        }
        let mut object = if_true.object;
        if object != if_false.object {
            [object, if_false.object].into_iter().for_each(|object| self.escape(object));
            object = Object::Escaped;
        }
        let bits = self.by_limbs([if_true.bits, if_false.bits], |this, [a, b]| this.terms.select(condition.bits, a, b));
        Scalar { bits, poison: self.poison_of_choice([condition, if_true, if_false]), object }
    }

    fn operation(&mut self, op: Op, flags: Flags, ty: Type, operands: &[(Type, Scalar)]) -> Step<Scalar> {
        let first = operands[0].1;
        let is_modelled = |ty: Type| !ty.is_float() || ty.mantissa_bits().is_some();
        let converts_wide = op.shape() == Shape::Cast
            && ty.is_float() != operands[0].0.is_float()
            && ty.bits().max(operands[0].0.bits()) > 128;
        if converts_wide || !is_modelled(ty) || !is_modelled(operands[0].0) {
            return fail(format!("`{}` is not modelled at these types", op.name()));
        }
        let value = match op {
            Op::Bitcast => return Ok(first),
            Op::Freeze => {
                self.state.is_exact &= first.poison == Poison::NEVER;
                return Ok(Scalar { poison: Poison::NEVER, ..first });
            }
            Op::Select => self.choose(first, operands[1].1, operands[2].1),
            // No rule looks at its flags.
            Op::PtrAdd => {
                self.escape(operands[1].1.object);
                let poison = self.poison_of(op, Flags::empty(), ty, operands);
                let value =
                    Scalar { bits: self.terms.add(first.bits, operands[1].1.bits), poison, object: first.object };
                // The machine works out an address otherwise only by leaning on poison.
                if poison == Poison::NEVER {
                    return Ok(value);
                }
                value
            }
            _ => {
                if op.shape() != Shape::IntTest {
                    operands.iter().for_each(|operand| self.escape(operand.1.object));
                }
                let bits: SmallVec<[_; 3]> = operands.iter().map(|&(ty, operand)| (ty, operand.bits)).collect();
                self.assume_defined(op, ty, &bits)?;
                let poison = self.poison_of(op, flags, ty, operands);
                self.state.is_exact &= !op.effects().contains(Effects::CHOOSES);
                let bits = self.meaning(op, flags, ty, &bits);
                let shorter = self.hints.is_optimised.then(|| self.undo_division(op, operands)).flatten();
                Scalar { poison, ..shorter.filter(|_| !self.is_output(bits)).unwrap_or(bits).into() }
            }
        };
        let is_trivial =
            matches!(op, Op::Trunc | Op::PtrToInt | Op::IntToPtr) || operands.iter().any(|it| it.1.bits == value.bits);
        Ok(if is_trivial { value } else { self.adopt_output(value, operands) })
    }

    /// Goes on only where an operation is defined.
    fn assume_defined(&mut self, op: Op, ty: Type, operands: &[(Type, Id)]) -> Step {
        if op.effects().contains(Effects::MAY_TRAP) {
            let undefined = self.evaluate(op, Flags::empty(), ty, operands, |outcome| outcome.undefined);
            let defined = self.terms.not(undefined);
            self.assume(defined)?;
        }
        let is_arithmetic = !matches!(op, Op::FNeg | Op::FAbs | Op::CopySign);
        for &(_, bits) in operands.iter().filter(|operand| operand.0 == Type::FP80 && is_arithmetic) {
            let is_canonical =
                self.tape.lift(&self.terms, bits).as_float(downright_ir::FloatFormat::X87).is_canonical();
            let is_canonical = self.tape.force(&mut self.terms, is_canonical);
            self.assume(is_canonical)?;
        }
        Ok(())
    }
}
