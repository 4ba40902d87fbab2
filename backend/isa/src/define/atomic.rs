//! Atomic accesses: as they are where the target has an instruction, and otherwise calls and retry loops.

use downright_ir::build::Build;
use downright_ir::runtime::Callee;
use downright_ir::{Access, Detail, Error, Node, Op, Ordering, Type, Update, Value};

use super::Definer;
use crate::{Features, Target};

/// The weights of leaving a retry loop and of going round again.
const UNCONTENDED: [u32; 2] = [15, 1];

#[inline]
pub(super) fn is_atomic(node: &Node) -> bool {
    matches!(node.detail, Detail::Access(access) if access.ordering != Ordering::NotAtomic)
}

/// Who can make an access atomic. All accesses to one object must agree on it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Means {
    /// The processor, which can load and store this width.
    Word,
    /// AArch64, which can only compare and swap 16 bytes.
    Pair,
    /// libatomic, which may take a lock.
    Library,
}

/// The memory that an atomic instruction works on, and how.
#[derive(Clone, Copy)]
struct Place {
    pointer: Value,
    /// An integer or a pointer.
    ty: Type,
    access: Access,
    means: Means,
}

impl Place {
    fn bytes(self) -> u32 {
        self.ty.bits() / 8
    }
}

/// C's `memory_order`.
fn memory_order(ordering: Ordering) -> u128 {
    match ordering {
        Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic => 0,
        Ordering::Acquire => 2,
        Ordering::Release => 3,
        Ordering::AcqRel => 4,
        Ordering::SeqCst => 5,
    }
}

/// The ordering of a failed attempt at an update, which only reads.
fn reading_part(ordering: Ordering) -> Ordering {
    match ordering {
        Ordering::Acquire | Ordering::AcqRel => Ordering::Acquire,
        Ordering::SeqCst => Ordering::SeqCst,
        _ => Ordering::Monotonic,
    }
}

