//! The function as the matcher sees it from the instruction being selected.

use downright_ir::inlining::is_fixed_alloca;
use downright_ir::{
    Access, Block, Detail, Effects, EntityRef, Function, GlobalKind, Linkage, Module, Op, SecondaryMap, Shape, Symbol,
    Type, Value,
};
use downright_isa::{Features, Reg, Slot};
use downright_proofs::{ClassId, Leaf, OpSet, Subject, View};
use rustc_hash::FxHashMap;

use crate::mir::{Mir, SlotKind};
use crate::order::Order;

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Set once something needs the value in a register.
    register: Option<Reg>,
    /// The class of extensions whose contract that register must keep.
    extension: Option<ClassId>,
    slot: Option<Slot>,
    /// Rises at each block, and after each instruction that writes memory or may not return.
    epoch: u32,
    uses: u8,
    /// Whether a call takes it in a register.
    is_argument: bool,
    loop_depth: u8,
}

pub(super) struct Values<'v> {
    module: &'v Module,
    function: &'v Function,
    features: Features,
    facts: Vec<Facts>,
    first_epochs: SecondaryMap<Block, u32>,
    long_phis: FxHashMap<Value, FxHashMap<Block, Value>>,
    block_epoch: u32,
    root_epoch: u32,
    loop_depth: u8,
    /// Unset below a value that is computed both here and elsewhere, where nothing may be absorbed.
    pub exclusive: bool,
    /// A value that is being matched in order to define it, so that its users are no obstacle.
    pub defining: Option<Value>,
    /// Whether some `alloca` has no fixed place.
    pub moves_stack: bool,
}

impl<'v> Values<'v> {
    pub fn new(module: &'v Module, function: &'v Function, order: &Order, mir: &mut Mir) -> Self {
        let mut facts = vec![Facts::default(); function.value_count()];
        let (mut first_epochs, mut epoch) = (SecondaryMap::with_capacity(function.blocks.len()), 0);
        let mut moves_stack = false;
        for &block in &order.blocks {
            epoch += 1;
            first_epochs[block] = epoch;
            for &inst in &function.blocks[block].insts {
                for arg in function.args(inst) {
                    facts[arg.index()].uses = facts[arg.index()].uses.saturating_add(1);
                }
                let own = &mut facts[inst.index()];
                (own.epoch, own.loop_depth) = (epoch, order.estimates[block].loop_depth);
                epoch += u32::from(function.effects(module, inst).intersects(Effects::WRITES | Effects::CONTROL));
                if let Detail::Alloca { element, align } = function[inst].detail
                    && is_fixed_alloca(function, block, inst)
                {
                    let count = function.constant(function.args(inst)[0]).map_or(u64::MAX, |count| count as u64);
                    let bytes = module.layout(element).map_or(u64::MAX, |layout| layout.size.saturating_mul(count));
                    own.slot = Some(mir.new_slot(SlotKind::Local { alloca: inst, bytes, align }));
                }
                moves_stack |= function[inst].op == Op::Alloca && own.slot.is_none();
            }
        }
        Self {
            module,
            function,
            features: Features::of(module.function_attributes(&module.globals[function.id])),
            facts,
            first_epochs,
            long_phis: FxHashMap::default(),
            block_epoch: 0,
            root_epoch: 0,
            loop_depth: 0,
            exclusive: true,
            defining: None,
            moves_stack,
        }
    }

    pub fn enter(&mut self, block: Block, loop_depth: u8) {
        (self.block_epoch, self.loop_depth) = (self.first_epochs[block], loop_depth);
    }

    pub fn select_at(&mut self, root: Value) {
        self.root_epoch = self.facts[root.index()].epoch;
    }

    pub fn is_needed(&self, value: Value) -> bool {
        self.facts[value.index()].register.is_some()
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.facts[value.index()].uses > 0
    }

    pub fn register_mut(&mut self, value: Value) -> &mut Option<Reg> {
        &mut self.facts[value.index()].register
    }

    pub fn extension_mut(&mut self, value: Value) -> &mut Option<ClassId> {
        &mut self.facts[value.index()].extension
    }

    /// The operand that a phi takes from `from`. A block may have thousands of predecessors, so long lists
    /// are indexed.
    pub fn phi_operand(&mut self, phi: Value, from: Block) -> Value {
        let (function, incoming) = (self.function, self.function.incoming(phi));
        let found = if incoming.len() <= 16 {
            function.phi_operand(phi, from)
        } else {
            let index = || incoming.iter().copied().zip(function.args(phi).iter().copied()).collect();
            self.long_phis.entry(phi).or_insert_with(index).get(&from).copied()
        };
        found.expect("a phi has an operand for each predecessor")
    }

    pub fn slot(&self, value: Value) -> Option<Slot> {
        self.facts[value.index()].slot
    }

    #[inline]
    pub fn is_rematerialised(&self, value: Value) -> bool {
        let op = self.op(value);
        op.is_leaf() && op != Op::Param
    }

    /// The operation as patterns know it. `undef` and poison are taken to be 0.
    #[inline]
    fn op(&self, value: Value) -> Op {
        match self.function[value].op {
            Op::Undef | Op::Poison => Op::Const,
            Op::Alloca if self.slot(value).is_some() => Op::Area,
            op => op,
        }
    }

