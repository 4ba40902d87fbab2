//! How listings spell symbols and labels.

use downright_ir::{EntityRef, GlobalId, Module, Symbol};
use downright_isa::{Isa, SymbolId};
use downright_proofs::RuleSet;

use crate::Referent;
use crate::mir::{Label, Referents};

pub(crate) struct Names<'n> {
    pub module: &'n Module,
    pub function: GlobalId,
    pub isa: &'static dyn Isa,
    pub rules: &'n RuleSet,
}

/// A name that is not plainly a symbol is quoted, so that it cannot pass for anything else in a listing.
fn quoted(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    let text = name.escape_ascii().to_string();
    if name.iter().all(is_plain) && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        text
    } else {
        format!("\"{text}\"")
    }
}

impl Names<'_> {
    pub fn function(&self) -> String {
        quoted(&self.module.globals[self.function].name)
    }

    pub fn label(&self, label: Label) -> String {
        format!(".L{}_{}", self.function.index(), label.0)
    }

    pub fn table(&self, index: u32) -> String {
        format!(".Ltable{}_{index}", self.function.index())
    }

    pub fn symbol(&self, referents: &Referents, symbol: SymbolId) -> String {
        match referents.list[symbol.0 as usize] {
            Referent::Symbol(Symbol::Global(global)) => quoted(&self.module.globals[global].name),
            Referent::Symbol(Symbol::Block(function, block)) => {
                format!(".Lblock{}_{}", function.index(), block.index())
            }
            Referent::Symbol(Symbol::Runtime(name)) => quoted(self.module.name(name).as_bytes()),
            Referent::Literal { bytes, value } => format!(".Lliteral{bytes}_{value:x}"),
            Referent::Table(index) => self.table(index),
        }
    }
}
