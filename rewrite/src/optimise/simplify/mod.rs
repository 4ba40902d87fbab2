//! Simplifies a function's values, in one walk down the dominator tree.
//!
//! Each operation on scalars enters the function's e-graph, where it is folded and rewritten at once, and the best
//! term for it is placed. All else stays in its order, and loads whose value is known drop out on the way, so that
//! what one step finds the next can use.

mod alias;
mod constants;
mod explain;
mod graph;
mod memory;
mod place;
mod rules;
mod stores;
mod undef;

use downright_ir::cfg::{Cfg, Dominators};
use downright_ir::{Block, Detail, EntityRef, Function, Module, Op, Substitution, Symbol, Value};
use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Guide;
use alias::{Aliases, View};
use graph::{Instance, Operation, Term, is_modelled};
use memory::Memory;
use place::Placer;
use rules::Rewriter;
pub use stores::remove_dead_stores;

/// How far down a term the counts of uses are kept exact. They decide only what is worth rewriting.
const USE_LEVELS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// The function may yet be inlined, and what its parameters promise about aliasing would then be lost.
    Early,
    Final,
}

/// What the walk knows of a value of the source.
#[derive(Clone, Copy)]
struct Source {
    class: Option<Id>,
    /// The block from which it is available.
    scope: Block,
    uses: i32,
}

impl Source {
    const NEW: Self = Self { class: None, scope: Block::ENTRY, uses: 0 };
}

struct Walk<'a> {
    module: &'a Module,
    function: &'a mut Function,
    rewriter: Rewriter<'a>,
    placer: Placer<'a>,
    memory: Memory<'a>,
    sources: Vec<Source>,
    symbols: FxHashMap<Symbol, Value>,
    substitution: Substitution,
}

/// Leaves the instructions that nothing uses any more.
pub fn run(module: &Module, function: &mut Function, cfg: &Cfg, guide: Guide, context: Context) {
    let mut sources = vec![Source::NEW; function.value_count()];
    function.insts().flat_map(|inst| function.args(inst)).for_each(|arg| sources[arg.index()].uses += 1);
    let dominators = Dominators::new(function, cfg);
    let mut walk = Walk {
        module,
        rewriter: Rewriter::new(
            guide,
            cfg,
            function.value_count(),
            module.goes_back_to_llvm.then(|| undef::settled(module, function)),
        ),
        placer: Placer::new(function, cfg, &dominators),
        memory: Memory::new(module, function, cfg, &dominators, Aliases::new(module, function, cfg, context)),
        function,
        sources,
        symbols: FxHashMap::default(),
        substitution: Substitution::default(),
    };
    dominators.preorder().iter().for_each(|&block| walk.visit(block));
    if let (Some(journal), Some(trail)) = (guide.journal, walk.rewriter.trail.take()) {
        journal.write(walk.function.id, trail.changes, || explain::draw(module, walk.function, &walk.rewriter.graph));
    }
    walk.function.substitute(&walk.substitution);
}

impl Walk<'_> {
    fn visit(&mut self, block: Block) {
        (self.placer.block, self.rewriter.block) = (block, block);
        self.memory.enter(block);
        let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
        for inst in insts.drain(..) {
            let (node, args) = (&self.function[inst], self.function.args(inst));
            if node.op.scalar_arity().is_some()
                && is_modelled(node.ty)
                && args.iter().all(|&arg| is_modelled(self.function[arg].ty))
            {
                self.compute(inst);
            } else {
                self.keep(inst, block);
            }
        }
        insts.append(&mut self.placer.insts);
        self.function.blocks[block].insts = insts;
    }

    fn compute(&mut self, inst: Value) {
        let node = self.function[inst];
        self.function.origin = node.origin;
        let args: SmallVec<[Id; 3]> =
            (0..self.function.args(inst).len()).map(|index| self.class(self.function.args(inst)[index])).collect();
        let mut class = self.rewriter.simplify(Operation::new(node.op, node.flags, node.ty, &args));
        if let Some(trail) = &mut self.rewriter.trail {
            trail.close(self.module, self.function, inst);
        }
        let Instance { value, block } = self.placer.place(&mut self.rewriter.graph, self.function, class, inst);
        // What may trap or choose is opaque from here on, so nothing can compute it again somewhere else.
        if !self.rewriter.graph[class].data.effects.is_empty() {
            class = self.rewriter.graph.add(Term::Opaque(node.ty, value, block));
        }
        self.bind(inst, class);
        args.iter().for_each(|&arg| self.rewriter.count_uses(arg, -1, USE_LEVELS));
        self.substitution.replace(inst, value);
    }

    fn keep(&mut self, inst: Value, block: Block) {
        let view = View { module: self.module, function: self.function, substitution: &self.substitution };
        let known = match self.function[inst].op {
            Op::ExtractValue => view.inserted_member(inst),
            Op::Load if let Some(bits) = view.constant_load(inst) => {
                let constant = self.function.add_constant(self.function[inst].ty, bits);
                self.sources.resize(self.function.value_count(), Source::NEW);
                Some(constant)
            }
            _ => self.memory.visit(view, inst),
        };
        if let Some(known) = known {
            if is_modelled(self.function[inst].ty) {
                let class = self.class(known);
                self.bind(inst, class);
            }
            if self.function[known].op == Op::Load && self.function[inst].op == Op::Load {
                // `!range` and the like would make poison for this load's users too.
                self.function.annotations.metadata.remove(&known);
            }
            return self.substitution.replace(inst, known);
        }
        let is_invoke = self.function[inst].op == Op::Invoke;
        self.sources[inst.index()].scope = if is_invoke { self.function.blocks[block].successors[0] } else { block };
        self.placer.insts.push(inst);
    }

    fn bind(&mut self, value: Value, class: Id) {
        self.sources[value.index()].class = Some(class);
        self.rewriter.count_uses(class, self.sources[value.index()].uses, USE_LEVELS);
    }

    /// The class of an operand. One that is no operation enters the e-graph on its first use.
    fn class(&mut self, value: Value) -> Id {
        let Source { class, scope, .. } = self.sources[value.index()];
        if let Some(class) = class {
            return self.rewriter.graph.find(class);
        }
        let node = &self.function[value];
        let term = match (node.op, node.detail, self.function.constant(value)) {
            (_, _, Some(bits)) => Term::Constant(node.ty, bits),
            // Rules take a value to be the same at each use, so these must be settled.
            (Op::Undef | Op::Poison, ..) => Term::Constant(node.ty, 0),
            (_, Detail::Symbol(symbol), _) => {
                Term::Opaque(node.ty, *self.symbols.entry(symbol).or_insert(value), scope)
            }
            _ => Term::Opaque(node.ty, value, scope),
        };
        let class = self.rewriter.graph.add(term);
        self.sources[value.index()].class = Some(class);
        class
    }
}
