//! Values in the registers and on the stack, as they cross a call.

use downright_ir::{Access, Type, Value};
use downright_isa::{Location, Piece, Reg};
use smallvec::SmallVec;

use crate::simulate::passing::{Field, Route};
use crate::simulate::source::Scalars;
use crate::simulate::state::Scalar;
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

impl Run<'_> {
    /// A whole register whose low bits are these.
    pub(in crate::simulate) fn under_garbage(&mut self, reg: Reg, bits: Id) -> Id {
        match reg.bank().bits() - self.terms.width(bits) {
            0 => bits,
            rest => {
                let garbage = self.terms.atom(rest);
                self.terms.join(&[bits, garbage])
            }
        }
    }

    /// The low bits of a piece. `stack` is the offset at which those on the stack start.
    pub(super) fn piece_bits(&mut self, pieces: &[Piece], index: usize, stack: i64, width: u32) -> Step<Id> {
        let whole = match pieces[index].location {
            Location::Reg(reg) => self.register(reg),
            Location::Stack(offset) => self.read_slot(self.frame_spot(stack + i64::from(offset), width.div_ceil(8)))?,
            Location::X87 => {
                self.x87_piece(pieces, index).and_then(|bits| self.narrowed_from_x87(bits, pieces[index].ty))?
            }
            Location::Copied { .. } => return fail("a value travels in a way that is not modelled"),
        };
        Ok(self.terms.low(whole, width))
    }

    pub(super) fn x87_piece(&self, pieces: &[Piece], index: usize) -> Step<Id> {
        let above = pieces[..index].iter().filter(|piece| piece.location == Location::X87).count();
        self.state.x87.iter().rev().nth(above).map_or_else(|| fail("a result is missing"), |&bits| Ok(bits))
    }

    pub(super) fn field_bits(&mut self, field: Field, pieces: &[Piece], stack: i64) -> Step<Id> {
        let piece = self.piece_bits(pieces, field.piece, stack, field.low_in_piece + field.width)?;
        Ok(self.terms.extract(piece, field.low_in_piece, field.width))
    }

    /// The value that the machine has been sent. Nothing is taken for granted of the bits around it.
    pub(super) fn receive(&mut self, ty: Type, route: &Route, pieces: &[Piece], stack: i64) -> Step<Scalars> {
        let types = self.scalar_types(ty)?;
        let scalar = |fields: &[Field]| {
            let width = types[fields[0].scalar].0.bits();
            let own = fields.iter().filter(|field| field.low < width);
            let own = own.map(|&field| {
                self.field_bits(Field { width: field.width.min(width - field.low), ..field }, pieces, stack)
            });
            let parts: SmallVec<[Id; 2]> = own.collect::<Step<_>>()?;
            let bits = self.terms.join(&parts);
            if let (&[field], Some(_)) = (fields, &self.paths.search) {
                let sent = self.field_bits(field, pieces, stack)?;
                self.note_extended(field, bits, sent)?;
            }
            Ok(bits.into())
        };
        route.chunk_by(|a, b| a.scalar == b.scalar).map(scalar).collect()
    }

    /// Proves that the machine sends a value.
    pub(super) fn require_sent(
        &mut self,
        value: Value,
        route: &Route,
        pieces: &[Piece],
        stack: i64,
        what: &dyn Fn() -> String,
    ) -> Step {
        let scalars = self.operand(value)?;
        for &field in route {
            let scalar = scalars[field.scalar];
            if let Location::Copied { offset, size } = pieces[field.piece].location {
                for (at, copied) in self.read_bulk(scalar, size, Access::default(), false)? {
                    let slot = self.frame_spot(stack + i64::from(offset) + at, self.terms.width(copied.bits) / 8);
                    let bits = self.read_slot(slot)?;
                    self.escape(copied.object);
                    self.require_equal(copied, bits, what)?;
                }
                continue;
            }
            if let (Location::X87, true) = (pieces[field.piece].location, field.width < 80) {
                let part = self.terms.extract(scalar.bits, field.low, field.width);
                let expected = Scalar { bits: self.widened_for_x87(part), ..scalar };
                let bits = self.x87_piece(pieces, field.piece)?;
                self.require_equal(expected, bits, what)?;
                continue;
            }
            let extended = match field.extension {
                Some((width, true)) => self.terms.sign_extend(scalar.bits, width),
                Some((width, false)) => self.terms.zero_extend(scalar.bits, width),
                None => scalar.bits,
            };
            let expected = Scalar { bits: self.terms.extract(extended, field.low, field.width), ..scalar };
            let bits = self.field_bits(field, pieces, stack)?;
            self.require_equal(expected, bits, what)?;
        }
        Ok(())
    }
}
