//! Volatile and atomic accesses. There is one thread, so each is a plain access or two.

use super::Interpreter;
use crate::semantics::{Code, Halt, Lanes, Run, Scalar, World, compute, load, store};
use crate::{Access, Flags, Op, Type, Update, Value};

impl<'m, 'd> Interpreter<'m, 'd, '_> {
    pub(super) fn ordered(&mut self, code: Code<'m>, inst: Value, access: Access) -> Run<Lanes<'d>> {
        let (op, args) = (code.function[inst].op, code.function.args(inst));
        match op {
            Op::Load | Op::Store => return code.execute(self, inst),
            Op::Fence => return Ok(Lanes::new()),
            Op::CmpXchg | Op::AtomicRmw => {}
            _ => return Err(Halt::unmodelled(format!("`{}`", op.name()))),
        }
        let (operands, ty) = (code.operands(self, args)?, code.function[args[1]].ty);
        let mut old = load(code.module, self, operands[0][0], ty, access.align)?;
        let mut apply = |op: Op, ty, operands: &[&Lanes<'d>]| {
            compute(self, op, Flags::empty(), ty, &mut Vec::from_iter(operands.iter().copied().cloned()))
        };
        let new = match access.update {
            None => {
                let is_equal = apply(Op::Eq, Type::I1, &[&old, &operands[1]])?;
                let new = apply(Op::Select, ty, &[&is_equal, &operands[2], &old])?;
                old.extend(is_equal);
                new
            }
            Some(Update::Xchg) => operands[1].clone(),
            Some(Update::Nand) => {
                let both = apply(Op::And, ty, &[&old, &operands[1]])?;
                both.iter().map(|&lane| Scalar { bits: !lane.bits, ..lane }).collect()
            }
            Some(update) => {
                let op =
                    update.any_op().ok_or_else(|| Halt::unmodelled(format!("`atomicrmw {}`", update.keyword())))?;
                apply(op, ty, &[&old, &operands[1]])?
            }
        };
        store(code.module, self as &mut dyn World<'d>, operands[0][0], (ty, &new), access.align)?;
        Ok(old)
    }
}
