//! What a node holds besides its operands.

use cranelift_entity::entity_impl;
use serde::{Deserialize, Serialize};

use super::{Block, Span, Value};
use crate::{Align, Constant, GlobalId, Name, Signature, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    None,
    Index(u32),
    /// Zero-extended.
    Bits(u64),
    Limbs(Span),
    Symbol(Symbol),
    Area(Area),
    Name(Name),
    Alloca {
        element: Type,
        align: Align,
    },
    Access(Access),
    Indices(Span),
    Incoming(Span),
    /// Also kept on an operation that was written as a call to an intrinsic with attributes.
    Call(CallId),
    Asm(AsmId),
    Pad(PadId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    /// `blockaddress`.
    Block(GlobalId, Block),
    /// A function or variable of libc, libm or libgcc that legalisation brought in.
    Runtime(Name),
}

/// The parts of a frame that are no `alloca`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// The first byte of the arguments that the caller put on the stack.
    StackArguments,
    /// Where the prologue of a variadic function saves all the argument registers: the general ones at 8 bytes each,
    /// then the vector ones at 16. It is aligned to 16.
    SavedRegisters,
    /// The first byte of the arguments that this function puts on the stack for a call.
    OutgoingArguments,
    /// The caller's frame pointer, and 8 bytes on, the return address. Using it gives the function a frame pointer.
    FrameRecord,
    /// The stack protector's 8 bytes, above every local.
    Canary,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    pub ordering: Ordering,
    /// `syncscope("singlethread")`.
    pub single_thread: bool,
    /// The ordering of a `cmpxchg` that fails.
    pub failure: Ordering,
    /// Whether a `cmpxchg` may fail for no reason.
    pub weak: bool,
    /// What an `atomicrmw` stores.
    pub update: Option<Update>,
}

impl Access {
    pub fn plain(align: Align) -> Self {
        Self { align, ..Self::default() }
    }

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}

macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident $keyword:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$each])* $variant,)* }

        impl $name {
            pub const fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword,)* }
            }

            pub fn from_keyword(keyword: &str) -> Option<Self> {
                match keyword { $($keyword => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

keywords! {
    /// Listed from weak to strong, except that neither of `Acquire` and `Release` covers the other.
    #[derive(Default)]
    Ordering {
        #[default]
        NotAtomic "not_atomic",
        Unordered "unordered",
        Monotonic "monotonic",
        Acquire "acquire",
        Release "release",
        AcqRel "acq_rel",
        SeqCst "seq_cst",
    }
}

impl Ordering {
    /// Whether this ordering gives every guarantee that `other` gives.
    pub fn covers(self, other: Self) -> bool {
        self >= other && (self, other) != (Self::Release, Self::Acquire)
    }

    /// The weakest ordering that covers both.
    pub fn join(self, other: Self) -> Self {
        let stronger = self.max(other);
        if stronger.covers(self.min(other)) { stronger } else { Self::AcqRel }
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    Update {
        Xchg "xchg",
        Add "add",
        Sub "sub",
        And "and",
        Nand "nand",
        Or "or",
        Xor "xor",
        Max "max",
        Min "min",
        UMax "umax",
        UMin "umin",
        FAdd "fadd",
        FSub "fsub",
        FMax "fmax",
        FMin "fmin",
        FMaximum "fmaximum",
        FMinimum "fminimum",
        UIncWrap "uinc_wrap",
        UDecWrap "udec_wrap",
        USubCond "usub_cond",
        USubSat "usub_sat",
    }
}

impl Update {
    /// The integer operation that gives the new value from the old one and the operand, where there is one.
    pub fn op(self) -> Option<crate::Op> {
        use crate::Op;
        match self {
            Self::Add => Some(Op::Add),
            Self::Sub => Some(Op::Sub),
            Self::And => Some(Op::And),
            Self::Or => Some(Op::Or),
            Self::Xor => Some(Op::Xor),
            Self::Max => Some(Op::SMax),
            Self::Min => Some(Op::SMin),
            Self::UMax => Some(Op::UMax),
            Self::UMin => Some(Op::UMin),
            Self::USubSat => Some(Op::USubSat),
            _ => None,
        }
    }

    /// The same for the updates of floats too.
    pub fn any_op(self) -> Option<crate::Op> {
        use crate::Op;
        match self {
            Self::FAdd => Some(Op::FAdd),
            Self::FSub => Some(Op::FSub),
            Self::FMax => Some(Op::MaxNum),
            Self::FMin => Some(Op::MinNum),
            Self::FMaximum => Some(Op::Maximum),
            Self::FMinimum => Some(Op::Minimum),
            _ => self.op(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

#[derive(Clone, Debug)]
pub struct CallSite {
    pub signature: Signature,
    pub tail: Tail,
    /// Operand bundles, each with its tag. Their operands follow the arguments, and this many belong to each.
    pub bundles: Vec<(Name, u32)>,
}

impl CallSite {
    /// The operands of a call that are its arguments.
    pub fn arguments<'a>(&self, operands: &'a [Value]) -> &'a [Value] {
        &operands[1..operands.len() - self.bundles.iter().map(|&(_, count)| count as usize).sum::<usize>()]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    #[default]
    Unmarked,
    /// `tail`: the callee touches none of the caller's locals.
    May,
    Must,
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AsmId(u32);
entity_impl!(AsmId, "asm");

#[derive(Clone, Debug, Default)]
pub struct InlineAsm {
    pub template: Box<[u8]>,
    pub constraints: Box<str>,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwinds: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PadId(u32);
entity_impl!(PadId, "pad");

#[derive(Clone, Debug)]
pub struct LandingPad {
    pub cleanup: bool,
    pub clauses: Vec<Clause>,
}

impl LandingPad {
    /// Makes this pad stop, after what it stops already, whatever a pad around it does.
    pub fn append(&mut self, outer: Self) {
        self.cleanup |= outer.cleanup;
        for clause in outer.clauses {
            if !self.clauses.contains(&clause) {
                self.clauses.push(clause);
            }
        }
    }
}

/// Each constant is a pointer to a type's description, or null for any type.
#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    Catch(Constant),
    Filter(Vec<Constant>),
}
