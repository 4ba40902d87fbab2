//! Register allocation.
//!
//! Two halves share the work. The [`plan`] looks at the whole function and gives the values that matter most a
//! register for each loop. The [`walk`](mod@walk) then goes through the instructions once, meets each one's constraints, and
//! follows the plan where it can. A plan is only advice, so the walk alone answers for correctness, and without a plan
//! it is the single-pass allocator of `-O0`.

mod live;
mod occupancy;
mod plan;
mod regions;
mod registers;
mod rewrite;
mod shuffle;
mod values;
mod walk;
mod webs;

use downright_isa::{Reg, Target};

use crate::mir::Mir;
use crate::traits::Forms;
use live::Live;
use plan::Plan;
use registers::{Machine, Physical};
use values::Values;
use webs::Webs;

/// Replaces virtual registers by physical ones, and adds the moves that this takes. Gives the callee-saved
/// registers that the function must now save.
pub(crate) fn allocate(mir: &mut Mir, target: Target, keeps_frame_pointer: bool, careful: bool) -> Vec<Reg> {
    let machine = Machine::new(target.isa().registers(), keeps_frame_pointer, mir.has_wide_values);
    let forms = careful.then(|| Forms::of(target));
    let mut values = Values::new(mir, forms);
    let live = if careful { Live::new(mir, &mut values) } else { Live::untracked() };
    let segments = live::follow_uses(mir, &mut values, &live, forms);
    let plan = careful.then(|| {
        let webs = Webs::new(mir, &mut values, segments);
        Plan::new(mir, &values, webs, &machine)
    });
    let outcome = walk::walk(mir, &values, &live, plan.as_ref(), &machine, forms);
    let is_written = |reg: &Reg| outcome.written.contains(Physical::of(*reg));
    let saved = target.isa().registers().callee_saved.iter().copied().filter(is_written).collect();
    rewrite::rewrite(mir, &values, plan.as_ref(), outcome);
    saved
}
