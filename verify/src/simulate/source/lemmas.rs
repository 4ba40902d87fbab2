//! The built-in rules, as lemmas. The gate has proved that the right side of each may stand for its left, so the source
//! may take any of them for an operation. Taking the one that the machine took leaves nothing to prove.

use std::ops::ControlFlow;

use downright_ir::padding::{LIMB_BITS, Padding, container, paddings};
use downright_ir::semantics::{self, Bits, Domain};
use downright_ir::{Access, Effects, Flags, Op, Shape, Type};
use downright_isa::{Features, Field, Input, Memory, MemoryAccess, Region, State};
use downright_proofs::{
    Argument, Builder, Class, Contract, Match, OpSet, Replacement, Source, Subject, Table, VariableKind, View,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::simulate::Run;
use crate::terms::{Id, Terms, mask};

/// How deep lemmas may be used within lemmas.
const MAX_DEPTH: u8 = 6;

type Typed = (Type, Id);

/// What calls of the run-time libraries gave. Each is a value that the operation may have, at its result's type.
#[derive(Default)]
pub struct Routines(FxHashMap<(Op, Type, Arguments), Id>);

type Arguments = SmallVec<[Typed; 2]>;

impl Routines {
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Typed], result: Id) {
        self.0.insert((op, ty, operands.into()), result);
    }

    fn result(&self, op: Op, ty: Type, operands: &[Typed]) -> Option<Id> {
        if self.0.is_empty() { None } else { self.0.get(&(op, ty, operands.into())).copied() }
    }
}

/// Operands as patterns see them: unknown, constant, or a pair of limbs.
struct Operands<'o> {
    terms: &'o Terms,
    /// Each `i128` among the operands, with its limbs.
    pairs: &'o [(Id, [Id; 2])],
    /// What stands for the operation itself.
    root: Typed,
    features: Features,
    knows_bits: bool,
}

impl Subject for Operands<'_> {
    type Id = Typed;

    fn ty(&self, id: Typed) -> Type {
        id.0
    }

    fn ops(&self, _: Typed) -> OpSet {
        OpSet::of(Op::Const) | OpSet::of(Op::Concat)
    }

    fn view(&self, id: Typed, op: Op, index: usize) -> Option<View<Typed>> {
        let &(_, [low, high]) =
            self.pairs.iter().find(|pair| (Type::I128, pair.0) == id && op == Op::Concat && index == 0)?;
        let operands = [low, high, high].map(|limb| (Type::I64, limb));
        Some(View { op, principal: id.0, flags: Flags::empty(), access: Access::default(), operands })
    }

    fn constant(&self, id: Typed) -> Option<u128> {
        self.terms.value(id.1).filter(|_| id != self.root)
    }

    fn features(&self) -> Features {
        self.features
    }

    fn known_bits(&self, id: Typed) -> (u128, u128) {
        if id.0.is_vector() || !self.knows_bits {
            return (0, 0);
        }
        let all = mask(id.0.bits());
        (all & !all.unbounded_shr(self.terms.high_zeros(id.1)), 0)
    }
}

impl Builder for Run<'_> {
    type Id = Typed;

    fn constant(&mut self, ty: Type, bits: u128) -> Typed {
        (ty, self.terms.constant(ty.bits(), bits))
    }

    fn operation(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Typed]) -> Typed {
        (ty, if op == Op::Freeze { operands[0].1 } else { self.meaning(op, flags, ty, operands) })
    }
}

/// The scratch space of a rule, kept in whole values as the frame is. No lemma that is used touches other memory.
#[derive(Default)]
struct Scratch<'d> {
    /// Of the current instruction's operand, in bits.
    offset: u32,
    stored: Vec<(u32, Bits<'d>)>,
    /// Whether a load was not from within one store.
    is_torn: bool,
}

