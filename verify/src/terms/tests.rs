//! The normal form against concrete evaluation, on random terms.

use downright_ir::FloatFormat;
use downright_ir::semantics::{Bits, Concrete, Domain, FloatOp};
use fastrand::Rng;
use quickcheck::{Gen, QuickCheck};
use rustc_hash::FxHashMap;

use super::{Effort, Id, Inquiry, Prover, Tape, Terms, mask};
use crate::solver::edgy;

const WIDTHS: [u32; 9] = [1, 3, 8, 16, 32, 32, 64, 64, 128];
const INPUTS: usize = 3;

/// Builds random terms of the shapes that compilers make, each from those before it.
fn build<'d>(seed: u64, inputs: &[Bits<'d>]) -> Vec<Bits<'d>> {
    let mut random = Rng::with_seed(seed);
    let (mut all, mut width) = (inputs.to_vec(), 32);
    for _ in 0..40 {
        if random.u8(..4) == 0 {
            width = WIDTHS[random.usize(..WIDTHS.len())];
        }
        let mut operand = || {
            let recent = if random.bool() { all.len().saturating_sub(4) } else { 0 };
            let chosen = all[random.usize(recent..all.len())];
            match random.u8(..8) {
                0 | 1 => chosen.domain.int(width, edgy(&mut random, width, 0)),
                2 => chosen.sext(width),
                _ => chosen.zext(width),
            }
        };
        let (a, b, c) = (operand(), operand(), operand());
        let amount = a.like(random.u128(..=u128::from(width)));
        let (low, constant) = (random.u32(..width), a.like(edgy(&mut random, width, 0)));
        all.push(match random.u8(..41) {
            0 | 1 => a + b,
            2 | 3 => a - b,
            4 => a * b,
            5 | 6 => a & b,
            7 => a | b,
            8 => a ^ b,
            9 => !a,
            10 | 11 => a << amount,
            12 => a.lshr(amount),
            13 => a.ashr(amount),
            14 => a << (b & 7),
            15 | 16 => a.equals(b),
            17 => a.ult(b),
            18 => a.slt(b),
            19 => a.ult(b) | a.equals(b),
            20 => !a.slt(b) & a.differs(b),
            21 => a.bit(low).select(b, c),
            22 => a.ult(b).select(a, b),
            23 => b.slt(a).select(a, b),
            24 => a.extract(low, random.u32(1..=width - low)),
            25 => a.concat(b).extract(low, width),
            26 => a.sign().sext(width) & b | !a.sign().sext(width) & c,
            27 => (a.zext(2 * width) * b.sext(2 * width)).extract(low, width),
            28 => a & !(a.ones() << amount) | a & a.ones() << amount,
            29 => a.to_float(random.bool(), FloatFormat::Single).bits,
            30 => (a ^ a.signed_min()).slt(b ^ b.signed_min()),
            31 => (a ^ b.sign().sext(width)) - b.sign().sext(width),
            32 => (a + amount).ult(a + constant),
            33 => !a.ult(constant) & (a + amount).differs(constant + amount),
            34 => a.bit(low).select(b + constant + b.like(1), b + constant),
            35 => a.bit(low).select(a.like(0), a.ones().lshr(amount) << a.like(low.into())),
            36 => a.bit(low).sext(width).slt(constant),
            37 => (a + amount).equals(constant).select(constant, a + amount),
            38 => {
                let masks = a.bit(low).sext(64).concat(b.sign().sext(64));
                (masks & b.sext(128) | !masks & c.zext(128)).extract(low % 2 * 64, width.min(64))
            }
            39 => {
                let [x, addend] = [a, b].map(|bits| bits.zext(32).as_float(FloatFormat::Single));
                x.compute(FloatOp::Fma, &[x, addend]).bits
            }
            _ => a.udiv(b),
        });
    }
    all
}

