//! Removes the stores that nothing can read, since a later one in the block overwrites them or their local ends.

use downright_ir::cfg::Cfg;
use downright_ir::intrinsic::Open;
use downright_ir::{Detail, Effects, Function, Module, Op, Substitution, Value};

use super::Context;
use super::alias::{Address, Aliases, View};

/// How many of the latest stores may yet turn out to be dead, and how many accesses may lie between.
const WINDOW: usize = 32;

/// A plain load or store.
#[derive(Clone, Copy)]
struct Span {
    inst: Value,
    address: Address,
    size: u64,
}

/// The accesses since the last instruction that lets anything else see memory.
struct Stretch<'a> {
    view: View<'a>,
    cfg: &'a Cfg,
    /// Few functions need them.
    aliases: Option<Aliases>,
    accesses: Vec<Span>,
    /// The positions of the stores that may yet be dead.
    stores: Vec<usize>,
    dead: Vec<Value>,
}

/// Returns whether there were any. Every call ends the search, since the validator compares memory there.
pub fn remove_dead_stores(module: &Module, function: &mut Function, cfg: &Cfg) -> bool {
    let view = View { module, function, substitution: &Substitution::default() };
    let mut stretch = Stretch { view, cfg, aliases: None, stores: Vec::new(), accesses: Vec::new(), dead: Vec::new() };
    cfg.reverse_postorder()
        .iter()
        .flat_map(|&block| &function.blocks[block].insts)
        .for_each(|&inst| stretch.visit(inst));
    let mut dead = stretch.dead;
    dead.sort_unstable();
    for data in function.blocks.values_mut().filter(|_| !dead.is_empty()) {
        data.insts.retain(|inst| dead.binary_search(inst).is_err());
    }
    !dead.is_empty()
}

impl Stretch<'_> {
    fn visit(&mut self, inst: Value) {
        let (view @ View { module, function, .. }, node) = (self.view, &self.view.function[inst]);
        if self.stores.is_empty() && node.op != Op::Store {
            return self.accesses.clear();
        }
        let span = |pointer, ty| Some(Span { inst, address: view.address(pointer), size: module.store_size(ty)? });
        let is_plain = matches!(node.detail, Detail::Access(access) if access.is_plain());
        match (node.op, function.args(inst)) {
            (Op::Load, &[pointer]) if is_plain && let Some(load) = span(pointer, node.ty) => self.accesses.push(load),
            (Op::Store, &[value, pointer]) if is_plain && let Some(store) = span(pointer, function[value].ty) => {
                // An aggregate's padding is not written.
                if !function[value].ty.is_compound() {
                    self.kill(|earlier| store.address.covers(store.size, earlier.address, earlier.size));
                }
                self.stores.drain(..self.stores.len().saturating_sub(WINDOW));
                self.stores.push(self.accesses.len());
                self.accesses.push(store);
            }
            (Op::Ret, _) => {
                self.kill(|store| store.address.base().is_some_and(|base| function[base].op == Op::Alloca));
                self.stores.clear();
            }
            (Op::Call, &[.., local]) if Open::of(module, function, inst) == Some(Open::LifetimeEnd) => {
                self.kill(|store| store.address.base() == Some(local) && function[local].op == Op::Alloca);
            }
            (op, _) if op != Op::Call && op.effects().difference(Effects::MAY_TRAP | Effects::CHOOSES).is_empty() => {}
            _ => self.stores.clear(),
        }
    }

    /// Removes the stores whose bytes are lost here, unless a load may have seen them. In machine code no store that may
    /// be to those bytes lies between either, or the validator could not tell which of two equal stores has stayed.
    fn kill(&mut self, is_lost: impl Fn(Span) -> bool) {
        let Self { view, cfg, aliases, accesses, dead, .. } = self;
        self.stores.retain(|&at| {
            let (store, since) = (accesses[at], &accesses[at + 1..]);
            let needs_it = |other: &Span| {
                let new = || Aliases::new(view.module, view.function, cfg, Context::Final);
                (!view.module.goes_back_to_llvm || view.function[other.inst].op == Op::Load)
                    && aliases.get_or_insert_with(new).may_change(*view, store.inst, other.address, other.size)
            };
            if is_lost(store) && since.len() <= WINDOW && !since.iter().any(needs_it) {
                dead.push(store.inst);
            }
            !is_lost(store)
        });
    }
}
