//! What an operation does besides computing its value. Passes ask these bits and never list opcodes.

use crate::{Attribute, Detail, Function, MemoryUse, Module, Ordering, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Consumes the state of memory.
        const READS = 1 << 0;
        /// Produces a new state of memory.
        const WRITES = 1 << 1;
        /// Produces control: what follows it may not run.
        const CONTROL = 1 << 2;
        /// Consumes control: it may be undefined behaviour, so it must not run where the source did not run it.
        const MAY_TRAP = 1 << 3;
        /// Must stay even if nothing uses its value.
        const REQUIRED = 1 << 4;
        /// Two runs on the same operands may differ, so it is never duplicated.
        const CHOOSES = 1 << 5;
        /// Its place is part of its meaning, as with a phi.
        const PINNED = 1 << 6;
    }
}

impl Effects {
    pub const NONE: Self = Self::empty();
    pub const LOAD: Self = Self::READS.union(Self::MAY_TRAP);
    pub const STORE: Self = Self::WRITES.union(Self::MAY_TRAP).union(Self::REQUIRED);
    /// Keeps its order against every other access to memory.
    pub const ORDERED: Self = Self::LOAD.union(Self::STORE);
    pub const TERMINATOR: Self = Self::CONTROL.union(Self::MAY_TRAP).union(Self::REQUIRED).union(Self::PINNED);
    pub const ANYTHING: Self = Self::ORDERED.union(Self::CONTROL).union(Self::CHOOSES);

    /// Whether it may run anywhere that its operands are available.
    pub const fn can_speculate(self) -> bool {
        self.difference(Self::CHOOSES).is_empty()
    }

    /// Whether an earlier run on the same operands can stand for a later one.
    pub const fn can_number(self) -> bool {
        self.difference(Self::CHOOSES.union(Self::MAY_TRAP)).is_empty()
    }

    pub const fn is_required(self) -> bool {
        self.contains(Self::REQUIRED)
    }
}

impl Function {
    /// The effects of one instruction: its operation's, adjusted by volatility, ordering and a callee's attributes.
    #[inline]
    pub fn effects(&self, module: &Module, value: Value) -> Effects {
        let node = &self[value];
        match node.detail {
            Detail::Access(access) if access.volatile || access.ordering > Ordering::Unordered => Effects::ORDERED,
            Detail::Call(_) if node.op == crate::Op::Call => self.call_effects(module, value),
            _ => node.op.effects(),
        }
    }

    fn call_effects(&self, module: &Module, call: Value) -> Effects {
        let (flags, memory) = self.call_attributes(module, call);
        let mut effects = Effects::MAY_TRAP | Effects::CHOOSES | Effects::PINNED;
        effects.set(Effects::READS, memory.intersects(MemoryUse::READS));
        effects.set(Effects::WRITES, memory.intersects(MemoryUse::WRITES));
        effects.set(Effects::CONTROL, !flags.contains(Attribute::NOUNWIND | Attribute::WILLRETURN));
        effects.set(Effects::REQUIRED, effects.intersects(Effects::WRITES | Effects::CONTROL));
        match self[self.args(call)[0]].detail {
            Detail::Asm(asm) if self.asms[asm].side_effects => Effects::ANYTHING,
            _ => effects,
        }
    }

    /// The function attributes of a call or invoke: its own, and those of a callee that it names.
    pub fn call_attributes(&self, module: &Module, call: Value) -> (Attribute, MemoryUse) {
        let site = &self.call_site(call).signature;
        let own = module.attributes(site.attrs);
        let (flags, mut memory) = match self.callee(call).and_then(|callee| module.globals[callee].signature()) {
            Some(signature) => {
                let declared = module.attributes(signature.attrs);
                (own.flags | declared.flags, own.memory & declared.memory)
            }
            None => (own.flags, own.memory),
        };
        // The attributes know nothing of a result pointer that legalisation added.
        if site.params.first().is_some_and(|first| module.attributes(first.attrs).has(Attribute::SRET)) {
            memory |= MemoryUse::WRITES_ARGUMENTS;
        }
        (flags, memory)
    }
}
