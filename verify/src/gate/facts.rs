//! What the matcher and the passes take from the tables of operations and paddings, and the known-bits analysis.

use std::cell::{Cell, RefCell};
use std::fmt;

use downright_ir::padding::{Paddings, paddings};
use downright_ir::semantics::known::{self, KnownBits};
use downright_ir::semantics::{Bits, Domain, Outcome, Primitive, Scalar, Term, evaluate};
use downright_ir::{Effects, Flags, FloatFormat, Op, Shape, Type};
use downright_proofs::obligation::{Claim, Obligation, Shown};

use super::padded;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Property {
    /// [`Op::swapped`] means the same.
    Swapped,
    /// It has no undefined behaviour and no choice that [`Op::effects`] leaves out.
    Effects,
    /// Dropping flags refines it.
    Flags,
    /// [`known::transfer`] describes the result without flags, and so with them.
    KnownBits,
    /// Doing it on containers that are padded so refines it.
    Padded(Paddings),
}

/// One property of one operation at one typing.
#[derive(Clone, Debug)]
pub struct Fact {
    property: Property,
    op: Op,
    operands: Vec<Type>,
    result: Type,
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let property = match self.property {
            Property::Swapped => "swapping",
            Property::Effects => "effects",
            Property::Flags => "flags",
            Property::KnownBits => "known bits",
            Property::Padded(_) => "padding",
        };
        let operands = Vec::from_iter(self.operands.iter().map(Type::to_string)).join(", ");
        write!(out, "{property} of {}({operands}): {}", self.op.name(), self.result)
    }
}

fn basis() -> impl Iterator<Item = Type> + Clone {
    let formats = FloatFormat::ALL.into_iter().filter(|format| format.mantissa_bits().is_some());
    known::PROVED_WIDTHS.map(Type::int).into_iter().chain(formats.map(Type::float)).chain([Type::PTR])
}

/// The operands' types of an operation from one type to another, if it is well typed.
fn operand_types(op: Op, from: Type, to: Type) -> Option<Vec<Type>> {
    use Op::*;
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let is_long = |ty: Type| ty == Type::FP80 || ty == Type::FP128;
    let well_typed = match (op, op.shape()) {
        (Bswap, _) => ints && from == to && from.bits().is_multiple_of(16),
        (_, Shape::Int(_)) => ints && from == to,
        (_, Shape::Float(_)) => floats && from == to,
        (_, Shape::IntTest) => to == Type::I1 && (from.is_int() || from.is_pointer() && op.name().starts_with("icmp")),
        (_, Shape::FloatTest) => to == Type::I1 && from.is_float(),
        (Trunc, _) => ints && from.bits() > to.bits(),
        (ZExt | SExt, _) => ints && from.bits() < to.bits(),
        (FpTrunc, _) => floats && from.bits() > to.bits(),
        (FpExt, _) => floats && from.bits() < to.bits(),
        (FpToUi | FpToSi | FpToUiSat | FpToSiSat, _) => from.is_float() && to.is_int(),
        (UiToFp | SiToFp, _) => from.is_int() && to.is_float(),
        (PtrToInt, _) => from.is_pointer() && to.is_int(),
        (IntToPtr, _) => from.is_int() && to.is_pointer(),
        (Bitcast, _) => from.bits() == to.bits() && from.is_pointer() == to.is_pointer(),
        (Low | High, _) => is_long(from) && to == Type::I64,
        (Pack, _) => from == Type::I64 && is_long(to),
        (Concat, _) => ints && 2 * from.bits() == to.bits(),
        (PtrAdd, _) => return (from == Type::I64 && to.is_pointer()).then(|| vec![to, from]),
        (Select, _) => return (from == to).then(|| vec![Type::I1, to, to]),
        _ => from == to,
    };
    op.scalar_arity().filter(|_| well_typed).map(|arity| vec![from; arity])
}

impl Fact {
    /// Every fact, at every typing over the basis types; and paddings at every odd width below 128.
    pub fn all() -> Vec<Self> {
        let mut facts = Vec::new();
        for &op in Op::ALL {
            for (from, result) in basis().flat_map(|from| basis().map(move |to| (from, to))) {
                let Some(operands) = operand_types(op, from, result) else { continue };
                let properties = [
                    op.swapped().map(|_| Property::Swapped),
                    Some(Property::Effects),
                    (!op.allowed_flags().is_empty()).then_some(Property::Flags),
                    (known::OPERATIONS.contains(&op) && from.is_int()).then_some(Property::KnownBits),
                ];
                let fact = |property| Self { property, op, operands: operands.clone(), result };
                facts.extend(properties.into_iter().flatten().map(fact));
            }
            // Conversions to floats stay trusted: Z3 would take minutes over every width and format.
            if let Some(row) = paddings(op).filter(|_| op.shape() != Shape::Cast) {
                facts.extend(padded::odd_integers().filter_map(|ty| Self::padded(op, ty, row)));
            }
        }
        facts
    }

    /// That these paddings suit an operation on integers of an odd width, if it is well typed there.
    pub fn padded(op: Op, ty: Type, paddings: Paddings) -> Option<Self> {
        let result = if op.shape() == Shape::IntTest { Type::I1 } else { ty };
        Some(Self { property: Property::Padded(paddings), op, operands: operand_types(op, ty, result)?, result })
    }

