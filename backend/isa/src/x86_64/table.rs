//! How an instruction is described. One list of arguments, in the manual's order, gives a form its operands, its
//! encoding, its text, and the pattern that decoding looks for.

use std::collections::HashMap;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::cpu::Cpu;
use super::fields::{ADDRESS, IMM64, Link, SIMM8, SIMM16, SIMM32};
use crate::{Bank, Features, Field, Form, FormId, Immediate, Output, Reg};

#[derive(Clone, Copy)]
pub enum Kind {
    Reg(Bank),
    Fixed(Reg),
    Mem,
    Imm(&'static Immediate),
    Cond,
    /// A branch's displacement.
    Target,
    /// Memory at a symbol or, in the tail, the symbol's own value.
    Symbol(Link),
    /// Memory at this offset from the thread pointer. It is no operand of the form.
    Thread(u8),
    /// A register of the x87 stack. It is no operand of the form.
    Stack(u8),
}

/// Where an argument is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// The `reg` field of the ModRM byte.
    Reg,
    /// The `r/m` field.
    Rm,
    /// Both, which the text writes twice.
    Both,
    /// The `vvvv` field of a VEX prefix.
    Vex,
    /// Added to the last byte of the opcode.
    Opcode,
    /// After everything else.
    Tail,
    /// Nowhere, though the text names it.
    Implied,
    /// Nowhere, nor in the text.
    Hidden,
    /// It is the length of a `nop`.
    Length,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Read,
    Written,
    Updated,
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub kind: Kind,
    pub site: Site,
    pub flow: Flow,
    /// The bits that it reads or writes; 0 for an address that is not accessed.
    pub width: u8,
    /// Its index among the form's inputs and among its outputs, which [`Table::entry`] works out.
    pub input: Option<u8>,
    pub output: Option<u8>,
}

impl Arg {
    pub const fn new(kind: Kind, site: Site, width: u8) -> Self {
        Self { kind, site, flow: Flow::Read, width, input: None, output: None }
    }

    pub const fn reg(width: u8) -> Self {
        Self::new(Kind::Reg(Bank::General), Site::Reg, width)
    }

    /// A general register in the `r/m` field.
    pub const fn rm(width: u8) -> Self {
        Self::reg(width).at(Site::Rm)
    }

    pub const fn xmm(width: u8) -> Self {
        Self::new(Kind::Reg(Bank::Vector), Site::Reg, width)
    }

    pub const fn mem(width: u8) -> Self {
        Self::new(Kind::Mem, Site::Rm, width)
    }

    pub const fn hidden(reg: Reg, width: u8) -> Self {
        Self::new(Kind::Fixed(reg), Site::Hidden, width)
    }

    /// An immediate of this many bits, which is sign-extended where it is used.
    pub const fn imm(width: u8) -> Self {
        let field = match width {
            8 => &SIMM8,
            16 => &SIMM16,
            32 => &SIMM32,
            _ => &IMM64,
        };
        Self::new(Kind::Imm(field), Site::Tail, width)
    }

    pub const COND: Self = Self::new(Kind::Cond, Site::Opcode, 4);

    pub const fn at(self, site: Site) -> Self {
        Self { site, ..self }
    }

    pub const fn written(self) -> Self {
        Self { flow: Flow::Written, ..self }
    }

    pub const fn updated(self) -> Self {
        Self { flow: Flow::Updated, ..self }
    }

    /// Whether the instruction reads or writes memory through it.
    pub fn is_access(self) -> bool {
        matches!(self.kind, Kind::Mem | Kind::Symbol(_) | Kind::Thread(_)) && self.site == Site::Rm && self.width > 0
    }

    fn field(self) -> Option<Field> {
        Some(match self.kind {
            Kind::Reg(_) | Kind::Fixed(_) if self.flow == Flow::Written => return None,
            Kind::Stack(_) | Kind::Thread(_) => return None,
            Kind::Reg(bank) => Field::Reg(bank),
            Kind::Fixed(reg) => Field::Fixed(reg),
            Kind::Mem => Field::Mem(&ADDRESS),
            Kind::Imm(field) => Field::Imm(field),
            Kind::Cond => Field::Cond,
            Kind::Target => Field::Target,
            Kind::Symbol(link) => Field::Symbol(link.symbol_use()),
        })
    }