impl<'d> Memory<'d> for Scratch<'d> {
    fn load(&mut self, address: Bits<'d>, width: u32, _access: MemoryAccess) -> Bits<'d> {
        let (start, end) = (self.offset, self.offset + width);
        match self.stored.iter().rfind(|&&(at, bits)| at < end && start < at + bits.width()) {
            Some(&(at, bits)) if at <= start && end <= at + bits.width() => bits.extract(start - at, width),
            // A narrow store over a wider one, or over nothing.
            Some(&(at, bits)) if at == start => {
                self.offset += bits.width();
                let was_torn = self.is_torn;
                let is_untouched = self.stored.iter().all(|&(at, bits)| at + bits.width() <= self.offset || end <= at);
                let rest = self.load(address, end - self.offset, _access);
                self.is_torn = was_torn || self.is_torn && !is_untouched;
                bits.concat(rest)
            }
            _ => {
                self.is_torn = true;
                address.domain.arbitrary(width)
            }
        }
    }

    fn store(&mut self, _: Bits<'d>, bits: Bits<'d>, _: MemoryAccess) {
        self.stored.push((self.offset, bits));
    }

    fn fence(&mut self, _: downright_ir::Ordering) {}
}

impl<'r> Run<'r> {
    /// Bits that an operation may have, wherever it is defined and not poison.
    pub(super) fn meaning(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Typed]) -> Id {
        use Op::*;
        let is_constant = |index: usize| self.terms.value(operands[index].1).is_some();
        let (all_constant, last_is_constant) = ((0..operands.len()).all(is_constant), is_constant(operands.len() - 1));
        let is_wide = operands[0].0 == Type::I128;
        let is_plain = match op {
            And | Or | Xor if ty.bits() > LIMB_BITS => {
                return self.by_limbs([operands[0].1, operands[1].1], |this, [a, b]| {
                    let limb = Type::int(this.terms.width(a));
                    this.plain_meaning(op, limb, &[(limb, a), (limb, b)])
                });
            }
            Or if flags.contains(Flags::DISJOINT) => return self.disjoint_or(ty, operands),
            And | Or | Xor | Trunc | ZExt | SExt | PtrToInt | IntToPtr | PtrAdd | Select | Bitcast | Bswap => true,
            Concat | Low | High | Pack | FNeg | FAbs | CopySign => true,
            Shl | LShr | AShr | Fshl | Fshr => last_is_constant,
            Add | Sub | Mul | UMin | UMax | SMin | SMax | Eq | Ne | Ult | Ule | Ugt | Uge | Slt | Sle | Sgt | Sge => {
                !is_wide
            }
            _ => false,
        };
        let chooses = op.effects().contains(Effects::CHOOSES);
        if let Some(result) =
            self.source.routines.result(op, ty, operands).filter(|_| !is_plain && (chooses || ty == Type::I1))
        {
            return result;
        }
        if is_plain
            || !chooses && all_constant
            || ty.bits().max(operands[0].0.bits()) > 128
            || self.source.lemma_depth == MAX_DEPTH
        {
            return self.plain_meaning(op, ty, operands);
        }
        if let Some(bits) = self.padded_meaning(op, ty, operands) {
            return bits;
        }
        // Products and quotients are the operations whose plain meaning the machine may share.
        if matches!(op, Mul | UDiv | SDiv | URem | SRem | UMulHigh | SMulHigh) {
            let plain = self.plain_meaning(op, ty, operands);
            if self.is_output(plain) || matches!(op, UMulHigh | SMulHigh) && !is_wide {
                return plain;
            }
        }
        let divides_by_constant =
            op.effects().contains(Effects::MAY_TRAP) && last_is_constant && self.hints.is_optimised;
        self.source.lemma_depth += 1;
        let mut first = None;
        let mut tables = [Table::Rewrite, Table::Lower, Table::Legalise];
        if !self.rules.lowers(
            op,
            if op.is_typed_by_operand() { operands[0].0 } else { ty },
            operands[0].0,
            self.features,
        ) {
            tables.swap(1, 2);
        }
        let tables = tables.into_iter().skip((!divides_by_constant).into());
        let found = tables.into_iter().find_map(|table| {
            self.matches(table, op, flags, ty, operands).into_iter().find_map(|found| {
                let bits = self.right_side(&found, ty)?;
                first.get_or_insert(bits);
                (ty == Type::I1 || self.is_output(bits)).then_some(bits)
            })
        });
        self.source.lemma_depth -= 1;
        let folded = || {
            let constants = operands.iter().map(|&(ty, bits)| Some((ty, self.terms.value(bits)?)));
            semantics::fold(op, Flags::empty(), ty, &constants.collect::<Option<SmallVec<[_; 3]>>>()?)?
        };
        match (found, folded()) {
            (Some(bits), _) => bits,
            (None, Some(constant)) => self.terms.constant(ty.bits(), constant),
            (None, None) => first.unwrap_or_else(|| self.plain_meaning(op, ty, operands)),
        }
    }

    /// What the target's rules for an operation on vectors give in a lane, if every lane has these integers.
    pub(super) fn lane_meanings(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Typed]) -> SmallVec<[Id; 2]> {
        let element = operands[0].0;
        if !matches!(element, Type::I8 | Type::I16 | Type::I32 | Type::I64)
            || operands.iter().any(|operand| operand.0 != element)
            || op.shape() == Shape::Cast
        {
            return SmallVec::new();
        }
        let lanes = 128 / element.bits();
        let splat = |&(_, bits): &Typed| (Type::vector(lanes, element), self.terms.join(&[bits; 16][..lanes as usize]));
        let vectors: SmallVec<[Typed; 3]> = operands.iter().map(splat).collect();
        let mut rules = self.matches(Table::Lower, op, flags, Type::vector(lanes, ty), &vectors);
        rules.retain(|found| matches!(found.rule.replacement, Replacement::Machine(_)));
        rules.iter().filter_map(|found| self.right_side(found, ty)).collect()
    }

    /// A product or quotient at an odd width, by way of its container. The gate has proved the table of paddings.
    fn padded_meaning(&mut self, op: Op, ty: Type, operands: &[Typed]) -> Option<Id> {
        use Op::*;
        let (narrow, wide) = (operands[0].0, container(operands[0].0));
        let is_hard = matches!(op, UMulHigh | SMulHigh | UMulOverflow | SMulOverflow | UDiv | SDiv | URem | SRem);
        let table = paddings(op).filter(|_| is_hard && narrow != wide)?;
        let pad = |(&(_, bits), padding): (&Typed, &Padding)| {
            let zeros = self.terms.constant(wide.bits() - narrow.bits(), 0);
            Some((
                wide,
                match padding {
                    Padding::Zeros => self.terms.join(&[bits, zeros]),
                    Padding::ZerosBelow => self.terms.join(&[zeros, bits]),
                    Padding::Signs => self.terms.sign_extend(bits, wide.bits()),
                    _ => return None,
                },
            ))
        };
        let padded: SmallVec<[Typed; 2]> = operands.iter().zip(table.operands).map(pad).collect::<Option<_>>()?;
        let answer = self.meaning(op, Flags::empty(), if ty == narrow { wide } else { ty }, &padded);
        (table.answer == Padding::Any).then(|| self.terms.low(answer, ty.bits()))
    }

    /// An operation on each bit of two wide values, done a limb at a time as the machine does it.
    pub(super) fn by_limbs(&mut self, operands: [Id; 2], limb: impl Fn(&mut Self, [Id; 2]) -> Id) -> Id {
        let width = self.terms.width(operands[0]);
        let part = |low: u32| {
            let parts = operands.map(|operand| self.terms.extract(operand, low, (width - low).min(LIMB_BITS)));
            limb(self, parts)
        };
        let limbs: SmallVec<[Id; 2]> = (0..width).step_by(LIMB_BITS as usize).map(part).collect();
        self.terms.join(&limbs)
    }

    /// Bits that do not overlap may be added instead, as an address would have it.
    fn disjoint_or(&mut self, ty: Type, operands: &[Typed]) -> Id {
        let either = self.terms.or(operands[0].1, operands[1].1);
        if ty.bits() < 32 || ty.bits() > 64 || self.is_output(either) {
            either
        } else {
            self.terms.add(operands[0].1, operands[1].1)
        }
    }

    /// The rules of a table that match the operation, with its operands in either order.
    fn matches(&mut self, table: Table, op: Op, flags: Flags, ty: Type, operands: &[Typed]) -> Vec<Match<'r, Typed>> {
        let pair = |&(_, bits): &Typed| (bits, [0, 64].map(|low| self.terms.extract(bits, low, 64)));
        let pairs: SmallVec<[_; 2]> = operands.iter().filter(|operand| operand.0 == Type::I128).map(pair).collect();
        let mut subject = Operands {
            terms: &self.terms,
            pairs: &pairs,
            root: (Type::VOID, Id::FALSE),
            features: self.features,
            knows_bits: true,
        };
        let principal = if op.is_typed_by_operand() { operands[0].0 } else { ty };
        let operands = [0, 1, 2].map(|index: usize| operands[index.min(operands.len() - 1)]);
        let mut view = View { op, principal, flags, access: Access::default(), operands };
        let mut found = Vec::new();
        let (swaps, divides) = (op.swapped() == Some(op) && matches!(op.shape(), Shape::Float(_)), op == Op::UDiv);
        for _ in 0..1 + usize::from(swaps || divides) {
            let _ = self.rules.for_each_match(table, &subject, subject.root, &view, |matched| {
                found.push(matched);
                ControlFlow::<()>::Continue(())
            });
            match swaps {
                true => view.operands.swap(0, 1),
                // The compiler may have known less of the dividend.
                false => subject.knows_bits = false,
            }
        }
        found
    }

    fn right_side(&mut self, found: &Match<Typed>, ty: Type) -> Option<Id> {
        if let Replacement::Ir(_) = found.rule.replacement {
            return Some(found.build(self).1);
        }
        let mark = self.tape.mark();
        let bits = self.run_sequence(found).map(|whole| self.tape.force_alike(&mut self.terms, whole.low(ty.bits())));
        self.tape.rewind(mark);
        bits
    }

    /// Runs a lowering whose operands are all in registers.
    fn run_sequence(&self, found: &Match<Typed>) -> Option<Bits<'r>> {
        let (Replacement::Machine(sequence), domain) = (&found.rule.replacement, self.tape as &dyn Domain) else {
            return None;
        };
        let (mut state, mut temporaries) = (State::new(downright_isa::Flags::arbitrary(domain)), Vec::new());
        let mut scratch = Scratch::default();
        let register = |temporaries: &[Bits<'r>], source: Source, width: u32| match source {
            Source::Temporary(index) => Some(temporaries[usize::from(index)]),
            Source::Zero => Some(domain.int(width, 0)),
            Source::Variable(id) => {
                let bits = self.tape.lift(&self.terms, found.bound(id).1);
                match found.rule.variable(id).kind {
                    VariableKind::Class(Class { contract: Contract::Extension { signed: true, .. }, .. }) => {
                        Some(bits.sext(width))
                    }
                    VariableKind::Class(Class { contract: Contract::Extension { .. }, .. }) => Some(bits.zext(width)),
                    VariableKind::Value | VariableKind::Constant => Some(bits.zext(width)),
                    _ => None,
                }
            }
        };
        for inst in &sequence.insts {
            let (form, nowhere) = (self.isa.form(inst.form), domain.int(64, 0));
            let input = |(field, argument): (&Field, &Argument)| {
                Some(match argument {
                    &Argument::Reg(source) => Input::Bits(register(&temporaries, source, field.bank()?.bits())?),
                    Argument::Imm(value) => Input::Bits(domain.int(64, found.evaluate(value))),
                    Argument::Cond(cond) => Input::Bits(domain.int(downright_isa::Cond::BITS, cond.0.into())),
                    Argument::Pool(value) => Input::Place {
                        address: nowhere,
                        region: Region::Constant(domain.int(value.width(), found.evaluate(value))),
                    },
                    &Argument::Scratch(offset) => {
                        scratch.offset = 8 * offset;
                        Input::Place { address: nowhere, region: Region::Program }
                    }
                    _ => return None,
                })
            };
            let inputs: SmallVec<[Input; 4]> =
                form.inputs.iter().zip(&inst.inputs).map(input).collect::<Option<_>>()?;
            temporaries.extend(form.run(&inputs, &mut state, &mut scratch)?);
        }
        let Some(Argument::Reg(result)) = sequence.result else { return None };
        register(&temporaries, result, 128).filter(|_| !scratch.is_torn)
    }
}