fn normal_forms_keep_values(seed: u64) -> bool {
    let (mut terms, tape, mut random) = (Terms::default(), Tape::default(), Rng::with_seed(!seed));
    let atoms: Vec<Id> = (0..INPUTS as u8).map(|index| terms.aligned_atom(64, 2 * index)).collect();
    let inputs: Vec<Bits> = atoms.iter().map(|&atom| tape.lift(&terms, atom)).collect();
    let built: Vec<Id> = build(seed, &inputs).into_iter().map(|bits| tape.force(&mut terms, bits)).collect();
    (0..6).all(|_| {
        let concrete: &dyn Domain = &Concrete::new();
        let inputs: Vec<Bits> = (0..INPUTS).map(|at| concrete.int(64, edgy(&mut random, 64, 0) << (2 * at))).collect();
        let mut values: FxHashMap<Id, Bits> = atoms.iter().copied().zip(inputs.iter().copied()).collect();
        let mut value = |id| value(&terms, id, concrete, &mut values).term;
        let is_kept = |(expected, &id): (Bits, &Id)| {
            let is_bounded = terms.width(id) > 128 || value(id).raw <= mask(terms.width(id) - terms.high_zeros(id));
            expected.term == value(id) && is_bounded
        };
        build(seed, &inputs).into_iter().zip(&built).all(is_kept)
            && built.iter().flat_map(|&a| built.iter().map(move |&b| (a, b))).all(|(a, b)| {
                terms.width(a) != terms.width(b)
                    || value(a) == value(b)
                    || terms.differences(a, b).iter().any(|&[x, y]| value(x) != value(y))
            })
    })
}

/// Evaluates a term without the normaliser's help.
fn value<'d>(terms: &Terms, id: Id, domain: &'d dyn Domain, values: &mut FxHashMap<Id, Bits<'d>>) -> Bits<'d> {
    if let Some(&known) = values.get(&id) {
        return known;
    }
    let operands: Vec<_> = terms.operands(id).map(|operand| value(terms, operand, domain, values).term).collect();
    let bits = match terms.node(id) {
        super::Node::Apply(primitive, _) => Bits::new(domain, domain.apply(primitive, terms.width(id), &operands)),
        _ => domain.int(terms.width(id), terms.value(id).expect("every atom has a value")),
    };
    *values.entry(id).or_insert(bits)
}

#[test]
fn normal_forms_keep_their_values() {
    let tests = std::env::var("QUICKCHECK_TESTS").map_or(3000, |count| count.parse().unwrap());
    let mut check = QuickCheck::new().rng(Gen::from_size_and_seed(100, 1)).tests(tests).max_tests(tests);
    check.quickcheck(normal_forms_keep_values as fn(u64) -> bool);
}

#[test]
fn long_sums_are_compared_in_any_order() {
    let mut terms = Terms::default();
    let atoms: Vec<Id> = (0..40).map(|_| terms.atom(64)).collect();
    let forwards = atoms.iter().copied().reduce(|sum, atom| terms.add(sum, atom)).unwrap();
    let backwards = atoms.iter().copied().rev().reduce(|sum, atom| terms.add(sum, atom)).unwrap();
    assert_ne!(forwards, backwards);
    assert!(terms.differences(forwards, backwards).is_empty());
    let longer = terms.add(backwards, atoms[7]);
    assert!(!terms.differences(forwards, longer).is_empty());
}

#[test]
fn the_prover_needs_its_premises() {
    let (mut terms, shared) = (Terms::default(), Prover::new());
    let prover = Inquiry::new(&shared, 0);
    let x = terms.atom(32);
    let (next, greatest) = (terms.offset(x, 1), terms.constant(32, mask(31)));
    let (after, before) = (terms.sign_extend(next, 64), terms.sign_extend(x, 64));
    let before = terms.offset(before, 1);
    let overflows = terms.equals(x, greatest);
    let fits = terms.not(overflows);
    assert!(prover.equal(&terms, after, before, &[fits], Effort::Full));
    assert!(!prover.equal(&terms, after, before, &[], Effort::Full));
    assert_eq!(prover.counterexample(&mut terms, after, before, &[]), Some(vec![(x, greatest)]));
}
