//! A random instruction of a given form, and a state to run it in.

use downright_ir::FloatFormat;
use downright_ir::semantics::{Concrete, Domain};
use downright_isa::{
    Address, AddressMode, AddressShape, Bank, Base, BaseKind, Cond, Extend, Field, FormId, Index, Inst, Operand,
    Output, Reg, SymbolId, SymbolUse, Target, effective_address,
};

use crate::processor::{MEMORY, MEMORY_BYTES, Snapshot, TAKEN};
use crate::random::Random;

/// Samples until `accept` is content.
fn such_that<T>(what: &str, mut sample: impl FnMut() -> T, accept: impl Fn(&T) -> bool) -> T {
    (0..100_000).map(|_| sample()).find(accept).unwrap_or_else(|| panic!("no random value fits {what}"))
}

struct Chooser<'c> {
    target: Target,
    random: &'c mut Random,
    used: Vec<Reg>,
}

impl Chooser<'_> {
    /// Often one that the instruction already names.
    fn reg(&mut self, bank: Bank) -> Reg {
        let registers = self.target.isa().registers();
        let reuse = self.random.one_in(4) && self.used.iter().any(|reg| reg.bank() == bank);
        let pool = if reuse { self.used.clone() } else { [registers.caller_saved, registers.callee_saved].concat() };
        let reg = such_that("the bank", || self.random.pick(&pool), |reg| reg.bank() == bank);
        self.used.push(reg);
        reg
    }

    fn address(&mut self, mode: &AddressMode) -> Address {
        let registers = self.target.isa().registers();
        let (base, index) = (self.reg(Bank::General), self.reg(Bank::General));
        let base = self.random.pick(&[base, base, base, base, registers.stack_pointer, registers.frame_pointer]);
        let random = &mut *self.random;
        let sample = || {
            let extend = random.pick(&[Extend::Whole, Extend::Zero, Extend::Sign]);
            Address {
                base: random.pick(&[
                    Base::Reg(base),
                    Base::Reg(base),
                    Base::Reg(base),
                    Base::Symbol(SymbolId(0)),
                    Base::None,
                ]),
                index: (!random.one_in(5)).then(|| Index { reg: index, extend, shift: random.below(5) as u8 }),
                offset: if random.one_in(3) { 0 } else { random.number() as i32 },
            }
        };
        let mut address = such_that(mode.name, sample, |address| mode.admits(address));
        if let Base::Symbol(_) = address.base {
            address.offset %= 1 << 24;
        }
        address
    }

    fn input(&mut self, field: Field) -> Operand {
        let isa = self.target.isa();
        match field {
            Field::RegOrZero if self.random.one_in(12) => Operand::Reg(isa.registers().zero.expect("there is a zero")),
            Field::RegOrZero => Operand::Reg(self.reg(Bank::General)),
            Field::Reg(bank) => Operand::Reg(self.reg(bank)),
            Field::Fixed(reg) => {
                self.used.push(reg);
                Operand::Reg(reg)
            }
            Field::Imm(field) => Operand::Imm(such_that(field.name, || self.random.number(), |&n| field.admits(n))),
            Field::Cond => Operand::Cond(Cond(self.random.below(isa.conditions().len() as u32) as u8)),
            Field::Mem(mode) => Operand::Mem(self.address(mode)),
            Field::Symbol(SymbolUse::Direct) => Operand::Symbol(SymbolId(0), self.random.number() as i32 % (1 << 20)),
            Field::Symbol(_) => Operand::Symbol(SymbolId(0), 0),
            Field::Target => Operand::Target(4 * self.random.below(60) as i32 - 120),
        }
    }
}

pub fn instruction(target: Target, id: FormId, random: &mut Random) -> Inst {
    let (form, mut chooser) = (target.isa().form(id), Chooser { target, random, used: Vec::new() });
    let sample = || {
        let inputs: Vec<Operand> = form.inputs.iter().map(|&field| chooser.input(field)).collect();
        let outputs = form.outputs.iter().map(|&output| match output {
            Output::Reg(bank) => Operand::Reg(chooser.reg(bank)),
            Output::Tied(input) => inputs[usize::from(input)],
            Output::Fixed(reg) => Operand::Reg(reg),
        });
        Inst { form: id, operands: outputs.chain(inputs.iter().copied()).collect() }
    };
    let outputs_differ =
        |inst: &Inst| (1..form.outputs.len()).all(|at| !inst.operands[..at].contains(&inst.operands[at]));
    such_that("distinct outputs", sample, outputs_differ)
}

pub struct Case {
    pub inst: Inst,
    /// Where the symbol lies, or its slot in the global offset table.
    pub symbol: u64,
    pub before: Snapshot,
}

