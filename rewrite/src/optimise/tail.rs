//! Marks the calls that cannot touch their caller's frame, so that the back end may turn them into jumps.

use downright_ir::{Attribute, Detail, Function, Module, Op, Tail};

/// Only a function with nothing of its own in its frame is looked at.
pub fn mark_tail_calls(module: &Module, function: &mut Function) {
    let declared = module.globals[function.id].signature().map_or(&[][..], |signature| &signature.params);
    let uses_frame =
        |inst| function[inst].op == Op::Alloca || function.args(inst).iter().any(|&arg| function[arg].op == Op::Area);
    if declared.iter().any(|param| module.attributes(param.attrs).has(Attribute::BYVAL))
        || function.insts().any(uses_frame)
    {
        return;
    }
    // The validator takes a call of the function itself for a loop only where the source has marked it.
    let calls =
        function.insts().filter(|&inst| function[inst].op == Op::Call && function.callee(inst) != Some(function.id));
    for call in calls.collect::<Vec<_>>() {
        if let Detail::Call(site) = function[call].detail
            && function.calls[site].tail == Tail::Unmarked
        {
            function.calls[site].tail = Tail::May;
        }
    }
}
