//! Each operation, at random types and on edge values, computes after legalisation what it did before.

use std::cell::Cell;

use downright_ir::semantics::{Bits, Concrete, Scalar, evaluate};
use downright_ir::{Access, Align, Block, Detail, Flags, Function, Module, Op, Shape, Type, Value};
use downright_isa::Target;
use num_bigint::BigUint;
use quickcheck::{Arbitrary, Gen};
use rustc_apfloat::{Float, ieee};

use super::run::{Byte, run};

const CASES_PER_OPERATION: usize = 300;
/// The bytes set aside for each operand, and after them for the result.
const SLOT: usize = 512;
const UNTOUCHED: Byte = Some(0xa5);
const WIDTHS: [u32; 24] =
    [1, 2, 3, 7, 8, 9, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 96, 127, 128, 128, 129, 192, 200, 320];

#[derive(Debug)]
struct Operand {
    ty: Type,
    lanes: Vec<BigUint>,
    is_constant: bool,
}

#[derive(Debug)]
struct Case {
    target: Target,
    op: Op,
    ty: Type,
    operands: Vec<Operand>,
    /// Of a shuffle.
    mask: Vec<u32>,
}

fn pick<T: Copy>(random: &mut Gen, choices: &[T]) -> T {
    *random.choose(choices).unwrap()
}

fn below(random: &mut Gen, limit: u32) -> u32 {
    u128::arbitrary(random).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).rotate_left(40) as u32 % limit
}

fn ones(bits: u32) -> BigUint {
    (BigUint::from(1u8) << bits) - 1u8
}

fn edge_integer(random: &mut Gen, bits: u32) -> BigUint {
    let noise = BigUint::new((0..bits.div_ceil(32)).map(|_| below(random, u32::MAX)).collect());
    let somewhere = below(random, bits + 1);
    let value = match below(random, 8) {
        0 => below(random, 3).into(),
        1 => somewhere.into(),
        2 => ones(bits - 1) + below(random, 3),
        3 => ones(somewhere) + below(random, 3),
        4 => noise >> somewhere,
        5 => noise << somewhere,
        6 => ones(bits) - (noise & ones(somewhere.min(2))),
        _ => noise,
    };
    (if below(random, 4) == 0 { value ^ ones(bits) } else { value }) & ones(bits)
}

fn edge_value(random: &mut Gen, ty: Type) -> BigUint {
    let Some(format) = ty.float_format() else { return edge_integer(random, ty.bits()) };
    let (at, top) = (ty.bits() - 1 - format.exponent_bits(), (1 << format.exponent_bits()) - 1);
    let exponent = match below(random, 6) {
        0 => pick(random, &[0, 1, top - 1, top, top]),
        1 => below(random, top + 1),
        2 => top / 2 + below(random, 12) - 3,
        _ => (top / 2 + pick(random, &WIDTHS) - below(random, 3)).min(top),
    };
    let leading = BigUint::from(ty == Type::FP80 && exponent != 0) << 63;
    let fraction = edge_integer(random, format.mantissa_bits().unwrap() - 1);
    BigUint::from(below(random, 2)) << (ty.bits() - 1) | BigUint::from(exponent) << at | leading | fraction
}

/// The types of the result and operands of a scalar operation, or `None` if the draw does not suit it.
fn scalar_types(random: &mut Gen, target: Target, op: Op, packs: bool) -> Option<(Type, Vec<Type>)> {
    let floats = [Type::HALF, Type::FLOAT, Type::DOUBLE, Type::FP128, Type::FP80];
    let floats = if packs { &floats[1..3] } else { &floats[..if target == Target::X86_64 { 5 } else { 4 }] };
    let widths: &[u32] = if packs { &[1, 8, 16, 32, 64] } else { &WIDTHS };
    let (int, float) = (Type::int(pick(random, widths)), pick(random, floats));
    let (other_int, other_float, any) =
        (Type::int(pick(random, widths)), pick(random, floats), pick(random, &[int, float]));
    Some(match (op, op.shape()) {
        (Op::Bswap, _) => {
            (Type::int(int.bits().next_multiple_of(16)), vec![Type::int(int.bits().next_multiple_of(16))])
        }
        (_, Shape::Int(arity)) => (int, vec![int; arity.into()]),
        (_, Shape::Float(arity)) => (float, vec![float; arity.into()]),
        (_, Shape::IntTest) => (Type::I1, vec![int; 2]),
        (_, Shape::FloatTest) => (Type::I1, vec![float; 2]),
        (Op::Trunc, _) if int.bits() < other_int.bits() => (int, vec![other_int]),
        (Op::ZExt | Op::SExt, _) if int.bits() > other_int.bits() => (int, vec![other_int]),
        (Op::FpTrunc, _) if float.bits() < other_float.bits() => (float, vec![other_float]),
        (Op::FpExt, _) if float.bits() > other_float.bits() => (float, vec![other_float]),
        (Op::FpToUi | Op::FpToSi | Op::FpToUiSat | Op::FpToSiSat, _) => (int, vec![float]),
        (Op::UiToFp | Op::SiToFp, _) => (float, vec![int]),
        (Op::PtrToInt, _) => (int, vec![Type::PTR]),
        (Op::IntToPtr, _) => (Type::PTR, vec![int]),
        (Op::PtrAdd, _) => (Type::PTR, vec![Type::PTR, Type::I64]),
        (Op::Select, _) => (any, vec![Type::I1, any, any]),
        (Op::Freeze | Op::Bitcast | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector, _) => (any, vec![any]),
        _ => return None,
    })
}