impl Case {
    pub fn new(target: Target, id: FormId, random: &mut Random) -> Self {
        use FloatFormat::*;
        let (form, inst) = (target.isa().form(id), instruction(target, id, random));
        let mut case = Self { inst, symbol: 0, before: Snapshot::random(target, random) };

        // The table does not say which values are floats, so one guess serves all operands of a case.
        let named = [Half, Single, Double, X87].into_iter().filter(|format| form.name.contains(format.keyword()));
        let guesses: Vec<_> = named.flat_map(|format| [format; 12]).chain([Single, Double, X87]).collect();
        let format = random.pick(&guesses);
        let shapes = [("v16i8", 8, None), ("v8i16", 16, None), ("v4i32", 32, None), ("v2i64", 64, None)];
        let shapes = shapes.into_iter().chain([("v4f32", 32, Some(Single)), ("v2f64", 64, Some(Double))]);
        let shapes: Vec<_> = shapes.map(|(name, width, format)| (form.name.contains(name), (width, format))).collect();
        let named = shapes.iter().find(|(is_named, _)| *is_named).map(|&(_, shape)| shape);
        let lanes = named.or_else(|| (form.width == 128).then(|| random.pick(&shapes).1));
        let mut values = vec![random.value(None)];
        let mut value = |random: &mut Random, is_float: bool| {
            let fresh = match lanes {
                Some((width, format)) if is_float && !random.one_in(4) => {
                    random.vector(width, format, values[values.len() - 1])
                }
                _ => random.value(is_float.then_some(format)),
            };
            values.push(if random.one_in(8) { values[values.len() - 1] } else { fresh });
            values[values.len() - 1]
        };
        for operand in &case.inst.operands[form.outputs.len()..] {
            if let Operand::Reg(reg) = *operand {
                case.before.set(reg, value(random, reg.bank() == Bank::Vector));
            }
        }

        // The place is often so near the end of memory that too wide an access faults.
        let place = MEMORY_BYTES - random.pick(&[1, 2, 4, 8, 10, 16, 16, 16, 32, 32, 32, 31, 28, 24]);
        let is_float = random.one_in(2);
        let contents = value(random, is_float).to_le_bytes();
        case.before.memory[place..].iter_mut().zip(contents).for_each(|(byte, new)| *byte = new);
        for at in 0..case.inst.operands.len() {
            case.aim(target, at, MEMORY + place as u64, random);
        }
        case
    }

    /// Makes an operand that names a place name `place`, or one close to it.
    fn aim(&mut self, target: Target, at: usize, place: u64, random: &mut Random) {
        match self.inst.operands[at] {
            Operand::Target(_) => self.inst.operands[at] = Operand::Target(TAKEN as i32),
            Operand::Symbol(_, addend) => {
                self.symbol = place.wrapping_sub(addend as u64);
                // The register before a symbol may be meant to hold its page.
                if let (Some(&Operand::Reg(page)), false) = (self.inst.operands[..at].last(), random.one_in(8)) {
                    self.before.set(page, (place & !0xfff).into());
                }
            }
            Operand::Mem(mut address) => {
                if let Some(index) = address.index {
                    let is_free = matches!(address.base, Base::Reg(_));
                    self.before.set(index.reg, if is_free { random.value(None) } else { random.below(256).into() });
                }
                match (address.base, address.index) {
                    (Base::Reg(base), Some(index)) if base == index.reg => {
                        let share = (place as i64 - i64::from(address.offset)) / (1 + (1 << index.shift));
                        self.before.set(base, share as u128);
                    }
                    (Base::Reg(base), _) => {
                        let value =
                            (self.before.get(base) as u64).wrapping_add(place.wrapping_sub(self.address(address)));
                        let is_stack = base == target.isa().registers().stack_pointer;
                        self.before.set(base, (if is_stack { value & !15 } else { value }).into());
                    }
                    (Base::Symbol(_), _) => self.symbol = place.wrapping_sub(self.address(address)),
                    _ => address.offset = address.offset.wrapping_add(place.wrapping_sub(self.address(address)) as i32),
                }
                self.inst.operands[at] = Operand::Mem(address);
            }
            _ => {}
        }
    }

    pub fn address(&self, address: Address) -> u64 {
        let domain: &dyn Domain = &Concrete::new();
        let (kind, base) = match address.base {
            Base::Reg(reg) => (BaseKind::Reg, Some(self.before.get(reg))),
            Base::Symbol(_) => (BaseKind::Symbol, Some(self.symbol.into())),
            Base::None | Base::Slot(_) => (BaseKind::None, None),
        };
        let word = |value| domain.int(64, value);
        let index = address.index.map(|index| (index.extend, word(index.shift.into())));
        let shape = AddressShape { base: kind, index, offset: word(address.offset as u128) };
        let index = address.index.map(|index| word(self.before.get(index.reg)));
        Concrete::value(effective_address(&shape, base.map(word), index)) as u64
    }
}
