//! The optimiser.

mod dead;
mod flow;
mod promote;
mod simplify;

use downright_ir::{Function, Module};
use downright_proofs::RuleSet;

/// How many times values are simplified, if each time decides more branches.
const ROUNDS: usize = 3;

/// Turns locals whose address is only loaded and stored, at constant offsets, into SSA values. Takes IR of any type.
pub fn promote(module: &Module, function: &mut Function) {
    let cfg = flow::prune(function);
    promote::locals(module, function, &cfg);
}

/// Optimises a function. Values of types that no rule speaks of stay as they are, unless they are dead.
pub fn optimise(module: &Module, function: &mut Function, rules: &RuleSet) {
    let mut cfg = flow::prune(function);
    promote::locals(module, function, &cfg);
    for _ in 0..ROUNDS {
        dead::remove(module, function);
        cfg = flow::tidy(module, function, cfg);
        simplify::run(module, function, &cfg, rules);
        if !flow::decide_branches(function) {
            break;
        }
        cfg = flow::prune(function);
    }
    dead::remove(module, function);
    flow::tidy(module, function, cfg);
}
