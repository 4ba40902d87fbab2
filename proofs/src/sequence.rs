//! The right side of a lowering rule: instructions with holes for what the pattern binds.

use downright_isa::{Bank, Cond, Extend, FormId};
use serde::{Deserialize, Serialize};

use crate::{Expr, VariableId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sequence {
    pub insts: Vec<InstTemplate>,
    /// The outputs of all the instructions, in order.
    pub temporaries: Vec<Bank>,
    /// Absent where the pattern has no value.
    pub result: Option<Argument>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstTemplate {
    pub form: FormId,
    pub inputs: Vec<Argument>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Argument {
    Reg(Source),
    /// 64 bits wide.
    Imm(Expr),
    Cond(Cond),
    /// The operand that an address or condition class gives for this variable.
    Class {
        variable: VariableId,
        inverted: bool,
    },
    Address(Box<AddressTemplate>),
    /// A symbol and a 64-bit addend.
    Symbol(VariableId, Expr),
    /// A literal whose width is a power of two, from 8 to 128.
    Pool(Expr),
    Scratch(u32),
    Target,
}

/// Where a register comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Variable(VariableId),
    Temporary(u8),
    Zero,
}

/// The expressions are 64 bits wide. A base that is a `frame` or `near` variable takes no register.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddressTemplate {
    pub base: Option<Source>,
    pub index: Option<(Source, Extend, Expr)>,
    pub offset: Expr,
}
