//! Runs a legalised function of one pointer on concrete bytes.

use downright_ir::semantics::{Concrete, Domain, Lanes, Scalar, evaluate, evaluate_lanes};
use downright_ir::{Block, Detail, Flags, Function, Module, Op, SecondaryMap, Symbol, Type, Value};

/// A byte of memory; `None` is poison.
pub type Byte = Option<u8>;

/// The operation that each function of libgcc and libm stands for, by the start of its name.
const RUNTIME: &[(&str, Op)] = &[
    ("__udivti3", Op::UDiv),
    ("__divti3", Op::SDiv),
    ("__umodti3", Op::URem),
    ("__modti3", Op::SRem),
    ("__addtf3", Op::FAdd),
    ("__subtf3", Op::FSub),
    ("__multf3", Op::FMul),
    ("__divtf3", Op::FDiv),
    ("__extend", Op::FpExt),
    ("__trunc", Op::FpTrunc),
    ("__fixuns", Op::FpToUi),
    ("__fix", Op::FpToSi),
    ("__floatun", Op::UiToFp),
    ("__float", Op::SiToFp),
    ("fmod", Op::FRem),
    ("fma", Op::Fma),
    ("sqrt", Op::Sqrt),
    ("floor", Op::Floor),
    ("ceil", Op::Ceil),
    ("trunc", Op::FTrunc),
    ("roundeven", Op::RoundEven),
    ("round", Op::Round),
];

struct Machine<'a, 'd> {
    module: &'a Module,
    function: &'a Function,
    domain: &'d dyn Domain,
    memory: &'a mut [Byte],
    /// A call's value is its whole result.
    values: SecondaryMap<Value, Lanes<'d>>,
}

/// Runs `function` with its parameter pointing at `memory`. Undefined behaviour is an error.
pub fn run(module: &Module, function: &Function, memory: &mut [Byte]) -> Result<(), String> {
    let domain = Concrete::choosing(&|_| 0x5555_5555_5555_5555_5555_5555_5555_5555);
    let mut machine = Machine { module, function, domain: &domain, memory, values: SecondaryMap::new() };
    let (mut previous, mut block) = (Block::ENTRY, Block::ENTRY);
    loop {
        let phis = function.phis(block);
        let incoming: Vec<_> =
            phis.iter().map(|&phi| machine.lanes(function.phi_operand(phi, previous).unwrap())).collect();
        phis.iter().zip(incoming).for_each(|(&phi, value)| machine.values[phi] = value);
        let (&last, body) = function.blocks[block].insts[phis.len()..].split_last().unwrap();
        for &inst in body {
            machine.values[inst] = machine.execute(inst)?;
        }
        let successor = match function[last].op {
            Op::Ret => return Ok(()),
            Op::Br => usize::from(bits_of(machine.get(function.args(last)[0])).ok_or("a branch on poison")? == 0),
            _ => 0,
        };
        (previous, block) = (block, function.blocks[block].successors[successor]);
    }
}

fn bits_of(scalar: Scalar) -> Option<u128> {
    (!Concrete::holds(scalar.poison)).then(|| Concrete::value(scalar.bits))
}

