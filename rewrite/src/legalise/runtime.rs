//! The operations that become calls to libgcc and libm.

use downright_ir::runtime::{self, Callee, Routine};
use downright_ir::{Op, Shape, Type, Value};

use super::Legaliser;

impl Legaliser<'_> {
    /// Calls the function that does the operation, if there is one.
    pub(super) fn call_runtime(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let operand = self.ty(args[0]);
        if op.shape() == Shape::FloatTest {
            let (name, test) = runtime::comparison(op).filter(|_| operand == Type::FP128)?;
            let (order, zero) = (self.call_named(name, Type::I32, args)?, self.constant(Type::I32, 0));
            return Some(self.test(test, order, zero));
        }
        let has_x87 = self.lowers(Op::FAdd, Type::FP80, Type::FP80);
        self.call_named(&Routine { op, operand, result: ty }.name(has_x87)?, ty, args)
    }

    fn call_named(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        let call = self.function.add_runtime_call(self.module, name, Callee::Pure, result, args);
        self.split_call(call)
    }
}