    /// Each combination of the flags that [`evaluate`] looks at.
    fn flags(&self) -> impl Iterator<Item = Flags> {
        let modelled = self.op.allowed_flags() & (!Flags::FAST | Flags::NNAN | Flags::NINF);
        let add = |sets: Vec<Flags>, flag| sets.iter().flat_map(|&set| [set, set | flag]).collect();
        modelled.iter().fold(vec![Flags::empty()], add).into_iter()
    }

    pub(super) fn state<'d>(&self, domain: &'d dyn Domain) -> Obligation<'d> {
        let operands: Vec<_> = self.operands.iter().map(|&ty| Scalar::arbitrary(domain, ty)).collect();
        let inputs = ["a", "b", "c"].iter().zip(&operands).map(|(&label, &value)| Shown { label: label.into(), value });
        let mut obligation = Obligation {
            premise: domain.truth(true),
            claims: Vec::new(),
            inputs: inputs.collect(),
            outputs: Vec::new(),
        };
        let choices = Choices { domain, made: RefCell::default(), next: Cell::new(0) };
        let run = |flags| choices.evaluate(self.op, flags, self.result, &operands);
        let with_any_flags =
            |holds: &dyn Fn(Flags) -> Bits<'d>| self.flags().fold(domain.truth(true), |all, flags| all & holds(flags));
        let refines =
            |new: Outcome<'d>, old: Outcome<'d>| old.undefined | !new.undefined & old.value.is_refined_by(new.value);
        let lacks = |effect| domain.truth(!self.op.effects().contains(effect));

        let claims = match self.property {
            Property::Swapped => {
                let swapped = self.op.swapped().expect("the fact is of an operation that swaps");
                let mut exchanged = operands.clone();
                exchanged.swap(0, 1);
                let same = |flags| {
                    let (one, other) = (run(flags), choices.evaluate(swapped, flags, self.result, &exchanged));
                    refines(one, other) & refines(other, one)
                };
                vec![("the swapped operation differs", with_any_flags(&same))]
            }
            Property::Effects => {
                let defined = with_any_flags(&|flags| !run(flags).undefined);
                let determined = domain.truth(choices.made.borrow().is_empty());
                vec![
                    (
                        "it is undefined behaviour, though it may be speculated",
                        lacks(Effects::MAY_TRAP).implies(defined),
                    ),
                    ("it chooses, though it may be duplicated", lacks(Effects::CHOOSES).implies(determined)),
                ]
            }
            Property::Flags => {
                let may_drop_some = |flags: Flags| {
                    flags.iter().fold(domain.truth(true), |all, flag| all & refines(run(flags - flag), run(flags)))
                };
                vec![("dropping a flag does not refine it", with_any_flags(&may_drop_some))]
            }
            Property::KnownBits => {
                let (known, value) = (self.known_bits(&operands, &mut obligation), run(Flags::empty()).value);
                let described = known.map_or(domain.truth(false), |known| known.describes(value.bits));
                vec![("the result lacks a bit that it is known to have", value.poison | described)]
            }
            Property::Padded(paddings) => {
                let in_container = padded::evaluate(self.op, paddings, &operands, &mut obligation.inputs);
                vec![("doing it in a container does not refine it", refines(in_container, run(Flags::empty())))]
            }
        };
        obligation.claims.extend(claims.into_iter().map(|(failure, holds)| Claim { failure: failure.into(), holds }));
        obligation
    }

    /// Assumes that each operand is as some known bits describe, and gives what follows for the result.
    fn known_bits<'d>(&self, operands: &[Scalar<'d>], obligation: &mut Obligation<'d>) -> Option<KnownBits<Bits<'d>>> {
        let describe = |(label, operand): (&str, &Scalar<'d>)| {
            let [zeros, ones] = ["zeros", "ones"].map(|kind| {
                let bits = operand.bits.domain.arbitrary(operand.bits.width());
                obligation
                    .inputs
                    .push(Shown { label: format!("{kind}({label})"), value: Scalar::defined(operand.ty, bits) });
                bits
            });
            let known = KnownBits { zeros, ones };
            obligation.premise = obligation.premise & (operand.poison | known.describes(operand.bits));
            known
        };
        let known: Vec<_> = ["a", "b", "c"].into_iter().zip(operands).map(describe).collect();
        known::transfer(self.op, self.result.bits(), &known)
    }
}

/// A domain in which each run of an operation makes the same choices as the first.
struct Choices<'d> {
    domain: &'d dyn Domain,
    made: RefCell<Vec<Term>>,
    next: Cell<usize>,
}

impl<'d> Choices<'d> {
    fn evaluate(&self, op: Op, flags: Flags, result: Type, operands: &[Scalar<'d>]) -> Outcome<'d> {
        self.next.set(0);
        let operands: Vec<_> = operands.iter().map(|&operand| operand.seen_in(self)).collect();
        let Outcome { value, undefined } = evaluate(op, flags, result, &operands);
        Outcome { value: value.seen_in(self.domain), undefined: Bits::new(self.domain, undefined.term) }
    }
}

impl Domain for Choices<'_> {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.domain.constant(width, value)
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        self.domain.apply(primitive, width, operands)
    }

    fn choose(&self, width: u32) -> Term {
        let (mut made, index) = (self.made.borrow_mut(), self.next.replace(self.next.get() + 1));
        let earlier = made.get(index).copied().filter(|term| term.width == width);
        earlier.unwrap_or_else(|| *made.push_mut(self.domain.choose(width)))
    }
}
