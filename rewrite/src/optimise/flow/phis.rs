//! Keeps phis in step with edges, and removes those that choose nothing.

use downright_ir::cfg::Cfg;
use downright_ir::{Detail, Function, Op, Substitution, Value};

use super::for_each_phi;

/// One sweep settles all but phis that wait for a later one, round a loop.
const SWEEPS: usize = 4;

/// Drops the operands for edges that no longer exist.
pub fn prune(function: &mut Function, cfg: &Cfg) {
    for_each_phi(function, cfg, |function, block, phi| {
        let predecessors = cfg.predecessors(block);
        if function.incoming(phi).len() != predecessors.len() {
            let operands = function.args(phi).iter().zip(function.incoming(phi));
            let remains = |from| predecessors.binary_search_by_key(&cfg.position(from), |&p| cfg.position(p)).is_ok();
            let (args, incoming): (Vec<_>, Vec<_>) = operands.filter(|&(_, &from)| remains(from)).unzip();
            function.set_incoming(phi, &args, &incoming);
        }
    });
}

/// Replaces each phi whose operands, apart from itself, are all one value.
pub fn remove_trivial(function: &mut Function, cfg: &Cfg) {
    let mut substitution = Substitution::default();
    for _ in 0..SWEEPS {
        let mut changed = false;
        for &block in cfg.reverse_postorder() {
            let mut kept = 0;
            let count = function.phis(block).len();
            for index in 0..count {
                let phi = function.blocks[block].insts[index];
                if let Some(only) = only_operand(function, &substitution, phi) {
                    substitution.replace(phi, only);
                } else {
                    function.blocks[block].insts[kept] = phi;
                    kept += 1;
                }
            }
            if kept < count {
                function.blocks[block].insts.drain(kept..count);
                changed = true;
            }
        }
        if !changed {
            break;
        }
    }
    function.substitute(&substitution);
}

fn only_operand(function: &Function, substitution: &Substitution, phi: Value) -> Option<Value> {
    let mut operands = function.args(phi).iter().map(|&arg| substitution.resolve(arg)).filter(|&arg| arg != phi);
    let first = operands.next()?;
    let node = &function[first];
    let is_described = matches!(node.detail, Detail::Bits(_) | Detail::Symbol(_)) || node.op == Op::Undef;
    let is_first = |other| {
        other == first || is_described && (function[other].op, function[other].detail) == (node.op, node.detail)
    };
    operands.all(is_first).then_some(first)
}
