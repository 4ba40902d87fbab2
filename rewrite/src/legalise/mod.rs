//! Legalisation: leaves only types that fit one register and operations that the target can lower, and cuts calls
//! into the pieces that [`downright_ir::passing`] describes.
//!
//! A value of any other type becomes a node that no block lists, whose operands are its *parts*: see [`parts`], and
//! [`vectors`] for those that stay in vector registers.
//! [`Legaliser::compute`] takes an operation at any types and lists legal instructions for it. Rules build their
//! right sides through it too, so whatever they make is legalised in turn.
//!
//! The arithmetic comes from the rules in `proofs/rules/legalise/`. The code here is trusted: it routes values
//! between those rules, the runtime library and memory.

mod bits;
mod calls;
mod compute;
mod limbs;
mod memory;
mod padded;
mod parts;
mod rules;
mod runtime;
mod structure;
mod vectors;
mod wide;
mod wide_float;

use std::cell::OnceCell;
use std::mem;

use cranelift_entity::{EntityRef, EntitySet};
use downright_ir::cfg::Cfg;
use downright_ir::limits::{MAX_SPLIT_GROWTH, SPLIT_ALLOWANCE};
use downright_ir::passing::Passing;
use downright_ir::{Block, Detail, Error, Function, Module, Op, Ordering, Substitution, Type, Value};
use downright_proofs::{Features, RuleSet};
use smallvec::SmallVec;

use parts::is_legal;

type Values = SmallVec<[Value; 4]>;

/// Legalises a function for the target of `rules` and `passing`. It may run again after other passes, and costs one
/// scan if they left the function legal.
pub fn legalise(module: &Module, function: &mut Function, rules: &RuleSet, passing: &dyn Passing) -> Result<(), Error> {
    let first_new = function.value_count();
    let max_size = SPLIT_ALLOWANCE + MAX_SPLIT_GROWTH * function.size();
    let features = Features::of(module.function_attributes(&module.globals[function.id]));
    let mut legaliser = Legaliser {
        module,
        function,
        rules,
        passing,
        first_new,
        max_size,
        block: Block::ENTRY,
        insts: Vec::new(),
        substitution: Substitution::default(),
        split_phis: Vec::new(),
        features,
        packs: OnceCell::new(),
        packing: Default::default(),
        temporaries: Vec::new(),
        hidden_result: None,
        forwarded: None,
        step_name: String::new(),
        depth: 0,
        refusal: None,
    };
    if !legaliser.keeps_everything() {
        legaliser.rewrite()?;
    }
    function.in_pieces = true;
    Ok(())
}

struct Legaliser<'a> {
    module: &'a Module,
    function: &'a mut Function,
    rules: &'a RuleSet,
    passing: &'a dyn Passing,
    /// The index of the first value that this run made.
    first_new: usize,
    /// Past this [`Function::size`], the function is refused.
    max_size: usize,
    /// The block being written, and its instructions so far.
    block: Block,
    insts: Vec<Value>,
    substitution: Substitution,
    /// Each phi of an illegal type, with the value whose parts are the phis that replace it.
    split_phis: Vec<(Value, Value)>,
    features: Features,
    /// Whether the function keeps vectors in registers.
    packs: OnceCell<bool>,
    packing: vectors::Packing,
    /// New allocas, and whatever else depends on nothing, for the entry block.
    temporaries: Vec<Value>,
    /// Where the function's result goes, if it does not fit registers.
    hidden_result: Option<Value>,
    /// The result pieces of a `musttail` call, which the next `ret` returns as they are.
    forwarded: Option<Values>,
    /// A buffer for the name of a step's instance.
    step_name: String,
    /// How many rules are being applied, one inside another.
    depth: u32,
    /// Why the current instruction cannot be legalised.
    refusal: Option<Error>,
}