impl Definer<'_> {
    pub(super) fn atomic(&mut self, inst: Value) -> Result<Option<Value>, Error> {
        let Node { op, ty: result, detail: Detail::Access(access), .. } = self.function[inst] else {
            unreachable!("it has been checked")
        };
        let (pointer, ty) = match op {
            Op::Fence if access.single_thread => return Ok(Some(self.emit(Op::Retain, Type::VOID, &[]))),
            Op::Fence => return Ok(Some(self.keep(inst))),
            Op::Store => (self.operand(inst, 1), self.ty(self.operand(inst, 0))),
            Op::CmpXchg => (self.operand(inst, 0), self.ty(self.operand(inst, 1))),
            _ => (self.operand(inst, 0), result),
        };
        let place = self.place(pointer, ty, access)?;
        Ok(match op {
            Op::Load => {
                let bits = self.atomic_load(place);
                Some(self.cast(Op::Bitcast, bits, ty))
            }
            Op::Store => {
                let bits = self.cast(Op::Bitcast, self.operand(inst, 0), place.ty);
                self.atomic_store(place, bits);
                None
            }
            Op::CmpXchg => {
                let (old, swapped) = self.compare_swap(place, self.operand(inst, 1), self.operand(inst, 2));
                Some(self.structure(result, &[old, swapped]))
            }
            _ => {
                let update = access.update.ok_or_else(|| self.invalid("an `atomicrmw` needs an operation"))?;
                let old = self.read_modify_write(place, update, self.operand(inst, 1));
                Some(self.cast(Op::Bitcast, old, ty))
            }
        })
    }

    fn place(&self, pointer: Value, ty: Type, access: Access) -> Result<Place, Error> {
        let bytes = u64::from(ty.bits() / 8);
        let means = match bytes {
            _ if access.align.bytes() < bytes => Means::Library,
            ..=8 => Means::Word,
            16 if self.target == Target::AArch64 => Means::Pair,
            _ => Means::Library,
        };
        if ty.is_vector() && ty.element().is_pointer() || ty.bits() > Type::MAX_INT_BITS {
            return Err(self.unsupported(format_args!("an atomic access to `{ty}`")));
        }
        if self.ty(pointer) != Type::PTR && (means, self.target) != (Means::Word, Target::X86_64) {
            return Err(self.unsupported("this atomic access in another address space"));
        }
        Ok(Place { pointer, ty: if ty.is_pointer() { ty } else { Type::int(ty.bits()) }, access, means })
    }

    fn atomic_load(&mut self, place: Place) -> Value {
        match place.means {
            Means::Word => self.load(place.ty, place.pointer, place.access),
            Means::Pair => {
                let zero = self.constant(place.ty, 0);
                self.compare_swap(place, zero, zero).0
            }
            Means::Library => {
                let (result, access) = self.slot(place.ty);
                self.libatomic("__atomic_load", Type::VOID, place, &[result], &[place.access.ordering]);
                self.load(place.ty, result, access)
            }
        }
    }

    fn atomic_store(&mut self, place: Place, value: Value) {
        match place.means {
            Means::Word => self.store(value, place.pointer, place.access),
            Means::Pair => drop(self.retry(place, |_, _| value)),
            Means::Library => {
                let (value, _) = self.spill(value);
                self.libatomic("__atomic_store", Type::VOID, place, &[value], &[place.access.ordering]);
            }
        }
    }

    /// Whether the function may use an instruction for this update. With one that exchanges comes one that compares.
    fn updates_in_place(&self, update: Update) -> bool {
        use Update::*;
        let features = || Features::of(self.module.function_attributes(&self.module.globals[self.function.id]));
        match self.target {
            Target::X86_64 => matches!(update, Xchg | Add),
            Target::AArch64 => matches!(update, Xchg | Add | And | Or | Xor) && features().contains(Features::LSE),
        }
    }

    /// Gives the old value, and whether it was replaced.
    fn compare_swap(&mut self, place: Place, expected: Value, new: Value) -> (Value, Value) {
        let ordering = place.access.ordering.join(place.access.failure);
        let old = match place.means {
            Means::Library => {
                let ((old, access), (new, _)) = (self.spill(expected), self.spill(new));
                let orderings = [ordering, place.access.failure];
                let swapped = self.libatomic("__atomic_compare_exchange", Type::I8, place, &[old, new], &orderings);
                return (self.load(place.ty, old, access), self.emit(Op::Trunc, Type::I1, &[swapped]));
            }
            Means::Word if self.updates_in_place(Update::Xchg) => {
                let access = Detail::Access(Access { weak: false, update: None, ..place.access });
                self.emit_with(Op::CompareSwap, place.ty, &[place.pointer, expected, new], access)
            }
            _ => self.libgcc("cas", place, ordering, &[expected, new, place.pointer]),
        };
        (old, self.binary(Op::Eq, old, expected))
    }

    /// Gives the bits of the old value.
    fn read_modify_write(&mut self, place: Place, update: Update, operand: Value) -> Value {
        let ty = self.ty(operand);
        match (place.means, self.target, update) {
            (Means::Word, _, Update::Sub) => {
                let negated = self.negate(operand);
                self.read_modify_write(place, Update::Add, negated)
            }
            (Means::Word, ..) if self.updates_in_place(update) => {
                let operand = self.cast(Op::Bitcast, operand, place.ty);
                let access = Detail::Access(Access { update: Some(update), ..place.access });
                self.emit_with(Op::AtomicRmw, place.ty, &[place.pointer, operand], access)
            }
            (Means::Word, Target::AArch64, Update::Xchg | Update::Add | Update::And | Update::Or | Update::Xor) => {
                let (helper, operand) = match update {
                    Update::Xchg => ("swp", self.cast(Op::Bitcast, operand, place.ty)),
                    Update::Add => ("ldadd", operand),
                    Update::And => ("ldclr", self.complement(operand)),
                    Update::Or => ("ldset", operand),
                    _ => ("ldeor", operand),
                };
                self.libgcc(helper, place, place.access.ordering, &[operand, place.pointer])
            }
            _ => self.retry(place, |this, old| {
                let old = this.cast(Op::Bitcast, old, ty);
                let new = this.updated(update, old, operand);
                this.cast(Op::Bitcast, new, place.ty)
            }),
        }
    }

    /// Replaces the value with what `new` makes of it, and gives the old one.
    fn retry(&mut self, mut place: Place, new: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        // A wrong guess costs one more round, and a volatile access must not gain a load.
        let guess = if place.means == Means::Word && !place.access.volatile {
            self.load(
                place.ty,
                place.pointer,
                Access { ordering: Ordering::Monotonic, ..Access::plain(place.access.align) },
            )
        } else {
            self.constant(place.ty, 0)
        };
        place.access.failure = reading_part(place.access.ordering);
        self.repeat(guess, &UNCONTENDED, |this, expected| {
            let new = new(this, expected);
            this.compare_swap(place, expected, new)
        })
    }

    /// What an `atomicrmw` stores.
    fn updated(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let op = match update {
            Update::Xchg => return operand,
            Update::Nand => {
                let both = self.binary(Op::And, old, operand);
                return self.complement(both);
            }
            Update::UIncWrap => {
                let (wraps, next) = (self.binary(Op::Uge, old, operand), self.with_constant(Op::Add, old, 1));
                let zero = self.constant(self.ty(old), 0);
                return self.select(wraps, zero, next);
            }
            // 0 wraps to the greatest number, so the minimum covers both of the cases that give the operand.
            Update::UDecWrap => {
                let next = self.with_constant(Op::Sub, old, 1);
                return self.binary(Op::UMin, next, operand);
            }
            Update::USubCond => {
                let (fits, less) = (self.binary(Op::Uge, old, operand), self.binary(Op::Sub, old, operand));
                return self.select(fits, less, old);
            }
            _ => update.any_op().expect("each other update is one operation"),
        };
        self.binary(op, old, operand)
    }

    fn complement(&mut self, value: Value) -> Value {
        let ones = self.all_ones(self.ty(value));
        self.binary(Op::Xor, value, ones)
    }

    /// Calls one of the helpers that pick between AArch64's two kinds of atomic instruction at run time.
    fn libgcc(&mut self, helper: &str, place: Place, ordering: Ordering, args: &[Value]) -> Value {
        let suffix = match ordering {
            Ordering::Acquire => "acq",
            Ordering::Release => "rel",
            Ordering::AcqRel | Ordering::SeqCst => "acq_rel",
            _ => "relax",
        };
        self.call(&format!("__aarch64_{helper}{}_{suffix}", place.bytes()), Callee::Ordered, place.ty, args)
    }

    /// Calls one of libatomic's functions for any size, whose values travel in memory.
    fn libatomic(&mut self, name: &str, result: Type, place: Place, values: &[Value], orders: &[Ordering]) -> Value {
        let mut args = vec![self.constant(Type::I64, place.bytes().into()), place.pointer];
        args.extend(values);
        args.extend(orders.iter().map(|&ordering| self.constant(Type::I32, memory_order(ordering))));
        self.call(name, Callee::Ordered, result, &args)
    }
}