/// Most are regular, as the shuffles that machines have are.
fn shuffle_mask(random: &mut Gen, given: u32, count: u32) -> Vec<u32> {
    let (kind, start, stride) =
        (below(random, 4), below(random, 2 * given), pick(random, &[0, 1, 1, 2, 2 * given - 1]));
    let (reach, half) = (pick(random, &[given, 2 * given]), pick(random, &[0, given / 2]));
    let index = |lane: u32| match kind {
        _ if below(random, 8) == 0 => u32::MAX,
        0 => below(random, reach),
        1 => (half + lane / 2 + lane % 2 * given) % reach,
        _ => (start + lane * stride) % reach,
    };
    (0..count).map(index).collect()
}

impl Case {
    fn draw(random: &mut Gen, op: Op) -> Option<Self> {
        let target = pick(random, &Target::ALL);
        // Half the cases are of the vectors that go in vector registers.
        let packs = below(random, 2) == 0;
        let (scalar, scalars) = scalar_types(random, target, op, packs)?;
        let counts: &[u32] = if packs { &[2, 3, 4, 4, 8, 8, 11, 16, 16, 32] } else { &[1, 2, 3, 4, 8, 11] };
        let vector = Type::vector(pick(random, counts), scalar);
        let shape = if packs { vector } else { pick(random, &[scalar, scalar, scalar, vector]) };
        let (index, mut mask) = (Type::int(pick(random, &[2, 4, 32, 70])), Vec::new());
        let (ty, types) = match op {
            Op::ExtractElement => (scalar, vec![vector, index]),
            Op::InsertElement => (vector, vec![vector, scalar, index]),
            Op::ShuffleVector => {
                let count = pick(random, counts);
                mask = shuffle_mask(random, vector.lanes()?, count);
                (Type::vector(count, scalar), vec![vector; 2])
            }
            Op::Bitcast => {
                let (whole, lanes) = (pick(random, &[scalar, vector]), 1 + below(random, 16));
                let lane = whole.bits().is_multiple_of(lanes).then(|| Type::int(whole.bits() / lanes))?;
                let other = if lanes == 1 { lane } else { Type::vector(lanes, lane) };
                if below(random, 2) == 0 { (whole, vec![other]) } else { (other, vec![whole]) }
            }
            _ => (shape, scalars.iter().map(|&ty| shape.with_element(ty)).collect()),
        };
        let mut operands: Vec<Operand> = Vec::new();
        for ty in types {
            let same = operands.first().filter(|first| first.ty == ty && below(random, 8) == 0);
            let mut fresh = || (0..ty.lanes().unwrap_or(1)).map(|_| edge_value(random, ty.element())).collect();
            let mut lanes: Vec<BigUint> = same.map_or_else(&mut fresh, |first| first.lanes.clone());
            let is_splat = ty.is_vector() && below(random, 4) == 0;
            if is_splat {
                lanes = vec![lanes[0].clone(); lanes.len()];
            }
            operands.push(Operand { ty, lanes, is_constant: below(random, if is_splat { 2 } else { 5 }) == 0 });
        }
        Some(Self { target, op, ty, operands, mask })
    }

