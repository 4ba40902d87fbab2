//! The definitions that may stand for their intrinsics on either side of a refinement.

use downright_ir::build::Build;
use downright_ir::{Attrs, Detail, Error, Op, Value};

use super::Definer;
use super::intrinsic::Intrinsic;
use super::machine::Machine;
use super::sse::Sse;

impl Definer<'_> {
    pub(super) fn run_exactly(mut self) -> Result<(), Error> {
        for block in self.function.blocks.keys() {
            let mut positions = 0..self.function.blocks[block].insts.len();
            if positions.any(|position| self.is_exact(self.function.blocks[block].insts[position])) {
                self.relist(block, |this, inst, old| {
                    if this.function[inst].op.is_terminator() {
                        this.keep_terminator(inst, old);
                    } else if !this.is_exact(inst) {
                        this.keep(inst);
                    } else if let Some(value) = this.intrinsic(inst)? {
                        let value = this.with_promises(inst, value);
                        this.replace(inst, value);
                    }
                    Ok(())
                })?;
            }
        }
        self.finish();
        Ok(())
    }

    fn is_exact(&mut self, inst: Value) -> bool {
        let node = self.function[inst];
        if node.op != Op::Call || !self.calls_intrinsic(inst) {
            return false;
        }
        let (site, has_metadata) =
            (self.function.call_site(inst), self.function.annotations.metadata.contains_key(&inst));
        let is_bare =
            site.bundles.is_empty() && site.signature.params.iter().all(|param| param.attrs == Attrs::default());
        if !is_bare
            || has_metadata
            || !node.flags.is_empty()
            || node.ty.is_compound() && site.signature.result.attrs != Attrs::default()
        {
            return false;
        }
        use Intrinsic as I;
        match self.classify(inst) {
            Some(I::Machine(
                Machine::TimeStamp
                | Machine::ExtendedControl
                | Machine::Sse(Sse::StoreBytes | Sse::Round | Sse::ToInteger),
            )) => false,
            Some(
                I::PtrMask
                | I::LoadRelative
                | I::ThreeWay(_)
                | I::IsFpClass
                | I::Reduce(_)
                | I::MoveLanes(_)
                | I::Machine(_),
            ) => true,
            _ => false,
        }
    }

    /// The value, under any attributes that the call has on its result.
    fn with_promises(&mut self, call: Value, value: Value) -> Value {
        let mut site = self.function.call_site(call).clone();
        if site.signature.result.attrs == Attrs::default() {
            return value;
        }
        site.signature.params.clear();
        let detail = Detail::Call(self.function.calls.push(site));
        self.emit_with(Op::Bitcast, self.ty(value), &[value], detail)
    }
}