impl Legaliser<'_> {
    fn keeps_everything(&mut self) -> bool {
        (self.function.in_pieces || self.keeps_params())
            && self.function.blocks.keys().all(|block| {
                (0..self.function.blocks[block].insts.len()).all(|at| self.keeps(self.function.blocks[block].insts[at]))
            })
    }

    /// Whether the instruction can stay. What can be mended without adding an instruction is mended on the way.
    #[inline]
    fn keeps(&mut self, inst: Value) -> bool {
        let function = &*self.function;
        let (node, args) = (&function[inst], function.args(inst));
        match node.op {
            Op::Call | Op::Invoke => return function.in_pieces || self.keeps_call(inst),
            Op::Ret => return function.in_pieces || self.keeps_return(inst),
            Op::LandingPad => return function.in_pieces,
            Op::Piece => return true,
            _ => {}
        }
        if !(is_legal(node.ty) || node.ty == Type::VOID) || !args.iter().all(|&arg| is_legal(function[arg].ty)) {
            return self.keeps_vector(inst);
        }
        match (node.op, node.detail) {
            (Op::Alloca, _) => self.keeps_alloca(inst),
            (Op::Load | Op::Store, Detail::Access(access)) => {
                access.ordering != Ordering::NotAtomic || self.lowers_access(node.op, function.principal_type(inst))
            }
            (op, _) => op.scalar_arity().is_none() || self.lowers(op, node.ty, function[args[0]].ty),
        }
    }

    fn rewrite(&mut self) -> Result<(), Error> {
        let cfg = Cfg::new(self.function);
        self.clear_unreachable(&cfg);
        if !self.function.in_pieces {
            self.split_params()?;
        }
        for &block in cfg.reverse_postorder() {
            self.rewrite_block(block)?;
        }
        self.complete_phis();
        self.refusal.take().map_or(Ok(()), Err)?;
        self.replace_marks();
        self.function.substitute(&self.substitution);
        self.function.blocks[Block::ENTRY].insts.splice(0..0, mem::take(&mut self.temporaries));
        self.sweep();
        Ok(())
    }

    /// Code that never runs may use a value before its definition, so it cannot be split.
    fn clear_unreachable(&mut self, cfg: &Cfg) {
        for block in self.function.blocks.keys().filter(|&block| !cfg.is_reachable(block)) {
            let data = &mut self.function.blocks[block];
            data.insts.clear();
            data.weights.clear();
            for successor in mem::take(&mut data.successors) {
                self.function.remove_predecessor(successor, block);
            }
            if self.function.blocks[block].address_taken {
                self.function.append(block, Op::Unreachable, Type::VOID, &[], Detail::None);
            }
        }
    }

    fn rewrite_block(&mut self, block: Block) -> Result<(), Error> {
        self.block = block;
        let first_tail = self.function.blocks.len();
        let mut old = mem::take(&mut self.function.blocks[block].insts);
        for inst in old.drain(..) {
            // A phi keeps its operands until all of them have been split.
            if self.function[inst].op != Op::Phi {
                self.function.args_mut(inst).iter_mut().for_each(|arg| *arg = self.substitution.resolve(*arg));
            }
            // An operand of a vector's phi may yet be taken apart.
            if self.keeps(inst) && !(self.function[inst].op == Op::Phi && self.ty(inst).is_vector()) {
                self.insts.push(inst);
                continue;
            }
            self.function.origin = self.function[inst].origin;
            self.check_types(inst)?;
            if let Some(value) = self.replace(inst) {
                self.substitution.replace(inst, value);
            }
            self.refuse_if_overgrown(Type::VOID);
            self.refusal.take().map_or(Ok(()), Err)?;
        }
        self.function.blocks[self.block].insts = mem::replace(&mut self.insts, old);
        // The edges that left the block now leave the blocks that were split from it.
        for tail in (first_tail..self.function.blocks.len()).map(Block::new) {
            for successor in self.function.blocks[tail].successors.clone() {
                if successor.index() < first_tail {
                    self.function.rename_predecessor(successor, block, tail);
                }
            }
        }
        Ok(())
    }

    /// Lists what stands for an instruction, and gives its value if it has one.
    fn replace(&mut self, inst: Value) -> Option<Value> {
        let node = self.function[inst];
        let args = Values::from_slice(self.function.args(inst));
        let indices = SmallVec::<[u32; 16]>::from_slice(self.function.indices(inst));
        Some(match (node.op, node.detail) {
            (Op::Call | Op::Invoke, _) => return self.split_call(inst),
            (Op::Ret, _) => {
                self.split_return(inst);
                return None;
            }
            (Op::Retain, _) => {
                let parts: Values = args.iter().flat_map(|&arg| self.legal_parts(arg)).collect();
                self.relist(inst, &parts);
                return None;
            }
            (Op::Store, Detail::Access(access)) if access.ordering == Ordering::NotAtomic => {
                self.store(args[0], memory::Place::new(args[1], access));
                return None;
            }
            (Op::Load, Detail::Access(access)) if access.ordering == Ordering::NotAtomic => {
                self.load(node.ty, memory::Place::new(args[0], access))
            }
            (Op::Alloca, _) => {
                let count = self.resize(args[0], Type::I64);
                self.relist(inst, &[count])
            }
            (Op::LandingPad, _) => self.split_landing_pad(inst),
            (Op::Phi, _) => self.split_phi(inst),
            (Op::ExtractValue, _) => self.extract_value(args[0], &indices),
            (Op::InsertValue, _) => self.insert_value(args[0], args[1], &indices),
            (Op::ShuffleVector, _) => self.shuffle(node.ty, &args, &indices),
            (op, _) if op.lane_arity().is_some() => self.compute(op, node.flags, node.ty, &args),
            (op, detail) => {
                let atomic = if matches!(detail, Detail::Access(_)) { "atomic " } else { "" };
                let mut types = args.iter().map(|&arg| self.ty(arg));
                let ty = types.find(|&ty| !is_legal(ty)).unwrap_or(node.ty);
                self.refuse(node.ty, format_args!("{atomic}`{}` on {ty}", op.name()))
            }
        })
    }

    /// Removes the new instructions that nothing came to use, such as the lanes that a shuffle drops.
    fn sweep(&mut self) {
        let function = &mut *self.function;
        let is_root = |function: &Function, inst: Value| {
            inst.index() < self.first_new
                || function[inst].op == Op::Piece
                || function.effects(self.module, inst).is_required()
        };
        let mut live = EntitySet::with_capacity(function.value_count());
        let mut work = Vec::new();
        for root in function.insts().filter(|&inst| is_root(function, inst)) {
            live.insert(root);
            work.push(root);
            while let Some(inst) = work.pop() {
                let is_new = |arg: &&Value| arg.index() >= self.first_new && live.insert(**arg);
                work.extend(function.args(inst).iter().filter(is_new));
            }
        }
        function.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| live.contains(inst)));
    }

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Lists a new instruction, which must be legal.
    fn list(&mut self, op: Op, ty: Type, args: &[Value], detail: Detail) -> Value {
        let inst = self.function.add(op, ty, args, detail);
        self.insts.push(inst);
        inst
    }

    /// Lists an old instruction again, with new operands.
    fn relist(&mut self, inst: Value, args: &[Value]) -> Value {
        self.function.set_args(inst, args);
        self.insts.push(inst);
        inst
    }

    /// Ends the block being written, whose terminator is listed, and goes on in `next`, which takes its successors.
    fn continue_in(&mut self, next: Block, successors: &[Block]) {
        let data = &mut self.function.blocks[self.block];
        data.insts = mem::take(&mut self.insts);
        let (successors, weights) =
            (mem::replace(&mut data.successors, successors.into()), mem::take(&mut data.weights));
        self.function.blocks[next].successors = successors;
        self.function.blocks[next].weights = weights;
        self.block = next;
    }

    /// As [`Legaliser::refuse`], if the function has grown too far.
    fn refuse_if_overgrown(&mut self, ty: Type) -> Option<Value> {
        let is_overgrown = self.function.size() > self.max_size;
        is_overgrown.then(|| self.refuse(ty, "a function whose values split into so many registers"))
    }

    /// Fails the current instruction, and gives a value of type `ty` to carry on with until it ends.
    #[cold]
    fn refuse(&mut self, ty: Type, what: impl std::fmt::Display) -> Value {
        self.refusal.get_or_insert_with(|| Error::unsupported(self.function.origin.line, what));
        self.function.add_leaf(Op::Poison, ty, Detail::None)
    }
}
