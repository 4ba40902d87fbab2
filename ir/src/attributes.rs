//! Attributes of functions, results and parameters.

use crate::{Align, Type};

/// An interned [`AttributeSet`]; see [`Module::attributes`](crate::Module::attributes). The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(pub(crate) u32);

bitflags::bitflags! {
    /// The attributes that Downright acts on. Each name, in lower case, is LLVM's keyword.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Attribute: u64 {
        const ZEROEXT = 1 << 0;
        const SIGNEXT = 1 << 1;
        const INREG = 1 << 2;
        const SRET = 1 << 3;
        const BYVAL = 1 << 4;
        const NEST = 1 << 5;
        const NOALIAS = 1 << 6;
        /// Also stands for `captures(none)`.
        const NOCAPTURE = 1 << 7;
        const NOUNDEF = 1 << 8;
        const NONNULL = 1 << 9;
        const NORETURN = 1 << 10;
        const NOUNWIND = 1 << 11;
        const WILLRETURN = 1 << 12;
        const UWTABLE = 1 << 13;
        const RETURNS_TWICE = 1 << 14;
        const NAKED = 1 << 15;
        const NOREDZONE = 1 << 16;
        const NOIMPLICITFLOAT = 1 << 17;
        const NONLAZYBIND = 1 << 18;
        const OPTSIZE = 1 << 19;
        const MINSIZE = 1 << 20;
        const OPTNONE = 1 << 21;
        const NULL_POINTER_IS_VALID = 1 << 22;
        const SSP = 1 << 23;
        const SSPSTRONG = 1 << 24;
        const SSPREQ = 1 << 25;
        const COLD = 1 << 26;
        const ALWAYSINLINE = 1 << 27;
        const NOINLINE = 1 << 28;
        const INLINEHINT = 1 << 29;
        const NOCF_CHECK = 1 << 30;
        const STRICTFP = 1 << 31;
        const ELEMENTTYPE = 1 << 32;
        const NOMERGE = 1 << 33;
    }

    /// What a function, or a function through one parameter, may do to memory: `memory(...)`, `readonly` and the like.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct MemoryUse: u8 {
        const READS_ARGUMENTS = 1 << 0;
        const WRITES_ARGUMENTS = 1 << 1;
        const READS_INACCESSIBLE = 1 << 2;
        const WRITES_INACCESSIBLE = 1 << 3;
        const READS_OTHER = 1 << 4;
        const WRITES_OTHER = 1 << 5;
    }
}

impl MemoryUse {
    pub const READS: Self = Self::READS_ARGUMENTS.union(Self::READS_INACCESSIBLE).union(Self::READS_OTHER);
    pub const WRITES: Self = Self::READS.complement();
}

impl Default for MemoryUse {
    fn default() -> Self {
        Self::all()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributeSet {
    pub flags: Attribute,
    pub memory: MemoryUse,
    pub align: Option<Align>,
    pub align_stack: Option<Align>,
    /// The type in `sret(T)`, `byval(T)` or `elementtype(T)`.
    pub pointee: Option<Type>,
    /// `"key"="value"`; a lone `"key"` has an empty value.
    pub strings: Vec<(Box<str>, Box<str>)>,
    /// Every other attribute, spelled as current LLVM spells it.
    pub others: Vec<Box<str>>,
}

impl AttributeSet {
    pub fn has(&self, attribute: Attribute) -> bool {
        self.flags.intersects(attribute)
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }
}
