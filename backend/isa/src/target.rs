//! The targets, and what each must provide.

use downright_ir::passing::Passing;
use downright_ir::semantics::Bits;
use downright_ir::{Module, Signature};
use serde::{Deserialize, Serialize};

use crate::{Code, Flags, Form, FormId, Immediate, Inst, Operand, Placement, Reg, Registers, Relocation, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Target {
    X86_64,
    AArch64,
}

impl Target {
    pub const ALL: [Self; 2] = [Self::X86_64, Self::AArch64];

    pub const fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::AArch64 => "aarch64",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|target| target.name() == name)
    }

    /// Whether `long double` is `x86_fp80`. Otherwise it is `fp128`.
    pub fn has_x87(self) -> bool {
        self == Self::X86_64
    }

    pub fn isa(self) -> &'static dyn Isa {
        match self {
            Self::X86_64 => crate::x86_64::isa(),
            Self::AArch64 => crate::aarch64::isa(),
        }
    }
}

pub trait Isa: Passing {
    fn forms(&self) -> &[Form];

    /// The immediate fields that rules may test for.
    fn immediates(&self) -> &[&'static Immediate];

    /// The name of each condition, by its number.
    fn conditions(&self) -> &[&'static str];

    /// Whether the condition numbered `cond` holds.
    fn holds<'d>(&self, cond: Bits<'d>, flags: &Flags<'d>) -> Bits<'d>;

    /// Appends one instruction, whose registers are all physical and whose operands fit their fields.
    fn encode(&self, form: FormId, operands: &[Operand], code: &mut Code);

    /// Reads back the instruction at the start of `bytes`, and its length, with a decoder that shares no tables with
    /// [`Isa::encode`], if that gives the same bytes for it. The offsets of `relocations` count from the same start.
    fn decode(&self, bytes: &[u8], relocations: &[Relocation]) -> Option<(Inst, usize)>;

    /// The instruction as the target's assembler spells it, with `target` for a branch's target.
    fn display(&self, form: FormId, operands: &[Operand], symbol: &dyn Fn(SymbolId) -> String, target: &str) -> String;

    fn registers(&self) -> &Registers;

    /// The register's number in unwind tables.
    fn dwarf_number(&self, reg: Reg) -> u16;

    /// Places the pieces of a call whose result fits the result registers. An error names what cannot be passed.
    fn place(&self, module: &Module, signature: &Signature) -> Result<Placement, String>;
}

impl dyn Isa {
    #[inline]
    pub fn form(&self, id: FormId) -> &Form {
        &self.forms()[usize::from(id.0)]
    }

    /// The forms of this name.
    pub fn forms_named(&self, name: &str) -> impl Iterator<Item = (FormId, &Form)> {
        (0..).map(FormId).zip(self.forms()).filter(move |(_, form)| form.name == name)
    }
}

impl Inst {
    /// The decoders read many reserved encodings as the instruction next to them, where a processor traps or does
    /// something else. So only the encoder's own bytes count as an instruction, and it must keep to those: objects that
    /// were certified earlier have them.
    pub(crate) fn is_encoded_as(&self, isa: &dyn Isa, bytes: &[u8]) -> bool {
        let mut code = Code::default();
        isa.encode(self.form, &self.operands, &mut code);
        code.bytes == bytes
    }
}
