//! Constants and addresses that a loop would make on each turn are made once before it, while registers last.

use downright_ir::{Block, Detail, Error, Symbol, Type, Value};
use downright_isa::{Bank, Reg};
use downright_proofs::{Replacement, Subject, Table};

use super::Selector;
use crate::mir::Width;

/// So many registers of each bank are left for a loop's own values.
const RESERVED: usize = 14;
const MAX_HOISTED: usize = 10;
/// In a longer loop, saving one instruction is not worth a register.
const SHORT_LOOP: u32 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Bits(Type, u128),
    Address(Symbol),
}

/// A register that the end of a block is to fill.
pub(super) struct Hoisted {
    home: Block,
    leaf: Value,
    content: Content,
    reg: Reg,
}

impl Selector<'_> {
    /// A register that has had a constant or an address since before the current loop, if that pays.
    pub(super) fn hoisted(&mut self, leaf: Value) -> Option<Reg> {
        let (preheader, ty) = (self.preheader?, self.function[leaf].ty);
        let content = match self.function[leaf].detail {
            Detail::Symbol(symbol) if self.values.leaf(leaf).is_some() => Content::Address(symbol),
            _ => Content::Bits(ty, self.values.constant(leaf)?),
        };
        let (bank, home) = (Bank::of(ty), preheader.block);
        let mut own = self.hoisted.iter().filter(|it| it.home == home && it.reg.bank() == bank);
        let taken = own.clone().count();
        if let Some(known) = own.find(|it| it.content == content) {
            return Some(known.reg);
        }
        let spare = self
            .isa
            .registers()
            .allocatable()
            .filter(|reg| reg.bank() == bank)
            .count()
            .saturating_sub(RESERVED)
            .min(MAX_HOISTED);
        (taken < spare).then_some(())?;
        let found = self.options.rules.best_match(Table::Lower, &self.values, leaf, &self.values.root(leaf))?;
        let Replacement::Machine(sequence) = &found.rule.replacement else { return None };
        (sequence.insts.len() > usize::from(preheader.loop_size > SHORT_LOOP)).then_some(())?;
        let reg = self.mir.new_register(bank);
        self.hoisted.push(Hoisted { home, leaf, content, reg });
        Some(reg)
    }

    /// Fills the registers that are due at the end of a block.
    pub(super) fn make_hoisted(&mut self, block: Block) -> Result<(), Error> {
        let preheader = self.preheader.take();
        for Hoisted { leaf, reg, .. } in Vec::from_iter(self.hoisted.extract_if(.., |it| it.home == block)) {
            self.in_order(|selector| {
                let made = selector.materialise(leaf)?;
                selector.mir.set_width(made, Width::of(selector.function[leaf].ty));
                selector.aliases.push((reg, made));
                Ok(())
            })?;
        }
        self.preheader = preheader;
        Ok(())
    }
}
