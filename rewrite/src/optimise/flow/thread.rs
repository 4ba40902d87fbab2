//! Leads an edge past a block whose branch the edge decides, as `a && b` and a `break` out of a scope leave them.

use downright_ir::cfg::Cfg;
use downright_ir::semantics::fold;
use downright_ir::{Access, Align, Block, Detail, Function, Module, Op, SecondaryMap, Type, Value};
use smallvec::SmallVec;

use super::{can_redirect, destination};

/// The most instructions between a block's phis and its branch. All must fold to constants.
const MAX_FOLDED: usize = 3;
/// The most edges into or out of the blocks concerned, which bounds the work for each edge.
const MAX_EDGES: usize = 128;

/// Returns whether it moved an edge. If so, the values of the bypassed blocks no longer dominate their uses and have
/// been put in locals, and the function needs pruning and promoting.
pub fn through_phis(module: &Module, function: &mut Function, cfg: &Cfg) -> bool {
    let mut locals = Locals::default();
    for &block in cfg.reverse_postorder() {
        let (phis, data) = (function.phis(block), &function.blocks[block]);
        let Some(&first) = phis.first() else { continue };
        let predecessors = function.incoming(first);
        if !(2..=MAX_EDGES).contains(&data.successors.len())
            || data.insts.len() > phis.len() + MAX_FOLDED + 1
            || predecessors.len() > MAX_EDGES
            // A second way into a loop would make it irreducible.
            || predecessors.iter().any(|&from| cfg.position(from) >= cfg.position(block))
            || phis.iter().any(|&phi| module.layout(function[phi].ty).is_none())
        {
            continue;
        }
        for from in SmallVec::<[Block; 8]>::from_slice(predecessors) {
            if let Some((values, target)) = follow(function, from, block) {
                redirect(function, from, block, target, &values);
                values.into_iter().for_each(|(value, given)| locals.define(function, value, block, given, from));
            }
        }
    }
    locals.route(function)
}

/// What each of a block's values is on one edge.
type Values = SmallVec<[(Value, Value); 8]>;

fn translate(values: &Values, value: Value) -> Value {
    values.iter().find(|&&(own, _)| own == value).map_or(value, |&(_, given)| given)
}

/// Runs `block` as entered from `from`, and says where it goes if the edge can go there instead.
fn follow(function: &mut Function, from: Block, block: Block) -> Option<(Values, Block)> {
    let mut values = Values::new();
    let (&terminator, body) = function.blocks[block].insts.split_last()?;
    for inst in SmallVec::<[Value; 8]>::from_slice(body) {
        let node = function[inst];
        let given = if node.op == Op::Phi {
            function.phi_operand(inst, from)?
        } else {
            let known = |&arg: &Value| Some((function[arg].ty, function.constant(translate(&values, arg))?));
            let operands = function.args(inst).iter().map(known).collect::<Option<SmallVec<[_; 3]>>>()?;
            let bits = fold(node.op, node.flags, node.ty, &operands)??;
            node.ty.is_int().then(|| function.add_constant(node.ty, bits))?
        };
        values.push((inst, given));
    }
    let selector = function.constant(translate(&values, *function.args(terminator).first()?))?;
    let target = destination(function, block, selector)?;
    let has_room = function.phis(target).first().is_none_or(|&phi| {
        let predecessors = function.incoming(phi);
        predecessors.len() < MAX_EDGES && !predecessors.contains(&from)
    });
    (has_room && can_redirect(function, from)).then_some((values, target))
}

fn redirect(function: &mut Function, from: Block, block: Block, target: Block, values: &Values) {
    function.blocks[from].successors.iter_mut().filter(|to| **to == block).for_each(|to| *to = target);
    function.remove_predecessor(block, from);
    for phi in function.phis(target).to_vec() {
        let operand = function.phi_operand(phi, block).expect("a phi has an operand for each predecessor");
        let args = [function.args(phi), &[translate(values, operand)]].concat();
        let incoming = [function.incoming(phi), &[from]].concat();
        function.set_incoming(phi, &args, &incoming);
    }
}

/// The values that now have several definitions, each with the local that carries it to its uses.
#[derive(Default)]
struct Locals {
    /// A value's local and its own block.
    slots: SecondaryMap<Value, Option<(Value, Block)>>,
    allocas: Vec<Value>,
    /// What each block stores last, and where.
    stores: SecondaryMap<Block, Vec<(Value, Value)>>,
}

impl Locals {
    /// Records that `value`, of `block`, is `given` when control leaves `from`.
    fn define(&mut self, function: &mut Function, value: Value, block: Block, given: Value, from: Block) {
        let (slot, _) = *self.slots[value].get_or_insert_with(|| {
            let one = function.add_constant(Type::I64, 1);
            let detail = Detail::Alloca { element: function[value].ty, align: Align::ONE };
            let slot = function.add(Op::Alloca, Type::PTR, &[one], detail);
            self.allocas.push(slot);
            self.stores[block].push((value, slot));
            (slot, block)
        });
        self.stores[from].push((given, slot));
    }

    /// Adds the stores, and a load for each use outside a value's own block. Returns whether there were any.
    fn route(self, function: &mut Function) -> bool {
        if self.allocas.is_empty() {
            return false;
        }
        let access = Detail::Access(Access::plain(Align::ONE));
        let read = |function: &mut Function, insts: &mut Vec<Value>, block: Block, value: Value| match self.slots[value]
        {
            Some((slot, own)) if own != block => {
                insts.push(function.add(Op::Load, function[value].ty, &[slot], access));
                insts[insts.len() - 1]
            }
            _ => value,
        };
        let mut phi_loads = SecondaryMap::<Block, Vec<Value>>::new();
        for phi in function.blocks.keys().flat_map(|block| function.phis(block)).copied().collect::<Vec<_>>() {
            for index in 0..function.args(phi).len() {
                let (operand, from) = (function.args(phi)[index], function.incoming(phi)[index]);
                function.args_mut(phi)[index] = read(function, &mut phi_loads[from], from, operand);
            }
        }
        for block in function.blocks.keys() {
            let old = std::mem::take(&mut function.blocks[block].insts);
            let mut insts = if block == Block::ENTRY { self.allocas.clone() } else { Vec::with_capacity(old.len()) };
            for inst in old {
                if function[inst].op != Op::Phi {
                    for index in 0..function.args(inst).len() {
                        function.args_mut(inst)[index] = read(function, &mut insts, block, function.args(inst)[index]);
                    }
                }
                if function[inst].op.is_terminator() {
                    // An edge may have passed several blocks, and what each gives may rest on the one before.
                    for &(given, slot) in &self.stores[block] {
                        let given = read(function, &mut insts, block, given);
                        insts.push(function.add(Op::Store, Type::VOID, &[given, slot], access));
                    }
                    insts.append(&mut phi_loads[block]);
                }
                insts.push(inst);
            }
            function.blocks[block].insts = insts;
        }
        true
    }
}