    fn result(self) -> Option<Output> {
        match (self.kind, self.flow) {
            (Kind::Fixed(reg), Flow::Written | Flow::Updated) => Some(Output::Fixed(reg)),
            (Kind::Reg(bank), Flow::Written) => Some(Output::Reg(bank)),
            (Kind::Reg(_), Flow::Updated) => self.input.map(Output::Tied),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Opcode {
    /// Up to three bytes, the first of them highest.
    pub bytes: u32,
    /// The legacy prefixes, likewise.
    pub prefixes: u16,
    /// Whether it needs REX.W.
    pub wide: bool,
    /// Whether a VEX prefix stands for the legacy prefix, REX, and all but the last byte.
    pub vex: bool,
    /// What the `reg` field holds when no argument does.
    pub digit: u8,
    /// Shorter opcodes: for an immediate that fits a byte, for an implied immediate of 1, for the accumulator with no
    /// ModRM byte, and for a 64-bit immediate that fits 32 bits.
    pub with_byte: Option<u8>,
    pub with_one: Option<u8>,
    pub with_accumulator: Option<u8>,
    pub with_simm32: Option<u8>,
}

impl Opcode {
    pub const LOCK: u8 = 0xf0;

    pub fn new(bytes: u32) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// At this operand size.
    pub fn sized(bytes: u32, width: u8) -> Self {
        Self { wide: width == 64, prefixes: if width == 16 { 0x66 } else { 0 }, ..Self::new(bytes) }
    }

    /// At this operand size, where `bytes` works on bytes and the next opcode on the other sizes.
    pub fn paired(bytes: u32, width: u8) -> Self {
        Self::sized(bytes + u32::from(width > 8), width)
    }

    /// With one more prefix after any others. 0 is none.
    pub fn prefix(self, prefix: u8) -> Self {
        if prefix == 0 { self } else { Self { prefixes: self.prefixes << 8 | u16::from(prefix), ..self } }
    }

    pub fn digit(self, digit: u8) -> Self {
        Self { digit, ..self }
    }

    pub fn has_prefix(self, prefix: u8) -> bool {
        self.prefixes.to_be_bytes().contains(&prefix)
    }
}

pub type Args = SmallVec<[Arg; 3]>;

/// What encodes, decodes and spells a form.
pub struct Recipe {
    /// Without any condition. Words before the last spell prefixes.
    pub mnemonic: &'static str,
    pub opcode: Opcode,
    pub args: Args,
    pub output_count: u8,
}

impl Recipe {
    /// The index of an argument among an instruction's operands.
    #[inline]
    pub fn operand_index(&self, arg: &Arg) -> Option<usize> {
        arg.input.map(|input| self.output_count + input).or(arg.output).map(usize::from)
    }
}

pub struct Table {
    pub forms: Vec<Form>,
    recipes: Vec<Recipe>,
    by_mnemonic: OnceLock<HashMap<&'static str, Vec<FormId>>>,
}

impl Table {
    pub fn with_capacity(forms: usize) -> Self {
        Self { forms: Vec::with_capacity(forms), recipes: Vec::with_capacity(forms), by_mnemonic: OnceLock::new() }
    }

    #[inline]
    pub fn recipe(&self, form: FormId) -> &Recipe {
        &self.recipes[usize::from(form.0)]
    }

    /// The forms with this mnemonic, prefixes aside, in the order of the table.
    pub fn spelled(&self, mnemonic: &str) -> &[FormId] {
        let index = self.by_mnemonic.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (form, recipe) in (0..).map(FormId).zip(&self.recipes) {
                index.entry(recipe.mnemonic.rsplit(' ').next().unwrap_or_default()).or_default().push(form);
            }
            index
        });
        index.get(mnemonic).map_or(&[], Vec::as_slice)
    }

    /// Adds a form, named by these words with dots between them. The first is also its mnemonic.
    pub fn entry(&mut self, words: &[&'static str], opcode: Opcode, args: &[Arg]) -> Entry<'_> {
        let mut form = Form {
            name: words.join("."),
            outputs: SmallVec::new(),
            inputs: SmallVec::new(),
            width: args.first().map_or(0, |arg| arg.width.into()),
            cost: 0,
            features: Features::empty(),
            meaning: None,
        };
        let mut args = Args::from_slice(args);
        for arg in &mut args {
            if let Some(field) = arg.field() {
                arg.input = Some(form.inputs.len() as u8);
                form.inputs.push(field);
            }
            if let Some(output) = arg.result() {
                arg.output = Some(form.outputs.len() as u8);
                form.outputs.push(output);
            }
        }
        let recipe = Recipe { mnemonic: words[0], opcode, args, output_count: form.outputs.len() as u8 };
        Entry { form: self.forms.push_mut(form), recipe: self.recipes.push_mut(recipe) }.costs(2)
    }
}

/// The newest form of a table.
pub struct Entry<'t> {
    form: &'t mut Form,
    recipe: &'t mut Recipe,
}

impl Entry<'_> {
    pub fn spelled(self, mnemonic: &'static str) -> Self {
        self.recipe.mnemonic = mnemonic;
        self
    }

    pub fn needs(self, features: Features) -> Self {
        self.form.features = features;
        self
    }

    /// Sets the cost of the operation, to which each access to memory adds.
    pub fn costs(self, cost: u8) -> Self {
        let access = self.recipe.args.iter().find(|arg| arg.is_access());
        self.form.cost = cost + access.map_or(0, |arg| if arg.flow == Flow::Updated { 4 } else { 2 });
        self
    }

    pub fn means(self, meaning: impl Fn(&mut Cpu) + Send + Sync + 'static) {
        let (args, locked) = (self.recipe.args.clone(), self.recipe.opcode.has_prefix(Opcode::LOCK));
        self.form.meaning = Some(Box::new(move |machine| meaning(&mut Cpu::new(machine, &args, locked))));
    }
}
