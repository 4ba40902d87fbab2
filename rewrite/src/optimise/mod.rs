//! The optimiser.

mod dead;
mod flow;
pub mod guide;
mod promote;
mod simplify;
mod tail;

use downright_ir::cfg::Cfg;
use downright_ir::intrinsic::Open;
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
    let (guide, mut cfg) = (guide.into(), flow::prune(function));
    promote_all(module, function, &cfg);
    cfg = clean(module, function, cfg);
    for _ in 0..ROUNDS {
        let is_decided = simplify_and_decide(module, function, &mut cfg, guide, Context::Final);
        cfg = clean(module, function, cfg);
        if !is_decided {
            break;
        }
    }
    if simplify::remove_dead_stores(module, function, &cfg) {
        dead::remove(module, function);
    }
}

/// How far a function is simplified before it is expanded. The last pass comes anyway, and does what is left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only where expansion must see the result: if locals have been freed, or an object's size is asked for.
    Locals,
    /// Once, and again for as long as that frees locals.
    Values,
    /// For as long as that decides branches too, since its size will matter.
    Branches,
}

/// Optimises a function that may yet be inlined, and whose `alloca`s have yet to be given their forms.
pub(crate) fn before_expansion(module: &Module, function: &mut Function, guide: Guide, depth: Depth) {
    let mut cfg = flow::prune(function);
    // One that runs more than once, or has no constant size, must not come to look like one that has a slot.
    let is_dynamic = |block, inst| function[inst].op == Op::Alloca && !inlining::is_fixed_alloca(function, block, inst);
    if function.blocks.iter().any(|(block, data)| data.insts.iter().any(|&inst| is_dynamic(block, inst))) {
        return;
    }
    if !promote_all(module, function, &cfg) && depth == Depth::Locals && !asks_of_values(module, function) {
        return;
    }
    cfg = clean(module, function, cfg);
    for _ in 0..ROUNDS {
        let is_decided = simplify_and_decide(module, function, &mut cfg, guide, Context::Early);
        dead::remove(module, function);
        let is_promoted = promote_all(module, function, &cfg);
        cfg = if is_promoted { clean(module, function, cfg) } else { flow::tidy(module, function, cfg) };
        if !(is_promoted || is_decided && depth == Depth::Branches) {
            break;
        }
    }
}

/// Whether expansion will answer a question by what it can see of a value.
fn asks_of_values(module: &Module, function: &Function) -> bool {
    let mut calls = function.insts().filter(|&inst| function[inst].op == Op::Call);
    calls.any(|call| matches!(Open::of(module, function, call), Some(Open::IsConstant | Open::ObjectSize)))
}

/// Returns whether a branch has come to go only one way.
fn simplify_and_decide(
    module: &Module,
    function: &mut Function,
    cfg: &mut Cfg,
    guide: Guide,
    context: Context,
) -> bool {
    simplify::run(module, function, cfg, guide, context);
    let is_decided = flow::decide_branches(function);
    if is_decided {
        *cfg = flow::prune(function);
    }
    is_decided
}

fn clean(module: &Module, function: &mut Function, cfg: Cfg) -> Cfg {
    dead::remove(module, function);
    flow::tidy(module, function, cfg)
}
