//! A variadic `musttail` call passes on its caller's variable arguments. Those on the stack stay where they are, and
//! each register that might hold one becomes a parameter of the caller and an argument of the call.

use downright_ir::{Detail, Error, Function, Op, Signature, Tail, Type, Value};
use downright_isa::{Location, Placement};

/// Gives the function's own placement, with any parameters that were added.
pub(super) fn add_registers(
    function: &mut Function,
    own: &Signature,
    place: impl Fn(&Signature) -> Result<Placement, Error>,
) -> Result<Placement, Error> {
    let forwards = |&inst: &Value| {
        function[inst].op == Op::Call
            && function.call_site(inst).tail == Tail::Must
            && function.call_site(inst).signature.fixed.is_some()
    };
    let calls: Vec<Value> = if own.fixed.is_some() { function.insts().filter(forwards).collect() } else { Vec::new() };
    if calls.is_empty() {
        return place(own);
    }

    let (mut widened, named) = (own.clone(), function.params.len());
    for ty in [Type::I64, Type::FP128] {
        loop {
            widened.params.push(ty.into());
            if !matches!(place(&widened)?.arguments.last().map(|piece| piece.location), Some(Location::Reg(_))) {
                widened.params.pop();
                break;
            }
            let param = function.add_leaf(Op::Param, ty, Detail::Index(function.params.len() as u32));
            function.params.push(param);
        }
    }
    for call in calls {
        let Detail::Call(site) = function[call].detail else { unreachable!("a call has a site") };
        let signature = &mut function.calls[site].signature;
        if !signature.params.iter().map(|param| param.ty).eq(own.params.iter().map(|param| param.ty)) {
            let what = "a variadic `musttail` call whose parameters differ from its caller's";
            return Err(Error::unsupported(function[call].origin.line, what));
        }
        signature.params.extend_from_slice(&widened.params[own.params.len()..]);
        function.set_args(call, &[function.args(call), &function.params[named..]].concat());
    }
    place(&widened)
}
