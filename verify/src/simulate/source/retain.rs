//! `llvm.fake.use`: the machine must still hold the value when all that comes before has been done.

use downright_ir::Value;

use super::Demand;
use crate::simulate::state::{Object, Scalar};
use crate::simulate::{Run, Step, fail};
use crate::terms::{Effort, Id, mask};

impl Run<'_> {
    /// Runs a retain, unless the source must wait for the machine.
    pub(super) fn retain(&mut self, inst: Value, demand: Demand) -> Step<bool> {
        if self.state.writes.iter().any(|write| write.is_owed()) {
            return Ok(false);
        }
        for &argument in self.function.args(inst) {
            if !self.operand(argument)?.into_iter().all(|scalar| self.is_held(scalar)) {
                return if demand == Demand::Nothing { Ok(false) } else { fail("a retained value is not held") };
            }
        }
        Ok(true)
    }

    /// Whether each word of a scalar is in a register or slot, or needs no place since it is fixed.
    fn is_held(&mut self, value: Scalar) -> bool {
        let (width, (base, _)) = (self.terms.width(value.bits), self.terms.split_offset(value.bits));
        let is_fixed =
            base == self.entry.base || self.symbols.base(base).is_some() || self.frame.promoted.contains_key(&base);
        if is_fixed && width == 64 || matches!(value.object, Object::Local(_)) && self.frame.starts_local(value.bits) {
            return true;
        }
        let lasting = &self.state.lasting;
        let (registers, slots) = (lasting.registers.iter(), lasting.slots.all().iter());
        let held: Vec<Id> = registers.map(|(_, bits)| bits).chain(slots.map(|cell| cell.value.bits)).collect();
        (0..width).step_by(64).all(|low| {
            let word = Scalar { bits: self.terms.extract(value.bits, low, (width - low).min(64)), ..value };
            self.terms.value(word.bits).is_some() || held.iter().any(|&holder| self.holds(holder, word))
        })
    }

    /// Whether a word starts at some byte of a register or slot.
    fn holds(&mut self, holder: Id, word: Scalar) -> bool {
        let width = self.terms.width(word.bits);
        let Some(room) = self.terms.width(holder).checked_sub(width) else { return false };
        (0..=room).step_by(8).any(|low| {
            self.terms.sample(holder).unbounded_shr(low) & mask(width) == self.terms.sample(word.bits) && {
                let bits = self.terms.extract(holder, low, width);
                self.is_refined(word, bits, Effort::Full)
            }
        })
    }
}
