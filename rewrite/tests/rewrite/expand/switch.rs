//! Random switches take every value where the source does.

use std::collections::BTreeMap;

use downright_ir::semantics::{Concrete, Domain, Scalar, evaluate};
use downright_ir::{Block, Function, Op, Value};
use downright_proofs::Target;
use quickcheck::{Arbitrary, Gen, QuickCheck};

#[derive(Clone, Debug)]
struct Switch {
    bits: u32,
    /// The number that each case returns. The default returns 0.
    cases: BTreeMap<u128, u32>,
    has_default: bool,
    weights: Option<Vec<u32>>,
    attributes: &'static str,
    target: Target,
}

impl Arbitrary for Switch {
    fn arbitrary(random: &mut Gen) -> Self {
        let mut below = |bound: u32| u32::arbitrary(random) % bound;
        let bits = [1, 3, 8, 8, 16, 24, 32, 32, 33, 64, 64, 128][below(12) as usize];
        let (mask, targets) = (u128::MAX >> (128 - bits), [2, 3, 4, 40][below(4) as usize]);
        let mut cases = BTreeMap::new();
        // Runs of cases, many of them across the places where numbers wrap.
        for _ in 0..1 + below(4) {
            let around = [0, 20, mask / 2, u128::from(below(u32::MAX)) << below(bits)][below(4) as usize];
            let (mut key, gap) = (around.wrapping_sub(below(12).into()), [1, 2, 5, 30][below(4) as usize]);
            for _ in 0..below(16) {
                cases.insert(key & mask, below(targets));
                key = key.wrapping_add((1 + below(gap)).into());
            }
        }
        let weights = (below(3) == 0).then(|| (0..=cases.len()).map(|_| u32::MAX >> below(32)).collect());
        let attributes = ["", "", "optsize", r#""no-jump-tables"="true""#][below(4) as usize];
        Self { bits, cases, has_default: below(3) > 0, weights, attributes, target: Target::ALL[below(2) as usize] }
    }
}

impl Switch {
    /// Each target has a phi, so its predecessors are tested too.
    fn text(&self) -> String {
        let Self { bits, attributes, .. } = self;
        let mut text = format!("define i32 @f(i{bits} %x) {attributes} {{\nentry:\nswitch i{bits} %x, label %to0 [\n");
        let mut edges = BTreeMap::from([(0, 1)]);
        for (key, &target) in self.cases.iter().filter(|case| self.has_default || *case.1 != 0) {
            text += &format!("i{bits} {key}, label %to{target}\n");
            *edges.entry(target).or_insert(0) += 1;
        }
        let count: usize = edges.values().sum();
        text += if self.weights.is_some() { "], !prof !0\n" } else { "]\n" };
        for (target, count) in edges {
            let end =
                if target == 0 && !self.has_default { "unreachable".into() } else { format!("ret i32 %r{target}") };
            let entries = vec![format!("[{target}, %entry]"); count].join(", ");
            text += &format!("to{target}:\n%r{target} = phi i32 {entries}\n{end}\n");
        }
        let weights = self.weights.iter().flatten().take(count).map(|weight| format!(", i32 {weight}"));
        text + &format!("}}\n!0 = !{{!\"branch_weights\"{}}}\n", weights.collect::<String>())
    }

    fn expanded(&self) -> Function {
        let module = downright_ir::read(self.text().as_bytes()).unwrap();
        super::expanded(&module, module.bodies.values().flatten().next().unwrap(), self.target).unwrap()
    }
}

/// What the function returns, and how many branches it takes on the way.
fn run(function: &Function, input: u128) -> (u128, u32) {
    let domain: &dyn Domain = &Concrete::new();
    let mut values = BTreeMap::from([(function.params[0], input)]);
    let (mut from, mut block, mut branches) = (Block::ENTRY, Block::ENTRY, 0);
    loop {
        let mut successor = 0;
        for &inst in &function.blocks[block].insts {
            let (node, args) = (&function[inst], function.args(inst));
            let value = |arg: Value| function.constant(arg).unwrap_or_else(|| values[&arg]);
            match node.op {
                Op::Ret => return (value(args[0]), branches),
                Op::Jump => {}
                Op::Br => successor = usize::from(value(args[0]) == 0),
                Op::JumpTable => successor = value(args[0]) as usize,
                Op::Phi => drop(values.insert(inst, value(function.phi_operand(inst, from).unwrap()))),
                op => {
                    let scalar = |&arg: &Value| {
                        Scalar::defined(function[arg].ty, domain.int(function[arg].ty.bits(), value(arg)))
                    };
                    let outcome = evaluate(op, node.flags, node.ty, &args.iter().map(scalar).collect::<Vec<_>>());
                    assert!(!Concrete::holds(outcome.value.poison), "`{}` gives poison", op.name());
                    values.insert(inst, Concrete::value(outcome.value.bits));
                }
            }
        }
        (from, block, branches) = (block, function.blocks[block].successors[successor], branches + 1);
    }
}

#[test]
fn each_value_reaches_its_case() {
    fn property(switch: Switch) -> bool {
        let (function, mask) = (switch.expanded(), u128::MAX >> (128 - switch.bits));
        let edges = switch.cases.keys().copied().chain([0, mask / 2, mask]);
        let mut inputs = edges.flat_map(|key| [0, 1, mask, 32, 64, 1 << 32].map(|step| key.wrapping_add(step) & mask));
        let uses_table = function.insts().any(|inst| function[inst].op == Op::JumpTable);
        !(uses_table && switch.attributes.contains("no-jump-tables"))
            && inputs.all(|input| {
                let expected = switch.cases.get(&input).copied().unwrap_or(0);
                expected == 0 && !switch.has_default || run(&function, input).0 == expected.into()
            })
    }
    QuickCheck::new().rng(Gen::from_size_and_seed(100, 1)).tests(1000).quickcheck(property as fn(Switch) -> bool);
}

#[test]
fn large_switches_take_few_branches() {
    for (step, most) in [(1, 2), (1000, 27)] {
        let cases = (1..=10_000).map(|case| (u128::from(case * step), case)).collect();
        let switch =
            Switch { bits: 32, cases, has_default: true, weights: None, attributes: "", target: Target::X86_64 };
        let function = switch.expanded();
        assert!(function.blocks.len() < 3 * switch.cases.len());
        for (&key, &case) in switch.cases.iter().step_by(97) {
            let (result, branches) = run(&function, key);
            assert!(result == case.into() && branches <= most, "{key} gives {result} after {branches} branches");
        }
    }
}