impl<'d> Machine<'_, 'd> {
    fn scalar(&self, ty: Type, bits: Option<u128>) -> Scalar<'d> {
        let defined = Scalar::defined(ty, self.domain.int(ty.bits(), bits.unwrap_or(0)));
        Scalar { poison: self.domain.truth(bits.is_none()), ..defined }
    }

    fn lanes(&self, value: Value) -> Lanes<'d> {
        let node = self.function[value];
        let (element, bits) = (node.ty.element(), self.function.constant(value));
        let lane = |lane: u32| self.scalar(element, bits.map(|bits| bits >> (lane * element.bits())));
        match node.op {
            Op::Param => [self.scalar(node.ty, Some(0))].into(),
            Op::Const | Op::Poison => (0..node.ty.lanes().unwrap_or(1)).map(lane).collect(),
            _ => self.values[value].clone(),
        }
    }

    fn get(&self, value: Value) -> Scalar<'d> {
        self.lanes(value)[0]
    }

    /// The bytes of one lane of an access.
    fn bytes(&mut self, address: Value, lane: usize, ty: Type) -> Result<&mut [Byte], String> {
        let address = bits_of(self.get(address)).ok_or("a poison address")? as usize;
        let size = ty.bits().div_ceil(8) as usize;
        Ok(&mut self.memory[address + lane * size..][..size])
    }

    fn execute(&mut self, inst: Value) -> Result<Lanes<'d>, String> {
        let (node, args) = (self.function[inst], self.function.args(inst));
        Ok(match (node.op, node.detail) {
            (Op::Load, _) => {
                let lane = |lane: usize| {
                    let bytes = self.bytes(args[0], lane, node.ty.element())?.iter().rev();
                    let bits = bytes.copied().try_fold(0, |high: u128, byte| Some(high << 8 | u128::from(byte?)));
                    Ok(self.scalar(node.ty.element(), bits))
                };
                (0..node.ty.lanes().unwrap_or(1) as usize).map(lane).collect::<Result<_, String>>()?
            }
            (Op::Store, _) => {
                for (lane, value) in self.lanes(args[0]).into_iter().enumerate() {
                    for (at, byte) in self.bytes(args[1], lane, value.ty)?.iter_mut().enumerate() {
                        *byte = bits_of(value).map(|bits| bits.to_le_bytes()[at]);
                    }
                }
                Lanes::new()
            }
            (Op::Call, _) => [self.call(inst)?].into(),
            (Op::Piece, Detail::Index(index)) => {
                [self.scalar(node.ty, bits_of(self.get(args[0])).map(|bits| bits >> (64 * index)))].into()
            }
            (op, _) => {
                let operands: Vec<_> = args.iter().map(|&arg| self.lanes(arg)).collect();
                let (lanes, undefined) = evaluate_lanes(op, node.flags, node.ty, &operands, |_, _| {});
                (!Concrete::holds(undefined)).then_some(lanes).ok_or_else(|| format!("{} is undefined", op.name()))?
            }
        })
    }

    fn evaluate(&self, op: Op, flags: Flags, ty: Type, operands: &[Scalar<'d>]) -> Result<Scalar<'d>, String> {
        let outcome = evaluate(op, flags, ty, operands);
        if Concrete::holds(outcome.undefined) { Err(format!("{} is undefined", op.name())) } else { Ok(outcome.value) }
    }

    fn call(&self, call: Value) -> Result<Scalar<'d>, String> {
        let (&callee, pieces) = self.function.args(call).split_first().unwrap();
        let Detail::Symbol(Symbol::Runtime(name)) = self.function[callee].detail else { panic!("an unknown callee") };
        let (name, signature) = (self.module.name(name), &self.function.call_site(call).signature);
        let mut pieces = pieces.iter().map(|&piece| self.get(piece));
        let mut operands = Vec::new();
        for param in &signature.params {
            let taken: Vec<_> = pieces.by_ref().take(if param.ty == Type::I128 { 2 } else { 1 }).collect();
            operands.push(if taken.len() == 2 {
                self.evaluate(Op::Concat, Flags::empty(), param.ty, &taken)?
            } else {
                taken[0]
            });
        }
        let holds = |op| Concrete::holds(evaluate(op, Flags::empty(), Type::I1, &operands).value.bits);
        let order = |unordered: i32| {
            if holds(Op::FUno) { unordered } else { i32::from(holds(Op::FOgt)) - i32::from(holds(Op::FOlt)) }
        };
        let answer = match name {
            "__eqtf2" | "__netf2" | "__lttf2" | "__letf2" => order(2),
            "__gttf2" | "__getf2" => order(-2),
            "__unordtf2" => holds(Op::FUno).into(),
            _ => {
                let &(_, op) = RUNTIME.iter().find(|(start, _)| name.starts_with(start)).ok_or(name)?;
                return self.evaluate(op, Flags::empty(), signature.result.ty, &operands);
            }
        };
        Ok(self.scalar(Type::I32, Some(answer as u128)))
    }
}
