//! Which functions have a stack protector, and where it is checked. The compiler and the validator share this.

use rustc_hash::FxHashSet;

use crate::{Attribute, Compound, Error, Function, Module, Op, Tail, Type, Value};

const DEFAULT_BUFFER_BYTES: u64 = 8;

/// What a function's attributes ask for.
#[derive(Clone, Copy, Debug)]
pub struct Protector {
    /// Whether it is wanted whatever the locals are.
    pub is_required: bool,
    /// Whether any array calls for it, and any local whose address is taken.
    pub is_strong: bool,
    /// Otherwise, the smallest array of bytes that does.
    least: u64,
}

impl Protector {
    pub fn of(module: &Module, function: &Function) -> Result<Option<Self>, Error> {
        let global = &module.globals[function.id];
        let attributes = module.function_attributes(global);
        if !attributes.has(Attribute::SSP | Attribute::SSPSTRONG | Attribute::SSPREQ)
            || attributes.has(Attribute::NAKED)
        {
            return Ok(None);
        }
        let least = attributes.string("stack-protector-buffer-size").map_or(Ok(DEFAULT_BUFFER_BYTES), str::parse);
        Ok(Some(Self {
            is_required: attributes.has(Attribute::SSPREQ),
            is_strong: attributes.has(Attribute::SSPSTRONG),
            least: least.map_err(|_| Error::new(global.line, "`stack-protector-buffer-size` must be a number"))?,
        }))
    }

    /// Whether a local of so many elements calls for it. `seen` has the structs that are known to hold no buffer.
    pub fn guards(self, module: &Module, element: Type, count: Option<u128>, seen: &mut FxHashSet<Type>) -> bool {
        match (count, module.types.compound(element)) {
            (None, _) => true,
            (Some(1), None) => false,
            (Some(1), Some(&Compound::Array { length, element })) => {
                self.is_strong || element == Type::I8 && length >= self.least
            }
            (Some(1), Some(_)) => {
                seen.insert(element)
                    && module.types.contained(element).any(|field| self.guards(module, field, count, seen))
            }
            (Some(count), _) => self.is_strong || count >= self.least.into(),
        }
    }

    /// Whether the canary must be checked before an instruction: a return, a `musttail` call, or a throw.
    pub fn checks_before(module: &Module, function: &Function, inst: Value) -> bool {
        match function[inst].op {
            Op::Call | Op::Invoke => {
                let (flags, _) = function.call_attributes(module, inst);
                function.call_site(inst).tail == Tail::Must
                    || flags.contains(Attribute::NORETURN) && !flags.contains(Attribute::NOUNWIND)
            }
            op => op == Op::Ret,
        }
    }
}
