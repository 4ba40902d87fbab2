//! Variable arguments, for System V and the AAPCS64.

use downright_ir::build::{Build, aligned};
use downright_ir::passing::{VaList, demoted};
use downright_ir::{Align, Area, AttributeSet, Error, Op, Type, Value};

use super::Definer;

/// The offsets of a `va_list`'s fields, and the extent of the saved registers.
struct Shape {
    bytes: u64,
    /// Points at the next argument on the stack.
    stack: u64,
    general: Bank,
    vector: Bank,
}

#[derive(Clone, Copy)]
struct Bank {
    /// The field with the `i32` offset of the next register.
    cursor: u64,
    /// The field with the pointer that the cursor counts from.
    base: u64,
    /// Where in the saved registers that pointer points.
    base_at: i64,
    /// The cursor of the first register, and the one after the last.
    start: i64,
    end: i64,
    stride: i64,
}

const SYSTEM_V: Shape = Shape {
    bytes: 24,
    stack: 8,
    general: Bank { cursor: 0, base: 16, base_at: 0, start: 0, end: 48, stride: 8 },
    vector: Bank { cursor: 4, base: 16, base_at: 0, start: 48, end: 176, stride: 16 },
};

const AAPCS: Shape = Shape {
    bytes: 32,
    stack: 0,
    general: Bank { cursor: 24, base: 8, base_at: 64, start: -64, end: 0, stride: 8 },
    vector: Bank { cursor: 28, base: 16, base_at: 192, start: -128, end: 0, stride: 16 },
};

impl Definer<'_> {
    fn va_shape(&self) -> &'static Shape {
        match self.passing.va_list() {
            VaList::SystemV => &SYSTEM_V,
            VaList::Aapcs => &AAPCS,
        }
    }

    pub(super) fn va_start(&mut self, list: Value) -> Result<(), Error> {
        if self.signature.fixed.is_none() {
            return Err(self.invalid("`llvm.va_start` needs a variadic function"));
        }
        let demoted = demoted(self.module, self.passing, self.signature);
        let used = self.passing.used_by(self.module, demoted.as_ref().unwrap_or(self.signature));
        let shape = self.va_shape();
        let arguments = self.area(Area::StackArguments);
        let next = self.offset(arguments, u64::from(used.stack_bytes).next_multiple_of(8));
        self.set_field(list, shape.stack, next);
        for (bank, used) in [(shape.general, used.general), (shape.vector, used.vector)] {
            let cursor = self.constant(Type::I32, (bank.start + bank.stride * i64::from(used)).min(bank.end) as u128);
            self.set_field(list, bank.cursor, cursor);
            // System V's banks share their base.
            if bank.cursor == shape.general.cursor || bank.base != shape.general.base {
                let saved = self.area(Area::SavedRegisters);
                let base = self.offset(saved, bank.base_at as u64);
                self.set_field(list, bank.base, base);
            }
        }
        Ok(())
    }

    pub(super) fn va_copy(&mut self, to: Value, from: Value) {
        for offset in (0..self.va_shape().bytes).step_by(8) {
            let word = self.field(Type::PTR, from, offset);
            self.set_field(to, offset, word);
        }
    }

    pub(super) fn va_arg(&mut self, inst: Value) -> Result<Value, Error> {
        let (list, ty, shape) = (self.operand(inst, 0), self.ty(inst), self.va_shape());
        // What is read must lie in the low bytes of one register or of two general ones.
        let carrier =
            Some(ty).filter(|ty| ty.bits() > 0).and_then(|ty| self.passing.carrier(ty, &AttributeSet::default()));
        let Some(carrier) = carrier.filter(|carrier| {
            ty == Type::I128 || carrier.count == 1 && (ty.is_scalar() || carrier.container.element() == ty.element())
        }) else {
            return Err(self.unsupported(format_args!("a `va_arg` of `{}`", self.module.types.display(ty))));
        };
        let bytes = if carrier.piece.bits() * carrier.count > 64 { 16 } else { 8 };
        let address = match carrier.piece {
            Type::FP80 => self.next_on_stack(list, bytes),
            piece if piece.is_int() || piece.is_pointer() => self.next_argument(list, shape.general, bytes),
            _ => self.next_argument(list, shape.vector, bytes),
        };
        let value = self.load(if ty.is_int() { carrier.container } else { ty }, address, aligned(8));
        Ok(self.cast(Op::Trunc, value, ty))
    }

    /// The address of the next argument of 8 or 16 bytes: among the saved registers while they last.
    fn next_argument(&mut self, list: Value, bank: Bank, bytes: u64) -> Value {
        let (in_registers, on_stack, join) = (self.new_block(), self.new_block(), self.new_block());
        let step = bank.stride.max(bytes as i64);
        let mut cursor = self.field(Type::I32, list, bank.cursor);
        // The AAPCS64 starts a pair at an even register, and never goes back to the one that it skipped.
        if step > bank.stride && self.passing.va_list() == VaList::Aapcs {
            let odd = self.with_constant(Op::And, cursor, 8);
            cursor = self.binary(Op::Add, cursor, odd);
            self.set_field(list, bank.cursor, cursor);
        }
        let fits = self.with_constant(Op::Sle, cursor, (bank.end - step) as u128);
        self.branch(fits, in_registers, on_stack, &[]);

        self.enter(in_registers);
        let next = self.with_constant(Op::Add, cursor, step as u128);
        self.set_field(list, bank.cursor, next);
        let base = self.field(Type::PTR, list, bank.base);
        let offset = self.emit(Op::SExt, Type::I64, &[cursor]);
        let saved = self.ptr_add(base, offset);
        self.jump(join);

        self.enter(on_stack);
        let stacked = self.next_on_stack(list, bytes);
        self.jump(join);

        self.enter(join);
        self.phi(&[saved, stacked], &[in_registers, on_stack])
    }

    fn next_on_stack(&mut self, list: Value, bytes: u64) -> Value {
        let field = self.va_shape().stack;
        let mut address = self.field(Type::PTR, list, field);
        if bytes > 8 {
            address = self.align_up(address, Align::covering(bytes));
        }
        let next = self.offset(address, bytes);
        self.set_field(list, field, next);
        address
    }

    fn field(&mut self, ty: Type, list: Value, offset: u64) -> Value {
        let address = self.offset(list, offset);
        self.load(ty, address, aligned((ty.bits() / 8).into()))
    }

    fn set_field(&mut self, list: Value, offset: u64, value: Value) {
        let address = self.offset(list, offset);
        self.store(value, address, aligned((self.ty(value).bits() / 8).into()));
    }
}