    /// A function that loads the operands and stores the result.
    fn function(&self, module: &Module) -> Function {
        let mut function = Function::new(module.globals.keys().next().unwrap());
        let (entry, access) = (function.add_block(), Detail::Access(Access::plain(Align::ONE)));
        let base = function.add_leaf(Op::Param, Type::PTR, Detail::Index(0));
        function.params.push(base);
        let slot = |function: &mut Function, index: usize| {
            let offset = function.add_constant(Type::I64, (index * SLOT) as u128);
            function.append(Block::ENTRY, Op::PtrAdd, Type::PTR, &[base, offset], Detail::None)
        };
        let mut args = Vec::new();
        for (index, Operand { ty, lanes, is_constant }) in self.operands.iter().enumerate() {
            let address = slot(&mut function, index);
            args.push(if *is_constant {
                let lane = |lane: &BigUint| function.add_wide_constant(ty.element(), &lane.to_u64_digits());
                let lanes: Vec<Value> = lanes.iter().map(lane).collect();
                if ty.is_vector() { function.add(Op::Aggregate, *ty, &lanes, Detail::None) } else { lanes[0] }
            } else if ty.is_int() && index % 2 == usize::from(lanes[0].bit(0)) {
                // A truncation leaves other bits above the value in its register.
                let wider = function.append(entry, Op::Load, Type::int(ty.bits() + 64), &[address], access);
                function.append(entry, Op::Trunc, *ty, &[wider], Detail::None)
            } else {
                function.append(entry, Op::Load, *ty, &[address], access)
            });
        }
        let detail = if self.mask.is_empty() { Detail::None } else { function.add_indices(&self.mask) };
        let (result, address) = (function.append(entry, self.op, self.ty, &args, detail), slot(&mut function, 3));
        function.append(entry, Op::Store, Type::VOID, &[result, address], access);
        function.append(entry, Op::Ret, Type::VOID, &[], Detail::None);
        function
    }

    fn memory(&self) -> Vec<Byte> {
        let mut memory = vec![UNTOUCHED; 4 * SLOT];
        for (operand, slot) in self.operands.iter().zip(memory.chunks_mut(SLOT)) {
            let bytes = (operand.packed() | ones(72) << operand.ty.bits()).to_bytes_le();
            slot.iter_mut().zip(bytes).for_each(|(place, byte)| *place = Some(byte));
        }
        memory
    }

    /// What the source gives in one lane with these choices; `guess` is its choice of NaN.
    fn expected(&self, lane: usize, choices: u32, guess: &BigUint) -> Expected {
        let (first, last) = (&self.operands[0], &self.operands[self.operands.len() - 1]);
        let (ty, index) =
            (self.ty.element(), usize::try_from(&last.lanes[0]).ok().filter(|&at| at < first.lanes.len()));
        let moved = match self.op {
            Op::Bitcast => Some(first.packed() >> (lane as u32 * ty.bits()) & ones(ty.bits())),
            Op::ShuffleVector => first.lanes.iter().chain(&last.lanes).nth(self.mask[lane] as usize).cloned(),
            Op::ExtractElement => index.map(|index| first.lanes[index].clone()),
            Op::InsertElement => {
                index.map(|at| if at == lane { &self.operands[1].lanes[0] } else { &first.lanes[lane] }.clone())
            }
            Op::UiToFp | Op::SiToFp if first.ty.element().bits() > 128 => {
                Some(nearest_float(&first.lanes[lane], first.ty.element().bits(), self.op == Op::SiToFp, ty))
            }
            _ if first.ty.element().is_float() && ty.bits() > 128 => {
                truncated(self.op, &first.lanes[lane], first.ty.element(), ty)
            }
            _ => return self.evaluate(lane, choices, guess),
        };
        moved.map_or(Expected::Poison, Expected::Value)
    }

    fn evaluate(&self, lane: usize, choices: u32, guess: &BigUint) -> Expected {
        let choices = Cell::new(choices);
        let chooser = |width| match width {
            1 => choices.replace(choices.get() >> 1).into(),
            _ => u128::try_from(guess).unwrap_or(0),
        };
        let domain = Concrete::choosing(&chooser);
        let scalar = |operand: &Operand| {
            let ty = operand.ty.element();
            Scalar::defined(ty, Bits::new(&domain, domain.term(ty.bits(), operand.lanes[lane].clone().into())))
        };
        let operands: Vec<_> = self.operands.iter().map(scalar).collect();
        let outcome = evaluate(self.op, Flags::empty(), self.ty.element(), &operands);
        match (Concrete::holds(outcome.undefined), Concrete::holds(outcome.value.poison)) {
            (true, _) => Expected::Undefined,
            (_, true) => Expected::Poison,
            _ => Expected::Value(domain.number(outcome.value.bits.term)),
        }
    }

