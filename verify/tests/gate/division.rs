//! The gate proves each division rule for the divisors that pass its guard. This checks that none is left out.

use downright_ir::Op;
use downright_proofs::{QuantityOrigin, Rule, Tree};
use fastrand::Rng;

/// Whether the rule matches this divisor and a dividend with these known zeros.
fn fires(rule: &Rule, divisor_pattern: &Tree, divisor: u128, zeros: u128) -> bool {
    let mut quantities = Vec::new();
    for quantity in &rule.quantities {
        quantities.push(match &quantity.origin {
            QuantityOrigin::Constant(_) => divisor,
            QuantityOrigin::KnownZeros(_) => zeros,
            QuantityOrigin::KnownOnes(_) => 0,
            QuantityOrigin::Defined { expr, .. } => expr.value(&quantities),
        });
    }
    let is_other_literal = matches!(divisor_pattern, Tree::Literal(_, literal) if literal.value(&[]) != divisor);
    !is_other_literal && rule.guard.as_ref().is_none_or(|guard| guard.value(&quantities) == 1)
}

/// Every divisor up to 16 bits. Beyond, the small ones, those around powers of two, their negations, and others.
fn divisors(width: u32) -> Vec<u128> {
    if width <= 16 {
        return (1..1 << width).collect();
    }
    let mut random = Rng::with_seed(1);
    let around =
        |bit: u32| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, random.u128(..1 << bit), random.u128(..1 << bit)];
    let magnitudes = (0..width).flat_map(around).chain(1..1000).filter(|&magnitude| magnitude != 0);
    magnitudes.flat_map(|magnitude| [magnitude, (1 << width) - magnitude]).collect()
}

#[test]
fn some_rule_takes_each_divisor() {
    let library = super::built_in();
    let is_division = |file: usize| library.files[file].path.ends_with("rewrite/division.rules");
    for (op, width) in
        [Op::UDiv, Op::URem, Op::SDiv, Op::SRem].into_iter().flat_map(|op| [8, 16, 32, 64].map(|width| (op, width)))
    {
        let instances = library.instances.iter().filter(|instance| is_division(instance.file));
        let rules = Vec::from_iter(instances.filter_map(|instance| match &instance.rule.pattern {
            Tree::Operation(root) if root.op == op && root.flags.is_empty() && root.result.bits() == width => {
                Some((&instance.rule, &root.operands[1]))
            }
            _ => None,
        }));
        let known_zeros: &[u128] = if width == 64 { &[0, 1 << 63] } else { &[0] };
        for divisor in divisors(width) {
            for &zeros in known_zeros {
                let is_taken = rules.iter().any(|(rule, pattern)| fires(rule, pattern, divisor, zeros));
                assert!(is_taken, "{}.i{width} by {divisor:#x}", op.name());
            }
        }
    }
}
