//! What an instruction takes and gives.

use downright_ir::semantics::{Bits, Concrete, Domain};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Address, Bank, Base, Extend, Features, Machine, Reg};

/// An index into [`Isa::forms`](crate::Isa::forms).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FormId(pub u16);

/// One machine instruction at one width, with one kind of operand in each place. It never stands for a sequence.
///
/// It reads all its inputs before it writes an output, so any of them may share a register.
pub struct Form {
    /// The name in rules, such as `add.i32`. Forms may share one if they differ in the kinds of their inputs.
    pub name: String,
    pub outputs: SmallVec<[Output; 2]>,
    pub inputs: SmallVec<[Field; 4]>,
    /// The width that it works at, for meanings that serve several.
    pub width: u32,
    /// Roughly its price, where an addition costs 2 and a move 1. Selection prefers cheap rules.
    pub cost: u8,
    /// The extensions without which a processor lacks it. A function must have them all to use it.
    pub features: Features,
    /// `None` for what no rule may use: calls, returns, and instructions that only frames need.
    pub meaning: Option<Meaning>,
}

pub type Meaning = Box<dyn Fn(&mut Machine) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Reg(Bank),
    /// The register of the input at this index.
    Tied(u8),
    Fixed(Reg),
}

#[derive(Clone, Copy, Debug)]
pub enum Field {
    Reg(Bank),
    /// A general register, or the target's zero register.
    RegOrZero,
    Fixed(Reg),
    Imm(&'static Immediate),
    Cond,
    Mem(&'static AddressMode),
    Symbol(SymbolUse),
    /// A branch's target. It is always the last input, and rules leave it out.
    Target,
}

impl Field {
    pub fn bank(self) -> Option<Bank> {
        match self {
            Self::Reg(bank) => Some(bank),
            Self::RegOrZero => Some(Bank::General),
            Self::Fixed(reg) => Some(reg.bank()),
            _ => None,
        }
    }
}

impl Form {
    pub fn output_bank(&self, index: usize) -> Bank {
        match self.outputs[index] {
            Output::Reg(bank) => bank,
            Output::Fixed(reg) => reg.bank(),
            Output::Tied(input) => self.inputs[input as usize].bank().expect("an output is tied to a register"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolUse {
    /// The symbol itself, which must lie in the same linked file.
    Direct,
    /// The slot of the global offset table that holds the symbol's address. It takes no addend.
    Got,
    /// A call, a thread-local or the like, which only hand-written sequences use.
    Special,
}

/// A field that holds only some 64-bit values. Rules can test for it by name.
#[derive(Debug)]
pub struct Immediate {
    pub name: &'static str,
    pub fits: fn(Bits) -> Bits,
}

impl Immediate {
    pub fn admits(&self, value: i64) -> bool {
        let domain: &dyn Domain = &Concrete::new();
        Concrete::holds((self.fits)(domain.int(64, value as u128)))
    }
}

/// The addresses that an instruction can encode.
#[derive(Debug)]
pub struct AddressMode {
    pub name: &'static str,
    pub fits: for<'d> fn(&AddressShape<'d>) -> Bits<'d>,
}

/// An [`Address`] without its registers.
#[derive(Clone, Copy)]
pub struct AddressShape<'d> {
    pub base: BaseKind,
    /// How the index is extended, and its shift in 64 bits.
    pub index: Option<(Extend, Bits<'d>)>,
    /// In 64 bits.
    pub offset: Bits<'d>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseKind {
    None,
    /// A register, or a frame slot: frame code makes room for whatever offset the slot adds.
    Reg,
    Symbol,
}

impl AddressMode {
    pub fn named(isa: &dyn crate::Isa, name: &str) -> Option<&'static Self> {
        isa.forms().iter().flat_map(|form| &form.inputs).find_map(|field| match field {
            Field::Mem(mode) if mode.name == name => Some(*mode),
            _ => None,
        })
    }

    pub fn admits(&self, address: &Address) -> bool {
        let domain: &dyn Domain = &Concrete::new();
        let base = match address.base {
            Base::None => BaseKind::None,
            Base::Reg(_) | Base::Slot(_) => BaseKind::Reg,
            Base::Symbol(_) => BaseKind::Symbol,
        };
        let index = address.index.map(|index| (index.extend, domain.int(64, index.shift.into())));
        Concrete::holds((self.fits)(&AddressShape { base, index, offset: domain.int(64, address.offset as u128) }))
    }
}