    fn check(&self, module: &Module) -> Result<(), String> {
        let (lanes, bits) = (self.ty.lanes().unwrap_or(1) as usize, self.ty.element().bits() as usize);
        let mut function = self.function(module);
        super::legalise_checked(module, &mut function, self.target).map_err(|error| error.to_string())?;
        if (0..lanes).any(|lane| self.expected(lane, 0, &BigUint::ZERO) == Expected::Undefined) {
            return Ok(());
        }
        let mut memory = self.memory();
        run(module, &function, &mut memory)?;
        let (result, beyond) = memory[3 * SLOT..].split_at((lanes * bits).div_ceil(8));
        if beyond.iter().any(|&byte| byte != UNTOUCHED) {
            return Err("a store beyond the result".into());
        }
        let packed = BigUint::from_bytes_le(&result.iter().map(|byte| byte.unwrap_or(0)).collect::<Vec<_>>());
        for lane in 0..lanes {
            let is_poison = result[lane * bits / 8..((lane + 1) * bits).div_ceil(8)].contains(&None);
            let actual = &packed >> (lane * bits) & ones(bits as u32);
            let allowed: Vec<_> = (0..4).map(|choices| self.expected(lane, choices, &actual)).collect();
            if allowed[0] != Expected::Poison && (is_poison || !allowed.contains(&Expected::Value(actual.clone()))) {
                return Err(format!("lane {lane} is {actual} (poison: {is_poison}), not {:?}", allowed[0]));
            }
        }
        Ok(())
    }
}

impl Operand {
    fn packed(&self) -> BigUint {
        self.lanes.iter().rev().fold(BigUint::ZERO, |high, lane| high << self.ty.element().bits() | lane)
    }
}

#[derive(Debug, PartialEq)]
enum Expected {
    Undefined,
    Poison,
    Value(BigUint),
}

/// The concrete domain converts only integers of up to 128 bits, so wider ones go through their decimal digits.
fn nearest_float(value: &BigUint, bits: u32, signed: bool, ty: Type) -> BigUint {
    fn parse<F: Float>(digits: &str) -> u128 {
        digits.parse::<F>().unwrap().to_bits()
    }
    let negative = signed && value.bit(u64::from(bits) - 1);
    let digits = if negative { format!("-{}", (value ^ ones(bits)) + 1u8) } else { value.to_string() };
    BigUint::from(match ty {
        Type::HALF => parse::<ieee::Half>(&digits),
        Type::FLOAT => parse::<ieee::Single>(&digits),
        Type::DOUBLE => parse::<ieee::Double>(&digits),
        Type::FP80 => parse::<ieee::X87DoubleExtended>(&digits),
        _ => parse::<ieee::Quad>(&digits),
    })
}

/// A conversion from a float to an integer of over 128 bits; `None` is poison.
fn truncated(op: Op, float: &BigUint, from: Type, ty: Type) -> Option<BigUint> {
    let format = from.float_format().unwrap();
    let (point, top) = (format.mantissa_bits().unwrap() - 1, (1 << format.exponent_bits()) - 1);
    let exponent = u32::try_from(float >> (from.bits() - 1 - format.exponent_bits()) & BigUint::from(top)).unwrap();
    let (fraction, negative) = (float & ones(point), float.bit(u64::from(from.bits()) - 1));
    let is_nan = exponent == top && fraction != BigUint::ZERO;
    let scale = if exponent == top { top + ty.bits() } else { exponent };
    let magnitude = (fraction + ones(point) + 1u8) << scale >> (top / 2 + point);
    let limit = match (matches!(op, Op::FpToSi | Op::FpToSiSat), negative) {
        (true, _) => ones(ty.bits() - 1) + u8::from(negative),
        (false, true) => BigUint::ZERO,
        (false, false) => ones(ty.bits()),
    };
    if magnitude > limit && matches!(op, Op::FpToSi | Op::FpToUi) {
        return None;
    }
    let magnitude = if is_nan { BigUint::ZERO } else { magnitude.min(limit) };
    Some(if negative { ((magnitude ^ ones(ty.bits())) + 1u8) & ones(ty.bits()) } else { magnitude })
}

#[test]
fn legalised_operations_refine_the_originals() {
    let module = downright_ir::read(b"define void @f(ptr %memory) {\n  ret void\n}\n").unwrap();
    let moves_lanes = |op| matches!(op, Op::ExtractElement | Op::InsertElement | Op::ShuffleVector);
    let only_after_legalisation = |op| matches!(op, Op::Low | Op::High | Op::Pack | Op::Concat);
    let is_tested = |&&op: &&Op| op.scalar_arity().is_some() && !only_after_legalisation(op) || moves_lanes(op);
    let mut failures = Vec::new();
    for &op in Op::ALL.iter().filter(is_tested) {
        let mut random = Gen::from_size_and_seed(8, op as u64);
        let mut cases = std::iter::repeat_with(|| Case::draw(&mut random, op)).flatten().take(CASES_PER_OPERATION);
        failures.extend(cases.find_map(|case| Some(format!("{}: {case:?}", case.check(&module).err()?))));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
