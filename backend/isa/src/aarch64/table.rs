//! The table of instructions, and how an entry is written.

use std::slice;

use smallvec::SmallVec;
use yaxpeax_arm::armv8::a64::Opcode;

use super::part::Part;
use crate::{Address, Base, Cond, Features, Form, FormId, Machine, Operand, Reg, SymbolId};

pub struct Table {
    pub forms: Vec<Form>,
    /// One for each form. Where two can spell the same bits, decoding gives the earlier.
    pub encodings: Vec<Encoding>,
}

pub struct Encoding {
    pub mnemonic: &'static str,
    /// What the independent decoder calls the instruction.
    pub opcode: Opcode,
    /// The instruction with every operand's field zero.
    pub bits: u32,
    pub parts: SmallVec<[Part; 4]>,
}

/// The entry that was added last.
pub struct Entry<'t> {
    form: &'t mut Form,
    encoding: &'t mut Encoding,
}

impl Table {
    pub fn new() -> Self {
        const ROOM: usize = 768;
        Self { forms: Vec::with_capacity(ROOM), encodings: Vec::with_capacity(ROOM) }
    }

    pub fn encoding(&self, form: FormId) -> &Encoding {
        &self.encodings[usize::from(form.0)]
    }

    /// Adds an instruction. Its name is `words` with dots between them, and its mnemonic the first of them.
    pub fn add(&mut self, words: &[&'static str], opcode: Opcode, bits: u32, parts: &[Part]) -> Entry<'_> {
        let (name, (outputs, inputs, features)) = (words.join("."), Default::default());
        let form = self.forms.push_mut(Form { name, outputs, inputs, width: 64, cost: 2, features, meaning: None });
        parts.iter().for_each(|part| part.declare(form));
        let encoding = Encoding { mnemonic: words[0], opcode, bits, parts: SmallVec::from_slice(parts) };
        Entry { form, encoding: self.encodings.push_mut(encoding) }
    }
}

impl Entry<'_> {
    pub fn spelled(self, mnemonic: &'static str) -> Self {
        self.encoding.mnemonic = mnemonic;
        self
    }

    pub fn needs(self, features: Features) -> Self {
        self.form.features = features;
        self
    }

    pub fn cost(self, cost: u8) -> Self {
        self.form.cost = cost;
        self
    }

    pub fn means(self, width: u8, meaning: impl Fn(&mut Machine) + Send + Sync + 'static) {
        self.form.width = width.into();
        self.form.meaning = Some(Box::new(meaning));
    }
}

/// An instruction's operands, which its parts take in turn.
pub struct Operands<'o>(pub slice::Iter<'o, Operand>);

macro_rules! take {
    ($($method:ident -> $result:ty: $pattern:pat => $value:expr;)*) => {$(
        #[inline]
        pub fn $method(&mut self) -> $result {
            match self.0.next() {
                Some(&$pattern) => $value,
                other => unreachable!("{other:?} stands where the form has a {}", stringify!($method)),
            }
        }
    )*};
}

impl Operands<'_> {
    take! {
        reg -> Reg: Operand::Reg(reg) => reg;
        number -> i64: Operand::Imm(value) => value;
        cond -> Cond: Operand::Cond(cond) => cond;
        address -> Address: Operand::Mem(address) => address;
        symbol -> (SymbolId, i32): Operand::Symbol(symbol, addend) => (symbol, addend);
        target -> i32: Operand::Target(offset) => offset;
    }

    /// An address, with the register that frame layout has made its base.
    pub fn based(&mut self) -> (Reg, Address) {
        match self.address() {
            address @ Address { base: Base::Reg(base), .. } => (base, address),
            address => unreachable!("{address:?} has no base register"),
        }
    }
}
