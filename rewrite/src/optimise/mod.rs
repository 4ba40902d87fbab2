//! The optimiser.

mod dead;
mod flow;
pub mod guide;
mod promote;
mod simplify;
mod tail;

use downright_ir::cfg::Cfg;
use downright_ir::{Function, Module, Op, inlining};

pub(crate) use self::flow::{destination, prune};
use self::guide::Guide;
use self::simplify::Context;
pub(crate) use self::tail::mark_tail_calls;

/// How many times values are simplified, if each time decides more branches or frees more locals.
const ROUNDS: usize = 3;
/// How many times locals are promoted, if each time frees those that the last ones pointed to.
const PROMOTIONS: usize = 6;

/// Turns locals whose address is only loaded and stored, at constant offsets, into SSA values, and says whether there
/// were any. Takes IR of any type.
pub fn promote(module: &Module, function: &mut Function) -> bool {
    let cfg = flow::prune(function);
    promote_all(module, function, &cfg)
}

fn promote_all(module: &Module, function: &mut Function, cfg: &Cfg) -> bool {
    (0..PROMOTIONS).take_while(|_| promote::locals(module, function, cfg)).count() > 0
}

/// Optimises a function. Values of types that no rule speaks of stay as they are, unless they are dead.
pub fn optimise<'g>(module: &Module, function: &mut Function, guide: impl Into<Guide<'g>>) {
    run(module, function, guide.into(), Context::Final);
}

/// Optimises a function that may yet be inlined, and whose `alloca`s have yet to be given their forms.
pub(crate) fn before_expansion(module: &Module, function: &mut Function, guide: Guide) {
    // One that runs more than once, or has no constant size, must not come to look like one that has a slot.
    let is_dynamic = |block, inst| function[inst].op == Op::Alloca && !inlining::is_fixed_alloca(function, block, inst);
    if !function.blocks.iter().any(|(block, data)| data.insts.iter().any(|&inst| is_dynamic(block, inst))) {
        run(module, function, guide, Context::Early);
    }
}

fn run(module: &Module, function: &mut Function, guide: Guide, context: Context) {
    let mut cfg = flow::prune(function);
    promote_all(module, function, &cfg);
    for _ in 0..ROUNDS {
        dead::remove(module, function);
        cfg = flow::tidy(module, function, cfg);
        simplify::run(module, function, &cfg, guide, context);
        let is_decided = flow::decide_branches(function);
        if is_decided {
            cfg = flow::prune(function);
        }
        let is_promoted = context == Context::Early && {
            dead::remove(module, function);
            promote_all(module, function, &cfg)
        };
        if !is_decided && !is_promoted {
            break;
        }
    }
    dead::remove(module, function);
    flow::tidy(module, function, cfg);
}
