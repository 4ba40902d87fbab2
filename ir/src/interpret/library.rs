//! The functions that need to know about objects, and so cannot be left to a host.

use super::{Byte, Call, Interpreter, ObjectId, Owner};
use crate::intrinsic::Transfer;
use crate::semantics::{Halt, Lanes, Run, Scalar, Use, World, load, reach};
use crate::{Align, Type};

const HEAP_ALIGN: Align = Align::covering(16);
/// Asking for more than this gives null.
const MAX_HEAP_OBJECT: u64 = 1 << 40;

impl<'m, 'd> Interpreter<'m, 'd, '_> {
    /// Makes the call, if its callee is provided here.
    pub(super) fn provided(&mut self, call: &Call<'_, 'm, 'd>) -> Run<Option<Lanes<'d>>> {
        const PTR: Type = Type::PTR;
        const SIZE: Type = Type::I64;
        let Some(name) = call.code.intrinsic(call.inst).or_else(|| call.code.library_callee(call.inst)) else {
            return Ok(None);
        };
        let is_intrinsic = call.code.intrinsic(call.inst).is_some();
        let arguments: Vec<_> = call.arguments.iter().flatten().copied().collect();
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let nothing = |()| None;
        let result = match (is_intrinsic, name, &types[..]) {
            (false, "malloc" | "_Znwm" | "_Znam", [SIZE]) => {
                let size = self.size(arguments[0])?;
                Some(self.allocate(Some(size), Byte::Open))
            }
            (false, "calloc", [SIZE, SIZE]) => {
                let size = self.size(arguments[0])?.checked_mul(self.size(arguments[1])?);
                Some(self.allocate(size, Byte::Known(0, ObjectId::NONE)))
            }
            (false, "realloc", [PTR, SIZE]) => Some(self.reallocate(arguments[0], arguments[1])?),
            (false, "free" | "_ZdlPv" | "_ZdaPv", [PTR]) | (false, "_ZdlPvm" | "_ZdaPvm", [PTR, SIZE]) => {
                nothing(self.free(arguments[0])?)
            }
            (false, "strlen", [PTR]) => Some(self.string_length(arguments[0])?),
            (false, "memcmp" | "bcmp", [PTR, PTR, SIZE]) => Some(self.compare(&arguments, name == "memcmp")?),
            (true, "va_start", [PTR]) => nothing(self.start_list(arguments[0])?),
            (true, "va_end", [PTR]) => None,
            (true, "va_copy", [PTR, PTR]) => {
                let bytes = self.int(SIZE, if self.is_for_arm() { 32 } else { 24 })[0];
                nothing(crate::semantics::transfer(self, Transfer::Move, [arguments[0], arguments[1], bytes])?)
            }
            // What `stacksave` gives is good for nothing else, so it is a count of slots.
            (true, "stacksave", []) => {
                Some(Scalar::defined(PTR, self.domain().int(64, self.frame().slots.len() as u128)))
            }
            (true, "stackrestore", [PTR]) => {
                self.end_slots(self.state.decide(arguments[0].bits)? as usize);
                nothing(())
            }
            (true, "memcpy" | "memmove" | "memset", [PTR, _, _, Type::I1]) => {
                let kind = if name == "memset" { Transfer::Set } else { Transfer::Move };
                nothing(crate::semantics::transfer(self, kind, [arguments[0], arguments[1], arguments[2]])?)
            }
            _ => return Ok(None),
        };
        Ok(Some(result.into_iter().collect()))
    }

    fn size(&mut self, size: Scalar<'d>) -> Run<u64> {
        self.require(!size.poison, "a length is poison or too large")?;
        self.state.decide(size.bits)
    }

    fn allocate(&mut self, size: Option<u64>, blank: Byte) -> Scalar<'d> {
        let size = size.filter(|&size| size <= MAX_HEAP_OBJECT);
        let object = size.and_then(|size| self.state.memory.allocate(Owner::Heap, size, HEAP_ALIGN, blank));
        self.state.pointer(object.unwrap_or(ObjectId::NONE), 0)
    }

    /// The object that may be freed through a pointer, or nothing if it is null.
    fn freeable(&mut self, pointer: Scalar<'d>) -> Run<Option<ObjectId>> {
        self.require(!pointer.poison, "freeing a poison pointer")?;
        let (address, id) = (self.state.decide(pointer.bits)?, self.state.provenance(pointer)?);
        let object = &self.state.memory[id];
        match object.owner {
            _ if address == 0 => Ok(None),
            Owner::Heap | Owner::Host(_) if object.is_alive && object.start == address && !object.is_constant => {
                Ok(Some(id))
            }
            _ => Err(Halt::Undefined("freeing what is not the start of a live object on the heap")),
        }
    }

    fn free(&mut self, pointer: Scalar<'d>) -> Run<()> {
        if let Some(object) = self.freeable(pointer)? {
            self.state.memory[object].is_alive = false;
            self.state.memory[object].clear(Byte::Open);
        }
        Ok(())
    }

    fn reallocate(&mut self, old: Scalar<'d>, size: Scalar<'d>) -> Run<Scalar<'d>> {
        let (object, size) = (self.freeable(old)?, self.size(size)?);
        let new = self.allocate(Some(size), Byte::Open);
        if let Some(object) = object.filter(|_| self.known(new.bits) != Some(0)) {
            self.copy(new, old, self.domain().int(64, size.min(self.state.memory[object].size).into()))?;
            self.free(old)?;
        }
        Ok(new)
    }

    fn string_length(&mut self, string: Scalar<'d>) -> Run<Scalar<'d>> {
        for length in 0.. {
            self.state.spend(1)?;
            let byte = load(self.state.module, self, string.plus(length), Type::I8, Align::ONE)?[0];
            self.require(!byte.poison, "poison in a string")?;
            if self.state.decide(byte.bits)? == 0 {
                return Ok(self.int(Type::I64, length.into())[0]);
            }
        }
        Err(Halt::OutOfFuel)
    }

    /// Only the sign of the result is fixed, or for `bcmp` only whether it is 0.
    fn compare(&mut self, arguments: &[Scalar<'d>], is_ordered: bool) -> Run<Scalar<'d>> {
        let (length, domain) = (self.size(arguments[2])?, self.domain());
        self.state.spend(length)?;
        for &side in &arguments[..2] {
            reach(self, side, arguments[2].bits, Align::ONE, Use::Read)?;
        }
        let (any, mut result) = (domain.arbitrary(32), self.int(Type::I32, 0)[0]);
        let size = if is_ordered { any.lshr(any.like(1)) } else { any };
        let (below, above) = (
            if is_ordered { !size } else { size.is(0).select(size.ones(), size) },
            size.is(0).select(size.like(1), size),
        );
        for offset in (0..length).rev() {
            let (a, b) =
                (self.read(arguments[0].plus(offset), Type::I8)?, self.read(arguments[1].plus(offset), Type::I8)?);
            result.bits = a.bits.equals(b.bits).select(result.bits, a.bits.ult(b.bits).select(below, above));
            result.poison = result.poison | a.poison | b.poison;
        }
        Ok(result)
    }
}
