//! Decides which calls become jumps. Each is marked [`Tail::Must`], and only `unreachable` follows it.

use downright_ir::{Block, Detail, Error, Function, Module, Op, Tail, Type, Value};
use downright_isa::{Location, Placement};
use smallvec::SmallVec;

use super::Prepared;

pub(super) fn choose(
    module: &Module,
    function: &mut Function,
    prepared: &Prepared,
    sibling_calls: bool,
) -> Result<(), Error> {
    for block in function.blocks.keys() {
        let insts = &function.blocks[block].insts;
        let Some(position) = insts.iter().rposition(|&inst| function[inst].op == Op::Call) else { continue };
        let call = insts[position];
        let Detail::Call(site) = function[call].detail else { continue };
        let Some(placement) = &prepared.calls[site] else { continue };
        let chosen = match function.calls[site].tail {
            Tail::Must if !prepared.own.preserved.is_empty() => {
                let what = "a `musttail` call from a function that must keep its argument registers";
                return Err(Error::unsupported(function[call].origin.line, what));
            }
            Tail::Must => true,
            Tail::May if sibling_calls && fits(&prepared.own, placement) => {
                // A call that never returns keeps its caller in backtraces.
                !function.call_attributes(module, call).0.contains(downright_ir::Attribute::NORETURN)
                    && returns_result(function, block, position, &prepared.own, placement)
            }
            _ => false,
        };
        if chosen {
            function.calls[site].tail = Tail::Must;
            function.origin = function[call].origin;
            function.blocks[block].insts.truncate(position + 1);
            function.blocks[block].weights.clear();
            for next in std::mem::take(&mut function.blocks[block].successors) {
                function.remove_predecessor(next, block);
            }
            function.append(block, Op::Unreachable, Type::VOID, &[], Detail::None);
        }
    }
    Ok(())
}

/// Whether the callee can take over the frame.
fn fits(own: &Placement, callee: &Placement) -> bool {
    let on_x87 =
        |placement: &Placement| placement.results.iter().filter(|piece| piece.location == Location::X87).count();
    callee.used.stack_bytes == 0
        && own.returned_argument.is_none()
        && own.preserved.is_empty()
        && on_x87(own) == on_x87(callee)
}

/// Whether all that follows the call at `position` is to return nothing, or its result from where it already is.
fn returns_result(function: &Function, block: Block, position: usize, own: &Placement, callee: &Placement) -> bool {
    let data = &function.blocks[block];
    let (call, [pieces @ .., last]) = (data.insts[position], &data.insts[position + 1..]) else { return false };
    let returned: SmallVec<[Value; 2]> = match (function[*last].op, &data.successors[..]) {
        (Op::Ret, _) => function.args(*last).into(),
        (Op::Jump, &[next]) => {
            let phis = function.phis(next);
            let ret = function.blocks[next].insts[phis.len()];
            if function[ret].op != Op::Ret {
                return false;
            }
            let on_edge = |&value: &Value| {
                phis.contains(&value).then(|| function.phi_operand(value, block)).flatten().unwrap_or(value)
            };
            function.args(ret).iter().map(on_edge).collect()
        }
        _ => return false,
    };
    let is_result = |(index, &value): (usize, &Value)| {
        let is_piece = pieces.contains(&value) && function[value].detail == Detail::Index(index as u32);
        (value == call && index == 0 || is_piece)
            && callee.results.get(index).map(|piece| piece.location)
                == own.results.get(index).map(|piece| piece.location)
    };
    pieces.iter().all(|&piece| function[piece].op == Op::Piece) && returned.iter().enumerate().all(is_result)
}
