//! The last changes to the IR, so that selection sees only what travels in registers.

mod conditions;
mod demote;
mod forwarding;
mod selectors;
mod stack_arguments;
mod tail_calls;

use downright_ir::passing::demoted;
use downright_ir::{
    Align, Attribute, CallId, Constant, Detail, Error, Function, Module, Op, SecondaryMap, Signature, Symbol, Value,
    intrinsic,
};
use downright_isa::{Isa, Placement};

use crate::{Options, target};

/// What preparation learnt.
pub(crate) struct Prepared {
    isa: &'static dyn Isa,
    pub own: Placement,
    /// Nothing for an intrinsic or inline assembly.
    pub calls: SecondaryMap<CallId, Option<Box<Placement>>>,
    pub outgoing_bytes: u32,
    pub outgoing_align: Align,
    /// Whether no value is in a register from one block to the next.
    pub demoted: bool,
    /// See [`Exceptions::types`](crate::Exceptions::types).
    pub exception_types: Vec<Constant>,
}

pub(crate) fn prepare(module: &Module, function: &mut Function, options: &Options) -> Result<Prepared, Error> {
    let (global, isa) = (&module.globals[function.id], options.target.isa());
    let attributes = module.function_attributes(global);
    let place = |signature: &Signature, line| {
        let checked = target::sequences(options.target).check_signature(module, signature, attributes);
        checked.and_then(|()| isa.place(module, signature)).map_err(|cause| Error::new(line, cause))
    };
    let signature = global.signature().expect("a body belongs to a function");
    let demoted = demoted(module, isa, signature);
    let own =
        forwarding::add_registers(function, demoted.as_ref().unwrap_or(signature), |own| place(own, global.line))?;
    let mut prepared = Prepared {
        isa,
        own,
        calls: SecondaryMap::new(),
        outgoing_bytes: 0,
        outgoing_align: Align::ONE,
        demoted: false,
        exception_types: selectors::number(module, function)?,
    };

    let (mut returns_twice, mut indirect_branches) = (false, 0);
    for inst in function.insts() {
        let node = &function[inst];
        indirect_branches += usize::from(node.op == Op::IndirectBr);
        if let (Op::Call | Op::Invoke, Detail::Call(site)) = (node.op, node.detail)
            && function[function.args(inst)[0]].op != Op::Asm
            && intrinsic_name(module, function, inst).is_none()
        {
            prepared.calls[site] = Some(Box::new(place(&function.calls[site].signature, node.origin.line)?));
            returns_twice |= is_returns_twice(module, function, inst);
        }
    }

    // A jump would undo a realignment.
    let needs_frame = returns_twice || crate::frame::forced_align(attributes).is_some();
    let sibling_calls = options.optimise && !needs_frame && attributes.string("disable-tail-calls") != Some("true");
    tail_calls::choose(module, function, &prepared, sibling_calls)?;
    stack_arguments::make_explicit(module, function, &mut prepared)?;
    // A second return finds spill slots reused. And a block has one address, so edges from several `indirectbr`s
    // cannot each have their own moves.
    prepared.demoted = returns_twice || indirect_branches > 1;
    if prepared.demoted {
        demote::demote(module, function);
    } else if options.optimise {
        conditions::split(module, function);
    }
    Ok(prepared)
}

pub(crate) fn is_returns_twice(module: &Module, function: &Function, call: Value) -> bool {
    function.call_attributes(module, call).0.contains(Attribute::RETURNS_TWICE)
}

/// The [`stem`](intrinsic::stem) of the intrinsic that a call calls, if it calls one.
pub(crate) fn intrinsic_name<'m>(module: &'m Module, function: &Function, call: Value) -> Option<&'m str> {
    let name = match function[function.args(call)[0]].detail {
        Detail::Symbol(Symbol::Global(global)) => &module.globals[global].name,
        Detail::Symbol(Symbol::Runtime(name)) => module.name(name).as_bytes(),
        _ => return None,
    };
    intrinsic::stem(name)
}