    /// A guess at whether the value is still wanted after the instruction being selected.
    #[inline]
    fn lives_on(&self, value: Value) -> bool {
        self.is_needed(value)
            || !self.is_rematerialised(value) && self.facts[value.index()].loop_depth < self.loop_depth
    }

    pub fn note_argument(&mut self, value: Value) {
        self.facts[value.index()].is_argument = true;
    }

    /// A guess at whether computing `result` in the register of `input` would take a copy.
    pub fn needs_copy(&self, result: Value, input: Value) -> bool {
        let is_from_afar = || self.facts[input.index()].uses > 1 || self.facts[input.index()].epoch < self.block_epoch;
        self.lives_on(input) || self.op(input) == Op::Area || self.facts[result.index()].is_argument && is_from_afar()
    }

    /// The view of a value that is to be matched from its root.
    #[inline]
    pub fn root(&self, value: Value) -> View<Value> {
        let (node, op) = (&self.function[value], self.op(value));
        let args = if op.is_leaf() { &[] } else { self.function.args(value) };
        let mut operands = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or(value));
        // An instruction that overwrites an operand overwrites the first, which then needs a copy if it lives on.
        if op.swapped() == Some(op)
            && !op.is_typed_by_operand()
            && self.lives_on(operands[0])
            && !self.lives_on(operands[1])
        {
            operands.swap(0, 1);
        }
        View {
            op,
            principal: self.function.principal_type(value),
            flags: node.flags,
            access: if let Detail::Access(access) = node.detail { access } else { Access::default() },
            operands,
        }
    }

    /// Whether it steps a loop's pointer on, so that an address made from the old pointer would keep both alive.
    #[inline]
    pub fn replaces_its_base(&self, value: Value) -> bool {
        let is_spent = |base: Value| self.function[base].op == Op::Phi && !self.lives_on(base);
        self.is_needed(value) && self.function[value].op == Op::PtrAdd && is_spent(self.function.args(value)[0])
    }

    /// Whether it adds an index to a pointer, and something needs the sum anyway.
    #[inline]
    pub fn is_indexed_and_needed(&self, value: Value) -> bool {
        self.is_needed(value)
            && self.function[value].op == Op::PtrAdd
            && self.op(self.function.args(value)[1]) != Op::Const
    }

    /// Whether to compute a value again as part of its user. Inside a loop that it was outside of, that pays only
    /// if it costs no instruction and holds no more registers.
    #[inline]
    pub fn is_worth_repeating(&self, value: Value) -> bool {
        let op = self.function[value].op;
        op.is_leaf()
            || self.facts[value.index()].loop_depth >= self.loop_depth
            || matches!(op.shape(), Shape::IntTest | Shape::FloatTest)
            || op == Op::Alloca
            || op == Op::PtrAdd
                && self.function.args(value).iter().any(|&arg| matches!(self.op(arg), Op::Const | Op::Area))
    }
}

impl Subject for Values<'_> {
    type Id = Value;

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    #[inline]
    fn ops(&self, value: Value) -> OpSet {
        OpSet::of(self.op(value))
    }

    #[inline]
    fn view(&self, value: Value, op: Op, index: usize) -> Option<View<Value>> {
        (index == 0 && self.function[value].op == op && self.is_worth_repeating(value)).then(|| self.root(value))
    }

    #[inline]
    fn constant(&self, value: Value) -> Option<u128> {
        (self.op(value) == Op::Const).then(|| self.function.constant(value).unwrap_or(0))
    }

    /// Only what a variable's alignment says of its address.
    fn known_bits(&self, value: Value) -> (u128, u128) {
        let Detail::Symbol(Symbol::Global(id)) = self.function[value].detail else { return (0, 0) };
        let global = &self.module.globals[id];
        let align = global.align.filter(|_| matches!(global.kind, GlobalKind::Variable { .. }));
        ((align.unwrap_or_default().bytes() - 1).into(), 0)
    }

    fn can_absorb(&self, value: Value) -> bool {
        let facts = &self.facts[value.index()];
        let reads = || self.function.effects(self.module, value).contains(Effects::READS);
        self.defining == Some(value)
            || self.exclusive
                && facts.uses == 1
                && facts.register.is_none()
                && facts.epoch >= self.block_epoch
                && (facts.epoch == self.root_epoch || !reads())
    }

    fn features(&self) -> Features {
        self.features
    }

    fn leaf(&self, value: Value) -> Option<Leaf> {
        match self.function[value].detail {
            Detail::Symbol(Symbol::Global(id)) => {
                let global = &self.module.globals[id];
                // A weak symbol may be null, and an ifunc's address is known only once the program runs.
                let is_fixed =
                    global.linkage != Linkage::ExternWeak && !matches!(global.kind, GlobalKind::IFunc { .. });
                global.thread_local.is_none().then_some(if global.dso_local && is_fixed {
                    Leaf::Near
                } else {
                    Leaf::Far
                })
            }
            Detail::Symbol(Symbol::Block(..)) => Some(Leaf::Near),
            Detail::Symbol(Symbol::Runtime(_)) => Some(Leaf::Far),
            _ => (self.op(value) == Op::Area).then_some(Leaf::Frame),
        }
    }
}
